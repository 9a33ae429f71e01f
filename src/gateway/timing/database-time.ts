import type { Clock } from "../ports/runtime.js";

/** The database's time of day, carried forward on the monotonic clock, so that all nodes agree on what is overdue. */
export class DatabaseTime {
  readonly #clock: Clock;
  #offsetMs = Number.NEGATIVE_INFINITY;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  now(): number {
    return Math.floor(this.#clock.monotonic() + this.#offsetMs);
  }

  /** The database read `time` between `askedAt` and now. The estimate moves only as far as that proves it wrong. */
  observe(time: number, askedAt: number): void {
    const least = time - this.#clock.monotonic();
    const most = time + 1 - askedAt;
    this.#offsetMs = Math.min(Math.max(this.#offsetMs, least), most);
  }
}

let last = { time: Number.NaN, text: "" };

/** A request asks for the same millisecond many times, and formatting one is slow. */
export function iso(time: number): string {
  if (time !== last.time) last = { time, text: new Date(time).toISOString() };
  return last.text;
}
