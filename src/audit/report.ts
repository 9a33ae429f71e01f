import type { Checkpoint } from "../evidence/checkpoint.js";
import type { ExecutionStatus, IntentState } from "../evidence/documents.js";
import { counted, printable } from "../evidence/format.js";
import type { Place } from "./files.js";
import type { Governance } from "./governance.js";
import type { KeyReport, Keyring } from "./keyring.js";
import type { List, Scratch } from "./scratch.js";

/** `first` holds up to 1,000 of `count`. The CSV file has them all. */
export interface Listing {
  count: number;
  first: { id: string; executionStatus: ExecutionStatus; state?: IntentState; since: string }[];
}

export interface Findings extends Record<List, Listing> {
  origin: string;
  documents: number;
  /** The checkpoint's root, in base64. */
  root: string;
  /** The size of the earlier checkpoint that the export extends. Null if none was given: completeness is unchecked. */
  extendsSize: number | null;
  transactions: number;
  statuses: Partial<Record<ExecutionStatus, number>>;
  /** How many times the actions and policies were put in force, and callers, keys and pauses changed. */
  governance: Record<"revisions" | "callerChanges" | "keyChanges" | "pauseChanges", number>;
  keys: KeyReport[];
  /** Given keys that the history does not introduce. */
  unusedKeys: number;
  restorations: Governance["restorations"];
}

export type AuditReport =
  ({ valid: true; failure?: undefined } & Findings) | { valid: false; failure: Place & { reason: string } };

const MAX_LISTED = 1000;
const MAX_PRINTED = 50;

export function summarize(
  checkpoint: Checkpoint,
  since: Checkpoint | undefined,
  keyring: Keyring,
  { restorations, counts }: Governance,
  scratch: Scratch,
): Findings {
  const tallies = scratch.tallies();
  const total = (rows: typeof tallies): number => rows.reduce((sum, { count }) => sum + count, 0);
  const statuses: Findings["statuses"] = {};
  for (const { status, count } of tallies) statuses[status] = (statuses[status] ?? 0) + count;

  const listing = (list: List): Listing => {
    const count = total(tallies.filter((tally) => tally.list === list));
    const first = Array.from(scratch.transactions(list, Math.min(count, MAX_LISTED)), ({ id, standing }) => {
      const { executionStatus, state } = standing;
      return { id, executionStatus, state, since: new Date(standing.since).toJSON() };
    });
    return { count, first };
  };
  return {
    origin: checkpoint.origin,
    documents: checkpoint.size,
    root: checkpoint.root.toString("base64"),
    extendsSize: since?.size ?? null,
    transactions: total(tallies),
    statuses,
    withoutOutcome: listing("withoutOutcome"),
    contradicted: listing("contradicted"),
    erased: listing("erased"),
    governance: {
      revisions: counts.revision ?? 0,
      callerChanges: counts.caller ?? 0,
      keyChanges: counts.key ?? 0,
      pauseChanges: counts.pause ?? 0,
    },
    keys: keyring.list(),
    unusedKeys: keyring.unused().length,
    restorations,
  };
}

/** For a terminal, without a final line break. Nothing from the export can act as a control sequence. */
export function formatReport(report: AuditReport): string {
  const lines = report.valid
    ? passed(report)
    : ["The audit failed.", `${report.failure.file}, line ${report.failure.line}: ${report.failure.reason}`];
  return lines.map(printable).join("\n");
}

function passed(findings: Findings): string[] {
  const { origin, documents, transactions, statuses, extendsSize, unusedKeys } = findings;
  return [
    `The audit passed: ${counted(documents, "document")} of ${origin}, ${counted(transactions, "transaction")}.`,
    ...Object.entries(statuses).map(([status, count]) => `  ${status.padEnd(13)} ${count.toLocaleString("en")}`),
    describeGovernance(findings.governance),
    `Keys: ${findings.keys.map(describeKey).join("; ")}.`,
    ...(unusedKeys > 0 ? [`Warning: this history never mentions ${unusedKeys} of the keys that you gave.`] : []),
    ...listed("Intents with no outcome yet", findings.withoutOutcome),
    ...listed("Overturned by a finding that nobody has acknowledged", findings.contradicted),
    ...listed("Erased, each by a signed note", findings.erased),
    ...findings.restorations.map(
      ({ createdAt, author, note }) => `Restored from a backup at ${createdAt}, says ${author.name}: ${note}`,
    ),
    extendsSize === null
      ? "Completeness was not checked: give an earlier checkpoint with --since to prove that nothing was removed."
      : `The export extends the earlier checkpoint: none of its ${counted(extendsSize, "document")} was removed or changed.`,
  ];
}

function describeGovernance({ revisions, callerChanges, keyChanges, pauseChanges }: Findings["governance"]): string {
  const changes = `${counted(callerChanges, "change")} to callers, ${keyChanges} to keys and ${pauseChanges} to pauses`;
  return `Governance: ${counted(revisions, "revision")} of the actions and policies; ${changes}.`;
}

function describeKey({ keyId, tenant, given, revoked }: KeyReport): string {
  const notes = [given ? "given" : "vouched for in the log", tenant && `tenant ${tenant}`, revoked && "revoked"];
  return `${keyId} (${notes.filter(Boolean).join(", ")})`;
}

function listed(title: string, { count, first }: Listing): string[] {
  if (count === 0) return [];
  const rows = first.slice(0, MAX_PRINTED).map((row) => `  ${row.id}  ${row.executionStatus} since ${row.since}`);
  const more =
    count > rows.length ? [`  and ${(count - rows.length).toLocaleString("en")} more, which --csv lists`] : [];
  return [`${title}: ${count.toLocaleString("en")}`, ...rows, ...more];
}
