import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { starterFiles } from "../../src/cli/starters.js";
import { loadConfig } from "../../src/config/load.js";
import { createConnector } from "../../src/connectors/index.js";
import { sourceSettings } from "../../src/connectors/settings.js";
import {
  connectorFrom,
  HANG,
  openTransport,
  orderFor,
  probe,
  REFERENCE,
  RELEASED_AT,
  releaseOnce,
  standIn,
} from "./support.js";

const ROOT = join(import.meta.dirname, "../..");
const ENVIRONMENT = {
  RAZORPAY_KEY_ID: "rzp_test_id",
  RAZORPAY_KEY_SECRET: "razorpay-secret",
  GITHUB_TOKEN: "github-token",
  GITHUB_LOGIN: "merge-bot",
  SLACK_BOT_TOKEN: "slack-token",
  SLACK_BOT_ID: "B01",
  HUBSPOT_TOKEN: "hubspot-token",
  HUBSPOT_APP_ID: "4711",
};

/** The shipped file itself, pointed at a stand-in. */
async function example(name, answer) {
  const target = await standIn(answer);
  const environment = { ...ENVIRONMENT, [`${name.toUpperCase()}_BASE_URL`]: target.url };
  const { connectors } = await loadConfig(join(ROOT, "examples/rest", name, "counterfoil.yaml"), environment);
  expect(connectors[name].baseUrl).toBe(target.url);
  return { target, connector: createConnector(connectors[name], openTransport()) };
}

