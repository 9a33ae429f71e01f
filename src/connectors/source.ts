import type { JsonObject } from "../evidence/canonical.js";
import type { SignalSource } from "../gateway/ports/connector.js";
import type { SourceSettings } from "./settings.js";
import type { Transport } from "./transport.js";
import { addressOf, describeReply, isPlainObject, postJson, replyFrom } from "./wire.js";

export function createSource(settings: SourceSettings, transport: Transport): SignalSource {
  const { headers, timeoutMs, maxAgeMs } = settings;
  const address = addressOf(settings.url);
  return {
    maxAgeMs,
    async fetch({ action, target, parameters }): Promise<JsonObject> {
      const request = postJson(address, JSON.stringify({ action, target, parameters }), headers);
      const exchange = await transport.send(request, { timeoutMs });
      if (exchange.kind !== "answered") throw new Error(exchange.reason);
      const reply = replyFrom(exchange.response);
      if (reply.status === 200 && isPlainObject(reply.json)) return reply.json as JsonObject;
      throw new Error(`The source answered ${describeReply(reply)}; it must answer 200 with a JSON object.`);
    },
  };
}
