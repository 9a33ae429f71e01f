/** One run: gateways, their database and their target in virtual time, from an empty database to the verdict. */
import { hash } from "node:crypto";
import { audit } from "../../../dist/audit/index.js";
import { check } from "../checker/index.mjs";
import { Chance } from "./chance.mjs";
import { Database } from "./database.mjs";
import { AUTHOR, CALLERS, keyNamed, MANAGERS } from "./deployment.mjs";
import { exportFrom, inFolder } from "./exports.mjs";
import { Node } from "./node.mjs";
import { Scheduler } from "./scheduler.mjs";
import { statesIn } from "./states.mjs";
import { Target } from "./target.mjs";

const HOUR = 3_600_000;
/** Long enough for every pause, outage, restart and late answer to end. */
const LAST_FAULT_ENDS_MS = 4_000;
/** Sweeps grow this far apart once all is calm, which outlasts every lease and back-off. */
const CALM_SWEEPS_MS = [16_000, 40_000, HOUR, 25 * HOUR, HOUR, HOUR];
/** A node's idea of the time is as old as one reply from the database. */
const CLOCK_SLACK_MS = 2;
/** What a gateway may complain of without being at fault. */
const EXPECTED = /simulated|signature that key \S+ did not make|cannot (reach its database|sign) just now|lost history/;
/** Work that began before a restore and ends after it rightly fails with these. */
const CUT_BY_RESTORE = /missing from the log|no longer holds transaction/;

export class World {
  scheduler = new Scheduler();
  authorizationTtlMs = 1_000;
  /** Gateways' timers are at least this long. */
  shortestSleepMs = 0;
  /** Says which fault, if any, strikes a call to a port. */
  faultAt = () => undefined;
  calls = [];
  checkpoints = [];
  /** The ids that a person has resolved. */
  resolved = new Set();
  faults = {};
  broken = [];
  keysMade = 0;
  clockJumpsMs = 0;
  /** @type {import("./restore.mjs").Restore | undefined} */
  restore;
  #exports = [];
  #log;

  /** `shape` may fix `nodeCount`, `remoteSigner`, `namedLocks`, `fences` and `timeoutMs`. `log` gets a trace. */
  constructor(product, seed, { log, ...shape } = {}) {
    const chance = new Chance(seed);
    this.product = product;
    this.chance = chance;
    this.#log = log;
    this.remoteSigner = shape.remoteSigner ?? chance.odds(0.5);
    this.namedLocks = shape.namedLocks ?? chance.odds(0.7);
    this.fences = shape.fences ?? chance.odds(0.5);
    this.timeoutMs = shape.timeoutMs ?? chance.pick([150, 400]);
    this.database = new Database(this);
    this.target = new Target(this);
    this.nodes = Array.from(
      { length: shape.nodeCount ?? chance.pick([2, 2, 3]) },
      (_, n) => new Node(this, `node${n}`),
    );
  }

