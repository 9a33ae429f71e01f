/** Changes that wait for admins, decided through a server or on the database. */
import type { ChangeAnswer, ChangeView } from "../api/views.js";
import { hashOf } from "../evidence/canonical.js";
import type { Verdict } from "../evidence/documents.js";
import type { Definition } from "../evidence/governance-documents.js";
import { signVerdict } from "../evidence/verdict.js";
import { confirmSigning, type VerdictOptions } from "./confirm.js";
import { abbreviated, onDatabase, tellOutcome } from "./database.js";
import { definitionDifference, difference } from "./difference.js";
import { readKeyPair } from "./key-files.js";
import type { ConfigOption } from "./program.js";
import { connect } from "./remote.js";
import { fields, type JsonOption, printList, tell } from "./terminal.js";

interface Signing {
  verdict: Verdict;
  reason?: string;
  privateKey: string;
  publicKey: string;
}

type Decide = (change: ChangeView, signing: Signing) => Promise<ChangeAnswer>;

const UNVERIFIED_AUTHOR =
  "Note: an unverified author may be one of the admins who sign. Only changes.approvals of 2 or more ensures two people.";

export function list(options: ConfigOption & JsonOption): Promise<void> {
  return withChanges(options, async (changes) => {
    printList(changes, options, "No change is waiting.", {
      HASH: ({ proposalHash }) => abbreviated(proposalHash),
      CHANGE: subjectOf,
      "PROPOSED BY": authorOf,
      AT: ({ proposal }) => proposal.createdAt,
      SIGNED: ({ approvedBy, approvalsNeeded }) => `${approvedBy.length} of ${approvalsNeeded}`,
    });
    if (changes.some(({ proposal }) => !proposal.author.verified)) tell(UNVERIFIED_AUTHOR);
  });
}

export function approve(prefix: string, options: ConfigOption & VerdictOptions): Promise<void> {
  return giveVerdict(prefix, "APPROVE", options);
}

export function reject(prefix: string, options: ConfigOption & VerdictOptions): Promise<void> {
  return giveVerdict(prefix, "REJECT", options);
}

async function giveVerdict(prefix: string, verdict: Verdict, options: ConfigOption & VerdictOptions): Promise<void> {
  const { reason } = options;
  const keyPair = await readKeyPair(options.key);
  await withChanges(options, async (changes, decide) => {
    const [change, ...others] = changes.filter(({ proposalHash }) => prefix && proposalHash.startsWith(prefix));
    if (!change) throw new Error(`No change ${prefix} is waiting. See: counterfoil changes list`);
    if (others.length > 0) throw new Error(`Several changes begin with ${prefix}. Give more of the hash.`);
    const summary = fields({
      Change: hashOf(change.proposal),
      Deployment: change.proposal.origin,
      "Proposed by": authorOf(change),
      "Your verdict": verdict,
      Reason: reason,
    });
    await confirmSigning([...differenceOf(change), ...summary], options);
    const answer = await decide(change, { verdict, reason, ...keyPair });
    tellOutcome(answer, verdict === "APPROVE" ? "Signed. The change is in force." : "Signed. The change is rejected.");
  });
}

async function withChanges(
  options: ConfigOption,
  work: (changes: ChangeView[], decide: Decide) => Promise<void>,
): Promise<void> {
  if (process.env.COUNTERFOIL_URL && options.config === undefined) {
    const client = connect();
    return work((await client.changes()).changes, (change, signing) =>
      signing.verdict === "APPROVE" ? client.approveChange(change, signing) : client.rejectChange(change, signing),
    );
  }
  return onDatabase(options, (gateway) =>
    work(gateway.changes.list(), ({ proposalHash }, { verdict, reason, privateKey, publicKey }) => {
      const admin = gateway.callers.list().find((caller) => caller.publicKey === publicKey);
      if (!admin) throw new Error("That key is nobody's here. See: counterfoil callers list");
      const statement = { origin: gateway.origin, proposalHash, approver: admin.name, verdict, reason };
      return gateway.changes.decide(admin, proposalHash, verdict, signVerdict(statement, privateKey));
    }),
  );
}

function differenceOf({ proposal: { proposed }, current }: ChangeView): string[] {
  if (proposed.kind === "revision") return definitionDifference(current as Definition | undefined, proposed.definition);
  return difference(
    `Caller ${proposed.caller.name}`,
    current,
    proposed.change === "REVOKED" ? undefined : proposed.caller,
  );
}

function subjectOf({ proposal: { proposed } }: ChangeView): string {
  return proposed.kind === "revision"
    ? "actions and policies"
    : `${proposed.caller.name} ${proposed.change.toLowerCase()}`;
}

function authorOf({ proposal: { author } }: ChangeView): string {
  return author.verified ? author.name : `${author.name} (unverified)`;
}
