import { appendFileSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { newKeyPair, refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { commandsIn, json, save, succeeds } from "./run.js";

// One test starts a dozen processes, which is slow on a busy machine.
vi.setConfig({ testTimeout: 180_000 });

const DENY_ALL = { ...refundPolicy, rules: [{ id: "never", outcome: "deny" }] };

test("the examples on the governance page set up admins, change the rules and replace a lost key", async () => {
  const page = readFileSync(new URL("../../docs/governance.md", import.meta.url), "utf8");
  const [setUp, setting, change, rekey] = Array.from(page.matchAll(/^```\w+\n(.*?)^```/gms), ([, code]) => code);
  const deployment = await startDeployment();
  const { dir, configFile } = deployment;
  const run = commandsIn(dir);
  for (const name of ["finance-lead", "risk-lead", "platform-lead", "replacement"]) {
    const { publicKey, privateKey } = newKeyPair();
    save(dir, { [`${name}.pub`]: publicKey, [`${name}.pem`]: privateKey });
  }
  async function follow(example) {
    let told = "";
    for (const line of example.match(/(?<=^counterfoil ).*/gm)) {
      const { code, stderr } = await run(line.replace("HASH", /changes approve (\w+)/.exec(told)?.[1]));
      expect(code, stderr).toBe(0);
      told += stderr;
    }
    return told;
  }

  await follow(setUp);
  appendFileSync(configFile, setting);
  await succeeds(run("apply"));
  save(dir, { "policy.yaml": JSON.stringify(DENY_ALL) });
  expect(await follow(change)).toMatch(/2 more admin.*unverified author may be.*1 more admin.*is in force/s);
  expect((await deployment.agent.execute(refund())).body.code).toBe("POLICY_DENIED");
  await follow(rekey);
  expect((await json(run("callers list --json"))).at(-1).publicKey).toBe(
    readFileSync(`${dir}/replacement.pub`, "utf8"),
  );
});

test("apply of the files in force says that another proposal still waits", async () => {
  const deployment = await startDeployment();
  await deployment.addCaller("admin", { human: true, roles: ["admin"] });
  await deployment.apply({ config: { changes: { approvals: 1 } } });
  const { waiting } = await deployment.apply({ policy: DENY_ALL });
  await deployment.configure({ policy: refundPolicy });
  const { stderr } = await commandsIn(deployment.dir)("apply");
  expect(stderr).toMatch(new RegExp(`STILL WAITS.*changes reject ${waiting.proposalHash.slice(0, 12)}`, "s"));
});

test("callers add remarks on an undeclared tenant, and on a tenant's admin", async () => {
  const run = commandsIn((await startDeployment({ config: { tenants: { acme: {} } } })).dir);
  expect((await run("callers add a --human --tenant acme")).stderr).not.toMatch(/Note|Warning/);
  expect((await run("callers add b --human --role admin --tenant acne")).stderr).toMatch(
    /declares no tenant acne.*cannot sign changes/s,
  );
});
