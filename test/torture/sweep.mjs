/**
 * Plays one short story again and again, with a fault at each call to a port in turn. Then, from each different thing
 * that a crash can leave behind, it does the same to each call of the recovery.
 */
import { Chance } from "./simulation/chance.mjs";
import { MANAGERS } from "./simulation/deployment.mjs";
import { faultsByPlan, POLLS, PORT_FAULTS, PROCESS_FAULTS } from "./simulation/faults.mjs";
import { giveVerdict, resolve, waitingRequests } from "./simulation/people.mjs";
import { loadProduct } from "./simulation/product.mjs";
import { World } from "./simulation/world.mjs";

const ID = "tx-1";
const BUSY_MS = 1_500;
/** Longer than the sweeper's lease, so that work which a crash interrupted is taken up while faults still strike. */
const LATE_SWEEP_MS = 16_000;

async function approve(world) {
  for (const request of await waitingRequests(world)) void giveVerdict(world, MANAGERS[0], request, "APPROVE");
}

/** `target` is what the target does with a release. `ends` is how the story ends if nothing else goes wrong. */
const STORIES = {
  executed: { ends: "EXECUTED" },
  declined: { target: "declines", ends: "FAILED" },
  refused: { amount: 1_000, ends: "NOT_EXECUTED" },
  approved: { amount: 600, person: approve, ends: "EXECUTED" },
  probed: { target: "acts and resets" },
  held: { target: "holds it" },
  resolved: {
    action: "bank:refund",
    target: "acts and resets",
    person: (world) => resolve(world, MANAGERS[0], ID, "EXECUTED"),
    ends: "EXECUTED",
  },
};

/** The plain failures of each port, before its effect and after. These are also tried for good, and in recovery. */
const FAILURES = {
  read: ["read fails"],
  write: ["error before commit", "commit reports an error"],
  release: ["refuses the connection", "acts and hangs"],
  probe: ["refuses the connection", "hangs"],
  facts: ["refuses the connection"],
  events: ["refuses the connection"],
  signer: ["down"],
  memory: ["cannot write"],
};

export const SWEEPS = Object.keys(STORIES).flatMap((story) =>
  [false, true].map((remoteSigner) => ({ story, remoteSigner })),
);

/** With a `share` below 1, only a seeded sample of the runs is made. */
export async function sweep({ story, remoteSigner, share = 1 }) {
  const sample = new Chance(story);
  const total = { runs: 0, recoveryRuns: 0, broken: [] };
  const attempt = async (plan) => {
    const run = await play({ story, remoteSigner, plan });
    const replay = JSON.stringify({ story, remoteSigner, plan });
    total[plan.length > 1 ? "recoveryRuns" : "runs"]++;
    total.broken.push(...run.broken.map((each) => ({ ...each, replay: `--plan '${replay}'` })));
    if (plan.some(({ index }) => index >= run.steps.length)) throw new Error(`A fault never struck in ${replay}.`);
    return run;
  };

  const plain = await attempt([]);
  const { ends = plain.status } = STORIES[story];
  if (plain.status !== ends) throw new Error(`The story "${story}" ended as ${plain.status}, and not as ${ends}.`);

  const crashes = new Map();
  for (const { index, port } of worthStriking(plain.steps)) {
    const once = [...PROCESS_FAULTS, ...PORT_FAULTS[port]].map((fault) => ({ index, fault }));
    const forGood = FAILURES[port].map((fault) => ({ index, fault, forGood: true }));
    for (const strike of [...once, ...forGood].filter(() => sample.odds(share))) {
      const { remains, steps } = await attempt([strike]);
      if (strike.fault.startsWith("killed") && !crashes.has(remains)) crashes.set(remains, { strike, steps });
    }
  }
  for (const { strike, steps } of crashes.values()) {
    for (const { index, port } of worthStriking(steps).filter(({ inRecovery }) => inRecovery)) {
      for (const fault of ["killed before", "killed after", ...FAILURES[port]]) {
        if (sample.odds(share)) await attempt([strike, { index, fault }]);
      }
    }
  }
  return total;
}

export async function play({ story, remoteSigner, plan, log }) {
  const { action = "shop:refund", amount = 100, target, person } = STORIES[story];
  const shape = { nodeCount: 1, remoteSigner, fences: true, namedLocks: true, timeoutMs: 400, log };
  const world = new World(await loadProduct(), story, shape);
  const { scheduler } = world;
  const planned = faultsByPlan(plan);
  const steps = [];
  let remains;
  let status;

  const result = await world.run(async () => {
    world.faultAt = ({ process, port, name }) => {
      if (process.isRecovery) remains ??= remainsIn(world);
      const index = steps.push({ index: steps.length, port, name, inRecovery: process.isRecovery }) - 1;
      return planned(index, port) ?? (port === "release" ? target : undefined);
    };
    const request = { businessTransactionId: ID, action, target: "order-1", parameters: { amount } };
    const send = (changes) => world.execute("support-agent", { ...request, ...changes });
    void send();
    if (person) scheduler.after(300, () => person(world));
    // An agent that heard nothing, or did not like what it heard, tries again: properly, and then under a new id.
    scheduler.after(800, () => send());
    if (story !== "declined") scheduler.after(1_000, () => send({ businessTransactionId: "tx-2" }));
    await scheduler.sleep(BUSY_MS);
    world.shortestSleepMs = LATE_SWEEP_MS;
    await scheduler.sleep(LATE_SWEEP_MS + BUSY_MS);
    status = world.database.query(`SELECT status FROM transactions WHERE id = '${ID}'`)[0]?.[0];
  });
  return { ...result, steps, remains, status };
}

/** All that a crash left behind, short of times and hashes. */
function remainsIn({ database, target }) {
  const documents = database.query(`SELECT seq, entries.kind, signature IS NULL, leaf_index IS NULL
    FROM entries LEFT JOIN log USING (seq, position) WHERE seq > 0 ORDER BY seq, position`);
  return JSON.stringify([documents, target.ledger.length]);
}

/** Leaves out a poll that has nothing but other polls between the one before it and the one after. */
function worthStriking(steps) {
  const isWork = ({ name }) => !POLLS.includes(name);
  return steps.filter((step) => {
    const before = steps.findLast(({ name, index }) => name === step.name && index < step.index)?.index ?? 0;
    const after = steps.find(({ name, index }) => name === step.name && index > step.index)?.index;
    return isWork(step) || steps.slice(before, after).some(isWork);
  });
}
