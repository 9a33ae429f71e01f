import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { audit } from "../../src/audit/index.js";
import { onBothStores } from "../support/deployment.js";
import { postgresBin } from "../support/postgres.js";
import { prepareCluster, refund } from "../torture/processes/cluster.mjs";
import { defer, PATIENT } from "./support.js";

const FIXTURES = join(import.meta.dirname, "../fixtures");
const versions = readdirSync(FIXTURES).filter((name) => /^\d/.test(name));

onBothStores("What an earlier release stored", (newDatabase, store) => {
  test.each(versions)("opens whole: %s", PATIENT, async (version) => {
    const folder = join(FIXTURES, version, store.toLowerCase());
    const { settings, apiKeys, privateKeys, retry, answers } = JSON.parse(
      readFileSync(join(folder, "manifest.json"), "utf8"),
    );
    const keys = { default: readFileSync(join(folder, "default.pem"), "utf8") };
    expect(await audit({ dir: join(folder, "export"), keys })).toMatchObject({ valid: true });

    const database = await newDatabase();
    const cluster = await prepareCluster(defer, { ...settings, timeout: "30s", config: {}, database });
    Object.assign(cluster, { apiKeys, privateKeys });
    const keysDir = join(cluster.dir, "data/keys");
    cpSync(join(folder, "test-only-keys"), keysDir, { recursive: true });
    for (const name of readdirSync(keysDir)) chmodSync(join(keysDir, name), 0o600);
    if (store === "SQLite") cpSync(join(folder, "counterfoil.db"), join(cluster.dir, database));
    else
      execFileSync(join(postgresBin, "psql"), [
        "-X",
        "-v",
        "ON_ERROR_STOP=1",
        "-f",
        join(folder, "dump.sql"),
        database,
      ]);
    await cluster.nodes[0].start();

    const listed = (await cluster.list("/transactions")).map((each) => each.businessTransactionId);
    expect(listed.sort()).toEqual(Object.keys(answers).sort());
    for (const id of listed) {
      const { body } = await cluster.http(`/transactions/${id}`);
      expect({ ...body, hash: body.trustRecord?.trustRecordHash ?? body.refusal?.hash }, id).toMatchObject(answers[id]);
      expect((await cluster.http(`/transactions/${id}/timeline`)).status, id).toBe(200);
    }
    await expect.poll(async () => (await cluster.http("/trust-records/unrecorded")).status).toBe(200);

    const retried = await cluster.execute(retry);
    expect(retried.body.trustRecord.trustRecordHash).toBe(answers.executed.hash);
    expect((await cluster.execute(refund({ target: "order-unknown" }))).body.code).toBe("TARGET_BUSY");
    expect(cluster.ledger).toEqual([]);
    expect((await cluster.execute(refund())).status).toBe(200);
    await cluster.decide("waiting", "approve");
    await expect.poll(() => cluster.status("waiting")).toBe("EXECUTED");
    expect(cluster.ledger).toHaveLength(2);

    await cluster.run("export", "export");
    const since = join(folder, "export/checkpoint");
    expect(await audit({ dir: join(cluster.dir, "export"), keys, since })).toMatchObject({ valid: true });
  });
});
