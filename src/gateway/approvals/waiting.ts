/** A request that waits for people: their verdicts, its release, and the ways in which the wait can end. */
import { causeOf, GatewayError } from "../../api/errors.js";
import type { PageQuery, VerdictRequest } from "../../api/requests.js";
import type { ApprovalPage, ApprovalView, TransactionAnswer } from "../../api/views.js";
import { canonical } from "../../evidence/canonical.js";
import type { ApprovalRequestContent, RefusalCode, Verdict } from "../../evidence/documents.js";
import { approverFault } from "../../evidence/entitlement.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Standing, TransactionDocument } from "../../evidence/lifecycle.js";
import { draft, published, type Signed } from "../../evidence/seal.js";
import { approvalStatement, proofFault } from "../../evidence/verdict.js";
import { isOwn, loadFor, requireHuman, stillKnown } from "../access.js";
import type { Context } from "../context.js";
import { act } from "../execute.js";
import { applicationOf } from "../path/application.js";
import type { StoredTransaction } from "../ports/store.js";
import { answerOf } from "../reading/answers.js";
import { loadPage, readablePage } from "../reading/queries.js";
import { summaryOf } from "../reading/views.js";
import { amend } from "../transactions/amend.js";
import { claimedSignals, entryOf, heading, standingOf } from "../transactions/documents.js";
import { approversOf, NotApproved } from "./standing.js";

/** Under these, the request as it was approved can never be made again. */
const NO_LONGER_POSSIBLE = ["UNAUTHENTICATED", "CAPABILITY_NOT_ALLOWED", "INVALID_REQUEST"];
const EARLIER_STATUSES = ["UNKNOWN", "EXECUTED", "PENDING", "FAILED", "NOT_EXECUTED"] as const;
const EARLIER_OF_EACH = 10;

export async function listApprovals(context: Context, reader: Caller, query: PageQuery): Promise<ApprovalPage> {
  const filter = { status: "PENDING", waitingFor: "APPROVAL" } as const;
  const { items, nextCursor } = await loadPage(context, reader, filter, query);
  const waiting = items.filter(({ waitingFor }) => waitingFor === "APPROVAL");
  return { approvals: waiting.map((stored) => viewOf(context, reader, stored)), nextCursor };
}

export async function readApproval(context: Context, reader: Caller, id: string): Promise<ApprovalView> {
  const stored = await loadFor(context, reader, id);
  waitingRequest(stored, standingOf(stored, context.time.now()));
  // Refusals are listed apart, so that a run of refused retries cannot push a payment off the page.
  const { targetKey } = stored;
  const pages = await Promise.all(
    EARLIER_STATUSES.map((status) =>
      readablePage(context, reader, { targetKey, status }, { limit: EARLIER_OF_EACH }, "newest"),
    ),
  );
  const others = pages.flatMap(({ items }) => items).filter((row) => row.id !== id);
  const earlier = others.map((row) => summaryOf(row, context.time.now()));
  return { ...viewOf(context, reader, stored), earlier };
}

/** The last approval that is needed releases the request, and the answer says what became of it. */
export async function giveVerdict(
  context: Context,
  sender: Caller,
  id: string,
  verdict: Verdict,
  { statement: sent, proof }: VerdictRequest,
): Promise<TransactionAnswer> {
  const invalid = (why: string): GatewayError => new GatewayError("APPROVAL_INVALID", why);
  requireHuman(sender);
  if (context.restoreGuard.fault) throw new GatewayError("PAUSED", context.restoreGuard.fault);

  const stored = await amend(context, await loadFor(context, sender, id), (current, standing, now) => {
    const person = stillKnown(context, sender.name);
    const request = waitingRequest(current, standing);
    if (now >= Date.parse(request.expiresAt))
      throw new GatewayError("WRONG_STATE", `It expired at ${request.expiresAt}.`);
    const statement = approvalStatement(context.origin, request, {
      approver: person.name,
      verdict,
      reason: sent.reason,
    });
    const fault = signerFault(context, person, current, verdict) ?? proofFault({ statement, proof }, person);
    if (canonical(sent) !== canonical(statement))
      throw invalid("The signed statement is not the one for this request.");
    if (fault) throw invalid(fault);

    const approval = draft("approval", { ...heading("approval", id, now), statement, proof });
    if (verdict === "APPROVE") return { documents: [approval], mustSign: true };
    const reason = `${person.name} rejected it${statement.reason ? `: ${statement.reason}` : "."}`;
    return { documents: [approval, ending(current, "APPROVAL_REJECTED", reason, now)] };
  });
  context.logger.info({ businessTransactionId: id, caller: sender.name, verdict }, "approval_given");
  return (await context.background.track(advanceWait(context, stored))) ?? answerOf(context, stored);
}

