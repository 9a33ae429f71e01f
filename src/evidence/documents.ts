/** What each document about a transaction says, without its hash and signature. `seal.ts` adds those. */
import type { JsonObject } from "./canonical.js";

export type ExecutionStatus = "EXECUTED" | "FAILED" | "NOT_EXECUTED" | "PENDING" | "UNKNOWN";
export type SettledStatus = "EXECUTED" | "FAILED" | "NOT_EXECUTED";
export type IntentState = "PREPARED" | "RELEASED" | "FINALIZED" | "ERRORED" | "RESOLVED" | "NOT_RELEASED";
export type FinalizationMode = "INLINE" | "REPAIRED" | "RECONCILED";

/** The four members that `businessTransactionHash` covers. */
export interface Transaction {
  businessTransactionId: string;
  action: string;
  target: string;
  parameters: JsonObject;
}

export interface Submitter {
  id: string;
  tenant?: string;
}

export type SignalOrigin = { from: "CALLER" } | { from: "SOURCE"; source: string; fetchedAt: string };

/** Everything the policy saw and said. Its hash is the `decisionId`, so an authorization and an intent bind all of it. */
export interface Decision {
  /** The hash of the `definition` in the revision that was in force. */
  revisionHash: string;
  policyName: string;
  policyVersion: string;
  policyContentHash: string;
  /** Null when no rule matched. */
  rule: string | null;
  caller: Submitter;
  signals: JsonObject;
  signalOrigins: Record<string, SignalOrigin>;
  repeatOf?: string;
  approvals: SignedVerdict<ApprovalStatement>[];
  /** The policy's `now`. */
  decidedAt: string;
}

export interface AuthorizationPayload {
  version: 1;
  authorizationId: string;
  nonce: string;
  decisionId: string;
  businessTransactionId: string;
  policyName: string;
  policyVersion: string;
  policyContentHash?: string;
  signalsHash?: string;
  authorizedAt: string;
  expiresAt: string;
  businessTransactionHash: string;
  submittedBy?: string;
  grantedCapability?: string;
}

export interface Authorization {
  payload: AuthorizationPayload;
  signature: string;
  keyId: string;
  algorithm: "ed25519";
}

export interface IntentContent {
  intentId: string;
  businessTransactionId: string;
  decisionId: string;
  authorizationId: string;
  policyName: string;
  policyVersion: string;
  policyContentHash?: string;
  signalsHash?: string;
  businessTransactionHash: string;
  action: string;
  target: string;
  submittedBy?: string;
  grantedCapability?: string;
  createdAt: string;
}

/** What a target said, in the words of its connector. */
export interface TargetReport {
  providerReference?: string;
  result?: JsonObject;
  reason?: string;
  /** The target may still change its mind until then, so probes go on. */
  watchUntil?: string;
}

export interface Execution extends TargetReport {
  status: "EXECUTED" | "FAILED" | "PENDING";
  connector: string;
  /** The idempotency key that the target was given. */
  reference: string;
  answeredAt: string;
  finalizationMode: FinalizationMode;
}

export interface TrustRecordContent {
  trustRecordId: string;
  businessTransactionId: string;
  transaction: Transaction;
  decision: Decision;
  authorization: Authorization;
  intentHash: string;
  execution: Execution;
  createdAt: string;
}

interface AboutTransaction<Kind extends string> {
  kind: Kind;
  businessTransactionId: string;
  createdAt: string;
}

export type RefusalCode =
  | "POLICY_DENIED"
  | "LIMIT_EXCEEDED"
  | "DUPLICATE_SUSPECTED"
  | "APPROVAL_REJECTED"
  | "APPROVAL_EXPIRED"
  | "APPROVAL_STALE"
  | "APPROVAL_WITHDRAWN";

export interface RefusalContent extends AboutTransaction<"refusal"> {
  code: RefusalCode;
  reason: string;
  transaction: Transaction;
  /** For the four `APPROVAL_` codes, the decision that asked for the approval. */
  decision: Decision;
  /** The id of the limit that was exceeded. */
  limit?: string;
  /** The earlier transaction, only if the submitter may read it. */
  duplicateOf?: string;
}

export interface ApprovalRequestContent extends AboutTransaction<"approval-request"> {
  transaction: Transaction;
  decision: Decision;
  approvers: { role: string; count: number };
  expiresAt: string;
}

export type Verdict = "APPROVE" | "REJECT";

/** What an approver signs with their own key. */
export interface ApprovalStatement {
  origin: string;
  businessTransactionId: string;
  businessTransactionHash: string;
  policyContentHash: string;
  signalsHash: string;
  repeatOf?: string;
  approver: string;
  verdict: Verdict;
  reason?: string;
  expiresAt: string;
}

/** A person's signature. `value` is base64; a passkey's members are base64url, as the browser gives them. */
export type Proof =
  | { type: "ed25519"; value: string }
  | { type: "passkey"; credentialId: string; authenticatorData: string; clientDataJSON: string; signature: string };

export interface SignedVerdict<Statement> {
  statement: Statement;
  proof: Proof;
}

export interface ApprovalContent extends AboutTransaction<"approval">, SignedVerdict<ApprovalStatement> {}

interface AboutIntent<Kind extends string> extends AboutTransaction<Kind> {
  intentHash: string;
}

/** The gateway's word on a release that got no usable answer. */
export interface NoticeContent extends AboutIntent<"notice"> {
  event: "DEADLINE_PASSED" | "CALL_BROKE" | "NOT_RELEASED";
  reason: string;
}

export interface ResolutionContent extends AboutIntent<"resolution"> {
  resolution: "EXECUTED" | "NOT_EXECUTED";
  note: string;
  resolvedBy: string;
}

/** What was learnt after a record or a resolution existed. */
export interface FindingContent extends AboutTransaction<"finding">, TargetReport {
  /** Absent only where the transaction was recovered after a restore. */
  intentHash?: string;
  status: SettledStatus;
  source: "PROBE" | "LATE_ANSWER" | "PERSON";
  /** For a person's finding: who, and what they checked. */
  foundBy?: string;
  note?: string;
}

export interface AcknowledgementContent extends AboutTransaction<"acknowledgement"> {
  findingHash: string;
  note: string;
  acknowledgedBy: string;
}

/** Who made a change. A command that works on the database knows only the operating-system user. */
export interface Author {
  name: string;
  verified: boolean;
}

/** Stands in for a transaction's erased documents, with the little that the guard and the audit still need. */
export interface ErasureContent extends AboutTransaction<"erasure"> {
  erased: { kind: string; hash: string }[];
  state?: IntentState;
  executionStatus: SettledStatus;
  refusalCode?: RefusalCode;
  settledAt: string;
  author: Author;
}

/** Marks an id as used that a restored database had lost, from an export made after the backup. */
export interface RecoveredContent extends AboutTransaction<"recovered"> {
  /** Absent if the export held it erased. */
  transaction?: Transaction;
  caller?: Submitter;
  executionStatus: SettledStatus | "UNKNOWN";
  author: Author;
}

export interface TransactionContents {
  authorization: AuthorizationPayload;
  intent: IntentContent;
  "trust-record": TrustRecordContent;
  refusal: RefusalContent;
  "approval-request": ApprovalRequestContent;
  approval: ApprovalContent;
  notice: NoticeContent;
  resolution: ResolutionContent;
  finding: FindingContent;
  acknowledgement: AcknowledgementContent;
  erasure: ErasureContent;
  recovered: RecoveredContent;
}
