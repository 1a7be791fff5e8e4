"""On each kind of host the demo runs with its promises held, and the rest is refused by name."""

import json
import re

import pytest

from hosts import HOSTS

PROMISES = (
    "files deny network syscalls isolation lifetime memory processes cpu scratch timeout audit"
)


@pytest.mark.hosts(*HOSTS)
def test_the_demo(world, checkout):
    done = world.run(world.on_host("scripts/demo", world.enforcer))
    assert done.returncode == 0, done.stdout + done.stderr
    assert '"order_id":"2026120100001"' in done.stdout and "is intact" in done.stdout
    assert '{"status":"paid","orders":1}' in done.stdout and "190000" not in done.stdout
    refusals = re.findall(r"denied \((\w+)\): query_sql", done.stdout)
    assert refusals == ["table_not_allowed", "table_not_allowed", "statement_not_allowed"]
    shown = done.stdout.split("reach audit show")[1]
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("violation")] == [
        "write",
        "read",
        "connect",
    ]
    assert done.stdout.count('"layer": "ebpf"') == (3 if world.enforcer == "ebpf" else 0)
    assert not (checkout / "build/data/report.cache").exists()
    assert "P1 salary_file" in done.stdout
    assert "salaries.csv" in (checkout / "build/replay.html").read_text()


@pytest.mark.hosts(*HOSTS)
def test_the_result_and_the_doctor_name_each_mechanism(world):
    protections = world.call("true")["protections"]
    assert list(protections) == PROMISES.split()
    assert {name for name in protections if protections[name] == "none"} <= {"cpu", "scratch"}
    layout = [protections[name] for name in ["isolation", "lifetime", "scratch"]]
    assert layout == (
        ["namespaces", "pid_namespace", "tmpfs"]
        if world.host.has_namespaces
        else ["broker", "keeper", "none"]
    )
    world.enforcer = "auto"
    protections = world.call("true")["protections"]
    doctor = world.reach("doctor", "--json")
    assert (doctor.returncode, json.loads(doctor.stdout)["protections"]) == (0, protections)


@pytest.mark.hosts("user", "no_userns")
@pytest.mark.enforcer("landlock")
def test_without_landlock_it_runs_only_on_request(world):
    secret = world.file("secret")
    world.options += ["--lack", "landlock_create_ruleset"]
    world.call("true").assert_refused(
        "protection_unavailable", 125, "files, deny, isolation", "Landlock", "lsm="
    )
    doctor = world.reach("doctor")
    assert doctor.returncode == 1 and "Landlock" in doctor.stdout
    call = world.call("cat", secret, flags=["--allow-missing", "files,deny,isolation"])
    assert (call["protections"]["files"], call.events()) == ("none", [("read", str(secret))])


@pytest.mark.hosts("root", "user")
@pytest.mark.parametrize(
    "syscall",
    [
        *"seccomp capset close_range signalfd4 flock".split(),
        pytest.param("landlock_add_rule", marks=pytest.mark.enforcer("landlock")),
        pytest.param("landlock_restrict_self", marks=pytest.mark.enforcer("landlock")),
        pytest.param("bpf", marks=pytest.mark.enforcer("ebpf")),
        pytest.param("epoll_create1", marks=pytest.mark.enforcer("ebpf")),
        pytest.param("mount", marks=pytest.mark.enforcer("ebpf")),
    ],
)
def test_the_tool_never_runs_where_a_step_fails(world, syscall):
    world.tool(write=[world.cwd])
    world.options += ["--refuse", syscall]
    call = world.call("touch", "ran")
    assert (call["status"], call.exit, call["executed"]) == ("error", 125, False)
    assert not (world.cwd / "ran").exists()


@pytest.mark.hosts("user")
@pytest.mark.enforcer("landlock")
def test_what_the_supervisor_cannot_read_it_refuses(world):
    world.options += ["--refuse", "process_vm_readv"]
    call = world.call(world.attempt, "file", "open", world.file("place/file").parent)
    call.assert_violation("syscall", "open", "EACCES")
