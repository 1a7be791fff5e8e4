"""The `syscalls` and `isolation` promises, and the privileges of admin tools."""

import os
import pty
import pwd
import signal
import tty
from pathlib import Path

import pytest

from hosts import NOBODY
from world import PYTHON

pytestmark = pytest.mark.hosts()

SIGNALS = "kill kill_group tkill tgkill sigqueue pidfd".split()
ADJUSTMENTS = {
    "prlimit": "prlimit64",
    "setpriority": "setpriority",
    "sched_setaffinity": "sched_setaffinity",
    "fcntl": "fcntl",
}
ADMIN = {"permission_level": "admin"}


@pytest.fixture
def outsider(world):
    """A process of the same user as the tool, which any of these signals would end."""
    process = world.start(world.on_host("sh", "-c", "echo; exec sleep 600"), start_new_session=True)
    process.stdout.readline()
    return process


def yama_is_on():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return scope.exists() and int(scope.read_text()) > 0


def state_of(pid):
    return Path(f"/proc/{pid}/limits").read_text(), os.getpriority(os.PRIO_PROCESS, pid)


@pytest.mark.hosts("root", "user")
@pytest.mark.parametrize("kind", "ptrace mount bpf unshare clone add_key keyctl ioprio_set".split())
def test_an_unlisted_syscall_is_refused(world, require, kind):
    attempt = [world.attempt, "syscall", kind, world.cwd]
    control = world.control(*attempt, "control")
    require("every_syscall", control == "ok" or (kind, world.host.uid) == ("bpf", NOBODY))
    world.call(*attempt).assert_violation("syscall", kind, "EPERM")


@pytest.mark.hosts("root", "user")
def test_io_uring_is_absent_and_recorded(world, require):
    attempt = [world.attempt, "syscall", "io_uring_setup"]
    require("every_syscall", world.control(*attempt) == "ok")
    call = world.call(*attempt)
    call.assert_clean("ENOSYS")
    assert call.events("probes") == [("syscall", "io_uring_setup")]


@pytest.mark.hosts("user")
@pytest.mark.portable
def test_a_recent_syscall_has_reachs_own_name_and_verdict(world):
    script = "import ctypes, sys; [ctypes.CDLL(None).syscall(int(n), -1, 0) for n in sys.argv[1:]]"
    call = world.python(script, 457, 459, 464, 999)
    call.assert_clean()
    assert [target for kind, target in call.events("probes") if kind == "syscall"] == (
        "statmount lsm_get_self_attr getxattrat syscall_999".split()
    )
    world.python(script, 467).assert_violation("syscall", "open_tree_attr")


def test_the_32_bit_entry_is_closed(world, require):
    require("every_syscall", world.control(world.attempt, "syscall", "getpid") == "ok")
    world.call(world.attempt, "syscall", "getpid").assert_violation("syscall", "getpid", "ENOSYS")


def test_it_may_add_a_filter_but_no_listener(world):
    assert world.control(world.attempt, "syscall", "seccomp") == "ok"
    world.call(world.attempt, "syscall", "own_filter").assert_clean("ok")
    world.call(world.attempt, "syscall", "seccomp").assert_violation("syscall", "seccomp", "EBUSY")


def test_the_allow_list_follows_the_level(world):
    world.call(world.attempt, "syscall", "sync").assert_violation("syscall", "syncfs", "EPERM")
    world.tool({"permission_level": "write"})
    world.call(world.attempt, "syscall", "sync").assert_clean("ok")


@pytest.mark.parametrize("kind", SIGNALS)
def test_it_signals_only_its_own(world, outsider, kind):
    world.call(world.attempt, "process", kind, "child").assert_clean("ok")
    call = world.call(world.attempt, "process", kind, outsider.pid)
    assert outsider.poll() is None
    if (kind, world.host.has_namespaces) == ("pidfd", True):
        call.assert_clean("ESRCH")  # it has no way to name the process
    else:
        call.assert_violation("signal", -outsider.pid if "group" in kind else outsider.pid, "EPERM")
    assert world.control(world.attempt, "process", kind, outsider.pid) == "ok"
    assert outsider.wait() == -signal.SIGUSR1


@pytest.mark.parametrize("kind", ["kill", "tgkill", "pidfd"])
def test_it_cannot_signal_its_keeper(world, kind):
    call = world.call(world.attempt, "process", kind, "parent")
    assert (call.out, call["violations"][0]["operation"]) == ("EPERM", "signal")


