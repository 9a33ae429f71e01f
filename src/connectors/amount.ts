import type { Transaction } from "../evidence/documents.js";

/** Checked here too, since an action may bring its own schema, and a refund with no amount refunds everything. */
export function minorUnits({ parameters: { amount } }: Transaction): number {
  if (typeof amount === "number" && Number.isSafeInteger(amount) && amount > 0) return amount;
  throw new Error("parameters.amount must be a whole number above zero");
}
