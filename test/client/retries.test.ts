import { once } from "node:events";
import { inspect } from "node:util";
import { Agent } from "undici";
import { describe, expect, test, vi } from "vitest";
import { GatewayError, httpStatusOf } from "../../src/api/errors.js";
import * as sdk from "../../src/client/index.js";
import { refund, startDeployment } from "../support/deployment.js";
import { answerWith, clientOf, errorOf, loseAnswer, passOn, startProxy } from "./support.js";

const refuse = (code, headers) => answerWith(httpStatusOf(code), new GatewayError(code, "Not now.").toJSON(), headers);

async function behind(steps, options) {
  const deployment = await startDeployment();
  const proxy = await startProxy(deployment.url, steps);
  return { deployment, proxy, client: clientOf(proxy, deployment.agent, { retries: 2, ...options }) };
}

describe("execute", () => {
  test.each([
    ["a lost answer", loseAnswer],
    ["a proxy's error page", answerWith(502, "<h1>Bad gateway</h1>")],
    ["a proxy's JSON", answerWith(504, { message: "Timed out" })],
    ["a portal's page", answerWith(200, "<h1>Sign in</h1>")],
    ["a success with no status", answerWith(200, {})],
    ["another transaction's answer", answerWith(200, { businessTransactionId: "other", executionStatus: "FAILED" })],
    ["429", refuse("RATE_LIMITED")],
    ["a passing 503", refuse("SIGNING_UNAVAILABLE")],
    ["an internal error", refuse("INTERNAL_ERROR")],
  ])("sends the same bytes again after %s", async (_name, step) => {
    const { deployment, proxy, client } = await behind([step]);
    expect((await client.execute(refund())).executionStatus).toBe("EXECUTED");
    expect(proxy.requests).toEqual([proxy.requests[0], proxy.requests[0]]);
    expect(deployment.target.releases).toHaveLength(1);
  });

  test.each([
    ["every answer is lost", [loseAnswer, loseAnswer, loseAnswer]],
    ["a 503 follows a lost answer", [loseAnswer, refuse("OVERLOADED"), refuse("OVERLOADED")]],
    ["a pause follows a lost answer", [loseAnswer, refuse("PAUSED")]],
    ["a 401 follows a lost answer", [loseAnswer, refuse("UNAUTHENTICATED")]],
  ])("says that the outcome is not known when %s", async (_name, steps) => {
    const { deployment, client } = await behind(steps);
    const request = refund();
    const error = await errorOf(client.execute(request));
    expect(error).toBeInstanceOf(sdk.OutcomeUnknownError);
    expect(error).toMatchObject({ code: "ANSWER_LOST", businessTransactionId: request.businessTransactionId });
    expect(error.message).toMatch(/not known.*same businessTransactionId/);
    expect((await client.execute(request)).executionStatus).toBe("EXECUTED");
    expect(deployment.target.releases).toHaveLength(1);
  });

  test("gives the gateway's own error when no attempt can have acted", async () => {
    const { proxy, client } = await behind(Array(3).fill(refuse("EXECUTION_INTENT_UNAVAILABLE")));
    const error = await errorOf(client.execute(refund()));
    expect(error).toBeInstanceOf(sdk.InternalServerError);
    expect(error.code).toBe("EXECUTION_INTENT_UNAVAILABLE");
    expect(proxy.requests).toHaveLength(3);
  });

  test("tells a pause at once", async () => {
    const { proxy, client } = await behind([refuse("PAUSED")]);
    expect((await errorOf(client.execute(refund()))).code).toBe("PAUSED");
    expect(proxy.requests).toHaveLength(1);
  });

  test("tells a connection that was never made from a lost answer", async () => {
    const { proxy, client } = await behind([]);
    proxy.close();
    const error = await errorOf(client.execute(refund()));
    expect(error).toBeInstanceOf(sdk.NetworkError);
    expect(error.message).toContain("ECONNREFUSED");
  });

  test("takes a time-out or an abort after sending as unknown, and sends nothing once aborted", async () => {
    const controller = new AbortController();
    const { deployment, proxy, client } = await behind([() => controller.abort(), () => {}]);
    const { signal } = controller;
    expect(await errorOf(client.execute(refund(), { signal }))).toBeInstanceOf(sdk.OutcomeUnknownError);
    expect(await errorOf(client.execute(refund(), { signal }))).toBe(signal.reason);
    expect(proxy.requests).toHaveLength(1);
    const impatient = clientOf(proxy, deployment.agent, { retries: 0, timeoutMs: 1_000 });
    expect(await errorOf(impatient.execute(refund()))).toBeInstanceOf(sdk.OutcomeUnknownError);
  });

  test("follows no redirect, and keeps the key out of errors even when a proxy echoes it", async () => {
    const echo = (call) => answerWith(307, call.request.headers.authorization, { location: "/elsewhere" })(call);
    const garble = ({ request }) => request.socket.end(`nonsense ${request.headers.authorization}`);
    const { deployment, proxy, client } = await behind([echo, garble], { retries: 0 });
    const errors = [await errorOf(client.execute(refund())), await errorOf(client.execute(refund()))];
    expect(errors[0].cause.message).toContain("redirect");
    expect(proxy.requests.map(({ url }) => url)).toEqual(["/execute", "/execute"]);
    expect(inspect([errors, client], { depth: null, showHidden: true })).not.toContain(deployment.agent.apiKey);
  });
});

