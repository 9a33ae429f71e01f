/** A user's YAML file as JSON data that remembers its lines. */
import { isAlias, isMap, isScalar, isSeq, type Node } from "yaml";
import type { z } from "zod";
import type { Json, JsonObject } from "../evidence/canonical.js";
import { quoted } from "../evidence/format.js";
import { formatPath, type Path } from "../policy/faults.js";
import { readTextFile } from "../text-file.js";
import { ConfigError } from "./error.js";
import { type FileFault, faultsOf, wordIssue } from "./issues.js";
import { parseYaml, type Syntax } from "./yaml-syntax.js";

export type Environment = Record<string, string | undefined>;

const MAX_NESTING = 32;
const MAX_ALIASES = 1000;
/** Concealing anything shorter would garble ordinary words. */
const SHORTEST_SECRET = 4;
const VARIABLE = /\$(\$?)\{([^{}]*)\}/g;

export class YamlFile {
  /** One for each `${NAME}` that is not set. Whoever reads the file decides which of them matter. */
  readonly unset: FileFault[] = [];
  /** By path: each value that holds variables, as it is written, and what they stood for. */
  private readonly substitutions = new Map<string, { written: string; values: Map<string, string> }>();
  private readonly syntax: Syntax;
  private readonly data: Json;

  /** `${NAME}` is replaced only if there is an `env`. A file that cannot be read is blamed on `unreadable`. */
  static async read(name: string, env?: Environment, unreadable?: (message: string) => Error): Promise<YamlFile> {
    const text = await readTextFile(name).catch(({ message }: Error) => {
      throw unreadable?.(message) ?? new ConfigError([{ file: name, line: 1, message }]);
    });
    return new YamlFile(name, text, env);
  }

  constructor(
    readonly name: string,
    text: string,
    private readonly env?: Environment,
  ) {
    this.syntax = parseYaml(name, text);
    this.data = this.toJson(this.expandAliases(), []);
    if (this.data === null) throw this.error([{ path: [], message: "The file is empty." }]);
  }

  parse<Output>(schema: z.ZodType<Output>): Output {
    const result = this.safeParse(schema);
    if (!result.success) throw this.error(faultsOf(result.error.issues));
    return result.data;
  }

  faults(schema: z.ZodType): FileFault[] {
    return faultsOf(this.safeParse(schema).error?.issues ?? []);
  }

  error(faults: FileFault[]): ConfigError {
    const problems = faults.map(({ path, at = path, message }) => ({
      file: this.name,
      line: this.find(at).line,
      message: path.length > 0 ? `${formatPath(path)}: ${this.conceal(path, message)}` : message,
    }));
    return new ConfigError(problems.sort((a, b) => a.line - b.line));
  }

  /** What the variables at or below a path stood for. */
  variablesUnder(path: Path): string[] {
    const start = JSON.stringify(path).slice(0, -1);
    return [...this.substitutions].flatMap(([at, { values }]) => (at.startsWith(start) ? [...values.values()] : []));
  }

  /** Puts `${NAME}` back wherever a message repeats a value that came from the environment. */
  private conceal(path: Path, message: string): string {
    const substitution = this.substitutions.get(JSON.stringify(path));
    if (!substitution) return message;
    let concealed = message.replaceAll(quoted(this.valueAt(path)), () => quoted(substitution.written));
    for (const [variable, value] of substitution.values) {
      if (value.length >= SHORTEST_SECRET) concealed = concealed.replaceAll(value, () => variable);
    }
    return concealed;
  }

  private safeParse<Output>(schema: z.ZodType<Output>): z.ZodSafeParseResult<Output> {
    const result = schema.safeParse(this.data, { error: wordIssue, reportInput: true });
    const retyped = result.error?.issues.filter((issue) => this.retype(issue)) ?? [];
    return retyped.length > 0 ? this.safeParse(schema) : result;
  }

