import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { needs, vectorsFolder } from "../support/needs.ts";
import { fromNow, gatewayKey, gist, newKey, openReceiver, probeOf, releaseOf, serveKeys } from "./gateway-double.ts";

const stranger = newKey();

describe("a release", () => {
  // Each case also has every fault that is checked after its own.
  const faults = [
    ["401 UNSUPPORTED_VERSION", { version: 2 }],
    ["401 INVALID_SIGNATURE", {}],
    ["401 EXPIRED", { expiresAt: fromNow(-1000) }],
    ["401 LIFETIME_TOO_LONG", { authorizedAt: fromNow(-3_600_000) }],
    ["403 CONTENT_MISMATCH", { businessTransactionHash: "0".repeat(64) }],
    ["403 CAPABILITY_MISMATCH", { grantedCapability: "shop:read" }],
  ];

  test.each(faults.map(([refusal], index) => [refusal, index]))(
    "is refused %s, in order, using up nothing",
    async (refusal, index) => {
      const receiver = await openReceiver();
      const sound = releaseOf();
      const payload = Object.assign(
        { nonce: sound.authorization.payload.nonce },
        ...faults.slice(index).map((fault) => fault[1]),
      );
      expect(
        await gist(receiver.release(releaseOf(sound.transaction, payload, index < 2 ? stranger : gatewayKey))),
      ).toBe(refusal);
      expect(receiver.runs).toEqual([]);
      expect(await gist(receiver.release(sound))).toBe("200 EXECUTED");
    },
  );

  test.each(["shop:delete", "constructor"])("of %s, which the service does not have, is refused", async (action) => {
    const receiver = await openReceiver();
    expect(await gist(receiver.release(releaseOf({ action })))).toBe("403 CAPABILITY_MISMATCH");
  });

  test("with a member added anywhere under the signature is refused", async () => {
    const receiver = await openReceiver();
    const places = [
      (r) => r.transaction,
      (r) => r.transaction.parameters,
      (r) => r.authorization,
      (r) => r.authorization.payload,
    ];
    for (const place of places) {
      const release = releaseOf();
      place(release).approved = true;
      expect(await gist(receiver.release(release))).toMatch(/^40[013] [A-Z_]+$/);
    }
    expect(receiver.runs).toEqual([]);
  });

  test("that is malformed gets 400", async () => {
    const receiver = await openReceiver();
    const { transaction, authorization } = releaseOf();
    const deep = JSON.parse(`${"[".repeat(100_000)}${"]".repeat(100_000)}`);
    const withParameters = (parameters) => ({ authorization, transaction: { ...transaction, parameters } });
    const odd = [[], { text: "\ud800" }, { amount: Infinity }].map(withParameters);
    for (const body of [undefined, null, "text", [], {}, { transaction }, { authorization }, ...odd]) {
      expect(await gist(receiver.release(body))).toBe("400 INVALID_REQUEST");
      expect(await gist(receiver.probe(body))).toBe("400 INVALID_REQUEST");
    }
    expect(await gist(receiver.release(withParameters({ deep })))).toMatch(/^40/);
  });
});

test("a probe fences nothing without the id's own authorization, or at the wrong service", async () => {
  const receiver = await openReceiver();
  const release = releaseOf();
  const probeWith = ({ authorization }) => gist(receiver.probe({ ...probeOf(release), authorization }));
  expect(await probeWith(releaseOf(release.transaction, {}, stranger))).toBe("401 INVALID_SIGNATURE");
  expect(await probeWith(releaseOf())).toBe("403 CONTENT_MISMATCH");
  expect(await probeWith(releaseOf({ ...release.transaction, action: "crm:update" }))).toBe("403 CAPABILITY_MISMATCH");
  expect(await gist(receiver.release(release))).toBe("200 EXECUTED");
});

describe.runIf(needs("Parmana's authorization", "the outside vectors", vectorsFolder))(
  "Parmana's authorization",
  () => {
    test("is accepted in its time, and probed after it", async () => {
      const read = (name) => readFileSync(join(vectorsFolder, "parmana", name), "utf8");
      const authorization = JSON.parse(read("authorization.json"));
      const release = { authorization, transaction: JSON.parse(read("authorization.transaction.json")) };
      const actions = { "paytm:refund": () => ({ status: "EXECUTED" }) };
      const receiver = await openReceiver({ keys: { pem: read("authorization.public.pem") }, actions });

      onTestFinished(() => void vi.useRealTimers());
      vi.setSystemTime(authorization.payload.authorizedAt);
      expect(await gist(receiver.release(release))).toBe("200 EXECUTED");
      vi.setSystemTime(authorization.payload.expiresAt);
      expect(await gist(receiver.release(release))).toBe("401 EXPIRED");
      expect(await gist(receiver.probe(probeOf(release)))).toBe("200 EXECUTED");
    });
  },
);

