import type { Decision, Transaction } from "./documents.js";
import type { Kind, Signed } from "./seal.js";

/** One leaf of the log, as a line of an export. It has exactly one of `document`, `withheld` and `erased`. */
export interface ExportLine {
  index: number;
  kind: Kind;
  hash: string;
  document?: Signed;
  /** An authorization that is still live and has no record. */
  withheld?: true;
  erased?: true;
  /** Beside an intent's `document`, and only there: what its hashes bind. */
  transaction?: Transaction;
  decision?: Decision;
}
