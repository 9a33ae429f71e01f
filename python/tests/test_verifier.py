import json
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from counterfoil.crypto import verify_document, verify_execution_intent_offline, verify_json

VECTORS = Path(__file__).parents[2] / "docs/vectors/evidence.json"
CASES = {case["name"]: case for case in json.loads(VECTORS.read_bytes())["cases"]}
KEYS = CASES["intent"]["keys"]
MEBIBYTE = 1024 * 1024


def document(name):
    return json.loads(CASES[name]["json"])


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_published_vector(name):
    case = CASES[name]
    result = verify_json(case["json"], case["keys"])
    found = {"kind": result.kind, "hashValid": result.hash_valid, "signatureValid": result.signature_valid}
    assert result.valid is bool(result) is case["valid"]
    assert bool(result.errors) is not case["valid"]
    for member in found.keys() & case.keys():
        assert found[member] == case[member], member


def test_only_an_intent_passes_as_an_intent():
    result = verify_execution_intent_offline(document("intent"), KEYS)
    assert (result.valid, result.hash_valid, result.legacy_signature_valid) == (True, True, True)
    assert verify_execution_intent_offline(document("refusal"), KEYS).errors == [
        "it is of kind refusal, where intent was expected"
    ]


def test_takes_keys_as_people_save_them():
    pem = KEYS["default"]
    for keys in (pem, [pem], pem.encode(), {"default": "\ufeff" + pem.replace("\n", "\r\n")}, f"\n{pem.strip()}"):
        assert verify_document(document("receipt"), keys).errors == []


def test_names_what_is_wrong_with_a_key():
    other_type = ec.generate_private_key(ec.SECP256R1()).public_key()
    pem = other_type.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    assert verify_document(document("intent"), pem).errors == ["intent: a given key is not an Ed25519 key"]
    assert "PEM form" in verify_document(document("intent"), "default.pem").errors[0]


HOSTILE_TEXTS = {
    "nested deeper": "[" * MEBIBYTE,
    "larger than the limit": " " * (8 * MEBIBYTE + 1),
    "beyond": "9" * MEBIBYTE,
    "Unterminated string": '"' + '\\"' * MEBIBYTE,
    "not valid UTF-8": '{"a": 1}'.encode("utf-16"),
    "lone surrogate": '{"leaf": "\ud800"}',
    "appears twice": '{"\\u001b[2J": 1, "\\u001b[2J": 2}',
}


@pytest.mark.parametrize("reason", HOSTILE_TEXTS)
def test_refuses_hostile_text_with_a_printable_reason(reason):
    (error,) = verify_json(HOSTILE_TEXTS[reason], KEYS).errors
    assert reason in error
    assert error.isprintable()


def test_refuses_values_that_no_json_text_could_give():
    cycle = []
    cycle.append(cycle)
    bomb = "x" * MEBIBYTE
    for _ in range(40):
        bomb = [bomb, bomb]
    for value, reason in [(cycle, "nested deeper"), (bomb, "larger than"), ({1: 2}, "type int"), (b"", "type bytes")]:
        assert reason in verify_document({**document("intent"), "extra": value}, KEYS).errors[0]


def slots_in(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots_in(value[key])


@pytest.mark.parametrize("name", ["authorization", "intent", "refusal", "receipt"])
def test_any_member_of_any_type_fails_without_raising(name):
    original = document(name)
    for parent, key in slots_in(original):
        kept = parent[key]
        for odd in (None, True, -1, 0.5, float("inf"), 10**5000, "", "\ud800", [[]], {"a": {}}):
            parent[key] = odd
            assert (type(odd), odd) == (type(kept), kept) or not verify_document(original, KEYS), key
        parent[key] = kept
    assert verify_document(original, KEYS)
