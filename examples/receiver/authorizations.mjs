// Plays the gateway with a throwaway key, to show what a receiver accepts. Run: node authorizations.mjs
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createReceiver } from "counterfoil/receiver";
import { canonical } from "counterfoil/verify";

const { privateKey, publicKey } = generateKeyPairSync("ed25519");

function authorizedRefund(businessTransactionId, authorizedAt = Date.now()) {
  const transaction = { businessTransactionId, action: "shop:refund", target: "order-1", parameters: { amount: 500 } };
  const payload = {
    version: 1,
    authorizationId: randomUUID(),
    nonce: randomUUID(),
    decisionId: randomUUID(),
    businessTransactionId,
    policyName: "customer-refund",
    policyVersion: "1.0.0",
    authorizedAt: new Date(authorizedAt).toISOString(),
    expiresAt: new Date(authorizedAt + 120_000).toISOString(),
    businessTransactionHash: createHash("sha256").update(canonical(transaction)).digest("hex"),
  };
  const signature = sign(null, Buffer.from(canonical(payload)), privateKey).toString("base64");
  return { transaction, authorization: { payload, signature, keyId: "default", algorithm: "ed25519" } };
}

const valid = authorizedRefund("refund-1");

const expired = authorizedRefund("refund-2", Date.now() - 600_000);

// Someone gives an authorization more time.
const altered = authorizedRefund("refund-3", Date.now() - 150_000);
altered.authorization.payload.expiresAt = new Date(Date.now() + 60_000).toISOString();

// Someone puts a genuine authorization on a larger refund.
const rebound = authorizedRefund("refund-4");
rebound.transaction.parameters.amount = 500_000;

const folder = await mkdtemp(join(tmpdir(), "receiver-"));
let paid = 0;
const receiver = await createReceiver({
  keys: { pem: publicKey.export({ type: "spki", format: "pem" }) },
  database: join(folder, "receiver.db"),
  actions: { "shop:refund": () => ({ status: "EXECUTED", providerReference: `rf_${++paid}` }) },
});

for (const [name, release] of Object.entries({ valid, expired, altered, rebound, replayed: valid })) {
  const { statusCode, body } = await receiver.release(release);
  console.log(name.padEnd(9), String(statusCode), body.status ?? body.code);
}
console.log(`Refunds paid: ${paid}`);

await receiver.close();
await rm(folder, { recursive: true });
