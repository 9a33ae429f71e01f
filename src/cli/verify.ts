import { MAX_DOCUMENT_BYTES } from "../evidence/json.js";
import { verifyJson } from "../evidence/verify.js";
import { readTextFile } from "../text-file.js";
import { readGivenKeys } from "./key-files.js";
import { EXIT_FAILED, type JsonOption, print, printJson, tell } from "./terminal.js";

const OTHER_KEY = [
  "A tenant's documents, and those after a rotation, bear another key than the deployment's first. The gateway serves it",
  "at /keys/KEY_ID, and an audit shows that the first vouches for it. A tenant's receipt needs both its key and the deployment's.",
];

const HOLDS_DOCUMENT = /"(trustRecord|intent|refusal|resolution)"\s*:\s*\{/;
/** A receipt holds a record too, and is verified whole. */
const IS_RECEIPT = /"leaf"\s*:/;
const ANSWER =
  "If this is an answer of the API, save only its signed member (trustRecord, intent, refusal or resolution), and verify that.";

export async function verify(file: string, options: JsonOption & { key: string[] }): Promise<void> {
  const [text, keys] = await Promise.all([readTextFile(file, MAX_DOCUMENT_BYTES), readGivenKeys(options.key)]);
  const { kind, ...result } = verifyJson(text, keys);
  if (options.json) printJson(result);
  else if (result.valid) print(`Valid: ${file} is a genuine ${kind}.`);
  else print(`NOT VALID: ${file}`, ...result.errors.map((error) => `  ${error}`));
  if (!options.json && result.hashValid && !result.signatureValid) tell(OTHER_KEY);
  if (!options.json && kind === undefined && HOLDS_DOCUMENT.test(text) && !IS_RECEIPT.test(text)) tell(ANSWER);
  if (!result.valid) process.exitCode = EXIT_FAILED;
}
