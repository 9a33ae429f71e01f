/** Virtual time. One event runs at a time, and all the promises that it settles run before the next. */

const EVENTS_PER_TURN = 128;
/** Some fifty times what a run needs. */
const MOST_EVENTS = 400_000;

export class Scheduler {
  now = 0;
  events = 0;
  /** Latest first. There are few, so a sorted list beats a heap. */
  #queue = [];

  /** Returns a function that cancels the call. */
  after(delayMs, callback) {
    const event = { at: this.now + delayMs, callback };
    const queue = this.#queue;
    let place = queue.length;
    for (; place > 0 && queue[place - 1].at <= event.at; place--) queue[place] = queue[place - 1];
    queue[place] = event;
    return () => {
      event.callback = undefined;
    };
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Lets time pass until `main` has ended. */
  run(main) {
    return new Promise((resolve, reject) => {
      let ended = false;
      const end = (settle) => (result) => {
        ended = true;
        settle(result);
      };
      const step = (isLast) => {
        if (ended) return;
        try {
          this.#step();
        } catch (error) {
          end(reject)(error);
        }
        if (isLast) turn();
      };
      // Node empties its queue of promise jobs between one immediate and the next.
      const turn = () => {
        for (let left = EVENTS_PER_TURN; left > 0; left--) setImmediate(step, left === 1);
      };
      main().then(end(resolve), end(reject));
      turn();
    });
  }

  #step() {
    let event = this.#queue.pop();
    while (event && !event.callback) event = this.#queue.pop();
    if (!event) throw new Error("Everything waits, and nothing is due.");
    if (++this.events > MOST_EVENTS) throw new Error(`It has not ended after ${MOST_EVENTS} events.`);
    this.now = event.at;
    event.callback();
  }
}
