"""The LSM programs' reports reach the record, however far the supervisor falls behind."""

import os
import signal
from pathlib import Path

import pytest

from hosts import IN_GUEST
from pins import PINS, entries
from world import children, descendants, wait_until

pytestmark = pytest.mark.enforcer("ebpf")

SPARE_RINGS = 6


def each(count, command):
    return f"n=0; while [ $((n += 1)) -le {count} ]; do {command}; done 2>/dev/null"


def counts(result, kind="violations"):
    return [(event["operation"], event["target"], event["count"]) for event in result[kind]]


def total(result, kind):
    return sum(event["count"] for event in result[kind]) + result["events_dropped"]


def unattended(world, script):
    """A call whose launcher is stopped, once its tool has run the script or has been held."""
    launcher = world.paused(script)
    tool = Path(f"/proc/{children(descendants(launcher.pid, 'keeper')[0])[0]}/status")
    launcher.send_signal(signal.SIGSTOP)
    os.write(launcher.stdin.fileno(), b"\n")

    def state():
        try:
            return tool.read_text().split("State:")[1].split()[0]
        except OSError:
            return "Z"

    wait_until(lambda: state() in "TtZ")
    launcher.was_held = state() != "Z"
    return launcher


def finish(world, launcher):
    """The call's last record, which has more events than its result shows."""
    launcher.send_signal(signal.SIGCONT)
    launcher.communicate()
    return world.records()[-1]


@pytest.fixture
def deep(world):
    """A folder whose name is long, so that few reports fill a ring."""
    return world.folder("/".join(["d" * 250] * 12) + "/__pycache__")


@pytest.mark.parallel
def test_a_flood_is_counted_and_costs_no_other_call_an_event(world):
    secret = world.file("secret")
    flood = unattended(world, each(5000, "true >$n"))
    result = world.call("cat", secret)
    assert (counts(result), result["events_dropped"]) == ([("read", str(secret), 1)], 0)
    result = finish(world, flood)
    assert not flood.was_held and total(result, "violations") == 5000
    assert result["violations"][999]["target"] == str(world.cwd / "1000")
    assert counts(world.call("cat", secret)) == [("read", str(secret), 1)]


def test_every_watched_read_arrives_and_so_does_what_follows(world):
    files = [world.file(f"cwd/{n}") for n in range(1, 901)]
    secret = world.file("secret")
    world.tool(write=[world.cwd], audit={"watch": [world.cwd]})
    result = finish(world, unattended(world, f"{each(900, 'true <$n')}; true >out; true <{secret}"))
    reads = [("read", str(file), 1) for file in files]
    assert counts(result, "accesses") == [*reads, ("write", str(world.cwd / "out"), 1)]
    assert (counts(result), result["events_dropped"]) == ([("read", str(secret), 1)], 0)


@pytest.mark.parametrize("violates", [False, True])
def test_probes_that_fill_every_ring_neither_make_nor_hide_a_violation(world, deep, violates):
    secret = world.file("secret")
    script = f"cd {deep}; {each(800, 'true >$n.pyc')}; true <{secret if violates else os.devnull}"
    launcher = unattended(world, script)
    result = finish(world, launcher)
    assert launcher.was_held and total(result, "probes") == 800
    assert counts(result) == [("read", str(secret), 1)] * violates
    assert result["reason"] == ("undeclared_access" if violates else "ok")


def test_a_call_that_finds_no_spare_ring_loses_nothing(world, deep):
    script = f"cd {deep}; {each(40, 'true >$n.pyc')}; true"
    launchers = [unattended(world, script) for _ in range(SPARE_RINGS + 1)]
    assert [launcher.was_held for launcher in launchers] == [False] * SPARE_RINGS + [True]
    for launcher in launchers:
        result = finish(world, launcher)
        assert (result["reason"], len(result["probes"]), result["events_dropped"]) == ("ok", 40, 0)
    launcher = unattended(world, script)
    assert (launcher.was_held, finish(world, launcher)["reason"]) == (False, "ok")


def test_a_killed_launchers_events_are_counted(world, require):
    require("guest", IN_GUEST)
    secret, watched = world.file("secret"), world.file("watched")
    world.tool(read=[watched], audit={"watch": [watched]})
    script = f"{each(600, 'true >$n')}; {each(3, f'true <{secret}')}; true <{watched}"
    launcher = unattended(world, script)
    launcher.kill()
    launcher.wait()

    # A call with another state folder takes the slot and the spare ring first.
    other = {**world.env, "REACH_STATE_DIR": str(world.root / "other")}
    assert total(world.sh(each(600, "true >x$n"), env=other), "violations") == 600
    world.call("true").assert_clean()
    [record] = [record for record in world.records() if record["type"] == "unfinished"]
    assert (record["events_dropped"], record["refusals_dropped"]) == (604, 603)


@pytest.mark.parametrize("clears", [["call"], ["bpf", "status"]])
def test_a_killed_launchers_slot_is_freed_without_a_way_to_its_cgroup(world, require, clears):
    require("guest", IN_GUEST)
    launcher = unattended(world, "true")
    launcher.kill()
    launcher.wait()
    argv = world.launcher("true") if clears == ["call"] else [world.programs / "reach", *clears]
    pins = next(PINS.iterdir())
    assert len(entries(pins)) == 1
    assert world.run(["setpriv", "--bounding-set=-dac_read_search", *argv]).returncode == 0
    assert entries(pins) == []
