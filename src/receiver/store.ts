/** One row for each transaction id, for ever. A release and a probe race to insert it, and the primary key decides. */
import type { Database } from "./database.js";
import type { Report } from "./outcome.js";
import { Refusal } from "./refusal.js";

export interface Claim {
  id: string;
  nonce: string;
  transactionHash: string;
  action: string;
  target: string;
}

interface Known {
  transactionHash: string;
  report?: Report;
}

/** A probe came first, so no release of this id will ever run here. It has a report if `lookUp` found the work all the same. */
interface FencedEntry extends Known {
  fenced: true;
}

interface ClaimedEntry extends Known {
  fenced: false;
  action: string;
  target: string;
  /** Some process has lately said that the handler is still running. */
  leased: boolean;
}

export type Entry = FencedEntry | ClaimedEntry;

interface Row {
  transaction_hash: string;
  nonce: string | null;
  action: string;
  target: string;
  leased: number;
  report: string | null;
}

const schema = (nowMs: string): string => `
  CREATE TABLE IF NOT EXISTS counterfoil_received (
    id TEXT PRIMARY KEY,
    transaction_hash TEXT NOT NULL,
    nonce TEXT UNIQUE, -- null in a fence
    action TEXT,
    target TEXT,
    leased_until_ms BIGINT NOT NULL DEFAULT 0,
    status TEXT,
    report TEXT
  );
  CREATE TABLE IF NOT EXISTS counterfoil_receiver (created_at_ms BIGINT NOT NULL);
  INSERT INTO counterfoil_receiver SELECT ${nowMs} WHERE NOT EXISTS (SELECT 1 FROM counterfoil_receiver)`;

export class ReceiverStore {
  private constructor(
    private readonly database: Database,
    /** The store knows nothing of releases before this time. */
    readonly createdAtMs: number,
  ) {}

  static async open(database: Database): Promise<ReceiverStore> {
    try {
      await database.define(schema(database.nowMs));
      const [row] = await database.query<{ at: string }>("SELECT created_at_ms AS at FROM counterfoil_receiver", []);
      return new ReceiverStore(database, Number(row?.at));
    } catch (error) {
      await database.close();
      throw error;
    }
  }

  /** True for the one caller that may do the work. False if the id or the nonce is taken. */
  async claim({ id, nonce, transactionHash, action, target }: Claim, leaseMs: number): Promise<boolean> {
    const inserted = await this.query(
      `INSERT INTO counterfoil_received (id, transaction_hash, nonce, action, target, leased_until_ms)
       VALUES ($1, $2, $3, $4, $5, ${this.database.nowMs} + $6) ON CONFLICT DO NOTHING RETURNING id`,
      [id, transactionHash, nonce, action, target, leaseMs],
    );
    return inserted.length === 1;
  }

  /** Takes the id, unless a release has it, and says how it now stands. */
  async fence(id: string, transactionHash: string): Promise<Entry> {
    await this.query(
      "INSERT INTO counterfoil_received (id, transaction_hash) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING id",
      [id, transactionHash],
    );
    return (await this.find(id)) as Entry;
  }

  async find(id: string): Promise<Entry | undefined> {
    const [row] = await this.query<Row>(
      `SELECT transaction_hash, nonce, action, target, report,
              CAST(leased_until_ms > ${this.database.nowMs} AS INTEGER) AS leased
       FROM counterfoil_received WHERE id = $1`,
      [id],
    );
    if (!row) return undefined;
    const { transaction_hash: transactionHash, nonce, action, target, leased, report } = row;
    const known = { transactionHash, report: report ? JSON.parse(report) : undefined };
    if (nonce === null) return { ...known, fenced: true };
    return { ...known, fenced: false, action, target, leased: leased === 1 };
  }

  /** Makes the lease end `leaseMs` from now. Zero ends it for good, so that a renewal still under way cannot revive it. */
  async lease(id: string, leaseMs: number): Promise<void> {
    await this.query(
      `UPDATE counterfoil_received SET leased_until_ms = CASE WHEN $2 = 0 THEN 0 ELSE ${this.database.nowMs} + $2 END
       WHERE id = $1 AND leased_until_ms > 0 RETURNING id`,
      [id, leaseMs],
    );
  }

  /**
   * Ends the lease and returns the report that stands. Anything replaces `PENDING`, and `EXECUTED` replaces
   * any other, since work that happened is never denied.
   */
  async settle(id: string, report: Report): Promise<Report> {
    const updated = await this.query(
      `UPDATE counterfoil_received SET status = $2, report = $3, leased_until_ms = 0
       WHERE id = $1 AND (status IS NULL OR status = 'PENDING' OR ($2 = 'EXECUTED' AND status <> 'EXECUTED'))
       RETURNING id`,
      [id, report.status, JSON.stringify(report)],
    );
    if (updated.length === 1) return report;
    return (await this.find(id))?.report ?? report;
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private query<Result>(sql: string, values: (string | number)[]): Promise<Result[]> {
    return this.database.query<Result>(sql, values).catch((cause) => {
      throw new Refusal("STORE_UNAVAILABLE", cause);
    });
  }
}
