/** PostgreSQL through a pool of connections. A list of statements costs one round trip. */
import pg from "pg";
import { Conflict } from "../../gateway/ports/store.js";
import type { Database, Rows, Statement, Step } from "../database.js";
import { APPLICATION_NAME, BEGIN_READ, beginWrite, END_STALLED_SESSIONS } from "./begin.js";
import { postgresDialect } from "./dialect.js";
import { type Prepared, Trip } from "./trip.js";

/** Longer than the server's own time-outs, so it ends only a connection that has gone silent. */
const DEADLINE_MS = 5000;
const POOL_SIZE = 10;

const UNIQUE_VIOLATION = "23505";
const NOT_NULL_VIOLATION = "23502";
const LOCK_NOT_AVAILABLE = "55P03";
const QUERY_CANCELED = "57014";

const COMMIT: Statement = { sql: "COMMIT" };
const SERVER_PID: Statement = { sql: "SELECT pg_backend_pid()" };

/** Keeps the message alone: the library's errors can carry a row's values, or the URL with its password. */
function storeError(error: unknown): Error {
  const { message, code } = error as NodeJS.ErrnoException;
  if (code === UNIQUE_VIOLATION || code === NOT_NULL_VIOLATION) return new Conflict(message);
  return Object.assign(new Error(`PostgreSQL: ${message || code}`), { code });
}

/** Null for a connection through a pooler, which may give each transaction another server. */
const preparedOn = new WeakMap<pg.PoolClient, Prepared | null>();

/** One transaction's use of a connection. */
class Lease {
  readonly #client: pg.PoolClient;
  #ended = false;

  constructor(client: pg.PoolClient) {
    this.#client = client;
  }

  /** Resolves to the results of `steps` alone. */
  async send(begin: Statement[], steps: Step[], { commit = false } = {}): Promise<Rows[]> {
    const client = this.#client;
    const prepared = preparedOn.get(client);
    const statements = [...begin, ...steps.filter((step) => step !== undefined), ...(commit ? [COMMIT] : [])];
    if (prepared === undefined) statements.splice(1, 0, SERVER_PID);
    // Parsing and planning take most of a lone request's time. A search is planned afresh, for its values.
    const isSearch = ({ packed, values }: Statement): boolean => begin === BEGIN_READ && !packed && !!values;
    const trip = new Trip(statements, (statement) => (prepared && !isSearch(statement) ? prepared : undefined));

    const { stream } = client.connection;
    const deadline = setTimeout(() => stream.destroy(new Error(`no answer within ${DEADLINE_MS} ms`)), DEADLINE_MS);
    const results = await client
      .query(trip)
      .results.catch((error) => Promise.reject(storeError(error)))
      .finally(() => clearTimeout(deadline));
    this.#ended = commit;

    if (prepared === undefined) {
      // A pooler greets its clients with a process id of its own making.
      const isDirect = results.splice(1, 1)[0]?.[0]?.[0] === (client as { processID?: number }).processID;
      preparedOn.set(client, isDirect ? new Map() : null);
    }
    let next = begin.length;
    return steps.map((step) => (step ? (results[next++] as Rows) : []));
  }

  /** A connection whose transaction may still be open is closed, which rolls it back. */
  release(): void {
    if (!this.#ended) this.#client.connection.stream.destroy();
    this.#client.release(!this.#ended);
  }
}

export function openPostgres(url: string): Database {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: APPLICATION_NAME,
    max: POOL_SIZE,
    connectionTimeoutMillis: DEADLINE_MS,
    allowExitOnIdle: true,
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

  function transact(begin: Statement[], steps: Step[]): Promise<Rows[]> {
    return withLease((lease) => lease.send(begin, steps, { commit: true }));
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
        const results = await lease.send(beginWrite(options), first);
        await lease.send([], next(results).steps, { commit: true });
      }).catch(freeLocks),
    close() {
      closing ??= pool.end();
      return closing;
    },
  };
}
