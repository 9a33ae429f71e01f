import { execFile } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { chmodSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { verifySignature } from "../../src/signers/index.ts";
import { message, open, signerContract } from "./contract.ts";

const root = mkdtempSync(join(tmpdir(), "counterfoil-keys-"));
afterAll(() => rmSync(root, { recursive: true }));

const folder = () => mkdtempSync(join(root, "keys-"));
const local = (dir) => open({ type: "local", dir });
const pems = {
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
};

signerContract(() => ({ type: "local", dir: join(folder(), "data/keys") }));

test("keeps a new key from other users", async () => {
  const dir = join(folder(), "keys");
  await (await local(dir)).currentKey();
  expect(readdirSync(dir)).toEqual(["default.pem"]);
  expect(statSync(dir).mode & 0o777).toBe(0o700);
  expect(statSync(join(dir, "default.pem")).mode & 0o777).toBe(0o600);
});

test("refuses a key that others can read, and names the cure", async () => {
  const dir = folder();
  const key = await (await local(dir)).currentKey();
  chmodSync(join(dir, key.handle), 0o640);
  await expect((await local(dir)).sign(key, message)).rejects.toThrow(`chmod 600 ${join(dir, key.handle)}`);
});

test("processes that start together agree on the first key", async () => {
  const dir = folder();
  const script = `
    import { localSigner } from "#dist/signers/local.js";
    const keys = await Promise.all(Array.from({ length: 8 }, () => localSigner(process.argv[1]).currentKey()));
    console.log(JSON.stringify(keys.map((key) => key.pem)));`;
  const start = () => promisify(execFile)(process.execPath, ["--input-type=module", "-e", script, dir]);
  const seen = (await Promise.all([start(), start(), start()])).flatMap(({ stdout }) => JSON.parse(stdout));
  expect(new Set(seen).size).toBe(1);
  expect(readdirSync(dir)).toEqual(["default.pem"]);
});

test("uses a key that the operator brought, with a BOM, CRLF and indents, before and after a rotation", async () => {
  const dir = folder();
  const { privateKey, publicKey } = generateKeyPairSync("ed25519", pems);
  writeFileSync(join(dir, "signing.pem"), `\ufeff${privateKey.replaceAll("\n", "\r\n  ")}`, { mode: 0o600 });
  const signer = await local(dir);
  expect(await signer.currentKey()).toEqual({ handle: "signing.pem", pem: publicKey });
  await signer.nextKey();
  expect((await signer.currentKey()).handle).toBe("signing.pem");
});

test("names a missing file, makes no key in its place, and signs once it is back", async () => {
  const [dir, elsewhere] = [folder(), folder()];
  const key = await (await local(elsewhere)).currentKey();
  const signer = await local(dir);
  await expect(signer.sign(key, message)).rejects.toThrow(`${join(dir, "default.pem")} is missing`);
  expect(readdirSync(dir)).toEqual([]);

  renameSync(join(elsewhere, key.handle), join(dir, key.handle));
  expect(verifySignature(key.pem, message, await signer.sign(key, message))).toBe(true);
});

test("does not sign with another key under the same file name", async () => {
  const key = await (await local(folder())).currentKey();
  const other = await local(folder());
  await other.currentKey();
  await expect(other.sign(key, message)).rejects.toThrow("holds another key");
});

test.each([
  ["an EC key", generateKeyPairSync("ec", { namedCurve: "P-256", ...pems }).privateKey, "not Ed25519"],
  ["a public key", generateKeyPairSync("ed25519", pems).publicKey, "is a public key"],
  ["a DER key", generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "der" }), "-inform DER"],
  ["a UTF-16 key", Buffer.from(`\uFEFF${generateKeyPairSync("ed25519", pems).privateKey}`, "utf16le"), "UTF-16"],
  ["a key on one line", generateKeyPairSync("ed25519", pems).privateKey.replaceAll("\n", "\\n"), "line breaks"],
  ["an empty file", "", "is empty"],
])("refuses %s", async (_, text, complaint) => {
  const dir = folder();
  writeFileSync(join(dir, "default.pem"), text, { mode: 0o600 });
  await expect((await local(dir)).currentKey()).rejects.toThrow(complaint);
});

test("a signature verifies only whole, for its message, under its key", async () => {
  const signer = await local(folder());
  const key = await signer.currentKey();
  const signature = await signer.sign(key, message);
  expect(verifySignature(key.pem, Buffer.from("another"), signature)).toBe(false);
  expect(verifySignature((await signer.nextKey()).pem, message, signature)).toBe(false);
  expect(verifySignature(key.pem, message, signature.subarray(1))).toBe(false);
  expect(verifySignature(key.pem, message, Buffer.concat([signature, Buffer.of(0)]))).toBe(false);
});
