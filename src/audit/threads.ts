/** Inspects chunks on other threads, a little ahead of the reader, and gives them back in order. */
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Chunk } from "./files.js";
import type { Inspected, Inspector } from "./inspector.js";
import type { Job } from "./worker.js";

/** A line with no entry is still to be inspected. */
export interface InspectedChunk extends Chunk {
  inspected: (Inspected | null)[];
}

/** Enough that no thread waits while the main one is busy. */
const CHUNKS_AHEAD_PER_THREAD = 4;
/** A line can take fifty times its size once parsed, so the rare long one is left to the main thread, one at a time. */
const MAX_CHUNK_BYTES = 1024 * 1024;
/** Left alone, each heap grows to several times what it holds. */
const HEAP_LIMITS = { maxYoungGenerationSizeMb: 12, maxOldGenerationSizeMb: 256 };

export async function* inspectAhead(
  chunks: AsyncIterable<Chunk>,
  teacher: Inspector,
  threadCount: number,
): AsyncGenerator<InspectedChunk> {
  const threads = Array.from({ length: threadCount }, () => new Thread(teacher));
  const ahead: Promise<InspectedChunk>[] = [];
  try {
    for await (const chunk of chunks) {
      const [idlest] = threads.sort((a, b) => a.waiting.length - b.waiting.length);
      const inspected = idlest?.inspect(chunk.bytes) ?? Promise.resolve([]);
      ahead.push(inspected.then((lines) => ({ ...chunk, inspected: lines })));
      if (ahead.length > threadCount * CHUNKS_AHEAD_PER_THREAD) yield await (ahead.shift() as Promise<InspectedChunk>);
    }
    yield* ahead;
  } finally {
    await Promise.all(threads.map((thread) => thread.stop()));
  }
}

class Thread {
  readonly waiting: ((inspected: InspectedChunk["inspected"]) => void)[] = [];
  readonly #teacher: Inspector;
  readonly #worker: Worker;
  #lessonsSent = 0;
  #alive = true;

  constructor(teacher: Inspector) {
    this.#teacher = teacher;
    this.#worker = new Worker(createRequire(import.meta.url).resolve("#dist/audit/worker.js"), {
      workerData: { describes: teacher.describes },
      resourceLimits: HEAP_LIMITS,
    });
    this.#worker.on("message", (answer: string) => this.waiting.shift()?.(JSON.parse(answer)));
    // A thread only saves time. If it dies, its lines fall to the main thread, and the verdict is the same.
    this.#worker.on("error", (error: Error) => {
      process.emitWarning(`A thread of the audit stopped, so it goes on more slowly: ${error.message}`);
      this.#alive = false;
      for (const answer of this.waiting.splice(0)) answer([]);
    });
  }

  async inspect(bytes: Buffer): Promise<InspectedChunk["inspected"]> {
    if (!this.#alive || bytes.length > MAX_CHUNK_BYTES) return [];
    const lessons = this.#teacher.lessons.slice(this.#lessonsSent);
    this.#lessonsSent += lessons.length;
    this.#worker.postMessage({ bytes, lessons } satisfies Job);
    return new Promise((resolve) => this.waiting.push(resolve));
  }

  async stop(): Promise<void> {
    await this.#worker.terminate();
  }
}
