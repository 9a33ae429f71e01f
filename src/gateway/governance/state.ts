/** Callers, keys, pauses and the revision in force, as the governance history adds up to them. Pure. */
import { hashOf } from "../../evidence/canonical.js";
import { removes } from "../../evidence/entitlement.js";
import type {
  Caller,
  CallerChange,
  Definition,
  KeyContent,
  PauseContent,
  RevisionChange,
} from "../../evidence/governance-documents.js";
import { compileAction } from "../../policy/action.js";
import type { Action } from "../../policy/types.js";
import type { Entry, GovernanceEntry } from "../ports/store.js";

export interface Key extends Pick<KeyContent, "keyId" | "pem" | "tenant" | "createdAt"> {
  handle: string;
  revoked: boolean;
}

export interface Proposal {
  entry: Entry<"proposal">;
  verdicts: Entry<"change-verdict">[];
}

export class Revision {
  readonly definition: Definition;
  readonly hash: string;
  #actions: Map<string, Action> | undefined;

  constructor(definition: Definition) {
    this.definition = definition;
    this.hash = hashOf(definition);
  }

  /** Compiled on first use: a node that starts passes over every revision there ever was. */
  get actions(): Map<string, Action> {
    this.#actions ??= new Map(
      Object.entries(this.definition.actions).map(([name, each]) => [name, compileAction(name, each)]),
    );
    return this.#actions;
  }
}

const ALL_ACTIONS = "";

export class GovernanceState {
  /** The position of the latest entry. */
  version = 0;
  origin: string | undefined;
  revision: Revision | undefined;
  /** A proposed revision. Its limits are charged already, so that they are complete when it takes effect. */
  stagedRevision: Revision | undefined;
  /** Revisions that were replaced or rejected, by hash. */
  readonly superseded = new Set<string>();
  readonly callers = new Map<string, Caller>();
  readonly apiKeyHashes = new Map<string, string>();
  readonly callersByKeyHash = new Map<string, string>();
  readonly keys = new Map<string, Key>();
  readonly pauses = new Map<string, PauseContent>();
  /** At most one for the revision and one for each caller: a newer proposal or change, short of a new API key, replaces it. */
  readonly proposals = new Map<string, Proposal>();
  readonly restorations: string[] = [];
  readonly #signingKeys = new Map<string | undefined, Key>();
  /** Each action's latest group. An action that was removed stays in it, so its transactions still hold their targets. */
  readonly #groups = new Map<string, string>();

  /** The actions that the duplicate guard takes for the same as this one. */
  peersOf(action: string): string[] {
    const peers: string[] = [];
    for (const [name, group] of this.#groups) if (group === this.#groups.get(action)) peers.push(name);
    return peers;
  }

  signingKey(tenant?: string): Key | undefined {
    return this.#signingKeys.get(tenant);
  }

  pauseReason(action: string): string | undefined {
    const pause = this.pauses.get(ALL_ACTIONS) ?? this.pauses.get(action);
    return (
      pause && `An operator has paused ${pause.action ?? "all actions"}${pause.reason ? `: ${pause.reason}` : "."}`
    );
  }

  proposal(hash: string): Proposal | undefined {
    return this.proposals.values().find(({ entry }) => entry.hash === hash);
  }

  awaitsRemoval(name: string): boolean {
    return this.proposals.values().some(({ entry }) => removes(entry.content.proposed, name));
  }

  apply(entry: GovernanceEntry): void {
    this.version = entry.position;
    this.origin ??= entry.content.origin;
    switch (entry.kind) {
      case "revision":
        this.#dropProposal(entry.content);
        if (this.revision) this.superseded.add(this.revision.hash);
        this.revision = new Revision(entry.content.definition);
        this.superseded.delete(this.revision.hash);
        for (const [name, { duplicates }] of Object.entries(entry.content.definition.actions)) {
          this.#groups.set(name, (duplicates !== "off" && duplicates.group) || name);
        }
        break;
      case "caller":
        if (!isNewApiKey(entry.content)) this.#dropProposal(entry.content);
        this.#changeCaller(entry.content, entry.attachment?.apiKeyHash as string | undefined);
        break;
      case "proposal": {
        const { proposed } = entry.content;
        this.#dropProposal(proposed);
        this.proposals.set(subjectOf(proposed), { entry, verdicts: [] });
        if (proposed.kind === "revision") this.stagedRevision = new Revision(proposed.definition);
        break;
      }
      case "change-verdict": {
        const proposal = this.proposal(entry.content.statement.proposalHash) as Proposal;
        if (entry.content.statement.verdict === "APPROVE") proposal.verdicts.push(entry);
        else this.#dropProposal(proposal.entry.content.proposed);
        break;
      }
      case "key":
        this.#changeKey(entry.content, entry.attachment?.handle as string);
        break;
      case "pause":
        this.#changePause(entry.content);
        break;
      case "restoration":
        this.restorations.push(entry.hash);
    }
  }

  #dropProposal(change: RevisionChange | CallerChange): void {
    this.proposals.delete(subjectOf(change));
    if (change.kind !== "revision" || !this.stagedRevision) return;
    this.superseded.add(this.stagedRevision.hash);
    this.stagedRevision = undefined;
  }

  #changeCaller({ change, caller }: CallerChange, newKeyHash: string | undefined): void {
    const oldKeyHash = this.apiKeyHashes.get(caller.name);
    if (oldKeyHash && (newKeyHash || change === "REVOKED")) {
      this.callersByKeyHash.delete(oldKeyHash);
      this.apiKeyHashes.delete(caller.name);
    }
    if (change === "REVOKED") this.callers.delete(caller.name);
    else this.callers.set(caller.name, caller);
    if (!newKeyHash) return;
    this.apiKeyHashes.set(caller.name, newKeyHash);
    this.callersByKeyHash.set(newKeyHash, caller.name);
  }

  #changeKey({ change, keyId, pem, tenant, createdAt }: KeyContent, handle: string): void {
    if (change === "REVOKED") {
      (this.keys.get(keyId) as Key).revoked = true;
      return;
    }
    const key = { keyId, pem, tenant, createdAt, handle, revoked: false };
    this.keys.set(keyId, key);
    this.#signingKeys.set(tenant, key);
  }

  #changePause(pause: PauseContent): void {
    if (pause.paused) this.pauses.set(pause.action ?? ALL_ACTIONS, pause);
    else if (pause.action === undefined) this.pauses.clear();
    else this.pauses.delete(pause.action);
  }
}

export function subjectOf(change: RevisionChange | CallerChange): string {
  return change.kind === "revision" ? "revision" : `caller ${change.caller.name}`;
}

/** A new API key changes nothing about who can sign. It waits for nobody, and leaves alone what does. */
export function isNewApiKey(change: RevisionChange | CallerChange): boolean {
  return change.kind === "caller" && change.change === "ROTATED";
}
