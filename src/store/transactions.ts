/** Finding transactions, and handing out those that are due. */
import type { StoredTransaction, TransactionEntry, Transactions } from "../gateway/ports/store.js";
import { createCommits } from "./commits.js";
import { type Database, placeholders, select } from "./database.js";
import { ENTRY_COLUMNS, toEntry } from "./entries.js";
import { orderClause, whereClause } from "./filter.js";
import { rowSelection, toRow } from "./rows.js";
import { readTallies } from "./tallies.js";
import { createTotals } from "./totals.js";

const LONGEST_LISTED_REQUEST = 4096;
// Counting bytes does not read the text. Counting characters does, so it comes second.
const LISTED_ROW = rowSelection(`CASE WHEN octet_length(request) > ${4 * LONGEST_LISTED_REQUEST} THEN ''
  WHEN length(request) > ${LONGEST_LISTED_REQUEST} THEN '' ELSE request END`);

export function createTransactions(database: Database): Transactions {
  const { bulk, now, skipLocked } = database.dialect;
  const totals = createTotals(database.dialect);
  const readRows = bulk(
    { id: "text" },
    ({ row, from }) => `SELECT ${rowSelection()} ${from("transactions")} WHERE transactions.id = ${row.id}`,
  );
  const readEntries = bulk(
    { id: "text" },
    ({ row, from }) => `SELECT ${ENTRY_COLUMNS} ${from("entries")}
      WHERE entries.seq = (SELECT seq FROM transactions WHERE transactions.id = ${row.id}) ORDER BY entries.position`,
  );

  return {
    ...createCommits(database, totals),

    async load(ids) {
      const keys = [...new Set(ids)].map((id) => [id]);
      const [rows = [], entries = []] = await database.read([readRows(keys), readEntries(keys)]);
      const found = rows.map((values): StoredTransaction => ({ ...toRow(values), entries: [] }));
      const bySeq = new Map(found.map((transaction) => [transaction.seq, transaction]));
      for (const values of entries) bySeq.get(values[0] as number)?.entries.push(toEntry<TransactionEntry>(values));
      const byId = new Map(found.map((transaction) => [transaction.id, transaction]));
      return ids.flatMap((id) => byId.get(id) ?? []);
    },

    async list(filter, page) {
      const { where, values } = whereClause(filter, page);
      const order = orderClause(filter, page);
      const sql = `SELECT ${LISTED_ROW} FROM transactions ${where} ${order} LIMIT $${values.length + 1}`;
      return (await select(database, { sql, values: [...values, page.limit] })).map(toRow);
    },

    async count(filter, most) {
      const { where, values } = whereClause(filter);
      const sql = `SELECT count(*) FROM (SELECT 1 FROM transactions ${where} LIMIT $${values.length + 1}) AS found`;
      const [found] = await select<[number]>(database, { sql, values: [...values, most] });
      return found?.[0] ?? 0;
    },

    async leaseDue({ limit, leaseMs, exceptConnectors }) {
      const except = `AND (connector IS NULL OR connector NOT IN (${placeholders(exceptConnectors, 3)}))`;
      const sql = `WITH due AS MATERIALIZED (
          SELECT seq FROM transactions WHERE due_at <= ${now} ${exceptConnectors.length > 0 ? except : ""}
          ORDER BY tries, due_at LIMIT $1 ${skipLocked})
        UPDATE transactions SET due_at = ${now} + $2 WHERE seq IN (SELECT seq FROM due) RETURNING id, tries, seq`;
      const [leased] = await database.write([{ sql, values: [limit, leaseMs, ...exceptConnectors] }]);
      return (leased as [id: string, tries: number, seq: number][])
        .sort((one, other) => one[1] - other[1] || one[2] - other[2])
        .map(([id]) => id);
    },

    async wake(connector) {
      // A pending row that is in flight, or waits for an approval, is due at its deadline and not for a probe.
      const sql = `WITH waiting AS MATERIALIZED (
          SELECT seq FROM transactions WHERE due_at > ${now} AND connector = $1
          AND (status = 'UNKNOWN' OR (status = 'PENDING' AND waiting_for = 'TARGET' AND state <> 'PREPARED'))
          ${skipLocked})
        UPDATE transactions SET due_at = ${now} WHERE seq IN (SELECT seq FROM waiting)`;
      await database.write([{ sql, values: [connector] }]);
    },

    async totals(keys) {
      const present = totals.present(await select(database, totals.read(keys)));
      return new Map([...present].map(([key, { total }]) => [key, total]));
    },

    tallies: (from, tenant) => readTallies(database, from, tenant),
  };
}
