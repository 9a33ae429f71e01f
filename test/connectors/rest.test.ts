import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { canonical } from "../../src/evidence/canonical.js";
import { connectorFrom, orderFor, PATIENT, probe, REFERENCE, releaseOnce, standIn } from "./support.js";

const order = orderFor("order-1", { amount: 250 });

async function rest(settings, answer = { json: {} }) {
  const target = await standIn(answer);
  const defaults = { request: { path: "/pay" }, answers: [{ status: 200, outcome: "EXECUTED" }] };
  return {
    target,
    connector: connectorFrom({ type: "rest", baseUrl: `${target.url}/api/`, ...defaults, ...settings }),
  };
}

describe("a request", () => {
  it("keeps a lone value's type, writes others as text, and leaves out an absent one", async () => {
    const json = {
      amount: "{{ parameters.amount }}",
      all: "{{ parameters }}",
      text: "{{ parameters.amount / 100 }} for {{ target }}",
      list: [1, null, "{{ parameters.?note }}", { id: "{{ businessTransactionId }}" }],
      note: "{{ parameters.?note }}",
    };
    const { target, connector } = await rest({ request: { path: "/pay", query: { n: 1, note: json.note }, json } });
    await releaseOnce(connector, target, order);
    const headers = { "content-type": "application/json", "idempotency-key": REFERENCE };
    expect(target.requests[0]).toMatchObject({ method: "POST", url: "/api/pay?n=1", headers });
    expect(JSON.parse(target.requests[0].body)).toEqual({
      amount: 250,
      all: { amount: 250 },
      text: "2 for order-1",
      list: [1, null, { id: "tx-1" }],
    });
  });

  it.each(["json", "form"])("holds any value in its place in the path, the query and a %s body", async (kind) => {
    const place = { value: "{{ parameters.value }}", fixed: "yes" };
    const { target, connector } = await rest({
      request: { path: "/a/{{ parameters.value }}/b", query: place, [kind]: place },
    });
    const pieces = fc.constantFrom(..."/\\.?#&=%\"' +@:\0", "\r\n", "%2e", "{{ reference }}", "&fixed=no", "₹", "x");
    const property = fc.property(fc.string({ unit: pieces }), async (value) => {
      target.requests.length = 0;
      const { status } = await connector.release(orderFor("t", { value }), PATIENT);
      if (value === "" || /(^|[/\\])\.\.?($|[/\\])/.test(value)) {
        expect([status, target.requests]).toEqual(["NOT_EXECUTED", []]);
        return;
      }
      const [{ url, query, body }] = target.requests;
      expect(new URL(url, target.url).pathname.split("/").map(decodeURIComponent)).toEqual([
        "",
        "api",
        "a",
        value,
        "b",
      ]);
      const sent = kind === "json" ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
      expect([query, sent]).toEqual(Array(2).fill({ value, fixed: "yes" }));
    });
    await fc.assert(property, { seed: 11, numRuns: 200, examples: [["."], [".."], ["../admin"], [""]] });
  });

  it.each([
    ["a line break in a header", { headers: { note: "{{ parameters.value }}" } }, "a\r\nx-admin: 1", "header note"],
    ["an object in a query", { query: { a: "{{ parameters.value }}" } }, {}, "must be text"],
    ["null in the path", { path: "/{{ parameters.value }}" }, null, "must be text"],
    ["a missing parameter", { json: { a: "{{ parameters.other }}" } }, 1, "other"],
    ["an integer that JSON would round", { json: "{{ parameters.value * 100 }}" }, 2 ** 52, "as JSON"],
    ["an infinite number", { json: "{{ parameters.value / 0.0 }}" }, 1.5, "as JSON"],
  ])("with %s is never sent", async (_name, request, value, cause) => {
    const { target, connector } = await rest({ request: { path: "/pay", ...request } });
    const outcome = await connector.release(orderFor("t", { value }), PATIENT);
    expect([outcome, target.requests]).toEqual([
      { status: "NOT_EXECUTED", reason: expect.stringContaining(cause) },
      [],
    ]);
  });
});

