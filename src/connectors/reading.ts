/** From what a target said to what a record may hold. The status stands; an extra that is odd is left out. */
import type { JsonObject } from "../evidence/canonical.js";
import type { Answer } from "../gateway/ports/connector.js";
import { repeatsAny } from "./secrets.js";
import { describeReply, isPlainObject, type Reply } from "./wire.js";

const MAX_RESULT_BYTES = 16_384;
const MAX_DEPTH = 16;
const MAX_REFERENCE_LENGTH = 255;
const MAX_REASON_LENGTH = 500;

export type Proven = Answer["status"];

/** A classified reply. Its extras are as the target gave them, of any type and size. */
export interface Reading<Status extends string = Proven> {
  status: Status | "UNKNOWN";
  providerReference?: unknown;
  result?: unknown;
  reason?: unknown;
  watchForMs?: number;
}

export type ProbeReading = Reading<Proven | "NOT_SEEN" | "NOT_EXECUTED">;

export function unknown(reason: string): Reading<never> {
  return { status: "UNKNOWN", reason };
}

export function provesNothing(reply: Reply, detail?: string): Reading<never> {
  return unknown(`The target answered ${describeReply(reply)}${detail ? ` (${detail})` : ""}, which proves nothing.`);
}

/** The members that are text, joined. */
export function words(...parts: unknown[]): string {
  return parts.filter((part) => typeof part === "string" && part !== "").join(": ");
}

/** The named members that are present. */
export function pick(members: Record<string, unknown>, names: string[]): Record<string, unknown> {
  return Object.fromEntries(names.map((name) => [name, members[name]]).filter(([, value]) => value != null));
}

function textFault(text: string, secrets: string[]): string | undefined {
  if (!text.isWellFormed() || text.includes("\0")) return "holds NUL or invalid Unicode";
  // A reply is decoded leniently, so that one odd byte in an extra cannot cost a proven status.
  if (text.includes("\uFFFD")) return "holds U+FFFD or bytes that are not UTF-8";
  return repeatsAny(text, secrets) ? "repeats a credential" : undefined;
}

function valueFault(value: unknown, secrets: string[], depth: number): string | undefined {
  if (value === null || typeof value === "boolean") return undefined;
  if (typeof value === "string") return textFault(value, secrets);
  if (typeof value === "number" || typeof value === "bigint") {
    const exact = typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    return exact ? textFault(String(value), secrets) : "holds a number that cannot be kept exactly";
  }
  if (depth > MAX_DEPTH) return `is nested over ${MAX_DEPTH} deep`;
  const isList = Array.isArray(value);
  if (!isList && !isPlainObject(value)) return "is not JSON";
  // Libraries along a record's way give these two names a meaning of their own.
  if (Object.hasOwn(value, "__proto__") || Object.hasOwn(value, "toJSON")) return "has a member with a reserved name";
  for (const member of isList ? value : Object.entries(value).flat()) {
    const fault = valueFault(member, secrets, depth + 1);
    if (fault) return fault;
  }
  return undefined;
}

/** Why a signed document cannot hold this value, or undefined. */
export function jsonFault(value: unknown, secrets: string[], maxBytes: number): string | undefined {
  const tooLong = (): boolean => Buffer.byteLength(JSON.stringify(value)) > maxBytes;
  return valueFault(value, secrets, 1) ?? (tooLong() ? `is over ${maxBytes} bytes` : undefined);
}

function resultFault(result: unknown, secrets: string[]): string | undefined {
  return isPlainObject(result) ? jsonFault(result, secrets, MAX_RESULT_BYTES) : "is not an object";
}

function referenceFault(reference: unknown, secrets: string[]): string | undefined {
  if (typeof reference !== "string" && !Number.isSafeInteger(reference)) return "is neither text nor an exact integer";
  const text = String(reference);
  if (text.length > MAX_REFERENCE_LENGTH) return `is over ${MAX_REFERENCE_LENGTH} characters`;
  return /\p{Cc}/u.test(text) ? "holds a control character" : textFault(text, secrets);
}

function reasonFault(reason: unknown, secrets: string[]): string | undefined {
  return typeof reason === "string" ? textFault(reason, secrets) : "is not text";
}

function oneShortLine(text: string): string {
  // The second pattern is half a surrogate pair, where the cut fell inside one.
  const start = text
    .slice(0, MAX_REASON_LENGTH)
    .replace(/\p{Cc}+/gu, " ")
    .replace(/\p{Cs}$/u, "");
  return text.length > MAX_REASON_LENGTH ? `${start}… (cut short)` : start;
}

export function recordable<Status extends string>(
  reading: Omit<Reading, "status"> & { status: Status },
  secrets: string[],
): Answer<Status> {
  const notes: string[] = [];
  const keeps = (name: "providerReference" | "result" | "reason", faultIn: typeof reasonFault): boolean => {
    const value = reading[name];
    if (value == null || value === "") return false;
    const fault = faultIn(value, secrets);
    if (fault) notes.push(`[The ${name} was left out: it ${fault}.]`);
    return !fault;
  };
  const answer: Answer<Status> = { status: reading.status };
  if (keeps("providerReference", referenceFault)) answer.providerReference = String(reading.providerReference);
  if (keeps("result", resultFault)) answer.result = reading.result as JsonObject;
  if (keeps("reason", reasonFault)) notes.unshift(oneShortLine(reading.reason as string));
  if (notes.length > 0) answer.reason = notes.join(" ");
  if (reading.watchForMs) answer.watchForMs = reading.watchForMs;
  return answer;
}
