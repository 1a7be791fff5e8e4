"""For random plans and accesses, `reach why` says what the enforcer then does."""

import json
import random
import shutil
import socket

import pytest

from hosts import IN_GUEST

FOLDERS = ["a", "a/b", "a/b/c", "a/bb", "d", "d/b"]
NAMES = ["file", ".env", "x.key", "program"]
LINKS = {"a/to-d": "../d", "d/to-file": "../a/b/file", "d/b/link.key": "../file"}
GLOBS = ["**/.env", "**/*.key", "**/b/c", "./a/**/file", "./a/b/*.key", "./d/*"]
OF_THE_HOST = ["/etc/passwd", "/etc/fstab", "/proc/cpuinfo", "/proc/cmdline", "/proc/self/status"]
TOOL = """
while read -r kind target; do
    case $kind in
        read) (: <"$target") ;;
        write) (: >>"$target") ;;
        exec) "$target" ;;
        connect) [ "$("$1" network stream 127.0.0.1 "${target#*:}")" = ok ] ;;
    esac 2>/dev/null && echo allowed || echo refused
done
"""


def furnish(world):
    files = [f"{folder}/{name}" for folder in FOLDERS for name in NAMES]
    for name in files:
        world.file(name, mode=0o755)
        if name.endswith("program"):
            shutil.copyfile("/bin/true", world.root / name)
    for name, target in LINKS.items():
        world.link(name, target)
    return files


def declare(world, dice, files, ports):
    def some(choices, most):
        return dice.sample(choices, dice.randint(0, most))

    paths = [f"./{name}" for name in FOLDERS * 4 + files]
    world.tool(
        audit={"refused_reads": dice.random() < 0.5},
        read=some(paths, 3),
        write=some(paths, 2),
        exec=[world.attempt, *some(paths, 2)],
        deny=some(paths + GLOBS * 6, 2),
        read_only=some(paths + GLOBS * 6, 2),
        network=[f"127.0.0.{dice.choice(['1', '0/30', '2'])}:{port}" for port in some(ports, 2)],
    )


def accesses(world, dice, files, ports):
    crooked = ["a/to-d/file", "a/to-d/b/.env", "d/to-file", "d/b/link.key", "a/b/../../d/file"]
    programs = [name for name in files if name.endswith("program")] + ["a/to-d/program"]
    choices = {
        "read": files + crooked * 2 + FOLDERS + OF_THE_HOST,
        "write": files
        + crooked * 2
        + [f"{folder}/new{n}" for folder in FOLDERS for n in ["", ".key"]],
        "exec": programs,
    }
    for kind, count in ("read", 10), ("write", 8), ("exec", 3):
        yield from ((kind, world.root / name) for name in dice.sample(choices[kind], count))
    yield from (("connect", f"127.0.0.1:{port}") for port in ports)


def pytest_generate_tests(metafunc):
    seeds = 6 if IN_GUEST else 200 if metafunc.config.option.stress else 25
    metafunc.parametrize("seed", range(seeds))


@pytest.mark.hosts()
def test_why_agrees_with_the_enforcer(world, seed):
    dice = random.Random(seed)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(
        ("127.0.0.1", 0)
    ) as other:
        ports = [server.getsockname()[1] for server in (one, other)]
        files = furnish(world)
        declare(world, dice, files, ports)
        asked = list(accesses(world, dice, files, ports))
        said = [json.loads(world.reach("why", "t", *access, "--json").stdout) for access in asked]
        call = world.sh(TOOL, world.attempt, input="".join(f"{a} {b}\n" for a, b in asked))
    done = dict(zip(asked, call.out.split(), strict=True))
    expected = {a: "allowed" if s["allowed"] else "refused" for a, s in zip(asked, said)}
    assert done == expected, world.manifest.read_text()

    unseen = {"read"} if call["protections"]["audit"] != "journal" else set()
    refused = {(s["operation"], s["target"]) for s in said if not s["allowed"]}
    end = world.records()[-1]
    recorded = {(e["operation"], e["target"]) for e in end["violations"] + end["probes"]}
    assert recorded == {event for event in refused if event[0] not in unseen}
