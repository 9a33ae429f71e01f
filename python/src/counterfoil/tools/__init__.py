"""The caller's actions as tools for an agent framework."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..client import CounterfoilClient
from ..crypto import hash_of
from ..errors import ValidationError
from ..views import ActionView
from ._calls import ToolResult, call_action, call_status
from ._definitions import DERIVED_ID, STATUS_TOOL, ToolDefinition, action_tool

__all__ = ["AgentTool", "ToolResult", "agent_tools", "tool_transaction_id"]

_STEM_LENGTH = len("tool-") + 28
_CHECK_DIGITS = 12


@dataclass(frozen=True)
class AgentTool(ToolDefinition):
    _run: Callable[[object, str], ToolResult] = field(repr=False)

    def call(self, arguments: object, tool_call_id: str) -> ToolResult:
        """`tool_call_id` is the framework's id for this call. Bad arguments and refusals are results, for the model."""
        return self._run(arguments, tool_call_id)


def agent_tools(client: CounterfoilClient, *, run_id: str) -> list[AgentTool]:
    """`run_id` names one run or conversation. Save it: a run that is replayed under the same one repeats no action."""
    _required("run_id", run_id)
    me = client.me()

    def is_of_this_run(named: str) -> bool:
        return bool(DERIVED_ID.fullmatch(named)) and named == _with_check(me.name, run_id, named[:_STEM_LENGTH])

    def tool_for(action: ActionView) -> AgentTool:
        def run(arguments: object, tool_call_id: str) -> ToolResult:
            derived_id = tool_transaction_id(me.name, run_id, tool_call_id)
            return call_action(client, action.name, arguments, derived_id, is_of_this_run)

        return AgentTool(**vars(action_tool(action)), _run=run)

    status_tool = AgentTool(**vars(STATUS_TOOL), _run=lambda arguments, _: call_status(client, arguments))
    return [*map(tool_for, me.actions), status_tool]


def tool_transaction_id(caller: str, run_id: str, tool_call_id: str) -> str:
    """The transaction id of a tool call. Every SDK derives it alike, and that never changes."""
    parts = [_required("caller", caller), _required("run_id", run_id), _required("tool_call_id", tool_call_id)]
    return _with_check(caller, run_id, f"tool-{hash_of(parts)}"[:_STEM_LENGTH])


def _with_check(caller: str, run_id: str, stem: str) -> str:
    """The check digits tell an id of this run from an invented one, with no memory: a run may resume elsewhere."""
    return stem + hash_of([caller, run_id, stem])[:_CHECK_DIGITS]


def _required(name: str, value: object) -> str:
    if isinstance(value, str) and value.strip() and value.encode(errors="ignore").decode() == value:
        return value
    raise ValidationError(f"{name} must be text that is not blank: the transaction's id is derived from it.")
