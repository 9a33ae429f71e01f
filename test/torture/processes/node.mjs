/** One `counterfoil serve`, as a process of its own that can be started again and again. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { until } from "./support.mjs";

const running = new Set();
process.once("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

export const MAIN = join(import.meta.dirname, "../../../dist/cli/main.js");

export class NodeProcess {
  #child;
  #errors = "";
  /** Set while it listens. */
  url;
  /** Resolves to the exit code. */
  exited = Promise.resolve();
  /** Times that it ended with a failure that nobody caused. */
  crashes = [];

  constructor(configFile, env) {
    this.configFile = configFile;
    this.env = env;
  }

  get pid() {
    return this.#child.pid;
  }

  spawn() {
    const child = spawn(process.execPath, [MAIN, "serve", "--config", this.configFile], { env: this.env });
    running.add(child);
    this.#child = child;
    this.#errors = "";
    child.stderr.on("data", (chunk) => (this.#errors += chunk));
    createInterface(child.stdout).on("line", (line) => {
      if (line.includes("server_listening")) this.url = JSON.parse(line).url;
    });
    this.exited = once(child, "close").then(([code, signal]) => {
      running.delete(child);
      if (this.url && code !== 0 && signal !== "SIGKILL") this.crashes.push(`${code ?? signal}: ${this.#errors}`);
      this.url = undefined;
      return code;
    });
  }

  async start() {
    const startedAt = performance.now();
    this.spawn();
    let ended = false;
    void this.exited.then(() => (ended = true));
    await until("a node to listen", () => this.url || ended);
    if (ended) throw new Error(`The node did not start: ${this.#errors}`);
    this.startUpMs = performance.now() - startedAt;
  }

  signal(name) {
    this.#child?.kill(name);
  }

  stop(signal = "SIGTERM") {
    this.signal(signal);
    return this.exited;
  }
}
