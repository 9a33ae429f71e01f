import { EVERY_ACTION } from "../gateway/access.js";
import { type NewCaller, profileFault } from "../gateway/governance/callers.js";
import { enrolmentLink } from "../server/console/enrolment.js";
import { onDatabase, tellOutcome } from "./database.js";
import { readPublicKey } from "./key-files.js";
import type { ConfigOption } from "./program.js";
import { type JsonOption, print, printList, tell, UsageError } from "./terminal.js";

interface AddOptions extends ConfigOption, Pick<NewCaller, "human" | "tenant" | "publicKey"> {
  action?: string[];
  role?: string[];
}

export async function add(name: string, options: AddOptions): Promise<void> {
  const { human, tenant, action: actions = [], role: roles = [] } = options;
  const fault = profileFault({ ...options, name, roles });
  if (fault) throw new UsageError(fault);
  const publicKey = options.publicKey === undefined ? undefined : await readPublicKey(options.publicKey);
  await onDatabase(options, async (gateway, author, { definition, tenants }) => {
    const answer = await gateway.callers.add({ name, human, tenant, actions, roles, publicKey }, author);
    print(answer.apiKey);
    tellOutcome(answer, `Added ${name}. Its API key is not shown again.`);
    const known = { ...definition.actions, ...gateway.rules.inForce()?.actions };
    for (const action of actions) {
      if (action === EVERY_ACTION) tell(`Note: ${name} may invoke every action, including any added later.`);
      else if (!Object.hasOwn(known, action)) tell(`Warning: there is no action named ${action}.`);
    }
    if (!human && actions.length === 0) tell("Warning: with no --action, it may invoke nothing.");
    if (tenant === undefined) return;
    if (!Object.hasOwn(tenants, tenant))
      tell(`Note: the configuration declares no tenant ${tenant}. Check its spelling.`);
    if (roles.includes("admin")) tell(`Warning: ${name} cannot sign changes. That takes an admin with no tenant.`);
  });
}

export function list(options: ConfigOption & JsonOption): Promise<void> {
  return onDatabase(options, async (gateway) =>
    printList(gateway.callers.list(), options, "There are no callers. Add one with: counterfoil callers add NAME", {
      NAME: ({ name }) => name,
      KIND: ({ human }) => (human ? "person" : "agent"),
      TENANT: ({ tenant }) => tenant,
      ACTIONS: ({ actions }) => actions.join(", ") || undefined,
      ROLES: ({ roles }) => roles.join(", ") || undefined,
      "SIGNS WITH": ({ publicKey, passkeys }) =>
        [publicKey && "key", passkeys.length > 0 && "passkey"].filter(Boolean).join(", ") || undefined,
    }),
  );
}

export function rotate(name: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) => {
    const { apiKey } = await gateway.callers.rotate(name, author);
    print(apiKey);
    tell(`The old API key of ${name} no longer works. The new one is not shown again.`);
  });
}

export function revoke(name: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) =>
    tellOutcome(await gateway.callers.revoke(name, author), `Revoked ${name}.`),
  );
}

export async function setKey(name: string, options: ConfigOption & { publicKey: string }): Promise<void> {
  const publicKey = await readPublicKey(options.publicKey);
  await onDatabase(options, async (gateway, author) =>
    tellOutcome(await gateway.callers.enrol(name, { publicKey }, author), `${name} now signs with that key.`),
  );
}

export function enrol(name: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway) => {
    print(await enrolmentLink(gateway, name));
    tell(`Give this link to ${name} alone: whoever opens it can sign as them. It works once, and not for long.`);
  });
}
