import { hash } from "node:crypto";
import { configure } from "safe-stable-stringify";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [member: string]: Json };

// JSON with members in order of their UTF-16 code units is RFC 8785. This takes half the time of `canonicalize`.
const stringify = configure({ strict: true, bigint: false, circularValue: TypeError });

/** Only a lone surrogate is written as such an escape. The backslashes before it must pair off. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/** RFC 8785. Throws on what has no canonical form: NaN, infinities and lone surrogates. */
export function canonical(value: object): string {
  const text = stringify(value) as string;
  if (text.includes("\\ud") && LONE_SURROGATE.test(text)) throw new Error("A lone surrogate has no canonical form.");
  return text;
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

export function hashOf(value: object): string {
  return sha256(canonical(value));
}
