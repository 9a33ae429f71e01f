/** One contract for both stores. Two receivers on one database share nothing else, as two processes would. */
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openDatabase } from "../../src/receiver/database.ts";
import { needs } from "../support/needs.ts";
import { pgBouncerProgram, postgresBin, query, startPgBouncer, startPostgres } from "../support/postgres.ts";
import { startNode } from "./examples.ts";
import { fromNow, gatewayKey, gist, openReceiver, probeOf, releaseOf, temporaryFolder } from "./gateway-double.ts";

const FENCED = { status: "NOT_EXECUTED", fenced: true };

function fail() {
  throw new Error("The ledger is away");
}

function gate() {
  let open: (value?: unknown) => void;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

function contract(newDatabase) {
  async function pair(options = {}) {
    const database = await newDatabase();
    return Promise.all([1, 2].map(() => openReceiver({ database, ...options })));
  }

  test.each(["EXECUTED", "FAILED"])(
    "remembers %s across a restart, and refuses a replay without a status",
    async (status) => {
      const database = await newDatabase();
      const outcome = { status, providerReference: "rf_1", result: { note: "₹\u0000😀" }, reason: "why" };
      const first = await openReceiver({ database, work: () => outcome });
      const release = releaseOf();
      const reply = {
        statusCode: 200,
        body: { businessTransactionId: release.transaction.businessTransactionId, ...outcome },
      };
      expect(await first.release(release)).toEqual(reply);
      await first.close();

      const second = await openReceiver({ database });
      expect(await gist(second.release(release))).toBe("409 REPLAYED");
      expect(await second.probe(probeOf(release))).toEqual(reply);
      expect(second.runs).toEqual([]);
    },
  );

  test("spends the id and the nonce, each alone", async () => {
    const [receiver] = await pair();
    const release = releaseOf();
    await receiver.release(release);
    const authorizedAgain = releaseOf(release.transaction);
    const otherContent = releaseOf({ ...release.transaction, target: "order-2" });
    const sameNonce = releaseOf({}, { nonce: release.authorization.payload.nonce });
    for (const twin of [authorizedAgain, otherContent, sameNonce])
      expect(await gist(receiver.release(twin))).toBe("409 REPLAYED");

    expect(await gist(receiver.probe(probeOf(authorizedAgain)))).toBe("200 EXECUTED");
    expect(await gist(receiver.probe(probeOf(otherContent)))).toBe("409 TRANSACTION_ID_REUSED");
    expect(await gist(receiver.probe(probeOf(sameNonce)))).toBe("200 NOT_EXECUTED");
    expect(receiver.runs).toHaveLength(1);
  });

  test("when releases and probes race, work runs at most once and is never denied", async () => {
    const receivers = await pair();
    const releases = Array.from({ length: 40 }, () => releaseOf());
    const verdicts = new Set();
    for (const [index, release] of releases.entries()) {
      const calls = receivers.flatMap((receiver) => [
        () => receiver.release(release),
        () => receiver.probe(probeOf(release)),
      ]);
      const replies = await Promise.all((index % 2 ? calls : calls.reverse()).map((call) => gist(call())));
      const runs = receivers.flatMap((receiver) => receiver.runs).filter((run) => run === release.transaction).length;
      expect(runs).toBe(replies.includes("200 NOT_EXECUTED") ? 0 : 1);
      verdicts.add(runs);
    }
    expect(verdicts).toEqual(new Set([0, 1]));
  });

  test("a probe leaves a running handler alone, for longer than one lease", async () => {
    const { open, opened } = gate();
    const lookUp = vi.fn(() => FENCED);
    const [busy, other] = await pair({ work: () => opened, lookUp });
    const release = releaseOf();
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    onTestFinished(() => void vi.useRealTimers());
    const reply = gist(busy.release(release));
    while (busy.runs.length === 0) await sleep(5);
    expect(await gist(other.probe(probeOf(release)))).toBe("200 NOT_SEEN");

    // The lease all but runs out, and the handler's process renews it.
    const database = await openDatabase(busy.database);
    onTestFinished(() => database.close());
    await database.query("UPDATE counterfoil_received SET leased_until_ms = 1 RETURNING id", []);
    expect(await gist(busy.probe(probeOf(release)))).toBe("200 NOT_SEEN");
    vi.advanceTimersToNextTimer();
    while ((await database.query("SELECT id FROM counterfoil_received WHERE leased_until_ms = 1", [])).length)
      await sleep(5);
    expect(await gist(other.probe(probeOf(release)))).toBe("200 NOT_SEEN");

    open({ status: "EXECUTED" });
    expect(await reply).toBe("200 EXECUTED");
    expect(await gist(other.probe(probeOf(release)))).toBe("200 EXECUTED");
    expect(lookUp).not.toHaveBeenCalled();
  });

  test("after a process is killed in its handler, only the look-up's proof settles the id", async () => {
    const database = await newDatabase();
    const lookUp = vi.fn();
    const survivor = await openReceiver({ database, lookUp });
    const release = releaseOf();
    const script = `
      import { createReceiver } from "counterfoil/receiver";
      const [options, release] = JSON.parse(process.argv[1]);
      const work = () => new Promise((resolve) => { console.log("working"); setTimeout(resolve, 60_000); });
      await (await createReceiver({ ...options, actions: { "shop:refund": work } })).release(release);`;
    const input = JSON.stringify([{ database, keys: { pem: gatewayKey.pem }, leaseMs: 100 }, release]);
    await (await startNode(["--input-type=module", "-e", script, input])).kill();

    while (lookUp.mock.calls.length === 0) expect(await gist(survivor.probe(probeOf(release)))).toBe("200 NOT_SEEN");
    const { parameters: _, ...subject } = release.transaction;
    expect(lookUp).toHaveBeenCalledWith(subject);
    expect(await gist(survivor.release(release))).toBe("409 REPLAYED");
    lookUp.mockReturnValue(FENCED);
    expect(await gist(survivor.probe(probeOf(release)))).toBe("200 NOT_EXECUTED");
  });

  test.each([
    [
      "finds the work",
      () => ({ status: "EXECUTED", providerReference: 7, reason: null }),
      "200 EXECUTED",
      "200 EXECUTED",
    ],
    ["fences the id", () => FENCED, "500 NO_OUTCOME", "200 NOT_EXECUTED"],
    ["denies the work without a fence", () => ({ status: "NOT_EXECUTED" }), "500 NO_OUTCOME", "200 NOT_SEEN"],
    ["finds nothing", () => null, "500 NO_OUTCOME", "200 NOT_SEEN"],
    ["throws", fail, "500 NO_OUTCOME", "200 NOT_SEEN"],
    ["is not given", undefined, "500 NO_OUTCOME", "200 NOT_SEEN"],
  ])("the handler throws and the look-up %s", async (_, lookUp, released, probed) => {
    const [receiver, other] = await pair({ work: fail, lookUp });
    const release = releaseOf();
    expect([await gist(receiver.release(release)), await gist(other.probe(probeOf(release)))]).toEqual([
      released,
      probed,
    ]);
    expect(receiver.errors[0].cause.message).toBe("The ledger is away");
  });

  test("a handler that returns no outcome has not failed, and the next probe looks it up", async () => {
    const [work, lookUp] = [vi.fn(), vi.fn()];
    const [receiver, other] = await pair({ work, lookUp });
    for (const returned of [undefined, "ok", { status: "failed" }, FENCED]) {
      const release = releaseOf();
      work.mockReturnValue(returned);
      expect(await gist(receiver.release(release))).toBe("500 NO_OUTCOME");
      lookUp.mockReturnValueOnce({ status: "EXECUTED" });
      expect(await gist(other.probe(probeOf(release)))).toBe("200 EXECUTED");
    }
  });

  test("PENDING is looked up again until it ends, and a slow look-up cannot deny work that another found", async () => {
    const lookUp = vi.fn();
    const [receiver, other] = await pair({ work: () => ({ status: "PENDING" }), lookUp });
    const release = releaseOf();
    expect(await gist(receiver.release(release))).toBe("200 PENDING");
    expect(await gist(receiver.probe(probeOf(release)))).toBe("200 PENDING");

    const { open, opened } = gate();
    lookUp.mockReturnValueOnce(opened).mockReturnValueOnce({ status: "EXECUTED" });
    const slow = gist(receiver.probe(probeOf(release)));
    await expect.poll(() => lookUp.mock.calls.length).toBe(2);
    expect(await gist(other.probe(probeOf(release)))).toBe("200 EXECUTED");
    open({ status: "FAILED" });
    expect(await slow).toBe("200 EXECUTED");
    expect(await gist(receiver.probe(probeOf(release)))).toBe("200 EXECUTED");
    expect(lookUp).toHaveBeenCalledTimes(3);
  });

  test("for an id that it never saw, the look-up outranks the store", async () => {
    const lookUp = vi.fn();
    const receiver = await openReceiver({ database: await newDatabase(), lookUp });
    const answers = [
      [() => ({ status: "EXECUTED" }), "200 EXECUTED"],
      [() => ({ status: "FAILED" }), "200 FAILED"],
      [() => ({ status: "PENDING" }), "200 PENDING"],
      [() => FENCED, "200 NOT_EXECUTED"],
      [() => undefined, "200 NOT_EXECUTED"],
      [() => ({ status: "paid" }), "200 NOT_SEEN"],
      [fail, "200 NOT_SEEN"],
    ];
    for (const [finding, probed] of answers) {
      const release = releaseOf();
      lookUp.mockImplementation(finding);
      expect(await gist(receiver.probe(probeOf(release)))).toBe(probed);
      const { businessTransactionId, action } = release.transaction;
      expect(lookUp).toHaveBeenLastCalledWith({ businessTransactionId, action });
      expect(await gist(receiver.release(release))).toBe("409 FENCED");
    }
    expect(receiver.runs).toEqual([]);
  });

  test("work that only the look-up knew of is not denied when the look-up later finds nothing", async () => {
    const lookUp = vi.fn();
    const receiver = await openReceiver({ database: await newDatabase(), lookUp });
    const probe = probeOf(releaseOf());
    for (const status of ["PENDING", "EXECUTED"]) {
      lookUp.mockReturnValueOnce({ status });
      expect(await gist(receiver.probe(probe))).toBe(`200 ${status}`);
      expect(await gist(receiver.probe(probe))).toBe(`200 ${status}`);
    }
  });

  test("a store newer than the authorization fences the id, but does not speak for the past", async () => {
    const [receiver] = await pair();
    const release = releaseOf({}, { authorizedAt: fromNow(-100_000) });
    expect(await gist(receiver.probe(probeOf(release)))).toBe("200 NOT_SEEN");
    expect(await gist(receiver.release(release))).toBe("409 FENCED");
  });

  test("without its store it starts no work, and still tells of work that it did", async () => {
    const [receiver] = await pair({ work: () => receiver.close().then(() => ({ status: "EXECUTED" })) });
    expect(await gist(receiver.release(releaseOf()))).toBe("200 EXECUTED");
    expect(await gist(receiver.release(releaseOf()))).toBe("503 STORE_UNAVAILABLE");
    expect(await gist(receiver.probe(probeOf(releaseOf())))).toBe("503 STORE_UNAVAILABLE");
    expect(receiver.runs).toHaveLength(1);
  });
}

async function ask(location, sql) {
  const database = await openDatabase(location);
  return database.query(sql, []).finally(() => database.close());
}

describe("on SQLite", () => {
  const newDatabase = () => join(temporaryFolder(), "state/receiver.db");
  contract(newDatabase);

  test("a start waits for another process that is setting up the same file", async () => {
    const database = join(temporaryFolder(), "receiver.db");
    const other = new Sqlite(database).exec("BEGIN IMMEDIATE");
    const [receiver] = await Promise.all([openReceiver({ database }), sleep(100).then(() => other.close())]);
    expect(await gist(receiver.release(releaseOf()))).toBe("200 EXECUTED");
  });

  test("a replica with a file of its own does not deny a refund in the shared ledger", async () => {
    const ledger = new Map();
    const work = ({ businessTransactionId: id }) => ledger.set(id, { status: "EXECUTED" }).get(id);
    const lookUp = ({ businessTransactionId: id }) => ledger.get(id);
    const [payer, other] = await Promise.all([1, 2].map(() => openReceiver({ work, lookUp })));
    const release = releaseOf();
    await payer.release(release);
    expect(await gist(other.probe(probeOf(release)))).toBe("200 EXECUTED");
  });

  test.each([
    ["result", [{ id: 1 }]],
    ["result", "ok"],
    ["result", { big: 1n }],
    ["providerReference", 12n],
    ["reason", new Error("odd")],
  ])("an odd %s is left out and reported, and the status stands (%#)", async (name, value) => {
    const sound = { status: "EXECUTED", providerReference: "rf_1", result: { id: 1 }, reason: "Paid" };
    const odd = () => ({ ...sound, [name]: value });
    const receiver = await openReceiver({ work: odd, lookUp: odd });
    const replies = [await receiver.release(releaseOf()), await receiver.probe(probeOf(releaseOf()))];
    const body = { ...sound, [name]: undefined, businessTransactionId: expect.any(String) };
    expect(replies).toEqual(Array(2).fill({ statusCode: 200, body }));
    expect(receiver.errors.map(String)).toEqual(Array(2).fill(expect.stringContaining(`its ${name} was left out`)));
  });

  test("every commit is flushed", async () => {
    expect(await ask(newDatabase(), "PRAGMA synchronous")).toEqual([{ synchronous: 2 }]);
  });
});

describe.runIf(needs("The receiver on PostgreSQL", "PostgreSQL", postgresBin))("on PostgreSQL", () => {
  let postgres: Awaited<ReturnType<typeof startPostgres>>;
  beforeAll(async () => {
    postgres = await startPostgres({ synchronous_commit: "off", default_transaction_isolation: "serializable" });
  });
  afterAll(() => postgres.stop());

  // Before the contract, because recovery flushes every database that the server has.
  test("an id outlives a crash of the server, whatever its default, and the receiver reconnects", async () => {
    const database = await postgres.createDatabase();
    expect(await ask(database, "SHOW synchronous_commit")).toEqual([{ synchronous_commit: "on" }]);
    const receiver = await openReceiver({ database });
    const release = releaseOf();
    await receiver.release(release);
    await postgres.restart();
    await expect.poll(() => gist(receiver.release(release))).toBe("409 REPLAYED");
    expect(receiver.runs).toHaveLength(1);
  });

  contract(() => postgres.createDatabase());

  test("no work starts if the authorization expires while its id is being recorded", async () => {
    const database = await postgres.createDatabase();
    const receiver = await openReceiver({ database });
    const release = releaseOf();
    const locker = new pg.Client(database);
    await locker.connect();
    await locker.query("BEGIN; LOCK counterfoil_received");
    const reply = gist(receiver.release(release));
    await expect.poll(() => query(database, "SELECT 1 FROM pg_locks WHERE NOT granted")).toHaveLength(1);
    onTestFinished(() => void vi.useRealTimers());
    vi.setSystemTime(release.authorization.payload.expiresAt);
    await locker.end();

    expect([await reply, await gist(receiver.probe(probeOf(release)))]).toEqual(["401 EXPIRED", "200 NOT_EXECUTED"]);
    expect(receiver.runs).toEqual([]);
  });

  test.runIf(needs("The receiver behind PgBouncer", "pgbouncer", pgBouncerProgram))(
    "works behind PgBouncer",
    async () => {
      const bouncer = await startPgBouncer(await postgres.createDatabase());
      onTestFinished(bouncer.stop);
      const receiver = await openReceiver({ database: bouncer.url });
      const release = releaseOf();
      const replies = await Promise.all([1, 2, 3].map(() => gist(receiver.release(release))));
      expect(replies.sort()).toEqual(["200 EXECUTED", "409 REPLAYED", "409 REPLAYED"]);
    },
  );
});
