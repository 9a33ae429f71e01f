"""Typed attributes over the gateway's JSON, which stays whole underneath."""

import re
from datetime import datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Union, get_args, get_origin, get_type_hints

JsonObject = dict[str, Any]
_annotations_of = cache(get_type_hints)


class View(JsonObject):
    """The `dict` that the gateway sent, so it can be saved as JSON and verified.

    Each annotation of a subclass reads one member: `view.created_at` is `view["createdAt"]`, as its annotated type.
    """

    # Hidden from type checkers, which would otherwise accept any misspelt attribute.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            annotation = _annotations_of(type(self)).get(name)
            if annotation is None:
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}", name=name, obj=self)
            return _typed(self.get(re.sub(r"_(.)", lambda found: found[1].upper(), name)), annotation)


def _typed(value: Any, annotation: Any) -> object:
    if value is None:
        return None
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return _typed(value, next(member for member in arguments if member is not NoneType))
    if origin is list:
        return [_typed(item, arguments[0]) for item in value]
    if annotation is datetime:
        return datetime.fromisoformat(value.replace("Z", "+00:00"))
    if origin is None and issubclass(annotation, View | Enum):
        return annotation(value)
    return value


def without_gaps(members: JsonObject) -> JsonObject:
    return {name: value for name, value in members.items() if value is not None}
