/** The commits on the path of an action: `admit` and `save`. */
import type { Claim, Holder, LockedFacts, Transactions, Write } from "../gateway/ports/store.js";
import {
  bulkInsert,
  type Commit,
  conflictIf,
  type Database,
  type Dialect,
  placeholders,
  type Rows,
  type Step,
} from "./database.js";
import { type EntryGroup, entryWriter, GOVERNANCE_VERSION } from "./entries.js";
import { joinBacklog } from "./log.js";
import { outboxWriter } from "./outbox.js";
import { PROGRESS_COLUMNS, progressValues, ROW_COLUMNS, rowValues } from "./rows.js";
import { tallyChanges } from "./tallies.js";
import type { Totals } from "./totals.js";

type IdValues = [id: string, seq: number, version: number | null];
type HeadValues = [now: number, governanceVersion: number, leafHash: string | null];

const idLock = (id: string): string => `id ${id}`;
const totalLock = ({ key }: { key: string }): string => `total ${key}`;

function claimLocks({ id, guard, totals }: Claim): string[] {
  return [idLock(id), ...(guard ? [`target ${guard.targetKey}`] : []), ...totals.map(totalLock)];
}

/** One row for each target, asking for all that any of its claims asks for. */
function guardedTargets(claims: Claim[]): Rows {
  const targets = new Map<string, [key: string, windowMs: number, withRequests: number]>();
  for (const { guard } of claims) {
    if (!guard) continue;
    const [, windowMs = 0, withRequests = 0] = targets.get(guard.targetKey) ?? [];
    const { targetKey } = guard;
    targets.set(targetKey, [targetKey, Math.max(windowMs, guard.windowMs), guard.withRequests ? 1 : withRequests]);
  }
  return [...targets.values()];
}

function toHolders(rows: Rows): LockedFacts["holders"] {
  const holders: LockedFacts["holders"] = new Map();
  for (const [targetKey, seq, id, caller, tenant, action, hold, heldSince, request] of rows) {
    const holder = { seq, id, caller, tenant, action, hold, heldSince, ...(request !== null && { request }) } as Holder;
    const others = holders.get(targetKey as string);
    if (others) others.push(holder);
    else holders.set(targetKey as string, [holder]);
  }
  return holders;
}

function erasure({ row, entries }: Write): Step[] {
  // No entry has position 0. It keeps the list from being empty.
  const kept = [0, ...entries.map(({ position }) => position)];
  return [
    {
      sql: `DELETE FROM entries WHERE seq = $1 AND position NOT IN (${placeholders(kept, 2)})`,
      values: [row.seq, ...kept],
    },
    {
      sql: "UPDATE transactions SET target = $2, target_key = $3, request = $4 WHERE seq = $1",
      values: [row.seq, row.target, row.targetKey, row.request],
    },
  ];
}

function entryGroups(writes: Write[]): EntryGroup[] {
  return writes.map(({ row, entries }) => ({ seq: row.seq, entries }));
}

