import { sign } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { createVerifier } from "../../src/signers/index.ts";
import { newKeyPair } from "../support/deployment.ts";

test("a false signature is told from a true one, alone and in a crowd", async () => {
  const verifier = createVerifier();
  onTestFinished(() => verifier.close());
  const { publicKey, privateKey } = newKeyPair();
  const signature = sign(null, Buffer.from("pay 100"), privateKey).toString("base64");
  const [genuine, forged] = ["pay 100", "pay 900"].map((text) => [publicKey, text, signature]);

  expect(await verifier.verifyAll([genuine])).toEqual([true]);
  expect(await verifier.verifyAll([forged])).toEqual([false]);
  expect(await verifier.verifyAll([forged, genuine, forged])).toEqual([false, true, false]);
});
