/** The simulated deployment's keys, people and rules. Its amounts and times are small, so that they are reached. */
import { createPrivateKey, createPublicKey, hash } from "node:crypto";

export const ORIGIN = "torture.example.com";
export const AUTHOR = { name: "operator", verified: false };

const PKCS8_ED25519_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const keys = new Map();

/** The same Ed25519 key for the same name, always. */
export function keyNamed(name) {
  if (!keys.has(name)) {
    const der = Buffer.concat([PKCS8_ED25519_PREFIX, hash("sha256", name, "buffer")]);
    const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    keys.set(name, { privateKey, pem: createPublicKey(privateKey).export({ type: "spki", format: "pem" }) });
  }
  return keys.get(name);
}

export const MANAGERS = ["store-manager", "area-manager", "night-manager"];

export const CALLERS = [
  { name: "support-agent", actions: ["*"] },
  { name: "billing-agent", actions: ["*"] },
  ...MANAGERS.map((name) => {
    return { name, human: true, actions: ["*"], roles: ["manager"], publicKey: keyNamed(name).pem };
  }),
];

const needs = (count) => ({ outcome: "require-approval", approvers: { role: "manager", count }, expires: "2s" });

const RULES = [
  { id: "too-large", when: "parameters.amount > 900", outcome: "deny", reason: "It is too large." },
  { id: "routine", when: "parameters.amount <= 400", outcome: "allow" },
  { id: "large", when: "parameters.amount > 700", ...needs(2) },
  { id: "other", ...needs(1) },
];
const LIMITS = [
  { id: "budget", per: "caller.id", sum: "parameters.amount", max: 2_500, window: "2s" },
  { id: "order-total", per: "target", sum: "parameters.amount", max: "signals.orderTotal" },
];
const ADDED_LIMIT = { id: "all", sum: "parameters.amount", max: 3_000 };

function action(connector, policy, duplicates, signals = {}) {
  const amount = { type: "integer", minimum: 1 };
  const parameters = { type: "object", required: ["amount"], properties: { amount }, additionalProperties: false };
  return { description: "Moves money.", connector, policy, parameters, signals, duplicates };
}

function definitionWith(limits) {
  const refunds = { name: "refunds", version: "1.0.0", rules: RULES, limits };
  const credits = {
    name: "credits",
    version: "1.0.0",
    rules: [{ id: "any", outcome: "allow", repeats: true }],
    limits: [{ id: "count", max: 4 }],
  };
  const signals = { orderTotal: { schema: { type: "integer" }, source: "orders" } };
  const guard = { windowMs: 60_000, group: "refund" };
  const actions = {
    "shop:refund": action("shop", refunds, guard, signals),
    // The bank cannot be probed, so its unknowns are left to people.
    "bank:refund": action("bank", refunds, guard, signals),
    "shop:credit": action("shop", credits, "off"),
  };
  return { actions, changes: { approvals: 0 } };
}

export const DEFINITION = definitionWith(LIMITS);
export const WITH_ADDED_LIMIT = definitionWith([...LIMITS, ADDED_LIMIT]);
