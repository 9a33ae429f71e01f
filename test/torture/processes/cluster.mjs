/** Real nodes on one database, a counting target behind them, and a note of every answer, for the checker. */
import { execFile } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { request as send } from "undici";
import { stringify } from "yaml";
import { approvalStatement, signVerdict } from "#dist/evidence/verdict.js";
import { MAIN, NodeProcess } from "./node.mjs";
import { startTarget } from "./support.mjs";

export const ORIGIN = "refunds.example.com";
export const NEEDS_APPROVAL = 101;

const RULES = [
  { id: "too-large", when: "parameters.amount > 1000", outcome: "deny", reason: "Finance handles these." },
  { id: "routine", when: `parameters.amount < ${NEEDS_APPROVAL}`, outcome: "allow" },
  { id: "needs-manager", outcome: "require-approval", approvers: { role: "manager", count: 1 }, expires: "1h" },
];

export function refund({ amount = 60, account = "main", ...rest } = {}) {
  const id = rest.businessTransactionId ?? randomUUID();
  return {
    businessTransactionId: id,
    action: "shop:refund",
    target: `order-${id}`,
    parameters: { amount, account },
    ...rest,
  };
}

export function temporaryFolder(defer) {
  const dir = mkdtempSync(join(tmpdir(), "counterfoil-processes-"));
  defer(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Writes the files, and starts no node yet. `defer` is given what must be undone. `config` joins the whole file. */
export async function prepareCluster(defer, options = {}) {
  const { dir = temporaryFolder(defer), size = 1, database = "data/counterfoil.db", timeout = "30s" } = options;
  const target = await startTarget();
  defer(() => target.close());
  const configFile = join(dir, "counterfoil.yaml");
  const properties = { amount: { type: "integer" }, account: { type: "string" } };
  const parameters = { type: "object", required: ["amount", "account"], properties };
  const settings = {
    origin: ORIGIN,
    listen: "127.0.0.1:0",
    database,
    stateDir: "${STATE_DIR}",
    connectors: { shop: { type: "http", url: `${target.url}/release`, probeUrl: `${target.url}/probe`, timeout } },
    actions: { "shop:refund": { connector: "shop", policy: "policy.yaml", parameters } },
  };
  const configure = ({ config, rules = RULES, limits = [] }) => {
    writeFileSync(join(dir, "policy.yaml"), stringify({ name: "refund", version: "1", rules, limits }));
    writeFileSync(configFile, stringify({ ...settings, ...config }));
  };
  configure(options);

  const nodes = Array.from(
    { length: size },
    (_, index) => new NodeProcess(configFile, { STATE_DIR: `state-${index}` }),
  );
  defer(() => Promise.all(nodes.map((node) => node.stop("SIGKILL"))));
  const cluster = Object.assign(new Cluster(), { dir, target, nodes, configure });
  target.onRelease = (call) => cluster.act(call);
  target.onProbe = ({ id }) => cluster.answerProbe(id);
  return cluster;
}

/** Running nodes, with an `agent` and a `manager`. */
export async function startCluster(defer, options) {
  const cluster = await prepareCluster(defer, options);
  await Promise.all([cluster.addAgent(), cluster.addPerson("manager"), ...cluster.nodes.map((node) => node.start())]);
  return cluster;
}

class Cluster {
  /** What the target did, by id. A second release of an id is in `ledger` alone. */
  outcomes = new Map();
  ledger = [];
  calls = [];
  checkpoints = new Set();
  apiKeys = {};
  privateKeys = {};

  /** The target acts on a release. Returns the answer that it owes. */
  act({ id, body }, outcome = "EXECUTED", answersProbes = true) {
    const release = { body, outcome, answersProbes, at: Date.now() };
    this.ledger.push(release);
    this.outcomes.set(id, release);
    return { status: outcome };
  }

  answerProbe(id) {
    const release = this.outcomes.get(id);
    return { status: release?.answersProbes ? release.outcome : "NOT_SEEN" };
  }

  /** Runs a command, and resolves to its output. */
  async run(...args) {
    const options = { cwd: this.dir, env: this.nodes[0].env };
    return (await promisify(execFile)(process.execPath, [MAIN, ...args], options)).stdout;
  }

  async addAgent() {
    this.apiKeys.agent = (await this.run("callers", "add", "agent", "--action", "shop:refund")).trim();
  }

  async addPerson(name, role = "manager") {
    const { publicKey, privateKey } = generateKeyPairSync("ed25519");
    writeFileSync(join(this.dir, `${name}.pem`), publicKey.export({ type: "spki", format: "pem" }));
    this.privateKeys[name] = privateKey.export({ type: "pkcs8", format: "pem" });
    const profile = ["--human", "--role", role, "--public-key", `${name}.pem`];
    this.apiKeys[name] = (await this.run("callers", "add", name, ...profile)).trim();
  }

  /** Resolves to `{ status, body, ms }`, or to `{}` if no answer came. A `body` makes it a POST. */
  async http(path, { node = this.nodes[0], as = "manager", body } = {}) {
    if (!node.url) return {};
    const startedAt = performance.now();
    const headers = { authorization: `Bearer ${this.apiKeys[as]}`, "content-type": "application/json" };
    try {
      const method = body ? "POST" : "GET";
      const answer = await send(node.url + path, {
        method,
        headers,
        body: JSON.stringify(body),
        headersTimeout: 60_000,
      });
      const isJson = answer.headers["content-type"]?.includes("json");
      const read = await (isJson ? answer.body.json() : answer.body.text());
      return { status: answer.statusCode, body: read, ms: performance.now() - startedAt };
    } catch {
      return {};
    }
  }

  async execute(request, node) {
    const call = { request, caller: "agent" };
    this.calls.push(call);
    const answer = await this.http("/execute", { node, as: "agent", body: request });
    call.answer = answer.body;
    return answer;
  }

  /** Signs one verdict, and presents it to all of `nodes` at once. */
  async decide(id, verb, nodes = this.nodes) {
    const { request } = (await this.http(`/approvals/${id}`, { node: nodes[0] })).body ?? {};
    if (!request) return [];
    const verdict = { approver: "manager", verdict: verb.toUpperCase(), reason: "Checked the order." };
    const body = signVerdict(approvalStatement(ORIGIN, request, verdict), this.privateKeys.manager);
    const answers = await Promise.all(nodes.map((node) => this.http(`/approvals/${id}/${verb}`, { node, body })));
    this.calls.push(...answers.map((each) => ({ answer: each.body })));
    return answers;
  }

  async status(id) {
    return (await this.http(`/transactions/${id}`)).body?.executionStatus;
  }

  /** Every transaction of a paged list. */
  async list(path) {
    const items = [];
    let cursor;
    do {
      const { status, body } = await this.http(`${path}?limit=100${cursor ? `&cursor=${cursor}` : ""}`);
      if (status !== 200) throw new Error(`${path} answered ${status}: ${JSON.stringify(body)}`);
      items.push(...body.transactions);
      cursor = body.nextCursor;
    } while (cursor);
    return items;
  }
}
