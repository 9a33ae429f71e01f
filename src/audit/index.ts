/** Exports and their offline audit. */
import { access, constants } from "node:fs/promises";
import { dirname } from "node:path";
import type { Checkpoint } from "../evidence/checkpoint.js";
import type { ExecutionStatus, Submitter, Transaction } from "../evidence/documents.js";
import type { Keys } from "../evidence/keys.js";
import { type AuditOptions, type Examination, examine } from "./auditor.js";
import { writeCsv } from "./csv.js";
import { AuditFailure } from "./files.js";
import { type AuditReport, type Findings, formatReport } from "./report.js";
import { Scratch } from "./scratch.js";

export { type ExportSource, type OnProgress, writeExport } from "./export.js";
export { type AuditOptions, type AuditReport, formatReport };

export interface ExportedTransaction {
  id: string;
  /** Both are absent for a transaction that was erased. */
  transaction?: Transaction;
  caller?: Submitter;
  executionStatus: ExecutionStatus;
  intentHash?: string;
  erased?: boolean;
}

export interface AuditedExport {
  origin: string;
  /** It holds all that the checkpoint `seen` vouches for. */
  coversSeen: boolean;
  /** Each with its final status. */
  transactions: Iterable<ExportedTransaction>;
  governance: Pick<Findings, "keys"> & Pick<Examination, "callerChanges">;
}

/** Bad evidence gives a report that says so. It rejects only for trouble of its own, such as an unusable key. */
export async function audit(options: AuditOptions): Promise<AuditReport> {
  if (options.csv !== undefined) await ensureFolderFor(options.csv);
  using scratch = new Scratch();
  try {
    const { findings } = await examine(options, scratch, options.csv !== undefined);
    if (options.csv !== undefined) await writeCsv(options.csv, scratch.transactions());
    return { valid: true, ...findings };
  } catch (error) {
    return reportOf(error);
  }
}

/** Hands what an export holds to `use`, for as long as that runs. Throws first, unless the audit passes. */
export async function readExport<Result>(
  dir: string,
  keys: Keys,
  use: (audited: AuditedExport) => Promise<Result>,
  seen?: Checkpoint,
): Promise<Result> {
  using scratch = new Scratch();
  const options = { dir, keys, rootAtSize: seen?.size };
  const { findings, notedRoot, callerChanges } = await examine(options, scratch, true).catch((error) => {
    throw new Error(formatReport(reportOf(error)));
  });
  const governance = { keys: findings.keys, callerChanges };
  const coversSeen = !!seen && !!notedRoot?.equals(seen.root);
  return await use({ origin: findings.origin, coversSeen, transactions: transactionsIn(scratch), governance });
}

function* transactionsIn(scratch: Scratch): Generator<ExportedTransaction> {
  for (const { id, transaction, caller, standing, intentHash } of scratch.transactions()) {
    yield { id, transaction, caller, executionStatus: standing.executionStatus, intentHash, erased: standing.erased };
  }
}

/** Asked first, so that a mistyped path does not cost a whole audit. */
async function ensureFolderFor(file: string): Promise<void> {
  await access(dirname(file), constants.W_OK).catch((cause) => {
    throw new Error(`Cannot write ${file}: its folder is missing or read-only.`, { cause });
  });
}

/** Throws again whatever is not the evidence's fault. */
function reportOf(error: unknown): AuditReport {
  if (error instanceof AuditFailure) return { valid: false, failure: { ...error.place, reason: error.message } };
  throw error;
}