describe("keys", () => {
  const signedBy = (key) => releaseOf({}, {}, key);

  test("may be several PEMs, as an editor saves them", async () => {
    const tenant = newKey("acme");
    const receiver = await openReceiver({
      keys: { pem: [gatewayKey.pem, `\ufeff${tenant.pem.replaceAll("\n", "\r\n")}`] },
    });
    for (const key of [gatewayKey, tenant]) expect(await gist(receiver.release(signedBy(key)))).toBe("200 EXECUTED");
  });

  test("from a JWKS are fetched once, and a key made a moment later is found", async () => {
    const jwks = await serveKeys(gatewayKey, { jwk: { kty: "RSA", kid: "other" } });
    const receiver = await openReceiver({ keys: { jwksUrl: jwks.url } });
    await Promise.all([1, 2, 3].map(() => receiver.release(releaseOf())));
    await receiver.release(releaseOf());
    expect([receiver.runs.length, jwks.fetches]).toEqual([4, 1]);

    const rotated = newKey("rotated");
    jwks.keys.push(rotated.jwk);
    expect(await gist(receiver.release(signedBy(rotated)))).toBe("200 EXECUTED");
  });

  test("that nobody knows share one fetch", async () => {
    const jwks = await serveKeys(gatewayKey);
    const receiver = await openReceiver({ keys: { jwksUrl: () => jwks.url } });
    const flood = Array.from({ length: 200 }, (_, n) =>
      gist(receiver.release(signedBy({ ...stranger, keyId: `key-${n}` }))),
    );
    expect(new Set(await Promise.all(flood))).toEqual(new Set(["401 INVALID_SIGNATURE"]));
    expect(jwks.fetches).toBe(1);
  });

  test("are fetched again after a failure, even if onError throws", async () => {
    const printed = vi.spyOn(console, "error").mockImplementation(() => {});
    onTestFinished(() => printed.mockRestore());
    const jwks = Object.assign(await serveKeys(gatewayKey), { up: false });
    const receiver = await openReceiver({ keys: { jwksUrl: jwks.url }, onError: () => expect.unreachable() });
    expect(await gist(receiver.release(releaseOf()))).toBe("503 KEYS_UNAVAILABLE");
    expect(printed).toHaveBeenCalledOnce();
    jwks.up = true;
    expect(await gist(receiver.release(releaseOf()))).toBe("200 EXECUTED");
  });

  test("drop out once revoked, and are not trusted past their age while the JWKS is down", async () => {
    const jwks = await serveKeys(gatewayKey);
    const receiver = await openReceiver({ keys: { jwksUrl: jwks.url, maxAgeMs: 50 } });
    const attempt = () => gist(receiver.release(releaseOf()));
    expect(await attempt()).toBe("200 EXECUTED");
    jwks.up = false;
    await expect.poll(attempt).toBe("503 KEYS_UNAVAILABLE");
    expect(receiver.errors[0].cause.message).toContain("HTTP 503");
    Object.assign(jwks, { up: true, keys: [] });
    await expect.poll(attempt).toBe("401 INVALID_SIGNATURE");
  });
});

test.each([
  [{ keys: undefined }, "keys must be"],
  [{ keys: { pem: "gateway.pem" } }, "text of a public key"],
  [{ keys: { pem: gatewayKey.privateKey.export({ type: "pkcs8", format: "pem" }) } }, "text of a public key"],
  [{ keys: { jwksUrl: "http://gateway.invalid/.well-known/jwks.json" } }, "allowHttp"],
  [{ database: ":memory:" }, "outlives a restart"],
  [{ actions: ["shop:refund"] }, "each action its handler"],
  [{ leaseMs: "30s" }, "leaseMs must be a whole number"],
])("unsafe options stop the start (%#)", async (options, complaint) => {
  await expect(openReceiver(options)).rejects.toThrow(complaint);
});
