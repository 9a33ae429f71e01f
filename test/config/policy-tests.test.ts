import { expect, test } from "vitest";
import { loadPolicyTests } from "../../src/config/policy-tests.js";
import { runPolicyCases } from "../../src/policy/cases.js";
import { files, problemsOf, project } from "./files.js";

const withCases = (...cases) => ({
  ...files(),
  "policies/refund.test.yaml": `cases:\n${cases.map((members) => `  - { name: a case, target: 1042, ${members} }\n`).join("")}`,
});

test("a policy without a test file has no cases", async () => {
  const [suite] = await loadPolicyTests(project(files()), {});
  expect(suite).toMatchObject({ testFile: expect.stringMatching(/refund\.test\.yaml$/), cases: [] });
});

test("a case fails on another outcome or another rule, and says what happened", async () => {
  const given = withCases(
    "parameters: { amount: 100001 }, expect: { outcome: deny, rule: null }",
    "parameters: { amount: 1 }, expect: deny",
    "parameters: { amount: 100001 }, expect: { outcome: deny, rule: routine }",
  );
  const [{ cases }] = await loadPolicyTests(project(given), {});
  expect(runPolicyCases(cases).map(({ passed, failure }) => [passed, failure])).toEqual([
    [true, undefined],
    [false, "Expected deny, but got allow by rule routine."],
    [false, "Expected deny by rule routine, but got deny with no rule matching. No rule allows this request."],
  ]);
});

test.each([
  ["parameters: { amont: 1 }, expect: deny", 'Did you mean "amount"?'],
  ["parameters: { amount: 1 }, expct: deny", 'Did you mean "expect"?'],
  ["parameters: { amount: 1 }, expect: denied", "must be one of: allow, deny"],
  ["parameters: { amount: 1 }, expect: { outcome: allow, rule: rutine }", 'Did you mean "routine"?'],
  ["parameters: { amount: 1 }, signals: { total: 1 }, expect: deny", "signals.total is not declared"],
  ["action: shop:refnd, expect: deny", 'Did you mean "shop:refund"?'],
  ["now: 2030-01-01, expect: deny", "a time with its zone"],
])("refuses the case %s", async (members, message) => {
  const problems = await problemsOf(loadPolicyTests, withCases(members));
  expect(problems).toMatch(/^policies\/refund.test.yaml:2: /);
  expect(problems).toContain(message);
});
