import { hashOf, type JsonObject } from "../evidence/canonical.js";
import { quoted } from "../evidence/format.js";
import type { ActionDefinition } from "../evidence/governance-documents.js";
import { Scope } from "./expression.js";
import { compileAll, formatPath, refuse, suggest } from "./faults.js";
import { compileLimits } from "./limits.js";
import { compileRules } from "./rules.js";
import { compileSchema, type Schema } from "./schema.js";
import { memberShape, type ObjectShape } from "./shape.js";
import type { Action } from "./types.js";

/** Checks an action's schemas and policy against each other. Throws a DefinitionError with every fault found. */
export function compileAction(name: string, definition: ActionDefinition): Action {
  const [parameters, target, signals] = compileAll([
    () => compileSchema(definition.parameters, ["parameters"]),
    () => definition.target && compileSchema(definition.target, ["target"]),
    () => compileSignals(definition),
  ]);
  const { shape } = parameters;
  if (shape.type !== "object") refuse(["parameters"], 'Parameters are an object: this schema needs "type: object".');

  const scope = new Scope(shape, new Map([...signals].map(([signal, schema]) => [signal, schema.shape])));
  const [decide, limits] = compileAll([
    () => compileRules(definition.policy.rules, scope),
    () => compileLimits(definition.policy, scope),
    () => checkMatchedMembers(definition, shape),
    () => checkTargetIsText(target),
  ]);
  const claimable = [...signals.keys()].filter((signal) => definition.signals[signal]?.source === undefined);

  function signalFault(signal: string, value: unknown): string | undefined {
    const schema = signals.get(signal);
    if (schema) return schema.fault(value, ["signals", signal]);
    return `${formatPath(["signals", signal])} is not declared. ${suggest(signal, claimable)}`;
  }

  function claimsFault(claims: JsonObject): string | undefined {
    for (const signal of Object.keys(claims)) {
      if (signals.has(signal) && !claimable.includes(signal)) {
        return `${formatPath(["signals", signal])} is fetched by the gateway, so a caller cannot supply it.`;
      }
      const fault = signalFault(signal, claims[signal]);
      if (fault) return fault;
    }
    return undefined;
  }

  return {
    name,
    definition,
    policyContentHash: hashOf(definition.policy),
    limits,
    decide,
    signalFault,
    requestFault: (request) =>
      target?.fault(request.target, ["target"]) ??
      parameters.fault(request.parameters, ["parameters"]) ??
      claimsFault(request.signals),
  };
}

function compileSignals({ signals }: ActionDefinition): Map<string, Schema> {
  const jobs = Object.entries(signals).map(([name, { schema }]) => (): [string, Schema] => [
    name,
    compileSchema(schema, ["signals", name]),
  ]);
  return new Map(compileAll(jobs));
}

function checkTargetIsText(target: Schema | undefined): void {
  if (target && target.shape.type !== "string" && target.shape.type !== "any") {
    refuse(["target"], 'A target is always text: this schema needs "type: string".');
  }
}

function checkMatchedMembers({ duplicates }: ActionDefinition, parameters: ObjectShape): void {
  if (duplicates === "off") return;
  for (const [index, member] of (duplicates.match ?? []).entries()) {
    if (memberShape(parameters, member)) continue;
    const hint = suggest(member, [...parameters.members.keys()]);
    refuse(["duplicates", "match", index], `There is no parameter ${quoted(member)}. ${hint}`);
  }
}
