import { afterEach, beforeEach, describe, expect, test } from "vitest";
import type { Config } from "../../src/config/types.js";
import type { Store } from "../../src/gateway/ports/store.js";
import { openStore } from "../../src/store/index.js";
import { add } from "./builders.js";
import { commitsContract } from "./contract-commits.js";
import { queriesContract } from "./contract-queries.js";

/** Returns an `openStore` whose stores are closed after each test. */
export function storesForEachTest() {
  const opened = [];
  afterEach(() => Promise.all(opened.splice(0).map((store) => store.close())));
  return async (database) => {
    const store = await openStore(database);
    opened.push(store);
    return store;
  };
}

/** What every store must do. `createDatabase` gives a new one's settings; `runSql` goes behind the store's back. */
export function storeContract(createDatabase, runSql) {
  describe("the store's contract", () => {
    const open = storesForEachTest();
    let database: Config["database"];
    let nodes: Store[];
    let applied: string[][];

    // So every test also has two nodes start and migrate together.
    beforeEach(async () => {
      database = await createDatabase();
      nodes = await Promise.all([open(database), open(database)]);
      applied = await Promise.all(nodes.map((node) => node.migrate()));
    });

    commitsContract(() => nodes);
    queriesContract(() => nodes);

    test("nodes that start together apply each migration once", async () => {
      expect(applied.flat()).toEqual(["001-initial"]);
      expect(await nodes[0].migrate()).toEqual([]);
      await nodes[1].check();
    });

    test("a check names a missing migration, a missing table and a newer schema", async () => {
      await expect((await open(await createDatabase())).check()).rejects.toThrow("lacks migration 001-initial");
      await runSql(database, "DROP TABLE tokens");
      await expect(nodes[0].check()).rejects.toThrow('table "tokens"');
      await runSql(database, "INSERT INTO counterfoil_migrations VALUES ('999-future')");
      await expect(nodes[0].check()).rejects.toThrow(/newer schema.*999-future/);
      await expect(nodes[0].migrate()).rejects.toThrow("newer schema");
    });

    test("a closed store rejects, and what it stored is there for the next", async () => {
      const row = await add(nodes[0], "a");
      await Promise.all(nodes.map((node) => node.close()));
      await expect(nodes[0].outbox.size()).rejects.toThrow();
      expect(await (await open(database)).transactions.load(["a"])).toEqual([{ ...row, entries: [] }]);
    });
  });
}
