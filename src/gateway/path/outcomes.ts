/** Turns what a target said, at once, late or to a probe, into documents. */
import { causeOf, GatewayError } from "../../api/errors.js";
import type { TransactionAnswer } from "../../api/views.js";
import type { TargetReport } from "../../evidence/documents.js";
import { isOpen, type Standing, type TransactionDocument, takesFindings } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { Answer, ProbeOutcome, ReleaseOutcome } from "../ports/connector.js";
import type { StoredTransaction } from "../ports/store.js";
import { answerOf, unstoredAnswer } from "../reading/answers.js";
import { iso } from "../timing/database-time.js";
import { amend, type Plan } from "../transactions/amend.js";
import {
  entriesOf,
  entryOf,
  heading,
  notice,
  referenceFor,
  releaseOf,
  transactionOf,
} from "../transactions/documents.js";

export interface News {
  outcome: ReleaseOutcome | ProbeOutcome;
  source: "RELEASE" | "LATE_ANSWER" | "PROBE";
  at: number;
}

/** Commit two. If the store is down, the caller is told so, and the outcome is held until it returns. */
export async function recordOutcome(
  context: Context,
  released: StoredTransaction,
  outcome: ReleaseOutcome,
  source: "RELEASE" | "LATE_ANSWER",
): Promise<TransactionAnswer> {
  const news: News = { outcome, source, at: context.time.now() };
  const plan: Plan = (stored, standing, now) => ({ documents: documentsFor(context, stored, standing, news, now) });
  try {
    return answerOf(context, await amend(context, released, plan));
  } catch (error) {
    const providerReference = "providerReference" in outcome ? outcome.providerReference : undefined;
    const fields = { businessTransactionId: released.id, executionStatus: outcome.status, providerReference };
    const reason = causeOf(error);
    context.logger.fatal({ ...fields, reason }, "execution_answer_not_saved");
    // A restore can take the intent away, and then there is nothing to add the answer to.
    const gone = (failure: unknown): boolean =>
      failure instanceof GatewayError && failure.code === "TRANSACTION_NOT_FOUND";
    const write = (): Promise<unknown> =>
      amend(context, released, plan).catch((failure) => {
        if (!gone(failure)) throw failure;
        context.logger.fatal(fields, "execution_intent_lost");
      });
    context.background.hold(write, fields);
    return unstoredAnswer(released.id, outcome.status, providerReference);
  }
}

export function recordLateAnswer(
  context: Context,
  released: StoredTransaction,
  late: Promise<Answer | undefined>,
): void {
  const { background } = context;
  const recorded = background
    .linger(late)
    .then((answer) => answer && recordOutcome(context, released, answer, "LATE_ANSWER"));
  background.detach(recorded, "late_answer_not_recorded", { businessTransactionId: released.id });
}

/** Says nothing twice, so it is safe to run again after a commit whose acknowledgement was lost. */
export function documentsFor(
  context: Context,
  stored: StoredTransaction,
  standing: Standing,
  { outcome, source, at }: News,
  now: number,
): TransactionDocument[] {
  const release = releaseOf(stored);
  if (!release || outcome.status === "NOT_SEEN") return [];
  if (outcome.status === "UNKNOWN") {
    const isNews = source === "RELEASE" && standing.state === "PREPARED";
    return isNews ? [notice(stored, "CALL_BROKE", outcome.reason, now)] : [];
  }

  if (isOpen(standing)) {
    if (outcome.status === "NOT_EXECUTED") {
      const reason = outcome.reason ?? "The receiver has not done the work, and has made sure that it never will.";
      return [notice(stored, "NOT_RELEASED", reason, now)];
    }
    const record = draft("trust-record", {
      trustRecordId: context.random.uuid(),
      businessTransactionId: stored.id,
      transaction: transactionOf(stored),
      decision: release.decision,
      authorization: release.authorization,
      intentHash: release.intent.hash,
      execution: {
        status: outcome.status,
        ...reportOf(outcome, at),
        connector: stored.connector as string,
        reference: referenceFor(context.origin, stored.id),
        answeredAt: iso(at),
        finalizationMode: source === "RELEASE" ? "INLINE" : "RECONCILED",
      },
      createdAt: iso(now),
    });
    return [record];
  }

  // "Pending" unsettles nothing. Proof that agrees is news only where we had just a person's word.
  const isNews = outcome.status !== standing.executionStatus || standing.byPerson;
  if (source === "PROBE" && standing.byPerson && outcome.status === overruledStatus(stored, standing)) return [];
  if (outcome.status === "PENDING" || !isNews || !takesFindings(standing)) return [];
  const finding = draft("finding", {
    ...heading("finding", stored.id, now),
    intentHash: release.intent.hash,
    status: outcome.status,
    source: source === "PROBE" ? "PROBE" : "LATE_ANSWER",
    ...reportOf(outcome, at),
  });
  return [finding];
}

/** What the target had said when a person said otherwise. Hearing it again is no reason to undo their correction. */
function overruledStatus(stored: StoredTransaction, { executionStatus }: Standing): string | undefined {
  const found = entriesOf(stored, "finding").findLast(({ content }) => content.source !== "PERSON");
  const { status } = found?.content ?? entryOf(stored, "trust-record")?.content.execution ?? {};
  return status === executionStatus ? undefined : status;
}

function reportOf({ providerReference, result, reason, watchForMs }: Answer<string>, at: number): TargetReport {
  return { providerReference, result, reason, watchUntil: watchForMs === undefined ? undefined : iso(at + watchForMs) };
}
