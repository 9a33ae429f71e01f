/** The gateway as the server, the commands and MCP see it. */
import { causeOf, messageOf, storeUnavailable } from "../api/errors.js";
import type { ChangeAnswer } from "../api/views.js";
import type { Author } from "../evidence/documents.js";
import type { Caller, Definition } from "../evidence/governance-documents.js";
import { giveVerdict, listApprovals, readApproval, withdraw } from "./approvals/waiting.js";
import type { Context, Ports } from "./context.js";
import { execute } from "./execute.js";
import { addCaller, authenticate, enrolCaller, revokeCaller, rotateCaller } from "./governance/callers.js";
import { applyRevision, carryOut, decideChange, listChanges } from "./governance/changes.js";
import { Governance } from "./governance/history.js";
import { ensureKeys, listKeys, revokeKey, rotateKey } from "./governance/keys.js";
import { pauseViewOf, setPause } from "./governance/pause.js";
import { Breaker } from "./path/breaker.js";
import type { Tokens } from "./ports/store.js";
import { exportEvidence } from "./publishing/export.js";
import { EvidenceLog } from "./publishing/log.js";
import { readTransaction } from "./reading/long-poll.js";
import { connectorHealth, health, overviewFor } from "./reading/overview.js";
import * as queries from "./reading/queries.js";
import { Readiness } from "./reading/readiness.js";
import { dryRun, replay } from "./reading/what-if.js";
import { acknowledge, correct, finalize, probeNow, resolve } from "./repair/operations.js";
import { acceptRestore, takeBack } from "./repair/restore.js";
import { RestoreGuard } from "./repair/restore-guard.js";
import { startSweeper } from "./sweeper.js";
import { Background } from "./timing/background.js";
import { DatabaseTime } from "./timing/database-time.js";
import { Pacer } from "./timing/pacer.js";
import { Commits } from "./transactions/commits.js";
import { erase } from "./transactions/erase.js";
import { Notary } from "./transactions/notary.js";

/** How long a stopping node goes on trying to store answers that it holds. */
const STOP_PATIENCE_MS = 20_000;

export class Gateway {
  readonly #context: Context;
  readonly #readiness: Readiness;
  #serving = false;

  private constructor(context: Context) {
    this.#context = context;
    this.#readiness = new Readiness(context);
  }

  /** Needs a migrated store. On a new one it registers the first key. Nothing runs in the background until `serve`. */
  static async open(ports: Ports, author: Author): Promise<Gateway> {
    const context = contextFor(ports);
    await context.governance.refresh();
    const { origin = ports.origin } = context.governance.state;
    if (origin !== ports.origin) {
      throw new Error(`This database belongs to ${origin}, not ${ports.origin}. An origin never changes.`);
    }
    await ensureKeys(context, author);
    await context.restoreGuard.recall();
    return new Gateway(context);
  }

  /** Activates this node's files unless they are superseded or must wait, and starts the sweeper. */
  async serve(definition: Definition, author: Author): Promise<void> {
    const context = this.#context;
    const { governance, logger } = context;
    await context.restoreGuard.keep();
    try {
      for (const { entry } of [...governance.state.proposals.values()]) await carryOut(context, entry.content.proposed);
      const { outcome, waiting } = await applyRevision(context, definition, author, { neverRevive: true });
      if (outcome === "SUPERSEDED" || waiting)
        logger.warn({ reason: notInForce({ outcome, waiting }) }, "revision_not_activated");
    } catch (error) {
      if (!governance.state.revision) throw error;
      logger.error({ reason: `${messageOf(error)} The revision in force stays.` }, "revision_not_activated");
    }
    this.#serving = true;
    startSweeper(context);
  }

  /** Ends long waits and starts no more background work. Requests that are under way go on to their end. */
  drain(): void {
    this.#context.background.drain();
  }

