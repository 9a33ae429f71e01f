/** Fills in a request's templates. Each value is encoded for its place, and none can choose the host. */
import type { Json } from "../../evidence/canonical.js";
import { HEADER_VALUE } from "../fields.js";
import type { HttpRequest } from "../transport.js";
import { FORM_TYPE, isPlainObject, JSON_TYPE, pathSegment, under } from "../wire.js";
import { compileExpression, type Place, type Scope, splitTemplate } from "./expression.js";
import type { RequestSettings } from "./settings.js";
import { fromCel, withoutAbsent } from "./values.js";

type Filler<Value> = (scope: Scope) => Value;
type Pairs = Record<string, string>;

function asText(value: unknown): string {
  if (typeof value === "string" && value.isWellFormed()) return value;
  if (typeof value === "boolean" || typeof value === "bigint" || Number.isFinite(value)) return String(value);
  throw new Error("a value in a path, query, header, form or text must be text, a number or a boolean");
}

function onlyJson(_name: string, value: unknown): unknown {
  const isScalar = value == null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  if (isScalar || Array.isArray(value) || isPlainObject(value)) return value;
  throw new Error("a value in the body cannot be written as JSON");
}

export function compileText(template: string, place: Place, encode = (text: string) => text): Filler<string> {
  const parts = splitTemplate(template).map((part, index): Filler<string> => {
    if (index % 2 === 0) return () => part;
    const expression = compileExpression(part, place);
    return (scope) => encode(asText(fromCel(expression(scope))));
  });
  return (scope) => parts.map((part) => part(scope)).join("");
}

/** A template that is one expression and nothing else keeps its type, and may be absent. */
function compileValue(template: string, place: Place): Filler<unknown> {
  const [before, source, after, ...others] = splitTemplate(template);
  if (source === undefined || before || after || others.length > 0) return compileText(template, place);
  const expression = compileExpression(source, place);
  return (scope) => fromCel(expression(scope));
}

function compileJson(template: Json, place: Place): Filler<unknown> {
  if (typeof template === "string") return compileValue(template, place);
  if (typeof template !== "object" || template === null) return () => template;
  const members = Object.entries(template).map(([name, member]) => [name, compileJson(member, place)] as const);
  if (!Array.isArray(template)) return (scope) => withoutAbsent(members.map(([name, fill]) => [name, fill(scope)]));
  return (scope) => members.map(([, fill]) => fill(scope)).filter((value) => value !== undefined);
}

export function compilePairs(templates: Pairs, place: Place): Filler<Pairs> {
  const fill = compileJson(templates, place);
  return (scope) => Object.fromEntries(Object.entries(fill(scope) as object).map(([name, it]) => [name, asText(it)]));
}

function compileBody({ json, form }: RequestSettings, place: Place): { type?: Pairs; fill?: Filler<string> } {
  if (form) {
    const pairs = compilePairs(form, place);
    return { type: FORM_TYPE, fill: (scope) => new URLSearchParams(pairs(scope)).toString() };
  }
  if (json === undefined) return {};
  const value = compileJson(json, place);
  return { type: JSON_TYPE, fill: (scope) => JSON.stringify(value(scope), onlyJson) };
}

export function compileRequest(
  settings: RequestSettings,
  place: Place,
  connector: { baseUrl: string; headers: Pairs },
): (scope: Scope, pagingQuery?: Pairs) => HttpRequest {
  const path = compileText(settings.path, place, pathSegment);
  const query = compilePairs(settings.query ?? {}, place);
  const headers = compilePairs(settings.headers, place);
  const body = compileBody(settings, place);
  return (scope, pagingQuery) => {
    const filledHeaders = headers(scope);
    for (const [name, value] of Object.entries(filledHeaders)) {
      if (!HEADER_VALUE.test(value)) throw new Error(`the header ${name} must be printable ASCII on one line`);
    }
    const search = new URLSearchParams({ ...query(scope), ...pagingQuery }).toString();
    return {
      method: settings.method,
      ...under(connector.baseUrl, path(scope) + (search && `?${search}`)),
      headers: { ...body.type, ...connector.headers, ...filledHeaders },
      body: body.fill?.(scope),
    };
  };
}
