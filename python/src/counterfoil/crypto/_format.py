"""Small checks that every reader of untrusted evidence needs."""

import base64
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

MAX_DOCUMENT_BYTES = 8 * 1024 * 1024
MAX_NESTING = 64
MAX_SAFE_INTEGER = 2**53 - 1
_MAX_QUOTED_CHARACTERS = 140

TOO_DEEP = f"it is nested deeper than the limit of {MAX_NESTING} levels"
UNSAFE_NUMBER = f"it holds a number beyond ±{MAX_SAFE_INTEGER} (2^53 - 1); write it as a string"
LONE_SURROGATE = "it holds a lone surrogate, which is not Unicode text"


class EvidenceError(ValueError):
    """Evidence that is malformed or does not hold. The message says why."""


def ensure(condition: object, reason: str) -> None:
    if not condition:
        raise EvidenceError(reason)


def as_object(value: object, reason: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise EvidenceError(reason)
    return value


def ensure_only(value: Mapping[str, Any], members: Collection[str], what: str) -> None:
    """Fails on any member that is not listed, since nothing would vouch for it."""
    for name in value:
        ensure(name in members, f"{what} has an unknown member, {quoted(name)}")


def is_number(value: object) -> bool:
    """JSON's `true` is no number, though Python's is."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode_base64(text: object, what: str) -> bytes:
    """Many texts decode to the same bytes. Only one of them passes."""
    if isinstance(text, str):
        with suppress(ValueError):
            data = base64.b64decode(text)
            if encode_base64(data) == text:
                return data
    raise EvidenceError(f"{what} is not canonical base64")


def quoted(value: object) -> str:
    """Someone else's text, made short and safe to print."""
    if not isinstance(value, str):
        return f"a value of type {type(value).__name__}"
    short = value if len(value) <= _MAX_QUOTED_CHARACTERS else f"{value[:_MAX_QUOTED_CHARACTERS]}…"
    return '"' + "".join(each if each.isprintable() else f"\\u{{{ord(each):x}}}" for each in short) + '"'
