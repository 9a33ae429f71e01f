/** The checks on a transaction that waited for people. */
import { hashOf } from "../evidence/canonical.js";
import type {
  ApprovalContent,
  ApprovalRequestContent,
  ApprovalStatement,
  RefusalCode,
  SignedVerdict,
  Submitter,
} from "../evidence/documents.js";
import { approverFault } from "../evidence/entitlement.js";
import { ensure, quoted } from "../evidence/format.js";
import type { Caller } from "../evidence/governance-documents.js";
import { approvalStatement, proofFault, signingKeyOf } from "../evidence/verdict.js";
import type { Governance } from "./governance.js";
import type { Basis } from "./steps.js";

export interface Wait {
  submitter: Submitter;
  role: string;
  /** How many changes to callers the log held when it began. */
  callerChanges: number;
  /** What each approver must sign, but for their name, verdict and reason. */
  statement: ApprovalStatement;
  /** Each with the hash of its approver as they were when it was verified. */
  verdicts: { signed: SignedVerdict<ApprovalStatement>; approverHash: string }[];
}

export function openWait(
  request: ApprovalRequestContent,
  { ruling, caller }: Basis,
  { origin, callerChanges }: Governance,
): Wait {
  const { role, count } = request.approvers;
  ensure(
    ruling.outcome === "require-approval" && ruling.role === role && ruling.count === count,
    "decided again, the policy does not ask for these approvers",
  );
  ensure(
    Date.parse(request.expiresAt) <= Date.parse(request.createdAt) + ruling.expiresInMs,
    "the request waits longer than its rule allows",
  );
  const statement = approvalStatement(origin, request, { approver: "", verdict: "APPROVE" });
  return { submitter: caller, role, callerChanges: callerChanges.length, statement, verdicts: [] };
}

export function hearVerdict(wait: Wait, { statement, proof, createdAt }: ApprovalContent, people: Governance): void {
  const { approver, verdict, reason } = statement;
  const who = quoted(approver);
  ensure(
    (verdict === "APPROVE" || verdict === "REJECT") &&
      hashOf(statement) === hashOf({ ...wait.statement, approver, verdict, reason }),
    `${who} signed another statement than this request's`,
  );
  ensure(approver !== wait.submitter.id, `${who} gives a verdict on their own request`);
  ensureInTime(wait, createdAt, `the verdict of ${who}`);

  // A rejection takes effect while the signer is down, and may then join the log behind changes that came after it.
  const former = verdict === "REJECT" ? people.formerSelves(approver, wait.callerChanges) : [];
  const signed = { statement, proof };
  const person = former.find((was) => isEntitled(wait, was) && !proofFault(signed, was));
  const approverHash = hashOf(person ?? ensureStands(wait, signed, people));
  wait.verdicts.push({ signed, approverHash });
}

/** Throws unless an intent with this basis had all the approvals that its rule asks for. */
export function ensureApproved(wait: Wait | undefined, basis: Basis, people: Governance): void {
  const { ruling, decidedAt } = basis;
  if (!wait) {
    ensure(ruling.outcome === "allow", "decided again, the policy requires an approval, and none was asked for");
    ensure(basis.approvals.length === 0, "the decision carries approvals that are not in the log");
    return;
  }

  const { statement, verdicts } = wait;
  ensure(
    basis.policyContentHash === statement.policyContentHash &&
      basis.signalsHash === statement.signalsHash &&
      basis.repeatOf === statement.repeatOf,
    "the policy, the signals or repeatOf changed between the approval and the release",
  );
  ensure(!isRejected(wait), "it is released although an approver rejected it");
  ensureInTime(wait, decidedAt, "the release");
  const approvers = basis.approvals.map((hash): [name: string, key: string] => {
    const logged = verdicts.find(({ signed }) => hashOf(signed) === hash);
    ensure(logged, "the decision carries approvals that are not in the log");
    const person = ensureStands(wait, logged.signed, people, logged.approverHash);
    return [person.name, signingKeyOf(logged.signed.proof, person)];
  });
  if (ruling.outcome !== "require-approval") return;
  // One person with two keys counts once, and so does one key under two names.
  const given = new Set(new Map(approvers).values()).size;
  ensure(ruling.role === wait.role, "the approvals are from another role than the rule asks for");
  ensure(given >= ruling.count, `the rule asks for ${ruling.count} approval(s), and the decision has ${given}`);
}

/** Limits and the duplicate guard are not decided again, so their refusals are taken at their word. */
export function ensureRefusalFollows(code: RefusalCode, wait: Wait | undefined, { ruling }: Basis): void {
  if (code === "POLICY_DENIED") ensure(ruling.outcome === "deny", "decided again, the policy does not deny it");
  if (code.startsWith("APPROVAL_")) ensure(wait, `${code} ends a wait that never began`);
  if (code === "APPROVAL_REJECTED") ensure(wait && isRejected(wait), "no approver rejected it");
}

function isRejected({ verdicts }: Wait): boolean {
  return verdicts.some(({ signed }) => signed.statement.verdict === "REJECT");
}

function ensureInTime({ statement }: Wait, time: string, what: string): void {
  ensure(Date.parse(time) <= Date.parse(statement.expiresAt), `${what} came after the request had expired`);
}

/** Returns the approver, who must be entitled now. The proof is not verified again if they are as `verifiedAs`. */
function ensureStands(
  wait: Wait,
  signed: SignedVerdict<ApprovalStatement>,
  people: Governance,
  verifiedAs?: string,
): Caller {
  const who = quoted(signed.statement.approver);
  const person = people.caller(signed.statement.approver);
  ensure(
    person && isEntitled(wait, person),
    `${who} was not a human of the submitter's tenant with the role ${quoted(wait.role)}`,
  );
  const fault = hashOf(person) === verifiedAs ? undefined : proofFault(signed, person);
  ensure(fault === undefined, `the verdict of ${who} does not hold: ${fault}`);
  return person;
}

function isEntitled({ role, submitter }: Wait, person: Caller): boolean {
  return approverFault(person, submitter, role) === undefined;
}
