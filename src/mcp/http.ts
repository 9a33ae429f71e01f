/** Mounts /mcp. The server has authenticated and rate-limited each request before it arrives here. */
import type { FastifyInstance, FastifyRequest } from "fastify";
import { asGatewayError, failureFields, GatewayError } from "../api/errors.js";
import { type ExecuteRequest, executeRequest, parse } from "../api/requests.js";
import type { TransactionAnswer } from "../api/views.js";
import { CounterfoilError, leavesDoubt } from "../client/errors.js";
import type { Caller } from "../evidence/governance-documents.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Logger } from "../gateway/ports/runtime.js";
import type { Backend } from "./server.js";

interface Throttle {
  execute(caller: Caller, request: ExecuteRequest): Promise<TransactionAnswer>;
  wait(caller: Caller, id: string, waitMs: number): Promise<TransactionAnswer>;
}

export function registerMcp(app: FastifyInstance, gateway: Gateway, throttle: Throttle, logger: Logger): void {
  let endpoint: typeof import("./endpoint.js") | undefined;

  function backendFor({ caller: authenticated, id: requestId }: FastifyRequest): Backend {
    const caller = authenticated as Caller;
    const told = (error: unknown): never => {
      const refusal = asGatewayError(error);
      if (refusal.cause !== undefined) logger.error({ requestId, ...failureFields(refusal) }, "request_failed");
      const code = leavesDoubt(refusal.code) ? "ANSWER_LOST" : refusal.code;
      throw new CounterfoilError(refusal.message, { ...refusal.toJSON(), code });
    };
    const execute = async (request: unknown): Promise<TransactionAnswer> =>
      throttle.execute(caller, parse(executeRequest, request));
    return {
      actions: () => gateway.identity(caller).actions,
      execute: (request) => execute(request).catch(told),
      wait: (id, { timeoutMs }) => throttle.wait(caller, id, timeoutMs).catch(told),
    };
  }

  app.register(async (scope) => {
    // The bytes are parsed further in, where a refusal can carry the message's id.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("application/json", { parseAs: "buffer" }, (request, body, done) => {
      request.bodyBytes = body.length;
      done(null, body);
    });
    scope.route({
      method: ["POST", "GET", "DELETE"],
      url: "/mcp",
      config: { audience: "caller" },
      schema: { hide: true },
      onRequest: async (request) => refuseBrowsers(request, gateway.publicUrl),
      async handler(request, reply) {
        if (request.method !== "POST") return reply.code(405).header("allow", "POST").send();
        endpoint ??= await import("./endpoint.js");
        const head = new Request("http://localhost/mcp", { method: "POST", headers: protocolHeaders(request) });
        const body = (request.body as Buffer | undefined) ?? Buffer.alloc(0);
        const response = await endpoint.answer(head, body, backendFor(request));
        reply.code(response.status).headers(Object.fromEntries(response.headers));
        return reply.send(response.body ? await response.text() : undefined);
      },
    });
  });
}

/** Neither a console session nor another site's page may act here. */
function refuseBrowsers({ headers: { authorization = "", origin } }: FastifyRequest, publicUrl: string): void {
  if (!/^Bearer +\S+$/i.test(authorization)) throw new GatewayError("UNAUTHENTICATED", "/mcp needs an API key.");
  if (origin !== undefined && origin !== new URL(publicUrl).origin) {
    throw new GatewayError("FORBIDDEN", "/mcp takes no request from a page at another origin.");
  }
}

function protocolHeaders({ headers }: FastifyRequest): [string, string][] {
  return Object.entries(headers).filter(([name]) => /^(mcp-|accept$|content-type$)/.test(name)) as [string, string][];
}
