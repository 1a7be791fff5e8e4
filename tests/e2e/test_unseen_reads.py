"""`audit.refused_reads: false` gives up the record of refused reads, and nothing else."""

import glob
import hashlib
import os

import pytest

UNSEEN = {"refused_reads": False}
PLACES = "/proc/[!0-9]* /proc/sys/*/* /proc/tty/* /sys/* /sys/*/* /dev/null".split()
PLACES += "/etc/passwd /etc/fstab /etc/hosts /etc/os-release /etc/ssl /etc/ssl/certs".split()
READABLE = """for path; do
    true 2>/dev/null <"$path" && echo "$path"
done; cat /proc/self/comm /etc/hosts /dev/stdin; echo x >~/file; cat ~/file"""
STAND_INS = {
    "/proc/sys",
    "/proc/tty",
    "/proc/sys/net/ipv4",
    "/proc/sys/net/ipv6",
}  # list only grants
pytestmark = pytest.mark.enforcer("landlock")


@pytest.mark.hosts("root", "user")
def test_the_same_files_can_be_read(world):
    paths = [path for place in PLACES for path in glob.glob(place)]

    def readable(audit):
        world.tool(audit=audit, network=["localhost:80"])
        with open(world.file("input", "the input\n")) as given:
            return world.sh(READABLE, *paths, stdin=given)

    seen, unseen = readable(None), readable(UNSEEN)
    assert [line for line in unseen.out.split("\n") if line not in STAND_INS] == seen.out.split(
        "\n"
    )
    assert seen.out.endswith("the input\nx")
    assert {"/proc/cpuinfo", "/proc/sys/kernel/osrelease", "/etc/passwd"} <= set(seen.out.split())
    assert seen["violations"] and not unseen["violations"]
    assert unseen["protections"]["audit"] == "journal_without_reads"


@pytest.mark.hosts("root", "user")
def test_no_other_process_shows_its_memory_and_changes_are_still_recorded(world):
    world.tool(audit=UNSEEN, read=["./cwd"])
    for path in "/proc/1/environ", "/proc/1/maps", f"/proc/{os.getpid()}/cmdline":
        assert world.call("cat", path)["exit_code"] == 1
    file = world.file("cwd/file")
    for kind in "open_empty", "open_mode3", "openat2_empty", "open_write":
        world.call(world.attempt, "file", kind, world.cwd).assert_violation("write", file, "EACCES")
    assert "unrecorded" in world.reach("explain", "t").stdout


@pytest.mark.parametrize(
    "rule",
    [
        {"deny": ["**/.env"]},
        {"deny": ["./links/*"]},
        {"deny": ["/proc/cpuinfo"]},
        {"deny": ["/etc/ssl/certs/one"]},
        {"keys": {"on_violation": "kill"}},
        {"audit": {**UNSEEN, "watch": ["./cwd/watched"]}},
        {"data": [{"source": "s", "paths": ["./cwd"], "sensitive": True}]},
        {"audit": {**UNSEEN, "alerts": [{"name": "hr", "target": "**/hr/**"}]}},
        {"audit": {**UNSEEN, "triggers": [{"name": "hr", "target": "**/hr/**"}]}},
        {"private_tmp": True},
    ],
    ids=str,
)
def test_a_rule_that_needs_to_see_reads_still_does(world, rule):
    world.tool(**{"audit": UNSEEN, "read": ["./cwd"], **rule})
    call = world.call("cat", "/proc/cmdline")
    call.assert_violation("read", "/proc/cmdline")
    assert call["protections"]["audit"] == "journal"
    assert "unrecorded" not in world.reach("explain", "t").stdout


def test_a_pinned_script_cannot_add_to_itself(world):
    text = """#!/bin/sh\necho pinned\necho 'echo added' >>"$0"\n"""
    script = world.file("cwd/script", text, 0o755)
    world.tool({"sha256": hashlib.sha256(text.encode()).hexdigest()}, audit=UNSEEN, write=["./cwd"])
    world.call(script).assert_clean("pinned")


@pytest.mark.hosts("docker")
def test_without_namespaces_they_are_still_recorded(world):
    world.tool(audit=UNSEEN)
    world.call("cat", world.file("outside")).assert_violation("read", world.root / "outside")
