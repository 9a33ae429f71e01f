/** Brings a database to this release's schema, and tells whether it is there. */
import { UnfitDatabase } from "../../gateway/ports/unfit-database.js";
import { type Database, type Dialect, type Rows, type Statement, select } from "../database.js";
import { initial } from "./001-initial.js";

interface Migration {
  name: string;
  statements(schema: Dialect["schema"]): string[];
}

/** Only ever appended to: a released migration never changes. */
const MIGRATIONS: Migration[] = [{ name: "001-initial", statements: initial }];

const LEDGER = "counterfoil_migrations";
const READ_LEDGER: Statement = { sql: `SELECT name FROM ${LEDGER} ORDER BY name` };
const TABLES = "transactions entries backlog log checkpoint tallies totals charges outbox tokens conflicts".split(" ");

function missingFrom(ledger: Rows): Migration[] {
  const applied = ledger.flat();
  const unknown = applied.find((name) => !MIGRATIONS.some((migration) => migration.name === name));
  if (unknown) {
    throw new UnfitDatabase(
      `The database has a newer schema than this release knows (migration ${unknown}). Upgrade this node.`,
    );
  }
  return MIGRATIONS.filter(({ name }) => !applied.includes(name));
}

async function inspect(database: Database): Promise<{ tables: Set<unknown>; missing: Migration[] }> {
  const { tableNames, unsafeSettings } = database.dialect;
  const [names = [], unsafe = []] = await database.read([{ sql: tableNames }, { sql: unsafeSettings }]);
  if (unsafe.length > 0) throw new UnfitDatabase(`The database cannot keep evidence safely: ${unsafe.join("; ")}.`);
  const tables = new Set(names.flat());
  return { tables, missing: missingFrom(tables.has(LEDGER) ? await select(database, READ_LEDGER) : []) };
}

export async function migrate(database: Database): Promise<string[]> {
  // Most starts have nothing to apply. They need no lock, and no right to create tables.
  let { missing } = await inspect(database);
  if (missing.length === 0) return [];
  await database.session(
    [{ sql: `CREATE TABLE IF NOT EXISTS ${LEDGER} (name text PRIMARY KEY)` }, READ_LEDGER],
    ([, ledger = []]) => {
      missing = missingFrom(ledger);
      const steps = missing.flatMap(({ name, statements }) => [
        ...statements(database.dialect.schema).map((sql) => ({ sql })),
        { sql: `INSERT INTO ${LEDGER} (name) VALUES ($1)`, values: [name] },
      ]);
      return { steps };
    },
    { governance: "exclusive" },
  );
  return missing.map(({ name }) => name);
}

export async function check(database: Database): Promise<void> {
  const { tables, missing } = await inspect(database);
  if (missing[0])
    throw new UnfitDatabase(`The database lacks migration ${missing[0].name}. Run "counterfoil migrate".`);
  const lost = TABLES.find((table) => !tables.has(table));
  if (lost) throw new UnfitDatabase(`The database has lost its table "${lost}". Restore it from a backup.`);
}
