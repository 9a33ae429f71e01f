/** What happens to a release or a probe once its authorization has passed. */
import type { AuthorizationPayload, Transaction } from "../evidence/documents.js";
import { type Fenced, type Outcome, type Report, readFinding, readOutcome } from "./outcome.js";
import { Refusal } from "./refusal.js";
import type { ReceiverStore } from "./store.js";
import type { Release } from "./verifier.js";

export type ActionHandler = (transaction: Transaction, authorized: AuthorizationPayload) => Outcome | Promise<Outcome>;

/** A probe carries no target, and need not name an action. So for an id that the kit never saw, count on the id alone. */
export interface Subject {
  businessTransactionId: string;
  action?: string;
  target?: string;
}

type Finding = Outcome | Fenced | undefined;
export type LookUp = (subject: Subject) => Finding | Promise<Finding>;

export type ProbeReport = Report | { status: "NOT_SEEN"; reason: string };

export interface Service {
  actions: Record<string, ActionHandler>;
  lookUp?: LookUp;
  leaseMs: number;
  onError(error: unknown): void;
}

export class Handlers {
  /** A process knows its own running handlers, even when it was too busy to renew their leases. */
  private readonly running = new Set<string>();

  constructor(
    private readonly store: ReceiverStore,
    private readonly service: Service,
  ) {}

  async release({ transaction, authorization: { payload } }: Release): Promise<Report> {
    const { businessTransactionId: id, action, target } = transaction;
    const claim = { id, action, target, nonce: payload.nonce, transactionHash: payload.businessTransactionHash };
    if (!(await this.store.claim(claim, this.service.leaseMs))) {
      throw new Refusal((await this.store.find(id))?.fenced ? "FENCED" : "REPLAYED");
    }
    // The claim may have been slow, and operators count on no work starting after the expiry.
    if (Date.now() >= Date.parse(payload.expiresAt)) {
      await this.save(id, { status: "NOT_EXECUTED", reason: "The authorization expired before the work began." });
      throw new Refusal("EXPIRED");
    }

    const subject = { businessTransactionId: id, action, target };
    const found = (await this.work(transaction, payload)) ?? (await this.lookUp(subject)).found;
    if (!found) await this.store.lease(id, 0).catch(this.service.onError);
    const report = found && (await this.save(id, found));
    // Only a probe may be answered NOT_EXECUTED, and the gateway is about to send one.
    if (!report || report.status === "NOT_EXECUTED") throw new Refusal("NO_OUTCOME");
    return report;
  }

  async probe(payload: AuthorizationPayload): Promise<ProbeReport> {
    const { businessTransactionId: id, businessTransactionHash, grantedCapability } = payload;
    const entry = await this.store.fence(id, businessTransactionHash);
    if (entry.transactionHash !== businessTransactionHash) throw new Refusal("TRANSACTION_ID_REUSED");
    if (entry.report && entry.report.status !== "PENDING") return entry.report;
    if (!entry.fenced && (entry.leased || this.running.has(id))) return notSeen("The work is still under way.");

    const about = entry.fenced ? { action: grantedCapability } : { action: entry.action, target: entry.target };
    const { found, failed } = await this.lookUp({ businessTransactionId: id, ...about });
    if (!entry.fenced || entry.report) {
      if (found) return this.save(id, found);
      return entry.report ?? notSeen("The release arrived, and nothing proves how it ended.");
    }

    // The store never saw the release, but it may be a restored copy, or one of several. The team's records outrank it.
    if (found && found.status !== "NOT_EXECUTED") return this.save(id, found);
    if (failed) return notSeen("The service could not look in its own records.");
    // A store that began later, say on a container's fresh disk, cannot speak for the one before it.
    return Date.parse(payload.authorizedAt) >= this.store.createdAtMs
      ? { status: "NOT_EXECUTED", reason: "The release never arrived, and is now fenced." }
      : notSeen("The authorization is older than this service's record of transactions.");
  }

  /** Runs the team's handler, under a lease that tells other processes so. */
  private async work(transaction: Transaction, payload: AuthorizationPayload): Promise<Report | undefined> {
    const { businessTransactionId: id, action } = transaction;
    const { actions, leaseMs, onError } = this.service;
    const renewal = setInterval(() => this.store.lease(id, leaseMs).catch(onError), leaseMs / 4).unref();
    this.running.add(id);
    try {
      return readOutcome(await actions[action]?.(transaction, payload), id, onError);
    } catch (cause) {
      onError(new Error(`The handler of ${action} gave no outcome for ${id}`, { cause }));
      return undefined;
    } finally {
      clearInterval(renewal);
      this.running.delete(id);
    }
  }

  private async lookUp(subject: Subject): Promise<{ found?: Report; failed?: true }> {
    const { businessTransactionId: id } = subject;
    const { lookUp, onError } = this.service;
    try {
      return { found: readFinding(await lookUp?.(subject), id, onError) };
    } catch (cause) {
      onError(new Error(`lookUp failed for ${id}`, { cause }));
      return { failed: true };
    }
  }

  /** What happened is true whether or not it can be saved, so the gateway hears it either way. */
  private save(id: string, report: Report): Promise<Report> {
    return this.store.settle(id, report).catch((error) => {
      this.service.onError(error);
      return report;
    });
  }
}

function notSeen(reason: string): ProbeReport {
  return { status: "NOT_SEEN", reason };
}
