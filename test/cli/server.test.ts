import { expect, test } from "vitest";
import { newKeyPair, refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { findProgram, needs } from "../support/needs.js";
import { dropAnswer } from "../support/target.js";
import { commandsAs, commandsIn, fails, json, listener, MAIN, save, savedOnWindows, start, succeeds } from "./run.js";

const large = (businessTransactionId, rest = {}) => refund({ businessTransactionId, amount: 780_000, ...rest });

async function withManagerKey() {
  const deployment = await startDeployment();
  save(deployment.dir, { "manager.pem": savedOnWindows(deployment.manager.privateKey) });
  return deployment;
}

test("an operator lists, inspects, probes, resolves, corrects and acknowledges, and nothing is sent again", async () => {
  const deployment = await startDeployment({ config: { authorizationTtl: "4s" } });
  const { agent, manager, target } = deployment;
  const run = commandsAs(deployment, manager);
  target.onRelease = dropAnswer;
  await agent.execute(refund({ businessTransactionId: "lost", target: "ORD-\u202e1" }));

  expect(await succeeds(run("intents list"))).toMatch(/^lost +UNKNOWN .*ORD-\\u\{202e\}1$/m);
  expect(await json(run("intents list --unfinalized --json"))).toMatchObject([
    { intent: { businessTransactionId: "lost" } },
  ]);
  expect(await succeeds(run("intents show lost"))).toMatch(/Status +UNKNOWN.*Idempotency key.* intent\n/s);
  expect(await succeeds(run("intents probe lost"))).toContain("NOT_SEEN");
  await fails(run("intents finalize lost"), /EXECUTION_INTENT_RESULT_NOT_RECORDED/);
  await fails(commandsAs(deployment, agent)("intents list"), /NON_HUMAN_CALLER_DENIED/);

  expect(await succeeds(run("intents resolve lost --resolution EXECUTED --note", "On the statement"))).toContain(
    "RESOLVED",
  );
  await fails(run("intents resolve lost --resolution NOT_EXECUTED --note No"), /intents correct/);
  const { authorizationExpiresAt } = (await manager.get("/transactions/lost/timeline")).body;
  await expect.poll(() => Date.now()).toBeGreaterThan(Date.parse(authorizationExpiresAt));
  expect(await succeeds(run("intents correct lost --status FAILED --note Reversed"))).toMatch(/FAILED.*Contradicted/s);
  await succeeds(run("intents acknowledge lost --note Told"));
  expect(await json(run("intents list --json"))).toEqual([]);
  expect(target.releases).toHaveLength(1);
});

test("finalize leaves a finished transaction as it is, and an unknown id or a server that is down is named", async () => {
  const deployment = await startDeployment();
  const run = commandsAs(deployment, deployment.manager);
  await deployment.agent.execute(refund({ businessTransactionId: "done" }));
  expect(await succeeds(run("intents finalize done"))).toBe("ALREADY_FINALIZED: done is EXECUTED.\n");
  await fails(run("intents show other"), /TRANSACTION_NOT_FOUND/);
  const down = await listener();
  await down.close();
  await fails(
    commandsIn(deployment.dir, { COUNTERFOIL_URL: down.url, COUNTERFOIL_API_KEY: "k" })("intents list"),
    /No gateway answered/,
  );
});

test("an approver sees what they sign, with hidden characters shown, and their signature releases it", async () => {
  const deployment = await withManagerKey();
  const { agent, manager, target, dir } = deployment;
  const run = commandsAs(deployment, manager);
  const parameters = { amount: 780_000, currency: "INR", reason: "ok\u001b[2J\u202e\u3164\nStatus" };
  await agent.execute(large("one", { parameters, signals: { customerVerified: true } }));
  expect(await succeeds(run("approvals list"))).toMatch(/^one +shop:refund .* 0 of 1 manager/m);

  save(dir, { "stranger.pem": newKeyPair().privateKey, "public.pem": manager.publicKey });
  await fails(run("approvals approve one --key stranger.pem"), /APPROVAL_INVALID/);
  await fails(run("approvals approve one --key public.pem"), /is a public key/);
  expect(target.releases).toHaveLength(0);

  const shown = await succeeds(run("approvals approve one --key manager.pem"));
  expect(shown).toContain(String.raw`"reason": "ok\u001b[2J\u202e\u3164\nStatus"`);
  expect(shown).toMatch(/customerVerified +CLAIMED.*Status +EXECUTED/s);
  const [{ statement }] = (await agent.read("one")).trustRecord.decision.approvals;
  expect(JSON.parse(/You sign:\n(.*?\})/s.exec(shown)[1])).toEqual(statement);
});

