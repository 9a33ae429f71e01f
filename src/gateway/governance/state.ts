/** Callers, keys, pauses and the revision in force, as the governance history adds up to them. Pure. */
import { hashOf } from "../../evidence/canonical.js";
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
  #compiled: { actions: Map<string, Action>; groups: Map<string, string[]> } | undefined;

  constructor(definition: Definition) {
    this.definition = definition;
    this.hash = hashOf(definition);
  }

  get actions(): Map<string, Action> {
    return this.#compile().actions;
  }

  /** For each action, those that the duplicate guard takes for the same. */
  get groups(): Map<string, string[]> {
    return this.#compile().groups;
  }

  // On first use: a node that starts passes over every revision there ever was.
  #compile(): { actions: Map<string, Action>; groups: Map<string, string[]> } {
    if (this.#compiled) return this.#compiled;
    const definitions = Object.entries(this.definition.actions);
    const groupOf = ([name, { duplicates }]: (typeof definitions)[number]): string =>
      duplicates === "off" ? name : (duplicates.group ?? name);
    const peersOf = (action: (typeof definitions)[number]): string[] =>
      definitions.filter((other) => groupOf(other) === groupOf(action)).map(([name]) => name);
    this.#compiled = {
      actions: new Map(definitions.map(([name, definition]) => [name, compileAction(name, definition)])),
      groups: new Map(definitions.map((action) => [action[0], peersOf(action)])),
    };
    return this.#compiled;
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
  /** At most one for the revision and one for each caller: a newer proposal or change replaces it. */
  readonly proposals = new Map<string, Proposal>();
  readonly restorations: string[] = [];
  readonly #signingKeys = new Map<string | undefined, Key>();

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
    return [...this.proposals.values()].find(({ entry }) => entry.hash === hash);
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
        break;
      case "caller":
        this.#dropProposal(entry.content);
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
