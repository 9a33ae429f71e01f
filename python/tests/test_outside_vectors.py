"""Other people's test data, which is not part of this repository."""

import base64
import json
import os
import struct
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from counterfoil.crypto import Tree, canonical, hash_of, verify_consistency, verify_inclusion, verify_json
from counterfoil.crypto._checkpoint import is_note_signed_by, parse_checkpoint

FOLDER = os.environ.get("COUNTERFOIL_TEST_VECTORS")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs the outside vectors")


def read(name):
    return Path(FOLDER, name).read_text("utf-8")


def merkle_cases(name):
    cases = [json.loads(line) for line in read(f"rfc6962-merkle/{name}.jsonl").splitlines()]
    assert len(cases) == 98
    return [(case, [decoded(node) for node in case["proof"] or []]) for case in cases]


def decoded(text):
    return base64.b64decode(text or "")


@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_rfc_8785_documents(name):
    value = json.loads(read(f"rfc8785-jcs/input/{name}.json"))
    assert canonical(value).decode() == read(f"rfc8785-jcs/output/{name}.json")


def test_rfc_8785_numbers():
    samples = dict(line.split(",") for line in read("rfc8785-jcs/es6-number-samples.csv").split())
    written = {bits: canonical(*struct.unpack(">d", bytes.fromhex(bits.zfill(16)))).decode() for bits in samples}
    assert len(samples) == 7
    assert written == samples


@pytest.mark.parametrize("kind", ["intent", "authorization"])
def test_parmana_documents(kind):
    text, keys = read(f"parmana/{kind}.json"), {"default": read(f"parmana/{kind}.public.pem")}
    result = verify_json(text, keys)
    assert (result.kind, result.errors) == (kind, [])
    assert not verify_json(text.replace("customer-refund", "customer-refunds"), keys)


def test_parmana_transaction_hash():
    payload = json.loads(read("parmana/authorization.json"))["payload"]
    assert hash_of(json.loads(read("parmana/authorization.transaction.json"))) == payload["businessTransactionHash"]


def test_merkle_inclusion():
    for case, proof in merkle_cases("inclusion"):
        tree = Tree(case["treeSize"], decoded(case["root"]))
        assert verify_inclusion(tree, case["leafIdx"], decoded(case["leafHash"]), proof) != case["wantErr"], case[
            "file"
        ]


def test_merkle_consistency():
    for case, proof in merkle_cases("consistency"):
        older, newer = Tree(case["size1"], decoded(case["root1"])), Tree(case["size2"], decoded(case["root2"]))
        assert verify_consistency(older, newer, proof) != case["wantErr"], case["file"]


def test_signed_note():
    name, _hint, typed_key = read("c2sp-signed-note/example.vkey").strip().split("+", 2)
    key = Ed25519PublicKey.from_public_bytes(decoded(typed_key)[1:])
    note = read("c2sp-signed-note/example.note")
    assert is_note_signed_by(note, name, key)
    assert not is_note_signed_by(note.replace("an example", "another"), name, key)


def test_checkpoint():
    checkpoint = parse_checkpoint(read("c2sp-signed-note/checkpoint-parse-only.txt"))
    assert (checkpoint.origin, checkpoint.size) == ("example.com/behind-the-sofa", 20852163)
