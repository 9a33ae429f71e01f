/** Small checks that every reader of untrusted evidence needs, and the wording of what they find. */

/** Evidence that is malformed or does not hold. The message says why. */
export class EvidenceError extends Error {
  override name = "EvidenceError";
}

export function ensure(condition: unknown, reason: string): asserts condition {
  if (!condition) throw new EvidenceError(reason);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Fails on any member that is not listed, since nothing would vouch for it. */
export function ensureOnly(value: object, members: readonly string[], what: string): void {
  for (const name of Object.keys(value)) {
    if (!members.includes(name)) throw new EvidenceError(`${what} has an unknown member, ${quoted(name)}`);
  }
}

/** Node's decoder skips what it does not understand, so many texts give the same bytes. Only one of them passes. */
export function decodeBase64(text: unknown, what: string, encoding: "base64" | "base64url" = "base64"): Buffer {
  const bytes = Buffer.from(typeof text === "string" ? text : "", encoding);
  if (bytes.toString(encoding) !== text) throw new EvidenceError(`${what} is not canonical ${encoding}`);
  return bytes;
}

/** Someone else's text, made short and safe to print. */
export function quoted(value: unknown): string {
  const text = typeof value === "object" && value !== null ? "…" : String(value);
  return `"${printable(text.length > 140 ? `${text.slice(0, 140)}…` : text)}"`;
}

/** Escapes whatever could move a terminal's cursor or reorder its text. */
export function printable(text: string): string {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function reasonOf(error: unknown): string {
  if (error instanceof EvidenceError) return error.message;
  return `it is malformed (${printable(error instanceof Error ? error.message : String(error))})`;
}
