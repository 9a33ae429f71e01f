/** How an operator goes on after a backup was restored. */
import { GatewayError } from "../../api/errors.js";
import { canonical, sha256 } from "../../evidence/canonical.js";
import type { Author, ExecutionStatus, RecoveredContent, Submitter, Transaction } from "../../evidence/documents.js";
import { hasOutcome, type Standing, type TransactionDocument } from "../../evidence/lifecycle.js";
import { draft } from "../../evidence/seal.js";
import type { Context } from "../context.js";
import { missingCharges } from "../governance/backfill.js";
import { type ExportedGovernance, type Revocations, revokeAgain } from "../governance/revoke-again.js";
import type { Charge, StoredTransaction } from "../ports/store.js";
import { everyTransaction } from "../reading/queries.js";
import { amend } from "../transactions/amend.js";
import { entryOf, heading, targetKeyOf } from "../transactions/documents.js";
import { erase, partialRequest } from "../transactions/erase.js";
import { blank, changeOf, placed } from "../transactions/progress.js";

const AT_ONCE = 200;

/** A transaction as an export made after the backup shows it. */
export interface Exported {
  id: string;
  transaction?: Transaction;
  caller?: Submitter;
  executionStatus: ExecutionStatus;
  intentHash?: string;
  erased?: boolean;
}

export interface Recovery {
  /** How many transactions the database had lost, or lost the outcome of. */
  recoveredIds: number;
  /** How many of those awaited approval here, and no longer do. */
  endedWaits: number;
  /** The export holds a transaction, a release or an outcome that the database lacked. */
  isLater: boolean;
  erasedAgain: number;
  /** Erased in the export, and not settled here. */
  notErased: string[];
  /** Lost, and erased in the export. Nothing says what they were, so neither the guard nor a limit counts them. */
  uncounted: string[];
  /** Released again since the restore, by a node that had not noticed it. */
  releasedTwice: string[];
  revocations?: Revocations;
}

/** Does again what the export shows revoked or erased, and marks its ids as used. Safe to run twice. */
export async function takeBack(
  context: Context,
  author: Author,
  exported: AsyncIterable<Exported> | Iterable<Exported>,
  governance?: ExportedGovernance,
): Promise<Recovery> {
  const revocations = governance && (await revokeAgain(context, author, governance));
  const recovery: Recovery = {
    recoveredIds: 0,
    endedWaits: 0,
    isLater: false,
    erasedAgain: 0,
    notErased: [],
    uncounted: [],
    releasedTwice: [],
    revocations,
  };
  let page: Exported[] = [];
  const flush = async (): Promise<void> => {
    await Promise.all(page.map((each) => recover(context, each, author, recovery)));
    await Promise.all(page.filter(({ erased }) => erased).map(({ id }) => eraseAgain(context, id, author, recovery)));
    page = [];
  };
  for await (const each of exported) if (page.push(each) === AT_ONCE) await flush();
  await flush();
  return recovery;
}

/** Ends every wait for approval, and signs that the deployment goes on. Resolves to how many waits it ended. */
export async function acceptRestore(context: Context, author: Author, note: string, takenBack = 0): Promise<number> {
  const waits = await takeBack(context, author, waitsIn(context));
  const recoveredIds = takenBack + waits.recoveredIds;
  const abandonedCheckpoint = context.restoreGuard.checkpoint ?? "";
  await context.governance.record(author, () => [{ kind: "restoration", abandonedCheckpoint, recoveredIds, note }]);
  return waits.endedWaits;
}

/** A request that waits in the backup may have been approved and released since, so it must not be released again. */
async function* waitsIn(context: Context): AsyncGenerator<Exported> {
  for await (const page of everyTransaction(context, { waitingFor: "APPROVAL" })) {
    for (const { id } of page) yield { id, executionStatus: "PENDING" };
  }
}

async function eraseAgain(context: Context, id: string, author: Author, recovery: Recovery): Promise<void> {
  if ((await context.commits.load(id))?.action === "") recovery.uncounted.push(id);
  try {
    if ((await erase(context, id, author)).isNew) recovery.erasedAgain++;
  } catch (error) {
    if (!(error instanceof GatewayError && error.code === "WRONG_STATE")) throw error;
    recovery.notErased.push(id);
  }
}

async function recover(context: Context, exported: Exported, author: Author, recovery: Recovery): Promise<void> {
  const { id, transaction, caller } = exported;
  // What still waited when the export was made may have been released since.
  const executionStatus = (
    hasOutcome(exported) ? exported.executionStatus : "UNKNOWN"
  ) as RecoveredContent["executionStatus"];
  const document = (now: number): TransactionDocument =>
    draft("recovered", { ...heading("recovered", id, now), transaction, caller, executionStatus, author });
  const charges = (stored: StoredTransaction, now: number): Charge[] => {
    const { revision } = context.governance.state;
    return revision ? missingCharges(revision, stored, now) : [];
  };

  const known = await context.commits.load(id);
  if (known) {
    if (isSecondRelease(known, exported)) recovery.releasedTwice.push(id);
    const after = await amend(context, known, (stored, standing, now) => {
      if (!addsTo(standing, exported)) return {};
      return { documents: [document(now)], charges: charges(stored, now), mustSign: true };
    });
    const changed = after.status !== known.status;
    if (changed) recovery.recoveredIds++;
    // A wait ends whatever the export's age, so that alone proves nothing.
    if (changed && (hasOutcome(exported) || exported.intentHash)) recovery.isLater = true;
    if (known.waitingFor === "APPROVAL" && after.waitingFor !== "APPROVAL") recovery.endedWaits++;
    return;
  }

  const governanceVersion = context.governance.state.version;
  const signed = await context.notary.signAll([document(context.time.now())], context.notary.keyFor(caller?.tenant));
  const request = transaction ? canonical(transaction) : partialRequest(id, "", {});
  const identity = {
    transaction: transaction ?? { businessTransactionId: id, action: "", target: "", parameters: {} },
    request,
    transactionHash: sha256(request),
  };
  const { verdict } = await context.commits.admit({
    id,
    governanceVersion,
    draws: [],
    bytes: request.length,
    change: ({ now }, seq) => {
      const before = blank(seq, now, caller ?? { id: "" }, identity, targetKeyOf(identity.transaction.target));
      return changeOf(context, before, { entries: placed(signed), charges: charges(before, now) }, now);
    },
  });
  if (verdict === "ADMITTED") {
    recovery.recoveredIds++;
    recovery.isLater = true;
    return;
  }
  await context.governance.refresh();
  return recover(context, exported, author, recovery);
}

function isSecondRelease(known: StoredTransaction, exported: Exported): boolean {
  const intentHashes = [entryOf(known, "intent")?.hash, exported.intentHash];
  const statuses = [known.status, exported.executionStatus];
  return intentHashes.every(Boolean) && intentHashes[0] !== intentHashes[1] && !statuses.includes("NOT_EXECUTED");
}

/** The database may have learnt more since the export, so nothing here unsays a payment or the target's own word. */
function addsTo(standing: Standing, exported: Exported): boolean {
  if (standing.erased || standing.executionStatus === "EXECUTED") return false;
  if (standing.waitingFor === "APPROVAL" || exported.executionStatus === "EXECUTED") return true;
  // An intent without an outcome settles by probe or by hand, as any other does.
  return hasOutcome(exported) && !hasOutcome(standing);
}
