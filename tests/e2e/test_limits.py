"""Limits, held by a cgroup where the host has controllers and else by sampling."""

import signal
from pathlib import Path

import pytest

from hosts import IN_GUEST
from world import PYTHON, children, descendants, wait_until

pytestmark = pytest.mark.hosts()

TREE = Path("/sys/fs/cgroup")
LONG_ENOUGH = 20  # seconds for which a burst waits to be seen, before it ends by itself


def burst(world, *arguments, **options):
    return world.call(world.attempt, "burst", *arguments, **options)


def assert_hit(world, call, reason, key):
    assert (call["status"], call["reason"], call.exit) == ("violation", reason, 123), call
    assert f"sandbox.limits.{key}" in call["message"] and call["rule"] == world.rule_of(f"{key}:")
    assert world.records()[-1]["reason"] == reason


def test_processes(world):
    assert world.control(world.attempt, "burst", "processes", 40, 0) == "ok"
    world.tool(limits={"processes": 16})
    burst(world, "processes", 15, 1).assert_clean("ok")
    assert_hit(world, burst(world, "processes", 40, LONG_ENOUGH), "process_limit", "processes")


@pytest.mark.parametrize("kind", ["memory", "memfd"])
def test_memory_counts_over_the_whole_tree(world, kind):
    assert world.control(world.attempt, "burst", kind, 160, 0) == "ok"
    world.tool(limits={"memory": "96M"})
    burst(world, kind, 48, 1).assert_clean("ok")
    assert_hit(world, burst(world, kind, 160, LONG_ENOUGH), "memory_limit", "memory")


def test_a_page_that_children_share_counts_once(world):
    world.tool(limits={"memory": "96M"})
    call = burst(world, "shared_pages", 48, 1)
    call.assert_clean("ok")
    assert 48 << 20 <= call["usage"]["peak_memory_bytes"] <= 96 << 20


def test_scratch(world):
    assert world.control(world.attempt, "burst", "scratch", 32) == "ok"
    world.tool(limits={"scratch": "8M"})
    if not world.host.has_namespaces:
        burst(world, "scratch", 32).assert_refused(
            "protection_unavailable", 125, "scratch", "allow_missing"
        )
        world.tool(limits={"scratch": "8M"}, allow_missing=["scratch"])
        assert burst(world, "scratch", 4)["protections"]["scratch"] == "none"
        return
    burst(world, "scratch", 4).assert_clean("ok")
    assert_hit(world, burst(world, "scratch", 32), "scratch_limit", "scratch")


def test_file_size(world):
    world.tool(limits={"file_size": "2M"})
    burst(world, "scratch", 2).assert_clean("ok")
    assert_hit(world, burst(world, "scratch", 3), "file_size_limit", "file_size")


def test_an_endless_loop_meets_the_timeout(world):
    world.tool(limits={"timeout": "2s"})
    call = burst(world, "loop", 0)
    assert (call["status"], call["reason"], call.exit, call["executed"]) == (
        "violation",
        "timeout",
        124,
        True,
    )
    assert call["usage"]["cpu_ms"] > 0 and call["rule"] == world.rule_of("timeout")


def test_the_timeout_holds_a_tool_that_stops_itself(world):
    world.tool(limits={"timeout": "2s"})
    assert world.sh("kill -STOP $$").exit == 124


def test_none_lifts_a_limit(world):
    world.tool(limits=dict.fromkeys(["memory", "processes", "timeout", "scratch"], "none"))
    call = burst(world, "processes", 200, 1)
    call.assert_clean("ok")
    assert {
        call["protections"][name] for name in ["memory", "processes", "timeout", "scratch"]
    } == {"none"}


@pytest.mark.hosts("user", "no_cgroup")
@pytest.mark.enforcer("landlock")
def test_a_cpu_limit_that_cannot_hold_is_refused_by_name(world):
    protections = world.call("true")["protections"]
    assert [protections[name] for name in ["memory", "processes", "cpu"]] == [
        "sampled",
        "sampled",
        "none",
    ]
    world.tool(limits={"cpu": 1})
    world.call("true").assert_refused("protection_unavailable", 125, "cpu", "--cgroup")
    world.call("true", flags=["--allow-missing", "cpu"]).assert_clean()


