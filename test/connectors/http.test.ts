import { execFile } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { canonical } from "../../src/evidence/canonical.js";
import { parseStrictJson } from "../../src/evidence/index.js";
import { findProgram, needs } from "../support/needs.js";
import { connectorFrom, orderFor, PATIENT, probe, REFERENCE, releaseOnce, selfSignedPem, standIn } from "./support.js";

const TOKEN = "tok+en/4f9a8c7d";
const order = orderFor("order-1", { amount: 780000, note: "\0₹" });
const says = (status, more = {}) => ({ json: { businessTransactionId: "tx-1", status, ...more } });
const executedWith = (members) => `{"businessTransactionId":"tx-1","status":"EXECUTED",${members}}`;

function connectorAt(url, more = {}) {
  const headers = { Authorization: `Bearer ${TOKEN}` };
  return connectorFrom({ type: "http", url: `${url}/release`, probeUrl: `${url}/probe`, headers, ...more });
}

async function release(answer) {
  const target = await standIn(answer);
  return releaseOnce(connectorAt(target.url), target, order);
}

describe("a release", () => {
  it("sends the order as it was signed, and keeps what the target reports", async () => {
    const report = { providerReference: "rf_1", result: { lines: [1.5, null, "₹"] }, reason: "Paid" };
    const target = await standIn(says("EXECUTED", report));
    expect(await releaseOnce(connectorAt(target.url), target, order)).toEqual({ status: "EXECUTED", ...report });
    const headers = { authorization: `Bearer ${TOKEN}`, "idempotency-key": REFERENCE };
    expect(target.requests[0]).toMatchObject({ method: "POST", url: "/release", headers });
    expect(JSON.parse(target.requests[0].body)).toEqual(order);
  });

  it.each([
    ["FAILED", says("FAILED"), "FAILED"],
    ["PENDING", says("PENDING"), "PENDING"],
    ["a byte order mark", { body: `\uFEFF${JSON.stringify(says("EXECUTED").json)}` }, "EXECUTED"],
    ["NOT_EXECUTED", says("NOT_EXECUTED"), "UNKNOWN"],
    ["NOT_SEEN", says("NOT_SEEN"), "UNKNOWN"],
    ["a status in a list", says(["EXECUTED"]), "UNKNOWN"],
    ["another id", says("EXECUTED", { businessTransactionId: "tx-2" }), "UNKNOWN"],
    ...[201, 307, 400, 409, 500].map((status) => [`HTTP ${status}`, { ...says("FAILED"), status }, "UNKNOWN"]),
    ...["", "null", "[]", "<html>", '{"status":'].map((body) => [`the body ${body}`, { body }, "UNKNOWN"]),
    ["a body past the cap", says("EXECUTED", { result: { text: "x".repeat(5_000_000) } }), "UNKNOWN"],
  ])("reads %s", async (_name, answer, status) => {
    expect((await release(answer)).status).toBe(status);
  });

  it.each([
    ["CAPABILITY_MISMATCH", " (CAPABILITY_MISMATCH)"],
    ...["Call us", "CODE\n", "X".repeat(41), ["CODE"]].map((code) => [code, ""]),
  ])("names a refusal's code only if it looks like one: %j", async (code, shown) => {
    const reason = `The target answered HTTP 403${shown}, which proves nothing.`;
    expect(await release({ status: 403, json: { code } })).toEqual({ status: "UNKNOWN", reason });
  });

  it.runIf(needs("A release over HTTPS", "openssl", findProgram("openssl")))(
    "goes over HTTPS to a target that NODE_EXTRA_CA_CERTS vouches for",
    async () => {
      const pem = selfSignedPem();
      const folder = mkdtempSync(join(tmpdir(), "counterfoil-https-"));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const env = { ...process.env, NODE_EXTRA_CA_CERTS: join(folder, "ca.pem") };
      writeFileSync(env.NODE_EXTRA_CA_CERTS, pem);
      const target = await standIn(says("EXECUTED"), pem);
      // Node reads the variable only as it starts.
      const script = `
        import { createConnector, createTransport } from "./dist/connectors/index.js";
        import { connectorSettings } from "./dist/connectors/settings.js";
        const [url, order] = JSON.parse(process.argv[1]);
        const transport = createTransport();
        const connector = createConnector(connectorSettings.parse({ type: "http", url }), transport);
        console.log(JSON.stringify(await connector.release(order, { timeoutMs: 20_000, objection() {} })));
        await transport.close();`;
      const args = ["--input-type=module", "-e", script, JSON.stringify([target.url, order])];
      const cwd = join(import.meta.dirname, "../..");
      const { stdout } = await promisify(execFile)(process.execPath, args, { cwd, env });
      expect([target.url.split(":")[0], JSON.parse(stdout)]).toEqual(["https", { status: "EXECUTED" }]);
      expect(target.requests.map(({ body }) => JSON.parse(body))).toEqual([order]);
    },
  );

  it("is NOT_EXECUTED when the window objects", async () => {
    const target = await standIn(says("EXECUTED"));
    const outcome = await connectorAt(target.url).release(order, { ...PATIENT, objection: () => "Too late." });
    expect([outcome, target.requests]).toEqual([{ status: "NOT_EXECUTED", reason: "Too late." }, []]);
  });

  it.each([
    ["EXECUTED", { status: "EXECUTED" }],
    ["MAYBE", undefined],
  ])("is UNKNOWN at its time-out, and a late %s is classified", async (status, expected) => {
    const held = [];
    const target = await standIn((_request, response) => void held.push(response));
    const outcome = await connectorAt(target.url).release(order, { ...PATIENT, timeoutMs: 400 });
    expect(outcome.status).toBe("UNKNOWN");
    await expect.poll(() => held.length).toBe(1);
    held[0].end(JSON.stringify(says(status).json));
    await expect(outcome.late).resolves.toEqual(expected);
  });
});

