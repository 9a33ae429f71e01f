/** Runs statements on one SQLite connection, synchronously and without ever waiting for a lock. */
import Sqlite from "better-sqlite3";
import { Conflict } from "../../gateway/ports/store.js";
import type { Rows, Statement, Step, Value } from "../database.js";

/** Earlier versions can lose commits when two connections write and checkpoint at the same instant. */
const OLDEST_SAFE_VERSION = "3.51.3";
const MOST_CACHED_STATEMENTS = 500;
const CONFLICT_CODE = /^SQLITE_CONSTRAINT_(UNIQUE|PRIMARYKEY|NOTNULL)$/;

/** Each is read back, because SQLite ignores a setting that it cannot apply. */
const SETTINGS = {
  // FULL. The library's default for WAL loses commits on power loss.
  synchronous: 2,
  fullfsync: 1,
  // Always on: an erasure cannot reach the copies that earlier updates left in free space.
  secure_delete: 1,
  // MEMORY, so that sorting writes no personal data to a temporary file.
  temp_store: 2,
  // In KiB.
  cache_size: -8_192,
  // In pages. A longer WAL lets a checkpoint write each hot page once for many commits.
  wal_autocheckpoint: 8192,
  journal_size_limit: 64 * 1024 * 1024,
};

interface Prepared {
  statement: Sqlite.Statement<Value[], Value[]>;
  /** For each `?`, the number of the placeholder that it stands for. */
  order: number[];
}

/** Another connection holds the lock. Nothing was written, so the same call can be made again. */
export function isBusy(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code.startsWith("SQLITE_BUSY");
}

export class SqliteExecutor {
  readonly #connection: Sqlite.Database;
  readonly #clock: () => number;
  readonly #prepared = new Map<string, Prepared>();

  /** `path` may be ":memory:". `clock` is the database's clock, in whole milliseconds since the epoch. */
  constructor(path: string, clock: () => number = Date.now) {
    this.#connection = new Sqlite(path, { timeout: 0 });
    this.#clock = clock;
    try {
      this.#configure();
    } catch (error) {
      this.close();
      throw error;
    }
  }

  get inTransaction(): boolean {
    return this.#connection.inTransaction;
  }

  read(steps: Step[]): Rows[] {
    return this.commit([{ sql: "BEGIN" }, ...steps]).slice(1);
  }

  write(steps: Step[]): Rows[] {
    const results = this.begin(steps);
    this.commit([]);
    return results;
  }

  /** Takes the write lock and leaves the transaction open, for `commit` or `rollback` to end. */
  begin(steps: Step[]): Rows[] {
    this.#run([{ sql: "BEGIN IMMEDIATE" }]);
    return this.#run(steps);
  }

  commit(steps: Step[]): Rows[] {
    return this.#run([...steps, { sql: "COMMIT" }]).slice(0, -1);
  }

  rollback(): void {
    if (this.inTransaction) this.#connection.exec("ROLLBACK");
  }

  /** Empties the WAL, which keeps old copies of pages. False if another connection or a full disk is in the way. */
  truncateWal(): boolean {
    try {
      return this.#connection.pragma("wal_checkpoint(TRUNCATE)", { simple: true }) === 0;
    } catch {
      return false;
    }
  }

  close(): void {
    this.#connection.close();
  }

  #configure(): void {
    const version = String(this.#connection.prepare("SELECT sqlite_version()").pluck().get());
    if (version.localeCompare(OLDEST_SAFE_VERSION, "en", { numeric: true }) < 0 || version === "3.52.0") {
      throw new Error(`SQLite ${version} can lose commits. Reinstall better-sqlite3 with the SQLite that it bundles.`);
    }
    const settings = { journal_mode: this.#connection.memory ? "memory" : "wal", ...SETTINGS };
    for (const [name, value] of Object.entries(settings)) {
      this.#connection.pragma(`${name} = ${value}`);
      const actual = this.#connection.pragma(name, { simple: true });
      if (actual !== value) throw new Error(`SQLite kept ${name} at ${actual}, and it must be ${value}.`);
    }
  }

  #run(steps: Step[]): Rows[] {
    const now = this.#clock();
    try {
      return steps.map((step) => (step ? this.#execute(step, now) : []));
    } catch (error) {
      this.rollback();
      throw error instanceof Sqlite.SqliteError && CONFLICT_CODE.test(error.code) ? new Conflict(error.message) : error;
    }
  }

  #execute({ sql, values = [], stride = values.length }: Statement, now: number): Rows {
    const { statement, order } = this.#prepare(sql);
    const rows: Rows = [];
    let offset = 0;
    do {
      const bound = order.map((number) => (number === 0 ? now : (values[offset + number - 1] as Value)));
      if (statement.reader) for (const row of statement.all(...bound)) rows.push(row);
      else statement.run(...bound);
      offset += stride;
    } while (offset < values.length);
    return rows;
  }

  #prepare(sql: string): Prepared {
    const cached = this.#prepared.get(sql);
    if (cached) return cached;
    // The library binds numbered placeholders only from an object, which is much slower than a list.
    const order = [...sql.matchAll(/\$(\d+)/g)].map(([, number]) => Number(number));
    const statement = this.#connection.prepare<Value[], Value[]>(sql.replace(/\$\d+/g, "?"));
    if (statement.reader) statement.raw();
    if (this.#prepared.size >= MOST_CACHED_STATEMENTS) this.#prepared.clear();
    this.#prepared.set(sql, { statement, order });
    return { statement, order };
  }
}
