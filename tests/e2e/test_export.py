"""reach audit export: to files, and to a real ClickHouse server."""

import csv
import io
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from clickhouse import ClickHouse
from journals import HOSTILE, Writer, calls_in, hostile_calls, unspell
from postgres import psql
from world import wait_until

pytestmark = pytest.mark.portable
DOCS = Path(__file__).resolve().parents[2] / "docs/guides/export.md"


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(prefix="reach-clickhouse-") as folder:
        made = ClickHouse(folder)
        made.start()
        yield made
        made.stop()


@pytest.fixture
def house(server, world):
    server.ask("DROP TABLE IF EXISTS reach_audit")
    server.ask("SYSTEM STOP MERGES")  # which would hide a record that came twice
    world.env["REACH_CLICKHOUSE"] = server.url
    return server


def exporter(world, *words):
    return world.start(
        world.on_host(world.programs / "reach", "audit", "export", *words), stderr=subprocess.PIPE
    )


def assert_shipped_once(house, world):
    files = sorted(world.journal.parent.glob("*.jsonl"))
    lines = [line for file in files for line in file.read_bytes().decode().split("\n")[:-1]]
    assert house.ask("SELECT record FROM reach_audit ORDER BY seq") == [[line] for line in lines]


def test_json_lines_and_csv(gates):
    world = gates.world
    files = hostile_calls(world)
    assert gates.reach("audit", "export") == gates.reach("audit", "list")
    assert len(gates.reach("audit", "export", agent="plain")) == 1
    world.file("cwd/calls.CSV")
    assert world.reach("audit", "export", "--output", "calls.CSV").returncode == 0
    assert (world.cwd / "calls.CSV").stat().st_mode & 0o77 == 0
    text = (world.cwd / "calls.CSV").read_bytes().decode("utf-8-sig")
    rows = list(csv.DictReader(io.StringIO(text, newline="")))
    assert text.replace("\r\n", "").isprintable()
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert [unspell(row["agent"].removeprefix("'")).decode() for row in rows] == [*HOSTILE, "plain"]
    targets = [unspell(json.loads(row["violations"])[0]["target"]) for row in rows]
    assert targets == list(map(os.fsencode, files))


@pytest.mark.parametrize(
    "words, phrase",
    [
        ("--follow", "audit tail"),
        ("--clickhouse http://127.0.0.1:1 --tool t", "keep one"),
        ("--clickhouse 127.0.0.1:1", "start it with http://"),
        ("--clickhouse http://127.0.0.1:1 --table a;DROP", "letters, digits"),
        ("--format xml", "csv"),
        ("--output /dev/full", "No space"),
        ("--output ../state/audit/00000001.jsonl", "journal's folder"),
    ],
)
def test_what_cannot_work_is_refused(world, words, phrase):
    world.call("true")
    done = world.reach("audit", "export", *words.split())
    assert done.returncode == 2 and phrase in done.stderr
    assert len(world.records()) == 2


def test_many_hosts_into_one_table_and_the_documented_queries(gates, house):
    world = gates.world
    files = hostile_calls(world)
    assert (len(gates.reach("audit", "export")), house.count()) == (6, 0)
    assert gates.reach("audit", "export", host="one")[0]["shipped"] == 18
    assert gates.reach("audit", "export", host="one")[0]["shipped"] == 0
    assert_shipped_once(house, world)
    events = house.ask(
        "SELECT agent, target FROM reach_audit WHERE kind = 'violation' ORDER BY seq"
    )
    assert [(agent, unspell(target)) for agent, target in events] == list(
        zip([*HOSTILE, "plain"], map(os.fsencode, files))
    )
    copy = shutil.copytree(world.journal.parent, world.root / "copy")
    assert gates.reach("audit", "export", journal=copy, host="desk")[0]["shipped"] == 0

    world.env["REACH_STATE_DIR"] = str(world.root / "other")
    gates.declare(t="require_approval: true")
    gates.approve(gates.call(args={"order_id": "2026120100001"}))
    gates.call(args={"order_id": "2026120100001"})
    gates.call("x", agent="plain")
    gates.reach("audit", "export", host="two")
    calls = "SELECT host, count() FROM reach_audit WHERE status != '' GROUP BY host ORDER BY host"
    assert house.ask(calls) == [["one", 6], ["two", 3]]
    queries = [block.split("```")[0] for block in DOCS.read_text().split("```sql")[1:]]
    assert len(queries) >= 4 and all(house.ask(query) for query in queries)


def test_a_request_has_a_row(gates, house, shop):
    shop.declare(gates.world)
    psql(gates.world, 'select 1 as "it\'s" from orders')
    gates.reach("audit", "export", ship=True)
    columns = "operation, target, visitParamExtractString(record, 'statement')"
    assert house.ask(f"SELECT {columns} FROM reach_audit WHERE kind = 'request'") == [
        ["read", f"{shop.target}/public.orders", 'select ? as "it\'s" from orders']
    ]