  /** Waits for releases and held answers, then leaves the log and this node's checkpoint up to date. */
  async stop(): Promise<void> {
    const { background, log, restoreGuard, logger } = this.#context;
    await background.stop(STOP_PATIENCE_MS);
    try {
      await log.advance();
      if (this.#serving) await restoreGuard.check();
    } catch (error) {
      logger.warn({ reason: causeOf(error) }, "log_left_behind");
    }
  }

  readonly authenticate = this.#with(authenticate);
  readonly identity = this.#with(queries.identityOf);
  readonly execute = this.#with(execute);
  readonly dryRun = this.#with(dryRun);

  readonly transaction = this.#with(readTransaction);
  readonly transactions = this.#with(queries.listTransactions);
  readonly timeline = this.#with(queries.readTimeline);
  readonly trustRecord = this.#with(queries.readTrustRecord);
  readonly receipt = this.#with(queries.readReceipt);
  readonly overview = this.#with(overviewFor);

  readonly intents = {
    read: this.#with(queries.readIntent),
    unfinalized: this.#with(queries.listUnfinalized),
    needingAttention: this.#with(queries.listAttention),
    finalize: this.#with(finalize),
    resolve: this.#with(resolve),
    probe: this.#with(probeNow),
    correct: this.#with(correct),
    acknowledge: this.#with(acknowledge),
  };

  readonly approvals = {
    list: this.#with(listApprovals),
    read: this.#with(readApproval),
    decide: this.#with(giveVerdict),
    withdraw: this.#with(withdraw),
  };

  readonly callers = {
    list: (): Caller[] => [...this.#context.governance.state.callers.values()],
    find: (name: string): Caller | undefined => this.#context.governance.state.callers.get(name),
    /** It tells a caller from an earlier one of the same name. */
    keyHash: (name: string): string | undefined => this.#context.governance.state.apiKeyHashes.get(name),
    add: this.#with(addCaller),
    rotate: this.#with(rotateCaller),
    enrol: this.#with(enrolCaller),
    revoke: this.#with(revokeCaller),
  };

  readonly keys = { list: this.#with(listKeys), rotate: this.#with(rotateKey), revoke: this.#with(revokeKey) };

  readonly rules = {
    inForce: (): Definition | undefined => this.#context.governance.state.revision?.definition,
    apply: this.#with(applyRevision),
    replay: this.#with(replay),
  };

  readonly changes = { list: this.#with(listChanges), decide: this.#with(decideChange) };
  readonly pause = { read: this.#with(pauseViewOf), set: this.#with(setPause) };

  readonly log = {
    checkpoint: (): Promise<string> => this.#context.log.latestCheckpoint().catch(storeUnavailable),
    consistency: (from: number, to: number): Promise<string[]> =>
      this.#context.log.consistencyProof(from, to).catch(storeUnavailable),
    export: this.#with(exportEvidence),
  };

  readonly erase = this.#with(erase);
  readonly takeBack = this.#with(takeBack);
  readonly acceptRestore = this.#with(acceptRestore);

  readonly status = {
    /** The checkpoint that this node saw and the database no longer extends. */
    lostCheckpoint: this.#with(({ restoreGuard }) => (restoreGuard.fault ? restoreGuard.checkpoint : undefined)),
    whyNotReady: (): Promise<string | undefined> => this.#readiness.fault(),
    checkSigner: (): Promise<void> => this.#context.notary.check(),
    counts: this.#with(health),
    connectors: this.#with(connectorHealth),
    heldWrites: (): number => this.#context.background.held,
  };

  get origin(): string {
    return this.#context.origin;
  }

  /** Where people reach this deployment. A node that asked for any free port learns it only once it listens. */
  get publicUrl(): string {
    return this.#context.publicUrl;
  }

  set publicUrl(url: string) {
    this.#context.publicUrl = url;
  }

  get tokens(): Tokens {
    return this.#context.store.tokens;
  }

  /** Catches up with changes to callers, keys and rules that other nodes made a moment ago. */
  refresh(): Promise<void> {
    return this.#context.governance.refresh();
  }

  #with<Args extends unknown[], Result>(run: (context: Context, ...args: Args) => Result): (...args: Args) => Result {
    return (...args) => run(this.#context, ...args);
  }
}

function contextFor(ports: Ports): Context {
  const { clock, logger, store } = ports;
  // The parts refer to each other through the context, so it is filled in place.
  const context = { ...ports, time: new DatabaseTime(clock), background: new Background(clock, logger) } as Context;
  context.pacer = new Pacer(clock);
  const wake = (connector: string): void =>
    context.background.detach(store.transactions.wake(connector), "probes_not_woken", { connector });
  context.breakers = new Map([...ports.connectors.keys()].map((name) => [name, new Breaker(clock, () => wake(name))]));
  context.governance = new Governance(context);
  context.notary = new Notary(context);
  context.commits = new Commits(context);
  context.log = new EvidenceLog(context);
  context.restoreGuard = new RestoreGuard(context);
  return context;
}

function notInForce({ waiting }: ChangeAnswer): string {
  const why = waiting
    ? `They wait for ${waiting.approvalsNeeded} admin(s): see \`counterfoil changes list\`.`
    : "A later revision replaced them. To go back to them, run `counterfoil apply`.";
  return `This node's actions and policies are NOT in force. ${why}`;
}
