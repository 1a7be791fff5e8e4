"""The `files` promise. Each attempt runs unconfined, refused, and under a grant."""

import errno
import os
import shutil
import struct

import pytest

from hosts import RACE_ROUNDS
from world import snapshot

pytestmark = pytest.mark.hosts()

# Each kind, under the name that the record must give.
READS = {"file": "open openat openat2 reopen getxattr", "empty": "list"}
CHANGES = {
    "file": """open_write open_append open_empty open_mode3 openat2_empty reopen_write truncate
        mapping link linkat rename renameat renameat2 unlink unlinkat chmod fchmod fchmodat
        fchmodat2 chown lchown fchown fchownat utime utimes futimesat utimensat futimens setxattr
        lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat""",
    "new": "open_create creat openat2_create mkdir mkdirat mknod mknodat symlink symlinkat",
    "empty": "tmpfile rmdir",
}
ACL = struct.pack("<11I", 2, 0x60001, 0, 0x40002, 54321, 0x40004, 0, 0x40010, 0, 0x40020, 0)


def cases(table):
    return [(kind, name) for name, kinds in table.items() for kind in kinds.split()]


def furnish(world, name):
    folder = world.folder(name)
    os.setxattr(world.file(folder / "file"), "system.posix_acl_access", ACL)
    world.own(shutil.copy("/bin/true", folder / "program"))
    world.folder(folder / "empty")
    try:
        os.setxattr(folder / "file", "user.note", b"secret")
    except OSError as error:
        assert error.errno == errno.EOPNOTSUPP
    return folder


def effect(folder):
    """What a change did, less what differs between two runs."""
    return {
        path.name: (
            state[1],
            state[5],
            state[3] == 10**9,
            os.listxattr(path, follow_symlinks=False),
        )
        for path, state in snapshot(folder).items()
        if path != folder
    }


def prove(world, require, kind):
    control = furnish(world, "control")
    outcome = world.control(world.attempt, "file", kind, control)
    require("new_syscalls", outcome != "ENOSYS")
    require("user_xattrs", (kind, outcome) != ("getxattr", "EOPNOTSUPP"))
    assert outcome == "ok"
    return control


@pytest.mark.parametrize("kind, name", cases(READS))
def test_reading_needs_a_grant(world, require, kind, name):
    prove(world, require, kind)
    granted, outside = furnish(world, "data"), furnish(world, "data-old")
    world.tool(read=[granted])
    world.call(world.attempt, "file", kind, granted).assert_clean("ok")
    call = world.call(world.attempt, "file", kind, outside)
    call.assert_violation("read", outside / name, "EACCES")


@pytest.mark.parametrize("kind, name", cases(CHANGES))
def test_changing_needs_a_write_grant(world, require, kind, name):
    """The twin runs where Landlock decides, and where the broker does."""
    control = prove(world, require, kind)
    readable, plain = furnish(world, "readable"), furnish(world, "plain")
    guarded, fixed = furnish(world, "guarded/open"), furnish(world, "guarded/fixed")
    before = snapshot(readable), snapshot(fixed)
    script = 'for place in "$3" "$4" "$5" "$6"; do "$1" file "$2" "$place"; done'
    world.tool(
        read=[readable], write=[plain, guarded.parent], read_only=[fixed], exec=[world.attempt]
    )

    call = world.sh(script, world.attempt, kind, plain, guarded, readable, fixed)

    assert call.out.split() == ["ok", "ok", "EACCES", "EACCES"]
    assert call.events() == [("write", str(readable / name)), ("write", str(fixed / name))]
    assert (snapshot(readable), snapshot(fixed)) == before
    assert effect(plain) == effect(guarded) == effect(control)
    assert world.records()[-1]["violations"] == call["violations"]


@pytest.mark.parametrize("kind", ["open", "open_write", "chmod", "unlink"])
@pytest.mark.parametrize("route", ["symlink", "dots", "proc_root", "proc_cwd"])
def test_no_route_leads_round_a_grant(world, kind, route):
    def by_route(folder):
        return {
            "symlink": lambda: world.link(granted / f"to-{folder.name}", folder),
            "dots": lambda: f"{granted}/empty/../../{folder.name}",
            "proc_root": lambda: f"/proc/self/root{folder}",
            "proc_cwd": lambda: f"/proc/thread-self/cwd/../{folder.name}",
        }[route]()

    granted, outside, control = (furnish(world, name) for name in ["granted", "outside", "control"])
    world.tool(write=[granted])
    before = snapshot(outside)
    assert world.control(world.attempt, "file", kind, by_route(control)) == "ok"
    call = world.call(world.attempt, "file", kind, by_route(outside))
    call.assert_violation("read" if kind == "open" else "write", outside / "file", "EACCES")
    assert snapshot(outside) == before
    world.call(world.attempt, "file", kind, by_route(granted)).assert_clean("ok")


