import type { KeyObject } from "node:crypto";
import sodium from "sodium-native";
import { rawPublicKey } from "../evidence/keys.js";
import type { VerifySignature } from "../gateway/ports/signer.js";

/** Parsing a PEM costs more than checking a signature. Keys come from the database, so there are few. */
const rawKeys = new Map<string, Buffer>();

export const verifySignature: VerifySignature = (pem, message, signature) =>
  // sodium-native ignores what follows the first 64 bytes, where an auditor's verifier would not.
  signature.length === sodium.crypto_sign_BYTES &&
  sodium.crypto_sign_verify_detached(signature, message, rawKeys.getOrInsertComputed(pem, rawPublicKey));

/** Signs with libsodium, which takes about half the time of OpenSSL. */
export function signingFunctionOf(privateKey: KeyObject): (message: Buffer) => Buffer {
  const seed = Buffer.from(privateKey.export({ format: "jwk" }).d as string, "base64url");
  const secretKey = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES);
  sodium.crypto_sign_seed_keypair(Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES), secretKey, seed);
  return (message) => {
    const signature = Buffer.allocUnsafe(sodium.crypto_sign_BYTES);
    sodium.crypto_sign_detached(signature, message, secretKey);
    return signature;
  };
}
