import { ensureRecordBound } from "./bindings.js";
import { verifyCheckpoint } from "./checkpoint.js";
import { ensure, isObject, reasonOf } from "./format.js";
import { MAX_DOCUMENT_BYTES, MAX_DOCUMENT_NESTING, parseStrictJson } from "./json.js";
import { ensureSignedBy, type Keys } from "./keys.js";
import { leafBytes } from "./merkle.js";
import { ensureIncluded, type Receipt } from "./receipt.js";
import { hashMemberOf, type Kind, signedBytes } from "./seal.js";
import { type Unsealed, unseal } from "./unseal.js";

export interface Verification {
  valid: boolean;
  /** Absent if it could not be read as any kind. */
  kind?: Kind | "receipt";
  /** Every hash in it is the hash of what it stands for. */
  hashValid: boolean;
  /** Every signature in it was made by a given key, over the content as it stands. */
  signatureValid: boolean;
  algorithmsChecked: string[];
  errors: string[];
}

/** Verifies any signed document or receipt with the given public keys alone. Never throws, and never reads the clock. */
export function verifyDocument(document: unknown, keys: Keys): Verification {
  return run(keys, (verifier) => {
    if (isObject(document) && "leaf" in document && !("signature" in document)) {
      verifier.receipt(document as unknown as Receipt);
      return "receipt";
    }
    return verifier.document(document).kind;
  });
}

/** The same for the bytes of a file. Prefer it: once parsed, a repeated member or a rounded number cannot be seen. */
export function verifyJson(json: string | Uint8Array, keys: Keys): Verification {
  try {
    ensure(Buffer.byteLength(json) <= MAX_DOCUMENT_BYTES, `it is larger than the limit of ${MAX_DOCUMENT_BYTES} bytes`);
    return verifyDocument(parseStrictJson(json, MAX_DOCUMENT_NESTING), keys);
  } catch (error) {
    return unreadable(error);
  }
}

/** As `verifyDocument`, but only an intent passes. */
export function verifyExecutionIntentOffline(intent: unknown, keys: Keys): Verification {
  return run(keys, (verifier) => verifier.document(intent, "intent").kind);
}

function run(keys: Keys, verifyWith: (verifier: Verifier) => Kind | "receipt"): Verification {
  const verifier = new Verifier(keys);
  try {
    const kind = verifyWith(verifier);
    const { hashValid, signatureValid, errors } = verifier;
    return { valid: errors.length === 0, kind, hashValid, signatureValid, algorithmsChecked: ["ed25519"], errors };
  } catch (error) {
    return unreadable(error);
  }
}

function unreadable(error: unknown): Verification {
  return { valid: false, hashValid: false, signatureValid: false, algorithmsChecked: [], errors: [reasonOf(error)] };
}

/** Collects what does not hold, and throws on what cannot be read. */
class Verifier {
  hashValid = true;
  signatureValid = true;
  readonly errors: string[] = [];
  readonly #keys: Keys;

  constructor(keys: Keys) {
    this.#keys = keys;
  }

  document(document: unknown, expected?: Kind): Unsealed {
    const parts = unseal(document);
    const { kind } = parts;
    ensure(kind === (expected ?? kind), `it is of kind ${kind}, where ${expected} was expected`);
    this.#check("hashValid", kind, () =>
      ensure(parts.statedHash === parts.hash, `${hashMemberOf(kind)} is not the hash of the content`),
    );
    this.#check("signatureValid", kind, () =>
      ensureSignedBy(this.#keys, parts.signature.keyId, signedBytes(parts), parts.signatureBytes),
    );
    if (parts.kind === "trust-record") {
      this.document(parts.content.authorization, "authorization");
      this.#check("hashValid", kind, () => ensureRecordBound(parts.content));
    }
    return parts;
  }

  receipt(receipt: Receipt): void {
    this.#check("hashValid", "receipt", () => ensureIncluded(receipt));
    this.#check("signatureValid", "receipt", () => verifyCheckpoint(receipt.checkpoint, this.#keys));
    if (receipt.trustRecord === undefined) return;
    const { kind, hash } = this.document(receipt.trustRecord, "trust-record");
    this.#check("hashValid", "receipt", () =>
      ensure(receipt.leaf === leafBytes(kind, hash).toString("base64"), "the leaf is not that of the Trust Record"),
    );
  }

  #check(aspect: "hashValid" | "signatureValid", subject: string, check: () => void): void {
    try {
      check();
    } catch (error) {
      this[aspect] = false;
      this.errors.push(`${subject}: ${reasonOf(error)}`);
    }
  }
}
