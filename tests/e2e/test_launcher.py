"""reach-exec is as transparent as exec, and owns the whole process tree."""

import fcntl
import json
import os
import pty
import select
import signal
import socket
import struct
import subprocess
import termios
import threading
import time

import pytest

from aftermath import all_cgroups
from hosts import IN_GUEST, IS_ROOT
from world import PATIENCE, PYTHON, descendants, processes_with, wait_until

pytestmark = pytest.mark.hosts()

# Leaves a process in a session of its own, with the marker on its command line.
DETACH = """setsid sh -c 'sleep 600; : "$0"' "$1" &"""


def ready_tool(world, script, *arguments, **options):
    tool = world.start(world.launcher("sh", "-c", script, "sh", *arguments), **options)
    assert tool.stdout.readline() == b"\n"
    return tool


def test_arguments_arrive_unchanged(world):
    arguments = [
        b"a b",
        b"\"q'",
        b"!",
        b"*",
        b"",
        b"--tool",
        b"--json",
        b"--",
        b"{x}",
        b"$CWD",
        b"\xff\n",
    ]
    done = world.run(world.launcher("printf", "%s\\0", *arguments), text=False)
    assert (done.stdout.split(b"\0")[:-1], done.stderr, done.returncode) == (arguments, b"", 0)


def test_streams_and_status_pass_through(world):
    done = world.run(world.launcher("sh", "-c", "cat; echo e >&2; exit 7"), input="in")
    assert (done.stdout, done.stderr, done.returncode) == ("in", "e\n", 7)


def test_fifty_megabytes_reach_a_slow_reader(world):
    data = os.urandom(1 << 20) * 50
    tool = world.start(world.launcher("cat"))
    writer = threading.Thread(target=lambda: (tool.stdin.write(data), tool.stdin.close()))
    writer.start()
    time.sleep(0.3)
    assert tool.stdout.read() == data
    writer.join()
    assert tool.wait() == 0


def test_a_reader_that_closes_early(world):
    tool = world.start(world.launcher("yes"))
    tool.stdout.read(1)
    tool.stdout.close()
    assert tool.wait(PATIENCE) == 128 + signal.SIGPIPE


def test_a_stream_closes_when_the_tool_closes_it(world):
    tool = ready_tool(world, "echo; exec >&-; read x")
    assert (tool.stdout.read(), tool.poll()) == (b"", None)


def test_a_redirected_stream_can_be_reopened_and_no_more(world):
    source, target = world.file("outside/in"), world.file("outside/out", "")
    with open(source) as stdin, open(target, "a") as stdout:
        script = "cat /dev/stdin >/dev/stdout; echo more >>/dev/fd/1"
        assert (
            world.run(world.launcher("sh", "-c", script), stdin=stdin, stdout=stdout).returncode
            == 0
        )
        assert target.read_text() == "text\nmore\n"
        world.sh("echo x >/dev/stdin", stdin=stdin).assert_violation("write", source)


def test_a_tool_that_dies_of_a_signal(world):
    call = world.sh("kill -TERM $$")
    assert (call.exit, call["exit_code"], call["signal"], call["status"]) == (
        143,
        143,
        15,
        "allowed",
    )


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_a_signal_to_the_launcher_reaches_the_tool(world, name):
    number = getattr(signal, f"SIG{name}")
    default = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    trapping = ready_tool(world, f"trap 'exit 0' {name}; sleep 600 & echo; wait", **default)
    plain = ready_tool(world, "echo; exec sleep 600", **default)
    for tool in trapping, plain:
        tool.send_signal(number)
    assert (trapping.wait(PATIENCE), plain.wait(PATIENCE)) == (0, 128 + number)


