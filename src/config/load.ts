import { dirname, join, resolve, sep } from "node:path";
import type { Definition } from "../evidence/governance-documents.js";
import { type Fault, formatPath } from "../policy/faults.js";
import type { SignerSettings } from "../signers/settings.js";
import { readDefinition } from "./definition.js";
import { configFile, POSTGRES_URL } from "./schemas.js";
import type { Config } from "./types.js";
import { type Environment, YamlFile } from "./yaml-file.js";

export { ConfigError } from "./error.js";

/** Reads a configuration file and its policies. Throws a ConfigError. */
export async function loadConfig(file: string, env: Environment = process.env): Promise<Config> {
  const yaml = await readChecked(file, env, () => true);
  const { actions: _actions, changes: _changes, authorizationTtl, ...settings } = yaml.parse(configFile);
  const folder = dirname(resolve(file));
  const locate = (path: string): string => resolve(folder, path);
  const locateKeys = (signer: SignerSettings): SignerSettings =>
    signer.type === "local" ? { ...signer, dir: locate(signer.dir) } : signer;
  const withVariables = <Each>(section: string, all: Record<string, Each>): Record<string, Each> =>
    Object.fromEntries(
      Object.entries(all).map(([name, each]) => [
        name,
        { ...each, fromEnvironment: yaml.variablesUnder([section, name]) },
      ]),
    );
  const { database, server, tenants } = settings;

  const config: Config = {
    ...settings,
    file: resolve(file),
    stateDir: locate(settings.stateDir),
    database: POSTGRES_URL.test(database)
      ? { type: "postgres", url: database }
      : { type: "sqlite", path: locate(database) },
    signer: locateKeys(settings.signer),
    tenants: Object.fromEntries(
      Object.entries(tenants).map(([name, { signer }]) => [name, signer ? { signer: locateKeys(signer) } : {}]),
    ),
    connectors: withVariables("connectors", settings.connectors),
    sources: withVariables("sources", settings.sources),
    authorizationTtlMs: authorizationTtl,
    server: server.tls ? { ...server, tls: { cert: locate(server.tls.cert), key: locate(server.tls.key) } } : server,
    definition: (await readDefinition(yaml)).definition,
  };
  if (isStateRestoredWithDatabase(config)) {
    const message =
      "This is inside the database's folder, so restoring that folder would hide the restore. Choose one outside it.";
    throw yaml.error([{ path: ["stateDir"], message }]);
  }
  return config;
}

/**
 * The actions and policies alone, for which no secret's variable has to be set.
 * A `draftPolicyFile` stands in for the configured policy of the same name.
 */
export async function loadDefinition(
  file: string,
  env: Environment = process.env,
  draftPolicyFile?: string,
): Promise<Definition> {
  return (await readDefinition(await readWithoutSecrets(file, env), draftPolicyFile)).definition;
}

export function readWithoutSecrets(file: string, env: Environment): Promise<YamlFile> {
  return readChecked(file, env, ({ path }) => path[0] === "actions" || path[0] === "changes");
}

/** A value that holds an unset variable cannot be judged, so only the variable is reported, and only if it is needed. */
async function readChecked(file: string, env: Environment, isNeeded: (variable: Fault) => boolean): Promise<YamlFile> {
  const yaml = await YamlFile.read(file, env);
  const unjudged = new Set(yaml.unset.map(({ path }) => formatPath(path)));
  const faults = [
    ...yaml.unset.filter(isNeeded),
    ...yaml.faults(configFile).filter(({ path }) => !unjudged.has(formatPath(path))),
  ];
  if (faults.length > 0) throw yaml.error(faults);
  return yaml;
}

/** A folder that also holds the configuration is the whole deployment's, not the database's own. */
function isStateRestoredWithDatabase({ database, stateDir, file }: Config): boolean {
  if (database.type !== "sqlite") return false;
  const isInside = (path: string): boolean => (path + sep).startsWith(join(dirname(database.path), sep));
  return isInside(stateDir) && !isInside(file);
}
