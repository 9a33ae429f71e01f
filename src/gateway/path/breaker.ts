import type { ProbeOutcome } from "../ports/connector.js";
import type { Clock } from "../ports/runtime.js";

const OPEN_AFTER_UNKNOWNS = 20;
// Each trial may become one more unknown, so they grow rarer. Probes close the breaker sooner where there are any.
const FIRST_TRIAL_MS = 2_000;
const RAREST_TRIAL_MS = 60_000;
const PROBES_DOWN_AFTER = 3;
// One transaction whose probe always fails must not keep undoing everyone's back-off.
const RAREST_WAKE_MS = 30_000;

/** One connector's health on this node. It keeps an outage from turning thousands of requests into unknowns. */
export class Breaker {
  readonly #clock: Clock;
  readonly #onRecovery: () => void;
  #trialGapMs = FIRST_TRIAL_MS;
  #lastTrialAt = 0;
  #probesFailed = 0;
  #wokeAt = Number.NEGATIVE_INFINITY;
  unknownsInARow = 0;
  /** On the monotonic clock. */
  answeredAt: number | undefined;

  constructor(clock: Clock, onRecovery: () => void) {
    this.#clock = clock;
    this.#onRecovery = onRecovery;
  }

  get open(): boolean {
    return this.unknownsInARow >= OPEN_AFTER_UNKNOWNS;
  }

  /** While the breaker is open, only the odd request may go, as a trial. */
  get refuses(): boolean {
    return this.open && this.#clock.monotonic() < this.#lastTrialAt + this.#trialGapMs;
  }

  /** For a request that will be sent if this says yes: it spends the trial, if one is due. */
  lets(): boolean {
    if (this.refuses) return false;
    if (this.open) this.#planTrial(Math.min(this.#trialGapMs * 2, RAREST_TRIAL_MS));
    return true;
  }

  sawRelease(answered: boolean): void {
    if (answered) this.#close();
    else if (++this.unknownsInARow === OPEN_AFTER_UNKNOWNS) this.#planTrial(FIRST_TRIAL_MS);
  }

  /** A target's reads can work while its writes fail. So an answer that explains no unknown only hastens a trial. */
  sawProbe(status: ProbeOutcome["status"], wasUnknown: boolean): void {
    if (status === "UNKNOWN") {
      this.#probesFailed++;
      return;
    }
    if (this.#probesFailed >= PROBES_DOWN_AFTER) this.#recovered();
    this.#probesFailed = 0;
    this.answeredAt = this.#clock.monotonic();
    if (status === "NOT_SEEN" || !wasUnknown) this.#trialGapMs = FIRST_TRIAL_MS;
    else if (this.open) this.#close();
  }

  #planTrial(gapMs: number): void {
    this.#trialGapMs = gapMs;
    this.#lastTrialAt = this.#clock.monotonic();
  }

  #close(): void {
    if (this.open) this.#recovered();
    this.unknownsInARow = 0;
    this.answeredAt = this.#clock.monotonic();
  }

  #recovered(): void {
    const now = this.#clock.monotonic();
    if (now - this.#wokeAt < RAREST_WAKE_MS) return;
    this.#wokeAt = now;
    this.#onRecovery();
  }
}
