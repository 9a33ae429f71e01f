/** Follows every transaction through its documents, in log order. */
import { EvidenceError, ensure, quoted } from "../evidence/format.js";
import { advance, LifecycleError, type TransactionDocument } from "../evidence/lifecycle.js";
import type { Kind } from "../evidence/seal.js";
import { ensureApproved, ensureRefusalFollows, hearVerdict, openWait, type Wait } from "./approvals.js";
import { explainErasure } from "./erasures.js";
import { AuditFailure, type Place } from "./files.js";
import type { Governance } from "./governance.js";
import type { Keyring } from "./keyring.js";
import type { Scratch, Trail } from "./scratch.js";
import type { Basis, Step } from "./steps.js";

/** An authorization is committed with its intent, so an honest log keeps very few of them waiting. */
const MAX_AUTHORIZATIONS_WAITING = 20_000;

export class Histories {
  readonly #scratch: Scratch;
  readonly #keyring: Keyring;
  readonly #governance: Governance;
  /** Authorizations whose intents are still to come. A withheld one names no id. */
  readonly #authorizations = new Map<string, { step: Step; expiresAt: string; place: Place }>();
  readonly #withheld: Place[] = [];

  constructor(scratch: Scratch, keyring: Keyring, governance: Governance) {
    this.#scratch = scratch;
    this.#keyring = keyring;
    this.#governance = governance;
  }

  followAbsent(absence: "withheld" | "erased", kind: Kind, hash: string, place: Place): void {
    if (absence === "erased") this.#scratch.noteErased(kind, hash, place);
    else this.#withheld.push(place);
    this.#ensureFewWaiting();
  }

  follow(kind: Kind, hash: string, step: Step, place: Place): void {
    // The lifecycle asks only whether there is a signature.
    const document = { kind, hash, content: step.content, signature: {} } as TransactionDocument;
    const trail = this.#scratch.trailOf(step.id);
    const before = trail.standing;
    try {
      trail.standing = advance(before, document);
    } catch (error) {
      throw error instanceof LifecycleError ? new EvidenceError(`in ${quoted(step.id)}, ${error.message}`) : error;
    }
    if (step.basis) adopt(trail, step.basis);
    if (document.kind === "recovered") trail.submitter ??= document.content.caller;
    this.#ensureMaySign(step.keyId, trail);
    if (document.kind === "erasure") explainErasure(document.content, before, this.#scratch);
    this.#check(trail, document, step, place);
    if (step.description) this.#scratch.describe(trail, step.description);
  }

  /** Throws on whatever still waits for a document that never came. */
  finish(): void {
    const alone = this.#authorizations.values().next().value?.place ?? this.#withheld[0];
    if (alone) throw new AuditFailure(alone, "no intent follows this authorization");
    const erased = this.#scratch.firstUnexplainedErased();
    if (erased) throw new AuditFailure(erased, "the line is marked as erased, but no later signed erasure names it");
    this.#scratch.flush();
  }

  #check(trail: Trail, { kind, content, hash }: TransactionDocument, step: Step, place: Place): void {
    if (kind === "trust-record" || kind === "notice" || kind === "resolution" || kind === "finding") {
      ensure(content.intentHash === trail.intentHash, `the ${kind} names another intent than its transaction's`);
    }
    switch (kind) {
      case "approval-request":
        trail.wait = openWait(content, step.basis as Basis, this.#governance);
        break;
      case "approval":
        hearVerdict(trail.wait as Wait, content, this.#governance);
        break;
      case "refusal":
        ensureRefusalFollows(content.code, trail.wait, step.basis as Basis);
        break;
      case "authorization":
        ensure(!this.#authorizations.has(step.id), "its transaction already has an authorization");
        this.#authorizations.set(step.id, { step, expiresAt: content.expiresAt, place });
        this.#ensureFewWaiting();
        break;
      case "intent":
        this.#release(trail, hash, step);
        break;
      case "trust-record":
        ensure(trail.authorization, "its authorization is marked as withheld, although the target has answered");
        ensure(step.authorization === trail.authorization.fingerprint, "its authorization is not the logged one");
        break;
      case "resolution":
        ensure(content.resolvedBy !== trail.submitter?.id, "it is resolved by its own submitter");
        ensure(
          content.resolution === "EXECUTED" ||
            Date.parse(content.createdAt) >= Date.parse(trail.authorization?.expiresAt ?? ""),
          "it is resolved as NOT_EXECUTED while its authorization is live or withheld",
        );
        break;
      case "finding":
        ensure(!content.foundBy || content.foundBy !== trail.submitter?.id, "it is corrected by its own submitter");
        break;
    }
  }

  #release(trail: Trail, intentHash: string, step: Step): void {
    const basis = step.basis as Basis;
    ensure(this.#governance.isInForce(basis.revisionHash), "it was decided under a revision that had been superseded");
    ensureApproved(trail.wait, basis, this.#governance);
    trail.wait = undefined;
    trail.intentHash = intentHash;

    const logged = this.#authorizations.get(step.id);
    if (!logged) {
      ensure(this.#withheld.shift(), "no authorization precedes this intent");
      return;
    }
    this.#authorizations.delete(step.id);
    ensure(logged.step.terms === step.terms, "the intent and its authorization disagree");
    this.#ensureMaySign(logged.step.keyId, trail);
    trail.authorization = { fingerprint: logged.step.authorization, expiresAt: logged.expiresAt };
  }

  /** An authorization alone, or an erasure, does not say whose it is. The first is checked again with its intent. */
  #ensureMaySign(keyId: string, { submitter }: Trail): void {
    const tenant = this.#keyring.tenantOf(keyId);
    if (tenant === undefined || submitter === undefined || submitter.tenant === tenant) return;
    throw new EvidenceError(`the key ${quoted(keyId)} signs only for the tenant ${quoted(tenant)}`);
  }

  #ensureFewWaiting(): void {
    const waiting = this.#authorizations.size + this.#withheld.length;
    if (waiting > MAX_AUTHORIZATIONS_WAITING) throw new EvidenceError(`${waiting} authorizations have no intent`);
  }
}

/** Every decision about one id is about the same content from the same submitter. */
function adopt(trail: Trail, { transactionHash, caller }: Basis): void {
  trail.transactionHash ??= transactionHash;
  trail.submitter ??= caller;
  ensure(trail.transactionHash === transactionHash, "its transaction is not the one that waited for approval");
  ensure(
    trail.submitter.id === caller.id && trail.submitter.tenant === caller.tenant,
    "its submitter is not the one that waited for approval",
  );
}
