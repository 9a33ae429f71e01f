/** Each fault leaves every node running. It throws if the nodes do not get over it. */
import { setTimeout as sleep } from "node:timers/promises";
import { refund } from "./cluster.mjs";
import { until } from "./support.mjs";

export const RELEASE_TIMEOUT_MS = 1_500;
const QUICK_MS = 5_000;

const smallRefund = () => refund({ amount: 1, account: crypto.randomUUID() });

function releasesAgain(cluster, node) {
  return until("a node to release again", async () => (await cluster.execute(smallRefund(), node)).status === 200);
}

async function nextRelease({ ledger }) {
  const { length } = ledger;
  await until("a release", () => ledger.length > length);
}

/** Kills a node under load, and then, for each of `again`, before it has got over that. */
export async function killAndRestart({ cluster, chance, count }, again) {
  const node = chance.pick(cluster.nodes);
  await nextRelease(cluster);
  await sleep(chance.between(0, 500));
  await node.stop("SIGKILL");
  count("SIGKILL under load");
  for (const kind of again) {
    await AGAIN[kind](node, chance);
    await node.stop("SIGKILL");
    count(kind);
  }
  await node.start();
}

export const AGAIN = {
  async "SIGKILL during start-up"(node, chance) {
    const startedAt = performance.now();
    node.spawn();
    // Loading the code comes first, and a kill then would touch nothing.
    const killAfterMs = (node.startUpMs * chance.between(60, 100)) / 100;
    await until("the moment to kill", () => node.url || performance.now() - startedAt > killAfterMs);
  },
  async "SIGKILL during recovery"(node, chance) {
    await node.start();
    await sleep(chance.between(0, 300));
  },
};

export async function freeze({ cluster, chance }) {
  const node = chance.pick(cluster.nodes);
  await nextRelease(cluster);
  node.signal("SIGSTOP");
  await sleep(RELEASE_TIMEOUT_MS + chance.between(600, 1_500));
  node.signal("SIGCONT");
  await releasesAgain(cluster, node);
}

/** SQLite goes on for a while in the part of its write-ahead log that it already has. */
export async function fillDisk({ cluster }, disk) {
  const [node] = cluster.nodes;
  disk.fill(node);
  try {
    const refused = await until("a full disk to be noticed", async () => {
      const answers = await Promise.all(Array.from({ length: 8 }, () => cluster.execute(smallRefund(), node)));
      return answers.find(({ body }) => body?.code === "EXECUTION_INTENT_UNAVAILABLE");
    });
    if (refused.status !== 503 || refused.ms > QUICK_MS) throw new Error(`It answered ${JSON.stringify(refused)}`);
    await sleep(1_000);
  } finally {
    disk.free(node);
  }
  await releasesAgain(cluster, node);
}

/** `strike` does something to the database or to the way there. */
export function onDatabase(strike) {
  return async ({ cluster }) => {
    await nextRelease(cluster);
    await strike();
    await Promise.all(cluster.nodes.map((node) => releasesAgain(cluster, node)));
  };
}
