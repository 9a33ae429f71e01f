import { verify } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { openSigner, verifySignature } from "../../src/signers/index.ts";
import { signerSettings } from "../../src/signers/settings.ts";

export const message = Buffer.from("counterfoil/trust-record/v1\n00ff");

export async function open(settings) {
  const signer = await openSigner(signerSettings.parse(settings));
  onTestFinished(() => signer.close());
  return signer;
}

/** What every signer does. `prepareRotation` is what an operator must do before `keys rotate`. */
export function signerContract(freshSettings, prepareRotation = () => {}) {
  test("makes plain Ed25519 signatures, which OpenSSL accepts", async () => {
    const signer = await open(await freshSettings());
    const key = await signer.currentKey();
    for (const bytes of [message, Buffer.alloc(4096, 0xff)]) {
      const signature = await signer.sign(key, bytes);
      expect(verify(null, bytes, key.pem, signature)).toBe(true);
      expect(verifySignature(key.pem, bytes, signature)).toBe(true);
    }
  });

  test("gives the same key after a restart", async () => {
    const settings = await freshSettings();
    const key = await (await open(settings)).currentKey();
    expect(await (await open(settings)).currentKey()).toEqual(key);
  });

  test("signs with the key it is given, also after another process rotated", async () => {
    const settings = await freshSettings();
    const signer = await open(settings);
    const old = await signer.currentKey();
    await prepareRotation(settings);
    const next = await (await open(settings)).nextKey();

    expect(next.pem).not.toBe(old.pem);
    for (const key of [old, next]) expect(verify(null, message, key.pem, await signer.sign(key, message))).toBe(true);
  });

  test("says so when a key belongs to another kind of signer", async () => {
    const settings = await freshSettings();
    const signer = await open(settings);
    const { pem } = await signer.currentKey();
    const handles = { local: "default.pem", "aws-kms": "arn:aws:kms:ap-south-1:1:key/a", vault: "counterfoil:v1" };
    for (const [type, handle] of Object.entries(handles)) {
      if (type !== settings.type) await expect(signer.sign({ pem, handle }, message)).rejects.toThrow("another signer");
    }
  });
}
