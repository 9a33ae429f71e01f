import { writeExport } from "../audit/index.js";
import type { ExportLine } from "../evidence/export-line.js";
import { counted } from "../evidence/format.js";
import type { Gateway } from "../gateway/gateway.js";
import { onDatabase } from "./database.js";
import type { ConfigOption } from "./program.js";
import { stopSignal } from "./stop-signal.js";
import { print, tell, withProgress } from "./terminal.js";

export function exportTo(dir: string, options: ConfigOption): Promise<void> {
  const write = async (gateway: Gateway): Promise<void> => {
    const source = await gateway.log.export();
    const lines = until(stopSignal(), source.lines);
    const { size } = await withProgress("Exported", (onProgress) => writeExport(dir, { ...source, lines }, onProgress));
    print(`Exported ${counted(size, "document")} to ${dir}.`);
    // So that a schedule does not take it for the successor of an export that holds more.
    if (gateway.pause.read().restoredBackup) {
      throw new Error("INCOMPLETE: the database has lost history that this node saw. Keep the earlier exports.");
    }
  };
  return onDatabase(options, write, { asItIs: true });
}

export function erase(id: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) => {
    const { endedProbes } = await gateway.erase(id, author);
    print(`Erased ${id}. Its id stays used. Earlier exports and backups still hold its data.`);
    if (endedProbes) {
      tell(
        `Warning: this ends the probes of ${id}. If its status proves wrong at the target, the gateway will not notice.`,
      );
    }
  });
}

/** An interruption becomes an error, on which the writer removes what it has written. */
async function* until(stop: AbortSignal, batches: AsyncIterable<ExportLine[]>): AsyncGenerator<ExportLine[]> {
  for await (const batch of batches) {
    stop.throwIfAborted();
    yield batch;
  }
}
