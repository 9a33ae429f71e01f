import { describe, expect, it } from "vitest";
import { connectorFrom, HANG, orderFor, PATIENT, probe, REFERENCE, releaseOnce, standIn } from "./support.js";

const API_KEY = "sk_test_standin0001";
const THIRTY_DAYS_MS = 30 * 86_400_000;
const order = orderFor("pi_1", { amount: 780000 });

const refund = (status, more = {}) => ({
  id: "re_1",
  object: "refund",
  amount: 780000,
  currency: "inr",
  payment_intent: "pi_1",
  metadata: { counterfoil_reference: REFERENCE },
  status,
  ...more,
});
const error = (status, type, code?, headers?) => ({ status, headers, json: { error: { type, code, message: "No." } } });
const RATE_LIMITED = { "Stripe-Rate-Limited-Reason": "global-rate" };
const INVALID = "invalid_request_error";

async function stripe(answer) {
  const target = await standIn(answer);
  return { target, connector: connectorFrom({ type: "stripe", apiKey: API_KEY, baseUrl: target.url }) };
}

describe("a refund", () => {
  it("is one form with the amount, and the reference as key and metadata", async () => {
    const { target, connector } = await stripe({ json: refund("succeeded") });
    expect(await releaseOnce(connector, target, order)).toEqual({
      status: "EXECUTED",
      providerReference: "re_1",
      result: { status: "succeeded", amount: 780000, currency: "inr" },
      watchForMs: THIRTY_DAYS_MS,
    });
    expect(connector.reversibleForMs).toBe(THIRTY_DAYS_MS);
    expect(target.requests[0]).toMatchObject({
      method: "POST",
      url: "/v1/refunds",
      body: `payment_intent=pi_1&amount=780000&metadata%5Bcounterfoil_reference%5D=${REFERENCE}`,
      headers: {
        authorization: `Bearer ${API_KEY}`,
        "content-type": "application/x-www-form-urlencoded",
        "idempotency-key": REFERENCE,
        "stripe-version": expect.stringMatching(/^\d{4}-/),
      },
    });
  });

  it.each([
    ["pending", "PENDING", { json: refund("pending") }],
    ["requires_action", "PENDING", { json: refund("requires_action") }],
    ["failed", "FAILED", { json: refund("failed") }],
    ["canceled", "FAILED", { json: refund("canceled") }],
    ["400 charge_already_refunded", "FAILED", error(400, INVALID, "charge_already_refunded")],
    ["400 charge_disputed", "FAILED", error(400, INVALID, "charge_disputed")],
    ["401", "FAILED", error(401, INVALID)],
    ["402 card_error", "FAILED", error(402, "card_error")],
    ["403", "FAILED", error(403, INVALID)],
    ["404 resource_missing", "FAILED", error(404, INVALID, "resource_missing")],
    ["429 with its reason", "FAILED", error(429, INVALID, "rate_limit", RATE_LIMITED)],
    ["429 without", "UNKNOWN", error(429, INVALID, "rate_limit")],
    ["approval_required", "UNKNOWN", error(403, INVALID, "approval_required")],
    ["lock_timeout", "UNKNOWN", error(429, INVALID, "lock_timeout", RATE_LIMITED)],
    ["409", "UNKNOWN", error(409, INVALID, "idempotency_key_in_use")],
    ["409 with any code", "UNKNOWN", error(409, INVALID, "other")],
    ["idempotency_error", "UNKNOWN", error(400, "idempotency_error")],
    ["api_error", "UNKNOWN", error(400, "api_error")],
    ["500", "UNKNOWN", error(500, INVALID, undefined, { "Stripe-Should-Retry": "true" })],
    ["a proxy's 403", "UNKNOWN", { status: 403, body: "<html>" }],
    ["a new status", "UNKNOWN", { json: refund("constructor") }],
    ["another amount", "UNKNOWN", { json: refund("succeeded", { amount: 78000 }) }],
    ["another payment", "UNKNOWN", { json: refund("succeeded", { payment_intent: "pi_2" }) }],
    ["another reference", "UNKNOWN", { json: refund("failed", { metadata: { counterfoil_reference: "x" } }) }],
    ["another object", "UNKNOWN", { json: refund("succeeded", { object: "charge" }) }],
    ["silence", "UNKNOWN", HANG],
  ])("answered with %s is %s", async (_name, status, answer) => {
    const { target, connector } = await stripe(answer);
    const outcome = await releaseOnce(connector, target, order);
    expect([outcome.status, outcome.watchForMs]).toEqual([status, undefined]);
  });

  it.each([401, 500])("does not record the key that a %i quotes", async (status) => {
    const { target, connector } = await stripe({ status, json: { error: { type: INVALID, code: `bad ${API_KEY}` } } });
    expect((await releaseOnce(connector, target, order)).reason).toBe(
      "[The reason was left out: it repeats a credential.]",
    );
  });

  it.each([undefined, 0, -1, 1.5, "100"])("with the amount %s is never sent", async (amount) => {
    const { target, connector } = await stripe({ json: refund("succeeded") });
    const outcome = await connector.release(orderFor("pi_1", { amount }), PATIENT);
    expect([outcome.status, target.requests]).toEqual(["NOT_EXECUTED", []]);
  });
});

