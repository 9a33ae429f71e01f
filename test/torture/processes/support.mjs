/** The suite's TypeScript helpers, loaded so that plain Node 20 can use them, and two small ones for waiting. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { runnerImport } from "vite";

const load = async (name) => (await runnerImport(join(import.meta.dirname, "../../support", name))).module;

export const { postgresBin, query, startPgBouncer, startPostgres } = await load("postgres.ts");
export const { startTcpProxy } = await load("tcp-proxy.ts");
export const { dropAnswer, startTarget } = await load("target.ts");

/** Resolves to the first truthy result of `look`. */
export async function until(what, look, patienceMs = 60_000) {
  const deadline = performance.now() + patienceMs;
  while (performance.now() < deadline) {
    const found = await look();
    if (found) return found;
    await sleep(20);
  }
  throw new Error(`Waited ${patienceMs} ms for ${what}`);
}

/** Runs `body`, then whatever it gave to `defer`, last first. */
export async function withCleanUp(body) {
  const deferred = [];
  try {
    return await body((step) => deferred.unshift(step));
  } finally {
    for (const step of deferred) await step();
  }
}
