import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.js";
import { aligned, jsonLines } from "../../src/cli/terminal.js";
import { commandsIn, fails, start, succeeds, temporaryFolder } from "./run.js";

test.each([
  ["serv", /unknown command 'serv'\n.*serve/],
  ["callers", /Usage: counterfoil callers/],
  ["callers add", /missing required argument/],
  ["callers add agent --role manager", /add --human/],
  ["callers list extra", /too many arguments/],
  ["verify record.json", /--key/],
  ["init --connector soap", /http, stripe, paytm, rest/],
  ["demo --port 70000", /0 to 65535/],
  ["policy replay --since yesterday", /duration/],
  ["intents resolve id --resolution MAYBE --note x", /EXECUTED, NOT_EXECUTED/],
  ["intents resolve id --resolution EXECUTED --note=", /blank/],
  ["approvals reject id --key key.pem", /--reason/],
  ["keys rotate --lost --previous-config old.yaml", /cannot be used with/],
  ["restored --note x --export dir", /go together/],
  ["intents list", /Set COUNTERFOIL_URL and COUNTERFOIL_API_KEY/],
])("wrong usage exits 2: %s", (line, message) => fails(commandsIn(temporaryFolder())(line), message, 2));

test("--help and --version exit 0", async () => {
  const run = commandsIn(temporaryFolder());
  expect(await succeeds(run("--help"))).toContain("Usage: counterfoil");
  expect(await succeeds(run("--version"))).toMatch(/^\d+\.\d+\.\d+/);
});

test("a missing configuration is named, whether --config comes before or after the command", async () => {
  const run = commandsIn(temporaryFolder());
  await fails(run("policy check"), /counterfoil\.yaml: there is no such file/);
  await fails(run("--config a.yaml policy check"), /a\.yaml/);
  await fails(run("policy check --config b.yaml"), /b\.yaml/);
});

test("a closed pipe is not a crash", async () => {
  const { child, ended } = start(["init"]);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});

test("text cannot act on a terminal or hide, and JSON still parses to the same value", () => {
  const text = "a\u001b[2J\n\u009b\u202e\u200b\u3164\ufe0f\u{e0041}₹";
  expect(aligned([[text]])[0]).toMatch(/^[ -~]+₹$/);
  const printed = jsonLines({ text }, 0).join("");
  expect(printed).toMatch(/^[ -~₹]+$/);
  expect(JSON.parse(printed)).toEqual({ text });
});

test("the reference names every command and option", () => {
  const page = readFileSync(new URL("../../docs/commands.md", import.meta.url), "utf8");
  const leaves = (command, path) =>
    command.commands.length === 0
      ? [{ path: path.join(" "), options: command.options }]
      : command.commands.flatMap((child) => leaves(child, [...path, child.name()]));
  for (const { path, options } of leaves(createProgram(), [])) {
    const row = page.split("\n").find((line) => new RegExp(`^\\| \`${path}[ \`]`).test(line));
    expect(row, path).toBeDefined();
    for (const { long } of options) expect(row).toContain(long);
  }
});
