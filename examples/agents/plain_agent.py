"""An agent loop in plain Python, with a script in place of a model.

Set COUNTERFOIL_URL and COUNTERFOIL_API_KEY, then: python plain_agent.py RUN_ID ORDER_ID
Run it twice with the same RUN_ID: the second run replays the first, and the order is refunded once.
"""

import json
import sys
from typing import Any

from counterfoil import CounterfoilClient
from counterfoil.tools import agent_tools

Message = dict[str, Any]


def scripted_model(messages: list[Message], tools: list[Message]) -> Message:
    """Put your model's API here. It answers with a tool call, or with text for the user."""
    latest = messages[-1]
    call_id = f"call-{len(messages)}"
    if latest["role"] == "user":
        refund = {"target": latest["content"].split()[-1], "parameters": {"amount": 78_000, "currency": "INR"}}
        return {"role": "assistant", "id": call_id, "tool": tools[0]["name"], "arguments": refund}

    result = json.loads(latest["content"])
    status = result.get("executionStatus", "Not accepted")
    if status in ("PENDING", "UNKNOWN") and latest["tool"] != "transaction_status":
        wait = {"businessTransactionId": result["businessTransactionId"], "waitSeconds": 30}
        return {"role": "assistant", "id": call_id, "tool": "transaction_status", "arguments": wait}
    return {"role": "assistant", "content": f"{status}: {result.get('reason', result['nextStep'])}"}


def run_agent(client: CounterfoilClient, run_id: str, request: str) -> str:
    tools = {tool.name: tool for tool in agent_tools(client, run_id=run_id)}
    offered = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.input_schema}
        for tool in tools.values()
    ]
    messages: list[Message] = [{"role": "user", "content": request}]
    while "tool" in (reply := scripted_model(messages, offered)):
        result = json.dumps(tools[reply["tool"]].call(reply["arguments"], reply["id"]))
        print(reply["tool"], result)
        messages += [reply, {"role": "tool", "tool": reply["tool"], "content": result}]
    return str(reply["content"])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with CounterfoilClient() as gateway:
        print(run_agent(gateway, run_id=sys.argv[1], request=f"Please refund {sys.argv[2]}"))
