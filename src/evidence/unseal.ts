/** The reverse of `seal.ts`: takes an untrusted document apart, leaving no member unaccounted for. */
import { decodeBase64, EvidenceError, ensure, ensureOnly, isObject, quoted } from "./format.js";
import { type Contents, type Draft, draft, hashMemberOf, type Kind, type Signature } from "./seal.js";

/** `hash` is computed from the content. Nothing has been verified yet. */
export type Unsealed<K extends Kind = Kind> = Draft<K> & {
  signature: Signature;
  signatureBytes: Buffer;
  /** The hash that the document gives for itself. */
  statedHash: unknown;
};

/** What each kind is about. */
export const SUBJECTS: Readonly<Record<Kind, "transaction" | "governance">> = {
  authorization: "transaction",
  intent: "transaction",
  "trust-record": "transaction",
  refusal: "transaction",
  "approval-request": "transaction",
  approval: "transaction",
  notice: "transaction",
  resolution: "transaction",
  finding: "transaction",
  acknowledgement: "transaction",
  erasure: "transaction",
  recovered: "transaction",
  revision: "governance",
  caller: "governance",
  proposal: "governance",
  "change-verdict": "governance",
  key: "governance",
  pause: "governance",
  restoration: "governance",
};

const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z$/;
const MAX_KEY_ID_BYTES = 256;

export function isKind(value: unknown): value is Kind {
  return typeof value === "string" && Object.hasOwn(SUBJECTS, value);
}

/** Three kinds are known by their members. Every other one names itself. */
function kindOf(document: Record<string, unknown>): Kind {
  const { kind } = document;
  if ("kind" in document && "hash" in document) {
    if (isKind(kind) && kind !== "authorization" && hashMemberOf(kind) === "hash") return kind;
    throw new EvidenceError(`${quoted(kind)} is not a kind that a document can name`);
  }
  if ("trustRecordHash" in document) return "trust-record";
  if ("intentHash" in document) return "intent";
  ensure("payload" in document, "it is not a signed document or a receipt");
  return "authorization";
}

/** Throws `EvidenceError` unless the document has the outer form of its kind. */
export function unseal(document: unknown): Unsealed {
  ensure(isObject(document), "a document is a JSON object");
  const kind = kindOf(document);
  if (kind === "authorization") return unsealAuthorization(document);

  const { signature, [hashMemberOf(kind)]: statedHash, ...content } = document;
  // An intent and an authorization sign untagged bytes, so only their members keep one from passing as the other.
  if (kind === "intent") ensure(typeof content.intentId === "string", "an intent has an intentId");
  ensure(isObject(signature), "it has no signature");
  ensureOnly(signature, ["algorithm", "keyId", "value", "signedAt"], "the signature");
  ensure(typeof signature.signedAt === "string" && TIMESTAMP.test(signature.signedAt), "signedAt is not a UTC time");
  return assemble(kind, content, signature, statedHash);
}

function unsealAuthorization(document: Record<string, unknown>): Unsealed {
  ensureOnly(document, ["payload", "signature", "keyId", "algorithm"], "the authorization");
  const { payload, signature: value, keyId, algorithm } = document;
  ensure(isObject(payload) && payload.version === 1, "the authorization is not of version 1");
  ensure(typeof payload.nonce === "string" && !("intentId" in payload), "the payload is not an authorization's");
  const parts = assemble("authorization", payload, { algorithm, keyId, value, signedAt: payload.authorizedAt });
  parts.statedHash = parts.hash;
  return parts;
}

function assemble(kind: Kind, content: object, signature: Record<string, unknown>, statedHash?: unknown): Unsealed {
  const { algorithm, keyId, value } = signature;
  ensure(algorithm === "ed25519", "the signature's algorithm is not ed25519");
  ensure(
    typeof keyId === "string" && Buffer.byteLength(keyId) <= MAX_KEY_ID_BYTES,
    "the signature has no usable keyId",
  );
  const signatureBytes = decodeBase64(value, "the signature");
  ensure(signatureBytes.length === 64, "the signature is not 64 bytes");
  const { text, hash } = draft(kind, content as Contents[Kind]);
  return { kind, content, text, hash, signature, signatureBytes, statedHash } as unknown as Unsealed;
}
