/** What a person signs with their own key or passkey, and how that is checked. */
import { createPrivateKey, createPublicKey, hash, type KeyObject, sign, verify } from "node:crypto";
import { hashOf } from "./canonical.js";
import type { ApprovalRequestContent, ApprovalStatement, Proof, SignedVerdict } from "./documents.js";
import { decodeBase64, EvidenceError, ensure, ensureOnly, isObject, reasonOf } from "./format.js";
import type { Caller, ChangeStatement, Passkey } from "./governance-documents.js";
import { parseStrictJson } from "./json.js";
import { ed25519PublicKey, publicPemOf } from "./keys.js";
import { taggedMessage } from "./seal.js";

export type Statement = ApprovalStatement | ChangeStatement;

const FLAGS_OFFSET = 32;
const USER_PRESENT = 0x01;
const USER_VERIFIED = 0x04;
const LEAST_AUTHENTICATOR_BYTES = 37;

export function approvalStatement(
  origin: string,
  { businessTransactionId, transaction, decision, expiresAt }: ApprovalRequestContent,
  { approver, verdict, reason }: Pick<ApprovalStatement, "approver" | "verdict" | "reason">,
): ApprovalStatement {
  return {
    origin,
    businessTransactionId,
    businessTransactionHash: hashOf(transaction),
    policyContentHash: decision.policyContentHash,
    signalsHash: hashOf(decision.signals),
    ...(decision.repeatOf !== undefined && { repeatOf: decision.repeatOf }),
    approver,
    verdict,
    ...(reason !== undefined && { reason }),
    expiresAt,
  };
}

export function statementMessage(statement: Statement): Buffer {
  return taggedMessage("proposalHash" in statement ? "change-statement" : "approval-statement", hashOf(statement));
}

export function passkeyChallenge(statement: Statement): Buffer {
  return digest(statementMessage(statement));
}

export function signVerdict<S extends Statement>(statement: S, privateKeyPem: string): SignedVerdict<S> {
  const key = createPrivateKey(privateKeyPem.trim());
  ensure(key.asymmetricKeyType === "ed25519", `the private key is of type ${key.asymmetricKeyType}, not Ed25519`);
  return {
    statement,
    proof: { type: "ed25519", value: sign(null, statementMessage(statement), key).toString("base64") },
  };
}

/** Why this is not that person's signature of the statement, or undefined if it is. Never throws. */
export function proofFault(
  verdict: SignedVerdict<Statement>,
  person: Pick<Caller, "publicKey" | "passkeys">,
): string | undefined {
  try {
    const { statement, proof } = verdict;
    if (proof.type === "ed25519") checkSignature(statement, proof, person.publicKey);
    else if (proof.type === "passkey") checkAssertion(statement, proof, person.passkeys);
    else return "the proof is neither an Ed25519 signature nor a passkey assertion";
    return undefined;
  } catch (error) {
    return reasonOf(error);
  }
}

/** The key behind a proof that holds, in one spelling. Signatures are counted by it, since two names could share one. */
export function signingKeyOf(proof: Proof, { publicKey, passkeys }: Pick<Caller, "publicKey" | "passkeys">): string {
  const pem = proof.type === "passkey" ? passkeyOf(proof, passkeys)?.publicKey : publicKey;
  return publicPemOf(createPublicKey((pem as string).trim()));
}

function passkeyOf(proof: Proof & { type: "passkey" }, passkeys: Passkey[]): Passkey | undefined {
  return passkeys.find(({ credentialId }) => credentialId === proof.credentialId);
}

function checkSignature(statement: Statement, proof: Proof & { type: "ed25519" }, pem: string | undefined): void {
  ensureOnly(proof, ["type", "value"], "the proof");
  ensure(pem, "the approver has no public key");
  const key = ed25519PublicKey(pem, "the approver's key");
  ensure(
    verify(null, statementMessage(statement), key, decodeBase64(proof.value, "the approver's signature")),
    "the signature is not the approver's signature of this statement",
  );
}

/** WebAuthn's steps for an assertion, without the counter: the challenge already belongs to one statement. */
function checkAssertion(statement: Statement, proof: Proof & { type: "passkey" }, passkeys: Passkey[]): void {
  ensureOnly(proof, ["type", "credentialId", "authenticatorData", "clientDataJSON", "signature"], "the proof");
  const passkey = passkeyOf(proof, passkeys);
  ensure(passkey, "the passkey is not one of the approver's");

  const clientBytes = decodeBase64(proof.clientDataJSON, "clientDataJSON", "base64url");
  const client = parseStrictJson(clientBytes);
  ensure(isObject(client) && client.type === "webauthn.get", "the passkey's answer is not an assertion");
  ensure(
    client.challenge === passkeyChallenge(statement).toString("base64url"),
    "the passkey signed another statement",
  );
  ensure(client.origin === passkey.origin, "the passkey was used at another origin");
  ensure(!client.crossOrigin && client.topOrigin === undefined, "the passkey was used inside another site's frame");

  const authenticator = decodeBase64(proof.authenticatorData, "authenticatorData", "base64url");
  ensure(authenticator.length >= LEAST_AUTHENTICATOR_BYTES, "authenticatorData is cut short");
  ensure(authenticator.subarray(0, FLAGS_OFFSET).equals(digest(passkey.rpId)), "the passkey is for another site");
  const flags = authenticator.readUInt8(FLAGS_OFFSET);
  ensure(flags & USER_PRESENT, "the passkey does not say that its user was present");
  ensure(flags & USER_VERIFIED, "the passkey did not verify its user");

  const key = createPublicKey(passkey.publicKey);
  const signed = Buffer.concat([authenticator, digest(clientBytes)]);
  const signature = decodeBase64(proof.signature, "the passkey's signature", "base64url");
  ensure(verify(digestNameFor(key), signed, key, signature), "the passkey's signature does not verify");
}

function digestNameFor({ asymmetricKeyType: type, asymmetricKeyDetails: details }: KeyObject): string | null {
  if (type === "ed25519") return null;
  if (type === "ec" && details?.namedCurve === "prime256v1") return "sha256";
  if (type === "rsa" && (details?.modulusLength ?? 0) >= 2048) return "sha256";
  throw new EvidenceError("the passkey is not ES256, EdDSA, or RS256 of at least 2,048 bits");
}

function digest(data: string | Buffer): Buffer {
  return hash("sha256", data, "buffer");
}
