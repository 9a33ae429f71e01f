"""What a tool call does, and the words in which a model is told of it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from .._view import JsonObject, View, without_gaps
from ..client import CounterfoilClient
from ..crypto._format import quoted
from ..documents import ExecutionStatus
from ..errors import CounterfoilError, OutcomeUnknownError, ValidationError, within
from ..outcomes import Failed, NotExecuted, Outcome, Pending, WaitingFor
from ._definitions import MAX_WAIT_SECONDS, STATUS_TOOL

_MAX_ID_CHARACTERS = 128
_ACTION_ARGUMENTS = ("businessTransactionId", "target", "parameters", "signals", "repeatOf")
_WAIT = f"Call {STATUS_TOOL.name} with this businessTransactionId to wait for the outcome."
_LOOK_FIRST = (
    "This call did nothing, but an earlier call under this id may have gone through. Do not report a failure or "
    f"use a new id yet: first call {STATUS_TOOL.name} with this businessTransactionId."
)
_NEXT_STEPS = {
    "EXECUTED": "It is done. Do not send it again.",
    "APPROVAL": f"A person must approve it, and then it runs by itself. Do not send it again. {_WAIT}",
    "TARGET": f"The target has it and has not finished. Do not send it again. {_WAIT}",
    "UNKNOWN": "It may have gone through. Do not send it again, "
    f"and tell the user only that it is being checked. {_WAIT}",
    "LOST": "It may have gone through. Never send it under a new id. To learn the outcome, call this tool with the "
    "same arguments and this businessTransactionId: it runs at most once.",
    "NOT_READ": f"This says nothing about the action, so do not send it again. Call {STATUS_TOOL.name} again shortly.",
}
# In place of the gateway's words, which are for a program that knows what it sent before.
_TURNED_AWAY = {
    "INVALID_REQUEST": "This call did nothing. Correct the argument and call again.",
    "TRANSACTION_ID_REUSED": f"{_LOOK_FIRST} Use a new id only for a different action.",
    "GATEWAY_UNREACHABLE": f"{_LOOK_FIRST} If that finds no transaction, send this again under the same id.",
    "TARGET_BUSY": "This call did nothing. An earlier action on this target may have gone through, so do not report a "
    f"failure. Call {STATUS_TOOL.name} with the id in busyWith to wait for its outcome. "
    "If there is no busyWith, tell the user that it is being checked.",
}


class ToolResult(View):
    """Small enough for a model's context: the signed documents stay at the gateway. Pass it to `json.dumps`."""

    business_transaction_id: str | None
    execution_status: ExecutionStatus | None
    """None when the call was turned away, which says nothing about an earlier one."""
    waiting_for: WaitingFor | None
    provider_reference: str | None
    code: str | None
    reason: str | None
    duplicate_of: str | None
    busy_with: str | None
    next_step: str


def call_action(
    client: CounterfoilClient, action: str, arguments: object, derived_id: str, is_of_this_run: Callable[[str], bool]
) -> ToolResult:
    transaction_id = derived_id
    try:
        given: Any = _arguments_of(arguments, _ACTION_ARGUMENTS)
        named_id = given.get("businessTransactionId", derived_id)
        if not (isinstance(named_id, str) and is_of_this_run(named_id)):
            raise ValidationError(
                "businessTransactionId was not made in this run. Leave it out for a new action. "
                f"If it is from an earlier result, do not send that action again: call {STATUS_TOOL.name} with it."
            )
        transaction_id = named_id
        outcome = client.execute(
            business_transaction_id=transaction_id,
            action=action,
            target=given.get("target"),
            parameters=given.get("parameters"),
            signals=given.get("signals"),
            repeat_of=given.get("repeatOf"),
        )
    except OutcomeUnknownError as error:
        return _result(transaction_id, _NEXT_STEPS["LOST"], executionStatus="UNKNOWN", code=error.code)
    except CounterfoilError as error:
        return _refusal_of(error, transaction_id)
    return _result_of(outcome)


def call_status(client: CounterfoilClient, arguments: object) -> ToolResult:
    transaction_id = None
    try:
        given = _arguments_of(arguments, STATUS_TOOL.input_schema["properties"])
        transaction_id = _id_of(given.get("businessTransactionId"))
        wait_seconds = within("waitSeconds", given.get("waitSeconds", 0), 0, MAX_WAIT_SECONDS)
        return _result_of(client.wait(transaction_id, timeout_seconds=wait_seconds))
    except CounterfoilError as error:
        is_callers_fault = error.code in ("INVALID_REQUEST", "TRANSACTION_NOT_FOUND")
        return _refusal_of(error, transaction_id, None if is_callers_fault else _NEXT_STEPS["NOT_READ"])


def _result_of(outcome: Outcome) -> ToolResult:
    facts = {member: outcome.get(member) for member in ("executionStatus", "waitingFor", "providerReference")}
    if isinstance(outcome, Failed | NotExecuted):
        facts |= {"code": outcome.code, "reason": outcome.error, "duplicateOf": outcome.get("duplicateOf")}
        return _result(outcome.business_transaction_id, outcome.next_step, **facts)
    # No cause is given: "connection reset" reads as a failure.
    situation = outcome.get("waitingFor", "TARGET") if isinstance(outcome, Pending) else outcome["executionStatus"]
    return _result(outcome.business_transaction_id, _NEXT_STEPS[situation], **facts)


def _refusal_of(error: CounterfoilError, transaction_id: str | None, next_step: str | None = None) -> ToolResult:
    next_step = next_step or _TURNED_AWAY.get(error.code, error.next_step)
    return _result(transaction_id, next_step, code=error.code, reason=error.message, busyWith=error.busy_with)


def _result(transaction_id: str | None, next_step: str, **facts: object) -> ToolResult:
    return ToolResult(without_gaps({"businessTransactionId": transaction_id, **facts, "nextStep": next_step}))


def _arguments_of(arguments: object, known: Collection[str]) -> JsonObject:
    """Models write null for an argument that they mean to leave out."""
    if not isinstance(arguments, Mapping):
        raise ValidationError("The arguments must be an object.")
    for name in arguments:
        if name not in known:
            raise ValidationError(f"There is no argument {quoted(name)}. There are: {', '.join(known)}.")
    return without_gaps(dict(arguments))


def _id_of(value: object) -> str:
    if isinstance(value, str) and 0 < len(value) <= _MAX_ID_CHARACTERS:
        return value
    fault = "is required" if value is None else f"must be 1 to {_MAX_ID_CHARACTERS} characters"
    raise ValidationError(f"businessTransactionId {fault}.")
