/** CEL expressions over one action's request, type-checked when they are compiled. */
import { type ASTNode, type TypeError as CelError, Environment } from "@marcbachmann/cel-js";
import { quoted } from "../evidence/format.js";
import { type Binding, CelTypes } from "./cel-values.js";
import { DefinitionError, type Path, suggest } from "./faults.js";
import { finite, hardenedParser, nodesOf } from "./hardening.js";
import type { Shape } from "./shape.js";
import type { PolicyInput } from "./types.js";

type Variables = Record<"parameters" | "signals" | "target" | "caller" | "now", unknown>;

/** Throws an error whose message quotes the policy and never the request. */
export type Expression<Result> = (variables: Variables) => Result;

export interface Expected {
  types: string[];
  /** Ends the sentence "This must give …". */
  description: string;
}

const VARIABLES = ["parameters", "signals", "target", "caller", "now"];
const TEXT: Shape = { type: "string" };

const ARITHMETIC: Record<string, (left: number, right: number) => number> = {
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  "/": (left, right) => left / right,
};

/** CEL keeps integers and doubles apart; authors expect `amount > total * 0.5` and `rate == 1` to work. */
const base = new Environment();
for (const [operator, apply] of Object.entries(ARITHMETIC)) {
  for (const signature of [`int ${operator} double: double`, `double ${operator} int: double`]) {
    base.registerOperator(signature, (left, right) => finite(apply(Number(left), Number(right))));
  }
}

base.registerOperator("int == double", (left, right) => Number(left) === right);

export class Scope {
  private readonly environment = base.clone();
  private readonly types = new CelTypes(this.environment);
  private readonly parseHardened = hardenedParser(this.environment, "the policy");
  private readonly parameters: Binding;
  private readonly signals: Binding;
  private readonly caller: Binding;

  constructor(parameters: Shape, signals: Map<string, Shape>) {
    this.parameters = this.types.bind(parameters, "parameters");
    this.signals = this.types.bindRecord(signals, "signals");
    this.caller = this.types.bindRecord(new Map(Object.entries({ id: TEXT, tenant: TEXT })), "caller");
    this.environment
      .registerVariable("parameters", this.parameters.type)
      .registerVariable("signals", this.signals.type)
      .registerVariable("caller", this.caller.type)
      .registerVariable("target", "string")
      .registerVariable("now", "google.protobuf.Timestamp");
  }

  variables(input: PolicyInput, target: string = input.target): Variables {
    return {
      parameters: this.parameters.convert(input.parameters),
      signals: this.signals.convert(input.signals),
      caller: this.caller.convert({ id: input.caller.id, tenant: input.caller.tenant ?? "" }),
      target,
      now: new Date(input.now),
    };
  }

  /** Throws a DefinitionError at `path`. */
  compile<Result>(source: string, expected: Expected, path: Path): Expression<Result> {
    try {
      const presenceTests = [...nodesOf(this.environment.parse(source).ast)].filter(isPresenceTest);
      this.checkMembersExist(source, presenceTests);
      const evaluate = this.parseHardened(withTenantTests(source, presenceTests));
      const { error, type = "" } = evaluate.check();
      if (error) throw error;
      if (!expected.types.includes(type))
        throw new Error(`This must give ${expected.description}, but it gives ${type}`);
      return (variables) => {
        try {
          return evaluate(variables);
        } catch (cause) {
          throw new Error(describeFailure(cause as CelError));
        }
      };
    } catch (error) {
      throw new DefinitionError([{ path, message: this.describeFault(error as CelError) }]);
    }
  }

  /** The library does not look inside has(), so a misspelt member there would be absent for ever. It does look inside dyn(). */
  private checkMembersExist(source: string, presenceTests: ASTNode[]): void {
    const exposed = presenceTests.reduce((text, { start }) => splice(text, start, start + "has".length, "dyn"), source);
    const { error } = this.environment.check(exposed);
    if (error?.code === "no_such_key") throw error;
  }

  private describeFault({ code, summary, message, node }: CelError): string {
    if (code === "unknown_variable" && node?.op === "id") {
      const owner = [...this.types.members].find(
        ([type, members]) => !type.includes(".") && members.includes(node.args),
      );
      const hint = owner ? `Did you mean "${owner[0].slice(1)}.${node.args}"?` : suggest(node.args, VARIABLES);
      return `Unknown name ${quoted(node.args)}. ${hint}`;
    }
    if (code === "no_such_key" && (node?.op === "." || node?.op === "[]")) {
      const [object, key] = node.args;
      const member = typeof key === "string" ? key : String(key.args);
      const known = this.types.members.get(checkedType(object)) ?? [];
      return `${sourceOf(object)} has no member ${quoted(member)}. ${suggest(member, known)}`;
    }
    if (code === "no_such_overload" && node) {
      const types = summary.replace("no such overload: ", "");
      const hint = /\bnull\b/.test(types) ? " Use has() to ask whether a member is there." : "";
      return `The types in ${sourceOf(node)} do not fit together (${types}).${hint}`;
    }
    return summary && node ? `${summary}, at character ${node.start + 1}.` : `${summary ?? message}.`;
  }
}

function isPresenceTest(node: ASTNode): boolean {
  return node.op === "call" && node.args[0] === "has";
}

/** Without a tenant, `caller.tenant` is "" so that comparing it never throws, and has() must still say no. */
function withTenantTests(source: string, presenceTests: ASTNode[]): string {
  return presenceTests
    .filter((node) => sourceOf(node).replace(/\s/g, "") === "has(caller.tenant)")
    .reduceRight((text, { start, end }) => splice(text, start, end, '(caller.tenant != "")'), source);
}

function splice(text: string, start: number, end: number, replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}

function checkedType(node: ASTNode): string {
  return String((node as { checkedType?: unknown }).checkedType);
}

function sourceOf({ input, start, end }: ASTNode): string {
  return input.slice(start, end);
}

/** The library's own messages quote values, which are the caller's and may be a megabyte long. */
function describeFailure({ code, node }: CelError): string {
  if (!node) return "a value is not of the kind that it needs";
  return code === "no_such_key"
    ? `${sourceOf(node)} is missing`
    : `${sourceOf(node)} failed (${code.replaceAll("_", " ")})`;
}
