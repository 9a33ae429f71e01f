import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { refund, startDeployment } from "../support/deployment.js";
import { startTarget } from "../support/target.js";
import { commandsIn, edit, fails, filesUnder, listener, save, start, succeeds, temporaryFolder } from "./run.js";

async function starter(type = "http") {
  const dir = temporaryFolder();
  await succeeds(commandsIn(dir)(`init --connector ${type}`));
  edit(join(dir, "counterfoil.yaml"), "127.0.0.1:7800", "127.0.0.1:0");
  return dir;
}

function variablesFor(url) {
  const secrets = {
    STRIPE_API_KEY: "sk_test_1",
    PAYTM_MID: "mid",
    PAYTM_MERCHANT_KEY: "0123456789abcdef",
    BILLING_TOKEN: "t",
  };
  return { SHOP_URL: url, STRIPE_BASE_URL: url, PAYTM_BASE_URL: url, BILLING_URL: url, ...secrets };
}

async function serving(type, action, targetUrl) {
  const options = { cwd: await starter(type), env: variablesFor(targetUrl) };
  const apiKey = await succeeds(commandsIn(options.cwd, options.env)(`callers add agent --action ${action}`));
  const server = start(["serve"], options);
  const [, url] = await server.printed(/"url":"([^"]+)".*server_listening/);
  const headers = { authorization: `Bearer ${apiKey.trim()}`, "content-type": "application/json" };
  const body = JSON.stringify(refund({ action, target: "ORD-1" }));
  return { server, execute: async () => (await fetch(`${url}/execute`, { method: "POST", headers, body })).json() };
}

describe("init", () => {
  test.each(["http", "stripe", "paytm", "rest"])(
    "the %s starter passes its tests with no secret, and doctor with them",
    async (type) => {
      const dir = await starter(type);
      const vendor = await listener();
      const before = filesUnder(dir);
      expect(await succeeds(commandsIn(dir)("policy test"))).toContain("3 passed, 0 failed");
      expect(await succeeds(commandsIn(dir, variablesFor(vendor.url))("doctor"))).toContain("accepts connections");
      await expect.poll(() => vendor.seen.connections).toBeGreaterThan(0);
      expect(vendor.seen.bytes).toBe(0);
      expect(filesUnder(dir)).toEqual(before);
      await succeeds(commandsIn(dir, variablesFor(vendor.url))("apply"));
    },
  );

  test("the rest starter makes a refund at the API that it describes", async () => {
    const paths = [];
    const api = createServer((request, response) => {
      paths.push(request.url);
      response.setHeader("content-type", "application/json").end('{"status":"succeeded","id":"rf_1","amount":78000}');
    });
    await once(api.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void api.close());
    const { execute } = await serving("rest", "billing:refund", `http://127.0.0.1:${api.address().port}`);
    expect(await execute()).toMatchObject({ executionStatus: "EXECUTED", providerReference: "rf_1" });
    expect(paths).toEqual(["/orders/ORD-1/refunds"]);
  });

  test("never overwrites", async () => {
    const dir = temporaryFolder();
    const run = commandsIn(dir);
    expect(await succeeds(run("init shop"))).toContain("cd shop");
    expect(readFileSync(join(dir, "shop/.gitignore"), "utf8")).toContain("data/\nstate/");
    rmSync(join(dir, "shop/counterfoil.yaml"));
    await fails(run("init shop"), /customer-refund\.yaml already exists/);
    expect(existsSync(join(dir, "shop/counterfoil.yaml"))).toBe(false);

    save(dir, { ".gitignore": "mine\n" });
    expect(await run("init")).toMatchObject({ code: 0, stderr: expect.stringContaining("Add data/ and state/") });
    expect(readFileSync(join(dir, ".gitignore"), "utf8")).toBe("mine\n");
  });
});

test("policy check and policy test fail with the place and the reason", async () => {
  const dir = await starter();
  const run = commandsIn(dir);
  const policy = join(dir, "policies/customer-refund.yaml");
  expect(await succeeds(run("policy check"))).toContain("3 rules, 1 limit");
  edit(policy, "<= 100000", "<= 200000");
  expect(await run("policy test")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/FAIL {2}a larger one.*\n.*got allow/),
  });
  rmSync(join(dir, "policies/customer-refund.test.yaml"));
  await fails(run("policy test"), /has no tests/);
  edit(policy, "parameters.amount >", "parameters.amont >");
  await fails(run("policy check"), /customer-refund\.yaml:7: .*Did you mean "amount"/);
});

