import { describe, expect, test } from "vitest";
import { Conflict } from "../../src/gateway/ports/store.js";
import { add, change, drainBacklog, entry, factsFor, newRow, unsigned, write } from "./builders.js";

const HOUR = 3_600_000;

/** `nodes()` gives two stores on one new database. */
export function commitsContract(nodes) {
  describe("commits", () => {
    test("every field and entry comes back as it was written, in the order of the ids", async () => {
      const [store, other] = nodes();
      const entries = [
        entry(1, "authorization"),
        entry(2, "intent", { a: 1 }, { attachment: { b: [2] } }),
        unsigned(3),
      ];
      const fields = {
        tenant: "acme",
        deadlineAt: 11,
        dueAt: 12,
        tries: 13,
        lastProbe: { at: 14, status: "NOT_SEEN" },
        attentionAt: 15,
        hold: "TWIN",
        heldSince: 16,
        charges: [{ meter: "daily", key: "k", amount: Number.MAX_SAFE_INTEGER, at: null }],
      };
      const full = await add(store, "full", fields, { entries });
      const bare = await add(store, "bare", { state: null, waitingFor: null, connector: null });
      expect(await other.transactions.load(["bare", "unknown", "full"])).toStrictEqual([
        { ...bare, entries: [] },
        { ...full, entries },
      ]);
    });

    test("NUL, separators, quotes and all of Unicode stay text", async () => {
      const [store] = nodes();
      const odd = "\0\x01\x02\x03\x010\x01N'\"\\$1?{},NULL\r\n😀";
      let unicode = "";
      for (let code = 0; code <= 0x10ffff; code++) if (code >> 11 !== 0x1b) unicode += String.fromCodePoint(code);
      const entries = [entry(1, "intent", { unicode })];
      const fields = { caller: odd, tenant: "", target: "\x01N", targetKey: odd, request: odd + unicode };
      const row = await add(store, odd, fields, { entries, charges: [{ meter: "m", key: odd, amount: 2, at: null }] });
      const [loaded] = await store.transactions.load([odd, ""]);
      expect(loaded.request === row.request && loaded.entries[0].text === entries[0].text).toBe(true);
      expect(await store.transactions.list({ caller: odd }, { order: "oldest", limit: 5 })).toEqual([
        { ...row, request: "" },
      ]);
      expect(await store.transactions.totals([{ key: odd, windowMs: null }])).toEqual(new Map([[odd, 2]]));
    });

    test("an admit is told the time, the versions, the sizes and unused seqs", async () => {
      const [store] = nodes();
      const row = await add(store, "a", { version: 4 }, { entries: [entry(1)] });
      await store.governance.append(0, [entry(1, "pause")]);
      await drainBacklog(store);
      const earliest = Date.now();
      const facts = await factsFor(store, { id: "a" }, { id: "b" }, { id: "b" });
      expect(facts).toMatchObject({ governanceVersion: 1, leafHash: entry(1).hash, versions: new Map([["a", 4]]) });
      expect(facts.now).toBeGreaterThanOrEqual(earliest);
      expect(facts.now).toBeLessThanOrEqual(Date.now());
      expect(facts.seqs).toEqual([row.seq + 1, row.seq + 2, row.seq + 3]);
    });

    test("holders are the open holds and those within the widest window", async () => {
      const [store] = nodes();
      const holds = {
        busy: ["BUSY", null],
        open: ["TWIN", null],
        recent: ["TWIN", 1],
        old: ["TWIN", 3],
        free: [null, 0],
      };
      for (const [id, [hold, age]] of Object.entries(holds)) {
        await add(store, id, { targetKey: "t", hold, heldSince: age === null ? null : Date.now() - age * HOUR });
      }
      const guard = { targetKey: "t", windowMs: 1, withRequests: false };
      const narrow = (await factsFor(store, { guard })).holders.get("t");
      expect(narrow.map(({ id, request }) => [id, request]).sort()).toEqual([
        ["busy", undefined],
        ["open", undefined],
      ]);
      const wide = await factsFor(store, { guard: { ...guard, windowMs: 2 * HOUR, withRequests: true } }, { guard });
      const ids = wide.holders.get("t").map(({ request }) => JSON.parse(request).businessTransactionId);
      expect(ids.sort()).toEqual(["busy", "open", "recent"]);
    });

    test("an admit whose decision throws stores nothing and frees its locks", async () => {
      const [store, other] = nodes();
      const failing = store.transactions.admit([{ id: "a", totals: [] }], () => {
        throw new RangeError("no decision");
      });
      await expect(failing).rejects.toThrow(RangeError);
      await add(other, "a");
      expect((await factsFor(store, { id: "a" })).versions.get("a")).toBe(1);
    });

    test("racing nodes never share an id, a target or the last of a limit", async () => {
      const stores = nodes();
      const race = (claimOf, isFree, fields = {}) =>
        Promise.all(
          Array.from({ length: 12 }, (_, n) => {
            const claim = { totals: [], ...claimOf(n) };
            return stores[n % 2].transactions.admit([claim], (facts) => {
              const charges = claim.totals.map(({ key }) => ({ meter: "m", key, amount: 1, at: facts.now }));
              return isFree(facts) ? [write(newRow(facts.seqs[0], claim.id, fields), { charges })] : [];
            });
          }),
        );
      await race(
        () => ({ id: "same" }),
        ({ versions }) => versions.size === 0,
        { caller: "id" },
      );
      await race(
        (n) => ({ id: `t${n}`, guard: { targetKey: "t", windowMs: HOUR, withRequests: false } }),
        ({ holders }) => holders.size === 0,
        { caller: "target", targetKey: "t", hold: "BUSY" },
      );
      await race(
        (n) => ({ id: `l${n}`, totals: (n % 3 ? ["x", "y"] : ["y", "x"]).map((key) => ({ key, windowMs: HOUR })) }),
        ({ totals }) => (totals.get("x")?.total ?? 0) < 5,
        { caller: "limit" },
      );
      const counts = ["id", "target", "limit"].map((caller) => stores[0].transactions.count({ caller }, 99));
      expect(await Promise.all(counts)).toEqual([1, 1, 5]);
    });

    test("a batch with more keys than a server has locks is admitted", async () => {
      const claims = Array.from({ length: 20_000 }, (_, n) => ({ id: `n${n}` }));
      expect((await factsFor(nodes()[0], ...claims)).seqs).toHaveLength(20_000);
    });

    test("a change writes progress and entries, in a save or an admit, and leaves the identity", async () => {
      const [store] = nodes();
      const row = await add(store, "a", {}, { entries: [unsigned(1)] });
      const first = change(row, { status: "UNKNOWN", target: "other" }, { entries: [entry(1), entry(2)] });
      await store.transactions.save([first], 0);
      await store.transactions.admit([{ id: "a", totals: [] }], () => [change(first.row, { tries: 3 })]);
      expect(await store.transactions.load(["a"])).toEqual([
        { ...row, version: 3, status: "UNKNOWN", tries: 3, entries: [entry(1), entry(2)] },
      ]);
    });

    test("any conflict fails the whole batch", async () => {
      const [store] = nodes();
      const a = await add(store, "a");
      const b = await add(store, "b", {}, { entries: [entry(1)] });
      await drainBacklog(store);
      const charges = [{ meter: "m", key: "k", amount: 1, at: null }];
      const good = change(a, {}, { entries: [entry(1)], charges, webhooks: [{ id: "w", endpoint: "e", body: "" }] });
      const conflicts = [
        change({ ...b, version: 7 }),
        change({ ...b, id: "another" }),
        change({ ...b, seq: 99 }),
        change(b, {}, { before: { ...b, lastEntry: { position: 1, hash: "of another history" } } }),
        change(b, {}, { entries: [entry(1, "intent", { forged: true })] }),
        write({ ...b, seq: 99 }),
      ];
      for (const bad of conflicts) await expect(store.transactions.save([good, bad], 0)).rejects.toThrow(Conflict);
      await expect(store.transactions.save([good], 1)).rejects.toThrow(Conflict);
      expect(await store.transactions.load(["a", "b"])).toEqual([
        { ...a, entries: [] },
        { ...b, entries: [entry(1)] },
      ]);
      expect(await store.transactions.totals([{ key: "k", windowMs: null }])).toEqual(new Map());
      expect([await store.outbox.size(), await drainBacklog(store)]).toEqual([0, []]);
    });

    test("of two saves of one version, one wins", async () => {
      const stores = nodes();
      const row = await add(stores[0], "a");
      const saves = await Promise.allSettled(stores.map((store) => store.transactions.save([change(row)], 0)));
      expect(saves.flatMap(({ reason }) => reason ?? [])).toEqual([expect.any(Conflict)]);
    });

    test("an erasure removes the other entries, and the log keeps their hashes", async () => {
      const [store] = nodes();
      const row = await add(store, "a", {}, { entries: [entry(1)] });
      const erasure = change(row, { target: "", request: "" }, { entries: [entry(2, "erasure")], erase: true });
      await store.transactions.save([erasure], 0);
      await drainBacklog(store);
      expect(await store.transactions.load(["a"])).toEqual([{ ...erasure.row, entries: [entry(2, "erasure")] }]);
      expect((await store.log.read(0, 9)).map((leaf) => [leaf.hash, leaf.entry])).toEqual([
        [entry(1).hash, undefined],
        [entry(2).hash, entry(2, "erasure")],
      ]);
    });
  });

  describe("totals", () => {
    const charges = (...pairs) => ({ charges: pairs.map(([amount, at]) => ({ meter: "m", key: "k", amount, at })) });
    const totalOf = async (store, windowMs) => (await store.transactions.totals([{ key: "k", windowMs }])).get("k");
    const locked = async (store, windowMs) =>
      (await factsFor(store, { totals: [{ key: "k", windowMs }] })).totals.get("k");

    test("a window forgets old charges for good, and a give-back counts only inside it", async () => {
      const [store] = nodes();
      const [old, recent] = [Date.now() - 3 * HOUR, Date.now() - HOUR];
      const row = await add(store, "a", {}, charges([100, old], [10, recent], [20, recent]));
      expect([await totalOf(store, 2 * HOUR), await totalOf(store, 4 * HOUR)]).toEqual([30, 130]);
      const { total, horizon } = await locked(store, 2 * HOUR);
      expect([total, Math.round((Date.now() - horizon) / HOUR)]).toEqual([30, 2]);
      await store.transactions.save([change(row, {}, charges([-100, old], [-10, recent]))], 0);
      expect(await locked(store, 4 * HOUR)).toEqual({ total: 20, horizon: old });
      expect((await locked(store, 1)).total).toBe(0);
    });

    test("a total without a window never forgets", async () => {
      const [store] = nodes();
      await add(store, "a", {}, charges([2 ** 52, null], [3, null]));
      await add(store, "b", {}, charges([-2, null]));
      expect((await locked(store, null)).total).toBe(2 ** 52 + 1);
    });

    test("a total is right while many passed charges are still being removed", async () => {
      const [store] = nodes();
      const passed = Array.from({ length: 4500 }, (_, n) => [1, 1000 + n]);
      await add(store, "a", {}, charges(...passed, [7, Date.now()]));
      for (let round = 0; round < 3; round++) expect((await locked(store, HOUR)).total).toBe(7);
      expect(await totalOf(store, null)).toBe(7);
    });
  });
}
