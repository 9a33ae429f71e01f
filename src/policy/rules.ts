import { quoted } from "../evidence/format.js";
import type { RuleDocument } from "../evidence/governance-documents.js";
import { DURATION_HINT, parsePeriod } from "./duration.js";
import type { Expected, Expression, Scope } from "./expression.js";
import { compileAll, type Path, refuse } from "./faults.js";
import type { PolicyInput, Ruling } from "./types.js";

const CONDITION: Expected = { types: ["bool"], description: "true or false" };
const DEFAULT_EXPIRY = "24h";

/** The keys that mean something under one outcome only. Elsewhere they would promise what does not happen. */
const OUTCOME_OF_KEY = { repeats: "allow", approvers: "require-approval", expires: "require-approval" } as const;

interface Rule {
  id: string;
  servesRepeats: boolean;
  matches: Expression<boolean>;
  ruling: Ruling;
}

export function compileRules(documents: RuleDocument[], scope: Scope): (input: PolicyInput) => Ruling {
  const rules = compileAll(documents.map((_, index) => () => compileRule(documents, index, scope)));
  return (input) => {
    const variables = scope.variables(input);
    for (const { id, servesRepeats, matches, ruling } of rules) {
      if (input.repeatOf !== undefined && !servesRepeats) continue;
      try {
        if (matches(variables)) return ruling;
      } catch (error) {
        const reason = `Rule ${quoted(id)} could not be evaluated: ${(error as Error).message}.`;
        return { outcome: "deny", rule: id, reason };
      }
    }
    const request = input.repeatOf === undefined ? "this request" : "this repeat of an earlier request";
    return { outcome: "deny", rule: null, reason: `No rule allows ${request}.` };
  };
}

function compileRule(documents: RuleDocument[], index: number, scope: Scope): Rule {
  const rule = documents[index] as RuleDocument;
  const path = ["policy", "rules", index];
  const earlier = documents.slice(0, index);
  const [matches, ruling] = compileAll([
    () => scope.compile<boolean>(rule.when ?? "true", CONDITION, [...path, "when"]),
    () => rulingOf(rule, path),
    () => checkIdIsNew(rule, earlier, path),
    () => checkReachable(rule, earlier, path),
  ]);
  return { id: rule.id, servesRepeats: servesRepeats(rule), matches, ruling: Object.freeze(ruling) };
}

function servesRepeats(rule: RuleDocument): boolean {
  return rule.outcome !== "allow" || rule.repeats === true;
}

export function checkIdIsNew({ id }: { id: string }, earlier: { id: string }[], path: Path): void {
  if (earlier.some((other) => other.id === id)) refuse([...path, "id"], `The id ${quoted(id)} is used twice.`);
}

function checkReachable(rule: RuleDocument, earlier: RuleDocument[], path: Path): void {
  const catchAll = earlier.find(
    (other) => (other.when ?? "true").trim() === "true" && (servesRepeats(other) || !servesRepeats(rule)),
  );
  if (!catchAll) return;
  refuse(
    path,
    `Rule ${quoted(rule.id)} can never be reached: ${quoted(catchAll.id)} comes first and matches everything.`,
  );
}

function rulingOf(rule: RuleDocument, path: Path): Ruling {
  const { id, outcome, approvers } = rule;
  for (const [key, owner] of Object.entries(OUTCOME_OF_KEY)) {
    if (key in rule && outcome !== owner) refuse([...path, key], `This belongs only with "outcome: ${owner}".`);
  }
  if (outcome === "allow") return { outcome, rule: id };
  if (outcome === "deny")
    return { outcome, rule: id, reason: rule.reason ?? `Rule ${quoted(id)} denies this request.` };
  if (!approvers) refuse(path, 'Say who approves, as in "approvers: { role: manager }".');
  const expiresInMs = parsePeriod(rule.expires ?? DEFAULT_EXPIRY) ?? refuse([...path, "expires"], DURATION_HINT);
  return { outcome, rule: id, role: approvers.role, count: approvers.count ?? 1, expiresInMs };
}
