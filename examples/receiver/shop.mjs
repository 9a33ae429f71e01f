// The business behind fastify.mjs and express.mjs: refunds, kept in the shop's own database.
import Database from "better-sqlite3";

const shop = new Database("shop.db");
shop.pragma("synchronous = FULL");
shop.exec(`CREATE TABLE IF NOT EXISTS refunds (
  transaction_id TEXT PRIMARY KEY, status TEXT NOT NULL, order_id TEXT, amount INTEGER)`);

export function refund({ businessTransactionId, target, parameters }) {
  if (parameters.currency !== "INR") return { status: "FAILED", reason: "This shop refunds only in INR." };
  // One commit does the work and takes the id. It throws if lookUp took the id first.
  shop.prepare("INSERT INTO refunds VALUES (?, 'PAID', ?, ?)").run(businessTransactionId, target, parameters.amount);
  return { status: "EXECUTED" };
}

export function lookUp({ businessTransactionId }) {
  // Take the id if it is free. From then on, whichever row is there stays there.
  shop.prepare("INSERT INTO refunds VALUES (?, 'VOID', NULL, NULL) ON CONFLICT DO NOTHING").run(businessTransactionId);
  const { status } = shop.prepare("SELECT status FROM refunds WHERE transaction_id = ?").get(businessTransactionId);
  return status === "PAID" ? { status: "EXECUTED" } : { status: "NOT_EXECUTED", fenced: true };
}
