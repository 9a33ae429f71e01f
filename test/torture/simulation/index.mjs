/** One seed: a few seconds of colliding requests under faults, then calm, then the checker. */
import { AUTHOR, MANAGERS, WITH_ADDED_LIMIT } from "./deployment.mjs";
import { faultsByChance } from "./faults.mjs";
import { correct, reviewApprovals, workThroughList } from "./people.mjs";
import { loadProduct } from "./product.mjs";
import { Restore } from "./restore.mjs";
import { World } from "./world.mjs";

const ACTIONS = 30;
const REQUESTS_END_MS = 2_400;
const FAULTS_END_MS = 3_200;
const TARGETS = 20;

export async function simulate({ seed, dist, log }) {
  const world = new World(await loadProduct(dist), seed, { log });
  const result = await world.run(() => storm(world));
  const actions = world.calls.filter(({ request, calm }) => request && !calm).length;
  return { ...result, actions, releases: world.target.ledger.length };
}

async function storm(world) {
  const { chance, scheduler } = world;
  const byChance = faultsByChance(chance);
  world.faultAt = (step) => killsInRecovery(world, step) ?? byChance(step);
  const sometime = (act, endMs = FAULTS_END_MS) => scheduler.after(chance.between(0, endMs), act);

  const sent = [];
  // In bursts, so that requests meet in one batch and on one lock.
  for (let left = ACTIONS; left > 0;) {
    const size = Math.min(left, chance.pick([1, 1, 2, 5]));
    left -= size;
    sometime(() => burst(world, sent, size), REQUESTS_END_MS);
  }
  for (let round = 0; round < 6; round++) {
    sometime(() => reviewApprovals(world));
    sometime(() => workThroughList(world));
  }
  const someId = () => chance.pick(sent)?.request.businessTransactionId ?? "none";
  sometime(() => correct(world, someId()));
  sometime(() => world.record("wait", MANAGERS[0], (gateway, person) => gateway.transaction(person, someId(), 300)));
  for (const [odds, upset] of UPSETS) if (chance.odds(odds)) sometime(() => upset(world), REQUESTS_END_MS);
  await scheduler.sleep(FAULTS_END_MS);
}

function killsInRecovery(world, { process }) {
  if (!process.isRecovery) return undefined;
  process.stepsLeft ??= world.chance.odds(0.3) ? world.chance.below(40) : -1;
  if (process.stepsLeft-- !== 0) return undefined;
  world.fired("process: killed in recovery", process.name);
  return world.chance.pick(["killed before", "killed after"]);
}

function burst(world, sent, size) {
  const { chance, scheduler } = world;
  if (!world.someNode()) return scheduler.after(50, () => burst(world, sent, size));
  const crowded = chance.odds(0.3) ? chance.below(TARGETS) : undefined;
  for (let count = 0; count < size; count++) {
    const { caller, request } = nextRequest(world, sent, crowded);
    const disconnects = chance.odds(0.05);
    if (disconnects) world.fired("caller: disconnects", request.businessTransactionId);
    const nodes = chance.odds(0.12) ? world.nodes.filter(({ gateway }) => gateway) : [undefined];
    if (nodes.length > 1) world.fired("caller: duplicate races on two nodes", request.businessTransactionId);
    for (const node of nodes) void world.execute(caller, request, node, { disconnects });
  }
}

/** A new request, a retry, an id used again for something else, or a repeat under a new id. */
function nextRequest(world, sent, target = world.chance.below(TARGETS)) {
  const { chance } = world;
  const earlier = chance.pick(sent);
  const roll = earlier ? chance.next() : 1;
  if (roll < 0.2) return earlier;

  const caller = chance.odds(0.1) ? MANAGERS[1] : chance.pick(["support-agent", "support-agent", "billing-agent"]);
  const request = {
    businessTransactionId: `tx-${sent.length}`,
    action: chance.pick(["shop:refund", "shop:refund", "shop:refund", "bank:refund", "bank:refund", "shop:credit"]),
    target: chance.pick([`order-${target}`, `order-${target}`, ` ORDER-${target}`]),
    parameters: { amount: chance.pick([100, 200, 300, 400, 400, 400, 400, 600, 600, 800, 1_000]) },
  };
  if (roll < 0.25) {
    request.businessTransactionId = earlier.request.businessTransactionId;
    world.fired("caller: id reused", request.businessTransactionId);
  } else if (roll < 0.4) {
    request.target = earlier.request.target;
    request.repeatOf = earlier.request.businessTransactionId;
  }
  sent.push({ caller, request });
  return sent.at(-1);
}

