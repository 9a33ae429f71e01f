/** The public keys that a verifier's user trusts. A key is never taken from the thing being verified. */
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { EvidenceError, ensure, quoted } from "./format.js";

/** Without `keyId`, the key stands for whichever id it truly signed under. */
export interface GivenKey {
  keyId?: string;
  pem: string;
}

/** PEM by key id, or a list. */
export type Keys = Readonly<Record<string, string>> | readonly GivenKey[];

export function listKeys(keys: Keys): readonly GivenKey[] {
  return Array.isArray(keys) ? keys : Object.entries(keys).map(([keyId, pem]) => ({ keyId, pem }));
}

export function ed25519PublicKey(pem: string, what = "a given key"): KeyObject {
  let key: KeyObject;
  try {
    key = createPublicKey(pem.trim());
  } catch {
    throw new EvidenceError(`${what} is not a public key in PEM form`);
  }
  ensure(key.asymmetricKeyType === "ed25519", `${what} is of type ${key.asymmetricKeyType}, not Ed25519`);
  return key;
}

export function publicPemOf(key: KeyObject): string {
  return key.export({ type: "spki", format: "pem" }).toString();
}

/** The 32 bytes of RFC 8032. */
export function rawPublicKey(pem: string, what?: string): Buffer {
  return ed25519PublicKey(pem, what).export({ type: "spki", format: "der" }).subarray(-32);
}

/** Throws unless one of the keys given for this id made the signature. */
export function ensureSignedBy(keys: Keys, keyId: string, message: Buffer, signature: Buffer): void {
  const candidates = listKeys(keys).filter((key) => key.keyId === undefined || key.keyId === keyId);
  ensure(candidates.length > 0, `it is signed by the key ${quoted(keyId)}, which was not given`);
  ensure(
    candidates.some(({ pem }) => verify(null, message, ed25519PublicKey(pem), signature)),
    `the signature does not verify with the key given for ${quoted(keyId)}`,
  );
}
