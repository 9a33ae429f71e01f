import { expect, test } from "vitest";
import { gist, LARGE, startScenario, times } from "./scenario.js";

test.each([
  ["caf\u00e9", "cafe\u0301"],
  ["order-1", "order-1\u200b"],
  ["stra\u00dfe", " STRASSE "],
])("the guard takes %j and %j for one target", async (one, other) => {
  const d = await startScenario();
  await d.send({ target: one });
  expect(gist(await d.send({ target: other }))).toBe("409 DUPLICATE_SUSPECTED NOT_EXECUTED");
});

test("an approver sees the earlier payment however many retries were refused since", async () => {
  const d = await startScenario();
  const paid = await d.send({ target: "order-1" });
  await times(25, () => d.send({ target: "order-1" }));
  const { id } = await d.send({ target: "order-1", amount: LARGE, repeatOf: paid.id });
  const { earlier } = (await d.manager.get(`/approvals/${id}`)).body;
  expect(earlier[0]).toMatchObject({ businessTransactionId: paid.id, executionStatus: "EXECUTED" });
});
