import { GatewayError, messageOf } from "../../api/errors.js";
import type { JsonObject } from "../../evidence/canonical.js";
import type { SignalOrigin, Transaction } from "../../evidence/documents.js";
import type { Action } from "../../policy/types.js";
import type { Context } from "../context.js";
import { iso } from "../timing/database-time.js";

export interface FetchedSignals {
  values: JsonObject;
  origins: Record<string, SignalOrigin>;
  /** On the monotonic clock. */
  freshUntil: number;
}

/** Asks each of the action's sources once, side by side. One missing or misshapen signal fails them all. */
export async function fetchSignals(
  context: Context,
  action: Action,
  transaction: Transaction,
): Promise<FetchedSignals> {
  const fetched: FetchedSignals = { values: {}, origins: {}, freshUntil: Number.POSITIVE_INFINITY };
  const namesBySource = new Map<string, string[]>();
  for (const [name, { source }] of Object.entries(action.definition.signals)) {
    if (source !== undefined) namesBySource.getOrInsert(source, []).push(name);
  }
  if (namesBySource.size === 0) return fetched;

  const ask = async ([sourceName, names]: [string, string[]]): Promise<void> => {
    const unavailable = (why: string, cause?: unknown): GatewayError =>
      new GatewayError("SIGNAL_UNAVAILABLE", `The source ${sourceName} ${why}. Nothing was executed by this request.`, {
        cause,
      });
    const source = context.sources.get(sourceName);
    if (!source) throw unavailable("is not configured on this node");

    // A signal's age runs from the question: the answer can be no newer than that for certain.
    const fetchedAt = iso(context.time.now());
    fetched.freshUntil = Math.min(fetched.freshUntil, context.clock.monotonic() + source.maxAgeMs);
    const { target, parameters } = transaction;
    const answer = await source.fetch({ action: action.name, target, parameters }).catch((error) => {
      throw unavailable("gave no usable answer", new Error(messageOf(error)));
    });

    for (const name of names) {
      const member = answer.get(name);
      if (!member) throw unavailable(`left out ${name}`);
      if ("fault" in member) throw unavailable(`gave a value for ${name} that ${member.fault}`);
      const fault = action.signalFault(name, member.value);
      if (fault) throw unavailable(`gave a bad ${name}`, new Error(fault));
      fetched.values[name] = member.value;
      fetched.origins[name] = { from: "SOURCE", source: sourceName, fetchedAt };
    }
  };
  await Promise.all([...namesBySource].map(ask));
  return fetched;
}
