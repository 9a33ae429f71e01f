/** What a request takes from its limits. */
import { messageOf } from "../../api/errors.js";
import type { Action, Limit, PolicyInput } from "../../policy/types.js";
import type { Revision } from "../governance/state.js";
import { shortHash } from "../transactions/documents.js";
import type { Draw } from "./admission.js";

export interface Demand {
  draws: Draw[];
  /** A limit that cannot be worked out refuses the request. */
  fault?: { limit: string; reason: string };
}

/** A revision that is about to take effect is charged too, so that its totals miss nothing. */
export function demandOf(action: Action, staged: Revision | undefined, targetKey: string, input: PolicyInput): Demand {
  const draws: Draw[] = [];
  for (const limit of action.limits) {
    try {
      draws.push({ ...drawOn(limit, targetKey, input), max: limit.max(input) });
    } catch (error) {
      const reason = `The limit ${limit.id} cannot be applied to this request: ${messageOf(error)}`;
      return { draws: [], fault: { limit: limit.id, reason } };
    }
  }
  if (!staged) return { draws };
  const coming = limitsOver(staged, action.name, action.definition.policy.name);
  return { draws: [...draws, ...furtherDraws(coming, draws, targetKey, input)] };
}

function drawOn(limit: Limit, targetKey: string, input: PolicyInput): Draw {
  const { per, amount } = limit.measure(input);
  const { meter } = limit;
  // The target's key outlives an erasure, where the target itself does not.
  const key = `${meter}:${limit.perTarget ? targetKey : shortHash(per)}`;
  return { limit: limit.id, meter, key, amount, windowMs: limit.windowMs };
}

/** The limits of the action as it is now, and those of the policy that decided it then. */
export function limitsOver(revision: Revision, actionName: string, policyName: string | undefined): Limit[] {
  return [...revision.actions.values()]
    .filter(({ name, definition }) => name === actionName || definition.policy.name === policyName)
    .flatMap(({ limits }) => limits);
}

export function furtherDraws(
  limits: Limit[],
  charged: { meter: string }[],
  targetKey: string,
  input: PolicyInput,
): Draw[] {
  const meters = new Set(charged.map(({ meter }) => meter));
  const draws: Draw[] = [];
  for (const limit of limits) {
    if (meters.has(limit.meter)) continue;
    meters.add(limit.meter);
    try {
      draws.push(drawOn(limit, targetKey, input));
    } catch {
      // It was decided under another policy, or erased, and has nothing that this limit can measure.
    }
  }
  return draws;
}
