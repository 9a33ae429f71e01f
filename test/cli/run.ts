import { spawn } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

export const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

/** The built command as a real process. It inherits no variable that could point it at someone's server. */
export function start(args, { cwd = temporaryFolder(), env = {}, program = [process.execPath, MAIN] } = {}) {
  const [file, ...first] = program;
  const child = spawn(file, [...first, ...args], { cwd, env: { PATH: process.env.PATH, ...env } });
  const running = {
    child,
    stdout: "",
    stderr: "",
    ended: new Promise((resolve) => {
      child.on("close", (code, signal) => resolve({ code, signal, stdout: running.stdout, stderr: running.stderr }));
    }),
    /** Resolves to the match, once standard output has one. */
    async printed(pattern) {
      await expect.poll(() => running.stdout + running.stderr, { timeout: 50_000 }).toMatch(pattern);
      return pattern.exec(running.stdout);
    },
  };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      running[name] += text;
    });
  }
  onTestFinished(() => void child.kill("SIGKILL"));
  return running;
}

/** A function that runs a command line to its end, in this folder. Arguments that hold spaces follow the line. */
export function commandsIn(cwd, env = {}) {
  return (line, ...more) => start([...line.split(" "), ...more], { cwd, env }).ended;
}

/** The same, as this caller of a deployment's server. */
export function commandsAs(deployment, { apiKey }) {
  return commandsIn(deployment.dir, { COUNTERFOIL_URL: deployment.url, COUNTERFOIL_API_KEY: apiKey });
}

/** Resolves to standard output. */
export async function succeeds(ending) {
  const { code, stdout, stderr } = await ending;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function json(ending) {
  return JSON.parse(await succeeds(ending));
}

export async function fails(ending, message, exitCode = 1) {
  const { code, stderr } = await ending;
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(exitCode);
}

export function temporaryFolder() {
  const dir = mkdtempSync(join(tmpdir(), "counterfoil-cli-"));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

export function save(dir, files) {
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
}

export function edit(file, from, to) {
  const text = readFileSync(file, "utf8");
  expect(text).toContain(from);
  writeFileSync(file, text.replace(from, to));
}

export function filesUnder(dir) {
  return readdirSync(dir, { recursive: true }).sort();
}

export function savedOnWindows(text) {
  return `\uFEFF${text.replaceAll("\n", "\r\n")}`;
}

/** A loopback port that takes connections, and counts them and their bytes. */
export async function listener() {
  const seen = { connections: 0, bytes: 0 };
  const server = createServer((socket) => {
    seen.connections++;
    socket.on("error", () => undefined);
    socket.on("data", (data) => {
      seen.bytes += data.length;
    });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => new Promise((resolve) => server.close(resolve));
  onTestFinished(close);
  const { port } = server.address();
  return { port, url: `http://127.0.0.1:${port}`, seen, close };
}
