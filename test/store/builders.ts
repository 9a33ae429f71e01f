import { createHash } from "node:crypto";
import type { Claim, LockedFacts, Row, Store, Write } from "../../src/gateway/ports/store.js";

const signature = { algorithm: "ed25519", keyId: "default", value: "c2lnbmVk", signedAt: "2027-01-01T00:00:00.000Z" };

/** The store gives no meaning to a document, so any content will do. */
export function entry(position, kind = "intent", content: object = { position }, more = {}) {
  const text = JSON.stringify(content);
  const hash = createHash("sha256").update(text).digest("hex");
  return { position, kind, content, text, hash, signature, ...more };
}

export function unsigned(position, kind = "intent", content: object = { position }) {
  return entry(position, kind, content, { signature: null });
}

export function newRow(seq: number, id: string, fields: Partial<Row> = {}): Row {
  return {
    seq,
    id,
    caller: "agent",
    tenant: null,
    action: "shop:refund",
    target: `Order-${id}`,
    targetKey: `order-${id}`,
    transactionHash: "ab".repeat(32),
    request: `{"businessTransactionId":"${id}"}`,
    createdAt: 1_800_000_000_000,
    version: 1,
    state: "PREPARED",
    status: "PENDING",
    waitingFor: "TARGET",
    connector: "shop",
    deadlineAt: null,
    dueAt: null,
    tries: 0,
    lastProbe: null,
    attentionAt: null,
    hold: null,
    heldSince: null,
    charges: [],
    ...fields,
  };
}

export function write(row: Row, parts: Partial<Write> = {}): Write {
  return { row, entries: [], charges: [], webhooks: [], ...parts };
}

export function change(before: Row, fields: Partial<Row> = {}, parts: Partial<Write> = {}): Write {
  return write({ ...before, version: before.version + 1, ...fields }, { before, ...parts });
}

export async function add(store: Store, id: string, fields: Partial<Row> = {}, parts: Partial<Write> = {}) {
  let row!: Row;
  await store.transactions.admit([{ id, totals: [] }], ({ seqs: [seq = 0] }) => {
    row = newRow(seq, id, fields);
    return [write(row, parts)];
  });
  return row;
}

/** What an admit sees, with nothing written. */
export async function factsFor(store: Store, ...claims: Partial<Claim>[]) {
  let seen!: LockedFacts;
  await store.transactions.admit(
    claims.map((claim, index) => ({ id: `unused-${index}`, totals: [], ...claim })),
    (facts) => {
      seen = facts;
      return [];
    },
  );
  return seen;
}

export async function drainBacklog(store: Store) {
  const backlog = await store.log.backlog(1000);
  await store.log.append(
    backlog,
    backlog.leaves.map(({ hash }) => Buffer.from(hash, "hex")),
  );
  return backlog.leaves;
}
