/** Who may see and do what. */
import { GatewayError } from "../api/errors.js";
import { transactionId } from "../api/requests.js";
import type { Author } from "../evidence/documents.js";
import type { Caller } from "../evidence/governance-documents.js";
import type { Context } from "./context.js";
import type { Row, RowFilter, StoredTransaction } from "./ports/store.js";

type Owned = Pick<Row, "caller" | "tenant">;

/** A revoked caller's name can be given out again in another tenant, and that is another caller. */
export function isOwn({ name, tenant }: Caller, row: Owned): boolean {
  return row.caller === name && row.tenant === (tenant ?? null);
}

/** A caller reads its own transactions, a person their tenant's, and a person without a tenant all. */
export function mayRead(reader: Caller, row: Owned): boolean {
  if (!reader.human) return isOwn(reader, row);
  return reader.tenant === undefined || reader.tenant === row.tenant;
}

/** Narrows a query. It cannot say "no tenant", so for an agent `mayRead` has the last word. */
export function scopeOf({ name, human, tenant }: Caller): Pick<RowFilter, "caller" | "tenant"> {
  return human ? { tenant } : { caller: name, tenant };
}

/** Granted in place of a name, it covers every action, including those added later. */
export const EVERY_ACTION = "*";

export function mayInvoke({ actions }: Caller, action: string): boolean {
  return actions.includes(action) || actions.includes(EVERY_ACTION);
}

/** The caller as governance has it now, which the next commit will hold us to. */
export function stillKnown({ governance }: Context, name: string): Caller {
  const caller = governance.state.callers.get(name);
  if (caller) return caller;
  throw new GatewayError("UNAUTHENTICATED", "This API key has been revoked.");
}

export function requireHuman(caller: Caller): void {
  if (!caller.human) throw new GatewayError("NON_HUMAN_CALLER_DENIED", "Only a person may do this.");
}

/** `what` begins the sentence that says why, as in "A pause covers". */
export function requireNoTenant({ tenant }: Caller, what: string): void {
  if (tenant !== undefined)
    throw new GatewayError("FORBIDDEN", `${what} all tenants, so this needs a key without one.`);
}

export function pauseAuthor(person: Caller): Author {
  requireNoTenant(person, "A pause covers");
  return { name: person.name, verified: true };
}

/** Someone else's transaction looks the same as one that does not exist. */
export async function loadFor(
  context: Context,
  reader: Caller,
  id: string,
  code: "TRANSACTION_NOT_FOUND" | "EXECUTION_INTENT_NOT_FOUND" | "TRUST_RECORD_NOT_FOUND" = "TRANSACTION_NOT_FOUND",
): Promise<StoredTransaction> {
  const stored = transactionId.safeParse(id).success ? await context.commits.load(id) : undefined;
  if (stored && mayRead(reader, stored)) return stored;
  throw new GatewayError(code, "There is no transaction with that id that this key may read.");
}
