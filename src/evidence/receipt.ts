import { parseCheckpoint } from "./checkpoint.js";
import { decodeBase64, ensure, ensureOnly } from "./format.js";
import { leafHash, verifyInclusion } from "./merkle.js";
import type { TrustRecord } from "./seal.js";

/** Proves that a document is in the log. It says nothing of a transaction's present status. */
export interface Receipt {
  /** The leaf's bytes, in base64. */
  leaf: string;
  index: number;
  /** The hashes of the inclusion proof, in base64, from the leaf upward. */
  proof: string[];
  /** A signed note. */
  checkpoint: string;
  trustRecord?: TrustRecord;
}

const MAX_PROOF_HASHES = 53;

/** Throws unless the proof leads from the leaf to the checkpoint's root. Checks no signature. */
export function ensureIncluded(receipt: Receipt): void {
  ensureOnly(receipt, ["leaf", "index", "proof", "checkpoint", "trustRecord"], "the receipt");
  ensure(typeof receipt.checkpoint === "string", "the receipt has no checkpoint");
  ensure(
    Array.isArray(receipt.proof) && receipt.proof.length <= MAX_PROOF_HASHES,
    `the receipt's proof is not a list of at most ${MAX_PROOF_HASHES} hashes`,
  );
  const checkpoint = parseCheckpoint(receipt.checkpoint);
  const leaf = decodeBase64(receipt.leaf, "the receipt's leaf");
  const proof = receipt.proof.map((node) => decodeBase64(node, "a hash of the receipt's proof"));
  ensure(
    verifyInclusion(checkpoint, receipt.index, leafHash(leaf), proof),
    "the proof does not lead from the leaf to the checkpoint's root",
  );
}