@pytest.mark.hosts("root")
def test_the_tool_is_born_in_a_cgroup_that_goes_with_it(world, require):
    call = world.call("cat", "/proc/self/cgroup")
    own = next(line[4:] for line in call.out.splitlines() if line.startswith("0::"))
    require("cgroups", own.endswith(f"reach-{call['reach_id']}"))
    assert not (TREE / own).exists() and not (TREE / "unified" / own).exists()


def children_of(folder):
    return [path.name for path in folder.iterdir() if path.is_dir()]


def check_controllers_hold(world, flags=()):
    world.tool(limits={"memory": "96M", "processes": 16, "cpu": 0.5})
    script = """cd /sys/fs/cgroup/$(cut -d: -f3 /proc/self/cgroup)
        cat memory.max memory.swap.max pids.max cpu.max"""
    call = world.sh(script, flags=flags)
    call.assert_clean(f"{96 << 20}\n0\n16\n50000 100000")
    assert {call["protections"][name] for name in ["memory", "processes", "cpu"]} == {"cgroup"}
    assert_hit(
        world, burst(world, "memory", 160, LONG_ENOUGH, flags=flags), "memory_limit", "memory"
    )
    assert_hit(world, burst(world, "processes", 40, 0, flags=flags), "process_limit", "processes")


@pytest.mark.hosts("root", "user", "no_userns")
def test_a_launcher_alone_in_a_delegated_cgroup(world, delegated):
    world.options[:0] = ["--cgroup", delegated]
    check_controllers_hold(world)
    assert (children_of(delegated), (delegated / "cgroup.subtree_control").read_text().strip()) == (
        [],
        "",
    )


@pytest.mark.hosts("root", "user", "no_userns")
def test_a_delegated_parent_named_with_the_flag(world, delegated):
    (delegated / "shell").mkdir()
    world.options[:0] = ["--cgroup", delegated / "shell"]
    check_controllers_hold(world, ["--cgroup", delegated])
    assert children_of(delegated) == ["shell"]


@pytest.mark.hosts("root", "user")
def test_a_populated_cgroup_is_left_as_it_is(world, delegated):
    world.options[:0] = ["--cgroup", delegated]
    world.start(world.on_host("sh", "-c", "echo; exec sleep 600")).stdout.readline()
    call = world.call("true")
    assert (call.exit, call["protections"]["memory"], children_of(delegated)) == (0, "sampled", [])


@pytest.mark.hosts("root")
def test_a_grant_does_not_let_it_leave_its_cgroup(world, delegated):
    world.tool(write=[TREE])
    world.sh(f"echo $$ >{delegated}/cgroup.procs").assert_violation(
        "write", delegated / "cgroup.procs"
    )


@pytest.mark.hosts("user")
def test_a_cgroup_that_is_none_is_refused(world):
    world.call("true", flags=["--cgroup", world.cwd]).assert_refused(
        "protection_unavailable", 125, "--cgroup"
    )


def test_the_timeout_holds_while_the_launcher_is_stopped(world):
    world.tool(limits={"timeout": "10s" if IN_GUEST else "2s"})
    tool = world.start(world.launcher("sh", "-c", "echo; while :; do :; done"))
    tool.stdout.readline()
    tool.send_signal(signal.SIGSTOP)
    assert tool.stdout.read() == b""
    tool.send_signal(signal.SIGCONT)
    assert tool.wait() == 124


STOPS_ITSELF = """
import ctypes, signal, struct, time
for number in signal.SIGSTOP, signal.SIGCONT:
    timer, libc = ctypes.c_void_p(), ctypes.CDLL(None)
    assert libc.timer_create(1, struct.pack("qi52x", 0, number), ctypes.byref(timer)) == 0
    libc.timer_settime(timer, 0, struct.pack("4q", 0, number * 10**5, 0, 10**8), None)
print(flush=True)
time.sleep(600)
"""


@pytest.mark.portable
def test_a_tool_that_keeps_stopping_itself_does_not_hold_up_its_keeper(world):
    world.tool(limits={"timeout": "2s"})
    launcher = world.start(world.launcher(PYTHON, "-c", STOPS_ITSELF))
    launcher.stdout.readline()
    [keeper] = descendants(launcher.pid, "keeper")
    launcher.send_signal(signal.SIGSTOP)
    wait_until(lambda: not children(keeper))
    launcher.send_signal(signal.SIGCONT)
    assert launcher.wait() == 124
