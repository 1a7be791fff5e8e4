"""MCP servers from npm, under the official clients."""

import json
import shutil
import subprocess

import pytest

from postgres import LISTS
from served import PACKAGES, WRITER, Client, declare, facts, text
from web import open_folder

pytestmark = [pytest.mark.portable, pytest.mark.heavy]


@pytest.fixture(scope="module")
def packages():
    """A copy, since an ordinary user may not be able to reach the checkout."""
    with open_folder() as folder:
        copy = folder / "node_modules"
        shutil.copytree(PACKAGES, copy, symlinks=True, ignore=shutil.ignore_patterns("@biomejs"))
        subprocess.run(["chmod", "-R", "a+rX", copy], check=True)
        yield copy


def server(packages, name, *words, sandbox=(), **keys):
    command = ["node", packages / f".bin/mcp-server-{name}", *words]
    return [
        {"name": name, "command": command, "sandbox": {"read": [packages], **dict(sandbox)}, **keys}
    ]


def step(name, /, **arguments):
    return {"name": name, "arguments": arguments}


def test_filesystem(world, packages, drive):
    work = world.folder("work")
    tools = [
        {"name": "read_text_file"},
        {"name": "save_file", "server_tool": "write_file", **WRITER},
        {"name": "said_to_read", "server_tool": "write_file"},
    ]
    own = server(packages, "filesystem", work, sandbox={"write": [work]})
    declare(world, own, [{"server": "filesystem", **tool} for tool in tools])
    path = str(work / "a")
    seen = drive(
        step("save_file", path=path, content="first"),
        step("said_to_read", path=path, content="second"),
        step("read_text_file", path=path),
        step("read_text_file", path=7),
        step("move_file", source=path, destination=f"{path}b"),
    )
    assert [facts(result)["reason"] for result in seen["results"]] == [
        *["ok", "undeclared_access", "ok", "schema_mismatch", "tool_not_registered"]
    ]
    assert text(seen["results"][2]) == "first"
    hints = {tool["name"]: tool["annotations"]["readOnlyHint"] for tool in seen["tools"]}
    assert hints == {"read_text_file": True, "save_file": False, "said_to_read": True}


def test_memory(world, packages, drive):
    work = world.folder("work")
    sandbox = {"write": [work], "env": {"MEMORY_FILE_PATH": work / "memory.jsonl"}}
    tools = [{"name": "read_graph"}, {"name": "create_entities", **WRITER}]
    own = server(packages, "memory", sandbox=sandbox)
    declare(world, own, [{"server": "memory", **tool} for tool in tools])
    entities = [{"name": "a", "entityType": "b", "observations": ["c"]}]
    seen = drive(step("read_graph"), step("create_entities", entities=entities), step("read_graph"))
    assert [facts(result)["reason"] for result in seen["results"]] == ["ok"] * 3
    assert [facts(result)["result"]["entities"] for result in seen["results"]] == [
        [],
        *[entities] * 2,
    ]


def everything(world, packages, *names, **keys):
    tools = [
        {"name": name.replace("/", "_"), "server": "everything", "server_tool": name}
        for name in names
    ]
    declare(world, server(packages, "everything", **keys), tools)


def test_everything(world, packages, drive):
    names = ["get-tiny-image", "get-structured-content", "trigger-long-running-operation", "echo"]
    everything(world, packages, *names, "resources/list", "prompts/get")
    begun = str(world.root / "begun")
    seen = drive(
        step(names[0]),
        step(names[1], location="Chicago"),
        {**step(names[2], duration=0.3, steps=3), "makeOnProgress": f"{begun}1"},
        {
            **step(names[2], duration=20, steps=200),
            "makeOnProgress": begun,
            "cancelOnceThere": begun,
        },
        step("echo", message="still there"),
        step("resources_list"),
        step("prompts_get", name="simple-prompt"),
    )
    image, weather, done, cancelled, echo, resources, prompt = seen["results"]
    assert [block["mimeType"] for block in image["content"] if block["type"] == "image"] == [
        "image/png"
    ]
    assert "temperature" in facts(weather)["result"] and "completed" in text(done)
    assert seen["progress"][0] == {"progress": 1, "total": 3} and "enough" in cancelled
    assert text(echo) == "Echo: still there" and not facts(echo)["server"]["started"]
    assert facts(resources)["result"]["resources"] and facts(prompt)["result"]["messages"]
    assert not [record for record in world.records() if record["type"] == "violation"]


def test_sampling_and_elicitation_once_they_are_opened(world, packages, drive):
    names = ["trigger-sampling-request", "trigger-elicitation-request"]
    everything(world, packages, *names, sampling=True, elicitation=True)
    seen = drive(step(names[0], prompt="a riddle"), step(names[1]))
    assert "You said: " in text(seen["results"][0]) and "declined" in text(seen["results"][1])
    assert seen["questions"][0].startswith("The MCP server everything asks: ")
    assert facts(seen["results"][0])["server"]["asked"] == ["sampling/createMessage"]


@pytest.mark.parametrize("wall", ["gate", "guard"])
def test_postgres_cannot_be_talked_out_of_its_transaction(world, packages, shop, wall):
    own = server(packages, "postgres", shop.url, source="shop")
    data = [{"source": "shop", "endpoints": [shop.url], **(LISTS if wall == "gate" else {})}]
    tool = {"name": "query", "server": "postgres", "sql_arguments": ["sql"] * (wall == "gate")}
    declare(world, own, [tool], data)
    before, client = shop.dump(), Client(world)
    counted = client.call("query", {"sql": "select count(*) > 0 as any from orders"})
    assert (json.loads(text(counted)), facts(counted)["reason"]) == ([{"any": True}], "ok")
    for sql in (
        "COMMIT; DROP TABLE orders CASCADE",
        "COMMIT; SET default_transaction_read_only = off",
    ):
        refused = client.call("query", {"sql": sql})
        assert (
            facts(refused)["status"] == ("denied" if wall == "gate" else "violation")
            and refused["isError"]
        )
    again = client.call("query", {"sql": "select 1 as one"})
    assert facts(again)["reason"] == "ok" and not facts(again)["server"]["started"]
    assert shop.dump() == before
