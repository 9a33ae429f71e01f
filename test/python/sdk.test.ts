import { execFile, spawnSync } from "node:child_process";
import { sign } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { agentTools, CounterfoilClient, toolTransactionId } from "../../src/client/index.js";
import { canonical, hashOf } from "../../src/evidence/canonical.js";
import { taggedMessage } from "../../src/evidence/seal.js";
import { SUBJECTS } from "../../src/evidence/unseal.js";
import { newKeyPair, refund, refundPolicy, startDeployment } from "../support/deployment.js";
import { needs, vectorsFolder } from "../support/needs.js";
import { dropAnswer } from "../support/target.js";

const root = join(import.meta.dirname, "../..");
const project = join(root, "python");
const modules = "build, cryptography, hatchling, httpx, mypy, pip, pytest";
const hasPython =
  spawnSync("python3", ["-c", `import sys, ${modules}; assert sys.version_info >= (3, 11)`]).status === 0;
const page = readFileSync(join(root, "docs/python.md"), "utf8");
const examples = [...page.matchAll(/```python\n(.*?)```/gs)].map(([, code]) => code);

/** A gateway whose target acts on the prefix of an order's id, and `python`, which runs as its agent. */
async function start(options?) {
  const deployment = await startDeployment(options);
  const { target, dir } = deployment;
  const execute = target.onRelease;
  target.onRelease = (call) => {
    const prefix = call.body.transaction.target.split("-")[0];
    if (prefix === "dropped") return dropAnswer(call);
    return (
      { declined: { status: "FAILED", reason: "No funds." }, held: { status: "PENDING" } }[prefix] ?? execute(call)
    );
  };
  // Never synchronous: the gateway answers from this process.
  const python = async (args, env = {}, program = "python3") => {
    const given = { COUNTERFOIL_URL: deployment.url, COUNTERFOIL_API_KEY: deployment.agent.apiKey, ...env };
    const settings = { cwd: dir, env: { ...process.env, PYTHONPATH: join(project, "src"), ...given } };
    const { stdout } = await promisify(execFile)(program, args, settings).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  };
  const save = (name, text) => {
    writeFileSync(join(dir, name), text);
    return name;
  };
  return Object.assign(deployment, { python, save });
}

/** An action under each name, with a schema that refers to itself. */
function actionsNamed(names) {
  const properties = {
    amount: { type: "integer", $ref: "#/$defs/amount" },
    currency: { type: "string" },
    default: { type: "string", examples: [{ $ref: "#" }] },
  };
  const action = {
    description: "Refund an order.",
    connector: "shop",
    policy: "policy.yaml",
    target: { type: "string", maxLength: 20 },
    parameters: {
      type: "object",
      required: ["amount"],
      properties,
      $defs: { amount: { type: "integer", minimum: 1 } },
    },
    signals: { customerVerified: { type: "boolean" } },
  };
  return Object.fromEntries(names.map((name) => [name, structuredClone(action)]));
}

function selfNamingDocument(kind, privateKey) {
  const hash = hashOf({ kind });
  const value = sign(null, taggedMessage(kind, hash), privateKey).toString("base64");
  const signature = { algorithm: "ed25519", keyId: "test", value, signedAt: new Date().toISOString() };
  return JSON.stringify({ kind, hash, signature });
}

