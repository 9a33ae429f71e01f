/** Makes evidence without a gateway, so that tests can also sign what no gateway would. Everything is deterministic. */
import { createPrivateKey, createPublicKey, hash, sign } from "node:crypto";
import { hashOf } from "../../src/evidence/canonical.js";
import { checkpointText, signedNote } from "../../src/evidence/checkpoint.js";
import { Frontier, inclusionRanges, leafBytes, leafHash } from "../../src/evidence/merkle.js";
import { draft, published, signedBytes } from "../../src/evidence/seal.js";

export const ORIGIN = "refunds.example.com";
export const START = Date.parse("2026-03-02T09:00:00.000Z");
export const time = (seconds = 0) => new Date(START + seconds * 1000).toISOString();

const PKCS8_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");

/** The private key is the SHA-256 of its name, so these keys protect nothing. */
export function testKey(name, keyId = name) {
  const der = Buffer.concat([PKCS8_PREFIX, hash("sha256", name, "buffer")]);
  const key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  return {
    keyId,
    pem: createPublicKey(key).export({ type: "spki", format: "pem" }).toString(),
    privatePem: key.export({ type: "pkcs8", format: "pem" }).toString(),
    sign: (message) => sign(null, message, key),
  };
}

export const defaultKey = testKey("default");

export function seal(kind, content, key = defaultKey) {
  const parts = draft(kind, content);
  const value = key.sign(signedBytes(parts)).toString("base64");
  return published({ ...parts, signature: { algorithm: "ed25519", keyId: key.keyId, value, signedAt: time() } });
}

export const hashIn = (document) =>
  document.hash ?? document.trustRecordHash ?? document.intentHash ?? hashOf(document.payload);

export function rootOf(leafHashes) {
  const tree = new Frontier();
  for (const leaf of leafHashes) tree.append(leaf);
  return tree.root();
}

export function noteOf(tree, key = defaultKey, origin = ORIGIN) {
  const text = checkpointText({ origin, ...tree });
  return signedNote(text, origin, key.pem, key.sign(Buffer.from(text)));
}

/** `leaves` are `{kind, hash}`. */
export function receiptOf(leaves, index, key = defaultKey) {
  const bytes = leaves.map((leaf) => leafBytes(leaf.kind, leaf.hash));
  const hashes = bytes.map(leafHash);
  return {
    leaf: bytes[index].toString("base64"),
    index,
    proof: inclusionRanges(index, leaves.length).map((range) => rootOf(hashes.slice(...range)).toString("base64")),
    checkpoint: noteOf({ size: leaves.length, root: rootOf(hashes) }, key),
  };
}

export const policy = {
  name: "customer-refund",
  version: "1.0.0",
  rules: [
    { id: "too-large", when: "parameters.amount > 5000000", outcome: "deny", reason: "Finance handles these." },
    { id: "routine", when: "parameters.amount <= 100000", outcome: "allow" },
    { id: "needs-managers", outcome: "require-approval", approvers: { role: "manager", count: 2 }, expires: "1h" },
  ],
};

export const definition = {
  actions: {
    "shop:refund": {
      description: "Refund an order.",
      connector: "shop",
      policy,
      parameters: {
        type: "object",
        required: ["amount", "currency"],
        properties: { amount: { type: "integer" }, currency: { type: "string" }, reason: { type: "string" } },
      },
      signals: { orderTotal: { schema: { type: "integer" }, source: "orders" } },
      duplicates: { windowMs: 86_400_000 },
    },
  },
  changes: { approvals: 0 },
};

const revisionHash = hashOf(definition);
const policyContentHash = hashOf(policy);

/** A refund and the decision on it. */
export function request(id, { parameters = {}, target = `order-${id}`, ...decision } = {}) {
  return {
    transaction: {
      businessTransactionId: id,
      action: "shop:refund",
      target,
      parameters: { amount: 50_000, currency: "INR", ...parameters },
    },
    decision: {
      revisionHash,
      policyName: policy.name,
      policyVersion: policy.version,
      policyContentHash,
      rule: "routine",
      caller: { id: "support-agent" },
      signals: { orderTotal: 900_000 },
      signalOrigins: { orderTotal: { from: "SOURCE", source: "orders", fetchedAt: time() } },
      approvals: [],
      decidedAt: time(),
      ...decision,
    },
  };
}

/** The three documents of a release that was executed. `changes` has, by kind, members to put in before signing. */
export function release({ transaction, decision }, key = defaultKey, changes = {}) {
  const { businessTransactionId, action, target } = transaction;
  const uuid = (use) =>
    hash("sha256", use + businessTransactionId).replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
  const shared = {
    authorizationId: uuid("authorization"),
    decisionId: hashOf(decision),
    businessTransactionId,
    policyName: decision.policyName,
    policyVersion: decision.policyVersion,
    policyContentHash: decision.policyContentHash,
    signalsHash: hashOf(decision.signals),
    businessTransactionHash: hashOf(transaction),
    submittedBy: decision.caller.id,
    grantedCapability: action,
  };
  const lifetime = { authorizedAt: time(), expiresAt: time(120) };
  const payload = { version: 1, nonce: uuid("nonce"), ...shared, ...lifetime, ...changes.authorization };
  const authorization = seal("authorization", payload, key);
  const intent = seal(
    "intent",
    { intentId: uuid("intent"), ...shared, action, target, createdAt: time(), ...changes.intent },
    key,
  );
  const execution = {
    status: "EXECUTED",
    connector: "shop",
    reference: uuid("reference").replaceAll("-", ""),
    providerReference: `refund-${businessTransactionId}`,
    answeredAt: time(1),
    finalizationMode: "INLINE",
  };
  const content = { trustRecordId: uuid("record"), businessTransactionId, transaction, decision, authorization };
  const record = seal(
    "trust-record",
    { ...content, intentHash: intent.intentHash, execution, createdAt: time(1), ...changes.record },
    key,
  );
  return { authorization, intent, record };
}
