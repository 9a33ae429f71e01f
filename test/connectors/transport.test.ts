import dns from "node:dns";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { MAX_RESPONSE_BYTES } from "../../src/connectors/transport.js";
import { findProgram, needs } from "../support/needs.js";
import { HANG, listen, openTransport, PATIENT, selfSignedPem, standIn } from "./support.js";

const post = (origin, more = {}) => ({ method: "POST", origin, path: "/pay", headers: {}, body: "{}", ...more });
const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const OK = { json: {} };

/** A raw server that counts the bytes it reads. */
async function byteCounter(onSocket = (_socket) => {}, scheme = "http") {
  const seen = { bytes: 0, closed: 0 };
  const server = createServer((socket) => {
    socket.on("data", (data) => (seen.bytes += data.length)).on("close", () => seen.closed++);
    onSocket(socket);
  });
  return { seen, ...(await listen(server, scheme)) };
}

describe("a request is not sent when", () => {
  const notSent = (cause) => ({ kind: "not-sent", reason: expect.stringContaining(cause) });

  it("the port is closed", async () => {
    const server = createServer();
    const { url } = await listen(server);
    await once(server.close(), "close");
    expect(await openTransport().send(post(url), PATIENT)).toEqual(
      notSent("the connection was refused (ECONNREFUSED)"),
    );
  });

  it("the name does not resolve", async () => {
    const { url } = await standIn(OK);
    const lookup = vi.spyOn(dns, "lookup").mockImplementation((_name, _options, done) => {
      process.nextTick(done, Object.assign(new Error("no such name"), { code: "ENOTFOUND" }));
    });
    onTestFinished(() => lookup.mockRestore());
    const exchange = await openTransport().send(post(url.replace("127.0.0.1", "localhost")), PATIENT);
    expect(exchange).toEqual(notSent("ENOTFOUND"));
  });

  it("it is still connecting at the deadline, even if the connection could then be made", async () => {
    const target = await standIn(OK);
    let resolveName = () => {};
    const lookup = vi.spyOn(dns, "lookup").mockImplementation((_name, _options, done) => {
      resolveName = () => done(null, [{ address: "127.0.0.1", family: 4 }]);
    });
    onTestFinished(() => lookup.mockRestore());
    const transport = openTransport();
    const exchange = await transport.send(post(target.url.replace("127.0.0.1", "localhost")), { timeoutMs: 20 });
    expect(exchange).toEqual(notSent("time-out"));
    resolveName();
    await transport.send(post(target.url, { path: "/next" }), PATIENT);
    expect(target.requests.map(({ url }) => url)).toEqual(["/next"]);
  });

  it("the TLS handshake stalls, and the socket is then closed", async () => {
    const { url, seen } = await byteCounter(undefined, "https");
    expect(await openTransport().send(post(url), { timeoutMs: 400, listenLate: true })).toEqual(notSent("time-out"));
    await expect.poll(() => seen.closed).toBe(1);
  });

  it("the connection is reset during the TLS handshake", async () => {
    const { url } = await byteCounter((socket) => socket.once("data", () => socket.resetAndDestroy()), "https");
    expect(await openTransport().send(post(url), PATIENT)).toEqual(notSent("ECONNRESET"));
  });

  it.runIf(needs("untrusted certificate", "openssl", findProgram("openssl")))(
    "the certificate is untrusted",
    async () => {
      const { url, requests } = await standIn(OK, selfSignedPem());
      expect(await openTransport().send(post(url), PATIENT)).toEqual(notSent("DEPTH_ZERO_SELF_SIGNED_CERT"));
      expect(requests).toEqual([]);
    },
  );

  it.each([
    ["objects", () => "The deadline passed.", "The deadline passed."],
    ["throws", () => JSON.parse("{"), "SyntaxError"],
  ])("the last hook %s, and the server reads no byte", async (_name, objection, cause) => {
    const { url, seen } = await byteCounter();
    expect(await openTransport().send(post(url), { ...PATIENT, objection })).toEqual(notSent(cause));
    await expect.poll(() => seen.closed).toBe(1);
    expect(seen.bytes).toBe(0);
  });

  it("a header is malformed, and the reason does not quote it", async () => {
    const target = await standIn(OK);
    const exchange = await openTransport().send(post(target.url, { headers: { key: "se\r\ncret" } }), PATIENT);
    expect(exchange).toEqual(notSent("UND_ERR_INVALID_ARG"));
    expect(target.requests).toEqual([]);
  });

  it("the transport is closed", async () => {
    const target = await standIn(OK);
    const transport = openTransport();
    const connecting = transport.send(post(target.url), PATIENT);
    await transport.close();
    expect(await connecting).toEqual(notSent("stopping"));
    expect(await transport.send(post(target.url), PATIENT)).toEqual(notSent("stopping"));
    expect(target.requests).toEqual([]);
  });
});