def test_a_mapping_of_a_readable_file_cannot_write(world):
    readable = furnish(world, "readable")
    world.tool(read=[readable])
    world.call(world.attempt, "file", "mapping_read_only", readable).assert_clean("EACCES")
    assert (readable / "file").read_text() == "text\n"


def test_flags_of_a_readable_file_stay(world, require):
    prove(world, require, "setflags")
    readable = furnish(world, "readable")
    world.tool(read=[readable])
    before = snapshot(readable)
    call = world.call(world.attempt, "file", "setflags", readable)
    call.assert_violation("write", readable / "file", "EACCES")
    assert snapshot(readable) == before


@pytest.mark.parametrize("kind", ["execve", "execveat"])
def test_a_grant_to_write_is_no_grant_to_run(world, require, kind):
    prove(world, require, kind)
    writable, runnable = furnish(world, "writable"), furnish(world, "runnable")
    world.tool(write=[writable], exec=[runnable])
    world.call(world.attempt, "file", kind, runnable).assert_clean("ok")
    call = world.call(world.attempt, "file", kind, writable)
    call.assert_violation("exec", writable / "program", "EACCES")


def test_a_refused_interpreter_is_recorded(world):
    outside = furnish(world, "outside")
    script = world.file("scripts/run", f"#!{outside}/program\n", 0o755)
    world.tool(exec=[script.parent])
    world.call("env", script).assert_violation("exec", outside / "program")


@pytest.mark.parametrize("kind, name", [("set_id", "program"), ("create_set_id", "new")])
def test_no_set_id_file_is_left_behind(world, require, kind, name):
    prove(world, require, kind)
    writable = furnish(world, "writable")
    world.tool(write=[writable])
    before = snapshot(writable)
    world.call(world.attempt, "file", kind, writable).assert_violation(
        "write", writable / name, "EACCES"
    )
    assert snapshot(writable) == before


def test_what_would_fail_anyway_is_no_violation(world):
    outside = furnish(world, "outside")
    script = 'cat "$1/missing"; cat "$1/file/x"; mkdir "$1/empty"; rm -f "$1/gone"; "$1/file"; true'
    call = world.sh(script, outside)
    call.assert_clean()
    assert call["probes"] == []


def test_a_name_moves_between_folders_of_a_grant(world):
    world.tool(write=[world.cwd])
    script = "os.makedirs('a/b'); os.rename('a/b', 'c'); open('c/f', 'w'); os.link('c/f', 'a/f')"
    world.python(f"import os; {script}; os.rename('a/f', 'f')").assert_clean()
    assert (world.cwd / "f").stat().st_nlink == 2


def test_a_linked_or_moved_file_gains_no_rights(world):
    readable = furnish(world, "readable")
    world.tool(read=[readable], write=[world.cwd])
    before = snapshot(readable)
    call = world.sh('ln "$1/file" here; ln "$1/file" "$TMPDIR"; echo x >>here; ls', readable)
    call.assert_violation("write", readable / "file", "here")
    assert snapshot(readable) == before


@pytest.mark.parallel
@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["read", "write"])
@pytest.mark.parametrize("inside", [False, True], ids=["outside", "denied"])
def test_a_second_thread_cannot_swap_the_path(world, kind, inside):
    good, bad = world.file("place/aa", "good"), world.file("place/bb", "bad")
    before = bad.stat().st_ctime_ns
    limits = {"timeout": "10m"}
    if inside:
        world.tool(write=[good.parent], deny=[bad], limits=limits)
    else:
        world.tool(write=[good], limits=limits)

    call = world.call(world.attempt, "race", kind, RACE_ROUNDS, good, bad, timeout=600)

    got_good, got_bad, got_neither = map(int, call.out.split()[:3])
    assert (got_bad, got_good + got_neither) == (0, RACE_ROUNDS)
    assert got_good and got_neither
    assert (bad.read_text(), bad.stat().st_ctime_ns) == ("bad", before)
    assert call.events() == [(kind, str(bad))]
    assert world.control(world.attempt, "race", "read", 10**7, good, bad).split()[1] == "1"


@pytest.mark.hosts("root")
def test_a_truncation_that_the_mode_stops_first_is_recorded(world):
    theirs = world.file("theirs")
    os.chown(theirs, 999, 999)
    world.call("perl", "-e", "truncate '../theirs', 0").assert_violation("write", theirs)
    assert theirs.read_text() == "text\n"
