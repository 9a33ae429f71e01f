/** Checks signatures on another core. It is a fifth of a request's work, and can be done while its commit is. */
import { once } from "node:events";
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import type { Verifier } from "../gateway/ports/signer.js";
import { passes } from "./ed25519.js";

const THREAD_FILE = createRequire(import.meta.url).resolve("#dist/signers/verifier-thread.js");

/** The thread starts when a crowd needs it, so a quiet node or a command does not pay for it. */
export function createVerifier(): Verifier {
  let thread: Worker | undefined;
  return {
    async verifyAll(checks) {
      if (checks.length === 1) {
        // Waking a thread costs a lone request more than the check. This one is idle once the commit has set off.
        await setImmediate();
        return checks.map(passes);
      }
      thread ??= new Worker(THREAD_FILE, { execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 3 } });
      thread.postMessage(checks);
      try {
        return (await once(thread, "message"))[0];
      } catch (error) {
        thread = undefined;
        throw error;
      }
    },
    close: async () => void (await thread?.terminate()),
  };
}
