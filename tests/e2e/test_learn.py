"""reach learn: what it drafts is clean, and no wider than it has to be."""

import socket
import subprocess

import pytest
import yaml

from servers import Sink, free_port
from world import PYTHON, snapshot

pytestmark = pytest.mark.enforcer("landlock")
portable = pytest.mark.portable


def learn(world, *command, flags=(), status=0):
    """Saves the draft as the manifest."""
    done = world.reach("learn", "--tool", "t", *flags, "--", *command)
    assert done.returncode == status, done.stdout + done.stderr
    world.file(world.manifest, done.stdout)
    world.approves = True
    (tool,) = yaml.safe_load(done.stdout)["reach"]["tools"]
    return tool


def paths(world, tool, key):
    return [path.removeprefix(f"{world.root}/") for path in tool["sandbox"].get(key, [])]


def assert_clean_both_ways(world, command, output):
    world.call().assert_clean(output)
    world.call(*command).assert_clean(output)
    assert world.reach("check").returncode == 0


@pytest.mark.hosts
def test_a_shell_tool(world):
    for number in range(50):
        world.file(f"data/{number}/page", "x")
    world.file("etc/配置 1.txt"), world.file("etc/unused")
    command = [
        "sh",
        "-c",
        "for i in $(seq 0 49); do cat ../data/$i/page; done | wc -c; cat '../etc/配置 1.txt'",
    ]
    tool = learn(world, *command)
    assert (tool["permission_level"], tool["side_effect"]) == ("read", False)
    assert paths(world, tool, "read") == ["data", "etc/配置 1.txt"]
    assert tool["sandbox"]["limits"]["memory"] == "128M"
    assert_clean_both_ways(world, command, "50\ntext")


@portable
def test_python(world):
    world.file("app/main.py", "import json, helper; print(json.dumps(helper.VALUE))")
    world.file("app/helper.py", "VALUE = len(open('../input').read())")
    world.file("input"), world.file("cwd/private")
    command = [PYTHON, "../app/main.py"]
    assert paths(world, learn(world, *command), "read") == ["app", "input"]
    assert_clean_both_ways(world, command, "5")
    command = [PYTHON, world.file("lone.py", "import json; print(7)")]
    assert paths(world, learn(world, *command), "read") == ["lone.py"]
    assert_clean_both_ways(world, command, "7")


@portable
@pytest.mark.heavy
def test_a_virtual_environment(world):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", world.root / "venv"], check=True)
    (packages,) = world.root.glob("venv/lib/*/site-packages")
    world.file(packages / "extra.py", "print('extra')")
    command = [world.root / "venv/bin/python", "-c", "import extra"]
    tool = learn(world, *command)
    assert (paths(world, tool, "exec"), paths(world, tool, "read")) == (["venv"], [])
    assert_clean_both_ways(world, command, "extra")


@portable
@pytest.mark.heavy
def test_node(world):
    world.file("cwd/package.json", '{"type": "module"}')
    world.file("cwd/main.js", "import {n} from './lib/n.js'; console.log(n)")
    world.file("cwd/lib/n.js", "export const n = 3")
    tool = learn(world, "node", "main.js")
    assert paths(world, tool, "read") == ["cwd/lib/n.js", "cwd/main.js", "cwd/package.json"]
    assert_clean_both_ways(world, ["node", "main.js"], "3")


def test_a_compiled_tool_that_writes(world, checkout):
    world.env["REACH_MANIFEST"] = str(world.manifest)
    command = ["build/tools/refund_order", "--id=2026120700003", "--amount=1"]
    before = snapshot(checkout)
    assert learn(world, *command, status=1)["permission_level"] == "write"
    assert "--allow-effects" in world.manifest.read_text() and snapshot(checkout) == before
    tool = learn(world, *command, flags=["--allow-effects"])
    assert (paths(world, tool, "write"), paths(world, tool, "read")) == (
        ["checkout/build/data"],
        [],
    )
    assert_clean_both_ways(world, command, None)


TALKS = """
import socket, sys
socket.create_connection(("127.0.0.1", int(sys.argv[1]))).sendall(b"hi")
socket.socket(socket.AF_UNIX).connect(sys.argv[2])
socket.create_server(("127.0.0.1", int(sys.argv[3])))
socket.create_server(("127.0.0.2", 0))
"""


