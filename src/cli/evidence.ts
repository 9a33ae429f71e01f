import { join } from "node:path";
import { CHECKPOINT_FILE, readCheckpoint } from "../audit/files.js";
import { readTransactions, writeExport } from "../audit/index.js";
import type { ExportLine } from "../evidence/export-line.js";
import { onDatabase } from "./database.js";
import { readGivenKeys } from "./key-files.js";
import type { ConfigOption } from "./program.js";
import { stopSignal } from "./stop-signal.js";
import { counted, print, tell, UsageError, withProgress } from "./terminal.js";

export function exportTo(dir: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway) => {
    const source = await gateway.log.export();
    const lines = until(stopSignal(), source.lines);
    const { size } = await withProgress("Exported", (onProgress) => writeExport(dir, { ...source, lines }, onProgress));
    print(`Exported ${counted(size, "document")} to ${dir}.`);
  });
}

export function erase(id: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) => {
    await gateway.erase(id, author);
    print(`Erased ${id}. Its id stays used. Earlier exports and backups still hold its data.`);
  });
}

export async function restored(
  options: ConfigOption & { note: string; export?: string; key?: string[] },
): Promise<void> {
  const { note, export: dir, key = [] } = options;
  if ((dir === undefined) !== (key.length === 0)) throw new UsageError("--export and --key go together.");
  const keys = await readGivenKeys(key);
  await onDatabase(options, async (gateway, author) => {
    if (dir !== undefined) {
      const { origin } = await readCheckpoint(join(dir, CHECKPOINT_FILE));
      if (origin !== gateway.origin) throw new Error(`${dir} is an export of ${origin}, not of ${gateway.origin}.`);
    }
    if (!gateway.pause.read().restoredBackup) tell("This node's stateDir shows no sign of a restored backup.");
    const recovered = await gateway.acceptRestore(author, note, dir === undefined ? [] : readTransactions(dir, keys));
    if (dir !== undefined) print(`Recovered ${counted(recovered, "transaction")} from ${dir}.`);
    print("The restoration is signed, and the nodes go on from here.");
    tell(
      `WARNING: the database does not know what was sent after the ${dir === undefined ? "backup" : "export"} was made.`,
      "If an agent retries one of those ids, or asks again for the same target, it MAY BE SENT TWICE.",
      "Callers, keys, pauses and policies are as they were in the backup: make later changes to them again.",
    );
  });
}

/** An interruption becomes an error, on which the writer removes what it has written. */
async function* until(stop: AbortSignal, batches: AsyncIterable<ExportLine[]>): AsyncGenerator<ExportLine[]> {
  for await (const batch of batches) {
    stop.throwIfAborted();
    yield batch;
  }
}
