/** What a change would do, for the person who makes or signs it. */
import { structuredPatch } from "diff";
import { stringify } from "yaml";
import type { Definition } from "../evidence/governance-documents.js";

const CONTEXT_LINES = 4;

/** Empty if they are the same. */
export function definitionDifference(before: Definition | undefined, after: Definition): string[] {
  const [old, next] = [before, after].map((definition) => new Map(Object.entries(definition?.actions ?? {})));
  const names = new Set([...(old?.keys() ?? []), ...(next?.keys() ?? [])]);
  return [
    ...[...names].sort().flatMap((name) => difference(`Action ${name}`, old?.get(name), next?.get(name))),
    ...difference("Admins' signatures for changes", before?.changes ?? { approvals: 0 }, after.changes),
  ];
}

export function difference(title: string, before: unknown, after: unknown): string[] {
  const { hunks } = structuredPatch("", "", textOf(before), textOf(after), "", "", { context: CONTEXT_LINES });
  if (hunks.length === 0) return [];
  const how = before === undefined ? "new" : after === undefined ? "removed" : "changed";
  const marked = (line: string): string => `${line.slice(0, 1)} ${line.slice(1)}`;
  return [
    `${title} (${how})`,
    ...hunks.flatMap(({ lines }, index) => [...(index ? ["  …"] : []), ...lines.map(marked)]),
    "",
  ];
}

/** Sorted, because the database does not keep the order of a file's keys. */
function textOf(value: unknown): string {
  return value === undefined
    ? ""
    : stringify(value, { sortMapEntries: true, lineWidth: 0, aliasDuplicateObjects: false });
}