def test_it_resumes_after_kills_and_an_outage(gates, house):
    world = gates.world
    world.call("true")
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        for n in range(3000):
            writer.call(records, n * 86400 / 25, agent=f"a{n}", padding="x" * 8000)
    for victim in "exporter", "server", "exporter":
        so_far, running = house.count(), exporter(world, "--ship")
        wait_until(lambda: house.count() > so_far or running.poll() is not None)
        if victim == "server":
            house.stop()
            running.wait()
            done = world.reach("audit", "export", "--ship")
            assert (
                done.returncode == 2
                and "Nothing is lost" in done.stderr
                and "word" not in done.stderr
            )
            house.start()
            house.ask("SYSTEM STOP MERGES")
        running.kill()
        running.wait()
    gates.reach("audit", "export", "--ship")
    assert_shipped_once(house, world)
    assert house.ask(
        "SELECT uniqExact(agent), toString(min(time)) FROM reach_audit WHERE type = 'end'"
    ) == [[3000, "2026-01-05 09:00:00"]]


def test_it_waits_for_an_insert_that_is_still_running(gates, house):
    gates.world.call("true")
    journal = gates.reach("audit", "export", "--ship")[0]["journal"]
    gates.world.call("true")
    rows = [
        {"journal": journal, "seq": r["seq"], "hash": r["hash"]} for r in gates.world.records()[2:]
    ]
    late = " UNION ALL ".join(
        f"SELECT '{journal}', {r['seq']} + sleep(1), '{r['hash']}'" for r in rows
    )
    address = f"{house.url}/?query_id=reach-reach_audit-{journal}"
    statement = f"INSERT INTO reach_audit (journal, seq, hash) {late}"
    insert = gates.world.start(["curl", "-sS", "--data-binary", statement, address])
    wait_until(
        lambda: house.ask("SELECT 1 FROM system.processes WHERE query LIKE 'INSERT%'")
        or insert.poll() is not None
    )
    assert (gates.reach("audit", "export", "--ship")[0]["shipped"], house.count()) == (0, 4)


def test_following_through_an_outage_and_a_prune(gates, house):
    world = gates.world
    follower = exporter(world, "--follow")
    tool = world.start(world.launcher("sh", "-c", "read x", flags=["--agent", "clerk"]))
    wait_until(lambda: house.count() == 1)
    assert "another" in world.reach("audit", "export", "--ship").stderr
    house.stop()
    tool.communicate(b"\n")
    gates.reach("audit", "prune", older_than="1d")
    world.call("true")
    assert b"Trying again" in follower.stderr.readline()
    house.start()
    wait_until(lambda: house.count() >= 5)
    assert_shipped_once(house, world)
    assert house.ask("SELECT agent, status FROM reach_audit WHERE seq = 2") == [
        ["clerk", "allowed"]
    ]
    house.ask("TRUNCATE TABLE reach_audit")
    world.call("true")
    wait_until(lambda: house.count() >= 7)
    assert_shipped_once(house, world)


def test_a_journal_that_was_cut_or_pruned_ahead_of_it(gates, house):
    world = gates.world
    world.call("true")
    gates.reach("audit", "export", "--ship")
    whole, anchor = world.journal.read_bytes(), (world.state / "audit.head").read_bytes()
    world.journal.write_bytes(whole.splitlines(True)[0])
    world.call("true")
    done = world.reach("audit", "export", "--ship")
    assert (done.returncode, house.count()) == (2, 2) and "rewritten" in done.stderr

    world.journal.write_bytes(whole)
    world.file("state/audit.head", anchor)
    world.call("true")
    gates.reach("audit", "prune", older_than="2999-01-01", force=True)
    done = world.reach("audit", "export", "--ship")
    assert (done.returncode, house.count()) == (1, 4) and "lacks 2 records" in done.stderr
    assert gates.reach("audit", "export", "--ship")[0]["shipped"] == 0


def test_it_fills_the_gaps_that_the_server_has_lost(gates, house):
    for _ in range(5):
        gates.world.call("true")
    gates.reach("audit", "export", "--ship")
    house.ask("RENAME TABLE reach_audit TO whole")
    house.ask("CREATE TABLE reach_audit AS whole")
    house.ask("INSERT INTO reach_audit SELECT * FROM whole WHERE seq NOT IN (2, 5, 6, 7, 10)")
    house.ask("DROP TABLE whole")
    assert [gates.reach("audit", "export", "--ship")[0]["shipped"] for _ in range(2)] == [5, 0]
    assert_shipped_once(house, gates.world)


def test_a_wrong_password_or_database(world, house):
    world.call("true")
    done = world.reach("audit", "export", "--clickhouse", house.url.replace("word", "wrong"))
    assert done.returncode == 2 and "password" in done.stderr and "passwrong" not in done.stderr
    assert "nowhere" in world.reach("audit", "export", "--table", "nowhere.audit").stderr
