/** Paytm's checksum: a salted SHA-256 of the body's text, encrypted under the merchant key. */
import { createCipheriv, createDecipheriv, randomBytes, timingSafeEqual } from "node:crypto";
import { sha256 } from "../evidence/canonical.js";

const CIPHER = "aes-128-cbc";
const IV = "@@@@&&&&####$$$$";
const CHECKSUM = /^[A-Za-z0-9+/]{107}=$/;

export function checksumOf(text: string, merchantKey: string, salt = randomBytes(3).toString("base64")): string {
  const cipher = createCipheriv(CIPHER, merchantKey, IV);
  return Buffer.concat([cipher.update(sha256(`${text}|${salt}`) + salt), cipher.final()]).toString("base64");
}

export function checksumMatches(checksum: unknown, text: string, merchantKey: string): boolean {
  if (typeof checksum !== "string" || !CHECKSUM.test(checksum)) return false;
  // Only the salt is read out. Padding is checked with all the rest, by making the checksum again.
  const plain = createDecipheriv(CIPHER, merchantKey, IV).setAutoPadding(false).update(checksum, "base64");
  const expected = checksumOf(text, merchantKey, plain.toString("ascii", 64, 68));
  return timingSafeEqual(Buffer.from(expected), Buffer.from(checksum));
}

/** The text of the object under `body`, exactly as it stands in this valid JSON. */
export function rawBodyOf(json: string): string | undefined {
  let depth = 0;
  let start: number | undefined;
  let previous = "";
  for (const { 0: token, index } of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]/g)) {
    if (token === "{" && depth === 1 && previous === '"body"') start = index;
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (depth === 1 && start !== undefined) return json.slice(start, index + 1);
    previous = token;
  }
  return undefined;
}
