"""An attempt is on record even where the kernel fails it before it asks an enforcer."""

import os
import shutil
import socket
import stat
import subprocess

import pytest

from hosts import IN_GUEST
from servers import Sink
from world import PYTHON

# Prints what each expression gives: "ok", or the name of its error.
ATTEMPTS = """if 1:
    import ctypes, errno, os, socket, struct, sys
    from socket import SOCK_DGRAM, SOCK_STREAM
    def unix(kind=SOCK_STREAM): return socket.socket(socket.AF_UNIX, kind)
    def openat2(path, flags):
        how = struct.pack("QQQ", flags, 0, 0)
        if ctypes.CDLL(None, use_errno=True).syscall(437, -100, path.encode(), how, 24) < 0:
            raise OSError(ctypes.get_errno(), "")
    for attempt in sys.argv[1:]:
        try: eval(attempt); print("ok")
        except OSError as error: print(errno.errorcode[error.errno])"""


def attempt(world, *expressions):
    call = world.call(PYTHON, "-ISc", ATTEMPTS, *expressions)
    return call, call.out.split()


def assert_recorded(world, cases):
    """Each case is an expression, with the operation and the target that it is recorded by."""
    call, answers = attempt(world, *(case[0] for case in cases))
    assert len(answers) == len(cases) and "ok" not in answers, call
    found = [(event["operation"], event["target"], event["count"]) for event in call["violations"]]
    assert found == [(operation, str(target), 1) for _, operation, target in cases]


def assert_unrecorded(world, errors):
    call, answers = attempt(world, *errors)
    call.assert_clean()
    assert answers == list(errors.values())


@pytest.fixture
def mount(world, require):
    require("guest", IN_GUEST)
    mounted = []

    def mount(folder, *arguments):
        subprocess.run(["mount", *arguments, folder], check=True)
        mounted.append(folder)
        return folder

    yield mount
    for folder in set(mounted):
        subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("options", ["remount,ro", "remount,bind,ro"])
def test_a_change_on_a_read_only_mount(world, mount, options):
    top = mount(world.folder("cwd/ro"), "-t", "tmpfs", "test")
    for name in "written", "emptied", "cut", "how", "removed", "moved", "linked", "folder/file":
        world.file(top / name)
    world.folder(top / "empty")
    mount(top, "-o", options)
    changes = {
        "written": "os.open('ro/written', os.O_WRONLY)",
        "emptied": "open('ro/emptied', 'w')",
        "made": f"open('{top}/made', 'w')",
        "how": "openat2('ro/how', os.O_WRONLY)",
        "cut": "os.truncate('ro/cut', 0)",
        "removed": "os.unlink('removed', dir_fd=os.open('ro', os.O_PATH))",
        "empty": "os.rmdir('ro/empty/')",
        "new": "os.mkdir('ro/new')",
        "fifo": "os.mkfifo('ro/fifo')",
        "link": "os.symlink('written', 'ro/link')",
        "moved": "os.rename('ro/moved', 'ro/there')",
        "linked": "os.link('ro/linked', 'ro/second')",
        "folder": "os.open('ro/folder', os.O_TMPFILE | os.O_WRONLY)",
    }
    bind = "unix().bind('ro/socket')"
    world.tool(read=[world.cwd])
    writes = [(change, "write", top / name) for name, change in changes.items()]
    assert_recorded(world, [*writes, (bind, "listen", top / "socket")])
    in_vain = {
        "os.mkdir('ro/folder')": "EEXIST",
        "open('ro/none/file', 'w')": "ENOENT",
        "os.open('ro/none', os.O_WRONLY)": "ENOENT",
    }
    assert_unrecorded(world, in_vain)
    attempt(world, "os.unlink('ro/none')", "os.rename('ro/none', 'ro/x')")[0].assert_clean()
    world.tool(write=[world.cwd])
    assert_unrecorded(world, dict.fromkeys([*changes.values(), bind], "EROFS"))


def test_a_mount_that_allows_no_program_or_device(world, mount):
    top = mount(world.folder("cwd/plain"), "-t", "tmpfs", "-o", "noexec,nodev", "test")
    shutil.copy("/bin/true", top)
    os.mknod(top / "null", 0o666 | stat.S_IFCHR, os.stat(os.devnull).st_rdev)
    secret = world.file("secret")
    run, read = "os.execv('plain/true', ['true'])", "open('plain/null')"
    cases = [(run, "exec", top / "true"), (read, "read", top / "null")]
    assert_recorded(world, [(f"open('{secret}')", "read", secret), *cases])
    world.tool(exec=[top])
    assert_unrecorded(world, {run: "EACCES", read: "EACCES"})


def test_a_write_to_a_running_program(world):
    programs = [shutil.copy("/bin/cat", world.cwd / name) for name in "ab"]
    for program in programs:
        world.start([world.own(program)])
    writes = ["os.open('a', os.O_WRONLY)", "os.truncate('b', 0)"]
    assert_recorded(world, [(write, "write", path) for write, path in zip(writes, programs)])
    world.tool(write=[world.cwd])
    assert_unrecorded(world, dict.fromkeys(writes, "ETXTBSY"))