test("a request is rejected or withdrawn, and a long list is read to its end", async () => {
  const deployment = await withManagerKey();
  const { agent, manager } = deployment;
  const run = commandsAs(deployment, manager);
  await Promise.all(Array.from({ length: 205 }, (_, n) => agent.execute(large(`r${n}`))));
  expect(await succeeds(run("approvals reject r0 --key manager.pem --reason Fraud"))).toMatch(
    /APPROVAL_REJECTED.*Fraud/,
  );
  await fails(run("approvals withdraw r1"), /Only its submitter/);
  expect(await succeeds(commandsAs(deployment, agent)("approvals withdraw r1"))).toContain("APPROVAL_WITHDRAWN");
  expect(await json(run("approvals list --json"))).toHaveLength(203);
});

test("a request whose policy has changed can be rejected, but not approved", async () => {
  const deployment = await withManagerKey();
  const run = commandsAs(deployment, deployment.manager);
  await deployment.agent.execute(large("one"));
  await deployment.apply({ policy: { ...refundPolicy, version: "2.0.0" } });
  await fails(run("approvals approve one --key manager.pem"), /policy has changed/);
  expect(await succeeds(run("approvals reject one --key manager.pem --reason Stale"))).toContain("APPROVAL_REJECTED");
});

const SCRIPT = findProgram("script");
const hasTerminals = needs("confirmation on a terminal", "util-linux's script", process.platform === "linux" && SCRIPT);

test.runIf(hasTerminals)("on a terminal nothing is signed without a yes, or --yes", async () => {
  const deployment = await withManagerKey();
  const { agent, manager, target, dir, url } = deployment;
  const approve = async (rest, typed) => {
    const line = `'${process.execPath}' '${MAIN}' approvals approve ${rest} --key manager.pem`;
    const env = { COUNTERFOIL_URL: url, COUNTERFOIL_API_KEY: manager.apiKey };
    const terminal = start(["-qec", line, "/dev/null"], { cwd: dir, env, program: [SCRIPT] });
    if (typed) await terminal.printed(/Sign this\?/).then(() => terminal.child.stdin.write(typed));
    return (await terminal.ended).code;
  };
  await Promise.all([agent.execute(large("one")), agent.execute(large("two"))]);
  expect(await approve("one", "\r")).toBe(1);
  expect(target.releases).toHaveLength(0);
  expect(await approve("one", "y\r")).toBe(0);
  expect(await approve("two --yes")).toBe(0);
  expect(target.releases).toHaveLength(2);
});

test("mcp offers the caller's actions, and exits when its input ends", async () => {
  const { url, agent } = await startDeployment();
  const mcp = start(["mcp"], { env: { COUNTERFOIL_URL: url, COUNTERFOIL_API_KEY: agent.apiKey } });
  const send = (message) => mcp.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  send({ id: 1, method: "initialize", params });
  await mcp.printed(/serverInfo/);
  send({ method: "notifications/initialized" });
  send({ id: 2, method: "tools/list" });
  await mcp.printed(/Refund part or all of an order/);
  mcp.child.stdin.end();
  await succeeds(mcp.ended);
});
