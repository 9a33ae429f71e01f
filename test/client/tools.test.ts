import { createHash } from "node:crypto";
import { Ajv2020 } from "ajv/dist/2020.js";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { agentTools, toolTransactionId } from "../../src/client/index.js";
import { actionTool, STATUS_TOOL, toolName } from "../../src/client/tools/definitions.js";
import { startDeployment } from "../support/deployment.js";
import { dropAnswer } from "../support/target.js";
import { answerWith, clientOf, environmentOf, loseAnswer, runNode, startProxy } from "./support.js";

const input = { target: "order-1", parameters: { amount: 78_000, currency: "INR" } };

async function start() {
  const deployment = await startDeployment();
  const proxy = await startProxy(deployment.url);
  const toolsFor = (runId) => agentTools(clientOf(proxy, deployment.agent, { retries: 0 }), { runId });
  const [refund, status] = await toolsFor("run-1");
  return { target: deployment.target, proxy, toolsFor, refund, status };
}

describe("definitions", () => {
  test("names are safe for model APIs, and no two actions share one", async () => {
    expect(toolName("shop:refund")).toBe("shop_refund");
    const unit = fc.constantFrom("a", ":", "_", "-", ".", "1", "₹", "transaction", "status", "x".repeat(40));
    const distinct = (actions) => {
      const names = [STATUS_TOOL.name, ...actions.map(toolName)];
      for (const name of names) expect(name).toMatch(/^[A-Za-z_][\w-]{0,63}$/);
      expect(new Set(names).size).toBe(names.length);
    };
    distinct(["a:b", "a_b", "a.b", toolName("a.b"), "transaction:status", "transaction_status"]);
    const actions = fc.uniqueArray(fc.string({ unit, minLength: 1, maxLength: 4 }), { minLength: 50 });
    await fc.assert(fc.property(actions, distinct), { seed: 1, numRuns: 30 });
  });

  test("a user's references still lead to the same schemas once nested", () => {
    const parameters = {
      $schema: "http://json-schema.org/draft-07/schema#",
      $id: "urn:example:refund",
      type: "object",
      properties: {
        default: { $ref: "#/$defs/value" },
        $ref: { anyOf: [{ $ref: "#/properties/default" }] },
        literal: { const: { $ref: "#/$defs/value" } },
      },
      $defs: { value: { type: "integer" } },
    };
    const signals = { "a/b": { $ref: "#/$defs/value", $defs: { value: { type: "boolean" } } } };
    const { inputSchema } = actionTool({ name: "a", description: "", parameters, signals }, "derived");
    const validate = new Ajv2020().compile(inputSchema);
    const accepts = (given, claimed = {}) => validate({ target: "t", parameters: given, signals: claimed });
    expect(accepts({ default: 1, $ref: 2, literal: { $ref: "#/$defs/value" } }, { "a/b": true })).toBe(true);
    expect([accepts({ default: "1" }), accepts({ $ref: "2" }), accepts({}, { "a/b": 1 })]).toEqual([
      false,
      false,
      false,
    ]);
  });
});

describe("agent tools", () => {
  test("the id is the documented hash, and its parts cannot run into each other", () => {
    const digest = (last) => createHash("sha256").update(`["agent","run \\"₹\\"\\n","${last}"]`).digest("hex");
    const stem = `tool-${digest("call").slice(0, 28)}`;
    expect(toolTransactionId("agent", 'run "₹"\n', "call")).toBe(stem + digest(stem).slice(0, 12));
    expect(toolTransactionId("a", "b,c", "d")).not.toBe(toolTransactionId("a", "b", "c,d"));
  });

  test("a replayed step is a retry, and a reworded one is stopped", async () => {
    const { target, toolsFor, refund } = await start();
    const result = await refund.call({ ...input, repeatOf: null }, "call-1");
    const id = toolTransactionId("refund-agent", "run-1", "call-1");
    expect(result).toMatchObject({ businessTransactionId: id, executionStatus: "EXECUTED" });
    expect(await (await toolsFor("run-1"))[0].call(input, "call-1")).toEqual(result);
    expect(await refund.call(input, "call-2")).toMatchObject({ code: "DUPLICATE_SUSPECTED", duplicateOf: id });
    expect(target.releases).toHaveLength(1);
  });

  test("a missing run id or call id is the programmer's error, and a bad argument the model's", async () => {
    const { target, toolsFor, refund } = await start();
    await expect(toolsFor(undefined)).rejects.toThrow("runId");
    await expect(refund.call(input, "")).rejects.toThrow("toolCallId");
    for (const [name, value] of Object.entries({ businessTransactionId: "mine", action: "other", target: 7 })) {
      const result = await refund.call({ ...input, [name]: value }, "call-1");
      expect(result).toMatchObject({ code: "INVALID_REQUEST", reason: expect.stringContaining(name) });
    }
    expect(target.releases).toEqual([]);
  });

  test("an unknown outcome does not read as a failure", async () => {
    const { target, proxy, refund, status } = await start();
    target.onRelease = dropAnswer;
    const result = await refund.call(input, "call-1");
    expect(result).toMatchObject({ executionStatus: "UNKNOWN", nextStep: expect.stringContaining("Do not send") });
    expect(JSON.stringify(result)).not.toMatch(/fail|error|retry|try again/i);

    proxy.steps.push(answerWith(502, "down"));
    const unread = await status.call({ businessTransactionId: result.businessTransactionId }, "call-2");
    expect(unread.nextStep).toContain("do not send it again");
  });

  test("only an id of this run is accepted, even by tools made afresh", async () => {
    const { target, toolsFor, refund } = await start();
    const { businessTransactionId } = await refund.call(input, "call-1");
    const resend = async (runId, id) =>
      (await toolsFor(runId))[0].call({ ...input, businessTransactionId: id }, "call-2");
    expect(await resend("run-1", businessTransactionId)).toMatchObject({ executionStatus: "EXECUTED" });
    const refused = { code: "INVALID_REQUEST", reason: expect.stringContaining("not made in this run") };
    expect(await resend("run-2", businessTransactionId)).toMatchObject(refused);
    expect(await resend("run-1", `tool-${"a".repeat(40)}`)).toMatchObject(refused);
    expect(target.releases).toHaveLength(1);
  });

  test("after a lost answer, the model can learn the outcome under the same id", async () => {
    const { target, proxy, refund } = await start();
    proxy.steps.push(loseAnswer);
    const { businessTransactionId, executionStatus } = await refund.call(input, "call-1");
    expect(executionStatus).toBe("UNKNOWN");
    const again = await refund.call({ ...input, businessTransactionId }, "call-2");
    expect(again).toMatchObject({ businessTransactionId, executionStatus: "EXECUTED" });
    expect(target.releases).toHaveLength(1);
  });

  test("the Vercel AI SDK example waits out a lost refund, and its replay pays nothing", async () => {
    const deployment = await startDeployment();
    deployment.target.onRelease = dropAnswer;
    deployment.target.onProbe = () => ({ status: "EXECUTED" });
    const run = () => runNode(["examples/agents/vercel-ai.mjs", "run-1"], environmentOf(deployment, deployment.agent));
    const output = await run();
    expect(output).toMatch(/^EXECUTED tool-[0-9a-f]{40}: It is done/);
    expect(await run()).toBe(output);
    expect(deployment.target.releases).toHaveLength(1);
  });
});
