// A node that never builds its log, to show what the log costs. The product has no such switch.
import { loadConfig } from "../../dist/config/load.js";
import { createLogger } from "../../dist/runtime/logger.js";
import { startNode } from "../../dist/wiring.js";

const config = await loadConfig("counterfoil.yaml");
await startNode(config, createLogger(config.logLevel, 1), (ports) => {
  const log = { ...ports.store.log, backlog: async () => ({ isEmpty: true }) };
  return { ...ports, store: { ...ports.store, log } };
});