@pytest.mark.parametrize("delay", [0.001, 0.003, 0.01, 0.5, "ready"])
@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_nothing_survives_a_killed_launcher(world, delay, kill):
    marker = f"marker-{world.root.name}"
    script = DETACH + " echo x >~/file; echo; sleep 600"
    tool = world.start(world.launcher("sh", "-c", script, "sh", marker), start_new_session=True)
    tool.stdout.readline() if delay == "ready" else time.sleep(delay)
    kill(tool.pid, signal.SIGKILL)
    tool.wait()
    assert select.select([tool.stdout], [], [], PATIENCE)[0]
    tool.stdout.read()  # ends when the last process that holds the pipe has gone
    assert processes_with(marker) == []

    world.call("true").assert_clean()
    calls = [
        json.loads(line) for line in world.reach("audit", "list", "--json").stdout.splitlines()
    ]
    assert [call["status"] for call in calls] in ([["allowed"]] if delay != "ready" else []) + [
        ["unfinished", "allowed"]
    ]
    for call in calls[:-1]:
        assert {"type": "unfinished", "reach_id": call["reach_id"]}.items() <= world.records()[
            -3
        ].items()
        assert f"reach-{call['reach_id']}" not in all_cgroups()
    assert os.listdir(world.root / "tmp") == []
    assert world.reach("audit", "verify").returncode == 0


@pytest.mark.parametrize("name", ["keeper", "supervisor"])
def test_nothing_survives_a_killed_keeper(world, name):
    marker = f"marker-{world.root.name}"
    tool = ready_tool(world, DETACH + " echo; sleep 600", marker, stderr=subprocess.PIPE)
    (victim,) = descendants(tool.pid, name)
    os.kill(victim, signal.SIGKILL)
    assert b"outcome_unknown" in tool.communicate()[1]
    assert (tool.returncode, processes_with(marker)) == (125, [])


def test_the_call_ends_though_a_child_holds_its_output(world):
    marker = f"marker-{world.root.name}"
    world.sh(DETACH + " echo done", marker).assert_clean("done")
    assert processes_with(marker) == []


def test_the_call_outlives_the_thread_that_started_it(world):
    thread = threading.Thread(target=ready_tool, args=[world, "echo; cat"])
    thread.start()
    thread.join()
    time.sleep(0.1)
    assert world.started[0].communicate(b"alive") == (b"alive", None)
    assert world.started[0].returncode == 0


def test_an_odd_inheritance(world):
    def inherit():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD, signal.SIGTERM])
        os.close(0)

    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    world.tool(network=["localhost:1"])
    world.call(*command, preexec_fn=inherit).assert_clean(
        world.run(command, preexec_fn=inherit).stdout.strip()
    )
    world.call("cat", preexec_fn=inherit).assert_clean("")
    assert (
        world.run(
            world.launcher("sh", "-c", "echo x; exit 3"), preexec_fn=lambda: os.closerange(0, 3)
        ).returncode
        == 3
    )
    assert world.reach("audit", "verify").returncode == 0


def test_repeats_are_merged_and_counted(world):
    first, second = world.file("first"), world.file("second")
    call = world.call(world.attempt, "burst", "opens", 20_000, first, second)
    assert [(event["target"], event["count"]) for event in call["violations"]] == [
        (str(first), 20_000),
        (str(second), 1),
    ]
    assert (call["events_dropped"], world.records()[-1]["violations"]) == (0, call["violations"])


def test_a_flood_of_distinct_events_is_counted(world):
    call = world.sh('for n in $(seq 1200); do true >"$n"; done 2>/dev/null')
    record = world.records()[-1]
    assert (len(record["violations"]), record["events_dropped"], call.exit) == (1000, 200, 123)
    assert len(call["violations"]) + call["events_dropped"] == 1200


def test_a_refused_child_fails_a_call_that_exits_0(world):
    secret = world.file("secret")
    call = world.sh('sh -c \'cat "$0"\' "$1"; exit 0', secret)
    call.assert_violation("read", secret)
    violation = call["violations"][0]
    assert (call["exit_code"], violation["exe"], violation["syscall"]) == (
        0,
        "/usr/bin/cat",
        "openat",
    )


@pytest.mark.parametrize(
    "mode, output, status, exit_status",
    [
        ("fail", "on", "violation", 123),
        ("kill", "", "violation", 123),
        ("warn", "on", "allowed", 5),
    ],
)
def test_on_violation(world, mode, output, status, exit_status):
    secret = world.file("secret")
    world.tool({"on_violation": mode})
    call = world.sh('cat "$1"; echo on; exit 5', secret)
    assert (call.out, call["status"], call.exit, call.events()) == (
        output,
        status,
        exit_status,
        [("read", str(secret))],
    )


