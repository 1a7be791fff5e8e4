"""Who holds what while a tool runs, as /proc shows it."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from hosts import IS_ROOT, SERVER_USER, TOOLS_USER
from protocols import Mcp, Sidecar
from world import PATIENCE, Call, children, descendants, has_begun, wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
PARSERS = [b"no such table", b"did not find expected", b"PCRE2", b"unable to decode byte"]
WAITS = {"command": ["sh", "-c", "read x; read x"]}
as_root = pytest.mark.hosts("root", "docker")


class Process:
    def __init__(self, pid):
        self.pid, self.folder = pid, Path(f"/proc/{pid}")
        lines = (self.folder / "status").read_text().splitlines()
        self.status = {key: value.split() for key, value in (line.split(":", 1) for line in lines)}
        self.name = self.status["Name"][0]
        self.uids = {int(uid) for uid in self.status["Uid"]}
        self.gids = {int(gid) for gid in self.status["Gid"] + self.status["Groups"]}
        self.filters = int(self.status["Seccomp_filters"][0])

    def capabilities(self, *sets):
        return [int(self.status[f"Cap{name}"][0], 16) for name in sets]

    def assert_unprivileged(self, uid):
        assert self.uids == {uid} and (uid == 0 or 0 not in self.gids), self.status
        assert self.capabilities("Inh", "Prm", "Eff", "Amb") == [0, 0, 0, 0], self.status

    def assert_has_no_way_back(self, uid):
        self.assert_unprivileged(uid)
        assert self.status["NoNewPrivs"] == ["1"], self.status
        assert not IS_ROOT or uid == 65534 or self.capabilities("Bnd") == [0], self.status

    def files(self):
        return [os.readlink(fd) for fd in (self.folder / "fd").iterdir()]

    def memory(self):
        """All that it can write."""
        with open(self.folder / "mem", "rb", buffering=0) as memory:
            for line in (self.folder / "maps").read_text().splitlines():
                start, end = (int(edge, 16) for edge in line.split()[0].split("-"))
                if line.split()[1] == "rw-p" and end - start < 1 << 26:
                    yield os.pread(memory.fileno(), end - start, start)


def tree(pid):
    """Less those that have ended."""
    with contextlib.suppress(OSError):
        if (root := Process(pid)).status["State"][0] != "Z":
            return [root, *(process for child in children(pid) for process in tree(child))]
    return []


def one(processes, name):
    [process] = [process for process in processes if process.name == name]
    return process


def held(running):
    os.write(running.stdin.fileno(), b"\n")
    wait_until(lambda: has_begun(running))
    return running


def assert_sandbox(processes, uid, inherited_filters):
    for name in "supervisor", "keeper", "sh":
        process = one(processes, name)
        process.assert_has_no_way_back(uid)
        assert process.filters == inherited_filters + 1, process.status


def assert_only_the_monitor_is_privileged(world, processes):
    [monitor] = [process for process in processes if process.capabilities("Prm") != [0]]
    for process in monitor, one(processes, "supervisor"), one(processes, "keeper"):
        assert (process.folder / "exe").readlink() == world.programs / "reach-monitor"
        assert not re.search(
            "yaml|jansson|sqlite|pcre|capstone", (process.folder / "maps").read_text()
        )
        assert not [path for path in process.files() if str(world.state) in path]
    return monitor


@pytest.mark.portable
def test_the_monitor_holds_no_parser(programs):
    launcher, monitor = [(programs / name).read_bytes() for name in ("reach-exec", "reach-monitor")]
    needed = subprocess.check_output(
        ["readelf", "--dynamic", programs / "reach-monitor"], text=True
    )
    assert not re.search("yaml|jansson|sqlite|pcre|capstone|sodium|curl", needed)
    assert [text for text in PARSERS if text in monitor] == []
    assert all(text in launcher for text in PARSERS) or b"libsqlite3.so" in launcher


@as_root
def test_under_a_root_sidecar_only_the_monitor_has_privilege(world):
    world.tool(WAITS)
    sidecar = Sidecar(world)
    running = held(sidecar.start(json=True))
    processes = tree(sidecar.process.pid)
    monitor = assert_only_the_monitor_is_privileged(world, processes)
    assert [process for process in processes if 0 in process.uids] == [monitor]
    workers = [process for process in processes if process.name == "worker"]
    for process in processes[0], workers[0], workers[-1]:
        process.assert_has_no_way_back(SERVER_USER)
    assert_sandbox(processes, TOOLS_USER, monitor.filters)
    assert len({0, 65534, SERVER_USER, TOOLS_USER}) == 4

    assert {path.lstat().st_uid for path in [world.state, *world.state.rglob("*")]} == {SERVER_USER}
    assert b'"allowed"' in running.communicate(b"\n")[0]


@pytest.mark.heavy  # for the sanitized run, since ASan keeps a copy of the environment
@pytest.mark.portable
@pytest.mark.hosts("root")
def test_a_supervisor_holds_no_other_tools_secret(world):
    other = {"name": "u", "command": ["true"], "secrets": {"K": {"env": "OTHERS"}}}
    world.tool(WAITS, others=[other])
    world.env["OTHERS"] = "the-other-tools-secret"
    sidecar = Sidecar(world)
    sidecar.call("u").assert_clean()
    held(sidecar.start())
    processes = tree(sidecar.process.pid)

    def has_secret(name):
        return any(b"the-other-tools-secret" in part for part in one(processes, name).memory())

    assert [has_secret(name) for name in ("reach", "supervisor", "keeper")] == [True, False, False]


@as_root
@pytest.mark.parametrize("user, uid", [(None, 0), ("daemon", 1)])
def test_a_direct_call_by_root_follows_the_same_rule(world, user, uid):
    world.tool(**({"user": user} if user else {}))
    running = world.paused("true")
    processes = tree(running.pid)
    monitor = assert_only_the_monitor_is_privileged(world, processes)
    processes[0].assert_has_no_way_back(0)
    assert_sandbox(processes, uid, monitor.filters)
    assert b'"allowed"' in running.communicate(b"\n")[0]
    assert not monitor.folder.exists()


@as_root
def test_so_does_the_worker_of_roots_mcp_server(world):
    world.tool(
        {"command": ["sh", "-c", "echo >started; kill -STOP $$"], "cwd": "./cwd"}, write=["./cwd"]
    )
    mcp = Mcp(world)
    mcp.request("tools/call", name="t")
    wait_until((world.cwd / "started").exists)
    processes = tree(mcp.process.pid)
    assert processes[0].capabilities("Prm")[0] & ~(1 << 2 | 1 << 28) == 0  # to read, and to lease
    assert_sandbox(processes, 0, one(processes, "reach-monitor").filters)
    workers = [process for process in processes if process.name == "worker"]
    assert [0] in [worker.capabilities("Prm") for worker in workers]


@pytest.mark.enforcer("landlock")
@pytest.mark.hosts("user", "no_userns")
def test_an_unprivileged_call_has_no_monitor(world):
    running = world.paused("true")
    processes = tree(running.pid)
    assert [process.name for process in processes] == ["reach-exec", "supervisor", "keeper", "sh"]
    assert_sandbox(processes, world.host.uid, processes[0].filters)
    assert b'"allowed"' in running.communicate(b"\n")[0]


@pytest.mark.hosts("root")
def test_an_admin_tools_supervisor_has_no_more_than_the_tool(gates, world):
    gates.declare(
        t="permission_level: admin, command: [sh, -c, 'read x; read x'], "
        "sandbox: {capabilities: [CAP_NET_BIND_SERVICE]}"
    )
    sidecar = Sidecar(world)
    gates.approve(sidecar.call())
    running = held(sidecar.start(json=True))
    processes = tree(sidecar.process.pid)
    for name in "supervisor", "keeper", "sh":
        assert one(processes, name).capabilities("Prm", "Eff") == [1 << 10] * 2
    assert b'"allowed"' in running.communicate(b"\n")[0]


@pytest.mark.portable
@pytest.mark.hosts("root")
def test_without_its_monitor_a_sidecar_stops_and_a_call_is_refused(world):
    world.tool({"command": ["true"]})
    sidecar = Sidecar(world)
    os.kill(*descendants(sidecar.process.pid, "reach-monitor"), signal.SIGKILL)
    assert sidecar.process.wait(PATIENCE) == 1 and "monitor was killed" in sidecar.log()

    alone = world.file("bin/reach-exec", (world.programs / "reach-exec").read_bytes(), 0o755)
    argv = [alone, "--tool", "t", "--json"]
    Call(world.run(argv)).assert_refused(
        "protection_unavailable", 125, alone.parent / "reach-monitor"
    )
    world.file("bin/reach-monitor", (world.programs / "reach-monitor").read_bytes(), 0o755)
    Call(world.run(argv)).assert_clean()
