"""A manifest with somebody's MCP server in it."""

import json
import shutil
from pathlib import Path

import yaml

from protocols import Mcp
from world import PYTHON

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = CHECKOUT / "build/clients/node_modules"
WRITER = {"permission_level": "write", "require_approval": False}


def declare(world, servers, tools, data=(), locks=True, **top):
    manifest = {"reach": {"data": data, "servers": servers, "tools": tools}, **top}
    world.file(world.manifest, yaml.safe_dump(json.loads(json.dumps(manifest, default=str))))
    if locks:
        done = world.reach("lock")
        assert done.returncode == 0, done.stdout + done.stderr


def text(result):
    return result["content"][0]["text"]


def facts(result):
    return result["structuredContent"]


class Scripted:
    """`look` and `peek` may read the folder `work`, and `change` may write there."""

    def __init__(self, world):
        self.world, self.work = world, world.folder("work")
        self.program = world.own(
            Path(
                shutil.copy(CHECKOUT / "tests/clients/servers/scripted.py", world.folder("server"))
            )
        )
        self.declare()

    def declare(self, server=(), look=(), change=(), more=(), **rest):
        own = {"name": "s", "command": [PYTHON, str(self.program)], **dict(server)}
        own["sandbox"] = {"read": [self.program.parent, self.work], **own.get("sandbox", {})}
        tools = [
            {"name": "look", **dict(look)},
            {"name": "peek"},
            {"name": "change", **WRITER, "sandbox": {"write": [self.work]}, **dict(change)},
            *more,
        ]
        declare(self.world, [own], [{"server": "s", **tool} for tool in tools], **rest)

    def client(self, **options):
        return Client(self.world, **options)


class Client(Mcp):
    def run(self, tool, code, **params):
        return self.call(tool, {"code": code}, **params)

    def life(self, tool):
        """The Reach ID of the process that serves it."""
        return facts(self.run(tool, ""))["server"]["reach_id"]
