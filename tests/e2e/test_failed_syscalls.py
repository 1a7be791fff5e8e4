"""A syscall that the broker serves, and that fails, changes nothing."""

import os

import pytest

from world import PYTHON, snapshot

pytestmark = pytest.mark.hosts()

EXHAUST = """import errno, os, resource, socket, sys, threading
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
def outcome(function, *arguments):
    try:
        return function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
held = []
while (fd := outcome(os.dup, 0)) != "EMFILE":
    held.append(fd)
"""


def test_an_open_with_no_descriptor_left(world):
    world.file("cwd/old")
    world.tool(write=[world.cwd], deny=["**/.env"])
    before = snapshot(world.cwd)
    script = f"""{EXHAUST}
for fd in held[: int(sys.argv[1])]:
    os.close(fd)
for name, flags in [
    ("old", os.O_WRONLY | os.O_TRUNC), ("old", os.O_RDONLY | os.O_TRUNC),
    ("old", os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_TRUNC),
    ("new", os.O_WRONLY | os.O_CREAT), ("lock", os.O_RDWR | os.O_CREAT | os.O_EXCL),
]:
    print(outcome(os.open, name, flags) == "EMFILE")"""
    world.python(script, 0).assert_clean("\n".join(["True"] * 5))
    assert snapshot(world.cwd) == before
    world.python(script, 5).assert_clean("\n".join(["False"] * 5))
    assert {path.name: path.read_text() for path in world.cwd.iterdir()} == {
        "old": "",
        "new": "",
        "lock": "",
    }


@pytest.mark.parallel
@pytest.mark.enforcer("landlock")
def test_another_thread_takes_the_last_descriptor(world):
    world.tool(write=[world.cwd], deny=["**/.env"])
    script = f"""{EXHAUST}
old = held.pop()
os.close(old)
old = os.open("old", os.O_WRONLY | os.O_CREAT)
os.close(held.pop())
def compete():
    while True:
        if (fd := outcome(os.dup, 0)) != "EMFILE":
            os.stat(".")
            os.close(fd)
threading.Thread(target=compete, daemon=True).start()
for _ in range(300):
    os.pwrite(old, b"text", 0)
    for name, flags in ("old", os.O_TRUNC), ("new", os.O_CREAT | os.O_EXCL):
        fd = outcome(os.open, name, os.O_WRONLY | flags)
        has_changed = os.path.exists("new") or not os.stat("old").st_size
        assert has_changed == (fd != "EMFILE"), (name, fd)
        if has_changed:
            os.close(fd)
            os.pwrite(old, b"text", 0)
            outcome(os.unlink, "new")
print("ok", flush=True)
os._exit(0)"""
    world.python(script).assert_clean("ok")


def test_a_socket_pair_with_one_descriptor_left(world):
    script = f"""{EXHAUST}
os.close(held.pop())
print(outcome(socket.socketpair, socket.AF_UNIX, socket.SOCK_DGRAM), outcome(os.dup, 0))"""
    world.python(script).assert_clean("EMFILE 31")


def test_a_failed_open_of_a_fifo_wakes_no_reader(world):
    fifo = world.cwd / "fifo"
    os.mkfifo(fifo)
    world.tool(write=[world.own(fifo).parent], deny=["**/.env"])
    script = f"""import os, select
ending = select.poll()
ending.register(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK))
{EXHAUST}
print(outcome(os.open, "fifo", os.O_WRONLY), ending.poll(0))"""
    assert world.control("env", "-C", world.cwd, PYTHON, "-c", script) == "EMFILE []"
    world.python(script).assert_clean("EMFILE []")
