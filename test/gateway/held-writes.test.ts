import { expect, test } from "vitest";
import { Background } from "../../src/gateway/timing/background.js";

test("a held write logs each new reason once, and the last one when it is given up", async () => {
  const logs = [];
  const log = (fields, event) => logs.push(`${event} ${fields.id}: ${fields.reason}`);
  const background = new Background({ after: (_ms, run) => setImmediate(run) }, { error: log, fatal: log });
  const failures = ["the connection was lost", "the connection was lost", "the disk is full", "the disk is full"];
  const write = async () => {
    background.stopped = failures.length === 1;
    throw new Error("The store is unavailable.", { cause: new Error(failures.shift()) });
  };
  background.hold(write, { id: "one" });
  await expect.poll(() => background.held).toBe(0);
  expect(logs).toEqual([
    "held_write_failed one: the connection was lost",
    "held_write_failed one: the disk is full",
    "held_write_abandoned one: the disk is full",
  ]);
});
