/** Checks signatures on another core. It is a fifth of a request's work, and can be done while its commit is. */
import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Verifier } from "../gateway/ports/signer.js";

const THREAD_FILE = createRequire(import.meta.url).resolve("#dist/signers/verifier-thread.js");

/** The thread starts on first use, so a command that releases nothing does not pay for it. */
export function createVerifier(): Verifier {
  let thread: Worker | undefined;
  return {
    async verifyAll(checks) {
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
