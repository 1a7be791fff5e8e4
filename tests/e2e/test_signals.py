"""A signal ends the syscalls that it would end unconfined, and no others."""

import resource
import signal

import pytest

from hosts import IN_GUEST
from world import PATIENCE, PYTHON, processes_with, wait_until

pytestmark = pytest.mark.hosts()

# Python would hide some EINTRs by trying again, so the syscalls are made through the C library.
PRELUDE = f"""
import ctypes, errno, os, select, signal, socket, sys, threading, time
libc = ctypes.CDLL(None, use_errno=True)
def outcome(result):
    return errno.errorcode[ctypes.get_errno()] if result < 0 else "ok"
def handle():
    signal.signal(signal.SIGALRM, lambda *_: None)
def tick(seconds={0.01 if IN_GUEST else 0.0003}):
    signal.setitimer(signal.ITIMER_REAL, seconds, seconds)
def work():
    seen = set()
    for _ in range({200 if IN_GUEST else 1000}):
        seen.add(outcome(libc.mkdir(b"made", 0o700)))
        seen.add(outcome(libc.chmod(b"made", 0o755)))
        seen.add(outcome(fd := libc.open(b"made", os.O_RDONLY)))
        libc.close(fd)
        seen.add(outcome(libc.rmdir(b"made")))
        seen.add(outcome(libc.kill(os.getpid(), 0)))
    tick(0)
    print(*sorted(seen), flush=True)
os.chdir(os.environ["TMPDIR"])
"""

WORKERS = {
    "itself": "handle(); tick(); work()",
    "a forked child": """
handle()
os.wait() if os.fork() else (tick(), work())""",
    "an older thread": """
go = threading.Event()
(thread := threading.Thread(target=lambda: (go.wait(), work()))).start()
handle()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
tick(); go.set(); thread.join()""",
    "a younger thread": """
handle()
(thread := threading.Thread(target=lambda: (tick(), work()))).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
thread.join()""",
    "after a thread's exec": """
handle()
again = [sys.executable, "-c", sys.argv[1] + "handle(); tick(); work()"]
threading.Thread(target=os.execv, args=[again[0], again]).start()
signal.pause()""",
}


@pytest.mark.parametrize("who", WORKERS)
def test_a_signal_fails_no_syscall_that_does_not_block(world, who):
    call = world.python(PRELUDE + WORKERS[who], PRELUDE)
    call.assert_clean("ok")
    assert not call["message"]


BLOCKING = """
handle()
def interrupted(function, *arguments):
    tick(0.05)
    while (seen := outcome(function(*arguments))) == "ok":
        pass
    tick(0)
    print(seen)
interrupted(libc.read, os.pipe()[0], ctypes.create_string_buffer(1), 1)
os.mkfifo("fifo")
interrupted(libc.open, b"fifo", os.O_RDONLY)
ours, theirs = socket.socketpair()
data = ctypes.create_string_buffer(1 << 16)
piece = (ctypes.c_size_t * 2)(ctypes.addressof(data), len(data))
message = (ctypes.c_size_t * 7)(0, 0, ctypes.addressof(piece), 1)
interrupted(libc.sendmsg, ours.fileno(), message, 0)
server = socket.socket(socket.AF_UNIX)
server.bind("full")
server.listen(0)
interrupted(lambda: libc.connect(libc.socket(1, 1, 0), b"\\1\\0full", 6))
"""


def test_a_signal_still_ends_a_syscall_that_blocks(world):
    assert world.control(PYTHON, "-c", PRELUDE + BLOCKING).split() == ["EINTR"] * 4
    call = world.python(PRELUDE + BLOCKING)
    call.assert_clean()
    assert call.out.split() == ["EINTR"] * 4


IGNORED = """
handle()
def after_a_child_has_ended(act):
    if not os.fork():
        time.sleep(0.1)
        os._exit(0)
    if not os.fork():
        time.sleep(0.3)
        act()
        os._exit(0)
reader, writer = os.pipe()
after_a_child_has_ended(lambda: os.write(writer, b"x"))
waiting = select.epoll()
waiting.register(reader, select.EPOLLIN)
print(libc.epoll_wait(waiting.fileno(), ctypes.create_string_buffer(16), 1, -1), flush=True)
reader, writer = os.pipe()
data = os.urandom(1 << 20)
after_a_child_has_ended(lambda: print(open(reader, "rb").read(len(data)) == data, flush=True))
written = os.write(writer, data)
for _ in range(4 if written == len(data) else 0):
    os.wait()
print(written)
"""


