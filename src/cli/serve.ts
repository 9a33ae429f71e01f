import { type ConfigOption, configFile } from "./program.js";
import { aborted, stopSignal } from "./stop-signal.js";

const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "the port is in use",
  EACCES: "this user may not use that port",
  EADDRNOTAVAIL: "that address is not one of this machine's",
};

export async function serve(options: ConfigOption): Promise<void> {
  // The gateway takes a while to load, and a signal that comes meanwhile must be heard.
  const stop = stopSignal();
  const [{ loadConfig }, { createLogger }, { startNode }] = await Promise.all([
    import("../config/load.js"),
    import("../runtime/logger.js"),
    import("../wiring.js"),
  ]);
  const config = await loadConfig(configFile(options));
  if (stop.aborted) return;

  const logger = createLogger(config.logLevel, 1);
  const node = await startNode(config, logger).catch((error: NodeJS.ErrnoException) => {
    const fault = error.syscall === "listen" && LISTEN_FAULTS[error.code ?? ""];
    if (!fault) throw error;
    const { host, port } = config.listen;
    throw new Error(`Cannot listen on ${host}:${port}: ${fault}. Change \`listen\` in ${configFile(options)}.`);
  });
  await aborted(stop);
  logger.info({}, "server_draining");
  await node.close();
  logger.info({}, "server_stopped");
}
