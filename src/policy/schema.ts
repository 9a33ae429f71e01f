/** Users' JSON Schemas: checked as schemas once, then used to check values in time linear in their size. */
import { Ajv2020, type ErrorObject, type Format } from "ajv/dist/2020.js";
import { type FormatName, fullFormats } from "ajv-formats/dist/formats.js";
import { canonical, type Json, type JsonObject } from "../evidence/canonical.js";
import { isObject, quoted } from "../evidence/format.js";
import { DefinitionError, type Fault, formatPath, type Path, suggest } from "./faults.js";
import { compilePattern } from "./pattern.js";
import { pointerSteps, type Shape, shapeOf, undeclaredMember } from "./shape.js";

export interface Schema {
  shape: Shape;
  /** A sentence about the first thing wrong with a value, which it calls by the path `name`. */
  fault(value: unknown, name: Path): string | undefined;
}

const FORMATS: FormatName[] = [
  "date",
  "time",
  "date-time",
  "duration",
  "email",
  "hostname",
  "ipv4",
  "ipv6",
  "uri",
  "uuid",
];
/** Formats are backtracking regular expressions, so they never see long text. */
const MAX_FORMATTED_LENGTH = 2048;

function boundedFormat(name: FormatName): Format {
  const format = fullFormats[name];
  const check = (isObject(format) && "validate" in format ? format.validate : format) as
    | RegExp
    | ((text: string) => boolean);
  return (text: string) =>
    text.length <= MAX_FORMATTED_LENGTH && (check instanceof RegExp ? check.test(text) : check(text));
}

const ajv = new Ajv2020({
  strictTypes: false,
  strictTuples: false,
  allowMatchingProperties: true,
  ownProperties: true,
  addUsedSchema: false,
  logger: false,
  formats: Object.fromEntries(FORMATS.map((name) => [name, boundedFormat(name)])),
  // Optimising makes the code shorter, not faster, and slows every start.
  code: {
    optimize: false,
    regExp: Object.assign((source: string) => compilePattern(source), { code: "compilePattern" }),
  },
});
// Ajv's own `uniqueItems` compares every pair of items.
ajv.removeKeyword("uniqueItems").addKeyword({
  keyword: "uniqueItems",
  type: "array",
  schemaType: "boolean",
  errors: false,
  error: { message: "must not hold the same item twice" },
  validate: (unique: boolean, items: Json[]) =>
    !unique || new Set(items.map((item) => canonical([item]))).size === items.length,
});

/** Throws a DefinitionError whose paths start with `at`. */
export function compileSchema(written: JsonObject, at: Path): Schema {
  // Generators stamp schemas with older drafts; what differs in those is refused below.
  const { $schema: _draft, ...schema } = written;
  try {
    if (!ajv.validateSchema(schema)) throw new DefinitionError([metaFault(schema, ajv.errors?.[0] as ErrorObject, at)]);
    if (schema.$async) throw new Error("$async is not supported");
    const shape = shapeOf(schema);
    const validate = ajv.compile(schema);
    const schemaFault = (value: unknown, name: Path): string | undefined => {
      try {
        return validate(value) ? undefined : describe(validate.errors?.at(-1) as ErrorObject, value, name);
      } catch {
        // Ajv's comparison of objects calls members named `valueOf` and `toString`.
        return `${formatPath(name)} cannot be checked against its schema.`;
      }
    };
    return { shape, fault: (value, name) => undeclaredMember(shape, value, [...name]) ?? schemaFault(value, name) };
  } catch (error) {
    throw error instanceof DefinitionError ? error : new DefinitionError([compileFault(schema, error as Error, at)]);
  } finally {
    ajv.removeSchema(schema);
  }
}

/** The place that a JSON Pointer names in a value, with list positions as numbers, and what stands there. */
function follow(root: unknown, pointer: string): { path: Path; value: unknown } {
  let value = root;
  const path = pointerSteps(pointer).map((step) => {
    const key = Array.isArray(value) ? Number(step) : step;
    value = (value as JsonObject | undefined)?.[key];
    return key;
  });
  return { path, value };
}

function describe({ instancePath, keyword, params, message }: ErrorObject, value: unknown, name: Path): string {
  const path = [...name, ...follow(value, instancePath).path];
  const undeclared = params.additionalProperty ?? params.unevaluatedProperty;
  if (undeclared !== undefined) return `${formatPath([...path, undeclared])} is not declared.`;
  if (keyword === "required") return `${formatPath([...path, params.missingProperty])} is required.`;
  if (keyword === "enum") return `${formatPath(path)} must be one of ${JSON.stringify(params.allowedValues)}.`;
  if (keyword === "const") return `${formatPath(path)} must be ${JSON.stringify(params.allowedValue)}.`;
  if (keyword === "type") return `${formatPath(path)} must be of type ${[params.type].flat().join(" or ")}.`;
  return `${formatPath(path)} ${message}.`;
}

function metaFault(schema: JsonObject, { instancePath, params, message }: ErrorObject, at: Path): Fault {
  const { path, value } = follow(schema, instancePath);
  const isUnknownName = params.allowedValues && typeof value === "string";
  return {
    path: [...at, ...path],
    message: isUnknownName
      ? `${quoted(value)} is not known. ${suggest(value, params.allowedValues)}`
      : `This ${message}.`,
  };
}

/** Ajv names an unknown keyword or format in its message alone, without saying where it stands. */
function compileFault(schema: JsonObject, { message }: Error, at: Path): Fault {
  const [, kind, name = ""] = /unknown (keyword|format):? "(.*?)"/.exec(message) ?? [];
  if (!kind) return { path: at, message: `This schema cannot be used: ${message}.` };
  const isKeyword = kind === "keyword";
  const path = findMember(schema, (key, value) => (isKeyword ? key === name : key === "format" && value === name));
  // In a configuration file, a signal's `source` stands among its schema's keywords.
  const known = isKeyword ? [...Object.keys(ajv.RULES.keywords), ...(at[0] === "signals" ? ["source"] : [])] : FORMATS;
  return { path: [...at, ...(path ?? [])], message: `Unknown ${kind} ${quoted(name)}. ${suggest(name, known)}` };
}

function findMember(value: Json, matches: (key: string, value: Json) => boolean): Path | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  for (const [key, inner] of Object.entries(value)) {
    const rest = matches(key, inner) ? [] : findMember(inner, matches);
    if (rest) return [Array.isArray(value) ? Number(key) : key, ...rest];
  }
  return undefined;
}
