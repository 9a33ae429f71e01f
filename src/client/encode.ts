/** What goes on the wire is what the caller meant, or nothing goes. */
import { quoted } from "../evidence/format.js";
import { MAX_DOCUMENT_NESTING } from "../evidence/json.js";
import { invalid } from "./errors.js";

/** `JSON.stringify`, but it throws on what that would change or drop. Only an undefined member is left out. */
export function encodeBody(body: unknown): string {
  check(body, []);
  return JSON.stringify(body);
}

function check(value: unknown, path: string[]): void {
  const fault = faultOf(value, path.length);
  if (fault) throw invalid(`${path.length > 0 ? `The member ${quoted(path.join("."))}` : "The request"} ${fault}.`);
  if (typeof value !== "object" || value === null) return;
  const isArray = Array.isArray(value);
  for (const [name, member] of isArray ? value.entries() : Object.entries(value)) {
    if (member === undefined && !isArray) continue;
    path.push(String(name));
    check(member, path);
    path.pop();
  }
}

function faultOf(value: unknown, depth: number): string | undefined {
  if (value === null || typeof value === "string" || typeof value === "boolean") return undefined;
  if (typeof value === "number") return Number.isFinite(value) ? undefined : `is ${value}, which JSON cannot hold`;
  if (typeof value !== "object") return `is of type ${typeof value}, which JSON cannot hold`;
  if (depth > MAX_DOCUMENT_NESTING) return "is nested too deeply, or contains itself";
  const isPlain = Array.isArray(value) || Object.prototype.toString.call(value) === "[object Object]";
  if (isPlain && typeof (value as { toJSON?: unknown }).toJSON !== "function") return undefined;
  return `is a ${value.constructor?.name ?? "special object"}; convert it to plain data first`;
}

/** One segment of a path. A proxy would read "." and ".." as steps, however they are encoded. */
export function segment(id: string): string {
  if (typeof id !== "string" || /^\.{0,2}$/.test(id) || !id.isWellFormed())
    throw invalid(`${quoted(id)} is not an id.`);
  return encodeURIComponent(id);
}

export function withQuery(path: string, query: object): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}
