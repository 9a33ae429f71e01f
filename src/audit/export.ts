import { type FileHandle, mkdir, open, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ExportLine } from "../evidence/export-line.js";
import { CHECKPOINT_FILE } from "./files.js";

export interface ExportSource {
  checkpoint: string;
  size: number;
  lines: AsyncIterable<ExportLine[]>;
}

export type OnProgress = (documentsDone: number, documentsInAll: number) => void;

/** A file is closed at the end of the batch that takes it past this. */
const LINES_PER_FILE = 100_000;
const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;

/** Writes into a new or empty folder. The checkpoint goes last, so an export that was killed cannot pass for whole. */
export async function writeExport(
  dir: string,
  source: ExportSource,
  onProgress?: OnProgress,
): Promise<{ size: number; files: string[] }> {
  await mkdir(dir, { recursive: true, mode: PRIVATE_FOLDER });
  if ((await readdir(dir)).length > 0) throw new Error(`${dir} is not empty. Export into a new or empty folder.`);

  const files: string[] = [];
  let current: FileHandle | undefined;
  let written = 0;
  try {
    for await (const batch of source.lines) {
      if (!current || written >= files.length * LINES_PER_FILE) {
        await current?.sync();
        await current?.close();
        const name = `documents-${String(files.length + 1).padStart(6, "0")}.jsonl`;
        current = await open(join(dir, name), "ax", PRIVATE_FILE);
        files.push(name);
      }
      await current.appendFile(batch.map((line) => `${JSON.stringify(line)}\n`).join(""));
      written += batch.length;
      onProgress?.(written, source.size);
    }
    if (written !== source.size) throw new Error(`The log gave ${written} of its ${source.size} documents.`);
    await current?.sync();
    await writeFile(join(dir, CHECKPOINT_FILE), source.checkpoint, { flag: "wx", mode: PRIVATE_FILE, flush: true });
    return { size: written, files: [CHECKPOINT_FILE, ...files] };
  } catch (error) {
    await Promise.all(files.map((name) => rm(join(dir, name), { force: true })));
    throw error;
  } finally {
    await current?.close();
  }
}