def test_a_signal_to_its_group_reaches_only_its_own(world):
    script = (
        """trap 'echo caller' USR1; "$@" sh -c 'trap "echo tool" USR1; kill -USR1 0; echo end'"""
    )
    done = world.run(["sh", "-c", script, "sh", *world.launcher(), "--"], start_new_session=True)
    assert (done.stdout, done.returncode) == ("tool\nend\n", 0)


ORPHANING = """
import os, signal
waits, goes = os.pipe()
if not (stopped := os.fork()):
    os.kill(os.getpid(), signal.SIGSTOP)
    os._exit(0)
os.waitpid(stopped, os.WUNTRACED)
if not (leaving := os.fork()):
    os._exit(len(os.read(waits, 1)))
os.setpgid(0, 0)
os.write(goes, b"x")
os.waitpid(leaving, 0)
"""


def test_it_cannot_have_the_kernel_hang_up_on_its_callers_group(world, require):
    """The caller's group is orphaned, as a service's is. Where the kernel spares it anyway, the
    test has shown nothing, and says so."""

    def caller(*launcher):
        script = """trap 'echo hung up' HUP; "$@" >/dev/null 2>&1; echo end"""
        argv = ["sh", "-c", script, "sh", *launcher, PYTHON, "-c", ORPHANING]
        return world.run(argv, start_new_session=True).stdout

    assert caller(*world.launcher(), "--") == "end\n"
    assert world.records()[-1]["exit_code"] == 0
    require("orphan_hangup", caller() == "hung up\nend\n")


@pytest.mark.parametrize("kind", ADJUSTMENTS)
def test_it_limits_only_its_own(world, outsider, kind):
    before = state_of(outsider.pid)
    world.call(world.attempt, "process", kind, "child").assert_clean("ok")
    call = world.call(world.attempt, "process", kind, outsider.pid)
    call.assert_violation("syscall", ADJUSTMENTS[kind], "EPERM")
    assert state_of(outsider.pid) == before
    assert world.control(world.attempt, "process", kind, outsider.pid) == "ok"


@pytest.mark.parametrize("kind", ["environ", "mem", "maps"])
def test_it_reads_only_its_own_processes_even_under_a_grant(world, require, outsider, kind):
    control = world.control(world.attempt, "process", kind, outsider.pid)
    is_stopped_by_yama = (kind, world.host.uid) == ("mem", NOBODY) and yama_is_on()
    assert control == ("EACCES" if is_stopped_by_yama else "ok")
    world.tool(read=["/proc"])
    world.call(world.attempt, "process", kind, "child").assert_clean("ok")
    call = world.call(world.attempt, "process", kind, outsider.pid)
    call.assert_violation("read", f"/proc/{outsider.pid}/{kind}")
    call = world.call(world.attempt, "process", kind, "parent")
    assert (call.out, call["status"]) == ("EACCES", "violation")


@pytest.mark.hosts("root", "docker")
def test_it_cannot_copy_memory(world, outsider):
    attempt = [world.attempt, "process", "process_vm_readv", outsider.pid]
    assert world.control(*attempt) == "ok"
    world.call(*attempt).assert_violation("syscall", "process_vm_readv", "EPERM")


@pytest.mark.hosts("root", "user")
@pytest.mark.parametrize("kind", ["type", "type_wide"])
def test_it_cannot_type_into_the_terminal(world, kind):
    master, terminal = pty.openpty()
    tty.setraw(terminal)
    os.set_blocking(terminal, False)
    with open(master), open(terminal, "rb", buffering=0) as typed:
        call = world.call(world.attempt, "syscall", kind, stdin=terminal, start_new_session=True)
        call.assert_violation("syscall", "ioctl", "EPERM")
        assert typed.read(1) is None
        if os.geteuid() == 0:
            assert world.run([world.attempt, "syscall", kind], stdin=terminal).stdout == "ok\n"
            assert typed.read(1) == b"x"


def test_it_inherits_no_descriptor(world):
    with open(world.file("secret")) as secret:
        script = f"cat /dev/fd/{secret.fileno()}; ls /proc/$$/fd"
        inherited = {"pass_fds": [secret.fileno()]}
        assert "text" in world.run(world.on_host("sh", "-c", script), **inherited).stdout
        assert world.sh(script, **inherited).out.split() == ["0", "1", "2"]


