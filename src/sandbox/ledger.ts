/** The sandbox provider's own books. One row for each transaction id: a refund, or a fence that keeps one out. */
import { randomBytes } from "node:crypto";
import type { Database } from "better-sqlite3";
import { z } from "zod";
import type { Fenced, Outcome, Subject, Transaction } from "../receiver/index.js";

export interface Refund {
  refundId: string;
  businessTransactionId: string;
  orderId: string;
  amount: number;
  currency: string;
  reason?: string;
  paidAt: string;
}

const refundParameters = z.object({ amount: z.int().min(1), currency: z.string(), reason: z.string().optional() });

export class Ledger {
  constructor(
    private readonly database: Database,
    private readonly orderTotal: (orderId: string) => number,
  ) {
    database.exec(`
      CREATE TABLE IF NOT EXISTS refunds (id TEXT PRIMARY KEY, order_id TEXT, amount INTEGER, refund TEXT);
      CREATE INDEX IF NOT EXISTS refunds_by_order ON refunds (order_id)`);
  }

  pay({ businessTransactionId, target: orderId, parameters }: Transaction): Outcome {
    const asked = refundParameters.safeParse(parameters).data;
    if (!asked) return { status: "FAILED", reason: "A refund needs a positive whole amount and a currency." };
    const refunded = this.database.prepare("SELECT total(amount) FROM refunds WHERE order_id = ?").pluck().get(orderId);
    const left = this.orderTotal(orderId) - (refunded as number);
    if (asked.amount > left) return { status: "FAILED", reason: `Only ${left} of this order is left to refund.` };

    const refundId = `rf_${randomBytes(6).toString("hex")}`;
    const refund: Refund = { refundId, businessTransactionId, orderId, ...asked, paidAt: new Date().toISOString() };
    this.database
      .prepare("INSERT INTO refunds VALUES (?, ?, ?, ?)")
      .run(businessTransactionId, orderId, asked.amount, JSON.stringify(refund));
    return paid(refund);
  }

  /** Finds the refund, or else takes its primary key, so that it can never be paid. */
  findOrFence({ businessTransactionId: id }: Subject): Outcome | Fenced {
    this.database.prepare("INSERT INTO refunds (id) VALUES (?) ON CONFLICT DO NOTHING").run(id);
    const refund = this.database
      .prepare<[string], string | null>("SELECT refund FROM refunds WHERE id = ?")
      .pluck()
      .get(id);
    return refund ? paid(JSON.parse(refund)) : { status: "NOT_EXECUTED", fenced: true };
  }

  refunds(): Refund[] {
    const rows = this.database.prepare<[], string>(
      "SELECT refund FROM refunds WHERE refund IS NOT NULL ORDER BY rowid",
    );
    return rows
      .pluck()
      .all()
      .map((refund) => JSON.parse(refund));
  }
}

function paid({ refundId, amount, currency }: Refund): Outcome {
  return { status: "EXECUTED", providerReference: refundId, result: { amount, currency } };
}
