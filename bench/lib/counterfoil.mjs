// Counterfoil as it ships, with default settings: authentication, policy, the guard, signatures, the log, full flushes.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "./load.mjs";
import { fetchJson, freePort, scratchFolder, start, until } from "./processes.mjs";

export const CLI = join(import.meta.dirname, "../../dist/cli/main.js");

const RULES = [
  { id: "too-large", when: "parameters.amount > 5000000", outcome: "deny" },
  { id: "routine", when: "parameters.amount <= 100000 && signals.customerVerified", outcome: "allow" },
  { id: "needs-manager", outcome: "require-approval", approvers: { role: "manager" } },
];

/** Every client draws on the first. The second has a total for each order. */
export const TWO_LIMITS = [
  { id: "daily", per: "caller.id", sum: "parameters.amount", max: 9e15, window: "24h" },
  { id: "order-total", per: "target", sum: "parameters.amount", max: 10_000_000 },
];

export function refund({ amount = 78_000, reason = "order_not_delivered" } = {}) {
  const id = randomUUID();
  const parameters = { amount, currency: "INR", reason };
  const signals = { customerVerified: true };
  return { businessTransactionId: id, action: "shop:refund", target: `order-${id}`, parameters, signals };
}

/** Writes the files and adds a caller. `serve` starts it; `entry` stands in for the command there. */
export async function deploy(name, target, { database = "data/counterfoil.db", limits, entry } = {}) {
  const dir = scratchFolder();
  const port = await freePort();
  const properties = {
    amount: { type: "integer", minimum: 1 },
    currency: { enum: ["INR"] },
    reason: { type: "string" },
  };
  const action = {
    connector: "shop",
    policy: "policy.yaml",
    parameters: { type: "object", required: ["amount", "currency"], properties },
    signals: { customerVerified: { type: "boolean" } },
  };
  const config = {
    origin: "bench.example.com",
    listen: `127.0.0.1:${port}`,
    database,
    connectors: { shop: { type: "http", url: `${target.url}/release`, probeUrl: `${target.url}/probe` } },
    actions: { "shop:refund": action },
  };
  const url = `http://127.0.0.1:${port}`;
  const system = {
    name,
    target,
    dir,
    url,
    executeUrl: `${url}/execute`,
    setLimits(next) {
      const policy = { name: "customer-refund", version: "1.0.0", rules: RULES, limits: next };
      writeFileSync(join(dir, "policy.yaml"), JSON.stringify(policy));
    },
    async command(args, env) {
      const options = { cwd: dir, env: { ...process.env, ...env }, maxBuffer: 1 << 30 };
      return (await run(process.execPath, [CLI, ...args], options)).stdout.trim();
    },
    async serve() {
      Object.assign(system, start(process.execPath, entry ? [entry] : [CLI, "serve"], { cwd: dir }));
      await until(() => fetchJson(`${url}/ready`));
      return system;
    },
  };
  writeFileSync(join(dir, "counterfoil.yaml"), JSON.stringify(config));
  system.setLimits(limits);
  system.apiKey = await system.command(["callers", "add", "refund-agent", "--action", "shop:refund"]);
  return system;
}

export async function startCounterfoil(name, target, options) {
  return (await deploy(name, target, options)).serve();
}
