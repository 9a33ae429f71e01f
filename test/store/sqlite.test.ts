import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import Sqlite from "better-sqlite3";
import { afterAll, describe, expect, test } from "vitest";
import { sqliteDialect } from "../../src/store/sqlite/dialect.js";
import { openSqlite } from "../../src/store/sqlite/driver.js";
import { SqliteExecutor } from "../../src/store/sqlite/executor.js";
import { createStore } from "../../src/store/store.js";
import { add, change, entry } from "./builders.js";
import { storeContract, storesForEachTest } from "./contract.js";

const folder = mkdtempSync(join(tmpdir(), "counterfoil-store-"));
afterAll(() => rmSync(folder, { recursive: true }));

let databases = 0;
const createDatabase = () => ({ type: "sqlite", path: join(folder, `${++databases}`, "data", "counterfoil.db") });
const filesBeside = (path) => readdirSync(dirname(path)).map((name) => join(dirname(path), name));

storeContract(createDatabase, ({ path }, sql) => new Sqlite(path).exec(sql).close());

describe("SQLite", () => {
  const open = storesForEachTest();
  async function migrated(database = createDatabase()) {
    const store = await open(database);
    await store.migrate();
    return { store, database, path: database.path };
  }

  test("only the owner can read the folder and its files", async () => {
    const { path } = await migrated();
    const modes = [dirname(path), ...filesBeside(path)].map((file) => statSync(file).mode & 0o777);
    expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
  });

  test("a file that is not a database is named", async () => {
    const path = join(folder, "notes.txt");
    writeFileSync(path, "These are notes. ".repeat(100));
    await expect(open({ type: "sqlite", path })).rejects.toThrow(/notes\.txt.*not a database/);
  });

  test.for([false, true])("erased text leaves every file (a reader is in the way: %s)", async (blocked) => {
    const { store, path } = await migrated();
    const holdsSecret = () => filesBeside(path).some((file) => readFileSync(file).includes("personal"));
    const entries = [entry(1, "intent", { note: "personal ".repeat(2000) })];
    const first = await add(store, "a", { target: "personal", request: "personal" }, { entries });
    const second = change(first, { status: "EXECUTED" });
    await store.transactions.save([second], 0);
    expect(holdsSecret()).toBe(true);
    const reader = new Sqlite(path).exec(blocked ? "BEGIN; SELECT * FROM tokens" : "");
    await store.transactions.save([change(second.row, { target: "", request: "" }, { erase: true })], 0);
    reader.close();
    if (blocked) await store.outbox.size();
    expect(holdsSecret()).toBe(false);
  });

  test("another writer gets its turn while one never pauses", async () => {
    const { store, database } = await migrated();
    const command = await open(database);
    let busy = true;
    const load = Array.from({ length: 8 }, async (_, client) => {
      for (let n = 0; busy; n++) await add(store, `${client}-${n}`);
    });
    for (let version = 0; version < 3; version++) await command.governance.append(version, [entry(version + 1)]);
    busy = false;
    await Promise.all(load);
    expect((await store.governance.read(0)).version).toBe(3);
  });

  test("a lock that is never freed fails a write, leaves reads working, and passes", async () => {
    const { store, path } = await migrated();
    const holder = new Sqlite(path).exec("BEGIN IMMEDIATE");
    const refused = expect(add(store, "a")).rejects.toThrow("locked");
    expect(await store.outbox.size()).toBe(0);
    await refused;
    holder.close();
    expect((await add(store, "a")).seq).toBe(1);
  });

  test("a read never sees an open session's writes", async () => {
    const database = await openSqlite(createDatabase().path);
    await database.write([{ sql: "CREATE TABLE t (n)" }]);
    const session = database.session(
      [{ sql: "INSERT INTO t VALUES (1)" }],
      () => ({ steps: [{ sql: "nonsense" }] }),
      {},
    );
    const read = database.read([{ sql: "SELECT n FROM t" }]);
    await expect(session).rejects.toThrow("syntax error");
    expect(await read).toEqual([[]]);
    await database.close();
  });

  test("a full database fails a commit whole, and works again when there is room", async () => {
    const database = await openSqlite(createDatabase().path);
    const store = createStore(database);
    await store.migrate();
    const large = { entries: [entry(1, "intent", { text: "x".repeat(100_000) })] };
    await database.read([{ sql: "PRAGMA max_page_count = 1" }]);
    await expect(add(store, "a", {}, large)).rejects.toThrow("full");
    expect(await store.transactions.load(["a"])).toEqual([]);
    await database.read([{ sql: "PRAGMA max_page_count = 100000" }]);
    await add(store, "a", {}, large);
    expect(await store.transactions.load(["a"])).toMatchObject([large]);
    await store.close();
  });

  test("the executor runs in this thread, on the clock that it is given", () => {
    const executor = new SqliteExecutor(":memory:", () => 42);
    expect(executor.read([{ sql: `SELECT ${sqliteDialect.now} + $1`, values: [1] }])).toEqual([[[43]]]);
    executor.close();
  });
});
