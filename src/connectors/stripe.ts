/** Stripe refunds. The target is a PaymentIntent. */
import type { Order, ProbeSubject } from "../gateway/ports/connector.js";
import { minorUnits } from "./amount.js";
import type { Dialect, Page, Probe } from "./dialect.js";
import { type ProbeReading, type Proven, pick, provesNothing, type Reading, unknown, words } from "./reading.js";
import type { SettingsOf } from "./settings.js";
import type { HttpRequest } from "./transport.js";
import { FORM_TYPE, membersOf, OWN_HEADERS, pathSegment, type Reply, under } from "./wire.js";

const API_VERSION = "2026-12-16.endive";
const REFERENCE_KEY = "counterfoil_reference";
/** A bank can return a refund that had succeeded. */
const REVERSIBLE_FOR_MS = 30 * 86_400_000;

const REFUND_STATUSES = new Map<unknown, Proven>([
  ["succeeded", "EXECUTED"],
  ["pending", "PENDING"],
  ["requires_action", "PENDING"],
  ["failed", "FAILED"],
  ["canceled", "FAILED"],
]);
const REFUSAL_HTTP_STATUSES = new Set([400, 401, 402, 403, 404]);
const REFUSAL_TYPES = new Set<unknown>(["invalid_request_error", "card_error"]);
/** These look like refusals, yet the refund may have been made, or may be made later. */
const UNDECIDED = new Set<unknown>([
  "approval_required",
  "lock_timeout",
  "idempotency_key_in_use",
  "idempotency_error",
  "api_error",
]);

function referenceOn(refund: unknown): unknown {
  return membersOf(membersOf(refund).metadata)[REFERENCE_KEY];
}

function readRefund(value: unknown, { transaction }: Order): Reading {
  const refund = membersOf(value);
  if (refund.object !== "refund" || typeof refund.id !== "string") return unknown("Stripe's answer is not a refund.");
  const providerReference = refund.id;
  const status = REFUND_STATUSES.get(refund.status);
  if (refund.payment_intent !== transaction.target || refund.amount !== transaction.parameters.amount) {
    return { ...unknown("Stripe's answer is about another payment or amount."), providerReference };
  }
  if (!status) return { ...unknown(words("The refund has an unlisted status", refund.status)), providerReference };
  return {
    status,
    providerReference,
    result: pick(refund, ["status", "amount", "currency", "charge", "created"]),
    reason: refund.failure_reason ?? refund.pending_reason,
    watchForMs: status === "EXECUTED" ? REVERSIBLE_FOR_MS : undefined,
  };
}

function readRelease(reply: Reply, order: Order): Reading {
  if (reply.status === 200) {
    const isOurs = (referenceOn(reply.json) ?? order.reference) === order.reference;
    return isOurs ? readRefund(reply.json, order) : provesNothing(reply, "about another reference");
  }
  const { type, code, message } = membersOf(membersOf(reply.json).error);
  const refused = REFUSAL_HTTP_STATUSES.has(reply.status) && REFUSAL_TYPES.has(type);
  const rateLimited = reply.status === 429 && reply.headers["stripe-rate-limited-reason"] !== undefined;
  if (UNDECIDED.has(code) || UNDECIDED.has(type) || !(refused || rateLimited)) {
    return provesNothing(reply, words(code ?? type));
  }
  return { status: "FAILED", reason: words(code ?? type, message) || "rate_limit" };
}

export function stripeDialect({ apiKey, baseUrl }: SettingsOf<"stripe">): Dialect {
  const headers = { ...OWN_HEADERS, authorization: `Bearer ${apiKey}`, "stripe-version": API_VERSION };
  const get = (path: string): HttpRequest => ({ method: "GET", ...under(baseUrl, path), headers });
  const list = ({ transaction }: Order, paging?: { starting_after: string }): HttpRequest =>
    get(`/v1/refunds?${new URLSearchParams({ payment_intent: transaction.target, limit: "100", ...paging })}`);

  function readList(reply: Reply, subject: ProbeSubject): ProbeReading | Page {
    const { data, has_more } = membersOf(reply.json);
    if (!Array.isArray(data)) return provesNothing(reply, "not a list");
    const last = membersOf(data.at(-1)).id;
    return {
      matches: data.filter((it) => referenceOn(it) === subject.reference).map((it) => readRefund(it, subject)),
      next: has_more === true && typeof last === "string" ? list(subject, { starting_after: last }) : undefined,
    };
  }

  const probe: Probe = {
    maxPages: 20,
    request: (subject) =>
      subject.providerReference ? get(`/v1/refunds/${pathSegment(subject.providerReference)}`) : list(subject),
    read(reply: Reply, subject: ProbeSubject): ProbeReading | Page {
      const { id, error } = membersOf(reply.json);
      if (membersOf(error).code === "resource_missing") return { status: "NOT_SEEN" };
      if (reply.status !== 200) return provesNothing(reply);
      if (!subject.providerReference) return readList(reply, subject);
      return id === subject.providerReference
        ? readRefund(reply.json, subject)
        : provesNothing(reply, "another refund");
    },
  };

  return {
    destination: { baseUrl },
    secrets: [apiKey],
    reversibleForMs: REVERSIBLE_FOR_MS,
    releaseRequest: ({ transaction, reference }) => ({
      method: "POST",
      ...under(baseUrl, "/v1/refunds"),
      headers: { ...headers, ...FORM_TYPE, "idempotency-key": reference },
      body: new URLSearchParams({
        payment_intent: transaction.target,
        amount: String(minorUnits(transaction)),
        [`metadata[${REFERENCE_KEY}]`]: reference,
      }).toString(),
    }),
    readRelease,
    probeFor: (stored) => (stored.baseUrl === baseUrl ? probe : undefined),
    whereToLook: ({ target }, reference) =>
      `In Stripe's Dashboard, open the payment ${target} and look for a refund whose metadata has ${REFERENCE_KEY} = ${reference}.`,
  };
}
