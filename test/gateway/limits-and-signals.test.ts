import { expect, test } from "vitest";
import {
  actionsNamed,
  dropAnswer,
  FETCHED_TOTAL,
  gist,
  hang,
  LARGE,
  onBothStores,
  refund,
  refundPolicy,
  startScenario,
  tally,
  tester,
  times,
  withLimits,
} from "./scenario.js";

const OK = "200 EXECUTED";
const OVER = "403 LIMIT_EXCEEDED NOT_EXECUTED";
const budget = (max, more) => withLimits({ id: "budget", sum: "parameters.amount", max, ...more });
const spender = (d) => async (amount, caller) => gist(await d.send({ amount }, caller));

onBothStores("limits, signals and trial runs", (newDatabase) => {
  test("of twenty requests for 60 through two nodes, with 100 left, one is released", async () => {
    const d = await startScenario(newDatabase, { policy: budget(100) });
    const nodes = [d.node, await d.addNode()];
    const answers = await times(20, (index) => d.agent.executeAt(nodes[index % 2], refund({ amount: 60 })));
    expect(tally(answers)).toEqual({ [OK]: 1, [OVER]: 19 });
    expect(answers.find(({ status }) => status === 403).body.refusal.limit).toBe("budget");
    expect(d.target.releases).toHaveLength(1);
  });

  test("a limit is exact, is kept for each owner, and is never freed by a negative amount", async () => {
    const d = await startScenario(newDatabase, { policy: budget(100, { per: "caller.id" }) });
    const other = await d.addCaller("support-agent", { actions: ["shop:refund"] });
    const spend = spender(d);
    await d.sendAnswered({ status: "FAILED" }, { amount: 100 });
    expect([await spend(99), await spend(-50), await spend(2), await spend(1)]).toEqual([OK, OVER, OVER, OK]);
    expect(await spend(100, other)).toBe(OK);
    expect(d.target.releases).toHaveLength(4);
  });

  test("a window forgets, and what it has forgotten is not given back a second time", async () => {
    const d = await startScenario(newDatabase, { policy: budget(100, { window: "1500ms" }) });
    const spend = spender(d);
    const { id } = await d.send({ amount: 100 });
    expect(await spend(100)).toBe(OVER);
    await expect.poll(() => spend(100), { interval: 200 }).toBe(OK);
    await d.operate("correct", id, { status: "FAILED", note: "The bank returned it." });
    expect(await spend(100)).toBe(OVER);
  });

  test("a new or changed limit counts the history, and a new maximum keeps its total", async () => {
    const d = await startScenario(newDatabase);
    const spend = spender(d);
    await spend(30);
    await d.sendUnknown({ amount: 30 });
    await d.sendAnswered({ status: "FAILED" }, { amount: 30 });
    await d.send({ amount: LARGE });

    await d.apply({ policy: budget(100) });
    expect([await spend(41), await spend(10)]).toEqual([OVER, OK]);
    await d.apply({ policy: budget(100, { per: "caller.id", window: "1h" }) });
    expect([await spend(31), await spend(10)]).toEqual([OVER, OK]);
    await d.apply({ policy: budget(90) });
    expect([await spend(11), await spend(10)]).toEqual([OVER, OK]);
  });

  test("a new limit misses none of the requests that arrive while it counts", async () => {
    const d = await startScenario(newDatabase);
    const nodes = [d.node, await d.addNode()];
    let applied = false;
    const traffic = times(6, async (index) => {
      while (!applied) expect(gist(await d.agent.executeAt(nodes[index % 2], refund({ amount: 1 })))).toBe(OK);
    });
    await expect.poll(() => d.target.releases.length).toBeGreaterThan(20);
    await d.apply({ policy: budget(100_000) });
    applied = true;
    await traffic;
    const left = 100_000 - d.target.releases.length;
    expect([await spender(d)(left + 1), await spender(d)(left)]).toEqual([OVER, OK]);
  });

  test("no order is refunded beyond the total that its source gives, however it is spelt", async () => {
    const action = { duplicates: "off", signals: { ...FETCHED_TOTAL.signals, customerVerified: { type: "boolean" } } };
    const d = await startScenario(newDatabase, { action, policy: budget("signals.orderTotal", { per: "target" }) });
    d.target.onFacts = () => ({ orderTotal: 100 });
    const { body, request } = await d.send({ target: "order-1", amount: 60, signals: { customerVerified: true } });

    expect(d.target.facts[0].body).toEqual({
      action: "shop:refund",
      target: "order-1",
      parameters: request.parameters,
    });
    expect(body.trustRecord.decision).toMatchObject({
      signals: { orderTotal: 100, customerVerified: true },
      signalOrigins: { orderTotal: { from: "SOURCE", source: "orders" }, customerVerified: { from: "CALLER" } },
    });
    expect(gist(await d.send({ target: " ORDER-1", amount: 60 }))).toBe(OVER);
    expect(gist(await d.send({ amount: 600, signals: { orderTotal: 600 } }))).toBe("400 INVALID_REQUEST");
    expect(d.target.releases).toHaveLength(1);
  });

  test("a source that fails leaves the id unused, and a signal past its maxAge releases nothing", async () => {
    const source = (settings) => (target) => ({ sources: { orders: { url: `${target.url}/facts`, ...settings } } });
    const d = await startScenario(newDatabase, { action: FETCHED_TOTAL, config: source({ timeout: "200ms" }) });
    const request = refund();
    for (const onFacts of [dropAnswer, hang, () => ({}), () => ({ orderTotal: "100" })]) {
      d.target.onFacts = onFacts;
      expect(gist(await d.agent.execute(request))).toBe("503 SIGNAL_UNAVAILABLE");
    }

    await d.restart({ config: source({ maxAge: "100ms" }) });
    d.target.onFacts = () => ({ orderTotal: 2 ** 53 });
    expect((await d.agent.execute(request)).body.error).toMatch(/orderTotal that holds a number that cannot be kept/);
    d.target.onFacts = () => ({ orderTotal: 100 });
    d.faults.commitOneDelayMs = 150;
    const { body } = await d.agent.execute(request);
    expect(body).toMatchObject({ state: "NOT_RELEASED", error: expect.stringContaining("maxAge") });
    expect(d.target.releases).toHaveLength(0);
  });

  test("an owner that is long or holds NUL has a total of its own", async () => {
    const policy = { ...refundPolicy, limits: [{ id: "once", per: "parameters.reason", max: 1 }] };
    const d = await startScenario(newDatabase, { policy });
    const statuses = [];
    for (const reason of ["a\0", "b\0", "x".repeat(100_000), "a\0", "x".repeat(100_000)]) {
      statuses.push((await d.send({ parameters: { amount: 1, currency: "INR", reason } })).status);
    }
    expect(statuses).toEqual([200, 200, 200, 403, 403]);
    const [{ usage }] = (await d.manager.get("/overview")).body.limits;
    expect(Math.max(...usage.map(({ per }) => per.length))).toBe(512);
  });

  test("a dry run names the rule and the obstacle, and releases, reserves and stores nothing", async () => {
    const d = await startScenario(newDatabase, { policy: budget(1_000_000) });
    const tried = async (changes) => {
      const { outcome, rule, code } = (await d.agent.post("/dry-run", refund(changes))).body;
      return [outcome, rule, code].filter(Boolean).join(" ");
    };
    expect(await tried({ target: "order-1" })).toBe("allow routine");
    expect(await tried({ amount: 1_000_000 })).toBe("require-approval needs-manager");
    expect(await tried({ amount: 1_000_001 })).toBe("require-approval needs-manager LIMIT_EXCEEDED");
    expect(await tried({ amount: 9_000_000 })).toBe("deny too-large POLICY_DENIED");
    expect((await d.agent.get("/transactions")).body.transactions).toEqual([]);
    expect(d.target.releases).toHaveLength(0);

    await d.send({ target: "order-1" });
    expect(await tried({ target: "order-1" })).toBe("allow routine DUPLICATE_SUSPECTED");
    await d.manager.post("/pause");
    expect(await tried()).toBe("allow routine PAUSED");
  });

  test("a replay shows the past decisions that a draft would change, and only those", async () => {
    const d = await startScenario(newDatabase);
    const [, routine, , denied] = await times(4, (index) => d.send({ amount: [1, 78_000, LARGE, 9_000_000][index] }));
    const rules = [{ id: "tiny", when: "parameters.amount < 100", outcome: "allow" }, refundPolicy.rules[2]];
    const { definition } = await d.configure({ policy: { ...refundPolicy, rules } });

    const changes = {};
    for await (const { changed } of d.gateway.rules.replay(definition)) {
      for (const { businessTransactionId, was, would } of changed)
        changes[businessTransactionId] = [was.outcome, would.outcome];
    }
    expect(changes).toEqual({ [routine.id]: ["allow", "require-approval"], [denied.id]: ["deny", "require-approval"] });
    expect(gist(await d.send())).toBe(OK);
  });

  test("a limit spans the actions of its policy, and counts what was erased before it existed", async () => {
    const d = await startScenario(newDatabase);
    const caller = await d.addCaller("support-agent", { actions: ["*"] });
    await d.gateway.erase((await d.send({ amount: 60 })).id, tester);
    await d.apply({ policy: budget(100), config: actionsNamed(["shop:refund", "shop:credit"]) });
    const credit = async (amount) => gist(await d.send({ action: "shop:credit", amount }, caller));
    expect([await credit(41), await credit(40), await spender(d)(1)]).toEqual([OVER, OK, OVER]);
  });
});
