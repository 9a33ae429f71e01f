import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { refund, startDeployment } from "../support/deployment.js";

const root = join(import.meta.dirname, "../..");

it("runs the commands on the auditors' page", async () => {
  const { dir, agent, http, publicKeys } = await startDeployment();
  writeFileSync(join(dir, "default.pem"), publicKeys().default);
  writeFileSync(join(dir, "last-quarter.checkpoint"), (await http("GET", "/log/checkpoint")).body);
  const { trustRecord } = (await agent.execute(refund())).body;
  writeFileSync(join(dir, "record.json"), JSON.stringify(trustRecord));

  const commands = readFileSync(join(root, "docs/auditing.md"), "utf8").match(/(?<=^counterfoil ).*/gm);
  expect(commands).toHaveLength(3);
  let printed = "";
  for (const command of commands) {
    const args = [join(root, "dist/cli/main.js"), ...command.split(" ")];
    printed += (await promisify(execFile)(process.execPath, args, { cwd: dir })).stdout;
  }
  expect(printed).toContain("The export extends the earlier checkpoint");
  expect(readFileSync(join(dir, "transactions.csv"), "utf8")).toContain(trustRecord.businessTransactionId);
});
