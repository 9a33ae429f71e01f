/** Writes test/fixtures/VERSION: on each store, a short history with every kind of document and every state. */
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { SILENT } from "#dist/cli/database.js";
import { loadConfig } from "#dist/config/load.js";
import { SUBJECTS } from "#dist/evidence/unseal.js";
import { openGateway } from "#dist/wiring.js";
import { readEvidence } from "../torture/checker/evidence.mjs";
import { refund, startCluster } from "../torture/processes/cluster.mjs";
import {
  dropAnswer,
  postgresBin,
  startPostgres,
  startTarget,
  until,
  withCleanUp,
} from "../torture/processes/support.mjs";

const { version } = JSON.parse(readFileSync(join(import.meta.dirname, "../../package.json")));
const ask = (id, when, expires) => ({
  id,
  when,
  outcome: "require-approval",
  approvers: { role: "manager", count: 1 },
  expires,
});
const SETTINGS = {
  timeout: "2s",
  config: { authorizationTtl: "3s" },
  rules: [
    { id: "too-large", when: "parameters.amount > 1000", outcome: "deny", reason: "Finance handles these." },
    { id: "routine", when: "parameters.amount <= 100", outcome: "allow" },
    ask("brief", "parameters.amount == 999", "1s"),
    ask("patient", "true", "36500d"),
  ],
  limits: [{ id: "budget", per: "parameters.account", sum: "parameters.amount", max: 1000 }],
};

async function makeTransactions(cluster) {
  const send = (id, more) => cluster.execute(refund({ businessTransactionId: id, account: `खाता ${id}`, ...more }));
  const post = (path, body, as) =>
    until(path, async () => (await cluster.http(path, { body, as })).status < 300, 20_000);
  const note = "Checked in the provider's records.";
  cluster.target.onRelease = (call) => {
    const { id } = call;
    const answer = cluster.act(call, id === "failed" ? "FAILED" : "EXECUTED", id === "reconciled");
    if (id === "held") return { status: "PENDING" };
    if (id === "abandoned") return void cluster.nodes[0].signal("SIGKILL");
    return /^(unknown|reconciled|resolved)/.test(id) ? dropAnswer(call) : answer;
  };

  await send("recovered", { amount: 200 });
  await cluster.run("restored", "--force", "--note", "Restored from the nightly backup.");
  for (const id of ["executed", "failed", "held", "unknown", "reconciled", "resolved-yes", "resolved-no"])
    await send(id);
  for (const id of ["corrected", "contradicted", "erased"]) await send(id);
  for (const id of ["approved", "rejected", "withdrawn", "waiting"]) await send(id, { amount: 600 });
  await send("expired", { amount: 999 });
  await send("denied", { amount: 5000 });
  await send("twin", { target: "order-executed" });
  await cluster.decide("approved", "approve");
  await cluster.decide("rejected", "reject");
  await send("over-limit", { amount: 600, account: "खाता approved" });
  await cluster.decide("over-limit", "approve");
  await post("/approvals/withdrawn/withdraw", {}, "agent");
  await post("/execution-intents/resolved-yes/resolve", { resolution: "EXECUTED", note });
  await post("/execution-intents/resolved-no/resolve", { resolution: "NOT_EXECUTED", note });
  for (const id of ["corrected", "contradicted"])
    await post(`/execution-intents/${id}/correct`, { status: "FAILED", note });
  await post("/execution-intents/corrected/acknowledge", { note });
  await cluster.run("erase", "erased");

  await send("abandoned");
  await cluster.nodes[0].exited;
  await cluster.nodes[0].start();
  await until("the probe", async () => (await cluster.status("reconciled")) === "EXECUTED");
  await until("the deadline", async () => (await cluster.status("abandoned")) === "UNKNOWN");
  await cluster.target.close();
  await send("not-sent");
}

