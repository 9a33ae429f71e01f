/** How an authorization or an intent is tied to the transaction and the decision behind it. */
import { hashOf } from "./canonical.js";
import type { AuthorizationPayload, Decision, IntentContent, Transaction, TrustRecordContent } from "./documents.js";
import { EvidenceError, ensure, isObject } from "./format.js";

/** Throws `EvidenceError`, naming the member, unless `signed` was issued for this transaction and decision. */
export function ensureBound(
  what: "authorization" | "intent",
  signed: AuthorizationPayload | IntentContent,
  transaction: Transaction,
  decision: Decision,
): void {
  ensure(isObject(transaction) && isObject(decision), `the ${what}'s transaction or decision is missing`);
  const expected = {
    businessTransactionId: transaction.businessTransactionId,
    businessTransactionHash: hashOf(transaction),
    decisionId: hashOf(decision),
    signalsHash: hashOf(decision.signals),
    policyName: decision.policyName,
    policyVersion: decision.policyVersion,
    policyContentHash: decision.policyContentHash,
    submittedBy: decision.caller.id,
    grantedCapability: transaction.action,
  };
  for (const member of Object.keys(expected) as (keyof typeof expected)[]) {
    if (signed[member] !== expected[member]) {
      throw new EvidenceError(`the ${what}'s ${member} does not match the transaction and the decision`);
    }
  }
}

export function ensureRecordBound(record: TrustRecordContent): void {
  const { businessTransactionId, authorization, transaction, decision } = record;
  ensureBound("authorization", authorization.payload, transaction, decision);
  ensure(businessTransactionId === transaction.businessTransactionId, "the record holds another id's transaction");
}
