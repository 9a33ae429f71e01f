import { createWriteStream } from "node:fs";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify";
import type { AuditedTransaction } from "./scratch.js";

const COLUMNS: Record<string, (row: AuditedTransaction) => unknown> = {
  businessTransactionId: ({ id }) => id,
  decidedAt: ({ decidedAt }) => decidedAt,
  action: ({ transaction }) => transaction?.action,
  target: ({ transaction }) => transaction?.target,
  amount: ({ transaction }) => transaction?.parameters.amount,
  currency: ({ transaction }) => transaction?.parameters.currency,
  executionStatus: ({ standing }) => standing.executionStatus,
  statusSince: ({ standing }) => new Date(standing.since).toJSON(),
  state: ({ standing }) => standing.state,
  refusalCode: ({ standing }) => standing.refusalCode,
  providerReference: ({ providerReference }) => providerReference,
  caller: ({ caller }) => caller?.id,
  tenant: ({ caller }) => caller?.tenant,
  policy: ({ policy }) => policy,
  rule: ({ rule }) => rule,
  approvers: ({ approvers }) => approvers?.join(" "),
  erased: ({ standing }) => (standing.erased ? "yes" : "no"),
  parameters: ({ transaction }) => transaction?.parameters,
};

/** The byte order mark is for spreadsheets, which otherwise misread UTF-8. */
export async function writeCsv(path: string, transactions: Iterable<AuditedTransaction>): Promise<void> {
  const cells = Object.values(COLUMNS);
  await pipeline(
    Readable.from(transactions).map((row) => cells.map((cell) => cell(row))),
    stringify({
      header: true,
      columns: Object.keys(COLUMNS),
      bom: true,
      quoted_string: true,
      escape_formulas: true,
      // Some spreadsheets trim a cell before they look for a formula.
      cast: { string: (text) => (/^\s/.test(text) ? `'${text}` : text) },
    }),
    createWriteStream(path, { mode: 0o600 }),
  );
}
