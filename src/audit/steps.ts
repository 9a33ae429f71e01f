/** Checks a transaction's document against itself, and boils it down to what its place in the history depends on. */
import { ensureBound, ensureRecordBound } from "../evidence/bindings.js";
import { hashOf, sha256 } from "../evidence/canonical.js";
import type {
  AuthorizationPayload,
  Decision,
  IntentContent,
  Submitter,
  Transaction,
  TransactionContents,
} from "../evidence/documents.js";
import type { ExportLine } from "../evidence/export-line.js";
import { ensure } from "../evidence/format.js";
import type { TransactionDocument } from "../evidence/lifecycle.js";
import { type Unsealed, unseal } from "../evidence/unseal.js";
import type { Ruling } from "../policy/types.js";
import type { Policies } from "./policies.js";

export type TransactionParts = Unsealed<keyof TransactionContents>;

/** A decision that was made again, with hashes in place of its bulk. */
export interface Basis
  extends Pick<Decision, "revisionHash" | "policyContentHash" | "caller" | "repeatOf" | "decidedAt"> {
  transactionHash: string;
  signalsHash: string;
  /** The hash of each signed verdict. */
  approvals: string[];
  ruling: Ruling;
}

/** For the CSV file, and for marking ids as used. */
export interface Description {
  transaction?: Transaction;
  caller?: Submitter;
  decidedAt?: string;
  policy?: string;
  rule?: string | null;
  approvers?: string[];
  providerReference?: string;
}

export interface Step {
  id: string;
  keyId: string;
  /** The common kinds keep only the members that the lifecycle and `Histories` read. */
  content: Partial<TransactionDocument["content"]>;
  /** Stands for the members that an authorization and its intent must share. */
  terms?: string;
  /** Stands for a whole signed authorization, so that its copy in a record needs no second verification. */
  authorization?: string;
  basis?: Basis;
  description?: Description;
}

export function stepOf(parts: TransactionParts, line: ExportLine, policies: Policies): Step {
  const { businessTransactionId: id } = parts.content;
  const { keyId } = parts.signature;
  ensure(typeof id === "string", `the ${parts.kind} names no transaction`);
  if (parts.kind === "authorization") {
    const content = { expiresAt: parts.content.expiresAt };
    return { id, keyId, content, terms: termsOf(parts.content), authorization: fingerprint(parts) };
  }

  const { createdAt } = parts.content;
  ensure(Number.isFinite(Date.parse(createdAt)), `the ${parts.kind} has no time`);
  switch (parts.kind) {
    case "intent": {
      const { content } = parts;
      const { transaction, decision } = line;
      ensure(transaction && decision, "an intent's line has its transaction and its decision");
      ensureBound("intent", content, transaction, decision);
      ensure(
        content.action === transaction.action && content.target === transaction.target,
        "the intent's action or target is not its transaction's",
      );
      const basis = basisOf(transaction, decision, policies, content as Required<IntentContent>);
      ensure(basis.ruling.outcome !== "deny", "decided again, the policy denies what this intent releases");
      return { id, keyId, content: { createdAt }, terms: termsOf(content), basis };
    }
    case "trust-record": {
      const { intentHash, execution, authorization } = parts.content;
      ensureRecordBound(parts.content);
      const { status, finalizationMode } = execution;
      const content = { createdAt, intentHash, execution: { status, finalizationMode } as typeof execution };
      return { id, keyId, content, authorization: fingerprint(unseal(authorization)) };
    }
    case "refusal":
    case "approval-request": {
      const { transaction, decision } = parts.content;
      ensure(transaction.businessTransactionId === id, `the ${parts.kind} holds another id's transaction`);
      const hashes = { businessTransactionHash: hashOf(transaction), signalsHash: hashOf(decision.signals) };
      const content = parts.kind === "refusal" ? { createdAt, code: parts.content.code } : parts.content;
      return { id, keyId, content, basis: basisOf(transaction, decision, policies, hashes) };
    }
    default:
      return { id, keyId, content: parts.content };
  }
}

/** Undefined for a kind that adds nothing to its transaction's description. */
export function describe({ kind, content }: TransactionParts, line: ExportLine): Description | undefined {
  if (kind === "recovered") return { transaction: content.transaction, caller: content.caller };
  if (kind === "finding") return { providerReference: content.providerReference };
  const { transaction, decision } = "decision" in content ? content : line;
  if (!decision) return undefined;
  return {
    transaction,
    caller: decision.caller,
    decidedAt: decision.decidedAt,
    policy: `${decision.policyName} ${decision.policyVersion}`,
    rule: decision.rule,
    approvers: decision.approvals.map(({ statement }) => statement.approver),
    providerReference: "execution" in content ? content.execution.providerReference : undefined,
  };
}

function basisOf(
  transaction: Transaction,
  decision: Decision,
  policies: Policies,
  { businessTransactionHash, signalsHash }: { businessTransactionHash: string; signalsHash: string },
): Basis {
  const { revisionHash, policyContentHash, caller, repeatOf, decidedAt } = decision;
  return {
    revisionHash,
    policyContentHash,
    caller,
    repeatOf,
    decidedAt,
    transactionHash: businessTransactionHash,
    signalsHash,
    approvals: decision.approvals.map(hashOf),
    ruling: policies.decideAgain(transaction, decision),
  };
}

function termsOf(signed: AuthorizationPayload | IntentContent): string {
  return sha256(
    JSON.stringify([
      signed.authorizationId,
      signed.decisionId,
      signed.businessTransactionHash,
      signed.signalsHash,
      signed.policyName,
      signed.policyVersion,
      signed.policyContentHash,
      signed.submittedBy,
      signed.grantedCapability,
    ]),
  );
}

function fingerprint({ kind, hash, signature }: Unsealed): string {
  return sha256(`${kind} ${hash} ${signature.value} ${signature.keyId}`);
}
