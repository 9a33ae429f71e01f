/** Changes to the rules and to the callers: made at once, or proposed and carried out once admins have signed. */
import { GatewayError } from "../../api/errors.js";
import type { VerdictRequest } from "../../api/requests.js";
import type { ChangeAnswer, ChangeView } from "../../api/views.js";
import { canonical, type JsonObject } from "../../evidence/canonical.js";
import type { Author, Verdict } from "../../evidence/documents.js";
import { isAdmin, isAuthor, removes } from "../../evidence/entitlement.js";
import type { Caller, CallerChange, Definition, RevisionChange } from "../../evidence/governance-documents.js";
import { proofFault } from "../../evidence/verdict.js";
import { stillKnown } from "../access.js";
import type { Context } from "../context.js";
import { countHistory, newLimits } from "./backfill.js";
import type { Act } from "./history.js";
import { type GovernanceState, isNewApiKey, type Proposal, Revision, subjectOf } from "./state.js";

type Proposed = RevisionChange | CallerChange;

/** With `neverRevive`, as when a node starts, files that are merely old do not undo a newer revision. */
export async function applyRevision(
  context: Context,
  definition: Definition,
  author: Author,
  { neverRevive = false } = {},
): Promise<ChangeAnswer> {
  const next = new Revision(definition);
  const change: RevisionChange = { kind: "revision", definition };
  const hasHistory = (await context.store.transactions.count({}, 1)) > 0;
  let outcome: ChangeAnswer["outcome"] | undefined;
  await context.governance.record(author, (state) => {
    outcome = undefined;
    if (next.hash === state.revision?.hash) outcome = "UNCHANGED";
    else if (next.hash === state.stagedRevision?.hash) return [];
    else if (neverRevive && state.superseded.has(next.hash)) outcome = "SUPERSEDED";
    if (outcome) return [];
    // Only where nothing was ever released can a new limit take effect with nothing counted.
    const mustCount = (hasHistory || state.revision !== undefined) && newLimits(state.revision, next).length > 0;
    return [actFor(state, change, author, undefined, mustCount)];
  });
  return outcome ? { outcome } : carryOut(context, change);
}

/** The change itself, or a proposal of it if it must wait. Throws if a key is shared, or the admins could never sign enough. */
export function actFor(
  state: GovernanceState,
  change: Proposed,
  author: Author,
  attachment?: JsonObject,
  mustWait = false,
): Act {
  if (change.kind === "caller") requireOwnKeys(state, change);
  const refuse = (needed: number, able: number, when: string): never => {
    const message =
      `Changes need ${needed} admin signature(s), and ${when} only ${able} could sign. ` +
      "Add admins first: counterfoil callers add NAME --human --role admin --public-key FILE.";
    throw refused(message);
  };
  const admins = [...state.callers.values()].filter(canSignChanges);
  const needed = approvalsNeeded(state, change);
  const others = admins.filter(({ name }) => !isAuthor(name, author)).length;
  if (others < needed) refuse(needed, others, "for this one");

  const adminsAfter = admins.filter(({ name }) => !removes(change, name));
  const neededAfter =
    (change.kind === "revision" ? change.definition : state.revision?.definition)?.changes.approvals ?? 0;
  if (adminsAfter.length < neededAfter) refuse(neededAfter, adminsAfter.length, "after this one");

  return needed > 0 || mustWait ? { kind: "proposal", proposed: change, attachment } : { ...change, attachment };
}

/** Puts a proposed change into effect if nothing holds it up any more. Safe to run again after a crash. */
export async function carryOut(context: Context, change: Proposed): Promise<ChangeAnswer> {
  const { governance } = context;
  const proposal = governance.state.proposals.get(subjectOf(change));
  if (!proposal || isNewApiKey(change)) return { outcome: "APPLIED" };
  if (!isApproved(governance.state, proposal))
    return { outcome: "WAITING", waiting: viewOf(governance.state, proposal) };

  const { hash: proposalHash, content, attachment } = proposal.entry;
  if (content.proposed.kind === "revision") await countHistory(context, new Revision(content.proposed.definition));
  let overtaken = false;
  await governance.record(content.author, (state) => {
    const current = state.proposal(proposalHash);
    overtaken = !current || !isApproved(state, current);
    if (overtaken) return [];
    // The people may have changed since it was proposed.
    actFor(state, content.proposed, content.author);
    return [{ ...content.proposed, proposalHash, attachment }];
  });
  const isInForce =
    change.kind === "revision" && governance.state.revision?.hash === new Revision(change.definition).hash;
  return { outcome: !overtaken || isInForce ? "APPLIED" : "SUPERSEDED" };
}

