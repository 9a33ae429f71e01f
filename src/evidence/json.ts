/** JSON that every reader understands alike, so that what is signed is what was meant. */
import { EvidenceError, printable, quoted } from "./format.js";

export const MAX_REQUEST_NESTING = 32;
/** Documents wrap requests, and receipts and exports wrap documents. */
export const MAX_DOCUMENT_NESTING = 64;
export const MAX_DOCUMENT_BYTES = 8 * 1024 * 1024;

export class JsonError extends EvidenceError {
  override name = "JsonError";
}

const utf8 = new TextDecoder("utf-8", { fatal: true });
const NUMBER = /[\d.eE+-]+/y;
const QUOTE = 0x22;
const COMMA = 0x2c;
const ZERO = 0x30;
const NINE = 0x39;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/**
 * `JSON.parse`, but it throws `JsonError` on what that would round, replace or drop in silence.
 * Give it bytes where there are bytes: then invalid UTF-8 is refused too. A byte order mark is skipped.
 */
export function parseStrictJson(input: string | Uint8Array, maxNesting: number = MAX_REQUEST_NESTING): unknown {
  const text = typeof input === "string" ? input.replace(/^\uFEFF/, "") : decode(input);
  try {
    scan(text, maxNesting);
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) throw new JsonError(`The text is not JSON: ${printable(error.message)}.`);
    throw error;
  }
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new JsonError("The text is not valid UTF-8.");
  }
}

/** An open object, with the names seen so far, or an open array. `at` is the member or index being read. */
interface Level {
  names: Set<string> | undefined;
  at: string | number;
}

/** One pass that leaves the grammar to `JSON.parse`. It runs first, so that a deep nest is never built. */
function scan(text: string, maxNesting: number): void {
  const mayHoldLoneSurrogate = !text.isWellFormed() || /\\u[dD]/.test(text);
  const levels: Level[] = [];
  let level: Level | undefined;
  let expectsName = false;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      const end = closingQuote(text, at);
      if (end < 0) return;
      if (expectsName && level?.names) {
        level.at = stringAt(text, at, end);
        if (level.names.has(level.at)) refuse(levels, "appears twice");
        level.names.add(level.at);
        expectsName = false;
      }
      if (mayHoldLoneSurrogate && !(text.slice(at, end).isWellFormed() && stringAt(text, at, end).isWellFormed())) {
        refuse(levels, "holds a lone surrogate, which is not Unicode text");
      }
      at = end;
    } else if (code === COMMA) {
      expectsName = true;
      if (typeof level?.at === "number") level.at++;
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (levels.length === maxNesting) refuse(levels, `is nested deeper than the limit of ${maxNesting} levels`);
      expectsName = code === OPEN_OBJECT;
      level = expectsName ? { names: new Set(), at: "" } : { names: undefined, at: 0 };
      levels.push(level);
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      levels.pop();
      level = levels.at(-1);
    } else if (code >= ZERO && code <= NINE) {
      NUMBER.lastIndex = at;
      NUMBER.test(text);
      // By value, not by spelling: 1e20 has the canonical form 100000000000000000000.
      if (Number(text.slice(at, NUMBER.lastIndex)) > Number.MAX_SAFE_INTEGER) {
        refuse(levels, `is a number beyond ±${Number.MAX_SAFE_INTEGER} (2^53 - 1); write it as a string`);
      }
      at = NUMBER.lastIndex - 1;
    }
  }
}

function closingQuote(text: string, opening: number): number {
  for (let end = text.indexOf('"', opening + 1); end >= 0; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return -1;
}

function stringAt(text: string, opening: number, closing: number): string {
  const raw = text.slice(opening + 1, closing);
  return raw.includes("\\") ? JSON.parse(`"${raw}"`) : raw;
}

function refuse(levels: Level[], fault: string): never {
  const path = levels.map(({ at }) => (typeof at === "number" ? `[${at}]` : `.${at}`)).join("");
  throw new JsonError(`${path ? `The member ${quoted(path.replace(/^\./, ""))}` : "The value"} ${fault}.`);
}
