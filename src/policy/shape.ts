/** What a JSON Schema declares. The check for undeclared members and the types of expressions both come from it. */
import type { Json, JsonObject } from "../evidence/canonical.js";
import { isObject, quoted } from "../evidence/format.js";
import { formatPath, type Path, suggest } from "./faults.js";
import { compilePattern, type Pattern } from "./pattern.js";

export type Shape =
  | { type: "any" | "integer" | "number" | "string" | "boolean" }
  | { type: "array"; items: Shape }
  | ObjectShape
  | { type: "mixed"; array?: Shape; object?: Shape };

export interface ObjectShape {
  type: "object";
  members: Map<string, Shape>;
  /** What the schema allows beside its named members: under names that fit a pattern, or under any. */
  others: { pattern?: Pattern; shape: Shape }[];
}

const MAX_SUBSCHEMAS = 10_000;

/** A subschema, with the references that were followed to reach it. */
interface Part<Schema = JsonObject> {
  schema: Schema;
  refs: string[];
}

/** Throws on a reference that leaves the schema or leads back to itself. */
export function shapeOf(root: JsonObject): Shape {
  let visited = 0;

  /** The schema and all that describe the same value with it. `if` and `not` only test, so they declare nothing. */
  function expand({ schema, refs }: Part<Json | undefined>): Part[] {
    if (!isObject(schema)) return [];
    if (++visited > MAX_SUBSCHEMAS) throw new Error(`it has more than ${MAX_SUBSCHEMAS} subschemas`);
    if (schema.$dynamicRef || schema.$recursiveRef) throw new Error("dynamic references are not supported");
    const dependents = entriesOf(schema.dependentSchemas).map(([, dependent]) => dependent);
    const branches = [schema.allOf, schema.anyOf, schema.oneOf, schema.then, schema.else, dependents].flat();
    const parts = [{ schema, refs }, ...branches.flatMap((branch) => expand({ schema: branch, refs }))];
    const ref = schema.$ref;
    if (typeof ref !== "string") return parts;
    if (refs.includes(ref)) throw new Error(`$ref ${quoted(ref)} leads back to itself`);
    return [...parts, ...expand({ schema: resolveRef(root, ref), refs: [...refs, ref] })];
  }

  function merge(schemas: Part<Json | undefined>[]): Shape {
    const parts = schemas.flatMap(expand);
    const types = new Set(parts.flatMap(({ schema }) => typesOf(schema)));
    types.delete("null");
    if (types.has("number")) types.delete("integer");
    const array = types.has("array") ? arrayShape(parts) : undefined;
    const object = types.has("object") ? objectShape(parts) : undefined;
    if (types.size > 1) return { type: "mixed", array, object };
    return array ?? object ?? ({ type: [...types][0] ?? "any" } as Shape);
  }

  function arrayShape(parts: Part[]): Shape {
    const items = parts.flatMap(({ schema, refs }) =>
      [schema.items, schema.prefixItems].flat().map((item) => ({ schema: item, refs })),
    );
    return { type: "array", items: merge(items) };
  }

  function objectShape(parts: Part[]): Shape {
    const declared = new Map<string, Part<Json>[]>();
    const patterned: ObjectShape["others"] = [];
    const additional: Part<Json>[] = [];
    for (const { schema, refs } of parts) {
      for (const [name, member] of entriesOf(schema.properties)) {
        // Ajv passes over a property of this name, which would leave it declared but unchecked.
        if (name === "__proto__") throw new Error('a member cannot be named "__proto__"');
        declared.getOrInsert(name, []).push({ schema: member, refs });
      }
      for (const [source, member] of entriesOf(schema.patternProperties)) {
        patterned.push({ pattern: compilePattern(source), shape: merge([{ schema: member, refs }]) });
      }
      const rest = schema.additionalProperties ?? schema.unevaluatedProperties;
      if (rest) additional.push({ schema: rest, refs });
    }
    const members = new Map([...declared].map(([name, schemas]) => [name, merge(schemas)]));
    const others = additional.length > 0 ? [...patterned, { shape: merge(additional) }] : patterned;
    return { type: "object", members, others };
  }

  return merge([{ schema: root, refs: [] }]);
}

function entriesOf(value: Json | undefined): [string, Json][] {
  return isObject(value) ? Object.entries(value) : [];
}

function resolveRef(root: JsonObject, ref: string): Json | undefined {
  if (!/^#(\/|$)/.test(ref)) throw new Error('a $ref must point into the same schema, as "#/$defs/name" does');
  return pointerSteps(decodeURIComponent(ref)).reduce<Json | undefined>(
    (schema, step) => (schema as JsonObject | undefined)?.[step],
    root,
  );
}

/** RFC 6901. */
export function pointerSteps(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
}

function typesOf(schema: JsonObject): string[] {
  if (schema.type !== undefined) return [schema.type].flat() as string[];
  if (schema.properties || schema.patternProperties || schema.additionalProperties) return ["object"];
  if (schema.items || schema.prefixItems) return ["array"];
  const values = (schema.enum ?? ("const" in schema ? [schema.const] : [])) as Json[];
  return values
    .filter((value) => typeof value !== "object")
    .map((value) => (Number.isInteger(value) ? "integer" : typeof value));
}

export function memberShape(shape: ObjectShape, name: string): Shape | undefined {
  return shape.members.get(name) ?? shape.others.find(({ pattern }) => pattern?.test(name) ?? true)?.shape;
}

/** A sentence about the first member, at any depth, that the shape does not declare. `path` is used as a stack. */
export function undeclaredMember(shape: Shape | undefined, value: unknown, path: Path): string | undefined {
  if (typeof value !== "object" || value === null || shape === undefined) return undefined;
  const isArray = Array.isArray(value);
  if (shape.type === "mixed") return undeclaredMember(isArray ? shape.array : shape.object, value, path);
  if (shape.type !== (isArray ? "array" : "object")) return undefined;

  for (const step of isArray ? value.keys() : Object.keys(value)) {
    path.push(step);
    const inner = shape.type === "array" ? shape.items : memberShape(shape as ObjectShape, step as string);
    if (inner === undefined) {
      return `${formatPath(path)} is not declared. ${suggest(step as string, [...(shape as ObjectShape).members.keys()])}`;
    }
    const fault = undeclaredMember(inner, (value as JsonObject)[step], path);
    if (fault) return fault;
    path.pop();
  }
  return undefined;
}
