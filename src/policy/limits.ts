import { hashOf } from "../evidence/canonical.js";
import { quoted } from "../evidence/format.js";
import type { LimitDocument, PolicyDocument } from "../evidence/governance-documents.js";
import { DURATION_HINT, parsePeriod } from "./duration.js";
import type { Expected, Scope } from "./expression.js";
import { compileAll, refuse } from "./faults.js";
import { checkIdIsNew } from "./rules.js";
import { normalizeTarget } from "./target.js";
import type { Limit } from "./types.js";

type Owner = string | bigint | boolean | Owner[];

const OWNER: Expected = {
  types: ["string", "int", "bool", "list<string>", "list<int>"],
  description: "a string, an integer, a boolean, or a list of strings or of integers",
};
const AMOUNT: Expected = { types: ["int"], description: "an integer (keep money in minor units)" };
const CEILING: Expected = { types: ["int", "double"], description: "a number" };

export function compileLimits(policy: PolicyDocument, scope: Scope): Limit[] {
  const limits = policy.limits ?? [];
  return compileAll(limits.map((_, index) => () => compileLimit(policy.name, limits, index, scope)));
}

function compileLimit(policyName: string, limits: LimitDocument[], index: number, scope: Scope): Limit {
  const limit = limits[index] as LimitDocument;
  const { id, per = '""', sum = "1", max, window } = limit;
  const path = ["policy", "limits", index];
  const [ownerOf, amountOf, ceilingOf, windowMs] = compileAll([
    () => scope.compile<Owner>(per, OWNER, [...path, "per"]),
    () => scope.compile<bigint>(sum, AMOUNT, [...path, "sum"]),
    () => (typeof max === "number" ? () => max : scope.compile<bigint | number>(max, CEILING, [...path, "max"])),
    () => (window === undefined ? null : (parsePeriod(window) ?? refuse([...path, "window"], DURATION_HINT))),
    () => checkIdIsNew(limit, limits.slice(0, index), path),
  ]);
  const perTarget = per.trim() === "target";
  const quantity = hashOf({ policy: policyName, id, per: per.trim(), sum: sum.trim() }).slice(0, 16);

  return {
    id,
    quantity,
    meter: `${quantity}${windowMs?.toString(36) ?? ""}`,
    windowMs,
    perTarget,
    measure(input) {
      const variables = scope.variables(input, normalizeTarget(input.target));
      const owner = ownerOf(variables);
      // Only `per` sees the target normalized; the amount is computed from the request as it was sent.
      const amount = Number(amountOf({ ...variables, target: input.target }));
      if (!Number.isSafeInteger(amount) || amount < 0) {
        throw new RangeError(`the amount for limit ${quoted(id)} is not an integer from 0 to 2^53-1`);
      }
      return { per: nameOf(owner), amount };
    },
    max(input) {
      const ceiling = Number(ceilingOf(scope.variables(input)));
      if (!Number.isFinite(ceiling)) throw new RangeError(`the max of limit ${quoted(id)} is not a finite number`);
      return ceiling;
    },
  };
}

function nameOf(owner: Owner): string {
  return Array.isArray(owner) ? JSON.stringify(owner.map(String)) : String(owner);
}