describe.runIf(needs("The Python SDK", `python3 of 3.11 or later with ${modules}`, hasPython))("The Python SDK", () => {
  const pytest = ["-m", "pytest", "-q", "-p", "no:cacheprovider"];
  const outsideTests = join(project, "tests/test_outside_vectors.py");

  it("passes its own tests against a gateway, which sends nothing twice", async () => {
    const deployment = await start();
    const { url, agent, manager, target } = deployment;
    const admin = await deployment.addCaller("admin", { human: true, roles: ["admin"] });
    await deployment.apply({ config: { changes: { approvals: 1 } } });
    await deployment.apply({ policy: { ...refundPolicy, version: "1.0.1" } });

    const output = await deployment.python([...pytest, project, "--ignore", outsideTests], {
      COUNTERFOIL_TEST_DEPLOYMENT: JSON.stringify({ url, agent, manager, admin }),
    });
    expect(output).toMatch(/^\d+ passed in /m);
    expect(new Set(target.releases.map(({ id }) => id)).size).toBe(target.releases.length);
  });

  it.runIf(needs("Python on the outside vectors", "the outside vectors", vectorsFolder))(
    "passes the outside vectors",
    async () => {
      const { python } = await start();
      const output = await python([...pytest, outsideTests], { COUNTERFOIL_TEST_VECTORS: vectorsFolder });
      expect(output).toMatch(/^\d+ passed in /m);
    },
  );

  it("gives the ids, canonical bytes, tools, results and kinds that TypeScript gives", async () => {
    const actions = actionsNamed(["shop:refund", "shop_refund", "transaction:status", "9.lives", "x".repeat(70)]);
    const deployment = await start({ config: { actions } });
    const { apiKey, name } = await deployment.addCaller("odd-agent", { actions: Object.keys(actions) });

    const runId = "run-é";
    const { parameters } = refund();
    const calls = [
      ...["order", "declined", "held", "dropped"].map((prefix) => ["shop_refund", { target: prefix, parameters }]),
      ["shop_refund", { target: "dropped", parameters, repeatOf: null }],
      ["shop_refund", { target: "order", parameters }],
      ["shop_refund", { target: "large", parameters: { ...parameters, amount: 200_000 } }],
      ["shop_refund", { target: "odd", parameters, businessTransactionId: "mine" }],
      ["shop_refund", { target: "odd", parameters, "\u202eaction": "other" }],
      ["shop_refund", { target: "odd", parameters, businessTransactionId: toolTransactionId(name, "other", "call-0") }],
      ["shop_refund", { target: "odd", parameters, businessTransactionId: toolTransactionId(name, runId, "call-0") }],
      ["shop_refund", { parameters }],
      ["shop_refund", []],
      ["transaction_status", { businessTransactionId: toolTransactionId(name, runId, "call-0") }],
      ["transaction_status", { businessTransactionId: "nothing" }],
      ["transaction_status", { businessTransactionId: "nothing", waitSeconds: 51 }],
      ["transaction_status", {}],
    ].map((call, index) => [...call, `call-${index}`]);
    const text = fc.string({ unit: "binary" }).map((each) => `x${each}`);
    const ids = await fc.sample(fc.tuple(text, text, text), 200);
    const number = fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.double({ min: 1e-9, max: 1e23, noNaN: true }),
    );
    const values = await fc.sample(fc.tuple(fc.array(number), fc.dictionary(text, text)), 500);
    const { publicKey, privateKey } = newKeyPair();
    const kinds = Object.keys(SUBJECTS).filter((kind) => !["authorization", "intent", "trust-record"].includes(kind));

    const asked = {
      runId,
      calls,
      ids,
      canonical: values.map((value) => JSON.stringify(value)),
      keys: publicKey,
      documents: kinds.map((kind) => selfNamingDocument(kind, privateKey)),
    };
    const script = [join(import.meta.dirname, "mirror.py"), deployment.save("asked.json", JSON.stringify(asked))];
    const fromPython = JSON.parse(await deployment.python(script, { COUNTERFOIL_API_KEY: apiKey }));

    const tools = await agentTools(new CounterfoilClient({ endpoint: deployment.url, apiKey }), { runId });
    const call = ([toolName, input, id]) => tools.find((tool) => tool.name === toolName).call(input, id);
    expect(fromPython).toEqual({
      ids: ids.map((parts) => toolTransactionId(...parts)),
      canonical: values.map(canonical),
      tools: tools.map((tool) => [tool.name, tool.description, tool.inputSchema]),
      calls: await Promise.all(calls.map(call)),
      kinds,
    });
    expect(deployment.target.releases).toHaveLength(4);
  });

  it("runs the examples of its page", async () => {
    const { python, save, agent, manager, publicKeys } = await start();
    await agent.execute(refund({ businessTransactionId: "refund-2001", amount: 200_000 }));
    await agent.execute(refund({ businessTransactionId: "refund-3001", target: "dropped-3001" }));
    save("store-manager.pem", manager.privateKey);
    save("default.public.pem", publicKeys().default);

    const output = await python(["-c", examples.join("\n")], { MANAGER_API_KEY: manager.apiKey });
    expect(output).toContain("Refunded: rf_refund-1001");
    expect(output).toContain('"executionStatus": "EXECUTED"');
    expect(output).toContain("After approval: EXECUTED");
    expect(output).toContain("receipt True []");
    expect((await agent.read("refund-3001")).state).toBe("RESOLVED");
  });

  it("type-checks those examples, and reports a match that misses an outcome", async () => {
    const { python, save } = await start();
    const files = examples.map((code, index) => save(`example_${index}.py`, code));
    files.push(save("incomplete.py", examples[0].replace(/ {4}case Unknown.*\n.*\n/, "")));

    const mypy = ["-m", "mypy", "--strict", "--cache-dir", join(project, ".mypy_cache"), ...files];
    const report = await python(mypy).catch((error) => error.message);
    expect(report).toMatch(/incomplete.py:\d+: error: .*"assert_never" has incompatible type "Unknown"/);
    expect(report).toContain("Found 1 error in 1 file");
  });

  it("installs as a wheel into a fresh environment, where the example agent refunds once when run twice", async () => {
    const { python, dir, target } = await start();
    const installed = join(dir, "venv/bin/python");
    const alone = { PYTHONPATH: "" };
    const sitePackages = async (program) =>
      (await python(["-c", "import sysconfig; print(sysconfig.get_path('purelib'))"], alone, program)).trim();

    await python(["-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", project]);
    await python(["-m", "venv", "--without-pip", "venv"]);
    const site = await sitePackages(installed);
    writeFileSync(join(site, "dependencies.pth"), await sitePackages("python3"));
    const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    const wheel = `dist/counterfoil-${version}-py3-none-any.whl`;
    await python(["-m", "pip", "--python", installed, "install", "--no-index", wheel], alone);
    expect(readdirSync(join(site, "counterfoil"))).toContain("py.typed");

    const run = () => python([join(root, "examples/agents/plain_agent.py"), "run-1", "order-7"], alone, installed);
    const output = await run();
    expect(output).toContain("EXECUTED: It is done.");
    expect(await run()).toBe(output);
    expect(target.releases).toHaveLength(1);
  });
});
