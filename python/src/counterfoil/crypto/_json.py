"""JSON that every reader understands alike, so that what is signed is what was meant."""

import json
import re
from typing import NoReturn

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

_STRING_OR_BRACKET = re.compile(r'"[^"]*"|([\[{])|([\]}])')
_SURROGATE_ESCAPE = re.compile(r"\\u[dD]")
_TOO_LARGE = f"it is larger than the limit of {MAX_DOCUMENT_BYTES} bytes"


def parse_strict_json(source: str | bytes) -> object:
    """`json.loads`, but it raises `EvidenceError` on what another reader could round, replace or drop."""
    ensure(len(source) <= MAX_DOCUMENT_BYTES, _TOO_LARGE)
    try:
        data = source.encode() if isinstance(source, str) else source
        ensure(len(data) <= MAX_DOCUMENT_BYTES, _TOO_LARGE)
        text = data.decode("utf-8-sig")
        _ensure_shallow(text)
        value = json.loads(
            text, object_pairs_hook=_object, parse_int=_integer, parse_float=_number, parse_constant=_constant
        )
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeDecodeError:
        raise EvidenceError("it is not valid UTF-8") from None
    except UnicodeEncodeError:
        raise EvidenceError(LONE_SURROGATE) from None
    except json.JSONDecodeError as error:
        raise EvidenceError(f"it is not JSON: {error}") from None
    return value


def _ensure_shallow(text: str) -> None:
    """Runs before the parser, which recurses on the C stack."""
    level = 0
    for token in _STRING_OR_BRACKET.finditer(text.replace("\\\\", "").replace('\\"', "")):
        if token[1]:
            level += 1
            ensure(level <= MAX_NESTING, TOO_DEEP)
        elif token[2]:
            level -= 1


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for name, value in pairs:
        if name in members:
            raise EvidenceError(f"the member {quoted(name)} appears twice")
        members[name] = value
    return members


def _number(text: str) -> float:
    number = float(text)
    ensure(abs(number) <= MAX_SAFE_INTEGER, UNSAFE_NUMBER)
    return number


def _integer(text: str) -> int:
    """By way of a float, because `int` takes quadratic time over a long run of digits."""
    return int(_number(text))


def _constant(name: str) -> NoReturn:
    raise EvidenceError(f"it is not JSON: it holds {name}")
