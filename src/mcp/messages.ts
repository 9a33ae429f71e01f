/** The SDK reads with `JSON.parse`, which rounds large integers. So both transports read through here first. */
import { ProtocolErrorCode } from "@modelcontextprotocol/server";
import { MAX_BODY_BYTES } from "../api/requests.js";
import { JsonError, MAX_REQUEST_NESTING, parseStrictJson } from "../evidence/json.js";

export interface Refusal {
  jsonrpc: "2.0";
  id?: string | number;
  error: { code: number; message: string };
}

/** A tool's arguments lie inside the message and its `params`. */
const ENVELOPE_LEVELS = 2;

export function readMessage(bytes: Buffer): { message: unknown } | { refusal: Refusal } {
  try {
    if (bytes.length > MAX_BODY_BYTES) throw new JsonError(`A message may be at most ${MAX_BODY_BYTES} bytes (1 MiB).`);
    const message = parseStrictJson(bytes, MAX_REQUEST_NESTING + ENVELOPE_LEVELS);
    // A batch would count as one request against the rate limit.
    if (Array.isArray(message)) throw new JsonError("Batches are not supported: send one message at a time.");
    return { message };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    const id = idOf(bytes);
    const code = id === undefined ? ProtocolErrorCode.ParseError : ProtocolErrorCode.InvalidParams;
    return { refusal: { jsonrpc: "2.0", id, error: { code, message: `${error.message} This call did nothing.` } } };
  }
}

/** Without its request's id, a refusal would leave the client waiting. */
function idOf(bytes: Buffer): string | number | undefined {
  try {
    const { id } = JSON.parse(bytes.toString());
    return typeof id === "string" || typeof id === "number" ? id : undefined;
  } catch {
    return undefined;
  }
}
