/** Every read and write of one transaction goes through here, so that those of concurrent requests share a flush. */
import { storeUnavailable } from "../../api/errors.js";
import type { Context } from "../context.js";
import { type Candidate, claimOf, type Obstacle, obstacleTo, takeIntoAccount } from "../path/admission.js";
import { Conflict, type LockedFacts, type StoredTransaction, type Write } from "../ports/store.js";
import { Batcher } from "../timing/batcher.js";

/** A transaction as it will be, and the write that makes it so. */
export interface Change {
  stored: StoredTransaction;
  write: Write;
}

export interface Applicant extends Candidate {
  bytes: number;
  /** Asked under the locks, once the facts allow it. If it says no, the request is judged again. */
  mayGoOn?(): boolean;
  /** Called under the locks, once nothing stands in the way. Without it, nothing is written. */
  change?(facts: LockedFacts, seq: number): Change;
}

export type Admission = Obstacle | { verdict: "ADMITTED"; stored: StoredTransaction } | { verdict: "CLEAR" };

const OUTDATED: Obstacle = { verdict: "OUTDATED" };

interface Save {
  write: Write;
  governanceVersion: number;
  saved?: boolean;
}

export class Commits {
  readonly #context: Context;
  readonly #admissions: Batcher<Applicant, Admission>;
  readonly #saves: Batcher<Save, boolean>;
  readonly #loads: Batcher<string, StoredTransaction | undefined>;
  readonly #watchers = new Map<string, Set<() => void>>();

  constructor(context: Context) {
    this.#context = context;
    const { clock } = context;
    this.#admissions = new Batcher(
      clock,
      (applicants) => this.#admitAll(applicants),
      ({ bytes }) => bytes,
    );
    this.#saves = new Batcher(
      clock,
      async (saves) => {
        await this.#saveAll(saves);
        return saves.map(({ saved }) => saved === true);
      },
      ({ write }) => write.row.request.length,
    );
    this.#loads = new Batcher(clock, async (ids) => {
      const found = new Map((await context.store.transactions.load([...new Set(ids)])).map((each) => [each.id, each]));
      return ids.map((id) => found.get(id));
    });
  }

  /** Commit one. If this rejects, the commit may still have landed. */
  admit(applicant: Applicant): Promise<Admission> {
    return this.#admissions.add(applicant);
  }

  /** Any later commit. False if someone else wrote first; if this rejects, the commit may still have landed. */
  save(write: Write, governanceVersion: number): Promise<boolean> {
    return this.#saves.add({ write, governanceVersion }).catch(storeUnavailable);
  }

  load(id: string): Promise<StoredTransaction | undefined> {
    return this.#loads.add(id).catch(storeUnavailable);
  }

  /** Calls back on each write of this node to that transaction, until the function that it returns is called. */
  watch(id: string, onChange: () => void): () => void {
    const watchers = this.#watchers.getOrInsert(id, new Set()).add(onChange);
    return () => {
      watchers.delete(onChange);
      if (watchers.size === 0) this.#watchers.delete(id);
    };
  }

  async #admitAll(applicants: Applicant[]): Promise<Admission[]> {
    const { store, restoreGuard } = this.#context;
    const admissions: Admission[] = [];
    const writes: Write[] = [];
    const { witness } = restoreGuard;
    await store.transactions.admit(
      applicants.map(claimOf),
      (facts) => {
        restoreGuard.compare(witness, facts.leafHash);
        for (const [index, applicant] of applicants.entries()) {
          const obstacle = obstacleTo(applicant, facts) ?? (applicant.mayGoOn?.() === false ? OUTDATED : undefined);
          const change = obstacle ? undefined : applicant.change?.(facts, facts.seqs[index] as number);
          admissions.push(obstacle ?? (change ? { verdict: "ADMITTED", stored: change.stored } : { verdict: "CLEAR" }));
          if (!change) continue;
          takeIntoAccount(change.write, facts);
          writes.push(change.write);
        }
        return writes;
      },
      witness?.index,
    );
    this.#announce(writes);
    return admissions;
  }

  /** One outdated member fails a whole commit, so a batch that conflicts is halved until that member is alone. */
  async #saveAll(saves: Save[]): Promise<void> {
    const writes = saves.map(({ write }) => write);
    const distinct = new Set(writes.map(({ row }) => row.seq)).size === writes.length;
    const versions = new Set(saves.map(({ governanceVersion }) => governanceVersion));
    if (distinct && versions.size === 1) {
      try {
        await this.#context.store.transactions.save(writes, (saves[0] as Save).governanceVersion);
        for (const save of saves) save.saved = true;
        return this.#announce(writes);
      } catch (error) {
        if (!(error instanceof Conflict)) throw error;
      }
    }
    if (saves.length === 1) return;
    await this.#saveAll(saves.slice(0, saves.length >> 1));
    await this.#saveAll(saves.slice(saves.length >> 1));
  }

  #announce(writes: Write[]): void {
    if (this.#watchers.size === 0) return;
    for (const { row } of writes) for (const onChange of this.#watchers.get(row.id) ?? []) onChange();
  }
}
