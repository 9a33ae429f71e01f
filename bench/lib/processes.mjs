// Child processes on loopback, each stopped when its measure ends.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const cleanups = [];

export function afterMeasure(cleanup) {
  cleanups.push(cleanup);
}

export async function cleanUp() {
  while (cleanups.length > 0) await cleanups.pop()();
}

/** TMPDIR must be a real disk: in memory, a flush costs nothing. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "counterfoil-bench-"));
  afterMeasure(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

export function start(program, args, { env, stopSignal = "SIGTERM", ...options } = {}) {
  const log = openSync(join(scratchFolder(), "log"), "a");
  const environment = { ...process.env, NODE_ENV: "production", ...env };
  const child = spawn(program, args, { ...options, env: environment, stdio: ["ignore", log, "inherit"] });
  const exited = once(child, "exit");
  const stop = () => {
    child.kill(stopSignal);
    return exited;
  };
  afterMeasure(stop);
  return { pid: child.pid, stop, exited };
}

export function peakMegabytes(pid) {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export async function until(attempt) {
  for (let tries = 0; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === 3000) throw error;
      await sleep(20);
    }
  }
}

export async function fetchJson(url, body) {
  const post = body && { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(url, post);
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.json();
}

export async function startTarget() {
  const port = await freePort();
  start(process.execPath, [join(import.meta.dirname, "target.mjs"), port]);
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetchJson(url));
  return { url, releases: () => fetchJson(url), setMode: (mode) => fetchJson(`${url}/mode`, mode) };
}

/** A private cluster with PostgreSQL's own defaults. Returns a function that makes a database and gives its URL. */
export async function startPostgres() {
  const bin = process.env.PG_BIN ?? `/usr/lib/postgresql/${Math.max(...readdirSync("/usr/lib/postgresql"))}/bin`;
  const cwd = scratchFolder();
  const idOf = (flag) => Number(execFileSync("id", [flag, "postgres"]));
  const user = process.getuid() === 0 ? { cwd, uid: idOf("-u"), gid: idOf("-g") } : { cwd };
  if (user.uid) chownSync(cwd, user.uid, user.gid);
  execFileSync(join(bin, "initdb"), ["-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8"], user);

  const port = String(await freePort());
  const address = ["-h", "127.0.0.1", "-p", port];
  const quiet = ["-c", "log_min_messages=panic", "-c", "log_checkpoints=off"];
  start(join(bin, "postgres"), ["-D", "data", ...address, "-k", "", ...quiet], { ...user, stopSignal: "SIGINT" });
  return async (name) => {
    await until(() => execFileSync(join(bin, "createdb"), [...address, "-U", "postgres", name], { stdio: "ignore" }));
    return `postgres://postgres@127.0.0.1:${port}/${name}`;
  };
}
