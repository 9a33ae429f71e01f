/** SQLite in a worker thread, so that requests are served while a commit waits for the disk. */
import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { Worker } from "node:worker_threads";
import { Conflict } from "../../gateway/ports/store.js";
import type { Commit, Database, Rows, Step } from "../database.js";
import { sqliteDialect } from "./dialect.js";
import type { Reply, Request } from "./worker.js";

const WORKER_FILE = createRequire(import.meta.url).resolve("#dist/store/sqlite/worker.js");

/** SQLite gives its WAL and index files the permissions of the database file. */
async function createPrivately(path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  // An existing file is never opened here: closing it would drop every lock that this process holds on it.
  await writeFile(path, "", { flag: "wx", mode: 0o600 }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EEXIST") throw error;
  });
}

export async function openSqlite(path: string): Promise<Database> {
  await createPrivately(path);
  const worker = new Worker(WORKER_FILE, {
    workerData: path,
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 6 },
  });
  const waiting = new Map<number, (reply: Reply) => void>();
  let lastId = 0;
  let stopped: string | undefined;
  let closing: Promise<void> | undefined;

  function stop(reason: string): void {
    stopped ??= reason;
    for (const [id, settle] of waiting) settle({ id, error: stopped, conflict: false });
  }
  worker.on("message", (reply: Reply) => waiting.get(reply.id)?.(reply));
  worker.on("error", (error: Error) => stop(`its thread failed (${error.message})`));
  worker.on("exit", () => stop("the store is closed"));

  function replyTo(id: number): Promise<Rows[]> {
    return new Promise((resolve, reject) => {
      // The thread keeps the process alive only while an answer is awaited.
      if (waiting.size === 0) worker.ref();
      waiting.set(id, (reply) => {
        waiting.delete(id);
        if (waiting.size === 0) worker.unref();
        if ("results" in reply) resolve(reply.results);
        else reject(reply.conflict ? new Conflict(reply.error) : new Error(`SQLite (${path}): ${reply.error}`));
      });
      if (stopped) stop(stopped);
    });
  }

  // Apart from `replyTo`, so that no closure in the map keeps a batch's documents alive.
  async function send(verb: Request["verb"], steps: Step[] = [], scrub?: boolean): Promise<Rows[]> {
    worker.postMessage({ id: ++lastId, verb, steps, scrub } satisfies Request);
    return replyTo(lastId);
  }

  try {
    await send("open");
  } catch (error) {
    await worker.terminate();
    throw error;
  }

  return {
    dialect: sqliteDialect,
    read: (steps) => send("read", steps),
    write: (steps, options) => send("write", steps, options?.scrub),
    async session(first, next) {
      const results = await send("begin", first);
      let commit: Commit;
      try {
        commit = next(results);
      } catch (error) {
        await send("rollback");
        throw error;
      }
      await send("commit", commit.steps, commit.scrub);
    },
    close() {
      closing ??= send("close").then(async () => void (await worker.terminate()));
      return closing;
    },
  };
}
