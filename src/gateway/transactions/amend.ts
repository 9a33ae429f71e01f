/** Every change to a transaction after commit one: read, decide, sign outside any lock, and write if still current. */
import { causeOf, GatewayError } from "../../api/errors.js";
import { isInFlight, type Standing, type TransactionDocument } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import type { StoredTransaction, TransactionEntry } from "../ports/store.js";
import { iso } from "../timing/database-time.js";
import { entryOf, notice, standingOf } from "./documents.js";
import { changeOf, type Edit, placed } from "./progress.js";

const MAX_CONFLICTS = 50;

export interface Amendment extends Pick<Edit, "tries" | "lastProbe" | "charges" | "remains"> {
  documents?: TransactionDocument[];
  /** Change nothing if it cannot be signed. Otherwise it is stored, takes effect, and is signed later. */
  mustSign?: boolean;
}

/** Runs again, on a fresh read, whenever someone else wrote first. */
export type Plan = (stored: StoredTransaction, standing: Standing, now: number) => Amendment;

export async function amend(context: Context, start: StoredTransaction, plan: Plan): Promise<StoredTransaction> {
  const intentHash = entryOf(start, "intent")?.hash;
  let stored = start;
  for (let conflicts = 0; conflicts < MAX_CONFLICTS; conflicts++) {
    const amended = await attempt(context, stored, plan);
    if (amended) return amended;

    const [current] = await Promise.all([context.commits.load(start.id), context.governance.refresh()]);
    // A restore or an erasure can leave the id with another intent, or none, and what we know is not about that one.
    const sameIntent = current && (intentHash === undefined || entryOf(current, "intent")?.hash === intentHash);
    if (!sameIntent || current.transactionHash !== start.transactionHash) {
      throw new GatewayError("TRANSACTION_NOT_FOUND", `The database no longer holds transaction ${start.id}.`);
    }
    stored = current;
  }
  throw new GatewayError("STORE_UNAVAILABLE", `Transaction ${start.id} keeps changing.`);
}

async function attempt(
  context: Context,
  stored: StoredTransaction,
  plan: Plan,
): Promise<StoredTransaction | undefined> {
  const now = context.time.now();
  const governanceVersion = context.governance.state.version;
  const save = async (before: StoredTransaction, edit: Edit): Promise<StoredTransaction | undefined> => {
    const { stored: after, write } = changeOf(context, before, edit, now);
    return (await context.commits.save(write, governanceVersion)) ? after : undefined;
  };

  const standing = standingOf(stored, now);
  const { documents = [], mustSign, ...progress } = plan(stored, standing, now);
  const added = placed([...passedDeadline(stored, standing, now), ...documents], stored);
  // Earlier documents are signed with these or not at all, so the log holds a transaction's documents in order.
  const unsigned = [
    ...stored.entries.filter(({ signature }) => !signature).map((each) => repaired(each, now)),
    ...added,
  ];
  const hasNews = added.length > 0 || Object.keys(progress).length > 0;
  if (unsigned.length === 0) return hasNews ? save(stored, { ...progress, entries: [] }) : stored;

  const key = context.notary.keyFor(stored.tenant);
  const signing = context.notary.signAll(unsigned, key).catch((error: GatewayError) => {
    if (mustSign) throw error;
    context.logger.warn({ businessTransactionId: stored.id, reason: causeOf(error) }, "signature_deferred");
    return undefined;
  });

  if (key.signer.remote && !mustSign && added.length > 0) {
    // What we know is saved while the signature is under way: a crash meanwhile must not lose an answer.
    const [saved, signed] = await Promise.all([save(stored, { ...progress, entries: added }), signing]);
    if (!saved || !signed) return saved;
    // If this write fails, the sweeper signs again.
    return (await save(saved, { entries: signed }).catch(() => undefined)) ?? saved;
  }
  const signed = await signing;
  return signed || hasNews ? save(stored, { ...progress, entries: signed ?? added }) : stored;
}

/** Someone may have been told UNKNOWN by now, and every change of status is a document. */
function passedDeadline(stored: StoredTransaction, standing: Standing, now: number): TransactionDocument[] {
  const storedAsInFlight = stored.state === "PREPARED" && stored.status === "PENDING";
  if (!storedAsInFlight || isInFlight(standing)) return [];
  return [notice(stored, "DEADLINE_PASSED", "No answer was stored by the release deadline.", now)];
}

/** A record that is signed after the event says so, and bears the time of its repair. */
function repaired(entry: TransactionEntry, now: number): TransactionEntry {
  if (entry.kind !== "trust-record") return entry;
  const { execution } = entry.content;
  const finalizationMode = execution.finalizationMode === "INLINE" ? "REPAIRED" : execution.finalizationMode;
  const content = { ...entry.content, execution: { ...execution, finalizationMode }, createdAt: iso(now) };
  return { ...draft("trust-record", content), position: entry.position };
}
