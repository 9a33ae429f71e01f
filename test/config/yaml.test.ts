import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { ConfigError, loadConfig, loadDefinition } from "../../src/config/load.js";
import { configFile, policyFile } from "../../src/config/schemas.js";
import { YamlFile } from "../../src/config/yaml-file.js";
import { hashOf } from "../../src/evidence/canonical.js";
import { CONFIG, files, POLICY, problemsOf, project } from "./files.js";

async function hashOfPolicy(policy) {
  const { actions } = await loadDefinition(project(files(CONFIG, policy)), {});
  return hashOf(actions["shop:refund"].policy);
}

test.each([
  ["a byte order mark", `\uFEFF${POLICY}`],
  ["CRLF", POLICY.replaceAll("\n", "\r\n")],
  ["CR", POLICY.replaceAll("\n", "\r")],
  ["comments and markers", `# note\n---\n\n${POLICY}limits: # none yet\n...\n`],
  ["JSON", JSON.stringify(parse(POLICY), null, "\t")],
  ["another order", stringify(parse(POLICY), { sortMapEntries: true })],
  ["a quoted version", POLICY.replace("version: 1", 'version: "1"')],
  ["a block scalar", stringify(parse(POLICY)).replace("when: ", "when: >\n      ")],
  ["a merge key", POLICY.replace("outcome: allow", "<<: { outcome: allow }")],
])("a policy's hash is the same with %s", async (_, policy) => {
  expect(await hashOfPolicy(policy)).toBe(hashOf({ ...parse(POLICY), version: "1" }));
});

test("a number or a boolean where text belongs is read as it is written", () => {
  const text = "{ name: 007, version: 1.10, rules: [{ id: 1, when: true, outcome: deny }] }";
  expect(new YamlFile("p", text).parse(policyFile)).toMatchObject({
    name: "007",
    version: "1.10",
    rules: [{ id: "1", when: "true" }],
  });
});

const bomb = Array.from({ length: 12 }, (_, n) => `k${n}: &a${n} [${Array(9).fill(n ? `*a${n - 1}` : "x")}]`).join(
  "\n",
);

test.each([
  ["nothing", "", ":1: The file is empty"],
  ["only comments", "# later\n", ":1: The file is empty"],
  ["a list", "- a", ":1: This must be a map"],
  ["a key given twice", `${CONFIG}origin: b`, ':13: The key "origin" is given twice'],
  ["commas in a number", `${CONFIG}changes: { approvals: 20,000,000 }`, ":13: Write the number without commas"],
  ["a tab", CONFIG.replace("  shop: ", "\tshop: "), ":3: This line is indented with a tab"],
  ["two documents", `${CONFIG}---\n${CONFIG}`, ":13: A second document"],
  ["an unquoted variable in braces", `${CONFIG}signer: { type: local, dir: \${DIR} }`, /:13: .*quotes/],
  ["a no-break space in a list", "- a:\u00a0b\n  c: d\n", ":1: This line has a no-break space"],
  ["a no-break space", CONFIG.replace(": ", ":\u00a0"), ":1: This line has a no-break space"],
  ["a Markdown fence", `\`\`\`yaml\n${CONFIG}\`\`\``, ":1: Remove the Markdown fence"],
  ["an alias bomb", bomb, "Aliases repeat"],
  ["an alias of itself", "origin: &a [*a]", "alias of itself"],
  ["deep nesting", `origin: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, "nested"],
  ["a key named __proto__", `${CONFIG}__proto__: {}`, '"__proto__"'],
  ["a lone surrogate", 'origin: "\\uD800"', "surrogate"],
  ["UTF-16", Buffer.from(`\uFEFF${CONFIG}`, "utf16le"), "save it as UTF-8"],
  ["UTF-16 without a mark", Buffer.from(CONFIG, "utf16le"), "save it as UTF-8"],
  ["Latin-1", Buffer.from(`${CONFIG}# café`, "latin1"), "save it as UTF-8"],
  ["too much", `${CONFIG}#${"x".repeat(1024 * 1024)}`, "limit of 1048576 bytes"],
])("a file with %s is refused by its cause", async (_, config, message) => {
  expect(await problemsOf(loadConfig, files(config))).toMatch(message);
});

test("a damaged file is read, or refused with lines that it has", async () => {
  const noise = fc.constantFrom(...":-#&*!|>'\"%@{}[],?\n\t ", "", "${", "<<: ", "1e999", "~", "\n---\n", "&a ", "*a ");
  const edits = fc.array(fc.tuple(fc.nat(400), fc.nat(8), noise), { minLength: 1, maxLength: 3 });
  const outcomes = new Set();
  await fc.assert(
    fc.property(fc.constantFrom([CONFIG, configFile], [POLICY, policyFile]), edits, ([original, schema], changes) => {
      const text = changes.reduce(
        (damaged, [at, cut, added]) =>
          damaged.slice(0, at % original.length) + added + damaged.slice((at % original.length) + cut),
        original,
      );
      try {
        new YamlFile("f", text, {}).parse(schema);
        outcomes.add("read");
      } catch (error) {
        expect(error).toBeInstanceOf(ConfigError);
        expect(error.problems).not.toEqual([]);
        for (const { line } of error.problems) expect(text.split("\n")[line - 1]).toBeDefined();
        outcomes.add("refused");
      }
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect(outcomes.size).toBe(2);
});

test("a variable's value arrives unchanged, whatever it holds", async () => {
  const value = fc.string({ unit: fc.constantFrom(..."$&{}'\"#: \n\\é", "${A}") });
  await fc.assert(
    fc.property(
      value,
      (A) => new YamlFile("f", "stateDir: <${A}>\norigin: o", { A }).parse(configFile).stateDir === `<${A}>`,
    ),
    { seed: 1 },
  );
});
