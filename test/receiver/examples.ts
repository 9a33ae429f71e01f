import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished } from "vitest";

const root = join(import.meta.dirname, "../..");

export const examples = join(root, "examples/receiver");

/** Runs Node until the test ends, and waits for its first line. */
export async function startNode(args, options = {}) {
  const child = spawn(process.execPath, args, options);
  let complaints = "";
  child.stderr.on("data", (chunk) => {
    complaints += chunk;
  });
  const closed = once(child, "close");
  async function kill() {
    child.kill("SIGKILL");
    await closed;
  }
  onTestFinished(kill);
  const [line] = await Promise.race([once(child.stdout, "data"), closed]);
  if (!Buffer.isBuffer(line)) throw new Error(`It ended early:\n${complaints}`);
  return { firstLine: line.toString().trim(), kill };
}

export async function startExample(name, folder, gatewayUrl) {
  const env = { ...process.env, COUNTERFOIL_URL: gatewayUrl, PORT: "0" };
  return (await startNode([join(examples, name)], { cwd: folder, env })).firstLine.replace("Listening on ", "");
}
