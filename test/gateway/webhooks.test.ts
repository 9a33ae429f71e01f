import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { startTarget } from "../support/target.js";
import { hang, LARGE, onBothStores, startScenario } from "./scenario.js";

const secret = `whsec_${randomBytes(32).toString("base64")}`;
const sendingTo =
  (more, ...others) =>
  (target) => ({ webhooks: [...others, { url: `${target.url}/events`, secret, ...more }] });
const verified = (d) => d.target.webhooks.map(({ text, headers }) => new Webhook(secret).verify(text, headers));

const answering =
  (status) =>
  ({ response }) =>
    void response.writeHead(status).end();

onBothStores("webhooks", (newDatabase) => {
  test("tell each change of status and each approval once, signed, and hold none of the content", async () => {
    const d = await startScenario(newDatabase, { config: sendingTo() });
    d.target.onProbe = () => ({ status: "FAILED" });
    const sent = {
      executed: await d.send(),
      denied: await d.send({ amount: 9_000_000 }),
      held: await d.sendAnswered({ status: "PENDING" }),
      unknown: await d.sendUnknown(),
      approved: await d.send({ amount: LARGE }),
      rejected: await d.send({ amount: LARGE }),
    };
    await d.agent.execute(sent.executed.request);
    await d.manager.approve(sent.approved.id);
    await d.manager.reject(sent.rejected.id, "No.");

    const toldOf = ({ id }) =>
      verified(d)
        .filter(({ data }) => data.businessTransactionId === id)
        .sort((a, b) => a.data.version - b.data.version || a.type.localeCompare(b.type))
        .map(({ type, data }) => [type, data.approved].join(" ").trim());
    await expect
      .poll(() => Object.values(sent).map(toldOf))
      .toEqual([
        ["transaction.executed"],
        ["transaction.not_executed"],
        ["transaction.pending", "transaction.failed"],
        ["transaction.unknown", "transaction.failed"],
        ["approval.requested", "transaction.pending", "approval.decided true", "transaction.executed"],
        ["approval.requested", "transaction.pending", "approval.decided false", "transaction.not_executed"],
      ]);
    expect(JSON.stringify(verified(d))).not.toMatch(/order-|INR/);
  });

  test("are sent again under the same id after a failure and a restart, until the endpoint says 410", async () => {
    const d = await startScenario(newDatabase, { config: sendingTo() });
    d.target.onWebhook = answering(500);
    await d.send();
    await expect.poll(() => d.logged("webhook_failed")).not.toHaveLength(0);
    await d.stop();
    d.target.onWebhook = answering(410);
    await d.start();

    await expect.poll(async () => (await d.gateway.status.counts()).webhooksWaiting).toBe(0);
    expect(verified(d).length).toBeGreaterThan(1);
    expect(new Set(d.target.webhooks.map(({ text, headers }) => headers["webhook-id"] + text)).size).toBe(1);
  });

  test("are dropped by age, however seldom they were tried", async () => {
    const d = await startScenario(newDatabase, { config: sendingTo() });
    d.target.onWebhook = answering(500);
    await d.send();
    await expect.poll(() => d.logged("webhook_failed")).not.toHaveLength(0);
    const [{ endpoint, webhookId }] = d.logged("webhook_failed");
    const { outbox } = d.node.ports.store;
    expect(await outbox.dropOlder(endpoint, 60_000)).toEqual([]);
    expect(await outbox.dropOlder("another", -60_000)).toEqual([]);
    await expect.poll(() => outbox.dropOlder(endpoint, -60_000)).toEqual([webhookId]);
    expect(await outbox.size()).toBe(0);
  });

  test("for an endpoint that was removed are reported, and dropped once they are old", async () => {
    const d = await startScenario(newDatabase, { config: sendingTo() });
    d.target.onWebhook = hang;
    await d.send();
    await expect.poll(() => d.target.webhooks).toHaveLength(1);
    await d.restart({ config: {} });
    await expect.poll(() => d.logged("webhooks_without_endpoint")).toMatchObject([{ dropped: 0, kept: 1 }]);
    expect(await d.node.ports.store.outbox.dropOthers([], -60_000)).toEqual({ dropped: 1, kept: 0 });
  });

  test("carry checkpoints where asked, and an endpoint that hangs delays no other", async () => {
    const stuck = await startTarget();
    stuck.onWebhook = hang;
    const events = ["checkpoint"];
    const d = await startScenario(newDatabase, {
      config: sendingTo({ events }, { url: `${stuck.url}/events`, secret, events }),
    });
    onTestFinished(() => stuck.close());
    await expect.poll(() => stuck.webhooks).not.toHaveLength(0);
    await d.send();

    const { body: latest } = await d.http("GET", "/log/checkpoint");
    await expect.poll(() => verified(d).map(({ data }) => data.checkpoint)).toContain(latest);
    expect(new Set(verified(d).map(({ type }) => type))).toEqual(new Set(["checkpoint.signed"]));
    expect(d.logged("webhook_failed")).toEqual([]);
  });
});
