"""Crowds, kills and shortages. `make stress` runs them whole, and `make test` at a fiftieth."""

import collections
import contextlib
import json
import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from aftermath import all_cgroups, assert_nothing_is_left
from hosts import IN_GUEST
from protocols import Sidecar
from world import PATIENCE, descendants

pytestmark = [pytest.mark.heavy, pytest.mark.hosts()]
AT_ONCE = 128
QUIET = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
MARKING = """permission_level: write, require_approval: false, cwd: ./cwd, command: [sh, -c,
    'echo $REACH_ID >>marks; tail -1 /proc/self/cgroup >>cgroups; echo x >~/file; echo out', CWD],
    sandbox: {write: [./cwd], limits: {timeout: 10m}}"""


@pytest.fixture
def scaled(pytestconfig):
    return lambda count: count if pytestconfig.option.stress and not IN_GUEST else count // 50


def declare(gates, quota):
    top = f"agent: {{max_tool_calls_per_task: {quota}}}"
    gates.declare(top, t=MARKING.replace("CWD", str(gates.world.cwd)), plain="")
    for name in "marks", "cgroups":
        gates.world.file(f"cwd/{name}", "", 0o666)


def ran(world):
    return (world.cwd / "marks").read_text().split()


def assert_exact(gates, quota):
    """What is left of the quota can be used, and no more. Each run is recorded and paid for."""
    used = gates.session()["calls"]["used"]
    assert len(ran(gates.world)) <= used <= quota
    marks = ran(gates.world)
    gates.declare(f"agent: {{max_tool_calls_per_task: {used + 3}}}", t="", plain="")
    assert gates.reasons(4, session="s") == ["ok"] * 3 + ["quota_exceeded"]
    checking = gates.world.on_host("sqlite3", gates.database, "PRAGMA integrity_check")
    assert gates.world.run(checking).stdout == "ok\n"
    calls = assert_nothing_is_left(gates.world, "plain")
    assert marks and all(calls[mark].get("enforcer") for mark in marks)
    return calls


@pytest.mark.portable
def test_a_crowd(gates, scaled):
    count, quota = scaled(20_000), scaled(15_000)
    declare(gates, quota)
    with ThreadPoolExecutor(AT_ONCE) as callers:
        reasons = collections.Counter(
            callers.map(lambda _: gates.reason(session="s"), range(count))
        )
    assert reasons == {"ok": quota, "quota_exceeded": count - quota}
    assert len(set(ran(gates.world))) == quota
    assert len(assert_exact(gates, quota)) == count + 5


@pytest.mark.portable
def test_launchers_killed_at_random_moments(gates, scaled):
    """Rounds go on until a kill has met a call between its two records."""
    count, most_rounds = scaled(1000), 20
    declare(gates, count * most_rounds)
    moments = random.Random(1)

    def kill_after(delay):
        launcher = gates.start(session="s")
        time.sleep(delay)
        launcher.kill()
        launcher.communicate()

    with ThreadPoolExecutor(4) as killers:
        began = time.monotonic()
        list(killers.map(lambda _: gates.call(session="s"), range(8)))
        one_call = (time.monotonic() - began) / 2
        for _ in range(most_rounds):
            list(killers.map(kill_after, [moments.random() * one_call for _ in range(count)]))
            gates.call("plain").assert_clean()
            if "unfinished" in {record["type"] for record in gates.world.records()}:
                break
    calls = assert_exact(gates, count * most_rounds)
    assert "unfinished" in {call["status"] for call in calls.values()}


@pytest.mark.portable
def test_a_sidecars_workers_killed_at_random_moments(gates, world, scaled):
    """The pauses let it get a worker ready, so that some are killed idle and some in a call."""
    count = scaled(2000)
    declare(gates, count)
    sidecar, moments = Sidecar(world), random.Random(2)
    for turn in range(count):
        time.sleep(moments.random() * 0.02)
        client = subprocess.Popen(sidecar.argv(session="s"), env=sidecar.env, **QUIET)
        if turn % 3 == 2:
            time.sleep(moments.random() * 0.01)
            for worker in descendants(sidecar.process.pid, "worker"):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
        client.wait(PATIENCE)
    assert sidecar.stop() == 0 and len(ran(world)) > count / 3
    assert_exact(gates, count)
    used = re.findall(r"reach-[-0-9a-f]{36}$", (world.cwd / "cgroups").read_text(), re.M)
    assert not all_cgroups().intersection(used)


