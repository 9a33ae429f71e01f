/** The thread that owns the SQLite connection. It runs one transaction at a time, and shares the file fairly. */
import { setTimeout as sleep } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { Conflict } from "../../gateway/ports/store.js";
import type { Rows, Step } from "../database.js";
import { isBusy, SqliteExecutor } from "./executor.js";

/** `commit` or `rollback` follows each `begin` that succeeded. */
export interface Request {
  id: number;
  verb: "open" | "read" | "write" | "begin" | "commit" | "rollback" | "close";
  steps: Step[];
  scrub?: boolean;
}

export type Reply = { id: number; results: Rows[] } | { id: number; error: string; conflict: boolean };

const LONGEST_WAIT_MS = 5000;
const SCRUB_WAIT_MS = 1000;
const RETRY_MS = 1;
/** SQLite has no queue for its lock. A busy writer rests now and then, for longer than others take to retry. */
const TURN_MS = 250;
const REST_MS = 3;

const port = parentPort as MessagePort;
let executor: SqliteExecutor;
/** Requests that take the write lock, in order. The first is running. */
const writers: { request: Request; giveUpAt: number }[] = [];
/** Reads wait only for an open session, whose writes they must not see. */
const readers: Request[] = [];
let endSession: ((request: Request) => void) | undefined;
/** Set while the WAL may hold erased text. Until then, later writes wait for it to be emptied. */
let scrubBy: number | undefined;

function scrubIfOwed(): void {
  if (scrubBy !== undefined && !executor.inTransaction && executor.truncateWal()) scrubBy = undefined;
}

function perform({ verb, steps, scrub }: Request): Rows[] {
  if (verb === "open") executor = new SqliteExecutor(workerData as string);
  else if (verb === "rollback" || verb === "close") executor[verb]();
  else {
    const results = executor[verb](steps);
    if (scrub) scrubBy = performance.now() + SCRUB_WAIT_MS;
    scrubIfOwed();
    return results;
  }
  return [];
}

function attempt(request: Request, giveUpAt: number): "done" | "failed" | "busy" {
  const { id } = request;
  try {
    port.postMessage({ id, results: perform(request) } satisfies Reply);
    return "done";
  } catch (error) {
    if (isBusy(error) && performance.now() < giveUpAt) return "busy";
    port.postMessage({ id, error: (error as Error).message, conflict: error instanceof Conflict } satisfies Reply);
    return "failed";
  }
}

function read(request: Request, giveUpAt = performance.now() + LONGEST_WAIT_MS): void {
  if (endSession) readers.push(request);
  else if (attempt(request, giveUpAt) === "busy") setTimeout(read, RETRY_MS, request, giveUpAt);
}

function sessionEnded(): Promise<void> {
  return new Promise((resolve) => {
    endSession = (request) => {
      endSession = undefined;
      attempt(request, 0);
      for (const waiting of readers.splice(0)) read(waiting);
      resolve();
    };
  });
}

let turnBeganAt = 0;
let lastWriteEndedAt = 0;

async function runWriters(): Promise<void> {
  for (let next = writers[0]; next; writers.shift(), next = writers[0]) {
    const now = performance.now();
    if (now - lastWriteEndedAt >= REST_MS) turnBeganAt = now;
    else if (now - turnBeganAt > TURN_MS) {
      await sleep(REST_MS);
      turnBeganAt = performance.now();
    }
    let outcome = attempt(next.request, next.giveUpAt);
    while (outcome === "busy") {
      await sleep(RETRY_MS);
      outcome = attempt(next.request, next.giveUpAt);
    }
    if (outcome === "done" && next.request.verb === "begin") await sessionEnded();
    while (scrubBy !== undefined && performance.now() < scrubBy) {
      await sleep(RETRY_MS);
      scrubIfOwed();
    }
    lastWriteEndedAt = performance.now();
  }
}

port.on("message", (request: Request) => {
  if (request.verb === "read") read(request);
  else if (request.verb === "commit" || request.verb === "rollback") endSession?.(request);
  else if (writers.push({ request, giveUpAt: performance.now() + LONGEST_WAIT_MS }) === 1) void runWriters();
});
