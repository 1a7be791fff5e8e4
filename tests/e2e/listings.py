"""Servers whose tools a test chooses."""

import json
from pathlib import Path

from world import PYTHON

SOURCE = Path(__file__).with_name("listed_server.py").read_text()


def listed(name, reads=None, **more):
    hints = {} if reads is None else {"annotations": {"readOnlyHint": reads}}
    schema = {"type": "object"}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, **hints, **more}


def lister(world, name, *tools):
    """The command of a server that has these tools from now on."""
    script = world.file("code/server.py", SOURCE)
    return [PYTHON, str(script), str(world.file(f"lists/{name}.json", json.dumps(tools)))]
