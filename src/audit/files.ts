/** Reads an export's files in bounded memory, whatever they hold. */
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { type Checkpoint, MAX_NOTE_BYTES, parseCheckpoint } from "../evidence/checkpoint.js";
import { ensure, reasonOf } from "../evidence/format.js";
import { MAX_DOCUMENT_BYTES } from "../evidence/json.js";
import { readTextFile } from "../text-file.js";

export const CHECKPOINT_FILE = "checkpoint";
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

export interface Place {
  file: string;
  /** From 1. */
  line: number;
}

/** The evidence does not hold at this place. */
export class AuditFailure extends Error {
  override name = "AuditFailure";
  readonly place: Place;

  constructor(place: Place, reason: string) {
    super(reason);
    this.place = place;
  }
}

/** Runs a check, and blames whatever it throws on a place. */
export function at<T>(place: Place, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw blame(place, error);
  }
}

function blame(place: Place, error: unknown): unknown {
  // A full disk under the audit's own working file says nothing about the evidence.
  if (error instanceof AuditFailure || (error as Error).name === "SqliteError") return error;
  return new AuditFailure(place, reasonOf(error));
}

function unreadable(file: string, error: unknown): AuditFailure {
  return new AuditFailure({ file, line: 1 }, (error as Error).message);
}

export interface CheckpointFile extends Checkpoint {
  file: string;
  note: string;
}

export async function readCheckpoint(file: string): Promise<CheckpointFile> {
  const text = await readTextFile(file, MAX_NOTE_BYTES).catch((error) => Promise.reject(unreadable(file, error)));
  // A note holds no carriage return and ends in one line feed, so undoing what an editor did cannot change its meaning.
  const note = `${text.replaceAll("\r\n", "\n").trim()}\n`;
  const padded = note.split("\n").findIndex((line) => line !== line.trimEnd());
  at({ file, line: padded + 1 }, () =>
    ensure(padded < 0, "the checkpoint's line ends in spaces, which were not signed: remove them"),
  );
  return { file, note, ...at({ file, line: 1 }, () => parseCheckpoint(note)) };
}

/** Every `.jsonl` file that is not hidden, by name. */
export async function documentFiles(dir: string): Promise<{ files: string[]; bytes: number }> {
  const names = (await readdir(dir)).filter((name) => name.endsWith(".jsonl") && !name.startsWith("."));
  const files = names.sort().map((name) => join(dir, name));
  let bytes = 0;
  for (const file of files) {
    const stats = await stat(file).catch((error) => Promise.reject(unreadable(file, error)));
    at({ file, line: 1 }, () => ensure(stats.isFile(), "it is not a plain file"));
    bytes += stats.size;
  }
  return { files, bytes };
}

/** Whole lines of one file. */
export interface Chunk {
  file: string;
  bytes: Buffer;
}

/** A line past the limit ends the reading. Its first part is the last chunk, for the line's reader to refuse. */
export async function* readChunks(files: string[]): AsyncGenerator<Chunk> {
  for (const file of files) {
    let rest = Buffer.alloc(0);
    for await (const block of createReadStream(file, { highWaterMark: CHUNK_BYTES })) {
      const bytes = Buffer.concat([rest, block]);
      const end = bytes.lastIndexOf(NEWLINE) + 1;
      if (end > 0) yield { file, bytes: bytes.subarray(0, end) };
      rest = bytes.subarray(end);
      if (rest.length > MAX_DOCUMENT_BYTES) break;
    }
    if (rest.length > 0) yield { file, bytes: rest };
    if (rest.length > MAX_DOCUMENT_BYTES) return;
  }
}

export function* splitLines(bytes: Buffer): Generator<Buffer> {
  for (let start = 0; start < bytes.length;) {
    const newline = bytes.indexOf(NEWLINE, start);
    const end = newline < 0 ? bytes.length : newline;
    yield bytes.subarray(start, end);
    start = end + 1;
  }
}
