import { readTextFile } from "../config/text-file.js";
import { MAX_DOCUMENT_BYTES } from "../evidence/json.js";
import { verifyJson } from "../evidence/verify.js";
import { readGivenKeys } from "./key-files.js";
import { EXIT_FAILED, type JsonOption, print, printJson } from "./terminal.js";

export async function verify(file: string, options: JsonOption & { key: string[] }): Promise<void> {
  const [text, keys] = await Promise.all([readTextFile(file, MAX_DOCUMENT_BYTES), readGivenKeys(options.key)]);
  const { kind, ...result } = verifyJson(text, keys);
  if (options.json) printJson(result);
  else if (result.valid) print(`Valid: ${file} is a genuine ${kind}.`);
  else print(`NOT VALID: ${file}`, ...result.errors.map((error) => `  ${error}`));
  if (!result.valid) process.exitCode = EXIT_FAILED;
}
