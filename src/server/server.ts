/** The HTTP face of a gateway. It parses, calls and prints; every rule is the gateway's. */
import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import swagger from "@fastify/swagger";
import Fastify, { type FastifyInstance, type FastifyReply, type FastifyRequest } from "fastify";
import { failureFields, GatewayError, httpStatusOf } from "../api/errors.js";
import { MAX_BODY_BYTES } from "../api/requests.js";
import { readTls } from "../config/tls.js";
import type { Config, ServerSettings } from "../config/types.js";
import type { Caller } from "../evidence/governance-documents.js";
import { parseStrictJson } from "../evidence/json.js";
import { requireHuman } from "../gateway/access.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Logger } from "../gateway/ports/runtime.js";
import { registerMcp } from "../mcp/http.js";
import { registerConsole, sessionCaller } from "./console/index.js";
import { answerClientError, publicErrorOf } from "./errors.js";
import { Metrics } from "./metrics.js";
import { register, SMALL_BODY_BYTES } from "./route.js";
import { discoveryRoutes } from "./routes/discovery.js";
import { approvalRoutes, governanceRoutes } from "./routes/governance.js";
import { intentRoutes } from "./routes/intents.js";
import { transactionRoutes } from "./routes/transactions.js";
import { Throttle } from "./throttle.js";

const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };

export interface Server {
  url: string;
  /** Takes no new work, and ends once every request that is under way has its answer. */
  close(): Promise<void>;
}

/** `onceBound` runs when the port is ours. Requests wait for it, and if it fails the port is given up. */
export async function startServer(
  gateway: Gateway,
  config: Config,
  logger: Logger,
  onceBound: (port: number) => Promise<void>,
): Promise<Server> {
  let starting: Promise<void> | undefined;
  const metrics = new Metrics();
  const throttle = new Throttle(gateway, config.server, (outcome, seconds) => metrics.observe(outcome, seconds));
  const app = await createApp(config.server, logger);
  app.addHook("onError", (request, _reply, error, done) => {
    if (error instanceof GatewayError && error.code === "OVERLOADED") throttle.refused(request.socket);
    done();
  });

  const holdRoom = ({ raw }: FastifyReply, bodyBytes: number): void => {
    if (bodyBytes > SMALL_BODY_BYTES && !raw.closed) raw.once("close", throttle.makeRoomFor(bodyBytes));
  };

  // Before the body is read, so that a stranger cannot make us parse a megabyte.
  app.addHook("onRequest", async (request, reply) => {
    reply.header("x-request-id", request.id);
    if (request.is404) noSuchRoute(request);
    if (starting && request.url !== "/health") await starting;
    const { audience = "anyone" } = request.routeOptions.config;
    if (audience === "anyone") return;
    const coolDownMs = throttle.coolDownMs(request.socket);
    if (coolDownMs > 0) await sleep(coolDownMs);
    request.caller = await authenticate(gateway, request);
    throttle.spendRequest(request.caller);
    if (audience === "person") requireHuman(request.caller);
    holdRoom(reply, Math.min(Number(request.headers["content-length"] ?? 0), MAX_BODY_BYTES));
  });
  app.addHook("preValidation", (request, reply, done) => {
    // A chunked body declares no length, so it is counted once it is read.
    if (request.headers["transfer-encoding"]) holdRoom(reply, request.bodyBytes);
    done();
  });
  app.addHook("onSend", (_request, reply, _payload, done) => {
    if (throttle.draining) reply.header("connection", "close");
    done();
  });
  app.addHook("onResponse", (request, reply, done) => {
    logRequest(logger, request, reply);
    done();
  });

  const routes = [
    ...transactionRoutes(gateway, throttle),
    ...intentRoutes(gateway, throttle),
    ...approvalRoutes(gateway, throttle),
    ...governanceRoutes(gateway),
    ...discoveryRoutes(gateway, throttle),
    metrics.route(gateway, () => throttle.inFlight),
  ];
  for (const route of routes) register(app, route);
  app.get("/openapi.json", { schema: { hide: true } }, () => app.swagger());
  registerMcp(app, gateway, throttle, logger);
  await registerConsole(app, gateway);

  await app.listen({ ...config.listen, backlog: config.server.maxInFlight });
  const { address, family, port } = app.server.address() as AddressInfo;
  const server: Server = {
    url: `${config.server.tls ? "https" : "http"}://${family === "IPv6" ? `[${address}]` : address}:${port}`,
    async close() {
      throttle.draining = true;
      gateway.drain();
      // Once closing, Node no longer times slow clients out, and one of them could hold the node for ever.
      const cutStragglers = setInterval(() => throttle.inFlight === 0 && app.server.closeAllConnections(), 2_000);
      await app.close().finally(() => clearInterval(cutStragglers));
    },
  };
  starting = onceBound(port);
  await starting.catch((error) => server.close().then(() => Promise.reject(error)));
  starting = undefined;
  return server;
}

