import { z } from "zod";
import { httpStatusOf } from "../../api/errors.js";
import { dryRunRequest, executeRequest, transactionQuery, waitQuery } from "../../api/requests.js";
import { dryRunAnswer, identity, signed, timeline, transactionAnswer, transactionPage } from "../../api/views.js";
import type { Gateway } from "../../gateway/gateway.js";
import { type Route, route } from "../route.js";
import type { Throttle } from "../throttle.js";

export function transactionRoutes(gateway: Gateway, throttle: Throttle): Route[] {
  return [
    route({
      method: "POST",
      url: "/execute",
      summary: "Ask for an action. It is released at most once, however often this is sent.",
      audience: "caller",
      body: executeRequest,
      answer: transactionAnswer,
      alsoAnswers: [202],
      async handle({ caller, body, reply }) {
        const answer = await throttle.execute(caller, body);
        reply.code(answer.code ? httpStatusOf(answer.code) : answer.executionStatus === "PENDING" ? 202 : 200);
        return answer;
      },
    }),
    route({
      method: "POST",
      url: "/dry-run",
      summary: "See what would happen to a request. Nothing is released, reserved or stored.",
      audience: "caller",
      body: dryRunRequest,
      answer: dryRunAnswer,
      handle: ({ caller, body }) => throttle.work(() => gateway.dryRun(caller, body)),
    }),
    route({
      method: "GET",
      url: "/me",
      summary: "Who this key is, and the actions that it may invoke, with their schemas.",
      audience: "caller",
      answer: identity,
      handle: ({ caller }) => gateway.identity(caller),
    }),
    route({
      method: "GET",
      url: "/transactions",
      summary: "List transactions, newest first.",
      audience: "caller",
      query: transactionQuery,
      answer: transactionPage,
      handle: ({ caller, query }) => gateway.transactions(caller, query),
    }),
    route({
      method: "GET",
      url: "/transactions/:id",
      summary: "A transaction's present answer, with 200 whatever its status.",
      audience: "caller",
      query: waitQuery,
      answer: transactionAnswer,
      handle({ caller, id, query, reply }) {
        const readerLeft = new AbortController();
        if (query.wait > 0) reply.raw.once("close", () => readerLeft.abort());
        return throttle.wait(caller, id, query.wait * 1000, readerLeft.signal);
      },
    }),
    route({
      method: "GET",
      url: "/transactions/:id/timeline",
      summary: "All that is known of a transaction, with each of its signed documents.",
      audience: "caller",
      answer: timeline,
      handle: ({ caller, id }) => gateway.timeline(caller, id),
    }),
    route({
      method: "GET",
      url: "/trust-records/:id",
      summary: "A transaction's signed Trust Record.",
      audience: "caller",
      answer: signed("trust-record"),
      handle: ({ caller, id }) => gateway.trustRecord(caller, id),
    }),
    route({
      method: "GET",
      url: "/receipts/:id",
      summary: "Proof that a transaction's Trust Record is in the log.",
      audience: "caller",
      answer: z.object({
        leaf: z.string(),
        index: z.int(),
        proof: z.array(z.string()),
        checkpoint: z.string(),
        trustRecord: signed("trust-record").optional(),
      }),
      handle: ({ caller, id }) => gateway.receipt(caller, id),
    }),
  ];
}
