import * as fc from "fast-check";
import { expect, it } from "vitest";
import { builtInSchemas, connectorSettings, sourceSettings, webhookSettings } from "../../src/connectors/settings.js";

const url = "http://127.0.0.1:9000/release";
const http = { type: "http", url };
const stripe = { type: "stripe", apiKey: "sk_test_1" };
const paytm = { type: "paytm", mid: "MID", merchantKey: "0123456789abcdef" };
const rest = { type: "rest", baseUrl: url, request: { path: "/a" }, answers: [{ status: 200, outcome: "EXECUTED" }] };
const secret = `whsec_${Buffer.alloc(24).toString("base64")}`;
const request = (more) => ({ ...rest, request: { path: "/a", ...more } });
const rule = (more) => ({ ...rest, answers: [{ ...rest.answers[0], ...more }] });

it("fills in the defaults", () => {
  expect(connectorSettings.parse(http)).toEqual({
    ...http,
    headers: {},
    timeoutMs: 10_000,
    overdueAfterMs: 604_800_000,
  });
  expect(connectorSettings.parse(stripe).baseUrl).toBe("https://api.stripe.com");
  expect(connectorSettings.parse(paytm).baseUrl).toBe("https://secure.paytmpayments.com");
  expect(sourceSettings.parse({ url })).toEqual({ url, headers: {}, timeoutMs: 2000, maxAgeMs: 30_000 });
  expect(webhookSettings.parse({ url, secret }).events).toEqual(["transaction", "approval"]);
});

it.each([
  ["url", "user name or password", { ...http, url: "https://user:SECRET@example.com/" }],
  ["url", "http://", { ...http, url: "example.com/SECRET" }],
  ["probeUrl", "fragment", { ...http, probeUrl: `${url}#SECRET` }],
  ["baseUrl", "query", { ...stripe, baseUrl: `${url}?key=SECRET` }],
  ["headers.Key", "line break", { ...http, headers: { Key: "SECRET\n" } }],
  ["headers.a b", "header name", { ...http, headers: { "a b": "SECRET" } }],
  ["headers.Host", "sets itself", { ...http, headers: { Host: "SECRET" } }],
  ["headers.key", "twice", { ...http, headers: { Key: "SECRET", key: "SECRET" } }],
  ["timeout", "such as 500ms", { ...http, timeout: 10 }],
  ["timeout", "above zero", { ...http, timeout: "0s" }],
  ["timeout", "1h or less", { ...http, timeout: "30d" }],
  ["", "probeURL", { ...http, probeURL: url }],
  ["apiKey", "line break", { ...stripe, apiKey: "SECRET\r" }],
  ["merchantKey", "16 characters", { ...paytm, merchantKey: "SECRET" }],
  ["request.path", "start with /", request({ path: "{{ target }}" })],
  ["request.path", "`query`", request({ path: "/a?b=SECRET" })],
  ["request.path", "targt", request({ path: "/{{ targt }}" })],
  ["request.query.a", "no }}", request({ query: { a: "{{ target" } })],
  ["request.query.a", "in quotes", request({ query: { a: { "{ target }": null } } })],
  ["request.json.a", "in quotes", request({ json: { a: { "{ target }": null } } })],
  ["request.json.a.0", "body", request({ json: { a: ["{{ body.id }}"] } })],
  ["request", "not both", request({ json: {}, form: {} })],
  ["request", "no body", request({ method: "GET", json: {} })],
  ["answers.0.when", "true or false", rule({ when: "target" })],
  ["answers.0.when", "It can use", rule({ when: "body.ok ==" })],
  ["answers.0.outcome", "EXECUTED", rule({ outcome: "NOT_EXECUTED" })],
  ["answers.0.outcome", "EXECUTED", rule({ outcome: "NOT_SEEN" })],
  [
    "probe.nextPage",
    "`find`",
    { ...rest, probe: { request: rest.request, answers: rest.answers, nextPage: { when: "true", query: {} } } },
  ],
])("refuses a bad %s, saying %s", (path, words, settings) => {
  const { issues } = connectorSettings.safeParse(settings).error;
  expect(issues.map((issue) => [issue.path.join("."), issue.message])).toEqual([
    [path, expect.stringContaining(words)],
  ]);
  expect(JSON.stringify(issues)).not.toContain("SECRET");
});

it.each(["SECRET", "whsec_SECRET00", `whsec_${"SECRET!!".repeat(8)}`])("refuses the webhook secret %s", (weak) => {
  const { message } = webhookSettings.safeParse({ url, secret: weak }).error;
  expect([message.includes("24 or more bytes"), message.includes("SECRET")]).toEqual([true, false]);
});

it("judges any template or URL without throwing", async () => {
  const unit = fc.constantFrom(
    "{{",
    "}}",
    "target",
    "parameters.",
    "/",
    "(",
    '"',
    "\\",
    "?",
    "%",
    " ",
    "http://",
    "[",
    "1",
  );
  const property = fc.property(fc.string({ unit }), (text) => {
    for (const settings of [request({ path: text, json: text }), rule({ when: text }), { ...rest, baseUrl: text }]) {
      expect(connectorSettings.safeParse(settings)).toHaveProperty("success");
    }
  });
  await fc.assert(property, { seed: 21, numRuns: 300 });
});

it("brings schemas for the vendors alone", () => {
  const required = [stripe, paytm, http, rest].map(
    (it) => builtInSchemas(connectorSettings.parse(it))?.parameters.required,
  );
  expect(required).toEqual([["amount"], ["txnId", "amount"], undefined, undefined]);
});
