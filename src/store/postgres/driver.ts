/** PostgreSQL through a pool of pipelined connections: a list of statements costs one round trip. */
import pg from "pg";
import { Conflict } from "../../gateway/ports/store.js";
import type { Database, Rows, Statement, Step } from "../database.js";
import { APPLICATION_NAME, BEGIN_READ, beginWrite, END_STALLED_SESSIONS } from "./begin.js";
import { postgresDialect } from "./dialect.js";
import { escapeValue, unescapeText } from "./text.js";

/** Longer than the server's own time-outs, so it ends only a connection that has gone silent. */
const DEADLINE_MS = 5000;
const POOL_SIZE = 10;

const UNIQUE_VIOLATION = "23505";
const NOT_NULL_VIOLATION = "23502";
const LOCK_NOT_AVAILABLE = "55P03";
const QUERY_CANCELED = "57014";

const { INT2, INT4, INT8, NUMERIC } = pg.types.builtins;
const NUMBER_TYPES = new Set<number>([INT2, INT4, INT8, NUMERIC]);
const types = { getTypeParser: (type: number) => (NUMBER_TYPES.has(type) ? Number : unescapeText) };

const COMMIT: Statement = { sql: "COMMIT" };

/** Keeps the message alone: the library's errors can carry a row's values, or the URL with its password. */
function storeError(error: unknown): Error {
  const { message, code } = error as NodeJS.ErrnoException;
  if (code === UNIQUE_VIOLATION || code === NOT_NULL_VIOLATION) return new Conflict(message);
  return Object.assign(new Error(`PostgreSQL: ${message || code}`), { code });
}

/** One transaction's use of a connection. */
class Lease {
  readonly #client: pg.PoolClient;
  #ended = false;

  constructor(client: pg.PoolClient) {
    this.#client = client;
  }

  /** Sends all the steps in one write, and waits for every answer. */
  async send(steps: Step[]): Promise<Rows[]> {
    const { stream } = this.#client.connection;
    const deadline = setTimeout(() => stream.destroy(new Error(`no answer within ${DEADLINE_MS} ms`)), DEADLINE_MS);
    stream.cork();
    const answers = Promise.allSettled(steps.map((step) => step && this.#query(step)));
    stream.uncork();
    const settled = await answers;
    clearTimeout(deadline);
    return settled.map((answer) => {
      if (answer.status === "rejected") throw storeError(answer.reason);
      return answer.value ?? [];
    });
  }

  /** A connection whose transaction may still be open is closed, which rolls it back. */
  release(): void {
    if (!this.#ended) this.#client.connection.stream.destroy();
    this.#client.release(!this.#ended);
  }

  async #query(statement: Statement): Promise<Rows> {
    const { sql, values, packed } = statement;
    const result = await this.#client.query({
      text: sql,
      values: packed ? values : values?.map(escapeValue),
      rowMode: "array",
    });
    if (statement === COMMIT) {
      this.#ended = true;
      if (result.command !== "COMMIT") throw new Error("the transaction was rolled back");
    }
    return result.rows;
  }
}

export function openPostgres(url: string): Database {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: APPLICATION_NAME,
    pipeline: true,
    max: POOL_SIZE,
    connectionTimeoutMillis: DEADLINE_MS,
    allowExitOnIdle: true,
    types,
  });
  // A broken connection fails its own queries and leaves the pool. Unheard, its event would end the process.
  pool.on("error", () => {});
  pool.on("connect", (client) => client.on("error", () => {}));
  let closing: Promise<void> | undefined;

  async function withLease<T>(use: (lease: Lease) => Promise<T>): Promise<T> {
    let lease: Lease;
    try {
      lease = new Lease(await pool.connect());
    } catch (error) {
      throw storeError(error);
    }
    try {
      return await use(lease);
    } finally {
      lease.release();
    }
  }

  async function transact(begin: string, steps: Step[]): Promise<Rows[]> {
    return (await withLease((lease) => lease.send([{ sql: begin }, ...steps, COMMIT]))).slice(1, -1);
  }

  async function freeLocks(error: NodeJS.ErrnoException): Promise<never> {
    if (error.code === LOCK_NOT_AVAILABLE || error.code === QUERY_CANCELED) {
      // If this fails too, the next commit that waits in vain tries again.
      await transact(BEGIN_READ, [{ sql: END_STALLED_SESSIONS }]).catch(() => {});
    }
    throw error;
  }

  return {
    dialect: postgresDialect,
    read: (steps) => transact(BEGIN_READ, steps),
    write: (steps, options = {}) => transact(beginWrite(options), steps).catch(freeLocks),
    session: (first, next, options) =>
      withLease(async (lease) => {
        const results = await lease.send([{ sql: beginWrite(options) }, ...first]);
        await lease.send([...next(results.slice(1)).steps, COMMIT]);
      }).catch(freeLocks),
    close() {
      closing ??= pool.end();
      return closing;
    },
  };
}
