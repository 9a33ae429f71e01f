// Each feature through each interface that users call, one call at a time.
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Pool } from "undici";
import { CounterfoilClient } from "../../dist/client/index.js";
import { CLI, refund, startCounterfoil } from "../lib/counterfoil.mjs";
import { medianMs, mediansMs, run, warm } from "../lib/load.mjs";
import { afterMeasure, startTarget } from "../lib/processes.mjs";

const CALLS = 500;
const SIZES = [1_000, 10_000, 100_000, 1_000_000];

/** A bare HTTP client, which fails unless the answer has the expected status. */
function poster({ url, apiKey }) {
  const pool = new Pool(url);
  afterMeasure(() => pool.close());
  return async (path, body, expected = 200, extraHeaders = {}) => {
    const headers = { authorization: `Bearer ${apiKey}`, "content-type": "application/json", ...extraHeaders };
    const response = await pool.request({ method: "POST", path, headers, body: JSON.stringify(body) });
    const text = await response.body.text();
    if (response.statusCode !== expected || text.includes('"isError":true'))
      throw new Error(`${path}: ${text.slice(0, 300)}`);
  };
}

async function addManager(system) {
  const pem = {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  };
  const { publicKey, privateKey } = generateKeyPairSync("ed25519", pem);
  writeFileSync(join(system.dir, "manager.pub"), publicKey);
  const flags = ["--human", "--role", "manager", "--public-key", "manager.pub"];
  return { privateKey, apiKey: await system.command(["callers", "add", "store-manager", ...flags]) };
}

function toolCall(size) {
  const { action: _action, ...rest } = refund(size && { reason: "x".repeat(size) });
  return { name: "shop_refund", arguments: rest };
}

async function mcpClient(transport) {
  const client = new Client({ name: "bench", version: "1.0.0" });
  await client.connect(transport);
  afterMeasure(() => client.close());
  return async (size) => {
    const result = await client.callTool(toolCall(size));
    if (result.isError) throw new Error(JSON.stringify(result));
  };
}

export async function interfaces(report) {
  const system = await startCounterfoil("interfaces", await startTarget());
  await warm([system], 5);
  const { url, apiKey } = system;
  const env = { ...process.env, COUNTERFOIL_URL: url, COUNTERFOIL_API_KEY: apiKey };
  const post = poster(system);
  const agent = new CounterfoilClient({ endpoint: url, apiKey });
  const requestInit = { headers: { authorization: `Bearer ${apiKey}` } };
  const large = () => refund({ reason: "x".repeat(300_000) });

  const accept = { accept: "application/json, text/event-stream", "mcp-protocol-version": "2025-11-25" };
  const ways = {
    HTTP: (size) => post("/execute", size ? large() : refund()),
    "the TypeScript SDK": (size) => agent.execute(size ? large() : refund()),
    "/mcp": (size) =>
      post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params: toolCall(size) }, 200, accept),
    "the official MCP client, over HTTP": await mcpClient(
      new StreamableHTTPClientTransport(new URL("/mcp", url), { requestInit }),
    ),
    "the official MCP client, over stdio": await mcpClient(
      new StdioClientTransport({ command: process.execPath, args: [CLI, "mcp"], env }),
    ),
  };
  const names = Object.keys(ways);
  const callsOf = (size) => names.map((name) => () => ways[name](size));
  await mediansMs(2 * CALLS, callsOf());
  const [smallMs, largeMs] = [await mediansMs(CALLS, callsOf()), await mediansMs(30, callsOf(300_000))];
  for (const [index, name] of names.entries()) {
    report.figure(`An action through ${name}`, smallMs[index], "ms");
    report.figure("… with 300 kB of parameters", largeMs[index], "ms");
  }
  report.atMost("Median of a call over /mcp, against /execute", smallMs[names.indexOf("/mcp")] / smallMs[0], 2.5, "×");

  const python = { ...env, PYTHONPATH: join(import.meta.dirname, "../../python/src") };
  const { stdout } = await run("python3", [join(import.meta.dirname, "../lib/sdk.py")], { env: python });
  const [pythonSmall, pythonLarge] = JSON.parse(stdout);
  report.figure("An action through the Python SDK", pythonSmall, "ms");
  report.figure("… with 300 kB of parameters", pythonLarge, "ms");
  await features(report, system, agent);
}

async function features(report, system, agent) {
  const { apiKey, privateKey } = await addManager(system);
  const manager = new CounterfoilClient({ endpoint: system.url, apiKey });
  const done = Array.from({ length: CALLS }, () => refund());
  const waiting = Array.from({ length: CALLS }, () => refund({ amount: 780_000 }));
  const idOf = (requests, index) => requests[index].businessTransactionId;
  for (const request of done) await agent.execute(request);

  const calls = {
    "A signed refusal": () => agent.execute(refund({ amount: 9_000_000 })),
    "A retry": (index) => agent.execute(done[index]),
    "A twin, refused": (index) => agent.execute({ ...refund(), target: done[index].target }),
    "A dry run": () => agent.dryRun(refund()),
    "A request that waits for approval": (index) => agent.execute(waiting[index]),
    "A page of 50 approvals": () => manager.approvals(),
    "Reading, signing and releasing an approval": async (index) =>
      manager.approve(await manager.approval(idOf(waiting, index)), { privateKey }),
    "A probe, on demand": (index) => manager.probe(idOf(done, index)),
    "A receipt": (index) => agent.receipt(idOf(done, index)),
    "A page of 50 transactions": () => agent.transactions(),
  };
  for (const [name, call] of Object.entries(calls)) report.figure(name, await medianMs(CALLS, call), "ms");

  const env = { COUNTERFOIL_URL: system.url, COUNTERFOIL_API_KEY: apiKey };
  for (const command of ["intents list", "callers list", "policy check"]) {
    report.figure(`\`counterfoil ${command}\``, await medianMs(5, () => system.command(command.split(" "), env)), "ms");
  }
}

export async function sizes(report) {
  const post = poster(await startCounterfoil("sizes", await startTarget()));
  await medianMs(2000, () => post("/execute", refund()));
  const times = [];
  for (const size of SIZES) {
    times.push(await medianMs(40, () => post("/execute", refund({ reason: "x".repeat(size) }))));
    report.figure(`An action with ${size / 1000} kB of parameters`, times.at(-1), "ms");
  }
  const steepest = Math.max(...times.slice(1).map((time, index) => time / times[index]));
  report.atMost("Steepest rise in time for 10 times the parameters, from 1 kB to 1 MB", steepest, 10, "×");
}

export async function commands(report) {
  const system = await startCounterfoil("commands", await startTarget());
  const { trustRecord } = await new CounterfoilClient({ endpoint: system.url, apiKey: system.apiKey }).execute(
    refund(),
  );
  writeFileSync(join(system.dir, "record.json"), JSON.stringify(trustRecord));
  writeFileSync(join(system.dir, "key.pem"), await system.command(["keys", "show"]));
  writeFileSync(join(system.dir, "empty.js"), "");
  await system.stop();

  const starts = [["empty.js"], [CLI, "verify", "record.json", "--key", "key.pem"], [CLI, "--help"]];
  const calls = starts.map((args) => () => run(process.execPath, args, { cwd: system.dir }));
  const [bare, verify, help] = await mediansMs(21, calls);
  report.atMost("`counterfoil verify`, against a bare `node` start", verify / bare, 3, "×");
  report.atMost("`counterfoil --help`, against the same", help / bare, 3, "×");
}
