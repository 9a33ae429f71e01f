import type { Json, JsonObject } from "../../evidence/canonical.js";
import type { Authorization, Transaction } from "../../evidence/documents.js";

export interface Order {
  transaction: Transaction;
  authorization: Authorization;
  /** The idempotency key for the target: 32 hex digits, the same on every node and after any restore. */
  reference: string;
}

/** Proof from the target. Its text is bounded in size, has a canonical form, and holds no credential. */
export interface Answer<Status extends string = "EXECUTED" | "FAILED" | "PENDING"> {
  status: Status;
  providerReference?: string;
  result?: JsonObject;
  reason?: string;
  /** Go on probing for this long, because the target may take this answer back. */
  watchForMs?: number;
}

export type ReleaseOutcome =
  | Answer
  /** No byte left this process. */
  | { status: "NOT_EXECUTED"; reason: string }
  /** The request may have arrived. After a time-out the line stays open a while, and `late` says what came. */
  | { status: "UNKNOWN"; reason: string; late?: Promise<Answer | undefined> };

export type ProbeOutcome =
  | Answer
  /** The receiver has durably fenced the id. */
  | Answer<"NOT_EXECUTED">
  /** The target answered, and that proves nothing. */
  | { status: "NOT_SEEN"; reason?: string }
  /** No usable answer. */
  | { status: "UNKNOWN"; reason: string };

export interface ReleaseWindow {
  /** How long to wait for the answer. */
  timeoutMs: number;
  /** Asked just before the first byte is written. A reason stops the request, and nothing is sent. */
  objection(): string | undefined;
}

export interface ProbeSubject extends Order {
  /** As it was stored with the intent. */
  destination: JsonObject;
  providerReference?: string;
  releasedAt: number;
}

export const DEFAULT_OVERDUE_AFTER_MS = 7 * 24 * 3_600_000;

/** Neither `release` nor `probe` ever rejects, and `release` never sends twice. */
export interface Connector {
  type: string;
  /** Where releases and probes go. It is stored and shown to operators, so it holds no secret. */
  destination: JsonObject;
  timeoutMs: number;
  overdueAfterMs: number;
  /** For how long this vendor can take a success back, if it can. */
  reversibleForMs?: number;
  release(order: Order, window: ReleaseWindow): Promise<ReleaseOutcome>;
  /** False if there is no probe, or if it could not go to the stored destination. */
  canProbe(destination: JsonObject): boolean;
  probe(subject: ProbeSubject): Promise<ProbeOutcome>;
  /** A sentence that tells an operator what to look for at the provider. */
  whereToLook(transaction: Transaction, reference: string): string;
}

/** A `fault` says why evidence could not hold the value, without quoting it, as in "is over 65536 bytes". */
export type SourceMember = { value: Json } | { fault: string };
export type SourceAnswer = Map<string, SourceMember>;

export interface SignalSource {
  maxAgeMs: number;
  /** Rejects, within the source's time-out, unless it answers 200 with a JSON object. */
  fetch(request: Omit<Transaction, "businessTransactionId">): Promise<SourceAnswer>;
}

export interface WebhookEndpoint {
  /** The same on every node that has this URL, and free of secrets. */
  id: string;
  events: ("transaction" | "approval" | "checkpoint")[];
  timeoutMs: number;
  /** Never rejects. `GONE` means that the endpoint does not want this message. */
  deliver(
    messageId: string,
    body: string,
  ): Promise<{ status: "DELIVERED" | "GONE" } | { status: "RETRY"; reason: string }>;
}
