"""Proofs about an RFC 6962 tree, checked as in RFC 9162, section 2.1."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

HASH_BYTES = 32


@dataclass(frozen=True)
class Tree:
    size: int
    root: bytes


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\x00" + leaf).digest()


def verify_inclusion(tree: Tree, index: int, hashed_leaf: bytes, proof: Sequence[bytes]) -> bool:
    """Whether the proof leads from the leaf at `index` to the root, with no hash left over."""
    if not 0 <= index < tree.size or not _are_hashes([hashed_leaf, *proof]):
        return False
    sides = list(_siblings_on_left(index, tree.size - 1))
    if len(sides) != len(proof):
        return False
    root = hashed_leaf
    for on_left, sibling in zip(sides, proof, strict=True):
        root = _node_hash(sibling, root) if on_left else _node_hash(root, sibling)
    return root == tree.root


def verify_consistency(older: Tree, newer: Tree, proof: Sequence[bytes]) -> bool:
    """Whether the newer tree only adds to the older one."""
    if not 0 < older.size <= newer.size:
        return False
    if older.size == newer.size:
        return not proof and older.root == newer.root

    # The path starts at the older tree's last complete subtree. If that is all of it, the proof leaves it out.
    height = (older.size & -older.size).bit_length() - 1
    node = (older.size - 1) >> height
    path = list(proof) if node else [older.root, *proof]
    sides = list(_siblings_on_left(node, (newer.size - 1) >> height))
    if len(path) != len(sides) + 1 or not _are_hashes(path):
        return False
    older_root = newer_root = path[0]
    for on_left, sibling in zip(sides, path[1:], strict=True):
        if on_left:
            older_root, newer_root = _node_hash(sibling, older_root), _node_hash(sibling, newer_root)
        else:
            newer_root = _node_hash(newer_root, sibling)
    return older_root == older.root and newer_root == newer.root


def _siblings_on_left(node: int, last_node: int) -> Iterator[bool]:
    """For each sibling on the way up, whether it is on the left. The last node of a level may have none."""
    while last_node:
        if node % 2 or node < last_node:
            yield node % 2 == 1
        node, last_node = node // 2, last_node // 2


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


def _are_hashes(values: Sequence[bytes]) -> bool:
    return all(len(value) == HASH_BYTES for value in values)
