import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { environmentOf, root } from "../client/support.js";

const readJson = (path) => JSON.parse(readFileSync(join(root, path), "utf8"));

export const desktop = readJson("examples/agents/desktop-mcp.json");

export const transports = {
  HTTP: ({ url }, { apiKey }) =>
    new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
      requestInit: { headers: { authorization: `Bearer ${apiKey}` } },
    }),
  /** As the example for desktop clients starts it. */
  stdio(deployment, caller) {
    const { command, args } = desktop.mcpServers.counterfoil;
    const program = join(root, readJson("package.json").bin[basename(command)]);
    const env = environmentOf(deployment, caller);
    return new StdioClientTransport({ command: process.execPath, args: [program, ...args], env });
  },
};

export async function connect(transport, version) {
  const options = version.startsWith("2025")
    ? { supportedProtocolVersions: [version], versionNegotiation: { mode: "legacy" } }
    : { versionNegotiation: { mode: { pin: version } } };
  const client = new Client({ name: "test", version: "1.0.0" }, options);
  onTestFinished(() => client.close());
  await client.connect(transport);
  return client;
}
