/** How a new limit comes to count what happened before it. */
import type { Action, Limit } from "../../policy/types.js";
import type { Context } from "../context.js";
import type { Draw } from "../path/admission.js";
import { furtherDraws, limitsOver } from "../path/limits.js";
import type { Charge, StoredTransaction } from "../ports/store.js";
import { everyTransaction, policyInputOf } from "../reading/queries.js";
import { amend } from "../transactions/amend.js";
import { entryOf } from "../transactions/documents.js";
import type { Revision } from "./state.js";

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
