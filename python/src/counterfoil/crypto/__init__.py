"""Offline verification of signed documents and receipts, with public keys alone."""

from ._canonical import canonical, hash_of
from ._checkpoint import Checkpoint, verify_checkpoint
from ._format import EvidenceError
from ._keys import PublicKeys
from ._merkle import Tree, verify_consistency, verify_inclusion
from ._verify import Verification, verify_document, verify_execution_intent_offline, verify_json

__all__ = [
    "Checkpoint",
    "EvidenceError",
    "PublicKeys",
    "Tree",
    "Verification",
    "canonical",
    "hash_of",
    "verify_checkpoint",
    "verify_consistency",
    "verify_document",
    "verify_execution_intent_offline",
    "verify_inclusion",
    "verify_json",
]
