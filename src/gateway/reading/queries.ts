/** Reading: lists, intents, records and timelines, each within what the reader may see. */
import { GatewayError, storeUnavailable } from "../../api/errors.js";
import type { PageQuery, TransactionQuery } from "../../api/requests.js";
import type { AttentionPage, Identity, IntentPage, IntentView, Timeline, TransactionPage } from "../../api/views.js";
import type { Caller } from "../../evidence/governance-documents.js";
import type { Receipt } from "../../evidence/receipt.js";
import { published, type TrustRecord } from "../../evidence/seal.js";
import type { PolicyInput } from "../../policy/types.js";
import { loadFor, mayInvoke, mayRead, requireHuman, scopeOf } from "../access.js";
import type { Context } from "../context.js";
import type { Page, Row, RowFilter, StoredTransaction } from "../ports/store.js";
import { decisionOf, entryOf, targetKeyOf, transactionOf } from "../transactions/documents.js";
import { detailOf, intentViewOf, summaryOf, timelineOf } from "./views.js";

const SCAN_ROWS = 500;
/** So that memory stays bounded. */
const LARGE_ROWS_AT_ONCE = 8;

interface Paged<Item> {
  items: Item[];
  nextCursor?: string;
}

async function rowPage(
  { store }: Context,
  filter: RowFilter,
  { limit, cursor }: PageQuery,
  order: Page["order"],
): Promise<Paged<Row>> {
  const after = cursor === undefined ? undefined : Number(cursor);
  const rows = await store.transactions.list(filter, { order, after, limit: limit + 1 }).catch(storeUnavailable);
  const items = rows.slice(0, limit);
  return { items, nextCursor: rows.length > limit ? String(items.at(-1)?.seq) : undefined };
}

export async function readablePage(
  context: Context,
  reader: Caller,
  filter: RowFilter,
  query: PageQuery,
  order: Page["order"],
): Promise<Paged<Row>> {
  const { items, nextCursor } = await rowPage(context, { ...filter, ...scopeOf(reader) }, query, order);
  return { items: items.filter((row) => mayRead(reader, row)), nextCursor };
}

/** The first rows, as many as may be loaded together. A list leaves out a large request, which is how one shows. */
function firstBatchOf(rows: Row[]): Row[] {
  let large = 0;
  const last = rows.findIndex(({ request }) => request === "" && ++large === LARGE_ROWS_AT_ONCE);
  return last < 0 ? rows : rows.slice(0, last + 1);
}

/** Oldest first, with their documents. Large requests end the page early. */
export async function loadPage(
  context: Context,
  reader: Caller,
  filter: RowFilter,
  query: PageQuery,
): Promise<Paged<StoredTransaction>> {
  const { items, nextCursor } = await readablePage(context, reader, filter, query, "oldest");
  const batch = firstBatchOf(items);
  return {
    items: await context.store.transactions.load(batch.map(({ id }) => id)).catch(storeUnavailable),
    nextCursor: batch.length < items.length ? String(batch.at(-1)?.seq) : nextCursor,
  };
}

/** The whole history, oldest first, a page at a time. */
export async function* everyTransaction(
  context: Context,
  filter: RowFilter,
  isWanted: (row: Row) => boolean = () => true,
): AsyncGenerator<StoredTransaction[]> {
  let cursor: string | undefined;
  do {
    const page = await rowPage(context, filter, { limit: SCAN_ROWS, cursor }, "oldest");
    const rows = page.items.filter(isWanted);
    while (rows.length > 0) {
      const batch = rows.splice(0, firstBatchOf(rows).length);
      yield await context.store.transactions.load(batch.map(({ id }) => id));
    }
    cursor = page.nextCursor;
  } while (cursor !== undefined);
}

/** What the policy saw, as far as it is still stored. */
export function policyInputOf(stored: StoredTransaction): PolicyInput {
  const decision = decisionOf(stored);
  return {
    target: stored.target,
    parameters: transactionOf(stored).parameters,
    signals: decision?.signals ?? {},
    caller: { id: stored.caller, tenant: stored.tenant ?? undefined },
    now: decision ? Date.parse(decision.decidedAt) : stored.createdAt,
    repeatOf: decision?.repeatOf,
  };
}