describe("a probe", () => {
  const others = (count) =>
    Array.from({ length: count }, (_, i) => refund("succeeded", { id: `re_x${i}`, metadata: {} }));
  const listing = (refunds) => (request) => {
    const start = refunds.findIndex(({ id }) => id === request.query.starting_after) + 1;
    const end = start + Number(request.query.limit);
    return { json: { object: "list", data: refunds.slice(start, end), has_more: end < refunds.length } };
  };

  it.each([
    ["on the third page", [...others(250), refund("succeeded")], "EXECUTED", 3],
    ["nowhere", others(150), "NOT_SEEN", 2],
    ["beyond the last page that is read", [...others(2000), refund("succeeded")], "NOT_SEEN", 20],
    ["on two refunds", [refund("succeeded"), ...others(100), refund("failed", { id: "re_2" })], "UNKNOWN", 2],
    ["on another amount", [refund("succeeded", { amount: 1 })], "UNKNOWN", 1],
  ])("finds the reference %s", async (_name, refunds, status, pages) => {
    const { target, connector } = await stripe(listing(refunds));
    expect((await probe(connector, order)).status).toBe(status);
    expect(target.requests.map(({ method, query }) => method + query.payment_intent)).toEqual(
      Array(pages).fill("GETpi_1"),
    );
  });

  it.each([
    [
      { json: refund("failed", { failure_reason: "lost_or_stolen_card" }) },
      { status: "FAILED", reason: "lost_or_stolen_card" },
    ],
    [{ json: refund("succeeded", { metadata: {} }) }, { status: "EXECUTED", watchForMs: THIRTY_DAYS_MS }],
    [{ json: refund("succeeded", { id: "re_2" }) }, { status: "UNKNOWN" }],
    [error(404, INVALID, "resource_missing"), { status: "NOT_SEEN" }],
    [error(401, INVALID), { status: "UNKNOWN" }],
  ])("reads a known refund by its id (%#)", async (answer, expected) => {
    const { target, connector } = await stripe(answer);
    expect(await probe(connector, order, { providerReference: "re_1" })).toMatchObject(expected);
    expect(target.requests).toMatchObject([{ method: "GET", url: "/v1/refunds/re_1" }]);
  });

  it("is not made once the base URL has changed", async () => {
    const [before, after] = [await stripe(listing([])), await stripe(listing([]))];
    const { destination } = before.connector;
    expect(after.connector.canProbe(destination)).toBe(false);
    expect((await probe(after.connector, order, { destination })).status).toBe("UNKNOWN");
    expect([before.target.requests, after.target.requests]).toEqual([[], []]);
  });
});
