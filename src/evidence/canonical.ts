import { hash } from "node:crypto";
import canonicalize from "canonicalize";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export type JsonObject = { [member: string]: Json };

/** RFC 8785. Throws on what has no canonical form: NaN, infinities and lone surrogates. */
export function canonical(value: object): string {
  return canonicalize(value) as string;
}

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data, "hex");
}

export function hashOf(value: object): string {
  return sha256(canonical(value));
}
