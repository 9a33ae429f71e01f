import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import { ERRORS } from "../../src/api/errors.js";
import { executeRequest } from "../../src/api/requests.js";
import { transactionAnswer } from "../../src/api/views.js";
import { backUp } from "../gateway/backup.js";
import { gist, LARGE, startScenario } from "../gateway/scenario.js";
import { findProgram, needs } from "../support/needs.js";

const root = join(import.meta.dirname, "../..");
const pageOf = (name) => readFileSync(join(root, "docs", name), "utf8");
const blockOf = (page, label) => new RegExp(`\`\`\`\\w+ ${label}\\n(.*?)\`\`\``, "s").exec(page)[1];
const numbered = (number, more) => ({ businessTransactionId: `refund-${number}`, target: `order-${number}`, ...more });

/** The cells, without their backticks, of each table row under a heading that begins with code. */
function rowsOf(page, heading) {
  const [section] = page.split(`\n## ${heading}\n`)[1].split("\n## ");
  const rows = section.split("\n").filter((line) => line.startsWith("| `"));
  return rows.map((line) => line.replaceAll("`", "").slice(2, -2).split(" | "));
}

/** Runs a page's block in the deployment's folder, and resolves to what it prints. */
function shellFor(d, page) {
  writeFileSync(join(d.dir, "counterfoil"), `#!/bin/sh\nexec "${process.execPath}" "${root}/dist/cli/main.js" "$@"\n`, {
    mode: 0o755,
  });
  return async (label, { apiKey } = d.manager) => {
    const env = { PATH: d.dir + delimiter + process.env.PATH, COUNTERFOIL_URL: d.url, COUNTERFOIL_API_KEY: apiKey };
    return (await promisify(execFile)("sh", ["-ec", blockOf(page, label)], { cwd: d.dir, env })).stdout;
  };
}

describe("api.md", () => {
  const page = pageOf("api.md");

  test("lists every code with its status, and every member of a request and an answer", () => {
    const codes = rowsOf(page, "Codes").map(([code, status]) => `${code} ${status}`);
    expect(codes.sort()).toEqual(
      Object.entries(ERRORS)
        .map(([code, [status]]) => `${code} ${status}`)
        .sort(),
    );
    const membersUnder = (heading) =>
      rowsOf(page, heading)
        .flatMap(([names]) => names.split(", "))
        .sort();
    expect(membersUnder("Ask for an action")).toEqual(Object.keys(executeRequest.shape).sort());
    expect(membersUnder("The answer")).toEqual(Object.keys(transactionAnswer.shape).sort());
  });

  test("lists the routes that OpenAPI does, and each admits only the keys that it says", async () => {
    const d = await startScenario();
    const { paths } = (await d.http("GET", "/openapi.json")).body;
    const routes = rowsOf(page, "Routes");
    const described = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
    );
    expect(routes.map(([route]) => route).sort()).toEqual(described.sort());

    for (const [route, key] of routes) {
      const [method, path] = route.replace("{id}", "default").split(" ");
      const [stranger, agent] = await Promise.all(
        [undefined, d.agent.apiKey].map((apiKey) => d.http(method, path, { apiKey })),
      );
      const needed =
        stranger.status !== 401 ? "none" : agent.body.code === "NON_HUMAN_CALLER_DENIED" ? "person" : "caller";
      expect(needed, route).toBe(key);
      expect(agent.status, route).toBeLessThan(500);
      expect(agent.body.code, route).not.toBe("NOT_FOUND");
    }
  });

  test.runIf(needs("api.md's examples", "curl", findProgram("curl")))("its examples give its answer", async () => {
    const d = await startScenario();
    const run = shellFor(d, page);
    for (const label of ["execute", "execute", "wait"]) {
      const answer = JSON.parse(await run(label, d.agent));
      expect(answer).toEqual({ ...JSON.parse(blockOf(page, "executed")), trustRecord: expect.any(Object) });
    }
  });
});

