import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { expect, onTestFinished } from "vitest";
import { createConnector, createTransport } from "../../src/connectors/index.js";
import { connectorSettings } from "../../src/connectors/settings.js";
import { canonical } from "../../src/evidence/canonical.js";

export const REFERENCE = "5f0c1e6b9a7d4c3e8b2a1f0e9d8c7b6a";
export const RELEASED_AT = Date.parse("2026-03-01T10:00:00Z");
export const PATIENT = { timeoutMs: 20_000, objection: () => undefined };

/** An answer that never comes. */
export const HANG = () => {};

export async function listen(server, scheme = "http") {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return { url: `${scheme}://127.0.0.1:${server.address().port}`, sockets };
}

/** A new key and its certificate for 127.0.0.1. Needs openssl. */
export function selfSignedPem() {
  const args = "req -x509 -newkey ed25519 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 -keyout -";
  return execFileSync("openssl", args.split(" "), { stdio: "pipe" });
}

/**
 * Records every request and never deduplicates. `answer` is `{status?, headers?, json | body}`, or a function of the
 * request and the raw response that returns one or answers by itself. With a `pem` it speaks HTTPS.
 */
export async function standIn(answer, pem?) {
  const requests = [];
  const server = pem ? createHttpsServer({ key: pem, cert: pem }) : createServer();
  server.on("request", async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray().catch(() => [])).toString();
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body, query: Object.fromEntries(new URLSearchParams(url.split("?")[1])) };
    requests.push(request);
    const reply = typeof target.answer === "function" ? await target.answer(request, response) : target.answer;
    if (reply) response.writeHead(reply.status ?? 200, reply.headers).end(reply.body ?? JSON.stringify(reply.json));
  });
  const target = { answer, requests, ...(await listen(server, pem ? "https" : "http")) };
  return target;
}

export function openTransport(lateLimits?) {
  const transport = createTransport(lateLimits);
  onTestFinished(() => transport.close());
  return transport;
}

export function connectorFrom(yaml) {
  return createConnector(connectorSettings.parse(yaml), openTransport());
}

export function orderFor(target, parameters) {
  return {
    transaction: { businessTransactionId: "tx-1", action: "shop:refund", target, parameters },
    authorization: { payload: { nonce: "n-1" }, signature: "c2ln", keyId: "default", algorithm: "ed25519" },
    reference: REFERENCE,
  };
}

/** Releases the order, and holds the connector to one request and an outcome that a record can take. */
export async function releaseOnce(connector, target, order) {
  const before = target.requests.length;
  const { late, ...outcome } = await connector.release(order, {
    ...PATIENT,
    ...(target.answer === HANG && { timeoutMs: 400 }),
  });
  await expect.poll(() => target.requests.length).toBe(before + 1);
  expect(JSON.parse(canonical(outcome)).status).toBe(outcome.status);
  return outcome;
}

export function probe(connector, order, more = {}) {
  return connector.probe({ ...order, destination: connector.destination, releasedAt: RELEASED_AT, ...more });
}
