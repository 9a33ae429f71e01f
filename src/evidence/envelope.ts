import { canonical, hashOf } from "./canonical.js";
import type { Authorization, Transaction } from "./documents.js";

export type EnvelopeFault =
  | "UNSUPPORTED_VERSION"
  | "INVALID_SIGNATURE"
  | "EXPIRED"
  | "LIFETIME_TOO_LONG"
  | "CONTENT_MISMATCH"
  | "CAPABILITY_MISMATCH";

export interface EnvelopeRules {
  /** False too for a key that is not trusted. */
  isSignedBy(keyId: string, message: Buffer, signatureBase64: string): boolean;
  now: number;
  maxLifetimeMs: number;
}

/** The checks that hold for ever. A probe needs only these, since its authorization may have expired. */
export function authenticityFault(
  { payload, signature, keyId, algorithm }: Authorization,
  isSignedBy: EnvelopeRules["isSignedBy"],
): EnvelopeFault | undefined {
  if (payload.version !== 1) return "UNSUPPORTED_VERSION";
  const genuine = algorithm === "ed25519" && isSignedBy(keyId, Buffer.from(canonical(payload)), signature);
  return genuine ? undefined : "INVALID_SIGNATURE";
}

/** A receiver's checks, in order, short of the last: recording the nonce. The gateway runs them before it sends. */
export function envelopeFault(
  authorization: Authorization,
  transaction: Transaction,
  rules: EnvelopeRules,
): EnvelopeFault | undefined {
  const fault = authenticityFault(authorization, rules.isSignedBy);
  if (fault) return fault;

  const { payload } = authorization;
  const expiresAt = Date.parse(payload.expiresAt);
  // Written so that a time that does not parse fails.
  if (!(rules.now < expiresAt)) return "EXPIRED";
  if (!(expiresAt - Date.parse(payload.authorizedAt) <= rules.maxLifetimeMs)) return "LIFETIME_TOO_LONG";

  const sameId = payload.businessTransactionId === transaction.businessTransactionId;
  if (!sameId || payload.businessTransactionHash !== hashOf(transaction)) return "CONTENT_MISMATCH";
  if ((payload.grantedCapability ?? transaction.action) !== transaction.action) return "CAPABILITY_MISMATCH";
  return undefined;
}
