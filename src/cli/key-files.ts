/** The keys that commands are given. A public key comes in one spelling, so two files with the same key compare equal. */
import { createPublicKey } from "node:crypto";
import { existsSync } from "node:fs";
import { type GivenKey, publicPemOf } from "../evidence/keys.js";
import { readKeyFile } from "../key-file.js";

export async function readPublicKey(file: string): Promise<string> {
  return publicPemOf(await readKeyFile(file, "public"));
}

export async function readKeyPair(file: string): Promise<{ privateKey: string; publicKey: string }> {
  const key = await readKeyFile(file, "private");
  return {
    privateKey: key.export({ type: "pkcs8", format: "pem" }).toString(),
    publicKey: publicPemOf(createPublicKey(key)),
  };
}

/** The values of `--key [KEY_ID=]FILE`. */
export function readGivenKeys(values: readonly string[]): Promise<GivenKey[]> {
  return Promise.all(
    values.map(async (value) => {
      const [, keyId, file] = /^([^=/]+)=(.+)$/.exec(value) ?? [];
      return file && !existsSync(value)
        ? { keyId, pem: await readPublicKey(file) }
        : { pem: await readPublicKey(value) };
    }),
  );
}