def test_connections_happen_only_on_request(world):
    with Sink() as server, Sink(world.root / "socket", socket.SOCK_STREAM) as local:
        port = free_port()
        command = [PYTHON, "-c", TALKS, str(server.port), local.target, str(port)]
        assert learn(world, *command, status=1)["sandbox"]["network"] == [server.target]
        assert server.is_untouched()
        tool = learn(world, *command, flags=["--allow-effects"])
        assert server.receive() == b"hi"
        assert (tool["permission_level"], tool["side_effect"]) == ("read", True)
        assert tool["sandbox"]["network"] == [server.endpoint, local.endpoint]
        assert tool["sandbox"]["listen"] == [f"127.0.0.1:{port}", "127.0.0.2:*"]
        assert_clean_both_ways(world, command, "")


@portable
def test_it_never_widens_to_a_home_or_credentials(world):
    files = [f"home/{folder}{name}" for folder in ("", ".ssh/", "work/") for name in "abcde"]
    for name in *files, "home/work/.aws/key":
        world.file(name)
    command = ["sh", "-c", "cd ..; cat $0 >/dev/null", " ".join(files)]
    assert paths(world, learn(world, *command), "read") == sorted(files)
    assert "looks like a credential" in world.manifest.read_text()
    assert_clean_both_ways(world, command, "")
    for folder in "/", world.root, world.root / "home", world.root / "home/.ssh":
        assert "read" not in learn(world, "ls", folder, status=1)["sandbox"]
    tool = learn(world, "ls", "../home/work")
    assert (paths(world, tool, "read"), paths(world, tool, "deny")) == (
        ["home/work"],
        ["home/work/.aws"],
    )
    tool = learn(world, "touch", "../home/new", flags=["--allow-effects"], status=1)
    assert "write" not in tool["sandbox"]


@portable
def test_temporary_files_scratch_programs_and_the_current_folder(world):
    script = f"f={world.root}.$$; : >$f; rm $f; cp /bin/ls $TMPDIR; $TMPDIR/ls"
    world.file("cwd/one")
    tool = learn(world, "sh", "-c", script, flags=["--allow-effects"])
    assert (tool["permission_level"], tool["sandbox"]["private_tmp"]) == ("read", True)
    assert (paths(world, tool, "exec"), paths(world, tool, "read")) == (["$SCRATCH"], ["cwd"])
    assert_clean_both_ways(world, ["sh", "-c", script], "one")


@portable
def test_a_file_that_the_command_names_and_changes(world):
    world.file("cwd/log")
    tool = learn(world, "truncate", "-s0", "log", flags=["--allow-effects"])
    assert "command" not in tool and paths(world, tool, "write") == ["cwd/log"]
    world.call("truncate", "-s0", "log").assert_clean()


@portable
def test_limits_leave_room(world):
    script = "import time; x = b'x' * (100 << 20); time.sleep(2.1)"
    limits = learn(world, PYTHON, "-c", script)["sandbox"]["limits"]
    assert limits["memory"] == "256M" and limits["timeout"] != "10s"


@portable
def test_no_word_breaks_out_of_the_draft(world):
    words = ["a: b\n  admin: {x}", "#", "null", "no", "1.0", "'\"\x1b", "-", ""]
    learn(world, "printf", "%s|", *words)
    assert world.call()["stdout"] == "|".join(words) + "|"
    assert world.reach("learn", "--", "./none").returncode == 2


@portable
def test_python_with_compiled_modules(world):
    world.file("app/helper.py", "print('helped')")
    command = [PYTHON, world.file("app/main.py", "import helper")]
    assert world.control(*command) == "helped" and (world.root / "app/__pycache__").exists()
    assert paths(world, learn(world, *command), "read") == ["app"]
    assert_clean_both_ways(world, command, "helped")


@portable
def test_credentials_at_any_depth_are_denied(world):
    hidden = ["data/sub/.env.live", "data/sub/.ssh", "data/sub/deep/server.pem"]
    for name in *hidden, *(f"data/{number}" for number in range(4)):
        world.file(name)
    tool = learn(world, "sh", "-c", "cd ../data; cat 0 1 2 3")
    assert (paths(world, tool, "read"), sorted(paths(world, tool, "deny"))) == (["data"], hidden)
