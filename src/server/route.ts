/** A route, declared once: its schemas check the input, type the handler and write the OpenAPI page. */
import type { FastifyInstance, FastifyReply, FastifyRequest, FastifySchema } from "fastify";
import { z } from "zod";
import type { ErrorCode } from "../api/errors.js";
import { parse } from "../api/requests.js";
import { errorBody } from "../api/views.js";
import type { Caller } from "../evidence/governance-documents.js";

/** All that a stranger may make us parse. Larger bodies count toward the bound on memory. */
export const SMALL_BODY_BYTES = 16 * 1024;

/** `anyone` needs no key. */
export type Audience = "anyone" | "caller" | "person";

export interface Call<Body, Query> {
  /** Not set on a route for anyone. */
  caller: Caller;
  /** The `:id` in the path. */
  id: string;
  body: Body;
  query: Query;
  request: FastifyRequest;
  reply: FastifyReply;
}

export interface Route<Body = unknown, Query = unknown, Answer = unknown> {
  method: "GET" | "POST";
  url: string;
  summary: string;
  audience: Audience;
  body?: z.ZodType<Body>;
  query?: z.ZodType<Query>;
  /** In place of INVALID_REQUEST. */
  invalidCode?: ErrorCode;
  answer: z.ZodType<Answer>;
  /** Further statuses that carry `answer`. */
  alsoAnswers?: number[];
  handle(call: Call<Body, Query>): NoInfer<Answer> | Promise<NoInfer<Answer>>;
}

declare module "fastify" {
  interface FastifyContextConfig {
    /** A route without one is for anyone, or checks for itself. */
    audience?: Audience;
  }
  interface FastifyRequest {
    caller: Caller | undefined;
    bodyBytes: number;
  }
}

export function route<Body, Query, Answer>(definition: Route<Body, Query, Answer>): Route {
  return definition as Route;
}

export function register(app: FastifyInstance, definition: Route): void {
  const { method, url, audience, body, query, invalidCode, handle } = definition;
  app.route({
    method,
    url,
    // Writing the schemas out is an eighth of a start, so it waits until the page is asked for.
    config: { audience, swaggerTransform: () => ({ url, schema: openApiOf(definition) }) },
    bodyLimit: audience === "anyone" ? SMALL_BODY_BYTES : undefined,
    handler: async (request, reply) =>
      handle({
        caller: request.caller as Caller,
        id: (request.params as { id: string }).id,
        body: body && parse(body, request.body === undefined ? {} : request.body, invalidCode),
        query: query && parse(query, request.query),
        request,
        reply,
      }),
  });
}

function openApiOf({ summary, audience, body, query, answer, alsoAnswers = [] }: Route): FastifySchema {
  const schemaOf = (schema: z.ZodType): object => {
    const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
    return rest;
  };
  const described = { description: summary, ...schemaOf(answer) };
  const success =
    answer instanceof z.ZodString
      ? { description: summary, content: { "text/plain": { schema: schemaOf(answer) } } }
      : described;
  return {
    summary,
    ...(audience === "person" && { description: "For a person's key only." }),
    security: audience === "anyone" ? [] : [{ apiKey: [] }],
    ...(body && { body: schemaOf(body) }),
    ...(query && { querystring: schemaOf(query) }),
    response: {
      ...Object.fromEntries([200, ...alsoAnswers].map((status) => [status, success])),
      default: {
        description: "An error. One about a stored transaction also has the members of its answer.",
        ...schemaOf(errorBody),
      },
    },
  };
}