def assert_ended_plainly(done, world):
    """It ran to its end, or said why not."""
    call = json.loads(done.stdout or "{}")
    assert 0 <= done.returncode < 128 and (call or done.stderr), done
    assert done.returncode != 0 or call["reach_id"] in ran(world), done
    assert done.returncode == 0 or call.get("message") or call.get("stderr") or done.stderr, done
    return done.returncode == 0


@pytest.mark.portable
@pytest.mark.parametrize(
    "limit, amounts",
    [
        ("RLIMIT_NOFILE", range(4, 80)),
        ("RLIMIT_AS", range(3 << 20, 7 << 20, 32 << 10)),
        ("RLIMIT_DATA", range(256 << 10, 2 << 20, 16 << 10)),
    ],
)
def test_descriptors_and_memory_run_out(gates, world, limit, amounts):
    declare(gates, 1000)
    gates.call(session="s").assert_clean()
    argv = gates.argv(session="s")
    start = len(world.on_host())
    outcomes = set()
    for amount in amounts:
        option = f"--{limit.removeprefix('RLIMIT_').lower()}={amount}"
        limited = [*argv[:start], "prlimit", option, *argv[start:]]
        if world.run([*limited, "--version"]).returncode >= 0:  # else it never got to main
            outcomes.add(assert_ended_plainly(world.run(limited), world))
    assert outcomes == {False, True}
    assert_exact(gates, 1000)


@pytest.mark.portable
@pytest.mark.hosts("root")
def test_the_disk_fills_up_at_each_point_of_a_call(gates, world, scaled):
    """The disk is a tmpfs that only the test's own mount namespace has."""
    declare(gates, 10_000)
    world.options += ["--tmpfs", f"{world.folder('state')}:size=8m,mode=700"]
    holder = world.start(world.on_host("sh", "-c", "echo; read x"))
    holder.stdout.readline()
    inside = ["nsenter", f"--target={holder.pid}", "--mount", f"--wdns={world.cwd}"]
    world.on_host = lambda *command: [*inside, *map(str, command)]
    world.state = world.root.joinpath(f"/proc/{holder.pid}/root", world.state.relative_to("/"))
    world.journal = world.state / "audit/00000001.jsonl"
    filler = world.state / "filler"
    outcomes = set()
    for pages in range(scaled(300)):
        subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=64k"], capture_output=True)
        subprocess.run(["truncate", f"--size=-{pages % 30 * 4096}", filler], check=True)
        with ThreadPoolExecutor(4) as callers:
            for done in callers.map(lambda _: world.run(gates.argv(session="s")), range(8)):
                outcomes.add(assert_ended_plainly(done, world))
        filler.unlink()
        outcomes.add(assert_ended_plainly(world.run(gates.argv(session="s")), world))
    assert outcomes == {False, True}
    assert_exact(gates, 10_000)


@pytest.mark.hosts("root")
def test_a_clock_that_steps_back(gates, world, require):
    """The clock is a whole kernel's, so only in a guest."""
    require("guest", IN_GUEST)
    declare(gates, 10)
    rules = world.manifest.read_text()
    world.file(world.manifest, rules.replace("require_", "rate_limit: 4/hour, require_"))
    assert gates.reasons(2, session="s") == ["ok", "ok"]
    running = gates.start("plain", command=["sh", "-c", "read x"])
    ahead = time.time() - time.monotonic()
    try:
        time.clock_settime(time.CLOCK_REALTIME, time.time() - 86_400)
        assert gates.reasons(3, session="s") == ["ok", "ok", "rate_limited"]
        ended = json.loads(running.communicate(b"\n")[0])
        assert ended["reason"] == "ok" and 0 < ended["latency_ms"] < 3_600_000
        assert gates.session()["calls"]["used"] == 4
        assert len(assert_exact(gates, 10)) == 11
    finally:
        time.clock_settime(time.CLOCK_REALTIME, time.monotonic() + ahead)
