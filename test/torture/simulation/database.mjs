/**
 * The real store's SQL on real SQLite, behind a driver that delays and fails. A session's reads and its commit are
 * apart in time, under one writer's lock as in SQLite, or under just the locks that it names as in PostgreSQL.
 */
import { simulated } from "./process.mjs";

const EPOCH = Date.UTC(2030, 0, 1);
/** In the order that the PostgreSQL driver gives them, and shorter. */
const IDLE_SESSION_MS = 300;
const LOCK_WAIT_MS = 350;
const SILENCE_MS = 500;
const NOT_DATA = ["counterfoil_migrations", "sequence"];

const FAILS_BEFORE_COMMIT = { "error before commit": 1, deadlock: 100, "half-open before commit": SILENCE_MS };
const FAILS_AFTER_COMMIT = { "commit reports an error": 1, "half-open after commit": SILENCE_MS };

/** One connection serves run after run, because preparing its statements costs more than a run does. */
const engines = new Map();

export class Database {
  /** How far its clock has jumped. */
  offsetMs = 0;
  #world;
  #engine;
  #holders = new Set();
  #waiters = new Set();
  #downUntil = 0;
  #fullUntil = 0;
  #restarts = 0;

  constructor(world) {
    this.#world = world;
  }

  /** Leaves it migrated and empty, using no time and no chance, so that a run is the same whatever ran before. */
  async open() {
    const { product } = this.#world;
    this.#engine = engines.get(product) ?? {};
    this.#engine.user = this;
    if (!engines.has(product)) await migrate(product, this.#engine);
    engines.set(product, this.#engine);
    this.load({});
    this.#engine.executor.write([{ sql: "UPDATE sequence SET last = 0" }]);
  }

  now() {
    return Math.floor(EPOCH + this.#world.scheduler.now + this.offsetMs);
  }

  /** Looks inside, in no time and with no fault. */
  query(sql) {
    return this.#engine.executor.read([{ sql }])[0];
  }

  dump() {
    return Object.fromEntries(this.#tables().map((table) => [table, this.query(`SELECT * FROM ${table}`)]));
  }

  load(dump) {
    const steps = this.#tables().flatMap((table) => [
      { sql: `DELETE FROM ${table}` },
      ...(dump[table] ?? []).map((values) => {
        return { sql: `INSERT INTO ${table} VALUES (${values.map((_, index) => `$${index + 1}`)})`, values };
      }),
    ]);
    this.#engine.executor.write(steps);
  }

  /** Whatever was under way and not committed fails. */
  restart(downMs) {
    this.#restarts++;
    this.#downUntil = Math.max(this.#downUntil, this.#world.scheduler.now + downMs);
  }

  /** `nameOfCall` says which of the store's methods is calling. */
  driverFor(process, nameOfCall) {
    const { product, namedLocks } = this.#world;
    const { sqliteDialect } = product;
    const write = (first, next, options = {}) =>
      process.call("write", nameOfCall(), (fault, reply) =>
        this.#write(process, { first, next, options }, fault, reply),
      );
    return {
      dialect: namedLocks
        ? { ...sqliteDialect, nextSeq: (nth) => `(SELECT last FROM sequence) + ${nth}` }
        : sqliteDialect,
      read: (steps) => process.call("read", nameOfCall(), (fault, reply) => this.#read(steps, fault, reply)),
      write: (steps, options) => write(steps, undefined, options),
      session: write,
      close: async () => {},
    };
  }

  #tables() {
    const names = this.query("SELECT name FROM sqlite_schema WHERE type = 'table'").flat();
    return names.filter((name) => !NOT_DATA.includes(name));
  }

  #lag() {
    const { chance } = this.#world;
    return chance.odds(0.03) ? chance.between(5, 60) : chance.between(0.2, 3);
  }

  #isDown() {
    return this.#world.scheduler.now < this.#downUntil;
  }

