/** What the gateway asks of a database. Times are milliseconds since the epoch, on the database's clock. */
import type { JsonObject } from "../../evidence/canonical.js";
import type { ExecutionStatus, IntentState, TransactionContents } from "../../evidence/documents.js";
import type { GovernanceContents } from "../../evidence/governance-documents.js";
import type { Draft, Kind } from "../../evidence/seal.js";

/** A document in its place. `content` is not stored: it is `text`, parsed. */
export type Entry<K extends Kind = Kind> = Draft<K> & {
  /** From 1, within its transaction or within the governance history. */
  position: number;
  /** Stored beside the document, and not part of it. */
  attachment?: JsonObject;
};
export type TransactionEntry = Entry<keyof TransactionContents>;
export type GovernanceEntry = Entry<keyof GovernanceContents>;

/** What a transaction adds to one total. `at` is null for a total that never forgets. */
export interface Charge {
  meter: string;
  key: string;
  amount: number;
  at: number | null;
}

/** The part of a row that is written once, and again only by an erasure. */
export interface Identity {
  /** From 1, in order of arrival. */
  seq: number;
  id: string;
  caller: string;
  tenant: string | null;
  action: string;
  target: string;
  targetKey: string;
  transactionHash: string;
  /** The transaction in canonical form. */
  request: string;
  createdAt: number;
}

/** The part of a row that changes: what the gateway derived from the documents, so that rows can be found. */
export interface Progress {
  /** One more with each write. */
  version: number;
  state: IntentState | null;
  status: ExecutionStatus;
  waitingFor: "APPROVAL" | "TARGET" | null;
  connector: string | null;
  deadlineAt: number | null;
  /** When the sweeper should look at it next, and how often it has in vain. */
  dueAt: number | null;
  tries: number;
  lastProbe: { at: number; status: string; reason?: string } | null;
  /** From when it is on the operators' list. */
  attentionAt: number | null;
  /** What it does to other requests for its target. `heldSince` is null for a hold that no window ends. */
  hold: "BUSY" | "TWIN" | null;
  heldSince: number | null;
  charges: Charge[];
}

export interface Row extends Identity, Progress {}

export interface StoredTransaction extends Row {
  /** By position. */
  entries: TransactionEntry[];
}

export interface WebhookMessage {
  id: string;
  endpoint: string;
  body: string;
}

/** One transaction's share of a commit. */
export interface Write {
  /**
   * Absent for a new row. `Conflict` unless a row with this `seq` and `id` is still at this version, and still has
   * this last entry: after a restore, it can reach the same version by another way.
   */
  before?: Pick<Row, "version" | "status"> & { lastEntry?: Pick<Entry, "position" | "hash"> };
  row: Row;
  /** Each is new, or replaces an unsigned one at its position. Those with a signature join the log's backlog. */
  entries: TransactionEntry[];
  /** Added to their totals. A negative amount gives back. */
  charges: Charge[];
  webhooks: WebhookMessage[];
  /** Remove all other entries, and write `target` and `request` again. The old bytes leave the file where it can. */
  erase?: boolean;
}

/** What one request needs locked and read. */
export interface Claim {
  id: string;
  guard?: { targetKey: string; windowMs: number; withRequests: boolean };
  totals: { key: string; windowMs: number | null }[];
}

/** `request` is read only if a claim on that target asked for it. */
export type Holder = Pick<Row, "seq" | "id" | "caller" | "tenant" | "action" | "hold" | "heldSince"> & {
  request?: string;
};

/** Read after the locks were taken, so it holds until the commit. The maps are the caller's to change. */
export interface LockedFacts {
  now: number;
  /** The position of the latest governance entry. */
  governanceVersion: number;
  /** The hash in the leaf that was asked for, or null if the log lacks it. */
  leafHash: string | null;
  /** An unused `seq` for each claim, rising. */
  seqs: number[];
  /** The version of each claimed id that is taken. */
  versions: Map<string, number>;
  /** By target key, in no order: at least all rows with a hold that is open or began within a claim's window. */
  holders: Map<string, Holder[]>;
  /** By key, absent if never charged. `total` is the sum of the charges after `horizon`, the start of the window. */
  totals: Map<string, { total: number; horizon: number }>;
}

/** Someone else wrote first, and nothing of this commit was stored. After any other error it may have been. */
export class Conflict extends Error {
  override name = "Conflict";
}

export interface RowFilter {
  caller?: string;
  tenant?: string;
  action?: string;
  status?: ExecutionStatus;
  states?: IntentState[];
  waitingFor?: "APPROVAL" | "TARGET";
  targetKey?: string;
  /** Matches rows with this id or this target key. */
  search?: { id: string; targetKey: string };
  createdFrom?: number;
  createdBefore?: number;
  /** Only rows whose `attentionAt` is set and no later than this. */
  attentionBy?: number;
}

export interface Page {
  order: "oldest" | "newest";
  /** Only rows beyond this `seq`, in that order. */
  after?: number;
  limit: number;
}

