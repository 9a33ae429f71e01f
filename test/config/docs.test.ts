import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadConfig, loadDefinition } from "../../src/config/load.js";
import { loadPolicyTests } from "../../src/config/policy-tests.js";
import { configFile } from "../../src/config/schemas.js";
import { compileAction } from "../../src/policy/action.js";
import { runPolicyCases } from "../../src/policy/cases.js";
import { files, problemsOf, project, readPage } from "./files.js";

describe("configuration.md", () => {
  const { text, yaml, output } = readPage("configuration.md");

  test("lists every key", () => {
    for (const key of Object.keys(configFile.shape)) expect(text).toContain(`| \`${key}`);
  });

  test("its file for production loads, with the connector's own schemas", async () => {
    const env = { DATABASE_URL: "postgres://db/counterfoil", VAULT_TOKEN: "token", STRIPE_API_KEY: "key" };
    const config = await loadConfig(project(files(yaml.production)), env);
    const folder = dirname(config.file);
    expect(config).toMatchObject({
      listen: { host: "0.0.0.0", port: 7800 },
      database: { type: "postgres", url: env.DATABASE_URL },
      tenants: { acme: { signer: { dir: join(folder, "keys/acme") } } },
      server: {
        tls: { cert: join(folder, "tls/cert.pem") },
        rateLimit: { callers: { "nightly-batch": { burst: 1000 } } },
      },
    });
    expect(config.definition.actions["stripe:refund"]).toMatchObject({
      parameters: { required: ["amount"] },
      target: { type: "string" },
    });
  });

  test("its errors are the ones given", async () => {
    expect(await problemsOf(loadConfig, files(yaml.misspelt))).toBe(output.misspelt.trim());
  });
});

describe("policy.md", () => {
  const { text, yaml, output } = readPage("policy.md");
  const refund = async () => (await loadDefinition(project(yaml), {})).actions["shop:refund"];

  test("its cases pass", async () => {
    const [{ cases }] = await loadPolicyTests(project(yaml), {});
    expect(runPolicyCases(cases).map(({ passed }) => passed)).toEqual([true, true, true, true]);
  });

  test("its expressions give what the table says", async () => {
    const definition = await refund();
    const rows = [...text.matchAll(/^\| `(.+)` \| (true|false|an error).* \|$/gm)];
    expect(rows).toHaveLength(8);
    for (const [, when, gives] of rows) {
      const policy = { ...definition.policy, rules: [{ id: "example", when, outcome: "allow" }] };
      const { outcome, rule } = compileAction("shop:refund", { ...definition, policy }).decide({
        target: "ORD-1042",
        parameters: { amount: 78_000 },
        signals: { orderTotal: 120_000 },
        caller: { id: "agent" },
        now: Date.UTC(2030, 0, 1, 12),
      });
      expect(outcome === "allow" ? "true" : rule === null ? "false" : "an error", when).toBe(gives);
    }
  });

  test("its error is the one given", async () => {
    const name = "policies/customer-refund.yaml";
    const misspelt = { ...yaml, [name]: yaml[name].replace("parameters.amount", "parameters.amont") };
    expect(await problemsOf(loadDefinition, misspelt)).toBe(output.misspelt.trim());
  });

  test("its dry run is a request that the action takes", async () => {
    const { action, ...request } = JSON.parse(/-d '(.*)'/.exec(text)[1]);
    expect(compileAction(action, await refund()).requestFault({ signals: {}, ...request })).toBeUndefined();
  });
});
