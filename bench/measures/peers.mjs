// Counterfoil and its peers, side by side in one run.
import { startCounterfoil } from "../lib/counterfoil.mjs";
import { alternate, warm } from "../lib/load.mjs";
import { peakMegabytes, startPostgres, startTarget } from "../lib/processes.mjs";
import { startDbos, startRestate } from "../peers/index.mjs";

export async function peers(report) {
  const target = await startTarget();
  const newDatabase = await startPostgres();
  const systems = [
    await startCounterfoil("Counterfoil, SQLite", target),
    await startRestate(target),
    await startCounterfoil("Counterfoil, PostgreSQL", target, { database: await newDatabase("counterfoil") }),
    await startDbos(target, await newDatabase("dbos")),
  ];
  await warm(systems);
  const crowd = await alternate(systems, 64);
  const alone = await alternate(systems, 1);

  for (const [index, { name }] of systems.entries()) {
    report.system({
      name,
      perSecond: crowd[index].perSecond,
      p99Ms: crowd[index].p99Ms,
      medianMs: alone[index].medianMs,
    });
  }
  const [sqlite, restate, postgres, dbos] = crowd.map(({ perSecond }) => perSecond);
  const bestPeerMs = Math.min(alone[1].medianMs, alone[3].medianMs);
  report.atLeast(
    "Actions a second on SQLite, 64 clients, against the faster peer",
    sqlite / Math.max(restate, dbos),
    2,
    "×",
  );
  report.atLeast("The same, against DBOS", sqlite / dbos, 3, "×");
  report.atLeast("Actions a second on PostgreSQL, against DBOS on the same server", postgres / dbos, 4, "×");
  report.atMost(
    "Median latency on SQLite, one client, against the better peer",
    alone[0].medianMs / bestPeerMs,
    0.5,
    "×",
  );
  report.atMost("The same on PostgreSQL", alone[2].medianMs / bestPeerMs, 0.5, "×");
  report.atMost("Peak memory on SQLite", peakMegabytes(systems[0].pid), 250, "MB");
}
