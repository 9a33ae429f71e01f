// Usage: node fill.mjs COUNT, in a deployment's folder. Makes real transactions, signed and logged, but with no HTTP.
import { loadConfig } from "../../dist/config/load.js";
import { createLogger } from "../../dist/runtime/logger.js";
import { operatingSystemUser } from "../../dist/runtime/system.js";
import { openGateway } from "../../dist/wiring.js";
import { refund } from "./counterfoil.mjs";

const config = await loadConfig("counterfoil.yaml");
const { gateway, close } = await openGateway(config, createLogger("warn", 2), (ports) => {
  const release = async () => ({ status: "EXECUTED", providerReference: "rf_1" });
  return { ...ports, connectors: new Map([["shop", { ...ports.connectors.get("shop"), release }]]) };
});
await gateway.serve(config.definition, operatingSystemUser());

const agent = gateway.callers.find("refund-agent");
let left = Number(process.argv[2]);
async function client() {
  // One in a hundred is refused, so that lists have something rare to find.
  while (left-- > 0) await gateway.execute(agent, refund({ amount: left % 100 === 0 ? 9_000_000 : 78_000 }));
}
await Promise.all(Array.from({ length: 512 }, client));
await close();
