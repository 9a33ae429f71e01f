/** Which changes become webhooks, and their delivery from the outbox. */
import { isInFlight, type Standing } from "../../evidence/lifecycle.js";
import type { Context } from "../context.js";
import type { WebhookEndpoint } from "../ports/connector.js";
import type { Row, StoredTransaction, WebhookMessage } from "../ports/store.js";
import { iso } from "../timing/database-time.js";
import { entryOf, providerReferenceOf } from "../transactions/documents.js";

const AT_ONCE = 64;
/** On top of a delivery's time-out, so that two nodes never send the same message side by side. */
const LEASE_MARGIN_MS = 5_000;
const LONGEST_BACK_OFF_MS = 3_600_000;
const KEPT_MS = 7 * 24 * 3_600_000;
const INTERRUPTED = { status: "RETRY", reason: "The node stopped." } as const;

/** A message names a transaction and holds none of its content, so an erasure leaves nothing in the outbox. */
export function webhooksAbout(
  context: Context,
  before: Row,
  after: StoredTransaction,
  standing: Standing,
  now: number,
): WebhookMessage[] {
  if (context.webhooks.length === 0) return [];
  const { executionStatus, state, waitingFor, refusalCode: code } = standing;
  const data = {
    businessTransactionId: after.id,
    // Deliveries can overtake each other: the higher version is the later news.
    version: after.version,
    action: after.action,
    submittedBy: after.caller,
    tenant: after.tenant ?? undefined,
    executionStatus,
    state,
    waitingFor,
    code,
    providerReference: providerReferenceOf(after),
    contradicted: standing.contradiction ? true : undefined,
  };
  const messages: WebhookMessage[] = [];

  const waited = before.waitingFor === "APPROVAL";
  if (waitingFor === "APPROVAL" && !waited) {
    const { approvers, expiresAt } = entryOf(after, "approval-request")?.content ?? {};
    const url = `${context.publicUrl}/console/approvals/${encodeURIComponent(after.id)}`;
    messages.push(...messagesFor(context, "approval.requested", { ...data, approvers, expiresAt, url }, now));
  }
  // A restore ends a wait too, and then nobody knows what was decided.
  if (waitingFor !== "APPROVAL" && waited && !entryOf(after, "recovered")) {
    const approved = !code?.startsWith("APPROVAL_");
    messages.push(...messagesFor(context, "approval.decided", { ...data, approved }, now));
  }

  // Setting off is no news; that the target holds it is.
  const wasUntold = before.version === 0 || before.state === "PREPARED";
  const changed = before.status !== executionStatus || (wasUntold && executionStatus === "PENDING");
  if (changed && !isInFlight(standing)) {
    messages.push(...messagesFor(context, `transaction.${executionStatus.toLowerCase()}`, data, now));
  }
  return messages;
}

export function messagesFor({ webhooks, random }: Context, type: string, data: object, now: number): WebhookMessage[] {
  const endpoints = webhooks.filter(({ events }) => events.some((family) => type.startsWith(`${family}.`)));
  if (endpoints.length === 0) return [];
  const message = { id: `msg_${random.uuid()}`, body: JSON.stringify({ type, timestamp: iso(now), data }) };
  return endpoints.map(({ id }) => ({ ...message, endpoint: id }));
}

/** True if there may be more to deliver at once. */
export async function deliverDue({ store, logger, background }: Context, endpoint: WebhookEndpoint): Promise<boolean> {
  const due = await store.outbox.lease([endpoint.id], AT_ONCE, endpoint.timeoutMs + LEASE_MARGIN_MS);
  if (due.length === 0) return false;
  const results = await Promise.all(
    due.map(async ({ id, body, tries }) => {
      const result = (await background.linger(endpoint.deliver(id, body))) ?? INTERRUPTED;
      const fields = { webhookId: id, endpoint: endpoint.id, tries, ...result };
      const retries = result.status === "RETRY";
      if (retries) logger.warn(fields, "webhook_failed");
      else if (result.status !== "DELIVERED") logger.error(fields, "webhook_dropped");
      return {
        id,
        endpoint: endpoint.id,
        retryInMs: retries ? Math.min(500 * 2 ** tries, LONGEST_BACK_OFF_MS) : undefined,
      };
    }),
  );
  await store.outbox.settle(results);
  if (results.some(({ retryInMs }) => retryInMs === undefined)) return due.length === AT_ONCE;

  // By age, not by tries: a dead endpoint takes tries more slowly than a busy gateway makes messages.
  for (const webhookId of background.draining ? [] : await store.outbox.dropOlder(endpoint.id, KEPT_MS)) {
    logger.error({ webhookId, endpoint: endpoint.id, reason: "It was not delivered in a week." }, "webhook_dropped");
  }
  return false;
}

/** Messages for an endpoint that this node lacks are kept a while: another node may have it, or it may be put back. */
export async function dropOrphans({ store, logger, webhooks }: Context): Promise<void> {
  const { dropped, kept } = await store.outbox.dropOthers(
    webhooks.map(({ id }) => id),
    KEPT_MS,
  );
  if (dropped + kept > 0) logger.warn({ dropped, kept }, "webhooks_without_endpoint");
}
