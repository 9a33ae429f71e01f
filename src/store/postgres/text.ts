/**
 * PostgreSQL's text cannot hold NUL, and a batch needs separators. So the first four control characters are stored
 * as two characters each. JSON never has them raw, so documents are stored exactly as they were signed.
 */
import type { Rows, Value } from "../database.js";

const ESCAPE = "\x01";
export const FIELD_END = "\x02";
export const ROW_END = "\x03";
/** No escaped text is this. */
export const NULL_FIELD = `${ESCAPE}N`;

const RESERVED = ["\0", ESCAPE, FIELD_END, ROW_END];
const ANY_RESERVED = new RegExp(`[${RESERVED.join("")}]`, "g");
const ANY_ESCAPED = new RegExp(`${ESCAPE}([0-3])`, "g");

export function escapeValue(value: Value): Value {
  // Four searches for one character are many times faster than one search for any of them.
  if (typeof value !== "string" || !RESERVED.some((character) => value.includes(character))) return value;
  return value.replace(ANY_RESERVED, (character) => ESCAPE + character.charCodeAt(0));
}

export function unescapeText(text: string): string {
  return text.includes(ESCAPE) ? text.replace(ANY_ESCAPED, (_, code) => String.fromCharCode(Number(code))) : text;
}

/** Every row ends with a field's end, so that a row of one empty text is not taken for no row. */
export function packRows(rows: Rows): string {
  let packed = "";
  for (const row of rows) {
    if (packed) packed += ROW_END;
    for (const value of row) packed += (escapeValue(value) ?? NULL_FIELD) + FIELD_END;
  }
  return packed;
}
