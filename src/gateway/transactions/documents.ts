/** A stored transaction's documents: finding things among them, and the parts that new ones share. */
import { type JsonObject, sha256 } from "../../evidence/canonical.js";
import type {
  Authorization,
  Decision,
  NoticeContent,
  Transaction,
  TransactionContents,
} from "../../evidence/documents.js";
import { lifecycle, type Standing, type TransactionDocument } from "../../evidence/lifecycle.js";
import { draft, published } from "../../evidence/seal.js";
import { normalizeTarget } from "../../policy/target.js";
import type { Order } from "../ports/connector.js";
import type { Entry, Row, StoredTransaction, TransactionEntry } from "../ports/store.js";
import { iso } from "../timing/database-time.js";

type TransactionKind = keyof TransactionContents;
type HasEntries = { entries: TransactionEntry[] };

/** Stored beside an intent: with the row's `request`, all that a record or a probe will need. */
export type IntentAttachment = { decision: Decision; destination: JsonObject };

export function entriesOf<K extends TransactionKind>({ entries }: HasEntries, kind: K): Entry<K>[] {
  return entries.filter((entry) => entry.kind === kind) as Entry<K>[];
}

export function entryOf<K extends TransactionKind>({ entries }: HasEntries, kind: K): Entry<K> | undefined {
  return entries.findLast((entry) => entry.kind === kind) as Entry<K> | undefined;
}

export function standingOf(stored: StoredTransaction, now: number): Standing {
  return lifecycle(stored.entries, now, stored.deadlineAt);
}

export function transactionOf({ request }: Pick<Row, "request">): Transaction {
  return JSON.parse(request);
}

export function attachmentOf(intent: Entry): IntentAttachment {
  return intent.attachment as unknown as IntentAttachment;
}

export interface Release extends IntentAttachment {
  intent: Entry<"intent">;
  authorization: Authorization;
}

/** Undefined where there is no intent: refused, waiting, erased or recovered. */
export function releaseOf(stored: HasEntries): Release | undefined {
  const intent = entryOf(stored, "intent");
  const authorization = published(entryOf(stored, "authorization"));
  return intent && authorization && { intent, authorization, ...attachmentOf(intent) };
}

export function decisionOf(stored: HasEntries): Decision | undefined {
  const withDecision = entryOf(stored, "refusal") ?? entryOf(stored, "approval-request");
  return releaseOf(stored)?.decision ?? withDecision?.content.decision;
}

export function claimedSignals({ signals, signalOrigins }: Decision): JsonObject {
  return Object.fromEntries(Object.entries(signals).filter(([name]) => signalOrigins[name]?.from === "CALLER"));
}

export function providerReferenceOf(stored: HasEntries): string | undefined {
  const found = entriesOf(stored, "finding").findLast(({ content }) => content.providerReference);
  return (found?.content ?? entryOf(stored, "trust-record")?.content.execution)?.providerReference;
}

/** An authorization is a bearer token until its receiver has answered or it has expired. */
export function isWithheld(stored: HasEntries, now: number): boolean {
  const authorization = entryOf(stored, "authorization");
  return !!authorization && !entryOf(stored, "trust-record") && now < Date.parse(authorization.content.expiresAt);
}

/** Derived, not random, so that a target can still tell a repeat after our own database has been rewound. */
export function referenceFor(origin: string, id: string): string {
  return shortHash(`counterfoil/reference/v1\n${origin}\n${id}`);
}

export function orderFor(origin: string, transaction: Transaction, authorization: Authorization): Order {
  return { transaction, authorization, reference: referenceFor(origin, transaction.businessTransactionId) };
}

export function targetKeyOf(target: string): string {
  return shortHash(normalizeTarget(target));
}

export function shortHash(text: string): string {
  return sha256(text).slice(0, 32);
}

export function notice(
  stored: StoredTransaction,
  event: NoticeContent["event"],
  reason: string,
  now: number,
): TransactionDocument {
  const intentHash = entryOf(stored, "intent")?.hash as string;
  return draft("notice", { ...heading("notice", stored.id, now), intentHash, event, reason });
}

/** The members that most documents about a transaction begin with. */
export function heading<K extends string>(
  kind: K,
  id: string,
  now: number,
): { kind: K; businessTransactionId: string; createdAt: string } {
  return { kind, businessTransactionId: id, createdAt: iso(now) };
}
