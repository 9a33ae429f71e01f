import { expect, test } from "vitest";
import { findProgram, needs } from "../support/needs.js";
import { commandsIn, fails, filesUnder, listener, start, succeeds, temporaryFolder } from "./run.js";

test("demo --once tells the whole story and leaves nothing behind", async () => {
  const dir = temporaryFolder();
  const story = await succeeds(commandsIn(dir, { TMPDIR: dir })("demo --once"));
  const beats = ["verifies offline", "POLICY_DENIED", "₹7,800", "UNKNOWN", "TARGET_BUSY", "no person", "one payment"];
  const ending = ["An operator", "LIMIT_EXCEEDED", "audit passes", "audit fails"];
  expect(story).toMatch(new RegExp([...beats, ...ending].join(".*"), "s"));
  expect(filesUnder(dir)).toEqual([]);
});

const hasCurl = needs("the demo's curl line", "curl", findProgram("curl"));

test.runIf(hasCurl)("the demo goes on serving, its curl line pays once, and it cleans up on Ctrl-C", async () => {
  const dir = temporaryFolder();
  const demo = start(["demo", "--port", "0"], { cwd: dir, env: { TMPDIR: dir } });
  const [line] = await demo.printed(/^curl .*\n/m);
  const curl = async () => JSON.parse(await succeeds(start(["-c", line], { program: ["sh"] }).ended));
  const first = await curl();
  expect(first.executionStatus).toBe("EXECUTED");
  expect((await curl()).providerReference).toBe(first.providerReference);
  expect(demo.stdout).toMatch(/^http:\/\/localhost:\d+\/console\/enrol#\S+$/m);

  demo.child.kill("SIGINT");
  await succeeds(demo.ended);
  expect(filesUnder(dir)).toEqual([]);
});

test("a port that was asked for and is in use is named", async () => {
  const dir = temporaryFolder();
  const { port } = await listener();
  await fails(commandsIn(dir, { TMPDIR: dir })(`demo --port ${port}`), `Port ${port} is in use`);
  expect(filesUnder(dir)).toEqual([]);
});
