import { z } from "zod";
import { acknowledgeRequest, correctRequest, pageQuery, resolveRequest } from "../../api/requests.js";
import {
  attentionPage,
  finalizeAnswer,
  intentPage,
  intentView,
  probeAnswer,
  resolveAnswer,
  transactionAnswer,
} from "../../api/views.js";
import { verifyExecutionIntentOffline } from "../../evidence/verify.js";
import type { Gateway } from "../../gateway/gateway.js";
import { type Route, route } from "../route.js";
import type { Throttle } from "../throttle.js";

export function intentRoutes({ intents, keys }: Gateway, throttle: Throttle): Route[] {
  return [
    route({
      method: "POST",
      url: "/execution-intents/verify",
      summary: "Check an intent against this deployment's keys that are not revoked. It reads no storage.",
      audience: "anyone",
      body: z.unknown().meta({ type: "object", description: "A signed intent." }),
      answer: z.object({ valid: z.boolean() }),
      handle({ body }) {
        const trusted = keys.list().filter(({ status }) => status !== "REVOKED");
        return { valid: verifyExecutionIntentOffline(body, trusted).valid };
      },
    }),
    route({
      method: "GET",
      url: "/execution-intents/unfinalized",
      summary: "Intents with no record and no resolution, oldest first.",
      audience: "person",
      query: pageQuery,
      answer: intentPage,
      handle: ({ caller, query }) => intents.unfinalized(caller, query),
    }),
    route({
      method: "GET",
      url: "/attention",
      summary: "The operators' list, oldest first: unknown, overdue, contradicted, or still without its record.",
      audience: "person",
      query: pageQuery,
      answer: attentionPage,
      handle: ({ caller, query }) => intents.needingAttention(caller, query),
    }),
    route({
      method: "GET",
      url: "/execution-intents/:id",
      summary: "A transaction's signed intent, and how far its evidence got.",
      audience: "caller",
      answer: intentView,
      handle: ({ caller, id }) => intents.read(caller, id),
    }),
    route({
      method: "POST",
      url: "/execution-intents/:id/finalize",
      summary: "Sign the record of a RELEASED intent now. It never calls the target.",
      audience: "person",
      answer: finalizeAnswer,
      handle: ({ caller, id }) => intents.finalize(caller, id),
    }),
    route({
      method: "POST",
      url: "/execution-intents/:id/resolve",
      summary: "Close an unknown outcome with what you found at the target.",
      audience: "person",
      body: resolveRequest,
      invalidCode: "EXECUTION_INTENT_RESOLUTION_INVALID",
      answer: resolveAnswer,
      handle: ({ caller, id, body }) => intents.resolve(caller, id, body),
    }),
    route({
      method: "POST",
      url: "/execution-intents/:id/probe",
      summary: "Ask the target now what became of it.",
      audience: "person",
      answer: probeAnswer,
      handle: ({ caller, id }) => throttle.work(() => intents.probe(caller, id)),
    }),
    route({
      method: "POST",
      url: "/execution-intents/:id/correct",
      summary: "Add your signed finding to a recorded or resolved transaction.",
      audience: "person",
      body: correctRequest,
      answer: transactionAnswer,
      handle: ({ caller, id, body }) => intents.correct(caller, id, body),
    }),
    route({
      method: "POST",
      url: "/execution-intents/:id/acknowledge",
      summary: "Take a contradicted transaction off the operators' list, and free its target.",
      audience: "person",
      body: acknowledgeRequest,
      answer: transactionAnswer,
      handle: ({ caller, id, body }) => intents.acknowledge(caller, id, body),
    }),
  ];
}
