import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { enrolmentLink } from "../../src/server/console/enrolment.js";
import { startNode } from "../../src/wiring.js";
import { onPostgres, refund, startDeployment, tester } from "../support/deployment.js";
import { KEY_TYPES, newPasskey } from "./authenticator.js";

/** A deployment, and the requests that the console's page would send to it. */
async function start(options = {}) {
  const deployment = await startDeployment(options);
  const origin = deployment.gateway.publicUrl;
  const fromConsole = { "x-counterfoil-console": "1", origin };
  const send = (method, path, { cookie = "", body } = {}) =>
    deployment.http(method, path, { body, headers: { ...fromConsole, cookie } });
  const post = async (route, body = {}, cookie = "") => {
    const answer = await send("POST", `/console/api/${route}`, { body, cookie });
    return { ...answer, cookie: answer.headers.get("set-cookie")?.split(";")[0] };
  };
  const invite = async (name = "store-manager") => new URL(await enrolmentLink(deployment.gateway, name)).hash.slice(1);
  const redeem = async (secret, passkey = newPasskey(origin), quirks = {}) => {
    const { challenge } = (await post("invitation", { secret })).body.options;
    return { ...(await post("enrol", { secret, credential: passkey.create(challenge, quirks) })), passkey };
  };
  const challenge = async () => (await post("challenge")).body.challenge;
  return {
    deployment,
    origin,
    fromConsole,
    send,
    post,
    invite,
    redeem,
    challenge,
    enrol: async (name, passkey) => redeem(await invite(name), passkey),
    signIn: async (passkey, quirks) => post("sign-in", { credential: passkey.get(await challenge(), quirks) }),
    whoIs: async (cookie) => (await send("GET", "/me", { cookie })).body.name,
  };
}

/** Notes each token that is stored. With `expiring` set, it is stored with no time left. */
function watchTokens() {
  const watch = { stored: [], expiring: false };
  const adapt = (ports) => {
    const { put } = ports.store.tokens;
    ports.store.tokens.put = (hash, value, lifetimeMs) => {
      watch.stored.push({ hash, value, lifetimeMs });
      return put(hash, value, watch.expiring ? 0 : lifetimeMs);
    };
    return ports;
  };
  return { watch, adapt };
}

describe("an enrolment link", () => {
  it("comes from the commands in the manual", async () => {
    const { deployment, redeem, whoIs } = await start();
    await deployment.gateway.callers.revoke("store-manager", tester);
    const root = join(import.meta.dirname, "../..");
    const commands = readFileSync(join(root, "docs/console.md"), "utf8").matchAll(/^counterfoil (.+)$/gm);
    let printed = "";
    for (const [, words] of commands) {
      const args = [join(root, "dist/cli/main.js"), ...words.split(" ")];
      printed = (await promisify(execFile)(process.execPath, args, { cwd: deployment.dir })).stdout;
    }
    const { cookie } = await redeem(new URL(printed.trim()).hash.slice(1));
    expect(await whoIs(cookie)).toBe("store-manager");
  });

  it("works once, even in a race, and no secret is stored or logged", async () => {
    const { watch, adapt } = watchTokens();
    const { deployment, origin, invite, post } = await start({ adapt });
    const secret = await invite();
    const { challenge } = (await post("invitation", { secret })).body.options;
    const answers = await Promise.all(
      [1, 2, 3].map(() => post("enrol", { secret, credential: newPasskey(origin).create(challenge) })),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 403, 403]);
    expect(deployment.gateway.callers.find("store-manager").passkeys).toHaveLength(1);
    expect(watch.stored.map(({ lifetimeMs }) => lifetimeMs)).toEqual([15 * 60_000, 12 * 3_600_000]);

    const kept = JSON.stringify([watch.stored, deployment.logs]);
    expect(kept).not.toContain(secret);
    expect(kept).not.toContain(answers.find(({ cookie }) => cookie).cookie.split(".")[1]);
  });

  it("dies when it expires, and when its person is revoked or added again", async () => {
    const { watch, adapt } = watchTokens();
    const { deployment, invite, post } = await start({ adapt });
    const statusOf = async (secret) => (await post("invitation", { secret })).status;
    const secret = await invite();
    watch.expiring = true;
    expect(await statusOf(await invite())).toBe(403);

    const { callers } = deployment.gateway;
    const profile = callers.find("store-manager");
    expect(await statusOf(secret)).toBe(200);
    await callers.revoke("store-manager", tester);
    expect(await statusOf(secret)).toBe(403);
    await callers.add(profile, tester);
    expect(await statusOf(secret)).toBe(403);
  });

  it("outlasts a passkey that is turned down", async () => {
    const { deployment, origin, invite, redeem, enrol, post } = await start();
    await deployment.addCaller("operator", { human: true });
    const taken = (await enrol("operator")).passkey.id;
    const secret = await invite();
    expect((await redeem(secret, undefined, { verified: false })).status).toBe(400);
    expect((await redeem(secret, undefined, { origin: "http://localhost:1" })).status).toBe(400);
    expect((await redeem(secret, newPasskey(origin, { id: taken }))).body.error).toContain("enrolled already");
    expect((await post("enrol", { secret, credential: { id: "x" } })).status).toBe(400);
    expect((await redeem(secret)).body).toEqual({ outcome: "APPLIED" });
  });

  it("is refused for an agent, a stranger, and an address at which passkeys cannot work", async () => {
    const { deployment, invite } = await start();
    await expect(invite("refund-agent")).rejects.toThrow("not a person");
    await expect(invite("nobody")).rejects.toThrow("no caller named nobody");
    for (const url of ["https://127.0.0.1:7800", "https://[::1]", "http://refunds.example.com"]) {
      deployment.gateway.publicUrl = url;
      await expect(invite()).rejects.toThrow("Set publicUrl");
    }
  });

  it("opens no session while the passkey waits for an admin", async () => {
    const { deployment, enrol, signIn } = await start();
    for (const name of ["admin-a", "admin-b"]) await deployment.addCaller(name, { human: true, roles: ["admin"] });
    await deployment.apply({ config: { changes: { approvals: 1 } } });
    const { body, cookie, passkey } = await enrol("admin-a");
    expect([body.outcome, cookie]).toEqual(["WAITING", undefined]);
    expect((await signIn(passkey)).status).toBe(401);
  });
});

