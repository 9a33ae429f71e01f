import { expect, test } from "vitest";
import { readExport } from "../../src/audit/index.js";
import { signVerdict } from "../../src/evidence/index.js";
import { newKeyPair } from "../support/deployment.js";
import { backUp } from "./backup.js";
import { gist, onBothStores, startScenario, tester } from "./scenario.js";

const ADMIN = { human: true, roles: ["admin"] };

/** Takes an export now. The function that it returns goes on from that export. */
async function exportOf(source, d = source) {
  const [dir, keys] = [await source.export(), source.publicKeys()];
  return () =>
    readExport(dir, keys, async ({ transactions, governance }) => {
      const recovery = await d.gateway.takeBack(tester, transactions, governance);
      await d.gateway.acceptRestore(tester, "From the last export.", recovery.recoveredIds);
      return recovery;
    });
}

onBothStores("going on from a later export", (newDatabase) => {
  async function start() {
    const database = await newDatabase();
    const d = await startScenario(() => database);
    return { d, takeBackup: () => backUp(d, database) };
  }

  test("erases again what it shows erased, and names what can no longer be counted", async () => {
    const { d, takeBackup } = await start();
    const kept = await d.send();
    const restore = await takeBackup();
    const lost = await d.send();
    for (const { id } of [kept, lost]) await d.gateway.erase(id, tester);
    const goOn = await exportOf(d);
    await restore();

    expect(await goOn()).toMatchObject({ recoveredIds: 1, erasedAgain: 2, notErased: [], uncounted: [lost.id] });
    expect(await d.agent.read(kept.id)).toMatchObject({ executionStatus: "EXECUTED", erased: true });
    expect(await d.audit()).toMatchObject({ erased: { count: 2 } });
    expect(await goOn()).toMatchObject({ recoveredIds: 0, erasedAgain: 0, uncounted: [lost.id] });
  });

  test("withdraws again the callers and API keys that it shows withdrawn, and spares a later namesake", async () => {
    const { d, takeBackup } = await start();
    const [leaver, leaked] = [await d.addCaller("leaver"), await d.addCaller("leaked")];
    const restore = await takeBackup();
    await d.gateway.callers.revoke(leaver.name, tester);
    await d.gateway.callers.rotate(leaked.name, tester);
    await d.gateway.callers.enrol(d.manager.name, { publicKey: newKeyPair().publicKey }, tester);
    const goOn = await exportOf(d);
    await restore();

    expect((await goOn()).revocations).toMatchObject({
      revokedCallers: ["leaver"],
      callersToRotate: ["leaked"],
      peopleToRekey: [d.manager.name],
    });
    for (const caller of [leaver, leaked]) expect(gist(await caller.get("/me"))).toBe("401 UNAUTHENTICATED");
    const namesake = await d.addCaller("leaver");
    expect((await goOn()).revocations).toMatchObject({ revokedCallers: [], callersToRotate: [] });
    expect(gist(await namesake.get("/me"))).toBe("200");
  });

  test("proposes a revoked admin's removal again, and ends their API key meanwhile", async () => {
    const { d, takeBackup } = await start();
    const [stays, leaver] = [await d.addCaller("stays", ADMIN), await d.addCaller("leaver", ADMIN)];
    await d.apply({ config: { changes: { approvals: 1 } } });
    const restore = await takeBackup();
    const { proposalHash } = (await d.gateway.callers.revoke(leaver.name, tester)).waiting;
    const statement = { origin: d.gateway.origin, proposalHash, approver: stays.name, verdict: "APPROVE" };
    await stays.post(`/changes/${proposalHash}/approve`, signVerdict(statement, stays.privateKey));
    const goOn = await exportOf(d);
    await restore();

    expect((await goOn()).revocations.adminsToRemove).toEqual(["leaver"]);
    expect(gist(await leaver.get("/me"))).toBe("401 UNAUTHENTICATED");
    expect(d.gateway.changes.list()).toMatchObject([{ proposal: { proposed: { change: "REVOKED" } } }]);
  });

  test("is refused while a revoked key is in use again, and revokes it after a rotation", async () => {
    const { d, takeBackup } = await start();
    const restore = await takeBackup();
    await d.gateway.keys.rotate(tester);
    await d.gateway.keys.revoke("default", tester);
    const goOn = await exportOf(d);
    await restore();

    await expect(goOn()).rejects.toThrow("counterfoil keys rotate");
    await d.gateway.keys.rotate(tester);
    expect((await goOn()).revocations.revokedKeys).toEqual(["default"]);
    expect(d.gateway.keys.list()[0].status).toBe("REVOKED");
  });
});

test("an export of another deployment with the same origin is refused", async () => {
  const [d, other] = [await startScenario(), await startScenario()];
  await other.send();
  await expect((await exportOf(other, d))()).rejects.toThrow("another deployment");
  expect(await d.audit()).toMatchObject({ transactions: 0, restorations: [] });
});

test("an id that a node released again, unaware of the restore, is named, and so is a lost signing key", async () => {
  const d = await startScenario();
  await d.send();
  const restore = await backUp(d, "data/counterfoil.db");
  const [retried] = [await d.send(), await d.send()];
  await d.gateway.keys.rotate(tester);
  const [, lostKey] = d.gateway.keys.list();
  const goOn = await exportOf(d);
  await restore();
  await d.restart({ config: { stateDir: "new-state" } });
  await d.agent.execute(retried.request);

  // Taken off the target's list, which every scenario checks for repeats.
  expect(d.target.releases.pop().id).toBe(retried.id);
  expect(d.target.releasesOf(retried.id)).toHaveLength(1);
  expect(await goOn()).toMatchObject({ releasedTwice: [retried.id], revocations: { lostKeys: [lostKey.keyId] } });
});
