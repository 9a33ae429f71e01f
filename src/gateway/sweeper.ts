/** All background work. Every node sweeps; leases keep them from doing the same thing, and nothing here re-sends. */
import { causeOf } from "../api/errors.js";
import { hasOutcome, isInFlight } from "../evidence/lifecycle.js";
import { advanceWait } from "./approvals/waiting.js";
import type { Context } from "./context.js";
import type { StoredTransaction } from "./ports/store.js";
import { deliverDue, dropOrphans } from "./publishing/webhooks.js";
import { probe, probeSubjectOf } from "./repair/probes.js";
import { amend } from "./transactions/amend.js";
import { standingOf } from "./transactions/documents.js";

/** Well under the second within which a revoked key stops working and a document joins the log. */
const TICK_MS = 250;
/** While looking finds nothing new, this many a tick: thousands of waiting unknowns then cost next to nothing. */
const IDLE_PACE = 16;
const AT_ONCE = 256;
const AT_ONCE_PER_CONNECTOR = 64;
/** If a node dies in mid-step, another takes over after this. A step that is done twice does no harm. */
const LEASE_MS = 15_000;

export function startSweeper(context: Context): void {
  const { governance, log, restoreGuard } = context;
  const dueWork = new DueWork(context);
  repeat(context, "governance", () => governance.refresh());
  repeat(context, "signatures", () => governance.signWaiting());
  repeat(context, "log", () => log.advance().finally(() => restoreGuard.check()));
  repeat(context, "transactions", () => dueWork.takeSome());
  for (const endpoint of context.webhooks) repeat(context, "webhooks", () => deliverDue(context, endpoint));
  context.background.detach(dropOrphans(context), "webhooks_not_tidied");
}

/** A job that returns true has more to do at once. An outage is logged when it starts and when it ends. */
function repeat({ background, logger }: Context, job: string, run: () => Promise<unknown>): void {
  const loop = async (): Promise<void> => {
    let failing = false;
    while (!background.draining) {
      let more = false;
      try {
        more = (await run()) === true;
        if (failing) logger.info({ job }, "sweeper_job_recovered");
        failing = false;
      } catch (error) {
        if (!failing) logger.error({ job, reason: causeOf(error) }, "sweeper_job_failed");
        failing = true;
      }
      if (!more && !background.draining) await background.sleep(TICK_MS);
    }
  };
  void background.track(loop());
}

class DueWork {
  readonly #context: Context;
  readonly #running = new Map<string, StoredTransaction>();
  #fruitful = false;

  constructor(context: Context) {
    this.#context = context;
  }

  async takeSome(): Promise<boolean> {
    const { store, background } = this.#context;
    const limit = Math.min(this.#fruitful ? AT_ONCE_PER_CONNECTOR : IDLE_PACE, AT_ONCE - this.#running.size);
    if (limit <= 0) return false;
    const ids = await store.transactions.leaseDue({ limit, leaseMs: LEASE_MS, exceptConnectors: this.#saturated() });
    const fresh = ids.filter((id) => !this.#running.has(id));
    this.#fruitful = false;
    if (fresh.length === 0) return false;

    const steps = (await store.transactions.load(fresh)).map((stored) => this.#start(stored));
    // A slow target holds up its own steps, and no one else's.
    await background.sleep(TICK_MS, (wake) => void Promise.all(steps).then(wake));
    return this.#fruitful && ids.length === limit;
  }

  async #start(stored: StoredTransaction): Promise<void> {
    const { background, logger } = this.#context;
    this.#running.set(stored.id, stored);
    // A first look is owed within two seconds, so a crowd of them is not paced.
    if (stored.tries === 0) this.#fruitful = true;
    try {
      const after = await background.track(step(this.#context, stored));
      if (after?.status !== stored.status || after.state !== stored.state) this.#fruitful = true;
    } catch (error) {
      const reason = causeOf(error);
      logger.error({ businessTransactionId: stored.id, reason }, "sweeper_step_failed");
    } finally {
      this.#running.delete(stored.id);
    }
  }

  #saturated(): string[] {
    const running = Map.groupBy(this.#running.values(), ({ connector }) => connector);
    return [...running].flatMap(([name, { length }]) =>
      name !== null && length >= AT_ONCE_PER_CONNECTOR ? [name] : [],
    );
  }
}

async function step(context: Context, due: StoredTransaction): Promise<StoredTransaction | undefined> {
  if (await advanceWait(context, due)) return undefined;

  // Any amendment records a passed deadline and signs what waits. That comes first, because a probe can hang.
  const stored = await amend(context, due, () => ({}));
  if (stored.dueAt === null) return stored;

  const standing = standingOf(stored, context.time.now());
  const wasDueForSignature = hasOutcome(standing) && due.entries.some(({ signature }) => !signature);
  const isWorthAsking = !isInFlight(standing) && !wasDueForSignature && probeSubjectOf(context, stored);
  if (isWorthAsking) return (await probe(context, stored)).stored;
  return stored === due ? amend(context, stored, ({ tries }) => ({ tries: tries + 1 })) : stored;
}
