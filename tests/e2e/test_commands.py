"""reach init, check and explain, and how the manifest is found and read."""

import json
import re

import pytest

from conftest import CHECKOUT

pytestmark = pytest.mark.portable

COMMANDS = ["init", "check", "explain", "why", "doctor", "audit list", "audit show", "audit verify"]
COMMANDS += ["bpf load", "bpf status", "bpf unload", "test", "settle", "scan", "learn", "diff"]
COMMANDS += [f"approvals {verb}" for verb in ["list", "show", "approve", "deny"]]
COMMANDS += [f"session {verb}" for verb in ["show", "stage", "extend", "reset", "end"]]
COMMANDS += [f"token {verb}" for verb in ["issue", "show", "revoke"]]
MANIFEST = """\
# 订单
reach:
  tools:
    - name: t
      sandbox:
        read: [./cwd]
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(world, command):
    done = world.reach(*command.split(), "--help")
    assert (
        done.returncode == 0
        and re.search(f"example: (sudo )?reach {command}", done.stdout)
        and "--json" in done.stdout
    )
    assert command in world.reach("--help").stdout
    assert world.reach(*command.split(), "--nonsense").returncode == 2


def test_a_mistyped_command(world):
    done = world.reach("explian")
    assert done.returncode == 2 and "did you mean `explain`" in done.stderr


def test_init_starts_a_manifest_that_works_and_replaces_none(world):
    del world.env["REACH_MANIFEST"]
    world.call("true").assert_refused("manifest_invalid", 125, "reach init")
    assert world.reach("init").returncode == 0
    world.call("ls", tool="read_only").assert_clean("reach_manifest.yaml")

    manifest = world.cwd / "reach_manifest.yaml"
    manifest.write_text(uncommented := re.sub(r"(?m)^( +)# (?!A )", r"\1", manifest.read_text()))
    assert (world.reach("init").returncode, manifest.read_text()) == (2, uncommented)
    assert (
        json.loads(world.reach("check", "--json").stdout).items()
        >= {"valid": True, "tools": 2}.items()
    )


def test_a_second_manifest_cannot_take_over(world):
    del world.env["REACH_MANIFEST"]
    world.file("cwd/manifests/reach_manifest.yaml", MANIFEST)
    world.call("true").assert_clean()
    world.file("cwd/reach_manifest.yaml", MANIFEST)
    world.call("true").assert_refused("manifest_invalid", 125, "two manifests")
    assert world.reach("check").returncode == 2


def test_every_error_comes_in_one_go(world):
    world.file(
        world.manifest,
        MANIFEST + "        wirte: [x]\n      permission_level: raed\n      source: nowhere\n",
    )
    check, call = world.reach("check"), world.call("true")
    lines = check.stderr.splitlines()
    assert [line.split(": ")[0] for line in lines] == [f"{world.manifest}:{n}" for n in [7, 8, 9]]
    assert (check.returncode, call.exit, call["errors"]) == (1, 125, lines)
    assert "`write`" in lines[0] and "`read`" in lines[1]
    assert all(line in world.run(world.launcher("true")).stderr for line in lines)


def test_explain_prints_the_whole_plan(world):
    world.tool(
        {"command": ["cat"]},
        write=["./cwd"],
        deny=["**/.env"],
        network=["localhost:80"],
        pass_env=["KEY"],
    )
    world.env["KEY"] = "its-value"
    text = world.reach("explain", "t").stdout
    for part in [
        world.cwd,
        "**/.env",
        "broker",
        "localhost:80",
        "/usr/lib",
        "scratch",
        world.state,
        "timeout 1m",
        "KEY",
    ]:
        assert str(part) in text
    plan = json.loads(world.reach("explain", "t", "--json").stdout)
    assert [(g["path"], g["rights"]) for g in plan["grants"] if g["origin"] == "manifest"] == [
        (str(world.cwd), ["read", "write"])
    ]
    assert "its-value" not in text + json.dumps(plan)
    assert world.reach("explain", "other").returncode == 2


@pytest.mark.parametrize(
    "question, status",
    [
        ("read /etc/passwd", 0),
        ("read /etc/shadow", 1),
        ("exec /bin/sh", 0),
        ("exec ls", 0),
        ("write /dev/stdout", 0),
        ("read /proc/self/status", 0),
        ("read /proc/self/root/etc/shadow", 1),
        ("read /proc/self/../../etc/shadow", 1),
        ("write $SCRATCH/x", 0),
        ("connect localhost:80", 0),
        ("connect other.test:80", 1),
        ("listen 127.0.0.1:80", 1),
        ("syscall read", 0),
        ("syscall ptrace", 1),
        ("signal 1", 1),
        ("syscall nonsense", 2),
        ("connect 127.0.0.1", 2),
        ("fly /", 2),
    ],
)
def test_why(world, question, status):
    world.tool(network=["127.0.0.1:80"])
    assert world.reach("why", "t", *question.split()).returncode == status


def test_the_manifest_reference_names_every_key():
    keys = (
        (CHECKOUT / "launcher/policy/manifest/keys.c")
        .read_text()
        .split("/* Reserved.")[0]
        .split("KEYS[] =")[1]
    )
    reference = (CHECKOUT / "docs/reference/manifest.md").read_text()
    names = re.findall(r'\{[A-Z_]+[(,] ?"?(\w+)', keys)
    assert len(names) > 40 and [name for name in names if f"`{name}`" not in reference] == []


def test_the_security_page_names_tests_that_exist():
    cited = re.findall(r"`(test_\w+)`", (CHECKOUT / "docs/design/security.md").read_text())
    tests = "".join(path.read_text() for path in (CHECKOUT / "tests/e2e").glob("test_*.py"))
    assert len(cited) > 12 and [name for name in cited if f"def {name}(" not in tests] == []


@pytest.mark.parametrize(
    "deny",
    [
        "**/*.{pem,key}",
        "./k?.key",
        "./k[0-9].key",
        "**/[id]/*.key",
        "./a.pem, ./b.key",
        "./a ./b",
        "-./a",
        "./a\n",
        "./a ",
        "data\\a",
        "**/d//a",
        "**/a, **/b",
    ],
)
def test_a_deny_that_would_hold_nothing_is_an_error(world, deny):
    world.tool(read=["."], deny=[deny])
    world.call("true").assert_refused("manifest_invalid", 125, "only wildcard")


def test_check_reports_all_that_the_host_lacks(world):
    world.tool({"cwd": "a"}, write=["b", "c"], read=["d"], deny=["e"], env={"PATH": "$PATH:/x"})
    report = json.loads(world.reach("check", "--json").stdout)
    assert (len(report["errors"]), len(report["warnings"])) == (3, 3)