describe("signing in", () => {
  it.each(Object.keys(KEY_TYPES))("works with an %s passkey", async (keyType) => {
    const { origin, enrol, signIn, whoIs } = await start();
    const { passkey } = await enrol("store-manager", newPasskey(origin, { keyType }));
    expect(await whoIs((await signIn(passkey)).cookie)).toBe("store-manager");
  });

  it("needs the enrolled key, a verified user, our origin and our challenge", async () => {
    const { origin, enrol, signIn, post } = await start();
    const { passkey } = await enrol();
    const answers = [
      await signIn(newPasskey(origin)),
      await signIn(newPasskey(origin, { id: passkey.id })),
      await signIn(passkey, { verified: false }),
      await signIn(passkey, { origin: "http://localhost:1" }),
      await post("sign-in", { credential: passkey.get("bWFkZS11cA") }),
      await post("sign-in", { credential: passkey.get(7) }),
      await post("sign-in", { credential: { id: passkey.id } }),
    ];
    expect(answers.map(({ status, cookie }) => [status, cookie])).toEqual(answers.map(() => [401, undefined]));
  });

  it("gives one session for one challenge, also in a race and after signing out", async () => {
    const { enrol, challenge, post, whoIs } = await start();
    const credential = (await enrol()).passkey.get(await challenge());
    const answers = await Promise.all([1, 2, 3].map(() => post("sign-in", { credential })));
    const live = [];
    for (const { cookie } of answers) if (await whoIs(cookie)) live.push(cookie);
    expect(live).toHaveLength(1);
    await post("sign-out", {}, live[0]);
    expect((await post("sign-in", { credential })).status).toBe(401);
  });

  it("stores next to nothing for strangers", async () => {
    const { watch, adapt } = watchTokens();
    const { origin, signIn, post } = await start({ adapt });
    const passkey = newPasskey(origin);
    await Promise.all(Array.from({ length: 20 }, () => [signIn(passkey), post("sign-out")]).flat());
    expect(watch.stored).toHaveLength(1);
  });
});

