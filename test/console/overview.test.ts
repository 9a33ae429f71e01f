import { expect, it } from "vitest";
import { refund, refundPolicy, startDeployment } from "../support/deployment.js";

it.each([
  [{ enum: ["INR"] }, ["INR", "INR"], "INR"],
  [{ const: "INR" }, ["INR", "INR"], "INR"],
  [{ enum: ["INR", "USD"] }, ["INR", "USD"], undefined],
  [{}, ["USD", "INR"], undefined],
])("under the currency schema %j, a limit's usage in %j is shown in %s", async (schema, currencies, shown) => {
  const limits = [{ id: "daily", sum: "parameters.amount", max: 1_000, window: "24h" }];
  const properties = { amount: { type: "integer" }, currency: { type: "string", ...schema } };
  const { agent, manager } = await startDeployment({
    policy: { ...refundPolicy, limits },
    action: { parameters: { type: "object", required: ["amount", "currency"], properties } },
  });
  for (const [index, currency] of currencies.entries()) {
    await agent.execute(refund({ target: `order-${index}`, parameters: { amount: 100, currency } }));
  }
  const [{ used, currency }] = (await manager.get("/overview")).body.limits[0].usage;
  expect([used, currency]).toEqual([200, shown]);
});
