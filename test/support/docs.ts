import { readFileSync } from "node:fs";
import { join } from "node:path";

/** The code blocks in one language on a page under docs/, so that a test can run them. */
export function blocksOf(page, language) {
  const text = readFileSync(join(import.meta.dirname, "../../docs", page), "utf8");
  return [...text.matchAll(/^```(\w+)\n(.*?)^```$/gms)]
    .filter((block) => block[1] === language)
    .map((block) => block[2]);
}
