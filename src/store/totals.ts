/**
 * Running totals for limits. A stored total is the sum of its charges after its horizon. Charges leave it as the
 * window passes them, so reading one costs the same however long its history is.
 */
import type { Charge, Claim, LockedFacts } from "../gateway/ports/store.js";
import type { Dialect, Rows, Step } from "./database.js";

/** The horizon of a total that has forgotten nothing. */
const BEGINNING = -1;
/** Keeps a commit short after a quiet spell. Later commits remove the rest, and reads leave it out meanwhile. */
const MOST_PRUNED = 2000;

type TotalValues = [key: string, total: number, horizon: number, start: number | null, pruneTo: number | null];

export interface Totals {
  read(keys: Claim["totals"]): Step;
  /** From the result of `read`. */
  present(found: Rows): LockedFacts["totals"];
  /** Removes the charges that `read` found behind their windows. The keys must still be locked. */
  prune(found: Rows): Step[];
  charge(charges: Charge[]): Step[];
}

/** If one key is asked for with several windows, the widest counts: it can only refuse more. */
function widestWindows(keys: Claim["totals"]): Rows {
  const windows = new Map<string, number>();
  for (const { key, windowMs } of keys) windows.set(key, Math.max(windows.get(key) ?? 0, windowMs ?? Infinity));
  return [...windows].map(([key, windowMs]) => [key, windowMs === Infinity ? null : windowMs]);
}

function byKeyAndTime(charges: Charge[]): [key: string, at: number | null, amount: number][] {
  const sums = new Map<string, [string, number | null, number]>();
  for (const { key, at, amount } of charges) {
    const name = `${at} ${key}`;
    sums.set(name, [key, at, amount + (sums.get(name)?.[2] ?? 0)]);
  }
  return [...sums.values()];
}

function chargesUpTo(end: string): string {
  return `FROM charges WHERE charges.key = totals.key AND charges.at > totals.horizon AND charges.at <= ${end}`;
}

function totalAfter(start: string): string {
  return `totals.total - coalesce((SELECT sum(charges.amount) ${chargesUpTo(start)}), 0)`;
}

function afterHorizon({ key, at }: { key: string; at: string }): string {
  return `${at} > coalesce((SELECT horizon FROM totals WHERE totals.key = ${key}), ${BEGINNING})`;
}

export function createTotals({ bulk, now }: Dialect): Totals {
  const read = bulk({ key: "text", window_ms: "bigint" }, ({ row, from }) => {
    const start = `${now} - ${row.window_ms}`;
    return `SELECT totals.key, ${totalAfter(start)}, totals.horizon, ${start},
      (SELECT max(at) FROM (SELECT charges.at ${chargesUpTo(start)} ORDER BY charges.at LIMIT ${MOST_PRUNED}) AS passed)
      ${from("totals")} WHERE totals.key = ${row.key}`;
  });

  const move = { key: "text", old: "bigint", horizon: "bigint" } as const;
  const moveHorizons = bulk(
    move,
    ({ row, from }) => `UPDATE totals SET total = ${totalAfter(row.horizon)}, horizon = ${row.horizon}
      ${from()} WHERE totals.key = ${row.key}`,
  );
  const deleteCharges = bulk(
    move,
    ({
      row,
      from,
    }) => `DELETE FROM charges WHERE (key, at) IN (SELECT passed.key, passed.at ${from("charges AS passed")}
      WHERE passed.key = ${row.key} AND passed.at > ${row.old} AND passed.at <= ${row.horizon})`,
  );

  const charge = { key: "text", at: "bigint", amount: "numeric" } as const;
  const addToTotals = bulk(
    charge,
    ({ row, from }) => `INSERT INTO totals (key, total, horizon) SELECT ${row.key}, sum(${row.amount}), ${BEGINNING}
      ${from()} WHERE ${row.at} IS NULL OR ${afterHorizon(row)} GROUP BY 1
      ON CONFLICT (key) DO UPDATE SET total = totals.total + excluded.total`,
  );
  const addCharges = bulk(
    charge,
    ({ row, from }) => `INSERT INTO charges (key, at, amount) SELECT ${row.key}, ${row.at}, ${row.amount}
      ${from()} WHERE ${afterHorizon(row)}
      ON CONFLICT (key, at) DO UPDATE SET amount = charges.amount + excluded.amount`,
  );

  return {
    read: (keys) => read(widestWindows(keys)),
    present: (found) =>
      new Map(
        (found as TotalValues[]).map(([key, total, horizon, start]) => [
          key,
          { total, horizon: Math.max(horizon, start ?? BEGINNING) },
        ]),
      ),
    prune(found) {
      const moves = (found as TotalValues[]).flatMap(([key, , old, , to]) => (to === null ? [] : [[key, old, to]]));
      return [moveHorizons(moves), deleteCharges(moves)];
    },
    charge(charges) {
      const sums = byKeyAndTime(charges);
      return [addToTotals(sums), addCharges(sums.filter(([, at]) => at !== null))];
    },
  };
}
