/** A real `vault server -dev` on loopback, with the Transit engine. It keeps everything in memory and a temporary folder. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram } from "./needs.ts";

export const vaultProgram = findProgram("vault");

/** Vault takes port 0 but does not say what it got. */
async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function launch(home, token, attemptsLeft = 3) {
  const address = `127.0.0.1:${await freePort()}`;
  const flags = ["-dev", "-dev-no-store-token", `-dev-root-token-id=${token}`, `-dev-listen-address=${address}`];
  const child = spawn(vaultProgram, ["server", ...flags, "-config=vault.hcl", "-log-level=error"], {
    cwd: home,
    env: { HOME: home, PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true" },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(child, "close").then(() => void process.off("exit", kill));
  let output = "";
  const ready = new Promise((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
        if (output.includes("Root Token:")) resolve(true);
      });
    }
  });
  if (await Promise.race([ready, closed])) return { url: `http://${address}`, kill, closed };
  // Something else may have taken the port in between.
  if (attemptsLeft > 1) return launch(home, token, attemptsLeft - 1);
  throw new Error(`Vault did not start:\n${output}`);
}

export async function startVault() {
  const home = await mkdtemp(join(tmpdir(), "counterfoil-vault-"));
  await writeFile(join(home, "vault.hcl"), "disable_clustering = true\n");
  const token = `root-${randomUUID()}`;
  const { url, kill, closed } = await launch(home, token);

  /** POSTs to Vault's API as root. */
  async function call(path, body = {}) {
    const options = { method: "POST", headers: { "x-vault-token": token }, body: JSON.stringify(body) };
    const response = await fetch(`${url}/v1/${path}`, options);
    const text = await response.text();
    if (!response.ok) throw new Error(`Vault answered ${response.status} to ${path}: ${text}`);
    return text && JSON.parse(text);
  }
  await call("sys/mounts/transit", { type: "transit" });

  return {
    url,
    token,
    call,
    /** Makes a Transit key, and returns the signer's settings as a configuration file gives them. */
    async createKey(options = {}) {
      const key = `key-${randomUUID()}`;
      await call(`transit/keys/${key}`, { type: "ed25519", ...options });
      return { type: "vault", url, token, key };
    },
    async stop() {
      kill();
      await closed;
      await rm(home, { recursive: true, force: true });
    },
  };
}
