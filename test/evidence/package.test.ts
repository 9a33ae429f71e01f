import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { temporaryFolder } from "../audit/history.js";
import { defaultKey, release, request } from "./forge.js";

const root = join(import.meta.dirname, "../..");

it("runs the auditors' example with only dist/evidence and its one dependency installed", async () => {
  const dir = temporaryFolder();
  const installed = join(dir, "node_modules/counterfoil");
  mkdirSync(installed, { recursive: true });
  for (const path of ["package.json", "dist/evidence", "node_modules/safe-stable-stringify"]) {
    cpSync(join(root, path), join(installed, path), { recursive: true });
  }
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(root, "docs/auditing.md"), "utf8"));
  writeFileSync(join(dir, "example.mjs"), example);
  writeFileSync(join(dir, "default.pem"), defaultKey.pem);
  writeFileSync(join(dir, "record.json"), JSON.stringify(release(request("refund-1")).record));

  const { stdout } = await promisify(execFile)(process.execPath, ["example.mjs"], { cwd: dir });
  expect(stdout).toBe("A genuine trust-record\n");
});
