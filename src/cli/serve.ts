import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { Worker } from "node:worker_threads";
import { type ConfigOption, configFile } from "./program.js";
import { aborted, stopSignal } from "./stop-signal.js";

/**
 * V8 sizes its heap for the whole machine. On a large one that took a busy node to 400 MB, with no gain in speed.
 * The young generation of a running thread cannot be bounded, so the gateway gets a thread of its own.
 */
const YOUNG_GENERATION_MB = 48;

export async function serve(options: ConfigOption): Promise<void> {
  const stop = stopSignal();
  setFlagsFromString("--heap-growing-percent=60");
  // Or V8 takes what outlives one wait for a commit to be long-lived, and allocates its like among the old.
  setFlagsFromString("--no-allocation-site-pretenuring");
  const thread = new Worker(new URL("./serving-thread.js", import.meta.url), {
    workerData: configFile(options),
    resourceLimits: { maxYoungGenerationSizeMb: YOUNG_GENERATION_MB },
  });
  void aborted(stop).then(() => thread.postMessage("stop"));

  let fault: string | undefined;
  thread.once("message", (message: string) => {
    fault = message;
  });
  await once(thread, "exit").catch((error: Error) => Promise.reject(new Error(`The gateway crashed: ${error.stack}`)));
  if (fault !== undefined) throw new Error(fault);
}