  #read(steps, fault, reply) {
    if (fault === "read fails") return reply(1, simulated(fault));
    if (fault === "read is half-open") return reply(SILENCE_MS, simulated(fault));
    this.#world.scheduler.after(this.#lag(), () => {
      reply(this.#lag(), this.#isDown() ? simulated("the database is down") : this.#engine.executor.read(steps));
    });
  }

  #write(process, { first, next, options }, fault, reply) {
    const { scheduler, chance, namedLocks } = this.#world;
    const { executor } = this.#engine;
    if (fault === "cannot begin" || this.#isDown()) return reply(1, simulated("the database cannot be reached"));
    if (fault === "disk full") this.#fullUntil = scheduler.now + chance.between(50, 400);
    const restarts = this.#restarts;
    // A session that starts with a write holds that row's lock. Its write is made again with the commit.
    const startsWithWrite = next && first.some((step) => step && !step.sql.startsWith("SELECT"));
    const names = [...(options.locks ?? []), ...(startsWithWrite ? ["row"] : []), ...(namedLocks ? [] : ["writer"])];
    const locks = { governance: options.governance, names };
    const end = (delayMs, result) => {
      this.#unlock(locks);
      reply(delayMs, result);
    };

    const commit = (steps) => {
      if (!this.#holders.has(locks) || restarts !== this.#restarts) return end(1, simulated("the session was ended"));
      if (scheduler.now < this.#fullUntil) return end(1, simulated("disk full"));
      if (fault in FAILS_BEFORE_COMMIT) return end(FAILS_BEFORE_COMMIT[fault], simulated(fault));
      const result = attempt(() => executor.write(steps));
      if (fault in FAILS_AFTER_COMMIT) end(FAILS_AFTER_COMMIT[fault], simulated(fault));
      else end(this.#lag(), result);
    };
    const send = (action) => {
      const late = fault === "commit lands after its error";
      if (late) reply(1, simulated(fault));
      scheduler.after(late ? chance.between(20, IDLE_SESSION_MS) : this.#lag(), action);
    };
    const begin = () => {
      const results = attempt(() => executor.begin(first));
      if (results instanceof Error) return end(1, results);
      executor.rollback();
      if (namedLocks) executor.write([{ sql: "UPDATE sequence SET last = last + 256" }]);
      scheduler.after(IDLE_SESSION_MS, () => this.#unlock(locks));
      if (fault === "paused holding locks") process.pause();
      process.after(this.#lag(), () => {
        const decided = attempt(() => next(results));
        if (decided instanceof Error) end(1, decided);
        else send(() => commit([...(startsWithWrite ? first : []), ...decided.steps]));
      });
    };

    const giveUp = () => reply(1, simulated("a lock was held too long"));
    if (next) scheduler.after(this.#lag(), () => this.#lock(locks, begin, giveUp));
    else send(() => this.#lock(locks, () => commit(first), giveUp));
  }

  #lock(locks, proceed, giveUp) {
    const waiter = { locks, proceed };
    this.#waiters.add(waiter);
    this.#grant();
    if (!this.#waiters.has(waiter)) return;
    this.#world.scheduler.after(LOCK_WAIT_MS, () => this.#waiters.delete(waiter) && giveUp());
  }

  #unlock(locks) {
    if (this.#holders.delete(locks)) this.#grant();
  }

  #grant() {
    for (const waiter of this.#waiters) {
      if ([...this.#holders].some((held) => excludes(held, waiter.locks))) continue;
      this.#waiters.delete(waiter);
      this.#holders.add(waiter.locks);
      this.#world.scheduler.after(0, waiter.proceed);
    }
  }
}

function excludes(one, other) {
  const modes = [one.governance, other.governance];
  return (modes.every(Boolean) && modes.includes("exclusive")) || one.names.some((name) => other.names.includes(name));
}

function attempt(action) {
  try {
    return action();
  } catch (error) {
    return error;
  }
}

function migrate({ SqliteExecutor, createStore, sqliteDialect }, engine) {
  const executor = new SqliteExecutor(":memory:", () => engine.user.now());
  engine.executor = executor;
  executor.write([{ sql: "CREATE TABLE sequence AS SELECT 0 AS last" }]);
  return createStore({
    dialect: sqliteDialect,
    read: async (steps) => executor.read(steps),
    session: async (first, next) => executor.commit(next(executor.begin(first)).steps),
  }).migrate();
}
