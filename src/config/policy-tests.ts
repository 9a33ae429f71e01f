/** Reads `<policy>.test.yaml` beside each policy that a configuration uses. */
import { existsSync } from "node:fs";
import { z } from "zod";
import { quoted } from "../evidence/format.js";
import type { PolicyCase } from "../policy/cases.js";
import { type Fault, suggest } from "../policy/faults.js";
import type { Action } from "../policy/types.js";
import { readDefinition } from "./definition.js";
import { allOrProblems } from "./error.js";
import { readWithoutSecrets } from "./load.js";
import { jsonObject, outcome, text } from "./schemas.js";
import { type Environment, YamlFile } from "./yaml-file.js";

export interface PolicySuite {
  policyFile: string;
  testFile: string;
  /** Empty if there is no such test file. */
  cases: PolicyCase[];
}

const caseEntry = z.strictObject({
  name: text,
  action: z.string().optional(),
  target: z.string().min(1),
  parameters: jsonObject.default({}),
  signals: jsonObject.default({}),
  caller: z.strictObject({ id: text.default("agent"), tenant: text.optional() }).prefault({}),
  // Fixed, so that a case gives the same result on any day.
  now: z.iso
    .datetime({ offset: true, error: "This must be a time with its zone, such as 2030-01-31T09:30:00+05:30." })
    .default("2030-01-01T12:00:00Z"),
  repeatOf: text.optional(),
  expect: z.preprocess(
    (value) => (typeof value === "string" ? { outcome: value } : value),
    z.strictObject({ outcome, rule: text.nullable().optional() }),
  ),
});

const testFileSchema = z.strictObject({ cases: z.array(caseEntry).min(1) });

/** One suite for each policy file. Throws a ConfigError. */
export async function loadPolicyTests(file: string, env: Environment = process.env): Promise<PolicySuite[]> {
  const { actions } = await readDefinition(await readWithoutSecrets(file, env));
  const policyFiles = new Set(actions.map(({ policyFile }) => policyFile.name));
  return allOrProblems(
    [...policyFiles].map(async (policyFile) => {
      const users = actions.filter((loaded) => loaded.policyFile.name === policyFile).map(({ action }) => action);
      const stem = policyFile.replace(/\.(ya?ml|json)$/i, "");
      const testFile = [`${stem}.test.yaml`, `${stem}.test.yml`].find((name) => existsSync(name));
      if (testFile === undefined) return { policyFile, testFile: `${stem}.test.yaml`, cases: [] };
      return { policyFile, testFile, cases: readCases(await YamlFile.read(testFile), users) };
    }),
  );
}

/** A case that names no action runs against each action that uses the policy. */
function readCases(file: YamlFile, actions: Action[]): PolicyCase[] {
  const faults: Fault[] = [];
  const cases = file.parse(testFileSchema).cases.flatMap(({ name, action: named, expect, now, ...request }, index) => {
    const chosen = actions.filter((action) => named === undefined || action.name === named);
    if (named !== undefined && chosen.length === 0) {
      const hint = suggest(
        named,
        actions.map((action) => action.name),
      );
      faults.push({
        path: ["cases", index, "action"],
        message: `No action ${quoted(named)} uses this policy. ${hint}`,
      });
    }
    return chosen.map((action) => {
      const policyCase = { name, action, expect, input: { ...request, now: Date.parse(now) } };
      faults.push(...caseFaults(policyCase).map(({ path, message }) => ({ path: ["cases", index, ...path], message })));
      return policyCase;
    });
  });
  if (faults.length > 0) throw file.error(faults);
  return cases;
}

/** A request that the gateway would refuse before its policy proves nothing about the policy. */
function caseFaults({ action, input, expect }: PolicyCase): Fault[] {
  const rules = action.definition.policy.rules.map(({ id }) => id);
  const { rule } = expect;
  const isUnknownRule = typeof rule === "string" && !rules.includes(rule);
  const checks = [
    { path: [], message: action.requestFault({ ...input, signals: {} }) },
    ...Object.entries(input.signals).map(([name, value]) => ({
      path: ["signals", name],
      message: action.signalFault(name, value),
    })),
    {
      path: ["expect", "rule"],
      message: isUnknownRule ? `There is no rule ${quoted(rule)}. ${suggest(rule, rules)}` : undefined,
    },
  ];
  return checks.flatMap(({ path, message }) => (message === undefined ? [] : [{ path, message }]));
}
