/** zod's issues in plain words. The only values that these repeat are near misses of a known name. */
import type { z } from "zod";
import { quoted } from "../evidence/format.js";
import { type Fault, likelyName, type Path, suggest } from "../policy/faults.js";

const TYPE_NAMES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a map of keys and values",
  record: "a map of keys and values",
};

const REQUIRED = "This is required.";

/** An error map. Only here is the schema at hand, so an unknown key's message carries the known ones to `faultsOf`. */
export function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "unrecognized_keys") return Object.keys((issue.inst as z.ZodObject).shape).join(" ");
  if (issue.input === undefined) return REQUIRED;
  if (issue.code === "invalid_value") return notAChoice(issue.input, issue.values);
  if (issue.code === "invalid_union" && issue.discriminator) {
    const choices = issue.inst?._zod as z.core.$ZodTypeInternals;
    const given = (issue.input as Record<string, unknown>)[issue.discriminator as string];
    return notAChoice(given, [...(choices.propValues?.[issue.discriminator as string] ?? [])]);
  }
  if (issue.code === "invalid_type") {
    const expected = TYPE_NAMES[issue.expected] ?? issue.expected;
    if (issue.input === null) return `This is empty; it must be ${expected}.`;
    const looksLikeText = issue.expected === "string" && typeof issue.input === "object";
    return `This must be ${expected}.${looksLikeText ? " Put text that starts with [ or { in quotes." : ""}`;
  }
  if (issue.code === "too_small" && issue.origin !== "number" && issue.minimum === 1) return "This must not be empty.";
  return undefined;
}

function notAChoice(given: unknown, values: readonly unknown[]): string {
  const choices = values.map(String);
  const likely = typeof given === "string" ? likelyName(given, choices) : undefined;
  return `This must be one of: ${choices.join(", ")}.${likely ? ` Did you mean ${quoted(likely)}?` : ""}`;
}

/** `at` is where a fault stands in the file, when that is more than its message may show. */
export interface FileFault extends Fault {
  at?: Path;
}

export function faultsOf(issues: z.core.$ZodIssue[]): FileFault[] {
  const meant = new Set<string>();
  const faults = issues.flatMap((issue): FileFault[] => {
    const path = issue.path as Path;
    if (issue.code === "invalid_key") return [{ path, message: issue.issues[0]?.message ?? issue.message }];
    if (issue.code !== "unrecognized_keys") return [{ path, message: issue.message }];
    const known = issue.message.split(" ");
    return issue.keys.map((key) => {
      const likely = likelyName(key, known);
      meant.add(JSON.stringify([...path, likely]));
      const hasValue = issue.input?.[key] !== null;
      return { path, at: [...path, key], message: unknownKey(key, known, hasValue || likely !== undefined) };
    });
  });
  // A misspelt key is one mistake, not also a missing key.
  return faults.filter(({ path, message }) => message !== REQUIRED || !meant.has(JSON.stringify(path)));
}

/** A slip such as `{ token:abc }` or `{ token: ab,cd }` turns a secret into a key, so not every key is shown. */
function unknownKey(key: string, known: string[], isLikeAKey: boolean): string {
  const [beforeColon = ""] = key.split(":");
  if (known.includes(beforeColon)) return `Put a space after "${beforeColon}:".`;
  if (isLikeAKey && /^[\p{L}\p{N}_. -]+$/u.test(key)) return `Unknown key ${quoted(key)}. ${suggest(key, known)}`;
  return `There is an unknown key here. Put a value that holds a comma in quotes. The keys are: ${known.join(", ")}.`;
}
