"""A data source in front of a recording server, and clients that send exactly what a test says."""

import json

TOKEN = "sk-live-4f9a81c2d7e3b605"
WRITES = {"permission_level": "write", "side_effect": True}

# Sends each argument on a connection of its own, and prints all that comes back as a JSON list.
RAW = """
import json, socket, ssl, sys
port, replies = int(sys.argv[2]), []
for text in json.load(sys.stdin):
    stream = socket.create_connection(("127.0.0.1", port))
    if sys.argv[1] == "https":
        stream = ssl.create_default_context().wrap_socket(stream, server_hostname="localhost")
    stream.sendall(text.encode("latin-1"))
    replies.append(stream.makefile("rb").read().decode("latin-1"))
print(json.dumps(replies))
"""


class Api:
    def __init__(self, world, server, ca=None):
        self.world, self.server, self.ca, self.url = world, server, ca, server.url
        self.declare()

    def declare(self, keys=None, sandbox=None, others=(), **source):
        source = {"source": "api", "endpoints": [self.url], **source}
        if self.ca:
            source.setdefault("ca", self.ca)
        self.world.tool(keys, [source, *others], **(sandbox or {}))

    def with_token(self, keys=None, token=TOKEN, **source):
        self.world.env["REAL_TOKEN"] = token
        self.declare(keys, secrets={"TOKEN": {"env": "REAL_TOKEN"}}, **source)

    def request(self, line, *headers, body="", host=None):
        """The text of one, after which the connection ends."""
        lines = [f"{line} HTTP/1.1", f"Host: {host or f'localhost:{self.server.port}'}", *headers]
        lines += [f"Content-Length: {len(body)}"] * bool(body) + ["Connection: close"]
        return "\r\n".join(lines) + "\r\n\r\n" + body

    def send(self, *texts):
        """The call, and the reply to each."""
        scheme = self.url.partition(":")[0]
        call = self.world.python(RAW, scheme, self.server.port, input=json.dumps(texts))
        assert call["result"] is not None, call
        return call, call["result"]

    def statuses(self, *texts):
        """A text may be only a method and a target."""
        call, replies = self.send(*[t if "\n" in t else self.request(t) for t in texts])
        return call, [int(reply[9:12] or 0) for reply in replies]

    def curl(self, options, path="/"):
        return self.world.sh(f"curl -sS {options} '{self.url}{path}'")
