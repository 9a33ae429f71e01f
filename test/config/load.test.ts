import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig, loadDefinition } from "../../src/config/load.js";
import { CONFIG, files, POLICY, problemsOf, project } from "./files.js";

const load = (config, env = {}) => loadConfig(project(files(config)), env);
const hook = (url) => `\n  - { url: "${url}", secret: whsec_${"A".repeat(32)} }`;
const refundOf = async (config) => (await load(config)).definition.actions["shop:refund"];

test("a minimal file gets every default, with paths beside it", async () => {
  const config = await load(CONFIG);
  const folder = dirname(config.file);
  expect(config).toMatchObject({
    listen: { host: "127.0.0.1", port: 7800 },
    stateDir: join(folder, "state"),
    database: { type: "sqlite", path: join(folder, "data/counterfoil.db") },
    signer: { type: "local", dir: join(folder, "data/keys") },
    authorizationTtlMs: 120_000,
    logLevel: "info",
    server: { maxInFlight: 4096, requestTimeoutMs: 30_000, trustedProxies: [] },
    definition: { changes: { approvals: 0 }, actions: { "shop:refund": { duplicates: { windowMs: 2_592_000_000 } } } },
  });
});

test.each([
  ["listen: 0", { listen: { host: "127.0.0.1", port: 0 } }],
  ['listen: "[::1]:80"', { listen: { host: "::1", port: 80 } }],
  ["webhooks:\nsources:\nserver:\ntenants:\n  acme:", { webhooks: [], sources: {}, tenants: { acme: {} } }],
  ["database: counterfoil.db", { database: { type: "sqlite" } }],
  ["stateDir: data-state", { database: { type: "sqlite" } }],
])("reads %j", async (lines, expected) => {
  expect(await load(CONFIG + lines)).toMatchObject(expected);
});

test("only `off` turns the duplicate guard off", async () => {
  expect((await refundOf(`${CONFIG}    duplicates: off`)).duplicates).toBe("off");
  expect((await refundOf(`${CONFIG}    duplicates:`)).duplicates).toEqual({ windowMs: 2_592_000_000 });
  const { duplicates } = await refundOf(`${CONFIG}    duplicates: { window: 1h, match: [amount], group: refunds }`);
  expect(duplicates).toEqual({ windowMs: 3_600_000, match: ["amount"], group: "refunds" });
});

test.each([
  [CONFIG.replace("origin", "orign"), /^counterfoil.yaml:1: Unknown key "orign". Did you mean "origin"\?$/],
  [CONFIG.replace("origin", "#"), "origin: This is required."],
  [CONFIG.replace("refunds.", "a+"), ":1: origin: An origin cannot hold"],
  [CONFIG.replace("refunds.", "é".repeat(60)), ":1: origin: A name can be at most 128 bytes"],
  [CONFIG.replace("shop:refund", "x".repeat(129)), /:5: .*at most 128 bytes/],
  [CONFIG.replace("type: http", "type: htp"), /:3: connectors.shop.type: .*Did you mean "http"/],
  [CONFIG.replace("url:", "timout: 1s, url:"), /:3: .*Did you mean "timeout"/],
  [CONFIG.replace("connector: shop", "connector: shpo"), /:6: .*no connector "shpo". Did you mean "shop"/],
  [CONFIG.replace("refund.yaml", "absent.yaml"), /:7: .*policies\/absent.yaml: there is no such file/],
  [CONFIG.replace("minimum", "minimun"), /:12: .*Did you mean "minimum"/],
  [`${CONFIG}    signals: { total: { type: integer, source: orders } }`, /:13: .*no source "orders"/],
  [`${CONFIG}    signals: { total: { type: integer, sorce: orders } }`, /:13: .*Did you mean "source"/],
  [`${CONFIG}    duplicates: { match: [amont] }`, /:13: .*Did you mean "amount"/],
  [`${CONFIG}    duplicates: { windw: 1d }`, /:13: .*Did you mean "window"/],
  [`${CONFIG}    duplicates: on`, /:13: .*"off" or a map/],
  [`${CONFIG}authorizationTtl: 120`, ":13: authorizationTtl: This must be a duration"],
  [`${CONFIG}listen: localhost:70000`, ":13: listen: This must be HOST:PORT"],
  [`${CONFIG}database: mysql://db/x`, ":13: database: This must be the path"],
  [`${CONFIG}database: ":memory:"`, ":13: database: This must be the path"],
  [`${CONFIG}database:`, ":13: database: This is empty"],
  [`${CONFIG}stateDir: data/state`, ":13: stateDir: This is inside the database's folder"],
  [`${CONFIG}server: { trustedProxies: [proxy] }`, ":13: server.trustedProxies[0]: This must be an IP address"],
  [
    `${CONFIG}webhooks:${hook("http://127.0.0.1/a")}${hook("http://127.0.0.1/b")}${hook("HTTP://127.0.0.1:80/a")}`,
    /^counterfoil.yaml:16: webhooks\[2\].url: An earlier webhook has this URL[^\n]*$/,
  ],
])("names the line and the cause: %#", async (config, message) => {
  expect(await problemsOf(loadConfig, files(config))).toMatch(message);
});