describe("wait", () => {
  test("holds through an outage that is longer than the retries", async () => {
    const { deployment, proxy, client } = await behind([], { retries: 0 });
    const { businessTransactionId: id } = await client.execute(refund({ amount: 780_000 }));
    proxy.steps.push(passOn, answerWith(502, "down"), refuse("OVERLOADED"));
    const waiting = client.wait(id);
    await expect.poll(() => proxy.requests.length).toBe(5);
    expect(proxy.requests.at(-1).url).toBe(`/transactions/${id}?wait=25`);
    await deployment.manager.approve(id);
    expect((await waiting).executionStatus).toBe("EXECUTED");
  });

  test("gives the latest outcome when time runs out, and stops when aborted", async () => {
    const { client } = await behind([]);
    const { businessTransactionId: id } = await client.execute(refund({ amount: 780_000 }));
    expect(await client.wait(id, { timeoutMs: 100 })).toMatchObject({ executionStatus: "PENDING" });
    expect((await errorOf(client.wait(id, { signal: AbortSignal.timeout(100) }))).name).toBe("TimeoutError");
  });
});

describe("what is refused before sending", () => {
  test("values that JSON would change", async () => {
    const { proxy, client } = await behind([]);
    const cycle = {};
    cycle.self = cycle;
    for (const value of [
      NaN,
      -Infinity,
      1n,
      [undefined],
      Array(1),
      new Date(),
      new Map(),
      Buffer.of(1),
      () => {},
      cycle,
    ]) {
      const error = await errorOf(client.execute(refund({ parameters: { value } })));
      expect(error).toBeInstanceOf(sdk.ValidationError);
      expect(error.message).toContain("parameters.value");
    }
    expect(proxy.requests).toEqual([]);
  });

  test("ids that would leave their place in the path", async () => {
    const { proxy, client } = await behind([]);
    for (const id of ["", "..", undefined])
      expect(await errorOf(client.timeline(id))).toBeInstanceOf(sdk.ValidationError);
    expect(await errorOf(client.transaction("../me?x=#"))).toBeInstanceOf(sdk.NotFoundError);
    expect(proxy.requests.map(({ url }) => url)).toEqual(["/transactions/..%2Fme%3Fx%3D%23"]);
  });

  test.each([
    [{ endpoint: undefined }, "COUNTERFOIL_URL"],
    [{ endpoint: "localhost:7800" }, "must be like"],
    [{ endpoint: "http://user:secret@127.0.0.1" }, "no password"],
    [{ apiKey: "secret\r\nx: y" }, "API key"],
    [{ retries: NaN }, "retries"],
    [{ timeoutMs: Infinity }, "timeoutMs"],
  ])("the options %j", (options, cause) => {
    vi.stubEnv("COUNTERFOIL_URL", "");
    const make = () => new sdk.CounterfoilClient({ endpoint: "http://127.0.0.1", ...options });
    expect(make).toThrow(cause);
    expect(make).not.toThrow("secret");
  });
});

test("a gateway may lie under a path, and be reached through the caller's dispatcher", async () => {
  const proxy = await startProxy("", [answerWith(200, { status: "UP" })]);
  const dispatcher = new Agent();
  const connected = once(dispatcher, "connect");
  expect(await new sdk.CounterfoilClient({ endpoint: `${proxy.url}/gateway/`, dispatcher }).health()).toEqual({
    status: "UP",
  });
  expect(String((await connected)[0])).toContain(proxy.url);
  expect(proxy.requests).toMatchObject([{ url: "/gateway/health" }]);
});
