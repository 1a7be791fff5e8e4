"""Rotation, pruning, and what verify finds across segments and against a kept head."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from hosts import IS_ROOT
from journals import FULL_SEGMENT, Writer, calls_in
from protocols import Sidecar
from world import wait_until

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


def cut_to(world, lines):
    world.journal.write_bytes(b"".join(world.journal.read_bytes().splitlines(True)[:lines]))


def restart(world):
    """Makes the anchor one from before the machine last started."""
    anchor = world.state / "audit.head"
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    texts = [line[:-64].replace(boot, "0" * 36) for line in anchor.read_text().splitlines()]
    anchor.write_text("".join(f"{t}{hashlib.sha256(t.encode()).hexdigest()}\n" for t in texts))


@pytest.mark.parametrize(
    "remove, missing",
    [
        (lambda files: files[1].write_bytes(files[1].read_bytes().splitlines(True)[0]), "4 to 5"),
        (lambda files: os.truncate(files[1], files[1].read_bytes().index(b"\n") + 9), "4 to 5"),
        (lambda files: files[1].write_bytes(b""), "to 5"),
        (lambda files: files[1].unlink(), "3 to 5"),
        (lambda files: [file.unlink() for file in files], "1 to 5"),
        (lambda files: shutil.rmtree(files[0].parent), "1 to 5"),
    ],
    ids=["lines", "within a line", "emptied", "newest segment", "all segments", "folder"],
)
def test_a_missing_end_is_found_also_after_later_calls(gates, remove, missing):
    world = gates.world
    world.call("true")
    gates.reach("audit", "prune", older_than="90d")
    world.call("true")
    assert verified(gates)["findings"] == []
    remove(segments(world))
    for _ in range(3):
        faults = [f["message"] for f in verified(gates, 1)["findings"] if not f["torn"]]
        assert sum(f"{missing} are missing" in fault for fault in faults) == 1, faults
        assert re.search("are missing|are gone", world.reach("audit", "list").stderr)
        assert "journal_changed" in world.reach("audit", "alerts").stdout
        world.call("true").assert_clean()
    copy = shutil.copytree(world.journal.parent, world.root / "copy")
    assert not verified(gates, 1, journal=copy)["ok"]


@pytest.mark.parametrize("left", ["behind", "empty", "spoilt", "absent"])
def test_what_a_crash_leaves_of_the_anchor_raises_no_alarm(gates, left):
    world, anchor = gates.world, gates.world.state / "audit.head"
    world.call("true")
    earlier = anchor.read_bytes()
    world.call("true")
    anchor.write_bytes({"behind": earlier, "spoilt": b"9" + earlier[1:]}.get(left, b""))
    if left == "absent":
        anchor.unlink()
    assert verified(gates)["findings"] == []
    world.call("true")
    assert verified(gates)["findings"] == []
    cut_to(world, 5)
    assert not verified(gates, 1)["ok"]


@pytest.mark.parametrize("lines, is_intact", [(3, True), (2, True), (1, False)])
def test_a_power_cut_can_take_only_what_was_not_flushed(gates, lines, is_intact):
    world = gates.world
    gates.declare("audit: {sync: always}")
    gates.call()
    gates.declare()
    gates.call()
    restart(world)
    cut_to(world, lines)
    for _ in range(2):
        [finding] = verified(gates, int(not is_intact))["findings"]
        assert finding["torn"] == is_intact and "to 4" in finding["message"]
        gates.call().assert_clean()


def test_only_a_kept_head_exposes_one_who_also_removes_the_anchor(gates):
    world = gates.world
    world.call("true")
    world.call("cat", world.file("secret"))
    head = verified(gates)["head"]
    world.call("true")
    assert verified(gates, head=f" {head.upper()}\r\n")["ok"]
    anchor = (world.state / "audit.head").read_bytes()
    records = world.records()
    with Writer(world.journal.parent) as writer:
        for record in records:
            writer.record({**record, "tool": "innocent"})
    assert verified(gates)["ok"]
    assert "cut off" in verified(gates, 1, head=head)["findings"][0]["message"]
    world.file("state/audit.head", anchor)
    assert "written anew" in verified(gates, 1)["findings"][0]["message"]
    assert "64 hex digits" in world.reach("audit", "verify", "--head", head[:20]).stderr


@pytest.mark.parametrize("way", ["sidecar", "sandbox.user"])
@pytest.mark.parametrize("cause", ["prune", "full"])
def test_a_segment_starts_while_the_supervisor_has_the_tools_ids(gates, require, way, cause):
    require("root", IS_ROOT)
    world = gates.world
    watched, private = world.file("work/file"), world.file("work/private", mode=0o600)
    world.call("true")
    if cause == "full":
        [records] = calls_in(world.journal)
        with Writer(world.journal.parent) as writer:
            writer.call(records, 0, padding="x" * (FULL_SEGMENT - 6000))
    user = {"user": "nobody"} if way == "sandbox.user" else {}
    world.tool(
        {"stdin": "inherit"},
        audit={"watch": [watched.parent]},
        read=[watched.parent],
        deny=[world.root / "work/guarded"],
        **user,
    )
    files = " ".join(str(world.file(f"work/{n}")) for n in range(30))
    command = ["sh", "-c", f"echo; read x; cat {files} >/dev/null; cat {private} {watched}"]
    if way == "sidecar":
        tool = Sidecar(world).start(command=command)
    else:
        tool = world.start(world.launcher(*command))
    assert tool.stdout.readline() == b"\n" and len(segments(world)) == 1
    if cause == "prune":
        gates.reach("audit", "prune", older_than="90d")
    assert tool.communicate(b"\n")[0] == b"text\n"  # and so not the private one too
    wait_until(lambda: gates.reach("audit", "list", last="1")[0]["status"] != "running")
    old, new = segments(world)
    assert verified(gates)["findings"] == [] and b'"type":"event"' in new.read_bytes()
    assert (new.stat().st_uid, new.stat().st_gid) == (old.stat().st_uid, old.stat().st_gid)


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
