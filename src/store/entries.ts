/** Documents as rows of the `entries` table. */
import type { Entry } from "../gateway/ports/store.js";
import { bulkInsert, type Dialect, type Rows, type Step, type Value } from "./database.js";

export const GOVERNANCE_SEQ = 0;
export const GOVERNANCE_VERSION = `coalesce((SELECT max(position) FROM entries WHERE seq = ${GOVERNANCE_SEQ}), 0)`;

const COLUMNS = {
  seq: "bigint",
  position: "bigint",
  kind: "text",
  hash: "text",
  signature: "text",
  attachment: "text",
  body: "text",
} as const;

export const ENTRY_COLUMNS = Object.keys(COLUMNS)
  .map((name) => `entries.${name}`)
  .join(", ");

type EntryValues = [number, number, string, string, string | null, string | null, string];

/** The entries of one transaction, or of the governance history. */
export interface EntryGroup {
  seq: number;
  entries: Entry[];
}

export function toJson(value: object | null | undefined): string | null {
  return value ? JSON.stringify(value) : null;
}

export function toEntry<E extends Entry>(values: Value[]): E {
  const [, position, kind, hash, signature, attachment, text] = values as EntryValues;
  const entry = { position, kind, hash, text, content: JSON.parse(text), signature: JSON.parse(signature ?? "null") };
  return (attachment === null ? entry : { ...entry, attachment: JSON.parse(attachment) }) as E;
}

function toValues(groups: EntryGroup[]): Rows {
  return groups.flatMap(({ seq, entries }) =>
    entries.map(
      ({ position, kind, hash, signature, attachment, text }): EntryValues => [
        seq,
        position,
        kind,
        hash,
        toJson(signature),
        toJson(attachment),
        text,
      ],
    ),
  );
}

export function entryWriter(dialect: Dialect): Record<"insert" | "put", (groups: EntryGroup[]) => Step> {
  const insert = bulkInsert(dialect, "entries", COLUMNS);
  // Replacing a signed entry would make its kind null, which fails the commit.
  const put = bulkInsert(
    dialect,
    "entries",
    COLUMNS,
    `ON CONFLICT (seq, position) DO UPDATE SET kind = CASE WHEN entries.signature IS NULL THEN excluded.kind END,
     hash = excluded.hash, signature = excluded.signature, attachment = excluded.attachment, body = excluded.body`,
  );
  return { insert: (groups) => insert(toValues(groups)), put: (groups) => put(toValues(groups)) };
}
