"""What a person signs with their own key. Every hash is computed here, from what they were shown."""

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ._view import JsonObject, without_gaps
from .crypto import hash_of
from .crypto._format import encode_base64
from .crypto._keys import Pem, pem_bytes
from .crypto._unseal import tagged_message
from .errors import ValidationError
from .views import ApprovalView


def approval_subject(shown: ApprovalView) -> JsonObject:
    """The members of a statement that say which request it is about."""
    request = shown.request
    return {
        "origin": shown.origin,
        "businessTransactionId": request.business_transaction_id,
        "businessTransactionHash": hash_of(request.transaction),
        "policyContentHash": request.decision.policy_content_hash,
        "signalsHash": hash_of(request.decision.signals),
        "repeatOf": request.decision.repeat_of,
        "expiresAt": request["expiresAt"],
    }


def signed_verdict(tag: str, members: JsonObject, private_key: Pem) -> JsonObject:
    statement = without_gaps(members)
    signature = _load_private_key(private_key).sign(tagged_message(tag, hash_of(statement)))
    return {"statement": statement, "proof": {"type": "ed25519", "value": encode_base64(signature)}}


def _load_private_key(pem: Pem) -> Ed25519PrivateKey:
    try:
        key = load_pem_private_key(pem_bytes(pem), password=None)
    except (TypeError, ValueError, UnsupportedAlgorithm):
        key = None
    if isinstance(key, Ed25519PrivateKey):
        return key
    raise ValidationError(
        "The verdict could not be signed: the key is not an unencrypted Ed25519 private key in PEM form."
    )
