/** Exports and their offline audit. */
import { access, constants } from "node:fs/promises";
import { dirname } from "node:path";
import type { ExecutionStatus, Submitter, Transaction } from "../evidence/documents.js";
import type { Keys } from "../evidence/keys.js";
import { type AuditOptions, examine } from "./auditor.js";
import { writeCsv } from "./csv.js";
import { AuditFailure } from "./files.js";
import { type AuditReport, formatReport } from "./report.js";
import { Scratch } from "./scratch.js";

export { type ExportSource, type OnProgress, writeExport } from "./export.js";
export { type AuditOptions, type AuditReport, formatReport };

export interface ExportedTransaction {
  id: string;
  /** Both are absent for a transaction that was erased. */
  transaction?: Transaction;
  caller?: Submitter;
  executionStatus: ExecutionStatus;
}

/** Bad evidence gives a report that says so. It rejects only for trouble of its own, such as an unusable key. */
export async function audit(options: AuditOptions): Promise<AuditReport> {
  if (options.csv !== undefined) await ensureFolderFor(options.csv);
  const scratch = new Scratch();
  try {
    const report = await reportOn(options, scratch, options.csv !== undefined);
    if (report.valid && options.csv !== undefined) await writeCsv(options.csv, scratch.transactions());
    return report;
  } finally {
    scratch.close();
  }
}

/** Every transaction of an export, with its final status. Yields nothing, and throws, unless the audit passes. */
export async function* readTransactions(dir: string, keys: Keys): AsyncGenerator<ExportedTransaction> {
  const scratch = new Scratch();
  try {
    const report = await reportOn({ dir, keys }, scratch, true);
    if (!report.valid) throw new Error(formatReport(report));
    for (const { id, transaction, caller, standing } of scratch.transactions()) {
      yield { id, transaction, caller, executionStatus: standing.executionStatus };
    }
  } finally {
    scratch.close();
  }
}

/** Asked first, so that a mistyped path does not cost a whole audit. */
async function ensureFolderFor(file: string): Promise<void> {
  await access(dirname(file), constants.W_OK).catch((cause) => {
    throw new Error(`Cannot write ${file}: its folder is missing or read-only.`, { cause });
  });
}

async function reportOn(options: AuditOptions, scratch: Scratch, describes: boolean): Promise<AuditReport> {
  try {
    return { valid: true, ...(await examine(options, scratch, describes)) };
  } catch (error) {
    if (error instanceof AuditFailure) return { valid: false, failure: { ...error.place, reason: error.message } };
    throw error;
  }
}