export async function listTransactions(
  context: Context,
  reader: Caller,
  query: TransactionQuery,
): Promise<TransactionPage> {
  const { caller = query.caller } = scopeOf(reader);
  if (query.caller !== undefined && query.caller !== caller) return { transactions: [] };
  const filter: RowFilter = {
    caller,
    action: query.action,
    status: query.status,
    states: query.state && [query.state],
    targetKey: query.target && targetKeyOf(query.target),
    search: query.search === undefined ? undefined : { id: query.search.trim(), targetKey: targetKeyOf(query.search) },
    createdFrom: query.from === undefined ? undefined : Date.parse(query.from),
    createdBefore: query.before === undefined ? undefined : Date.parse(query.before),
  };
  const { items, nextCursor } = await readablePage(context, reader, filter, query, "newest");
  return { transactions: items.map((row) => summaryOf(row, context.time.now())), nextCursor };
}

/** The operators' list: unknown, overdue, contradicted, or answered with no record yet. */
export async function listAttention(context: Context, person: Caller, query: PageQuery): Promise<AttentionPage> {
  requireHuman(person);
  const { items, nextCursor } = await loadPage(context, person, { attentionBy: context.time.now() }, query);
  return { transactions: items.map((stored) => detailOf(context, stored)), nextCursor };
}

export async function listUnfinalized(context: Context, person: Caller, query: PageQuery): Promise<IntentPage> {
  requireHuman(person);
  const filter: RowFilter = {
    states: ["PREPARED", "RELEASED", "ERRORED"],
    attentionBy: Number.MAX_SAFE_INTEGER,
  };
  const { items, nextCursor } = await loadPage(context, person, filter, query);
  return { intents: items.flatMap((stored) => intentViewOf(stored, context.time.now()) ?? []), nextCursor };
}

export async function loadIntent(context: Context, reader: Caller, id: string): Promise<StoredTransaction> {
  const stored = await loadFor(context, reader, id, "EXECUTION_INTENT_NOT_FOUND");
  if (entryOf(stored, "intent")) return stored;
  throw new GatewayError("EXECUTION_INTENT_NOT_FOUND", `Transaction ${id} has no intent${whyGone(stored)}.`);
}

export async function readIntent(context: Context, reader: Caller, id: string): Promise<IntentView> {
  return intentViewOf(await loadIntent(context, reader, id), context.time.now()) as IntentView;
}

export async function readTimeline(context: Context, reader: Caller, id: string): Promise<Timeline> {
  return timelineOf(context, await loadFor(context, reader, id), reader);
}

export async function readTrustRecord(context: Context, reader: Caller, id: string): Promise<TrustRecord> {
  return recordOf(await loadFor(context, reader, id, "TRUST_RECORD_NOT_FOUND"));
}

export async function readReceipt(context: Context, reader: Caller, id: string): Promise<Receipt> {
  const stored = await loadFor(context, reader, id, "TRUST_RECORD_NOT_FOUND");
  return context.log.receipt(stored.seq, recordOf(stored)).catch(storeUnavailable);
}

export function identityOf({ origin, governance }: Context, caller: Caller): Identity {
  const allowed = [...(governance.state.revision?.actions.values() ?? [])].filter(({ name }) =>
    mayInvoke(caller, name),
  );
  const actions = allowed.map(({ name, definition: { description, parameters, target, signals } }) => {
    const claimed = Object.entries(signals).filter(([, { source }]) => source === undefined);
    const schemas = Object.fromEntries(claimed.map(([signal, { schema }]) => [signal, schema]));
    return { name, description, parameters, target, signals: schemas };
  });
  return { origin, name: caller.name, human: caller.human, roles: caller.roles, tenant: caller.tenant, actions };
}

function recordOf(stored: StoredTransaction): TrustRecord {
  const record = published(entryOf(stored, "trust-record"));
  if (record) return record;
  throw new GatewayError("TRUST_RECORD_NOT_FOUND", `Transaction ${stored.id} has no Trust Record${whyGone(stored)}.`);
}

function whyGone(stored: StoredTransaction): string {
  if (entryOf(stored, "erasure")) return ": its documents were erased";
  const advice = "Check at the target, and if its status is not the true one, use `correct`";
  return entryOf(stored, "recovered") ? `: the database was restored from a backup without it. ${advice}` : "";
}
