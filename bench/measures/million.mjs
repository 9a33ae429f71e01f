// A store that grows to a million transactions: the audit on the way, then everything that reads it.
import { generateKeyPairSync, sign, verify } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { CounterfoilClient } from "../../dist/client/index.js";
import { CLI, deploy, startCounterfoil, TWO_LIMITS } from "../lib/counterfoil.mjs";
import { alternate, medianMs, run, secondsFor, warm } from "../lib/load.mjs";
import { startTarget } from "../lib/processes.mjs";

const STORED = Number(process.env.STORED ?? 1_000_000);
/** An action that goes through leaves three documents. */
const AUDIT_AT = [STORED / 30, STORED / 3].map(Math.ceil);

export async function million(report) {
  const target = await startTarget();
  const full = await deploy("full", target, { limits: TWO_LIMITS });
  const fill = (count) => run(process.execPath, [`${import.meta.dirname}/../lib/fill.mjs`, count], { cwd: full.dir });

  const bareRate = await bareVerificationsPerSecond();
  report.figure("Bare Ed25519 checks a second, on all cores", bareRate, "");
  let stored = 0;
  for (const size of AUDIT_AT) {
    await fill(size - stored);
    stored = size;
    await exportAndAudit(report, full, bareRate / 2);
  }
  await fill(STORED - stored);

  report.figure("Start to ready, on the full store", 1000 * (await secondsFor(() => full.serve())), "ms");
  await consoleLists(report, full);
  const replayPerSecond = STORED / (await secondsFor(() => full.command(["policy", "replay"])));

  const limited = await besideEmpty(full, target);
  full.setLimits(undefined);
  await full.command(["apply"]);
  const plain = await besideEmpty(full, target);
  report.atLeast("Throughput kept with 1,000,000 transactions stored", (100 * plain.full) / plain.empty, 80, "%");
  const kept = limited.full / limited.empty / (plain.full / plain.empty);
  report.atLeast("Of that, kept with two limits and all of them in the window", 100 * kept, 80, "%");
  report.atLeast(
    "Decisions replayed a second, against the throughput with limits",
    replayPerSecond / limited.full,
    5,
    "×",
  );
}

async function besideEmpty(full, target) {
  const empty = await startCounterfoil("empty", target);
  await warm([full, empty], 6);
  const [onFull, onEmpty] = await alternate([full, empty], 64, 9);
  await empty.stop();
  return { full: onFull.perSecond, empty: onEmpty.perSecond };
}

async function exportAndAudit(report, system, targetRate) {
  const dir = join(system.dir, "export");
  const exportSeconds = await secondsFor(() => system.command(["export", dir]));
  const documents = Number(readFileSync(join(dir, "checkpoint"), "utf8").split("\n")[1]);
  writeFileSync(join(system.dir, "key.pem"), await system.command(["keys", "show"]));

  // The audit prints its own peak memory as it ends.
  const peak = "data:text/javascript,process.on('exit',()=>console.log(process.resourceUsage().maxRSS))";
  let output = "";
  const auditSeconds = await secondsFor(async () => {
    const args = ["--import", peak, CLI, "audit", dir, "--key", "key.pem"];
    output = (await run(process.execPath, args, { cwd: system.dir })).stdout;
  });
  rmSync(dir, { recursive: true });

  const size = Number(documents.toPrecision(2)).toLocaleString("en");
  report.figure(`Documents exported a second, of ${size}`, documents / exportSeconds, "");
  report.atLeast(`Documents audited a second, of ${size}`, documents / auditSeconds, targetRate, "");
  report.atMost("Peak memory of that audit", Number(output.trim().split("\n").at(-1)) / 1024, 300, "MB");
}

/** Node's own Ed25519 on one core, times the cores. */
async function bareVerificationsPerSecond() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const message = Buffer.alloc(100);
  const signature = sign(null, message, privateKey);
  const each = 20_000;
  const seconds = await secondsFor(() => {
    for (let index = 0; index < each; index++) verify(null, message, publicKey, signature);
  });
  return (availableParallelism() * each) / seconds;
}

async function consoleLists(report, system) {
  const apiKey = await system.command(["callers", "add", "operator", "--human"]);
  const operator = new CounterfoilClient({ endpoint: system.url, apiKey });
  const [{ target, createdAt }] = (await operator.transactions({ limit: 1 })).transactions;
  const paths = [
    "/overview",
    "/approvals",
    "/attention",
    "/transactions",
    "/transactions?status=NOT_EXECUTED",
    "/transactions?status=FAILED",
    "/transactions?action=shop:refund&caller=refund-agent",
    "/transactions?caller=nobody",
    `/transactions?search=${target}`,
    "/transactions?from=2020-01-01T00:00:00Z",
    `/transactions?before=${createdAt}`,
  ];
  const times = [];
  for (const path of paths) {
    const read = async () => {
      const response = await fetch(system.url + path, { headers: { authorization: `Bearer ${apiKey}` } });
      if (!response.ok) throw new Error(`${path} answered ${response.status}`);
      await response.text();
    };
    times.push({ path, ms: await medianMs(9, read) });
  }
  const [slowest] = times.sort((a, b) => b.ms - a.ms);
  report.atMost(
    `Slowest of the console's ${paths.length} reads (${slowest.path.split("=")[0]})`,
    slowest.ms,
    100,
    "ms",
  );
}
