/** How a transaction starts. Its settings and locks end with it, so a pooler may hand the connection on. */
import { crc32 } from "node:zlib";
import type { WriteOptions } from "../database.js";

export const APPLICATION_NAME = "counterfoil";

/** The first halves of our advisory locks' keys. Arbitrary, and the same in every release. */
const GOVERNANCE_LOCK = 0x43_46_00_01;
const NAMED_LOCKS = 0x43_46_00_02;
/** The server's table of locks is small. Past this, a commit takes the governance lock alone, which covers them all. */
const MOST_LOCKS = 1000;

const SETTINGS = [
  // The URL may name another application, and stalled sessions are found by this name.
  `application_name = '${APPLICATION_NAME}'`,
  "statement_timeout = '4s'",
  "idle_in_transaction_session_timeout = '3s'",
  // Every query is written for an index and a nested loop. Statistics from when a table was empty must not undo that.
  "enable_seqscan = off",
  "enable_hashjoin = off",
  "enable_mergejoin = off",
  "jit = off",
]
  .map((setting) => `SET LOCAL ${setting};`)
  .join("");

export const BEGIN_READ = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;${SETTINGS}`;

// In READ COMMITTED, each statement after the locks sees all that their last holders wrote.
const BEGIN_WRITE = `BEGIN ISOLATION LEVEL READ COMMITTED;${SETTINGS}SET LOCAL lock_timeout = '3500ms';
  SELECT CASE WHEN current_setting('synchronous_commit') <> 'remote_apply'
    THEN set_config('synchronous_commit', 'on', true) END`;

/** Everyone locks in the same order, so no two commits wait for each other. Only numbers enter this text. */
export function beginWrite({ governance, locks = [] }: WriteOptions): string {
  if (governance === "exclusive" || (governance && locks.length > MOST_LOCKS && new Set(locks).size > MOST_LOCKS)) {
    return `${BEGIN_WRITE}, pg_advisory_xact_lock(${GOVERNANCE_LOCK}, 0)`;
  }
  const begin = governance ? `${BEGIN_WRITE}, pg_advisory_xact_lock_shared(${GOVERNANCE_LOCK}, 0)` : BEGIN_WRITE;
  if (locks.length === 0) return begin;
  const keys = Int32Array.from(new Set(locks), (name) => crc32(name)).sort();
  return `${begin}; SELECT count(pg_advisory_xact_lock(${NAMED_LOCKS}, key)) FROM unnest('{${keys}}'::int[]) AS key`;
}

/**
 * No time-out ends a session whose node froze halfway through sending a statement or taking an answer.
 * So a node that waited in vain for a lock ends such sessions of this product, which rolls them back.
 */
export const END_STALLED_SESSIONS = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND usename = current_user AND application_name = '${APPLICATION_NAME}'
  AND wait_event IN ('ClientRead', 'ClientWrite') AND xact_start < statement_timestamp() - interval '3s'`;
