/** A key in AWS KMS. Its handle is its ARN, because an alias can be pointed at another key at any time. */
import { createPublicKey } from "node:crypto";
import { GetPublicKeyCommand, KMSClient, SignCommand } from "@aws-sdk/client-kms";
import { publicPemOf } from "../evidence/keys.js";
import type { Signer, SigningKey } from "../gateway/ports/signer.js";
import { withinDeadline } from "./remote.js";
import type { AwsKmsSettings } from "./settings.js";

const KEY_SPEC = "ECC_NIST_EDWARDS25519";

export function awsKmsSigner({ keyId, region, endpoint, timeoutMs }: AwsKmsSettings): Signer {
  // The SDK has no time-outs of its own. Its retries are harmless here, and end with the deadline.
  const client = new KMSClient({ region, endpoint, defaultsMode: "standard" });

  function currentKey(): Promise<SigningKey> {
    return withinDeadline(`AWS KMS could not read the key ${keyId}`, timeoutMs, async (abortSignal) => {
      const key = await client.send(new GetPublicKeyCommand({ KeyId: keyId }), { abortSignal });
      if (key.KeySpec !== KEY_SPEC) throw new Error(`its key spec is ${key.KeySpec}, and must be ${KEY_SPEC}`);
      if (!key.PublicKey || !key.KeyId) throw new Error("the answer holds no key");
      const publicKey = createPublicKey({ key: Buffer.from(key.PublicKey), format: "der", type: "spki" });
      return { pem: publicPemOf(publicKey), handle: key.KeyId };
    });
  }

  return {
    remote: true,
    currentKey,
    // KMS cannot rotate an asymmetric key. An operator makes one and points `keyId`, or its alias, at it.
    nextKey: currentKey,
    sign: ({ handle }, message) =>
      withinDeadline(`AWS KMS could not sign with ${handle}`, timeoutMs, async (abortSignal) => {
        if (!handle.startsWith("arn:")) throw new Error("that key belongs to another signer");
        const command = new SignCommand({
          KeyId: handle,
          Message: message,
          MessageType: "RAW",
          SigningAlgorithm: "ED25519_SHA_512",
        });
        const { Signature } = await client.send(command, { abortSignal });
        if (!Signature) throw new Error("the answer holds no signature");
        return Buffer.from(Signature);
      }),
    async close() {
      client.destroy();
    },
  };
}
