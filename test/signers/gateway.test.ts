import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { signerSettings } from "../../src/signers/settings.ts";
import { temporaryFolder } from "../receiver/gateway-double.ts";
import { refund, startDeployment, tester } from "../support/deployment.ts";
import { blocksOf } from "../support/docs.js";
import { open } from "./contract.ts";
import { auditOf, expectCleanAudit, kmsForTest, withEachSigner } from "./deployed.ts";

async function keyIdUsedFor(caller) {
  const { body } = await caller.execute(refund());
  expect(body.trustRecord?.authorization.keyId, body.error).toMatch(/./);
  expect(body.trustRecord.authorization.keyId).toBe(body.trustRecord.signature.keyId);
  return body.trustRecord.signature.keyId;
}

describe("a remote signer", () => {
  test.each(["down", "silent", "impostor"])("that is %s releases nothing, and the id stays free", async (mode) => {
    const kms = await kmsForTest();
    const { agent, target } = await startDeployment({ config: { signer: { ...kms.settings(), timeout: "2s" } } });
    const request = refund();
    kms.mode = mode;
    const { status, body } = await agent.execute(request);
    expect([status, body.code, body.executionStatus]).toEqual([503, "SIGNING_UNAVAILABLE", undefined]);
    expect(target.releases).toEqual([]);

    kms.mode = "up";
    expect((await agent.execute(request)).status).toBe(200);
  });

  test("that turns impostor after the release gets no signature stored, and the record follows by itself", async () => {
    const kms = await kmsForTest();
    const deployment = await startDeployment({ config: { signer: kms.settings() } });
    const request = refund();
    deployment.target.onRelease = () => {
      kms.mode = "impostor";
      return { status: "EXECUTED" };
    };
    const { body } = await deployment.agent.execute(request);
    expect([body.code, body.executionStatus, body.trustRecord]).toEqual([
      "EXECUTION_RECORD_INCOMPLETE",
      "EXECUTED",
      undefined,
    ]);

    kms.mode = "up";
    await expect.poll(async () => (await deployment.agent.read(request.businessTransactionId)).state).toBe("FINALIZED");
    await expectCleanAudit(deployment);
  });

  test("is waited for twice: the authorization beside the intent, and then the record", async () => {
    const kms = await kmsForTest();
    const { agent } = await startDeployment({ config: { signer: { ...kms.settings(), timeout: "30s" } } });
    // Checkpoints are signed in the background. Everything else is held, and let go a round at a time.
    const held = [];
    kms.beforeAnswer = ({ message }) =>
      message.toString().startsWith("refunds.example.com\n") || new Promise((resolve) => held.push(resolve));
    const answer = agent.execute(refund());
    for (const signatures of [2, 1]) {
      await expect.poll(() => held.length).toBe(signatures);
      for (const resolve of held.splice(0)) resolve();
    }
    expect((await answer).status).toBe(200);
    expect(held).toEqual([]);
  });

  test("whose alias is pointed elsewhere goes on with its key until a rotation", async () => {
    const kms = await kmsForTest();
    const deployment = await startDeployment({ config: { signer: kms.settings() } });
    await expect(deployment.gateway.keys.rotate(tester)).rejects.toThrow("Point it at a new key first");
    kms.createKey();
    await deployment.restart();
    expect(await keyIdUsedFor(deployment.agent)).toBe("default");
    await expectCleanAudit(deployment);
  });
});

withEachSigner((newSigner) => {
  test("after a rotation and a revocation, the first key alone audits the whole history", async () => {
    const { signer, prepareRotation } = await newSigner();
    const deployment = await startDeployment({ config: { signer } });
    expect(await keyIdUsedFor(deployment.agent)).toBe("default");
    await expect(deployment.gateway.keys.revoke("default", tester)).rejects.toThrow("Rotate first");

    prepareRotation?.();
    const { keyId } = await deployment.gateway.keys.rotate(tester);
    const published = async () =>
      (await deployment.http("GET", "/.well-known/jwks.json")).body.keys.map(({ kid }) => kid);
    expect(await published()).toEqual(["default", keyId]);
    await deployment.gateway.keys.revoke("default", tester);
    expect(await published()).toEqual([keyId]);
    await deployment.restart();
    expect(await keyIdUsedFor(deployment.agent)).toBe(keyId);
    await expectCleanAudit(deployment);
  });

  test("a tenant signs with its own key, and others fall back to the deployment's", async () => {
    const { signer, prepareRotation } = await newSigner();
    const deployment = await startDeployment({ config: { tenants: { acme: { signer }, globex: {} } } });
    const agentOf = (tenant) => deployment.addCaller(`${tenant}-agent`, { tenant, actions: ["shop:refund"] });
    const [acme, globex] = [await agentOf("acme"), await agentOf("globex")];
    const own = deployment.gateway.keys.list().find(({ tenant }) => tenant === "acme");
    expect([await keyIdUsedFor(acme), await keyIdUsedFor(globex)]).toEqual([own.keyId, "default"]);

    prepareRotation?.();
    const next = await deployment.gateway.keys.rotate(tester, { tenant: "acme" });
    expect([await keyIdUsedFor(acme), await keyIdUsedFor(globex)]).toEqual([next.keyId, "default"]);
    await expectCleanAudit(deployment);
  });

  test("a deployment moves here from local keys, with the old key vouching for the new", async () => {
    const previous = { type: "local", dir: temporaryFolder() };
    const deployment = await startDeployment({ config: { signer: previous } });
    await keyIdUsedFor(deployment.agent);
    await deployment.restart({ config: { signer: (await newSigner()).signer } });
    expect((await deployment.agent.execute(refund())).body.code).toBe("SIGNING_UNAVAILABLE");

    const { keyId } = await deployment.gateway.keys.rotate(tester, { previousSigner: await open(previous) });
    expect(await keyIdUsedFor(deployment.agent)).toBe(keyId);
    await expectCleanAudit(deployment);
  });
});

test("after a lost key the deployment goes on, and an audit needs the new key too", async () => {
  const dir = temporaryFolder();
  const deployment = await startDeployment({ config: { signer: { type: "local", dir } } });
  await keyIdUsedFor(deployment.agent);
  await deployment.stop();
  rmSync(join(dir, "default.pem"));
  await deployment.start();
  await expect(deployment.gateway.keys.rotate(tester)).rejects.toThrow();

  const { keyId } = await deployment.gateway.keys.rotate(tester, { lost: true });
  expect(await keyIdUsedFor(deployment.agent)).toBe(keyId);
  expect((await auditOf(deployment, { default: deployment.publicKeys().default })).valid).toBe(false);
  await expectCleanAudit(deployment, deployment.publicKeys());
});

test("the page's settings are valid", () => {
  const configs = blocksOf("keys.md", "yaml").map((block) => parse(block));
  const types = configs.map((config) => signerSettings.parse(config.signer ?? config.tenants.acme.signer).type);
  expect(types).toEqual(["local", "aws-kms", "vault", "local"]);
});