describe("an odd extra is left out, and the status stands", () => {
  it.each([
    ["a lone surrogate", '"result":{"a":"\\ud800"}', "invalid Unicode"],
    ["a lone surrogate in a name", '"result":{"\\udc00":1}', "invalid Unicode"],
    ["NUL", '"reason":"a\\u0000b"', "NUL"],
    ["deep nesting", `"result":{"a":${"[".repeat(200_000)}${"]".repeat(200_000)}}`, "nested"],
    ["an infinite number", '"result":{"a":1e999}', "number"],
    ["an integer past 2^53", '"result":{"a":9007199254740993}', "number"],
    ["toJSON", '"result":{"toJSON":1}', "reserved name"],
    ["__proto__", '"result":{"a":{"__proto__":{"b":1}}}', "reserved name"],
    ["a long result", `"result":{"a":"${"x".repeat(2_000_000)}"}`, "bytes"],
    ["a result that is a list", '"result":[1]', "not an object"],
    ["a reason that is an object", '"reason":{}', "not text"],
    ["a long reference", `"providerReference":"${"x".repeat(256)}"`, "characters"],
    ["a reference on two lines", '"providerReference":"a\\nb"', "control character"],
    ["an inexact reference", '"providerReference":9007199254740993', "exact integer"],
    ["our credential", `"result":{"echo":{"authorization":"Bearer ${TOKEN}"}}`, "credential"],
    ["our credential, URL-encoded", `"providerReference":"${encodeURIComponent(TOKEN)}"`, "credential"],
    ["our credential, across the cut", `"reason":"${"x".repeat(490)}${TOKEN}"`, "credential"],
  ])("%s", async (_name, members, word) => {
    const outcome = await release({ body: executedWith(members) });
    expect(outcome).toEqual({
      status: "EXECUTED",
      reason: expect.stringMatching(`^\\[The \\w+ was left out.*${word}`),
    });
  });

  it("bytes that are not UTF-8, while the other extras stay", async () => {
    const body = Buffer.from(executedWith('"providerReference":42,"reason":"Paid","result":{"a":"\xff"}'), "latin1");
    expect(await release({ body })).toEqual({
      status: "EXECUTED",
      providerReference: "42",
      reason: "Paid [The result was left out: it holds U+FFFD or bytes that are not UTF-8.]",
    });
  });

  it("the end of a long reason, which becomes one line", async () => {
    const { reason } = await release(says("FAILED", { reason: `a\r\n${"😀".repeat(400)}` }));
    expect(reason).toBe(`a ${"😀".repeat(248)}… (cut short)`);
  });

  it("whatever it is", async () => {
    const oddText = fc.oneof(
      fc.string({ unit: "binary" }),
      fc.constantFrom("\ud800", "\0", TOKEN, "__proto__", "toJSON"),
    );
    const oddJson = fc.anything({ key: oddText, values: [oddText, fc.double(), fc.integer(), fc.constant(null)] });
    const extras = fc.record({ providerReference: oddJson, reason: oddJson, result: fc.dictionary(oddText, oddJson) });
    const target = await standIn(undefined);
    const connector = connectorAt(target.url);
    const property = fc.property(extras, async (members) => {
      target.answer = says("EXECUTED", members);
      const outcome = await connector.release(order, PATIENT);
      const text = canonical(outcome);
      expect(parseStrictJson(text).status).toBe("EXECUTED");
      expect(text).not.toContain(TOKEN);
      expect(text.length).toBeLessThan(20_000);
    });
    await fc.assert(property, { seed: 7800, numRuns: 300 });
  });
});

