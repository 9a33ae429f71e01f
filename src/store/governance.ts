import type { GovernanceEntry, GovernanceHistory } from "../gateway/ports/store.js";
import { conflictIf, type Database, type Rows } from "./database.js";
import { ENTRY_COLUMNS, entryWriter, GOVERNANCE_SEQ, GOVERNANCE_VERSION, toEntry } from "./entries.js";
import { joinBacklog } from "./log.js";

export function createGovernance(database: Database): GovernanceHistory {
  const { put } = entryWriter(database.dialect);
  return {
    async read(after) {
      // The time is read last, so that it is as fresh as it can be.
      const results = await database.read([
        {
          sql: `SELECT ${ENTRY_COLUMNS} FROM entries WHERE seq = ${GOVERNANCE_SEQ} AND position > $1 ORDER BY position`,
          values: [after],
        },
        { sql: `SELECT ${GOVERNANCE_VERSION}, ${database.dialect.now}` },
      ]);
      const [rows, [[version, now]]] = results as [Rows, [[number, number]]];
      return { entries: rows.map(toEntry<GovernanceEntry>), version, now };
    },

    async append(version, entries) {
      const groups = [{ seq: GOVERNANCE_SEQ, entries }];
      const requireVersion = { sql: conflictIf(`WHERE ${GOVERNANCE_VERSION} <> $1`), values: [version] };
      await database.write([requireVersion, put(groups), joinBacklog(groups)], { governance: "exclusive" });
    },
  };
}
