import { isMainThread } from "node:worker_threads";
import { destination, pino, stdTimeFunctions } from "pino";
import type { Config } from "../config/types.js";
import type { Logger } from "../gateway/ports/runtime.js";

const FLUSH_EVERY_MS = 100;
/** If nobody reads the log, lines are dropped rather than let the gateway grow without bound. */
const MAX_BUFFER_BYTES = 16 * 1024 * 1024;

/** JSON lines with `severity` and `event`. Routine lines are buffered; a critical one is written at once. */
export function createLogger(level: Config["logLevel"], target: number | string): Logger {
  const stream = destination({
    dest: target,
    sync: false,
    minLength: 8192,
    maxLength: MAX_BUFFER_BYTES,
    periodicFlush: FLUSH_EVERY_MS,
  });
  // A full disk must not take the gateway down with its log.
  stream.on("error", () => undefined);
  // Pino does this itself only on the main thread.
  if (!isMainThread) process.once("exit", () => stream.flushSync());
  return pino(
    {
      level,
      base: null,
      messageKey: "event",
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ severity: label === "fatal" ? "critical" : label }) },
    },
    stream,
  );
}
