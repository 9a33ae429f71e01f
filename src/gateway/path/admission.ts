/** What commit one decides, as a pure function of facts that are locked until it ends. */
import { canonical, type JsonObject } from "../../evidence/canonical.js";
import type { Charge, Claim, Holder, LockedFacts, Row, Write } from "../ports/store.js";

export interface Guard {
  targetKey: string;
  /** The action, and the others of its group. */
  actions: string[];
  windowMs: number;
  /** The parameters that make a twin. Without it, any do. */
  match?: string[];
  parameters: JsonObject;
  repeatOf?: string;
}

/** What a request would take from one limit. A limit that is not in force yet has no `max`. */
export interface Draw extends Omit<Charge, "at"> {
  limit: string;
  windowMs: number | null;
  max?: number;
}

export interface Candidate {
  id: string;
  /** The row of a request that waited for approval. Any other candidate needs its id unused. */
  waiting?: Pick<Row, "seq" | "version">;
  /** The callers, keys, pause and policy under which it was judged. */
  governanceVersion: number;
  /** When its approvals expire. */
  notAfter?: number;
  guard?: Guard;
  draws: Draw[];
}

export type Obstacle =
  /** The id is in use, or the waiting request has moved on. */
  | { verdict: "TAKEN" }
  /** It must be judged again. */
  | { verdict: "OUTDATED" }
  | { verdict: "BUSY"; holder: Holder }
  | { verdict: "TWIN"; holder: Holder }
  | { verdict: "OVER_LIMIT"; draw: Draw; used: number };

export function claimOf({ id, guard, draws }: Candidate): Claim {
  return {
    id,
    guard: guard && { targetKey: guard.targetKey, windowMs: guard.windowMs, withRequests: guard.match !== undefined },
    totals: draws,
  };
}

export function obstacleTo(candidate: Candidate, facts: LockedFacts): Obstacle | undefined {
  if (facts.versions.get(candidate.id) !== candidate.waiting?.version) return { verdict: "TAKEN" };
  if (facts.governanceVersion !== candidate.governanceVersion) return { verdict: "OUTDATED" };
  if (candidate.notAfter !== undefined && facts.now >= candidate.notAfter) return { verdict: "OUTDATED" };
  return duplicateOf(candidate, facts) ?? limitExceededBy(candidate, facts);
}

function duplicateOf({ id, guard, waiting }: Candidate, facts: LockedFacts): Obstacle | undefined {
  const holders = guard && facts.holders.get(guard.targetKey);
  if (!guard || !holders) return undefined;
  const others = holders.filter((holder) => holder.id !== id && guard.actions.includes(holder.action));

  const busy = others.find(({ hold }) => hold === "BUSY");
  if (busy) return { verdict: "BUSY", holder: busy };

  const latestTwin = others
    .filter(({ seq }) => waiting === undefined || seq < waiting.seq)
    .filter(({ hold, heldSince }) => hold === "TWIN" && (heldSince === null || heldSince > facts.now - guard.windowMs))
    .sort((a, b) => b.seq - a.seq)
    .find((holder) => hasSameParameters(guard, holder));
  return latestTwin && latestTwin.id !== guard.repeatOf ? { verdict: "TWIN", holder: latestTwin } : undefined;
}

function hasSameParameters({ match, parameters }: Guard, { request }: Holder): boolean {
  if (!match) return true;
  const earlier: { parameters: JsonObject; partial?: true } = JSON.parse(request as string);
  return match.every((name) => {
    // What was erased might have been equal.
    if (earlier.partial && !Object.hasOwn(earlier.parameters, name)) return true;
    return canonical([parameters[name]]) === canonical([earlier.parameters[name]]);
  });
}

function limitExceededBy({ draws }: Candidate, facts: LockedFacts): Obstacle | undefined {
  for (const draw of draws) {
    const used = facts.totals.get(draw.key)?.total ?? 0;
    if (draw.max !== undefined && !(used + draw.amount <= draw.max)) return { verdict: "OVER_LIMIT", draw, used };
  }
  return undefined;
}

export function chargesFor(draws: Draw[], { now, totals }: LockedFacts): Charge[] {
  return draws.map(({ meter, key, amount, windowMs }) => {
    // After the clock has stepped back, a charge dated before the window's start would not count.
    const at = windowMs === null ? null : Math.max(now, (totals.get(key)?.horizon ?? 0) + 1);
    return { meter, key, amount, at };
  });
}

/** Lets the later members of a batch see what an earlier one is about to write. */
export function takeIntoAccount({ row, charges }: Write, facts: LockedFacts): void {
  facts.versions.set(row.id, row.version);
  const others = facts.holders.get(row.targetKey)?.filter(({ id }) => id !== row.id) ?? [];
  facts.holders.set(row.targetKey, [...others, row]);
  for (const { key, amount } of charges) {
    const { total = 0, horizon = 0 } = facts.totals.get(key) ?? {};
    facts.totals.set(key, { total: total + amount, horizon });
  }
}
