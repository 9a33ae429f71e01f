/** One pass over an export. `run` reads as the list of what an audit checks. */
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { ensure, quoted } from "../evidence/format.js";
import type { Keys } from "../evidence/keys.js";
import { Frontier, leafBytes, leafHash } from "../evidence/merkle.js";
import type { OnProgress } from "./export.js";
import {
  AuditFailure,
  at,
  CHECKPOINT_FILE,
  type CheckpointFile,
  documentFiles,
  type Place,
  readCheckpoint,
  readChunks,
  splitLines,
} from "./files.js";
import { Governance } from "./governance.js";
import { Histories } from "./histories.js";
import { type Inspected, Inspector } from "./inspector.js";
import { Keyring } from "./keyring.js";
import { type Findings, summarize } from "./report.js";
import type { Scratch } from "./scratch.js";
import { inspectAhead } from "./threads.js";

export interface AuditOptions {
  dir: string;
  keys: Keys;
  /** A file with an earlier checkpoint, which the export must extend. */
  since?: string;
  /** A file to write one row for each transaction into, if the audit passes. */
  csv?: string;
  /** Without `since`: a size at which to note the log's root. */
  rootAtSize?: number;
  onProgress?: OnProgress;
}

export interface Examination {
  /** At `rootAtSize`, if the export is that long. */
  notedRoot?: Buffer;
  findings: Findings;
  callerChanges: Governance["callerChanges"];
}

/** Less than this is done before a thread has started. */
const BYTES_WORTH_THREADS = 2 * 1024 * 1024;
/** Beyond this the main thread cannot keep up, and each one costs memory. */
const MAX_THREADS = 4;
const CHECKPOINT_LINES = { origin: 1, size: 2, root: 3, signature: 5 };

/** Throws `AuditFailure` at the first thing that does not hold. With `describes`, `scratch` keeps each one's content. */
export async function examine(options: AuditOptions, scratch: Scratch, describes: boolean): Promise<Examination> {
  const inspector = new Inspector(describes);
  const keyring = new Keyring(options.keys, inspector);
  const checkpoint = await readCheckpoint(join(options.dir, CHECKPOINT_FILE));
  const since = options.since === undefined ? undefined : await readCheckpoint(options.since);
  return new Auditor(inspector, keyring, scratch, checkpoint, since).run(options);
}

class Auditor {
  readonly #inspector: Inspector;
  readonly #keyring: Keyring;
  readonly #scratch: Scratch;
  readonly #checkpoint: CheckpointFile;
  readonly #since: CheckpointFile | undefined;
  readonly #governance: Governance;
  readonly #histories: Histories;
  readonly #tree = new Frontier();
  #sizeToNote: number | undefined;
  #notedRoot: Buffer | undefined;

  constructor(
    inspector: Inspector,
    keyring: Keyring,
    scratch: Scratch,
    checkpoint: CheckpointFile,
    since?: CheckpointFile,
  ) {
    this.#inspector = inspector;
    this.#keyring = keyring;
    this.#scratch = scratch;
    this.#checkpoint = checkpoint;
    this.#since = since;
    this.#governance = new Governance(checkpoint.origin, inspector);
    this.#histories = new Histories(scratch, keyring, this.#governance);
  }

  async run({ dir, onProgress, rootAtSize }: AuditOptions): Promise<Examination> {
    this.#sizeToNote = this.#since?.size ?? rootAtSize;
    this.#noteRoot();
    const end = await this.#readDocuments(dir, onProgress);
    this.#checkCheckpoint(end);
    this.#histories.finish();
    if (this.#since) this.#checkExtends(this.#since);
    const findings = summarize(this.#checkpoint, this.#since, this.#keyring, this.#governance, this.#scratch);
    return { notedRoot: this.#notedRoot, findings, callerChanges: this.#governance.callerChanges };
  }

  /** Returns the place after the last line. */
  async #readDocuments(dir: string, onProgress?: OnProgress): Promise<Place> {
    const { files, bytes } = await documentFiles(dir);
    const threads = bytes < BYTES_WORTH_THREADS ? 0 : Math.min(availableParallelism(), MAX_THREADS);
    let next: Place = { file: files[0] ?? dir, line: 1 };
    for await (const chunk of inspectAhead(readChunks(files), this.#inspector, threads)) {
      if (chunk.file !== next.file) next = { file: chunk.file, line: 1 };
      let offset = 0;
      for (const line of splitLines(chunk.bytes)) {
        const place = next;
        at(place, () => this.#follow(chunk.inspected[offset++] ?? this.#inspector.inspect(line), place));
        next = { file: place.file, line: place.line + 1 };
      }
      onProgress?.(this.#tree.size, this.#checkpoint.size);
    }
    return next;
  }

  #follow(line: Inspected | undefined, place: Place): void {
    if (!line) return;
    const { index, kind, hash } = line;
    const due = this.#tree.size;
    if (index !== due) {
      throw new AuditFailure(
        place,
        `document ${index} stands where ${due} is due: a line is missing, repeated or moved`,
      );
    }
    ensure(index < this.#checkpoint.size, "the line lies beyond the checkpoint, so nothing vouches for it");

    if ("step" in line) this.#histories.follow(kind, hash, line.step, place);
    else if ("absent" in line) this.#histories.followAbsent(line.absent, kind, hash, place);
    else {
      this.#keyring.admit(line.governance);
      this.#governance.follow(line.governance);
    }
    this.#tree.append(leafHash(leafBytes(kind, hash)));
    this.#noteRoot();
  }

  #noteRoot(): void {
    if (this.#tree.size === this.#sizeToNote) this.#notedRoot = this.#tree.root();
  }

  #checkCheckpoint(end: Place): void {
    const { file, size, root } = this.#checkpoint;
    const read = this.#tree.size;
    at(end, () => ensure(read === size, `the export ends after ${read} documents, but its checkpoint covers ${size}`));
    at({ file, line: CHECKPOINT_LINES.signature }, () => this.#keyring.ensureSignedByCurrentKey(this.#checkpoint));
    at({ file, line: CHECKPOINT_LINES.root }, () =>
      ensure(this.#tree.root().equals(root), "the documents do not lead to this root: some were moved or replaced"),
    );
  }

  #checkExtends(since: CheckpointFile): void {
    const { file, origin, size, root } = since;
    const restored = this.#governance.restorations.at(-1);
    const hint = restored ? ` (the log records a restore from backup at ${quoted(restored.createdAt)})` : "";
    at({ file, line: CHECKPOINT_LINES.origin }, () =>
      ensure(origin === this.#checkpoint.origin, `the earlier checkpoint is of another log, ${quoted(origin)}`),
    );
    at({ file, line: CHECKPOINT_LINES.size }, () =>
      ensure(
        size <= this.#tree.size,
        `the log once had ${size} documents, and the export has ${this.#tree.size}${hint}`,
      ),
    );
    at({ file, line: CHECKPOINT_LINES.signature }, () => this.#keyring.ensureSignedByAnyKey(since));
    at({ file, line: CHECKPOINT_LINES.root }, () =>
      ensure(this.#notedRoot?.equals(root), `the first ${size} documents were rewritten since this checkpoint${hint}`),
    );
  }
}
