"""What only the ebpf enforcer does: the kernel decides and reports, for many calls at once."""

import ctypes
import errno
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from hosts import IN_GUEST, IS_FULL
from pins import bpftool
from servers import Sink
from world import PYTHON, descendants, has_begun, wait_until

pytestmark = pytest.mark.enforcer("ebpf")


def finish(tool, line=b""):
    return json.loads(tool.communicate(line)[0])


def counts(result, kind="violations"):
    return [(event["operation"], event["target"], event["count"]) for event in result[kind]]


def test_an_event_names_its_process_and_layer(world):
    secret = world.file("secret")
    tool = world.paused(f"exec cat {secret}")
    [pid] = descendants(tool.pid, "sh")
    result = finish(tool)
    expected = {"target": str(secret), "pid": pid, "exe": "/usr/bin/cat", "layer": "ebpf"}
    assert expected.items() <= result["violations"][0].items()
    mechanisms = [result["protections"][name] for name in ["files", "deny", "network"]]
    assert {result["enforcer"], *mechanisms} == {"ebpf"}


def test_neither_landlock_nor_the_launcher_has_a_say(world):
    granted, secret = world.file("data/granted"), world.file("data/.env")
    world.options += ["--lack", "landlock_create_ruleset", "--lack", "landlock_restrict_self"]
    with Sink() as sink, Sink() as other:
        world.tool(read=[granted.parent], deny=["**/.env"], network=[sink.endpoint])
        script = """if 1:
            import os, socket, sys
            print(flush=True); input()
            for path in sys.argv[1:3]:
                try: print(open(path).read(), end="")
                except OSError as error: print(error.errno)
            for port in sys.argv[3:]:
                print(socket.socket().connect_ex(("127.0.0.1", int(port))))
            print(flush=True); input()"""
        tool = world.start(
            world.launcher(PYTHON, "-I", "-c", script, granted, secret, sink.port, other.port)
        )
        tool.stdout.readline()
        tool.send_signal(signal.SIGSTOP)
        os.write(tool.stdin.fileno(), b"\n")
        answers = [line.decode().strip() for line in iter(tool.stdout.readline, b"\n")]
        assert answers == ["text", str(errno.EACCES), "0", str(errno.EACCES)]
        tool.send_signal(signal.SIGCONT)
        tool.communicate(b"\n")
    assert counts(world.records()[-1]) == [("read", str(secret), 1), ("connect", other.target, 1)]


def test_a_deny_holds_for_what_is_made_during_the_call(world):
    world.tool(read=[world.cwd], deny=["**/.env", world.cwd / "later"])
    tool = world.paused("cat new/.env later/file new/public")
    denied = [world.file("cwd/new/.env"), world.file("cwd/later/file")]
    world.file("cwd/new/public", "public")
    result = finish(tool)
    assert (result["stdout"], counts(result)) == ("public", [("read", str(p), 1) for p in denied])


@pytest.mark.parallel
@pytest.mark.heavy
def test_calls_at_once_each_get_their_own_grants_and_events(world):
    count = 64 if IS_FULL else 16
    files = [world.file(f"data/{n}/file", f"{n}\n") for n in range(count)]
    sinks = [Sink() for _ in files]
    tools = []
    for n, (file, sink) in enumerate(zip(files, sinks)):
        world.env["REACH_MANIFEST"] = str(world.root / f"{n}.yaml")
        world.manifest = world.root / f"{n}.yaml"
        world.tool(read=[file.parent], network=[sink.endpoint], exec=[world.attempt])
        connects = (
            f"{world.attempt} network stream 127.0.0.1 {s.port}" for s in [sink, sinks[n - 1]]
        )
        tools.append(world.waiting(f"cat {' '.join(map(str, files))}; " + "; ".join(connects)))
    wait_until(lambda: all(map(has_begun, tools)))
    for tool in tools:
        os.write(tool.stdin.fileno(), b"\n")
    assert world.control("cat", *files).split() == [str(n) for n in range(count)]

    results = [finish(tool) for tool in tools]
    recorded = {record["reach_id"]: record for record in world.records()}
    for n, result in enumerate(results):
        assert result["reason"] == "undeclared_access", result["message"]
        refused = {("read", str(file), 1) for file in files if file != files[n]}
        record = recorded[result["reach_id"]]
        assert set(counts(record)) == refused | {("connect", sinks[n - 1].target, 1)}
        assert (result["stdout"], record["events_dropped"]) == (f"{n}\nok\nEACCES\n", 0)
        assert result["violations"] and set(counts(result)) <= set(counts(record))
    for sink in sinks:
        assert sink.receive() == b"hello" and sink.is_untouched()
        sink.socket.close()


@pytest.fixture
def no_shared_buffers(world, require):
    """What hundreds of another call's threads leave, where the kernel preempts them in a hook."""
    require("guest", IN_GUEST)
    assert world.reach("bpf", "load").returncode == 0
    sets = [entry for entry in bpftool("map", "show") if entry.get("name") == "buffer_sets"][-1]
    libbpf = ctypes.CDLL("libbpf.so.1")
    fd = libbpf.bpf_map_get_fd_by_id(sets["id"])

    def mark_shared(is_taken):
        buffers = bytes([is_taken]).ljust(sets["bytes_value"], b"\0")
        for index in range(sets["max_entries"] - 256 - os.cpu_count(), sets["max_entries"]):
            key = ctypes.byref(ctypes.c_uint32(index))
            assert libbpf.bpf_map_update_elem(fd, key, buffers, ctypes.c_uint64(0)) == 0

    mark_shared(True)
    yield
    mark_shared(False)
    os.close(fd)


