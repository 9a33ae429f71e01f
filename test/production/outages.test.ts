import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { onPostgres } from "../support/deployment.js";
import { query } from "../support/postgres.js";
import { startTcpProxy } from "../support/tcp-proxy.js";
import { refund, startCluster } from "../torture/processes/cluster.mjs";
import { judge } from "../torture/processes/judge.mjs";
import { defer, PATIENT } from "./support.js";

onPostgres("Nodes", (newDatabase) => {
  test("restart one after another under load, and no outcome becomes unknown", PATIENT, async () => {
    const cluster = await startCluster(defer, { size: 3, database: await newDatabase() });
    // No probe is answered, so an unknown outcome could not settle unseen.
    cluster.target.onRelease = (call) => sleep(150, cluster.act(call, "EXECUTED", false));
    let running = true;
    const agents = Array.from({ length: 6 }, async (_, index) => {
      while (running) if ((await cluster.execute(refund(), cluster.nodes[index % 3])).status !== 200) await sleep(50);
    });
    try {
      for (const node of cluster.nodes) {
        const inFlight = async () =>
          /^counterfoil_in_flight [1-9]/m.test((await cluster.http("/metrics", { node })).body);
        await expect.poll(inFlight).toBe(true);
        expect(await node.stop("SIGTERM")).toBe(0);
        await node.start();
      }
    } finally {
      running = false;
      await Promise.all(agents);
    }

    const statuses = (await cluster.list("/transactions")).map((each) => each.executionStatus);
    expect(statuses).toEqual(cluster.ledger.map(() => "EXECUTED"));
    expect(cluster.calls.filter(({ answer }) => answer?.executionStatus === "EXECUTED")).toHaveLength(statuses.length);
    expect(await judge(cluster)).toEqual([]);
  });

  test("record the late answer of one that was stopped in the middle of a release", PATIENT, async () => {
    const cluster = await startCluster(defer, { size: 2, database: await newDatabase(), timeout: "2s" });
    const [other, stopped] = cluster.nodes;
    cluster.target.onRelease = (call) => {
      stopped.signal("SIGSTOP");
      return cluster.act(call, "EXECUTED", false);
    };
    const request = refund();
    const first = cluster.execute(request, stopped);
    await expect.poll(() => cluster.status(request.businessTransactionId)).toBe("UNKNOWN");
    expect((await cluster.execute(request, other)).status).toBe(502);

    stopped.signal("SIGCONT");
    await first;
    await expect.poll(() => cluster.status(request.businessTransactionId)).toBe("EXECUTED");
    expect(cluster.ledger).toHaveLength(1);
  });

  test("answer 503 while the database is dead, and go on by themselves when it returns", PATIENT, async () => {
    const database = new URL(await newDatabase());
    const proxy = await startTcpProxy(database.href);
    defer(() => proxy.close());
    const cluster = await startCluster(defer, { database: proxy.url });
    expect((await cluster.execute(refund())).status).toBe(200);
    const allow = (allowed) =>
      query(
        new URL("/postgres", database).href,
        `ALTER DATABASE ${database.pathname.slice(1)} ALLOW_CONNECTIONS ${allowed}`,
      );

    await allow(false);
    proxy.cut();
    const request = refund();
    const refused = await cluster.execute(request);
    expect(refused).toMatchObject({ status: 503, body: { code: "EXECUTION_INTENT_UNAVAILABLE" } });
    expect(refused.body.executionStatus).toBeUndefined();
    expect((await cluster.http("/ready")).status).toBe(503);
    expect((await cluster.http("/health")).status).toBe(200);
    expect(cluster.ledger).toHaveLength(1);

    await allow(true);
    await expect.poll(async () => (await cluster.execute(request)).status).toBe(200);
    expect(cluster.ledger).toHaveLength(2);
  });
});
