import type { ErrorCode } from "../api/errors.js";

/** The gateway's codes, and two for when it gave no answer. */
export type ClientErrorCode = ErrorCode | "GATEWAY_UNREACHABLE" | "ANSWER_LOST";

export interface ErrorFacts {
  code: ClientErrorCode;
  nextStep: string;
  status?: number;
  requestId?: string;
  businessTransactionId?: string;
  busyWith?: string;
  cause?: unknown;
}

/** A call that got no answer about a transaction. A refusal or a failure is an `Outcome`, and is not thrown. */
export class CounterfoilError extends Error {
  override name = this.constructor.name;
  readonly code: ClientErrorCode;
  /** A sentence that an agent can act on. */
  readonly nextStep: string;
  /** The HTTP status, if the gateway answered. */
  readonly status?: number;
  /** Finds the request in the gateway's log. */
  readonly requestId?: string;
  readonly businessTransactionId?: string;
  /** For TARGET_BUSY: the earlier transaction, if this caller may read it. */
  readonly busyWith?: string;

  constructor(message: string, facts: ErrorFacts) {
    super(message, facts.cause === undefined ? undefined : { cause: facts.cause });
    this.code = facts.code;
    this.nextStep = facts.nextStep;
    this.status = facts.status;
    this.requestId = facts.requestId;
    this.businessTransactionId = facts.businessTransactionId;
    this.busyWith = facts.busyWith;
  }
}

/** 400 and 413, or a value that the client would not send. */
export class ValidationError extends CounterfoilError {}
/** 401 */
export class AuthenticationError extends CounterfoilError {}
/** 403 */
export class AuthorizationError extends CounterfoilError {}
/** 404 */
export class NotFoundError extends CounterfoilError {}
/** 409 and 422 */
export class ConflictError extends CounterfoilError {}
/** 429 */
export class RateLimitError extends CounterfoilError {}
/** 500 and 503 */
export class InternalServerError extends CounterfoilError {}
/** The gateway could not be reached, and the call changed nothing. */
export class NetworkError extends CounterfoilError {}
/** The request may have taken effect, and its answer was lost. This is not a failure. */
export class OutcomeUnknownError extends CounterfoilError {}

const BY_STATUS: Record<number, typeof CounterfoilError> = {
  401: AuthenticationError,
  403: AuthorizationError,
  404: NotFoundError,
  409: ConflictError,
  422: ConflictError,
  429: RateLimitError,
};

export function errorClassFor(status: number): typeof CounterfoilError {
  return BY_STATUS[status] ?? (status >= 500 ? InternalServerError : ValidationError);
}

export function invalid(message: string): ValidationError {
  return new ValidationError(message, { code: "INVALID_REQUEST", nextStep: "Nothing was sent. Correct it." });
}

export function within(option: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && value >= least && value <= most) return value;
  throw invalid(`${option} must be a number from ${least} to ${most}.`);
}

/** The gateway's other errors prove that the request released nothing. */
export function leavesDoubt(code: ErrorCode): boolean {
  return code === "INTERNAL_ERROR" || code === "STORE_UNAVAILABLE";
}
