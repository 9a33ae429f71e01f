import { setTimeout as sleep } from "node:timers/promises";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { onBothStores, onPostgres } from "../support/deployment.js";
import { query } from "../support/postgres.js";
import { startTcpProxy } from "../support/tcp-proxy.js";
import { prepareCluster, refund, startCluster } from "../torture/processes/cluster.mjs";
import { judge } from "../torture/processes/judge.mjs";

const defer = (step) => onTestFinished(async () => void (await step()));

onBothStores("Two processes", (newDatabase, store) => {
  test("start and migrate together, then share one budget and spend an approval once", async () => {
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

  test("an older one declines a newer schema", async () => {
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

test("a node that is killed after the target acted does not send the same request again", async () => {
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

onPostgres("Nodes", (newDatabase) => {
  test("restart one after another under load, and no outcome becomes unknown", async () => {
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

  test("record the late answer of one that was stopped in the middle of a release", async () => {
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

  test("answer 503 while the database is dead, and go on by themselves when it returns", async () => {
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