  /** YAML guesses types without knowing the schema: `version: 1.10` is the text "1.10", and `${PORT}` may be a number. */
  private retype(issue: z.core.$ZodIssue): boolean {
    const path = issue.path as Path;
    if (issue.code !== "invalid_type" || path.length === 0) return false;
    const value = this.valueAt(path);
    let meant: Json | undefined;
    if (issue.expected === "string" && (typeof value === "number" || typeof value === "boolean")) {
      const { node } = this.find(path);
      meant = isScalar(node) ? node.source : undefined;
    } else if (issue.expected === "number" && this.substitutions.has(JSON.stringify(path))) {
      meant = typeof value === "string" && /^\d{1,15}(\.\d+)?$/.test(value) ? Number(value) : undefined;
    }
    if (meant === undefined) return false;
    (this.valueAt(path.slice(0, -1)) as JsonObject)[path.at(-1) as string] = meant;
    return true;
  }

  private valueAt(path: Path): Json | undefined {
    return path.reduce<Json | undefined>((value, step) => (value as JsonObject | undefined)?.[step], this.data);
  }

  /** The node at a path, and the line of its key, or of the nearest thing around it that the file has. */
  private find(path: Path): { node?: unknown; line: number } {
    const { document, lineOf } = this.syntax;
    const resolve = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
    let node: unknown = document.contents;
    let line = lineOf(document.contents);
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
      const item = isSeq(node) ? node.items[Number(step)] : undefined;
      if (!pair && !item) return { line };
      line = lineOf((pair?.key ?? item) as Node);
      node = resolve(pair ? pair.value : item);
    }
    return { node, line };
  }

  private expandAliases(): unknown {
    try {
      return this.syntax.document.toJS({ maxAliasCount: MAX_ALIASES });
    } catch (error) {
      const isBomb = error instanceof ReferenceError;
      const message = isBomb ? `Aliases repeat a value more than ${MAX_ALIASES} times.` : '"<<" can merge only maps.';
      throw this.error([{ path: [], message }]);
    }
  }

  /** Copies the data, refusing what could not be signed as it is written. */
  private toJson(value: unknown, path: Path): Json {
    const refuse = (message: string): never => {
      throw this.error([{ path, message }]);
    };
    if (path.length > MAX_NESTING) refuse(`This is nested more than ${MAX_NESTING} deep, or holds an alias of itself.`);
    if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
      refuse("A number must lie within ±(2^53−1). If this is text, put it in quotes.");
    }
    if (typeof value === "string") {
      return value.isWellFormed() ? this.substitute(value, path) : refuse("This text holds half of a surrogate pair.");
    }
    if (Array.isArray(value)) return value.map((item, index) => this.toJson(item, [...path, index]));
    if (typeof value !== "object" || value === null) return (value ?? null) as Json;
    const members = Object.entries(value).map(([key, member]) => {
      if (key === "__proto__" || !key.isWellFormed())
        refuse('A key cannot be "__proto__" or half of a surrogate pair.');
      return [key, this.toJson(member, [...path, key])];
    });
    return Object.fromEntries(members);
  }

  private substitute(written: string, path: Path): string {
    const { env } = this;
    if (!env) return written;
    const values = new Map<string, string>();
    const text = written.replace(VARIABLE, (whole, escaped: string, inside: string) => {
      if (escaped) return whole.slice(1);
      const [, name, fallback] = /^([A-Za-z_]\w*)(?::-(.*))?$/.exec(inside) ?? [];
      if (name === undefined) {
        throw this.error([
          { path, message: "Write ${NAME} or ${NAME:-default} for a variable, and $${ for a plain ${." },
        ]);
      }
      const given = Object.hasOwn(env, name) ? env[name] : undefined;
      const value = given || (fallback ?? given);
      if (value === undefined) this.unset.push({ path, message: `The environment variable ${name} is not set.` });
      else values.set(`\${${name}}`, value);
      return value ?? whole;
    });
    if (values.size > 0) this.substitutions.set(JSON.stringify(path), { written, values });
    return text;
  }
}
