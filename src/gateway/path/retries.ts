/** Answering a request whose id is taken, after waiting for a first attempt that is still in flight. */
import { GatewayError } from "../../api/errors.js";
import type { TransactionAnswer } from "../../api/views.js";
import type { Caller } from "../../evidence/governance-documents.js";
import { isInFlight } from "../../evidence/lifecycle.js";
import { isOwn } from "../access.js";
import type { Context } from "../context.js";
import type { StoredTransaction } from "../ports/store.js";
import { answerOnce, isBeingSigned } from "../reading/long-poll.js";
import { type Application, intentUnavailable } from "./application.js";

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
