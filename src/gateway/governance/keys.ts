/** The signing keys. An id never changes its key, and each new key is vouched for by the one before. */
import { GatewayError } from "../../api/errors.js";
import type { KeyView } from "../../api/views.js";
import { sha256 } from "../../evidence/canonical.js";
import type { Author } from "../../evidence/documents.js";
import type { Context } from "../context.js";
import type { Signer, SigningKey } from "../ports/signer.js";
import { type KeyInUse, READINESS_MESSAGE } from "../transactions/notary.js";
import { refused } from "./changes.js";
import type { Act } from "./history.js";
import type { GovernanceState } from "./state.js";

const FIRST_KEY_ID = "default";

export interface Rotation {
  tenant?: string;
  /** Where the outgoing key lives, when the deployment moves to another signer. */
  previousSigner?: Signer;
  /** The outgoing key cannot sign any more. The new one vouches for itself, and auditors must be given it. */
  lost?: boolean;
}

/** Registers the deployment's first key, and that of each tenant that has a signer and no key yet. */
export async function ensureKeys(context: Context, author: Author): Promise<void> {
  const { governance, signer, tenantSigners } = context;
  if (!governance.state.signingKey()) {
    const first = { ...(await signer.currentKey()), keyId: FIRST_KEY_ID, signer };
    await governance.record(author, (state) => (state.signingKey() ? [] : [added(first)]), { signWith: first });
  }
  for (const [tenant, tenantSigner] of tenantSigners) {
    if (governance.state.signingKey(tenant)) continue;
    const key = named(await tenantSigner.currentKey(), tenantSigner);
    await governance.record(author, (state) => (state.signingKey(tenant) ? [] : [added(unused(state, key), tenant)]));
  }
}

export async function rotateKey(context: Context, author: Author, rotation: Rotation = {}): Promise<KeyView> {
  const { governance, notary } = context;
  const { tenant, previousSigner, lost } = rotation;
  const signer = tenant === undefined ? context.signer : context.tenantSigners.get(tenant);
  if (!signer) throw refused(`The tenant ${tenant} has no signer of its own.`);

  await governance.refresh();
  const inUse = notary.keyFor();
  const outgoing = { ...inUse, signer: previousSigner ?? inUse.signer };
  const vouchesForItself = lost && tenant === undefined;
  // Asked first, because making a key cannot be undone.
  if (!vouchesForItself) {
    const advice =
      "If `signer` has changed, name the old configuration with --previous-config. If the key is gone, use --lost.";
    await requireSigns(
      context,
      outgoing,
      `The key ${outgoing.keyId} cannot sign for its successor, so no key was made. ${advice}`,
    );
  }
  const key = named(await signer.nextKey(), signer);
  // Once it is recorded every node signs with it, so it must be known to work.
  await requireSigns(context, key, "The new key cannot sign, so the old one stays in use.");
  await governance.record(
    author,
    (state) => {
      if (state.signingKey()?.keyId !== outgoing.keyId) throw refused("Someone else has just rotated the key.");
      return [added(unused(state, key), tenant)];
    },
    { signWith: vouchesForItself ? key : outgoing },
  );
  return listKeys(context).find(({ keyId }) => keyId === key.keyId) as KeyView;
}

export function revokeKey({ governance }: Context, keyId: string, author: Author): Promise<void> {
  const decide = (state: GovernanceState): Act[] => {
    const key = state.keys.get(keyId);
    if (!key) throw refused(`There is no key ${keyId}.`);
    if (state.signingKey(key.tenant) === key)
      throw refused(`The key ${keyId} is in use. Rotate first, then revoke it.`);
    return key.revoked ? [] : [{ kind: "key", change: "REVOKED", keyId, pem: key.pem, tenant: key.tenant }];
  };
  return governance.record(author, decide, { urgent: true });
}

export function listKeys({ governance: { state } }: Context): KeyView[] {
  return [...state.keys.values()].map((key) => {
    const { keyId, pem, tenant, createdAt, revoked } = key;
    const status = revoked ? "REVOKED" : state.signingKey(tenant) === key ? "ACTIVE" : "RETIRED";
    return { keyId, algorithm: "ed25519", pem, status, tenant, createdAt };
  });
}

async function requireSigns({ notary }: Context, key: KeyInUse, otherwise: string): Promise<void> {
  await notary.signBytes(READINESS_MESSAGE, key, true).catch(({ cause }: Error) => {
    throw new GatewayError("SIGNING_UNAVAILABLE", otherwise, { cause });
  });
}

function named(key: SigningKey, signer: Signer): KeyInUse {
  return { ...key, keyId: `key-${sha256(key.pem).slice(0, 16)}`, signer };
}

function unused(state: GovernanceState, key: KeyInUse): KeyInUse {
  const known = state.keys.values().find(({ pem }) => pem === key.pem);
  if (!known) return key;
  throw refused(`The signer offers the key that is already known as ${known.keyId}. Point it at a new key first.`);
}

function added({ keyId, pem, handle }: KeyInUse, tenant?: string): Act {
  return { kind: "key", change: "ADDED", keyId, pem, tenant, attachment: { handle } };
}