describe.each(["POST", "PUT", "GET"])("a %s goes out once", (method) => {
  const faults = {
    resets: (response) => response.socket.resetAndDestroy(),
    closes: (response) => response.socket.end(),
    "answers with garbage": (response) => response.socket.end("\0\xff nonsense\r\n\r\n"),
    "cuts its body short": (response) => response.socket.end("HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{}"),
    "switches protocols": (response) =>
      response.socket.write("HTTP/1.1 101 X\r\nconnection: upgrade\r\nupgrade: x\r\n\r\n"),
    "sends endless headers": (response) => response.writeHead(200, { filler: "x".repeat(100_000) }).end(),
  };
  const request = (url) => post(url, { method, body: method === "GET" ? undefined : "{}" });

  it.each(Object.keys(faults))("when the server reads it and %s, on a new or a used connection", async (fault) => {
    const target = await standIn((_request, response) =>
      target.requests.length === 2 ? OK : void faults[fault](response),
    );
    const transport = openTransport();
    for (const kind of ["unanswered", "answered", "unanswered"]) {
      expect((await transport.send(request(target.url), PATIENT)).kind).toBe(kind);
    }
    expect(target.requests).toHaveLength(3);
  });

  it.each([301, 307, 308, 421, 429, 503])("when the answer is %i", async (status) => {
    const target = await standIn({ status, headers: { location: "/elsewhere", "retry-after": "0" }, body: "" });
    expect(await openTransport().send(request(target.url), PATIENT)).toMatchObject({ response: { status } });
    expect(target.requests).toHaveLength(1);
  });
});

describe("after a time-out", () => {
  const impatient = { timeoutMs: 500, listenLate: true };

  it("a late answer is passed on", async () => {
    const held = [];
    const target = await standIn((_request, response) => void held.push(response));
    const { kind, late } = await openTransport().send(post(target.url), impatient);
    expect(kind).toBe("unanswered");
    await expect.poll(() => held.length).toBe(1);
    held[0].end("done");
    expect(String((await late).body)).toBe("done");
    expect(target.requests).toHaveLength(1);
  });

  it("a body that drips does not extend the deadline, and the wait for it ends", async () => {
    const target = await standIn((_request, response) => {
      const drip = setInterval(() => response.write("x"), 10);
      response.on("close", () => clearInterval(drip));
    });
    const { late } = await openTransport({ waitMs: 50, maxConnections: 1 }).send(post(target.url), impatient);
    await expect(late).resolves.toBeUndefined();
    await expect.poll(() => [...target.sockets].map((socket) => socket.destroyed)).toEqual([true]);
  });

  it("only so many lines stay open, and close() ends them", async () => {
    const target = await standIn(HANG);
    const transport = openTransport({ waitMs: 600_000, maxConnections: 2 });
    const exchanges = await Promise.all([1, 2, 3].map(() => transport.send(post(target.url), impatient)));
    const lates = exchanges.flatMap(({ late }) => late ?? []);
    expect(lates).toHaveLength(2);
    await transport.close();
    expect(await Promise.all(lates)).toEqual([undefined, undefined]);
  });
});

