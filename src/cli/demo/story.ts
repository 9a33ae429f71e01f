/** The story. Each line is printed only after what it says has been checked. */
import { readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { audit, writeExport } from "../../audit/index.js";
import { CounterfoilError, type ExecuteRequest } from "../../client/index.js";
import { counted } from "../../evidence/format.js";
import { verifyDocument } from "../../evidence/verify.js";
import type { Refund } from "../../sandbox/index.js";
import { print } from "../terminal.js";
import { ACTION, DAILY_LIMIT, ROUTINE_UP_TO, type Stage } from "./stage.js";

const SETTLE_PATIENCE_MS = 60_000;

const LARGE = refund("refund-1042", "ORD-1042", 780_000, "Arrived damaged");

export const SCENES: [title: string, play: (stage: Stage) => Promise<void>][] = [
  ["A routine refund", routine],
  ["One that the policy refuses", refused],
  ["One that needs a person", needsManager],
  ["Its answer is lost", answerLost],
  ["Another answer is lost, and the provider cannot be asked", closedByOperator],
  ["Many small refunds", dailyLimit],
  ["The audit", audited],
];

export function refund(id: string, order: string, amount: number, reason?: string): ExecuteRequest {
  return { businessTransactionId: id, action: ACTION, target: order, parameters: { amount, currency: "INR", reason } };
}

/** The first line is a claim, and the others go on from it. */
export function say(happened: boolean, claim: string, ...more: string[]): asserts happened {
  if (!happened) throw new Error(`The demo went wrong. This did not happen: ${claim}`);
  print([claim, ...more].map((line) => `   ${line}`));
}

async function routine(stage: Stage): Promise<void> {
  const { executionStatus, trustRecord } = await stage.agent.execute(refund("refund-1040", "ORD-1040", 45_000));
  const paid = paymentsFor(stage, "ORD-1040");
  say(
    executionStatus === "EXECUTED" && paid.length === 1,
    "The agent asks to refund ₹450. The policy allows it and the provider pays: EXECUTED.",
  );
  const { pem } = await stage.agent.key();
  say(verifyDocument(trustRecord, [{ pem }]).valid, "Its signed record verifies offline, with the public key alone.");
}

async function refused(stage: Stage): Promise<void> {
  const { code, refusal } = await stage.agent.execute(refund("refund-1041", "ORD-1041", 7_500_000));
  say(code === "POLICY_DENIED", `The agent asks to refund ₹75,000. POLICY_DENIED: "${refusal?.reason}"`);
  const isSigned = verifyDocument(refusal, await stage.agent.keys()).valid;
  say(isSigned && releasesFor(stage, "ORD-1041") === 0, "No refund was sent, and the refusal is signed too.");
}

async function needsManager(stage: Stage): Promise<void> {
  const { waitingFor } = await stage.agent.execute(LARGE);
  say(
    waitingFor === "APPROVAL" && releasesFor(stage, LARGE.target) === 0,
    `The agent asks to refund ₹7,800 on order ${LARGE.target}. That is above ${rupees(ROUTINE_UP_TO)},`,
    "so it waits for the store manager's signature: PENDING.",
  );
}

async function answerLost(stage: Stage): Promise<void> {
  const { agent, manager, provider } = stage;
  const { businessTransactionId: id, target: order } = LARGE;
  const outage = provider.loseNextAnswer({ orderId: order, holdProbes: true });
  const approved = await manager.approve(await manager.approval(id), { privateKey: stage.managerKey });
  say(releasesFor(stage, order) === 1, "The store manager signs, and the refund is sent. Then the connection drops.");
  say(approved.executionStatus === "UNKNOWN", "Was it paid? The gateway does not guess: UNKNOWN.");

  const retried = await agent.execute(LARGE);
  say(
    retried.executionStatus === "UNKNOWN" && releasesFor(stage, order) === 1,
    "The agent retries under the same id. Nothing is sent again.",
  );
  const reworded = refund("refund-1042-again", order, 780_000, "Customer reports damage");
  const stopped = await agent.execute(reworded).catch((error: unknown) => error);
  say(
    stopped instanceof CounterfoilError && stopped.code === "TARGET_BUSY",
    "The agent rewords it, under a new id. That is stopped: TARGET_BUSY.",
  );

  outage.answerProbes();
  const settled = await agent.wait(id, { timeoutMs: SETTLE_PATIENCE_MS });
  say(
    settled.executionStatus === "EXECUTED" && settled.trustRecord?.execution.finalizationMode === "RECONCILED",
    "The gateway asks the provider what happened, and settles it with no person: EXECUTED.",
  );
  say(
    (await agent.execute(reworded)).code === "DUPLICATE_SUSPECTED",
    "The reworded retry is still stopped: DUPLICATE_SUSPECTED.",
  );
  const paid = paymentsFor(stage, order);
  say(
    paid.length === 1 && releasesFor(stage, order) === 1,
    `The provider's ledger shows one payment for ${order}: ${rupees(total(paid))}.`,
  );
}

async function closedByOperator(stage: Stage): Promise<void> {
  const { agent, operator, provider } = stage;
  const request = refund("refund-1043", "ORD-1043", 90_000);
  const { businessTransactionId: id, target: order } = request;
  provider.loseNextAnswer({ orderId: order, holdProbes: true });
  await agent.execute(request);
  const { executionStatus } = await operator.probe(id);
  const isListed = (await operator.attention()).transactions.some((each) => each.businessTransactionId === id);
  say(executionStatus === "UNKNOWN" && isListed, "A refund of ₹900 stays UNKNOWN, and goes on the operators' list.");

  const [payment] = paymentsFor(stage, order);
  say(payment !== undefined, `An operator finds it in the provider's ledger, as ${payment?.refundId},`);
  const note = `The provider's ledger shows it as ${payment.refundId}.`;
  const { status } = await operator.resolveExecutionIntent(id, { resolution: "EXECUTED", note });
  say(
    status.state === "RESOLVED" && status.executionStatus === "EXECUTED",
    "and closes it with a signed note: EXECUTED.",
  );
}

async function dailyLimit({ agent, provider }: Stage): Promise<void> {
  const small = (n: number): ExecuteRequest => refund(`refund-${2000 + n}`, `ORD-${2000 + n}`, ROUTINE_UP_TO);
  let passed = 0;
  let outcome = await agent.execute(small(passed));
  while (outcome.executionStatus === "EXECUTED" && passed * ROUTINE_UP_TO <= DAILY_LIMIT) {
    outcome = await agent.execute(small(++passed));
  }
  const paid = total(provider.ledger());
  say(passed > 0, `The agent sends refunds of ${rupees(ROUTINE_UP_TO)}, which need no person. ${passed} are paid.`);
  say(
    outcome.code === "LIMIT_EXCEEDED" && paid <= DAILY_LIMIT && paid + ROUTINE_UP_TO > DAILY_LIMIT,
    `The next would take the day's total, ${rupees(paid)}, past the limit of ${rupees(DAILY_LIMIT)}: LIMIT_EXCEEDED.`,
  );
}

async function audited(stage: Stage): Promise<void> {
  const dir = join(stage.dir, "export");
  const keys = [{ pem: (await stage.agent.key()).pem }];
  const { size, files } = await writeExport(dir, await stage.gateway.log.export());
  say(
    (await audit({ dir, keys })).valid,
    `The history is exported: ${counted(size, "signed document")}. With one public key, the audit passes.`,
  );

  const file = join(dir, files.at(-1) as string);
  const lines = (await readFile(file, "utf8")).split("\n");
  const record = lines.findIndex((line) => line.includes('"kind":"trust-record"') && line.includes(LARGE.target));
  await writeFile(file, lines.filter((_line, index) => index !== record).join("\n"));
  const { failure } = await audit({ dir, keys });
  say(
    failure !== undefined,
    "One line is removed, the record of the ₹7,800 refund. The audit fails:",
    `${basename(failure?.file ?? "")}, line ${failure?.line}: ${failure?.reason}`,
  );
}

function releasesFor({ provider }: Stage, order: string): number {
  return provider.requests().filter(({ kind, orderId }) => kind === "release" && orderId === order).length;
}

function paymentsFor({ provider }: Stage, order: string): Refund[] {
  return provider.ledger().filter(({ orderId }) => orderId === order);
}

function total(payments: Refund[]): number {
  return payments.reduce((sum, { amount }) => sum + amount, 0);
}

function rupees(paise: number): string {
  return `₹${(paise / 100).toLocaleString("en")}`;
}
