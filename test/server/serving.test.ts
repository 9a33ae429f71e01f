import { execFileSync } from "node:child_process";
import { createPublicKey, randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import Database from "better-sqlite3";
import { Agent, request } from "undici";
import { expect, test, vi } from "vitest";
import { startNode } from "../../src/wiring.js";
import {
  FETCHED_TOTAL,
  gate,
  gist,
  LARGE,
  onBothStores,
  refund,
  startScenario,
  tally,
  times,
} from "../gateway/scenario.js";
import { findProgram, needs } from "../support/needs.js";
import { query } from "../support/postgres.js";

const serving = (server) => startScenario(undefined, { config: { server } });

/** Writes these bytes, never ends, and resolves to all that the server says before it closes. */
async function rawAnswer(d, text) {
  const socket = connect(Number(new URL(d.url).port), "127.0.0.1");
  socket.write(text);
  return Buffer.concat(await socket.toArray()).toString();
}

const postHead = (apiKey, bytes) =>
  `POST /execute HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${apiKey}\r\n` +
  `Content-Type: application/json\r\nContent-Length: ${bytes}\r\n\r\n`;

onBothStores("readiness", (newDatabase, store) => {
  test("ends while a migration is missing, says which, and returns without a restart", async () => {
    const database = await newDatabase();
    const d = await startScenario(() => database);
    // The node shares this thread, so waiting for its lock here would keep it from ever letting go.
    const onSqlite = (sql) =>
      vi.waitFor(() => new Database(join(d.dir, database), { timeout: 0 }).exec(sql).close(), 20_000);
    const run = (sql) => (store === "SQLite" ? onSqlite(sql) : query(database, sql));
    await run("ALTER TABLE counterfoil_migrations RENAME TO set_aside");
    expect(await d.http("GET", "/ready")).toMatchObject({
      status: 503,
      body: { status: "NOT_READY", reason: expect.stringContaining("001-initial") },
    });
    expect((await d.http("GET", "/health")).status).toBe(200);
    await run("ALTER TABLE set_aside RENAME TO counterfoil_migrations");
    expect((await d.http("GET", "/ready")).body).toEqual({ status: "READY" });
  });
});

test("anyone can fetch the keys and check an intent", async () => {
  const d = await serving();
  const { intent } = await d.intentOf((await d.send()).id);
  const valid = async (body) => (await d.http("POST", "/execution-intents/verify", { body })).body.valid;
  const checked = [intent, { ...intent, target: "order-2" }, { ...intent, more: 1 }, "null", "[]"].map(valid);
  expect(await Promise.all(checked)).toEqual([true, false, false, false, false]);

  const [jwk] = (await d.http("GET", "/.well-known/jwks.json")).body.keys;
  const pem = createPublicKey({ key: jwk, format: "jwk" }).export({ type: "spki", format: "pem" });
  expect((await d.http("GET", `/keys/${jwk.kid}`)).body).toMatchObject({ keyId: "default", algorithm: "ed25519", pem });
  expect(gist(await d.http("GET", "/keys/missing"))).toBe("404 NOT_FOUND");
});

test("a request is logged under the id that its caller is given, and no secret is logged or stored", async () => {
  const [token, password] = [randomBytes(16).toString("hex"), randomBytes(32).toString("base64")];
  const headers = { authorization: `Bearer ${token}` };
  const d = await startScenario(undefined, {
    action: FETCHED_TOTAL,
    connector: { headers },
    config: ({ url }) => ({
      sources: { orders: { url: `${url}/facts`, headers } },
      webhooks: [{ url: `${url}/events`, secret: `whsec_${password}`, headers }],
    }),
  });
  const echo = ({ request, response }) => void response.writeHead(500).end(JSON.stringify(request.headers));
  d.target.onWebhook = echo;
  const answers = [
    await d.sendAnswered(echo),
    await d.sendAnswered({ status: "FAILED", reason: `Bad token ${token}` }),
  ];
  d.target.onFacts = echo;
  answers.push(await d.send(), await d.agent.get(`/me?key=${d.agent.apiKey}`), await d.manager.get("/attention"));
  await expect.poll(() => d.logged("webhook_failed")).not.toHaveLength(0);

  const requestId = answers[0].headers.get("x-request-id");
  expect(d.logged("request")).toContainEqual(
    expect.objectContaining({ requestId, status: 502, caller: "refund-agent", businessTransactionId: answers[0].id }),
  );
  const files = readdirSync(join(d.dir, "data")).filter((name) => name !== "keys");
  const kept = JSON.stringify([d.logs, answers]) + files.map((name) => readFileSync(join(d.dir, "data", name))).join();
  for (const secret of [token, password, d.agent.apiKey, d.manager.apiKey]) expect(kept.includes(secret)).toBe(false);
});

test("metrics count outcomes and what waits, for a key without a tenant", async () => {
  const d = await serving();
  await d.sendUnknown();
  await times(2, () => d.send());
  await d.send({ amount: LARGE });
  const { body } = await d.agent.get("/metrics");
  for (const line of [
    'requests_total{outcome="EXECUTED"} 2',
    'requests_total{outcome="EXECUTION_OUTCOME_UNKNOWN"} 1',
    "request_duration_seconds_count 4",
    "needs_attention 1",
    "awaiting_approval 1",
    'connector_available{connector="shop"} 1',
    "store_up 1",
  ]) {
    expect(body).toContain(`\ncounterfoil_${line}\n`);
  }
  expect(gist(await (await d.addCaller("acme-agent", { tenant: "acme" })).get("/metrics"))).toBe("403 FORBIDDEN");
});

test("a rate limit holds back its own caller alone, and leaves the id unused", async () => {
  const d = await serving({ rateLimit: { callers: { "refund-agent": { perSecond: 0.001, burst: 2 } } } });
  const answers = await times(5, () => d.send());
  expect(tally(answers)).toEqual({ "200 EXECUTED": 2, "429 RATE_LIMITED": 3 });
  expect(answers.find(({ status }) => status === 429).headers.has("retry-after")).toBe(true);
  expect(tally(await times(5, () => d.manager.get("/me")))).toEqual({ 200: 5 });
  expect((await d.manager.get("/transactions")).body.transactions).toHaveLength(2);
  expect(d.target.releases).toHaveLength(2);
});

test("a node that cannot listen leaves the rules as they were", async () => {
  const d = await startScenario();
  const policy = { name: "customer-refund", version: "2.0.0", rules: [{ id: "none", outcome: "deny" }] };
  const config = await d.configure({ policy, config: { listen: new URL(d.url).host } });
  await expect(startNode(config, d.logger)).rejects.toThrow("EADDRINUSE");
  expect(gist(await d.send())).toBe("200 EXECUTED");
});

test("a node is not ready while its local key cannot sign", async () => {
  const d = await startScenario();
  d.faults.signer = "down";
  expect((await d.http("GET", "/ready")).body).toEqual({ status: "NOT_READY", reason: "The signer cannot sign." });
});

test("nothing is sent under a signature that does not verify", async () => {
  const d = await startScenario(undefined, { adapt: (ports) => ({ ...ports, verifySignature: () => false }) });
  expect(gist(await d.send())).toBe("424 NOT_EXECUTED NOT_EXECUTED");
  expect(d.target.releases).toHaveLength(0);
});

test("past the bound on work in flight, a request is refused while the admitted ones finish", async () => {
  const d = await serving({ maxInFlight: 2 });
  const { held, open } = gate();
  d.target.onRelease = held;
  const admitted = times(2, () => d.send());
  await expect.poll(() => d.target.releases).toHaveLength(2);
  const refused = await d.send();
  expect(gist(refused)).toBe("503 OVERLOADED");
  expect((await d.manager.get("/attention")).status).toBe(200);
  open();
  expect(tally([...(await admitted), await d.agent.execute(refused.request)])).toEqual({ "200 EXECUTED": 3 });
});

test("large bodies in flight are bounded, whether or not they declare their length", async () => {
  const d = await serving({});
  const authorization = `Bearer ${d.agent.apiKey}`;
  const head = `POST /execute HTTP/1.1\r\nHost: a\r\nAuthorization: ${authorization}\r\nContent-Type: application/json`;
  const stalled = Array.from({ length: 128 }, () => connect(Number(new URL(d.url).port), "127.0.0.1"));
  for (const socket of stalled) socket.write(`${head}\r\nContent-Length: ${2 ** 20}\r\n\r\n`);
  const sendChunked = async () => {
    const body = Readable.from([JSON.stringify(refund()), " ".repeat(20_000)]);
    const headers = { authorization, "content-type": "application/json" };
    return (await (await request(`${d.url}/execute`, { method: "POST", headers, body })).body.json()).code;
  };
  await expect.poll(sendChunked).toBe("OVERLOADED");
  expect(gist(await d.send())).toBe("200 EXECUTED");
  for (const socket of stalled) socket.destroy();
  await expect.poll(sendChunked).toBeUndefined();
});

test("a stranger's body is refused past 16 KiB", async () => {
  const d = await serving({});
  const { body } = await d.http("POST", "/execution-intents/verify", { body: { target: "x".repeat(16_384) } });
  expect(body).toMatchObject({ code: "REQUEST_TOO_LARGE", error: expect.stringContaining("16384 bytes") });
  expect((await d.http("POST", "/nowhere", { body: "{ not parsed" })).body.code).toBe("NOT_FOUND");
});

test("a caller that stops waiting gives up its place", async () => {
  const d = await serving({ maxInFlight: 1 });
  const { id } = await d.send({ amount: LARGE });
  const caller = new AbortController();
  const waitBriefly = async () => (await d.agent.get(`/transactions/${id}?wait=0.001`)).status;
  const waits = times(2, () =>
    d
      .http("GET", `/transactions/${id}?wait=300`, { apiKey: d.agent.apiKey, signal: caller.signal })
      .then(() => caller.abort()),
  );
  await expect(waits).rejects.toThrow("aborted");
  await expect.poll(waitBriefly, { timeout: 5_000 }).toBe(200);
});

test("a slow, oversized or broken request gets its error without being read to its end", async () => {
  const d = await serving({ requestTimeout: "500ms" });
  const [slowBody, slowHead, large, broken] = await Promise.all(
    [
      `${postHead(d.agent.apiKey, 100)}{`,
      "POST /execute HTTP/1.1\r\n",
      postHead(d.agent.apiKey, 1024 * 1024 + 1),
      "hello\r\n\r\n",
    ].map((text) => rawAnswer(d, text)),
  );
  for (const slow of [slowBody, slowHead]) expect(slow).toMatch(/^HTTP\/1.1 408 .*"INVALID_REQUEST"/s);
  expect(large).toMatch(/^HTTP\/1.1 413 .*1048576.*"REQUEST_TOO_LARGE"/s);
  expect(broken).toMatch(/^HTTP\/1.1 400 .*"INVALID_REQUEST"/s);
  expect(d.target.releases).toHaveLength(0);
});

test("a forwarded address is believed only from a trusted proxy", async () => {
  const d = await serving();
  const loggedAddress = async () => {
    const headers = { "x-forwarded-for": "192.0.2.7" };
    const answer = await d.http("GET", "/me", { apiKey: d.agent.apiKey, headers });
    return d.logged("request").find(({ requestId }) => requestId === answer.headers.get("x-request-id")).ip;
  };
  expect(await loggedAddress()).toBe("127.0.0.1");
  await d.restart({ config: { server: { trustedProxies: ["127.0.0.0/8"] } } });
  expect(await loggedAddress()).toBe("192.0.2.7");
});

test.runIf(needs("TLS", "openssl", findProgram("openssl")))("a node with a certificate serves TLS", async () => {
  const d = await serving();
  const args =
    "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
  execFileSync("openssl", args.split(" "), { cwd: d.dir, stdio: "pipe" });
  await d.restart({ config: { server: { tls: { cert: "cert.pem", key: "key.pem" } } } });

  const dispatcher = new Agent({ connect: { ca: readFileSync(join(d.dir, "cert.pem")) } });
  const headers = { authorization: `Bearer ${d.agent.apiKey}`, "content-type": "application/json" };
  const { body } = await request(`${d.url}/execute`, {
    dispatcher,
    method: "POST",
    headers,
    body: JSON.stringify(refund()),
  });
  expect(d.url).toMatch(/^https:/);
  expect((await body.json()).executionStatus).toBe("EXECUTED");
  await dispatcher.close();
});
