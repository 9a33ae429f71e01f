/** Any HTTP API, described by configuration alone. */
import type { Order, ProbeSubject } from "../../gateway/ports/connector.js";
import type { Dialect, Page, Probe } from "../dialect.js";
import { type ProbeReading, provesNothing, type Reading } from "../reading.js";
import { secretsAmong, secretsInBody } from "../secrets.js";
import type { SettingsOf } from "../settings.js";
import type { HttpRequest } from "../transport.js";
import { membersOf, OWN_HEADERS, type Reply } from "../wire.js";
import { compileExpression, type Scope } from "./expression.js";
import { compilePairs, compileRequest, compileText } from "./request.js";
import { compileLenient, compileRules } from "./rules.js";
import { toCel } from "./values.js";

type Settings = SettingsOf<"rest">;
type Target = Pick<Settings, "baseUrl" | "headers">;

const UNLISTED = "no rule lists it";

function orderScope({ transaction, reference }: Omit<Order, "authorization">): Scope {
  return { ...transaction, parameters: toCel(transaction.parameters), reference };
}

function probeScope(subject: ProbeSubject): Scope {
  const releasedAt = BigInt(Math.floor(subject.releasedAt / 1000));
  return { ...orderScope(subject), providerReference: subject.providerReference ?? "", releasedAt };
}

function replyScope({ status, headers, json = null }: Reply): Scope {
  const joined = new Map(Object.entries(headers).map(([name, value]) => [name, String(value)]));
  return { status: BigInt(status), headers: joined, body: toCel(json) };
}

function compileProbe({ request, find, nextPage, answers }: NonNullable<Settings["probe"]>, target: Target): Probe {
  const build = compileRequest(request, "probeRequest", target);
  const classify = compileRules(answers, "probeAnswer");
  const entries = find && compileExpression(find.in, "probePage");
  // A list holds other people's entries too, which need not have the members that ours has.
  const isOurs = compileLenient(find?.where, "probeAnswer");
  const hasNextPage = compileLenient(nextPage?.when, "probePage");
  const pagingQuery = compilePairs(nextPage?.query ?? {}, "probePage");
  return {
    maxPages: nextPage?.maxPages,
    request: (subject) => build(probeScope(subject)),
    read(reply: Reply, subject: ProbeSubject, page: number): ProbeReading | Page {
      const scope = { ...probeScope(subject), ...replyScope(reply), page: BigInt(page), item: null };
      const read = (itemScope: Scope): ProbeReading => classify(itemScope) ?? provesNothing(reply, UNLISTED);
      if (!entries) return read(scope);
      const items = answers.some(({ status }) => status.includes(reply.status)) ? entries(scope) : undefined;
      if (!Array.isArray(items)) return provesNothing(reply, "it is not the list");
      return {
        matches: items.flatMap((item) => (isOurs({ ...scope, item }) === true ? [read({ ...scope, item })] : [])),
        next: hasNextPage(scope) === true ? build(scope, pagingQuery(scope)) : undefined,
      };
    },
  };
}

function credentialsOf({ headers, basicAuth }: Settings): Record<string, string> {
  if (!basicAuth) return headers;
  return { ...headers, authorization: `Basic ${btoa(`${basicAuth.username}:${basicAuth.password}`)}` };
}

function secretsOf(settings: Settings): string[] {
  const requests = [settings.request, settings.probe?.request];
  const named = [credentialsOf(settings), ...requests.flatMap((request) => [request?.headers, request?.query])];
  const bodies = requests.flatMap((request) => [request?.form, request?.json]);
  return [
    ...secretsAmong(named.map(membersOf).flatMap(Object.entries), settings.fromEnvironment),
    ...bodies.map(membersOf).flatMap(secretsInBody),
  ];
}

export function restDialect(settings: Settings): Dialect {
  const { baseUrl } = settings;
  const target = { baseUrl, headers: { ...OWN_HEADERS, ...credentialsOf(settings) } };
  const build = compileRequest(settings.request, "request", target);
  const classify = compileRules(settings.answers, "answer");
  const probe = settings.probe && compileProbe(settings.probe, target);
  const advice = compileText(settings.whereToLook ?? "", "request");
  const rules = [...settings.answers, ...(settings.probe?.answers ?? [])];
  const watchesMs = rules.map(({ outcome, watchForMs = 0 }) => (outcome === "EXECUTED" ? watchForMs : 0));
  return {
    destination: { baseUrl },
    secrets: secretsOf(settings),
    reversibleForMs: Math.max(...watchesMs) || undefined,
    releaseRequest(order: Order): HttpRequest {
      const request = build(orderScope(order));
      return { ...request, headers: { "idempotency-key": order.reference, ...request.headers } };
    },
    // The settings allow NOT_SEEN only in a probe's rules.
    readRelease: (reply, order) =>
      (classify({ ...orderScope(order), ...replyScope(reply) }) as Reading | undefined) ??
      provesNothing(reply, UNLISTED),
    probeFor: (stored) => (stored.baseUrl === baseUrl ? probe : undefined),
    whereToLook(transaction, reference): string {
      const general = `At the provider, look at ${transaction.target} for a request with the reference ${reference}.`;
      try {
        return advice(orderScope({ transaction, reference })) || general;
      } catch {
        return general;
      }
    },
  };
}
