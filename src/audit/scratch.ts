/** What the audit must remember, kept in a temporary SQLite file so that its memory does not grow with the history. */
import Database from "better-sqlite3";
import type { ExecutionStatus, Submitter } from "../evidence/documents.js";
import { hasOutcome, type Standing } from "../evidence/lifecycle.js";
import type { Wait } from "./approvals.js";
import type { Place } from "./files.js";
import type { Description } from "./steps.js";

/** One transaction so far. */
export interface Trail {
  id: string;
  /** Its rank among transactions, by first document. */
  rank: number;
  standing?: Standing;
  submitter?: Submitter;
  transactionHash?: string;
  wait?: Wait;
  intentHash?: string;
  /** Absent if it is withheld. */
  authorization?: { fingerprint?: string; expiresAt: string };
}

export interface AuditedTransaction extends Description {
  id: string;
  standing: Standing;
  intentHash?: string;
}

/** Most transactions end within a few lines of their start, and so are written once. */
const RECENT_TRAILS = 500;

const SCHEMA = `
  PRAGMA journal_mode = OFF;
  PRAGMA cache_size = -24000;
  CREATE TABLE trails (rank INTEGER PRIMARY KEY, id TEXT UNIQUE, status TEXT, list TEXT, trail TEXT);
  CREATE TABLE descriptions (rank INTEGER PRIMARY KEY, description TEXT, reference TEXT);
  CREATE TABLE erased (leaf TEXT, file TEXT, line INTEGER);
  CREATE INDEX erased_by_leaf ON erased (leaf);
  BEGIN;`;

export class Scratch {
  /** With an empty name, SQLite makes a private file and unlinks it at once. */
  readonly #db = new Database("").exec(SCHEMA);
  readonly #read = this.#db.prepare<[string], string>("SELECT trail FROM trails WHERE id = ?").pluck();
  readonly #write = this.#db.prepare("REPLACE INTO trails VALUES (?, ?, ?, ?, ?)");
  readonly #describe = this.#db.prepare(`INSERT INTO descriptions VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET
    description = coalesce(excluded.description, description), reference = coalesce(excluded.reference, reference)`);
  readonly #noteErased = this.#db.prepare("INSERT INTO erased VALUES (?, ?, ?)");
  readonly #explainErased = this.#db
    .prepare<[string], number>(
      "DELETE FROM erased WHERE rowid = (SELECT min(rowid) FROM erased WHERE leaf = ?) RETURNING rowid",
    )
    .pluck();
  readonly #recent = new Map<string, Trail>();
  #trails = 0;

  /** A new trail for an id not seen before. Changes to it are kept, if they are made before the next call. */
  trailOf(id: string): Trail {
    let trail = this.#recent.get(id);
    if (trail) return trail;
    if (this.#recent.size >= RECENT_TRAILS) this.flush();
    const stored = this.#read.get(id);
    trail = stored ? (JSON.parse(stored) as Trail) : { id, rank: this.#trails++ };
    this.#recent.set(id, trail);
    return trail;
  }

  /** Keeps the latest content and the latest provider's reference, which may come with different documents. */
  describe({ rank }: Trail, { providerReference, ...description }: Description): void {
    this.#describe.run(rank, description.transaction && JSON.stringify(description), JSON.stringify(providerReference));
  }

  noteErased(kind: string, hash: string, { file, line }: Place): void {
    this.#noteErased.run(`${kind} ${hash}`, file, line);
  }

  /** Returns the line's rank among the erased lines not yet explained, from 1. Undefined if it is not one of them. */
  explainErased(kind: string, hash: string): number | undefined {
    return this.#explainErased.get(`${kind} ${hash}`);
  }

  firstUnexplainedErased(): Place | undefined {
    return this.#db.prepare<[], Place>("SELECT file, line FROM erased ORDER BY rowid LIMIT 1").get();
  }

  /** Call it before any of the queries below. */
  flush(): void {
    for (const trail of this.#recent.values()) {
      const { rank, id, standing } = trail;
      this.#write.run(rank, id, standing?.executionStatus, standing && listOf(standing), JSON.stringify(trail));
    }
    this.#recent.clear();
  }

  tallies(): { status: ExecutionStatus; list: List | null; count: number }[] {
    const sql = "SELECT status, list, count(*) AS count FROM trails GROUP BY status, list";
    return this.#db.prepare<[], ReturnType<Scratch["tallies"]>[number]>(sql).all();
  }

  /** In order of first appearance. */
  *transactions(list?: List, limit = -1): Generator<AuditedTransaction> {
    const rows = this.#db.prepare<unknown[], { trail: string; description: string | null; reference: string | null }>(
      `SELECT trail, description, reference FROM trails LEFT JOIN descriptions USING (rank)
       WHERE @list IS NULL OR list = @list ORDER BY rank LIMIT @limit`,
    );
    for (const row of rows.iterate({ list: list ?? null, limit })) {
      const { id, standing, intentHash } = JSON.parse(row.trail);
      const providerReference = row.reference ? JSON.parse(row.reference) : undefined;
      yield { id, standing, intentHash, providerReference, ...JSON.parse(row.description ?? "{}") };
    }
  }

  [Symbol.dispose](): void {
    this.#db.close();
  }
}

/** The lists of a report. */
export type List = "withoutOutcome" | "contradicted" | "erased";

function listOf(standing: Standing): List | undefined {
  if (standing.erased) return "erased";
  if (standing.contradiction) return "contradicted";
  return standing.state !== undefined && !hasOutcome(standing) ? "withoutOutcome" : undefined;
}
