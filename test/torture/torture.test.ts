/** A short, seeded part of `npm run torture`. It runs the build in dist/. */
import { expect, test } from "vitest";
import { runPlants, runSeeds, runSweep } from "./parts.mjs";
import { inWorkers } from "./workers.mjs";

const options = { threads: 2 };
const PATIENCE = { timeout: 300_000 };

test("every promise holds in a simulation that fires every fault and reaches every state", PATIENCE, async () => {
  const { broken, missed } = await runSeeds(1, 150, options);
  expect(broken).toEqual([]);
  expect(missed).toEqual([]);
});

test("a seed replays exactly, whatever ran before it", PATIENCE, async () => {
  const inputs = [1, 2, 3, 2, 1].map((seed) => ({ seed }));
  const [one, two, three, twoAgain, oneAgain] = await inWorkers("simulate", inputs, { threads: 1 });
  expect([oneAgain, twoAgain]).toEqual([one, two]);
  expect(three.fingerprint).not.toBe(one.fingerprint);
});

test("every promise holds at a sample of the sweep's steps, and of those in recovery", PATIENCE, async () => {
  const { broken, runs, recoveryRuns } = await runSweep(0.01, options);
  expect(broken).toEqual([]);
  expect(runs).toBeGreaterThan(100);
  expect(recoveryRuns).toBeGreaterThan(10);
});

test("the checker catches each of six planted bugs", PATIENCE, async () => {
  const plants = await runPlants(options);
  expect(plants).toHaveLength(6);
  expect(plants.filter(({ caught }) => !caught)).toEqual([]);
});
