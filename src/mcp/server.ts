/** An MCP server for one caller. It is cheap to make, because HTTP needs one for each request. */
import { createRequire } from "node:module";
import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import type { ActionView } from "../api/views.js";
import {
  callAction,
  callStatus,
  isFailure,
  refusalOf,
  type ToolBackend,
  type ToolResult,
} from "../client/tools/calls.js";
import { actionTool, STATUS_TOOL, toolName } from "../client/tools/definitions.js";
import { quoted } from "../evidence/format.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

const INSTRUCTIONS =
  "These tools have real effects. Give each action a unique businessTransactionId, and keep it if you send the action " +
  `again. PENDING and UNKNOWN are not failures: wait with ${STATUS_TOOL.name}. Always follow a result's nextStep.`;
const ACTS = { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: true };

export interface Backend extends ToolBackend {
  /** Those that the caller may invoke now. */
  actions(): ActionView[] | Promise<ActionView[]>;
}

/** The low-level `Server`, since `McpServer` would compile each schema again, and the gateway checks the arguments. */
export function mcpServer(backend: Backend): Server {
  const server = new Server(
    { name: "counterfoil", version },
    { capabilities: { tools: {} }, instructions: INSTRUCTIONS },
  );
  let known: ActionView[] = [];
  const refresh = async (): Promise<ActionView[]> => {
    known = await backend.actions();
    return known;
  };

  server.setRequestHandler("tools/list", async () => ({
    tools: [
      ...(await refresh()).map((action) => ({
        ...actionTool(action, "chosen"),
        title: action.name,
        annotations: ACTS,
      })),
      { ...STATUS_TOOL, annotations: { readOnlyHint: true } },
    ],
  }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: input = {} } }, { mcpReq }) => {
    if (name === STATUS_TOOL.name) return asContent(await callStatus(backend, input, mcpReq.signal));
    const isNamed = (action: ActionView): boolean => toolName(action.name) === name;
    try {
      if (!known.some(isNamed)) await refresh();
    } catch (error) {
      return asContent(refusalOf(error));
    }
    const action = known.find(isNamed);
    if (action) return asContent(await callAction(backend, action.name, input));
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `This key has no tool named ${quoted(name)}.`);
  });
  return server;
}

function asContent(result: ToolResult): CallToolResult {
  return {
    content: [{ type: "text", text: JSON.stringify(result) }],
    structuredContent: { ...result },
    isError: isFailure(result),
  };
}
