import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";

const src = join(import.meta.dirname, "../../src");

/** What each folder may load at run time. Types may come from anywhere: they leave nothing behind. */
const MAY_LOAD = {
  evidence: [],
  policy: ["evidence"],
  api: ["evidence"],
  gateway: ["api", "policy", "evidence"],
  audit: ["policy", "evidence", "text-file.js"],
  store: ["gateway/ports"],
  signers: ["connectors", "policy", "evidence", "key-file.js"],
  connectors: ["gateway/ports", "policy", "evidence"],
  config: ["connectors", "signers", "api", "policy", "evidence", "text-file.js"],
  runtime: ["api", "evidence"],
  client: ["api", "evidence"],
  receiver: ["evidence"],
  sandbox: ["receiver"],
  mcp: ["client", "api", "evidence"],
  server: ["mcp", "gateway", "config", "runtime", "api", "evidence"],
  "key-file.ts": ["text-file.js"],
  "wiring.ts": ["api", "server", "gateway", "store", "signers", "connectors", "runtime"],
};

const loads = readdirSync(src, { recursive: true })
  .filter((file) => file.endsWith(".ts"))
  .flatMap((file) => {
    const statements = /^(?:import|export) (?!type )[^;]*? from "([^"]+)";|\bimport\("([^"]+)"\)/gm;
    return [...readFileSync(join(src, file), "utf8").matchAll(statements)].map(([, fixed, dynamic]) => {
      const name = fixed ?? dynamic;
      const own = name.startsWith(".") ? relative(src, join(src, dirname(file), name)) : undefined;
      return { file, folder: file.split("/")[0], name, own };
    });
  });

test("imports point one way", () => {
  const inward = loads.filter(({ own, folder }) => own && folder !== "cli");
  const against = inward.filter(
    ({ folder, own }) => ![folder, ...MAY_LOAD[folder]].some((to) => `${own}/`.startsWith(`${to}/`)),
  );
  expect(inward.length).toBeGreaterThan(100);
  expect(against.map(({ file, own }) => `${file} loads ${own}`)).toEqual([]);
});

test.each([
  ["evidence", ["node:crypto", "safe-stable-stringify"]],
  ["gateway", []],
])("%s loads nothing that does I/O", (folder, allowed) => {
  const outside = loads.filter((load) => load.folder === folder && !load.own).map(({ name }) => name);
  expect([...new Set(outside)].sort()).toEqual(allowed);
});
