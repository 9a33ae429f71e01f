/** Key files as people save them: each one works, or the message says what it is and what to do. */
import { createPrivateKey, createPublicKey, type KeyObject } from "node:crypto";
import { readUserFile } from "./text-file.js";

type Half = "public" | "private";

const MAKE_A_KEY = " Make one with: openssl genpkey -algorithm ed25519 -out private.pem";

export async function readKeyFile(file: string, wanted: Half): Promise<KeyObject> {
  const bytes = await readUserFile(file);
  // OpenSSL takes neither an indent nor a lone CR.
  const lines = new TextDecoder().decode(bytes).split(/[\r\n]+/);
  const text = lines
    .map((line) => line.trim())
    .filter(Boolean)
    .join("\n");
  // Node would take a private key and derive the public one, and nobody should be handing theirs over.
  if (wanted === "public" && /^-----BEGIN (?!OPENSSH)[A-Z0-9 ]*PRIVATE KEY-----/m.test(text)) {
    throw new Error(`${file} is a private key. Give its public half: openssl pkey -in ${file} -pubout -out public.pem`);
  }

  let key: KeyObject;
  try {
    key = wanted === "private" ? createPrivateKey(text) : createPublicKey(text);
  } catch {
    throw new Error(`${file} ${notAKey(file, text, wanted)}`);
  }
  if (key.asymmetricKeyType === "ed25519") return key;
  throw new Error(`${file} is of type ${key.asymmetricKeyType}, not Ed25519.${adviceFor(wanted)}`);
}

/** Whoever reads a public key needs that of someone else, so a new one would not help. */
function adviceFor(wanted: Half): string {
  return wanted === "private" ? MAKE_A_KEY : "";
}

/** Says what a file is, once it has failed to parse. */
function notAKey(file: string, text: string, wanted: Half): string {
  const openssl = `openssl pkey${wanted === "public" ? " -pubin" : ""} -in ${file}`;
  if (text === "") return "is empty.";
  if (text.includes("\0")) {
    // DER begins with the tag of a sequence, which reads as "0".
    if (text.startsWith("0")) return `is binary (DER, perhaps). To print it as PEM: ${openssl} -inform DER`;
    return "is not UTF-8 text (UTF-16, perhaps); save it as UTF-8.";
  }
  if (/^(ssh-|ecdsa-sha2-|-----BEGIN OPENSSH)/.test(text)) {
    return `is an OpenSSH key, and a PEM key is needed.${adviceFor(wanted)}`;
  }
  if (text.startsWith("{")) return 'is JSON, not a PEM key. Save the text of its "pem" member alone.';
  if (text.includes("-----END") && !text.includes("\n")) return "has lost its line breaks. A PEM key has three lines.";
  if (text.includes("ENCRYPTED")) return `is encrypted. To print it decrypted: ${openssl}`;
  if (wanted === "private" && text.includes("PUBLIC KEY-----"))
    return "is a public key. Signing takes the private one.";
  return `is not a ${wanted} key in PEM form.${adviceFor(wanted)}`;
}
