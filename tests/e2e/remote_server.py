"""Remote MCP servers on loopback: the official example, and one that does as a test says."""

import contextlib
import json
from pathlib import Path

from servers import free_port
from web import chunk, listening, response

MODULES = Path(__file__).resolve().parents[2] / "build/clients/node_modules"
STREAM = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
# The example takes a port, and would listen on every address.
ON_LOOPBACK = """data:text/javascript,import {Server} from "node:net";
const listen = Server.prototype.listen;
Server.prototype.listen = function (port, then) {
    return listen.call(this, port, "127.0.0.1", then);
};"""


class Everything:
    def __init__(self):
        self.port = free_port()

    @contextlib.contextmanager
    def running(self):
        program = MODULES / "@modelcontextprotocol/server-everything/dist/index.js"
        node = ["node", "--import", ON_LOOPBACK, program, "streamableHttp"]
        with listening(["env", f"PORT={self.port}", *node], self.port):
            yield self


def answer(message, **result):
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def done(message, text="done"):
    return answer(message, content=[{"type": "text", "text": text}])


def as_json(message, status=200, **headers):
    headers["Content-Type"] = "application/json"
    return response(json.dumps(message, indent=1), status, headers)


def event(message):
    return chunk(f"data: {json.dumps(message)}\n\n".encode())


class Scripted:
    """A recorder's reply. `on_call` takes the message, and `on_get` the request."""

    def __init__(self):
        self.tools = {name: {"inputSchema": {"type": "object"}} for name in ["look", "change"]}
        self.on_call = lambda message: as_json(done(message))
        self.on_get = lambda request: response(status=405)
        self.is_modern, self.session, self.messages = False, 1, []

    def heard(self, method):
        return [message for message in self.messages if message.get("method") == method]

    def greet(self, message):
        if self.is_modern:
            error = {"code": -32022, "message": "Unsupported protocol version"}
            return as_json({"jsonrpc": "2.0", "id": None, "error": error}, 400)
        result = answer(message, protocolVersion="2025-06-18", capabilities={})
        return as_json(result, **{"Mcp-Session-Id": self.session})

    def __call__(self, request):
        if request.method != "POST":
            return self.on_get(request) if request.method == "GET" else response()
        self.messages.append(message := json.loads(request.body))
        method = message.get("method")
        if method == "initialize":
            return self.greet(message)
        if not self.is_modern and request.header("Mcp-Session-Id") != str(self.session):
            return response(status=404)
        if not method or "id" not in message:
            return response(status=202)
        if method == "tools/call":
            return self.on_call(message)
        tools = [{"name": name, **tool} for name, tool in self.tools.items()]
        return as_json(answer(message, **({"tools": tools} if method == "tools/list" else {})))
