"""Rotation, pruning, and what verify finds across segments and against a kept head."""

import json
import os
import shutil

import pytest

from journals import FULL_SEGMENT, Writer, calls_in

pytestmark = pytest.mark.portable
DAY = 86400


def segments(world):
    return sorted(world.journal.parent.glob("*.jsonl"))


def verified(gates, status=0, **options):
    return gates.reach("audit", "verify", status=status, **options)[0]


@pytest.fixture
def days(world):
    """A segment with one call for each of 5 to 8 January."""
    world.call("true")
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        ids = []
        for day in range(4):
            ids.append(
                writer.call(records, day * DAY, agent=f"agent{day}", arguments={"a": f"word{day}"})
            )
            if day < 3:
                writer.rotate(writer.time)
    return ids


def test_a_full_segment_rotates_under_running_calls(gates):
    world = gates.world
    world.call("true")
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        while writer.file.tell() < FULL_SEGMENT - 40_000:
            writer.call(
                records, 0, padding="x" * min(1 << 20, (FULL_SEGMENT - writer.file.tell()) // 2)
            )
    spanning = world.paused("true")
    assert len(segments(world)) == 1 and gates.race(40, command=["true"]) == {"ok": 40}
    spanned = json.loads(spanning.communicate()[0])
    old, new = segments(world)
    assert FULL_SEGMENT <= old.stat().st_size < FULL_SEGMENT + 2000
    assert json.loads(new.read_text().splitlines()[0])["journal"] == writer.identity
    assert (verified(gates)["records"], new.stat().st_mode & 0o77) == (writer.seq + 83, 0)
    [story] = gates.reach("audit", "show", spanned["reach_id"])
    assert (story["status"], story["command"][0]) == ("allowed", "sh")


@pytest.mark.parametrize("gone", [0, 1, 2])
def test_a_missing_segment(gates, days, gone):
    files = segments(gates.world)
    files[gone].unlink()
    [finding] = verified(gates, 1)["findings"]
    assert (finding["file"], finding["line"]) == (str(files[gone + 1]), 1)
    assert f"{files[gone].name}, is missing" in finding["message"]


def test_swapped_segments(gates, days):
    _, a, b, _ = segments(gates.world)
    texts = a.read_bytes(), b.read_bytes()
    b.write_bytes(texts[0])
    a.write_bytes(texts[1])
    assert verified(gates, 1)["findings"][0]["file"] == str(a)


def test_only_a_kept_head_exposes_a_cut_tail_or_a_rewritten_chain(gates):
    world = gates.world
    world.call("true")
    world.call("cat", world.file("secret"))
    head, whole = verified(gates)["head"], world.journal.read_bytes()
    world.call("true")
    assert verified(gates, head=f" {head.upper()}\r\n")["ok"]
    records = world.records()

    world.journal.write_bytes(b"".join(whole.splitlines(True)[:2]))
    assert (
        verified(gates)["ok"]
        and "cut off" in verified(gates, 1, head=head)["findings"][0]["message"]
    )
    with Writer(world.journal.parent) as writer:
        for record in records:
            writer.record({**record, "tool": "innocent"})
    assert verified(gates)["ok"] and not verified(gates, 1, head=head)["ok"]
    assert "64 hex digits" in world.reach("audit", "verify", "--head", head[:20]).stderr


def test_a_torn_end_is_reported_as_such_before_the_next_call_too(gates):
    world = gates.world
    world.call("true")
    os.truncate(world.journal, world.journal.stat().st_size - 100)
    [finding] = verified(gates)["findings"]
    assert (finding["torn"], finding["line"]) == (True, 2)
    assert [call["status"] for call in gates.reach("audit", "list")] == ["unfinished"]
    gates.reach("audit", "prune", older_than="1d")
    world.call("true").assert_clean()
    assert verified(gates)["findings"][0]["torn"] and len(gates.reach("audit", "list")) == 2


def test_prune_drops_old_segments_and_the_rest_verifies(gates, days):
    world = gates.world
    head = verified(gates)["head"]
    assert len(gates.reach("audit", "list", value="word0")) == 1
    before = segments(world)
    [dry] = gates.reach("audit", "prune", older_than="2026-01-07", dry_run=True)
    assert (dry["segments"], segments(world)) == ([file.name for file in before[:2]], before)
    assert gates.reach("audit", "prune", older_than="2026-01-07") == [{**dry, "dry_run": False}]
    assert not [f for f in world.state.rglob("*") if f.is_file() and b"word0" in f.read_bytes()]
    assert [call["reach_id"] for call in gates.reach("audit", "list")] == days[2:]
    assert verified(gates, head=head)["pruned"] == dry["last_seq"]

    copy = shutil.copytree(world.journal.parent, world.root / "copy")
    (copy / before[2].name).unlink()
    assert "no prune" in verified(gates, 1, journal=copy)["findings"][0]["message"]

    call = world.call("true")
    gates.reach("audit", "prune", older_than="2026-01-09")
    assert [c["reach_id"] for c in gates.reach("audit", "list")] == [call["reach_id"]]
    assert verified(gates)["ok"]


def test_a_prune_that_was_cut_off_verifies(gates, days):
    third = segments(gates.world)[2]
    text = third.read_bytes()
    gates.reach("audit", "prune", older_than="2026-01-08")
    assert not third.exists()
    third.write_bytes(text)
    assert verified(gates)["ok"]


def test_a_call_outlives_the_segment_that_it_began_in(gates):
    tool = gates.world.paused("true")
    assert gates.reach("audit", "prune", older_than="2999-01-01", force=True)[0]["segments"] == [
        "00000001.jsonl"
    ]
    assert json.loads(tool.communicate()[0])["reason"] == "ok"
    assert verified(gates)["ok"] and gates.reach("audit", "list")[0]["status"] == "allowed"


def test_prune_keeps_evidence_of_tampering_unless_forced(gates, days):
    world = gates.world
    world.journal.write_bytes(world.journal.read_bytes().replace(b"agent0", b"agent9"))
    done = world.reach("audit", "prune", "--older-than", "2026-01-06")
    assert (done.returncode, world.journal.exists()) == (1, True) and "--force" in done.stderr
    gates.reach("audit", "prune", older_than="2026-01-06", force=True)
    assert verified(gates)["ok"] and '"intact":false' in segments(world)[-1].read_text()
    assert "--older-than 90d" in world.reach("audit", "prune").stderr


@pytest.mark.parametrize("age", ["3M", "2999-01-01"])
def test_prune_takes_no_minutes_for_months(world, days, age):
    done = world.reach("audit", "prune", "--older-than", age)
    assert (done.returncode, len(segments(world))) == (2, 4) and "minutes" in done.stderr


@pytest.mark.parametrize("end", ["\n", ""])
def test_an_appended_line_never_passes_for_a_call_or_a_tear(gates, end):
    gates.world.call("true")
    forged = {"version": 1, "type": "refusal", "reach_id": "1", "status": "denied"}
    with open(gates.world.journal, "a") as journal:
        journal.write(json.dumps(forged) + end)
    for calls in 1, 2:
        assert [(f["line"], f["torn"]) for f in verified(gates, 1)["findings"]] == [(3, False)]
        assert len(gates.reach("audit", "list")) == calls
        gates.world.call("true")