describe("a probe", () => {
  it.each(["EXECUTED", "FAILED", "PENDING", "NOT_SEEN", "NOT_EXECUTED"])("reads %s", async (status) => {
    const target = await standIn(says(status));
    expect(await probe(connectorAt(target.url), order)).toEqual({ status });
    expect(target.requests.map(({ url, body }) => [url, JSON.parse(body)])).toEqual([
      ["/probe", { businessTransactionId: "tx-1", authorization: order.authorization, reference: REFERENCE }],
    ]);
  });

  it.each([
    ["another id", says("NOT_EXECUTED", { businessTransactionId: "tx-2" })],
    ["HTTP 404", { ...says("NOT_EXECUTED"), status: 404 }],
    ["a reset", (_request, response) => void response.socket.resetAndDestroy()],
  ])("learns nothing from %s", async (_name, answer) => {
    expect((await probe(connectorAt((await standIn(answer)).url), order)).status).toBe("UNKNOWN");
  });

  it("goes to the stored address after a move, without the new address's credentials", async () => {
    const [before, after] = [await standIn(says("EXECUTED")), await standIn(says("NOT_EXECUTED"))];
    const { destination } = connectorAt(before.url);
    expect((await probe(connectorAt(after.url), order, { destination })).status).toBe("EXECUTED");
    expect(before.requests[0].headers).not.toHaveProperty("authorization");
    expect(after.requests).toEqual([]);
  });

  it("keeps its credentials when only the path has changed", async () => {
    const target = await standIn(says("EXECUTED"));
    const { destination } = connectorAt(target.url, { probeUrl: `${target.url}/old` });
    await probe(connectorAt(target.url), order, { destination });
    expect(target.requests).toMatchObject([{ url: "/old", headers: { authorization: `Bearer ${TOKEN}` } }]);
  });

  it("that was configured later serves only releases that went to the same url", async () => {
    const target = await standIn(says("NOT_EXECUTED"));
    const without = connectorAt(target.url, { probeUrl: undefined });
    const moved = connectorAt(target.url, { url: `${target.url}/v2` });
    const { destination } = without;
    expect([without, connectorAt(target.url), moved].map((it) => it.canProbe(destination))).toEqual([
      false,
      true,
      false,
    ]);
    expect((await probe(moved, order, { destination })).status).toBe("UNKNOWN");
    expect(target.requests).toEqual([]);
  });

  it("sends its query, stores none, and does not go on under another", async () => {
    const target = await standIn(says("FAILED", { reason: "bad key first-secret" }));
    const withKey = (key) =>
      connectorAt("", { url: `${target.url}/r?key=${key}`, probeUrl: `${target.url}/p?key=${key}` });
    const connector = withKey("first-secret");
    expect(JSON.stringify([connector.destination, await probe(connector, order)])).not.toContain("first-secret");
    expect(target.requests[0].url).toBe("/p?key=first-secret");
    expect(withKey("other-secret").canProbe(connector.destination)).toBe(false);
  });
});
