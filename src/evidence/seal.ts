/** How content becomes a signed document: which bytes are signed, and where the hash and signature go. */
import { canonical, sha256 } from "./canonical.js";
import type { Authorization, IntentContent, TransactionContents, TrustRecordContent } from "./documents.js";
import type { GovernanceContents } from "./governance-documents.js";

export interface Contents extends TransactionContents, GovernanceContents {}
export type Kind = keyof Contents;

export interface Signature {
  algorithm: "ed25519";
  keyId: string;
  value: string;
  /** Not signed, so nothing relies on it. */
  signedAt: string;
}

/** A document with its parts kept apart. It takes effect once stored, even while `signature` is still null. */
export type Draft<K extends Kind = Kind> = {
  [Each in K]: {
    kind: Each;
    content: Contents[Each];
    /** The canonical form of `content`. It is stored as it is and never rebuilt. */
    text: string;
    hash: string;
    signature: Signature | null;
  };
}[K];

export type Intent = IntentContent & { intentHash: string; signature: Signature };
export type TrustRecord = TrustRecordContent & { trustRecordHash: string; signature: Signature };

export type Signed<K extends Kind = Kind> = K extends "authorization"
  ? Authorization
  : K extends "intent"
    ? Intent
    : K extends "trust-record"
      ? TrustRecord
      : Contents[K] & { hash: string; signature: Signature };

export function draft<K extends Kind>(kind: K, content: Contents[K]): Draft<K> {
  const text = canonical(content);
  return { kind, content, text, hash: sha256(text), signature: null };
}

/** Short enough for any signing service, and good for one kind only. */
export function taggedMessage(kind: string, hash: string): Buffer {
  return Buffer.from(`counterfoil/${kind}/v1\n${hash}`);
}

/** Authorizations and intents sign their canonical bytes, which keeps them interchangeable with Parmana's. */
export function signedBytes({ kind, text, hash }: { kind: string; text: string; hash: string }): Buffer {
  return kind === "authorization" || kind === "intent" ? Buffer.from(text) : taggedMessage(kind, hash);
}

export function hashMemberOf(kind: string): "intentHash" | "trustRecordHash" | "hash" {
  if (kind === "intent") return "intentHash";
  return kind === "trust-record" ? "trustRecordHash" : "hash";
}

/** The document as the world sees it, or undefined while it waits for its signature. */
export function published<K extends Kind>(parts: Draft<K> | undefined): Signed<K> | undefined {
  if (!parts?.signature) return undefined;
  const { kind, content, hash, signature } = parts;
  if (kind === "authorization") {
    const { value, keyId, algorithm } = signature;
    return { payload: content, signature: value, keyId, algorithm } as Signed<K>;
  }
  return Object.assign({}, content, { [hashMemberOf(kind)]: hash, signature }) as unknown as Signed<K>;
}