test.runIf(needs("approving.md", "openssl", findProgram("openssl")))(
  "approving.md's commands decide requests",
  async () => {
    const d = await startScenario();
    const run = shellFor(d, pageOf("approving.md"));
    const sent = [];
    for (const number of [1001, 1002, 1003]) sent.push(await d.send(numbered(number, { amount: LARGE })));
    await run("keys");
    const apiKey = (await run("add")).trim();
    expect(await run("decide", { apiKey })).toContain("780000");
    await run("withdraw", d.agent);

    expect((await Promise.all(sent.map(({ request }) => d.agent.execute(request)))).map(gist)).toEqual([
      "200 EXECUTED",
      "403 APPROVAL_REJECTED NOT_EXECUTED",
      "403 APPROVAL_WITHDRAWN NOT_EXECUTED",
    ]);
  },
);

describe("runbook.md", () => {
  const page = pageOf("runbook.md");

  test("its commands empty the operators' list", async () => {
    const d = await startScenario(undefined, { connector: { overdueAfter: "1ms" } });
    const run = shellFor(d, page);
    await d.sendUnknown(numbered(1001));
    await d.sendAnswered({ status: "PENDING" }, numbered(1002));
    await d.sendAnswered({ status: "FAILED" }, numbered(1003));
    await d.operate("correct", "refund-1003", { status: "EXECUTED", note: "It is in the ledger." });
    await d.sendAnswered(() => Object.assign(d.faults, { signer: "down" }) && { status: "EXECUTED" }, numbered(1004));
    expect(await run("look")).toMatch(/1001 +UNKNOWN.*1002 +OVERDUE.*1003 +CONTRADICTED.*1004 +RECORD_MISSING/s);

    delete d.faults.signer;
    for (const label of ["finalize", "probe", "resolve", "correct", "acknowledge"]) await run(label);
    expect((await d.manager.get("/attention")).body.transactions).toEqual([]);
    expect(d.target.releases).toHaveLength(4);
  });

  test("its commands pause and resume without the signing key", async () => {
    const d = await startScenario();
    renameSync(join(d.dir, "data/keys"), join(d.dir, "set-aside"));
    await shellFor(d, page)("pause");
    renameSync(join(d.dir, "set-aside"), join(d.dir, "data/keys"));
    expect(gist(await d.send())).toBe("200 EXECUTED");
    expect(readFileSync(join(await d.export(), "documents-000001.jsonl"), "utf8")).toContain(
      "Checking a run of refunds.",
    );
  });

  test("its command goes on after a restore", async () => {
    const d = await startScenario();
    const restore = await backUp(d, "data/counterfoil.db");
    const { request } = await d.send();
    renameSync(await d.export(), join(d.dir, "latest-export"));
    writeFileSync(join(d.dir, "default.pem"), d.publicKeys().default);
    await restore();
    expect(gist(await d.agent.execute(request))).toBe("503 PAUSED");

    await shellFor(d, page)("restored");
    await expect.poll(async () => gist(await d.send())).toBe("200 EXECUTED");
    expect(gist(await d.agent.execute(request))).toBe("200 EXECUTED");
  });

  test("its log events exist", () => {
    const folder = join(root, "src/gateway");
    const source = readdirSync(folder, { recursive: true })
      .filter((name) => name.endsWith(".ts"))
      .map((name) => readFileSync(join(folder, name), "utf8"));
    const events = rowsOf(page, "Log events to alert on").map(([event]) => event);
    expect(events.filter((event) => !source.join().includes(`"${event}"`))).toEqual([]);
    expect(events).toContain("execution_answer_not_saved");
  });
});

test("webhooks.md's configuration sends its message, and its code verifies it", async () => {
  const page = pageOf("webhooks.md");
  vi.stubEnv("WEBHOOK_SECRET", `whsec_${randomBytes(32).toString("base64")}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const [endpoint] = parse(blockOf(page, "config")).webhooks;
  const d = await startScenario(undefined, {
    config: ({ url }) => ({ webhooks: [{ ...endpoint, url: `${url}/events` }] }),
  });
  symlinkSync(join(root, "node_modules"), join(d.dir, "node_modules"));
  writeFileSync(join(d.dir, "receiver.mjs"), blockOf(page, "verify"));
  const { readMessage } = await import(join(d.dir, "receiver.mjs"));

  await d.send(numbered(1001));
  await expect.poll(() => d.target.webhooks).toHaveLength(1);
  const [{ text, headers }] = d.target.webhooks;
  expect(readMessage(text, headers)).toEqual({
    ...JSON.parse(blockOf(page, "message")),
    timestamp: expect.any(String),
  });
  expect(() => readMessage(text.replace("1001", "1002"), headers)).toThrow("signature");
});
