/** Steers CEL expressions away from those of the library's functions that a stranger's text could abuse. */
import type { ASTNode, Environment, ParseResult } from "@marcbachmann/cel-js";
import { compilePattern, type Pattern } from "./pattern.js";

/** Throws on a call that cannot be made safe. Type-check the result, not the source. */
export type HardenedParser = (source: string) => ParseResult;

/** Adds the safe functions to `environment`. `home` is what errors call the file, such as "the policy". */
export function hardenedParser(environment: Environment, home: string): HardenedParser {
  const patterns = new Map<string, Pattern>();
  environment.registerFunction("string.matchesLinearly(string): bool", (text, source) =>
    patterns.get(source)?.test(text),
  );
  for (const type of ["int", "double", "string"]) {
    environment.registerFunction(`finiteDouble(${type}): double`, (value) =>
      finite(String(value).trim() === "" ? Number.NaN : Number(value)),
    );
  }

  function literalArgument(name: string, [argument]: ASTNode[]): string {
    if (argument?.op === "value" && typeof argument.args === "string") return argument.args;
    throw new Error(`${name}() takes only text that is written out in ${home}`);
  }

  function harden(node: ASTNode): void {
    if (node.op === "rcall" && node.args[0] === "matches") {
      const pattern = literalArgument("matches", node.args[2]);
      patterns.set(pattern, compilePattern(pattern));
      node.args[0] = "matchesLinearly";
    }
    if (node.op !== "call") return;
    // It takes cubic time over a run of digits.
    if (node.args[0] === "duration") literalArgument("duration", node.args[1]);
    // It reads the text "NaN" as a number.
    if (node.args[0] === "double") node.args[0] = "finiteDouble";
  }

  return (source) => {
    const parsed = environment.parse(source);
    for (const node of nodesOf(parsed.ast)) harden(node);
    return parsed;
  };
}

/** Every comparison with NaN is false, which would let a request slip past a `deny`. */
export function finite(result: number): number {
  if (!Number.isFinite(result)) throw new RangeError("not a finite number");
  return result;
}

export function* nodesOf(part: unknown): Generator<ASTNode> {
  if (Array.isArray(part)) for (const inner of part) yield* nodesOf(inner);
  else if (typeof part === "object" && part !== null && "op" in part) {
    yield part as ASTNode;
    yield* nodesOf((part as ASTNode).args);
  }
}
