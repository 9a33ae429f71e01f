import type { ApprovalView } from "../api/views.js";
import type { CounterfoilClient } from "../client/index.js";
import type { Verdict } from "../evidence/documents.js";
import { approvalStatement } from "../evidence/verdict.js";
import { confirmSigning, type VerdictOptions } from "./confirm.js";
import { readKeyPair } from "./key-files.js";
import { allPages, connect, describeAnswer } from "./remote.js";
import { aligned, EXIT_FAILED, fields, type JsonOption, jsonLines, print, printList } from "./terminal.js";

export async function list(options: JsonOption): Promise<void> {
  const client = connect();
  const all = await allPages(
    (query) => client.approvals(query),
    (page) => page.approvals,
  );
  printList(all, options, "Nothing waits for approval.", {
    ID: ({ businessTransactionId }) => businessTransactionId,
    ACTION: ({ request }) => request.transaction.action,
    TARGET: ({ request }) => request.transaction.target,
    FROM: ({ request }) => request.decision.caller.id,
    SIGNED: ({ request: { approvers }, approvedBy, stale }) =>
      stale ? "policy changed" : `${approvedBy.length} of ${approvers.count} ${approvers.role}`,
    EXPIRES: ({ request }) => request.expiresAt,
  });
}

export async function approve(id: string, options: VerdictOptions): Promise<void> {
  const client = connect();
  const { privateKey } = await readKeyPair(options.key);
  const answer = await client.approve(await review(client, id, "APPROVE", options), { privateKey });
  print("Signed.", describeAnswer(answer));
  if (answer.executionStatus === "NOT_EXECUTED" || answer.executionStatus === "FAILED") process.exitCode = EXIT_FAILED;
}

export async function reject(id: string, options: VerdictOptions): Promise<void> {
  const client = connect();
  const { privateKey } = await readKeyPair(options.key);
  const answer = await client.reject(await review(client, id, "REJECT", options), {
    privateKey,
    reason: options.reason,
  });
  print("Signed.", describeAnswer(answer));
}

export async function withdraw(id: string): Promise<void> {
  print(describeAnswer(await connect().withdraw(id)));
}

/** Returns the request once the person has seen it. The signature is made from this very value. */
async function review(
  client: CounterfoilClient,
  id: string,
  verdict: Verdict,
  options: VerdictOptions,
): Promise<ApprovalView> {
  const [view, { name: approver }] = await Promise.all([client.approval(id), client.me()]);
  if (view.stale && verdict === "APPROVE") {
    throw new Error(
      "Its policy has changed, so it can no longer be approved. The caller can withdraw it, or let it expire, " +
        "and ask again. A rejection would refuse that new request too.",
    );
  }
  // Someone who has approved may still change their mind.
  if (view.cannotSign && !(verdict === "REJECT" && view.approvedBy.includes(approver)))
    throw new Error(view.cannotSign);
  const statement = approvalStatement(view.origin, view.request, { approver, verdict, reason: options.reason });
  await confirmSigning([...describeRequest(view), ...section("You sign", jsonLines(statement))], options);
  return view;
}

function describeRequest({ request, description, rule, approvedBy, earlier = [] }: ApprovalView): string[] {
  const { transaction, decision, approvers } = request;
  const signals = Object.entries(decision.signals).map(([name, value]) => {
    const origin = decision.signalOrigins[name];
    const from = origin?.from === "SOURCE" ? `fetched from ${origin.source}` : "CLAIMED by the caller";
    return [name, from, JSON.stringify(value)];
  });
  const others = earlier.map((other) => [
    other.businessTransactionId,
    other.executionStatus,
    other.createdAt,
    JSON.stringify(other.parameters),
  ]);
  return [
    ...fields({
      Transaction: transaction.businessTransactionId,
      Action: description ? `${transaction.action} (${description})` : transaction.action,
      Target: JSON.stringify(transaction.target),
      "Asked by": decision.caller.id,
      Tenant: decision.caller.tenant,
      "A REPEAT of": decision.repeatOf,
      Policy: `${decision.policyName} ${decision.policyVersion}, rule ${decision.rule}`,
      "The rule says": rule?.reason ?? rule?.when,
      Needs: `${approvers.count} ${approvers.role}`,
      "Approved by": approvedBy.join(", ") || undefined,
    }),
    ...section("Parameters", jsonLines(transaction.parameters)),
    ...section("Signals", aligned(signals)),
    ...section("Other transactions on this target", aligned(others)),
  ];
}

function section(title: string, lines: string[]): string[] {
  return lines.length > 0 ? ["", `${title}:`, ...lines.map((line) => `  ${line}`)] : [];
}
