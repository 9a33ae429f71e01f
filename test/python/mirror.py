"""Does what a JSON file asks, and prints the results, to be compared with TypeScript's."""

import json
import sys
from pathlib import Path

from counterfoil import CounterfoilClient
from counterfoil.crypto import canonical, verify_json
from counterfoil.tools import agent_tools, tool_transaction_id

asked = json.loads(Path(sys.argv[1]).read_bytes())
verifications = [verify_json(text, asked["keys"]) for text in asked["documents"]]
with CounterfoilClient() as client:
    tools = {tool.name: tool for tool in agent_tools(client, run_id=asked["runId"])}
    results = {
        "ids": [tool_transaction_id(*parts) for parts in asked["ids"]],
        "canonical": [canonical(json.loads(text, parse_int=float)).decode() for text in asked["canonical"]],
        "tools": [[tool.name, tool.description, tool.input_schema] for tool in tools.values()],
        "calls": [tools[name].call(arguments, call_id) for name, arguments, call_id in asked["calls"]],
        "kinds": [result.errors or result.kind for result in verifications],
    }
print(json.dumps(results))
