/** Whatever an honest gateway does, its export passes, and the audit ends where the gateway stands. */
import { cpSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { audit, readExport, writeExport } from "../../src/audit/index.js";
import { signVerdict } from "../../src/evidence/verdict.js";
import { onBothStores, refund, refundPolicy, startDeployment, tester } from "../support/deployment.js";
import { dropAnswer } from "../support/target.js";
import { editLines, temporaryFolder } from "./history.js";

const firstKey = (deployment) => ({ default: deployment.publicKeys().default });

async function exported({ gateway }) {
  const dir = temporaryFolder();
  await writeExport(dir, await gateway.log.export());
  return dir;
}

async function passed(deployment, options = {}) {
  const report = await audit({ dir: await exported(deployment), keys: firstKey(deployment), ...options });
  expect(report.failure).toBeUndefined();
  return report;
}

async function submit(caller, members) {
  const request = refund(members);
  await caller.execute(request);
  return request.businessTransactionId;
}

/** A signer that the test can take down, and that counts as remote. */
function unreliable(state) {
  return (ports) => {
    const { signer } = ports;
    const sign = (key, bytes) => (state.isDown(key) ? Promise.reject(new Error("down")) : signer.sign(key, bytes));
    const own = { sign, remote: true };
    return { ...ports, signer: new Proxy(signer, { get: (_, name) => own[name] ?? signer[name]?.bind(signer) }) };
  };
}

onBothStores("the audit of a real history", (newDatabase) => {
  const start = async (options) => startDeployment({ database: await newDatabase(), ...options });

  it("follows every way in which a transaction can go", async () => {
    const deployment = await start({
      policy: { ...refundPolicy, limits: [{ id: "total", per: "target", sum: "parameters.amount", max: 1_000_000 }] },
      action: { signals: { orderTotal: { type: "integer", source: "orders" }, vip: { type: "boolean" } } },
    });
    const { agent, manager, target, gateway } = deployment;
    const since = join(temporaryFolder(), "checkpoint");
    writeFileSync(since, await gateway.log.checkpoint());
    const expected = {};
    const play = async (status, members, then) => {
      const id = await submit(agent, members);
      await then?.(id);
      expected[id] = status;
      await expect.poll(async () => (await agent.read(id)).executionStatus).toBe(status);
      return id;
    };

    const parameters = { amount: 5, currency: "INR", reason: "\0 é 😀 \u2028" };
    const paid = await play("EXECUTED", { target: "order-1", parameters, signals: { vip: true } });
    await play("NOT_EXECUTED", { target: "order-1" });
    await play("EXECUTED", { target: "order-1", repeatOf: paid }, manager.approve);
    await play("NOT_EXECUTED", { amount: 9_000_000 });
    await play("NOT_EXECUTED", { amount: 2_000_000 });
    await play("NOT_EXECUTED", { amount: 780_000 }, (id) => manager.reject(id, "No receipt."));
    await play("NOT_EXECUTED", { amount: 780_000 }, (id) => agent.post(`/approvals/${id}/withdraw`, {}));
    await play("PENDING", { amount: 780_000 });
    const erased = await play("EXECUTED", { amount: 780_000 }, manager.approve);
    await gateway.erase(erased, tester);
    const operator = gateway.callers.find(manager.name);
    const correct = (id) => gateway.intents.correct(operator, id, { status: "FAILED", note: "It bounced." });
    const overturned = await play("FAILED", {}, correct);
    await play("FAILED", {}, (id) => correct(id).then(() => gateway.intents.acknowledge(operator, id, {})));

    target.onRelease = () => ({ status: "FAILED", reason: "Declined." });
    await play("FAILED");
    target.onRelease = dropAnswer;
    const unknown = await play("UNKNOWN");
    await play("EXECUTED", {}, (id) =>
      gateway.intents.resolve(operator, id, { resolution: "EXECUTED", note: "Seen." }),
    );
    for (const status of ["EXECUTED", "NOT_EXECUTED"]) {
      await play(status, {}, (id) => {
        target.onProbe = (probe) => ({ status: probe.id === id ? status : "NOT_SEEN" });
        return gateway.intents.probe(operator, id).catch(() => "the sweeper was first");
      });
    }

    expect(await passed(deployment, { since })).toMatchObject({
      withoutOutcome: { first: [{ id: unknown }] },
      contradicted: { first: [{ id: overturned }] },
      erased: { first: [{ id: erased }] },
    });
    const dir = await exported(deployment);
    const found = {};
    await readExport(dir, firstKey(deployment), async ({ transactions }) => {
      for (const { id, executionStatus } of transactions) found[id] = executionStatus;
    });
    expect(found).toEqual(expected);

    editLines(dir, (lines) => lines.toSpliced(7, 1));
    expect((await audit({ dir, keys: firstKey(deployment) })).failure).toMatchObject({ line: 8 });
  });

  it("trusts tenants' keys and later keys through the first, while they change under load", async () => {
    const deployment = await start({ config: { tenants: { acme: { signer: { type: "local", dir: "data/acme" } } } } });
    const { agent, gateway } = deployment;
    const tenant = await deployment.addCaller("acme-agent", { actions: ["shop:refund"], tenant: "acme" });
    const load = Array.from({ length: 6 }, async (_, client) => {
      for (let n = 0; n < 12; n++) await submit(client % 2 ? agent : tenant);
    });
    await gateway.keys.rotate(tester);
    await gateway.keys.revoke("default", tester);
    await gateway.keys.rotate(tester, { tenant: "acme" });
    await deployment.apply({ policy: { ...refundPolicy, version: "2.0.0" } });
    await Promise.all(load);
    await gateway.erase(await submit(tenant), tester);

    const { keys, transactions } = await passed(deployment);
    expect(transactions).toBe(73);
    expect(keys.map(({ tenant, revoked }) => tenant ?? revoked)).toEqual([true, "acme", false, "acme"]);
  });

  it("accepts changes that admins signed", async () => {
    const deployment = await start();
    const { gateway } = deployment;
    const admin = await deployment.addCaller("admin", { human: true, roles: ["admin"] });
    const approve = ({ waiting: { proposalHash } }) => {
      const statement = { origin: gateway.origin, proposalHash, approver: "admin", verdict: "APPROVE" };
      const verdict = signVerdict(statement, admin.privateKey);
      return gateway.changes.decide(gateway.callers.find("admin"), proposalHash, "APPROVE", verdict);
    };
    await deployment.apply({ config: { changes: { approvals: 1 } } });
    await approve(await deployment.apply({ policy: { ...refundPolicy, version: "2.0.0" } }));
    await approve(await deployment.addCaller("second-admin", { human: true, roles: ["admin"] }));
    await gateway.callers.rotate("admin", tester);
    await approve(await gateway.callers.revoke("second-admin", tester));
    await submit(deployment.agent);
    expect((await passed(deployment)).statuses).toEqual({ EXECUTED: 1 });
  });

  it("accepts what waited for a signer whose key was lost, given the new key", async () => {
    const signer = { isDown: () => false };
    const deployment = await start({ adapt: unreliable(signer) });
    const { agent, manager, gateway, target } = deployment;
    const waiting = await submit(agent, { amount: 780_000 });
    target.onRelease = () => {
      signer.isDown = ({ keyId }) => keyId === "default";
      return { status: "EXECUTED" };
    };
    const answered = await submit(agent);
    await manager.reject(waiting, "No receipt.");
    await gateway.callers.revoke(manager.name, tester);
    await gateway.keys.rotate(tester, { lost: true });
    await expect.poll(async () => (await agent.read(answered)).trustRecord).toBeDefined();
    await expect.poll(async () => (await agent.read(waiting)).refusal).toBeDefined();

    const { statuses } = await passed(deployment, { keys: deployment.publicKeys() });
    expect(statuses).toEqual({ EXECUTED: 1, NOT_EXECUTED: 1 });
    const { failure } = await audit({ dir: await exported(deployment), keys: firstKey(deployment) });
    expect(failure.reason).toContain("which was not given");
  });
});

it("reports a restore, and fails against a checkpoint from the stretch that was lost", async () => {
  const deployment = await startDeployment();
  const [data, backup] = ["data", "backup"].map((name) => join(deployment.dir, name));
  const copyWhileStopped = async (from, to) => {
    await deployment.stop();
    rmSync(to, { recursive: true, force: true });
    cpSync(from, to, { recursive: true });
    await deployment.start();
  };
  await copyWhileStopped(data, backup);
  await submit(deployment.agent);
  const before = await exported(deployment);
  await copyWhileStopped(backup, data);
  const { recoveredIds } = await readExport(before, firstKey(deployment), ({ transactions }) =>
    deployment.gateway.takeBack(tester, transactions),
  );
  await deployment.gateway.acceptRestore(tester, "The disk failed.", recoveredIds);

  expect(await passed(deployment)).toMatchObject({
    statuses: { EXECUTED: 1 },
    restorations: [{ note: "The disk failed." }],
  });
  const since = join(before, "checkpoint");
  const { failure } = await audit({ dir: await exported(deployment), keys: firstKey(deployment), since });
  expect(failure.reason).toContain("records a restore");
});
