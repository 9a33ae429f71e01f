import { expect, test } from "vitest";
import { signVerdict } from "../../src/evidence/index.js";
import { newKeyPair } from "../support/deployment.js";
import { gist, LARGE, onBothStores, refund, refundPolicy, startScenario, tester, times } from "./scenario.js";

const DENY_ALL = { ...refundPolicy, version: "2.0.0", rules: [{ id: "never", outcome: "deny" }] };
const DENIED = "403 POLICY_DENIED NOT_EXECUTED";
const ADMIN = { human: true, roles: ["admin"] };

function decide(admin, { waiting: { proposalHash } }, verb = "approve", key = admin.privateKey) {
  const statement = { origin: "refunds.example.com", proposalHash, approver: admin.name, verdict: verb.toUpperCase() };
  return admin.post(`/changes/${proposalHash}/${verb}`, signVerdict(statement, key));
}

onBothStores("governance", (newDatabase) => {
  test("a revision, a pause, a resume and a revocation bind the next request on every node", async () => {
    const d = await startScenario(newDatabase);
    const other = await d.addNode();
    const there = async (caller = d.agent) => gist(await caller.executeAt(other, refund()));

    const newcomer = await d.addCaller("support-agent", { actions: ["shop:refund"] });
    expect(await there(newcomer)).toBe("200 EXECUTED");
    await d.gateway.callers.revoke(newcomer.name, tester);
    expect(await there(newcomer)).toBe("401 UNAUTHENTICATED");
    await d.manager.post("/pause", { action: "shop:refund" });
    expect(await there()).toBe("503 PAUSED");
    await d.manager.post("/resume");
    await d.apply({ policy: DENY_ALL });
    expect(await there()).toBe(DENIED);
    expect(d.target.releases).toHaveLength(1);

    const { apiKey } = await d.gateway.callers.rotate(d.agent.name, tester);
    const readWith = async (key) => (await d.http("GET", "/transactions", { apiKey: key, node: other })).status;
    await expect.poll(() => readWith(d.agent.apiKey)).toBe(401);
    expect(await readWith(apiKey)).toBe(200);
  });

  test("a start activates changed files, but never brings back superseded ones", async () => {
    const d = await startScenario(newDatabase);
    await d.restart({ policy: DENY_ALL });
    expect(gist(await d.send())).toBe(DENIED);
    await d.restart({ policy: refundPolicy });
    expect(gist(await d.send())).toBe(DENIED);
    expect(d.logged("revision_not_activated")).toMatchObject([{ reason: expect.stringContaining("NOT in force") }]);

    expect([(await d.apply()).outcome, (await d.apply()).outcome]).toEqual(["APPLIED", "UNCHANGED"]);
    expect(gist(await d.send())).toBe("200 EXECUTED");
  });

  test("under changes.approvals, the rules, the number and the admins wait for that many admins", async () => {
    const d = await startScenario(newDatabase);
    const config = { changes: { approvals: 2 } };
    const first = await d.addCaller("first-admin", ADMIN);
    await expect(d.apply({ config })).rejects.toThrow("only 1 could sign");
    const second = await d.addCaller("second-admin", ADMIN);
    await d.apply({ config });
    await expect(d.gateway.callers.revoke(first.name, tester)).rejects.toThrow("only 1 could sign");

    const third = await d.addCaller("third-admin", ADMIN);
    expect(gist(await third.get("/me"))).toBe("401 UNAUTHENTICATED");
    for (const admin of [first, second]) await decide(admin, third);
    expect((await third.get("/me")).body.roles).toEqual(["admin"]);

    const loosening = await d.apply({ config: {} });
    expect((await decide(first, loosening, "reject")).body.outcome).toBe("REJECTED");
    expect(gist(await decide(second, loosening))).toBe("404 NOT_FOUND");

    await d.restart({ config, policy: DENY_ALL });
    const change = { waiting: (await first.get("/changes")).body.changes[0] };
    expect(gist(await decide(d.manager, change))).toBe("403 APPROVAL_INVALID");
    expect(gist(await decide(second, change, "approve", first.privateKey))).toBe("403 APPROVAL_INVALID");
    await times(2, () => decide(first, change));
    expect(gist(await d.send())).toBe("200 EXECUTED");
    expect((await decide(third, change)).body.outcome).toBe("APPLIED");
    expect(gist(await d.send())).toBe(DENIED);
  });

  test("an admin cannot stop their own removal, and a new API key neither drops a proposal nor is undone by it", async () => {
    const d = await startScenario(newDatabase);
    const [first, second] = [await d.addCaller("first-admin", ADMIN), await d.addCaller("second-admin", ADMIN)];
    await d.apply({ config: { changes: { approvals: 1 } } });
    const { callers } = d.gateway;
    const statusWith = async (apiKey) => (await d.http("GET", "/me", { apiKey })).status;
    const rekey = () => callers.enrol(second.name, { publicKey: newKeyPair().publicKey }, tester);

    const removal = await callers.revoke(second.name, tester);
    expect((await decide(second, removal, "reject")).body.error).toContain("their own removal");
    await expect(rekey()).rejects.toThrow("waits for admins");
    expect((await callers.rotate(second.name, tester)).outcome).toBe("APPLIED");
    expect((await decide(first, removal, "reject")).body.outcome).toBe("REJECTED");

    const rekeying = await rekey();
    const { apiKey } = await callers.rotate(second.name, tester);
    expect((await decide(first, rekeying)).body.outcome).toBe("APPLIED");
    expect([await statusWith(second.apiKey), await statusWith(apiKey)]).toEqual([401, 200]);
  });

  test("a key that waits in a proposal cannot be given to someone else meanwhile", async () => {
    const d = await startScenario(newDatabase);
    const admin = await d.addCaller("admin", ADMIN);
    await d.apply({ config: { changes: { approvals: 1 } } });
    const proposed = await d.addCaller("newcomer", ADMIN);
    const { publicKey } = proposed;
    await expect(d.addCaller("alias", { human: true, publicKey })).rejects.toThrow("belongs to newcomer");
    await expect(d.gateway.callers.enrol(d.manager.name, { publicKey }, tester)).rejects.toThrow("belongs to newcomer");
    expect((await decide(admin, proposed)).body.outcome).toBe("APPLIED");
  });

  test("a tenant's admin has no say in changes", async () => {
    const d = await startScenario(newDatabase);
    const config = { changes: { approvals: 1 } };
    const local = await d.addCaller("acme-admin", { ...ADMIN, tenant: "acme" });
    await expect(d.apply({ config })).rejects.toThrow("only 0 could sign");
    await d.addCaller("admin", ADMIN);
    await d.apply({ config });
    const change = await d.apply({ policy: DENY_ALL });
    for (const verb of ["approve", "reject"])
      expect(gist(await decide(local, change, verb))).toBe("403 APPROVAL_INVALID");
  });

  test("a pause and a revocation work while the signer is down, are signed later, and outlast a restart", async () => {
    const d = await startScenario(newDatabase);
    const leaver = await d.addCaller("support-agent");
    d.faults.signer = "down";
    await d.manager.post("/pause", { reason: "Looking into it." });
    await d.gateway.callers.revoke(leaver.name, tester);
    const paused = await d.send();
    expect([paused, await leaver.get("/me")].map(gist)).toEqual(["503 PAUSED", "401 UNAUTHENTICATED"]);
    expect(paused.body.error).toContain("Looking into it.");

    delete d.faults.signer;
    await d.restart();
    expect(gist(await d.agent.execute(paused.request))).toBe("503 PAUSED");
    const signed = [];
    for await (const lines of (await d.gateway.log.export()).lines)
      signed.push(...lines.map(({ document }) => document));
    expect(signed.slice(-2)).toMatchObject([
      { kind: "pause", author: { name: "store-manager", verified: true } },
      { kind: "caller", change: "REVOKED", author: tester },
    ]);
    await d.manager.post("/resume");
    expect(gist(await d.agent.execute(paused.request))).toBe("200 EXECUTED");
  });

  test("a pause needs a person without a tenant, and an action that exists", async () => {
    const d = await startScenario(newDatabase);
    const tenantManager = await d.addCaller("acme-manager", { human: true, tenant: "acme" });
    expect(gist(await d.agent.post("/pause"))).toBe("403 NON_HUMAN_CALLER_DENIED");
    expect(gist(await tenantManager.post("/pause"))).toBe("403 FORBIDDEN");
    expect(gist(await d.manager.post("/pause", { action: "shop:refnud" }))).toBe("409 CHANGE_REFUSED");
    expect(gist(await d.send())).toBe("200 EXECUTED");
  });

  test("a tenant's documents bear its own key, or else the default, and the origin never changes", async () => {
    const tenants = { acme: { signer: { type: "local", dir: "data/acme-keys" } } };
    const d = await startScenario(newDatabase, { config: { tenants } });
    const keyOf = async (tenant) => {
      const caller = await d.addCaller(`${tenant}-agent`, { actions: ["shop:refund"], tenant });
      const { keyId } = (await d.send({}, caller)).body.trustRecord.signature;
      return (await d.http("GET", `/keys/${keyId}`)).body;
    };
    expect((await keyOf("acme")).tenant).toBe("acme");
    expect((await keyOf("other")).keyId).toBe("default");

    await expect(d.restart({ config: { origin: "other.example.com" } })).rejects.toThrow("An origin never changes");
    await d.start({ config: { tenants } });
  });

  test("what people decide while the signer is down takes effect, and passes the audit after they have left", async () => {
    const d = await startScenario(newDatabase);
    const leaver = await d.addCaller("area-manager", { human: true, roles: ["manager"] });
    const [waiting, unknown] = [await d.send({ amount: LARGE }), await d.sendUnknown()];
    d.faults.signer = "down";
    expect(gist(await leaver.approve(waiting.id))).toBe("503 SIGNING_UNAVAILABLE");
    expect(gist(await leaver.reject(waiting.id, "No."))).toBe("200 APPROVAL_REJECTED NOT_EXECUTED");
    await d.operate("resolve", unknown.id, { resolution: "EXECUTED", note: "It is in the ledger." }, leaver);
    expect(gist(await d.agent.execute(unknown.request))).toBe("200 EXECUTED");
    await d.gateway.callers.revoke(leaver.name, tester);

    delete d.faults.signer;
    await d.apply({ policy: DENY_ALL });
    await d.reaches(waiting.id, { refusal: { code: "APPROVAL_REJECTED" } });
    await d.reaches(unknown.id, { resolution: { resolvedBy: leaver.name } });
  });
});
