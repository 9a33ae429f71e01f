import type { EnvelopeFault } from "../evidence/envelope.js";

const REFUSALS = {
  INVALID_REQUEST: [400, "The body is not the JSON object that the gateway sends."],
  UNSUPPORTED_VERSION: [401, "The authorization's version is not 1."],
  INVALID_SIGNATURE: [401, "The authorization is not signed by a trusted key."],
  EXPIRED: [401, "The authorization has expired."],
  LIFETIME_TOO_LONG: [401, "The authorization lasts longer than this service's maxLifetimeMs."],
  CONTENT_MISMATCH: [403, "The authorization was given for another transaction."],
  CAPABILITY_MISMATCH: [403, "The authorization is not for an action of this service."],
  REPLAYED: [409, "This authorization or its transaction id was used before. Probe for the outcome."],
  FENCED: [409, "A probe for this transaction came first, so this release can never run."],
  TRANSACTION_ID_REUSED: [409, "This service knows the transaction id with other content."],
  NO_OUTCOME: [500, "The handler gave no outcome. Probe for it."],
  KEYS_UNAVAILABLE: [503, "The gateway's keys could not be fetched."],
  STORE_UNAVAILABLE: [503, "This service could not reach its record of transactions."],
} as const satisfies Record<EnvelopeFault, unknown> & Record<string, readonly [number, string]>;

export type RefusalCode = keyof typeof REFUSALS;

/**
 * Never a 200 and never a `status`. Turning one request away says nothing about the transaction,
 * which an earlier request may have carried out.
 */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly statusCode: number;

  constructor(code: RefusalCode, cause?: unknown) {
    const [statusCode, message] = REFUSALS[code];
    super(message, { cause });
    this.code = code;
    this.statusCode = statusCode;
  }
}
