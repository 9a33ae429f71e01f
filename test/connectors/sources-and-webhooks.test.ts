import { createHmac } from "node:crypto";
import { describe, expect, it } from "vitest";
import { createSource, createWebhookEndpoint } from "../../src/connectors/index.js";
import { sourceSettings, webhookSettings } from "../../src/connectors/settings.js";
import { HANG, openTransport, standIn } from "./support.js";

describe("a source", () => {
  const question = { action: "shop:refund", target: "order-1", parameters: { amount: 1 } };
  const sourceAt = (url, timeout = "20s") =>
    createSource(sourceSettings.parse({ url, timeout, headers: { "X-Key": "source-key" } }), openTransport());

  it("is asked about the action, the target and the parameters, and nothing else", async () => {
    const target = await standIn({ json: { orderTotal: 5 } });
    expect(await sourceAt(target.url).fetch({ ...question, businessTransactionId: "tx-1" })).toEqual(
      new Map([["orderTotal", { value: 5 }]]),
    );
    expect(target.requests).toMatchObject([
      { method: "POST", body: JSON.stringify(question), headers: { "x-key": "source-key" } },
    ]);
  });

  it("says of each member that evidence could not hold why not", async () => {
    const odd = `"rounded":9007199254740993,"broken":"\\ud800","echo":["source-key"],"long":"${"x".repeat(70_000)}"`;
    const target = await standIn({ body: `{"orderTotal":5,${odd}}` });
    expect(Object.fromEntries(await sourceAt(target.url).fetch(question))).toEqual({
      orderTotal: { value: 5 },
      rounded: { fault: "holds a number that cannot be kept exactly" },
      broken: { fault: "holds NUL or invalid Unicode" },
      echo: { fault: "repeats a credential" },
      long: { fault: "is over 65536 bytes" },
    });
  });

  it.each([
    [{ status: 500, json: {} }, "HTTP 500"],
    [{ json: [] }, "JSON object"],
    [{ body: "source-key" }, "HTTP 200 with a body that is not JSON;"],
    [HANG, "time-out"],
  ])("rejects, naming the cause (%#)", async (answer, cause) => {
    const target = await standIn(answer);
    await expect(sourceAt(target.url, answer === HANG ? "50ms" : "20s").fetch(question)).rejects.toThrow(cause);
  });
});

describe("a webhook", () => {
  const key = Buffer.alloc(32, 7);
  const endpointAt = (url, transport = openTransport()) =>
    createWebhookEndpoint(webhookSettings.parse({ url, secret: `whsec_${key.toString("base64")}` }), transport);

  it("is signed over its id, its time and its body", async () => {
    const target = await standIn({ status: 204 });
    expect(await endpointAt(target.url).deliver("msg_1", '{"a":"₹"}')).toEqual({ status: "DELIVERED" });
    const [{ headers, body }] = target.requests;
    const timestamp = headers["webhook-timestamp"];
    const signature = createHmac("sha256", key).update(`msg_1.${timestamp}.{"a":"₹"}`).digest("base64");
    expect([headers["webhook-id"], headers["webhook-signature"], body]).toEqual([
      "msg_1",
      `v1,${signature}`,
      '{"a":"₹"}',
    ]);
    expect(Math.abs(timestamp - Date.now() / 1000)).toBeLessThan(300);
  });

  it.each([
    ["a 200 of any size", "DELIVERED", { body: Buffer.alloc(5_000_000) }],
    ["410", "GONE", { status: 410 }],
    ["a redirect", "RETRY", { status: 307, headers: { location: "/other" } }],
    ["500", "RETRY", { status: 500 }],
    ["a reset", "RETRY", (_request, response) => void response.socket.resetAndDestroy()],
  ])("answered with %s is %s", async (_name, status, answer) => {
    const target = await standIn(answer);
    expect([(await endpointAt(target.url).deliver("msg_1", "{}")).status, target.requests.length]).toEqual([status, 1]);
  });

  it("that hangs delays no other at the same origin", async () => {
    const target = await standIn(({ url }) => (url === "/slow" ? undefined : { status: 200 }));
    const transport = openTransport();
    const deliveries = ["slow", "fast"].map((path) =>
      endpointAt(`${target.url}/${path}`, transport).deliver("m", "{}"),
    );
    expect(await Promise.race(deliveries)).toEqual({ status: "DELIVERED" });
  });

  it("has an id that follows its URL and shows neither path nor query", () => {
    const ids = ["hidden?t=a", "hidden?t=a", "hidden?t=b"].map((rest) => endpointAt(`http://127.0.0.1/${rest}`).id);
    expect([ids[0] === ids[1], ids[0] === ids[2], /hidden|t=/.test(ids[0])]).toEqual([true, false, false]);
  });
});
