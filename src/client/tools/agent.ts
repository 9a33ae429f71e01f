/** The caller's actions as tools for an agent framework. */
import { hashOf } from "../../evidence/canonical.js";
import type { CounterfoilClient } from "../client.js";
import { invalid } from "../errors.js";
import { callAction, callStatus, type ToolResult } from "./calls.js";
import { actionTool, DERIVED_ID, STATUS_TOOL, type ToolDefinition } from "./definitions.js";

const STEM_LENGTH = "tool-".length + 28;
const CHECK_DIGITS = 12;

export interface AgentTool extends ToolDefinition {
  /** `toolCallId` is the framework's id for this call. Bad arguments and refusals are results, for the model to read. */
  call(input: unknown, toolCallId: string): Promise<ToolResult>;
}

/** `runId` names one run or conversation. Save it: a run that is replayed under the same one repeats no action. */
export async function agentTools(client: CounterfoilClient, options: { runId: string }): Promise<AgentTool[]> {
  const runId = required("runId", options?.runId);
  const { name: caller, actions } = await client.me();
  const isOfThisRun = (id: string): boolean =>
    DERIVED_ID.test(id) && id === withCheck(caller, runId, id.slice(0, STEM_LENGTH));
  const actionTools = actions.map(
    (action): AgentTool => ({
      ...actionTool(action, "derived"),
      call: async (input, toolCallId) =>
        callAction(client, action.name, input, {
          ofThisCall: toolTransactionId(caller, runId, toolCallId),
          isOfThisRun,
        }),
    }),
  );
  return [...actionTools, { ...STATUS_TOOL, call: (input) => callStatus(client, input) }];
}

/** The transaction id of a tool call. Every SDK derives it alike, and that never changes. */
export function toolTransactionId(caller: string, runId: string, toolCallId: string): string {
  const parts = [required("caller", caller), required("runId", runId), required("toolCallId", toolCallId)];
  return withCheck(caller, runId, `tool-${hashOf(parts)}`.slice(0, STEM_LENGTH));
}

/** The check digits tell an id of this run from an invented one, with no memory: a run may resume in a new process. */
function withCheck(caller: string, runId: string, stem: string): string {
  return stem + hashOf([caller, runId, stem]).slice(0, CHECK_DIGITS);
}

function required(name: string, value: string): string {
  if (typeof value === "string" && value.trim() !== "" && value.isWellFormed()) return value;
  throw invalid(`${name} must be text that is not blank: the transaction's id is derived from it.`);
}
