/** What anyone may ask: keys, the log's head, and whether this node is fit to serve. */
import { createPublicKey } from "node:crypto";
import { z } from "zod";
import { GatewayError } from "../../api/errors.js";
import { type KeyView, keyView } from "../../api/views.js";
import type { Gateway } from "../../gateway/gateway.js";
import { type Route, route } from "../route.js";
import type { Throttle } from "../throttle.js";

const readiness = z.object({
  status: z.enum(["READY", "NOT_READY"]),
  reason: z.string().optional(),
  paused: z.string().optional().describe("The node serves reads, and releases nothing for this reason."),
});

export function discoveryRoutes(gateway: Gateway, throttle: Throttle): Route[] {
  // A receiver asks as soon as it meets a new key, which another node may have begun to use a moment ago.
  const freshKeys = (): Promise<KeyView[]> => gateway.refresh().then(gateway.keys.list, gateway.keys.list);
  return [
    route({
      method: "GET",
      url: "/keys/:id",
      summary: "A public key. The first is `default`, and an id never changes its key.",
      audience: "anyone",
      answer: keyView,
      async handle({ id }) {
        const key = (await freshKeys()).find(({ keyId }) => keyId === id);
        if (key) return key;
        throw new GatewayError("NOT_FOUND", "There is no key with that id.");
      },
    }),
    route({
      method: "GET",
      url: "/.well-known/jwks.json",
      summary: "The public keys that are not revoked, as RFC 7517 has them.",
      audience: "anyone",
      answer: z.object({ keys: z.array(z.looseObject({ kid: z.string() })) }),
      async handle() {
        const keys = (await freshKeys()).filter(({ status }) => status !== "REVOKED");
        const jwkOf = (pem: string): object => createPublicKey(pem).export({ format: "jwk" });
        return { keys: keys.map(({ keyId, pem }) => ({ ...jwkOf(pem), kid: keyId, use: "sig", alg: "EdDSA" })) };
      },
    }),
    route({
      method: "GET",
      url: "/log/checkpoint",
      summary: "The log's latest checkpoint, as a C2SP signed note.",
      audience: "anyone",
      answer: z.string(),
      handle: () => gateway.log.checkpoint(),
    }),
    route({
      method: "GET",
      url: "/log/consistency",
      summary: "Proof that the log of size `to` only adds to the log of size `from`.",
      audience: "anyone",
      query: z.strictObject({ from: z.coerce.number().int(), to: z.coerce.number().int() }),
      answer: z.object({ proof: z.array(z.base64()) }),
      handle: async ({ query }) => ({ proof: await gateway.log.consistency(query.from, query.to) }),
    }),
    route({
      method: "GET",
      url: "/health",
      summary: "The process is alive.",
      audience: "anyone",
      answer: z.object({ status: z.literal("UP") }),
      handle: () => ({ status: "UP" as const }),
    }),
    route({
      method: "GET",
      url: "/ready",
      summary: "Whether this node should get requests: 200, or 503 with the reason.",
      audience: "anyone",
      answer: readiness,
      alsoAnswers: [503],
      async handle({ reply }): Promise<z.infer<typeof readiness>> {
        const reason = throttle.draining ? "The node is shutting down." : await gateway.status.whyNotReady();
        if (reason === undefined) return { status: "READY", paused: gateway.pause.read().restoredBackup };
        reply.code(503);
        return { status: "NOT_READY", reason };
      },
    }),
  ];
}
