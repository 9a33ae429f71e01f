// What limits, the log, waiting unknowns, a slow target and a distant database each cost.
import { setTimeout as sleep } from "node:timers/promises";
import { CounterfoilClient } from "../../dist/client/index.js";
import { refund, startCounterfoil, TWO_LIMITS } from "../lib/counterfoil.mjs";
import { startDelayProxy } from "../lib/delay-proxy.mjs";
import { alternate, load, medianMs, secondsFor, warm } from "../lib/load.mjs";
import { peakMegabytes, startPostgres, startTarget } from "../lib/processes.mjs";

const UNKNOWNS = 10_000;
const DELAY_MS = 20;

export async function costs(report) {
  const target = await startTarget();
  const systems = [
    await startCounterfoil("plain", target),
    await startCounterfoil("two limits", target, { limits: TWO_LIMITS }),
    await startCounterfoil("no log", target, { entry: `${import.meta.dirname}/../lib/without-log.mjs` }),
  ];
  await warm(systems, 8);
  const [plain, limited, unlogged] = (await alternate(systems, 64, 5)).map(({ perSecond }) => perSecond);
  report.atLeast("Throughput kept with two limits, one shared by all clients", (100 * limited) / plain, 80, "%");
  report.atLeast("Throughput kept with the log, against a node without it", (100 * plain) / unlogged, 90, "%");
}

export async function unknowns(report) {
  const [target, troubledTarget] = [await startTarget(), await startTarget()];
  const [plain, troubled] = [
    await startCounterfoil("plain", target),
    await startCounterfoil("troubled", troubledTarget),
  ];
  await warm([plain, troubled], 8);

  await troubledTarget.setMode({ dropping: true });
  const client = new CounterfoilClient({ endpoint: troubled.url, apiKey: troubled.apiKey });
  let unknown = 0;
  const lose = async () => {
    while (unknown < UNKNOWNS) if ((await client.execute(refund())).executionStatus === "UNKNOWN") unknown++;
  };
  await Promise.all(Array.from({ length: 8 }, lose));
  await troubledTarget.setMode({});
  await sleep(5_000);

  // The troubled node goes on probing during the other's turns, so it is stopped for them.
  const turns = [];
  for (let round = 0; round < 5; round++) {
    process.kill(troubled.pid, "SIGSTOP");
    const without = await load(plain, 64).finally(() => process.kill(troubled.pid, "SIGCONT"));
    turns.push((100 * (await load(troubled, 64)).perSecond) / without.perSecond);
  }
  report.atLeast("Throughput kept while 10,000 unknowns wait", turns.sort((a, b) => a - b)[2], 90, "%");

  await troubledTarget.setMode({ probesAnswer: "EXECUTED" });
  const seconds = await secondsFor(async () => {
    while ((await client.transactions({ status: "UNKNOWN", limit: 1 })).transactions.length > 0) await sleep(100);
  });
  report.atLeast("Unknowns settled a second, once the target answers", unknown / seconds, 200, "");
}

export async function slowTarget(report) {
  const target = await startTarget();
  await target.setMode({ delayMs: 1000 });
  const system = await startCounterfoil("slow target", target);
  const { perSecond } = await load(system, 2000, 20, 1500);
  report.atMost("Peak memory with 2,000 releases in flight, and no errors", peakMegabytes(system.pid), 400, "MB");
  report.figure("Actions a second meanwhile, each taking the target a second", perSecond, "");
}

export async function roundTrips(report) {
  const target = await startTarget();
  const newDatabase = await startPostgres();
  const timeThrough = async (name, delayMs) => {
    const database = await startDelayProxy(await newDatabase(name), delayMs);
    const { url, apiKey } = await startCounterfoil(name, target, { database, limits: TWO_LIMITS });
    const client = new CounterfoilClient({ endpoint: url, apiKey });
    return medianMs(100, () => client.execute(refund()));
  };
  const added = (await timeThrough("far", 1 + DELAY_MS)) - (await timeThrough("near", 1));
  report.atMost("Round trips to PostgreSQL that a request waits for", Math.round(added / DELAY_MS), 3, "");
  report.figure("Time that 20 ms on each round trip adds to a request", added, "ms");
}
