// Load from wrk, and timing of single calls.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const run = promisify(execFile);
export const WARMUP_SECONDS = Number(process.env.WARMUP ?? 25);
const SECONDS = Number(process.env.DURATION ?? 4);
const REPEATS = Number(process.env.REPEATS ?? 3);

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** One run of wrk. It fails on any error, and unless the target got one call for each answer. */
export async function load(system, clients, seconds = SECONDS, settleMs = 300) {
  const { target, executeUrl, apiKey = "none" } = system;
  const callsBefore = await target.releases();
  const script = `${import.meta.dirname}/refund.lua`;
  const env = { ...process.env, API_KEY: apiKey, RUN_ID: randomBytes(4).toString("hex") };
  const args = ["-t1", `-c${clients}`, `-d${seconds}s`, "--timeout", "30s", "-s", script, executeUrl];
  const result = JSON.parse((await run("wrk", args, { env })).stdout.trim().split("\n").at(-1));

  // What wrk walked away from still reaches the target.
  let calls = -1;
  while (calls !== (await target.releases()) - callsBefore) {
    calls = (await target.releases()) - callsBefore;
    await sleep(settleMs);
  }
  if (result.errors > 0 || calls < result.requests || calls > result.requests + clients) {
    throw new Error(
      `${system.name}: ${result.requests} answers, ${result.errors} errors, ${calls} calls at the target`,
    );
  }
  return { ...result, perSecond: result.requests / result.seconds };
}

/** Takes the systems in turn, several times, so that a noisy moment falls on all alike. Gives each one's medians. */
export async function alternate(systems, clients, repeats = REPEATS) {
  const runs = systems.map(() => []);
  for (let round = 0; round < repeats; round++) {
    for (const [index, system] of systems.entries()) runs[index].push(await load(system, clients));
  }
  return runs.map((each) =>
    Object.fromEntries(["perSecond", "medianMs", "p99Ms"].map((key) => [key, median(each.map((one) => one[key]))])),
  );
}

export async function warm(systems, seconds = WARMUP_SECONDS) {
  for (const system of systems) await load(system, 32, seconds);
}

export async function secondsFor(work) {
  const startedAt = performance.now();
  await work();
  return (performance.now() - startedAt) / 1000;
}

/** Each call's median of `count`, in milliseconds. They take turns, so that a noisy moment falls on all alike. */
export async function mediansMs(count, calls) {
  const times = calls.map(() => []);
  for (let index = 0; index < count; index++) {
    for (const [at, call] of calls.entries()) times[at].push((await secondsFor(() => call(index))) * 1000);
  }
  return times.map(median);
}

export async function medianMs(count, call) {
  return (await mediansMs(count, [call]))[0];
}
