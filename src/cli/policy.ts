/** The checks that need neither a database nor a secret, so that they can run on every commit. */
import { loadDefinition } from "../config/load.js";
import { loadPolicyTests } from "../config/policy-tests.js";
import { counted } from "../evidence/format.js";
import { runPolicyCases } from "../policy/cases.js";
import { type ConfigOption, configFile } from "./program.js";
import { aligned, EXIT_FAILED, print, tell } from "./terminal.js";

export async function check(options: ConfigOption): Promise<void> {
  const { actions } = await loadDefinition(configFile(options));
  const rows = Object.entries(actions).map(([name, { policy }]) => [
    name,
    `${policy.name} ${policy.version}`,
    `${counted(policy.rules.length, "rule")}, ${counted(policy.limits?.length ?? 0, "limit")}`,
  ]);
  print(aligned(rows), `No faults in ${configFile(options)} or its policies.`);
}

export async function test(options: ConfigOption): Promise<void> {
  let passed = 0;
  let failed = 0;
  for (const { policyFile, testFile, cases } of await loadPolicyTests(configFile(options))) {
    if (cases.length === 0) tell(`${policyFile} has no tests. They go in ${testFile}.`);
    else print(testFile);
    for (const { name, action, failure } of runPolicyCases(cases)) {
      print(failure ? [`  FAIL  ${name} (${action})`, `        ${failure}`] : `  ok    ${name} (${action})`);
      if (failure) failed++;
      else passed++;
    }
  }
  if (passed + failed === 0) throw new Error("There is nothing to test.");
  print(`${passed} passed, ${failed} failed.`);
  if (failed > 0) process.exitCode = EXIT_FAILED;
}
