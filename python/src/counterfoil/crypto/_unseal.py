"""Takes an untrusted document apart, leaving no member unaccounted for."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from ._canonical import canonical
from ._format import EvidenceError, as_object, decode_base64, ensure, ensure_only, is_number, quoted

SELF_NAMING_KINDS = (
    *("refusal", "approval-request", "approval", "notice", "resolution", "finding", "acknowledgement", "erasure"),
    *("recovered", "revision", "caller", "proposal", "change-verdict", "key", "pause", "restoration"),
)
_HASH_MEMBERS = {"intent": "intentHash", "trust-record": "trustRecordHash"}
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?Z", re.ASCII)
_MAX_KEY_ID_BYTES = 256
_SIGNATURE_BYTES = 64


@dataclass(frozen=True)
class Unsealed:
    """`hash` and `signed_bytes` are computed from the content. Nothing has been verified yet."""

    kind: str
    content: Mapping[str, Any]
    hash: str
    signed_bytes: bytes
    key_id: str
    signature: bytes
    states_its_hash: bool


def hash_member_of(kind: str) -> str:
    return _HASH_MEMBERS.get(kind, "hash")


def tagged_message(tag: str, content_hash: str) -> bytes:
    return f"counterfoil/{tag}/v1\n{content_hash}".encode()


def unseal(value: object) -> Unsealed:
    """Raises `EvidenceError` unless the document has the outer form of its kind."""
    document = as_object(value, "a document is a JSON object")
    kind = _kind_of(document)
    if kind == "authorization":
        content, signature = _split_authorization(document)
    else:
        content, signature = _split(document, kind)

    key_id = signature.get("keyId")
    ensure(signature.get("algorithm") == "ed25519", "the signature's algorithm is not ed25519")
    if not isinstance(key_id, str) or len(key_id.encode(errors="replace")) > _MAX_KEY_ID_BYTES:
        raise EvidenceError("the signature has no usable keyId")
    signature_bytes = decode_base64(signature.get("value"), "the signature")
    ensure(len(signature_bytes) == _SIGNATURE_BYTES, f"the signature is not {_SIGNATURE_BYTES} bytes")

    text = canonical(content)
    content_hash = sha256(text).hexdigest()
    return Unsealed(
        kind=kind,
        content=content,
        hash=content_hash,
        signed_bytes=text if kind in ("authorization", "intent") else tagged_message(kind, content_hash),
        key_id=key_id,
        signature=signature_bytes,
        states_its_hash=kind == "authorization" or document[hash_member_of(kind)] == content_hash,
    )


def _kind_of(document: Mapping[str, Any]) -> str:
    """Three kinds are known by their members. Every other one names itself."""
    if "kind" in document and "hash" in document:
        kind = document["kind"]
        ensure(kind in SELF_NAMING_KINDS, f"{quoted(kind)} is not a kind that a document can name")
        return str(kind)
    if "trustRecordHash" in document:
        return "trust-record"
    if "intentHash" in document:
        return "intent"
    ensure("payload" in document, "it is not a signed document or a receipt")
    return "authorization"


def _split(document: Mapping[str, Any], kind: str) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    seal = ("signature", hash_member_of(kind))
    content = {name: value for name, value in document.items() if name not in seal}
    # An intent and an authorization sign untagged bytes, so only their members keep one from passing as the other.
    ensure(kind != "intent" or isinstance(content.get("intentId"), str), "an intent has an intentId")
    signature = as_object(document.get("signature"), "it has no signature")
    ensure_only(signature, ("algorithm", "keyId", "value", "signedAt"), "the signature")
    signed_at = signature.get("signedAt")
    ensure(isinstance(signed_at, str) and _TIMESTAMP.fullmatch(signed_at), "signedAt is not a UTC time")
    return content, signature


def _split_authorization(document: Mapping[str, Any]) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    ensure_only(document, ("payload", "signature", "keyId", "algorithm"), "the authorization")
    payload = as_object(document["payload"], "the authorization's payload is not an object")
    ensure(is_number(payload.get("version")) and payload["version"] == 1, "the authorization is not of version 1")
    ensure(isinstance(payload.get("nonce"), str) and "intentId" not in payload, "the payload is not an authorization's")
    return payload, {**document, "value": document.get("signature")}
