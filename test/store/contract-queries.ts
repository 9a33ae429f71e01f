import { describe, expect, test } from "vitest";
import { Conflict } from "../../src/gateway/ports/store.js";
import { add, change, drainBacklog, entry, unsigned } from "./builders.js";

const HOUR = 3_600_000;

/** `nodes()` gives two stores on one new database. */
export function queriesContract(nodes) {
  describe("finding rows", () => {
    test("each filter lists and counts the same rows, in either order", async () => {
      const [store] = nodes();
      const done = { state: "FINALIZED", status: "EXECUTED", waitingFor: null };
      const a = await add(store, "a", { ...done, createdAt: 30, tenant: "acme", request: "😀".repeat(4096) });
      await add(store, "b", { createdAt: 10, caller: "bot", state: null, waitingFor: "APPROVAL" });
      await add(store, "c", { ...done, createdAt: 40, state: "ERRORED", status: "UNKNOWN", attentionAt: 5 });
      const d = await add(store, "d", { createdAt: 20, action: "mail", attentionAt: 6, request: "x".repeat(4097) });
      const cases = [
        [{}, "abcd"],
        [{ caller: "bot" }, "b"],
        [{ tenant: "acme", caller: "agent", action: "shop:refund", status: "EXECUTED" }, "a"],
        [{ action: "mail" }, "d"],
        [{ status: "PENDING" }, "bd"],
        [{ states: ["ERRORED", "PREPARED"], status: "UNKNOWN" }, "c"],
        [{ states: ["FINALIZED", "PREPARED"] }, "ad"],
        [{ states: [] }, ""],
        [{ waitingFor: "APPROVAL" }, "b"],
        [{ targetKey: "order-c" }, "c"],
        [{ search: { id: "a", targetKey: "order-b" } }, "ab"],
        [{ search: { id: "a", targetKey: "order-b" }, caller: "bot" }, "b"],
        [{ createdFrom: 20, createdBefore: 40 }, "ad"],
        [{ createdFrom: 41 }, ""],
        [{ createdBefore: 21 }, "bd"],
        [{ attentionBy: 5 }, "c"],
      ];
      const ids = async (filter, page) => (await store.transactions.list(filter, page)).map(({ id }) => id);
      for (const [filter, expected] of cases) {
        expect(await ids(filter, { order: "oldest", limit: 9 }), JSON.stringify(filter)).toEqual([...expected]);
        expect(await ids(filter, { order: "newest", limit: 9 })).toEqual([...expected].reverse());
        expect(await store.transactions.count(filter, 3)).toBe(Math.min(expected.length, 3));
      }
      expect(await ids({}, { order: "oldest", after: a.seq, limit: 2 })).toEqual(["b", "c"]);
      expect(await ids({}, { order: "newest", after: d.seq, limit: 2 })).toEqual(["c", "b"]);
      const all = await store.transactions.list({}, { order: "oldest", limit: 9 });
      expect([all[0], all[3]]).toEqual([a, { ...d, request: "" }]);
    });

    test("due rows are leased once, fewest tries first, and keep their version", async () => {
      const [store, other] = nodes();
      await add(store, "tired", { dueAt: 1, tries: 5, connector: null });
      await add(store, "fresh", { dueAt: 3 });
      await add(store, "down", { dueAt: 2, tries: 1, connector: "down" });
      await add(store, "later", { dueAt: Date.now() + HOUR });
      const lease = (node, limit, leaseMs, exceptConnectors = []) =>
        node.transactions.leaseDue({ limit, leaseMs, exceptConnectors });
      expect(await lease(store, 2, 0)).toEqual(["fresh", "down"]);
      const leased = await Promise.all([store, other].map((node) => lease(node, 9, HOUR, ["down"])));
      expect(leased.flat().sort()).toEqual(["fresh", "tired"]);
      expect((await store.transactions.load(["fresh"]))[0].version).toBe(1);
    });

    test("waking a connector makes only its probes due", async () => {
      const [store] = nodes();
      const dueAt = Date.now() + HOUR;
      await add(store, "unknown", { dueAt, status: "UNKNOWN", waitingFor: null });
      await add(store, "held", { dueAt, state: "FINALIZED" });
      await add(store, "in-flight", { dueAt });
      await add(store, "approval", { dueAt, state: null, waitingFor: "APPROVAL" });
      await add(store, "elsewhere", { dueAt, status: "UNKNOWN", connector: "mail" });
      await add(store, "unprobed", { status: "UNKNOWN" });
      await store.transactions.wake("shop");
      const due = await store.transactions.leaseDue({ limit: 9, leaseMs: HOUR, exceptConnectors: [] });
      expect(due).toEqual(["unknown", "held"]);
    });

    test("tallies follow each row's status, and a backlog is counted once", async () => {
      const [store] = nodes();
      const row = await add(store, "a", { createdAt: HOUR + 5, tenant: "acme" });
      await add(store, "b", { createdAt: 2 * HOUR });
      await store.transactions.save([change(row, { status: "EXECUTED" })], 0);
      const backlog = await store.log.backlog(1);
      await store.log.append(backlog, []);
      await add(store, "c");
      await expect(store.log.append(backlog, [])).rejects.toThrow(Conflict);
      const executed = { hour: HOUR, status: "EXECUTED", count: 1 };
      const pending = { hour: 2 * HOUR, status: "PENDING", count: 1 };
      expect(await store.transactions.tallies(0)).toEqual([executed, pending]);
      expect(await store.transactions.tallies(0, "acme")).toEqual([executed]);
      expect(await store.transactions.tallies(2 * HOUR)).toEqual([pending]);
    });
  });

  describe("governance", () => {
    test("appends only at the latest position, and replaces only what is unsigned", async () => {
      const [store, other] = nodes();
      await store.governance.append(0, [entry(1, "key"), unsigned(2, "pause")]);
      await expect(store.governance.append(1, [entry(3)])).rejects.toThrow(Conflict);
      await expect(store.governance.append(2, [entry(1, "caller")])).rejects.toThrow(Conflict);
      const signings = await Promise.allSettled(
        [store, other].map((node) => node.governance.append(2, [entry(2, "pause")])),
      );
      expect(signings.flatMap(({ reason }) => reason ?? [])).toEqual([expect.any(Conflict)]);
      expect(await other.governance.read(1)).toEqual({
        entries: [entry(2, "pause")],
        version: 2,
        now: expect.any(Number),
      });
      expect((await drainBacklog(store)).map(({ seq, kind }) => `${seq} ${kind}`)).toEqual(["0 key", "0 pause"]);
    });
  });

  describe("the log", () => {
    test("takes signed entries in whole commits, in order, once", async () => {
      const [store, other] = nodes();
      await add(store, "no-leaves", {}, { entries: [unsigned(1)] });
      const row = await add(store, "a", {}, { entries: [entry(1, "authorization"), entry(2)] });
      await store.transactions.save([change(row, {}, { entries: [entry(3, "trust-record")] })], 0);
      const backlog = await store.log.backlog(1);
      expect(backlog).toMatchObject({ size: 0, leaves: [{ position: 1 }, { position: 2 }] });
      const hashes = [Buffer.from([0, 255]), Buffer.alloc(64, 7)];
      const appends = await Promise.allSettled([store, other].map((node) => node.log.append(backlog, hashes)));
      expect(appends.flatMap(({ reason }) => reason ?? [])).toEqual([expect.any(Conflict)]);
      expect(await store.log.nodes([1, 0, 5])).toEqual(new Map(hashes.entries()));
      expect(await store.log.indexOfRecord(row.seq)).toBeUndefined();
      await drainBacklog(store);
      expect(await store.log.indexOfRecord(row.seq)).toBe(2);
      expect(await store.log.head()).toEqual({ size: 3 });
      const { seq, request } = row;
      expect(await store.log.read(1, 1)).toEqual([
        { index: 1, seq, position: 2, kind: "intent", hash: entry(2).hash, id: "a", request, entry: entry(2) },
      ]);
    });

    test("keeps a checkpoint, and its webhooks, only if it is larger", async () => {
      const [store] = nodes();
      await add(store, "a", {}, { entries: [entry(1), entry(2), entry(3)] });
      const leaves = await drainBacklog(store);
      const save = (size, id, last = leaves[size - 1]) =>
        store.log.saveCheckpoint({ size, note: `— ${id}\n` }, Buffer.from(last.hash, "hex"), [
          { id: `${id}`, endpoint: "e", body: "" },
        ]);
      await expect(save(4, "beyond the log", leaves[2])).rejects.toThrow(Conflict);
      await expect(save(3, "of another history", { hash: "00" })).rejects.toThrow(Conflict);
      for (const [id, size] of [2, 3, 3, 1].entries()) await save(size, id);
      expect((await store.log.head()).checkpoint).toEqual({ size: 3, note: "— 1\n" });
      expect(await store.outbox.size()).toBe(2);
    });
  });

  test("webhooks are leased oldest first, and stay until they are settled", async () => {
    const [store] = nodes();
    const webhooks = ["z e", "a e", "m e", "z other"].map((body) => ({ id: body[0], endpoint: body.slice(2), body }));
    await add(store, "a", {}, { webhooks });
    expect(await store.outbox.lease([], 9, HOUR)).toEqual([]);
    expect(await store.outbox.lease(["e"], 2, HOUR)).toEqual(webhooks.slice(0, 2).map((one) => ({ ...one, tries: 1 })));
    await store.outbox.settle([webhooks[0], { ...webhooks[1], retryInMs: 0 }]);
    const again = await store.outbox.lease(["e", "other"], 9, HOUR);
    expect(again.map(({ body, tries }) => `${body} ${tries}`)).toEqual(["a e 2", "m e 1", "z other 1"]);
    expect([await store.outbox.lease(["e"], 9, HOUR), await store.outbox.size()]).toEqual([[], 3]);
  });

  test("a token is taken once, and is gone when it expires", async () => {
    const stores = nodes();
    const [{ tokens }] = stores;
    await tokens.put("live", { role: "\0" }, HOUR);
    await tokens.put("expired", {}, 0);
    expect([await tokens.get("live"), await tokens.get("expired")]).toEqual([{ role: "\0" }, undefined]);
    expect(await tokens.take("expired")).toBeUndefined();
    const taken = await Promise.all(stores.map((store) => store.tokens.take("live")));
    expect(taken.filter(Boolean)).toEqual([{ role: "\0" }]);
  });
}
