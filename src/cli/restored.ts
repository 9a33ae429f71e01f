import { type AuditedExport, readExport } from "../audit/index.js";
import { parseCheckpoint } from "../evidence/checkpoint.js";
import type { Author } from "../evidence/documents.js";
import { counted } from "../evidence/format.js";
import type { Keys } from "../evidence/keys.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Recovery } from "../gateway/repair/restore.js";
import { onDatabase } from "./database.js";
import { readGivenKeys } from "./key-files.js";
import type { ConfigOption } from "./program.js";
import { print, tell, UsageError } from "./terminal.js";

const NO_SIGN =
  "This node's stateDir shows no sign of a restored backup that is still to be dealt with, so nothing was changed. " +
  "A node can miss a restore: if there was one, add --force. That ends every wait for approval as UNKNOWN, for good.";
const NOTHING_NEW =
  "holds no transaction that the database lacks, so it may be older than the backup. Give a later export, or if there " +
  "is none, leave out --export and --key. Start no node until then: one that saw no loss is not paused, and MAY SEND TWICE.";

export async function restored(
  options: ConfigOption & { note: string; export?: string; key?: string[]; force?: boolean },
): Promise<void> {
  const { note, export: dir, key = [], force } = options;
  if ((dir === undefined) !== (key.length === 0)) throw new UsageError("--export and --key go together.");
  const keys = await readGivenKeys(key);
  await onDatabase(options, async (gateway, author) => {
    if (!force && !gateway.pause.read().restoredBackup) throw new Error(NO_SIGN);
    const recovery = dir === undefined ? undefined : await takeBack(gateway, author, dir, keys);
    const endedWaits =
      (recovery?.endedWaits ?? 0) + (await gateway.acceptRestore(author, note, recovery?.recoveredIds));
    print(
      `Ended ${counted(endedWaits, "wait")} for approval. Any with no known outcome is UNKNOWN: see \`counterfoil intents list\`.`,
      "The restoration is signed, and within a second the nodes go on from here.",
    );
    tell(
      `WARNING: the database does not know what was sent after the ${dir === undefined ? "backup" : "export"} was made.`,
      "If an agent retries one of those ids, or asks again for the same target, it MAY BE SENT TWICE.",
      "New callers, signing keys, pauses and policies are as they were in the backup: make later changes to them again.",
      `Revocations, new API keys and erasures since the ${dir === undefined ? "backup" : "export"} are UNDONE: make them again.`,
    );
  });
}

function takeBack(gateway: Gateway, author: Author, dir: string, keys: Keys): Promise<Recovery> {
  // A node that saw no loss has only the backup's own checkpoint, which an export proves nothing by covering.
  const lost = gateway.status.lostCheckpoint();

  const use = async ({ origin, coversSeen, transactions, governance }: AuditedExport): Promise<Recovery> => {
    if (origin !== gateway.origin) throw new Error(`${dir} is an export of ${origin}, not of ${gateway.origin}.`);
    const recovery = await gateway.takeBack(author, transactions, governance);
    report(recovery, dir);
    if (coversSeen) return recovery;
    if (!recovery.isLater && recovery.releasedTwice.length === 0) throw new Error(`NOT DONE: ${dir} ${NOTHING_NEW}`);
    if (lost) tell(`WARNING: ${dir} lacks some of the history that this node saw. A later export would be safer.`);
    return recovery;
  };
  return readExport(dir, keys, use, lost === undefined ? undefined : parseCheckpoint(lost));
}

function report(recovery: Recovery, dir: string): void {
  const { recoveredIds, erasedAgain, notErased, uncounted, releasedTwice, revocations } = recovery;
  print(
    `Recovered ${counted(recoveredIds, "transaction")} from ${dir}.`,
    erasedAgain > 0 ? `Erased ${counted(erasedAgain, "transaction")} again.` : [],
    listed("Keys revoked again", revocations?.revokedKeys),
    listed("Callers revoked again", revocations?.revokedCallers),
  );
  tell(
    recoveredIds > 0
      ? "Keep the export: it alone holds their records and provider references. Those without an intent are NOT PROBED."
      : [],
    listed("WARNING: these were RELEASED TWICE, before the restore and since. Check each at its target", releasedTwice),
    listed(
      "WARNING: the duplicate guard and the limits CANNOT COUNT these ids, which the backup lacks and the export holds erased",
      uncounted,
    ),
    listed("WARNING: NOT ERASED again, because they are not settled here. Settle each, then erase it", notErased),
    listed(
      "WARNING: the backup lacks these signing keys. Unless you have rotated since, a RETIRED KEY signs again: run `counterfoil keys rotate`",
      revocations?.lostKeys,
    ),
    listed(
      "WARNING: these revoked admins are ADMINS AGAIN, without a working API key. See `counterfoil changes list`, or add an admin and revoke them",
      revocations?.adminsToRemove,
    ),
    listed(
      "WARNING: these callers have NO WORKING API KEY, since the backup's was replaced. Run `counterfoil callers rotate` for each",
      revocations?.callersToRotate,
    ),
    listed(
      "WARNING: a REPLACED KEY signs for these people again. Run `counterfoil callers set-key` for each",
      revocations?.peopleToRekey,
    ),
  );
}

function listed(title: string, names: string[] = []): string[] {
  return names.length > 0 ? [`${title}:`, ...names.map((name) => `  ${name}`)] : [];
}
