/** What a request takes from its limits, and how a new limit comes to count what happened before it. */
import { messageOf } from "../../api/errors.js";
import type { Action, Limit, PolicyInput } from "../../policy/types.js";
import type { Context } from "../context.js";
import type { Revision } from "../governance/state.js";
import type { Charge, StoredTransaction } from "../ports/store.js";
import { everyTransaction } from "../reading/queries.js";
import { amend } from "../transactions/amend.js";
import { decisionOf, entryOf, shortHash, transactionOf } from "../transactions/documents.js";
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
function limitsOver(revision: Revision, actionName: string, policyName: string | undefined): Limit[] {
  return [...revision.actions.values()]
    .filter(({ name, definition }) => name === actionName || definition.policy.name === policyName)
    .flatMap(({ limits }) => limits);
}

function furtherDraws(limits: Limit[], charged: { meter: string }[], targetKey: string, input: PolicyInput): Draw[] {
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

/** What the policy saw, as far as it is still stored. */
export function policyInputOf(stored: StoredTransaction): PolicyInput {
  const decision = decisionOf(stored);
  return {
    target: stored.target,
    parameters: transactionOf(stored).parameters,
    signals: decision?.signals ?? {},
    caller: { id: stored.caller, tenant: stored.tenant ?? undefined },
    now: decision ? Date.parse(decision.decidedAt) : stored.createdAt,
    repeatOf: decision?.repeatOf,
  };
}

/** The charges that a revision's limits would have made, and that the transaction does not carry yet. */
export function missingCharges(revision: Revision, stored: StoredTransaction, now: number): Charge[] {
  const intent = entryOf(stored, "intent");
  const at = intent ? Date.parse(intent.content.createdAt) : (stored.deadlineAt ?? stored.createdAt);
  const inWindow = ({ windowMs }: Limit): boolean => windowMs === null || at > now - windowMs;
  const everyLimit = [...revision.actions.values()].flatMap(({ limits }) => limits);
  const carried = carriedDraws(everyLimit.filter(inWindow), stored.charges);
  const limits = limitsOver(revision, stored.action, intent?.content.policyName).filter(inWindow);
  const measured = furtherDraws(limits, [...stored.charges, ...carried], stored.targetKey, policyInputOf(stored));
  return [...carried, ...measured].map(({ meter, key, amount, windowMs }) => ({
    meter,
    key,
    amount,
    at: windowMs === null ? null : at,
  }));
}

/** Where only the window is new, the old charge says whose and how much, even if the request has been erased. */
function carriedDraws(limits: Limit[], charges: Charge[]): Draw[] {
  const draws = new Map<string, Draw>();
  for (const limit of limits) {
    const { meter } = limit;
    const earlier = charges.filter((charge) => charge.meter.startsWith(limit.quantity));
    const [old] = earlier;
    if (!old || earlier.some((charge) => charge.meter === meter)) continue;
    const key = `${meter}${old.key.slice(old.meter.length)}`;
    draws.set(meter, { limit: limit.id, meter, key, amount: old.amount, windowMs: limit.windowMs });
  }
  return [...draws.values()];
}

/** The limits of `next` that have not been counted under `current`. */
export function newLimits(current: Revision | undefined, next: Revision): Limit[] {
  const counted = (action: Action, limit: Limit): boolean =>
    current?.actions.get(action.name)?.limits.some(({ meter }) => meter === limit.meter) ?? false;
  return [...next.actions.values()].flatMap((action) => action.limits.filter((limit) => !counted(action, limit)));
}

/** Runs while `next` is staged, so requests that arrive meanwhile charge it themselves. Safe to run twice. */
export async function countHistory(context: Context, next: Revision): Promise<void> {
  const windows = newLimits(context.governance.state.revision, next).map(({ windowMs }) => windowMs ?? Infinity);
  if (windows.length === 0) return;
  const from = context.time.now() - Math.max(...windows);

  const charge = (stored: StoredTransaction): Promise<unknown> =>
    amend(context, stored, (current, _standing, now) => {
      const charges = missingCharges(next, current, now);
      return charges.length > 0 ? { charges } : {};
    });
  const released = everyTransaction(
    context,
    {},
    (row) => row.state !== null && (row.deadlineAt ?? row.createdAt) > from,
  );
  for await (const page of released) await Promise.all(page.map(charge));
}
