/** What each document about the deployment itself says, without its hash and signature. */
import type { JsonObject } from "./canonical.js";
import type { Author, SignedVerdict, Verdict } from "./documents.js";

export interface RuleDocument {
  id: string;
  when?: string;
  outcome: "allow" | "deny" | "require-approval";
  reason?: string;
  repeats?: boolean;
  approvers?: { role: string; count?: number };
  expires?: string;
}

export interface LimitDocument {
  id: string;
  per?: string;
  sum?: string;
  max: number | string;
  window?: string;
}

/** A policy file as parsed, with no defaults added: its hash is `policyContentHash`. */
export interface PolicyDocument {
  name: string;
  version: string;
  description?: string;
  rules: RuleDocument[];
  limits?: LimitDocument[];
}

export interface ActionDefinition {
  description: string;
  connector: string;
  policy: PolicyDocument;
  /** JSON Schemas. */
  parameters: JsonObject;
  target?: JsonObject;
  /** A signal with a `source` is fetched by the gateway; any other is the caller's claim. */
  signals: Record<string, { schema: JsonObject; source?: string }>;
  duplicates: "off" | { windowMs: number; match?: string[]; group?: string };
}

/** The part of the configuration that is the same on every node. It holds no address and no secret. */
export interface Definition {
  actions: Record<string, ActionDefinition>;
  changes: { approvals: number };
}

export interface Passkey {
  /** base64url */
  credentialId: string;
  /** SPKI PEM, so that an auditor needs no COSE parser. */
  publicKey: string;
  rpId: string;
  origin: string;
}

export interface Caller {
  name: string;
  human: boolean;
  actions: string[];
  roles: string[];
  tenant?: string;
  /** The Ed25519 key, as SPKI PEM, with which this person signs verdicts. */
  publicKey?: string;
  passkeys: Passkey[];
}

interface Governing<Kind extends string> {
  kind: Kind;
  origin: string;
  author: Author;
  createdAt: string;
}

export interface RevisionChange {
  kind: "revision";
  definition: Definition;
}

export interface CallerChange {
  kind: "caller";
  change: "ADDED" | "ROTATED" | "ENROLLED" | "REVOKED";
  /** The caller as it is afterwards; for `REVOKED`, as it was. */
  caller: Caller;
}

/** `proposalHash` names the proposal that this change carries out, if it had to wait. */
export interface RevisionContent extends Governing<"revision">, RevisionChange {
  proposalHash?: string;
}

export interface CallerContent extends Governing<"caller">, CallerChange {
  proposalHash?: string;
}

/** A change that waits: for admins' signatures, or for its new limits to count the history. */
export interface ProposalContent extends Governing<"proposal"> {
  proposed: RevisionChange | CallerChange;
}

/** What an admin signs with their own key. */
export interface ChangeStatement {
  origin: string;
  proposalHash: string;
  approver: string;
  verdict: Verdict;
  reason?: string;
}

export interface ChangeVerdictContent extends Governing<"change-verdict">, SignedVerdict<ChangeStatement> {}

/**
 * `ADDED` makes this the signing key of its tenant, or of the deployment. The deployment's key until then signs the
 * document, which is how an auditor comes to trust the new one. The first key, `default`, signs its own.
 */
export interface KeyContent extends Governing<"key"> {
  change: "ADDED" | "REVOKED";
  keyId: string;
  pem: string;
  tenant?: string;
}

export interface PauseContent extends Governing<"pause"> {
  paused: boolean;
  /** Absent for all actions. */
  action?: string;
  reason?: string;
}

/** An operator's word that the database was restored, and that the deployment goes on from here. */
export interface RestorationContent extends Governing<"restoration"> {
  /** The checkpoint, as a signed note, that the database no longer extends. */
  abandonedCheckpoint: string;
  recoveredIds: number;
  note: string;
}

export interface GovernanceContents {
  revision: RevisionContent;
  caller: CallerContent;
  proposal: ProposalContent;
  "change-verdict": ChangeVerdictContent;
  key: KeyContent;
  pause: PauseContent;
  restoration: RestorationContent;
}
