/** A real gateway and a sandbox provider in one folder, on loopback, and the people and agents who use them. */
import { generateKeyPairSync } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stringify } from "yaml";
import { CounterfoilClient } from "../../client/index.js";
import { loadConfig } from "../../config/load.js";
import type { Gateway } from "../../gateway/gateway.js";
import type { NewCaller } from "../../gateway/governance/callers.js";
import { operatingSystemUser } from "../../runtime/system.js";
import { type Sandbox, startSandbox } from "../../sandbox/index.js";
import { type RunningNode, startNode } from "../../wiring.js";
import { SILENT } from "../database.js";

export const ACTION = "shop:refund";
/** In paise, like every amount here. */
export const ROUTINE_UP_TO = 100_000;
export const DAILY_LIMIT = 1_500_000;

export interface Stage {
  dir: string;
  url: string;
  gateway: Gateway;
  provider: Sandbox;
  agent: CounterfoilClient;
  operator: CounterfoilClient;
  manager: CounterfoilClient;
  managerKey: string;
  addCaller(profile: NewCaller): Promise<{ apiKey: string; client: CounterfoilClient }>;
}

/** What each order came to. The many small refunds are of ORD-2000 and up. */
const ORDER_TOTALS = {
  "ORD-1040": 129_900,
  "ORD-1041": 8_249_900,
  "ORD-1042": 1_849_900,
  "ORD-1043": 274_900,
  ...Object.fromEntries(Array.from({ length: 20 }, (_, n) => [`ORD-${2000 + n}`, 149_900 + n * 25_000])),
  "ORD-3001": 479_900,
  "ORD-3002": 189_900,
  "ORD-5001": 349_900,
};

const POLICY = {
  name: "customer-refund",
  version: "1.0.0",
  rules: [
    {
      id: "too-large",
      when: "parameters.amount > 5000000",
      outcome: "deny",
      reason: "Finance handles refunds above ₹50,000.",
    },
    {
      id: "routine",
      when: `parameters.amount <= ${ROUTINE_UP_TO}`,
      outcome: "allow",
      reason: "Small refunds need no person.",
    },
    {
      id: "needs-manager",
      outcome: "require-approval",
      approvers: { role: "manager", count: 1 },
      reason: "A manager signs refunds above ₹1,000.",
    },
  ],
  limits: [
    { id: "daily", per: "caller.id", sum: "parameters.amount", max: DAILY_LIMIT, window: "24h" },
    { id: "order-total", per: "target", sum: "parameters.amount", max: "signals.orderTotal" },
  ],
};

/** Listens on the first of `ports` that is free, and takes everything down when `play` ends. */
export async function withStage(dir: string, ports: number[], play: (stage: Stage) => Promise<void>): Promise<void> {
  let node: RunningNode | undefined;
  const provider = await startSandbox({
    dir,
    orders: ORDER_TOTALS,
    keys: { jwksUrl: () => `${node?.url}/.well-known/jwks.json` },
  });
  try {
    node = await startGateway(dir, provider, ports);
    await play({ dir, url: node.url, gateway: node.gateway, provider, ...(await cast(node)) });
  } finally {
    await node?.close();
    await provider.close();
  }
}

async function startGateway(dir: string, provider: Sandbox, ports: number[]): Promise<RunningNode> {
  const file = join(dir, "counterfoil.yaml");
  await writeFile(join(dir, "policy.yaml"), stringify(POLICY));
  for (const port of ports) {
    await writeFile(file, stringify(configuration(provider, port)));
    try {
      return await startNode(await loadConfig(file), SILENT);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    }
  }
  throw new Error(`Port ${ports.join(", ")} is in use. Choose another with --port.`);
}

function configuration({ releaseUrl, probeUrl, factsUrl }: Sandbox, port: number): object {
  const properties = {
    amount: { type: "integer", minimum: 1, description: "In paise" },
    currency: { type: "string", enum: ["INR"] },
    reason: { type: "string" },
  };
  return {
    origin: "refunds.example.com",
    listen: `127.0.0.1:${port}`,
    connectors: { shop: { type: "http", url: releaseUrl, probeUrl } },
    sources: { orders: { url: factsUrl, timeout: "10s" } },
    actions: {
      [ACTION]: {
        description: "Refund part or all of an order. The target is the order id.",
        connector: "shop",
        policy: "policy.yaml",
        parameters: { type: "object", required: ["amount", "currency"], properties },
        signals: { orderTotal: { type: "integer", source: "orders" } },
      },
    },
  };
}

async function cast({ gateway, url }: RunningNode): Promise<Omit<Stage, "dir" | "url" | "gateway" | "provider">> {
  const addCaller: Stage["addCaller"] = async (profile) => {
    const { apiKey } = await gateway.callers.add(profile, operatingSystemUser());
    return { apiKey, client: new CounterfoilClient({ endpoint: url, apiKey }) };
  };
  const { publicKey, privateKey } = generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  return {
    addCaller,
    agent: (await addCaller({ name: "refund-agent", actions: [ACTION] })).client,
    operator: (await addCaller({ name: "operator", human: true })).client,
    manager: (await addCaller({ name: "store-manager", human: true, roles: ["manager"], publicKey })).client,
    managerKey: privateKey,
  };
}
