import { expect, test } from "vitest";
import { startDeployment } from "../support/deployment.js";
import { dropAnswer } from "../support/target.js";
import { connect, transports } from "./support.js";

const refund = (id, amount = 78_000) => ({
  businessTransactionId: id,
  target: `order-${id}`,
  parameters: { amount, currency: "INR" },
});

test.each([
  ["HTTP", "2025-03-26"],
  ["HTTP", "2025-11-25"],
  ["HTTP", "2026-07-28"],
  ["stdio", "2025-11-25"],
  ["stdio", "2026-07-28"],
])("the official client over %s, at %s, acts at most once in every case", async (transport, version) => {
  const deployment = await startDeployment();
  const { target, agent, manager } = deployment;
  const client = await connect(transports[transport](deployment, agent), version);
  expect(client.getNegotiatedProtocolVersion()).toBe(version);
  const call = async (name, input) => {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
    expect(JSON.parse(content[0].text)).toEqual(structuredContent);
    return { ...structuredContent, isError };
  };
  const act = (input) => call("shop_refund", input);
  const wait = (businessTransactionId) => call("transaction_status", { businessTransactionId, waitSeconds: 30 });

  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["shop_refund", "transaction_status"]);
  expect(tools[0].description).toContain("Refund part or all of an order.");
  expect(tools[0].inputSchema).toMatchObject({
    required: ["businessTransactionId", "target", "parameters"],
    properties: { parameters: { required: ["amount", "currency"] }, signals: { properties: { customerVerified: {} } } },
  });

  const paid = await act(refund("paid"));
  expect(paid).toMatchObject({ businessTransactionId: "paid", executionStatus: "EXECUTED", isError: false });
  expect(await act(refund("paid"))).toEqual(paid);
  expect(await act(refund("denied", 9_000_000))).toMatchObject({ code: "POLICY_DENIED", isError: true });

  expect(await act(refund("large", 780_000))).toMatchObject({ waitingFor: "APPROVAL", isError: false });
  const approved = wait("large");
  await manager.approve("large");
  expect(await approved).toMatchObject({ executionStatus: "EXECUTED" });

  target.onRelease = dropAnswer;
  const lost = await act(refund("lost"));
  expect(lost).toMatchObject({ executionStatus: "UNKNOWN", isError: false });
  expect(await act(refund("lost"))).toEqual(lost);
  const reworded = await act({ ...refund("lost"), businessTransactionId: "reworded" });
  expect(reworded).toMatchObject({ code: "TARGET_BUSY", busyWith: "lost" });
  target.onProbe = () => ({ status: "EXECUTED" });
  await manager.post("/execution-intents/lost/probe");
  expect(await wait("lost")).toMatchObject({ executionStatus: "EXECUTED" });

  for (const [change, named] of [
    [{ businessTransactionId: undefined }, "businessTransactionId is required"],
    [{ businessTransactionId: "a b" }, "businessTransactionId must"],
    [{ target: undefined }, "target is required"],
    [{ action: "shop:other" }, '"action"'],
    [{ parameters: { amount: "78", currency: "INR" } }, "parameters.amount"],
    [{ parameters: JSON.parse('{"amount":1,"currency":"INR","__proto__":{}}') }, "__proto__"],
    [{ signals: { unheardOf: true } }, "signals.unheardOf"],
  ]) {
    expect(await act({ ...refund("bad"), ...change })).toMatchObject({
      isError: true,
      reason: expect.stringContaining(named),
    });
  }
  await expect(act(refund("huge", 2 ** 53))).rejects.toThrow(/parameters\.amount.*beyond/);
  await expect(call("shop_other", refund("other"))).rejects.toThrow("no tool named");
  const impatient = await call("transaction_status", { businessTransactionId: "paid", waitSeconds: 600 });
  expect(impatient.reason).toContain("waitSeconds");
  expect(await wait("bad")).toMatchObject({ code: "TRANSACTION_NOT_FOUND" });

  expect(target.releases.map(({ id }) => id)).toEqual(["paid", "large", "lost"]);
});

test("a caller sees only its own actions and transactions", async () => {
  const deployment = await startDeployment();
  await deployment.agent.execute({ ...refund("paid"), action: "shop:refund" });
  const client = await connect(transports.HTTP(deployment, await deployment.addCaller("reader")), "2026-07-28");
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["transaction_status"]);
  await expect(client.callTool({ name: "shop_refund", arguments: refund("other") })).rejects.toThrow("no tool named");
  const read = await client.callTool({ name: "transaction_status", arguments: { businessTransactionId: "paid" } });
  expect(read.structuredContent.code).toBe("TRANSACTION_NOT_FOUND");
});

test("sending an unknown action again never reads as its failure", async () => {
  const deployment = await startDeployment();
  deployment.target.onRelease = dropAnswer;
  const open = () => connect(transports.stdio(deployment, deployment.agent), "2025-11-25");
  const [client, restarted] = await Promise.all([open(), open()]);
  const send = async (input, by = client) =>
    (await by.callTool({ name: "shop_refund", arguments: input })).structuredContent;
  const lookFirst = expect.stringMatching(
    /earlier call under this id may have gone through.*first call transaction_status/,
  );

  const lost = refund("lost");
  await send(lost);
  const reworded = { ...lost, parameters: { ...lost.parameters, reason: "In other words" } };
  expect(await send(reworded)).toMatchObject({ code: "TRANSACTION_ID_REUSED", nextStep: lookFirst });
  expect((await send({ ...lost, businessTransactionId: "new" })).nextStep).toMatch(/transaction_status.*busyWith/);

  await deployment.stop();
  const unreachable = { code: "GATEWAY_UNREACHABLE", nextStep: lookFirst };
  expect(await Promise.all([send(lost), send(lost, restarted)])).toMatchObject([unreachable, unreachable]);
  expect(deployment.target.releases).toHaveLength(1);
});
