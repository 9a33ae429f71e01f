import { GatewayError } from "../../api/errors.js";
import type { Authorization, Transaction } from "../../evidence/documents.js";
import { type EnvelopeFault, envelopeFault } from "../../evidence/envelope.js";
import { type Draft, signedBytes } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { Key } from "../governance/state.js";
import type { Signer } from "../ports/signer.js";
import { iso } from "../timing/database-time.js";

/** Signed only to see that a key works. No document has these bytes. */
export const READINESS_MESSAGE = Buffer.from("counterfoil/readiness/v1\n");

export type KeyInUse = Pick<Key, "keyId" | "pem" | "handle"> & { signer: Signer };

/** Signs documents with the right key, and believes no remote signer unchecked. */
export class Notary {
  readonly #context: Context;

  constructor(context: Context) {
    this.#context = context;
  }

  /** A tenant with no signer of its own uses the deployment's. */
  keyFor(tenant?: string | null): KeyInUse {
    const { governance, signer, tenantSigners } = this.#context;
    const tenantSigner = tenant ? tenantSigners.get(tenant) : undefined;
    const tenantKey = tenantSigner && governance.state.signingKey(tenant ?? undefined);
    const key = tenantKey ?? governance.state.signingKey();
    if (!key) throw unavailable(new Error("the deployment has no signing key yet"));
    return { keyId: key.keyId, pem: key.pem, handle: key.handle, signer: tenantKey ? tenantSigner : signer };
  }

  async sign<D extends Draft>(document: D, key: KeyInUse): Promise<D> {
    const value = (await this.signBytes(signedBytes(document), key)).toString("base64");
    const signedAt = iso(this.#context.time.now());
    return { ...document, signature: { algorithm: "ed25519", keyId: key.keyId, value, signedAt } };
  }

  async signBytes(message: Buffer, key: KeyInUse, verify = key.signer.remote): Promise<Buffer> {
    try {
      const signature = await key.signer.sign(key, message);
      if (!verify || this.#context.verifySignature(key.pem, message, signature)) return signature;
      throw new Error(`the signer answered with a signature that key ${key.keyId} did not make`);
    } catch (cause) {
      throw unavailable(cause);
    }
  }

  /** Signs side by side, all or none. */
  signAll<D extends Draft>(documents: D[], key: KeyInUse): Promise<D[]> {
    return Promise.all(documents.map((document) => this.sign(document, key)));
  }

  /** Why a receiver would refuse this authorization, if it would. */
  async faultIn(authorization: Authorization, transaction: Transaction): Promise<EnvelopeFault | undefined> {
    const { clock, governance, verifySignature, time, authorizationTtlMs } = this.#context;
    // A commit that was just asked for sets off first, and the check is made while it is awaited.
    await new Promise<void>((resolve) => clock.soon(resolve));
    return envelopeFault(authorization, transaction, {
      isSignedBy(keyId, message, signature) {
        const key = governance.state.keys.get(keyId);
        return !!key && !key.revoked && verifySignature(key.pem, message, Buffer.from(signature, "base64"));
      },
      now: time.now(),
      maxLifetimeMs: authorizationTtlMs,
    });
  }

  /** Proves that this node can sign for these tenants, `undefined` being the deployment itself. */
  async check(tenants = [undefined, ...this.#context.tenantSigners.keys()]): Promise<void> {
    const keys = tenants.map((tenant) => this.keyFor(tenant));
    await Promise.all(keys.map((key) => this.signBytes(READINESS_MESSAGE, key, true)));
  }
}

function unavailable(cause: unknown): GatewayError {
  return new GatewayError(
    "SIGNING_UNAVAILABLE",
    "The gateway cannot sign just now. Nothing was executed by this request.",
    { cause },
  );
}