test.each([
  [POLICY.replace("allow", "alow"), /^policies\/refund.yaml:4: rules\[0].outcome: .*Did you mean "allow"/],
  [POLICY.replace("when", "wen"), /:4: .*Did you mean "when"/],
  [POLICY.replace("parameters.amount <= 100000", ""), ":4: rules[0].when: This is empty"],
  [`${POLICY}limits:\n  - { id: a, max: 1, per: [caller.id, target] }`, /:6: limits\[0].per: .*in quotes/],
  [`${POLICY}limits:\n  - { id: a, max: -1 }`, ":6: limits[0].max"],
  [`${POLICY}limits:\n  - { id: a, max: 9007199254740993 }`, ":6: limits[0].max: A number must lie within"],
  [`${POLICY}limits:\n  - { id: a, max: 20,000 }`, /:6: .*comma/],
  [`${POLICY}  - id: b\n    when: !has(parameters.amount)\n    outcome: deny`, /:6: .*starts with "!"/],
  [`${POLICY}  - id: b\n    when: ! has(parameters.amount)\n    outcome: deny`, /:6: .*starts with "!"/],
])("names the policy's line and the cause: %#", async (policy, message) => {
  expect(await problemsOf(loadConfig, files(CONFIG, policy))).toMatch(message);
});

describe("policies of one name", () => {
  const limited = (limit) => `${POLICY}limits: [{ id: daily, ${limit} }]`;
  const pair = (limit) => ({
    ...files(CONFIG + CONFIG.split("actions:\n")[1].replaceAll("refund", "credit"), limited("max: 5, window: 24h")),
    "policies/credit.yaml": limited(limit),
  });

  test("may share a limit", async () => {
    const { actions } = await loadDefinition(project(pair("max: 5, window: 1d")), {});
    expect(Object.keys(actions)).toEqual(["shop:refund", "shop:credit"]);
  });

  test("may not disagree on it", async () => {
    expect(await problemsOf(loadConfig, pair("max: 6, window: 24h"))).toMatch(
      /^policies\/credit.yaml:5: .*refund.yaml/,
    );
  });
});

describe("the environment", () => {
  const SECRET = "sk_live_0123456789";

  test("fills in text and numbers, and is not read as YAML or expanded again", async () => {
    const lines = "publicUrl: https://${HOST}/${ABSENT:-app}\nstateDir: /${ODD}$${X}\nserver:\n  maxInFlight: ${N}";
    expect(await load(CONFIG + lines, { HOST: "example.com", ODD: "a: #${HOST}", N: "12" })).toMatchObject({
      publicUrl: "https://example.com/app",
      stateDir: "/a: #${HOST}${X}",
      server: { maxInFlight: 12 },
    });
  });

  test("an unset variable stops the start, but not a look at the policies", async () => {
    const given = files(CONFIG.replace("http://127.0.0.1:9000/release", '"${SHOP_URL}"'));
    expect(await problemsOf(loadConfig, given)).toBe(
      "counterfoil.yaml:3: connectors.shop.url: The environment variable SHOP_URL is not set.",
    );
    expect((await loadDefinition(project(given), {})).actions).toHaveProperty("shop:refund");
    expect(await problemsOf(loadDefinition, files(`${CONFIG}    description: \${TEXT}`))).toContain("TEXT is not set");
  });

  test.each([
    CONFIG.replace("connector: shop", "connector: ${SECRET}"),
    CONFIG.replace("policies/refund.yaml", "${SECRET}"),
    CONFIG.replace("type: integer", 'type: "${SECRET}"'),
    `${CONFIG}logLevel: \${SECRET}`,
    `${CONFIG}database: mysql://user:${SECRET}@db`,
    ...[
      `token:${SECRET}`,
      `token: a,${SECRET}`,
      `token: *${SECRET}`,
      `token: !${SECRET}`,
      `token: "${SECRET}`,
      `tokn: ${SECRET}`,
    ].map((member) => `${CONFIG}signer: { type: vault, url: http://127.0.0.1, key: k, ${member} }`),
  ])("no error shows a secret: %#", async (config) => {
    expect(await problemsOf(loadConfig, files(config), { SECRET })).not.toContain(SECRET);
  });
});

describe("a draft", () => {
  const withDraft = (file, env) => loadDefinition(file, env, join(dirname(file), "draft.yaml"));
  const drafted = (from, to) => ({ ...files(), "draft.yaml": POLICY.replace(from, to) });

  test("stands in for the policy of its name", async () => {
    const { actions } = await withDraft(project(drafted("100000", "5")), {});
    expect(actions["shop:refund"].policy.rules[0].when).toBe("parameters.amount <= 5");
  });

  test("is checked like it, and must have a name in use", async () => {
    expect(await problemsOf(withDraft, drafted("amount", "amont"))).toMatch(/^draft.yaml:4: /);
    expect(await problemsOf(withDraft, drafted("refund", "refunds"))).toMatch(/^draft.yaml:1: .*Did you mean "refund"/);
  });
});
