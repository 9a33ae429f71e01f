import { loadConfig } from "../config/load.js";
import { openSigner } from "../signers/index.js";
import { onDatabase } from "./database.js";
import type { ConfigOption } from "./program.js";
import { type JsonOption, print, printList, tell } from "./terminal.js";

interface RotateOptions extends ConfigOption {
  tenant?: string;
  previousConfig?: string;
  lost?: boolean;
}

export function list(options: ConfigOption & JsonOption): Promise<void> {
  return onDatabase(options, async (gateway) =>
    printList(gateway.keys.list(), options, "There are no keys.", {
      KEY: ({ keyId }) => keyId,
      STATUS: ({ status }) => status,
      TENANT: ({ tenant }) => tenant,
      CREATED: ({ createdAt }) => createdAt,
    }),
  );
}

export function show(wanted: string | undefined, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway) => {
    const key = gateway.keys
      .list()
      .find(({ keyId, status, tenant }) => (wanted === undefined ? status === "ACTIVE" && !tenant : keyId === wanted));
    if (!key) throw new Error(`There is no key ${wanted}.`);
    print(key.pem.trim().split("\n"));
    if (key.status === "REVOKED") tell("Warning: this key is revoked.");
  });
}

export async function rotate(options: RotateOptions): Promise<void> {
  const { tenant, previousConfig, lost } = options;
  const previousSigner =
    previousConfig === undefined ? undefined : await openSigner((await loadConfig(previousConfig)).signer);
  await onDatabase(options, async (gateway, author) => {
    const { keyId } = await gateway.keys.rotate(author, { tenant, previousSigner, lost });
    print(keyId);
    tell(`${tenant === undefined ? "The deployment" : `The tenant ${tenant}`} now signs with ${keyId}.`);
    if (previousSigner) tell("Restart each node: until then it cannot sign.");
    if (lost) tell(`Nothing links it to the old key. Give auditors the output of: counterfoil keys show ${keyId}`);
  }).finally(() => previousSigner?.close());
}

export function revoke(keyId: string, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) => {
    await gateway.keys.revoke(keyId, author);
    tell(`Revoked ${keyId}. What it signed until now still passes an audit.`);
  });
}
