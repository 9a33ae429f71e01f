/** Looks at everything that a node depends on. It writes nothing, makes no key and sends no request to a target. */
import { once } from "node:events";
import { existsSync } from "node:fs";
import { access, constants } from "node:fs/promises";
import { connect, isIP } from "node:net";
import { dirname } from "node:path";
import { connect as connectTls } from "node:tls";
import { loadConfig } from "../config/load.js";
import { readTls } from "../config/tls.js";
import type { Config } from "../config/types.js";
import { hashOf } from "../evidence/canonical.js";
import { counted } from "../evidence/format.js";
import { GovernanceState } from "../gateway/governance/state.js";
import type { SigningKey } from "../gateway/ports/signer.js";
import { READINESS_MESSAGE } from "../gateway/transactions/notary.js";
import { memoryIn } from "../runtime/node-memory.js";
import { openSigner, verifySignature } from "../signers/index.js";
import type { SignerSettings } from "../signers/settings.js";
import { openStore } from "../store/index.js";
import { openGateway } from "../wiring.js";
import { SILENT } from "./database.js";
import { type ConfigOption, configFile } from "./program.js";
import { EXIT_FAILED, explain, print } from "./terminal.js";

const CONNECT_TIMEOUT_MS = 3000;

/** A check says what it found, or what deserves a look. One that fails throws. */
type Finding = string | { note: string };

export async function doctor(options: ConfigOption): Promise<void> {
  const config = await loadConfig(configFile(options));
  let failures = 0;
  async function check(subject: string, finding: Finding | Promise<Finding>): Promise<boolean> {
    try {
      const found = await finding;
      print(typeof found === "string" ? `ok    ${subject}: ${found}` : `note  ${subject}: ${found.note}`);
      return true;
    } catch (error) {
      print(`FAIL  ${subject}: ${explain(error).join(" ")}`);
      failures++;
      return false;
    }
  }

  await check("configuration", `${config.origin}, ${counted(Object.keys(config.definition.actions).length, "action")}`);
  if (config.server.tls) await check("TLS", checkCertificate(config.server.tls));
  await check("stateDir", checkWritable(config.stateDir));
  const state = new GovernanceState();
  if (await check("database", readGovernance(config, state))) {
    await check("history", checkHistory(config, state));
    await check("policies", checkRevision(config, state));
    await check("signer", checkSigner(config.signer, state.signingKey()));
    for (const [tenant, { signer }] of Object.entries(config.tenants)) {
      if (signer) await check(`signer of ${tenant}`, checkSigner(signer, state.signingKey(tenant)));
    }
  }
  await Promise.all(addressesIn(config).map(([subject, url]) => check(subject, reach(new URL(url)))));

  print(failures > 0 ? `${counted(failures, "check")} failed.` : "No check failed.");
  if (failures > 0) process.exitCode = EXIT_FAILED;
}

async function checkCertificate(files: { cert: string; key: string }): Promise<Finding> {
  const { validUntil } = await readTls(files);
  if (validUntil < new Date()) throw new Error(`The certificate expired at ${validUntil.toISOString()}.`);
  return `the certificate and its key belong together, until ${validUntil.toISOString()}`;
}

async function checkWritable(folder: string): Promise<Finding> {
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  await access(nearest, constants.W_OK).catch(() => Promise.reject(new Error(`This user cannot write to ${nearest}.`)));
  return "this user can write there";
}

async function readGovernance({ database, origin }: Config, state: GovernanceState): Promise<Finding> {
  if (database.type === "sqlite" && !existsSync(database.path)) {
    return { note: `${database.path} does not exist yet. \`counterfoil serve\` creates it.` };
  }
  const store = await openStore(database);
  try {
    await store.check();
    for (const entry of (await store.governance.read(0)).entries) state.apply(entry);
  } finally {
    await store.close();
  }
  if ((state.origin ?? origin) !== origin) throw new Error(`It belongs to ${state.origin}, not ${origin}.`);
  return "reachable, durable, and on this release's schema";
}

