import * as fc from "fast-check";
import Official from "paytmchecksum";
import { describe, expect, it } from "vitest";
import { checksumMatches, checksumOf, rawBodyOf } from "../../src/connectors/paytm-checksum.js";
import { connectorFrom, HANG, orderFor, PATIENT, probe, REFERENCE, releaseOnce, standIn } from "./support.js";

const KEY = "0123456789abcdef";
const MID = "TESTMID0000000000001";
const order = orderFor("ORDER1001", { txnId: "TXN1", amount: 780000 });
const identity = { mid: MID, orderId: "ORDER1001", refId: REFERENCE };
const RESULT_STATUSES = { 10: "TXN_SUCCESS", 601: "PENDING", 501: "PENDING" };

const bare = (resultCode) => ({
  resultInfo: { resultStatus: RESULT_STATUSES[resultCode] ?? "TXN_FAILURE", resultCode, resultMsg: "A } message" },
});
const full = (code, more = {}) => ({ ...bare(code), ...identity, refundId: "RF1", refundAmount: "7800.00", ...more });
const unsigned = (body) => ({ json: { head: {}, body } });
const signed =
  (body, { text = JSON.stringify(body), signedText = text, key = KEY, status = 200 } = {}) =>
  async () => ({
    status,
    body: `{"head":{"signature":"${await Official.generateSignature(signedText, key)}"},"body":${text}}`,
  });

async function paytm(answer, more = {}) {
  const target = await standIn(answer);
  return {
    target,
    connector: connectorFrom({ type: "paytm", mid: MID, merchantKey: KEY, baseUrl: target.url, ...more }),
  };
}

function verifiedBody(request) {
  const { head, body } = JSON.parse(request.body);
  expect(Official.verifySignature(JSON.stringify(body), KEY, head.signature)).toBe(true);
  return body;
}

describe("the checksum", () => {
  it("agrees with the vector", () => {
    expect(checksumOf(`{"mid":"${MID}","orderId":"ORDER1001","refId":"REF1001"}`, KEY, "AbCd")).toBe(
      "3fiWoO2dX9tLUyNwkq8SJMIdpCfVjGYvj2oUc2W5uHHPT4SGLDQusQkG52FlZhTNBviwSSfndS+lpwCJ8aZNSsmJFL9U5fYXwDWjIoWXOT8=",
    );
  });

  it("agrees with Paytm's package in both directions", async () => {
    const property = fc.property(fc.string({ unit: "grapheme" }), async (text) => {
      expect(Official.verifySignature(text, KEY, checksumOf(text, KEY))).toBe(true);
      const theirs = await Official.generateSignature(text, KEY);
      expect([checksumMatches(theirs, text, KEY), checksumMatches(theirs, `${text} `, KEY)]).toEqual([true, false]);
    });
    await fc.assert(property, { seed: 1 });
  });

  it("matches nothing else, and never throws", async () => {
    const lookalike = fc.uint8Array({ minLength: 80, maxLength: 80 }).map((it) => Buffer.from(it).toString("base64"));
    await fc.assert(
      fc.property(fc.oneof(lookalike, fc.anything()), (it) => !checksumMatches(it, "{}", KEY)),
      { seed: 2 },
    );
  });

  it("is checked over the body's own text, whatever stands around it", async () => {
    const key = fc.constantFrom("body", '"body"', "{", "\\", "a");
    const object = fc.dictionary(key, fc.oneof(key, fc.jsonValue(), fc.record({ body: fc.constant({}) })));
    const property = fc.property(object, object, fc.nat(3), (head, body, indent) => {
      const text = JSON.stringify(body, null, indent);
      expect(rawBodyOf(`{"x":"body","head":${JSON.stringify(head)}, "body" : ${text},"y":{}}`)).toBe(text);
    });
    await fc.assert(property, { seed: 3, numRuns: 300 });
  });
});

