/** A real `vault server -dev` on loopback, with the Transit engine. It keeps everything in memory and a temporary folder. */
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findProgram } from "./needs.ts";
import { freePort, supervise } from "./postgres.ts";

export const vaultProgram = findProgram("vault");

export async function startVault() {
  const home = await mkdtemp(join(tmpdir(), "counterfoil-vault-"));
  await writeFile(join(home, "vault.hcl"), "disable_clustering = true\n");
  const token = `root-${randomUUID()}`;
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}`;
  const flags = ["-dev", "-dev-no-store-token", `-dev-root-token-id=${token}`, `-dev-listen-address=${address}`];
  const server = spawn(vaultProgram, ["server", ...flags, "-config=vault.hcl", "-log-level=error"], {
    cwd: home,
    env: { HOME: home, PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: "true" },
  });
  const kill = await supervise(server, "Root Token:", "SIGKILL");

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
      await kill();
      await rm(home, { recursive: true, force: true });
    },
  };
}
