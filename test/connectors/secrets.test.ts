import { expect, test } from "vitest";
import { createSource } from "../../src/connectors/index.js";
import { sourceSettings } from "../../src/connectors/settings.js";
import { connectorFrom, openTransport, orderFor, releaseOnce, standIn } from "./support.js";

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
