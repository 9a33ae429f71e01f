/** A private PostgreSQL cluster, and PgBouncer before it, on loopback. Also runs under Node's type stripping. */
import { type ChildProcess, execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import pg from "pg";
import { findProgram } from "./needs.ts";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";
const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS) : [];

/** The folder of the newest PostgreSQL server that is installed. */
export const postgresBin = versions
  .sort((one, other) => Number(other) - Number(one))
  .map((version) => join(DEBIAN_VERSIONS, version, "bin"))
  .find((folder) => existsSync(join(folder, "initdb")));

export const pgBouncerProgram = findProgram("pgbouncer", ["/usr/sbin"]);

export interface Postgres {
  /** Returns the URL of a new, empty database. `options` ends the CREATE DATABASE statement. */
  createDatabase(options?: string): Promise<string>;
  /** Stops it as a crash would, and starts it again on the same port. */
  restart(): Promise<void>;
  stop(): Promise<void>;
}

/** Runs SQL on a connection of its own. */
export async function query(url: string, sql: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client({ connectionString: url, connectionTimeoutMillis: 5000 });
  client.on("error", () => {});
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}

/** Neither server will run as root. */
function workplace(): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), "counterfoil-postgres-"));
  if (process.getuid?.() !== 0) return { cwd };
  const idOf = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  const [uid, gid] = [idOf("-u"), idOf("-g")];
  chownSync(cwd, uid, gid);
  return { cwd, uid, gid };
}

/** For a server that cannot listen on port 0. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Waits until the server says that it is ready, and returns the function that stops it. */
export async function supervise(
  server: ChildProcess,
  ready: string,
  signal: NodeJS.Signals,
): Promise<() => Promise<void>> {
  const kill = () => server.kill(signal);
  process.once("exit", kill);
  const exited = once(server, "exit").finally(() => process.off("exit", kill));
  let output = "";
  for (const stream of [server.stdout, server.stderr]) {
    stream?.on("data", (chunk) => {
      if (!output.includes(ready)) output += chunk;
    });
  }
  while (!output.includes(ready)) {
    if (await Promise.race([exited, sleep(10)])) throw new Error(`${server.spawnfile} did not start:\n${output}`);
  }
  return async () => {
    kill();
    await exited;
  };
}

/** `settings` are the server's, such as `{ fsync: "off" }`. By default it is as durable as in production. */
export async function startPostgres(settings: Record<string, string> = {}): Promise<Postgres> {
  if (!postgresBin) throw new Error("PostgreSQL is not installed");
  const place = workplace();
  const init = ["-D", "data", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C"];
  await promisify(execFile)(join(postgresBin, "initdb"), init, place);

  const port = await freePort();
  const all = { port, listen_addresses: "127.0.0.1", unix_socket_directories: "", ...settings };
  const options = ["-D", "data", ...Object.entries(all).map(([name, value]) => `--${name}=${value}`)];
  const start = () =>
    supervise(
      spawn(join(postgresBin, "postgres"), options, { ...place, stdio: ["ignore", "ignore", "pipe"] }),
      "ready to accept connections",
      "SIGQUIT",
    );
  const urlOf = (database: string) => `postgres://postgres@127.0.0.1:${port}/${database}`;
  let stop = await start();
  let databases = 0;

  return {
    async createDatabase(options = "") {
      const name = `test_${++databases}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name} ${options}`);
      return urlOf(name);
    },
    async restart() {
      await stop();
      stop = await start();
    },
    async stop() {
      await stop();
      rmSync(place.cwd, { recursive: true, force: true });
    },
  };
}

/** PgBouncer in transaction mode. Its `url` leads to the same database as the one given. */
export async function startPgBouncer(url: string): Promise<{ url: string; stop(): Promise<void> }> {
  if (!pgBouncerProgram) throw new Error("PgBouncer is not installed");
  const place = workplace();
  const address = new URL(url);
  const port = await freePort();
  const settings = [
    "[databases]",
    `* = host=${address.hostname} port=${address.port} user=${address.username}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    "auth_type = any",
    "pool_mode = transaction",
  ];
  writeFileSync(join(place.cwd, "pgbouncer.ini"), settings.join("\n"));
  const server = spawn(pgBouncerProgram, ["pgbouncer.ini"], { ...place, stdio: ["ignore", "ignore", "pipe"] });
  const stop = await supervise(server, "process up", "SIGKILL");
  address.port = String(port);
  return {
    url: address.href,
    async stop() {
      await stop();
      rmSync(place.cwd, { recursive: true, force: true });
    },
  };
}