async function checkHistory(config: Config, state: GovernanceState): Promise<Finding> {
  if (!(await memoryIn(config.stateDir).read())) return "this node has seen none yet";
  if (!state.signingKey()) throw new Error(`The database is empty, but ${config.stateDir} remembers a history.`);

  // Opening would register a new tenant's key, and closing would extend the log.
  const refuse = (): Promise<never> => Promise.reject(new Error("doctor does not write"));
  const { gateway, close } = await openGateway(config, SILENT, (ports) => ({
    ...ports,
    tenantSigners: new Map(),
    store: { ...ports.store, log: { ...ports.store.log, append: refuse, saveCheckpoint: refuse } },
  }));
  const { restoredBackup } = gateway.pause.read();
  await close();
  if (restoredBackup) throw new Error(restoredBackup);
  return "the database holds all that this node has seen";
}

function checkRevision({ definition }: Config, { revision, stagedRevision, pauses }: GovernanceState): Finding {
  const hash = hashOf(definition);
  if (!revision) return { note: "None is in force yet. `counterfoil serve` applies the files." };
  if (hash === stagedRevision?.hash) return { note: "The files wait for admins. See `counterfoil changes list`." };
  if (hash !== revision.hash) return { note: "The files are not those in force. See `counterfoil apply --dry-run`." };
  const paused = [...pauses.values()].map(({ action }) => action ?? "all actions");
  return paused.length > 0
    ? { note: `The files are in force. Paused: ${paused.join(", ")}.` }
    : "the files are in force";
}

async function checkSigner(settings: SignerSettings, inUse?: SigningKey & { keyId: string }): Promise<Finding> {
  if (!inUse && settings.type === "local") {
    return { note: `No key is in use yet. \`counterfoil serve\` takes or makes one in ${settings.dir}.` };
  }
  const signer = await openSigner(settings);
  try {
    const key = inUse ?? (await signer.currentKey());
    if (!verifySignature(key.pem, READINESS_MESSAGE, await signer.sign(key, READINESS_MESSAGE)))
      throw new Error("It signs with another key.");
    return `${settings.type} signs with ${inUse ? `the key ${inUse.keyId}` : "a key that is not in use yet"}`;
  } finally {
    await signer.close();
  }
}

function addressesIn({ connectors, sources, webhooks }: Config): (readonly [subject: string, url: string])[] {
  return [
    ...Object.entries(connectors).flatMap(([name, connector]) => [
      [`connector ${name}`, connector.type === "http" ? connector.url : connector.baseUrl] as const,
      ...(connector.type === "http" && connector.probeUrl ? [[`probe of ${name}`, connector.probeUrl] as const] : []),
    ]),
    ...Object.entries(sources).map(([name, { url }]) => [`source ${name}`, url] as const),
    ...webhooks.map(({ url }, index) => [`webhook ${index + 1}`, url] as const),
  ];
}

/** Names only the host and port, because the rest of an address may be a secret. */
async function reach(url: URL): Promise<Finding> {
  const secure = url.protocol === "https:";
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = Number(url.port || (secure ? 443 : 80));
  const socket = secure
    ? connectTls({ host, port, servername: isIP(host) ? undefined : host })
    : connect({ host, port });
  try {
    await once(socket, secure ? "secureConnect" : "connect", { signal: AbortSignal.timeout(CONNECT_TIMEOUT_MS) });
    return `${url.host} accepts connections`;
  } catch (error) {
    const { name, code, message } = error as NodeJS.ErrnoException;
    const why = name === "AbortError" ? `no answer in ${CONNECT_TIMEOUT_MS / 1000}s` : (code ?? message);
    throw new Error(`Cannot connect to ${url.host} (${why}).`);
  } finally {
    socket.destroy();
  }
}
