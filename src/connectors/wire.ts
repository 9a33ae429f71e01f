/** Building requests and reading responses, for every kind of endpoint. */
import { sha256 } from "../evidence/canonical.js";
import { type HttpRequest, type HttpResponse, MAX_RESPONSE_BYTES } from "./transport.js";

export const OWN_HEADERS = { "user-agent": "counterfoil", accept: "application/json" };
export const JSON_TYPE = { "content-type": "application/json" };
export const FORM_TYPE = { "content-type": "application/x-www-form-urlencoded" };

export type Address = Pick<HttpRequest, "origin" | "path">;

export function addressOf(url: string): Address {
  const { origin, pathname, search } = new URL(url);
  return { origin, path: pathname + search };
}

/** The path is not normalised, so it leads where it was built to lead. */
export function under(baseUrl: string, path: string): Address {
  const { origin } = new URL(baseUrl);
  return { origin, path: baseUrl.slice(origin.length) + path };
}

/** A query may hold a secret, or choose the service, so it is shown as a fingerprint. */
export function shownUrl(url: string): string {
  const { origin, pathname, search } = new URL(url);
  return origin + pathname + (search && `?hidden-${sha256(search).slice(0, 8)}`);
}

/** Refuses a value that would leave its place in the path, even at a server that decodes before it routes. */
export function pathSegment(value: string): string {
  if (value === "" || value.split(/[/\\]/).some((step) => step === "." || step === "..")) {
    throw new Error('a value in the path must not be empty, "." or ".."');
  }
  return encodeURIComponent(value);
}

export function postJson(address: Address, body: string, headers?: Record<string, string>): HttpRequest {
  return { method: "POST", ...address, headers: { ...OWN_HEADERS, ...JSON_TYPE, ...headers }, body };
}

export interface Reply extends Pick<HttpResponse, "status" | "headers"> {
  /** Undefined if the body was too long to read. */
  text?: string;
  /** Undefined unless the body is JSON. */
  json?: unknown;
}

const utf8 = new TextDecoder();

export function replyFrom({ status, headers, body }: HttpResponse): Reply {
  const text = body && utf8.decode(body);
  try {
    return { status, headers, text, json: JSON.parse(text ?? "") };
  } catch {
    return { status, headers, text };
  }
}

/** Names a reply without quoting it. */
export function describeReply({ status, text, json }: Reply): string {
  if (text === undefined) return `HTTP ${status} with a body over ${MAX_RESPONSE_BYTES} bytes`;
  return json === undefined && text !== "" ? `HTTP ${status} with a body that is not JSON` : `HTTP ${status}`;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Anything but an object has no members. */
export function membersOf(value: unknown): Record<string, unknown> {
  return isPlainObject(value) ? value : {};
}
