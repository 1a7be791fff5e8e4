"""Clients of `reach mcp` and `reach serve` that speak the protocols themselves."""

import contextlib
import itertools
import json
import os
import select
import signal
import socket
from pathlib import Path

from gates import MARKING, as_flags
from world import PATIENCE, Call, wait_until

MODERN = "2026-07-28"
META = "io.modelcontextprotocol/"
STRANGER = 54321

# A server starts its tools in the manifest's folder.
MARKS = f"{MARKING}, cwd: ./cwd"
ECHO = "command: [cat]"
# Runs until the file `go` is there.
HELD = """permission_level: write, require_approval: false, sandbox: {write: [./cwd]}, cwd: ./cwd,
      command: [sh, -c, 'echo ran >>marks; until [ -e go ]; do sleep 0.05; done; echo freed']"""


def footprint(pid):
    """Its descriptors, and its own memory in KiB."""
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return len(os.listdir(f"/proc/{pid}/fd")), int(status["RssAnon"].split()[0])


def ends(world):
    return [record for record in world.records() if record["type"] == "end"]


class Server:
    def __init__(self, world, argv, **options):
        self.world = world
        world.has_workers = True
        self.log_file = world.root / f"server-{len(world.started)}.log"
        with open(self.log_file, "w") as log:
            self.process = world.start(argv, stderr=log, **options)

    def log(self):
        return self.log_file.read_text()

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


class Mcp(Server):
    def __init__(self, world, capabilities=None, **options):
        if "socket" not in options:
            options["enforcer"] = world.enforcer
        argv = world.on_host(world.programs / "reach", "mcp", *as_flags(options))
        super().__init__(world, argv, bufsize=0)
        self.ids = itertools.count(1)
        self.heard = b""
        self.meta = {
            f"{META}protocolVersion": MODERN,
            f"{META}clientCapabilities": capabilities or {},
        }

    def shake_hands(self, version="2025-11-25"):
        capabilities, self.meta = self.meta[f"{META}clientCapabilities"], {}
        reply = self.ask("initialize", protocolVersion=version, capabilities=capabilities)
        self.send(method="notifications/initialized")
        return reply["result"]

    def write(self, line):
        view = memoryview(line + b"\n")
        while view:
            view = view[self.process.stdin.write(view) :]

    def send(self, **fields):
        self.write(json.dumps({"jsonrpc": "2.0", **fields}).encode())

    def line(self):
        while b"\n" not in self.heard:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no answer"
            assert (more := self.process.stdout.read(1 << 20)), self.log()
            self.heard += more
        line, self.heard = self.heard.split(b"\n", 1)
        return line

    def hear(self):
        return json.loads(self.line())

    def request(self, method, **params):
        number = next(self.ids)
        self.send(id=number, method=method, params={"_meta": self.meta, **params})
        return number

    def ask(self, method, **params):
        number = self.request(method, **params)
        reply = self.hear()
        assert reply["id"] == number, reply
        return reply

    def call(self, tool="t", arguments=None, **params):
        return self.ask("tools/call", name=tool, arguments=arguments, **params)["result"]

    def reason(self, *arguments, **params):
        return self.call(*arguments, **params)["structuredContent"]["reason"]

    def tools(self):
        return {tool["name"]: tool for tool in self.ask("tools/list")["result"]["tools"]}


class Link:
    """One connection to the sidecar."""

    def __init__(self, path, line=None, **request):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.socket.settimeout(PATIENCE)
        self.replies = self.socket.makefile("rb")
        if line is None:
            line = json.dumps({"version": 1, **request}).encode() + b"\n"
        with contextlib.suppress(BrokenPipeError):  # a server that stops reading has said why
            self.socket.sendall(line)

    def event(self):
        return json.loads(self.replies.readline())

    def result(self):
        while (event := self.event()) == {"event": "ready"}:
            continue
        output = self.replies.read(event["stdout_bytes"])
        self.close()
        return json.loads(output)

    def close(self):
        self.replies.close()
        self.socket.close()


class Sidecar(Server):
    """Its thin clients have no manifest and no state. Where the suite can, they are a stranger."""

    def __init__(self, world, adds_agents=True, **options):
        if adds_agents:
            world.callers = sorted({os.geteuid(), world.host.uid, STRANGER, STRANGER + 1})
            world.file(world.manifest, world.manifest.read_text())
        self.path = world.root / "reach.sock"
        self.uid = STRANGER if os.geteuid() == 0 else os.geteuid()
        self.env = {"PATH": "/usr/bin:/bin", "REACH_SOCKET": str(self.path)}
        world.cwd.chmod(0o777)
        flags = as_flags({"socket": self.path, "enforcer": world.enforcer, **options})
        super().__init__(world, world.on_host(world.programs / "reach", "serve", *flags))
        wait_until(lambda: "serving" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def as_client(self, *command, uid=None):
        uid = uid or self.uid
        user = ["--user", uid] if uid != os.geteuid() else []
        return [str(word) for word in [self.world.programs / "restrict", *user, "--", *command]]

    def argv(self, tool="t", command=(), uid=None, **options):
        words = [*as_flags({"tool": tool, **options}), *(["--", *command] if command else [])]
        return self.as_client(self.world.programs / "reach-exec", *words, uid=uid)

    def run(self, argv, **options):
        return self.world.run(argv, **{"env": self.env, **options})

    def start(self, *arguments, **options):
        return self.world.start(self.argv(*arguments, **options), env=self.env)

    def call(self, *arguments, **options):
        return Call(self.run(self.argv(*arguments, json=True, **options)))

    def reach(self, *words):
        return self.run(self.as_client(self.world.programs / "reach", *words))

    def link(self, line=None, **request):
        return Link(self.path, line, **request)


def reload(sidecar, outcome):
    sidecar.process.send_signal(signal.SIGHUP)
    wait_until(lambda: outcome in sidecar.log())
