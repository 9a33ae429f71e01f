import { expect, test } from "vitest";
import { loadConfig } from "../../src/config/load.js";
import { createConnector, createSource } from "../../src/connectors/index.js";
import { sourceSettings } from "../../src/connectors/settings.js";
import { project } from "../config/files.js";
import { connectorFrom, openTransport, orderFor, PATIENT, releaseOnce, standIn } from "./support.js";

test.each([
  ["type", "refund", true],
  ["X-Env", "Production", true],
  ["X-Api-Version", "2024-06-20", true],
  ["password", "refund", false],
  ["accept_token", "refund", false],
  ["t", "topsecret", false],
  ["code", "4f9a8c7d", false],
  ["X-Shop", "qhZtRwbn", false],
  ["X-Shop", "correcthorsebattery", false],
])(
  "%s: %s is an ordinary value (%s), to a connector and a source, in a header and a query",
  async (name, value, kept) => {
    const providerReference = `${value}_123`;
    const json = { businessTransactionId: "tx-1", status: "EXECUTED", providerReference };
    for (const [query, headers] of [[`?${name}=${value}`], ["", { [name]: value }]]) {
      const target = await standIn({ json });
      const settings = { url: `${target.url}/${query}`, headers };
      const outcome = await releaseOnce(connectorFrom({ type: "http", ...settings }), target, orderFor("order-1", {}));
      expect(outcome.providerReference).toBe(kept ? providerReference : undefined);

      const signals = await createSource(sourceSettings.parse(settings), openTransport()).fetch({});
      expect(signals.get("providerReference").value).toBe(kept ? providerReference : undefined);
    }
  },
);

test.each([
  ["sunflower", "sunflower_123"],
  ['"${SHOP_WORD}"', undefined],
])("a plain word is a credential once it comes from the environment: %s", async (written, kept) => {
  const target = await standIn({
    json: { businessTransactionId: "tx-1", status: "EXECUTED", providerReference: "sunflower_123" },
  });
  const headers = `headers: { X-Shop: ${written} }`;
  const rest = `type: rest, baseUrl: "${target.url}", request: { path: /refunds, ${headers} }`;
  const answers = "answers: [{ status: 200, outcome: EXECUTED, providerReference: body.providerReference }]";
  const config = `origin: shop.example/counterfoil
connectors:
  shop: { type: http, url: "${target.url}", ${headers} }
  shop2: { ${rest}, ${answers} }
sources:
  orders: { url: "${target.url}", ${headers} }
actions: {}`;
  const { connectors, sources } = await loadConfig(project({ "counterfoil.yaml": config }), { SHOP_WORD: "sunflower" });

  for (const settings of Object.values(connectors)) {
    const outcome = await createConnector(settings, openTransport()).release(orderFor("order-1", {}), PATIENT);
    expect([outcome.status, outcome.providerReference]).toEqual(["EXECUTED", kept]);
  }
  const signals = await createSource(sources.orders, openTransport()).fetch({});
  expect(signals.get("providerReference").value).toBe(kept);
});

const ESCAPES = {
  "as it is": (secret) => secret,
  "in a URL": encodeURIComponent,
  "in a URL, in lower case": (secret) => encodeURIComponent(secret).replace(/%../g, (code) => code.toLowerCase()),
  "in a form": (secret) => `100% ${new URLSearchParams({ key: secret })}`,
  "in JSON": (secret) => JSON.stringify({ secret }),
  "in JSON within JSON": (secret) => JSON.stringify(JSON.stringify({ secret })),
  "in PHP's JSON": (secret) => JSON.stringify(secret).replaceAll("/", "\\/"),
  "in Go's JSON": (secret) => JSON.stringify(secret).replaceAll("&", "\\u0026"),
  "in HTML": (secret) => `<p>${secret.replaceAll("&", "&amp;").replaceAll('"', "&quot;")}</p>`,
  "in HTML, by number": (secret) => secret.replace(/\W/gu, (sign) => `&#x${sign.codePointAt(0).toString(16)};`),
};

test.each(Object.entries(ESCAPES))("a credential that a target repeats %s is left out", async (_name, escaped) => {
  for (const secret of ["hush~12345!", "hush/k+y=1 z", 'hush"p\\w&1', "hush%41/(1)", "hush&lt;12", "пароль-12345"]) {
    const json = { businessTransactionId: "tx-1", status: "FAILED", reason: `No: ${escaped(secret)}` };
    const target = await standIn({ json });
    const connector = connectorFrom({ type: "http", url: `${target.url}/?${new URLSearchParams({ key: secret })}` });
    expect(await releaseOnce(connector, target, orderFor("order-1", {})), secret).toEqual({
      status: "FAILED",
      reason: "[The reason was left out: it repeats a credential.]",
    });
  }
});