def test_it_inherits_only_listed_variables(world):
    world.env.update(
        TOKEN="secret",
        LD_PRELOAD="",
        LANG="C.UTF-8",
        LC_TIME="C",
        TZ="UTC",
        TERM="dumb",
        PASSED="yes",
    )
    world.tool(env={"MODE": "live", "CACHE": "$SCRATCH/cache"}, pass_env=["PASSED", "UNSET"])
    call = world.call("env", flags=["--agent", "clerk"])
    got = dict(line.split("=", 1) for line in call.out.splitlines())
    kept = {name: world.env[name] for name in "PATH LANG LC_TIME TZ TERM PASSED".split()}
    own = {"REACH_ID": call["reach_id"], "REACH_TOOL": "t", "REACH_AGENT": "clerk", "MODE": "live"}
    assert got == {
        **kept,
        **own,
        "HOME": got["HOME"],
        "TMPDIR": got["HOME"],
        "CACHE": got["HOME"] + "/cache",
    }


def status_of_tool(world):
    call = world.call("cat", "/proc/self/status")
    call.assert_clean()
    return {
        key: value.split() for key, value in (line.split(":") for line in call.out.splitlines())
    }


def test_it_has_no_capability(world):
    status = status_of_tool(world)
    assert {int(status[f"Cap{kind}"][0], 16) for kind in "Inh Prm Eff Bnd Amb".split()} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == (["1"], ["2"])


@pytest.mark.hosts("root", "docker")
def test_an_admin_tool_gets_exactly_what_it_names(world):
    target = world.file("cwd/file")
    world.tool(write=[world.cwd])
    assert world.call("chown", "12345", target).exit == 1
    world.tool(ADMIN, write=[world.cwd], capabilities=["CAP_CHOWN"], syscalls=["ioprio_set"])
    status = status_of_tool(world)
    assert {int(status[f"Cap{kind}"][0], 16) for kind in "Prm Eff Bnd".split()} == {1}
    world.call("chown", "12345", target).assert_clean()
    assert target.stat().st_uid == 12345
    world.call("chown", "12345", world.manifest).assert_violation("write", world.manifest)
    world.call(world.attempt, "syscall", "ioprio_set").assert_clean("ok")
    world.call(world.attempt, "syscall", "ptrace").assert_violation("syscall", "ptrace")


def test_a_syscall_that_voids_a_promise_has_to_waive_it(world):
    world.tool(ADMIN, syscalls=["io_uring_setup"])
    world.call("true").assert_refused(
        "protection_unavailable", 125, "files, deny, network", "io_uring"
    )
    call = world.call("true", flags=["--allow-missing", "files,deny", "--allow-missing", "network"])
    assert (call.exit, call["protections"]["network"], call["protections"]["syscalls"]) == (
        0,
        "none",
        "seccomp",
    )


@pytest.mark.hosts("root", "docker")
def test_the_tool_and_its_broker_act_as_the_named_user(world):
    nobody = pwd.getpwnam("nobody")
    roots = world.file("cwd/roots", mode=0o600)
    world.cwd.chmod(0o777)
    world.tool(user="nobody", write=[world.cwd], deny=["**/.env"])
    status = status_of_tool(world)
    assert (set(status["Uid"]), set(status["Gid"])) == ({str(nobody.pw_uid)}, {str(nobody.pw_gid)})
    call = world.sh("echo a >made; echo b >~/f; cat ~/f >/dev/stdout; cat roots; chmod 666 roots")
    assert (call.out, (world.cwd / "made").stat().st_uid) == ("b", nobody.pw_uid)
    assert roots.stat().st_mode & 0o777 == 0o600
    assert world.records()[-1]["type"] == "end" and os.listdir(world.root / "tmp") == []


@pytest.mark.hosts("user")
@pytest.mark.enforcer("landlock")
def test_what_the_launcher_lacks_it_cannot_hand_on(world):
    world.tool(ADMIN, capabilities=["CAP_CHOWN"])
    world.call("true").assert_refused("protection_unavailable", 125, "cap_chown", "root")
    world.tool(user="root")
    world.call("true").assert_refused("protection_unavailable", 125, "sandbox.user")
    world.tool(user="no_such_user")
    world.call("true").assert_refused("manifest_invalid", 125, "no_such_user")
