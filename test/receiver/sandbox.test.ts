import { expect, onTestFinished, test } from "vitest";
import { startSandbox } from "../../src/sandbox/index.ts";
import { gatewayKey, gist, post, probeOf, releaseOf, temporaryFolder } from "./gateway-double.ts";

async function open(dir = temporaryFolder()) {
  const sandbox = await startSandbox({ dir, keys: { pem: gatewayKey.pem }, orders: { "order-1": 800 } });
  onTestFinished(sandbox.close);
  return {
    ...sandbox,
    release: (release) => gist(post(sandbox.releaseUrl, release)),
    probe: (release) => gist(post(sandbox.probeUrl, probeOf(release))),
  };
}

test("refunds an order up to the total that it reports, and counts every request", async () => {
  const sandbox = await open();
  const totalOf = async (target) =>
    (await post(sandbox.factsUrl, { action: "shop:refund", target, parameters: {} })).body;
  expect([await totalOf("order-1"), await totalOf("constructor")]).toEqual([
    { orderTotal: 800 },
    { orderTotal: 10_000_000 },
  ]);

  const refund = releaseOf();
  expect(await sandbox.release(refund)).toBe("200 EXECUTED");
  expect(await sandbox.release(refund)).toBe("409 REPLAYED");
  expect(await sandbox.release(releaseOf())).toBe("200 FAILED");
  expect(await sandbox.release(releaseOf({ parameters: { amount: -1, currency: "INR" } }))).toBe("200 FAILED");
  expect(sandbox.ledger()).toMatchObject([{ orderId: "order-1", amount: 500, currency: "INR" }]);
  expect(sandbox.requests().filter(({ kind }) => kind === "release")).toHaveLength(4);
});

test("pays and then loses one answer, which a probe recovers, also after a restart", async () => {
  const dir = temporaryFolder();
  const sandbox = await open(dir);
  const refund = releaseOf();
  sandbox.loseNextAnswer();
  await expect(sandbox.release(refund)).rejects.toThrow("fetch failed");
  expect(await sandbox.release(releaseOf({ target: "order-2" }))).toBe("200 EXECUTED");
  await sandbox.close();

  const restarted = await open(dir);
  expect(await restarted.probe(refund)).toBe("200 EXECUTED");
  expect(restarted.ledger()).toHaveLength(2);
});

test("leaves one order's probes unanswered until told", async () => {
  const sandbox = await open();
  const [refund, other] = [releaseOf(), releaseOf({ target: "order-2" })];
  const loss = sandbox.loseNextAnswer({ orderId: "order-1", holdProbes: true });
  expect(await sandbox.release(other)).toBe("200 EXECUTED");
  await expect(sandbox.release(refund)).rejects.toThrow("fetch failed");
  await expect(sandbox.probe(refund)).rejects.toThrow("fetch failed");
  expect(await sandbox.probe(other)).toBe("200 EXECUTED");
  loss.answerProbes();
  expect(await sandbox.probe(refund)).toBe("200 EXECUTED");
});
