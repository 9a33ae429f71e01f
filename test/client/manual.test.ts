import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { CounterfoilClient, toolTransactionId } from "../../src/client/index.js";
import { toolName } from "../../src/client/tools/definitions.js";
import { connect, desktop, transports } from "../mcp/support.js";
import { refund, startDeployment } from "../support/deployment.js";
import { blocksOf } from "../support/docs.js";
import { environmentOf, root, runNode } from "./support.js";

const pageOf = (name) => readFileSync(join(root, "docs", name), "utf8");

const TYPE_CHECKS = `
import type { CounterfoilClient, Outcome } from "counterfoil/client";
declare const client: CounterfoilClient, outcome: Outcome;
interface Refund { amount: number }
declare const parameters: Refund;

client.execute({ businessTransactionId: "a", action: "a", target: "a", parameters });
// @ts-expect-error The id is required.
client.execute({ action: "a", target: "a", parameters });
// @ts-expect-error A verdict is on what was shown, not on an id.
client.approve("a", { privateKey: "" });
// @ts-expect-error Nobody resolves to UNKNOWN.
client.resolveExecutionIntent("a", { resolution: "UNKNOWN", note: "" });
if (outcome.executionStatus === "PENDING") outcome.waitingFor satisfies "APPROVAL" | "TARGET";
switch (outcome.executionStatus) {
  case "EXECUTED": case "PENDING": case "FAILED": case "NOT_EXECUTED": break;
  // @ts-expect-error UNKNOWN is not covered.
  default: outcome satisfies never;
}`;

// A user's project, with the built package and the pages' examples.
const project = mkdtempSync(join(tmpdir(), "counterfoil-sdk-"));
afterAll(() => rmSync(project, { recursive: true }));
beforeAll(async () => {
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/counterfoil"));
  for (const name of ["ai", "@types"])
    symlinkSync(join(root, "node_modules", name), join(project, "node_modules", name));
  for (const page of ["sdk", "agents"]) {
    for (const [index, code] of blocksOf(`${page}.md`, "ts").entries()) {
      writeFileSync(join(project, `${page}-${index}.mts`), code);
    }
  }
  writeFileSync(join(project, "types.mts"), TYPE_CHECKS);
  const compilerOptions = { strict: true, module: "nodenext", target: "es2026", types: ["node"], skipLibCheck: true };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  await runNode([join(root, "node_modules/typescript/bin/tsc")], {}, project);
});

const runScript = (code, env) => runNode(["--input-type=module", "--eval", code], env, project);

test("sdk.md's examples compile, and make, approve and verify a refund", async () => {
  const deployment = await startDeployment();
  const env = { ...environmentOf(deployment, deployment.agent), MANAGER_API_KEY: deployment.manager.apiKey };
  writeFileSync(join(project, "manager.pem"), deployment.manager.privateKey);
  expect(await runNode(["sdk-0.mjs"], env, project)).toBe("Waiting for APPROVAL\n");
  expect(await runNode(["sdk-1.mjs"], env, project)).toContain("780000");
  expect(await runNode(["sdk-2.mjs"], env, project)).toBe("EXECUTED true\n");
  const script = `
    import { CounterfoilClient } from "counterfoil/client";
    import { send } from "./sdk-3.mjs";
    console.log((await send(new CounterfoilClient(), ${JSON.stringify(refund())})).executionStatus);`;
  expect(await runScript(script, env)).toBe("EXECUTED\n");
  expect(deployment.target.releases).toHaveLength(2);
});

test("sdk.md lists every method", () => {
  const methods = Object.getOwnPropertyNames(CounterfoilClient.prototype).filter((name) => name !== "constructor");
  for (const method of methods) expect(pageOf("sdk.md")).toContain(`\`${method}(`);
});

test("the client loads no heavy library", () => {
  const loaded = new Set([join(root, "dist/client/index.js")]);
  const libraries = new Set();
  for (const file of loaded) {
    for (const [, name] of readFileSync(file, "utf8").matchAll(/^(?:import|export) .*"(.+)";$/gm)) {
      if (name.endsWith(".js")) loaded.add(join(file, "..", name));
      else if (/^[a-z@][^:]*$/.test(name)) libraries.add(name);
    }
  }
  expect([...libraries].sort()).toEqual(["safe-stable-stringify", "undici"]);
});

test("agents.md leads from an empty folder to a refund at the example shop", async () => {
  const program = join(root, "dist/cli/main.js");
  const [, commands, startShop] = blocksOf("agents.md", "sh");
  const [init, add, serve] = commands.split("\n").map((line) => line.replace(/^npx counterfoil /, "").split(" "));
  const cwd = project;
  await runNode([program, ...init], {}, cwd);
  const configFile = join(cwd, "counterfoil.yaml");
  writeFileSync(configFile, readFileSync(configFile, "utf8").replace("127.0.0.1:7800", "127.0.0.1:0"));
  // Each needs the other's address, so the shop reads the gateway's keys through a relay.
  const relay = await startRelay(() => gateway.url);
  const shopEnv = { ...process.env, PORT: "0", COUNTERFOIL_URL: relay };
  const shop = { SHOP_URL: await serveAndFindUrl(startShop.trim().split(" ").slice(1), { cwd, env: shopEnv }) };
  const agent = { apiKey: (await runNode([program, ...add], shop, cwd)).trim() };
  const gateway = { url: await serveAndFindUrl([program, ...serve], { cwd, env: { ...process.env, ...shop } }) };

  const [configuration, shownResult] = blocksOf("agents.md", "json").map((block) => JSON.parse(block));
  expect(configuration).toEqual(desktop);
  const client = await connect(transports.stdio(gateway, agent), "2025-11-25");
  const { action: _action, ...input } = refund({ businessTransactionId: "refund-1001", amount: 780_000 });
  expect((await client.callTool({ name: "shop_refund", arguments: input })).structuredContent).toEqual(shownResult);

  const small = JSON.stringify({ target: "order-7", parameters: { amount: 100, currency: "INR" } });
  const script = `
    import { MockLanguageModelV3 } from "ai/test";
    import { handleTicket } from "./agents-0.mjs";
    const parts = [{ type: "tool-call", toolCallId: "call-1", toolName: "shop_refund", input: '${small}' }];
    const doGenerate = async () =>
      ({ content: parts.splice(0), finishReason: { unified: "tool-calls" }, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] });
    await handleTicket(new MockLanguageModelV3({ doGenerate }), "ticket-7", "Refund order-7.");`;
  await runScript(script, environmentOf(gateway, agent));
  const id = toolTransactionId("refund-agent", "ticket-7", "call-1");
  const status = await client.callTool({ name: "transaction_status", arguments: { businessTransactionId: id } });
  expect(status.structuredContent.executionStatus).toBe("EXECUTED");
  const again = await client.callTool({
    name: "shop_refund",
    arguments: { ...JSON.parse(small), businessTransactionId: "again" },
  });
  expect(again.structuredContent.code).toBe("DUPLICATE_SUSPECTED");
  for (const shown of [id, toolName("shop:issue_refund")]) expect(pageOf("agents.md")).toContain(`\`${shown}\``);
});

async function startRelay(originOf) {
  const server = createServer(async ({ url }, response) => response.end(await (await fetch(originOf() + url)).text()));
  onTestFinished(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

async function serveAndFindUrl(args, options) {
  const child = spawn(process.execPath, args, options);
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill();
    await closed;
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  const address = /http:\/\/127\.0\.0\.1:\d+/;
  await expect.poll(() => output).toMatch(address);
  return address.exec(output)[0];
}
