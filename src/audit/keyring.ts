/** Which keys the history has made trustworthy, starting from those that the auditor gave. */
import { isNoteSignedBy } from "../evidence/checkpoint.js";
import { EvidenceError, ensure, quoted } from "../evidence/format.js";
import type { KeyContent } from "../evidence/governance-documents.js";
import { ensureSignedBy, type GivenKey, type Keys, listKeys, rawPublicKey } from "../evidence/keys.js";
import { signedBytes } from "../evidence/seal.js";
import type { CheckpointFile } from "./files.js";
import type { GovernanceParts, Inspector } from "./inspector.js";

export interface KeyReport {
  keyId: string;
  pem: string;
  tenant?: string;
  /** The auditor gave it. Otherwise a trusted key vouched for it. */
  given: boolean;
  revoked: boolean;
}

/** `raw` is the key itself, in hex: one key has many PEM texts. */
type KnownKey = KeyReport & { raw: string };

export class Keyring {
  readonly #given: (GivenKey & { raw: string })[];
  readonly #keys = new Map<string, KnownKey>();
  readonly #inspector: Inspector;
  #current: KeyReport | undefined;

  /** Throws if a given key is not an Ed25519 public key. */
  constructor(given: Keys, inspector: Inspector) {
    this.#given = listKeys(given).map(({ keyId, pem }) => ({ keyId, pem, raw: rawOf(pem) }));
    this.#inspector = inspector;
  }

  list(): KeyReport[] {
    return Array.from(this.#keys.values(), ({ raw: _raw, ...key }) => key);
  }

  /** The given keys that the history has not introduced. */
  unused(): GivenKey[] {
    return this.#given.filter(({ raw }) => this.#withBytes(raw).length === 0);
  }

  /** Throws if the key is revoked by now. Otherwise returns the tenant that it is confined to, if any. */
  tenantOf(keyId: string): string | undefined {
    const key = this.#keys.get(keyId);
    if (key && !key.revoked) return key.tenant;
    throw new EvidenceError(`it is signed by the key ${quoted(keyId)}, and logged after that key's revocation`);
  }

  /** Throws unless a key of the deployment signed this document. Takes in what a key document says. */
  admit(parts: GovernanceParts): void {
    const { keyId } = parts.signature;
    if (this.#keys.has(keyId)) {
      this.#inspector.ensureSigned(parts);
      ensure(this.tenantOf(keyId) === undefined, `${quoted(keyId)} is a tenant's key, and cannot sign a ${parts.kind}`);
    } else {
      // The first key, or one that replaces a lost key and signs what waited. A key that the log knows is left out,
      // or a revoked one, or a tenant's, could start afresh under a new id.
      ensureSignedBy(this.unused(), keyId, signedBytes(parts), parts.signatureBytes);
    }
    if (parts.kind !== "key") return;
    if (parts.content.change === "ADDED") this.#add(parts.content);
    else this.#revoke(parts.content);
  }

  ensureSignedByCurrentKey({ note, origin }: CheckpointFile): void {
    const key = this.#current;
    ensure(key, "the export introduces no key that could have signed the checkpoint");
    ensure(!key.revoked, `the deployment's current key, ${quoted(key.keyId)}, is revoked`);
    ensure(
      isNoteSignedBy(note, origin, key.pem),
      `the checkpoint is not signed by the deployment's current key, ${quoted(key.keyId)}`,
    );
  }

  /** An older checkpoint may be the work of a key that has since been replaced or revoked. */
  ensureSignedByAnyKey({ note, origin }: CheckpointFile): void {
    ensure(
      this.list().some(({ tenant, pem }) => tenant === undefined && isNoteSignedBy(note, origin, pem)),
      "the earlier checkpoint is not signed by any key of this deployment",
    );
  }

  #add({ keyId, pem, tenant }: KeyContent): void {
    const raw = rawOf(pem);
    const given = this.#given.some((key) => key.raw === raw && (key.keyId ?? keyId) === keyId);
    ensure(!this.#keys.has(keyId), `the key ${quoted(keyId)} is added twice`);
    ensure(
      given || !this.#given.some((key) => key.keyId === keyId),
      `the export's key ${quoted(keyId)} is not the key that was given for that id`,
    );
    ensure(!this.#withBytes(raw).some(({ revoked }) => revoked), "a revoked key is added again under a new id");

    const key = { keyId, pem, raw, tenant, given, revoked: false };
    this.#keys.set(keyId, key);
    this.#inspector.learn({ keyId, pem });
    if (tenant === undefined) this.#current = key;
  }

  #revoke({ change, keyId }: KeyContent): void {
    const key = this.#keys.get(keyId);
    ensure(change === "REVOKED" && key, "it revokes a key that was never added");
    key.revoked = true;
  }

  #withBytes(raw: string): KnownKey[] {
    return [...this.#keys.values()].filter((key) => key.raw === raw);
  }
}

function rawOf(pem: string): string {
  return rawPublicKey(pem, "a key").toString("hex");
}
