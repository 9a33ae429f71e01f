"""Canonical JSON, as RFC 8785 has it."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal
from hashlib import sha256

from ._format import (
    LONE_SURROGATE,
    MAX_DOCUMENT_BYTES,
    MAX_NESTING,
    MAX_SAFE_INTEGER,
    TOO_DEEP,
    UNSAFE_NUMBER,
    EvidenceError,
    ensure,
    quoted,
)

# Written out, a number such as 1e15 is four times as long.
_MAX_CANONICAL_BYTES = 4 * MAX_DOCUMENT_BYTES
_TOO_LARGE = f"its canonical form is larger than the limit of {_MAX_CANONICAL_BYTES} bytes"
_encode_scalar = json.JSONEncoder(ensure_ascii=False).encode


def canonical(value: object) -> bytes:
    """Raises `EvidenceError` on what has no canonical form, or would be rounded on the way to it."""
    output = bytearray()
    path: list[str | int] = []
    try:
        _write(value, output, path)
    except (EvidenceError, UnicodeEncodeError) as error:
        reason = error if isinstance(error, EvidenceError) else LONE_SURROGATE
        place = f"at {quoted('.'.join(map(str, path)))}, " if path else ""
        raise EvidenceError(f"{place}{reason}") from None
    return bytes(output)


def hash_of(value: object) -> str:
    return sha256(canonical(value)).hexdigest()


def _write(value: object, output: bytearray, path: list[str | int]) -> None:
    """When it raises, `path` is left at the value at fault."""
    if value is None or isinstance(value, str | bool):
        output += _encode_scalar(value).encode()
    elif isinstance(value, int):
        ensure(abs(value) <= MAX_SAFE_INTEGER, UNSAFE_NUMBER)
        output += b"%d" % value
    elif isinstance(value, float):
        output += _ecmascript_number(float(value)).encode()
    elif len(path) >= MAX_NESTING:
        raise EvidenceError(TOO_DEEP)
    elif isinstance(value, list | tuple):
        output += b"["
        for position, item in enumerate(value):
            output += b"," if position else b""
            path.append(position)
            _write(item, output, path)
            path.pop()
        output += b"]"
    elif isinstance(value, Mapping):
        output += b"{"
        for position, name in enumerate(sorted(value, key=_utf16_code_units)):
            output += b"," if position else b""
            output += _encode_scalar(name).encode() + b":"
            path.append(name)
            _write(value[name], output, path)
            path.pop()
        output += b"}"
    else:
        raise EvidenceError(f"it holds a value of type {type(value).__name__}, which JSON does not have")
    ensure(len(output) <= _MAX_CANONICAL_BYTES, _TOO_LARGE)


def _utf16_code_units(name: object) -> bytes:
    if not isinstance(name, str):
        raise EvidenceError(f"it holds a member name of type {type(name).__name__}, where JSON has only text")
    return name.encode("utf-16-be")


def _ecmascript_number(number: float) -> str:
    """`repr` finds the same shortest digits as ECMAScript, and lays them out differently."""
    ensure(math.isfinite(number), "it holds NaN or an infinity, which JSON does not have")
    if number == 0:
        return "0"
    digits = Decimal(repr(number))
    if 1e-6 <= abs(number) < 1e21:
        return f"{digits:f}".removesuffix(".0")
    return f"{digits:e}"
