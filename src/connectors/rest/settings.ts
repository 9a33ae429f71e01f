import { z } from "zod";
import type { Json } from "../../evidence/canonical.js";
import { baseUrl, credential, duration, headers, headersOf, headerValue } from "../fields.js";
import { expressionFault, type Place, splitTemplate, templateFault } from "./expression.js";

const PATH_LITERAL = /^(?:[\w.~!$&'()*+,;=:@/-]|%[0-9A-Fa-f]{2})*$/;

function checked(text: z.ZodString, faultIn: (text: string) => string | undefined): z.ZodString {
  return text.superRefine((value, context) => {
    const fault = faultIn(value);
    if (fault) context.addIssue(fault);
  });
}

const expression = (place: Place): z.ZodString => checked(z.string(), (text) => expressionFault(text, place));
const condition = (place: Place): z.ZodString => checked(z.string(), (text) => expressionFault(text, place, "bool"));
const template = (place: Place, text = z.string()): z.ZodString => checked(text, (it) => templateFault(it, place));

function pathFault(path: string): string | undefined {
  if (!path.startsWith("/")) return "must start with /";
  const plain = splitTemplate(path).every((part, index) => index % 2 === 1 || PATH_LITERAL.test(part));
  return plain ? undefined : "may hold only the characters of a URL's path, and {{ values }}; a query goes in `query`";
}

function pairs(place: Place): z.ZodType<Record<string, string>> {
  const scalar = z.union([z.string(), z.number(), z.boolean()], {
    error: 'must be text, a number or a boolean; put a template in quotes, like "{{ target }}"',
  });
  return z.record(z.string(), scalar.transform(String).pipe(template(place)));
}

function checkJson(value: Json, place: Place, context: z.RefinementCtx, path: string[]): void {
  const fault = typeof value === "string" ? templateFault(value, place) : undefined;
  if (fault) context.addIssue({ code: "custom", path, message: fault });
  if (typeof value !== "object" || value === null) return;
  for (const [name, member] of Object.entries(value)) {
    // YAML reads an unquoted {{ x }} as a map whose one key is the map { x }.
    if (name.startsWith("{")) context.addIssue({ code: "custom", path, message: "put this template in quotes" });
    checkJson(member, place, context, [...path, name]);
  }
}

export interface RequestSettings {
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  json?: Json;
  form?: Record<string, string>;
}

function request(place: Place, defaultMethod: RequestSettings["method"]): z.ZodType<RequestSettings> {
  return z
    .strictObject({
      method: z.enum(["GET", "POST", "PUT", "PATCH", "DELETE"]).default(defaultMethod),
      path: template(place, checked(z.string(), pathFault)),
      query: pairs(place).optional(),
      headers: headersOf(template(place, headerValue)),
      json: z
        .json()
        .superRefine((value, context) => checkJson(value, place, context, []))
        .optional(),
      form: pairs(place).optional(),
    })
    .refine(({ json, form }) => json === undefined || !form, "takes `json` or `form`, not both")
    .refine(({ method, json, form }) => method !== "GET" || (json === undefined && !form), "a GET has no body");
}

export interface RuleSettings {
  status: number[];
  when?: string;
  outcome: "EXECUTED" | "FAILED" | "PENDING" | "UNKNOWN" | "NOT_SEEN";
  providerReference?: string;
  reason?: string;
  result?: Record<string, string>;
  watchForMs?: number;
}

function rules(place: Place, outcomes: RuleSettings["outcome"][]): z.ZodType<RuleSettings[]> {
  const rule = z
    .strictObject({
      status: z.preprocess((value) => [value].flat(), z.array(z.int().min(200).max(599)).min(1)),
      when: condition(place).optional(),
      outcome: z.enum(outcomes),
      providerReference: expression(place).optional(),
      reason: expression(place).optional(),
      result: z.record(z.string(), expression(place)).optional(),
      watchFor: duration.optional(),
    })
    .transform(({ watchFor, ...others }) => ({ ...others, watchForMs: watchFor }));
  return z.array(rule).min(1);
}

const probe = z
  .strictObject({
    request: request("probeRequest", "GET"),
    find: z.strictObject({ in: expression("probePage"), where: condition("probeAnswer") }).optional(),
    nextPage: z
      .strictObject({
        when: condition("probePage"),
        query: pairs("probePage"),
        maxPages: z.int().min(1).max(1000).default(20),
      })
      .optional(),
    answers: rules("probeAnswer", ["EXECUTED", "FAILED", "PENDING", "UNKNOWN", "NOT_SEEN"]),
  })
  .refine(({ find, nextPage }) => find || !nextPage, { path: ["nextPage"], error: "needs `find` beside it" });

export const restFields = {
  baseUrl,
  headers,
  basicAuth: z.strictObject({ username: credential, password: headerValue }).optional(),
  request: request("request", "POST"),
  answers: rules("answer", ["EXECUTED", "FAILED", "PENDING", "UNKNOWN"]),
  probe: probe.optional(),
  whereToLook: template("request").optional(),
};
