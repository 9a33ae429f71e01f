import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  consistencyRanges,
  Frontier,
  foldSubtrees,
  inclusionRanges,
  leafHash,
  subtreesOf,
  verifyConsistency,
  verifyInclusion,
} from "../../src/evidence/merkle.js";
import { needs, vectorsFolder } from "../support/needs.js";
import { rootOf } from "./forge.js";

describe.runIf(needs("RFC 6962 cases", "the outside vectors", vectorsFolder))("RFC 6962 cases", () => {
  const read = (name) => readFileSync(join(vectorsFolder, "rfc6962-merkle", name), "utf8");
  const casesIn = (name) => read(name).trim().split("\n").map(JSON.parse);
  const bytes = (text) => Buffer.from(text ?? "", "base64");

  it("inclusion", () => {
    const cases = casesIn("inclusion.jsonl");
    expect(cases).toHaveLength(98);
    for (const { file, leafIdx, treeSize, root, leafHash, proof, wantErr } of cases) {
      const tree = { size: treeSize, root: bytes(root) };
      expect(verifyInclusion(tree, leafIdx, bytes(leafHash), (proof ?? []).map(bytes)), file).toBe(!wantErr);
    }
  });

  it("consistency", () => {
    const cases = casesIn("consistency.jsonl");
    expect(cases).toHaveLength(98);
    for (const { file, size1, size2, root1, root2, proof, wantErr } of cases) {
      const older = { size: size1, root: bytes(root1) };
      const newer = { size: size2, root: bytes(root2) };
      expect(verifyConsistency(older, newer, (proof ?? []).map(bytes)), file).toBe(!wantErr);
    }
  });

  it("roots", () => {
    const { leafInputsHex, rootHashesHexBySize } = JSON.parse(read("tree-roots.json"));
    const hashes = leafInputsHex.map((hex) => leafHash(Buffer.from(hex, "hex")));
    const roots = Array.from({ length: 9 }, (_, size) => rootOf(hashes.slice(0, size)).toString("hex"));
    expect(roots).toEqual(rootHashesHexBySize);
  });
});

describe("a log that stores what each append returns", () => {
  const leaves = Array.from({ length: 300 }, (_, index) => leafHash(Buffer.from(String(index))));
  const frontier = new Frontier();
  const stored = leaves.map((leaf) => frontier.append(leaf));
  const hashesOf = (start, end) => subtreesOf(start, end).map(({ level, lastLeaf }) => stored[lastLeaf][level]);
  const proofOf = (ranges) => ranges.map((range) => foldSubtrees(hashesOf(...range)));
  const treeOf = (size) => ({ size, root: definedRoot(leaves.slice(0, size)) });
  const ascendingPair = fc
    .tuple(fc.integer({ min: 1, max: 300 }), fc.integer({ min: 1, max: 300 }))
    .map((pair) => pair.sort((a, b) => a - b));
  const check = (predicate) => fc.assert(fc.property(ascendingPair, predicate), { seed: 1, numRuns: 200 });

  it("resumes at any size and reaches the defined root", () =>
    check(([from, size]) => {
      const resumed = new Frontier(from, hashesOf(0, from));
      for (const leaf of leaves.slice(from, size)) resumed.append(leaf);
      expect({ size: resumed.size, root: resumed.root() }).toEqual(treeOf(size));
    }));

  it("proves every inclusion, and no damaged proof passes", () =>
    check(([position, size]) => {
      const [index, tree] = [position - 1, treeOf(size)];
      const proof = proofOf(inclusionRanges(index, size));
      expect(verifyInclusion(tree, index, leaves[index], proof)).toBe(true);
      expect(verifyInclusion(tree, index + 1, leaves[index], proof)).toBe(false);
      for (const bad of damaged(proof)) expect(verifyInclusion(tree, index, leaves[index], bad)).toBe(false);
    }));

  it("proves every extension, and no damaged proof passes", () =>
    check(([oldSize, size]) => {
      const [older, newer] = [treeOf(oldSize), treeOf(size)];
      const proof = proofOf(consistencyRanges(oldSize, size));
      expect(verifyConsistency(older, newer, proof)).toBe(true);
      expect(verifyConsistency({ ...older, root: leafHash(older.root) }, newer, proof)).toBe(false);
      for (const bad of damaged(proof)) expect(verifyConsistency(older, newer, bad)).toBe(false);
    }));
});

it("counts beyond 32 bits", () => {
  const size = 2 ** 40 + 1;
  expect(subtreesOf(0, size)).toEqual([
    { level: 40, lastLeaf: size - 2 },
    { level: 0, lastLeaf: size - 1 },
  ]);
  expect(inclusionRanges(size - 1, size)).toEqual([[0, size - 1]]);
  expect(inclusionRanges(0, size)).toHaveLength(41);
});

it("refuses sizes that make no sense", () => {
  expect(() => new Frontier(3, [])).toThrow("has 2 complete subtrees");
  expect(() => inclusionRanges(4, 4)).toThrow("no leaf 4");
  expect(() => consistencyRanges(5, 4)).toThrow("cannot extend");
});

/** RFC 6962, section 2.1, as it is written. */
function definedRoot(hashes) {
  if (hashes.length === 1) return hashes[0];
  const split = 2 ** Math.ceil(Math.log2(hashes.length) - 1);
  const [left, right] = [hashes.slice(0, split), hashes.slice(split)].map(definedRoot);
  return createHash("sha256").update(Buffer.of(1)).update(left).update(right).digest();
}

function damaged(proof) {
  const changed = proof.map((node, step) => proof.with(step, leafHash(node)));
  const shortened = proof.map((_, step) => proof.toSpliced(step, 1));
  return [...changed, ...shortened, [...proof, Buffer.alloc(32)]];
}
