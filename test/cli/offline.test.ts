import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newKeyPair, refund, startDeployment } from "../support/deployment.js";
import { commandsIn, edit, fails, json, save, savedOnWindows, succeeds, temporaryFolder } from "./run.js";

async function withOneRefund() {
  const deployment = await startDeployment();
  const { trustRecord } = (await deployment.agent.execute(refund({ businessTransactionId: "one" }))).body;
  save(deployment.dir, {
    "record.json": savedOnWindows(JSON.stringify(trustRecord, null, 2)),
    "answer.json": JSON.stringify(await deployment.agent.read("one")),
    "receipt.json": JSON.stringify((await deployment.agent.get("/receipts/one")).body),
    "default.pem": savedOnWindows(deployment.publicKeys().default),
    "other.pem": newKeyPair().publicKey,
  });
  return { dir: deployment.dir, run: commandsIn(deployment.dir) };
}

test("verify passes a record and a receipt, and fails an altered record or the wrong key", async () => {
  const { dir, run } = await withOneRefund();
  expect(await json(run("verify record.json --key other.pem --key default=default.pem --json"))).toEqual({
    valid: true,
    hashValid: true,
    signatureValid: true,
    algorithmsChecked: ["ed25519"],
    errors: [],
  });
  expect(await succeeds(run("verify --key default.pem receipt.json"))).toContain("genuine receipt");
  expect(await run("verify record.json --key other.pem")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("NOT VALID"),
    stderr: expect.stringContaining("/keys/KEY_ID"),
  });
  expect((await run("verify record.json --key another=default.pem")).code).toBe(1);

  await fails(run("verify answer.json --key default.pem"), /only its signed member \(trustRecord, intent/);
  edit(join(dir, "receipt.json"), 'Z"', '+00:00"');
  expect(await run("verify receipt.json --key default.pem")).toMatchObject({ code: 1, stderr: "" });

  edit(join(dir, "record.json"), "78000", "78001");
  const altered = await run("verify record.json --key default.pem --json");
  expect(altered.code).toBe(1);
  expect(JSON.parse(altered.stdout)).toMatchObject({ valid: false, hashValid: false });
  await fails(run("verify absent.json --key default.pem"), /absent\.json: there is no such file/);
});

test("audit passes an export and writes its CSV, and names the line that was altered", async () => {
  const { dir, run } = await withOneRefund();
  await succeeds(run("export evidence"));
  const report = await succeeds(run("audit evidence --key default.pem --since evidence/checkpoint --csv all.csv"));
  expect(report).toMatch(/The audit passed.*extends the earlier checkpoint/s);
  expect(readFileSync(join(dir, "all.csv"), "utf8")).toContain("78000");
  edit(join(dir, "evidence/documents-000001.jsonl"), '"amount":78000', '"amount":1');
  const failed = await run("audit evidence --key default.pem");
  expect(failed).toMatchObject({ code: 1, stdout: expect.stringMatching(/documents-000001\.jsonl, line \d+/) });
});

const { privateKey, publicKey } = newKeyPair();
const encrypted = createPrivateKey(privateKey).export({
  type: "pkcs8",
  format: "pem",
  cipher: "aes-256-cbc",
  passphrase: "p",
});
const p256 = generateKeyPairSync("ec", { namedCurve: "P-256" });
const VERIFY = "verify key.pem --key key.pem";
const SIGN = "changes approve abc --key key.pem";

test.each([
  ["is a private key", VERIFY, privateKey],
  ["is an OpenSSH key", VERIFY, "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 manager\n"],
  ["is JSON", VERIFY, JSON.stringify({ pem: publicKey })],
  ["is of type ec", VERIFY, p256.publicKey.export({ type: "spki", format: "pem" })],
  ["is not a public key", VERIFY, "hello"],
  ["is not UTF-8", VERIFY, Buffer.from(`\uFEFF${publicKey}`, "utf16le")],
  ["is not UTF-8", SIGN, Buffer.from(privateKey, "utf16le")],
  ["is encrypted", SIGN, encrypted],
  ["is of type ec", SIGN, p256.privateKey.export({ type: "pkcs8", format: "pem" })],
  ["is not a private key", SIGN, "hello"],
])("a key file is named when it %s (%s)", (message, line, content) => {
  const dir = temporaryFolder();
  save(dir, { "key.pem": content });
  return fails(commandsIn(dir)(line), message);
});
