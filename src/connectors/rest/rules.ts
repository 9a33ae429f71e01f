import { type ProbeReading, unknown } from "../reading.js";
import { compileExpression, type Place, type Scope } from "./expression.js";
import type { RuleSettings } from "./settings.js";
import { fromCel, withoutAbsent } from "./values.js";

type Classifier = (scope: Scope) => ProbeReading | undefined;

/** For expressions where a missing member means only that there is nothing to report. */
export function compileLenient(source: string | undefined, place: Place): (scope: Scope) => unknown {
  const expression = source === undefined ? undefined : compileExpression(source, place);
  return (scope) => {
    try {
      return fromCel(expression?.(scope));
    } catch {
      return undefined;
    }
  };
}

function compileRule(rule: RuleSettings, place: Place): Classifier {
  const when = compileExpression(rule.when ?? "true", place);
  const providerReference = compileLenient(rule.providerReference, place);
  const reason = compileLenient(rule.reason, place);
  const result = Object.entries(rule.result ?? {}).map(([name, it]) => [name, compileLenient(it, place)] as const);
  return (scope) => {
    if (!rule.status.includes(Number(scope.status))) return undefined;
    const applies = when(scope);
    if (applies === false) return undefined;
    if (applies !== true) return unknown("A rule's condition was neither true nor false.");
    return {
      status: rule.outcome,
      providerReference: providerReference(scope),
      reason: reason(scope),
      result: rule.result && withoutAbsent(result.map(([name, value]) => [name, value(scope)])),
      watchForMs: rule.watchForMs,
    };
  };
}

/** The first rule that applies decides. A condition that throws ends the search: it may have been an exception to a later rule. */
export function compileRules(rules: RuleSettings[], place: Place): Classifier {
  const compiled = rules.map((rule) => compileRule(rule, place));
  return (scope) => {
    for (const rule of compiled) {
      const reading = rule(scope);
      if (reading) return reading;
    }
    return undefined;
  };
}
