/** What approvers and operators do, through the same calls as the server makes. */
import { sign } from "node:crypto";
import { keyNamed, MANAGERS, ORIGIN } from "./deployment.mjs";

const NOTE = "Checked in the provider's records.";

/** `request` is the signed request for approval. */
export function giveVerdict(world, approver, request, verdict, node) {
  const { approvalStatement, statementMessage } = world.product;
  const id = request.businessTransactionId;
  const statement = approvalStatement(ORIGIN, request, { approver, verdict });
  const value = sign(null, statementMessage(statement), keyNamed(approver).privateKey).toString("base64");
  const signed = { statement, proof: { type: "ed25519", value } };
  const decide = (gateway, person) => gateway.approvals.decide(person, id, verdict, signed);
  return world.record(`${verdict} ${id}`, approver, decide, node);
}

export async function waitingRequests(world) {
  const page = await world.ask("list approvals", MANAGERS[0], (gateway, person) =>
    gateway.approvals.list(person, { limit: 10 }),
  );
  return (page?.approvals ?? []).map(({ request }) => request);
}

export async function reviewApprovals(world) {
  const { chance } = world;
  for (const request of await waitingRequests(world)) {
    const id = request.businessTransactionId;
    const roll = chance.next();
    if (roll < 0.05) {
      const withdraw = (gateway, caller) => gateway.approvals.withdraw(caller, id);
      void world.record(`withdraw ${id}`, request.decision.caller.id, withdraw);
    }
    if (roll > 0.7) continue;
    const nodes = chance.odds(0.5) ? world.nodes.filter(({ gateway }) => gateway) : [undefined];
    if (nodes.length > 1) world.fired("approver: races on two nodes", id);
    for (const node of nodes) {
      void giveVerdict(world, chance.pick(MANAGERS), request, chance.odds(0.12) ? "REJECT" : "APPROVE", node);
    }
  }
}

export async function resolve(world, operator, id, resolution) {
  const answer = await world.ask(`resolve ${id} ${resolution}`, operator, (gateway, person) =>
    gateway.intents.resolve(person, id, { resolution, note: NOTE }),
  );
  if (answer?.outcome !== "RESOLVED") return;
  world.resolved.add(id);
  world.calls.push({ answer: { businessTransactionId: id, ...answer.status, resolution: answer.resolution } });
}

/** What an operator finds at the provider, which is not always the truth. */
function lookUp(world, id) {
  const wrong = world.chance.odds(0.25);
  if (wrong) world.fired("operator: is wrong", id);
  return (world.target.outcomeOf(id) === "EXECUTED") !== wrong ? "EXECUTED" : "NOT_EXECUTED";
}

export async function workThroughList(world) {
  const { chance } = world;
  const operator = chance.pick(MANAGERS);
  const page = await world.ask("list what needs attention", operator, (gateway, person) =>
    gateway.intents.needingAttention(person, { limit: 10 }),
  );
  for (const { businessTransactionId: id, attention, canProbe } of page?.transactions ?? []) {
    const act = (verb) =>
      world.record(`${verb} ${id}`, operator, ({ intents }, person) => intents[verb](person, id, {}));
    if (chance.odds(0.3)) continue;
    if (attention === "CONTRADICTED") void act("acknowledge");
    else if (attention === "RECORD_MISSING") void act("finalize");
    else if (canProbe && chance.odds(0.3)) void act("probe");
    else void resolve(world, operator, id, lookUp(world, id));
  }
}

export function correct(world, id) {
  const status = lookUp(world, id);
  return world.record(`correct ${id} ${status}`, world.chance.pick(MANAGERS), (gateway, person) =>
    gateway.intents.correct(person, id, { status, note: NOTE }),
  );
}
