import type { Clock } from "../ports/runtime.js";

const MAX_BATCH_ITEMS = 256;
const MAX_BATCH_BYTES = 8 * 1024 * 1024;

interface Waiting<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Group commit. One batch runs at a time, and whatever arrives meanwhile forms the next, so a lone request waits for
 * nobody and a crowd shares one flush. An item's batch always starts after the item was added.
 */
export class Batcher<Item = void, Result = void> {
  readonly #clock: Clock;
  readonly #run: (items: Item[]) => Promise<Result[]>;
  readonly #bytesOf: (item: Item) => number;
  readonly #queue: Waiting<Item, Result>[] = [];
  #busy = false;

  constructor(clock: Clock, run: (items: Item[]) => Promise<Result[]>, bytesOf: (item: Item) => number = () => 0) {
    this.#clock = clock;
    this.#run = run;
    this.#bytesOf = bytesOf;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ item, resolve, reject });
      if (!this.#busy) this.#schedule();
    });
  }

  #schedule(): void {
    this.#busy = this.#queue.length > 0;
    if (this.#busy) this.#clock.soon(() => void this.#runNext());
  }

  async #runNext(): Promise<void> {
    const batch = this.#take();
    try {
      const results = await this.#run(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
      // The next batch sets off before those requests go on, so that the two overlap.
      if (this.#queue.length > 0) return void this.#runNext();
    } catch (error) {
      // Those in the queue fail too, or behind a dead database they would wait out one time-out after another.
      for (const { reject } of [...batch, ...this.#queue.splice(0)]) reject(error);
    }
    this.#schedule();
  }

  #take(): Waiting<Item, Result>[] {
    let count = 0;
    let bytes = 0;
    for (const { item } of this.#queue) {
      bytes += this.#bytesOf(item);
      if (++count === MAX_BATCH_ITEMS || bytes >= MAX_BATCH_BYTES) break;
    }
    return this.#queue.splice(0, count);
  }
}

/** Lets many callers share one run of `task`, which starts after each of them asked. */
export function shared<Result>(clock: Clock, task: () => Promise<Result>): () => Promise<Result> {
  const batcher = new Batcher<void, Result>(clock, async ({ length }) => new Array(length).fill(await task()));
  return () => batcher.add();
}
