"""How actions look to a model. Names, descriptions and schemas are those of the TypeScript SDK."""

import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Any
from urllib.parse import quote

from .._view import JsonObject
from ..views import ActionView

MAX_WAIT_SECONDS = 50
DERIVED_ID = re.compile(r"^tool-[0-9a-f]{40}$")
_MAX_NAME_CHARACTERS = 64
_HOLDS_DATA = {"const", "enum", "default", "examples"}
_HOLDS_NAMED_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}


@dataclass(frozen=True)
class ToolDefinition:
    name: str
    description: str
    input_schema: JsonObject
    """JSON Schema, draft 2020-12."""


def _closed_object(properties: JsonObject, **keywords: object) -> JsonObject:
    return {"type": "object", "properties": properties, **keywords, "additionalProperties": False}


STATUS_TOOL = ToolDefinition(
    name="transaction_status",
    description="Read what became of an earlier action, or wait for it while it is PENDING or UNKNOWN. "
    "It changes nothing, so call it as often as you need.",
    input_schema=_closed_object(
        {
            "businessTransactionId": {"type": "string", "description": "The id in the action's result."},
            "waitSeconds": {
                "type": "number",
                "minimum": 0,
                "maximum": MAX_WAIT_SECONDS,
                "description": "How long to wait for it to be settled. Default: 0.",
            },
        },
        required=["businessTransactionId"],
    ),
)


def action_tool(action: ActionView) -> ToolDefinition:
    arguments = {
        "businessTransactionId": {
            "type": "string",
            "pattern": DERIVED_ID.pattern,
            "description": "Leave this out, and a new id is made. "
            "Give an earlier result's id only when its nextStep says to.",
        },
        "target": {
            "type": "string",
            "description": "The one thing that is acted on.",
            **_nested(action.target or {}, "target"),
        },
        "parameters": _nested(action.parameters, "parameters"),
        **({"signals": _signals_schema(action.signals)} if action.signals else {}),
        "repeatOf": {
            "type": "string",
            "description": "Only if the user truly wants a second action on this target: the earlier transaction's id.",
        },
    }
    return ToolDefinition(
        name=_tool_name(action.name),
        description=f"{action.description}\n\nThis has real effects. Follow the nextStep in its result.".strip(),
        input_schema=_closed_object(arguments, required=["target", "parameters"]),
    )


def _tool_name(action: str) -> str:
    """A name that model APIs accept. A readable one has no "__", which keeps it apart from those that end in a hash."""
    readable = re.sub(r"[^A-Za-z0-9-]+", "_", action)
    is_reversible = re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*(:[A-Za-z0-9-]+)*", action)
    if is_reversible and len(readable) <= _MAX_NAME_CHARACTERS and readable != STATUS_TOOL.name:
        return readable
    stem = re.sub(r"^(?![A-Za-z_])", "_", readable)[:50]
    return f"{stem}__{sha256(action.encode()).hexdigest()[:12]}"


def _signals_schema(signals: dict[str, JsonObject]) -> JsonObject:
    def place_of(name: str) -> str:
        return "signals/properties/" + quote(name.replace("~", "~0").replace("/", "~1"), safe="!'()*")

    return _closed_object(
        {name: _nested(schema, place_of(name)) for name, schema in signals.items()},
        description="Facts that you claim. They are recorded as your claims.",
    )


def _nested(schema: JsonObject, place: str) -> Any:
    """A user's schema, fit to stand under `properties/<place>`: its references start from its own root, which moves."""

    def moved(value: object) -> object:
        if isinstance(value, list):
            return [moved(item) for item in value]
        # Under an `$id`, references start from there.
        if not isinstance(value, dict) or "$id" in value:
            return value
        return {keyword: moved_member(keyword, member) for keyword, member in value.items()}

    def moved_member(keyword: str, member: Any) -> object:
        if keyword == "$ref":
            return f"#/properties/{place}{member[1:]}" if member == "#" or member.startswith("#/") else member
        if keyword in _HOLDS_NAMED_SCHEMAS:
            return {name: moved(each) for name, each in member.items()}
        return member if keyword in _HOLDS_DATA else moved(member)

    return moved({keyword: member for keyword, member in schema.items() if keyword not in ("$schema", "$id")})
