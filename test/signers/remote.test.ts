import { once } from "node:events";
import { createServer } from "node:http";
import { inspect } from "node:util";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { verifySignature } from "../../src/signers/index.ts";
import { signerSettings } from "../../src/signers/settings.ts";
import { blocksOf } from "../support/docs.js";
import { KMS_ENVIRONMENT, startKms } from "../support/kms.ts";
import { needs } from "../support/needs.ts";
import { startVault, vaultProgram } from "../support/vault.ts";
import { message, open, signerContract } from "./contract.ts";

describe("settings", () => {
  const kms = { type: "aws-kms", keyId: "alias/counterfoil", region: "ap-south-1" };

  test("a remote signer gets three seconds unless told otherwise", () => {
    expect(signerSettings.parse(kms).timeoutMs).toBe(3000);
    expect(signerSettings.parse({ ...kms, timeout: "500ms" }).timeoutMs).toBe(500);
  });

  test.each([{ region: undefined }, { timeout: "0s" }, { timeout: 3 }, { endpoint: "ftp://kms" }, { keyID: "a" }])(
    "%o is refused",
    (change) => expect(signerSettings.safeParse({ ...kms, ...change }).success).toBe(false),
  );
});

describe("AWS KMS", () => {
  let kms: Awaited<ReturnType<typeof startKms>>;
  beforeEach(async () => {
    kms = await startKms();
  });
  afterEach(() => kms.stop());

  signerContract(
    () => kms.settings(),
    () => kms.createKey(),
  );

  test("signs in one call, by ARN", async () => {
    const signer = await open(kms.settings());
    const key = await signer.currentKey();
    await signer.sign(key, message);
    expect(key.handle).toMatch(/^arn:aws:kms:/);
    expect(kms.calls.slice(1)).toEqual([{ operation: "Sign", keyId: key.handle, message }]);
  });

  test("names a key that is missing or of the wrong kind, and a message that is too long", async () => {
    kms.createKey("alias/p256", "ECC_NIST_P256");
    await expect((await open(kms.settings("alias/p256"))).currentKey()).rejects.toThrow(
      "must be ECC_NIST_EDWARDS25519",
    );
    await expect((await open(kms.settings("alias/none"))).currentKey()).rejects.toThrow(/alias\/none: NotFound/);
    const signer = await open(kms.settings());
    await expect(signer.sign(await signer.currentKey(), Buffer.alloc(4097))).rejects.toThrow("4096");
  });

  test("gives up on a silent service, and recovers", async () => {
    const signer = await open(kms.settings());
    const key = await signer.currentKey();
    kms.mode = "silent";
    const impatient = await open({ ...kms.settings(), timeout: "100ms" });
    await expect(impatient.sign(key, message)).rejects.toThrow("no answer within 100 ms");

    kms.mode = "down";
    const error = await signer.sign(key, message).catch((error) => error);
    expect(error.message).toContain("AWS KMS could not sign");
    expect(inspect(error)).not.toContain(KMS_ENVIRONMENT.AWS_ACCESS_KEY_ID);

    kms.mode = "up";
    expect(verifySignature(key.pem, message, await signer.sign(key, message))).toBe(true);
  });
});

describe.runIf(needs("Vault Transit", "vault", vaultProgram))("Vault Transit", () => {
  let vault: Awaited<ReturnType<typeof startVault>>;
  beforeAll(async () => {
    vault = await startVault();
  });
  afterAll(() => vault.stop());

  signerContract(() => vault.createKey());

  test("the page's policy is enough to read, sign and rotate", async () => {
    await vault.call("transit/keys/counterfoil", { type: "ed25519" });
    await vault.call("sys/policies/acl/counterfoil", { policy: blocksOf("keys.md", "hcl")[0] });
    const { auth } = await vault.call("auth/token/create", { policies: ["counterfoil"], no_default_policy: true });
    const signer = await open({ type: "vault", url: vault.url, token: auth.client_token, key: "counterfoil" });
    const key = await signer.nextKey();
    expect(key.handle).toBe("counterfoil:v2");
    expect(verifySignature(key.pem, message, await signer.sign(key, message))).toBe(true);
  });

  test("works on another mount", async () => {
    await vault.call("sys/mounts/team/signing", { type: "transit" });
    await vault.call("team/signing/keys/counterfoil", { type: "ed25519" });
    const { url, token } = vault;
    const signer = await open({ type: "vault", url: `${url}/`, token, key: "counterfoil", mount: "team/signing" });
    const key = await signer.currentKey();
    expect(verifySignature(key.pem, message, await signer.sign(key, message))).toBe(true);
  });

  test.each([{ type: "aes256-gcm96" }, { type: "ecdsa-p256" }, { derived: true }])(
    "neither uses nor rotates a key with %o",
    async (options) => {
      const signer = await open(await vault.createKey(options));
      await expect(signer.nextKey()).rejects.toThrow("must be of type ed25519 and not derived");
    },
  );

  test("names a missing key and a refused token, without the token", async () => {
    const settings = await vault.createKey();
    await expect((await open({ ...settings, key: "none" })).currentKey()).rejects.toThrow(
      "HTTP 404 from transit/keys/none",
    );
    const error = await (await open({ ...settings, token: "hvs.wrong" })).currentKey().catch((error) => error);
    expect(error.message).toContain("permission denied");
    expect(inspect(error)).not.toContain("hvs.wrong");
  });
});

test.each([
  ["stays silent", () => {}, "100ms", "no answer within 100 ms"],
  ["answers with a page", (_, response) => response.end("<html>"), "20s", "holds no signature"],
  [
    "echoes the token",
    (request, response) => response.writeHead(502).end(JSON.stringify({ errors: [request.headers["x-vault-token"]] })),
    "20s",
    "HTTP 502 from transit/sign/k ([token])",
  ],
])("something in front of Vault that %s gives a plain error", async (_, handler, timeout, complaint) => {
  const server = createServer(handler).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const signer = await open({ type: "vault", url, token: "hvs.secret", key: "k", timeout });
  await expect(signer.sign({ pem: "", handle: "k:v1" }, message)).rejects.toThrow(complaint);
});