describe("connections", () => {
  it("are reused while they are fresh", async () => {
    const target = await standIn(OK);
    const transport = openTransport();
    for (let i = 0; i < 20; i++) await transport.send(post(target.url), PATIENT);
    expect(target.sockets.size).toBeLessThan(5);
  });

  it("are closed once idle", async () => {
    const target = await standIn(OK);
    await openTransport().send(post(target.url), PATIENT);
    await expect.poll(() => [...target.sockets][0].destroyed).toBe(true);
  });

  it.each(["while the answer lay unread", "between two requests", "after one was chosen"])(
    "are not reused when the process stalled %s",
    async (when) => {
      const target = await standIn((_request, response) => {
        response.end("{}", () => when.includes("unread") && target.requests.length === 1 && stall(1050));
      });
      const transport = openTransport();
      const objection = vi.fn();
      await transport.send(post(target.url), PATIENT);
      if (when.includes("between")) stall(1050);
      const second = transport.send(post(target.url), { ...PATIENT, objection });
      if (when.includes("chosen")) stall(1050);
      expect((await second).kind).toBe("answered");
      expect([target.sockets.size, target.requests.length, objection.mock.calls.length]).toEqual([2, 2, 1]);
    },
  );

  it("that the server closed while they were idle cost no request", async () => {
    const target = await standIn(OK);
    const transport = openTransport();
    await transport.send(post(target.url), PATIENT);
    for (const socket of target.sockets) socket.destroy();
    await sleep(50);
    expect((await transport.send(post(target.url), PATIENT)).kind).toBe("answered");
    expect(target.requests).toHaveLength(2);
  });

  it("have no cap: hundreds of requests reach one origin before any is answered", async () => {
    const count = 400;
    const held = [];
    const target = await standIn(({ body }, response) => {
      if (held.push(() => response.end(body)) === count) for (const answer of held) answer();
    });
    const transport = openTransport();
    const bodies = Array.from({ length: count }, (_, index) => String(index));
    const exchanges = await Promise.all(bodies.map((body) => transport.send(post(target.url, { body }), PATIENT)));
    expect(exchanges.map(({ response }) => String(response.body))).toEqual(bodies);
  });
});

it("gives the status, and no body, of a response past the size cap", async () => {
  const target = await standIn({ status: 201, body: Buffer.alloc(MAX_RESPONSE_BYTES + 1) });
  const { response } = await openTransport().send(post(target.url), PATIENT);
  expect([response.status, response.body]).toEqual([201, undefined]);
});

it("reports a request that close() cut off as sent", async () => {
  const target = await standIn(HANG);
  const transport = openTransport();
  const exchange = transport.send(post(target.url), PATIENT);
  await expect.poll(() => target.requests.length).toBe(1);
  await transport.close();
  expect((await exchange).kind).toBe("unanswered");
});

it("survives any bytes in place of a response, and never sends again", async () => {
  const start = fc.constantFrom(
    "HTTP/1.1 200",
    "HTTP/1.0 200",
    "HTTP/1.1 100",
    "HTTP/1.1 101",
    "HTTP/1.1 103",
    "HTTP/1.1 204",
    "HTTP/1.1 000",
    "HTTP/1.1 099",
    "HTTP/1.1 999",
    "\xff",
  );
  const header = fc.constantFrom(
    "content-length: 2",
    "content-length: 0",
    "content-length: -1",
    "transfer-encoding: chunked",
    "connection: close",
    "connection: upgrade",
    "upgrade: x",
    "keep-alive: timeout=0",
    "__proto__: x",
    "constructor: x",
    "a: \xff",
  );
  const body = fc.constantFrom("", "{}", "2\r\n{}\r\n0\r\n\r\n", "0\r\n__proto__: x\r\n\r\n", "zz\r\n");
  const message = fc
    .tuple(start, fc.array(header, { maxLength: 3 }), body)
    .map(([line, headers, text]) => [`${line} X`, ...headers, "", text].join("\r\n"));
  const target = await standIn(undefined);
  const property = fc.property(fc.array(message, { maxLength: 2 }), async (messages) => {
    target.requests.length = 0;
    target.answer = (_request, response) => void response.socket.end(messages.join(""), "latin1");
    const { kind } = await openTransport().send(post(target.url), PATIENT);
    expect([kind, target.requests.length]).toEqual([expect.stringMatching(/answered$/), 1]);
  });
  await fc.assert(property, { seed: 31, numRuns: 300 });
});
