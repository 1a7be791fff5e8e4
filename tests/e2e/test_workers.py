"""A server keeps one worker ready. A call through it sees the host as it is when the call comes."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from aftermath import cgroups_of
from protocols import Mcp, Sidecar
from world import Call, children, processes_with, wait_until

pytestmark = pytest.mark.enforcer("landlock")


def script(text=""):
    return {"command": ["sh", "-c", text]}


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z"
    except OSError:
        return True


def ready_worker(server):
    """Waits for the one that has prepared itself, and sleeps until a call comes."""

    def find():
        for pid in children(server.process.pid):
            try:
                if Path(f"/proc/{pid}/stat").read_text().split()[1:3] == ["(worker)", "S"]:
                    return pid
            except OSError:
                continue

    return wait_until(find)


def through(worker, call):
    """A worker serves one call, so its end shows that it was the one to serve."""
    wait_until(lambda: has_ended(worker))
    return call


def warmed(world):
    """A sidecar that has run the tool once, and its next worker."""
    sidecar = Sidecar(world)
    through(ready_worker(sidecar), sidecar.call())
    return sidecar, ready_worker(sidecar)


def test_each_call_has_other_process_ids(world):
    world.tool(script("echo $$"))
    sidecar = Sidecar(world)
    first, second = (int(through(ready_worker(sidecar), sidecar.call()).out) for _ in range(2))
    assert first != second


@pytest.mark.hosts("root", "user")
def test_a_call_has_its_own_arguments_scratch_and_promises(world):
    private = world.file("private")
    shows = f'echo "$0" $REACH_ID $KEY | tr k K; cat; ls -A ~; touch ~/left; cat {private}'
    keys = {
        "command": [*script(shows)["command"], "{word}"],
        "input_schema": {"properties": {"word": {}}},
        "secrets": {"KEY": {"file": world.file("key", "k1k2k3k4k5k6")}},
        "stdin": "args",
    }
    world.tool(keys)
    sidecar = Sidecar(world)
    first = through(ready_worker(sidecar), sidecar.call(args='{"word": "first"}'))
    for word in "", "查 询":
        call = through(ready_worker(sidecar), sidecar.call(args=json.dumps({"word": word})))
        line, given = call["stdout"].split("\n", 1)
        assert line == f"{word} {call['reach_id']} K1K2K3K4K5K6"
        assert json.loads(given) == {"word": word}
        call.assert_violation("read", private)
        assert call["protections"] == first["protections"]
    assert world.reach("audit", "verify").returncode == 0


def test_the_tool_takes_the_callers_own_streams(world):
    world.tool(script("cat; echo aside >&2; exit 3"))
    sidecar, worker = warmed(world)
    done = through(worker, sidecar.run(sidecar.argv(), input="typed\n"))
    assert (done.stdout, done.returncode) == ("typed\n", 3)
    assert done.stderr.startswith("aside\n")


@pytest.mark.portable
def test_the_timeout_begins_with_the_call(world):
    world.tool(script("sleep 600"), limits={"timeout": "1s"})
    sidecar = Sidecar(world)
    worker = ready_worker(sidecar)
    time.sleep(1.1)
    call = through(worker, sidecar.call())
    assert (call["reason"], call["executed"]) == ("timeout", True) and call["latency_ms"] >= 1000


@pytest.mark.portable
def test_the_mcp_server_keeps_one_ready_for_any_tool(world):
    world.tool(script("echo t"), others=[{"name": "u", **script("echo u")}])
    mcp = Mcp(world)
    for tool in "tuu":
        assert through(ready_worker(mcp), mcp.call(tool))["content"][0]["text"].strip() == tool


def test_a_tool_gets_no_grant_of_the_one_before(world):
    granted = world.file("granted")
    world.tool(script(), others=[{"name": "u", **script(f"cat {granted}")}], read=[granted])
    sidecar, worker = warmed(world)
    through(worker, sidecar.call("u")).assert_violation("read", granted, "")


@pytest.mark.parametrize("name", ["data", "cwd"])
def test_a_folder_that_was_replaced_meanwhile_is_the_new_one(world, name):
    looks = f"cat {world.root}/data/new" if name == "data" else "[ -e new ] && echo text"
    world.tool({**script(looks), "cwd": "./cwd"}, read=[world.folder("data")])
    sidecar, worker = warmed(world)
    (world.root / name).rename(world.root / "away")
    world.file(f"{name}/new")
    through(worker, sidecar.call()).assert_clean("text")


@pytest.mark.hosts("root")
def test_a_new_mount_is_seen(world):
    world.options += ["--tmpfs", f"{world.folder('own')}:size=1m"]  # for a mount namespace
    world.tool(script(f"ls {world.folder('data')}"), read=["."])
    sidecar, worker = warmed(world)
    inside = ["nsenter", f"--target={sidecar.process.pid}", "--mount"]
    mount = f"mount -t tmpfs none {world.root}/data && touch {world.root}/data/new"
    assert world.run([*inside, "sh", "-c", mount]).returncode == 0
    through(worker, sidecar.call()).assert_clean("new")


def test_a_state_folder_that_was_replaced_meanwhile_is_the_new_one(world):
    world.tool(script("echo; cat"))
    sidecar, _ = warmed(world)
    world.state.rename(world.root / "away")
    world.state.mkdir()
    os.chown(world.state, (world.root / "away").stat().st_uid, -1)
    assert sidecar.start().stdout.readline() == b"\n"
    assert json.loads(world.reach("audit", "list", "--json").stdout)["status"] == "running"


def test_names_are_resolved_for_each_call(world):
    world.tool(script("grep -c db.localhost /etc/hosts"), network=["db.localhost:5432"])
    sidecar, worker = warmed(world)
    through(worker, sidecar.call()).assert_clean("2")


@pytest.mark.parametrize("ending", ["TERM", "USR1", "KILL"])
def test_one_that_is_killed_idle_costs_no_call_and_leaves_no_record(world, ending):
    world.tool(script())
    sidecar, worker = warmed(world)
    os.kill(worker, signal.Signals[f"SIG{ending}"])
    wait_until(lambda: has_ended(worker))
    sidecar.call().assert_clean()
    assert [record["type"] for record in world.records()] == ["start", "end"] * 2


def test_a_call_whose_worker_is_killed_in_it_is_cleared_up(world):
    marker = f"marker-{world.root.name}"
    world.tool(script(f"echo; cat; : {marker}"))
    sidecar, worker = warmed(world)
    assert sidecar.start().stdout.readline() == b"\n" and processes_with(marker)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not processes_with(marker))

    def unfinished():
        Call(world.run(world.launcher(flags=["--json"]))).assert_clean()
        return [record["reach_id"] for record in world.records() if record["type"] == "unfinished"]

    # The call counts as running until the last of its own processes has gone too.
    assert wait_until(unfinished) == [world.records()[2]["reach_id"]]
    assert cgroups_of(world) == set()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_its_server_and_has_run_nothing(world, ending):
    world.tool({**script("echo ran >>marks"), "cwd": "./cwd"}, write=["./cwd"])
    sidecar, worker = warmed(world)
    sidecar.process.send_signal(ending)
    wait_until(lambda: has_ended(worker))
    assert (world.cwd / "marks").read_text() == "ran\n" and len(world.records()) == 2
