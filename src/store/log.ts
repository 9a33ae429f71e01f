/** The Merkle log's leaves, and the backlog of commits that wait to join it. */
import type { Kind } from "../evidence/seal.js";
import type { LogStore } from "../gateway/ports/store.js";
import { conflictIf, type Database, type Step, select, type Value } from "./database.js";
import { ENTRY_COLUMNS, type EntryGroup, toEntry } from "./entries.js";
import { outboxWriter } from "./outbox.js";
import { type TallyChange, tallyWriter } from "./tallies.js";

const LOG_SIZE = "coalesce((SELECT max(leaf_index) FROM log) + 1, 0)";

type LeafValues = [seq: number, position: number, kind: Kind, hash: string];

interface Receipt {
  commits: [id: number, leaves: string][];
  tallies: TallyChange[];
}

/** A commit's one row in the backlog. */
export function joinBacklog(groups: EntryGroup[], tallies: TallyChange[] = []): Step {
  const leaves = groups.flatMap(({ seq, entries }) =>
    entries
      .filter((entry) => entry.signature)
      .map(({ position, kind, hash }): LeafValues => [seq, position, kind, hash]),
  );
  if (leaves.length === 0 && tallies.length === 0) return undefined;
  return {
    sql: "INSERT INTO backlog (size, tallies, leaves) VALUES ($1, $2, $3)",
    values: [leaves.length, JSON.stringify(tallies), JSON.stringify(leaves)],
  };
}

// Commits without leaves do not count toward the limit, so a run of them cannot hide the leaves behind it.
const OLDEST_COMMITS = `
  WITH oldest AS (SELECT id, size FROM backlog WHERE size > 0 ORDER BY id LIMIT $1),
    counted AS (SELECT id, sum(size) OVER (ORDER BY id) - size AS earlier FROM oldest)
  SELECT id, tallies, leaves FROM backlog
  WHERE id <= coalesce((SELECT max(id) FROM counted WHERE earlier < $1), (SELECT max(id) FROM backlog)) ORDER BY id`;

export function createLog(database: Database): LogStore {
  const { bulk, fromHex, toHex } = database.dialect;
  const addTallies = tallyWriter(database.dialect);
  const queueWebhooks = outboxWriter(database.dialect);
  const insertLeaves = bulk(
    { leaf_index: "bigint", seq: "bigint", position: "bigint", kind: "text", hash: "text", nodes: "text" },
    ({ row, values }) => `INSERT INTO log (leaf_index, seq, position, kind, hash, nodes)
      ${values([row.leaf_index, row.seq, row.position, row.kind, row.hash, fromHex(row.nodes)])}`,
  );
  // By content too: after a restore, the same id can be given to another commit.
  const requireCommits = bulk({ id: "bigint", leaves: "text" }, ({ row, from }) =>
    conflictIf(
      `${from()} WHERE (SELECT backlog.leaves = ${row.leaves} FROM backlog WHERE backlog.id = ${row.id}) IS NOT TRUE`,
    ),
  );
  const deleteCommits = bulk(
    { id: "bigint" },
    ({ row, from }) => `DELETE FROM backlog WHERE id IN (SELECT ${row.id} ${from()})`,
  );
  const readNodes = bulk(
    { leaf_index: "bigint" },
    ({ row, from }) =>
      `SELECT log.leaf_index, ${toHex("log.nodes")} ${from("log")} WHERE log.leaf_index = ${row.leaf_index}`,
  );

  return {
    async backlog(limit) {
      const results = await database.read([{ sql: `SELECT ${LOG_SIZE}` }, { sql: OLDEST_COMMITS, values: [limit] }]);
      const [[[size]], commits] = results as [[[number]], [number, string, string][]];
      const leaves = commits.flatMap(([, , leaves]): LeafValues[] => JSON.parse(leaves));
      const receipt: Receipt = {
        commits: commits.map(([id, , leaves]) => [id, leaves]),
        tallies: commits.flatMap(([, tallies]) => JSON.parse(tallies)),
      };
      const listed = leaves.map(([seq, position, kind, hash]) => ({ seq, position, kind, hash }));
      return { size, leaves: listed, isEmpty: commits.length === 0, receipt };
    },

    async append({ size, leaves, receipt }, nodes) {
      if (nodes.length !== leaves.length) throw new RangeError("Each leaf needs its nodes.");
      const { commits, tallies } = receipt as Receipt;
      const rows = leaves.map(({ seq, position, kind, hash }, offset) => {
        return [size + offset, seq, position, kind, hash, (nodes[offset] as Buffer).toString("hex")];
      });
      const steps = [
        { sql: conflictIf(`WHERE ${LOG_SIZE} <> $1`), values: [size] },
        requireCommits(commits),
        deleteCommits(commits.map(([id]) => [id])),
        insertLeaves(rows),
        addTallies(tallies),
      ];
      await database.write(steps, { locks: ["log"] });
    },

    async nodes(indexes) {
      const rows = await select<[number, string]>(database, readNodes(indexes.map((index) => [index])));
      return new Map(rows.map(([index, hex]) => [index, Buffer.from(hex, "hex")]));
    },

    async head() {
      const results = await database.read([
        { sql: `SELECT ${LOG_SIZE}` },
        { sql: "SELECT size, note FROM checkpoint" },
      ]);
      const [[[size]], [stored]] = results as [[[number]], [number, string][]];
      return stored ? { size, checkpoint: { size: stored[0], note: stored[1] } } : { size };
    },

    async saveCheckpoint({ size, note }, lastNodes, webhooks) {
      const otherHistory = `WHERE (SELECT nodes = ${fromHex("$2")} FROM log WHERE leaf_index = $1) IS NOT TRUE`;
      await database.session(
        [
          {
            sql: `INSERT INTO checkpoint (id, size, note) VALUES (1, $1, $2) ON CONFLICT (id)
              DO UPDATE SET size = excluded.size, note = excluded.note WHERE excluded.size > checkpoint.size RETURNING id`,
            values: [size, note],
          },
          { sql: conflictIf(otherHistory), values: [size - 1, lastNodes.toString("hex")] },
        ],
        ([kept]) => ({ steps: kept?.length ? [queueWebhooks(webhooks)] : [] }),
        {},
      );
    },

    async indexOfRecord(seq) {
      const sql = "SELECT leaf_index FROM log WHERE seq = $1 AND kind = 'trust-record'";
      const [found] = await select<[number]>(database, { sql, values: [seq] });
      return found?.[0];
    },

    async read(from, limit) {
      const rows = await select<[number, ...LeafValues, string | null, string | null, ...Value[]]>(database, {
        sql: `SELECT log.leaf_index, log.seq, log.position, log.kind, log.hash, transactions.id,
            CASE WHEN log.kind = 'intent' THEN transactions.request END, ${ENTRY_COLUMNS}
          FROM log LEFT JOIN transactions ON transactions.seq = log.seq
          LEFT JOIN entries ON entries.seq = log.seq AND entries.position = log.position
          WHERE log.leaf_index >= $1 ORDER BY log.leaf_index LIMIT $2`,
        values: [from, limit],
      });
      return rows.map(([index, seq, position, kind, hash, id, request, ...entry]) => ({
        index,
        seq,
        position,
        kind,
        hash,
        ...(id !== null && { id }),
        ...(request !== null && { request }),
        ...(entry[0] !== null && { entry: toEntry(entry) }),
      }));
    },
  };
}
