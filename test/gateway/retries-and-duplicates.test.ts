import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import {
  actionsNamed,
  dropAnswer,
  FETCHED_TOTAL,
  gate,
  gist,
  LARGE,
  NO_PROBE,
  onBothStores,
  refund,
  refundPolicy,
  startScenario,
  tally,
  times,
} from "./scenario.js";

const TWIN = "409 DUPLICATE_SUSPECTED NOT_EXECUTED";
const NEW_SCHEMA = { parameters: { type: "object", properties: { amount: { type: "integer", maximum: 1 } } } };

onBothStores("a second request", (newDatabase) => {
  test("with the same id waits for the first attempt, on any node, and gets its record", async () => {
    const d = await startScenario(newDatabase);
    const nodes = [d.node, await d.addNode()];
    const { held, open } = gate();
    d.target.onRelease = held;
    const request = refund();
    const answering = times(20, (index) => d.agent.executeAt(nodes[index % 2], request));
    await expect.poll(() => d.target.releases).toHaveLength(1);
    open();

    const answers = await answering;
    expect(tally(answers)).toEqual({ "200 EXECUTED": 20 });
    expect(new Set(answers.map(({ body }) => body.trustRecord.trustRecordHash)).size).toBe(1);
  });

  test("with the same id gets the same answer, whatever has changed or broken since", async () => {
    const d = await startScenario(newDatabase, { action: FETCHED_TOTAL });
    const firsts = [await d.send(), await d.send({ amount: 9_000_000 })];
    for (const change of [
      () => d.apply({ policy: { ...refundPolicy, rules: [{ id: "never", outcome: "deny" }] } }),
      () => Object.assign(d.faults, { signer: "down" }),
      () => Object.assign(d.target, { onFacts: dropAnswer }),
      () => d.manager.post("/pause"),
      () => delete d.faults.signer && d.apply({ action: NEW_SCHEMA }),
      () => d.apply({ config: { actions: {} } }),
    ]) {
      await change();
      for (const { request, status, body } of firsts) {
        expect(await d.agent.execute(request)).toMatchObject({ status, body });
      }
    }
  });

  test("with the same id is asked to wait while the store cannot be read, not to change", async () => {
    const d = await startScenario(newDatabase);
    const { request } = await d.send();
    await d.apply({ action: NEW_SCHEMA });
    d.faults.reads = "fail";
    expect(gist(await d.agent.execute(request))).toBe("503 EXECUTION_INTENT_UNAVAILABLE");
  });

  test("with the same id and other content, or from another caller, learns nothing of the first", async () => {
    const d = await startScenario(newDatabase);
    const other = await d.addCaller("support-agent", { actions: ["shop:refund"] });
    const { request } = await d.send();
    const answers = [
      await d.agent.execute({ ...request, parameters: { amount: 900, currency: "INR" } }),
      await d.agent.execute({ ...request, target: request.target.toUpperCase() }),
      await other.execute(request),
    ];
    expect(tally(answers)).toEqual({ "422 TRANSACTION_ID_REUSED": 3 });

    const reordered = { ...request, parameters: { currency: "INR", amount: 78_000 } };
    expect(gist(await d.agent.execute({ ...reordered, signals: { customerVerified: true } }))).toBe("200 EXECUTED");
    expect(d.target.releases).toHaveLength(1);
  });

  test("finds the first one finished although its caller had disconnected", async () => {
    const d = await startScenario(newDatabase);
    const caller = new AbortController();
    const body = refund();
    d.target.onRelease = async () => {
      caller.abort();
      await sleep(50);
      return { status: "EXECUTED" };
    };
    await expect(d.http("POST", "/execute", { apiKey: d.agent.apiKey, body, signal: caller.signal })).rejects.toThrow();
    expect(gist(await d.agent.execute(body))).toBe("200 EXECUTED");
  });

  test("under a new id is held while the first is unknown, and its id stays unused", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const first = await d.sendUnknown({ target: "order-1" });
    const second = await d.send({ target: " ORDER-1 ", amount: 5, repeatOf: first.id });
    expect(gist(second)).toBe("409 TARGET_BUSY");
    expect(second.body.busyWith).toBe(first.id);
    expect(gist(await d.agent.get(`/transactions/${second.id}`))).toBe("404 TRANSACTION_NOT_FOUND");

    await d.operate("resolve", first.id, { resolution: "EXECUTED", note: "It is in the ledger." });
    expect(gist(await d.send({ target: "order-1" }))).toBe(TWIN);
    expect(d.target.releases).toHaveLength(1);
  });

  test("under a new id loses the race for a target, through two nodes", async () => {
    const d = await startScenario(newDatabase);
    const nodes = [d.node, await d.addNode()];
    const answers = await times(20, (index) => d.agent.executeAt(nodes[index % 2], refund({ target: "order-1" })));
    expect(answers.map(({ status }) => status).sort()).toEqual([200, ...Array(19).fill(409)]);
    expect(d.target.releases).toHaveLength(1);
  });

  test("is a twin of one that is executed, pending or rejected, and of no other", async () => {
    const d = await startScenario(newDatabase);
    const ended = async (end) => {
      const waiting = await d.send({ amount: LARGE });
      await end(waiting.id);
      return waiting;
    };
    const next = async ({ request }) => gist(await d.send({ target: request.target, amount: 1 }));

    expect(await next(await d.send())).toBe(TWIN);
    expect(await next(await d.sendAnswered({ status: "PENDING" }))).toBe(TWIN);
    expect(await next(await d.send({ amount: LARGE }))).toBe(TWIN);
    expect(await next(await ended((id) => d.manager.reject(id, "No.")))).toBe(TWIN);
    expect(await next(await ended((id) => d.agent.post(`/approvals/${id}/withdraw`)))).toBe("200 EXECUTED");
    expect(await next(await d.sendAnswered({ status: "FAILED" }))).toBe("200 EXECUTED");
    expect(await next(await d.send({ amount: 9_000_000 }))).toBe("200 EXECUTED");
    expect(d.target.releases).toHaveLength(6);
  });

  test("from another tenant is stopped too, without being shown the earlier id", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const stranger = await d.addCaller("acme-agent", { actions: ["shop:refund"], tenant: "acme" });
    for (const [first, expected] of [
      [await d.send({ target: "order-1" }), TWIN],
      [await d.sendUnknown({ target: "order-2" }), "409 TARGET_BUSY"],
    ]) {
      const second = await d.send({ target: first.request.target }, stranger);
      expect(gist(second)).toBe(expected);
      expect(JSON.stringify(second.body)).not.toContain(first.id);
    }
  });

  test("passes only by naming the latest twin, and then needs a person or a rule for repeats", async () => {
    const d = await startScenario(newDatabase);
    const target = "order-1";
    const first = await d.send({ target });
    expect((await d.send({ target })).body.duplicateOf).toBe(first.id);
    const second = await d.send({ target, repeatOf: first.id });
    expect(second.body.waitingFor).toBe("APPROVAL");
    expect((await d.manager.approve(second.id)).body.trustRecord.decision.repeatOf).toBe(first.id);

    await d.apply({ policy: { ...refundPolicy, rules: [{ id: "any", outcome: "allow", repeats: true }] } });
    expect((await d.send({ target, repeatOf: first.id })).body.duplicateOf).toBe(second.id);
    expect(gist(await d.send({ target, repeatOf: second.id }))).toBe("200 EXECUTED");
    expect(d.target.releases).toHaveLength(3);
  });

  test("meets the guard's present settings, which apply to earlier transactions too", async () => {
    const d = await startScenario(newDatabase, { action: { duplicates: "off" } });
    const again = async (duplicates, amount) => {
      await d.apply({ action: { duplicates } });
      return gist(await d.send({ target: "order-1", amount }));
    };
    expect([await again("off", 1), await again("off", 1)]).toEqual(["200 EXECUTED", "200 EXECUTED"]);
    expect(await again({}, 2)).toBe(TWIN);
    expect(await again({ match: ["amount"] }, 2)).toBe("200 EXECUTED");
    expect(await again({ match: ["amount"] }, 1)).toBe(TWIN);
    await sleep(20);
    expect(await again({ window: "10ms" }, 1)).toBe("200 EXECUTED");
    expect(await again({ window: "1d" }, 3)).toBe(TWIN);
  });

  test("for another action is a twin only within a group, also once the first action is gone", async () => {
    const d = await startScenario(newDatabase);
    const caller = await d.addCaller("support-agent", { actions: ["*"] });
    const define = (names, duplicates) => d.apply({ config: actionsNamed(names, duplicates) });
    const credit = async (target) => gist(await d.send({ action: "shop:credit", target }, caller));
    await times(2, (index) => d.send({ target: `order-${index}` }));

    await define(["shop:refund", "shop:credit"]);
    expect(await credit("order-0")).toBe("200 EXECUTED");
    await define(["shop:refund", "shop:credit"], { group: "money-back" });
    expect(await credit("order-1")).toBe(TWIN);
    await define(["shop:credit"], { group: "money-back" });
    expect(await credit("order-1")).toBe(TWIN);
  });
});
