/** The gateway's side of the protocol, for tests that need releases no real gateway would send. */
import { generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { canonical, hashOf } from "../../src/evidence/canonical.ts";
import { createReceiver } from "../../src/receiver/index.ts";

export function newKey(keyId = "default") {
  const { privateKey, publicKey } = generateKeyPairSync("ed25519");
  const jwk = { ...publicKey.export({ format: "jwk" }), kid: keyId, use: "sig", alg: "EdDSA" };
  return { keyId, privateKey, jwk, pem: publicKey.export({ type: "spki", format: "pem" }) };
}

export const gatewayKey = newKey();

export const fromNow = (ms) => new Date(Date.now() + ms).toISOString();

export function releaseOf(changes = {}, payloadChanges = {}, key = gatewayKey) {
  const transaction = {
    businessTransactionId: randomUUID(),
    action: "shop:refund",
    target: "order-1",
    parameters: { amount: 500, currency: "INR" },
    ...changes,
  };
  const payload = {
    version: 1,
    authorizationId: randomUUID(),
    nonce: randomUUID(),
    businessTransactionId: transaction.businessTransactionId,
    businessTransactionHash: hashOf(transaction),
    grantedCapability: transaction.action,
    authorizedAt: fromNow(0),
    expiresAt: fromNow(120_000),
    ...payloadChanges,
  };
  const signature = sign(null, Buffer.from(canonical(payload)), key.privateKey).toString("base64");
  const authorization = { payload, signature, keyId: key.keyId, algorithm: "ed25519" };
  return { transaction, authorization, reference: "0".repeat(32) };
}

export function probeOf({ transaction, authorization, reference }) {
  return { businessTransactionId: transaction.businessTransactionId, authorization, reference };
}

/** A reply in a few words, such as "200 EXECUTED" or "409 REPLAYED". */
export async function gist(reply) {
  const { statusCode, body } = await reply;
  return [statusCode, body.status, body.code].filter(Boolean).join(" ");
}

export async function post(url, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
  return { statusCode: response.status, body: await response.json() };
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "counterfoil-receiver-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A receiver whose handler is `work`. It counts the handler's runs and keeps the errors that it hears. */
export async function openReceiver({ work = () => ({ status: "EXECUTED" }), ...options } = {}) {
  const runs = [];
  const errors = [];
  const { database = join(temporaryFolder(), "receiver.db") } = options;
  const receiver = await createReceiver({
    keys: { pem: gatewayKey.pem },
    database,
    actions: {
      "shop:refund": (transaction) => {
        runs.push(transaction);
        return work(transaction);
      },
    },
    onError: (error) => errors.push(error),
    ...options,
  });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= receiver.close());
  onTestFinished(close);
  return { ...receiver, close, database, runs, errors };
}

export async function serveKeys(...keys) {
  const jwks = { origin: "", url: "", keys: keys.map((key) => key.jwk), up: true, fetches: 0 };
  const server = createServer((_, response) => {
    jwks.fetches++;
    response.writeHead(jwks.up ? 200 : 503).end(JSON.stringify({ keys: jwks.keys }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  jwks.origin = `http://127.0.0.1:${server.address().port}`;
  jwks.url = `${jwks.origin}/.well-known/jwks.json`;
  return jwks;
}
