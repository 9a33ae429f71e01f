// Usage: node run.mjs [--chart FILE] [MEASURE]...   Linux, with wrk and PostgreSQL. All load stays on loopback.
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { chartOf } from "./lib/chart.mjs";
import { cleanUp } from "./lib/processes.mjs";
import { createReport } from "./lib/report.mjs";
import { costs, roundTrips, slowTarget, unknowns } from "./measures/costs.mjs";
import { commands, interfaces, sizes } from "./measures/interfaces.mjs";
import { million } from "./measures/million.mjs";
import { peers } from "./measures/peers.mjs";

const MEASURES = { peers, roundTrips, slowTarget, sizes, commands, costs, unknowns, interfaces, million };

const { values, positionals } = parseArgs({ options: { chart: { type: "string" } }, allowPositionals: true });
const names = positionals.length > 0 ? positionals : Object.keys(MEASURES);
const unknownName = names.find((name) => !Object.hasOwn(MEASURES, name));
if (unknownName)
  throw new Error(`There is no measure ${unknownName}. Choose from ${Object.keys(MEASURES).join(", ")}.`);
process.on("SIGINT", () => cleanUp().finally(() => process.exit(130)));

const report = createReport();
for (const name of names) {
  console.error(`${name}…`);
  await MEASURES[name](report).finally(cleanUp);
}
console.log(`\n${cpus().length} cores (${cpus()[0].model}), Node ${process.version}\n\n${report}`);
if (values.chart) writeFileSync(values.chart, chartOf(report.systems));