/** Returns the settings that are then in force. */
async function makeGovernance(cluster) {
  await cluster.run("pause", "--reason", "Checking a run of refunds.");
  await cluster.run("resume");
  await cluster.run("keys", "rotate");
  for (const name of ["first-admin", "second-admin"]) await cluster.addPerson(name, "admin");
  const settings = { ...SETTINGS, config: { ...SETTINGS.config, changes: { approvals: 1 } } };
  cluster.configure(settings);
  await cluster.run("apply");
  settings.config.changes = { approvals: 0 };
  cluster.configure(settings);
  await cluster.run("apply");
  const [{ proposalHash }] = JSON.parse(await cluster.run("changes", "list", "--json"));
  writeFileSync(join(cluster.dir, "admin.key"), cluster.privateKeys["first-admin"], { mode: 0o600 });
  await cluster.run("changes", "approve", proposalHash, "--key", "admin.key", "--yes");
  return settings;
}

/** A serving node would sign the missing record at once, so this one is released by a gateway that does not serve. */
async function leaveRecordUnsigned(defer, cluster, settings) {
  const target = await startTarget();
  defer(() => target.close());
  cluster.configure({
    ...settings,
    config: { ...settings.config, connectors: { shop: { type: "http", url: `${target.url}/release`, timeout: "2s" } } },
  });
  const [{ configFile, env }] = cluster.nodes;
  const { gateway, close } = await openGateway(await loadConfig(configFile, env), SILENT, (ports) => {
    const sign = (key, message) =>
      message.includes("counterfoil/trust-record/")
        ? Promise.reject(new Error("Down"))
        : ports.signer.sign(key, message);
    return { ...ports, signer: { ...ports.signer, sign } };
  });
  const request = refund({ businessTransactionId: "unrecorded" });
  const answer = await gateway.execute(await gateway.authenticate(cluster.apiKeys.agent), request).finally(close);
  if (answer.code !== "EXECUTION_RECORD_INCOMPLETE") throw new Error(`The record was not left out: ${answer.code}`);
}

async function make(defer, store, database) {
  const cluster = await startCluster(defer, { ...SETTINGS, database });
  const { apiKeys, privateKeys, nodes, dir } = cluster;
  await makeTransactions(cluster);
  const settings = await makeGovernance(cluster);
  const answers = {};
  for (const { businessTransactionId: id } of await cluster.list("/transactions")) {
    const { executionStatus, state, code, trustRecord, refusal } = (await cluster.http(`/transactions/${id}`)).body;
    answers[id] = { executionStatus, state, code, hash: trustRecord?.trustRecordHash ?? refusal?.hash };
  }
  const folder = join(import.meta.dirname, "../fixtures", version, store);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "default.pem"), await cluster.run("keys", "show", "default"));
  await nodes[0].stop();
  await leaveRecordUnsigned(defer, cluster, settings);
  answers.unrecorded = { executionStatus: "EXECUTED" };

  await cluster.run("export", join(folder, "export"));
  const kinds = new Set(readEvidence(join(folder, "export")).lines.map(({ kind }) => kind));
  const missing = Object.keys(SUBJECTS).filter((kind) => !kinds.has(kind));
  if (missing.length > 0) throw new Error(`The history lacks these kinds: ${missing.join(", ")}`);
  cpSync(join(dir, "data/keys"), join(folder, "test-only-keys"), { recursive: true });
  const retry = cluster.calls.find(({ request }) => request?.businessTransactionId === "executed").request;
  const manifest = { settings, apiKeys, privateKeys, retry, answers };
  writeFileSync(join(folder, "manifest.json"), `${JSON.stringify(manifest, null, 2)}\n`);
  if (database) execFileSync(join(postgresBin, "pg_dump"), ["--no-owner", "-f", join(folder, "dump.sql"), database]);
  else new Database(join(dir, "data/counterfoil.db")).exec(`VACUUM INTO '${join(folder, "counterfoil.db")}'`).close();
  console.log(`Wrote ${folder}`);
}

await withCleanUp(async (defer) => {
  const postgres = await startPostgres();
  defer(() => postgres.stop());
  await Promise.all([make(defer, "sqlite"), make(defer, "postgresql", await postgres.createDatabase())]);
});
