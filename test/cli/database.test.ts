import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { stringify } from "yaml";
import { backUp } from "../gateway/backup.js";
import { startScenario } from "../gateway/scenario.js";
import { newKeyPair, onBothStores, refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { commandsAs, commandsIn, edit, fails, filesUnder, json, save, savedOnWindows, succeeds } from "./run.js";

// One test starts a dozen processes, which is slow on a busy machine.
vi.setConfig({ testTimeout: 180_000 });

const stricter = structuredClone(refundPolicy);
stricter.rules[1].when = "parameters.amount <= 50000";

onBothStores("commands on the database", (newDatabase) => {
  test("callers, rules, keys and evidence change beside a running server, and the history passes its audit", async () => {
    const deployment = await startDeployment({ database: await newDatabase() });
    const run = commandsIn(deployment.dir);
    const execute = async (apiKey, body = refund()) =>
      (await deployment.http("POST", "/execute", { apiKey, body })).body;
    const dryRun = async (apiKey) => (await deployment.http("POST", "/dry-run", { apiKey, body: refund() })).body;

    const added = await succeeds(run("callers add bot --action shop:refund --action shop:other"));
    expect(added).toMatch(/^cf_\S+\n$/);
    const request = refund();
    expect((await execute(added.trim(), request)).executionStatus).toBe("EXECUTED");
    const apiKey = (await succeeds(run("callers rotate bot"))).trim();
    await expect.poll(async () => (await dryRun(added.trim())).code).toBe("UNAUTHENTICATED");

    expect(await succeeds(run("pause shop:refund --reason Stocktaking"))).toMatch(/Paused: shop:refund.*Stocktaking/);
    expect((await execute(apiKey)).code).toBe("PAUSED");
    expect(await succeeds(run("resume"))).toBe("Nothing is paused.\n");

    await deployment.configure({ policy: stricter });
    expect(await succeeds(run("policy replay"))).toMatch(
      /was allow \(routine\), would be require-approval.*\n1 of 1 decision /,
    );
    expect(await succeeds(run("apply"))).toMatch(
      /^- +when: parameters.amount <= 100000\n\+ +when: parameters.amount <= 50000$/m,
    );
    expect((await dryRun(apiKey)).outcome).toBe("require-approval");

    await succeeds(run("keys rotate"));
    await succeeds(run("keys revoke default"));
    await succeeds(run("callers revoke bot"));
    await succeeds(run(`erase ${request.businessTransactionId}`));
    await succeeds(run("export evidence"));
    save(deployment.dir, { "default.pem": await succeeds(run("keys show default")) });
    const report = await json(run("audit evidence --key default.pem --json"));
    expect(report).toMatchObject({ valid: true, erased: { count: 1 }, keys: [{ revoked: true }, { revoked: false }] });
  });
});

test("callers: people, their keys and their links", async () => {
  const { dir } = await startDeployment();
  const run = commandsIn(dir);
  const [first, second] = [newKeyPair(), newKeyPair()];
  save(dir, { "first.pem": savedOnWindows(first.publicKey), "second.pem": second.publicKey.replaceAll("\n", "\r") });
  await succeeds(run("callers add auditor --human --role a --role b --tenant acme --public-key first.pem"));
  const profile = { name: "auditor", roles: ["a", "b"], tenant: "acme", publicKey: first.publicKey };
  expect((await json(run("callers list --json"))).at(-1)).toMatchObject(profile);
  await succeeds(run("callers set-key auditor --public-key second.pem"));
  await fails(run("callers add twin --human --public-key second.pem"), /belongs to auditor/);
  expect(await succeeds(run("callers list"))).toMatch(/^auditor +person +acme +- +a, b +key$/m);
  expect(await succeeds(run("callers enrol auditor"))).toMatch(/^http:\/\/localhost:\d+\/console\/enrol#\S+\n$/);
});

test("a caller with the action * may invoke any, and the operator is told so", async () => {
  const d = await startScenario();
  const { stdout, stderr } = await commandsIn(d.dir)("callers add bot --action *");
  expect(stderr).toMatch(/every action/);
  expect(stderr).not.toMatch(/Warning/);
  expect((await d.http("POST", "/execute", { apiKey: stdout.trim(), body: refund() })).status).toBe(200);
});

test("what cannot be done exits 1, and says why", async () => {
  const deployment = await startDeployment();
  const run = commandsIn(deployment.dir);
  await deployment.agent.execute(refund({ businessTransactionId: "waits", amount: 780_000 }));
  await fails(run("callers add refund-agent"), /already a caller/);
  await fails(run("callers enrol refund-agent"), /not a person/);
  await fails(run("pause shop:refnud"), /no action named/);
  await fails(run("policy replay --action shop:refnud"), /no action named/);
  await fails(run("keys revoke default"), /in use/);
  await fails(run("keys show other"), /no key other/);
  await fails(run("erase waits"), /Only a settled transaction/);
  await fails(run("export data"), /not empty/);
});

test("the author of a change is the person whose API key is set", async () => {
  const deployment = await startDeployment();
  await succeeds(commandsAs(deployment, deployment.manager)("pause"));
  const paused = await succeeds(commandsAs(deployment, deployment.agent)("pause shop:refund"));
  expect(paused).toContain("all actions, by store-manager");
  expect(paused).not.toContain("refund-agent");
});

test("erase says when it ends the probes of a status that may yet change", async () => {
  const d = await startScenario();
  const [plain, doubted] = [await d.send(), await d.send()];
  await d.operate("correct", doubted.id, { status: "NOT_EXECUTED", note: "It is not in the ledger." });
  await d.operate("acknowledge", doubted.id, {});
  const run = commandsIn(d.dir);
  expect(await run(`erase ${plain.id}`)).toMatchObject({ code: 0, stderr: "" });
  expect(await run(`erase ${doubted.id}`)).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("ends the probes"),
  });
});

