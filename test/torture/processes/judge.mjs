/** Hands a cluster's three accounts to the checker, once they have stopped changing. */
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { check } from "../checker/index.mjs";

/** Work that a killed node had leased waits 15 s, and a probe's interval may have doubled a few times. */
const TIME_TO_SETTLE_MS = 120_000;

/** Resolves to the broken promises. The first node must be running, and nothing may be sending any more. */
export async function judge(cluster) {
  const deadline = performance.now() + TIME_TO_SETTLE_MS;
  const ids = new Set(cluster.calls.flatMap(({ request }) => request?.businessTransactionId ?? []));
  for (const id of cluster.outcomes.keys()) ids.add(id);

  for (;;) {
    const late = performance.now() > deadline;
    const { broken, moved } = await checkNow(cluster, [...ids]);
    const waits = moved || broken.some(({ promise }) => promise === "settles");
    if (late || !waits) {
      const crashes = cluster.nodes.flatMap((node) => node.crashes);
      return [...broken, ...crashes.map((detail) => ({ promise: "keeps running", detail }))];
    }
    await sleep(2_000);
  }
}

async function checkNow(cluster, ids) {
  const before = (await cluster.http("/log/checkpoint")).body;
  const reads = await pLimit(16).map(ids, (id) => cluster.http(`/transactions/${id}`));
  const unread = reads.find(({ status }) => status !== 200 && status !== 404);
  if (unread) throw new Error(`A transaction could not be read: ${JSON.stringify(unread)}`);
  const present = reads.filter(({ status }) => status === 200).map(({ body }) => body);
  const listed = await cluster.list("/attention");

  const dir = mkdtempSync(join(cluster.dir, "export-"));
  await cluster.run("export", dir);
  const broken = await check({
    dir,
    keys: [{ pem: (await cluster.http("/keys/default")).body.pem }],
    ledger: cluster.ledger,
    calls: cluster.calls,
    attention: listed.map((item) => item.businessTransactionId),
    checkpoints: [...cluster.checkpoints],
    present,
    slackMs: 1_000,
  });
  // A deadline that has passed shows in a read before the sweeper has recorded it.
  const unrecorded = broken.some(({ detail }) => detail === "it stands as UNKNOWN, but in the export as PENDING");
  const moved = unrecorded || readFileSync(join(dir, "checkpoint"), "utf8") !== before;
  rmSync(dir, { recursive: true });
  return { broken, moved };
}
