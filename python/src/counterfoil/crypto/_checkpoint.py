"""Checkpoints as C2SP signed notes: c2sp.org/tlog-checkpoint and c2sp.org/signed-note."""

import re
from dataclasses import dataclass
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ._format import MAX_SAFE_INTEGER, EvidenceError, decode_base64, ensure
from ._keys import PublicKeys, is_signed_by, load_keys
from ._merkle import HASH_BYTES, Tree

_MAX_NOTE_BYTES = 64 * 1024
_MAX_SIGNATURES = 100
_KEY_HINT_BYTES = 4
_ED25519_TYPE = b"\x01"
_FORBIDDEN_CHARACTER = re.compile(r"[\x00-\x09\x0b-\x1f\ud800-\udfff]")
_SIGNATURE_LINE = re.compile(r"— ([^\s\ufeff+\x7f-\x9f]+) ([^ ]*)")
_SIZE = re.compile(r"0|[1-9][0-9]{0,15}")


@dataclass(frozen=True)
class Checkpoint(Tree):
    origin: str


def parse_checkpoint(note: str) -> Checkpoint:
    """Reads a checkpoint without verifying it."""
    lines = _parse_note(note)[0].removesuffix("\n").split("\n")
    ensure(len(lines) >= 3 and all(lines), "the checkpoint does not have an origin, a size and a root")
    origin, size, encoded_root = lines[:3]
    ensure(
        _SIZE.fullmatch(size) and int(size) <= MAX_SAFE_INTEGER,
        "the checkpoint's size is not a whole number below 2^53",
    )
    root = decode_base64(encoded_root, "the checkpoint's root")
    ensure(len(root) == HASH_BYTES, f"the checkpoint's root is not {HASH_BYTES} bytes")
    return Checkpoint(size=int(size), root=root, origin=origin)


def verify_checkpoint(note: str, public_keys: PublicKeys) -> Checkpoint:
    """Reads a checkpoint, and raises `EvidenceError` unless one of the keys signed it."""
    checkpoint = parse_checkpoint(note)
    ensure(
        any(is_note_signed_by(note, checkpoint.origin, key) for key in load_keys(public_keys)),
        "the checkpoint is not signed by a given key",
    )
    return checkpoint


def is_note_signed_by(note: str, key_name: str, key: Ed25519PublicKey) -> bool:
    """Signatures by other keys, such as a witness's, are passed over, as the format requires."""
    text, signatures = _parse_note(note)
    hint = sha256(f"{key_name}\n".encode() + _ED25519_TYPE + key.public_bytes_raw()).digest()[:_KEY_HINT_BYTES]
    own = [hinted[_KEY_HINT_BYTES:] for name, hinted in signatures if name == key_name and hinted.startswith(hint)]
    return bool(own) and all(is_signed_by(key, text.encode(), signature) for signature in own)


def _parse_note(note: object) -> tuple[str, list[tuple[str, bytes]]]:
    """The signed text, and each signature's key name and bytes."""
    if not isinstance(note, str):
        raise EvidenceError("the checkpoint is missing, or is not text")
    ensure(not _FORBIDDEN_CHARACTER.search(note), "the checkpoint holds a control character, such as a carriage return")
    ensure(len(note.encode()) <= _MAX_NOTE_BYTES, f"the checkpoint is longer than {_MAX_NOTE_BYTES} bytes")
    text, blank_line, signatures = note.rpartition("\n\n")
    ensure(blank_line and note.endswith("\n"), "the checkpoint is not a signed note, or is cut short")
    lines = signatures.removesuffix("\n").split("\n")
    ensure(len(lines) <= _MAX_SIGNATURES, f"the checkpoint has more than {_MAX_SIGNATURES} signatures")
    return f"{text}\n", [_parse_signature_line(line) for line in lines]


def _parse_signature_line(line: str) -> tuple[str, bytes]:
    parts = _SIGNATURE_LINE.fullmatch(line)
    if parts is None:
        raise EvidenceError("the checkpoint has a malformed signature line")
    hinted = decode_base64(parts[2], "the checkpoint's signature")
    ensure(len(hinted) > _KEY_HINT_BYTES, "the checkpoint's signature is cut short")
    return parts[1], hinted
