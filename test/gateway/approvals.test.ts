import { expect, test } from "vitest";
import { approvalStatement, signVerdict } from "../../src/evidence/index.js";
import { newKeyPair } from "../support/deployment.js";
import {
  FETCHED_TOTAL,
  gist,
  LARGE,
  NO_PROBE,
  onBothStores,
  refundPolicy,
  startScenario,
  tester,
  times,
  withLimits,
} from "./scenario.js";

const MANAGER = { human: true, roles: ["manager"] };
const STALE = "200 APPROVAL_STALE NOT_EXECUTED";

function needing(count, expires = "24h") {
  return {
    ...refundPolicy,
    rules: [{ id: "always", outcome: "require-approval", approvers: { role: "manager", count }, expires }],
  };
}

async function statementFor(d, id, approver = "store-manager") {
  const { origin, request } = (await d.manager.get(`/approvals/${id}`)).body;
  return approvalStatement(origin, request, { approver, verdict: "APPROVE" });
}

onBothStores("a request that needs approval", (newDatabase) => {
  test("waits through replays and a restart, and runs by itself once enough people have signed", async () => {
    const d = await startScenario(newDatabase, { policy: needing(2) });
    const second = await d.addCaller("area-manager", MANAGER);
    const { id, request } = await d.send();
    const replay = async () => (await times(3, () => d.agent.execute(request))).map(gist);
    expect(await replay()).toEqual(Array(3).fill("202 PENDING"));
    expect((await d.manager.get("/approvals")).body.approvals).toHaveLength(1);
    expect(gist(await d.agent.execute({ ...request, parameters: { amount: 900, currency: "INR" } }))).toBe(
      "422 TRANSACTION_ID_REUSED",
    );

    expect((await d.manager.approve(id)).body.approval).toMatchObject({ count: 2, approvedBy: ["store-manager"] });
    expect(gist(await d.manager.approve(id))).toBe("403 APPROVAL_INVALID");
    await d.restart();
    expect(d.target.releases).toHaveLength(0);

    const waiting = d.agent.get(`/transactions/${id}?wait=30`);
    await second.approve(id);
    const { approvals } = (await waiting).body.trustRecord.decision;
    expect(approvals.map(({ statement }) => statement.approver)).toEqual(["store-manager", "area-manager"]);
    expect(await replay()).toEqual(Array(3).fill("200 EXECUTED"));
    expect(d.target.releases.map(({ body }) => body.transaction)).toEqual([request]);
  });

  test("goes on waiting after a forged, replayed, altered, self-made or unqualified approval", async () => {
    const d = await startScenario(newDatabase);
    const submitter = await d.addCaller("support-lead", { ...MANAGER, actions: ["shop:refund"] });
    const clerk = await d.addCaller("clerk", { human: true });
    const stranger = await d.addCaller("acme-manager", { ...MANAGER, tenant: "acme" });
    const { id } = await d.send({ amount: LARGE }, submitter);
    const other = await d.send({ amount: LARGE });
    const genuine = await statementFor(d, id);
    const present = async (statement, person = d.manager, key = person.privateKey, verb = "approve") =>
      gist(await person.post(`/approvals/${id}/${verb}`, signVerdict(statement, key)));

    const answers = [
      await present(genuine, d.manager, newKeyPair().privateKey),
      await present(await statementFor(d, other.id)),
      await present({ ...genuine, origin: "staging.example.com" }),
      await present({ ...genuine, expiresAt: "2099-01-01T00:00:00.000Z" }),
      await present({ ...genuine, extra: true }),
      await present({ ...genuine, verdict: "REJECT" }),
      await present(genuine, d.manager, d.manager.privateKey, "reject"),
      await present(genuine, submitter, d.manager.privateKey),
      gist(await submitter.approve(id)),
      gist(await clerk.approve(id)),
    ];
    expect(answers).toEqual(answers.map(() => "403 APPROVAL_INVALID"));
    expect(await present({ ...genuine, approver: stranger.name }, stranger)).toBe("404 TRANSACTION_NOT_FOUND");
    expect(await present(genuine, d.agent, d.manager.privateKey)).toBe("403 NON_HUMAN_CALLER_DENIED");
    for (const claim of [{ approved: true }, { signals: { approved: true } }]) {
      expect(gist(await d.send({ amount: LARGE, ...claim }))).toBe("400 INVALID_REQUEST");
    }
    expect(await d.kindsOf(id)).toEqual(["approval-request"]);
    expect(d.target.releases).toHaveLength(0);
    expect(await present(genuine)).toBe("200 EXECUTED");
  });

  test("spends one approval once, though it is presented to two nodes at once", async () => {
    const d = await startScenario(newDatabase);
    const nodes = [d.node, await d.addNode()];
    const { id } = await d.send({ amount: LARGE });
    const body = signVerdict(await statementFor(d, id), d.manager.privateKey);
    const { apiKey } = d.manager;
    await times(8, (index) => d.http("POST", `/approvals/${id}/approve`, { apiKey, body, node: nodes[index % 2] }));
    await d.reaches(id, { executionStatus: "EXECUTED" });
    expect(await d.kindsOf(id)).toEqual(["approval-request", "approval", "authorization", "intent", "trust-record"]);
  });

  test("ends in a signed refusal when it is rejected, or withdrawn by its submitter", async () => {
    const d = await startScenario(newDatabase);
    const [rejected, withdrawn] = await times(2, () => d.send({ amount: LARGE }));
    await d.manager.reject(rejected.id, "The parcel arrived.");
    expect(gist(await d.manager.post(`/approvals/${withdrawn.id}/withdraw`))).toBe("403 FORBIDDEN");
    const approval = signVerdict(await statementFor(d, withdrawn.id), d.manager.privateKey);
    await d.agent.post(`/approvals/${withdrawn.id}/withdraw`);
    expect(gist(await d.manager.post(`/approvals/${withdrawn.id}/approve`, approval))).toBe("409 WRONG_STATE");

    const answers = [await d.agent.execute(rejected.request), await d.agent.execute(withdrawn.request)];
    expect(answers.map(gist)).toEqual(["403 APPROVAL_REJECTED NOT_EXECUTED", "403 APPROVAL_WITHDRAWN NOT_EXECUTED"]);
    expect(answers[0].body.refusal.reason).toContain("The parcel arrived.");
    expect((await d.manager.get("/approvals")).body.approvals).toEqual([]);
    expect(d.target.releases).toHaveLength(0);
  });

  test("expires by itself, approved or not, and makes no twin", async () => {
    const d = await startScenario(newDatabase, { policy: needing(1, "3s") });
    const [ignored, approved] = await times(2, () => d.send());
    const late = signVerdict(await statementFor(d, ignored.id), d.manager.privateKey);
    await d.manager.post("/pause");
    await d.manager.approve(approved.id);
    for (const { id } of [ignored, approved]) await d.reaches(id, { refusal: { code: "APPROVAL_EXPIRED" } });
    await d.manager.post("/resume");

    expect(gist(await d.manager.post(`/approvals/${ignored.id}/approve`, late))).toBe("409 WRONG_STATE");
    expect(gist(await d.agent.execute(approved.request))).toBe("403 APPROVAL_EXPIRED NOT_EXECUTED");
    expect(gist(await d.send({ target: ignored.request.target }))).toBe("202 PENDING");
    expect(d.target.releases).toHaveLength(0);
  });

  test("is stale once a signal, the policy or the submitter's standing has changed", async () => {
    const d = await startScenario(newDatabase, { action: FETCHED_TOTAL });
    const approvedAfter = async (change) => {
      const { id } = await d.send({ amount: LARGE, target: "order-1" });
      await change();
      return gist(await d.manager.approve(id));
    };
    expect(await approvedAfter(() => Object.assign(d.target, { onFacts: () => ({ orderTotal: 1 }) }))).toBe(STALE);
    expect(await approvedAfter(() => d.apply({ policy: { ...refundPolicy, version: "1.0.1" } }))).toBe(STALE);
    expect(await approvedAfter(() => d.gateway.callers.revoke(d.agent.name, tester))).toBe(STALE);
    expect(d.target.releases).toHaveLength(0);
  });

  test("does not count the approval of someone who has since been revoked", async () => {
    const d = await startScenario(newDatabase, { policy: needing(2) });
    const [leaver, stayer] = await times(2, (index) => d.addCaller(`manager-${index}`, MANAGER));
    const { id } = await d.send();
    await leaver.approve(id);
    await d.gateway.callers.revoke(leaver.name, tester);

    const { body } = await stayer.approve(id);
    expect(body).toMatchObject({ waitingFor: "APPROVAL", approval: { approvedBy: [stayer.name] } });
    expect(d.target.releases).toHaveLength(0);
    expect(gist(await d.manager.approve(id))).toBe("200 EXECUTED");
  });

  test("once approved, is tried again after a pause, and while its target is busy", async () => {
    const action = { duplicates: { match: ["amount"] } };
    const d = await startScenario(newDatabase, { connector: NO_PROBE, action });
    const [paused, blocked] = await times(2, () => d.send({ amount: LARGE }));
    const unknown = await d.sendUnknown({ target: blocked.request.target });
    expect(gist(await d.manager.approve(blocked.id))).toBe("200 PENDING");
    await d.manager.post("/pause");
    expect(gist(await d.manager.approve(paused.id))).toBe("200 PENDING");
    expect(d.target.releases).toHaveLength(1);

    await d.manager.post("/resume");
    await d.operate("resolve", unknown.id, { resolution: "EXECUTED", note: "It is in the ledger." });
    for (const { id } of [paused, blocked]) await d.reaches(id, { executionStatus: "EXECUTED" });
  });

  test("still has to fit the limits when it is released", async () => {
    const d = await startScenario(newDatabase, { policy: withLimits({ id: "one", max: 1 }) });
    const { id } = await d.send({ amount: LARGE });
    await d.send();
    expect(gist(await d.manager.approve(id))).toBe("200 LIMIT_EXCEEDED NOT_EXECUTED");
    expect(d.target.releasesOf(id)).toHaveLength(0);
  });

  test("does not count an approval made with a key that has since been replaced", async () => {
    const d = await startScenario(newDatabase);
    const { id } = await d.send({ amount: LARGE });
    await d.manager.post("/pause");
    await d.manager.approve(id);
    const { publicKey, privateKey } = newKeyPair();
    await d.gateway.callers.enrol(d.manager.name, { publicKey }, tester);
    await d.manager.post("/resume");
    expect((await d.agent.read(id)).approval.approvedBy).toEqual([]);

    await d.manager.post(`/approvals/${id}/approve`, signVerdict(await statementFor(d, id), privateKey));
    await d.reaches(id, { executionStatus: "EXECUTED" });
  });
});