def test_a_busy_call_costs_no_other_call_an_open(world, no_shared_buffers):
    granted, secret = world.file("granted"), world.file("secret")
    world.tool(read=[granted])
    world.call("cat", granted, secret).assert_violation("read", secret, "text")


def test_a_name_that_was_taken_hides_no_later_attempt_to_make_it(world):
    path, done = world.root / "out", world.folder("signs") / "done"
    world.tool(write=[done.parent])
    tool = world.paused(f"true >{path}; : >{done}; read x; true >{path}")
    [supervisor] = descendants(tool.pid, "supervisor")
    os.kill(supervisor, signal.SIGSTOP)
    os.write(tool.stdin.fileno(), b"\n")
    wait_until(done.exists)
    path.touch()
    os.kill(supervisor, signal.SIGCONT)
    wait_until(lambda: "poll" in Path(f"/proc/{supervisor}/wchan").read_text())
    path.unlink()
    assert counts(finish(tool, b"\n")) == [("write", str(path), 1)]


@pytest.fixture(params=["tmpfs", "overlay"])
def mounted(request, world, require):
    """Has public/file and hr/pay; on overlayfs they lie in the lower layer."""
    require("guest", IN_GUEST)
    top = world.folder("mounted")
    layers = [f"{name}dir={world.folder(name)}" for name in ["lower", "upper", "work"]]
    is_overlay = request.param == "overlay"
    if not is_overlay:
        subprocess.run(["busybox", "mount", "-t", "tmpfs", "test", top], check=True)
    for name in "public/file", "hr/pay":
        world.file(("lower/" if is_overlay else "mounted/") + name)
    if is_overlay:
        options = ",".join(layers)
        subprocess.run(
            ["busybox", "mount", "-t", "overlay", "-o", options, "test", top], check=True
        )
    yield top
    subprocess.run(["busybox", "umount", top], check=True)


def test_files_are_known_on_each_file_system(world, mounted):
    world.tool(write=[mounted], deny=[mounted / "hr"])
    script = 'cd "$1/public" && echo more >>file && mkdir d && mv file d && cat d/file ../hr/pay'
    world.sh(script, mounted).assert_violation("read", mounted / "hr/pay", "text\nmore")
    world.tool(read=[mounted / "public"])
    call = world.sh('cat "$1"; echo x >>"$1"', mounted / "public/d/file")
    call.assert_violation("write", mounted / "public/d/file", "text\nmore")


def test_a_path_that_is_too_deep_is_refused(world):
    script = """if 1:
        import os
        try:
            for depth in range(40):
                os.mkdir("d" * 200); os.chdir("d" * 200)
        except PermissionError:
            print(depth)"""
    world.tool(write=[world.cwd])
    call = world.python(script)
    fitting = (os.pathconf("/", "PC_PATH_MAX") - len(str(world.cwd))) // len("/" + "d" * 200)
    assert call.out == str(fitting) and "4,000 bytes" in call["violations"][0]["hint"]


def test_a_tool_that_may_trace_reaches_only_its_own_processes(world):
    admin = {"permission_level": "admin"}
    world.tool(
        admin, capabilities=["CAP_SYS_PTRACE"], syscalls=["process_vm_readv"], exec=[world.attempt]
    )
    peek = f"{world.attempt} process process_vm_readv"
    call = world.sh(f"{peek} $$; {peek} 1")  # its own shell, and its keeper
    call.assert_violation("syscall", "process_vm_readv", "ok\nEPERM")
    assert call["violations"][0]["layer"] == "ebpf"


def test_a_launch_loads_nothing_and_makes_few_bpf_calls(world):
    world.tool(read=[world.folder(str(n)) for n in range(20)], network=["127.0.0.1:1"])
    world.call("true").assert_clean()
    trace = world.root / "trace"
    done = world.run(["strace", "-f", "-e", "trace=bpf", "-o", trace, *world.launcher("true")])
    commands = re.findall(r"bpf\((\w+)", trace.read_text())
    assert done.returncode == 0 and 0 < len(commands) <= 15
    # Only an update of a map of maps waits for RCU, and the launcher opens none.
    assert set(re.findall(r'pathname="[^"]*/(\w+)"', trace.read_text())) == {
        "calls",
        "slots",
        "ring",
    }
    assert set(commands) <= {
        "BPF_OBJ_GET",
        "BPF_OBJ_GET_INFO_BY_FD",
        "BPF_MAP_LOOKUP_ELEM",
        "BPF_MAP_UPDATE_ELEM",
        "BPF_MAP_DELETE_ELEM",
    }


def test_a_tool_reaches_each_of_its_own_listeners(world):
    script = """if 1:
        import socket
        servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(200)]
        for server in servers: socket.create_connection(server.getsockname()).close()"""
    world.tool(listen=["127.0.0.1:*"])
    world.call(PYTHON, "-ISc", script).assert_clean()
