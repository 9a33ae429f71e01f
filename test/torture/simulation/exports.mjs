/** An export is read in virtual time and audited in real time, so it waits in memory between the two. */
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export async function exportFrom(gateway) {
  const { checkpoint, lines: pages } = await gateway.log.export();
  return { checkpoint, lines: (await Array.fromAsync(pages)).flat() };
}

/** Unlike `writeExport`, it waits for no disk. */
export async function inFolder({ checkpoint, lines }, use) {
  const dir = mkdtempSync(join(tmpdir(), "counterfoil-torture-"));
  try {
    writeFileSync(join(dir, "checkpoint"), checkpoint);
    writeFileSync(join(dir, "documents.jsonl"), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
    return await use(dir);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