@pytest.mark.parametrize("over_sockets", [False, True])
def test_a_long_lived_server_on_standard_streams(world, over_sockets):
    world.tool(limits={"timeout": "none"})
    ours, theirs = socket.socketpair()
    streams = {"stdin": theirs, "stdout": theirs} if over_sockets else {}
    with ours, theirs:
        tool = world.start(
            world.launcher("sh", "-c", 'while read x; do echo "re $x"; done'), **streams
        )
        to, back = (
            (ours.makefile("wb"), ours.makefile("rb"))
            if over_sockets
            else (tool.stdin, tool.stdout)
        )
        for n in range(50):
            to.write(b"%d\n" % n)
            to.flush()
            assert back.readline() == b"re %d\n" % n
        assert json.loads(world.reach("audit", "list", "--json").stdout)["status"] == "running"
        ours.shutdown(socket.SHUT_WR) if over_sockets else to.close()
        assert tool.wait(PATIENCE) == 0


class Terminal:
    """An interactive shell with job control, as a person would have."""

    def __init__(self, world):
        self.master, slave = pty.openpty()
        world.own(os.ttyname(slave))
        world.env.update(PS1="outer> ", TERM="dumb")
        world.start(
            world.on_host("bash", "--norc", "--noediting", "-i"),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.launcher = f"{world.programs}/reach-exec --enforcer {world.enforcer} --tool t"
        self.unread = ""
        self.expect("outer> ")

    def expect(self, text, after=""):
        os.write(self.master, after.encode())
        while text not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], self.unread
            self.unread += os.read(self.master, 4096).decode()
        before, _, self.unread = self.unread.partition(text)
        return before


@pytest.fixture
def terminal(world):
    opened = Terminal(world)
    yield opened
    os.close(opened.master)


def test_keys_and_a_resize_reach_the_tool_once_each(world, terminal):
    script = world.file(
        "count.py",
        """if 1:
        import os, signal
        reader, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        for number in signal.SIGINT, signal.SIGTSTP, signal.SIGWINCH, signal.SIGQUIT:
            signal.signal(number, lambda *_: None)
        while print("waits", flush=True) or (got := os.read(reader, 1)[0]) != signal.SIGQUIT:
            print(signal.Signals(got).name, flush=True)""",
    )
    world.tool({"command": [PYTHON, script]})
    terminal.expect("waits", f"{terminal.launcher}; echo status $?\n")
    seen = terminal.expect("waits", "\x03") + terminal.expect("waits", "\x1a")
    fcntl.ioctl(terminal.master, termios.TIOCSWINSZ, struct.pack("4H", 30, 90, 0, 0))
    seen += terminal.expect("waits")
    time.sleep(2 if IN_GUEST else 0.2)
    seen += terminal.expect("status 0", "\x1c")
    assert [word[word.index("SIG") :] for word in seen.split() if "SIG" in word] == [
        "SIGINT",
        "SIGTSTP",
        "SIGWINCH",
    ]


def test_a_job_stops_and_goes_on(world, terminal):
    terminal.expect(
        "begun",
        f"{terminal.launcher} -- sh -c 'echo beg''un; read x; echo got $x'\n",
    )
    terminal.expect("Stopped", "\x1a")
    terminal.expect("got this", "fg\nthis\n")
    terminal.expect("status 0", "echo status $?\n")


def test_a_probe_stops_no_job_that_a_violation_would_kill(world, terminal):
    world.tool({"on_violation": "kill"})
    probes = "; ".join(f"true >{world.file(f'__pycache__/{n}.pyc')}" for n in range(8))
    line = f"{terminal.launcher} -- sh -c '{probes}; exit 7'; echo sta''tus $?.\n"
    assert "Stopped" not in terminal.expect("status ", line)
    assert terminal.expect(".") == "7"