describe("an answer", () => {
  const answers = [
    { status: 400, when: 'body.code == "duplicate"', outcome: "UNKNOWN", reason: "body.code" },
    { status: [400, 422], outcome: "FAILED", reason: "body.message" },
    { status: 202, when: "body.queued", outcome: "PENDING" },
    { status: 204, outcome: "EXECUTED", providerReference: 'headers["x-id"]', watchFor: "2d" },
    {
      status: 200,
      outcome: "EXECUTED",
      providerReference: "body.id",
      result: { data: "body.data", none: "body.none" },
    },
  ];
  const reason = (text) => expect.stringContaining(text);

  it.each([
    ["by the first rule", { status: 400, json: { code: "duplicate" } }, { status: "UNKNOWN", reason: "duplicate" }],
    ["by a later rule", { status: 400, json: { code: "x", message: "No" } }, { status: "FAILED", reason: "No" }],
    [
      "by no later rule once a condition throws",
      { status: 400, json: {} },
      { status: "UNKNOWN", reason: reason("code") },
    ],
    ["by no rule", { status: 201, json: {} }, { status: "UNKNOWN", reason: reason("HTTP 201") }],
    [
      "only by a true condition",
      { status: 202, json: { queued: "no" } },
      { status: "UNKNOWN", reason: reason("neither") },
    ],
    [
      "with no body",
      { status: 204, headers: { "X-Id": "7" } },
      { status: "EXECUTED", providerReference: "7", watchForMs: 172_800_000 },
    ],
    [
      "with the members it has",
      { json: { id: 7, data: { constructor: [1, 0.5] } } },
      { status: "EXECUTED", providerReference: "7", result: { data: { constructor: [1, 0.5] } } },
    ],
    [
      "without an inexact number",
      { body: '{"data":9007199254740993}' },
      { status: "EXECUTED", reason: reason("left out") },
    ],
    [
      "without deep nesting",
      { body: `{"data":${"[".repeat(100_000)}${"]".repeat(100_000)}}` },
      { status: "EXECUTED", reason: reason("nested") },
    ],
  ])("is classified %s", async (_name, answer, expected) => {
    const { target, connector } = await rest({ answers }, answer);
    expect(await releaseOnce(connector, target, order)).toEqual(expected);
    expect(connector.reversibleForMs).toBe(172_800_000);
  });

  it.each(["pass-word", btoa("user:pass-word"), "query-secret", "header-secret", "cookie-secret"])(
    "cannot bring back %s",
    async (secret) => {
      const settings = {
        answers,
        headers: { Cookie: "a=1; session=cookie-secret" },
        basicAuth: { username: "user", password: "pass-word" },
        request: { path: "/pay", query: { api_key: "query-secret" }, headers: { "X-Token": "header-secret" } },
      };
      const { target, connector } = await rest(settings, { status: 422, json: { message: `Bad ${secret}` } });
      expect(await releaseOnce(connector, target, order)).toEqual({ status: "FAILED", reason: reason("credential") });
      expect(connector.destination).toEqual({ baseUrl: `${target.url}/api` });
    },
  );

  it("of any shape leaves an outcome that a record can take", async () => {
    const { target, connector } = await rest({ answers });
    const key = fc.constantFrom("id", "data", "__proto__", "toJSON", "constructor", "\ud800");
    const property = fc.property(fc.anything({ key }), async (json) => {
      target.answer = { json };
      expect(JSON.parse(canonical(await connector.release(order, PATIENT))).status).toBe("EXECUTED");
    });
    await fc.assert(property, { seed: 12, numRuns: 200 });
  });
});

describe("text that a stranger chose", () => {
  const when = (condition) => ({ answers: [{ status: 200, when: condition, outcome: "EXECUTED" }] });

  it.each(['body.notes[0].matches("^(a+)+$")', 'body.notes.exists(note, note.matches("^(a+)+$"))'])(
    "cannot make %s backtrack",
    async (condition) => {
      const { target, connector } = await rest(when(condition), { json: { notes: ["aaa"] } });
      expect((await releaseOnce(connector, target, order)).status).toBe("EXECUTED");
      target.answer = { json: { notes: [`${"a".repeat(10_000)}!`] } };
      expect((await releaseOnce(connector, target, order)).reason).toContain("no rule lists it");
    },
  );

  it("cannot pass NaN for a number", async () => {
    const { target, connector } = await rest(when("!(double(body.paid) < 2.5)"), { json: { paid: "2.50" } });
    expect((await releaseOnce(connector, target, order)).status).toBe("EXECUTED");
    target.answer = { json: { paid: "NaN" } };
    expect((await releaseOnce(connector, target, order)).status).toBe("UNKNOWN");
  });

  it.each([
    when("target.matches(body.pattern)"),
    when('duration(body.wait) > duration("1s")'),
    { request: { path: "/{{ duration(parameters.wait).getSeconds() }}" } },
  ])("is never a pattern or a duration: %j", async (settings) => {
    await expect(rest(settings)).rejects.toThrow("takes only text that is written out");
  });
});

describe("a probe", () => {
  const listing = {
    request: { path: "/list" },
    find: { in: "body.items", where: "item.key == reference" },
    nextPage: { when: "body.more", query: { page: "{{ page + 1 }}" }, maxPages: 3 },
    answers: [{ status: 200, outcome: "EXECUTED", providerReference: "item.id" }],
  };
  const page = (ids, more = true) => ({ json: { items: [7, {}, ...ids.map((id) => ({ id, key: REFERENCE }))], more } });

  it.each([
    ["stops at maxPages", [page([]), page([]), page([])], "NOT_SEEN"],
    ["counts once an entry that two pages show", [page(["a"]), page(["a"], false)], "EXECUTED"],
    ["leaves two entries to a person", [page(["a"]), page(["b"], false)], "UNKNOWN"],
    ["learns nothing when a page fails", [page([]), { ...page([], false), status: 500 }], "UNKNOWN"],
    ["learns nothing from what is not a list", [{ json: { items: {} } }], "UNKNOWN"],
  ])("%s", async (_name, pages, status) => {
    const { target, connector } = await rest({ probe: listing }, ({ query }) => pages[(query.page ?? 1) - 1]);
    expect((await probe(connector, order)).status).toBe(status);
    expect(target.requests).toHaveLength(pages.length);
  });

  it("needs its settings, and the stored base URL", async () => {
    const [without, other] = [(await rest({})).connector, (await rest({ probe: listing })).connector];
    expect([without.canProbe(without.destination), other.canProbe(without.destination)]).toEqual([false, false]);
  });
});

it("tells an operator where to look, even if its own sentence cannot be filled in", async () => {
  const { connector } = await rest({ whereToLook: "Search for {{ parameters.amount }}." });
  expect(connector.whereToLook(order.transaction, REFERENCE)).toBe("Search for 250.");
  expect(connector.whereToLook(orderFor("t", {}).transaction, REFERENCE)).toContain(REFERENCE);
});
