/** How JSON looks to an expression: the CEL type of a shape, and the conversion of values to it. */
import type { Environment } from "@marcbachmann/cel-js";
import type { Json, JsonObject } from "../evidence/canonical.js";
import { isObject } from "../evidence/format.js";
import type { Shape } from "./shape.js";

export interface Binding {
  type: string;
  convert(value: Json): unknown;
}

/** Objects become Maps, so that no member's name can be mistaken for a part of JavaScript. */
function convertUntyped(value: Json): unknown {
  if (Array.isArray(value)) return value.map(convertUntyped);
  return isObject(value) ? toMap(value, convertUntyped) : value;
}

function toMap(object: JsonObject, convert: Binding["convert"]): Map<string, unknown> {
  const map = new Map<string, unknown>();
  for (const name of Object.keys(object)) {
    if (object[name] !== null) map.set(name, convert(object[name] as Json));
  }
  return map;
}

/** A value of another type stays as it is, and CEL then refuses it. */
const SCALARS: Record<string, Binding> = {
  integer: {
    type: "int",
    convert: (value) => (Number.isInteger(value) ? BigInt(value as number) : convertUntyped(value)),
  },
  number: { type: "double", convert: convertUntyped },
  string: { type: "string", convert: convertUntyped },
  boolean: { type: "bool", convert: convertUntyped },
};
const UNTYPED: Binding = { type: "dyn", convert: convertUntyped };

export class CelTypes {
  /** The members of each object type, by the type's name. */
  readonly members = new Map<string, string[]>();

  constructor(private readonly environment: Environment) {}

  bind(shape: Shape, name: string): Binding {
    if (shape.type === "array") {
      const { type, convert } = this.bind(shape.items, `${name}.item`);
      return { type: `list<${type}>`, convert: (value) => (value as Json[]).map(convert) };
    }
    if (shape.type !== "object") return SCALARS[shape.type] ?? UNTYPED;
    const [other, ...more] = shape.others;
    if (shape.members.size > 0 || other === undefined) return this.bindRecord(shape.members, name);
    const { type, convert } = more.length === 0 ? this.bind(other.shape, `${name}.value`) : UNTYPED;
    return { type: `map<string, ${type}>`, convert: (value) => toMap(value as JsonObject, convert) };
  }

  bindRecord(shapes: Map<string, Shape>, name: string): Binding {
    let type = `$${name.replace(/[^\w.]/g, "_")}`;
    while (this.members.has(type)) type += "_";
    this.members.set(type, [...shapes.keys()]);
    const bindings = new Map([...shapes].map(([member, shape]) => [member, this.bind(shape, `${name}.${member}`)]));

    /** Converts a member when it is first read, so that a rule pays only for what it looks at. */
    class LazyRecord extends Map<string, unknown> {
      constructor(private readonly json: JsonObject) {
        super();
      }

      override get(member: string): unknown {
        if (this.has(member)) return super.get(member);
        const value = Object.hasOwn(this.json, member) ? this.json[member] : undefined;
        const converted = value === undefined || value === null ? undefined : bindings.get(member)?.convert(value);
        this.set(member, converted);
        return converted;
      }
    }

    const fields = Object.fromEntries([...bindings].map(([member, binding]) => [member, binding.type]));
    this.environment.registerType(type, { ctor: LazyRecord, fields });
    return { type, convert: (value) => (isObject(value) ? new LazyRecord(value) : convertUntyped(value)) };
  }
}
