/** Who may sign what. The gateway, the audit and the console all ask here. */
import type { Author, Submitter } from "./documents.js";
import type { Caller, CallerChange, RevisionChange } from "./governance-documents.js";

type Person = Pick<Caller, "name" | "human" | "roles" | "tenant">;

/** Why this person has no say in a request that waits for `role`, or undefined if they have. */
export function approverFault(person: Person, submitter: Submitter, role: string): string | undefined {
  if (!person.human) return "Only a person may approve or reject.";
  if (person.name === submitter.id) return "Nobody approves a request that they submitted.";
  if (person.tenant !== submitter.tenant) return "Only a person of the submitter's tenant may approve it.";
  if (!person.roles.includes(role)) return `It needs the role ${role}.`;
  return undefined;
}

/** A change binds the whole deployment, so a person of one tenant has no say in it. */
export function isAdmin(person: Person | undefined): boolean {
  return person?.human === true && person.tenant === undefined && person.roles.includes("admin");
}

/** Nobody approves a change that they proposed. An unverified name is only a claim, so it bars no one. */
export function isAuthor(name: string, author: Author): boolean {
  return author.verified && author.name === name;
}

/** Nobody rejects their own removal. */
export function removes(change: RevisionChange | CallerChange, name: string): boolean {
  return change.kind === "caller" && change.change === "REVOKED" && change.caller.name === name;
}
