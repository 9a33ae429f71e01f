import Database from "better-sqlite3";
import { expect, test } from "vitest";
import { onBothStores } from "../support/deployment.js";
import { query } from "../support/postgres.js";
import { prepareCluster, refund, startCluster } from "../torture/processes/cluster.mjs";
import { judge } from "../torture/processes/judge.mjs";
import { defer, PATIENT } from "./support.js";

onBothStores("Two processes", (newDatabase, store) => {
  test("start and migrate together, then share one budget and spend an approval once", PATIENT, async () => {
    const limits = [{ id: "budget", per: "parameters.account", sum: "parameters.amount", max: 100 }];
    const rules = [
      { id: "routine", when: 'parameters.account == "main"', outcome: "allow" },
      { id: "ask", outcome: "require-approval", approvers: { role: "manager", count: 1 }, expires: "1h" },
    ];
    const cluster = await startCluster(defer, { size: 2, database: await newDatabase(), limits, rules });
    const keys = await Promise.all(cluster.nodes.map((node) => cluster.http("/.well-known/jwks.json", { node })));
    expect(keys[0].body.keys).toHaveLength(1);
    expect(keys[1].body).toEqual(keys[0].body);

    const sent = Array.from({ length: 20 }, (_, index) => cluster.execute(refund(), cluster.nodes[index % 2]));
    const outcomes = (await Promise.all(sent)).map(({ body }) => body.code ?? body.executionStatus);
    expect(outcomes.sort()).toEqual(["EXECUTED", ...Array(19).fill("LIMIT_EXCEEDED")]);
    expect(cluster.ledger).toHaveLength(1);

    const waiting = refund({ amount: 10, account: "other" });
    expect((await cluster.execute(waiting)).body.waitingFor).toBe("APPROVAL");
    await cluster.decide(waiting.businessTransactionId, "approve", cluster.nodes);
    await expect.poll(() => cluster.status(waiting.businessTransactionId)).toBe("EXECUTED");
    expect(cluster.ledger).toHaveLength(2);
    expect(await judge(cluster)).toEqual([]);
  });

  test("an older one declines a newer schema", PATIENT, async () => {
    const database = await newDatabase();
    const cluster = await prepareCluster(defer, { database });
    await cluster.run("migrate");
    const sql = "INSERT INTO counterfoil_migrations (name) VALUES ('999-from-a-later-release')";
    if (store === "SQLite") new Database(`${cluster.dir}/${database}`).exec(sql).close();
    else await query(database, sql);
    await expect(cluster.nodes[0].start()).rejects.toThrow(/newer schema .* Upgrade this node/);
    expect(await cluster.nodes[0].exited).toBe(1);
  });
});

test("a node that is killed after the target acted does not send the same request again", PATIENT, async () => {
  const cluster = await startCluster(defer, { timeout: "2s" });
  const [node] = cluster.nodes;
  cluster.target.onRelease = (call) => {
    cluster.act(call, "EXECUTED", false);
    node.signal("SIGKILL");
  };
  const request = refund();
  expect(await cluster.execute(request)).toEqual({});
  await node.exited;
  await node.start();

  expect((await cluster.execute(request)).body.executionStatus).toBe("UNKNOWN");
  const underNewId = refund({ target: request.target });
  expect((await cluster.execute(underNewId)).body.code).toBe("TARGET_BUSY");
  cluster.ledger[0].answersProbes = true;
  await expect.poll(() => cluster.status(request.businessTransactionId), { timeout: 45_000 }).toBe("EXECUTED");
  expect(cluster.ledger).toHaveLength(1);
});
