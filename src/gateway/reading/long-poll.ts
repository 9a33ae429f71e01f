/** Holding an answer back until it is worth telling. */
import type { TransactionAnswer } from "../../api/views.js";
import type { Caller } from "../../evidence/governance-documents.js";
import { hasOutcome, type Standing } from "../../evidence/lifecycle.js";
import { loadFor } from "../access.js";
import type { Context } from "../context.js";
import type { StoredTransaction } from "../ports/store.js";
import { standingOf } from "../transactions/documents.js";
import { answerOf } from "./answers.js";

/** This node's own writes wake a waiter at once. Polling is for those of other nodes. */
const FIRST_POLL_MS = 10;
const SLOWEST_POLL_MS = 250;
/** How long a record is taken to be with a remote signer, rather than stuck. */
const SIGNING_GRACE_MS = 3_000;

/** Holds the answer for up to `waitMs` while the transaction is PENDING or UNKNOWN. */
export function readTransaction(
  context: Context,
  reader: Caller,
  id: string,
  waitMs = 0,
  readerLeft?: AbortSignal,
): Promise<TransactionAnswer> {
  const until = context.clock.monotonic() + waitMs;
  const isWorthTelling = (standing: Standing, now: number): boolean =>
    (hasOutcome(standing) && !isBeingSigned(standing, now)) ||
    context.clock.monotonic() >= until ||
    !!readerLeft?.aborted;
  return answerOnce(context, id, () => loadFor(context, reader, id), isWorthTelling);
}

export function isBeingSigned({ state, since }: Standing, now: number): boolean {
  return state === "RELEASED" && now < since + SIGNING_GRACE_MS;
}

export async function answerOnce(
  context: Context,
  id: string,
  load: () => Promise<StoredTransaction>,
  isWorthTelling: (standing: Standing, now: number) => boolean,
): Promise<TransactionAnswer> {
  const { commits, background, time } = context;
  let wake: (() => void) | undefined;
  const unwatch = commits.watch(id, () => wake?.());
  try {
    for (let pollMs = FIRST_POLL_MS; ; pollMs = Math.min(pollMs * 2, SLOWEST_POLL_MS)) {
      const stored = await load();
      const now = time.now();
      if (background.draining || isWorthTelling(standingOf(stored, now), now)) return answerOf(context, stored);
      await background.sleep(pollMs, (wakeEarly) => {
        wake = wakeEarly;
      });
    }
  } finally {
    unwatch();
  }
}
