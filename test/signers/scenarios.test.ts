/** The four paths of an intent, with each signer on a real PostgreSQL. */
import { expect, test } from "vitest";
import { verifyDocument } from "../../src/evidence/index.ts";
import { onPostgres, refund, startDeployment } from "../support/deployment.ts";
import { query } from "../support/postgres.ts";
import { dropAnswer } from "../support/target.ts";
import { expectCleanAudit, withEachSigner } from "./deployed.ts";

/** Makes the database refuse such rows until the returned function is called. */
async function refuseEntries(database, condition) {
  const [{ schema }] = await query(database, "SELECT schemaname AS schema FROM pg_tables WHERE tablename = 'entries'");
  await query(database, `ALTER TABLE ${schema}.entries ADD CONSTRAINT fault CHECK (NOT (${condition})) NOT VALID`);
  return () => query(database, `ALTER TABLE ${schema}.entries DROP CONSTRAINT fault`);
}

onPostgres("An intent's paths", (newDatabase) =>
  withEachSigner((newSigner) =>
    test.each([
      ["a small refund", "Damaged"],
      ["300 kB of parameters", "₹".repeat(100_000)],
    ])("normal, record fails, intent not stored, and resolve, with %s", async (_, reason) => {
      const database = await newDatabase();
      const { signer } = await newSigner();
      const signing = { down: false };
      const adapt = (ports) => {
        const sign = (...args) => (signing.down ? Promise.reject(new Error("down")) : ports.signer.sign(...args));
        return { ...ports, signer: { ...ports.signer, sign } };
      };
      const deployment = await startDeployment({ database, config: { signer }, adapt });
      const newRefund = () => {
        const request = refund({ parameters: { amount: 500, currency: "INR", reason } });
        return {
          request,
          id: request.businessTransactionId,
          path: `/execution-intents/${request.businessTransactionId}`,
        };
      };

      for (const scenario of [normal, recordFails, intentIsNotStored, personResolves]) {
        const subject = newRefund();
        await scenario({ ...deployment, ...subject, database, signing });
        expect(deployment.target.releasesOf(subject.id)).toMatchObject([
          { body: { transaction: { parameters: { reason } } } },
        ]);
      }
      await expectCleanAudit(deployment);
    }),
  ),
);

function expectGenuine(document, publicKeys) {
  expect(verifyDocument(document, publicKeys())).toMatchObject({ valid: true, errors: [] });
}

async function normal({ agent, manager, request, path, publicKeys }) {
  const { status, body } = await agent.execute(request);
  expect([status, body.executionStatus]).toEqual([200, "EXECUTED"]);
  const view = (await manager.get(path)).body;
  expect(view.status).toMatchObject({ state: "FINALIZED", finalizationMode: "INLINE" });
  for (const document of [view.intent, body.trustRecord]) expectGenuine(document, publicKeys);
}

async function recordFails({ agent, manager, target, request, id, path, publicKeys, signing }) {
  target.onRelease = () => {
    signing.down = true;
    return { status: "EXECUTED" };
  };
  const { status, body } = await agent.execute(request);
  expect([status, body.code, body.executionStatus]).toEqual([500, "EXECUTION_RECORD_INCOMPLETE", "EXECUTED"]);
  const { intents } = (await manager.get("/execution-intents/unfinalized")).body;
  expect(intents).toMatchObject([{ intent: { businessTransactionId: id }, status: { state: "RELEASED" } }]);
  expect((await agent.get("/execution-intents/unfinalized")).status).toBe(403);

  signing.down = false;
  target.onRelease = () => ({ status: "EXECUTED" });
  // The sweeper may get there first, with the same result.
  const repaired = (await manager.post(`${path}/finalize`)).body;
  expect(repaired.status).toMatchObject({ state: "FINALIZED", finalizationMode: "REPAIRED" });
  expect((await manager.post(`${path}/finalize`)).body.outcome).toBe("ALREADY_FINALIZED");
  expectGenuine(repaired.trustRecord, publicKeys);
  expectGenuine((await agent.get(`/receipts/${id}`)).body, publicKeys);
}

async function intentIsNotStored({ agent, manager, target, request, id, path, database }) {
  const mend = await refuseEntries(database, "kind = 'intent'");
  const { status, body } = await agent.execute(request);
  expect([status, body.code]).toEqual([503, "EXECUTION_INTENT_UNAVAILABLE"]);
  expect(target.releasesOf(id)).toEqual([]);
  expect((await manager.get(path)).status).toBe(404);

  await mend();
  expect((await agent.execute(request)).status).toBe(200);
}

async function personResolves({ agent, manager, target, request, id, path, publicKeys }) {
  target.onRelease = dropAnswer;
  expect((await agent.execute(request)).body).toMatchObject({ code: "EXECUTION_OUTCOME_UNKNOWN", state: "ERRORED" });
  const found = { resolution: "EXECUTED", note: "The shop's ledger has it." };
  expect((await manager.post(`${path}/finalize`)).status).toBe(409);
  expect((await manager.post(`${path}/resolve`, { resolution: "EXECUTED" })).status).toBe(400);
  expect((await agent.post(`${path}/resolve`, found)).status).toBe(403);

  expect((await manager.post(`${path}/resolve`, found)).body.status).toMatchObject({
    state: "RESOLVED",
    resolvedBy: manager.name,
  });
  expectGenuine((await agent.read(id)).resolution, publicKeys);
}