describe("a refund", () => {
  it.each([
    [780000, "7800.00"],
    [5, "0.05"],
    [Number.MAX_SAFE_INTEGER, "90071992547409.91"],
  ])("of %i paise is signed, and sent as %s rupees", async (amount, refundAmount) => {
    const { target, connector } = await paytm(signed(full("601", { refundAmount })), { clientId: "C11" });
    const outcome = await releaseOnce(connector, target, orderFor("ORDER1001", { txnId: "TXN1", amount }));
    expect(outcome).toMatchObject({ status: "PENDING", providerReference: "RF1", result: { signed: true } });
    expect(target.requests[0]).toMatchObject({
      method: "POST",
      url: "/refund/apply",
      body: expect.stringContaining('"clientId":"C11"'),
    });
    expect(verifiedBody(target.requests[0])).toEqual({ ...identity, txnId: "TXN1", txnType: "REFUND", refundAmount });
  });

  it("without a txnId is never sent", async () => {
    const { target, connector } = await paytm(HANG);
    const outcome = await connector.release(orderFor("ORDER1001", { amount: 1 }), PATIENT);
    expect([outcome.status, target.requests]).toEqual(["NOT_EXECUTED", []]);
  });

  it("records that a refusal was unsigned", async () => {
    const { target, connector } = await paytm(unsigned(bare("607")));
    const outcome = await releaseOnce(connector, target, order);
    expect(outcome).toMatchObject({ status: "FAILED", reason: "607: A } message", result: { signed: false } });
  });

  it("with no answer is UNKNOWN", async () => {
    const { target, connector } = await paytm(HANG);
    expect((await releaseOnce(connector, target, order)).status).toBe("UNKNOWN");
  });
});

const spaced = JSON.stringify(full("10"), null, 2);
const forged = async () => ({
  body: (await signed(full("601"))()).body.replace(/}$/, `,"body":${JSON.stringify(full("10"))}}`),
});

it.each([
  ["10", signed(full("10")), "EXECUTED", "EXECUTED"],
  ["601", signed(full("601")), "PENDING", "PENDING"],
  ["501", signed(bare("501")), "UNKNOWN", "UNKNOWN"],
  ["501 with a refundId", signed(full("501")), "UNKNOWN", "PENDING"],
  ...["617", "671", "629", "626", "999"].map((code) => [code, signed(full(code)), "UNKNOWN", "UNKNOWN"]),
  ["628", signed(full("628")), "UNKNOWN", "PENDING"],
  ...["330", "335", "600", "607", "619", "627", "635"].map((code) => [code, signed(bare(code)), "FAILED", "UNKNOWN"]),
  ["620", signed(full("620")), "FAILED", "FAILED"],
  ["631", unsigned(bare("631")), "UNKNOWN", "NOT_SEEN"],
  ["NO_RECORD_FOUND", unsigned({ resultInfo: { resultStatus: "NO_RECORD_FOUND" } }), "UNKNOWN", "NOT_SEEN"],
  ["602 with our refId", signed(full("602")), "UNKNOWN", "FAILED"],
  ["602 without", signed(bare("602")), "UNKNOWN", "UNKNOWN"],
  ["HTTP 500", signed(full("10"), { status: 500 }), "UNKNOWN", "UNKNOWN"],
  ["a wrongly signed success", signed(full("10"), { key: "fedcba9876543210" }), "UNKNOWN", "UNKNOWN"],
  ["a wrongly signed failure", signed(full("620"), { signedText: "{}" }), "UNKNOWN", "UNKNOWN"],
  ["an unsigned success", unsigned(full("10")), "UNKNOWN", "UNKNOWN"],
  ["an unsigned 601", unsigned(full("601")), "UNKNOWN", "UNKNOWN"],
  ["a second, unsigned body", forged, "PENDING", "PENDING"],
  ["a body signed with its spaces", signed(null, { text: spaced }), "EXECUTED", "EXECUTED"],
  [
    "a body signed without them",
    signed(null, { text: spaced, signedText: JSON.stringify(full("10")) }),
    "EXECUTED",
    "EXECUTED",
  ],
  ["an amount with one decimal", signed(full("10", { refundAmount: "7800.0" })), "EXECUTED", "EXECUTED"],
  ["another amount", signed(full("10", { refundAmount: "780000" })), "UNKNOWN", "UNKNOWN"],
  ["another order", signed(full("601", { orderId: "ORDER2" })), "UNKNOWN", "UNKNOWN"],
  ["another refId", signed(full("620", { refId: "other" })), "UNKNOWN", "UNKNOWN"],
  ["a success that names no refund", signed(bare("10")), "UNKNOWN", "UNKNOWN"],
])("Paytm's answer %s", async (_name, answer, afterRefund, afterProbe) => {
  const { target, connector } = await paytm(answer);
  expect((await releaseOnce(connector, target, order)).status).toBe(afterRefund);
  expect((await probe(connector, order)).status).toBe(afterProbe);
  expect(target.requests.map(({ url }) => url)).toEqual(["/refund/apply", "/v2/refund/status"]);
  expect(verifiedBody(target.requests[1])).toEqual(identity);
});

it("probes only the stored base URL and merchant", async () => {
  const { connector } = await paytm(HANG);
  const changes = [{}, { mid: "OTHER" }, { baseUrl: "http://127.0.0.1" }];
  expect(changes.map((it) => connector.canProbe({ ...connector.destination, ...it }))).toEqual([true, false, false]);
});
