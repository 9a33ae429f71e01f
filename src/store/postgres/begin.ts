/** How a transaction starts. Its settings and locks end with it, so a pooler may hand the connection on. */
import { crc32 } from "node:zlib";
import type { Statement, WriteOptions } from "../database.js";

export const APPLICATION_NAME = "counterfoil";

/** The first halves of our advisory locks' keys. Arbitrary, and the same in every release. */
const GOVERNANCE_LOCK = 0x43_46_00_01;
const NAMED_LOCKS = 0x43_46_00_02;
/** The server's table of locks is small. Past this, a commit takes the governance lock alone, which covers them all. */
const MOST_LOCKS = 1000;

const SETTINGS = {
  // The URL may name another application, and stalled sessions are found by this name.
  application_name: `'${APPLICATION_NAME}'`,
  statement_timeout: "'4s'",
  idle_in_transaction_session_timeout: "'3s'",
  // Every query is written for an index and a nested loop. Statistics from when a table was empty must not undo that.
  enable_seqscan: "'off'",
  enable_hashjoin: "'off'",
  enable_mergejoin: "'off'",
  jit: "'off'",
};

const WRITE_SETTINGS = {
  ...SETTINGS,
  lock_timeout: "'3500ms'",
  plan_cache_mode: "'force_generic_plan'",
  synchronous_commit:
    "CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END",
};

function setLocally(settings: Record<string, string>): Statement {
  const calls = Object.entries(settings).map(([name, value]) => `set_config('${name}', ${value}, true)`);
  return { sql: `SELECT num_nulls(${calls.join(", ")})` };
}

export const BEGIN_READ: Statement[] = [
  { sql: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" },
  setLocally(SETTINGS),
];

// In READ COMMITTED, each statement after the locks sees all that their last holders wrote.
const BEGIN_WRITE: Statement[] = [{ sql: "BEGIN ISOLATION LEVEL READ COMMITTED" }, setLocally(WRITE_SETTINGS)];
const LOCK_GOVERNANCE = { sql: `SELECT pg_advisory_xact_lock(${GOVERNANCE_LOCK}, 0)` };
const SHARE_GOVERNANCE = { sql: `SELECT pg_advisory_xact_lock_shared(${GOVERNANCE_LOCK}, 0)` };
const LOCK_NAMES = `SELECT count(pg_advisory_xact_lock(${NAMED_LOCKS}, key)) FROM unnest($1::int[]) AS key`;

/** Everyone locks in the same order, so no two commits wait for each other. */
export function beginWrite({ governance, locks = [] }: WriteOptions): Statement[] {
  const keys = Int32Array.from(new Set(locks), (name) => crc32(name)).sort();
  if (governance === "exclusive" || (governance && keys.length > MOST_LOCKS)) return [...BEGIN_WRITE, LOCK_GOVERNANCE];
  const begin = governance ? [...BEGIN_WRITE, SHARE_GOVERNANCE] : BEGIN_WRITE;
  return keys.length === 0 ? begin : [...begin, { sql: LOCK_NAMES, values: [`{${keys}}`] }];
}

/**
 * No time-out ends a session whose node froze halfway through sending a statement or taking an answer.
 * So a node that waited in vain for a lock ends such sessions of this product, which rolls them back.
 */
export const END_STALLED_SESSIONS = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND usename = current_user AND application_name = '${APPLICATION_NAME}'
  AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start < statement_timestamp() - interval '3s'`;
