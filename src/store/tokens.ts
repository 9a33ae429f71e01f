import type { JsonObject } from "../evidence/canonical.js";
import type { Tokens } from "../gateway/ports/store.js";
import type { Database, Rows } from "./database.js";

function parseFirst([rows]: Rows[]): JsonObject | undefined {
  return rows?.[0] && JSON.parse(String(rows[0][0]));
}

export function createTokens(database: Database): Tokens {
  const { now } = database.dialect;
  const live = `FROM tokens WHERE hash = $1 AND expires_at > ${now}`;
  return {
    async put(hash, value, lifetimeMs) {
      const insert = `INSERT INTO tokens (hash, expires_at, value) VALUES ($1, ${now} + $2, $3)
        ON CONFLICT (hash) DO UPDATE SET expires_at = excluded.expires_at, value = excluded.value`;
      const steps = [
        { sql: `DELETE FROM tokens WHERE expires_at <= ${now}` },
        { sql: insert, values: [hash, lifetimeMs, JSON.stringify(value)] },
      ];
      await database.write(steps, { locks: ["tokens"] });
    },
    get: async (hash) => parseFirst(await database.read([{ sql: `SELECT value ${live}`, values: [hash] }])),
    take: async (hash) => parseFirst(await database.write([{ sql: `DELETE ${live} RETURNING value`, values: [hash] }])),
  };
}
