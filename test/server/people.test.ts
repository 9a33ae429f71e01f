import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { gate, gist, LARGE, startScenario } from "../gateway/scenario.js";

test("a release that an approver sets off counts as in flight, and a stopping node waits to answer it", async () => {
  const d = await startScenario(undefined, { config: { server: { maxInFlight: 1 } } });
  const unknown = await d.sendUnknown();
  const { id } = await d.send({ amount: LARGE });
  const { held, open } = gate();
  d.target.onRelease = held;
  const approving = d.manager.approve(id);
  await expect.poll(() => d.target.releasesOf(id)).toHaveLength(1);
  expect(gist(await d.operate("probe", unknown.id))).toBe("503 OVERLOADED");

  const stopping = d.stop();
  // Longer than a stopping node gives to connections with nothing in flight.
  await sleep(2_500);
  open();
  expect(gist(await approving)).toBe("200 EXECUTED");
  await stopping;
  await d.start();
});