test("a dry run and a replayed draft change nothing", async () => {
  const deployment = await startDeployment();
  const run = commandsIn(deployment.dir);
  for (const amount of [100, 60_000, 70_000]) await deployment.agent.execute(refund({ amount }));
  save(deployment.dir, { "draft.yaml": stringify(stricter) });
  const changed = await json(run("policy replay --policy draft.yaml --action shop:refund --since 1h --json"));
  expect(changed.map(({ would }) => would.rule)).toEqual(["needs-manager", "needs-manager"]);
  expect(await json(run("policy replay --policy draft.yaml --since 1ms --json"))).toEqual([]);

  await deployment.configure({ policy: stricter });
  expect(await succeeds(run("apply --dry-run"))).toContain("Action shop:refund (changed)");
  await deployment.configure({ policy: refundPolicy });
  expect(await run("apply")).toMatchObject({ code: 0, stdout: "", stderr: "These files are already in force.\n" });
});

test("a replay knows that a request met an approval rule, though the guard refused it", async () => {
  const d = await startScenario();
  const run = commandsIn(d.dir);
  await d.send({ target: "order-1" });
  const twin = await d.send({ target: "order-1", amount: 780_000 });
  expect(twin.body.code).toBe("DUPLICATE_SUSPECTED");
  expect(await json(run("policy replay --json"))).toEqual([]);

  await d.apply({ policy: { ...refundPolicy, rules: [{ id: "needs-manager", outcome: "allow" }] } });
  expect(await json(run("policy replay --json"))).toMatchObject([
    { businessTransactionId: twin.id, was: { outcome: "require-approval" }, would: { outcome: "allow" } },
  ]);
});

