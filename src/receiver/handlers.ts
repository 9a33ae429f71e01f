/** What happens to a release or a probe once its authorization has passed. */
import type { AuthorizationPayload, Transaction } from "../evidence/documents.js";
import { type Fenced, type Outcome, type Report, readFinding, readOutcome } from "./outcome.js";
import { Refusal } from "./refusal.js";
import type { ReceiverStore } from "./store.js";
import type { Release } from "./verifier.js";

export type ActionHandler = (transaction: Transaction, authorized: AuthorizationPayload) => Outcome | Promise<Outcome>;

export type Subject = Omit<Transaction, "parameters">;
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

    const found =
      (await this.work(transaction, payload)) ?? (await this.lookUp({ businessTransactionId: id, action, target }));
    if (!found) await this.store.lease(id, 0).catch(this.service.onError);
    const report = found && (await this.save(id, found));
    // Only a probe may be answered NOT_EXECUTED, and the gateway is about to send one.
    if (!report || report.status === "NOT_EXECUTED") throw new Refusal("NO_OUTCOME");
    return report;
  }

  async probe({
    businessTransactionId: id,
    businessTransactionHash,
    authorizedAt,
  }: AuthorizationPayload): Promise<ProbeReport> {
    const entry = await this.store.fence(id, businessTransactionHash);
    if (entry.transactionHash !== businessTransactionHash) throw new Refusal("TRANSACTION_ID_REUSED");
    if (entry.fenced) {
      // A store that began later, say on a container's fresh disk, cannot speak for the one before it.
      return Date.parse(authorizedAt) >= this.store.createdAtMs
        ? { status: "NOT_EXECUTED", reason: "The release never arrived, and is now fenced." }
        : { status: "NOT_SEEN", reason: "The authorization is older than this service's record of transactions." };
    }
    if (entry.report && entry.report.status !== "PENDING") return entry.report;
    if (entry.leased || this.running.has(id)) return { status: "NOT_SEEN", reason: "The work is still under way." };

    const found = await this.lookUp({ businessTransactionId: id, action: entry.action, target: entry.target });
    if (found) return this.save(id, found);
    return entry.report ?? { status: "NOT_SEEN", reason: "The release arrived, and nothing proves how it ended." };
  }

  /** Runs the team's handler, under a lease that tells other processes so. */
  private async work(transaction: Transaction, payload: AuthorizationPayload): Promise<Report | undefined> {
    const { businessTransactionId: id, action } = transaction;
    const { actions, leaseMs, onError } = this.service;
    const renewal = setInterval(() => this.store.lease(id, leaseMs).catch(onError), leaseMs / 4).unref();
    this.running.add(id);
    try {
      return readOutcome(await actions[action]?.(transaction, payload));
    } catch (cause) {
      onError(new Error(`The handler of ${action} gave no outcome for ${id}`, { cause }));
      return undefined;
    } finally {
      clearInterval(renewal);
      this.running.delete(id);
    }
  }

  private async lookUp(subject: Subject): Promise<Report | undefined> {
    try {
      return readFinding(await this.service.lookUp?.(subject));
    } catch (cause) {
      this.service.onError(new Error(`lookUp failed for ${subject.businessTransactionId}`, { cause }));
      return undefined;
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
