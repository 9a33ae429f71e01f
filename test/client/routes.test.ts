import { expect, test } from "vitest";
import * as sdk from "../../src/client/index.js";
import { verifyDocument } from "../../src/evidence/index.js";
import { newKeyPair, refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { dropAnswer } from "../support/target.js";
import { clientOf, errorOf } from "./support.js";

async function start(options) {
  const deployment = await startDeployment(options);
  return {
    deployment,
    agent: clientOf(deployment, deployment.agent),
    manager: clientOf(deployment, deployment.manager),
  };
}

test("every answer with a status is a value, whatever its HTTP status", async () => {
  const { deployment, agent } = await start();
  const statusOf = async (request) => (await agent.execute(request)).executionStatus;
  expect(await statusOf(refund())).toBe("EXECUTED");
  expect(await statusOf(refund({ amount: 780_000 }))).toBe("PENDING");
  expect(await statusOf(refund({ amount: 9_000_000 }))).toBe("NOT_EXECUTED");
  deployment.target.onRelease = () => ({ status: "FAILED", reason: "Closed account" });
  expect(await statusOf(refund())).toBe("FAILED");
  deployment.target.onRelease = dropAnswer;
  expect(await statusOf(refund())).toBe("UNKNOWN");
  expect(deployment.target.releases).toHaveLength(3);
});

test("an answer without a status throws its class, with code, next step and request id", async () => {
  const { deployment, agent } = await start();
  deployment.target.onRelease = dropAnswer;
  const lost = refund();
  await agent.execute(lost);
  const cases = [
    [() => agent.execute(refund({ amount: "78" })), sdk.ValidationError, "INVALID_REQUEST"],
    [() => clientOf(deployment, { apiKey: "wrong" }).me(), sdk.AuthenticationError, "UNAUTHENTICATED"],
    [() => agent.unfinalizedExecutionIntents(), sdk.AuthorizationError, "NON_HUMAN_CALLER_DENIED"],
    [() => agent.transaction("nothing"), sdk.NotFoundError, "TRANSACTION_NOT_FOUND"],
    [() => agent.execute({ ...lost, target: "other" }), sdk.ConflictError, "TRANSACTION_ID_REUSED"],
    [() => agent.execute(refund({ target: lost.target })), sdk.ConflictError, "TARGET_BUSY"],
  ];
  for (const [call, type, code] of cases) {
    const error = await errorOf(call());
    expect(error).toBeInstanceOf(type);
    expect(error).toMatchObject({ name: type.name, code, nextStep: expect.any(String), requestId: expect.any(String) });
    if (code === "TARGET_BUSY") expect(error.busyWith).toBe(lost.businessTransactionId);
  }
});

test("a caller reads its transaction and its evidence", async () => {
  const { deployment, agent } = await start();
  const request = refund({ businessTransactionId: "refund:1.a", target: "order 1&2+₹" });
  const id = request.businessTransactionId;
  expect(await agent.dryRun(request)).toMatchObject({ outcome: "allow", rule: "routine" });
  const outcome = await agent.execute(request);

  expect(await agent.transaction(id)).toEqual(outcome);
  expect(await agent.trustRecord(id)).toEqual(outcome.trustRecord);
  expect((await agent.transactions({ target: request.target, cursor: undefined })).transactions).toHaveLength(1);
  expect((await agent.timeline(id)).documents.map(({ kind }) => kind)).toContain("intent");
  const { intent } = await agent.executionIntent(id);
  const anyone = clientOf(deployment, { apiKey: "" });
  expect(await anyone.verifyExecutionIntent(intent)).toEqual({ valid: true });
  expect(await anyone.verifyExecutionIntent({ ...intent, target: "other" })).toEqual({ valid: false });

  const keys = await anyone.keys();
  expect(keys).toEqual({ default: (await anyone.key()).pem });
  expect(verifyDocument(await agent.receipt(id), keys).valid).toBe(true);
  const [origin, size] = (await anyone.checkpoint()).split("\n");
  expect(origin).toBe((await agent.me()).origin);
  expect((await anyone.consistency(1, Number(size))).proof).not.toEqual([]);
  expect([await anyone.health(), await anyone.ready()]).toEqual([{ status: "UP" }, { status: "READY" }]);
  expect(await agent.metrics()).toContain("counterfoil_requests_total");
});

test("an operator repairs, corrects and pauses", async () => {
  const { deployment, agent, manager } = await start();
  const { businessTransactionId: done } = await agent.execute(refund());
  deployment.target.onRelease = dropAnswer;
  const { businessTransactionId: id } = await agent.execute(refund());

  expect((await manager.unfinalizedExecutionIntents(10)).intents).toHaveLength(1);
  expect((await manager.attention()).transactions).toMatchObject([{ businessTransactionId: id }]);
  expect((await manager.probe(id)).probe.status).toBe("NOT_SEEN");
  expect(await errorOf(manager.finalizeExecutionIntent(id))).toBeInstanceOf(sdk.ConflictError);
  expect((await manager.finalizeExecutionIntent(done)).outcome).toBe("ALREADY_FINALIZED");
  const found = { resolution: "EXECUTED", note: "It is in the ledger." };
  expect((await manager.resolveExecutionIntent(id, found)).outcome).toBe("RESOLVED");
  expect((await manager.correct(done, { status: "FAILED", note: "It bounced." })).executionStatus).toBe("FAILED");
  expect(await manager.acknowledge(done)).not.toHaveProperty("contradicted");

  await manager.pause({ action: "shop:refund", reason: "Checking" });
  expect((await manager.overview({ hours: 1 })).pauses).toMatchObject([{ action: "shop:refund" }]);
  expect((await errorOf(agent.execute(refund()))).code).toBe("PAUSED");
  expect((await manager.resume({ action: "shop:refund" })).pauses).toEqual([]);
});

test("a person signs what they were shown, and nothing else", async () => {
  const { deployment, agent, manager } = await start();
  const { privateKey } = deployment.manager;
  for (let count = 0; count < 3; count++) await agent.execute(refund({ amount: 780_000 }));
  const [first, second, third] = (await manager.approvals()).approvals;

  const altered = structuredClone(first);
  altered.request.transaction.parameters.amount = 1;
  expect((await errorOf(manager.approve(altered, { privateKey }))).code).toBe("APPROVAL_INVALID");
  expect((await errorOf(manager.approve(first, newKeyPair()))).code).toBe("APPROVAL_INVALID");
  expect((await errorOf(manager.approve(first, { privateKey: "nonsense" }))).message).toContain("PEM");
  expect((await errorOf(manager.approve(first.businessTransactionId, { privateKey }))).message).toContain("shown");
  expect(deployment.target.releases).toEqual([]);

  const shown = await manager.approval(first.businessTransactionId);
  expect((await manager.approve(shown, { privateKey })).executionStatus).toBe("EXECUTED");
  expect((await manager.reject(second, { privateKey, reason: "No receipt" })).code).toBe("APPROVAL_REJECTED");
  expect((await agent.withdraw(third.businessTransactionId)).code).toBe("APPROVAL_WITHDRAWN");
  expect(deployment.target.releases).toHaveLength(1);
});

test("an admin decides a change to the rules", async () => {
  const { deployment } = await start();
  const person = await deployment.addCaller("finance-admin", { human: true, roles: ["admin"] });
  const admin = clientOf(deployment, person);
  await deployment.apply({ config: { changes: { approvals: 1 } } });
  const propose = async (version) => {
    await deployment.apply({ policy: { ...refundPolicy, version } });
    return (await admin.changes()).changes[0];
  };
  const { privateKey } = person;
  expect((await admin.rejectChange(await propose("2.0.0"), { privateKey, reason: "No" })).outcome).toBe("REJECTED");
  const shown = await propose("3.0.0");
  const altered = { ...shown, proposal: { ...shown.proposal, author: { name: "other", verified: true } } };
  expect(await errorOf(admin.approveChange(altered, { privateKey }))).toBeInstanceOf(sdk.NotFoundError);
  expect((await admin.approveChange(shown, { privateKey })).outcome).toBe("APPLIED");
});
