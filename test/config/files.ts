import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ConfigError } from "../../src/config/load.js";

/** Writes files into a folder that lasts as long as the test, and gives the path of its configuration. */
export function project(files) {
  const folder = mkdtempSync(join(tmpdir(), "counterfoil-config-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return join(folder, "counterfoil.yaml");
}

/** The message of the ConfigError that loading gives, with paths relative to the project. */
export async function problemsOf(load, files, env = {}) {
  const file = project(files);
  const error = await load(file, env).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  return error.message.replaceAll(`${dirname(file)}/`, "");
}

/** A page of the manual, and its fenced blocks of one language by the label after the language. */
export function readPage(name) {
  const text = readFileSync(new URL(`../../docs/${name}`, import.meta.url), "utf8");
  const blocks = (language) =>
    Object.fromEntries(
      [...text.matchAll(new RegExp(`\`\`\`${language} (\\S+)\\n(.*?)\\n\`\`\``, "gs"))].map(([, label, body]) => [
        label,
        `${body}\n`,
      ]),
    );
  return { text, yaml: blocks("yaml"), output: blocks("text") };
}

const { yaml } = readPage("configuration.md");
export const CONFIG = yaml.minimal;
export const POLICY = yaml["policies/refund.yaml"];

export const files = (config = CONFIG, policy = POLICY) => ({
  "counterfoil.yaml": config,
  "policies/refund.yaml": policy,
});
