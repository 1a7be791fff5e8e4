"""The LSM programs load once, and no running call ever loses them."""

import fcntl
import json
import os
import shutil
import signal
from contextlib import ExitStack

import pytest

from hosts import IN_GUEST
from pins import PINS, attached, bpftool, entries, generations, own_generation
from world import processes_with, wait_until

pytestmark = pytest.mark.enforcer("ebpf")


@pytest.fixture(autouse=True)
def only_in_a_guest(require):
    require("guest", IN_GUEST)


@pytest.fixture
def running(world):
    """A call that reads a secret once it goes on."""
    return world.paused(f"cat {world.file('secret')}")


def assert_was_held(world, tool):
    result = json.loads(tool.communicate()[0])
    events = [(event["target"], event["layer"]) for event in result["violations"]]
    assert (result["stdout"], events) == ("", [(str(world.root / "secret"), "ebpf")])


@pytest.mark.parallel
def test_racing_first_calls_load_the_programs_once(world):
    assert world.reach("bpf", "unload").returncode == 0
    wait_until(lambda: not attached())
    assert world.reach("bpf", "status").returncode == 1
    command = world.launcher("cat", world.file("secret"), flags=["--json"])
    for tool in [world.start(command) for _ in range(6)]:
        assert_was_held(world, tool)

    links = attached()
    assert len(links) == len(list(PINS.glob("*/link-*")))
    assert [(entry["loaded"], entry["calls"]) for entry in generations(world)] == [(True, 0)]
    assert (world.reach("bpf", "load").returncode, attached()) == (0, links)


def test_unloading_waits_for_a_running_call(world, running):
    done = world.reach("bpf", "unload")
    assert done.returncode == 1 and "1 running call" in done.stdout
    assert_was_held(world, running)


def test_a_running_call_outlasts_its_pins(world, running):
    shutil.rmtree(PINS)
    world.call("true").assert_clean()
    assert_was_held(world, running)


def test_an_upgrade_leaves_a_running_call_its_programs(world, running):
    old, new = own_generation(world), "0" * 16
    upgraded = world.root / "reach-exec"
    for name in "reach-exec", "reach-monitor":
        binary = (world.programs / name).read_bytes()
        world.file(name, binary.replace(old.encode(), new.encode()), 0o755)

    tool = world.start([upgraded, *world.launcher("cat", "../secret", flags=["--json"])[1:]])
    assert_was_held(world, tool)
    assert {entry["generation"]: entry["calls"] for entry in generations(world)} == {old: 1, new: 0}
    assert world.reach("bpf", "unload").returncode == 1
    assert os.listdir(PINS) == [old]
    assert_was_held(world, running)


def test_a_killed_launcher_frees_no_tool_and_is_cleared_later(world):
    marker = f"marker-{world.root.name}"
    tool = world.paused(f": {marker}")
    folder = PINS / own_generation(world)
    tool.send_signal(signal.SIGKILL)
    wait_until(lambda: not processes_with(marker))
    assert len(entries(folder)) == 1
    world.call("true").assert_clean()
    assert entries(folder) == []


def test_a_call_whose_policy_is_missing_is_refused_everything(world):
    world.tool(read=[world.cwd])
    tool = world.paused(f"true <{world.file('cwd/granted')} || exit 7")
    calls = PINS / own_generation(world) / "calls"
    key = entries(calls.parent)[0]["key"]
    bpftool("map", "update", "pinned", calls, "key", *key, "value", 99, 0, 0, 0)
    assert json.loads(tool.communicate()[0])["exit_code"] == 7


def test_with_every_slot_taken_a_call_is_refused_or_takes_landlock(world):
    world.call("true").assert_clean()
    with ExitStack() as stack:
        for slot in (PINS / own_generation(world)).glob("[0-9]*"):
            lock = os.open(slot, os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX)
        world.call("true").assert_refused("protection_unavailable", 125, "128 calls")
        world.enforcer = "auto"
        assert world.call("true")["enforcer"] == "landlock"
    assert world.call("true")["enforcer"] == "ebpf"


def test_a_grant_does_not_let_a_tool_take_the_programs_away(world):
    world.tool(write=["/sys/fs"])
    link = PINS / own_generation(world) / "link-0"
    world.call("rm", "-f", link).assert_violation("write", link)
    assert link.exists()


def test_a_launcher_that_is_short_of_descriptors_leaves_the_programs_alone(world):
    world.call("true").assert_clean()
    before = {path: path.stat().st_ino for path in PINS.iterdir()}
    done = world.run(["prlimit", "--nofile=20", *world.launcher("true")])
    assert done.returncode == 125 and "Too many open files" in done.stderr
    assert {path: path.stat().st_ino for path in PINS.iterdir()} == before