def test_a_shell_in_a_terminal(world, terminal):
    world.tool(limits={"timeout": "none"}, env={"PS1": "inner> "})
    seen = terminal.expect("inner> ", f"{terminal.launcher} -- bash --norc --noediting -i\n")
    for key, answer in ("\x03", "inner> "), ("\x1a", "Stopped"):
        seen += terminal.expect(
            "begun", "sh -c 'echo beg''un; exec sleep 600'\n"
        ) + terminal.expect(answer, key)
    seen += terminal.expect("42", "kill -9 %1; echo $((6 * 7)) >$(tty)\n")
    seen += terminal.expect("outer> ", "wait; exit 4\n") + terminal.expect(
        "status 4", "echo status $?\n"
    )
    assert "job control" not in seen and "reach:" not in seen


def test_a_launcher_inside_a_call_widens_nothing(world):
    secret = world.file("secret")
    inner = world.file(
        "cwd/inner.yaml", f"reach: {{tools: [{{name: t, sandbox: {{read: [{secret}]}}}}]}}"
    )
    world.tool(read=[world.cwd], exec=[world.programs], env={"ASAN_OPTIONS": "detect_leaks=0"})
    nested = [
        world.programs / "reach-exec",
        "--manifest",
        inner,
        "--tool",
        "t",
        "--",
        "cat",
        secret,
    ]
    call = world.call(*nested)
    assert (call.out, call["exit_code"]) == ("", 125)
    assert "protection_unavailable" in call["stderr"] and "another Reach call" in call["stderr"]


def test_it_leaves_no_zombie(world):
    tool = ready_tool(world, "(sleep 0 &); echo; read x")
    keeper = subprocess.check_output(["pgrep", "-P", str(tool.pid)], text=True).strip()
    wait_until(lambda: len(subprocess.check_output(["pgrep", "-P", keeper]).split()) == 1)
    tool.communicate(b"\n")
    assert not os.path.exists(f"/proc/{keeper}")


def test_parallel_calls_share_no_process_id(world):
    script = "echo $$; for n in 1 2 3; do sh -c 'echo $$'; done; echo; read x"
    tools = [world.start(world.launcher("sh", "-c", script)) for _ in range(6)]
    pids = [int(line) for tool in tools for line in iter(tool.stdout.readline, b"\n")]
    assert len(set(pids)) == len(pids) == 24


def test_calls_in_a_row_have_other_process_ids(world):
    assert len({int(world.sh("echo $$").out) for _ in range(4)}) == 4


@pytest.mark.hosts("user", "no_userns")
@pytest.mark.enforcer("landlock")
@pytest.mark.parametrize("records_reads", [True, False])
def test_a_file_keeps_another_group_of_the_callers(world, require, records_reads):
    require("root", IS_ROOT)
    group = 54321
    world.options[world.options.index("--user") + 1] += f":{group}"
    for path in world.file("cwd/folder/file"), world.cwd / "folder", world.file("cwd/edited"):
        os.chown(path, -1, group)
    world.tool(write=[world.cwd], audit={"refused_reads": records_reads})
    call = world.sh("sed -i s/t/T/ edited; cp -p edited copy; cp -a folder tree; id -G")
    call.assert_clean(f"{world.host.uid} {group}")
    assert (call["protections"]["isolation"] == "namespaces") == world.host.has_namespaces
    assert {path.stat().st_gid for path in world.cwd.rglob("*")} == {group}


@pytest.mark.hosts("user")
@pytest.mark.enforcer("landlock")
def test_a_file_keeps_its_access_list(world):
    entries = (1, 6, -1), (2, 4, 54321), (4, 4, -1), (16, 4, -1), (32, 0, -1)
    acl = struct.pack("I", 2) + b"".join(struct.pack("HHi", *entry) for entry in entries)
    edited = world.file("cwd/edited")
    os.setxattr(edited, "system.posix_acl_access", acl)
    world.tool(write=[world.cwd])
    world.sh("sed -i s/t/T/ edited; cp -p edited copy").assert_clean("")
    for path in edited, world.cwd / "copy":
        assert os.getxattr(path, "system.posix_acl_access") == acl
