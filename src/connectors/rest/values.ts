/** Between JSON and CEL's values. */
import { Optional } from "@marcbachmann/cel-js";
import { isPlainObject } from "../wire.js";

const MAX_DEPTH = 64;

/** Whole numbers become CEL's `int`. Objects become Maps, so that no member's name means anything to JavaScript. */
export function toCel(value: unknown, depth = 0): unknown {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (typeof value !== "object" || value === null) return value;
  if (depth >= MAX_DEPTH) return null;
  if (Array.isArray(value)) return value.map((member) => toCel(member, depth + 1));
  return new Map(Object.entries(value).map(([name, member]) => [name, toCel(member, depth + 1)]));
}

/** An empty optional becomes undefined. What JSON cannot hold is left as it is, for the caller to refuse. */
export function fromCel(value: unknown): unknown {
  if (value instanceof Optional) return value.hasValue() ? fromCel(value.value()) : undefined;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (value instanceof Date) return value.toISOString();
  if (Array.isArray(value)) return value.map(fromCel);
  if (!(value instanceof Map) && !isPlainObject(value)) return value;
  const members = value instanceof Map ? [...value] : Object.entries(value);
  return withoutAbsent(members.map(([name, member]) => [name, fromCel(member)]));
}

export function withoutAbsent<Value>(members: [string, Value | undefined][]): Record<string, Value> {
  return Object.fromEntries(members.filter((member): member is [string, Value] => member[1] !== undefined));
}
