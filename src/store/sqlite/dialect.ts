import type { Batch, Columns, Dialect, Rows, Step } from "../database.js";

/** A prepared statement is cheap to run again, so a batch is one run for each row. */
function bulk<C extends Columns>(columns: C, write: (batch: Batch<C>) => string): (rows: Rows) => Step {
  const names = Object.keys(columns);
  const sql = write({
    row: Object.fromEntries(names.map((name, index) => [name, `$${index + 1}`])) as Batch<C>["row"],
    from: (table) => (table ? `FROM ${table}` : ""),
    values: (expressions) => `VALUES (${expressions.join(", ")})`,
  });
  return (rows) => {
    if (rows.length === 0) return undefined;
    // One flat list crosses to the worker faster than many short ones, and this loop beats `flat()` severalfold.
    const values: Rows[number] = [];
    for (const row of rows) values.push(...row);
    return { sql, values, stride: names.length };
  };
}

export const sqliteDialect: Dialect = {
  bulk,
  // The executor binds its clock's time here.
  now: "$0",
  nextSeq: (nth) => `coalesce((SELECT max(seq) FROM transactions), 0) + ${nth}`,
  skipLocked: "",
  fromHex: (text) => `unhex(${text})`,
  toHex: (bytes) => `hex(${bytes})`,
  tableNames: "SELECT name FROM sqlite_schema WHERE type = 'table'",
  unsafeSettings: "SELECT 'synchronous is below FULL' FROM pragma_synchronous WHERE synchronous < 2",
  schema: {
    integerKey: "integer PRIMARY KEY",
    serialKey: "integer PRIMARY KEY AUTOINCREMENT",
    name: "text",
    bytes: "blob",
    clustered: "WITHOUT ROWID",
    createSeq: [],
    uncompressed: () => [],
  },
};
