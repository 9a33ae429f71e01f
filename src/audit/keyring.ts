/** Which keys the history has made trustworthy, starting from those that the auditor gave. */
import { isNoteSignedBy } from "../evidence/checkpoint.js";
import { EvidenceError, ensure, quoted } from "../evidence/format.js";
import type { KeyContent } from "../evidence/governance-documents.js";
import { type Keys, listKeys, rawPublicKey } from "../evidence/keys.js";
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

export class Keyring {
  readonly #given: { keyId?: string; raw: string }[];
  readonly #keys = new Map<string, KeyReport>();
  readonly #inspector: Inspector;
  #current: KeyReport | undefined;

  /** Throws if a given key is not an Ed25519 public key. */
  constructor(given: Keys, inspector: Inspector) {
    this.#given = listKeys(given).map(({ keyId, pem }) => ({ keyId, raw: rawOf(pem) }));
    this.#inspector = inspector;
  }

  list(): KeyReport[] {
    return [...this.#keys.values()];
  }

  /** How many of the given keys the history never introduced. */
  countUnused(): number {
    const introduced = new Set(this.list().map(({ pem }) => rawOf(pem)));
    return this.#given.filter(({ raw }) => !introduced.has(raw)).length;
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
    const signsItself = parts.kind === "key" && parts.content.keyId === keyId && !this.#keys.has(keyId);
    if (signsItself) this.#addOnAuditorsWord(parts.content);
    this.#inspector.ensureSigned(parts);
    ensure(this.tenantOf(keyId) === undefined, `${quoted(keyId)} is a tenant's key, and cannot sign a ${parts.kind}`);
    if (parts.kind !== "key" || signsItself) return;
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

  #addOnAuditorsWord(content: KeyContent): void {
    ensure(content.change === "ADDED", "it revokes a key that was never added");
    const key = this.#add(content);
    ensure(key.given, `the key ${quoted(key.keyId)} vouches only for itself, and is not one of the given keys`);
    // Or a tenant's key could promote itself, under a new id.
    ensure(this.#idsOf(key.pem).length === 1, "a key that is already in use cannot introduce itself again");
  }

  #add({ keyId, pem, tenant }: KeyContent): KeyReport {
    const raw = rawOf(pem);
    const given = this.#given.some((key) => key.raw === raw && (key.keyId ?? keyId) === keyId);
    ensure(!this.#keys.has(keyId), `the key ${quoted(keyId)} is added twice`);
    ensure(
      given || !this.#given.some((key) => key.keyId === keyId),
      `the export's key ${quoted(keyId)} is not the key that was given for that id`,
    );
    ensure(!this.#idsOf(pem).some(({ revoked }) => revoked), "a revoked key is added again under a new id");

    const key = { keyId, pem, tenant, given, revoked: false };
    this.#keys.set(keyId, key);
    this.#inspector.learn({ keyId, pem });
    if (tenant === undefined) this.#current = key;
    return key;
  }

  #revoke({ change, keyId }: KeyContent): void {
    const key = this.#keys.get(keyId);
    ensure(change === "REVOKED" && key, "it revokes a key that was never added");
    key.revoked = true;
  }

  #idsOf(pem: string): KeyReport[] {
    const raw = rawOf(pem);
    return this.list().filter((key) => rawOf(key.pem) === raw);
  }
}

function rawOf(pem: string): string {
  return rawPublicKey(pem, "a key").toString("hex");
}
