/** How actions look to a model: the names, descriptions and schemas that MCP and agent frameworks share. */
import { TRANSACTION_ID } from "../../api/bounds.js";
import type { ActionView } from "../../api/views.js";
import { type Json, type JsonObject, sha256 } from "../../evidence/canonical.js";
import { isObject } from "../../evidence/format.js";

export interface ToolDefinition {
  name: string;
  description: string;
  /** JSON Schema, draft 2020-12. */
  inputSchema: {
    type: "object";
    properties: Record<string, JsonObject>;
    required: string[];
    additionalProperties: false;
  };
}

export const MAX_WAIT_SECONDS = 50;
export const DERIVED_ID = /^tool-[0-9a-f]{40}$/;

export const STATUS_TOOL: ToolDefinition = {
  name: "transaction_status",
  description:
    "Read what became of an earlier action, or wait for it while it is PENDING or UNKNOWN. " +
    "It changes nothing, so call it as often as you need.",
  inputSchema: {
    type: "object",
    properties: {
      businessTransactionId: { type: "string", description: "The id in the action's result." },
      waitSeconds: {
        type: "number",
        minimum: 0,
        maximum: MAX_WAIT_SECONDS,
        description: "How long to wait for it to be settled. Default: 0.",
      },
    },
    required: ["businessTransactionId"],
    additionalProperties: false,
  },
};

const ID_ARGUMENT = {
  chosen: {
    type: "string",
    pattern: TRANSACTION_ID.source,
    description:
      "A unique id that you choose for this action, such as a UUID. " +
      "If you send the action again, give the same id: it then runs at most once.",
  },
  derived: {
    type: "string",
    pattern: DERIVED_ID.source,
    description: "Leave this out, and a new id is made. Give an earlier result's id only when its nextStep says to.",
  },
};

/**
 * A name that model APIs accept. It depends on the action alone, so a list that a model saw earlier never leads to
 * another action. A readable name has no "__", which keeps it apart from those that end in a hash.
 */
export function toolName(action: string): string {
  const readable = action.replace(/[^A-Za-z0-9-]+/g, "_");
  const isReversible = /^[A-Za-z][A-Za-z0-9-]*(:[A-Za-z0-9-]+)*$/.test(action);
  if (isReversible && readable.length <= 64 && readable !== STATUS_TOOL.name) return readable;
  return `${readable.replace(/^(?![A-Za-z_])/, "_").slice(0, 50)}__${sha256(action).slice(0, 12)}`;
}

/** `ids` says whether the model chooses each transaction's id, or it is derived for the model. */
export function actionTool(action: ActionView, ids: keyof typeof ID_ARGUMENT): ToolDefinition {
  const signals = Object.entries(action.signals).map(([name, schema]) => {
    const step = encodeURIComponent(name.replaceAll("~", "~0").replaceAll("/", "~1"));
    return [name, nested(schema, `signals/properties/${step}`)];
  });
  return {
    name: toolName(action.name),
    description: `${action.description}\n\nThis has real effects. Follow the nextStep in its result.`.trim(),
    inputSchema: {
      type: "object",
      properties: {
        businessTransactionId: ID_ARGUMENT[ids],
        target: {
          type: "string",
          description: "The one thing that is acted on.",
          ...nested(action.target ?? {}, "target"),
        },
        parameters: nested(action.parameters, "parameters"),
        ...(signals.length > 0 && {
          signals: {
            type: "object",
            description: "Facts that you claim. They are recorded as your claims.",
            properties: Object.fromEntries(signals),
            additionalProperties: false,
          },
        }),
        repeatOf: {
          type: "string",
          description: "Only if the user truly wants a second action on this target: the earlier transaction's id.",
        },
      },
      required: [...(ids === "chosen" ? ["businessTransactionId"] : []), "target", "parameters"],
      additionalProperties: false,
    },
  };
}

const HOLDS_DATA = new Set(["const", "enum", "default", "examples"]);
const HOLDS_NAMED_SCHEMAS = new Set([
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
  "$defs",
  "definitions",
]);

/** A user's schema, fit to stand under `properties/<place>`: its references start from its own root, which moves. */
function nested({ $schema: _draft, $id: _id, ...schema }: JsonObject, place: string): JsonObject {
  const moved = (value: Json): Json => {
    if (Array.isArray(value)) return value.map(moved);
    // Under an `$id`, references start from there.
    if (!isObject(value) || "$id" in value) return value;
    return mapMembers(value, (member, keyword) => {
      if (keyword === "$ref") return String(member).replace(/^#(?=\/|$)/, () => `#/properties/${place}`);
      if (HOLDS_DATA.has(keyword)) return member;
      return HOLDS_NAMED_SCHEMAS.has(keyword) ? mapMembers(member as JsonObject, moved) : moved(member);
    });
  };
  return moved(schema) as JsonObject;
}

function mapMembers(object: JsonObject, change: (member: Json, name: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, member]) => [name, change(member, name)]));
}
