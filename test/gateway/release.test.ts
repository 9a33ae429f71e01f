import { expect, onTestFinished, test } from "vitest";
import { hashOf, verifyDocument } from "../../src/evidence/index.js";
import { freePort } from "../support/postgres.js";
import { startTcpProxy } from "../support/tcp-proxy.js";
import {
  gate,
  gist,
  LARGE,
  NO_PROBE,
  onBothStores,
  refund,
  refundPolicy,
  startScenario,
  tester,
  withLimits,
} from "./scenario.js";

const BUDGET = withLimits({ id: "budget", sum: "parameters.amount", max: 100_000_000 });
const UNKNOWN = "502 EXECUTION_OUTCOME_UNKNOWN UNKNOWN";

onBothStores("what a release leaves behind", (newDatabase, store) => {
  test("the intent is stored before the target hears of it, and the record binds what was sent", async () => {
    const d = await startScenario(newDatabase);
    let during;
    const { id, request, ...answer } = await d.sendAnswered(async ({ id }) => {
      during = await d.intentOf(id);
      return { status: "EXECUTED", providerReference: "rf_1" };
    });
    const { trustRecord } = answer.body;
    const [{ body: sent }] = d.target.releases;

    expect(gist(answer)).toBe("200 EXECUTED");
    expect(during.status.state).toBe("PREPARED");
    expect(during.intent.businessTransactionHash).toBe(hashOf(request));
    expect(sent.transaction).toEqual(request);
    expect(sent.reference).toMatch(/^[0-9a-f]{32}$/);
    expect(trustRecord).toMatchObject({
      transaction: request,
      authorization: sent.authorization,
      intentHash: during.intent.intentHash,
      decision: { rule: "routine" },
      execution: { providerReference: "rf_1", finalizationMode: "INLINE" },
    });
    for (const document of [trustRecord, during.intent, sent.authorization]) {
      expect(verifyDocument(document, d.publicKeys()).errors).toEqual([]);
    }
    expect((await d.agent.get(`/trust-records/${id}`)).body).toEqual(trustRecord);
  });

  test("each situation has its state and status, its share of the limits and its place on the list", async () => {
    const d = await startScenario(newDatabase, { policy: BUDGET, connector: NO_PROBE });
    let usedBefore = 0;
    const situation = async (answer) => {
      const used = (await d.manager.get("/overview")).body.limits[0].usage[0]?.used ?? 0;
      const counted = used - usedBefore;
      usedBefore = used;
      const { state, waitingFor } = await d.agent.read(answer.id);
      return [gist(answer), state, waitingFor, counted, await d.attentionOf(answer.id)].filter(Boolean).join(", ");
    };

    expect(await situation(await d.send({ amount: 9_000_000 }))).toBe("403 POLICY_DENIED NOT_EXECUTED");
    expect(await situation(await d.send({ amount: LARGE }))).toBe("202 PENDING, APPROVAL");
    expect(d.target.releases).toHaveLength(0);
    expect(await situation(await d.send())).toBe("200 EXECUTED, FINALIZED, 78000");
    expect(await situation(await d.sendAnswered({ status: "PENDING" }))).toBe("202 PENDING, FINALIZED, TARGET, 78000");
    const failed = await d.sendAnswered({ status: "FAILED", reason: "Already refunded." });
    expect(await situation(failed)).toBe("424 EXECUTION_FAILED FAILED, FINALIZED");
    expect(failed.body.trustRecord.execution.reason).toBe("Already refunded.");
    expect(await situation(await d.sendUnknown())).toBe(`${UNKNOWN}, ERRORED, 78000, UNKNOWN`);
    let seenInFlight;
    await d.sendAnswered(async ({ id }) => {
      const inFlight = { id, ...(await d.agent.get(`/transactions/${id}`)) };
      seenInFlight = await situation(inFlight);
      return { status: "EXECUTED" };
    });
    expect(seenInFlight).toBe("200 PENDING, PREPARED, TARGET, 78000");

    await d.restart({ connector: { ...NO_PROBE, url: `http://127.0.0.1:${await freePort()}/release` } });
    expect(await situation(await d.send())).toBe("424 NOT_EXECUTED NOT_EXECUTED, NOT_RELEASED");
    expect(d.target.releases).toHaveLength(5);
  });

  test("an answer that proves nothing is unknown, and is never followed by a second request", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const raw =
      (status, text, headers) =>
      ({ response }) =>
        void response.writeHead(status, headers).end(text);
    const answers = [
      raw(409, '{"error":"this key is in progress"}'),
      raw(500, "oops"),
      raw(307, "", { location: "/release" }),
      raw(200, Buffer.from([0xff, 0, 0xfe])),
      raw(200, "[".repeat(100_000)),
      { status: "EXECUTED", businessTransactionId: "another" },
      { status: "NOT_EXECUTED" },
    ];
    for (const answer of answers) {
      const first = await d.sendAnswered(answer);
      expect([first, await d.agent.execute(first.request)].map(gist)).toEqual([UNKNOWN, UNKNOWN]);
      expect((await d.intentOf(first.id)).status).toMatchObject({
        state: "ERRORED",
        failureReason: expect.any(String),
      });
    }
    expect(d.target.releases).toHaveLength(answers.length);
  });

  test("no answer, however large or odd, breaks commit two", async () => {
    const d = await startScenario(newDatabase, { connector: NO_PROBE });
    const deep = JSON.parse(`${'{"a":'.repeat(200)}1${"}".repeat(200)}`);
    for (const odd of [
      { result: { text: "x".repeat(300_000) } },
      { result: { text: "\0\ud800", big: 1e300 }, providerReference: "\0\udc00", reason: "\0" },
      { result: deep },
      { result: [], providerReference: {}, reason: 7 },
    ]) {
      const { id, body } = await d.sendAnswered({ status: "EXECUTED", ...odd });
      expect(["FINALIZED", "ERRORED"]).toContain(body.state);
      expect(await d.agent.read(id)).toEqual(body);
    }
  });

  test("a refusal is signed and has no intent; a rule that throws, or none that matches, denies", async () => {
    const rules = [
      { id: "unverified", when: "!signals.customerVerified", outcome: "deny" },
      { id: "small", when: "parameters.amount < 100", outcome: "allow" },
    ];
    const d = await startScenario(newDatabase, { policy: { ...refundPolicy, rules } });
    const threw = await d.send({ amount: 1 });
    const unmatched = await d.send({ signals: { customerVerified: true } });

    for (const answer of [threw, unmatched]) {
      expect(gist(answer)).toBe("403 POLICY_DENIED NOT_EXECUTED");
      expect(verifyDocument(answer.body.refusal, d.publicKeys()).errors).toEqual([]);
      expect((await d.intentOf(answer.id)).code).toBe("EXECUTION_INTENT_NOT_FOUND");
    }
    expect(threw.body.error).toContain("unverified");
    expect(unmatched.body.refusal.decision.rule).toBeNull();
    expect(d.target.releases).toHaveLength(0);
  });

  test("a signer or a store that fails before release leaves the id unused", async () => {
    const d = await startScenario(newDatabase, { remoteSigner: true });
    for (const [port, fault, code] of [
      ["signer", "down", "SIGNING_UNAVAILABLE"],
      ["signer", "forges", "SIGNING_UNAVAILABLE"],
      ["commitOne", "fails", "EXECUTION_INTENT_UNAVAILABLE"],
    ]) {
      d.faults[port] = fault;
      const refused = await d.send();
      expect(gist(refused)).toBe(`503 ${code}`);
      expect(gist(await d.send({ amount: 9_000_000 }))).toBe(`503 ${code}`);
      expect(refused.body.error).toContain("Nothing was executed");
      expect(d.target.releasesOf(refused.id)).toHaveLength(0);
      delete d.faults[port];
      expect(gist(await d.agent.execute(refused.request))).toBe("200 EXECUTED");
    }
  });

  test("if commit one lands and reports an error, nothing is sent, and the gateway says so by itself", async () => {
    const d = await startScenario(newDatabase, { policy: withLimits({ id: "one", max: 1 }) });
    d.faults.commitOne = "loses-ack";
    const lost = await d.send();
    delete d.faults.commitOne;

    expect(gist(lost)).toBe("503 EXECUTION_INTENT_UNAVAILABLE");
    expect(gist(await d.agent.execute(lost.request))).toBe("424 NOT_EXECUTED NOT_EXECUTED");
    expect(d.target.releases).toHaveLength(0);
    expect(gist(await d.send({ target: lost.request.target }))).toBe("200 EXECUTED");
  });

  test("nothing is sent once the release deadline has passed", async () => {
    const d = await startScenario(newDatabase, { connector: { timeout: "100ms" } });
    d.faults.commitOneDelayMs = 150;
    expect((await d.send()).body).toMatchObject({ code: "NOT_EXECUTED", state: "NOT_RELEASED" });
    expect(d.target.releases).toHaveLength(0);
  });

  test.each([false, true])(
    "an answer that cannot be signed is saved, then repaired (remote: %s)",
    async (remoteSigner) => {
      const d = await startScenario(newDatabase, { remoteSigner });
      const { id, ...answer } = await d.sendAnswered(() => {
        d.faults.signer = "down";
        return { status: "EXECUTED" };
      });
      expect(gist(answer)).toBe("500 EXECUTION_RECORD_INCOMPLETE EXECUTED");
      expect(answer.body.state).toBe("RELEASED");
      expect(await d.attentionOf(id)).toBe("RECORD_MISSING");
      expect(gist(await d.agent.get(`/trust-records/${id}`))).toBe("404 TRUST_RECORD_NOT_FOUND");

      await expect.poll(() => d.logged("signature_deferred").length).toBeGreaterThan(1);
      delete d.faults.signer;
      await d.reaches(id, { state: "FINALIZED", trustRecord: { execution: { finalizationMode: "REPAIRED" } } });
      expect(await d.attentionOf(id)).toBeUndefined();
      expect(d.target.probes).toHaveLength(0);
    },
  );

  test.each(["fails", "loses-ack"])("when commit two %s, the answer is told, logged and held", async (fault) => {
    const d = await startScenario(newDatabase);
    d.faults.commitTwo = fault;
    const { id, request, ...answer } = await d.send();
    expect(gist(answer)).toBe("500 EXECUTION_RECORD_INCOMPLETE EXECUTED");
    expect(answer.body.stored).toBe(false);
    expect(d.logged("execution_answer_not_saved")).toMatchObject([
      { severity: "critical", businessTransactionId: id, executionStatus: "EXECUTED", providerReference: `rf_${id}` },
    ]);

    delete d.faults.commitTwo;
    await expect.poll(() => d.logged("held_write_stored")).toHaveLength(1);
    expect(gist(await d.agent.execute(request))).toBe("200 EXECUTED");
    expect(await d.kindsOf(id)).toEqual(["authorization", "intent", "trust-record"]);
  });

  test("a key that is rotated and revoked while the target works signs no more", async () => {
    const d = await startScenario(newDatabase);
    const { body } = await d.sendAnswered(async () => {
      await d.gateway.keys.rotate(tester);
      await d.gateway.keys.revoke("default", tester);
      return { status: "EXECUTED" };
    });
    expect(body.trustRecord.authorization.keyId).toBe("default");
    expect(body.trustRecord.signature.keyId).toMatch(/^key-/);
  });

  test("a node that is stopping finishes what it has released", async () => {
    const d = await startScenario(newDatabase);
    const { held, open } = gate();
    const answer = d.sendAnswered(held);
    await expect.poll(() => d.target.releases).toHaveLength(1);
    const restarted = d.restart();
    open();
    expect(gist(await answer)).toBe("200 EXECUTED");
    await restarted;
  });

  if (store !== "PostgreSQL") return;

  test("a broken connection to the database loses no answer", async () => {
    const proxy = await startTcpProxy(await newDatabase());
    onTestFinished(() => proxy.close());
    const d = await startScenario(() => proxy.url);
    const answers = [];
    for (let round = 0; round < 5; round++) {
      proxy.dropNextAnswer("COMMIT");
      answers.push(await d.send());
      answers.push(
        await d.sendAnswered(() => {
          proxy.cut();
          return { status: "EXECUTED" };
        }),
      );
    }
    for (const { id, request } of answers) {
      const settled = async () => (await d.agent.execute(request)).body.state;
      await expect.poll(settled).toMatch(/^(FINALIZED|NOT_RELEASED)$/);
      expect(d.target.releasesOf(id)).toHaveLength((await settled()) === "FINALIZED" ? 1 : 0);
    }
    await expect.poll(async () => gist(await d.agent.execute(refund()))).toBe("200 EXECUTED");
  });
});
