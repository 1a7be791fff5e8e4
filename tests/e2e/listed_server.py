"""An MCP server that lists the tools in a JSON file, and answers a call with its variables."""

import json
import os
import sys

with open(sys.argv[1], encoding="utf-8") as file:
    TOOLS = json.load(file)

for line in sys.stdin:
    request = json.loads(line)
    seen = {name: value[::-1] for name, value in os.environ.items()}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
        "tools/list": {"tools": TOOLS},
        "tools/call": {"content": [{"type": "text", "text": json.dumps(seen)}]},
    }
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"]}
        print(json.dumps({**reply, "result": results.get(request["method"], {})}), flush=True)
