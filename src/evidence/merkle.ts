/** The RFC 6962 tree. Sizes may pass 2^32, so nothing here uses bitwise operators. */
import { hash } from "node:crypto";

export const HASH_BYTES = 32;
const LEAF_PREFIX = Buffer.of(0);
const NODE_PREFIX = Buffer.of(1);

/** The complete subtree of 2^level leaves that ends at `lastLeaf`. */
export interface Subtree {
  level: number;
  lastLeaf: number;
}

/** The leaves from `start` up to, and without, `end`. */
export type Range = [start: number, end: number];

export interface Tree {
  size: number;
  root: Buffer;
}

/** A leaf holds no content, so erasing a document breaks no proof. */
export function leafBytes(kind: string, documentHash: string): Buffer {
  return Buffer.from(`${kind}\n${documentHash}`);
}

/** By way of text, the digest lands in Node's pool. A buffer with memory of its own costs more than the hashing. */
function digest(...parts: Uint8Array[]): Buffer {
  return Buffer.from(hash("sha256", Buffer.concat(parts), "binary"), "binary");
}

export function leafHash(bytes: Uint8Array): Buffer {
  return digest(LEAF_PREFIX, bytes);
}

function nodeHash(left: Buffer, right: Buffer): Buffer {
  return digest(NODE_PREFIX, left, right);
}

/** The complete subtrees, left to right, that make up a whole tree or one range of a proof. */
export function subtreesOf(start: number, end: number): Subtree[] {
  const subtrees: Subtree[] = [];
  for (let next = start; next < end;) {
    let level = 0;
    while (next + 2 ** (level + 1) <= end && next % 2 ** (level + 1) === 0) level++;
    next += 2 ** level;
    subtrees.push({ level, lastLeaf: next - 1 });
  }
  return subtrees;
}

/** The root over the hashes of `subtreesOf`. */
export function foldSubtrees(hashes: Buffer[]): Buffer {
  if (hashes.length === 0) return digest();
  return hashes.reduceRight((right, left) => nodeHash(left, right));
}

/** The right edge of a tree: enough to extend it and to give its root, in logarithmic space. */
export class Frontier {
  size: number;
  readonly #hashes: Buffer[];

  /** `subtreeHashes` are those of `subtreesOf(0, size)`. */
  constructor(size = 0, subtreeHashes: Buffer[] = []) {
    const needed = subtreesOf(0, size).length;
    if (subtreeHashes.length !== needed) {
      throw new RangeError(`a tree of ${size} leaves has ${needed} complete subtrees, not ${subtreeHashes.length}`);
    }
    this.size = size;
    this.#hashes = [...subtreeHashes];
  }

  /** Returns the leaf's hash, then the hash of each subtree that it completes, from level 1 upward. */
  append(hashOfLeaf: Buffer): Buffer[] {
    const completed = [hashOfLeaf];
    let top = hashOfLeaf;
    for (let before = this.size; before % 2 === 1; before = (before - 1) / 2) {
      top = nodeHash(this.#hashes.pop() as Buffer, top);
      completed.push(top);
    }
    this.#hashes.push(top);
    this.size++;
    return completed;
  }

  root(): Buffer {
    return foldSubtrees(this.#hashes);
  }
}

/** The ranges whose roots prove that leaf `index` is in a tree, from the leaf upward. */
export function inclusionRanges(index: number, size: number): Range[] {
  if (!isWithin(index, 0, size - 1)) throw new RangeError(`a tree of ${size} leaves has no leaf ${index}`);
  return descend(size, index, ([start, end]) => end - start === 1).siblings;
}

/** The ranges whose roots prove that a tree extends an older one, in the proof's order. */
export function consistencyRanges(oldSize: number, size: number): Range[] {
  if (!isWithin(oldSize, 0, size)) throw new RangeError(`a tree of ${size} leaves cannot extend one of ${oldSize}`);
  if (oldSize === 0) return [];
  const { reached, siblings } = descend(size, oldSize - 1, ([, end]) => end === oldSize);
  // A range that starts at 0 is the old tree itself, whose root the verifier has.
  return reached[0] === 0 ? siblings : [reached, ...siblings];
}

export function verifyInclusion(tree: Tree, index: number, hashOfLeaf: Buffer, proof: Buffer[]): boolean {
  if (!isWithin(index, 0, tree.size - 1) || hashOfLeaf.length !== HASH_BYTES) return false;
  const ranges = inclusionRanges(index, tree.size);
  if (!fits(proof, ranges)) return false;
  const root = proof.reduce(
    (below, sibling, step) =>
      (ranges[step] as Range)[0] > index ? nodeHash(below, sibling) : nodeHash(sibling, below),
    hashOfLeaf,
  );
  return root.equals(tree.root);
}

/** A proof from an empty tree says nothing, and is rejected. */
export function verifyConsistency(older: Tree, newer: Tree, proof: Buffer[]): boolean {
  if (!isWithin(older.size, 1, newer.size)) return false;
  const ranges = consistencyRanges(older.size, newer.size);
  if (!fits(proof, ranges)) return false;

  let oldRoot = older.root;
  let newRoot = older.root;
  proof.forEach((node, step) => {
    const [start, end] = ranges[step] as Range;
    if (end === older.size) oldRoot = newRoot = node;
    else if (start >= older.size) newRoot = nodeHash(newRoot, node);
    else [oldRoot, newRoot] = [nodeHash(node, oldRoot), nodeHash(node, newRoot)];
  });
  return oldRoot.equals(older.root) && newRoot.equals(newer.root);
}

/** Walks from the root toward a leaf, and returns the siblings that it passed, lowest first. */
function descend(size: number, leaf: number, stop: (range: Range) => boolean): { reached: Range; siblings: Range[] } {
  const siblings: Range[] = [];
  let reached: Range = [0, size];
  while (!stop(reached)) {
    const [start, end]: Range = reached;
    let width = 1;
    while (width * 2 < end - start) width *= 2;
    const middle: number = start + width;
    siblings.unshift(leaf < middle ? [middle, end] : [start, middle]);
    reached = leaf < middle ? [start, middle] : [middle, end];
  }
  return { reached, siblings };
}

function isWithin(value: number, least: number, most: number): boolean {
  return Number.isSafeInteger(value) && Number.isSafeInteger(most) && least <= value && value <= most;
}

function fits(proof: Buffer[], ranges: Range[]): boolean {
  return proof.length === ranges.length && proof.every((node) => node.length === HASH_BYTES);
}
