import type { Clock } from "./ports/runtime.js";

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
  #nextTrialAt = 0;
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
    return this.open && this.#clock.monotonic() < this.#nextTrialAt;
  }

  /** For a request that will be sent if this says yes: it spends the trial, if one is due. */
  lets(): boolean {
    if (this.refuses) return false;
    if (this.open) this.#planTrial(Math.min(this.#trialGapMs * 2, RAREST_TRIAL_MS));
    return true;
  }

  sawRelease(answered: boolean): void {
    if (answered) this.#sawAnswer(false);
    else if (++this.unknownsInARow === OPEN_AFTER_UNKNOWNS) this.#planTrial(FIRST_TRIAL_MS);
  }

  sawProbe(answered: boolean): void {
    if (answered) this.#sawAnswer(this.#probesFailed >= PROBES_DOWN_AFTER);
    this.#probesFailed = answered ? 0 : this.#probesFailed + 1;
  }

  #planTrial(gapMs: number): void {
    this.#trialGapMs = gapMs;
    this.#nextTrialAt = this.#clock.monotonic() + gapMs;
  }

  #sawAnswer(probesAreBack: boolean): void {
    const now = this.#clock.monotonic();
    if ((this.open || probesAreBack) && now - this.#wokeAt >= RAREST_WAKE_MS) {
      this.#wokeAt = now;
      this.#onRecovery();
    }
    this.unknownsInARow = 0;
    this.answeredAt = now;
  }
}
