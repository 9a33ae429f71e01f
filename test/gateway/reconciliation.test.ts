import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { verifyDocument } from "../../src/evidence/index.js";
import { startTarget } from "../support/target.js";
import {
  dropAnswer,
  gate,
  gist,
  hang,
  LARGE,
  NO_PROBE,
  onBothStores,
  startScenario,
  tally,
  times,
  withLimits,
} from "./scenario.js";

const note = "Checked the provider's ledger.";
const NOT_RESOLVABLE = "409 EXECUTION_INTENT_NOT_RESOLVABLE";
const SHORT_LIVED = { authorizationTtl: "3s" };

/** This node's sweeper finds nothing due, so that the work is left to another node or to an operator. */
function withoutSweeping(ports) {
  const transactions = { ...ports.store.transactions, leaseDue: async () => [] };
  return { ...ports, store: { ...ports.store, transactions } };
}

onBothStores("an outcome that is not known", (newDatabase) => {
  test("is settled by whatever proof a probe brings, with nobody asking", async () => {
    const d = await startScenario(newDatabase);
    d.target.onProbe = ({ id }) => ({ status: id.replace("held-", "") });
    for (const id of ["EXECUTED", "FAILED", "PENDING", "NOT_EXECUTED"])
      await d.sendUnknown({ businessTransactionId: id });
    await d.sendAnswered({ status: "PENDING" }, { businessTransactionId: "held-EXECUTED" });

    const trustRecord = { execution: { finalizationMode: "RECONCILED" } };
    expect((await d.agent.get("/transactions/EXECUTED?wait=30")).body).toMatchObject({
      executionStatus: "EXECUTED",
      trustRecord,
    });
    await d.reaches("FAILED", { executionStatus: "FAILED", trustRecord });
    await d.reaches("PENDING", { executionStatus: "PENDING", waitingFor: "TARGET", trustRecord });
    await d.reaches("NOT_EXECUTED", { executionStatus: "NOT_EXECUTED", state: "NOT_RELEASED" });
    await d.reaches("held-EXECUTED", { executionStatus: "EXECUTED", findings: [{ source: "PROBE" }] });
    expect((await d.manager.get("/attention")).body.transactions).toEqual([]);
    expect(d.logged("execution_reconciled")).toHaveLength(5);
  });

  test("is probed at doubling intervals, across a restart, and only where it was sent", async () => {
    const d = await startScenario(newDatabase);
    const elsewhere = await startTarget();
    onTestFinished(() => elsewhere.close());
    const { id } = await d.sendUnknown();
    const gapSeconds = async () => {
      const { lastProbe, nextProbeAt } = await d.timelineOf(id);
      return Math.round((Date.parse(nextProbeAt) - Date.parse(lastProbe?.at)) / 1000);
    };
    await expect.poll(gapSeconds).toBe(2);
    expect(gist(await d.agent.get(`/transactions/${id}?wait=0.05`))).toBe("200 EXECUTION_OUTCOME_UNKNOWN UNKNOWN");

    await d.restart({ connector: { url: `${elsewhere.url}/release`, probeUrl: `${elsewhere.url}/probe` } });
    await expect.poll(gapSeconds).toBe(4);
    expect(d.target.probes[1].body.reference).toBe(d.target.releases[0].body.reference);
    expect(elsewhere.probes).toHaveLength(0);
  });

  test("is not held up by another's probe that hangs", async () => {
    const d = await startScenario(newDatabase, { connector: { timeout: "60s" } });
    d.target.onProbe = ({ id }) => (id === "stuck" ? hang() : { status: "EXECUTED" });
    await d.sendUnknown({ businessTransactionId: "stuck" });
    await d.reaches((await d.sendUnknown()).id, { executionStatus: "EXECUTED" });
    expect((await d.agent.read("stuck")).executionStatus).toBe("UNKNOWN");
  });

  test("stays unknown, counted and listed after days with no probe; a held one becomes overdue", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE, policy: withLimits({ id: "two", max: 2 }) });
    const unknown = await d.sendUnknown();
    const held = await d.sendAnswered({ status: "PENDING" });
    expect(gist(await d.operate("probe", unknown.id))).toBe("409 WRONG_STATE");

    d.faults.aheadMs = 8 * 86_400_000;
    await d.gateway.refresh();
    expect([await d.attentionOf(unknown.id), await d.attentionOf(held.id)]).toEqual(["UNKNOWN", "OVERDUE"]);
    expect((await d.send()).body.code).toBe("LIMIT_EXCEEDED");
    expect(gist(await d.operate("correct", held.id, { status: "FAILED", note }))).toBe("200 EXECUTION_FAILED FAILED");
    expect(await d.attentionOf(held.id)).toBeUndefined();
  });

  test("gets a signed notice from another node once its deadline passes, and the held answer after that", async () => {
    const d = await startScenario(newDatabase, { connector: { ...NO_PROBE, timeout: "3s" }, adapt: withoutSweeping });
    await d.addNode();
    d.faults.commitTwo = "fails";
    const { id } = await d.send();
    await expect.poll(() => d.kindsOf(id)).toContain("notice");
    expect(await d.agent.read(id)).toMatchObject({ executionStatus: "UNKNOWN", state: "PREPARED" });
    expect(gist(await d.operate("finalize", id))).toBe("409 EXECUTION_INTENT_RESULT_NOT_RECORDED");
    delete d.faults.commitTwo;
    await d.reaches(id, { executionStatus: "EXECUTED", state: "FINALIZED" });
  });

  test("takes a late answer as its record, or as a contradiction of what a person found", async () => {
    const d = await startScenario(newDatabase, { connector: { ...NO_PROBE, timeout: "2s" }, config: SHORT_LIVED });
    const { held, open } = gate();
    d.target.onRelease = held;
    const [untouched, closed] = await times(2, () => d.send());
    expect(tally([untouched, closed])).toEqual({ "502 EXECUTION_OUTCOME_UNKNOWN UNKNOWN": 2 });
    await d.authorizationExpired(closed.id);
    expect((await d.operate("resolve", closed.id, { resolution: "NOT_EXECUTED", note })).status).toBe(200);
    expect(gist(await d.agent.execute(closed.request))).toBe("424 NOT_EXECUTED NOT_EXECUTED");
    open();

    await d.reaches(untouched.id, { executionStatus: "EXECUTED", state: "FINALIZED" });
    await d.reaches(closed.id, {
      executionStatus: "EXECUTED",
      contradicted: true,
      findings: [{ source: "LATE_ANSWER" }],
    });
    const again = async () => (await d.send({ target: closed.request.target })).body.code;
    expect([await d.attentionOf(closed.id), await again()]).toEqual(["CONTRADICTED", "TARGET_BUSY"]);
    await times(2, () => d.operate("acknowledge", closed.id, { note }));
    expect([await d.attentionOf(closed.id), await again()]).toEqual([undefined, "DUPLICATE_SUSPECTED"]);
    expect((await d.kindsOf(closed.id)).slice(-3)).toEqual(["resolution", "finding", "acknowledgement"]);
  });

  test("is still probed after a person's NOT_EXECUTED, and only proof unsettles it", async () => {
    const d = await startScenario(newDatabase, { config: SHORT_LIVED, policy: withLimits({ id: "one", max: 1 }) });
    const { id } = await d.sendUnknown();
    await d.authorizationExpired(id);
    await d.operate("resolve", id, { resolution: "NOT_EXECUTED", note });
    expect((await d.agent.post("/dry-run", { ...d.target.releases[0].body.transaction })).body.code).toBeUndefined();
    const probesSoFar = d.target.probes.length;
    await expect.poll(() => d.target.probes.length).toBeGreaterThan(probesSoFar);
    for (const status of ["NOT_SEEN", "PENDING"]) {
      d.target.onProbe = () => ({ status });
      expect((await d.operate("probe", id)).body).toMatchObject({ executionStatus: "NOT_EXECUTED", probe: { status } });
    }
    d.target.onProbe = () => ({ status: "EXECUTED" });
    expect((await d.operate("probe", id)).body).toMatchObject({ executionStatus: "EXECUTED", contradicted: true });
    expect((await d.send()).body.code).toBe("LIMIT_EXCEEDED");
  });

  test("can be resolved once, by a person who did not submit it, with a note, and not too early", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const submitter = await d.addCaller("support-lead", { human: true, actions: ["shop:refund"] });
    const executed = { resolution: "EXECUTED", note };
    const resolve = async (id, body = executed, person) => gist(await d.operate("resolve", id, body, person));
    let inFlight;
    const { id } = await d.sendAnswered(
      async (call) => {
        inFlight = await resolve(call.id);
        dropAnswer(call);
      },
      {},
      submitter,
    );
    expect(inFlight).toBe(NOT_RESOLVABLE);
    expect(await resolve(id, executed, d.agent)).toBe("403 NON_HUMAN_CALLER_DENIED");
    expect(await resolve(id, executed, submitter)).toBe("403 FORBIDDEN");
    expect(await resolve("missing")).toBe("404 EXECUTION_INTENT_NOT_FOUND");
    expect(await resolve((await d.send()).id)).toBe(NOT_RESOLVABLE);
    for (const bad of [{ resolution: "FAILED" }, { note: undefined }, { note: " " }, { note: "x".repeat(2001) }]) {
      expect(await resolve(id, { ...executed, ...bad })).toBe("400 EXECUTION_INTENT_RESOLUTION_INVALID");
    }
    const early = await d.operate("resolve", id, { resolution: "NOT_EXECUTED", note });
    expect(gist(early)).toBe(NOT_RESOLVABLE);
    expect(early.body.error).toContain((await d.timelineOf(id)).authorizationExpiresAt);
    const unfinalized = async () => (await d.manager.get("/execution-intents/unfinalized")).body.intents;
    expect(await unfinalized()).toMatchObject([
      { intent: { businessTransactionId: id }, status: { state: "ERRORED" } },
    ]);

    const { body } = await d.operate("resolve", id, executed);
    const status = { state: "RESOLVED", resolution: "EXECUTED", resolutionNote: note, resolvedBy: "store-manager" };
    expect(body).toMatchObject({ outcome: "RESOLVED", status });
    expect(verifyDocument(body.resolution, d.publicKeys()).errors).toEqual([]);
    const repeated = await d.operate("resolve", id, { resolution: "NOT_EXECUTED", note: "Other words." });
    expect(repeated.body).toEqual({ ...body, outcome: "ALREADY_RESOLVED" });
    expect(await unfinalized()).toEqual([]);
    expect(d.logged("execution_intent_resolved")[0]).toMatchObject({
      businessTransactionId: id,
      caller: "store-manager",
    });
    expect(gist(await d.operate("correct", id, { status: "NOT_EXECUTED", note }))).toBe("409 WRONG_STATE");
  });

  test("is finalized only from a saved answer, into one record", async () => {
    const d = await startScenario(newDatabase, { adapt: withoutSweeping });
    const finalize = async (id, person) => gist(await d.operate("finalize", id, undefined, person));
    const { id } = await d.sendAnswered(() => {
      d.faults.signer = "down";
      return { status: "EXECUTED" };
    });
    expect(await finalize(id)).toBe("503 SIGNING_UNAVAILABLE");
    expect(gist(await d.operate("resolve", id, { resolution: "EXECUTED", note }))).toBe(NOT_RESOLVABLE);
    delete d.faults.signer;

    const bodies = (await times(2, () => d.operate("finalize", id))).map(({ body }) => body);
    expect(bodies.map(({ outcome }) => outcome).sort()).toEqual(["ALREADY_FINALIZED", "FINALIZED"]);
    expect(bodies[0].trustRecord).toEqual(bodies[1].trustRecord);
    expect(bodies[0].status.finalizationMode).toBe("REPAIRED");
    expect(await finalize(id, d.agent)).toBe("403 NON_HUMAN_CALLER_DENIED");
    expect(await finalize("missing")).toBe("404 EXECUTION_INTENT_NOT_FOUND");
    expect(await finalize((await d.sendUnknown()).id)).toBe("409 EXECUTION_INTENT_RESULT_NOT_RECORDED");
    expect(d.target.probes).toHaveLength(0);
  });

  test("is not for correcting: a correction needs a record or a resolution, and leaves it in place", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const correct = (id) => d.operate("correct", id, { status: "FAILED", note });
    for (const { id } of [await d.sendUnknown(), await d.send({ amount: LARGE })]) {
      expect(gist(await correct(id))).toBe("409 WRONG_STATE");
    }
    const { id, body } = await d.send();
    expect(gist(await d.operate("acknowledge", id))).toBe("409 WRONG_STATE");
    await correct(id);
    expect((await correct(id)).body).toMatchObject({
      executionStatus: "FAILED",
      contradicted: true,
      trustRecord: body.trustRecord,
      findings: [{ source: "PERSON", foundBy: "store-manager", note }],
    });
  });

  test("opens the breaker at 20 in a row, and a probe's answer closes it", async () => {
    const d = await startScenario(newDatabase);
    Object.assign(d.target, { onRelease: dropAnswer, onProbe: dropAnswer });
    await times(19, () => d.send());
    const last = await d.send();
    const refused = await d.send();
    expect([last, refused].map(gist)).toEqual(["502 EXECUTION_OUTCOME_UNKNOWN UNKNOWN", "503 CONNECTOR_UNAVAILABLE"]);
    expect((await d.agent.execute(last.request)).body.executionStatus).toBe("UNKNOWN");
    expect(d.target.releases).toHaveLength(20);

    d.target.onRelease = d.target.onProbe = () => ({ status: "EXECUTED" });
    await d.operate("probe", last.id);
    expect(gist(await d.agent.execute(refused.request))).toBe("200 EXECUTED");
  });

  test("keeps the breaker open while a target's reads work and its writes fail", async () => {
    const d = await startScenario(newDatabase);
    const paid = await d.send();
    d.target.onRelease = dropAnswer;
    d.target.onProbe = ({ id }) => ({ status: id === paid.id ? "EXECUTED" : "NOT_SEEN" });
    const [unknown] = await times(20, () => d.send());
    for (const { id } of [paid, unknown]) expect((await d.operate("probe", id)).status).toBe(200);
    expect(d.gateway.status.connectors()).toMatchObject([{ available: false }]);
  });

  test("keeps a person's correction when a probe only repeats what they overruled", async () => {
    const d = await startScenario(newDatabase);
    d.target.onProbe = () => ({ status: "EXECUTED" });
    const { id } = await d.send();
    await d.operate("correct", id, { status: "FAILED", note });
    expect((await d.operate("probe", id)).body).toMatchObject({
      executionStatus: "FAILED",
      probe: { status: "EXECUTED" },
    });
  });

  test("records a late answer that comes while its node stops", async () => {
    const d = await startScenario(newDatabase, { connector: { ...NO_PROBE, timeout: "3s" } });
    const { held, open } = gate();
    d.target.onRelease = held;
    const { id } = await d.send();
    const stopped = d.stop();
    await sleep(200);
    open();
    await stopped;
    await d.start();
    expect((await d.agent.read(id)).executionStatus).toBe("EXECUTED");
  });

  test("leaves the breaker's trial to one request that will be sent", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    d.target.onRelease = dropAnswer;
    const [{ request }] = await times(20, () => d.send());
    const { held, open } = gate();
    d.target.onRelease = held;
    await sleep(2_050);
    await d.agent.execute(request);
    await d.send({ target: request.target });

    const answers = [];
    const answered = times(5, async () => answers.push(await d.send()));
    await expect.poll(() => tally(answers)).toEqual({ "503 CONNECTOR_UNAVAILABLE": 4 });
    open();
    await answered;
    expect([answers.at(-1), await d.send()].map(gist)).toEqual(["200 EXECUTED", "200 EXECUTED"]);
  });
});
