/** Every check on a release or a probe that needs no store. */
import { verify } from "node:crypto";
import { z } from "zod";
import type { Authorization, AuthorizationPayload, Transaction } from "../evidence/documents.js";
import { authenticityFault, type EnvelopeFault, type EnvelopeRules, envelopeFault } from "../evidence/envelope.js";
import { decodeBase64 } from "../evidence/format.js";
import type { KeyFinder } from "./keys.js";
import { Refusal } from "./refusal.js";

const authorization = z.strictObject({
  payload: z.object({ nonce: z.string(), businessTransactionId: z.string() }),
  signature: z.string(),
  keyId: z.string(),
  algorithm: z.string(),
});
const transaction = z.object({
  businessTransactionId: z.string(),
  action: z.string(),
  target: z.string(),
  parameters: z.object({}),
});
// `reference` is not signed, so nothing here reads it.
const releaseBody = z.object({ authorization, transaction });
const probeBody = z.object({ authorization, businessTransactionId: z.string() });

export interface Release {
  transaction: Transaction;
  authorization: Authorization;
}

/** Each method throws a `Refusal`, or returns what it was given, untouched: a parsed copy might differ from what was signed. */
export class Verifier {
  constructor(
    private readonly findKeys: KeyFinder,
    private readonly actions: string[],
    private readonly maxLifetimeMs: number,
  ) {}

  async release(body: unknown): Promise<Release> {
    if (!releaseBody.safeParse(body).success) throw new Refusal("INVALID_REQUEST");
    const { authorization, transaction } = body as Release;
    await this.check(authorization, (isSignedBy) =>
      envelopeFault(authorization, transaction, { isSignedBy, now: Date.now(), maxLifetimeMs: this.maxLifetimeMs }),
    );
    this.checkAction(transaction.action);
    return { authorization, transaction };
  }

  async probe(body: unknown): Promise<AuthorizationPayload> {
    if (!probeBody.safeParse(body).success) throw new Refusal("INVALID_REQUEST");
    const { authorization, businessTransactionId } = body as {
      authorization: Authorization;
      businessTransactionId: string;
    };
    await this.check(authorization, (isSignedBy) => authenticityFault(authorization, isSignedBy));
    const { payload } = authorization;
    if (payload.businessTransactionId !== businessTransactionId) throw new Refusal("CONTENT_MISMATCH");
    // A probe that came to the wrong service must not be told NOT_EXECUTED: the right one may have done the work.
    if (payload.grantedCapability !== undefined) this.checkAction(payload.grantedCapability);
    return payload;
  }

  private async check(
    { keyId }: Authorization,
    findFault: (isSignedBy: EnvelopeRules["isSignedBy"]) => EnvelopeFault | undefined,
  ): Promise<void> {
    const keys = await this.findKeys(keyId);
    let fault: EnvelopeFault | undefined;
    try {
      fault = findFault((_, message, signature) =>
        keys.some((key) => verify(null, message, key, decodeBase64(signature, "the signature"))),
      );
    } catch {
      // Something in it has no canonical form, so it is not what the gateway sent.
      throw new Refusal("INVALID_REQUEST");
    }
    if (fault) throw new Refusal(fault);
  }

  private checkAction(action: string): void {
    if (!this.actions.includes(action)) throw new Refusal("CAPABILITY_MISMATCH");
  }
}
