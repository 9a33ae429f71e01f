/** Several statements as one round trip: the server hears them in one write, and answers in one. */
import pg from "pg";
import type { Rows, Statement } from "../database.js";
import { escapeValue, unescapeText } from "./text.js";

const { INT2, INT4, INT8, NUMERIC } = pg.types.builtins;
const NUMBER_TYPES = new Set<number>([INT2, INT4, INT8, NUMERIC]);
const MOST_PREPARED = 200;

/** The names of the statements that a connection has prepared, by their text. */
export type Prepared = Map<string, string>;

/** For the library's `client.query`, which hands it the connection and then each of the server's messages. */
export class Trip implements pg.Submittable {
  readonly #ending = Promise.withResolvers<Rows[]>();
  readonly results = this.#ending.promise;
  readonly #statements: Statement[];
  readonly #preparedFor: (statement: Statement) => Prepared | undefined;
  readonly #finished: Rows[] = [];
  #rows: Rows = [];
  #isNumber: boolean[] = [];

  /** After an error the connection must be closed: it may lack a statement that is listed as prepared. */
  constructor(statements: Statement[], preparedFor: (statement: Statement) => Prepared | undefined) {
    this.#statements = statements;
    this.#preparedFor = preparedFor;
  }

  submit(connection: pg.Connection): void {
    connection.stream.cork();
    for (const statement of this.#statements) {
      const { values = [], packed } = statement;
      const texts = values.map((value) => (value === null ? null : String(packed ? value : escapeValue(value))));
      connection.bind({ statement: this.#parse(connection, statement), values: texts }, true);
      connection.describe({ type: "P" }, true);
      connection.execute({}, true);
    }
    connection.sync();
    connection.stream.uncork();
  }

  #parse(connection: pg.Connection, statement: Statement): string {
    const prepared = this.#preparedFor(statement);
    const known = prepared?.get(statement.sql);
    if (known) return known;
    const name = prepared && prepared.size < MOST_PREPARED ? `counterfoil_${prepared.size}` : "";
    if (name) prepared?.set(statement.sql, name);
    connection.parse({ name, text: statement.sql, types: [] }, true);
    return name;
  }

  handleRowDescription({ fields }: { fields: pg.FieldDef[] }): void {
    this.#isNumber = fields.map(({ dataTypeID }) => NUMBER_TYPES.has(dataTypeID));
  }

  handleDataRow({ fields }: { fields: (string | null)[] }): void {
    this.#rows.push(
      fields.map((text, at) => (text === null ? null : this.#isNumber[at] ? Number(text) : unescapeText(text))),
    );
  }

  handleCommandComplete({ text }: { text: string }): void {
    // So a COMMIT answers when its transaction has already failed.
    if (text === "ROLLBACK") this.#ending.reject(new Error("the transaction was rolled back"));
    this.#finished.push(this.#rows);
    this.#rows = [];
  }

  handleError(error: unknown): void {
    this.#ending.reject(error);
  }

  handleReadyForQuery(): void {
    this.#ending.resolve(this.#finished);
  }
}
