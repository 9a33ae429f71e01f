import type { SignalSource, SourceAnswer, SourceMember } from "../gateway/ports/connector.js";
import { jsonFault } from "./reading.js";
import { secretForms, secretsAmong } from "./secrets.js";
import type { SourceSettings } from "./settings.js";
import type { Transport } from "./transport.js";
import { addressOf, describeReply, isPlainObject, postJson, replyFrom } from "./wire.js";

const MAX_SIGNAL_BYTES = 65_536;

/** Nothing is released on a signal that evidence could not hold. Other members are unharmed. */
function checkedMembers(answer: object, secrets: string[]): SourceAnswer {
  const members = Object.entries(answer).map(([name, value]): [string, SourceMember] => {
    const fault = jsonFault(value, secrets, MAX_SIGNAL_BYTES);
    return [name, fault ? { fault } : { value }];
  });
  return new Map(members);
}

export function createSource(settings: SourceSettings, transport: Transport): SignalSource {
  const { headers, timeoutMs, maxAgeMs, fromEnvironment } = settings;
  const address = addressOf(settings.url);
  const sent = [...Object.entries(headers), ...new URL(settings.url).searchParams];
  const secrets = secretForms(secretsAmong(sent, fromEnvironment));
  return {
    maxAgeMs,
    async fetch({ action, target, parameters }): Promise<SourceAnswer> {
      const request = postJson(address, JSON.stringify({ action, target, parameters }), headers);
      const exchange = await transport.send(request, { timeoutMs });
      if (exchange.kind !== "answered") throw new Error(exchange.reason);
      const reply = replyFrom(exchange.response);
      if (reply.status === 200 && isPlainObject(reply.json)) return checkedMembers(reply.json, secrets);
      throw new Error(`The source answered ${describeReply(reply)}; it must answer 200 with a JSON object.`);
    },
  };
}
