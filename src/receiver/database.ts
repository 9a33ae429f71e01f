/** The little that differs between SQLite and PostgreSQL. Each driver is loaded only by those who use it. */
import { mkdir } from "node:fs/promises";
import { dirname, resolve } from "node:path";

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
  const { default: Sqlite } = await import("better-sqlite3");
  await mkdir(dirname(path), { recursive: true });
  const database = new Sqlite(path, { timeout: TIMEOUT_MS });
  // Left alone, better-sqlite3 does not flush each commit to the log, and a power cut would forget an id.
  for (const setting of ["journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"]) database.pragma(setting);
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
    nowMs: "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)",
    async define(script) {
      await query(`SELECT pg_advisory_xact_lock(hashtext('counterfoil_receiver')); ${script}`, []);
    },
    query,
    close: () => pool.end(),
  };
}
