/** Transactions as rows of the `transactions` table. Each list of values is in the order of its columns. */
import type { Progress, Row } from "../gateway/ports/store.js";
import type { Value } from "./database.js";
import { toJson } from "./entries.js";

export const PROGRESS_COLUMNS = {
  version: "bigint",
  state: "text",
  status: "text",
  waiting_for: "text",
  connector: "text",
  deadline_at: "bigint",
  due_at: "bigint",
  tries: "bigint",
  last_probe: "text",
  attention_at: "bigint",
  hold: "text",
  held_since: "bigint",
  charges: "text",
} as const;

export function progressValues(row: Progress): Value[] {
  return [
    row.version,
    row.state,
    row.status,
    row.waitingFor,
    row.connector,
    row.deadlineAt,
    row.dueAt,
    row.tries,
    toJson(row.lastProbe),
    row.attentionAt,
    row.hold,
    row.heldSince,
    toJson(row.charges),
  ];
}

export const ROW_COLUMNS = {
  seq: "bigint",
  id: "text",
  caller: "text",
  tenant: "text",
  action: "text",
  target: "text",
  target_key: "text",
  transaction_hash: "text",
  request: "text",
  created_at: "bigint",
  ...PROGRESS_COLUMNS,
} as const;

export function rowValues(row: Row): Value[] {
  const { seq, id, caller, tenant, action, target, targetKey, transactionHash, request, createdAt } = row;
  return [
    seq,
    id,
    caller,
    tenant,
    action,
    target,
    targetKey,
    transactionHash,
    request,
    createdAt,
    ...progressValues(row),
  ];
}

/** What to select for `toRow`, with `request` read by this expression. */
export function rowSelection(request = "transactions.request"): string {
  return Object.keys(ROW_COLUMNS)
    .map((name) => (name === "request" ? request : `transactions.${name}`))
    .join(", ");
}

export function toRow(values: Value[]): Row {
  const [seq, id, caller, tenant, action, target, targetKey, transactionHash, request, createdAt, ...progress] = values;
  const [version, state, status, waitingFor, connector, deadlineAt, dueAt, tries, ...rest] = progress;
  const [lastProbe, attentionAt, hold, heldSince, charges] = rest;
  return {
    seq,
    id,
    caller,
    tenant,
    action,
    target,
    targetKey,
    transactionHash,
    request,
    createdAt,
    version,
    state,
    status,
    waitingFor,
    connector,
    deadlineAt,
    dueAt,
    tries,
    lastProbe: JSON.parse(String(lastProbe)),
    attentionAt,
    hold,
    heldSince,
    charges: JSON.parse(String(charges)),
  } as Row;
}
