import { createInterface } from "node:readline/promises";
import { print, tell } from "./terminal.js";

export interface VerdictOptions {
  /** The file of the person's private key. */
  key: string;
  reason?: string;
  yes?: boolean;
}

/** Shows what is about to be signed. On a terminal, it goes on only after a yes. */
export async function confirmSigning(shown: string[], { yes }: VerdictOptions): Promise<void> {
  print(shown, "");
  if (yes || !process.stdin.isTTY) return;
  if (!process.stdout.isTTY) tell(shown, "");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
  const answer = await Promise.race([terminal.question("Sign this? [y/N] ").catch(() => ""), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Nothing was signed.");
}
