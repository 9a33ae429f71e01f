import type { Dialect } from "../database.js";

export function initial({ integerKey, serialKey, name, bytes, clustered, ...schema }: Dialect["schema"]): string[] {
  return [
    // `request` may be large, and comes last so that the other columns are read without it.
    `CREATE TABLE transactions (
      seq ${integerKey}, id ${name} NOT NULL UNIQUE, caller ${name} NOT NULL, tenant ${name}, action ${name} NOT NULL,
      target text NOT NULL, target_key ${name} NOT NULL, transaction_hash text NOT NULL, created_at bigint NOT NULL,
      version bigint NOT NULL, state ${name}, status ${name} NOT NULL, waiting_for text, connector text,
      deadline_at bigint, due_at bigint, tries bigint NOT NULL, last_probe text, attention_at bigint,
      hold text, held_since bigint, charges text NOT NULL, request text NOT NULL)`,
    ...schema.createSeq,
    ...schema.uncompressed("transactions", "request"),
    "CREATE INDEX transactions_by_target ON transactions (target_key)",
    // These grow at their ends, so a commit touches few pages however many rows there are.
    "CREATE INDEX transactions_by_caller ON transactions (caller, seq, tenant, action)",
    "CREATE INDEX transactions_by_tenant ON transactions (tenant, seq, caller, action) WHERE tenant IS NOT NULL",
    "CREATE INDEX transactions_by_action ON transactions (action, seq, caller, tenant)",
    "CREATE INDEX transactions_by_time ON transactions (created_at, seq)",
    // A transaction that went well is in none of these.
    "CREATE INDEX transactions_by_status ON transactions (status, seq) WHERE status <> 'EXECUTED'",
    "CREATE INDEX transactions_by_state ON transactions (state, seq) WHERE state <> 'FINALIZED'",
    "CREATE INDEX transactions_for_attention ON transactions (seq, attention_at) WHERE attention_at IS NOT NULL",
    "CREATE INDEX transactions_due ON transactions (due_at, tries, connector) WHERE due_at IS NOT NULL",

    // Every document. The governance history is at seq 0.
    `CREATE TABLE entries (
      seq bigint NOT NULL, position bigint NOT NULL, kind text NOT NULL, hash text NOT NULL, signature text,
      attachment text, body text NOT NULL, PRIMARY KEY (seq, position))`,
    ...schema.uncompressed("entries", "body"),

    // One row for each commit that the log has not taken in yet.
    `CREATE TABLE backlog (id ${serialKey}, size bigint NOT NULL, tallies text NOT NULL, leaves text NOT NULL)`,
    ...schema.uncompressed("backlog", "leaves"),
    `CREATE TABLE log (
      leaf_index ${integerKey}, seq bigint NOT NULL, position bigint NOT NULL, kind text NOT NULL, hash text NOT NULL,
      nodes ${bytes} NOT NULL)`,
    "CREATE INDEX log_records ON log (seq) WHERE kind = 'trust-record'",
    `CREATE TABLE checkpoint (id ${integerKey}, size bigint NOT NULL, note text NOT NULL)`,
    `CREATE TABLE tallies (
      hour bigint NOT NULL, tenant ${name} NOT NULL, status ${name} NOT NULL, count bigint NOT NULL,
      PRIMARY KEY (hour, tenant, status)) ${clustered}`,

    `CREATE TABLE totals (key ${name} PRIMARY KEY, total numeric NOT NULL, horizon bigint NOT NULL) ${clustered}`,
    `CREATE TABLE charges (
      key ${name} NOT NULL, at bigint NOT NULL, amount numeric NOT NULL, PRIMARY KEY (key, at)) ${clustered}`,

    `CREATE TABLE outbox (
      serial ${serialKey}, id ${name} NOT NULL, endpoint ${name} NOT NULL, queued_at bigint NOT NULL,
      due_at bigint NOT NULL, tries bigint NOT NULL, body text NOT NULL, UNIQUE (id, endpoint))`,
    "CREATE INDEX outbox_due ON outbox (endpoint, due_at, serial)",
    "CREATE INDEX outbox_by_age ON outbox (endpoint, queued_at)",

    `CREATE TABLE tokens (hash ${name} PRIMARY KEY, expires_at bigint NOT NULL, value text NOT NULL)`,
    "CREATE INDEX tokens_by_expiry ON tokens (expires_at)",

    // Always empty: a commit fails itself by inserting a null here.
    "CREATE TABLE conflicts (never bigint NOT NULL)",
  ];
}
