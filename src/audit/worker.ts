/** A thread that inspects chunks. It answers with one entry for each line, in order. */
import { parentPort, workerData } from "node:worker_threads";
import { splitLines } from "./files.js";
import { type Inspected, Inspector, type Lesson } from "./inspector.js";

export interface Job {
  bytes: Uint8Array;
  lessons: Lesson[];
}

const inspector = new Inspector(workerData.describes);

parentPort?.on("message", ({ bytes, lessons }: Job) => {
  for (const lesson of lessons) inspector.learn(lesson);
  const lines = splitLines(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  // As text, which crosses threads faster than a structured clone of many small objects.
  parentPort?.postMessage(JSON.stringify(Array.from(lines, inspectOrLeave)));
});

/** Null leaves the line to the main thread, which knows all that came before it and alone says what is wrong. */
function inspectOrLeave(line: Buffer): Inspected | null {
  try {
    const inspected = inspector.inspect(line);
    return inspected && !("governance" in inspected) ? inspected : null;
  } catch {
    return null;
  }
}
