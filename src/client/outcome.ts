import type { ErrorCode } from "../api/errors.js";
import type { TransactionAnswer } from "../api/views.js";
import { isObject } from "../evidence/format.js";

export type ExecutionStatus = TransactionAnswer["executionStatus"];

interface With<Status extends ExecutionStatus> extends TransactionAnswer {
  executionStatus: Status;
}

interface Explained {
  code: ErrorCode;
  error: string;
  nextStep: string;
}

/** Where a transaction stands. Switch on `executionStatus`. */
export type Outcome =
  | With<"EXECUTED">
  | (With<"PENDING"> & { waitingFor: "APPROVAL" | "TARGET"; nextStep: string })
  | (With<"NOT_EXECUTED"> & Explained)
  | (With<"FAILED"> & Explained)
  | (With<"UNKNOWN"> & Explained);

const IS_SETTLED: Record<ExecutionStatus, boolean> = {
  EXECUTED: true,
  FAILED: true,
  NOT_EXECUTED: true,
  PENDING: false,
  UNKNOWN: false,
};

export function isSettled({ executionStatus }: TransactionAnswer): boolean {
  return IS_SETTLED[executionStatus];
}

export function isOutcomeOf(id: string, body: unknown): boolean {
  return isObject(body) && body.businessTransactionId === id && Object.hasOwn(IS_SETTLED, String(body.executionStatus));
}
