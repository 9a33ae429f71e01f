/** Commands about what is in force: trying a draft on the past, applying it, and pausing. */
import { type PauseRequest, parse, pauseRequest } from "../api/requests.js";
import { loadDefinition } from "../config/load.js";
import { counted } from "../evidence/format.js";
import type { ChangedDecision, Ruled } from "../gateway/reading/what-if.js";
import { abbreviated, onDatabase, tellOutcome } from "./database.js";
import { definitionDifference } from "./difference.js";
import { type ConfigOption, configFile } from "./program.js";
import { EXIT_FAILED, type JsonOption, jsonLines, print, tell } from "./terminal.js";

interface ReplayOptions extends ConfigOption, JsonOption {
  policy?: string;
  action?: string;
  /** In milliseconds. */
  since?: number;
}

/** Prints page by page, so that memory stays flat however much would change. */
export async function replay(options: ReplayOptions): Promise<void> {
  const { action, since, json } = options;
  const draft = await loadDefinition(configFile(options), process.env, options.policy);
  const createdFrom = since === undefined ? undefined : Date.now() - since;
  await onDatabase(options, async (gateway) => {
    if (action !== undefined && !Object.hasOwn({ ...draft.actions, ...gateway.rules.inForce()?.actions }, action)) {
      throw new Error(`There is no action named ${action}.`);
    }
    let replayed = 0;
    let changed = 0;
    const element = (decision: ChangedDecision, index: number): string =>
      `${changed + index > 0 ? "," : " "}${jsonLines(decision, 0)}`;
    if (json) print("[");
    for await (const page of gateway.rules.replay(draft, { action, createdFrom })) {
      print(page.changed.map(json ? element : describeChange));
      replayed += page.replayed;
      changed += page.changed.length;
    }
    const summary = `${changed.toLocaleString("en")} of ${counted(replayed, "decision")} would change.`;
    print(json ? "]" : summary);
    if (json) tell(summary);
  });
}

function describeChange({ decidedAt, businessTransactionId, action, target, was, would }: ChangedDecision): string {
  return `${decidedAt}  ${businessTransactionId}  ${action} ${target}: was ${describe(was)}, would be ${describe(would)}`;
}

function describe({ outcome, rule, approvers, reason }: Ruled): string {
  if (outcome === "invalid") return `invalid (${reason})`;
  return `${outcome}${approvers ? ` of ${approvers.count} ${approvers.role}` : ""} (${rule ?? "no rule matches"})`;
}

export function apply(options: ConfigOption & { dryRun?: boolean }): Promise<void> {
  return onDatabase(options, async (gateway, author, { definition }) => {
    print(definitionDifference(gateway.rules.inForce(), definition));
    if (options.dryRun) {
      tell("Nothing was applied: this was a dry run.");
      return;
    }
    const answer = await gateway.rules.apply(definition, author);
    tellOutcome(
      answer,
      answer.outcome === "UNCHANGED" ? "These files are already in force." : "Applied: in force on every node.",
    );
    const waiting = gateway.changes.list().find(({ proposal }) => proposal.proposed.kind === "revision");
    if (answer.outcome !== "UNCHANGED" || !waiting) return;
    tell(
      "Warning: a proposal of other files STILL WAITS, and takes effect if admins sign it. An admin can reject it:",
      `  counterfoil changes reject ${abbreviated(waiting.proposalHash)} --key PRIVATE_PEM_FILE --reason TEXT`,
    );
  });
}

export function pause(action: string | undefined, options: ConfigOption & { reason?: string }): Promise<void> {
  return setPause(true, { action, reason: options.reason }, options);
}

export function resume(action: string | undefined, options: ConfigOption): Promise<void> {
  return setPause(false, { action }, options);
}

function setPause(paused: boolean, request: PauseRequest, options: ConfigOption): Promise<void> {
  return onDatabase(options, async (gateway, author) => {
    const { pauses, restoredBackup } = await gateway.pause.set(paused, parse(pauseRequest, request), author);
    const lines = pauses.map(
      ({ action = "all actions", by, since, reason }) =>
        `Paused: ${action}, by ${by} at ${since}${reason ? `: ${reason}` : "."}`,
    );
    if (restoredBackup) lines.push(restoredBackup);
    print(lines.length > 0 ? lines : "Nothing is paused.");
    if (paused || !restoredBackup) return;
    tell("NOT RESUMED: only `counterfoil restored` lifts the pause for a restored backup.");
    process.exitCode = EXIT_FAILED;
  });
}