export function listChanges({ governance: { state } }: Context): ChangeView[] {
  return [...state.proposals.values()].map((proposal) => viewOf(state, proposal));
}

export async function decideChange(
  context: Context,
  admin: Caller,
  proposalHash: string,
  verdict: Verdict,
  { statement: sent, proof }: VerdictRequest,
): Promise<ChangeAnswer> {
  const statement = { origin: context.origin, proposalHash, approver: admin.name, verdict, reason: sent.reason };
  let proposed: Proposed | undefined;
  await context.governance.record({ name: admin.name, verified: true }, (state) => {
    const proposal = state.proposal(proposalHash);
    if (!proposal) throw new GatewayError("NOT_FOUND", `No change ${proposalHash} is waiting.`);
    proposed = proposal.entry.content.proposed;
    const invalid = (why: string): GatewayError => new GatewayError("APPROVAL_INVALID", why);
    const signer = stillKnown(context, admin.name);
    if (!isAdmin(signer)) throw invalid("Only a person with the role admin and no tenant may decide a change.");
    if (canonical(sent) !== canonical(statement)) throw invalid("The signed statement is not the one for this change.");
    const fault = proofFault({ statement, proof }, signer);
    if (fault) throw invalid(fault);
    if (verdict === "REJECT" && removes(proposed, admin.name)) throw invalid("Nobody rejects their own removal.");
    if (verdict === "REJECT") return [{ kind: "change-verdict", statement, proof }];
    if (isAuthor(admin.name, proposal.entry.content.author))
      throw invalid("Nobody approves a change that they proposed.");
    return approversOf(state, proposal).includes(admin.name) ? [] : [{ kind: "change-verdict", statement, proof }];
  });
  return verdict === "REJECT" ? { outcome: "REJECTED" } : carryOut(context, proposed as Proposed);
}

/** Two names with one key would be one person counted twice. A key that waits in a proposal is taken too. */
function requireOwnKeys(state: GovernanceState, { change, caller }: CallerChange): void {
  if (change === "REVOKED" || change === "ROTATED") return;
  const keysOf = (person: Caller): string[] => [person, ...person.passkeys].flatMap(({ publicKey }) => publicKey ?? []);
  const proposed = [...state.proposals.values()].flatMap(({ entry: { content } }) =>
    content.proposed.kind === "caller" ? content.proposed.caller : [],
  );
  const keys = keysOf(caller);
  const holder = [...state.callers.values(), ...proposed].find(
    (other) => other.name !== caller.name && keysOf(other).some((key) => keys.includes(key)),
  );
  if (holder) throw refused(`That public key belongs to ${holder.name}. Each person needs a key of their own.`);
}

function canSignChanges(caller: Caller): boolean {
  return isAdmin(caller) && (caller.publicKey !== undefined || caller.passkeys.length > 0);
}

function approvalsNeeded(state: GovernanceState, change: Proposed): number {
  const guarded = change.kind === "revision" || (!isNewApiKey(change) && isAdmin(change.caller));
  return guarded ? (state.revision?.definition.changes.approvals ?? 0) : 0;
}

/** Those who approved, and could sign the same approval now. */
function approversOf(state: GovernanceState, { verdicts }: Proposal): string[] {
  const standing = verdicts.filter(({ content }) => {
    const admin = state.callers.get(content.statement.approver);
    return admin && isAdmin(admin) && !proofFault(content, admin);
  });
  return [...new Set(standing.map(({ content }) => content.statement.approver))];
}

function isApproved(state: GovernanceState, proposal: Proposal): boolean {
  return approversOf(state, proposal).length >= approvalsNeeded(state, proposal.entry.content.proposed);
}

function viewOf(state: GovernanceState, proposal: Proposal): ChangeView {
  const { hash, content } = proposal.entry;
  const { proposed } = content;
  return {
    proposalHash: hash,
    proposal: content,
    current: proposed.kind === "revision" ? state.revision?.definition : state.callers.get(proposed.caller.name),
    approvedBy: approversOf(state, proposal),
    approvalsNeeded: approvalsNeeded(state, proposed),
  };
}

export function refused(message: string): GatewayError {
  return new GatewayError("CHANGE_REFUSED", message);
}
