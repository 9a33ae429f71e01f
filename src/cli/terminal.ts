/** All output goes through here, so nobody's text can move the cursor, hide itself or pose as another line. */
import { GatewayError, messageOf } from "../api/errors.js";
import { CounterfoilError } from "../client/errors.js";
import { counted, printable } from "../evidence/format.js";

export const EXIT_FAILED = 1;
export const EXIT_USAGE = 2;

export class UsageError extends Error {}

export interface JsonOption {
  json?: boolean;
}

type Lines = string | readonly string[];
export type Cell = string | number | undefined;

/** Characters that draw nothing, and that `printable` lets through because they are letters or marks. */
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\u2800]/gu;

function visible(text: string): string {
  return printable(text).replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

function joined(lines: readonly Lines[]): string {
  return lines
    .flat()
    .map((line) => `${visible(line)}\n`)
    .join("");
}

/** Results, on standard output. */
export function print(...lines: Lines[]): void {
  process.stdout.write(joined(lines));
}

/** Everything else, on standard error. */
export function tell(...lines: Lines[]): void {
  process.stderr.write(joined(lines));
}

/** An error as lines. Whoever runs a command may see the cause that a remote caller is spared. */
export function explain(error: unknown): string[] {
  const cause = error instanceof GatewayError && error.cause ? ` The cause: ${messageOf(error.cause)}` : "";
  const code = error instanceof CounterfoilError ? ` (${error.code})` : "";
  return `${messageOf(error)}${cause}${code}`.split("\n");
}

export function printJson(value: unknown): void {
  print(jsonLines(value));
}

/** Parses back to the same value: what a terminal would act on is written with JSON's own escapes. */
export function jsonLines(value: unknown, indent = 2): string[] {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const text = JSON.stringify(value, null, indent).replace(/[^\n -~]/gu, (character) =>
    visible(character) === character ? character : character.split("").map(escaped).join(""),
  );
  return text.split("\n");
}

/** Rows as aligned lines. */
export function aligned(rows: readonly Cell[][]): string[] {
  const texts = rows.map((row) => row.map((cell) => visible(String(cell ?? "-"))));
  const widths: number[] = [];
  for (const row of texts) {
    for (const [column, text] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, text.length);
  }
  return texts.map((row) =>
    row
      .map((text, column) => text.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** One line for each field that has a value. */
export function fields(values: Record<string, Cell>): string[] {
  return aligned(Object.entries(values).filter(([, value]) => value !== undefined));
}

export function printList<Item>(
  items: readonly Item[],
  { json }: JsonOption,
  whenEmpty: string,
  columns: Record<string, (item: Item) => Cell>,
): void {
  if (json) printJson(items);
  else if (items.length === 0) tell(whenEmpty);
  else print(aligned([Object.keys(columns), ...items.map((item) => Object.values(columns).map((of) => of(item)))]));
}

/** Runs a long job with a line of progress, which only a terminal gets. */
export async function withProgress<Result>(
  verb: string,
  job: (onProgress?: (done: number, all: number) => void) => Promise<Result>,
): Promise<Result> {
  if (!process.stderr.isTTY) return job();
  const show = (text: string): void => void process.stderr.write(`\r\x1b[K${text}`);
  try {
    return await job((done, all) => show(`${verb} ${done.toLocaleString("en-US")} of ${counted(all, "document")}`));
  } finally {
    show("");
  }
}
