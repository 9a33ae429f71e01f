/** Follows who the people were and which revision was in force, and checks that each change had its approvals. */
import { hashOf } from "../evidence/canonical.js";
import type { Author } from "../evidence/documents.js";
import { isAdmin, isAuthor, removes } from "../evidence/entitlement.js";
import { ensure, quoted } from "../evidence/format.js";
import type {
  Caller,
  CallerChange,
  CallerContent,
  ChangeVerdictContent,
  RestorationContent,
  RevisionChange,
  RevisionContent,
} from "../evidence/governance-documents.js";
import { proofFault, signingKeyOf } from "../evidence/verdict.js";
import type { GovernanceParts, Inspector } from "./inspector.js";

interface Proposal {
  proposed: RevisionChange | CallerChange;
  author: Author;
  /** The key with which each approver signed. */
  approvers: Map<string, string>;
}

export class Governance {
  readonly restorations: Pick<RestorationContent, "createdAt" | "note" | "author">[] = [];
  readonly callerChanges: (Pick<CallerChange, "change" | "caller"> & { hash: string })[] = [];
  /** How many documents of each kind there were. */
  readonly counts: Partial<Record<GovernanceParts["kind"], number>> = {};
  readonly origin: string;
  readonly #inspector: Inspector;
  readonly #callers = new Map<string, Caller>();
  readonly #formerCallers = new Map<string, { caller: Caller; until: number }[]>();
  readonly #knownRevisions = new Set<string>();
  readonly #openProposals = new Map<string, Proposal>();
  #inForce: { revisionHash: string; approvalsNeeded: number } | undefined;

  constructor(origin: string, inspector: Inspector) {
    this.origin = origin;
    this.#inspector = inspector;
  }

  /** As of this point in the log. */
  caller(name: string): Caller | undefined {
    return this.#callers.get(name);
  }

  /** What that caller has been since the log held `changes` changes to callers. Clocks can step back; the log cannot. */
  formerSelves(name: string, changes: number): Caller[] {
    return (this.#formerCallers.get(name) ?? []).filter(({ until }) => changes < until).map(({ caller }) => caller);
  }

  isInForce(revisionHash: string): boolean {
    return revisionHash === this.#inForce?.revisionHash;
  }

  follow({ kind, content, hash }: GovernanceParts): void {
    ensure(
      content.origin === this.origin,
      `the ${kind} belongs to ${quoted(content.origin)}, but the checkpoint to ${quoted(this.origin)}`,
    );
    this.counts[kind] = (this.counts[kind] ?? 0) + 1;
    if (kind === "revision") this.#revise(content);
    else if (kind === "caller") this.#changeCaller(content, hash);
    else if (kind === "change-verdict") this.#hear(content);
    else if (kind === "proposal") {
      const { proposed, author } = content;
      this.#openProposals.set(hash, { proposed, author, approvers: new Map() });
    } else if (kind === "restoration") {
      this.restorations.push({ createdAt: content.createdAt, note: content.note, author: content.author });
    }
  }

  #revise(content: RevisionContent): void {
    this.#ensureApproved(content);
    const { definition } = content;
    const revisionHash = hashOf(definition);
    if (!this.#knownRevisions.has(revisionHash)) this.#inspector.learn({ revisionHash, definition });
    this.#knownRevisions.add(revisionHash);
    this.#inForce = { revisionHash, approvalsNeeded: definition.changes.approvals };
  }

  #changeCaller(content: CallerContent, hash: string): void {
    const { change, caller } = content;
    const before = this.caller(caller.name);
    const onlyNewApiKey = change === "ROTATED" && before !== undefined && hashOf(before) === hashOf(caller);
    if (!onlyNewApiKey && (isAdmin(caller) || isAdmin(before))) this.#ensureApproved(content);

    this.callerChanges.push({ hash, change, caller });
    if (before)
      this.#formerCallers.getOrInsert(caller.name, []).push({ caller: before, until: this.callerChanges.length });
    if (change === "REVOKED") this.#callers.delete(caller.name);
    else this.#callers.set(caller.name, caller);
  }

  #hear(verdict: ChangeVerdictContent): void {
    const { origin, proposalHash, approver } = verdict.statement;
    const proposal = this.#openProposals.get(proposalHash);
    ensure(origin === this.origin && proposal, "the verdict is not about an open proposal of this deployment");
    const person = this.caller(approver);
    ensure(person && isAdmin(person), `${quoted(approver)} is not a human admin without a tenant`);
    const fault = proofFault(verdict, person);
    ensure(fault === undefined, `the verdict of ${quoted(approver)} does not hold: ${fault}`);

    if (verdict.statement.verdict !== "APPROVE") {
      ensure(!removes(proposal.proposed, approver), `${quoted(approver)} rejects their own removal`);
      this.#openProposals.delete(proposalHash);
      return;
    }
    const { author, approvers } = proposal;
    ensure(!isAuthor(approver, author), `${quoted(approver)} approves their own proposal`);
    approvers.set(approver, signingKeyOf(verdict.proof, person));
  }

  #ensureApproved(content: RevisionContent | CallerContent): void {
    const needed = this.#inForce?.approvalsNeeded ?? 0;
    const { proposalHash = "" } = content;
    const proposal = this.#openProposals.get(proposalHash);
    this.#openProposals.delete(proposalHash);
    if (needed === 0) return;

    ensure(proposal, `the change needs the approval of ${needed} admin(s), but carries out no open proposal`);
    ensure(changeHashOf(proposal.proposed) === changeHashOf(content), "the change is not the one that was proposed");
    const standing = [...proposal.approvers].filter(([name]) => isAdmin(this.caller(name)));
    const approvals = new Set(standing.map(([, key]) => key)).size;
    ensure(approvals >= needed, `the change needs the approval of ${needed} admin(s), and has ${approvals}`);
  }
}

function changeHashOf(change: RevisionChange | CallerChange): string {
  return hashOf(change.kind === "revision" ? [change.definition] : [change.change, change.caller]);
}
