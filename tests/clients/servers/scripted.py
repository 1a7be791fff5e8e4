"""An MCP server whose tools run the Python that they are given, and answer with `answer`.

A file named `tools.json` or `at_start.py` in its folder changes its list, or what it does first."""

import json
import os
import sys
import threading
from pathlib import Path

FOLDER = Path(__file__).parent
SCHEMA = {"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"]}
TOOLS = [
    {"name": name, "description": f"The server's {name}.", "inputSchema": SCHEMA}
    for name in ("look", "peek", "change")
]
heard = []
answers = {}


def send(**fields):
    os.write(1, json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")


def ask(method, **params):
    answers[method] = [threading.Event()]
    send(id=method, method=method, params=params)
    answers[method][0].wait()
    return answers[method][1]


def call(request):
    names = {"answer": "", "result": None, "request": request}
    try:
        exec(request["params"]["arguments"]["code"], globals(), names)
    except OSError as error:
        names["result"] = {"content": [{"type": "text", "text": str(error)}], "isError": True}
    plain = {"content": [{"type": "text", "text": str(names["answer"])}]}
    send(id=request["id"], result=names["result"] or plain)


def serve(message):
    method, listed = message.get("method"), FOLDER / "tools.json"
    if method == "initialize" and (FOLDER / "modern").exists():
        send(id=message["id"], error={"code": -32601, "message": "no handshake"})
    elif method == "tools/call":
        threading.Thread(target=call, args=[message], daemon=True).start()
    elif method == "tools/list":
        tools = json.loads(listed.read_text()) if listed.exists() else TOOLS
        send(id=message["id"], result={"tools": tools})
    elif not method:
        answers[message["id"]].append(message)
        answers[message["id"]][0].set()
    elif "id" in message:
        send(id=message["id"], result={"capabilities": {"tools": {}}})


if (FOLDER / "at_start.py").exists():
    exec((FOLDER / "at_start.py").read_text())
for line in sys.stdin:
    heard.append(json.loads(line))
    serve(heard[-1])
