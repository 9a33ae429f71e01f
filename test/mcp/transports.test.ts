import { execFile } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { serveStdio } from "../../src/mcp/stdio.js";
import { clientOf, root, startProxy } from "../client/support.js";
import { refund, startDeployment } from "../support/deployment.js";

function toolCall(id = 1) {
  const { action: _action, ...input } = refund();
  return { jsonrpc: "2.0", id, method: "tools/call", params: { name: "shop_refund", arguments: input } };
}

describe("/mcp", () => {
  const accept = "application/json, text/event-stream";

  test("needs a key, and takes nothing from another origin or in a batch", async () => {
    const deployment = await startDeployment();
    const { apiKey } = deployment.agent;
    const post = (options, headers) =>
      deployment.http("POST", "/mcp", { apiKey, body: toolCall(), headers: { accept, ...headers }, ...options });
    expect((await post({ apiKey: undefined })).status).toBe(401);
    expect((await post({}, { origin: "https://other.example" })).status).toBe(403);
    expect((await post({}, { origin: "null" })).status).toBe(403);
    expect((await post({ body: [toolCall(1), toolCall(2)] })).body.error.message).toContain("Batches");
    expect(await post({ body: "{" })).toMatchObject({ status: 400, body: { error: { code: -32700 } } });
    expect((await post({ body: " ".repeat(2 ** 20 + 1) })).status).toBe(413);
    expect((await deployment.http("GET", "/mcp", { apiKey })).status).toBe(405);
    expect(deployment.target.releases).toEqual([]);

    const own = await post({}, { origin: new URL(deployment.gateway.publicUrl).origin });
    expect(own.body.result.structuredContent.executionStatus).toBe("EXECUTED");
  });

  test("an error inside the gateway is logged, and told as an unknown outcome without its cause", async () => {
    const deployment = await startDeployment();
    deployment.gateway.execute = () => Promise.reject(new Error("a private cause"));
    const options = { apiKey: deployment.agent.apiKey, body: toolCall(), headers: { accept } };
    const { body } = await deployment.http("POST", "/mcp", options);
    expect(body.result).toMatchObject({ isError: false, structuredContent: { executionStatus: "UNKNOWN" } });
    expect(JSON.stringify(body)).not.toContain("private");
    expect(deployment.logs).toContainEqual(
      expect.objectContaining({ event: "request_failed", reason: "a private cause" }),
    );
  });
});

test("stdio refuses each bad line by itself, goes on, and ends with its input", async () => {
  const deployment = await startDeployment();
  const [input, output] = [new PassThrough(), new PassThrough()];
  const serving = serveStdio(clientOf(deployment, deployment.agent), input, output);
  const answers = createInterface({ input: output })[Symbol.asyncIterator]();
  const send = async (from, to, encoding = "utf8") => {
    input.write(`\r\n${JSON.stringify(toolCall()).replace(from, to)}\r\n`, encoding);
    return JSON.parse((await answers.next()).value);
  };
  const refusal = (text) => ({ id: 1, error: { message: expect.stringContaining(text) } });

  expect(await send("78000", "9007199254740993")).toMatchObject(refusal("parameters.amount"));
  expect(await send("78000", '1,"amount":2')).toMatchObject(refusal("twice"));
  expect(await send("INR", "\xff", "latin1")).toMatchObject(refusal("UTF-8"));
  expect(await send("INR", "x".repeat(2 ** 20))).toMatchObject(refusal("1 MiB"));
  expect((await send("{", "")).error.code).toBe(-32700);
  expect((await send("INR", "₹\u2028…")).result.isError).toBe(false);
  expect(deployment.target.releases.map(({ body }) => body.transaction.parameters.currency)).toEqual(["₹\u2028…"]);
  input.end();
  await serving;
});

// Its other scenarios need tools of its own, or resources, prompts, logging or sessions.
test.each(["server-initialize", "ping", "tools-list", "dns-rebinding-protection"])(
  "the official conformance suite passes %s",
  async (scenario) => {
    const deployment = await startDeployment();
    const proxy = await startProxy(deployment.url, [], { authorization: `Bearer ${deployment.agent.apiKey}` });
    deployment.gateway.publicUrl = proxy.url;
    const suite = join(root, "node_modules/@modelcontextprotocol/conformance/dist/index.js");
    const args = [suite, "server", "--url", `${proxy.url}/mcp`, "--scenario", scenario];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: deployment.dir });
    expect(stdout).toMatch(/Passed: ([1-9])\/\1, 0 failed/);
  },
);
