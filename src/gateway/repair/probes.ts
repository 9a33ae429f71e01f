/** Asking a target what became of a release. A probe only reads, or fences: it never sends the action. */

import type { Context } from "../context.js";
import { documentsFor, type News } from "../path/outcomes.js";
import type { Connector, ProbeOutcome, ProbeSubject } from "../ports/connector.js";
import type { StoredTransaction } from "../ports/store.js";
import { amend } from "../transactions/amend.js";
import { orderFor, providerReferenceOf, releaseOf, transactionOf } from "../transactions/documents.js";

/** Undefined unless this node has a connector that can ask the destination to which it was sent. */
export function probeSubjectOf(context: Context, stored: StoredTransaction): ProbeSubject | undefined {
  const release = releaseOf(stored);
  if (!release || !context.connectors.get(stored.connector as string)?.canProbe(release.destination)) return undefined;
  return {
    ...orderFor(context.origin, transactionOf(stored), release.authorization),
    destination: release.destination,
    providerReference: providerReferenceOf(stored),
    releasedAt: Date.parse(release.intent.content.createdAt),
  };
}

/** Only for a transaction that has a `probeSubjectOf`. */
export async function probe(
  context: Context,
  before: StoredTransaction,
): Promise<{ outcome: ProbeOutcome; stored: StoredTransaction }> {
  const connectorName = before.connector as string;
  const connector = context.connectors.get(connectorName) as Connector;
  const outcome = await connector.probe(probeSubjectOf(context, before) as ProbeSubject);
  context.breakers.get(connectorName)?.sawProbe(outcome.status, before.status === "UNKNOWN");

  const news: News = { outcome, source: "PROBE", at: context.time.now() };
  const lastProbe = { at: news.at, status: outcome.status, reason: outcome.reason };
  const stored = await amend(context, before, (current, standing, now) =>
    standing.erased
      ? {}
      : { documents: documentsFor(context, current, standing, news, now), lastProbe, tries: current.tries + 1 },
  );
  if (stored.status !== before.status) {
    const fields = { businessTransactionId: stored.id, was: before.status, executionStatus: stored.status };
    context.logger.info(fields, "execution_reconciled");
  }
  return { outcome, stored };
}