def test_an_ignored_signal_ends_no_wait_and_cuts_no_write(world):
    call = world.python(PRELUDE + IGNORED)
    call.assert_clean(f"1\nTrue\n{1 << 20}")


def test_an_ignored_signal_cuts_no_read(world):
    script = """
handle()
ours, theirs = socket.socketpair()
for delay in range(1, 9):
    if not os.fork():
        time.sleep(delay / 50)
        os._exit(theirs.send(b"x"))
room = ctypes.create_string_buffer(1 << 22)
print(libc.recv(ours.fileno(), room, 8, socket.MSG_WAITALL))
for delay in range(1, 9):
    if not os.fork():
        time.sleep(delay / 100)
        os._exit(0)
random = os.open("/dev/urandom", os.O_RDONLY)
print({libc.read(random, room, len(room)) for _ in range(12)})"""
    world.python(PRELUDE + script).assert_clean(f"8\n{{{1 << 22}}}")


def test_a_shell_misses_no_glob_while_its_children_end(world):
    script = """cd; : >a; for n in $(seq 100); do true & set -- *; echo "$1"; done | uniq"""
    world.sh(script).assert_clean("a")


def test_a_child_with_a_handler_stops_and_goes_on(world):
    script = """
handle()
reader, writer = os.pipe()
if not (child := os.fork()):
    os.kill(os.getpid(), signal.SIGSTOP)
    os.write(writer, b"x")
    signal.pause()
print(os.WSTOPSIG(os.waitpid(child, os.WUNTRACED)[1]), select.select([reader], [], [], 0.1)[0])
os.kill(child, signal.SIGCONT)
print(os.read(reader, 1), os.WIFCONTINUED(os.waitpid(child, os.WCONTINUED)[1]))
os.kill(child, signal.SIGTERM)
print(os.waitpid(child, 0)[1])"""
    world.python(PRELUDE + script).assert_clean("19 []\nb'x' True\n15")


@pytest.mark.hosts("user")
@pytest.mark.portable
def test_a_host_that_refuses_tracing_says_when_that_has_mattered(world):
    world.options += ["--refuse", "ptrace"]
    world.env["ASAN_OPTIONS"] = "detect_leaks=0"  # that check traces too
    assert not world.python(PRELUDE + "handle(); work()")["message"]
    script = """
handle(); tick()
while outcome(libc.chmod(b".", 0o700)) == "ok":
    pass
tick(0)
os.chmod(".", 0o700)"""
    assert "let the launcher use ptrace" in world.python(PRELUDE + script)["message"]


def test_a_killed_launcher_leaves_no_traced_process(world):
    marker = f"marker-{world.root.name}"
    script = PRELUDE + "handle(); tick(); os.fork() or print(flush=True)\nwhile 1: signal.pause()"
    tool = world.start(world.launcher(PYTHON, "-c", script, marker))
    tool.stdout.readline()
    tool.kill()
    tool.wait(PATIENCE)
    wait_until(lambda: not processes_with(marker))


@pytest.mark.hosts("user")
@pytest.mark.portable
def test_a_limit_on_file_size_gives_a_result(world):
    world.tool({"rate_limit": "100/day"})
    world.call("true").assert_clean()

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    call = world.call("true", preexec_fn=limit)
    assert (call.exit, call["status"], call["executed"]) == (125, "error", False)
    with open(world.file("listing"), "w") as output:
        done = world.reach("audit", "list", stdout=output, preexec_fn=limit)
    assert done.returncode > 0 and "reach:" in done.stderr


@pytest.mark.portable
@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
def test_the_tool_has_its_callers_dispositions(world, disposition):
    def inherit():
        for number in signal.SIGXFSZ, signal.SIGXCPU, signal.SIGPIPE:
            signal.signal(number, disposition)

    command = ["grep", "^Sig[BI]", "/proc/self/status"]
    bare = world.run(command, preexec_fn=inherit).stdout.strip()
    world.call(*command, preexec_fn=inherit).assert_clean(bare)
