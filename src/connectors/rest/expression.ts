/** CEL as the `rest` connector uses it: conditions, values, and `{{ … }}` inside text. */
import { type TypeError as CelError, Environment } from "@marcbachmann/cel-js";
import { type HardenedParser, hardenedParser } from "../../policy/hardening.js";

const ORDER = {
  businessTransactionId: "string",
  action: "string",
  target: "string",
  parameters: "map",
  reference: "string",
};
const ANSWER = { status: "int", headers: "map<string, string>", body: "dyn" };
const PROBE = { ...ORDER, providerReference: "string", releasedAt: "int" };

/** What an expression can see, by where it stands. */
const VARIABLES = {
  request: ORDER,
  answer: { ...ORDER, ...ANSWER },
  probeRequest: PROBE,
  probePage: { ...PROBE, ...ANSWER, page: "int" },
  probeAnswer: { ...PROBE, ...ANSWER, item: "dyn" },
};

export type Place = keyof typeof VARIABLES;
export type Scope = Record<string, unknown>;
export type Expression = (scope: Scope) => unknown;

const parsers = new Map<Place, HardenedParser>();

function parserFor(place: Place): HardenedParser {
  return parsers.getOrInsertComputed(place, () => {
    const environment = new Environment({ enableOptionalTypes: true, homogeneousAggregateLiterals: false });
    for (const [name, type] of Object.entries(VARIABLES[place])) environment.registerVariable(name, type);
    return hardenedParser(environment, "the configuration");
  });
}

/** Why the text is not an expression for this place, or undefined. */
export function expressionFault(text: string, place: Place, expectedType?: "bool"): string | undefined {
  try {
    const { type, error } = parserFor(place)(text).check();
    if (error) throw error;
    const fits = !expectedType || type === expectedType || type === "dyn";
    return fits ? undefined : `must be true or false, but is of type ${type}`;
  } catch (error) {
    const { summary, message } = error as CelError;
    return summary ? `${summary}. It can use ${Object.keys(VARIABLES[place]).join(", ")}` : message;
  }
}

export function compileExpression(text: string, place: Place): Expression {
  return parserFor(place)(text);
}

/** Literal text stands at the even indexes, and expressions at the odd ones. */
export function splitTemplate(text: string): string[] {
  return text.split(/\{\{(.*?)\}\}/s);
}

export function templateFault(text: string, place: Place): string | undefined {
  for (const [index, part] of splitTemplate(text).entries()) {
    const unclosed = part.includes("{{") ? "has a {{ with no }}" : undefined;
    const fault = index % 2 === 1 ? expressionFault(part, place) : unclosed;
    if (fault) return fault;
  }
  return undefined;
}
