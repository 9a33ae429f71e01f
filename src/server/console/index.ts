/** The operators' console: its pages, and the routes that sign people in. */
import { join } from "node:path";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { Gateway } from "../../gateway/gateway.js";
import { addSessionRoutes } from "./routes.js";

export { sessionCaller } from "./sessions.js";

const BUILT_APP = join(import.meta.dirname, "../../../dist/console");
const UNLISTED = { schema: { hide: true } };

const SECURITY_HEADERS = {
  "content-security-policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join("; "),
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

export async function registerConsole(app: FastifyInstance, gateway: Gateway): Promise<void> {
  // A scope of its own, so that none of its hooks run for the API.
  await app.register(async (scope) => {
    scope.addHook("onRequest", async (_request, reply) => void reply.headers(SECURITY_HEADERS));
    // An asset's name holds its hash.
    const assets = { root: join(BUILT_APP, "assets"), prefix: "/console/assets/", immutable: true, maxAge: "365d" };
    await scope.register(fastifyStatic, assets);
    await scope.register(async (api) => addSessionRoutes(api, gateway), { prefix: "/console/api" });

    const sendApp = (_request: FastifyRequest, reply: FastifyReply): FastifyReply =>
      reply.header("cache-control", "no-cache").sendFile("index.html", BUILT_APP, { cacheControl: false });
    scope.get("/console", UNLISTED, sendApp);
    scope.get("/console/*", UNLISTED, sendApp);
    scope.get("/", UNLISTED, (_request, reply) => reply.redirect("/console"));
  });
}
