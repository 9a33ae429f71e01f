/** What `serve` runs. It drains when it is sent a message, and sends one back if it cannot start. */
import { once } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { loadConfig } from "../config/load.js";
import { createLogger } from "../runtime/logger.js";
import { startNode } from "../wiring.js";
import { explain } from "./terminal.js";

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not use that port",
  EADDRNOTAVAIL: "that address is not one of this machine's",
};

async function serveUntil(stop: Promise<unknown>, configFile: string): Promise<void> {
  const config = await loadConfig(configFile);
  const logger = createLogger(config.logLevel, 1);
  const node = await startNode(config, logger).catch((error: NodeJS.ErrnoException) => {
    const fault = error.syscall === "listen" && LISTEN_FAULTS[error.code ?? ""];
    if (!fault) throw error;
    const { host, port } = config.listen;
    throw new Error(`Cannot listen on ${host}:${port}: ${fault}. Change \`listen\` in ${configFile}.`);
  });
  await stop;
  logger.info({}, "server_draining");
  await node.close();
  logger.info({}, "server_stopped");
}

const parent = parentPort as MessagePort;
await serveUntil(once(parent, "message"), workerData).catch((error) => parent.postMessage(explain(error).join("\n")));
parent.unref();
