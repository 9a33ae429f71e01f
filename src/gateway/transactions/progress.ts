/** From a transaction's documents to its row: what it holds, what it counts for, and when to look at it again. */
import type { Submitter, Transaction } from "../../evidence/documents.js";
import {
  countsForLimits,
  hasOutcome,
  isInFlight,
  lifecycle,
  type Standing,
  type TransactionDocument,
} from "../../evidence/lifecycle.js";
import { standingApprovals } from "../approvals/standing.js";
import type { Context } from "../context.js";
import { DEFAULT_OVERDUE_AFTER_MS } from "../ports/connector.js";
import type { Charge, Progress, Row, StoredTransaction, TransactionEntry } from "../ports/store.js";
import { webhooksAbout } from "../publishing/webhooks.js";
import type { Change } from "./commits.js";
import { entryOf } from "./documents.js";

const SECOND = 1_000;
const HOUR = 3_600 * SECOND;
const DAY = 24 * HOUR;
/** Repairs and approved requests wait for the signer, a source or a target to return, which costs little to ask. */
const RETRY_AT_LEAST_EVERY_MS = 4 * SECOND;
/** Lets the sender record its own time-out before the sweeper does. */
const DEADLINE_GRACE_MS = 500;
const DOUBT_A_PERSON_FOR_MS = 30 * DAY;

export interface Edit extends Partial<Pick<Row, "connector" | "deadlineAt" | "tries" | "lastProbe">> {
  /** New entries, and signed ones in place of unsigned. */
  entries: TransactionEntry[];
  /** On top of those it has. */
  charges?: Charge[];
  /** What is left of the row once every other entry is erased. */
  remains?: Pick<Row, "target" | "request">;
}

/** A row that is not stored yet. */
export function blank(
  seq: number,
  createdAt: number,
  caller: Submitter,
  { transaction, request, transactionHash }: { transaction: Transaction } & Pick<Row, "request" | "transactionHash">,
  targetKey: string,
): StoredTransaction {
  return {
    seq,
    id: transaction.businessTransactionId,
    caller: caller.id,
    tenant: caller.tenant ?? null,
    action: transaction.action,
    target: transaction.target,
    targetKey,
    transactionHash,
    request,
    createdAt,
    version: 0,
    state: null,
    status: "PENDING",
    waitingFor: null,
    connector: null,
    deadlineAt: null,
    dueAt: null,
    tries: 0,
    lastProbe: null,
    attentionAt: null,
    hold: null,
    heldSince: null,
    charges: [],
    entries: [],
  };
}

export function placed(documents: TransactionDocument[], after?: StoredTransaction): TransactionEntry[] {
  const last = after?.entries.at(-1)?.position ?? 0;
  return documents.map((document, index) => ({ position: last + index + 1, ...document }));
}

export function changeOf(context: Context, before: StoredTransaction, edit: Edit, now: number): Change {
  const firstPosition = edit.entries[0]?.position ?? Number.POSITIVE_INFINITY;
  const kept = edit.remains ? [] : before.entries.filter(({ position }) => position < firstPosition);
  const entries = [...kept, ...edit.entries];
  // Time plays no part here: a row says only what its documents say.
  const standing = lifecycle(entries, Number.NEGATIVE_INFINITY, null);
  const learnt = entries.at(-1)?.position !== before.entries.at(-1)?.position;

  const { hold, heldSince } = holdOf(standing);
  const stored: StoredTransaction = {
    ...before,
    target: edit.remains?.target ?? before.target,
    request: edit.remains?.request ?? before.request,
    entries,
    version: before.version + 1,
    state: standing.state ?? null,
    status: standing.executionStatus,
    waitingFor: standing.waitingFor ?? null,
    connector: edit.connector ?? before.connector,
    deadlineAt: edit.deadlineAt ?? before.deadlineAt,
    tries: learnt ? 0 : (edit.tries ?? before.tries),
    lastProbe: edit.remains ? null : (edit.lastProbe ?? before.lastProbe),
    charges: edit.charges ? [...before.charges, ...edit.charges] : before.charges,
    hold,
    heldSince,
  };
  stored.dueAt = dueAtOf(context, stored, standing, now);
  stored.attentionAt = attentionAtOf(context, stored, standing);

  return {
    stored,
    write: {
      before:
        before.version > 0
          ? { version: before.version, status: before.status, lastEntry: before.entries.at(-1) }
          : undefined,
      row: stored,
      entries: edit.entries,
      charges: chargeChanges(before, stored, edit.charges ?? []),
      webhooks: learnt ? webhooksAbout(context, before, stored, standing, now) : [],
      erase: edit.remains !== undefined,
    },
  };
}

function holdOf(standing: Standing): Pick<Progress, "hold" | "heldSince"> {
  const { executionStatus, contradiction, refusalCode, since } = standing;
  if (isInFlight(standing) || executionStatus === "UNKNOWN" || contradiction) return { hold: "BUSY", heldSince: null };
  if (executionStatus === "PENDING") return { hold: "TWIN", heldSince: null };
  if (executionStatus === "EXECUTED" || refusalCode === "APPROVAL_REJECTED") return { hold: "TWIN", heldSince: since };
  return { hold: null, heldSince: null };
}

function chargeChanges(before: Row, after: Row, added: Charge[]): Charge[] {
  const counts = ({ state, status }: Row): boolean =>
    countsForLimits({ state: state ?? undefined, executionStatus: status });
  if (counts(after)) return counts(before) ? added : after.charges;
  return counts(before) ? before.charges.map((charge) => ({ ...charge, amount: -charge.amount })) : [];
}

function dueAtOf(context: Context, stored: StoredTransaction, standing: Standing, now: number): number | null {
  const backedOff = (longestMs: number): number => now + Math.min(SECOND * 2 ** stored.tries, longestMs);
  if (stored.entries.some(({ signature }) => !signature)) return backedOff(RETRY_AT_LEAST_EVERY_MS);
  if (isInFlight(standing)) return (stored.deadlineAt as number) + DEADLINE_GRACE_MS;

  const request = standing.waitingFor === "APPROVAL" && entryOf(stored, "approval-request")?.content;
  if (request) {
    const approved = standingApprovals(context, stored).length >= request.approvers.count;
    const expiresAt = Date.parse(request.expiresAt);
    return approved ? Math.min(backedOff(RETRY_AT_LEAST_EVERY_MS), expiresAt) : expiresAt;
  }
  if (!hasOutcome(standing)) return backedOff(HOUR);
  return now < watchedUntil(context, stored, standing) ? backedOff(DAY) : null;
}

/** A settled status is still probed while it rests on a person's word, or while the target may take it back. */
function watchedUntil(context: Context, stored: Row, standing: Standing): number {
  if (!standing.byPerson) return standing.watchUntil ?? 0;
  if (standing.executionStatus !== "EXECUTED") return standing.since + DOUBT_A_PERSON_FOR_MS;
  return standing.since + (context.connectors.get(stored.connector ?? "")?.reversibleForMs ?? Number.NEGATIVE_INFINITY);
}

function attentionAtOf(context: Context, stored: Row, standing: Standing): number | null {
  if (isInFlight(standing)) return stored.deadlineAt;
  if (standing.executionStatus === "UNKNOWN" || standing.state === "RELEASED" || standing.contradiction) {
    // From its arrival, which is past on every node's clock.
    return stored.createdAt;
  }
  if (standing.waitingFor !== "TARGET") return null;
  return standing.since + (context.connectors.get(stored.connector ?? "")?.overdueAfterMs ?? DEFAULT_OVERDUE_AFTER_MS);
}
