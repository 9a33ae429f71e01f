import { causeOf, messageOf } from "../../api/errors.js";
import type { Clock, Logger } from "../ports/runtime.js";

const RETRY_MS = 250;
/** Well inside the ten seconds that container runtimes allow between SIGTERM and SIGKILL. */
const LINGER_MS = 3_000;

/** Keeps count of work that must end before the node stops, and gives it sleeps that a stop cuts short. */
export class Background {
  readonly #clock: Clock;
  readonly #logger: Logger;
  readonly #sleepers = new Set<() => void>();
  #running = 0;
  #onIdle: (() => void) | undefined;
  /** Nobody starts new work or goes on waiting. */
  draining = false;
  /** The store is about to close, so retries end. */
  stopped = false;
  /** How many writes wait for the store to return. */
  held = 0;

  constructor(clock: Clock, logger: Logger) {
    this.#clock = clock;
    this.#logger = logger;
  }

  async track<Result>(work: Promise<Result>): Promise<Result> {
    this.#running++;
    try {
      return await work;
    } finally {
      if (--this.#running === 0) this.#onIdle?.();
    }
  }

  /** For work that nobody waits for. */
  detach(work: Promise<unknown>, event: string, fields: object = {}): void {
    this.track(work).catch((error) => this.#logger.error({ ...fields, reason: messageOf(error) }, event));
  }

  /** Tries a write until the store takes it. If the node stops first, `fields` in the log are all that is left of it. */
  hold(write: () => Promise<unknown>, fields: object): void {
    const persist = async (): Promise<void> => {
      this.held++;
      let written = false;
      let reason: string | undefined;
      while (!written && !this.stopped) {
        await new Promise<void>((resolve) => this.#clock.after(RETRY_MS, resolve));
        try {
          await write();
          written = true;
        } catch (error) {
          const latest = causeOf(error);
          if (latest !== reason) this.#logger.error({ ...fields, reason: latest }, "held_write_failed");
          reason = latest;
        }
      }
      this.held--;
      if (written) this.#logger.info(fields, "held_write_stored");
      else this.#logger.fatal({ ...fields, reason }, "held_write_abandoned");
    };
    void this.track(persist());
  }

  /** Ends early when the node drains, or when the function given to `onWake` is called. */
  sleep(delayMs: number, onWake?: (wake: () => void) => void): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        cancel();
        this.#sleepers.delete(wake);
        resolve();
      };
      const cancel = this.#clock.after(delayMs, wake);
      this.#sleepers.add(wake);
      onWake?.(wake);
    });
  }

  /** Waits for someone else, but only a little longer once the node drains. Undefined if it gave up. */
  linger<Result>(pending: Promise<Result>): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      let cancel: (() => void) | undefined;
      const giveUpSoon = (): void => {
        cancel ??= this.#clock.after(LINGER_MS, () => resolve(undefined));
      };
      if (this.draining) giveUpSoon();
      this.#sleepers.add(giveUpSoon);
      void pending.then(resolve, reject).finally(() => {
        cancel?.();
        this.#sleepers.delete(giveUpSoon);
      });
    });
  }

  drain(): void {
    this.draining = true;
    for (const wake of this.#sleepers) wake();
  }

  /** Gives running work `patienceMs` to end, then ends the retries and waits for the rest. */
  async stop(patienceMs: number): Promise<void> {
    this.drain();
    const cancel = this.#clock.after(patienceMs, () => {
      this.stopped = true;
    });
    while (this.#running > 0) {
      await new Promise<void>((resolve) => {
        this.#onIdle = resolve;
      });
    }
    cancel();
    this.stopped = true;
  }
}
