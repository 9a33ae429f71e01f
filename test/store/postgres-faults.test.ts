import { inspect } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Conflict } from "../../src/gateway/ports/store.js";
import { openStore } from "../../src/store/index.js";
import { openPostgres } from "../../src/store/postgres/driver.js";
import { needs } from "../support/needs.js";
import { type Postgres, postgresBin, query, startPostgres } from "../support/postgres.js";
import { startTcpProxy } from "../support/tcp-proxy.js";
import { add, change, entry, factsFor, newRow, write } from "./builders.js";

describe.runIf(needs("The store under PostgreSQL's faults", "PostgreSQL", postgresBin))("PostgreSQL", () => {
  let postgres: Postgres;
  const opened = [];
  beforeAll(async () => {
    postgres = await startPostgres({ synchronous_commit: "off" });
  });
  afterAll(async () => {
    await Promise.all(opened.map((part) => part.close()));
    await postgres.stop();
  });

  async function open(url) {
    const store = await openStore({ type: "postgres", url });
    opened.push(store);
    return store;
  }

  async function behindProxy() {
    const url = await postgres.createDatabase();
    const proxy = await startTcpProxy(url);
    opened.push(proxy);
    const store = await open(proxy.url);
    await store.migrate();
    return { store, proxy, url };
  }

  /** An admit of "a" that meets its fault between its two round trips, while it holds its locks. */
  function admitThrough(store, fault) {
    return store.transactions.admit([{ id: "a", totals: [] }], ({ seqs }) => {
      fault();
      return [write(newRow(seqs[0], "a", { request: "x".repeat(20_000) }))];
    });
  }

  test("an admit takes two round trips, and a save one", async () => {
    const { store, proxy } = await behindProxy();
    proxy.delay(20);
    const before = proxy.roundTrips;
    const parts = { entries: [entry(1)], charges: [{ meter: "m", key: "k", amount: 1, at: 1 }] };
    const row = await add(store, "a", {}, parts);
    expect(proxy.roundTrips - before).toBe(2);
    await store.transactions.save([change(row, {}, { ...parts, entries: [entry(2)] })], 0);
    expect(proxy.roundTrips - before).toBe(3);
  });

  test("commits wait for the disk whatever the server's default, and outlive its crash", async () => {
    const { store, url } = await behindProxy();
    const database = openPostgres(url);
    opened.push(database);
    expect(await database.write([{ sql: "SHOW synchronous_commit" }])).toEqual([[["on"]]]);
    const row = await add(store, "a");
    await postgres.restart();
    await expect.poll(() => store.transactions.load(["a"])).toEqual([{ ...row, entries: [] }]);
  });

  test("a check refuses another encoding, and fsync off", async () => {
    const latin = await open(await postgres.createDatabase("ENCODING 'LATIN1' TEMPLATE template0"));
    await expect(latin.check()).rejects.toThrow("must be UTF8");
    const careless = await startPostgres({ fsync: "off" });
    const checked = (await open(await careless.createDatabase())).check().finally(careless.stop);
    await expect(checked).rejects.toThrow("fsync is off");
  });

  test("no error shows the password", async () => {
    const url = await postgres.createDatabase();
    for (const wrong of [url.replace("postgres@", "nobody:hunter2@"), "postgres://user:hunter2@127.0.0.1:port/db"]) {
      const error = await (await open(wrong)).check().catch((caught) => caught);
      expect(error.message).toMatch(/^PostgreSQL: .*(nobody|Invalid URL)/);
      expect(inspect(error, { depth: 9 })).not.toContain("hunter2");
    }
  });

  test("a connection cut before the commit stores nothing", async () => {
    const { store, proxy } = await behindProxy();
    await expect(admitThrough(store, proxy.cut)).rejects.toThrow("PostgreSQL");
    expect((await factsFor(store, { id: "a" })).versions.size).toBe(0);
  });

  test("a lost acknowledgement is no conflict, and an admit then finds the commit", async () => {
    const { store, proxy } = await behindProxy();
    const lost = admitThrough(store, () => proxy.dropNextAnswer("COMMIT"));
    await expect(lost).rejects.not.toBeInstanceOf(Conflict);
    expect((await factsFor(store, { id: "a" })).versions.get("a")).toBe(1);
  });

  test("statistics from empty tables lead to no scan of a whole table", async () => {
    const { store, url } = await behindProxy();
    await query(url, "ANALYZE");
    const scans = "SELECT sum(seq_tup_read)::int AS read, sum(n_tup_upd)::int AS updated FROM pg_stat_user_tables";
    const others = `${scans} WHERE relname IN ('transactions', 'entries')`;
    for (const id of ["a", "b", "c"]) {
      await store.transactions.save([change(await add(store, id), {}, { entries: [entry(1)] })], 0);
      await factsFor(store, { guard: { targetKey: "t", windowMs: 1, withRequests: false } });
      await store.transactions.load([id]);
    }
    await store.close();
    await expect.poll(() => query(url, others)).toEqual([{ read: 0, updated: 3 }]);
  });

  test.concurrent.for([
    ["between its round trips", (proxy) => proxy.halfOpen()],
    ["halfway through a statement", (proxy) => proxy.stallAfter(10_000)],
  ])("a node that goes silent %s gives up, and does not hold the others", async ([, fault], { expect }) => {
    const { store, proxy, url } = await behindProxy();
    const other = await open(url);
    let silent = false;
    const failed = admitThrough(store, () => {
      fault(proxy);
      silent = true;
    }).catch((error) => error);
    await expect.poll(() => silent).toBe(true);
    await expect.poll(() => add(other, "a", { caller: "other" })).toBeDefined();
    expect((await failed).message).toContain("no answer within");
    expect(await store.transactions.load(["a"])).toMatchObject([{ caller: "other" }]);
  });
});
