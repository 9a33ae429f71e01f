/** Text to a YAML document. The library's messages quote the text, which may hold secrets, so these are our own. */
import {
  type Document,
  type ErrorCode,
  isMap,
  isScalar,
  LineCounter,
  type Node,
  parseDocument,
  visit,
  type YAMLMap,
} from "yaml";
import { quoted } from "../evidence/format.js";
import { ConfigError, type Problem } from "./error.js";

const USE_QUOTES =
  'Put a value in quotes if it holds ": " or " #", or, between { } or [ ], a comma, a bracket or ${NAME}.';
const TAG = 'A value that starts with "!" must be in quotes.';

const CAUSES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "This line is indented with a tab; YAML needs spaces.",
  MULTIPLE_DOCS: 'A second document starts here ("---"); the file must hold only one.',
  TAG_RESOLVE_FAILED: TAG,
  BAD_INDENT: "The indentation is wrong here, or a bracket above is not closed.",
  BAD_DQ_ESCAPE: "A backslash between double quotes starts an escape; use single quotes.",
  BAD_SCALAR_START: "A value that starts with this character must be in quotes.",
  BLOCK_AS_IMPLICIT_KEY: `A key cannot start here. Check the indentation of this line and the next. ${USE_QUOTES}`,
  MULTILINE_IMPLICIT_KEY: 'This line needs a key, a colon and a space, as in "key: value".',
  MISSING_CHAR: `A quote, bracket, comma, dash, colon or space is missing. ${USE_QUOTES}`,
  NON_STRING_KEY: "A key must be plain text. Put a {{ template }} in quotes.",
  RESOURCE_EXHAUSTION: "This is nested too deeply.",
};

export interface Syntax {
  document: Document;
  lineOf(node: Node | null | undefined): number;
}

export function parseYaml(file: string, text: string): Syntax {
  const problems: Problem[] = [];
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => Math.max(1, lineCounter.linePos(offset).line);
  const lineOf: Syntax["lineOf"] = (node) => lineAt(node?.range?.[0]);
  const report = (line: number, message: string): void => void problems.push({ file, line, message });

  // YAML ends a line at a lone CR, and the library does not: a comment would swallow the lines after it.
  const lines = text.split(/\r\n?|\n/);
  const document = parseDocument(lines.join("\n"), {
    lineCounter,
    prettyErrors: false,
    schema: "core",
    resolveKnownTags: false,
    merge: true,
    stringKeys: true,
    // The library compares every pair of keys; the visit below is linear.
    uniqueKeys: false,
  });

  // Later errors mostly follow from the first. A warning counts: an unknown tag would drop part of an expression.
  const [error] = [...document.errors, ...document.warnings].sort((a, b) => a.pos[0] - b.pos[0]);
  if (error) {
    report(
      ...(pasteDamage(lines) ?? [lineAt(error.pos[0]), CAUSES[error.code] ?? `This is not valid YAML. ${USE_QUOTES}`]),
    );
    throw new ConfigError(problems);
  }

  const anchors = new Set<string | undefined>();
  visit(document, {
    Value(_, node) {
      anchors.add(node.anchor);
      // YAML drops the "!" of `when: ! x` without a word, which would reverse the rule.
      if (node.tag === "!") report(lineOf(node), TAG);
      if (!isMap(node)) return;
      const split = splitNumberIn(node);
      if (split) return report(lineOf(split), "Write the number without commas: between { }, a comma ends the value.");
      const names = new Set<string>();
      for (const { key } of node.items) {
        if (!isScalar<string>(key)) continue;
        if (names.has(key.value)) report(lineOf(key), `The key ${quoted(key.value)} is given twice.`);
        names.add(key.value);
      }
    },
    Alias(_, node) {
      if (anchors.has(node.source)) return;
      report(lineOf(node), 'This alias has no anchor above it. A value that starts with "*" must be in quotes.');
    },
  });
  if (problems.length > 0) throw new ConfigError(problems);
  return { document, lineOf };
}

/** YAML reads `{ max: 20,000 }` as a max of 20, and a key "000" with no value. */
function splitNumberIn({ flow, items }: YAMLMap): Node | undefined {
  if (!flow) return undefined;
  const rest = items.find(({ key, value }) => value === null && isScalar<string>(key) && /^\d+$/.test(key.value));
  return rest?.key as Node | undefined;
}

/** Marks of text copied from a page, which the parser stumbles over only later and for other reasons. */
function pasteDamage(lines: string[]): [line: number, cause: string] | undefined {
  if (lines[0]?.startsWith("```")) return [1, "Remove the Markdown fence (```) around the text."];
  const index = lines.findIndex((line) => /^[ -]*([\w-]+:)?\u00a0/.test(line));
  return index < 0 ? undefined : [index + 1, "This line has a no-break space where YAML needs a plain one."];
}
