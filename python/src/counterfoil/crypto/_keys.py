"""The public keys that a verifier's user trusts. A key is never taken from the thing being verified."""

from collections.abc import Mapping, Sequence

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from ._format import EvidenceError, ensure, quoted

Pem = str | bytes
PublicKeys = Mapping[str, Pem] | Sequence[Pem] | Pem
"""PEM by key id. A key given without an id stands for whichever id it truly signed under."""


def pem_bytes(pem: Pem) -> bytes:
    return pem.encode() if isinstance(pem, str) else pem


def load_keys(keys: PublicKeys, key_id: str | None = None) -> list[Ed25519PublicKey]:
    """Those that may stand for `key_id`, or all of them."""
    if isinstance(keys, Mapping):
        return [_load_key(pem) for given_id, pem in keys.items() if key_id in (None, given_id)]
    return [_load_key(pem) for pem in ([keys] if isinstance(keys, str | bytes) else keys)]


def is_signed_by(key: Ed25519PublicKey, message: bytes, signature: bytes) -> bool:
    try:
        key.verify(signature, message)
    except InvalidSignature:
        return False
    return True


def ensure_signed_by(keys: PublicKeys, key_id: str, message: bytes, signature: bytes) -> None:
    candidates = load_keys(keys, key_id)
    ensure(candidates, f"it is signed by the key {quoted(key_id)}, which was not given")
    ensure(
        any(is_signed_by(key, message, signature) for key in candidates),
        f"the signature does not verify with the key given for {quoted(key_id)}",
    )


def _load_key(pem: Pem) -> Ed25519PublicKey:
    try:
        key = load_pem_public_key(pem_bytes(pem))
    except (TypeError, ValueError, UnsupportedAlgorithm):
        raise EvidenceError("a given key is not a public key in PEM form") from None
    if not isinstance(key, Ed25519PublicKey):
        raise EvidenceError("a given key is not an Ed25519 key")
    return key
