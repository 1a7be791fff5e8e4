"""The sandbox that a server makes ahead: a call gets it only where its own would be the same."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

from aftermath import all_cgroups
from protocols import Mcp, Sidecar
from world import Call, children, wait_until

pytestmark = pytest.mark.enforcer("landlock")
BORN = 'cut -d" " -f22 /proc/$$/stat'


class Standby:
    """Waits until the server has one. The tool's process is known by the time of its birth."""

    def __init__(self, server):
        self.server = server
        wait_until(self.find)
        time.sleep(0.03)  # so that a process born later has a later tick

    def find(self):
        for self.worker in children(self.server.process.pid):
            for self.keeper in children(self.worker):
                for self.tool in children(self.keeper):
                    try:
                        stat = Path(f"/proc/{self.tool}/stat").read_text().split()
                        status = Path(f"/proc/{self.tool}/status").read_text()
                        self.cgroup = Path(f"/proc/{self.tool}/cgroup").read_text().split("/")[-1]
                    except OSError:
                        continue
                    self.birth = stat[21]
                    return "Seccomp:\t2" in status and stat[1:3] == ["(worker)", "S"]

    def has_ended(self):
        try:
            return Path(f"/proc/{self.keeper}/stat").read_text().split()[2] == "Z"
        except OSError:
            return True

    def has_gone(self):
        in_cgroup = self.cgroup.startswith("reach-") and self.cgroup.strip() in all_cgroups()
        return not in_cgroup and not Path(f"/proc/{self.keeper}").exists()


def script(text=""):
    return {"command": ["sh", "-c", f"{BORN}; {text}"]}


def warmed(world):
    sidecar = Sidecar(world)
    sidecar.call()
    return sidecar, Standby(sidecar)


@pytest.mark.portable
def test_each_has_other_process_ids(world):
    world.tool(script("echo $$"))
    sidecar, standby = warmed(world)
    birth, first = sidecar.call().out.split()
    assert birth == standby.birth
    wait_until(standby.has_gone)
    standby = Standby(sidecar)
    birth, second = sidecar.call().out.split()
    assert birth == standby.birth and first != second


@pytest.mark.hosts("root", "user")
def test_it_runs_one_call_with_that_calls_own_arguments_and_promises(world):
    private = world.file("private")
    shows = f'echo "$0" $REACH_ID $KEY | tr k K; cat; ls -A ~; touch ~/left; cat {private}'
    keys = {
        "command": [*script(shows)["command"], "{word}"],
        "input_schema": {"properties": {"word": {}}},
        "secrets": {"KEY": {"file": world.file("key", "k1k2k3k4k5k6")}},
        "stdin": "args",
    }
    world.tool(keys)
    sidecar, births = Sidecar(world), set()
    first = sidecar.call()
    for word in "", "查 询":
        standby = Standby(sidecar)
        call = sidecar.call(args=json.dumps({"word": word}))
        birth, line, given = call["stdout"].split("\n", 2)
        assert birth == standby.birth and birth not in births
        assert line == f"{word} {call['reach_id']} K1K2K3K4K5K6"
        assert json.loads(given) == {"word": word}
        call.assert_violation("read", private)
        assert call["protections"] == first["protections"]
        births.add(birth)
        wait_until(standby.has_gone)
    assert world.reach("audit", "verify").returncode == 0


def test_it_takes_the_callers_own_streams(world):
    world.tool(script("cat; echo aside >&2; exit 3"))
    sidecar, standby = warmed(world)
    done = sidecar.run(sidecar.argv(), input="typed\n")
    assert (done.stdout, done.returncode) == (f"{standby.birth}\ntyped\n", 3)
    assert done.stderr.startswith("aside\n")


def test_its_timeout_begins_with_the_call(world):
    world.tool(script('read line; [ "$line" ] || sleep 600'), limits={"timeout": "3s"})
    sidecar = Sidecar(world)
    sidecar.run(sidecar.argv(), input="go\n")
    standby = Standby(sidecar)
    time.sleep(3.2)
    call = sidecar.call()
    assert (call["reason"], call.out) == ("timeout", standby.birth) and call["latency_ms"] >= 3000


def test_mcp_learns_which_tool_follows_which(world):
    world.tool(script(), others=[{"name": "u", **script()}])
    mcp = Mcp(world)
    for tool in "tut":
        mcp.call(tool)
    for tool in "utu":
        standby = Standby(mcp)
        assert mcp.call(tool)["content"][0]["text"].strip() == standby.birth
        wait_until(standby.has_gone)


