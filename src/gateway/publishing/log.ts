/** The append-only log: a Merkle tree over every signed document, built just behind the requests. */
import { GatewayError } from "../../api/errors.js";
import { checkpointText, signedNote } from "../../evidence/checkpoint.js";
import {
  consistencyRanges,
  Frontier,
  foldSubtrees,
  HASH_BYTES,
  inclusionRanges,
  leafBytes,
  leafHash,
  type Range,
  subtreesOf,
} from "../../evidence/merkle.js";
import type { Receipt } from "../../evidence/receipt.js";
import type { TrustRecord } from "../../evidence/seal.js";
import { verifyDocument } from "../../evidence/verify.js";
import type { Context } from "../context.js";
import { Conflict, type StoredCheckpoint } from "../ports/store.js";
import { shared } from "../timing/batcher.js";
import { messagesFor } from "./webhooks.js";

const LEAVES_AT_ONCE = 2_048;

export class EvidenceLog {
  readonly #context: Context;
  /** Brings in every document that was committed before the call, and returns a checkpoint that covers them. */
  readonly advance: () => Promise<StoredCheckpoint>;

  constructor(context: Context) {
    this.#context = context;
    this.advance = shared(context.clock, () => this.#advance());
  }

  /** The freshest checkpoint that can be had: while the signer is down, the last one that it signed. */
  async latestCheckpoint(): Promise<string> {
    const checkpoint = await this.advance().catch(async (error) => {
      return (await this.#context.store.log.head()).checkpoint ?? Promise.reject(error);
    });
    return checkpoint.note;
  }

  async receipt(seq: number, trustRecord: TrustRecord): Promise<Receipt> {
    const { store, governance } = this.#context;
    const { size, note } = await this.advance();
    const keys = Object.fromEntries([...governance.state.keys].map(([keyId, { pem }]) => [keyId, pem]));
    const { valid, errors } = verifyDocument(trustRecord, keys);
    const index = await store.log.indexOfRecord(seq);
    if (!valid || index === undefined) {
      const cause = new Error(errors.join("; ") || "it is not in the log");
      throw new GatewayError("INTERNAL_ERROR", "The stored record does not verify, so it gets no receipt.", { cause });
    }
    const proof = await this.rootsOf(inclusionRanges(index, size));
    return {
      leaf: leafBytes("trust-record", trustRecord.trustRecordHash).toString("base64"),
      index,
      proof: proof.map((hash) => hash.toString("base64")),
      checkpoint: note,
      trustRecord,
    };
  }

  /** Proves that the log of `to` leaves only adds to the log of `from`. */
  async consistencyProof(from: number, to: number): Promise<string[]> {
    const { size } = await this.#context.store.log.head();
    if (!(from >= 1 && from <= to && to <= size)) {
      throw new GatewayError("INVALID_REQUEST", `from and to must be sizes in order, between 1 and ${size}.`);
    }
    return (await this.rootsOf(consistencyRanges(from, to))).map((hash) => hash.toString("base64"));
  }

  async rootsOf(ranges: Range[]): Promise<Buffer[]> {
    const nodes = await this.#nodesFor(ranges);
    return ranges.map((range) => foldSubtrees(subtreeHashes(nodes, range)));
  }

  #nodesFor(ranges: Range[]): Promise<Map<number, Buffer>> {
    return this.#context.store.log.nodes(
      ranges.flatMap((range) => subtreesOf(...range)).map(({ lastLeaf }) => lastLeaf),
    );
  }

  /** True if there may be more. */
  async #appendBacklog(): Promise<boolean> {
    const { log } = this.#context.store;
    const backlog = await log.backlog(LEAVES_AT_ONCE);
    if (backlog.isEmpty) return false;
    const soFar: Range = [0, backlog.size];
    const frontier = new Frontier(backlog.size, subtreeHashes(await this.#nodesFor([soFar]), soFar));
    const nodes = backlog.leaves.map(({ kind, hash }) =>
      Buffer.concat(frontier.append(leafHash(leafBytes(kind, hash)))),
    );
    try {
      await log.append(backlog, nodes);
      return backlog.leaves.length >= LEAVES_AT_ONCE;
    } catch (error) {
      if (error instanceof Conflict) return true;
      throw error;
    }
  }

  async #advance(): Promise<StoredCheckpoint> {
    const context = this.#context;
    const { store, governance, notary, origin } = context;
    const key = notary.keyFor();
    while (await this.#appendBacklog());
    const { size, checkpoint } = await store.log.head();
    if (checkpoint && checkpoint.size >= size) return checkpoint;

    // A tree is signed by the latest key in it, which is this one only if no rotation came in between.
    const [nodes] = await Promise.all([this.#nodesFor([[0, size]]), governance.refresh()]);
    if (notary.keyFor().keyId !== key.keyId) return this.#advance();
    const text = checkpointText({ origin, size, root: foldSubtrees(subtreeHashes(nodes, [0, size])) });
    const note = signedNote(text, origin, key.pem, await notary.signBytes(Buffer.from(text), key));
    const webhooks = messagesFor(context, "checkpoint.signed", { size, checkpoint: note }, context.time.now());
    try {
      await store.log.saveCheckpoint({ size, note }, nodes.get(size - 1) as Buffer, webhooks);
      return { size, note };
    } catch (error) {
      // A backup was restored while we signed.
      if (error instanceof Conflict) return this.#advance();
      throw error;
    }
  }
}

/** The hashes of the complete subtrees that make up a range, from the `nodes` of their last leaves. */
function subtreeHashes(nodes: Map<number, Buffer>, range: Range): Buffer[] {
  return subtreesOf(...range).map(({ level, lastLeaf }) => {
    const hashes = nodes.get(lastLeaf);
    if (!hashes) {
      const cause = new Error(`leaf ${lastLeaf} is missing from the log`);
      throw new GatewayError("INTERNAL_ERROR", "The stored log is damaged.", { cause });
    }
    return hashes.subarray(level * HASH_BYTES, (level + 1) * HASH_BYTES);
  });
}
