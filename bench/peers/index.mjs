// The same job on the engines that a team would use instead. Neither signs, and neither evaluates a policy.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetchJson, freePort, scratchFolder, start, until } from "../lib/processes.mjs";

async function ready(name, target, executeUrl) {
  await until(() => fetchJson(executeUrl, { businessTransactionId: "smoke" }));
  return { name, target, executeUrl };
}

export async function startDbos(target, databaseUrl) {
  const port = await freePort();
  const env = { PORT: port, TARGET_URL: target.url, DATABASE_URL: databaseUrl };
  start(process.execPath, [join(import.meta.dirname, "dbos.mjs")], { env });
  return ready("DBOS", target, `http://127.0.0.1:${port}/execute`);
}

/** Its defaults, which flush its log, with one partition: its fastest setting on two cores. */
export async function startRestate(target) {
  const [node, admin, ingress, service] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const address = (port) => `bind-address = "127.0.0.1:${port}"\nadvertised-address = "http://127.0.0.1:${port}"`;
  const dir = scratchFolder();
  const settings = [
    'disable-telemetry = true\nlisten-mode = "tcp"\nlog-filter = "warn"',
    `bind-ip = "127.0.0.1"\nadvertised-host = "127.0.0.1"\n${address(node)}`,
    `[admin]\n${address(admin)}\n[ingress]\n${address(ingress)}`,
  ];
  writeFileSync(join(dir, "restate.toml"), settings.join("\n"));
  const server = `../node_modules/@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;
  const args = ["--config-file", "restate.toml", "--base-dir", "data", "--no-logo", "--default-num-partitions", "1"];
  start(join(import.meta.dirname, server), args, { cwd: dir });
  const env = { PORT: service, TARGET_URL: target.url, RESTATE_LOGGING: "WARN" };
  start(process.execPath, [join(import.meta.dirname, "restate.mjs")], { env });
  await until(() => fetchJson(`http://127.0.0.1:${admin}/deployments`, { uri: `http://127.0.0.1:${service}` }));
  return ready("Restate", target, `http://127.0.0.1:${ingress}/gateway/execute`);
}