export async function withdraw(context: Context, caller: Caller, id: string): Promise<TransactionAnswer> {
  if (context.restoreGuard.fault) throw new GatewayError("PAUSED", context.restoreGuard.fault);
  const stored = await amend(context, await loadFor(context, caller, id), (current, standing, now) => {
    if (!isOwn(caller, current)) throw new GatewayError("FORBIDDEN", "Only its submitter may withdraw a request.");
    if (standing.refusalCode === "APPROVAL_WITHDRAWN") return {};
    waitingRequest(current, standing);
    return { documents: [ending(current, "APPROVAL_WITHDRAWN", "The submitter withdrew it.", now)] };
  });
  return answerOf(context, stored);
}

/** Releases a request that has its approvals, or ends a wait that is over. Undefined while it goes on. */
export async function advanceWait(context: Context, stored: StoredTransaction): Promise<TransactionAnswer | undefined> {
  // In the history that a restore lost, it may have been released, so not even its expiry is certain.
  if (stored.waitingFor !== "APPROVAL" || context.restoreGuard.fault) return undefined;
  const { transaction, decision, approvers, expiresAt } = requestOf(stored);
  const end = async (code: RefusalCode, reason: string): Promise<TransactionAnswer> => {
    const ended = await amend(context, stored, (current, { waitingFor }, now) =>
      waitingFor === "APPROVAL" ? { documents: [ending(current, code, reason, now)] } : {},
    );
    return answerOf(context, ended);
  };

  if (context.time.now() >= Date.parse(expiresAt))
    return end("APPROVAL_EXPIRED", `It was not released by ${expiresAt}.`);
  if (approversOf(context, stored).length < approvers.count) return undefined;

  const request = { ...transaction, signals: claimedSignals(decision), repeatOf: decision.repeatOf };
  try {
    return await act(context, { ...applicationOf(stored.caller, request), waiting: stored });
  } catch (error) {
    if (error instanceof NotApproved) return error.code && end(error.code, error.message);
    if (!(error instanceof GatewayError)) throw error;
    if (NO_LONGER_POSSIBLE.includes(error.code))
      return end("APPROVAL_STALE", `It can no longer be made: ${error.message}`);
    // A pause, a busy target or an outage: the sweeper tries again until it expires.
    const fields = { businessTransactionId: stored.id, code: error.code, reason: causeOf(error) };
    context.logger.warn(fields, "approved_release_deferred");
    return undefined;
  }
}

function requestOf(stored: StoredTransaction): ApprovalRequestContent {
  return entryOf(stored, "approval-request")?.content as ApprovalRequestContent;
}

function waitingRequest(stored: StoredTransaction, standing: Standing): ApprovalRequestContent {
  if (standing.waitingFor === "APPROVAL") return requestOf(stored);
  const status = standing.refusalCode ?? standing.executionStatus;
  throw new GatewayError("WRONG_STATE", `Transaction ${stored.id} is not waiting for approval: it is ${status}.`);
}

function signerFault(
  context: Context,
  person: Caller,
  stored: StoredTransaction,
  verdict: Verdict,
): string | undefined {
  const hasApproved = approversOf(context, stored).includes(person.name);
  if (hasApproved && verdict === "APPROVE") return "You have already approved it.";
  const { decision, approvers } = requestOf(stored);
  return approverFault(person, decision.caller, approvers.role);
}

function ending(stored: StoredTransaction, code: RefusalCode, reason: string, now: number): TransactionDocument {
  const { transaction, decision } = requestOf(stored);
  return draft("refusal", { ...heading("refusal", stored.id, now), code, reason, transaction, decision });
}

function viewOf(context: Context, reader: Caller, stored: StoredTransaction): ApprovalView {
  const { decision } = requestOf(stored);
  const action = context.governance.state.revision?.actions.get(stored.action);
  const isCurrent = action?.policyContentHash === decision.policyContentHash;
  const rule = isCurrent ? action.definition.policy.rules.find(({ id }) => id === decision.rule) : undefined;
  return {
    businessTransactionId: stored.id,
    origin: context.origin,
    request: published(entryOf(stored, "approval-request")) as Signed<"approval-request">,
    description: action?.definition.description,
    rule: rule && { id: rule.id, when: rule.when, reason: rule.reason },
    stale: isCurrent ? undefined : true,
    approvedBy: approversOf(context, stored),
    cannotSign: signerFault(context, reader, stored, "APPROVE"),
  };
}
