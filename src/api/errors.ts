const RETRY = "This request released nothing. Send it again shortly, with the same businessTransactionId.";
const FINAL = "Nothing was executed. Do not send it again in other words or smaller parts; tell the user why.";
const ASK_AGAIN = "Nothing was executed. If it is still wanted, ask again under a new businessTransactionId.";

/** Every error code, with its HTTP status and a sentence that an agent can act on. Messages may improve; codes stay. */
export const ERRORS = {
  INVALID_REQUEST: [400, "This request released nothing. Correct it and send it again."],
  UNAUTHENTICATED: [401, "Send a valid API key as Authorization: Bearer KEY."],
  REQUEST_TOO_LARGE: [413, "This request released nothing. Make it smaller and send it again."],
  RATE_LIMITED: [429, RETRY],
  CAPABILITY_NOT_ALLOWED: [403, "This request released nothing. Ask an operator to grant the action."],
  POLICY_DENIED: [403, FINAL],
  LIMIT_EXCEEDED: [403, FINAL],
  APPROVAL_REJECTED: [403, FINAL],
  APPROVAL_EXPIRED: [403, ASK_AGAIN],
  APPROVAL_STALE: [403, ASK_AGAIN],
  APPROVAL_WITHDRAWN: [403, ASK_AGAIN],
  DUPLICATE_SUSPECTED: [
    409,
    "This request was not executed, because an earlier one covers this target. Only if a second action is truly " +
      "meant, use a new businessTransactionId and name the earlier one in repeatOf.",
  ],
  TARGET_BUSY: [
    409,
    "This request released nothing. An earlier one on this target may have gone through: wait until it is settled.",
  ],
  TRANSACTION_ID_REUSED: [
    422,
    "This request released nothing. To retry, send the original content; for another action, use a new id.",
  ],
  EXECUTION_FAILED: [424, "The target said no. Once the cause is fixed, ask again under a new businessTransactionId."],
  NOT_EXECUTED: [424, ASK_AGAIN],
  EXECUTION_RECORD_INCOMPLETE: [
    500,
    "The target answered, as executionStatus says, and the signed record will follow. Do not send it under a new id.",
  ],
  EXECUTION_OUTCOME_UNKNOWN: [
    502,
    "It may have gone through. Do not send it under a new id, and do not report it as failed. " +
      "Read this transaction later: the gateway or an operator will find out.",
  ],
  SIGNING_UNAVAILABLE: [503, RETRY],
  EXECUTION_INTENT_UNAVAILABLE: [503, RETRY],
  SIGNAL_UNAVAILABLE: [503, RETRY],
  CONNECTOR_UNAVAILABLE: [503, RETRY],
  PAUSED: [503, "This request released nothing. Send it again, with the same businessTransactionId, after the pause."],
  OVERLOADED: [503, RETRY],
  STORE_UNAVAILABLE: [503, "Send the same request again shortly."],
  INTERNAL_ERROR: [
    500,
    "Send the same request again, with the same id. If it persists, give an operator the request id.",
  ],

  NOT_FOUND: [404, "Check the address."],
  TRANSACTION_NOT_FOUND: [404, "Check the id, and that this key may read it."],
  TRUST_RECORD_NOT_FOUND: [404, "Read the transaction to see where it stands."],
  EXECUTION_INTENT_NOT_FOUND: [404, "Read the transaction: one that was refused or awaits approval has no intent."],
  NON_HUMAN_CALLER_DENIED: [403, "Use the key of a person."],
  FORBIDDEN: [403, "Ask someone who may do this."],
  EXECUTION_INTENT_RESULT_NOT_RECORDED: [409, "Check at the target what happened, then resolve the intent."],
  EXECUTION_INTENT_RESOLUTION_INVALID: [400, "Send a resolution of EXECUTED or NOT_EXECUTED, and a note."],
  EXECUTION_INTENT_NOT_RESOLVABLE: [409, "Nothing was changed. Read the intent to see where it stands."],
  APPROVAL_INVALID: [403, "Nothing was changed, and the request goes on waiting."],
  WRONG_STATE: [409, "Nothing was changed. Read it again to see where it stands."],
  CHANGE_REFUSED: [409, "Nothing was changed."],
} as const satisfies Record<string, readonly [httpStatus: number, nextStep: string]>;

export type ErrorCode = keyof typeof ERRORS;

export function httpStatusOf(code: ErrorCode): number {
  return ERRORS[code][0];
}

export function nextStepFor(code: ErrorCode): string {
  return ERRORS[code][1];
}

/** A request that the gateway turns away. Its message and details are fit for the caller; its cause is not. */
export class GatewayError extends Error {
  override name = "GatewayError";
  readonly code: ErrorCode;
  readonly details: Record<string, string | undefined>;

  constructor(code: ErrorCode, message: string, options: { cause?: unknown; details?: GatewayError["details"] } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.details = options.details ?? {};
  }

  toJSON(): { error: string; code: ErrorCode; nextStep: string } {
    return { ...this.details, error: this.message, code: this.code, nextStep: nextStepFor(this.code) };
  }
}

/** Anything that was not thrown for the caller is a bug, and the caller learns nothing of it. */
export function asGatewayError(error: unknown): GatewayError {
  if (error instanceof GatewayError) return error;
  return new GatewayError("INTERNAL_ERROR", "Something went wrong inside the gateway.", { cause: error });
}

/** What the log says of an error that has a cause. Only a bug's stack is worth keeping. */
export function failureFields({ code, cause }: GatewayError): { code: ErrorCode; reason: string; stack?: string } {
  return { code, reason: messageOf(cause), stack: code === "INTERNAL_ERROR" ? (cause as Error).stack : undefined };
}

export function storeUnavailable(cause: unknown): never {
  if (cause instanceof GatewayError) throw cause;
  throw new GatewayError("STORE_UNAVAILABLE", "The gateway cannot reach its database just now.", { cause });
}

/** For the log: what lies behind a message that was worded for a caller. */
export function causeOf(error: unknown): string {
  return messageOf((error as Error).cause ?? error);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
