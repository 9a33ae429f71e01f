import { z } from "zod";
import { pageQuery, pauseRequest, verdictRequest } from "../../api/requests.js";
import {
  approvalPage,
  approvalView,
  changeAnswer,
  changeView,
  overview,
  pauseView,
  transactionAnswer,
} from "../../api/views.js";
import { pauseAuthor, requireNoTenant } from "../../gateway/access.js";
import type { Gateway } from "../../gateway/gateway.js";
import { type Route, route } from "../route.js";
import type { Throttle } from "../throttle.js";

const VERDICTS = { approve: "APPROVE", reject: "REJECT" } as const;

export function approvalRoutes({ approvals }: Gateway, throttle: Throttle): Route[] {
  return [
    route({
      method: "GET",
      url: "/approvals",
      summary: "Requests that wait for approval, oldest first.",
      audience: "caller",
      query: pageQuery,
      answer: approvalPage,
      handle: ({ caller, query }) => approvals.list(caller, query),
    }),
    route({
      method: "GET",
      url: "/approvals/:id",
      summary: "One waiting request, with all that an approver should see.",
      audience: "caller",
      answer: approvalView,
      handle: ({ caller, id }) => approvals.read(caller, id),
    }),
    ...Object.entries(VERDICTS).map(([verb, verdict]) =>
      route({
        method: "POST",
        url: `/approvals/:id/${verb}`,
        summary: `Send your signed statement to ${verb} a request. The answer says what became of it.`,
        audience: "person",
        body: verdictRequest,
        answer: transactionAnswer,
        handle: ({ caller, id, body }) => throttle.work(() => approvals.decide(caller, id, verdict, body)),
      }),
    ),
    route({
      method: "POST",
      url: "/approvals/:id/withdraw",
      summary: "Withdraw a waiting request that you submitted.",
      audience: "caller",
      answer: transactionAnswer,
      handle: ({ caller, id }) => approvals.withdraw(caller, id),
    }),
  ];
}

export function governanceRoutes(gateway: Gateway): Route[] {
  const { changes, pause } = gateway;
  return [
    route({
      method: "GET",
      url: "/changes",
      summary: "Changes to the rules or the admins that wait for admins' signatures.",
      audience: "person",
      answer: z.object({ changes: z.array(changeView) }),
      async handle({ caller }) {
        requireNoTenant(caller, "The rules cover");
        await gateway.refresh();
        return { changes: changes.list() };
      },
    }),
    ...Object.entries(VERDICTS).map(([verb, verdict]) =>
      route({
        method: "POST",
        url: `/changes/:id/${verb}`,
        summary: `Send your signed statement to ${verb} a change.`,
        audience: "person",
        body: verdictRequest,
        answer: changeAnswer,
        handle: ({ caller, id, body }) => changes.decide(caller, id, verdict, body),
      }),
    ),
    ...(["pause", "resume"] as const).map((verb) =>
      route({
        method: "POST",
        url: `/${verb}`,
        summary: `At once, on every node, ${verb} one action or all.`,
        audience: "person",
        body: pauseRequest,
        answer: pauseView,
        handle: ({ caller, body }) => pause.set(verb === "pause", body, pauseAuthor(caller)),
      }),
    ),
    route({
      method: "GET",
      url: "/overview",
      summary: "Outcomes by the hour, the use of each limit, the connectors' health and the pause.",
      audience: "person",
      query: z.strictObject({ hours: z.coerce.number().int().min(1).max(2400).default(24) }),
      answer: overview,
      handle: ({ caller, query }) => gateway.overview(caller, query.hours),
    }),
  ];
}
