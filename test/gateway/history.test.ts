import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit, readExport } from "../../src/audit/index.js";
import { parseCheckpoint, verifyConsistency, verifyDocument } from "../../src/evidence/index.js";
import { query } from "../support/postgres.js";
import { backUp } from "./backup.js";
import { gist, LARGE, NO_PROBE, onBothStores, startScenario, tester, times, withLimits } from "./scenario.js";

const SECRET = "a-customers-private-words";
const personal = (amount) => ({
  target: `${SECRET}-${amount}`,
  parameters: { amount, currency: "INR", reason: SECRET.repeat(500) },
});
const checkpointOf = async (d) => (await d.http("GET", "/log/checkpoint")).body;

async function remembered(d) {
  const note = await checkpointOf(d);
  await expect.poll(() => readFileSync(join(d.dir, "state/checkpoint"), "utf8")).toBe(note);
}

onBothStores("the history", (newDatabase, store) => {
  test("gives a receipt as soon as there is a record, and proves that it only grows", async () => {
    const d = await startScenario(newDatabase);
    const earlier = await checkpointOf(d);
    const receipts = await times(5, async () => (await d.agent.get(`/receipts/${(await d.send()).id}`)).body);
    for (const receipt of receipts) expect(verifyDocument(receipt, d.publicKeys()).errors).toEqual([]);
    expect(verifyDocument({ ...receipts[0], index: receipts[1].index }, d.publicKeys()).valid).toBe(false);
    expect(gist(await d.agent.get(`/receipts/${(await d.sendUnknown()).id}`))).toBe("404 TRUST_RECORD_NOT_FOUND");

    const [from, to] = [earlier, await checkpointOf(d)].map(parseCheckpoint);
    const { proof } = (await d.http("GET", `/log/consistency?from=${from.size}&to=${to.size}`)).body;
    expect(
      verifyConsistency(
        from,
        to,
        proof.map((hash) => Buffer.from(hash, "base64")),
      ),
    ).toBe(true);
    expect(gist(await d.http("GET", `/log/consistency?from=1&to=${to.size + 100}`))).toBe("400 INVALID_REQUEST");
  });

  test("fails its audit against a saved checkpoint when the newest records are missing", async () => {
    const d = await startScenario(newDatabase);
    const dir = await d.export();
    await d.send();
    const since = join(d.dir, "saved-checkpoint");
    writeFileSync(since, await checkpointOf(d));
    const keys = d.publicKeys();
    expect(await audit({ dir, keys })).toMatchObject({ valid: true, extendsSize: null });
    expect((await audit({ dir, keys, since })).valid).toBe(false);
    expect(await d.audit({ since })).toMatchObject({ valid: true, statuses: { EXECUTED: 1 } });
  });

  test("withholds an authorization from reads and exports until its receiver has answered", async () => {
    const d = await startScenario(newDatabase);
    const { id, body } = await d.sendUnknown();
    const { signature } = d.target.releases[0].body.authorization;
    const everything = async () => {
      const paths = [
        "/attention",
        "/execution-intents/unfinalized",
        `/execution-intents/${id}`,
        `/transactions/${id}/timeline`,
      ];
      const reads = await Promise.all(paths.map(d.manager.get));
      return JSON.stringify([body, reads, d.logs]) + readFileSync(join(await d.export(), "documents-000001.jsonl"));
    };
    expect(await everything()).not.toContain(signature);
    expect((await d.audit()).withoutOutcome.count).toBe(1);
    d.target.onProbe = () => ({ status: "EXECUTED" });
    await d.operate("probe", id);
    expect(await everything()).toContain(signature);
  });

  test("loses an erased transaction's text, and keeps its id, its hold, its charge and every proof", async () => {
    const database = await newDatabase();
    const policy = withLimits({ id: "budget", sum: "parameters.amount", max: 1_000_000 });
    const d = await startScenario(() => database, { policy, connector: NO_PROBE });
    const executed = await d.sendAnswered({ status: "EXECUTED", result: { SECRET } }, personal(LARGE / 10));
    const rejected = await d.send(personal(LARGE));
    await d.manager.reject(rejected.id, SECRET);
    const since = join(d.dir, "saved-checkpoint");
    writeFileSync(since, await checkpointOf(d));
    await expect(d.gateway.erase((await d.sendUnknown({ amount: 0 })).id, tester)).rejects.toThrow("Only a settled");
    for (const { id } of [executed, rejected, executed]) await d.gateway.erase(id, tester);

    expect((await d.agent.execute(executed.request)).body).toMatchObject({ executionStatus: "EXECUTED", erased: true });
    expect(gist(await d.agent.get(`/trust-records/${executed.id}`))).toBe("404 TRUST_RECORD_NOT_FOUND");
    expect(await d.audit({ since })).toMatchObject({ valid: true, erased: { count: 2 } });
    const dryRun = async (request) => (await d.agent.post("/dry-run", request)).body.code;
    expect([await dryRun(executed.request), await dryRun(rejected.request)]).toEqual(
      Array(2).fill("DUPLICATE_SUSPECTED"),
    );
    expect((await d.send({ amount: 922_001 })).body.code).toBe("LIMIT_EXCEEDED");

    const files = [await d.export(), join(d.dir, "data")].flatMap((folder) =>
      readdirSync(folder).flatMap((name) => (name === "keys" ? [] : join(folder, name))),
    );
    expect(files.filter((file) => readFileSync(file).includes(SECRET))).toEqual([]);
    if (store === "PostgreSQL") {
      const rows = await query(database, "SELECT t::text FROM transactions t UNION ALL SELECT e::text FROM entries e");
      for (const spelling of [SECRET, Buffer.from(SECRET).toString("hex")])
        expect(JSON.stringify(rows)).not.toContain(spelling);
    }
  });

  test("keeps counting erased spending when only a limit's window changes", async () => {
    const within = (window) =>
      withLimits({ id: "budget", per: "parameters.currency", sum: "parameters.amount", max: 100, window });
    const d = await startScenario(newDatabase, { policy: within("1h") });
    await d.gateway.erase((await d.send({ amount: 60 })).id, tester);
    for (const window of ["24h", undefined, "1h"]) {
      await d.apply({ policy: within(window) });
      expect((await d.send({ amount: 41 })).body.code).toBe("LIMIT_EXCEEDED");
    }
    expect(gist(await d.send({ amount: 40 }))).toBe("200 EXECUTED");
  });

  test("pauses releases when a backup is restored, until an operator goes on", async () => {
    const database = await newDatabase();
    const d = await startScenario(() => database);
    const kept = await d.send();
    const waiting = await d.send({ amount: LARGE });
    const restore = await backUp(d, database);
    const lost = await d.send();
    await d.manager.approve(waiting.id);
    await remembered(d);
    await restore();

    expect(gist(await d.agent.execute(lost.request))).toBe("503 PAUSED");
    expect(gist(await d.agent.execute(kept.request))).toBe("200 EXECUTED");
    expect(d.logged("restored_backup_detected")[0].severity).toBe("critical");
    // Neither a resume, a log that has grown past its old size, nor a restart is an operator's word.
    for (const verb of ["pause", "resume", "pause", "resume"]) await d.manager.post(`/${verb}`);
    await d.restart();
    expect(gist(await d.send())).toBe("503 PAUSED");
    expect((await d.http("GET", "/ready")).body.paused).toContain("backup");

    await d.gateway.acceptRestore(tester, "There is no later export.");
    await expect.poll(async () => gist(await d.send())).toBe("200 EXECUTED");
    await d.restart();
    expect(gist(await d.send())).toBe("200 EXECUTED");
    expect((await d.agent.read(waiting.id)).executionStatus).toBe("UNKNOWN");
    expect((await d.audit()).restorations).toHaveLength(1);
  });

  test("takes back from a later export the ids, holds and charges that a restore lost", async () => {
    const database = await newDatabase();
    const policy = withLimits({ id: "four", max: 4 });
    const d = await startScenario(() => database, { policy, connector: NO_PROBE });
    const approved = await d.send({ amount: LARGE });
    const restore = await backUp(d, database);
    await d.manager.approve(approved.id);
    const [executed, unknown] = [await d.send(), await d.sendUnknown()];
    const exported = await readExport(await d.export(), d.publicKeys(), async ({ transactions }) => [...transactions]);
    await remembered(d);
    await restore();
    expect(gist(await d.send())).toBe("503 PAUSED");

    expect(await d.gateway.takeBack(tester, exported)).toMatchObject({ recoveredIds: 3 });
    await d.gateway.acceptRestore(tester, "From the last export.", 3);
    await expect.poll(async () => gist(await d.send())).toBe("200 EXECUTED");
    expect((await d.send()).body.code).toBe("LIMIT_EXCEEDED");
    for (const { request } of [approved, executed]) expect(gist(await d.agent.execute(request))).toBe("200 EXECUTED");
    expect((await d.send({ target: executed.request.target })).body.code).toBe("DUPLICATE_SUSPECTED");
    expect((await d.send({ target: unknown.request.target })).body.code).toBe("TARGET_BUSY");
    expect(await d.attentionOf(unknown.id)).toBe("UNKNOWN");
    const probed = await d.operate("probe", unknown.id);
    expect(probed.body.error).toMatch(/restored from a backup without it.*use `correct`/);
    await d.operate("correct", unknown.id, { status: "EXECUTED", note: "It is in the ledger." });
    expect(await d.attentionOf(unknown.id)).toBeUndefined();
  });
});
