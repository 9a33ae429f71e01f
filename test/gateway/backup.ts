import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { query } from "../support/postgres.js";

/** Returns the function that restores it: all of data/ with the node stopped, or PostgreSQL under the running node. */
export async function backUp(d, database) {
  if (database.startsWith("postgres:")) {
    const tables = await query(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
    const forEach = (sql) => tables.map(({ tablename }) => sql(tablename)).join(";");
    const lock = forEach((table) => `LOCK ${table} NOWAIT`);
    const alone = (sql) => expect.poll(() => query(database, `${lock}; ${sql}`).then(() => true)).toBe(true);
    await alone(`CREATE SCHEMA backup; ${forEach((table) => `CREATE TABLE backup.${table} AS TABLE ${table}`)}`);
    return () =>
      alone(
        forEach((table) => `DELETE FROM ${table}; INSERT INTO ${table} OVERRIDING SYSTEM VALUE TABLE backup.${table}`),
      );
  }
  const replace = async (to, from) => {
    await d.stop();
    rmSync(to, { recursive: true });
    cpSync(from, to, { recursive: true });
    await d.start();
  };
  const [data, backup] = [join(d.dir, "data"), mkdtempSync(join(d.dir, "backup-"))];
  await replace(backup, data);
  return () => replace(data, backup);
}