export interface Transactions {
  /** Commit one, for a batch: lock, read, decide, write. Two round trips. Excludes `governance.append`. */
  admit(claims: Claim[], decide: (facts: LockedFacts) => Write[], leafIndex?: number): Promise<void>;
  /** Every later commit, for a batch, all or nothing. One round trip. `Conflict` too if governance has moved on. */
  save(writes: Write[], governanceVersion: number): Promise<void>;
  /** Each row and its entries are read at one moment. Unknown ids are left out; the order is that of `ids`. */
  load(ids: string[]): Promise<StoredTransaction[]>;
  /** A `request` longer than 4,096 characters comes back as "". */
  list(filter: RowFilter, page: Page): Promise<Row[]>;
  /** Stops counting at `most`. */
  count(filter: RowFilter, most: number): Promise<number>;
  /** Ids that are due, fewest `tries` first. Moves their `dueAt` on by the lease, and leaves their version. */
  leaseDue(options: { limit: number; leaseMs: number; exceptConnectors: string[] }): Promise<string[]>;
  /** Makes due now what waits for a probe of this connector and is UNKNOWN or PENDING. Leaves versions. */
  wake(connector: string): Promise<void>;
  /** The present totals, without a lock. Keys that were never charged are left out. */
  totals(keys: Claim["totals"]): Promise<Map<string, number>>;
  /** Rows by the hour of their `createdAt` and their present status. As late as the log is. */
  tallies(from: number, tenant?: string): Promise<{ hour: number; status: ExecutionStatus; count: number }[]>;
}

export interface GovernanceHistory {
  /** The entries after a position, the latest position, and the time. */
  read(after: number): Promise<{ entries: GovernanceEntry[]; version: number; now: number }>;
  /** `Conflict` unless the latest position is `version` and each entry is new or replaces an unsigned one. */
  append(version: number, entries: GovernanceEntry[]): Promise<void>;
}

/** A signed entry's address and digest. `seq` is 0 for governance. */
export interface Leaf {
  seq: number;
  position: number;
  kind: Kind;
  hash: string;
}

export interface Backlog {
  /** The size of the log, which these leaves would extend. */
  size: number;
  leaves: Leaf[];
  /** False if even one commit waits. One whose documents are all unsigned has no leaf, and must be taken too. */
  isEmpty: boolean;
  /** The store's own note of what it handed out. */
  receipt: unknown;
}

export interface StoredCheckpoint {
  size: number;
  note: string;
}

export interface LogStore {
  /** The oldest commits that are not in the log, whole, up to about `limit` leaves. */
  backlog(limit: number): Promise<Backlog>;
  /** Moves a backlog into the log, each leaf with its `nodes`. `Conflict` if another node was first. */
  append(backlog: Backlog, nodes: Buffer[]): Promise<void>;
  /** The `nodes` of these leaves: each one's hash, then the hashes of the subtrees that it completes. */
  nodes(indexes: number[]): Promise<Map<number, Buffer>>;
  head(): Promise<{ size: number; checkpoint?: StoredCheckpoint }>;
  /**
   * Keeps it, and queues the webhooks, only if it is larger than the stored one. `Conflict` unless its last leaf has
   * these `nodes`, as it would not after a restore.
   */
  saveCheckpoint(checkpoint: StoredCheckpoint, lastNodes: Buffer, webhooks: WebhookMessage[]): Promise<void>;
  indexOfRecord(seq: number): Promise<number | undefined>;
  /** Leaves in order. `entry` is absent once erased. An intent's leaf comes with its row's `request`. */
  read(
    from: number,
    limit: number,
  ): Promise<(Leaf & { index: number; id?: string; request?: string; entry?: Entry })[]>;
}

export interface Outbox {
  /** Due messages for these endpoints, oldest first. Each is leased, and its `tries` goes up by one. */
  lease(endpoints: string[], limit: number, leaseMs: number): Promise<(WebhookMessage & { tries: number })[]>;
  /** Removes each message, or makes it due again after `retryInMs`. */
  settle(results: { id: string; endpoint: string; retryInMs?: number }[]): Promise<void>;
  /** Removes some thousands, at most, of an endpoint's messages that were queued this long ago. Gives their ids. */
  dropOlder(endpoint: string, ageMs: number): Promise<string[]>;
  /** Of the messages for any other endpoint, removes those that have been due for this long. */
  dropOthers(endpoints: string[], dueForMs: number): Promise<{ dropped: number; kept: number }>;
  size(): Promise<number>;
}

/** Short-lived secrets, by their hash: enrolment links, challenges and console sessions. Expired ones are gone. */
export interface Tokens {
  put(hash: string, value: JsonObject, lifetimeMs: number): Promise<void>;
  get(hash: string): Promise<JsonObject | undefined>;
  /** Gets and removes it. Of two that race, one gets it. */
  take(hash: string): Promise<JsonObject | undefined>;
}

/** Every call ends within a bounded time, and works again without a restart once the database does. */
export interface Store {
  transactions: Transactions;
  governance: GovernanceHistory;
  log: LogStore;
  outbox: Outbox;
  tokens: Tokens;
  /** Applies what is missing, and returns its names. Safe on many nodes at once. Declines a newer schema. */
  migrate(): Promise<string[]>;
  /** Rejects, with the reason, unless the schema is this release's and commits are durable. */
  check(): Promise<void>;
  close(): Promise<void>;
}
