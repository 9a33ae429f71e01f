/** Answering for a transaction that already exists, after waiting for it where that helps. */
import { GatewayError } from "../../api/errors.js";
import type { TransactionAnswer } from "../../api/views.js";
import type { Caller } from "../../evidence/governance-documents.js";
import { hasOutcome, isInFlight, type Standing } from "../../evidence/lifecycle.js";
import { isOwn, loadFor } from "../access.js";
import type { Context } from "../context.js";
import type { StoredTransaction } from "../ports/store.js";
import { answerOf } from "../reading/answers.js";
import { standingOf } from "../transactions/documents.js";
import { type Application, intentUnavailable } from "./application.js";

/** This node's own writes wake a waiter at once. Polling is for those of other nodes. */
const FIRST_POLL_MS = 10;
const SLOWEST_POLL_MS = 250;
/** How long a record is taken to be with a remote signer, rather than stuck. */
const SIGNING_GRACE_MS = 3_000;

export function loadRetried({ commits }: Context, id: string): Promise<StoredTransaction | undefined> {
  return commits.load(id).catch(({ cause }: GatewayError) => Promise.reject(intentUnavailable(cause)));
}

export function answerRetry(context: Context, caller: Caller, application: Application): Promise<TransactionAnswer> {
  const { id, transactionHash } = application;
  const load = async (): Promise<StoredTransaction> => {
    const stored = await loadRetried(context, id);
    if (stored && isOwn(caller, stored) && stored.transactionHash === transactionHash) return stored;
    throw new GatewayError(
      "TRANSACTION_ID_REUSED",
      `The id ${id} belongs to a request with other content or another caller.`,
    );
  };
  return answerOnce(context, id, load, (standing, now) => !isInFlight(standing) && !isBeingSigned(standing, now));
}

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

function isBeingSigned({ state, since }: Standing, now: number): boolean {
  return state === "RELEASED" && now < since + SIGNING_GRACE_MS;
}

async function answerOnce(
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
