/** What the store's SQL needs from a driver. Each call is one transaction. */

export type Value = string | number | null;
export type Rows = Value[][];

/** Placeholders are `$1`, `$2` and so on. */
export interface Statement {
  sql: string;
  values?: Value[];
  /** Set by SQLite's `bulk`: run it once for each of this many values, and join the results. */
  stride?: number;
  /** Set by PostgreSQL's `bulk`: the value is a whole batch, ready to send. */
  packed?: boolean;
}

/** An undefined step has nothing to do. It is not sent, and its result is no rows. */
export type Step = Statement | undefined;

export interface WriteOptions {
  /** Taken first: many may share the governance history, or one may have it alone. */
  governance?: "shared" | "exclusive";
  /** Names to hold until the commit. A database with one writer at a time needs none. */
  locks?: string[];
  /** What this commit removes should leave the disk too. */
  scrub?: boolean;
}

/** A write that breaks a UNIQUE or NOT NULL constraint rejects with `Conflict`. */
export interface Database {
  dialect: Dialect;
  /** One round trip, which sees one moment. */
  read(steps: Step[]): Promise<Rows[]>;
  /** One round trip, all or nothing. */
  write(steps: Step[], options?: WriteOptions): Promise<Rows[]>;
  /** Two round trips under the same locks. Nothing is stored if `next` throws. */
  session(first: Step[], next: (results: Rows[]) => Commit, options: WriteOptions): Promise<void>;
  close(): Promise<void>;
}

export interface Commit extends Pick<WriteOptions, "scrub"> {
  steps: Step[];
}

export type Columns = Record<string, "text" | "bigint" | "numeric">;

/** The pieces of SQL with which one statement speaks of each row of a batch. */
export interface Batch<C extends Columns> {
  row: Record<keyof C, string>;
  /** The FROM clause for the batch and, if given, a table. */
  from(table?: string): string;
  /** What follows `INSERT INTO table (columns)` to insert these expressions for each row. */
  values(expressions: string[]): string;
}

export interface Dialect {
  /** Prepares a statement that applies to many rows, each given in the order of `columns`. */
  bulk<C extends Columns>(columns: C, sql: (batch: Batch<C>) => string): (rows: Rows) => Step;
  /** Milliseconds since the epoch: after the locks were taken, and the same throughout a statement. */
  now: string;
  /** An unused `seq` for the nth new row of this commit, counting from 1. */
  nextSeq(nth: string): string;
  /** Ends a SELECT of rows to update, so that it passes over those which someone else is writing. */
  skipLocked: string;
  fromHex(text: string): string;
  toHex(bytes: string): string;
  /** Selects the name of each table. */
  tableNames: string;
  /** Selects a sentence for each setting under which a commit could be lost or changed. */
  unsafeSettings: string;
  schema: {
    /** Column types: a primary key that is given; one that rises and is never reused; text to look up; bytes. */
    integerKey: string;
    serialKey: string;
    name: string;
    bytes: string;
    /** Ends the definition of a table of small rows that are found by their primary key. */
    clustered: string;
    /** Statements that make `nextSeq` work. */
    createSeq: string[];
    /** Statements that keep a column of documents from being compressed, which costs more than it saves. */
    uncompressed(table: string, column: string): string[];
  };
}

/** `$first, …` for a list of values. */
export function placeholders(list: unknown[], first = 1): string {
  return list.map((_, index) => `$${first + index}`).join(", ");
}

/** Prepares the insertion of many rows into the columns of these names. */
export function bulkInsert(dialect: Dialect, table: string, columns: Columns, onConflict = ""): (rows: Rows) => Step {
  const names = Object.keys(columns).join(", ");
  return dialect.bulk(
    columns,
    ({ row, values }) => `INSERT INTO ${table} (${names}) ${values(Object.values(row))} ${onConflict}`,
  );
}

/** Fails the whole commit with `Conflict`, inside its one round trip, if `SELECT … clauses` finds a row. */
export function conflictIf(clauses: string): string {
  return `INSERT INTO conflicts (never) SELECT NULL ${clauses}`;
}

/** The rows of one statement, in the shape that its SELECT gives them. */
export async function select<Shape extends Value[]>(database: Database, step: Step): Promise<Shape[]> {
  if (!step) return [];
  const [rows] = await database.read([step]);
  return rows as Shape[];
}
