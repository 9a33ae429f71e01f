/** The suite's helpers, and two small ones for waiting and cleaning up. */
import { setTimeout as sleep } from "node:timers/promises";

export { postgresBin, query, startPgBouncer, startPostgres } from "../../support/postgres.ts";
export { dropAnswer, startTarget } from "../../support/target.ts";
export { startTcpProxy } from "../../support/tcp-proxy.ts";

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
  await using deferred = new AsyncDisposableStack();
  return await body((step) => deferred.defer(step));
}
