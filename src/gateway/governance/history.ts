/** This node's copy of the governance history, and the one way to add to it. */
import { GatewayError, storeUnavailable } from "../../api/errors.js";
import type { JsonObject } from "../../evidence/canonical.js";
import type { Author } from "../../evidence/documents.js";
import type { GovernanceContents } from "../../evidence/governance-documents.js";
import { type Draft, draft } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import { Conflict, type GovernanceEntry } from "../ports/store.js";
import { shared } from "../timing/batcher.js";
import { iso } from "../timing/database-time.js";
import type { KeyInUse } from "../transactions/notary.js";
import { GovernanceState } from "./state.js";

const MAX_CONFLICTS = 50;

type GovernanceKind = keyof GovernanceContents;

/** A document to add, less the members that every one has. */
export type Act = {
  [K in GovernanceKind]: Omit<GovernanceContents[K], "origin" | "author" | "createdAt"> & { attachment?: JsonObject };
}[GovernanceKind];

interface RecordOptions {
  /** It takes effect at once and is signed afterwards, so that a signer that is down cannot hold it up. */
  urgent?: boolean;
  /** In place of the deployment's key. */
  signWith?: KeyInUse;
}

export class Governance {
  readonly #context: Context;
  #unsigned: GovernanceEntry[] = [];
  #latestHash: string | undefined;
  state = new GovernanceState();
  /** Catches up with what was committed before the call, and with the database's clock. */
  readonly refresh: () => Promise<void>;

  constructor(context: Context) {
    this.#context = context;
    this.refresh = shared(context.clock, () => this.#read().catch(storeUnavailable));
  }

  /** `decide` sees the latest state, and runs again if someone else writes first. */
  async record(author: Author, decide: (state: GovernanceState) => Act[], options: RecordOptions = {}): Promise<void> {
    const { notary, origin, time, logger } = this.#context;
    const acts = await this.#write(async () => {
      const { version } = this.state;
      const added = decide(this.state).map(({ attachment, ...members }, index) => {
        const content = { ...members, origin, author, createdAt: iso(time.now()) };
        return {
          ...(draft(members.kind, content) as Draft<GovernanceKind>),
          attachment,
          position: version + index + 1,
        };
      });
      if (added.length === 0 || options.urgent) return added;
      return notary.signAll([...this.#unsigned, ...added], options.signWith ?? notary.keyFor());
    });
    for (const { kind, hash } of acts) logger.info({ kind, hash, author }, "governance_changed");
    // If this fails, the sweeper signs it once it can.
    if (options.urgent) await this.signWaiting().catch(() => undefined);
  }

  async signWaiting(): Promise<void> {
    const { notary } = this.#context;
    if (this.#unsigned.length > 0) await this.#write(() => notary.signAll(this.#unsigned, notary.keyFor()));
  }

  async #write(prepare: () => Promise<GovernanceEntry[]>): Promise<GovernanceEntry[]> {
    for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
      await this.refresh();
      const { version } = this.state;
      const entries = await prepare();
      if (entries.length === 0) return entries;
      try {
        await this.#context.store.governance.append(version, entries);
        await this.refresh();
        return entries;
      } catch (error) {
        if (!(error instanceof Conflict)) storeUnavailable(error);
      }
    }
    throw new GatewayError("STORE_UNAVAILABLE", "Governance keeps changing just now.");
  }

  async #read(): Promise<void> {
    const { store, clock, time } = this.#context;
    // From the last entry that we have, to see that it is still there, or from the first that may have been signed since.
    const from = this.#unsigned[0]?.position ?? this.state.version;
    const askedAt = clock.monotonic();
    let { entries, now } = await store.governance.read(Math.max(from - 1, 0));
    time.observe(now, askedAt);

    if (entries.find(({ position }) => position === this.state.version)?.hash !== this.#latestHash) {
      // A backup was restored under us.
      ({ entries } = await store.governance.read(0));
      this.state = new GovernanceState();
    }
    for (const entry of entries) if (entry.position > this.state.version) this.state.apply(entry);
    this.#latestHash = entries.at(-1)?.hash;
    this.#unsigned = entries.filter(({ signature }) => !signature);
  }
}
