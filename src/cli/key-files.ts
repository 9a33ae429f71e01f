/** Key files as people save them: each one works, or the message says what it is and what to do. */
import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import type { GivenKey } from "../evidence/keys.js";
import { readTextFile } from "../text-file.js";

const MAKE_A_KEY = "Make one with: openssl genpkey -algorithm ed25519 -out private.pem";

export async function readPublicKey(file: string): Promise<string> {
  const text = await readPem(file);
  // Node would take a private key and derive the public one, and nobody should be handing theirs over.
  if (/BEGIN (?!OPENSSH).*PRIVATE KEY-----/.test(text)) {
    throw new Error(`${file} is a private key. Give its public half: openssl pkey -in ${file} -pubout -out public.pem`);
  }
  return publicKeyIn(file, text, "public");
}

export async function readKeyPair(file: string): Promise<{ privateKey: string; publicKey: string }> {
  const privateKey = await readPem(file);
  return { privateKey, publicKey: publicKeyIn(file, privateKey, "private") };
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

/** OpenSSL does not take a lone CR for the end of a line. */
async function readPem(file: string): Promise<string> {
  return (await readTextFile(file)).trim().replace(/\r\n?/g, "\n");
}

/** As SPKI PEM in one spelling, so that two files with the same key compare equal. */
function publicKeyIn(file: string, text: string, wanted: "public" | "private"): string {
  let key: KeyObject;
  try {
    key = createPublicKey(wanted === "private" ? createPrivateKey(text) : text);
  } catch {
    throw new Error(`${file} ${notAKey(file, text, wanted)}`);
  }
  if (key.asymmetricKeyType !== "ed25519") {
    throw new Error(`${file} is of type ${key.asymmetricKeyType}, not Ed25519. ${MAKE_A_KEY}`);
  }
  return key.export({ type: "spki", format: "pem" }).toString();
}

/** Says what a file is, once it has failed to parse. */
function notAKey(file: string, text: string, wanted: "public" | "private"): string {
  if (/^(ssh-|ecdsa-sha2-|-----BEGIN OPENSSH)/.test(text))
    return `is an OpenSSH key, and a PEM key is needed. ${MAKE_A_KEY}`;
  if (text.startsWith("{")) return 'is JSON, not a PEM key. Save the text of its "pem" member alone.';
  if (wanted === "public") return "is not a public key in PEM form.";
  if (text.includes("ENCRYPTED")) return `is encrypted. Decrypt it on the way: --key <(openssl pkey -in ${file})`;
  if (text.includes("PUBLIC KEY-----")) return "is a public key. Signing takes the private one.";
  return `is not a private key in PEM form. ${MAKE_A_KEY}`;
}