function commitWriter(dialect: Dialect, totals: Totals): (writes: Write[]) => Commit {
  const entries = entryWriter(dialect);
  const queueWebhooks = outboxWriter(dialect);
  const insertRows = bulkInsert(dialect, "transactions", ROW_COLUMNS);
  const updateRows = dialect.bulk({ seq: "bigint", ...PROGRESS_COLUMNS }, ({ row: { seq, ...progress }, from }) => {
    const changes = Object.entries(progress).map(([name, value]) => `${name} = ${value}`);
    return `UPDATE transactions SET ${changes.join(", ")} ${from()} WHERE transactions.seq = ${seq}`;
  });
  // Checked apart from the update, which would pass silently over a row that a restored backup lacks.
  const requireVersions = dialect.bulk(
    { seq: "bigint", id: "text", version: "bigint", position: "bigint", hash: "text" },
    ({ row, from }) =>
      conflictIf(`${from()} WHERE (SELECT stored.id = ${row.id} AND stored.version = ${row.version}
        AND (${row.hash} IS NULL OR ${row.hash} =
          (SELECT hash FROM entries WHERE entries.seq = ${row.seq} AND entries.position = ${row.position}))
        FROM transactions AS stored WHERE stored.seq = ${row.seq}) IS NOT TRUE`),
  );
  const expected = ({ row, before }: Write): Rows[number] => {
    const last = before?.lastEntry;
    return [row.seq, row.id, before?.version ?? null, last?.position ?? null, last?.hash ?? null];
  };

  return (writes) => {
    const created = writes.filter(({ before }) => !before);
    const changed = writes.filter(({ before }) => before);
    const erased = writes.filter(({ erase }) => erase);
    const steps = [
      requireVersions(changed.map(expected)),
      updateRows(changed.map(({ row }) => [row.seq, ...progressValues(row)])),
      entries.put(entryGroups(changed)),
      insertRows(created.map(({ row }) => rowValues(row))),
      entries.insert(entryGroups(created)),
      ...erased.flatMap(erasure),
      ...totals.charge(writes.flatMap(({ charges }) => charges)),
      queueWebhooks(writes.flatMap(({ webhooks }) => webhooks)),
      joinBacklog(entryGroups(writes), tallyChanges(writes)),
    ];
    return { steps, scrub: erased.length > 0 };
  };
}

export function createCommits(database: Database, totals: Totals): Pick<Transactions, "admit" | "save"> {
  const { bulk, now, nextSeq } = database.dialect;
  const commitOf = commitWriter(database.dialect, totals);
  const readHead = `SELECT ${now}, ${GOVERNANCE_VERSION}, (SELECT hash FROM log WHERE leaf_index = $1)`;
  const requireGovernance = conflictIf(`WHERE ${GOVERNANCE_VERSION} <> $1`);
  const readIds = bulk(
    { id: "text", nth: "bigint" },
    ({ row, from }) => `SELECT ${row.id}, ${nextSeq(row.nth)},
      (SELECT version FROM transactions WHERE transactions.id = ${row.id}) ${from()}`,
  );
  const readHolders = bulk(
    { key: "text", window_ms: "bigint", with_requests: "bigint" },
    ({ row, from }) => `SELECT target_key, seq, id, caller, tenant, action, hold, held_since,
      CASE WHEN ${row.with_requests} = 1 THEN request END
      ${from("transactions")} WHERE target_key = ${row.key} AND hold IS NOT NULL
      AND (hold = 'BUSY' OR held_since IS NULL OR held_since >= ${now} - ${row.window_ms})`,
  );

  return {
    admit(claims, decide, leafIndex = 0) {
      // The time is read last, so that no window above starts later than it says.
      const reads = [
        readIds(claims.map(({ id }, index) => [id, index + 1])),
        readHolders(guardedTargets(claims)),
        totals.read(claims.flatMap((claim) => claim.totals)),
        { sql: readHead, values: [leafIndex] },
      ];
      const commit = (results: Rows[]): Commit => {
        const [ids, holders, sums, [[now, governanceVersion, leafHash]]] = results as [
          IdValues[],
          Rows,
          Rows,
          [HeadValues],
        ];
        const writes = decide({
          now,
          governanceVersion,
          leafHash,
          seqs: ids.map(([, seq]) => seq).sort((one, other) => one - other),
          versions: new Map(ids.flatMap(([id, , version]) => (version === null ? [] : [[id, version]]))),
          holders: toHolders(holders),
          totals: totals.present(sums),
        });
        const { steps, scrub } = commitOf(writes);
        return { steps: [...totals.prune(sums), ...steps], scrub };
      };
      return database.session(reads, commit, { governance: "shared", locks: claims.flatMap(claimLocks) });
    },

    async save(writes, governanceVersion) {
      const { steps, scrub } = commitOf(writes);
      const locks = writes.flatMap(({ row, charges }) => [idLock(row.id), ...charges.map(totalLock)]);
      await database.write([{ sql: requireGovernance, values: [governanceVersion] }, ...steps], {
        governance: "shared",
        locks,
        scrub,
      });
    },
  };
}
