import { PROCESS_FAULTS } from "./faults.mjs";

/** One life of a node. Nothing reaches it once it is killed, or while it is paused. */
export class Process {
  dead = false;
  /** By `authorizationId`, the release deadline of each intent whose commit was acknowledged to this process. */
  deadlines = new Map();
  #world;
  #onKill;
  #pausedUntil = 0;

  constructor(world, name, onKill) {
    this.#world = world;
    this.#onKill = onKill;
    this.name = name;
    const { scheduler, chance } = world;
    const bootedAt = chance.between(-1e6, 0);
    this.clock = {
      monotonic: () => scheduler.now - bootedAt,
      // A timer may always be late. That is how idle hours pass in a few sweeps.
      after: (delayMs, callback) => this.after(Math.max(delayMs, world.shortestSleepMs), callback),
      soon: (callback) => void this.after(0, callback),
    };
  }

  after(delayMs, callback) {
    const { scheduler, chance } = this.#world;
    const fire = () => {
      if (this.dead) return;
      if (scheduler.now >= this.#pausedUntil) callback();
      else cancel = scheduler.after(this.#pausedUntil - scheduler.now + chance.next(), fire);
    };
    let cancel = scheduler.after(delayMs, fire);
    return () => cancel();
  }

  kill() {
    if (this.dead) return;
    this.dead = true;
    this.#onKill?.();
  }

  /** For longer than a release deadline, and at times for longer than an authorization lives. */
  pause() {
    const { scheduler, chance, timeoutMs, authorizationTtlMs } = this.#world;
    this.#pausedUntil = scheduler.now + chance.between(timeoutMs, 1.5 * authorizationTtlMs);
  }

  /**
   * One call to a port. `perform(fault, reply)` has its effect and then calls `reply(delayMs, result)`,
   * where a result that is an `Error` rejects. The first reply to arrive counts.
   */
  call(port, name, perform) {
    return new Promise((resolve, reject) => {
      if (this.dead) return;
      const world = this.#world;
      const fault = world.faultAt({ process: this, port, name });
      if (fault) world.fired(`${PROCESS_FAULTS.includes(fault) ? "process" : port}: ${fault}`, this.name, name);
      if (fault === "killed before") return this.kill();
      if (fault === "paused before") this.pause();

      let replied = false;
      const reply = (delayMs, result) => {
        if (!replied && fault === "killed after") this.kill();
        if (!replied && fault === "paused after") this.pause();
        replied = true;
        this.after(delayMs, () => (result instanceof Error ? reject(result) : resolve(result)));
      };
      this.after(0, () => perform(fault, reply));
    });
  }
}

/** Any other error that a gateway meets is its own. */
export function simulated(what) {
  return new Error(`simulated: ${what}`);
}
