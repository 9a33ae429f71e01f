/** Webhook messages, queued in the commit that causes them and kept until they are delivered. */
import type { Outbox, WebhookMessage } from "../gateway/ports/store.js";
import { type Database, type Dialect, placeholders, type Step, select } from "./database.js";

const MOST_DROPPED = 10_000;

type LeasedValues = [serial: number, id: string, endpoint: string, body: string, tries: number];

export function outboxWriter({ bulk, now }: Dialect): (messages: WebhookMessage[]) => Step {
  const insert = bulk(
    { id: "text", endpoint: "text", body: "text" },
    ({ row, values }) => `INSERT INTO outbox (id, endpoint, queued_at, due_at, tries, body)
      ${values([row.id, row.endpoint, now, now, "0", row.body])} ON CONFLICT DO NOTHING`,
  );
  return (messages) => insert(messages.map(({ id, endpoint, body }) => [id, endpoint, body]));
}

export function createOutbox(database: Database): Outbox {
  const { bulk, now, skipLocked } = database.dialect;
  const remove = bulk(
    { id: "text", endpoint: "text" },
    ({ row, from }) => `DELETE FROM outbox WHERE (id, endpoint) IN (SELECT ${row.id}, ${row.endpoint} ${from()})`,
  );
  const postpone = bulk(
    { id: "text", endpoint: "text", delay_ms: "bigint" },
    ({ row, from }) => `UPDATE outbox SET due_at = ${now} + ${row.delay_ms}
      ${from()} WHERE outbox.id = ${row.id} AND outbox.endpoint = ${row.endpoint}`,
  );

  return {
    async lease(endpoints, limit, leaseMs) {
      if (endpoints.length === 0) return [];
      const sql = `WITH due AS MATERIALIZED (
          SELECT serial FROM outbox WHERE endpoint IN (${placeholders(endpoints, 3)}) AND due_at <= ${now}
          ORDER BY due_at, serial LIMIT $1 ${skipLocked})
        UPDATE outbox SET due_at = ${now} + $2, tries = tries + 1 WHERE serial IN (SELECT serial FROM due)
        RETURNING serial, id, endpoint, body, tries`;
      const [leased] = await database.write([{ sql, values: [limit, leaseMs, ...endpoints] }]);
      return (leased as LeasedValues[])
        .sort(([one], [other]) => one - other)
        .map(([, id, endpoint, body, tries]) => ({ id, endpoint, body, tries }));
    },

    async settle(results) {
      const done = results.flatMap(({ id, endpoint, retryInMs }) => (retryInMs === undefined ? [[id, endpoint]] : []));
      const retried = results.flatMap(({ id, endpoint, retryInMs }) =>
        retryInMs === undefined ? [] : [[id, endpoint, Math.ceil(retryInMs)]],
      );
      await database.write([remove(done), postpone(retried)], { locks: ["outbox"] });
    },

    async dropOlder(endpoint, ageMs) {
      const sql = `DELETE FROM outbox WHERE serial IN (
          SELECT serial FROM outbox WHERE endpoint = $1 AND queued_at < ${now} - $2 LIMIT ${MOST_DROPPED} ${skipLocked})
        RETURNING id`;
      const [dropped] = await database.write([{ sql, values: [endpoint, ageMs] }], { locks: ["outbox"] });
      return (dropped as [string][]).map(([id]) => id);
    },

    async dropOthers(endpoints, dueForMs) {
      // No endpoint has the empty id. It keeps the list from being empty.
      const known = ["", ...endpoints];
      const others = `FROM outbox WHERE endpoint NOT IN (${placeholders(known)})`;
      const [dropped = [], left] = await database.write([
        {
          sql: `DELETE ${others} AND due_at < ${now} - $${known.length + 1} RETURNING 1`,
          values: [...known, dueForMs],
        },
        { sql: `SELECT count(*) ${others}`, values: known },
      ]);
      return { dropped: dropped.length, kept: left?.[0]?.[0] as number };
    },

    async size() {
      const [found] = await select<[number]>(database, { sql: "SELECT count(*) FROM outbox" });
      return found?.[0] ?? 0;
    },
  };
}
