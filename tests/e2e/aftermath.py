"""What has to hold once calls have been through any fault."""

import json
import os
from pathlib import Path

from world import processes_with, wait_until


def mounts_of(world):
    lines = Path("/proc/self/mountinfo").read_text().splitlines()
    return [line for line in lines if str(world.root) in line or " reach " in line]


def all_cgroups():
    return {name for _, names, _ in os.walk("/sys/fs/cgroup") for name in names}


def cgroups_of(world):
    """A call that was killed before its start has an `unfinished` record all the same."""
    return all_cgroups() & {f"reach-{record.get('reach_id')}" for record in world.records()}


def assert_nothing_is_left(world, tool="t"):
    """Returns the calls on record. The next call is what clears up after a killed one."""
    wait_until(lambda: not processes_with(f"{world.programs}/reach-exec\0"))
    world.call("true", tool=tool).assert_clean()
    assert processes_with(str(world.root)) == []
    assert (cgroups_of(world), mounts_of(world), os.listdir(world.root / "tmp")) == (set(), [], [])
    assert os.listdir(world.state / "running") == ["first"]
    assert world.reach("audit", "verify").returncode == 0
    listed = world.reach("audit", "list", "--json").stdout.splitlines()
    calls = {call["reach_id"]: call for call in map(json.loads, listed)}
    assert "running" not in {call["status"] for call in calls.values()}
    return calls
