import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Pacer } from "../../src/gateway/timing/pacer.js";
import { systemClock } from "../../src/runtime/system.js";

test("a crowd goes on sixteen to a turn, in order, and then a lone request waits for nothing", async () => {
  const pacer = new Pacer(systemClock);
  const passed = [];
  for (let index = 0; index < 40; index++) void Promise.resolve(pacer.turn()).then(() => passed.push(index));
  await Promise.resolve();
  const counts = [passed.length];
  for (let turn = 0; turn < 3; turn++) counts.push(await nextTurn().then(() => passed.length));

  expect(counts).toEqual([16, 32, 40, 40]);
  expect(passed).toEqual([...Array(40).keys()]);
  expect(pacer.turn()).toBeUndefined();
});
