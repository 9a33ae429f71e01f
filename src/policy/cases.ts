/** A policy's own tests. They exercise rules; limits and the duplicate guard need a history, so they play no part. */
import type { Action, PolicyInput, Ruling } from "./types.js";

export interface PolicyCase {
  name: string;
  action: Action;
  input: PolicyInput;
  /** `rule: null` expects that none matches. */
  expect: { outcome: Ruling["outcome"]; rule?: string | null };
}

export interface CaseResult {
  name: string;
  action: string;
  passed: boolean;
  ruling: Ruling;
  /** A sentence that sets what was expected beside what happened. */
  failure?: string;
}

export function runPolicyCases(cases: PolicyCase[]): CaseResult[] {
  return cases.map(({ name, action, input, expect }) => {
    const ruling = action.decide(input);
    const passed = ruling.outcome === expect.outcome && (expect.rule === undefined || ruling.rule === expect.rule);
    const result = { name, action: action.name, passed, ruling };
    if (passed) return result;
    const reason = ruling.outcome === "deny" ? ` ${ruling.reason}` : "";
    return { ...result, failure: `Expected ${describe(expect)}, but got ${describe(ruling)}.${reason}` };
  });
}

function describe({ outcome, rule }: PolicyCase["expect"]): string {
  if (rule === undefined) return outcome;
  return rule === null ? `${outcome} with no rule matching` : `${outcome} by rule ${rule}`;
}
