"""Verifies documents and receipts. These functions never raise on bad evidence, and never read the clock."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from ._canonical import hash_of
from ._checkpoint import parse_checkpoint, verify_checkpoint
from ._format import EvidenceError, as_object, decode_base64, encode_base64, ensure, ensure_only, is_number
from ._json import parse_strict_json
from ._keys import PublicKeys, ensure_signed_by
from ._merkle import leaf_hash, verify_inclusion
from ._unseal import Unsealed, hash_member_of, unseal

_MAX_PROOF_HASHES = 53
_Aspect = Literal["hash", "signature"]


@dataclass(frozen=True)
class Verification:
    """True in an `if` only when it is valid."""

    valid: bool
    kind: str | None
    """None if it could not be read as any kind."""
    hash_valid: bool
    """Every hash in it is the hash of what it stands for."""
    signature_valid: bool
    """Every signature in it was made by a given key, over the content as it stands."""
    algorithms_checked: list[str]
    errors: list[str]

    @property
    def legacy_signature_valid(self) -> bool:
        """Parmana's name for `signature_valid`."""
        return self.signature_valid

    def __bool__(self) -> bool:
        return self.valid


def verify_document(document: object, public_keys: PublicKeys) -> Verification:
    """Verifies any signed document or receipt with the given public keys alone."""
    return _run(public_keys, lambda verifier: verifier.anything(document))


def verify_json(source: str | bytes, public_keys: PublicKeys) -> Verification:
    """The same for the bytes of a file. Prefer it: once parsed, a repeated member cannot be seen."""
    return _run(public_keys, lambda verifier: verifier.anything(parse_strict_json(source)))


def verify_execution_intent_offline(intent: object, public_keys: PublicKeys) -> Verification:
    """As `verify_document`, but only an intent passes."""
    return _run(public_keys, lambda verifier: verifier.document(intent, "intent").kind)


class _Verifier:
    """Collects what does not hold, and raises on what cannot be read."""

    def __init__(self, keys: PublicKeys) -> None:
        self._keys = keys
        self.failed: set[_Aspect] = set()
        self.errors: list[str] = []

    def anything(self, value: object) -> str:
        if isinstance(value, Mapping) and "leaf" in value and "signature" not in value:
            self._receipt(value)
            return "receipt"
        return self.document(value).kind

    def document(self, document: object, expected_kind: str | None = None) -> Unsealed:
        parts = unseal(document)
        kind = parts.kind
        ensure(expected_kind in (None, kind), f"it is of kind {kind}, where {expected_kind} was expected")
        with self._checking("hash", kind):
            ensure(parts.states_its_hash, f"{hash_member_of(kind)} is not the hash of the content")
        with self._checking("signature", kind):
            ensure_signed_by(self._keys, parts.key_id, parts.signed_bytes, parts.signature)
        if kind == "trust-record":
            authorization = self.document(parts.content.get("authorization"), "authorization")
            with self._checking("hash", kind):
                _ensure_bound(parts.content, authorization.content)
        return parts

    def _receipt(self, receipt: Mapping[str, Any]) -> None:
        with self._checking("hash", "receipt"):
            _ensure_included(receipt)
        with self._checking("signature", "receipt"):
            verify_checkpoint(receipt.get("checkpoint", ""), self._keys)
        if "trustRecord" in receipt:
            record = self.document(receipt["trustRecord"], "trust-record")
            with self._checking("hash", "receipt"):
                leaf = encode_base64(f"{record.kind}\n{record.hash}".encode())
                ensure(receipt["leaf"] == leaf, "the leaf is not that of the Trust Record")

    @contextmanager
    def _checking(self, aspect: _Aspect, subject: str) -> Iterator[None]:
        try:
            yield
        except EvidenceError as error:
            self.failed.add(aspect)
            self.errors.append(f"{subject}: {error}")


def _run(keys: PublicKeys, verify_with: Callable[[_Verifier], str]) -> Verification:
    verifier = _Verifier(keys)
    try:
        kind = verify_with(verifier)
    except EvidenceError as error:
        return Verification(
            valid=False, kind=None, hash_valid=False, signature_valid=False, algorithms_checked=[], errors=[str(error)]
        )
    return Verification(
        valid=not verifier.errors,
        kind=kind,
        hash_valid="hash" not in verifier.failed,
        signature_valid="signature" not in verifier.failed,
        algorithms_checked=["ed25519"],
        errors=verifier.errors,
    )


def _ensure_bound(record: Mapping[str, Any], payload: Mapping[str, Any]) -> None:
    """The authorization was issued for the record's transaction and decision."""
    transaction = as_object(record.get("transaction"), "the record has no transaction")
    decision = as_object(record.get("decision"), "the record has no decision")
    expected = {
        "businessTransactionId": transaction.get("businessTransactionId"),
        "businessTransactionHash": hash_of(transaction),
        "decisionId": hash_of(decision),
        "signalsHash": hash_of(as_object(decision.get("signals"), "the decision has no signals")),
        "policyName": decision.get("policyName"),
        "policyVersion": decision.get("policyVersion"),
        "policyContentHash": decision.get("policyContentHash"),
        "submittedBy": as_object(decision.get("caller"), "the decision has no caller").get("id"),
        "grantedCapability": transaction.get("action"),
    }
    for member, value in expected.items():
        ensure(
            payload.get(member) == value,
            f"the authorization's {member} does not match the transaction and the decision",
        )
    ensure(
        record.get("businessTransactionId") == expected["businessTransactionId"],
        "the record holds another id's transaction",
    )


def _ensure_included(receipt: Mapping[str, Any]) -> None:
    """The proof leads from the leaf to the checkpoint's root. Checks no signature."""
    ensure_only(receipt, ("leaf", "index", "proof", "checkpoint", "trustRecord"), "the receipt")
    index, encoded_proof = receipt.get("index", ""), receipt.get("proof")
    ensure(is_number(index) and index % 1 == 0, "the receipt's index is not a whole number")
    if not isinstance(encoded_proof, list) or len(encoded_proof) > _MAX_PROOF_HASHES:
        raise EvidenceError(f"the receipt's proof is not a list of at most {_MAX_PROOF_HASHES} hashes")
    checkpoint = parse_checkpoint(receipt.get("checkpoint", ""))
    leaf = decode_base64(receipt["leaf"], "the receipt's leaf")
    proof = [decode_base64(node, "a hash of the receipt's proof") for node in encoded_proof]
    ensure(
        verify_inclusion(checkpoint, int(index), leaf_hash(leaf), proof),
        "the proof does not lead from the leaf to the checkpoint's root",
    )
