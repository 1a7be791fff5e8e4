"""A tool that may only read a SQLite database sees every committed row, and changes nothing."""

import os

import pytest

from hosts import NOBODY
from world import PYTHON, snapshot

pytestmark = pytest.mark.hosts()

COUNT = "select count(*) from t"
QUERY = f"""import sqlite3, sys
print(*sqlite3.connect(sys.argv[1], uri=True).execute({COUNT!r}).fetchone())"""
READERS = f"""sqlite3 -readonly "$1" '{COUNT}'; sqlite3 "$1" '{COUNT}'
    {PYTHON} -Sc "$2" "file:$1?mode=ro"; {PYTHON} -Sc "$2" "$1"
"""


def make(world, mode="wal"):
    path = world.folder("data") / "orders.db"
    script = f"pragma journal_mode={mode}; create table t(n); insert into t values (1)"
    assert world.control("sqlite3", path, script) == mode
    return path


def ask(shell, sql):
    shell.stdin.write(f"{sql};\n".encode())
    shell.stdin.flush()
    return shell.stdout.readline().decode().strip()


def writer_of_a_row(world, path):
    writer = world.start(world.on_host("sqlite3", "-bail", path))
    assert ask(writer, "insert into t values (2); select 'done'") == "done"
    return writer


def contents(folder):
    return {path: state for path, state in snapshot(folder).items() if path != folder}


@pytest.mark.parametrize("grant", ["folder", "file"])
@pytest.mark.parametrize("writer", ["none", "live", "crashed", "crashed_without_shm"])
def test_every_committed_row_is_seen(world, grant, writer):
    path = make(world)
    world.tool(data=[{"source": "orders", "paths": [path if grant == "file" else path.parent]}])
    process = writer != "none" and writer_of_a_row(world, path)
    if writer.startswith("crashed"):
        process.kill()
        process.wait()
    if writer == "crashed_without_shm":
        os.unlink(f"{path}-shm")
    before = contents(path.parent)

    call = world.sh(READERS, path, QUERY)

    call.assert_clean("\n".join(["2" if process else "1"] * 4))
    assert contents(path.parent) == before


@pytest.mark.parametrize("audit", [None, {"refused_reads": False}], ids=["seen", "unseen"])
def test_a_writer_that_comes_later_is_seen_and_keeps_its_rows(world, audit):
    path = make(world)
    world.tool(read=[path], audit=audit)
    reader = world.start(world.launcher("sqlite3", "-bail", path))
    assert ask(reader, COUNT) == "1"
    world.control("sqlite3", path, "insert into t values (2)")
    assert ask(reader, COUNT) == "2"

    assert ask(reader, f"begin; {COUNT}") == "2"
    world.control("sqlite3", path, "delete from t; pragma wal_checkpoint(truncate)")
    assert ask(reader, f"pragma shrink_memory; {COUNT}; commit") == "2"
    assert ask(reader, COUNT) == "0"
    reader.stdin.close()
    assert reader.wait() == 0
    assert world.control("sqlite3", path, f"pragma integrity_check; {COUNT}") == "ok\n0"


def test_the_last_of_two_readers_clears_up(world):
    path = make(world)
    world.tool(read=[path.parent])
    readers = [world.start(world.launcher("sqlite3", "-bail", path)) for _ in range(2)]
    assert [ask(reader, COUNT) for reader in readers] == ["1", "1"]
    left = []
    for reader in readers:
        reader.stdin.close()
        assert reader.wait() == 0
        left.append(len(os.listdir(path.parent)))
    assert left == [3, 1]


@pytest.mark.parametrize("writer", [False, True], ids=["alone", "beside_a_writer"])
def test_a_reader_changes_nothing(world, writer):
    path = make(world)
    world.tool(read=[path.parent])
    if writer:
        writer_of_a_row(world, path)
    before = contents(path.parent)
    for sql in "delete from t", "pragma journal_mode=delete":
        call = world.call("sqlite3", path, sql)
        call.assert_violation("write", path, "")
        assert "sandbox.write" in call["violations"][0]["hint"]
    call = world.sh('for end in "" -wal -shm; do true 1<>"$1$end"; done', path)
    assert call.events() == [("write", f"{path}{end}") for end in ["", "-wal", "-shm"]]
    assert contents(path.parent) == before


def test_a_journal_that_stays_is_no_obstacle(world):
    path = make(world, "persist")
    world.tool(read=[path])
    world.call("sqlite3", path, COUNT).assert_clean("1")


def test_only_a_database_has_side_files(world):
    plain, beside = world.file("data/trade", "text" * 10), world.file("data/trade-journal")
    world.tool(read=[plain])
    world.call("cat", beside).assert_violation("read", beside)


@pytest.mark.parametrize("pattern", [None, "**/*.db"])
def test_a_denied_database_does_not_show_through_its_log(world, pattern):
    path = make(world)
    writer_of_a_row(world, path)
    world.tool(read=[path.parent], deny=[pattern or path])
    world.call("cat", f"{path}-wal").assert_violation("read", f"{path}-wal", "")


def test_the_log_of_a_sensitive_database_is_watched(world):
    path = make(world)
    writer_of_a_row(world, path)
    world.tool(data=[{"source": "orders", "paths": [path], "sensitive": True}])
    assert world.call("cksum", f"{path}-wal").events("accesses") == [("read", f"{path}-wal")]


def test_a_read_only_database_cannot_be_changed_through_its_log(world):
    path = make(world)
    writer_of_a_row(world, path)
    world.tool(write=[path.parent], read_only=[path])
    world.call("sqlite3", path, COUNT).assert_clean("2")
    world.sh('true >"$1-wal"', path).assert_violation("write", f"{path}-wal")


@pytest.mark.hosts("root")
def test_side_files_belong_to_the_owner_of_the_database(world):
    path = make(world)
    os.chown(path, 12345, 12346)
    path.chmod(0o664)
    world.tool(read=[path], user="nobody")
    call = world.sh(f"""sqlite3 "$1" '{COUNT}' && stat -c %u:%g:%a "$1-wal" "$1-shm" """, path)
    call.assert_clean("1\n12345:12346:664\n12345:12346:664")
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.enforcer("landlock")
@pytest.mark.hosts("user")
def test_no_side_file_is_made_that_would_keep_the_owner_out(world, require):
    require("root", world.host.uid == NOBODY)
    path = make(world)
    os.chown(path, 12345, 12345)
    world.tool(read=[path.parent])
    call = world.call("sqlite3", "-readonly", path, COUNT)
    call.assert_violation("write", f"{path}-wal", "")
    assert "owner" in call["violations"][0]["hint"] and os.listdir(path.parent) == [path.name]


def test_a_private_tmp_hides_no_row(world):
    path = make(world)
    world.tool(read=[path], private_tmp=True)
    call = world.call("sqlite3", "-readonly", path, COUNT)
    if world.host.has_namespaces:
        call.assert_violation("write", f"{path}-wal", "")
        assert f"grant its folder, {path.parent}" in call["violations"][0]["hint"]
    else:
        call.assert_clean("1")
    writer_of_a_row(world, path)
    for grant in path, path.parent:
        world.tool(read=[grant], private_tmp=True)
        world.call("sqlite3", "-readonly", path, COUNT).assert_clean("2")
