import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { loadConfig } from "../../src/config/load.js";
import { onBothStores, refund as routineRefund, startDeployment } from "../support/deployment.js";
import { findProgram, needs } from "../support/needs.js";
import { postgresBin, query } from "../support/postgres.js";
import { refund, startCluster } from "../torture/processes/cluster.mjs";
import { MAIN } from "../torture/processes/node.mjs";
import { defer, PATIENT } from "./support.js";

const ROOT = join(import.meta.dirname, "../..");
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const page = read("docs/operating.md");

test("the page lists the metrics that a node serves, and the example alerts use no others", PATIENT, async () => {
  const { agent } = await startDeployment();
  await agent.execute(routineRefund());
  const served = (await agent.get("/metrics")).body.match(/(?<=^# TYPE )counterfoil_\w+/gm);
  expect(page.match(/(?<=^\| `)counterfoil_\w+/gm).sort()).toEqual(served.sort());
  const expressions = parse(read("deploy/alerts.yaml")).groups[0].rules.map(({ expr }) => expr);
  expect(served).toEqual(expect.arrayContaining(expressions.join(" ").match(/counterfoil_\w+/g)));
});

test(
  "the Compose file's nodes can load their configuration, share their keys, and keep their state apart",
  PATIENT,
  async () => {
    const { postgres: _, ...services } = parse(read("deploy/compose.yaml"), { merge: true }).services;
    const nodes = Object.values(services);
    const env = { DATABASE_URL: "postgres://127.0.0.1/counterfoil", SHOP_URL: "http://127.0.0.1:9000" };
    const { stateDir, signer, listen } = await loadConfig(join(ROOT, "deploy/config/counterfoil.yaml"), env);
    const volumesAt = (path) =>
      new Set(nodes.flatMap(({ volumes }) => volumes.filter((each) => each.endsWith(`:${path}`))));

    for (const node of nodes) expect(Object.keys(node.environment)).toEqual(Object.keys(env));
    expect(volumesAt(stateDir).size).toBe(nodes.length);
    expect(volumesAt(signer.dir).size).toBe(1);
    for (const used of [stateDir, signer.dir, `:${listen.port}/ready`]) expect(read("Dockerfile")).toContain(used);
  },
);

onBothStores("The page's backup and restore", (newDatabase, store) => {
  const runnable = store !== "SQLite" || needs("Backing up SQLite", "sqlite3", findProgram("sqlite3"));

  test.runIf(runnable)("send no forgotten id again", PATIENT, async () => {
    const database = await newDatabase();
    const cluster = await startCluster(defer, { database });
    const [node] = cluster.nodes;
    const follow = (name) => {
      const [, commands] = new RegExp(`^\`\`\`sh ${name}\n(.*?)^\`\`\``, "ms").exec(page);
      const env = { ...node.env, DATABASE_URL: database, PATH: `${postgresBin}:${process.env.PATH}` };
      const script = `counterfoil() { "${process.execPath}" "${MAIN}" "$@"; }\n${commands}`;
      return promisify(execFile)("sh", ["-ec", script], { cwd: cluster.dir, env });
    };
    const [kept, forgotten] = [refund(), refund()];
    await cluster.execute(kept);
    await follow("save-key");
    await follow(`back-up-${store}`);
    await cluster.execute(forgotten);
    await node.stop();
    await follow("export");

    if (store !== "SQLite") {
      await query(database, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
      await expect(follow("export")).rejects.toThrow("lacks migration");
    }
    await follow(`restore-${store}`);
    await follow("restored");
    await node.start();

    expect((await cluster.execute(refund())).status).toBe(200);
    for (const request of [kept, forgotten])
      expect((await cluster.execute(request)).body.executionStatus).toBe("EXECUTED");
    expect(cluster.ledger).toHaveLength(3);
  });
});
