/** MCP over standard input and output, as a client of a gateway. */
import { createInterface } from "node:readline";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { StdioServerTransport, serveStdio as serveProtocol } from "@modelcontextprotocol/server/stdio";
import type { CounterfoilClient } from "../client/client.js";
import { readMessage } from "./messages.js";
import { type Backend, mcpServer } from "./server.js";

/** Resolves when the input ends. */
export async function serveStdio(
  client: CounterfoilClient,
  input: Readable = process.stdin,
  output: Writable = process.stdout,
): Promise<void> {
  const backend: Backend = {
    actions: async () => (await client.me()).actions,
    execute: (request) => client.execute(request),
    wait: (id, options) => client.wait(id, options),
  };
  const checked = new PassThrough();
  const serving = serveProtocol(() => mcpServer(backend), { transport: new StdioServerTransport(checked, output) });

  // Latin-1 keeps each byte as it came, so that invalid UTF-8 is refused and not replaced.
  for await (const line of createInterface({ input: input.setEncoding("latin1") })) {
    if (line.trim() === "") continue;
    const read = readMessage(Buffer.from(line, "latin1"));
    if ("refusal" in read) output.write(`${JSON.stringify(read.refusal)}\n`);
    else checked.write(`${JSON.stringify(read.message)}\n`);
  }
  await serving.close();
}
