import { generateKeyPairSync, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { audit, writeExport } from "../../src/audit/index.js";
import { loadConfig } from "../../src/config/load.js";
import { approvalStatement, signVerdict } from "../../src/evidence/verdict.js";
import { startNode } from "../../src/wiring.js";
import { needs } from "./needs.js";
import { postgresBin, startPostgres } from "./postgres.js";
import { startTarget } from "./target.js";

export const tester = { name: "test", verified: false };

export const refundPolicy = {
  name: "customer-refund",
  version: "1.0.0",
  rules: [
    { id: "too-large", when: "parameters.amount > 5000000", outcome: "deny", reason: "Finance handles these." },
    { id: "routine", when: "parameters.amount <= 100000", outcome: "allow" },
    { id: "needs-manager", outcome: "require-approval", approvers: { role: "manager", count: 1 }, expires: "24h" },
  ],
};

/** A request that the policy above allows, under a new id and for a new order. */
export function refund({ amount = 78_000, ...rest } = {}) {
  const id = randomUUID();
  const parameters = { amount, currency: "INR" };
  return { businessTransactionId: id, action: "shop:refund", target: `order-${id}`, parameters, ...rest };
}

/** Declares a suite on each store. `suite` gets `newDatabase()`, for the option `database`, and the store's name. */
export function onBothStores(title, suite) {
  describe(`${title}, on SQLite`, () => suite(async () => "data/counterfoil.db", "SQLite"));
  onPostgres(title, suite);
}

export function onPostgres(title, suite) {
  describe.runIf(needs(`${title}, on PostgreSQL`, "PostgreSQL", postgresBin))(`${title}, on PostgreSQL`, () => {
    let cluster;
    afterAll(async () => (await cluster)?.stop());
    suite(async () => {
      cluster ??= startPostgres();
      return (await cluster).createDatabase();
    }, "PostgreSQL");
  });
}

export function newKeyPair() {
  return generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
}

/**
 * A real node in this process, on a socket, with its files in a temporary folder and a counting target behind it.
 * It is taken down when the test ends.
 *
 * `connector` and `action` are merged into the `shop` connector and the `shop:refund` action, and `config` into the
 * whole file; each may be a function of the target. `adapt` wraps the gateway's ports, to inject faults.
 */
export async function startDeployment(options = {}) {
  const dir = mkdtempSync(join(tmpdir(), "counterfoil-test-"));
  const target = await startTarget();
  const logs = [];
  const log = (severity) => (fields, event) => logs.push({ severity, event, ...fields });
  const logger = { debug() {}, info: log("info"), warn: log("warn"), error: log("error"), fatal: log("critical") };

  const otherNodes = [];

  const deployment = {
    dir,
    configFile: join(dir, "counterfoil.yaml"),
    target,
    logs,
    logger,
    node: undefined,
    get url() {
      return deployment.node.url;
    },
    get gateway() {
      return deployment.node.gateway;
    },

    /** Writes the files again, with these options on top of the earlier ones, and returns them loaded. */
    configure(changes = {}) {
      Object.assign(options, changes);
      const given = (option) => (typeof option === "function" ? option(target) : option);
      const shop = { type: "http", url: `${target.url}/release`, probeUrl: `${target.url}/probe` };
      const properties = { amount: { type: "integer" }, currency: { type: "string" }, reason: { type: "string" } };
      const action = {
        description: "Refund part or all of an order. The target is the order id.",
        connector: "shop",
        policy: "policy.yaml",
        parameters: { type: "object", required: ["amount", "currency"], properties },
        signals: { customerVerified: { type: "boolean" } },
        ...given(options.action),
      };
      const config = {
        origin: "refunds.example.com",
        listen: "127.0.0.1:0",
        database: options.database ?? "data/counterfoil.db",
        connectors: { shop: { ...shop, ...given(options.connector) } },
        sources: { orders: { url: `${target.url}/facts` } },
        actions: { "shop:refund": action },
        ...given(options.config),
      };
      writeFileSync(join(dir, "policy.yaml"), stringify(options.policy ?? refundPolicy));
      writeFileSync(deployment.configFile, stringify(config));
      return loadConfig(deployment.configFile);
    },

    async start(changes) {
      deployment.node = await startNode(await deployment.configure(changes), logger, options.adapt);
    },
    async stop() {
      const { node } = deployment;
      deployment.node = undefined;
      await node?.close();
    },
    async restart(changes) {
      await deployment.stop();
      await deployment.start(changes);
    },
    /** A further node on the same database, with a `stateDir` of its own. A caller reaches it with `executeAt`. */
    async addNode() {
      const config = { ...(await deployment.configure()), stateDir: join(dir, `state-${otherNodes.length + 2}`) };
      otherNodes.push(await startNode(config, logger));
      return otherNodes.at(-1);
    },
    /** Puts changed actions and policies in force, as `counterfoil apply` does. */
    async apply(changes) {
      return deployment.gateway.rules.apply((await deployment.configure(changes)).definition, tester);
    },

    /** Resolves to `{ status, body, headers }`. A `body` that is text is sent as it is. */
    async http(method, path, { apiKey, body, headers, signal, node = deployment.node } = {}) {
      const response = await fetch(`${node.url}${path}`, {
        method,
        signal,
        headers: {
          ...(apiKey && { authorization: `Bearer ${apiKey}` }),
          ...(body !== undefined && { "content-type": "application/json" }),
          ...headers,
        },
        body: typeof body === "object" ? JSON.stringify(body) : body,
      });
      const isJson = response.headers.get("content-type")?.includes("json");
      return {
        status: response.status,
        body: await (isJson ? response.json() : response.text()),
        headers: response.headers,
      };
    },

    /** A caller with `get`, `post` and `execute`. A person also gets a key pair, `approve` and `reject`. */
    async addCaller(name, profile = {}) {
      const keys = profile.human ? newKeyPair() : {};
      const added = await deployment.gateway.callers.add({ name, publicKey: keys.publicKey, ...profile }, tester);
      const { apiKey } = added;
      const verdict = (verb) => async (id, reason) => {
        const { origin, request } = (await caller.get(`/approvals/${id}`)).body;
        const statement = approvalStatement(origin, request, { approver: name, verdict: verb.toUpperCase(), reason });
        return caller.post(`/approvals/${id}/${verb}`, signVerdict(statement, keys.privateKey));
      };
      const caller = {
        name,
        ...added,
        ...keys,
        get: (path) => deployment.http("GET", path, { apiKey }),
        post: (path, body) => deployment.http("POST", path, { apiKey, body }),
        execute: (request) => caller.post("/execute", request),
        executeAt: (node, body) => deployment.http("POST", "/execute", { apiKey, body, node }),
        read: async (id) => (await caller.get(`/transactions/${id}`)).body,
        approve: verdict("approve"),
        reject: verdict("reject"),
      };
      return caller;
    },

    publicKeys: () => Object.fromEntries(deployment.gateway.keys.list().map(({ keyId, pem }) => [keyId, pem])),

    /** Exports the whole history, and returns the folder. */
    async export() {
      const folder = mkdtempSync(join(dir, "export-"));
      await writeExport(folder, await deployment.gateway.log.export());
      return folder;
    },
    /** The report of an offline audit, by someone who holds only the first key. */
    async audit(more = {}) {
      return audit({ dir: await deployment.export(), keys: { default: deployment.publicKeys().default }, ...more });
    },
  };

  onTestFinished(async () => {
    await target.close();
    await Promise.all([deployment.stop(), ...otherNodes.map((node) => node.close())]);
    rmSync(dir, { recursive: true, force: true });
  });
  await deployment.start();
  deployment.agent = await deployment.addCaller("refund-agent", { actions: ["shop:refund"] });
  deployment.manager = await deployment.addCaller("store-manager", { human: true, roles: ["manager"] });
  return deployment;
}
