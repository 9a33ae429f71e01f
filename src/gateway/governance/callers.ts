/** Who may call. An API key is shown once; only its hash is stored, beside the signed document and not in it. */
import { GatewayError } from "../../api/errors.js";
import { name as nameSchema } from "../../api/requests.js";
import type { ChangeAnswer } from "../../api/views.js";
import { sha256 } from "../../evidence/canonical.js";
import type { Author } from "../../evidence/documents.js";
import type { Caller, CallerChange, Passkey } from "../../evidence/governance-documents.js";
import type { Context } from "../context.js";
import { actFor, carryOut, refused } from "./changes.js";
import type { GovernanceState } from "./state.js";

export type NewCaller = Pick<Caller, "name"> & Partial<Omit<Caller, "name" | "passkeys">>;

export async function authenticate({ governance }: Context, apiKey: string): Promise<Caller> {
  const keyHash = sha256(apiKey);
  const find = ({ callers, callersByKeyHash }: GovernanceState): Caller | undefined =>
    callers.get(callersByKeyHash.get(keyHash) ?? "");
  // It may have been made a moment ago, on another node.
  const caller = find(governance.state) ?? (await governance.refresh().then(() => find(governance.state)));
  if (caller) return caller;
  throw new GatewayError("UNAUTHENTICATED", "This API key is not known, or has been revoked.");
}

export function profileFault({ human, roles = [], publicKey }: NewCaller): string | undefined {
  const isPersonal = roles.length > 0 || publicKey !== undefined;
  return isPersonal && !human ? "Only a person has roles or a public key: add --human." : undefined;
}

export function addCaller(
  context: Context,
  profile: NewCaller,
  author: Author,
): Promise<ChangeAnswer & { apiKey: string }> {
  const { name, human = false, actions = [], roles = [], tenant, publicKey } = profile;
  const names = { name: [name], action: actions, role: roles, tenant: tenant === undefined ? [] : [tenant] };
  return withNewKey(context, author, (state) => {
    for (const [what, values] of Object.entries(names)) {
      const [issue] = values.flatMap((value) => nameSchema.safeParse(value).error?.issues ?? []);
      if (issue) throw refused(`The ${what} ${issue.message}.`);
    }
    if (state.callers.has(name)) throw refused(`There is already a caller named ${name}.`);
    const fault = profileFault(profile);
    if (fault) throw refused(fault);
    return {
      kind: "caller",
      change: "ADDED",
      caller: { name, human, actions, roles, tenant, publicKey, passkeys: [] },
    };
  });
}

export function rotateCaller(
  context: Context,
  name: string,
  author: Author,
): Promise<ChangeAnswer & { apiKey: string }> {
  return withNewKey(context, author, (state) => ({ kind: "caller", change: "ROTATED", caller: existing(state, name) }));
}

/** Gives a person another passkey, or a new Ed25519 key in place of the old one. */
export function enrolCaller(
  context: Context,
  name: string,
  key: { passkey: Passkey } | { publicKey: string },
  author: Author,
): Promise<ChangeAnswer> {
  return changeCaller(context, author, (state) => {
    const person = existing(state, name);
    if (!person.human) throw refused(`${name} is not a person.`);
    // Its proposal would take the place of the removal's.
    if (state.awaitsRemoval(name))
      throw refused(`The removal of ${name} waits for admins. They must decide that first.`);
    const keys = "passkey" in key ? { passkeys: [...person.passkeys, key.passkey] } : key;
    return { kind: "caller", change: "ENROLLED", caller: { ...person, ...keys } };
  });
}

export function revokeCaller(context: Context, name: string, author: Author): Promise<ChangeAnswer> {
  const change = (state: GovernanceState): CallerChange => ({
    kind: "caller",
    change: "REVOKED",
    caller: existing(state, name),
  });
  return changeCaller(context, author, change, { urgent: true });
}

async function withNewKey(
  context: Context,
  author: Author,
  decide: (state: GovernanceState) => CallerChange,
): Promise<ChangeAnswer & { apiKey: string }> {
  const apiKey = `cf_${context.random.secret()}`;
  return { ...(await changeCaller(context, author, decide, { apiKeyHash: sha256(apiKey) })), apiKey };
}

async function changeCaller(
  context: Context,
  author: Author,
  decide: (state: GovernanceState) => CallerChange,
  { apiKeyHash, urgent }: { apiKeyHash?: string; urgent?: boolean } = {},
): Promise<ChangeAnswer> {
  let change: CallerChange | undefined;
  await context.governance.record(
    author,
    (state) => {
      change = decide(state);
      return [actFor(state, change, author, apiKeyHash ? { apiKeyHash } : undefined)];
    },
    { urgent },
  );
  return carryOut(context, change as CallerChange);
}

function existing(state: GovernanceState, name: string): Caller {
  const caller = state.callers.get(name);
  if (caller) return caller;
  throw refused(`There is no caller named ${name}.`);
}
