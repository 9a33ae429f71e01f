/** Key files as people save them: each one works, or the message says what it is and what to do. */
import { createPrivateKey, createPublicKey } from "node:crypto";
import { existsSync } from "node:fs";
import { readTextFile } from "../config/text-file.js";
import { ed25519PublicKey, type GivenKey } from "../evidence/keys.js";

const MAKE_A_KEY = "Make one with: openssl genpkey -algorithm ed25519 -out private.pem";

/** As SPKI PEM in one spelling, so that two files with the same key compare equal. */
export async function readPublicKey(file: string): Promise<string> {
  const text = await readPem(file);
  if (text.includes("PRIVATE KEY-----")) {
    throw new Error(`${file} is a private key. Give its public half: openssl pkey -in ${file} -pubout -out public.pem`);
  }
  return ed25519PublicKey(text, file).export({ type: "spki", format: "pem" }).toString();
}

export async function readKeyPair(file: string): Promise<{ privateKey: string; publicKey: string }> {
  const privateKey = await readPem(file);
  if (privateKey.includes("PUBLIC KEY-----") && !privateKey.includes("PRIVATE KEY-----")) {
    throw new Error(`${file} is a public key. Signing takes the private one.`);
  }
  if (privateKey.includes("ENCRYPTED")) {
    throw new Error(`${file} is encrypted. Decrypt it on the way: --key <(openssl pkey -in ${file})`);
  }
  let key: ReturnType<typeof createPublicKey>;
  try {
    key = createPublicKey(createPrivateKey(privateKey));
  } catch {
    throw new Error(`${file} is not a private key in PEM form. ${MAKE_A_KEY}`);
  }
  if (key.asymmetricKeyType !== "ed25519") {
    throw new Error(`${file} is of type ${key.asymmetricKeyType}, not Ed25519. ${MAKE_A_KEY}`);
  }
  return { privateKey, publicKey: key.export({ type: "spki", format: "pem" }).toString() };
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

async function readPem(file: string): Promise<string> {
  const text = (await readTextFile(file)).trim();
  if (/^(ssh-|ecdsa-sha2-|-----BEGIN OPENSSH)/.test(text)) {
    throw new Error(`${file} is an OpenSSH key, and a PEM key is needed. ${MAKE_A_KEY}`);
  }
  if (text.startsWith("{")) throw new Error(`${file} is JSON, not a PEM key. Save the text of its "pem" member alone.`);
  return text;
}
