/** A restored backup forgets ids that were used, and a retry of one would be sent again. This notices, and pauses. */

import { parseCheckpoint } from "../../evidence/checkpoint.js";
import type { Context } from "../context.js";
import type { Remembered } from "../ports/runtime.js";
import { shared } from "../timing/batcher.js";

const REWOUND =
  "The database has lost history that this node saw, as it does when a backup is restored. " +
  "Nothing is released until an operator runs `counterfoil restored`.";

interface Witness {
  index: number;
  hash: string;
  /** How many restorations this node had accepted then. A witness from before the latest proves nothing. */
  acceptances: number;
}

export class RestoreGuard {
  readonly #context: Context;
  #remembered: Remembered | undefined;
  #keeping = false;
  #acceptances = 0;
  /** The last leaf of the remembered checkpoint. */
  witness: Witness | undefined;
  /** Why nothing may be released. Only an operator's `restoration` document clears it. */
  fault: string | undefined;
  /** Compares the database with the remembered checkpoint, and remembers the newer one if it extends that. */
  readonly check: () => Promise<void>;

  constructor(context: Context) {
    this.#context = context;
    this.check = shared(context.clock, () => this.#check());
  }

  get checkpoint(): string | undefined {
    return this.#remembered?.checkpoint;
  }

  async recall(): Promise<void> {
    this.#remembered = await this.#context.memory.read();
    await this.check();
  }

  /** Only a serving node writes its memory. A command beside it might put an older checkpoint over a newer. */
  async keep(): Promise<void> {
    this.#keeping = true;
    if (this.#remembered) await this.#context.memory.write(this.#remembered);
  }

  /** For commit one, so that a restore under a running node is caught before the next sweep. */
  compare(asked: Witness | undefined, foundHash: string | null): void {
    if (asked && asked.hash !== foundHash && asked.acceptances === this.#acceptances) this.#trip();
  }

  async #check(): Promise<void> {
    const { store, governance, memory, logger } = this.#context;
    const { size, checkpoint } = await store.log.head();
    const old = this.#remembered;
    if (!this.fault && this.witness && old?.checkpoint === checkpoint?.note) return;
    const isRewound = !this.fault && old && !(await this.#extends(old.checkpoint, size));

    const restorations = [...governance.state.restorations];
    const isAccepted = restorations.some((hash) => !old?.restorations.includes(hash));
    // A restore that an operator has dealt with already is no cause for an alarm.
    if (isRewound && isAccepted) this.fault = REWOUND;
    else if (isRewound) this.#trip();
    if (!checkpoint || (this.fault && !isAccepted)) return;

    const [last] = await store.log.read(checkpoint.size - 1, 1);
    // A commit may have found the database rewound while we read.
    if (!last || (this.fault && !isAccepted)) return;
    if (this.fault) {
      logger.warn({}, "restored_backup_accepted");
      this.#acceptances++;
      this.fault = undefined;
    }
    this.witness = { index: last.index, hash: last.hash, acceptances: this.#acceptances };
    const remembered = { checkpoint: checkpoint.note, restorations };
    this.#remembered = remembered;
    if (this.#keeping) await memory.write(remembered);
  }

  async #extends(note: string, logSize: number): Promise<boolean> {
    const { size, root } = parseCheckpoint(note);
    if (size > logSize) return false;
    const [found] = await this.#context.log.rootsOf([[0, size]]);
    return root.equals(found as Buffer);
  }

  #trip(): void {
    if (!this.fault) this.#context.logger.fatal({ reason: REWOUND }, "restored_backup_detected");
    this.fault = REWOUND;
  }
}
