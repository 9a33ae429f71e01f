/** Delivery in the Standard Webhooks format, with its symmetric `v1` signature. */
import { Webhook } from "standardwebhooks";
import { sha256 } from "../evidence/canonical.js";
import type { WebhookEndpoint } from "../gateway/ports/connector.js";
import type { WebhookSettings } from "./settings.js";
import type { Transport } from "./transport.js";
import { addressOf, postJson } from "./wire.js";

export function createWebhookEndpoint(settings: WebhookSettings, transport: Transport): WebhookEndpoint {
  const { url, events, timeoutMs } = settings;
  const address = addressOf(url);
  const signer = new Webhook(settings.secret);
  return {
    // A webhook's path is often its password.
    id: `${new URL(url).host}#${sha256(url).slice(0, 16)}`,
    timeoutMs: settings.timeoutMs,
    events,
    async deliver(messageId: string, body: string): ReturnType<WebhookEndpoint["deliver"]> {
      const now = new Date();
      const request = postJson(address, body, {
        ...settings.headers,
        "webhook-id": messageId,
        "webhook-timestamp": String(Math.floor(now.getTime() / 1000)),
        "webhook-signature": signer.sign(messageId, now, body),
      });
      const exchange = await transport.send(request, { timeoutMs });
      if (exchange.kind !== "answered") return { status: "RETRY", reason: exchange.reason };
      const { status } = exchange.response;
      if (status >= 200 && status < 300) return { status: "DELIVERED" };
      return status === 410 ? { status: "GONE" } : { status: "RETRY", reason: `The endpoint answered HTTP ${status}.` };
    },
  };
}
