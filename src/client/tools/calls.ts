/** What a tool call does, and the words in which a model is told of it. MCP and agent frameworks share both. */
import type { TransactionAnswer } from "../../api/views.js";
import { isObject, quoted } from "../../evidence/format.js";
import type { ExecuteRequest, WaitOptions } from "../client.js";
import { type ClientErrorCode, CounterfoilError, invalid, within } from "../errors.js";
import type { ExecutionStatus } from "../outcome.js";
import { MAX_WAIT_SECONDS, STATUS_TOOL } from "./definitions.js";

/** A client, or a gateway in the same process. It throws `CounterfoilError`. */
export interface ToolBackend {
  execute(request: ExecuteRequest): Promise<TransactionAnswer>;
  wait(id: string, options: WaitOptions & { timeoutMs: number }): Promise<TransactionAnswer>;
}

/** Small enough for a model's context: the signed documents stay at the gateway. */
export interface ToolResult {
  businessTransactionId?: string;
  /** Absent when the call was turned away, which says nothing about an earlier one. */
  executionStatus?: ExecutionStatus;
  waitingFor?: "APPROVAL" | "TARGET";
  providerReference?: string;
  code?: ClientErrorCode;
  reason?: string;
  duplicateOf?: string;
  busyWith?: string;
  nextStep: string;
}

const ACTION_ARGUMENTS = ["businessTransactionId", "target", "parameters", "signals", "repeatOf"];
const WAIT = `Call ${STATUS_TOOL.name} with this businessTransactionId to wait for the outcome.`;
const LOOK_FIRST =
  "This call did nothing, but an earlier call under this id may have gone through. Do not report a failure or " +
  `use a new id yet: first call ${STATUS_TOOL.name} with this businessTransactionId.`;
const NEXT_STEPS = {
  EXECUTED: "It is done. Do not send it again.",
  APPROVAL: `A person must approve it, and then it runs by itself. Do not send it again. ${WAIT}`,
  TARGET: `The target has it and has not finished. Do not send it again. ${WAIT}`,
  UNKNOWN: `It may have gone through. Do not send it again, and tell the user only that it is being checked. ${WAIT}`,
  LOST:
    "It may have gone through. Never send it under a new id. To learn the outcome, call this tool with the same " +
    "arguments and this businessTransactionId: it runs at most once.",
  NOT_READ: `This says nothing about the action, so do not send it again. Call ${STATUS_TOOL.name} again shortly.`,
};

/** In place of the gateway's words, which are for a program that knows what it sent before. */
const TURNED_AWAY: Partial<Record<ClientErrorCode, string>> = {
  INVALID_REQUEST: "This call did nothing. Correct the argument and call again.",
  TRANSACTION_ID_REUSED: `${LOOK_FIRST} Use a new id only for a different action.`,
  GATEWAY_UNREACHABLE: `${LOOK_FIRST} If that finds no transaction, send this again under the same id.`,
  TARGET_BUSY:
    "This call did nothing. An earlier action on this target may have gone through, so do not report a failure. " +
    `Call ${STATUS_TOOL.name} with the id in busyWith to wait for its outcome. ` +
    "If there is no busyWith, tell the user that it is being checked.",
};

/** Where ids are not the model's to choose. */
export interface DerivedIds {
  ofThisCall: string;
  isOfThisRun(id: string): boolean;
}

export async function callAction(
  backend: ToolBackend,
  action: string,
  input: unknown,
  derived?: DerivedIds,
): Promise<ToolResult> {
  let id = derived?.ofThisCall;
  try {
    const given = argumentsOf(input, ACTION_ARGUMENTS);
    const { businessTransactionId = id } = given;
    if (derived && !derived.isOfThisRun(String(businessTransactionId))) {
      throw invalid(
        "businessTransactionId was not made in this run. Leave it out for a new action. " +
          `If it is from an earlier result, do not send that action again: call ${STATUS_TOOL.name} with it.`,
      );
    }
    id = idOf(businessTransactionId);
    return resultOf(await backend.execute({ ...given, businessTransactionId: id, action } as ExecuteRequest));
  } catch (error) {
    const refused = refusalOf(error, id);
    if (refused.code !== "ANSWER_LOST") return refused;
    return { businessTransactionId: id, executionStatus: "UNKNOWN", code: refused.code, nextStep: NEXT_STEPS.LOST };
  }
}

export async function callStatus(backend: ToolBackend, input: unknown, signal?: AbortSignal): Promise<ToolResult> {
  let id: string | undefined;
  try {
    const { businessTransactionId, waitSeconds = 0 } = argumentsOf(
      input,
      Object.keys(STATUS_TOOL.inputSchema.properties),
    );
    id = idOf(businessTransactionId);
    const timeoutMs = within("waitSeconds", waitSeconds, 0, MAX_WAIT_SECONDS) * 1000;
    return resultOf(await backend.wait(id, { timeoutMs, signal }));
  } catch (error) {
    const refused = refusalOf(error, id);
    const isCallersFault = refused.code === "INVALID_REQUEST" || refused.code === "TRANSACTION_NOT_FOUND";
    return isCallersFault ? refused : { ...refused, nextStep: NEXT_STEPS.NOT_READ };
  }
}

/** Hosts try failed calls again, so whatever may still happen, or may have happened, is not one. */
export function isFailure({ executionStatus }: ToolResult): boolean {
  return executionStatus === undefined || executionStatus === "FAILED" || executionStatus === "NOT_EXECUTED";
}

function resultOf(answer: TransactionAnswer): ToolResult {
  const { businessTransactionId, executionStatus, waitingFor, providerReference, code, duplicateOf } = answer;
  const facts = { businessTransactionId, executionStatus, waitingFor, providerReference };
  if (executionStatus === "FAILED" || executionStatus === "NOT_EXECUTED") {
    return withoutGaps({ ...facts, code, reason: answer.error, duplicateOf, nextStep: answer.nextStep as string });
  }
  // No cause is given: "connection reset" reads as a failure.
  const situation = executionStatus === "PENDING" ? (waitingFor ?? "TARGET") : executionStatus;
  return withoutGaps({ ...facts, nextStep: NEXT_STEPS[situation] });
}

export function refusalOf(error: unknown, businessTransactionId?: string): ToolResult {
  if (!(error instanceof CounterfoilError)) throw error;
  const { code, message: reason, busyWith } = error;
  const nextStep = TURNED_AWAY[code] ?? error.nextStep;
  return withoutGaps({ businessTransactionId, code, reason, busyWith, nextStep });
}

/** Models write null for an argument that they mean to leave out. */
function argumentsOf(input: unknown, known: string[]): Record<string, unknown> {
  if (!isObject(input)) throw invalid("The arguments must be an object.");
  const stray = Object.keys(input).find((name) => !known.includes(name));
  if (stray !== undefined) throw invalid(`There is no argument ${quoted(stray)}. There are: ${known.join(", ")}.`);
  return withoutGaps(input);
}

function idOf(value: unknown): string {
  if (typeof value === "string" && value !== "" && value.length <= 128) return value;
  throw invalid(`businessTransactionId ${value === undefined ? "is required" : "must be 1 to 128 characters"}.`);
}

function withoutGaps<Value extends object>(value: Value): Value {
  return Object.fromEntries(Object.entries(value).filter(([, each]) => each !== undefined && each !== null)) as Value;
}