describe("a session", () => {
  it("is a cookie that no script reads and no other site sends", async () => {
    const { enrol } = await start({ config: { publicUrl: "https://refunds.example.com" } });
    expect((await enrol()).headers.get("set-cookie")).toMatch(
      /^__Host-counterfoil=[\w.-]+; Max-Age=43200; Path=\/; HttpOnly; Secure; SameSite=Strict$/,
    );
  });

  it("does nothing for a request that is not the console's own", async () => {
    const { deployment, fromConsole, enrol } = await start();
    const { cookie } = await enrol();
    const pause = async (headers) =>
      (await deployment.http("POST", "/pause", { headers: { cookie, ...headers } })).status;
    const others = [
      {},
      { origin: fromConsole.origin },
      { "x-counterfoil-console": "1" },
      { ...fromConsole, origin: "null" },
      { ...fromConsole, origin: "http://localhost:1" },
      { ...fromConsole, "sec-fetch-site": "same-site" },
    ];
    for (const headers of others) {
      expect(await pause(headers)).toBe(401);
      const signOut = await deployment.http("POST", "/console/api/sign-out", { headers: { cookie, ...headers } });
      expect(signOut.status).toBe(403);
    }
    const preflight = await deployment.http("OPTIONS", "/pause", { headers: { origin: "http://localhost:1" } });
    expect(preflight.headers.has("access-control-allow-origin")).toBe(false);
    expect(deployment.gateway.pause.read().pauses).toEqual([]);
    expect(await pause(fromConsole)).toBe(200);
  });

  it("ends on sign-out, on expiry, and with its person or their passkey", async () => {
    const { watch, adapt } = watchTokens();
    const { deployment, enrol, signIn, post, whoIs } = await start({ adapt });
    const { cookie, passkey } = await enrol();
    const other = (await signIn(passkey)).cookie;
    await post("sign-out", {}, other);
    expect([await whoIs(cookie), await whoIs(other), await whoIs(`${cookie}x`)]).toEqual([
      "store-manager",
      undefined,
      undefined,
    ]);

    watch.expiring = true;
    const expired = await signIn(passkey);
    expect([expired.status, await whoIs(expired.cookie)]).toEqual([200, undefined]);

    await deployment.gateway.callers.revoke("store-manager", tester);
    expect(await whoIs(cookie)).toBeUndefined();
    await deployment.addCaller("store-manager", { human: true });
    expect(await whoIs(cookie)).toBeUndefined();
  });

  it("is not opened by an API key", async () => {
    const { deployment, fromConsole } = await start();
    const { apiKey } = deployment.agent;
    const { status, body } = await deployment.http("GET", "/console/api/session", { apiKey, headers: fromConsole });
    expect([status, body.person]).toEqual([200, undefined]);
  });

  it("sees only its person's tenant", async () => {
    const { deployment, enrol, send } = await start();
    await deployment.addCaller("acme-manager", { human: true, tenant: "acme" });
    const acmeAgent = await deployment.addCaller("acme-agent", { actions: ["shop:refund"], tenant: "acme" });
    const [theirs, others] = [refund(), refund()];
    await Promise.all([acmeAgent.execute(theirs), deployment.agent.execute(others)]);
    const { cookie } = await enrol("acme-manager");
    expect((await send("GET", "/transactions", { cookie })).body.transactions).toMatchObject([theirs]);
    expect((await send("GET", `/transactions/${others.businessTransactionId}`, { cookie })).status).toBe(404);
  });
});

onPostgres("a session", (newDatabase) => {
  it("holds on every node, and ends on all", async () => {
    const config = { publicUrl: "https://refunds.example.com" };
    const { deployment, fromConsole, enrol, challenge, whoIs } = await start({ database: await newDatabase(), config });
    const second = await startNode(
      await deployment.configure({ config: { ...config, stateDir: "b" } }),
      deployment.logger,
    );
    onTestFinished(() => second.close());
    const post = (route, body, cookie = "") =>
      fetch(`${second.url}/console/api/${route}`, {
        method: "POST",
        headers: { ...fromConsole, cookie, "content-type": "application/json" },
        body: JSON.stringify(body),
      });

    const signedIn = await post("sign-in", { credential: (await enrol()).passkey.get(await challenge()) });
    const cookie = signedIn.headers.get("set-cookie").split(";")[0];
    expect(await whoIs(cookie)).toBe("store-manager");
    await post("sign-out", {}, cookie);
    expect(await whoIs(cookie)).toBeUndefined();
  });
});

describe("the console's pages", () => {
  it("are served at any deep link, with no inline script and no framing", async () => {
    const deployment = await startDeployment();
    const { status, body, headers } = await deployment.http("GET", "/console/approvals/a.b%3Ac");
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(
      /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
    );
    expect(headers.get("referrer-policy")).toBe("no-referrer");
    expect(headers.get("cache-control")).toBe("no-cache");
    const script = await deployment.http("GET", /<script [^>]*src="([^"]+)"><\/script>/.exec(body)[1]);
    expect(script.headers.get("cache-control")).toContain("immutable");
    expect((await deployment.http("GET", "/console/assets/missing.js")).status).toBe(404);
    expect((await deployment.http("GET", "/health")).headers.has("content-security-policy")).toBe(false);
  });
});
