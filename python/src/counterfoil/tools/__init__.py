"""The caller's actions as tools for an agent framework."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..client import CounterfoilClient
from ..crypto import hash_of
from ..errors import ValidationError
from ..views import ActionView
from ._calls import ToolResult, call_action, call_status
from ._definitions import STATUS_TOOL, ToolDefinition, action_tool

__all__ = ["AgentTool", "ToolResult", "agent_tools", "tool_transaction_id"]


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

    def tool_for(action: ActionView) -> AgentTool:
        def run(arguments: object, tool_call_id: str) -> ToolResult:
            return call_action(client, action.name, arguments, tool_transaction_id(me.name, run_id, tool_call_id))

        return AgentTool(**vars(action_tool(action)), _run=run)

    status_tool = AgentTool(**vars(STATUS_TOOL), _run=lambda arguments, _: call_status(client, arguments))
    return [*map(tool_for, me.actions), status_tool]


def tool_transaction_id(caller: str, run_id: str, tool_call_id: str) -> str:
    """The transaction id of a tool call. Every SDK derives it alike, and that never changes."""
    parts = [_required("caller", caller), _required("run_id", run_id), _required("tool_call_id", tool_call_id)]
    return f"tool-{hash_of(parts)[:40]}"


def _required(name: str, value: object) -> str:
    if isinstance(value, str) and value.strip() and value.encode(errors="ignore").decode() == value:
        return value
    raise ValidationError(f"{name} must be text that is not blank: the transaction's id is derived from it.")
