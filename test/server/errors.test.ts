import { errorCodes } from "fastify";
import { expect, test } from "vitest";
import { UnfitDatabase } from "../../src/gateway/ports/unfit-database.js";
import { publicErrorOf } from "../../src/server/errors.js";
import { startScenario } from "../gateway/scenario.js";

test("a body that is too large is told the limit of its own route", () => {
  expect(publicErrorOf(new errorCodes.FST_ERR_CTP_BODY_TOO_LARGE(), 32_768).toJSON()).toMatchObject({
    code: "REQUEST_TOO_LARGE",
    error: expect.stringContaining("at most 32768 bytes"),
  });
});

test("/ready gives anyone the reason, and only the log its cause, once", async () => {
  let failure;
  const check = async () => failure && Promise.reject(failure);
  const d = await startScenario(undefined, { adapt: (ports) => ({ ...ports, store: { ...ports.store, check } }) });
  const reason = async () => (await d.http("GET", "/ready")).body.reason;

  failure = new Error('password authentication failed for user "payments"');
  expect([await reason(), await reason()]).toEqual(Array(2).fill("The database cannot be reached or read."));
  failure = new UnfitDatabase("The database lacks migration 002-next.");
  expect(await reason()).toBe(failure.message);
  failure = undefined;
  d.faults.signer = "down";
  expect(await reason()).toBe("The signer cannot sign.");
  expect(d.logged("node_not_ready").map((line) => line.reason)).toEqual([
    expect.stringContaining('user "payments"'),
    expect.stringContaining("002-next"),
    "the signer is down",
  ]);
});

test("OpenAPI names every member of a receipt and of an error", async () => {
  const d = await startScenario();
  const { responses } = (await d.http("GET", "/openapi.json")).body.paths["/receipts/{id}"].get;
  for (const [response, id] of [
    [responses[200], (await d.send()).id],
    [responses.default, "absent"],
  ]) {
    const { body } = await d.agent.get(`/receipts/${id}`);
    const { properties } = response.content["application/json"].schema;
    expect(Object.keys(properties)).toEqual(expect.arrayContaining(Object.keys(body)));
  }
});
