import { GatewayError, messageOf } from "../../api/errors.js";
import type { EnvelopeRules } from "../../evidence/envelope.js";
import { type Draft, type Signature, signedBytes } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { Key } from "../governance/state.js";
import type { SignatureCheck, Signer } from "../ports/signer.js";
import { Batcher } from "../timing/batcher.js";
import { iso } from "../timing/database-time.js";

/** Signed only to see that a key works. No document has these bytes. */
export const READINESS_MESSAGE = Buffer.from("counterfoil/readiness/v1\n");

export type KeyInUse = Pick<Key, "keyId" | "pem" | "handle"> & { signer: Signer };

/** Signs documents with the right key, and believes no remote signer unchecked. */
export class Notary {
  readonly #context: Context;
  readonly #checks: Batcher<SignatureCheck, boolean>;

  constructor(context: Context) {
    this.#context = context;
    this.#checks = new Batcher(context.clock, (checks) => context.verifier.verifyAll(checks));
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

  /** Verifies an authorization against the public key, off this thread. What it returns vouches for that one alone. */
  async verifyAside({ text, signature }: Draft): Promise<EnvelopeRules["isSignedBy"]> {
    const { governance, logger, verifySignature } = this.#context;
    const { keyId, value } = signature as Signature;
    const pem = governance.state.keys.get(keyId)?.pem;
    if (!pem) return () => false;
    const genuine = await this.#checks.add([pem, text, value]).catch((error) => {
      // The intent may be stored already, and a broken thread says nothing about its signature.
      logger.error({ reason: messageOf(error) }, "verifier_failed");
      return verifySignature(pem, Buffer.from(text), Buffer.from(value, "base64"));
    });
    return (claimedKeyId, message, claimed) =>
      genuine &&
      claimedKeyId === keyId &&
      claimed === value &&
      message.toString() === text &&
      !governance.state.keys.get(keyId)?.revoked;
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
