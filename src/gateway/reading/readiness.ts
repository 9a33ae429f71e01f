/** Whether this node should get requests. Anyone may ask, so the reason is ours and the cause goes to the log. */
import { causeOf, messageOf } from "../../api/errors.js";
import type { Context } from "../context.js";
import { UnfitDatabase } from "../ports/unfit-database.js";

interface Fault {
  reason: string;
  cause: string;
}

export class Readiness {
  readonly #context: Context;
  #loggedCause: string | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Why not, or undefined. A load balancer asks all the time, so a cause is logged only when it is new. */
  async fault(): Promise<string | undefined> {
    const fault = (await this.#storeFault()) ?? (await this.#signerFault());
    if (fault && fault.cause !== this.#loggedCause)
      this.#context.logger.error({ reason: fault.cause }, "node_not_ready");
    this.#loggedCause = fault?.cause;
    return fault?.reason;
  }

  async #storeFault(): Promise<Fault | undefined> {
    try {
      await this.#context.store.check();
      return undefined;
    } catch (error) {
      const reason = error instanceof UnfitDatabase ? error.message : "The database cannot be reached or read.";
      return { reason, cause: messageOf(error) };
    }
  }

  /** A remote signer plays no part: its outage would take every node out of service, reads and all. */
  async #signerFault(): Promise<Fault | undefined> {
    const { signer, notary } = this.#context;
    try {
      if (!signer.remote) await notary.check([undefined]);
      return undefined;
    } catch (error) {
      return { reason: "The signer cannot sign.", cause: causeOf(error) };
    }
  }
}
