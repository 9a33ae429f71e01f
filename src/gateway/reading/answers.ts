/** The one shape of every answer about a transaction. */
import { type ErrorCode, nextStepFor } from "../../api/errors.js";
import type { TransactionAnswer } from "../../api/views.js";
import type { ExecutionStatus } from "../../evidence/documents.js";
import type { Standing } from "../../evidence/lifecycle.js";
import { published } from "../../evidence/seal.js";
import { approversOf } from "../approvals/standing.js";
import type { Context } from "../context.js";
import type { StoredTransaction } from "../ports/store.js";
import { entriesOf, entryOf, providerReferenceOf, standingOf } from "../transactions/documents.js";

type Explanation = Pick<TransactionAnswer, "error" | "code" | "nextStep">;

const WAITING: Record<"APPROVAL" | "TARGET", string> = {
  APPROVAL: "A person must approve it, and then it runs by itself. Do not send it under a new id; read it later.",
  TARGET: "The target has it and has not finished. Do not send it under a new id; read it later.",
};

export function answerOf(context: Context, stored: StoredTransaction): TransactionAnswer {
  const standing = standingOf(stored, context.time.now());
  const refusal = entryOf(stored, "refusal");
  const findings = entriesOf(stored, "finding").flatMap((finding) => published(finding) ?? []);
  const request = standing.waitingFor === "APPROVAL" ? entryOf(stored, "approval-request")?.content : undefined;
  return {
    businessTransactionId: stored.id,
    executionStatus: standing.executionStatus,
    state: standing.state,
    waitingFor: standing.waitingFor,
    providerReference: providerReferenceOf(stored),
    ...explanationOf(standing, stored),
    duplicateOf: refusal?.content.duplicateOf,
    approval: request && {
      ...request.approvers,
      approvedBy: approversOf(context, stored),
      expiresAt: request.expiresAt,
    },
    contradicted: standing.contradiction ? true : undefined,
    erased: standing.erased ? true : undefined,
    trustRecord: published(entryOf(stored, "trust-record")),
    refusal: published(refusal),
    resolution: published(entryOf(stored, "resolution")),
    findings: findings.length > 0 ? findings : undefined,
  };
}

/** What this process knows, and the database does not yet. */
export function unstoredAnswer(id: string, status: ExecutionStatus, providerReference?: string): TransactionAnswer {
  const explanations: Partial<Record<ExecutionStatus, Explanation>> = {
    UNKNOWN: explained("EXECUTION_OUTCOME_UNKNOWN", "The outcome is unknown."),
    NOT_EXECUTED: explained("NOT_EXECUTED", "It was never sent."),
  };
  return {
    businessTransactionId: id,
    executionStatus: status,
    waitingFor: status === "PENDING" ? "TARGET" : undefined,
    providerReference,
    stored: false,
    ...(explanations[status] ?? explained("EXECUTION_RECORD_INCOMPLETE", "The target's answer is not stored yet.")),
  };
}

/** The latest word on why the transaction stands as it does. */
export function latestReasonOf({ entries }: StoredTransaction): string | undefined {
  const latest = entries.findLast(({ kind }) => kind !== "acknowledgement");
  switch (latest?.kind) {
    case "refusal":
    case "notice":
      return latest.content.reason;
    case "trust-record":
      return latest.content.execution.reason;
    case "resolution":
      return `${latest.content.resolvedBy} checked: ${latest.content.note}`;
    case "finding":
      return latest.content.foundBy
        ? `${latest.content.foundBy} checked: ${latest.content.note}`
        : latest.content.reason;
    case "recovered":
      return "Its details were lost when the database was restored from a backup.";
    default:
      return undefined;
  }
}

function explanationOf(standing: Standing, stored: StoredTransaction): Explanation {
  const { state, executionStatus, waitingFor, refusalCode } = standing;
  if (state === "RELEASED") {
    return explained("EXECUTION_RECORD_INCOMPLETE", "The target's answer is stored, but its record is not signed yet.");
  }
  if (executionStatus === "EXECUTED") return {};
  if (waitingFor) return { nextStep: WAITING[waitingFor] };

  const reason = latestReasonOf(stored);
  if (refusalCode) return explained(refusalCode, reason ?? "It was refused.");
  const because = (sentence: string): string => (reason ? `${sentence}: ${reason}` : `${sentence}.`);
  if (executionStatus === "FAILED") return explained("EXECUTION_FAILED", because("The action failed"));
  if (executionStatus === "NOT_EXECUTED") return explained("NOT_EXECUTED", because("It was not executed"));
  return explained("EXECUTION_OUTCOME_UNKNOWN", because("The outcome is unknown"));
}

function explained(code: ErrorCode, error: string): Explanation {
  return { error, code, nextStep: nextStepFor(code) };
}
