/** What the commands that work on the database share. */
import { existsSync } from "node:fs";
import { GatewayError } from "../api/errors.js";
import type { ChangeAnswer, ChangeView } from "../api/views.js";
import { loadConfig } from "../config/load.js";
import type { Config } from "../config/types.js";
import type { Author } from "../evidence/documents.js";
import { counted } from "../evidence/format.js";
import type { Ports } from "../gateway/context.js";
import type { Gateway } from "../gateway/gateway.js";
import type { Logger } from "../gateway/ports/runtime.js";
import { createLogger } from "../runtime/logger.js";
import { operatingSystemUser } from "../runtime/system.js";
import { openGateway } from "../wiring.js";
import { type ConfigOption, configFile } from "./program.js";
import { tell } from "./terminal.js";

export const SILENT: Logger = { debug() {}, info() {}, warn() {}, error() {}, fatal() {} };

/** `asItIs` is for a command on a schedule: it must not put an empty database, for the next backup, where one was lost. */
export async function onDatabase<Result>(
  options: ConfigOption,
  work: (gateway: Gateway, author: Author, config: Config) => Promise<Result>,
  { asItIs = false } = {},
): Promise<Result> {
  const config = await loadConfig(configFile(options));
  const { database } = config;
  if (asItIs && database.type === "sqlite" && !existsSync(database.path)) {
    throw new Error(`${database.path} does not exist.`);
  }
  const logger = createLogger("warn", process.stderr.fd);
  const { gateway, close } = await openGateway(config, logger, asItIs ? withoutMigrating : undefined);
  try {
    return await work(gateway, await authorOn(gateway), config);
  } finally {
    await close();
  }
}

function withoutMigrating(ports: Ports): Ports {
  return { ...ports, store: { ...ports.store, migrate: async () => [] } };
}

/** Says that a change was made, or that it was not. Waiting for admins is no failure. */
export function tellOutcome({ outcome, waiting }: ChangeAnswer, done: string): void {
  if (outcome === "SUPERSEDED") throw new Error("NOT in force: another change replaced this one meanwhile.");
  tell(waiting ? stillWaiting(waiting) : done);
}

function stillWaiting({ approvalsNeeded, approvedBy, proposalHash }: ChangeView): string[] {
  return [
    `NOT IN FORCE YET: this change waits for ${counted(approvalsNeeded - approvedBy.length, "more admin signature")}. To sign it:`,
    `  counterfoil changes approve ${abbreviated(proposalHash)} --key PRIVATE_PEM_FILE`,
  ];
}

export function abbreviated(hash: string): string {
  return hash.slice(0, 12);
}

async function authorOn(gateway: Gateway): Promise<Author> {
  const apiKey = process.env.COUNTERFOIL_API_KEY?.trim();
  try {
    const caller = apiKey ? await gateway.authenticate(apiKey) : undefined;
    if (caller?.human) return { name: caller.name, verified: true };
  } catch (error) {
    if (!(error instanceof GatewayError && error.code === "UNAUTHENTICATED")) throw error;
  }
  return operatingSystemUser();
}
