/** Counts of rows by hour, tenant and status. A commit only notes its changes, so requests share no hot row. */
import type { ExecutionStatus } from "../evidence/documents.js";
import type { Transactions, Write } from "../gateway/ports/store.js";
import { bulkInsert, type Database, type Dialect, type Step, select } from "./database.js";

const HOUR_MS = 3_600_000;
const NO_TENANT = "";

export type TallyChange = [hour: number, tenant: string, status: ExecutionStatus, count: number];

function hourOf(time: number): number {
  return Math.floor(time / HOUR_MS) * HOUR_MS;
}

function merged(changes: TallyChange[]): TallyChange[] {
  const sums = new Map<string, TallyChange>();
  for (const [hour, tenant, status, count] of changes) {
    const name = `${hour} ${status} ${tenant}`;
    sums.set(name, [hour, tenant, status, count + (sums.get(name)?.[3] ?? 0)]);
  }
  return [...sums.values()].filter(([, , , count]) => count !== 0);
}

export function tallyChanges(writes: Write[]): TallyChange[] {
  const changes: TallyChange[] = [];
  for (const { before, row } of writes) {
    const hour = hourOf(row.createdAt);
    const tenant = row.tenant ?? NO_TENANT;
    changes.push([hour, tenant, row.status, 1]);
    if (before) changes.push([hour, tenant, before.status, -1]);
  }
  return merged(changes);
}

export function tallyWriter(dialect: Dialect): (changes: TallyChange[]) => Step {
  const add = bulkInsert(
    dialect,
    "tallies",
    { hour: "bigint", tenant: "text", status: "text", count: "bigint" },
    "ON CONFLICT (hour, tenant, status) DO UPDATE SET count = tallies.count + excluded.count",
  );
  return (changes) => add(merged(changes));
}

export async function readTallies(
  database: Database,
  from: number,
  tenant?: string,
): ReturnType<Transactions["tallies"]> {
  const rows = await select<[number, ExecutionStatus, number]>(database, {
    sql: `SELECT hour, status, sum(count) FROM tallies WHERE hour >= $1 AND tenant = coalesce($2, tenant)
      GROUP BY hour, status HAVING sum(count) > 0 ORDER BY hour, status`,
    values: [hourOf(from), tenant ?? null],
  });
  return rows.map(([hour, status, count]) => ({ hour, status, count }));
}
