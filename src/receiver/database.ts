/** The little that differs between SQLite and PostgreSQL. Each driver is loaded only by those who use it. */
import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Database as Sqlite } from "better-sqlite3";

type Value = string | number | null;

export interface Database {
  /** SQL for the time in milliseconds, on the one clock that all processes share. */
  nowMs: string;
  /** Runs statements without parameters, one process at a time. */
  define(script: string): Promise<void>;
  /** Runs one statement that returns rows, with parameters `$1`, `$2`, …. What it wrote is on disk when it resolves. */
  query<Row>(sql: string, values: Value[]): Promise<Row[]>;
  close(): Promise<void>;
}

/** Under the gateway's default of 10 s for a release, so that it hears a refusal instead of nothing. */
const TIMEOUT_MS = 5000;

export function openDatabase(location: string): Promise<Database> {
  if (/^postgres(ql)?:\/\//.test(location)) return openPostgres(location);
  if (!location || location === ":memory:" || location.includes("://")) {
    throw new TypeError(
      "database must be the path of a SQLite file or a postgres:// URL, so that it outlives a restart",
    );
  }
  return openSqlite(resolve(location));
}

async function openSqlite(path: string): Promise<Database> {
  const { default: Connection } = await import("better-sqlite3");
  await mkdir(dirname(path), { recursive: true });
  const database = new Connection(path, { timeout: TIMEOUT_MS });
  await useWriteAheadLog(database);
  // Left alone, better-sqlite3 does not flush each commit to the log, and a power cut would forget an id.
  database.exec("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON");
  return {
    nowMs: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
    async define(script) {
      database.transaction(() => database.exec(script)).immediate();
    },
    async query<Row>(sql: string, values: Value[]) {
      return database.prepare(sql).all(Object.fromEntries(values.map((value, index) => [index + 1, value]))) as Row[];
    },
    async close() {
      database.close();
    },
  };
}

/** When two processes switch a new file together, SQLite fails one at once instead of making it wait. */
async function useWriteAheadLog(database: Sqlite): Promise<void> {
  const deadline = performance.now() + TIMEOUT_MS;
  for (;;) {
    try {
      database.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if ((error as { code?: string }).code !== "SQLITE_BUSY" || performance.now() > deadline) throw error;
      await sleep(10);
    }
  }
}

/** Whatever the server's defaults are, and only for this transaction, so that it works behind PgBouncer. */
const BEGIN_DURABLY = `
  BEGIN ISOLATION LEVEL READ COMMITTED;
  SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`;

async function openPostgres(connectionString: string): Promise<Database> {
  const { default: pg } = await import("pg");
  const pool = new pg.Pool({ connectionString, connectionTimeoutMillis: TIMEOUT_MS, query_timeout: TIMEOUT_MS });
  // Unheard, a lost connection would end the process. The pool replaces it, and a statement under way rejects.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));

  async function query<Row>(sql: string, values: Value[]): Promise<Row[]> {
    const client = await pool.connect();
    try {
      await client.query(BEGIN_DURABLY);
      const { rows } = await client.query(sql, values);
      await client.query("COMMIT");
      client.release();
      return rows;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  return {
    nowMs: "CAST(floor(extract(epoch FROM clock_timestamp()) * 1000) AS BIGINT)",
    async define(script) {
      await query(`SELECT pg_advisory_xact_lock(hashtext('counterfoil_receiver')); ${script}`, []);
    },
    query,
    close: () => pool.end(),
  };
}