/** More at once, through every node, than a limit has room for. */
function rushOnLimit(world) {
  world.fired("caller: rushes a limit");
  for (let count = 0; count < 6; count++) {
    const request = { action: "shop:credit", target: `account-${count}`, parameters: { amount: 1 } };
    void world.execute("billing-agent", { businessTransactionId: `rush-${count}`, ...request });
  }
}

const govern = (world, what, act, node) => world.ask(what, "operator", act, node);
const isMidRequest = ({ calls }) => calls.some(({ request, answer, process }) => request && !answer && !process.dead);

function jumpClock(world, direction) {
  const jumpMs = world.chance.pick([30, 500, 3_000]);
  world.database.offsetMs += direction * jumpMs;
  world.clockJumpsMs += jumpMs;
  world.fired(direction > 0 ? "clock: jumps forward" : "clock: jumps back", jumpMs);
}

function restartStore(world) {
  world.fired("store: restart");
  world.database.restart(world.chance.between(20, 500));
}

async function restoreBackup(world) {
  const { chance, scheduler } = world;
  const restore = new Restore(world);
  world.restore = restore;
  await scheduler.sleep(chance.between(100, 790));
  world.fired("store: older backup restored");
  restore.putBack(chance.between(50, 300));
  if (chance.odds(0.5)) for (const { process } of world.nodes) process.kill();
}

function stopSigner(world) {
  const { chance, nodes, scheduler } = world;
  const until = scheduler.now + chance.between(100, 1_200);
  for (const node of chance.odds(0.5) ? nodes : [chance.pick(nodes)]) node.signerDownUntil = until;
  world.fired("signer: outage");
}

async function replaceKey(world) {
  if (world.chance.odds(0.3)) world.scheduler.after(world.chance.between(0, 80), () => world.exportMidway());
  const rotated = await govern(world, "rotate the key", ({ keys }) => keys.rotate(AUTHOR));
  if (!rotated?.keyId) return;
  if (isMidRequest(world)) world.fired("signer: key rotated mid-request");
  const revoked = await govern(world, "revoke the key", ({ keys }) => keys.revoke("default", AUTHOR).then(() => true));
  if (revoked === true && isMidRequest(world)) world.fired("signer: key revoked mid-request");
}

async function pauseAWhile(world) {
  const scope = { action: world.chance.pick([undefined, "shop:refund"]) };
  await govern(world, "pause", ({ pause }) => pause.set(true, scope, AUTHOR));
  await world.scheduler.sleep(world.chance.between(50, 500));
  await govern(world, "resume", ({ pause }) => pause.set(false, scope, AUTHOR));
}

function drainNode(world) {
  const node = world.someNode();
  if (!node) return;
  world.fired("process: drained", node.process.name);
  void node.drain();
}

/** What may happen once in a run, with its odds. */
const UPSETS = [
  [0.15, (world) => jumpClock(world, 1)],
  [0.15, (world) => jumpClock(world, -1)],
  [0.3, rushOnLimit],
  [0.2, restartStore],
  [0.15, restoreBackup],
  [0.35, stopSigner],
  [0.3, replaceKey],
  [0.1, (world) => world.exportMidway()],
  [0.25, pauseAWhile],
  [0.15, drainNode],
  [0.4, (world) => govern(world, "add a limit", ({ rules }) => rules.apply(WITH_ADDED_LIMIT, AUTHOR))],
  [0.15, (world) => govern(world, "revoke an approver", ({ callers }) => callers.revoke(MANAGERS[2], AUTHOR))],
  [0.15, (world) => Object.assign(world.target, { orderTotal: 700 })],
];
