/** Step two of the path: the documents that let an action go ahead, now or once people have signed. */
import { hashOf, type JsonObject } from "../../evidence/canonical.js";
import type { TransactionDocument } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import type { Ruling } from "../../policy/types.js";
import type { Context } from "../context.js";
import type { Connector } from "../ports/connector.js";
import { iso } from "../timing/database-time.js";
import { heading, type IntentAttachment } from "../transactions/documents.js";
import type { Application } from "./application.js";
import type { Judgement } from "./judge.js";

/** The intent's random id is also the attempt's token: it tells whose commit one landed. */
export function signRelease(
  { notary, random, time, authorizationTtlMs }: Context,
  { transaction, transactionHash }: Application,
  { caller, decision, signalsHash }: Judgement,
  { destination }: Connector,
): Promise<TransactionDocument[]> {
  const now = time.now();
  const inBoth = {
    authorizationId: random.uuid(),
    decisionId: hashOf(decision),
    businessTransactionId: transaction.businessTransactionId,
    businessTransactionHash: transactionHash,
    policyName: decision.policyName,
    policyVersion: decision.policyVersion,
    policyContentHash: decision.policyContentHash,
    signalsHash,
    submittedBy: caller.name,
    grantedCapability: transaction.action,
  };
  const authorization = draft("authorization", {
    version: 1,
    ...inBoth,
    nonce: random.uuid(),
    authorizedAt: iso(now),
    expiresAt: iso(now + authorizationTtlMs),
  });
  const intent = draft("intent", {
    intentId: random.uuid(),
    ...inBoth,
    action: transaction.action,
    target: transaction.target,
    createdAt: iso(now),
  });
  const attachment = { decision, destination } satisfies IntentAttachment as unknown as JsonObject;
  return notary.signAll([authorization, Object.assign(intent, { attachment })], notary.keyFor(caller.tenant));
}

export function approvalRequest(
  { notary, time }: Context,
  { id, transaction }: Application,
  { caller, decision }: Judgement,
  { role, count, expiresInMs }: Extract<Ruling, { outcome: "require-approval" }>,
): Promise<TransactionDocument[]> {
  const now = time.now();
  const request = draft("approval-request", {
    ...heading("approval-request", id, now),
    transaction,
    decision,
    approvers: { role, count },
    expiresAt: iso(now + expiresInMs),
  });
  return notary.signAll([request], notary.keyFor(caller.tenant));
}
