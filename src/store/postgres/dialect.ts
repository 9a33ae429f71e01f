import type { Batch, Columns, Dialect, Rows, Step } from "../database.js";
import { FIELD_END, NULL_FIELD, packRows, ROW_END } from "./text.js";

// OFFSET 0 keeps the planner from splitting a line again for each of its fields.
const BATCH = `(SELECT string_to_array(line, '${FIELD_END}', '${NULL_FIELD}') AS fields
  FROM unnest(string_to_array($1, '${ROW_END}')) AS line OFFSET 0) AS batch`;

/** A batch is one statement with one text parameter, which needs none of the quoting that arrays or JSON do. */
function bulk<C extends Columns>(columns: C, write: (batch: Batch<C>) => string): (rows: Rows) => Step {
  const fields = Object.entries(columns).map(([name, type], index) => [name, `batch.fields[${index + 1}]::${type}`]);
  const sql = write({
    row: Object.fromEntries(fields),
    from: (table) => (table ? `FROM ${BATCH}, ${table}` : `FROM ${BATCH}`),
    values: (expressions) => `SELECT ${expressions.join(", ")} FROM ${BATCH}`,
  });
  return (rows) => (rows.length === 0 ? undefined : { sql, values: [packRows(rows)], packed: true });
}

export const postgresDialect: Dialect = {
  bulk,
  now: "floor(date_part('epoch', statement_timestamp()) * 1000)::bigint",
  nextSeq: () => "nextval('transaction_seq')",
  skipLocked: "FOR UPDATE SKIP LOCKED",
  fromHex: (text) => `decode(${text}, 'hex')`,
  toHex: (bytes) => `encode(${bytes}, 'hex')`,
  tableNames: `SELECT relname::text FROM pg_class
    WHERE relkind = 'r' AND relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY (current_schemas(false)))`,
  unsafeSettings: `
    SELECT 'fsync is off, so a power cut would lose commits' WHERE current_setting('fsync') = 'off'
    UNION ALL SELECT 'its encoding is ' || current_setting('server_encoding') || ', and must be UTF8'
      WHERE current_setting('server_encoding') <> 'UTF8'
    UNION ALL SELECT 'it is a standby, and must be the primary' WHERE pg_is_in_recovery()`,
  schema: {
    integerKey: "bigint PRIMARY KEY",
    serialKey: "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
    // Compared byte by byte: faster, and an upgrade of the system's locales cannot corrupt the index.
    name: 'text COLLATE "C"',
    bytes: "bytea",
    clustered: "",
    createSeq: ["CREATE SEQUENCE transaction_seq OWNED BY transactions.seq"],
    uncompressed: (table, column) => [
      `ALTER TABLE ${table} ALTER ${column} SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160)`,
    ],
  },
};
