/** The one function that says where a transaction stands. The gateway and the audit both use it. */
import type {
  ExecutionStatus,
  FinalizationMode,
  FindingContent,
  IntentState,
  NoticeContent,
  RefusalCode,
  TransactionContents,
} from "./documents.js";
import type { Draft } from "./seal.js";

export type TransactionDocument = Draft<keyof TransactionContents>;

export interface Standing {
  /** What happened in the world. */
  executionStatus: ExecutionStatus;
  /** How far the evidence got. Absent while there is no intent. */
  state?: IntentState;
  waitingFor?: "APPROVAL" | "TARGET";
  finalizationMode?: FinalizationMode;
  refusalCode?: RefusalCode;
  /** When `executionStatus` last changed. */
  since: number;
  /** The status rests on a person's word, which the target has not confirmed. */
  byPerson?: boolean;
  watchUntil?: number;
  /** The hash of a finding that overturned a settled status and that nobody has acknowledged. */
  contradiction?: string;
  erased?: boolean;
}

/** A document that cannot follow those before it. The gateway never writes one; the audit fails on one. */
export class LifecycleError extends Error {
  override name = "LifecycleError";
}

/** `deadlineAt` is the release deadline: past it, silence from the target means UNKNOWN. */
export function lifecycle(documents: readonly TransactionDocument[], now: number, deadlineAt: number | null): Standing {
  const standing = documents.reduce<Standing | undefined>(advance, undefined);
  if (!standing) throw new LifecycleError("a transaction has at least one document");
  if (isInFlight(standing) && now >= (deadlineAt ?? standing.since)) {
    return { executionStatus: "UNKNOWN", state: "PREPARED", since: deadlineAt ?? standing.since };
  }
  return standing;
}

/** One step of the lifecycle, for those who read documents as a stream. */
export function advance(before: Standing | undefined, document: TransactionDocument): Standing | undefined {
  const only = (allowed: boolean | undefined): Standing => {
    if (allowed && !before?.erased) return before as Standing;
    throw new LifecycleError(`${document.kind} cannot follow ${describe(before)}`);
  };
  const undecided = before === undefined || before.waitingFor === "APPROVAL";
  if (document.kind === "authorization") return only(undecided);

  const since = Date.parse(document.content.createdAt);
  switch (document.kind) {
    case "approval-request":
      only(before === undefined);
      return { executionStatus: "PENDING", waitingFor: "APPROVAL", since };
    case "approval":
      return only(before?.waitingFor === "APPROVAL");
    case "refusal":
      only(undecided);
      return { executionStatus: "NOT_EXECUTED", refusalCode: document.content.code, since };
    case "intent":
      only(undecided);
      return { executionStatus: "PENDING", waitingFor: "TARGET", state: "PREPARED", since };
    case "notice":
      return afterNotice(only(before && isOpen(before)), document.content, since);
    case "trust-record": {
      only(before && isOpen(before));
      const { status, finalizationMode, watchUntil } = document.content.execution;
      return {
        executionStatus: status,
        waitingFor: status === "PENDING" ? "TARGET" : undefined,
        state: document.signature ? "FINALIZED" : "RELEASED",
        finalizationMode: document.signature ? finalizationMode : undefined,
        watchUntil: timeOf(watchUntil),
        since,
      };
    }
    case "resolution":
      only(before && isOpen(before) && !isInFlight(before));
      return { executionStatus: document.content.resolution, state: "RESOLVED", byPerson: true, since };
    case "finding":
      return afterFinding(only(before && takesFindings(before)), document.content, document.hash, since);
    case "acknowledgement":
      return { ...only(before?.contradiction === document.content.findingHash), contradiction: undefined };
    case "erasure": {
      only(before === undefined || isSettled(before));
      const { executionStatus, state, refusalCode, settledAt } = document.content;
      return { executionStatus, state, refusalCode, since: Date.parse(settledAt), erased: true };
    }
    case "recovered":
      only(before?.executionStatus !== document.content.executionStatus);
      return { executionStatus: document.content.executionStatus, state: "RESOLVED", since };
  }
}

function afterNotice(before: Standing, { event }: NoticeContent, at: number): Standing {
  if (event === "NOT_RELEASED") return { executionStatus: "NOT_EXECUTED", state: "NOT_RELEASED", since: at };
  return {
    executionStatus: "UNKNOWN",
    state: event === "CALL_BROKE" ? "ERRORED" : before.state,
    since: before.executionStatus === "UNKNOWN" ? before.since : at,
  };
}

function afterFinding(before: Standing, finding: FindingContent, hash: string, at: number): Standing {
  // FAILED and NOT_EXECUTED agree on what matters: nothing happened.
  const overturns = hasOutcome(before) && (before.executionStatus === "EXECUTED") !== (finding.status === "EXECUTED");
  return {
    executionStatus: finding.status,
    state: before.state,
    finalizationMode: before.finalizationMode,
    since: before.executionStatus === finding.status ? before.since : at,
    byPerson: finding.source === "PERSON",
    watchUntil: timeOf(finding.watchUntil),
    contradiction: overturns ? hash : before.contradiction,
  };
}

/** There is an intent, and no record, resolution or proof that it was never sent. */
export function isOpen({ state }: Standing): boolean {
  return state === "PREPARED" || state === "ERRORED";
}

export function isInFlight({ state, executionStatus }: Standing): boolean {
  return state === "PREPARED" && executionStatus === "PENDING";
}

export function takesFindings(standing: Standing): boolean {
  return standing.state !== undefined && !isOpen(standing) && !standing.erased;
}

export function hasOutcome({ executionStatus }: Pick<Standing, "executionStatus">): boolean {
  return executionStatus !== "PENDING" && executionStatus !== "UNKNOWN";
}

/** Nothing is left to find out, to sign or to acknowledge. */
export function isSettled(standing: Standing): boolean {
  return hasOutcome(standing) && standing.state !== "RELEASED" && !standing.contradiction;
}

/** Whatever may have moved money counts, until there is proof that it did not. */
export function countsForLimits({ state, executionStatus }: Pick<Standing, "state" | "executionStatus">): boolean {
  return state !== undefined && executionStatus !== "FAILED" && executionStatus !== "NOT_EXECUTED";
}

function timeOf(iso: string | undefined): number | undefined {
  return iso === undefined ? undefined : Date.parse(iso);
}

function describe(standing: Standing | undefined): string {
  if (!standing) return "nothing";
  return standing.erased ? "an erasure" : `${standing.state ?? "no intent"}, ${standing.executionStatus}`;
}
