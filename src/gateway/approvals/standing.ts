/** Which approvals of a waiting request still count, and whether they still cover it. */
import { hashOf } from "../../evidence/canonical.js";
import type { ApprovalRequestContent, ApprovalStatement, SignedVerdict } from "../../evidence/documents.js";
import { approverFault } from "../../evidence/entitlement.js";
import { proofFault } from "../../evidence/verdict.js";
import type { Context } from "../context.js";
import type { Judgement } from "../path/judge.js";
import type { StoredTransaction } from "../ports/store.js";
import { entriesOf, entryOf } from "../transactions/documents.js";

/** The approvals do not cover what would be released now. With a `code`, they never will. */
export class NotApproved extends Error {
  override name = "NotApproved";
  readonly code: "APPROVAL_STALE" | "APPROVAL_EXPIRED" | undefined;

  constructor(message: string, code?: NotApproved["code"]) {
    super(message);
    this.code = code;
  }
}

/** One for each person who approved, and who could sign the same approval now. */
export function standingApprovals(context: Context, stored: StoredTransaction): SignedVerdict<ApprovalStatement>[] {
  const request = entryOf(stored, "approval-request")?.content as ApprovalRequestContent;
  const { decision, approvers } = request;
  const byApprover = new Map<string, SignedVerdict<ApprovalStatement>>();
  for (const { statement, proof } of entriesOf(stored, "approval").map(({ content }) => content)) {
    const person = context.governance.state.callers.get(statement.approver);
    if (statement.verdict !== "APPROVE" || !person || approverFault(person, decision.caller, approvers.role)) continue;
    if (!proofFault({ statement, proof }, person)) byApprover.set(person.name, { statement, proof });
  }
  return [...byApprover.values()];
}

export function approversOf(context: Context, stored: StoredTransaction): string[] {
  return standingApprovals(context, stored).map(({ statement }) => statement.approver);
}

/** Turns a fresh judgement of an approved request into an allowance, if it is what the approvers were shown. */
export function spendApprovals(context: Context, judgement: Judgement, waiting?: StoredTransaction): Judgement {
  if (!waiting) return judgement;
  const request = entryOf(waiting, "approval-request")?.content as ApprovalRequestContent;
  const { ruling, decision } = judgement;
  const stale = (what: string): NotApproved => new NotApproved(`${what} changed while it waited.`, "APPROVAL_STALE");

  if (context.time.now() >= Date.parse(request.expiresAt)) {
    throw new NotApproved("It was not released before its approval expired.", "APPROVAL_EXPIRED");
  }
  if (decision.policyContentHash !== request.decision.policyContentHash) throw stale("The policy");
  if (judgement.signalsHash !== hashOf(request.decision.signals)) throw stale("A signal");
  if (decision.caller.tenant !== request.decision.caller.tenant) throw stale("The submitter's tenant");
  if (ruling.outcome !== "require-approval" || ruling.rule !== request.decision.rule)
    throw stale("The rule that applies");

  const approvals = standingApprovals(context, waiting);
  if (approvals.length < request.approvers.count) throw new NotApproved("Too few of its approvals still stand.");
  return { ...judgement, ruling: { outcome: "allow", rule: ruling.rule }, decision: { ...decision, approvals } };
}