def test_another_tool_gets_nothing_of_it(world):
    granted = world.file("granted")
    world.tool(script(), others=[{"name": "u", **script(f"cat {granted}")}], read=[granted])
    sidecar, standby = warmed(world)
    call = sidecar.call("u")
    call.assert_violation("read", granted)
    assert call.out != standby.birth
    wait_until(standby.has_gone)


@pytest.mark.parametrize("name", ["data", "cwd"])
def test_a_folder_that_was_replaced_meanwhile_is_the_new_one(world, name):
    looks = f"cat {world.root}/data/new" if name == "data" else "[ -e new ] && echo text"
    world.tool({**script(looks), "cwd": "./cwd"}, read=[world.folder("data")])
    sidecar, standby = warmed(world)
    (world.root / name).rename(world.root / "away")
    world.file(f"{name}/new")
    call = sidecar.call()
    call.assert_clean()
    birth, found = call.out.split()
    assert birth != standby.birth and found == "text"


@pytest.mark.hosts("root")
def test_a_change_of_mounts_ends_it(world):
    world.options += ["--tmpfs", f"{world.folder('own')}:size=1m"]  # for a mount namespace
    world.tool(script(f"ls {world.folder('data')}"), read=["."])
    sidecar, standby = warmed(world)
    inside = ["nsenter", f"--target={sidecar.process.pid}", "--mount"]
    mount = f"mount -t tmpfs none {world.root}/data && touch {world.root}/data/new"
    assert world.run([*inside, "sh", "-c", mount]).returncode == 0
    wait_until(standby.has_gone)
    assert sidecar.call().out.split()[1:] == ["new"]


@pytest.mark.parametrize("needs_approval", [False, True])
def test_it_does_not_wait_for_the_end_of_a_call_that_had_no_use_for_it(world, needs_approval):
    other = {"name": "u", "command": ["cat"], "require_approval": needs_approval}
    world.tool(script(), others=[other])
    sidecar, standby = warmed(world)
    held = sidecar.start("u", wait="10m")
    wait_until(standby.has_ended)
    assert held.poll() is None


def test_a_state_folder_that_was_replaced_meanwhile_is_the_new_one(world):
    world.tool(script("cat"))
    sidecar, standby = warmed(world)
    world.state.rename(world.root / "away")
    assert sidecar.start().stdout.readline().strip().decode() != standby.birth
    assert json.loads(world.reach("audit", "list", "--json").stdout)["status"] == "running"


def test_names_are_resolved_for_the_call_and_not_ahead(world):
    world.tool(script("grep -c db.localhost /etc/hosts"), network=["db.localhost:5432"])
    sidecar, standby = warmed(world)
    sidecar.call().assert_clean(f"{standby.birth}\n2")


@pytest.mark.parametrize(
    "victim, ending",
    [("tool", "TERM"), ("tool", "USR1"), ("tool", "KILL"), ("keeper", "KILL"), ("worker", "KILL")],
)
def test_one_that_is_killed_costs_no_call_and_leaves_no_record(world, victim, ending):
    world.tool(script())
    sidecar, standby = warmed(world)
    os.kill(getattr(standby, victim), signal.Signals[f"SIG{ending}"])
    wait_until(standby.has_ended)
    sidecar.call().assert_clean()
    wait_until(standby.has_gone)
    assert [record["type"] for record in world.records()] == ["start", "end"] * 2


def test_a_call_whose_worker_is_killed_in_it_is_cleared_up(world):
    world.tool(script("cat"))
    sidecar, standby = warmed(world)
    assert sidecar.start().stdout.readline().strip().decode() == standby.birth
    os.kill(standby.worker, signal.SIGKILL)
    wait_until(lambda: not Path(f"/proc/{standby.keeper}").exists())
    Call(world.run(world.launcher(flags=["--json"]))).assert_clean()

    def unfinished():
        return [record["reach_id"] for record in world.records() if record["type"] == "unfinished"]

    # The server's next standby clears up too, and may be at it while that call starts.
    wait_until(unfinished)
    assert unfinished() == [world.records()[2]["reach_id"]]
    assert standby.has_gone()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_it_ends_with_its_server_and_has_run_nothing(world, ending):
    world.tool({**script("echo ran >>marks"), "cwd": "./cwd"}, write=["./cwd"])
    sidecar, standby = warmed(world)
    sidecar.process.send_signal(ending)
    wait_until(standby.has_gone)
    assert (world.cwd / "marks").read_text() == "ran\n" and len(world.records()) == 2
