/** Answers one HTTP request, in either era of the protocol. There are no sessions, so any node can answer. */
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { readMessage } from "./messages.js";
import { type Backend, mcpServer } from "./server.js";

const backends = new WeakMap<Request, Backend>();

// Nothing is ever announced, and an open stream would hold up a node that drains.
const modern = createMcpHandler(({ requestInfo }) => mcpServer(backends.get(requestInfo as Request) as Backend), {
  legacy: "reject",
  maxSubscriptions: 0,
});

/** `request` carries the headers alone. */
export async function answer(request: Request, body: Buffer, backend: Backend): Promise<Response> {
  const read = readMessage(body);
  if ("refusal" in read) return Response.json(read.refusal, { status: read.refusal.id === undefined ? 400 : 200 });
  const parsedBody = read.message;
  if (await isLegacyRequest(request, parsedBody)) return answerLegacy(request, parsedBody, backend);
  backends.set(request, backend);
  return modern.fetch(request, { parsedBody });
}

/** The SDK's own fallback opens an event stream for each answer, which costs more than the action. */
async function answerLegacy(request: Request, parsedBody: unknown, backend: Backend): Promise<Response> {
  const server = mcpServer(backend);
  const transport = new WebStandardStreamableHTTPServerTransport({ enableJsonResponse: true });
  await server.connect(transport);
  try {
    return await transport.handleRequest(request, { parsedBody });
  } finally {
    await server.close();
  }
}