def test_a_rename_or_link_across_mounts(world):
    """The scratch folder is a mount of its own."""
    files = [world.file(f"cwd/{name}") for name in "ab"]
    scratch = "os.environ['TMPDIR']"
    own = f"open({scratch} + '/own', 'w').name"
    cases = [
        (f"os.rename('a', {scratch} + '/a')", "write", files[0]),
        (f"os.link('b', {scratch} + '/b')", "write", files[1]),
        (f"os.rename({own}, 'c')", "write", world.cwd / "c"),
        (f"os.link({own}, 'd')", "write", world.cwd / "d"),
    ]
    world.tool(read=[world.cwd])
    assert_recorded(world, cases)
    world.tool(write=[world.cwd])
    assert_unrecorded(world, {case[0]: "EXDEV" for case in cases})
    world.sh('mv a "$TMPDIR" && mv "$TMPDIR/a" c && cat c').assert_clean("text")


def test_a_unix_socket_that_nobody_serves(world):
    names = [str(world.root / name) for name in ["gone", "deaf", "other", "sent", "message"]]
    abstract = f"@{world.root.name}"
    for name in names[0], *names[3:]:
        Sink(name).socket.close()
    with Sink(names[1], listens=False), Sink(names[2], socket.SOCK_DGRAM):
        reaches = [
            *(f"unix().connect('{name}')" for name in names[:3]),
            f"unix(SOCK_DGRAM).sendto(b'x', '{names[3]}')",
            f"unix(SOCK_DGRAM).sendmsg([b'x'], [], 0, '{names[4]}')",
            f"unix().connect('\\0{abstract[1:]}')",
        ]
        names.append(abstract)
        assert_recorded(world, [(reach, "connect", name) for reach, name in zip(reaches, names)])
        world.tool(network=[f"unix:{name}" for name in names])
        errors = {**dict.fromkeys(reaches, "ECONNREFUSED"), reaches[2]: "EPROTOTYPE"}
        assert_unrecorded(world, errors)


def test_a_server_of_its_own_that_has_gone_is_no_attempt(world):
    world.tool(write=[world.cwd])
    errors = {"unix().connect('none')": "ENOENT"}
    for name in "'own'", "os.environ['TMPDIR'] + '/own'", f"'\\0{world.root.name}'":
        errors |= {f"unix().bind({name})": "ok", f"unix().connect({name})": "ECONNREFUSED"}
    assert_unrecorded(world, errors)


def test_a_datagram_that_a_mode_keeps_out(world, require):
    require("root", os.geteuid() == 0)
    names = [world.root / name for name in "ab"]
    with Sink(names[0], socket.SOCK_DGRAM) as first, Sink(names[1], socket.SOCK_DGRAM) as second:
        for name in names:
            name.chmod(0)
        sends = [
            f"unix(SOCK_DGRAM).sendto(b'x', '{names[0]}')",
            f"unix(SOCK_DGRAM).sendmsg([b'x'], [], 0, '{names[1]}')",
        ]
        assert_recorded(world, [(send, "connect", name) for send, name in zip(sends, names)])
        assert first.is_untouched() and second.is_untouched()
        world.tool(network=[first.endpoint, second.endpoint])
        assert_unrecorded(world, dict.fromkeys(sends, "EACCES"))


@pytest.mark.parametrize("count, reason", [(100, "ok"), (2000, "scratch_limit")])
def test_a_tool_that_runs_out_of_scratch_inodes_and_clears_up(world, count, reason):
    script = f"""if 1:
        import os
        os.chdir(os.environ["TMPDIR"])
        try:
            for n in range({count}): os.mkdir(str(n))
        except OSError: os.rmdir("0"); os._exit(0)"""
    world.tool(limits={"scratch": "64K"})
    assert world.call(PYTHON, "-ISc", script)["reason"] == reason


@pytest.mark.parametrize(
    "links, typed",
    [
        ({"first": ".git"}, "first/hooks"),
        ({"first": ".git/"}, "first/hooks"),
        ({"first": ".git/."}, "first//./hooks"),
        ({"first": "second", "second": "../cwd/.git"}, "first/hooks"),
        ({"first": "second/.git", "second": "."}, "first/hooks"),
        ({"first": "second/hooks", "second": ".git"}, "first"),
    ],
)
def test_a_pattern_holds_at_a_symlink_that_another_leads_to(world, links, typed):
    secret = world.file("cwd/store/hooks/old")
    world.file("cwd/store/public", "public")
    for name, text in {".git": "store", "last": f"{typed}/old", **links}.items():
        world.link(f"cwd/{name}", text)
    world.tool(write=[world.cwd], deny=["**/.git/hooks"])
    call = world.sh(f"cat {typed}/old last; mkdir {typed}/new; cat .git/public")
    found = [(event["operation"], event["target"], event["count"]) for event in call["violations"]]
    assert found == [("read", str(secret), 2), ("write", str(secret.with_name("new")), 1)]
    assert call.out == "public"


def test_a_change_through_a_symlink_that_would_fail_anyway_is_no_violation(world):
    world.file("cwd/store/hooks/old")
    world.link("cwd/.git", "store")
    world.tool(write=[world.cwd], read_only=["**/.git/hooks"])
    attempt(world, "os.mkdir('.git/hooks')", "os.unlink('.git/hooks/none')")[0].assert_clean()
    call, _ = attempt(world, "os.unlink('.git/hooks/old')")
    call.assert_violation("write", world.cwd / "store/hooks/old")
