import { join } from "node:path";
import Sqlite from "better-sqlite3";
import pLimit from "p-limit";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { onBothStores, refund, startDeployment } from "../support/deployment.ts";
import { blocksOf } from "../support/docs.js";
import { dropAnswer } from "../support/target.ts";
import { startExample, startNode } from "./examples.ts";
import { gist, post, temporaryFolder } from "./gateway-double.ts";

/** What each cut must settle as. On a stalled machine a slow handler may lose to the fence, and that is sound too. */
const CUTS = {
  "never arrives": /^NOT_EXECUTED/,
  "arrives after the probe": /^NOT_EXECUTED/,
  "throws before its commit": /^NOT_EXECUTED/,
  "killed before its commit": /^NOT_EXECUTED/,
  "cut before its commit": /EXECUTED$/,
  "throws after its commit": /^EXECUTED/,
  "killed after its commit": /^EXECUTED/,
  "loses its answer": /^EXECUTED/,
};

const PLAN = Array.from({ length: 125 }, () => Object.keys(CUTS)).flat();

/** The breaker opens at 20 unknowns in a row, so a whole release follows each batch of cut ones. */
const BATCH = 19;

onBothStores("A service built on the receiver kit", (newDatabase) => {
  test("settles 1,000 cut releases with no person, in agreement with its ledger", { timeout: 400_000 }, async () => {
    const folder = temporaryFolder();
    const shop = new Sqlite(join(folder, "shop.db"));
    shop.pragma("journal_mode = WAL");
    onTestFinished(() => void shop.close());
    const { agent, manager, target, url } = await startDeployment({
      database: await newDatabase(),
      connector: { timeout: "60s" },
    });
    const args = [join(import.meta.dirname, "faulty-service.mjs"), await newDatabase(), `${url}/.well-known/jwks.json`];
    const startService = (leaseMs) => startNode([...args, leaseMs], { cwd: folder });
    // The survivor's slow handlers outlast its lease. The victim renews 250 leases until it dies, so it does so less often.
    const [survivor, victim] = await Promise.all(["1000", "5000"].map(startService));
    const send = (service, route, body) => post(`${service.firstLine}/${route}`, body);

    // The counting target plays the network between the gateway and the service's two processes.
    const late = [];
    target.onRelease = async (call) => {
      const cut = call.body.transaction.parameters.reason;
      if (cut === "whole") return (await send(survivor, "release", call.body)).body;
      if (cut === "arrives after the probe") late.push(call.body);
      else if (cut !== "never arrives") await send(cut.startsWith("killed") ? victim : survivor, "release", call.body);
      dropAnswer(call);
    };
    target.onProbe = async (call) => (await send(survivor, "probe", call.body).catch(() => ({ body: {} }))).body;

    const requests = [];
    async function execute(reason) {
      const request = refund({ parameters: { amount: 500, currency: "INR", reason } });
      requests.push(request);
      expect((await agent.execute(request)).body.executionStatus).toBe(reason === "whole" ? "EXECUTED" : "UNKNOWN");
    }
    for (let start = 0; start < PLAN.length; start += BATCH) {
      await Promise.all(PLAN.slice(start, start + BATCH).map(execute));
      await execute("whole");
    }
    await victim.kill();

    const unsettled = async () => (await manager.get("/execution-intents/unfinalized?limit=1")).body.intents.length;
    await expect.poll(unsettled, { timeout: 120_000, interval: 200 }).toBe(0);
    const lateReplies = await pLimit(16).map(late, (body) => gist(send(survivor, "release", body)));
    expect(lateReplies.filter((reply) => reply === "409 FENCED" || reply === "401 EXPIRED")).toHaveLength(125);

    const paid = new Set(shop.prepare("SELECT transaction_id FROM refunds WHERE status = 'PAID'").pluck().all());
    await pLimit(32).map(requests, async ({ businessTransactionId: id, parameters: { reason } }) => {
      const { executionStatus } = await agent.read(id);
      expect(executionStatus, reason).toBe(paid.has(id) ? "EXECUTED" : "NOT_EXECUTED");
      expect(executionStatus, reason).toMatch(CUTS[reason] ?? /^EXECUTED/);
    });
    expect(target.releases.map(({ id }) => id).sort()).toEqual(
      requests.map((each) => each.businessTransactionId).sort(),
    );
  });
});

test("the page's connector and the Fastify example make a refund through a real gateway", async () => {
  const folder = temporaryFolder();
  const deployment = await startDeployment();
  const listen = new URL(deployment.url).host;
  const service = await startExample("fastify.mjs", folder, deployment.url);
  const [connectors] = blocksOf("guarding-a-service.md", "yaml");
  await deployment.restart({ config: { listen, ...parse(connectors.replaceAll("http://127.0.0.1:9000", service)) } });

  const paid = await deployment.agent.execute(refund());
  const declined = await deployment.agent.execute(refund({ parameters: { amount: 500, currency: "USD" } }));
  expect([paid.status, declined.status]).toEqual([200, 424]);
  expect(declined.body.error).toContain("only in INR");
});
