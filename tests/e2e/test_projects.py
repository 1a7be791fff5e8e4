"""Manifests that share a state folder, and the life of its database."""

import fcntl
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

pytestmark = pytest.mark.portable
KEYED = "side_effect: true, require_approval: false, idempotency_key: order"
ORDER = {"order": 1}
QUOTA = "agents: [{name: a, allow: [{tool: t, quota: {per_day: 1}}]}]"
HELD = {
    "replayed": ("", KEYED),
    "rate_limited": ("", "rate_limit: 1/hour"),
    "quota_exceeded": (QUOTA, ""),
    "circuit_open": ("", "circuit_breaker: {failures: 1, cool_down: 1h}, command: ['false']"),
}


def copy_of(world, name):
    return world.file(name, world.manifest.read_text())


@pytest.mark.parametrize("reason", HELD)
@pytest.mark.parametrize("project", ["", "project: shop"])
def test_projects_are_apart_unless_they_have_one_name(gates, world, reason, project):
    top, keys = HELD[reason]
    gates.declare(f"{top}\n{project}", t=keys)
    assert gates.reasons(2, args=ORDER, agent="a") == ["ok", reason]
    for name in "other/reach_manifest.yaml", "staging.yaml":
        reasons = gates.reasons(2, args=ORDER, agent="a", manifest=copy_of(world, name))
        assert reasons == [reason if project else "ok", reason]


def test_a_project_is_the_same_by_any_path_and_after_an_edit_or_a_name(gates, world):
    gates.declare(t=KEYED)
    assert gates.reason(args=ORDER) == "ok"
    gates.declare("# edited", t=KEYED)
    for path in "../reach_manifest.yaml", world.link("alias", ".") / "reach_manifest.yaml":
        assert gates.reason(args=ORDER, manifest=path) == "replayed"
    gates.declare("project: shop", t=KEYED)
    assert gates.reason(args=ORDER) == "replayed"


def test_a_lock_is_of_one_project(gates, world):
    gates.declare(t="lock: order, stdin: inherit, command: [sh, -c, 'echo; cat']")
    holder = world.start(world.launcher(flags=["--args", '{"order": 1}']))
    holder.stdout.readline()
    assert gates.reason(args=ORDER) == "entity_locked"
    assert gates.reason(args=ORDER, manifest=copy_of(world, "other.yaml")) == "ok"


def test_a_moved_manifest_neither_pays_again_nor_takes_anothers_result(gates, world):
    gates.declare(t=KEYED)
    old = copy_of(world, "old.yaml")
    assert gates.reason(args=ORDER, manifest=old) == "ok"
    old.unlink()
    gates.call(args=ORDER).assert_refused("idempotency_conflict", 126, f"`project: {old}`")
    assert gates.reason(args={"order": 2}) == "ok"
    gates.declare(f"project: {old}", t=KEYED)
    assert gates.reason(args=ORDER) == "replayed"
    gates.declare("project: another", t=KEYED)
    assert gates.reason(args=ORDER) == "ok"


@pytest.mark.parametrize("lost", ["state.db", "state.db*", "."])
def test_a_lost_database_is_not_replaced_in_silence(gates, world, lost):
    gates.declare(t=KEYED, plain="")
    assert gates.reason(args=ORDER) == "ok"
    folder = gates.database.parent
    shutil.rmtree(folder) if lost == "." else [path.unlink() for path in folder.glob(lost)]
    gates.call(args=ORDER).assert_refused("state_unavailable", 125, "is gone", "gates.made")
    assert "is gone" in world.reach("approvals", "list").stderr
    assert gates.reason("plain") == "ok"
    shutil.rmtree(folder)
    (world.state / "gates.made").unlink()
    assert gates.reasons(2, args=ORDER) == ["ok", "replayed"]


def test_nobody_writes_the_database_during_anothers_turn(gates):
    """A commit beside a checkpoint can be lost, in SQLite before 3.51.3."""
    gates.declare(t="rate_limit: 5/hour")
    gates.call()
    turn = os.open(gates.database.parent, os.O_RDONLY)
    fcntl.flock(turn, fcntl.LOCK_EX)
    writer = gates.start()
    assert gates.reason(check=True) == "ok"
    with pytest.raises(subprocess.TimeoutExpired):
        writer.wait(0.3)
    assert gates.sql("SELECT count(*) FROM uses") == [(1,)]
    os.close(turn)
    assert (writer.wait(), gates.sql("SELECT count(*) FROM uses")) == (0, [(2,)])


TO_FORMAT_1 = """
CREATE TABLE u AS SELECT meter, total, amount, expires, caller FROM uses;
CREATE TABLE b AS SELECT tool, failures, opened FROM breakers;
CREATE TABLE r AS SELECT session, kind, name, time FROM readings;
CREATE TABLE k AS SELECT key, binding, reach_id, tool, session, state, ttl, expires, facts, output,
  errors FROM repeats;
DROP TABLE uses; DROP TABLE breakers; DROP TABLE readings; DROP TABLE repeats;
ALTER TABLE u RENAME TO uses; ALTER TABLE b RENAME TO breakers;
ALTER TABLE r RENAME TO readings; ALTER TABLE k RENAME TO repeats;
CREATE INDEX use_ends ON uses(expires); CREATE INDEX reading_times ON readings(time);
CREATE INDEX repeat_ends ON repeats(expires); PRAGMA user_version = 1;
"""


def test_what_format_1_holds_still_counts_after_launchers_race_to_migrate_it(gates, world):
    tools = {"keyed": KEYED, "broken": HELD["circuit_open"][1], "reader": "source: web"}
    gates.declare(data="[{source: web, untrusted: true}]", t="rate_limit: 5/hour", **tools)
    for tool in "t", "t", *tools:
        assert gates.reason(tool, ORDER, session="s") == "ok"
    with closing(sqlite3.connect(gates.database)) as state:
        state.executescript(TO_FORMAT_1)
    (world.state / "gates.made").unlink()
    assert gates.race(8) == {"ok": 3, "rate_limited": 5}
    assert gates.sql("PRAGMA user_version") == [(2,)] and (world.state / "gates.made").exists()
    assert [gates.reason(tool, ORDER) for tool in ("keyed", "broken")] == [
        "replayed",
        "circuit_open",
    ]
    assert gates.reason("keyed", {"order": 2}, session="s") == "requires_approval"