async function createApp(
  { requestTimeoutMs, trustedProxies, tls }: ServerSettings,
  logger: Logger,
): Promise<FastifyInstance> {
  const sendError = (error: unknown, request: FastifyRequest, reply: FastifyReply): FastifyReply => {
    const refusal = publicErrorOf(error, request.routeOptions.bodyLimit);
    const status = httpStatusOf(refusal.code);
    if (refusal.cause !== undefined)
      logger.error({ requestId: request.id, ...failureFields(refusal) }, "request_failed");
    if (status === 401) reply.header("www-authenticate", "Bearer");
    if (status === 429 || status === 503) reply.header("retry-after", refusal.details.retryAfterSeconds ?? "1");
    return reply
      .code(status)
      .type("application/json")
      .send({ ...refusal.toJSON(), requestId: request.id });
  };

  const timeouts = {
    headersTimeout: requestTimeoutMs,
    requestTimeout: requestTimeoutMs,
    connectionsCheckingInterval: 1_000,
  };
  const options = {
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: requestTimeoutMs,
    trustProxy: trustedProxies.length > 0 && trustedProxies,
    genReqId: () => randomUUID(),
    routerOptions: { maxParamLength: 512 },
    return503OnClosing: false,
    exposeHeadRoutes: false,
    frameworkErrors: sendError,
    clientErrorHandler: answerClientError,
  };
  const app = (
    tls
      ? Fastify({
          ...options,
          https: { ...timeouts, ...(await readTls(tls)) },
        })
      : Fastify({ ...options, http: timeouts })
  ) as FastifyInstance;

  app.decorateRequest("caller", undefined);
  app.decorateRequest("bodyBytes", 0);
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, async (request: FastifyRequest, body: Buffer) => {
    request.bodyBytes = body.length;
    return body.length === 0 ? undefined : parseStrictJson(body);
  });
  app.setErrorHandler(sendError);
  app.setNotFoundHandler(noSuchRoute);
  await app.register(swagger, {
    openapi: {
      openapi: "3.1.0",
      info: { title: "Counterfoil", version },
      components: { securitySchemes: { apiKey: { type: "http", scheme: "bearer" } } },
    },
  });
  return app;
}

function noSuchRoute({ method }: FastifyRequest): never {
  throw new GatewayError("NOT_FOUND", `There is no such ${method} route. /openapi.json lists them.`);
}

async function authenticate(gateway: Gateway, request: FastifyRequest): Promise<Caller> {
  const apiKey = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "")?.[1];
  const caller = await (apiKey ? gateway.authenticate(apiKey) : sessionCaller(gateway, request));
  if (caller) return caller;
  throw new GatewayError("UNAUTHENTICATED", "This route needs an API key.");
}

/** The route's pattern stands for its path, and no header or body is logged: either may hold a secret. */
function logRequest(logger: Logger, request: FastifyRequest, reply: FastifyReply): void {
  const { url: route, config } = request.routeOptions;
  const id =
    (request.body as { businessTransactionId?: unknown } | null)?.businessTransactionId ??
    (request.params as { id?: string } | null)?.id;
  const fields = {
    requestId: request.id,
    method: request.method,
    route,
    status: reply.statusCode,
    ms: Math.round(reply.elapsedTime),
    caller: request.caller?.name,
    businessTransactionId: request.caller && typeof id === "string" ? id.slice(0, 128) : undefined,
    ip: request.ip,
  };
  if ((config.audience ?? "anyone") === "anyone") logger.debug(fields, "request");
  else logger.info(fields, "request");
}
