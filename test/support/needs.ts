import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

/**
 * For `describe.runIf(needs(...))`. A suite that lacks something is skipped by name; under CI=true it fails.
 */
export function needs(suite: string, what: string, found: unknown): boolean {
  if (found) return true;
  if (process.env.CI === "true") throw new Error(`${suite} needs ${what}, and CI skips nothing`);
  process.stderr.write(`Skipped: ${suite} (needs ${what})\n`);
  return false;
}

export function findProgram(name: string, extraFolders: string[] = []): string | undefined {
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...extraFolders];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

const outsideVectors = join(import.meta.dirname, "../../../shared/vectors");

/** Other people's test data, which is not part of this repository. */
export const vectorsFolder = existsSync(outsideVectors) ? outsideVectors : undefined;