test("a change waits for admins, who decide on the database or through the server", async () => {
  const deployment = await startDeployment();
  const { dir } = deployment;
  const run = commandsIn(dir);
  const admin = await deployment.addCaller("admin", { human: true, roles: ["admin"] });
  save(dir, { "admin.pem": admin.privateKey, "stranger.pem": newKeyPair().privateKey });
  await deployment.apply({ config: { changes: { approvals: 1 } } });
  const propose = async (policy) => {
    await deployment.configure({ policy });
    const { code, stderr } = await run("apply");
    expect(code).toBe(0);
    return /NOT IN FORCE YET.*\n.*approve (\w+)/.exec(stderr)[1];
  };

  const hash = await propose(stricter);
  expect(await succeeds(run("changes list"))).toMatch(
    new RegExp(`${hash} +actions and policies .*unverified.* 0 of 1`),
  );
  await fails(run("changes approve zz --key admin.pem"), /No change zz/);
  await fails(run(`changes approve ${hash} --key stranger.pem`), /nobody's/);
  expect(await succeeds(run(`changes approve ${hash.slice(0, 4)} --key admin.pem`))).toMatch(/^\+ .*<= 50000/m);
  expect((await deployment.agent.execute(refund())).body.waitingFor).toBe("APPROVAL");

  const second = await propose(refundPolicy);
  const remote = commandsIn(join(dir, "data"), { COUNTERFOIL_URL: deployment.url, COUNTERFOIL_API_KEY: admin.apiKey });
  await succeeds(remote(`changes reject ${second} --key ../admin.pem --reason Lax`));
  expect(await json(remote("changes list --json"))).toEqual([]);
  expect((await deployment.agent.execute(refund())).body.waitingFor).toBe("APPROVAL");
});

test("keys rotate moves to another signer, or on from a lost key", async () => {
  const deployment = await startDeployment({ config: { signer: { type: "local", dir: "old-keys" } } });
  const { dir, configFile } = deployment;
  const run = commandsIn(dir);
  await deployment.stop();
  save(dir, { "old.yaml": readFileSync(configFile) });
  edit(configFile, "old-keys", "new-keys");
  await fails(run("keys rotate"), /cannot sign.*--previous-config.*default\.pem is missing/);
  expect(filesUnder(dir).filter((file) => /^new-keys.+pem$/.test(file))).toEqual([]);
  const moved = (await succeeds(run("keys rotate --previous-config old.yaml"))).trim();
  rmSync(join(dir, "new-keys"), { recursive: true });
  await succeeds(run("keys rotate --lost"));
  const keys = await json(run("keys list --json"));
  expect(keys).toMatchObject([{ keyId: "default" }, { keyId: moved, status: "RETIRED" }, { status: "ACTIVE" }]);
  expect(await succeeds(run("keys show"))).toBe(keys[2].pem);
});

test("keys rotate --tenant leaves the deployment's key in use", async () => {
  const tenants = { acme: { signer: { type: "local", dir: "data/keys-acme" } } };
  const deployment = await startDeployment({ config: { tenants } });
  const run = commandsIn(deployment.dir);
  const keyId = (await succeeds(run("keys rotate --tenant acme"))).trim();
  expect(await succeeds(run("keys list"))).toMatch(new RegExp(`^default +ACTIVE .*^${keyId} +ACTIVE +acme `, "ms"));
});

test("restored marks a later export's ids as used, so a retry sends nothing", async () => {
  const deployment = await startDeployment();
  const { dir, agent, target } = deployment;
  const run = commandsIn(dir);
  save(dir, { "default.pem": deployment.publicKeys().default, "other.pem": newKeyPair().publicKey });
  await succeeds(run("export earlier"));
  await deployment.stop();
  cpSync(join(dir, "data"), join(dir, "backup"), { recursive: true });
  await deployment.start();
  const request = refund();
  await agent.execute(request);
  await agent.execute(refund({ businessTransactionId: "gone" }));
  await succeeds(run("erase gone"));
  await succeeds(run("export later"));
  await agent.execute(refund());
  await deployment.stop();
  rmSync(join(dir, "data"), { recursive: true });
  await fails(run("export of-nothing"), /counterfoil.db does not exist/);
  expect(existsSync(join(dir, "data"))).toBe(false);
  cpSync(join(dir, "backup"), join(dir, "data"), { recursive: true });
  await deployment.start();

  await fails(run("resume"), /NOT RESUMED/);
  await fails(run("restored --note Disk --export later --key other.pem"), /audit failed/);
  await fails(run("restored --note Disk --export earlier --key default.pem --force"), /NOT DONE.*older than/);
  await fails(run("export rewound"), /INCOMPLETE/);
  expect((await agent.execute(request)).body.code).toBe("PAUSED");
  expect(await run("restored --note Disk --export later --key default.pem")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Recovered 2 transactions"),
    stderr: expect.stringMatching(/Keep the export.*\n.*CANNOT COUNT.*\n {2}gone\n.*later lacks some of the history/),
  });
  await expect.poll(async () => (await agent.execute(refund())).status).toBe(200);
  expect((await agent.execute(request)).body.executionStatus).toBe("EXECUTED");
  expect(target.releasesOf(request.businessTransactionId)).toHaveLength(1);
});

test("restored goes on from an export whose only news is that a wait was approved, and warns only if it falls short", async () => {
  const d = await startScenario();
  const run = commandsIn(d.dir);
  save(d.dir, { "default.pem": d.publicKeys().default });
  const { id } = await d.send({ amount: 780_000 });
  const restore = await backUp(d, "data/counterfoil.db");
  await d.manager.approve(id);
  await succeeds(run("export later"));
  const goOn = () => run("restored --note Disk --export later --key default.pem");
  await restore();
  expect(await goOn()).toMatchObject({ code: 0, stderr: expect.not.stringContaining("lacks some") });

  await expect.poll(async () => (await d.send()).status).toBe(200);
  await restore();
  expect(await goOn()).toMatchObject({ code: 0, stderr: expect.stringContaining("lacks some") });
  expect((await d.agent.read(id)).executionStatus).toBe("EXECUTED");
});

test("restored refuses where nothing shows a restore, and when forced says how many waits it ended", async () => {
  const d = await startScenario();
  const run = commandsIn(d.dir);
  const { id } = await d.send({ amount: 780_000 });
  await fails(run("restored --note Mistake"), /no sign of a restored backup.*--force/);
  expect((await d.agent.read(id)).waitingFor).toBe("APPROVAL");

  expect(await run("restored --note Missed --force")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("Ended 1 wait for approval"),
    stderr: expect.stringMatching(/after the backup.*\n.*SENT TWICE/),
  });
  expect((await d.agent.read(id)).executionStatus).toBe("UNKNOWN");
});
