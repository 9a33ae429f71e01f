import type { Clock } from "../ports/runtime.js";

const PER_TURN = 16;

/**
 * Lets a few requests at a time do their signing. Left alone, a crowd moves as one: the database idles while all of
 * them sign, and its answer, with its locks held, waits behind them. In between, sockets are read and commits set off.
 */
export class Pacer {
  readonly #clock: Clock;
  readonly #waiting: (() => void)[] = [];
  #taken = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Undefined if it is this caller's turn already. */
  turn(): Promise<void> | undefined {
    if (this.#taken === PER_TURN) return new Promise((resolve) => this.#waiting.push(resolve));
    if (this.#taken++ === 0) this.#clock.soon(this.#nextTurn);
    return undefined;
  }

  readonly #nextTurn = (): void => {
    const next = this.#waiting.splice(0, PER_TURN);
    this.#taken = next.length;
    if (next.length > 0) this.#clock.soon(this.#nextTurn);
    for (const goOn of next) goOn();
  };
}
