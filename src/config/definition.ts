/** Joins a configuration's actions to their policy files, and checks them as a whole. */
import { dirname, isAbsolute, join } from "node:path";
import { builtInSchemas, type ConnectorSettings } from "../connectors/settings.js";
import { canonical, type JsonObject } from "../evidence/canonical.js";
import { quoted } from "../evidence/format.js";
import type { ActionDefinition, Definition, LimitDocument, PolicyDocument } from "../evidence/governance-documents.js";
import { compileAction } from "../policy/action.js";
import { parseDuration } from "../policy/duration.js";
import { DefinitionError, type Fault, type Path, suggest } from "../policy/faults.js";
import type { Action } from "../policy/types.js";
import { allOrProblems, ConfigError } from "./error.js";
import { type ActionEntry, definitionPart, policyFile } from "./schemas.js";
import { YamlFile } from "./yaml-file.js";

export interface LoadedAction {
  action: Action;
  policyFile: YamlFile;
}

interface Policy {
  file: YamlFile;
  document: PolicyDocument;
}

export async function readDefinition(
  config: YamlFile,
  draftFile?: string,
): Promise<{ definition: Definition; actions: LoadedAction[] }> {
  const { actions: entries, changes, connectors, sources } = config.parse(definitionPart);
  const draft = draftFile === undefined ? undefined : await readPolicy(draftFile);
  const policies = new Map<string, Promise<Policy>>();

  async function policyOf(name: string, { policy }: ActionEntry): Promise<Policy> {
    const file = isAbsolute(policy) ? policy : join(dirname(config.name), policy);
    const unreadable = (message: string): Error => config.error([{ path: ["actions", name, "policy"], message }]);
    if (!policies.has(file)) policies.set(file, readPolicy(file, unreadable));
    const configured = await (policies.get(file) as Promise<Policy>);
    return configured.document.name === draft?.document.name ? draft : configured;
  }

  const actions = await allOrProblems(
    Object.entries(entries).map(async ([name, entry]) => {
      const unknown = unknownNames(name, entry, Object.keys(connectors), Object.keys(sources));
      if (unknown.length > 0) throw config.error(unknown);
      const policy = await policyOf(name, entry);
      const connector = connectors[entry.connector] as ConnectorSettings;
      return compile(name, define(name, entry, connector, policy.document), config, policy.file);
    }),
  );

  if (draft && !actions.some((loaded) => loaded.policyFile === draft.file)) {
    const hint = suggest(draft.document.name, [...new Set(actions.map(({ action }) => action.definition.policy.name))]);
    throw draft.file.error([{ path: ["name"], message: `No action uses a policy of this name. ${hint}` }]);
  }
  checkSharedLimits(actions);
  const definitions = Object.fromEntries(actions.map(({ action }) => [action.name, action.definition]));
  return { definition: { actions: definitions, changes }, actions };
}

async function readPolicy(name: string, unreadable?: (message: string) => Error): Promise<Policy> {
  const file = await YamlFile.read(name, undefined, unreadable);
  const { limits, ...others } = file.parse(policyFile);
  return { file, document: limits ? { ...others, limits } : others };
}

function unknownNames(action: string, entry: ActionEntry, connectors: string[], sources: string[]): Fault[] {
  const check = (path: Path, name: string | undefined, known: string[]): Fault[] => {
    if (name === undefined || known.includes(name)) return [];
    const message = `There is no ${path.at(-1)} ${quoted(name)}. ${suggest(name, known)}`;
    return [{ path: ["actions", action, ...path], message }];
  };
  return [
    ...check(["connector"], entry.connector, connectors),
    ...Object.entries(entry.signals).flatMap(([signal, { source }]) =>
      check(["signals", signal, "source"], source, sources),
    ),
  ];
}

function define(
  name: string,
  entry: ActionEntry,
  connector: ConnectorSettings,
  policy: PolicyDocument,
): ActionDefinition {
  const builtIn = builtInSchemas(connector);
  const target = entry.target ?? builtIn?.target;
  const signals = Object.entries(entry.signals).map(([signal, { source, ...schema }]) => [
    signal,
    { schema: schema as JsonObject, ...(source !== undefined && { source }) },
  ]);
  return {
    description: entry.description ?? `Performs ${name} on the target.`,
    connector: entry.connector,
    policy,
    parameters: entry.parameters ?? builtIn?.parameters ?? { type: "object" },
    ...(target && { target }),
    signals: Object.fromEntries(signals),
    duplicates: entry.duplicates ?? "off",
  };
}

function compile(name: string, definition: ActionDefinition, config: YamlFile, policyFile: YamlFile): LoadedAction {
  try {
    return { action: compileAction(name, definition), policyFile };
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    const errors = error.faults.map(({ path, message }) =>
      path[0] === "policy"
        ? policyFile.error([{ path: path.slice(1), message: `${message} (action ${name})` }])
        : config.error([{ path: ["actions", name, ...path], message }]),
    );
    throw new ConfigError(errors.flatMap(({ problems }) => problems));
  }
}

/** A limit's totals belong to its policy's name and its id, so files that share both must mean the same by them. */
function checkSharedLimits(actions: LoadedAction[]): void {
  const meaningOf = (limit: LimitDocument): string =>
    canonical({ ...limit, window: parseDuration(limit.window ?? "") });
  const seen = new Map<string, { meaning: string; file: string }>();
  for (const { action, policyFile } of actions) {
    const { name, limits = [] } = action.definition.policy;
    for (const [index, limit] of limits.entries()) {
      const key = canonical([name, limit.id]);
      const first = seen.get(key) ?? { meaning: meaningOf(limit), file: policyFile.name };
      seen.set(key, first);
      if (first.meaning === meaningOf(limit)) continue;
      const message = `${first.file} is also named ${quoted(name)} and gives the limit ${quoted(limit.id)} another meaning. Make the two agree, or rename one.`;
      throw policyFile.error([{ path: ["limits", index], message }]);
    }
  }
}