function testVendor(name, order, { success, request, providerReference, releases, probes }) {
  it("gets the request in its own format", async () => {
    const { target, connector } = await example(name, success);
    expect(await releaseOnce(connector, target, order)).toEqual({ status: "EXECUTED", providerReference });
    expect(target.requests[0]).toMatchObject(request);
    expect(connector.whereToLook(order.transaction, REFERENCE).toLowerCase()).toContain(name);
  });

  const everyVendor = [
    ["500", "UNKNOWN", { ...success, status: 500 }],
    ["an unreadable 200", "UNKNOWN", { body: "<html>" }],
    ["silence", "UNKNOWN", HANG],
  ];
  it.each([...releases, ...everyVendor])("answers %s: %s", async (_name, status, answer, watchForMs = undefined) => {
    const { target, connector } = await example(name, answer);
    const outcome = await releaseOnce(connector, target, order);
    expect([outcome.status, outcome.watchForMs]).toEqual([status, watchForMs]);
  });

  it.each(probes)("shows a probe %s: %s", async (_name, status, answer, urls = undefined) => {
    const { target, connector } = await example(name, answer);
    expect((await probe(connector, order)).status).toBe(status);
    expect(new Set(target.requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
    if (urls) expect(target.requests.map(({ url }) => url)).toEqual(urls);
  });
}

describe("Razorpay", () => {
  const ours = { id: "rfnd_1", entity: "refund", amount: 780000, payment_id: "pay_1", receipt: REFERENCE, notes: [] };
  const refund = (status, more = {}) => ({ ...ours, status, ...more });
  const error = (status, description) => ({ status, json: { error: { code: "BAD_REQUEST_ERROR", description } } });
  const others = Array.from({ length: 150 }, (_, i) => refund("processed", { id: `rfnd_x${i}`, receipt: null }));
  const listing = (refunds) => (request) => {
    const items = refunds.slice(request.query.skip ?? 0).slice(0, request.query.count ?? 10);
    return { json: { entity: "collection", count: items.length, items } };
  };
  const list = "/v1/payments/pay_1/refunds?count=100";

  testVendor("razorpay", orderFor("pay_1", { amount: 780000 }), {
    success: { json: refund("processed") },
    providerReference: "rfnd_1",
    request: {
      method: "POST",
      url: "/v1/payments/pay_1/refund",
      headers: { authorization: `Basic ${btoa("rzp_test_id:razorpay-secret")}`, "x-refund-idempotency": REFERENCE },
      body: JSON.stringify({ amount: 780000, receipt: REFERENCE }),
    },
    releases: [
      ["pending", "PENDING", { json: refund("pending") }],
      ["failed", "FAILED", { json: refund("failed") }],
      ["a new status", "UNKNOWN", { json: refund("reversed") }],
      ["another amount", "UNKNOWN", { json: refund("processed", { amount: 1 }) }],
      ["another payment", "UNKNOWN", { json: refund("processed", { payment_id: "pay_2" }) }],
      ...[
        "pay_1 is not a valid id",
        "The refund amount provided is greater than amount captured",
        "The amount must be at least INR 1.00",
        "The payment has been fully refunded already",
        "extra is/are not required and should not be sent",
        "The idempotency key must be at least 10 characters long",
        "The payment status should be captured for action to be taken",
        "Your account does not have enough balance",
        "The api key provided is invalid",
      ].map((description) => [description, "FAILED", error(400, description)]),
      ["401", "FAILED", error(401, "Authentication failed")],
      ...[
        "Duplicate receipt found",
        "Refund has already been processed",
        "Another operation is in progress",
        "New",
      ].map((description) => [description, "UNKNOWN", error(400, description)]),
      ["429", "FAILED", error(429, "Too many requests"), 1000],
      ["409", "UNKNOWN", error(409, "Another request with the same idempotency key is still in progress")],
    ],
    probes: [
      ["it on page two", "EXECUTED", listing([...others, refund("processed")]), [list, `${list}&skip=100`]],
      ["it pending", "PENDING", listing([refund("pending")])],
      ["it failed", "FAILED", listing([refund("failed")])],
      ["only others", "NOT_SEEN", listing(others)],
      ["another amount", "UNKNOWN", listing([refund("processed", { amount: 1 })])],
      ["an error", "UNKNOWN", error(400, "pay_1 is not a valid id")],
    ],
  });
});

describe("GitHub", () => {
  const sha = "a".repeat(40);
  const error = (status, message) => ({ status, json: { message } });
  const pull = (more = {}) => ({
    json: { merged: true, head: { sha }, merged_by: { login: "merge-bot" }, merge_commit_sha: "m1", ...more },
  });

  testVendor("github", orderFor("example/docs/12", { sha }), {
    success: { json: { merged: true, sha: "m1" } },
    providerReference: "m1",
    request: {
      method: "PUT",
      url: "/repos/example/docs/pulls/12/merge",
      headers: { authorization: "Bearer github-token", "user-agent": "counterfoil" },
      body: JSON.stringify({ sha }),
    },
    releases: [
      ...[401, 403, 404, 409, 422].map((status) => [status, "FAILED", error(status, "No")]),
      ["405", "FAILED", error(405, "Pull Request is not mergeable")],
      ["405, in progress", "UNKNOWN", error(405, "Merge already in progress")],
      ["405, done", "UNKNOWN", error(405, "Pull Request was already merged")],
      ["200 without a merge", "UNKNOWN", { json: { merged: false, sha: "m1" } }],
    ],
    probes: [
      ["our merge", "EXECUTED", pull(), ["/repos/example/docs/pulls/12"]],
      ["an open pull request", "NOT_SEEN", pull({ merged: false, merged_by: null })],
      ["someone else's merge", "UNKNOWN", pull({ merged_by: { login: "maintainer" } })],
      ["another head", "UNKNOWN", pull({ head: { sha: "b".repeat(40) } })],
      ["404", "UNKNOWN", error(404, "Not Found")],
    ],
  });
});

describe("Slack", () => {
  const metadata = { event_type: "counterfoil_release", event_payload: { reference: REFERENCE } };
  const error = (name) => ({ json: { ok: false, error: name } });
  const refusals = `channel_not_found not_in_channel is_archived no_text invalid_blocks invalid_arguments invalid_auth
    not_authed token_revoked token_expired account_inactive missing_scope no_permission restricted_action
    restricted_action_read_only_channel invalid_metadata_format metadata_too_large ratelimited rate_limited`;
  const history = (message) => (request) => ({
    json: request.query.cursor
      ? { ok: true, messages: [message] }
      : { ok: true, messages: [{ ts: "1.0", text: "Hi" }], response_metadata: { next_cursor: "bmV4dA==" } },
  });
  const first = `/api/conversations.history?channel=C01&oldest=${RELEASED_AT / 1000 - 300}&include_all_metadata=true`;

  testVendor("slack", orderFor("C01", { text: 'Say "hi"' }), {
    success: { json: { ok: true, channel: "C01", ts: "1772359200.000100" } },
    providerReference: "1772359200.000100",
    request: {
      method: "POST",
      url: "/api/chat.postMessage",
      headers: { authorization: "Bearer slack-token", "content-type": "application/json; charset=utf-8" },
      body: JSON.stringify({ channel: "C01", text: 'Say "hi"', metadata }),
    },
    releases: [
      ...refusals.split(/\s+/).map((name) => [name, "FAILED", error(name)]),
      ["429", "FAILED", { status: 429, body: "" }],
      ...["internal_error", "fatal_error", "service_unavailable", "request_timeout", "new"].map((name) => [
        name,
        "UNKNOWN",
        error(name),
      ]),
      ["another channel", "UNKNOWN", { json: { ok: true, channel: "C02", ts: "1.0" } }],
    ],
    probes: [
      [
        "it on page two",
        "EXECUTED",
        history({ ts: "2.0", bot_id: "B01", metadata }),
        [first, `${first}&cursor=bmV4dA%3D%3D`],
      ],
      ["another bot's copy", "NOT_SEEN", history({ ts: "2.0", bot_id: "B02", metadata })],
      ["an error", "UNKNOWN", error("missing_scope")],
    ],
  });
});

describe("HubSpot", () => {
  const error = (status) => ({ status, json: { status: "error", message: "No" } });
  const deal = (more = {}) => ({ json: { id: "42", properties: { dealstage: "contractsent" }, ...more } });
  const entry = { value: "contractsent", sourceId: "4711", timestamp: "2026-03-01T10:00:00.250Z" };
  const history = (more = {}) => deal({ propertiesWithHistory: { dealstage: [{ ...entry, ...more }] } });

  testVendor("hubspot", orderFor("42", { stage: "contractsent" }), {
    success: deal(),
    providerReference: "42",
    request: {
      method: "PATCH",
      url: "/crm/v3/objects/deals/42",
      headers: { authorization: "Bearer hubspot-token" },
      body: '{"properties":{"dealstage":"contractsent"}}',
    },
    releases: [
      ...[400, 401, 403, 404, 429, 477].map((status) => [status, "FAILED", error(status)]),
      [423, "FAILED", error(423), 1000],
      ...[502, 503, 504, 524].map((status) => [status, "UNKNOWN", error(status)]),
      ["another deal", "UNKNOWN", deal({ id: "43" })],
      ["another stage", "UNKNOWN", deal({ properties: { dealstage: "closedlost" } })],
    ],
    probes: [
      [
        "our change",
        "EXECUTED",
        history(),
        ["/crm/v3/objects/deals/42?properties=dealstage&propertiesWithHistory=dealstage"],
      ],
      ["an earlier change", "NOT_SEEN", history({ timestamp: "2026-03-01T09:59:00.000Z" })],
      ["someone else's change", "NOT_SEEN", history({ sourceId: "userId:7" })],
      ["the present value alone", "UNKNOWN", deal()],
    ],
  });
});

it.each([
  ["succeeded", 500, "EXECUTED"],
  ["succeeded", 499, "UNKNOWN"],
  ["pending", 500, "PENDING"],
])("the rest starter reads a %s refund of %i, when 500 was asked, as %s", async (status, amount, expected) => {
  const refund = { id: "rf_1", reference: REFERENCE, status, amount };
  const target = await standIn(({ method }) => ({ json: method === "POST" ? refund : { refunds: [refund] } }));
  const { billing } = parse(starterFiles("rest")["counterfoil.yaml"]).connectors;
  const connector = connectorFrom({ ...billing, baseUrl: target.url });
  const order = orderFor("ORD-1", { amount: 500, currency: "INR" });
  expect((await releaseOnce(connector, target, order)).status).toBe(expected);
  expect((await probe(connector, order)).status).toBe(expected);
});

describe("the connectors page", () => {
  const page = readFileSync(join(ROOT, "docs/connectors.md"), "utf8");
  const filled = page.replace(/\$\{\w+\}/g, "0123456789abcdef");
  const blocks = [...filled.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  const connectors = blocks.flatMap((block) => Object.values(block.connectors ?? {}));

  it("shows valid settings for every kind", () => {
    expect(connectors.map((it) => connectorFrom(it).type)).toEqual(["http", "stripe", "paytm", "rest"]);
    expect(sourceSettings.parse(blocks.find((it) => it.sources).sources.orders).maxAgeMs).toBe(30_000);
  });

  it("shows a rest connector that releases and probes", async () => {
    const credit = { id: "cr_1", key: REFERENCE, amount: 500, state: "applied" };
    const target = await standIn(({ method, query }) => {
      if (method === "POST") return { status: 201, json: credit };
      return { json: query.after ? { credits: [credit] } : { credits: [], next: "2" } };
    });
    const connector = connectorFrom({ ...connectors[3], baseUrl: target.url });
    const order = orderFor("acct-1", { amount: 500 });
    const executed = { status: "EXECUTED", providerReference: "cr_1" };
    expect(await releaseOnce(connector, target, order)).toMatchObject(executed);
    expect(await probe(connector, order)).toMatchObject(executed);
  });
});