test("migrate makes the schema and no key", async () => {
  const dir = await starter();
  expect(await succeeds(commandsIn(dir)("migrate"))).toContain("Applied 001");
  expect(await succeeds(commandsIn(dir)("migrate"))).toBe("The database is up to date.\n");
  expect(existsSync(join(dir, "data/keys"))).toBe(false);
});

describe("doctor", () => {
  test("passes a working deployment, then names a lost key, a target that is down and a restored backup", async () => {
    const deployment = await startDeployment();
    const { dir } = deployment;
    const run = commandsIn(dir);
    expect(await succeeds(run("doctor"))).toMatch(/files are in force\nok {4}signer: local signs with the key default/);
    await deployment.stop();
    cpSync(join(dir, "data"), join(dir, "backup"), { recursive: true });
    await deployment.start();
    await deployment.agent.execute(refund());
    await deployment.stop();
    rmSync(join(dir, "data"), { recursive: true });
    cpSync(join(dir, "backup"), join(dir, "data"), { recursive: true });
    rmSync(join(dir, "data/keys/default.pem"));
    const down = await listener();
    await deployment.configure({ connector: { url: `${down.url}/secret-path` } });
    await down.close();

    const { code, stdout } = await run("doctor");
    expect(code).toBe(1);
    expect(stdout).toMatch(/FAIL {2}history: .*counterfoil restored/);
    expect(stdout).toMatch(/FAIL {2}signer: .*is missing/);
    expect(stdout).toMatch(/FAIL {2}connector shop: .*ECONNREFUSED/);
    expect(stdout).not.toContain("secret-path");
    expect(filesUnder(join(dir, "data/keys"))).toEqual([]);
  });
});

describe("serve", () => {
  /** The http starter, served, with one release that its target holds until `answer` is called. */
  async function servingWithReleaseInFlight() {
    const target = await startTarget();
    onTestFinished(() => target.close());
    let answer;
    target.onRelease = () =>
      new Promise((resolve) => {
        answer = () => resolve({ status: "EXECUTED" });
      });
    const { server, execute } = await serving("http", "shop:refund", target.url);
    const response = execute();
    await expect.poll(() => target.releases.length).toBe(1);
    return { server, response, answer, target };
  }

  test("on SIGTERM it finishes a release that is in flight, and exits 0", async () => {
    const { server, response, answer, target } = await servingWithReleaseInFlight();
    server.child.kill("SIGTERM");
    await server.printed(/server_draining/);
    answer();
    expect(await response).toMatchObject({ executionStatus: "EXECUTED", state: "FINALIZED" });
    expect(await server.ended).toMatchObject({
      code: 0,
      stderr: "",
      stdout: expect.stringContaining("server_stopped"),
    });
    expect(target.releases).toHaveLength(1);
  });

  test("a second signal ends it at once", async () => {
    const { server, response } = await servingWithReleaseInFlight();
    const broken = expect(response).rejects.toThrow();
    server.child.kill("SIGINT");
    await server.printed(/server_draining/);
    server.child.kill("SIGINT");
    expect((await server.ended).signal).toBe("SIGINT");
    await broken;
  });

  test("a signal during start-up exits 0", async () => {
    const dir = await starter();
    const server = start(["serve"], { cwd: dir, env: variablesFor((await listener()).url) });
    await expect.poll(() => existsSync(join(dir, "data")), { interval: 1 }).toBe(true);
    server.child.kill("SIGTERM");
    await succeeds(server.ended);
  });

  test("names a port that is in use", async () => {
    const dir = await starter();
    const { port, url } = await listener();
    edit(join(dir, "counterfoil.yaml"), "127.0.0.1:0", `127.0.0.1:${port}`);
    await fails(commandsIn(dir, variablesFor(url))("serve"), `Cannot listen on 127.0.0.1:${port}: the port is in use`);
  });
});
