/** A stored transaction, as lists, operators and the intent routes show it. */
import type { IntentView, Timeline, TransactionDetail, TransactionSummary } from "../../api/views.js";
import type { IntentState } from "../../evidence/documents.js";
import type { Caller } from "../../evidence/governance-documents.js";
import { published } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { Row, StoredTransaction } from "../ports/store.js";
import { iso } from "../timing/database-time.js";
import {
  decisionOf,
  entryOf,
  isWithheld,
  providerReferenceOf,
  referenceFor,
  releaseOf,
  standingOf,
  transactionOf,
} from "../transactions/documents.js";
import { latestReasonOf } from "./answers.js";

export function summaryOf(row: Row, now: number): TransactionSummary {
  const attention = row.attentionAt !== null && row.attentionAt <= now ? attentionOf(row) : undefined;
  const unknown = attention === "UNKNOWN";
  return {
    businessTransactionId: row.id,
    executionStatus: unknown ? "UNKNOWN" : row.status,
    state: row.state ?? undefined,
    waitingFor: unknown ? undefined : (row.waitingFor ?? undefined),
    attention,
    action: row.action,
    target: row.target,
    parameters: row.request === "" ? undefined : transactionOf(row).parameters,
    submittedBy: row.caller,
    tenant: row.tenant ?? undefined,
    createdAt: iso(row.createdAt),
  };
}

function attentionOf({ state, status, hold }: Row): TransactionSummary["attention"] {
  if (status === "UNKNOWN" || state === "PREPARED") return "UNKNOWN";
  if (hold === "BUSY") return "CONTRADICTED";
  return state === "RELEASED" ? "RECORD_MISSING" : "OVERDUE";
}

export function detailOf(context: Context, stored: StoredTransaction): TransactionDetail {
  const now = context.time.now();
  const standing = standingOf(stored, now);
  const release = releaseOf(stored);
  const connector = release && context.connectors.get(stored.connector as string);
  const reference = standing.state && referenceFor(context.origin, stored.id);
  const canProbe = !!release && !!connector?.canProbe(release.destination);
  return {
    ...summaryOf(stored, now),
    since: iso(standing.since),
    reason: latestReasonOf(stored),
    providerReference: providerReferenceOf(stored),
    decision: decisionOf(stored),
    connector: stored.connector ?? undefined,
    destination: release?.destination,
    reference,
    whereToLook: reference && connector?.whereToLook(transactionOf(stored), reference),
    canProbe,
    lastProbe: stored.lastProbe ? { ...stored.lastProbe, at: iso(stored.lastProbe.at) } : undefined,
    nextProbeAt: canProbe && stored.dueAt !== null ? iso(stored.dueAt) : undefined,
    authorizationExpiresAt: release?.authorization.payload.expiresAt,
    erased: standing.erased ? true : undefined,
  };
}

export function timelineOf(context: Context, stored: StoredTransaction, reader: Caller): Timeline {
  const withheld = isWithheld(stored, context.time.now());
  const documents = stored.entries.map((entry): Timeline["documents"][number] => {
    const { kind, hash } = entry;
    if (kind === "authorization") {
      const at = entry.content.authorizedAt;
      return withheld ? { kind, hash, at, absent: "WITHHELD" } : { kind, hash, at, document: published(entry) };
    }
    const document = published(entry);
    return { kind, hash, at: entry.content.createdAt, document, absent: document ? undefined : "UNSIGNED" };
  });
  // An agent has no business knowing the address behind the gateway.
  const forOperators = reader.human ? {} : { destination: undefined, whereToLook: undefined };
  return { ...detailOf(context, stored), ...forOperators, documents };
}

export function intentViewOf(stored: StoredTransaction, now: number): IntentView | undefined {
  const intent = published(entryOf(stored, "intent"));
  if (!intent) return undefined;
  const { state, executionStatus, finalizationMode } = standingOf(stored, now);
  const record = entryOf(stored, "trust-record");
  const signedRecord = record?.signature ? record.content : undefined;
  const resolution = entryOf(stored, "resolution");
  return {
    intent,
    status: {
      state: state as IntentState,
      executionStatus,
      finalizationMode,
      trustRecordId: signedRecord?.trustRecordId,
      releasedAt: record?.content.execution.answeredAt,
      finalizedAt: signedRecord?.createdAt,
      failureReason: record ? undefined : entryOf(stored, "notice")?.content.reason,
      resolution: resolution?.content.resolution,
      resolutionNote: resolution?.content.note,
      resolvedBy: resolution?.content.resolvedBy,
      resolvedAt: resolution?.content.createdAt,
    },
    resolution: published(resolution),
  };
}
