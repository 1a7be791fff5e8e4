"""What each release has stored opens whole. scripts/store-sample makes the samples."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.portable
SAMPLES = sorted((Path(__file__).parents[1] / "stored").iterdir())
CALLER = {"session": "task", "agent": "clerk"}


def holds(now, then):
    """A later release may add fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def stored(request, world):
    shutil.copytree(request.param, world.root, dirs_exist_ok=True)
    world.file("customers.db")
    for path in [world.state, *world.state.rglob("*")]:
        world.own(path).chmod(0o700 if path.is_dir() else 0o600)
    return lambda name: [json.loads(line) for line in (world.root / name).read_text().splitlines()]


def test_the_journal_reads_as_it_did_and_goes_on(gates, stored):
    [then] = stored("verify.json")
    calls = gates.world.reach("audit", "export", "--format", "jsonl").stdout.splitlines()
    assert len(calls) == 9 and holds([json.loads(call) for call in calls], stored("calls.jsonl"))
    assert gates.reach("audit", "verify")[0]["head"] == then["head"]
    gates.call("lookup").assert_clean()
    assert gates.reach("audit", "verify", head=then["head"])[0]["records"] > then["records"]


def test_the_state_reads_as_it_did(gates, stored):
    assert holds([gates.session("task")], stored("session.json"))
    waiting = gates.reach("approvals", "list")
    assert len(waiting) == 1 and holds(waiting, stored("approvals.jsonl"))


def test_keys_masks_and_tokens_still_hold(gates, stored):
    [refund], [lookup] = stored("refund.json"), stored("lookup.json")
    again = gates.call("refund", {"order": "A-1"}, **CALLER)
    assert (again["reason"], again["stdout"]) == ("replayed", f"paid {refund['reach_id']}\n")
    assert gates.call("lookup", **CALLER)["result"] == lookup["result"]
    token = (gates.world.root / "token").read_text().strip()
    assert gates.reasons(2, "lookup", token=token) == ["ok", "token_invalid"]
