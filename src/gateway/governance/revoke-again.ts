/** A restored backup brings back credentials that were withdrawn since. A later export shows which. */
import { GatewayError } from "../../api/errors.js";
import type { Author } from "../../evidence/documents.js";
import type { CallerChange } from "../../evidence/governance-documents.js";
import type { Context } from "../context.js";
import { revokeCaller, rotateCaller } from "./callers.js";
import { refused } from "./changes.js";
import { revokeKey } from "./keys.js";

type LoggedChange = Pick<CallerChange, "change" | "caller"> & { hash: string };

/** An audited export's keys and changes to callers, each in log order. */
export interface ExportedGovernance {
  keys: { keyId: string; pem: string; revoked: boolean }[];
  callerChanges: LoggedChange[];
}

export interface Revocations {
  revokedKeys: string[];
  /** Signing keys that the export introduces and the database lacks, so the keys that they replaced sign again. */
  lostKeys: string[];
  revokedCallers: string[];
  /** Admins whose removal waits for signatures, or would leave too few. Their API keys no longer work. */
  adminsToRemove: string[];
  /** The export shows their API key replaced, and holds no API key. So they now have one that nobody knows. */
  callersToRotate: string[];
  /** The key with which they sign verdicts is one that the export shows replaced. */
  peopleToRekey: string[];
}

/** Throws, before it changes anything, if the deployment must not go on from this export. Safe to run twice. */
export async function revokeAgain(
  context: Context,
  author: Author,
  { keys, callerChanges }: ExportedGovernance,
): Promise<Revocations> {
  await context.governance.refresh();
  const done: Revocations = {
    revokedKeys: keysToRevoke(context, keys),
    lostKeys: keys.filter(({ keyId }) => !context.governance.state.keys.has(keyId)).map(({ keyId }) => keyId),
    revokedCallers: [],
    adminsToRemove: [],
    callersToRotate: [],
    peopleToRekey: [],
  };
  for (const keyId of done.revokedKeys) await revokeKey(context, keyId, author);

  const { entries } = await context.store.governance.read(0);
  const stored = byCaller(
    entries.flatMap((each) => (each.kind === "caller" ? { ...each.content, hash: each.hash } : [])),
  );
  for (const [name, exported] of byCaller(callerChanges)) {
    const caller = context.governance.state.callers.get(name);
    if (!caller) continue;
    const since = (...kinds: CallerChange["change"][]): LoggedChange[] => lostSince(kinds, stored.get(name), exported);

    if (since("ADDED").some(({ change }) => change === "REVOKED")) {
      ((await remove(context, name, author)) ? done.revokedCallers : done.adminsToRemove).push(name);
      continue;
    }
    if (since("ADDED", "ROTATED").some(({ change }) => change === "ROTATED")) {
      await rotateCaller(context, name, author);
      done.callersToRotate.push(name);
    }
    const latest = since("ADDED", "ENROLLED").at(-1)?.caller ?? caller;
    if (caller.publicKey !== undefined && caller.publicKey !== latest.publicKey) done.peopleToRekey.push(name);
  }
  return done;
}

function keysToRevoke({ governance: { state } }: Context, exported: ExportedGovernance["keys"]): string[] {
  const known = [...state.keys.values()];
  if (known[0]?.pem !== exported[0]?.pem) {
    throw refused("The export is of another deployment: its first key is not this database's.");
  }
  const revived = known.filter(
    (key) => !key.revoked && exported.some(({ pem, revoked }) => revoked && pem === key.pem),
  );
  const inUse = revived.find((key) => state.signingKey(key.tenant) === key);
  if (!inUse) return revived.map(({ keyId }) => keyId);
  const rotate = `counterfoil keys rotate${inUse.tenant === undefined ? "" : ` --tenant ${inUse.tenant}`}`;
  throw refused(
    `The export shows the key ${inUse.keyId} revoked, and this database signs with it. Run \`${rotate}\`, then this again.`,
  );
}

/** What the export shows after the database's latest change of these kinds. Nothing, if that change is the newer. */
function lostSince(kinds: string[], stored: LoggedChange[] | undefined, exported: LoggedChange[]): LoggedChange[] {
  const latest = stored?.findLast(({ change }) => kinds.includes(change));
  const index = exported.findIndex(({ hash }) => hash === latest?.hash);
  return index < 0 ? [] : exported.slice(index + 1);
}

/** Whether the caller is gone. One who stays loses their API key, which takes nobody's signature. */
async function remove(context: Context, name: string, author: Author): Promise<boolean> {
  try {
    if (!context.governance.state.awaitsRemoval(name)) await revokeCaller(context, name, author);
  } catch (error) {
    if (!(error instanceof GatewayError && error.code === "CHANGE_REFUSED")) throw error;
  }
  if (!context.governance.state.callers.has(name)) return true;
  await rotateCaller(context, name, author);
  return false;
}

function byCaller(changes: LoggedChange[]): Map<string, LoggedChange[]> {
  return Map.groupBy(changes, ({ caller }) => caller.name);
}