  /** `story` runs between the start and the calm. */
  async run(story) {
    await this.database.open();
    const onRejection = (error) => this.#brokeDown(`nothing handled ${error.stack}`);
    process.on("unhandledRejection", onRejection);
    let ending;
    try {
      ending = await this.scheduler.run(async () => {
        await this.#start();
        await story();
        await this.#calm();
        return this.#readEnding();
      });
    } catch (error) {
      this.broken.push({ promise: "settles", detail: `the run did not end: ${error.cause?.stack ?? error.stack}` });
    } finally {
      process.off("unhandledRejection", onRejection);
    }
    if (ending) this.broken.push(...(await this.#judge(ending)));
    return {
      broken: this.broken,
      faults: this.faults,
      states: statesIn(this.calls, ending?.lines ?? []),
      fingerprint: hash("sha256", `${ending?.checkpoint} ${this.scheduler.events} ${this.calls.length}`),
    };
  }

  trace(...words) {
    this.#log?.(`${this.scheduler.now.toFixed(1).padStart(9)} ${words.join(" ")}`);
  }

  fired(fault, ...where) {
    this.faults[fault] = (this.faults[fault] ?? 0) + 1;
    this.trace("FAULT", fault, ...where);
  }

  logged(process, event, fields) {
    if (this.#log) this.trace(process.name, "logs", event, JSON.stringify(fields));
    if (!event.startsWith("sweeper_") && event !== "execution_answer_not_saved") return;
    const { reason } = fields;
    if (!reason || EXPECTED.test(reason) || (this.restore?.happened && CUT_BY_RESTORE.test(reason))) return;
    this.#brokeDown(`${process.name} logged ${event}: ${reason}`);
  }

  /** Returns the body that the server would answer with. */
  met(error, context) {
    if (error.name === "GatewayError") return error.toJSON();
    if (!EXPECTED.test(error.message)) this.#brokeDown(`${context}: ${error.stack}`);
    return { code: "INTERNAL_ERROR" };
  }

  /** A node that serves, by chance. */
  someNode() {
    return this.chance.pick(this.nodes.filter(({ gateway }) => gateway));
  }

  /** Resolves to the answer or the error's body, or to undefined if no node serves. If the node dies, it never does. */
  async ask(what, name, act, node = this.someNode()) {
    if (!node?.gateway) return undefined;
    const { gateway, process } = node;
    this.trace(name, "asks", process.name, "to", what);
    const caller = gateway.callers.find(name) ?? { name, roles: [] };
    const answer = await act(gateway, caller).catch((error) => this.met(error, what));
    await new Promise((resolve) => process.after(0, resolve));
    this.trace(name, "hears about", what, answer?.executionStatus ?? "", answer?.state ?? "", answer?.code ?? "");
    return answer;
  }

  /** As `ask`, for an answer that the checker should see. `call` holds what else it should know. */
  async record(what, name, act, node = this.someNode(), call = {}) {
    if (!node?.gateway) return undefined;
    const entry = { ...call, caller: name, process: node.process };
    this.calls.push(entry);
    const answer = await this.ask(what, name, act, node);
    if (!call.disconnects) entry.answer = answer;
    return answer;
  }

  execute(name, request, node, call) {
    const what = `execute ${this.#log ? JSON.stringify(request) : request.businessTransactionId}`;
    return this.record(what, name, (gateway, caller) => gateway.execute(caller, request), node, { ...call, request });
  }

  /** Whatever is going on, an export passes its audit, unless a restore cuts through it. */
  exportMidway() {
    const wasRestored = !!this.restore?.happened;
    return this.ask("export", "operator", async (gateway) => {
      const [{ value, reason }] = await Promise.allSettled([exportFrom(gateway)]);
      if (wasRestored !== !!this.restore?.happened) return;
      if (reason) throw reason;
      this.#exports.push(value);
    });
  }

  #brokeDown(detail) {
    this.broken.push({ promise: "no error of its own", detail });
  }

  async #start() {
    const [first, ...others] = this.nodes;
    await first.start();
    for (const caller of CALLERS) await first.gateway.callers.add(caller, AUTHOR);
    await Promise.all(others.map((node) => node.start()));
  }

  /** Faults stop. Operators lift what only they can lift, and start nothing else. */
  async #calm() {
    this.trace("CALM");
    this.faultAt = () => undefined;
    this.shortestSleepMs = LAST_FAULT_ENDS_MS / 4;
    await this.scheduler.sleep(LAST_FAULT_ENDS_MS);
    while (this.nodes.some(({ gateway }) => !gateway)) await this.scheduler.sleep(this.shortestSleepMs);
    const { gateway } = this.someNode();
    if (this.restore?.awaitsOperator) await this.restore.accept(gateway);
    await gateway.pause.set(false, {}, AUTHOR);
    this.calmAt = this.database.now();
    for (const sweepMs of CALM_SWEEPS_MS) {
      this.shortestSleepMs = sweepMs;
      await this.scheduler.sleep(sweepMs);
    }
  }

  async #readEnding() {
    for (const table of ["backlog", "outbox"]) {
      const [[count]] = this.database.query(`SELECT count(*) FROM ${table}`);
      if (count > 0) this.broken.push({ promise: "settles", detail: `the ${table} still has ${count} row(s)` });
    }
    const { gateway } = this.someNode();
    if (gateway.pause.read().restoredBackup) this.broken.push({ promise: "settles", detail: "a node is still paused" });
    const operator = gateway.callers.find(MANAGERS[0]);
    const stored = this.database.query("SELECT id, caller, request FROM transactions");
    const retry = ([, caller, request]) => this.execute(caller, JSON.parse(request), undefined, { calm: true });
    await Promise.all(stored.map(retry));

    const present = await Promise.all(stored.map(([id]) => gateway.timeline(operator, id)));
    const { transactions } = await gateway.intents.needingAttention(operator, { limit: 200 });
    const attention = transactions.map(({ businessTransactionId }) => businessTransactionId);
    return { present, attention, ...(await exportFrom(gateway)) };
  }

  async #judge({ present, attention, ...evidence }) {
    const { restore, target } = this;
    const keys = [{ pem: keyNamed("signing-0").pem }];
    for (const earlier of this.#exports) {
      if (!restore) this.checkpoints.push(earlier.checkpoint);
      const { failure } = await inFolder(earlier, (dir) => audit({ dir, keys }));
      if (failure) this.broken.push({ promise: "verifiable", detail: `an export made midway: ${failure.reason}` });
    }
    for (const { index, kind, document } of this.#log ? evidence.lines : []) {
      const { businessTransactionId = "", createdAt = "", signature } = document?.payload ?? document ?? {};
      this.#log(`export line ${index + 1} ${kind} ${businessTransactionId} ${createdAt} ${signature?.keyId ?? ""}`);
    }

    const announced = target.webhooks.map(({ data }) => data);
    const run = {
      ...{ keys, present, attention, calmAt: this.calmAt, lost: restore?.lost },
      ledger: target.ledger.map((release) => {
        return { ...release, excused: restore?.excused.has(release.body.transaction.businessTransactionId) };
      }),
      calls: [
        ...this.calls.map((call) => ({ ...call, held: !call.process?.dead })),
        ...announced.map((answer) => ({ answer })),
      ],
      checkpoints: [...this.checkpoints, ...(restore ? [] : announced.flatMap((data) => data.checkpoint ?? []))],
      slackMs: this.clockJumpsMs + CLOCK_SLACK_MS,
    };
    return inFolder(evidence, (dir) => check({ ...run, dir }));
  }
}
