/** Offers one node far more than it can serve. Exits 1 unless memory stays flat, work goes on and nothing is lost. */
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Command, Option } from "commander";
import { refund, startCluster } from "./cluster.mjs";
import { until, withCleanUp } from "./support.mjs";

const DEFAULT_TIMEOUT = "10s";
/** A busy node accepts connections slowly. All are opened first, so that the load reaches it and not just the kernel. */
const CONNECT_SECONDS = 4;
const SLICES = 10;
/** The peak of the last three slices, against that of the first five, during which the heap and the caches fill. */
const MOST_GROWTH = 1.15;
const MODES = {
  /** 50 places and a target that takes 250 ms serve at most 200 a second, and about 2,500 are offered. */
  bounded: { server: { maxInFlight: 50 }, targetMs: 250, connections: 300, pauseMs: 100, leastOverload: 9 },
  /** Default settings, and twice as many connections as the node has places, each sending as fast as it can. */
  defaults: { server: {}, targetMs: 0, connections: 8_192, pauseMs: 0, leastOverload: 1.5 },
};

const residentMb = (pid) => Math.round(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024);

async function overload(defer, { server, targetMs, connections, pauseMs, leastOverload }, seconds) {
  const cluster = await startCluster(defer, { config: { server }, timeout: DEFAULT_TIMEOUT });
  const [node] = cluster.nodes;
  const ledger = [];
  cluster.target.onRelease = ({ id }) => {
    ledger.push(id);
    // The stand-in would otherwise keep every body.
    cluster.target.releases.length = 0;
    return sleep(targetMs, { status: "EXECUTED" });
  };

  const script = join(import.meta.dirname, "overload.lua");
  const args = [
    "-t1",
    `-c${connections}`,
    `-d${CONNECT_SECONDS + seconds}s`,
    "--timeout=60s",
    "-s",
    script,
    `${node.url}/execute`,
  ];
  const env = {
    PATH: process.env.PATH,
    API_KEY: cluster.apiKeys.agent,
    PAUSE_MS: pauseMs,
    CONNECT_MS: CONNECT_SECONDS * 1000,
  };
  const wrk = promisify(execFile)("wrk", args, { env });
  defer(() => wrk.child.kill());
  const [{ stdout }, { slices, refusalsMs }] = await Promise.all([wrk, watch(cluster, ledger, seconds)]);
  const { answers, refused, socketErrors } = JSON.parse(stdout.trim().split("\n").at(-1));

  await until("the node to be idle", async () =>
    /^counterfoil_in_flight 0/m.test((await cluster.http("/metrics")).body),
  );
  const stored = await cluster.list("/transactions");
  const executed = new Set(
    stored.filter((each) => each.executionStatus === "EXECUTED").map((each) => each.businessTransactionId),
  );
  const served = answers - refused;
  const peak = (some) => Math.max(...some.map(({ peakMb }) => peakMb));
  const refusalMs = (share) => refusalsMs[Math.floor(refusalsMs.length * share)]?.toFixed(1) ?? "-";

  console.log(
    `  Offered ${Math.round(answers / seconds)}/s, served ${Math.round(served / seconds)}/s: ${(answers / served).toFixed(1)} times`,
  );
  console.log(
    `  ${refusalsMs.length} sampled refusals: median ${refusalMs(0.5)} ms, 99th percentile ${refusalMs(0.99)} ms`,
  );
  console.log(
    `  ${ledger.length} releases, ${executed.size} of ${stored.length} stored as EXECUTED, ${socketErrors} socket errors`,
  );
  return {
    "it was overloaded": answers / served >= leastOverload,
    "memory stayed flat": peak(slices.slice(-3)) <= MOST_GROWTH * peak(slices.slice(0, SLICES / 2)),
    "admitted requests kept finishing": slices.every(({ released }) => released > 0),
    "nothing was sent twice": new Set(ledger).size === ledger.length,
    "the store agrees with the ledger": executed.size === ledger.length && ledger.every((id) => executed.has(id)),
    "every success that was answered is stored": served <= executed.size,
    "it serves again": (await cluster.execute(refund())).status === 200,
  };
}

/** Prints memory and progress, and times refusals with requests of its own, one after another. */
async function watch(cluster, ledger, seconds) {
  // Opens the connection that the timed requests use.
  await cluster.http("/health");
  await sleep(CONNECT_SECONDS * 1000);
  const startedAt = performance.now();
  const elapsedSeconds = () => (performance.now() - startedAt) / 1000;
  const refusalsMs = [];
  const timeRefusals = async () => {
    while (elapsedSeconds() < seconds) {
      const { status, ms } = await cluster.execute(refund());
      if (status === 503) refusalsMs.push(ms);
      await sleep(20);
    }
  };
  const timing = timeRefusals();
  const slices = [];
  while (slices.length < SLICES) {
    const [before, end] = [ledger.length, (seconds * (slices.length + 1)) / SLICES];
    let peakMb = 0;
    do {
      await sleep(100);
      peakMb = Math.max(peakMb, residentMb(cluster.nodes[0].pid));
    } while (elapsedSeconds() < end);
    slices.push({ peakMb, released: ledger.length - before });
    console.log(`  ${String(Math.round(end)).padStart(5)} s: ${peakMb} MB, ${ledger.length - before} released`);
  }
  await timing;
  return { slices, refusalsMs: refusalsMs.sort((one, other) => one - other) };
}

const program = new Command("overload")
  .option("--seconds <count>", "how long to offer each load", Number, 300)
  .addOption(new Option("--mode <mode>", "run one mode").choices(Object.keys(MODES)))
  .parse();
const { seconds, mode } = program.opts();
if (!Number.isInteger(seconds) || seconds < 10 || seconds > 3600) program.error("--seconds must be from 10 to 3600.");

for (const name of mode ? [mode] : Object.keys(MODES)) {
  console.log(name);
  for (const [claim, holds] of Object.entries(await withCleanUp((defer) => overload(defer, MODES[name], seconds)))) {
    console.log(`  ${holds ? "ok" : "FAILED"}: ${claim}`);
    if (!holds) process.exitCode = 1;
  }
}
