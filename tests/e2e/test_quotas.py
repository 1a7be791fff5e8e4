"""How much may be called, exactly, and the database that counts it."""

import json
import shutil
import signal
import time

import pytest

from gates import MARKING
from world import wait_until

pytestmark = pytest.mark.portable

UNASKED = f"{MARKING}, require_approval: false"
QUOTA = "agents: [{name: a, allow: [{tool: t, quota: {%s}}]}, {name: b, allow: [{tool: t}]}]"


def test_calls_a_session(gates):
    gates.declare("agent: {max_tool_calls_per_task: 2}")
    assert gates.reasons(2, session="s") == ["ok", "ok"]
    gates.assert_denied(gates.call(session="s"), "quota_exceeded", "max_tool_calls")
    assert gates.reasons(3) + [gates.reason(session="other")] == ["ok"] * 4
    gates.reach("session", "reset", "s")
    assert gates.reason(session="s") == "ok"


def test_cost(gates):
    gates.declare("session_quota: {cost: 0.3}", t="cost: 0.1", free="cost: 0", dear="cost: 1")
    assert gates.reasons(4, session="s") == ["ok"] * 3 + ["quota_exceeded"]
    assert gates.reason("free", session="s") == "ok"
    assert gates.session()["cost"] == {"used": 0.3, "limit": 0.3, "left": 0}
    gates.assert_denied(gates.call("dear"), "quota_exceeded", "session_quota")


def test_an_idle_session_starts_again(gates):
    gates.declare("agent: {max_tool_calls_per_task: 1, idle_expiry: 100ms}")
    assert gates.reason(session="s") == "ok"
    wait_until(lambda: not gates.session()["active"])
    assert gates.reason(session="s") == "ok"


def test_a_rate_limit_is_over_all_callers(gates):
    gates.declare(t="rate_limit: [5/minute,\n 2/hour]", other="")
    assert [gates.reason(agent=name, session=name) for name in "ab"] == ["ok", "ok"]
    call = gates.call()
    gates.assert_denied(call, "rate_limited", "2/hour")
    assert 3000 < call["retry_after_s"] <= 3600 and gates.reason("other") == "ok"


def test_identical_calls(gates):
    gates.declare("agent: {max_identical_calls: 2/hour}")
    spellings = ['{"a": 1, "b": [2]}', '{"b":[2.0],"a":1}', '{ "\\u0061": 1, "b": [2] }']
    assert [gates.reason(args=a, session="s") for a in spellings] == ["ok", "ok", "rate_limited"]
    assert gates.reason(args={"a": 2}, session="s") == "ok"
    assert gates.reason(args=spellings[0], session="other") == "ok"
    assert [gates.reason(command=["echo", n], session="s") for n in "123"] == ["ok"] * 3


@pytest.mark.parametrize(
    "quota, reason",
    [("per_minute: 2", "rate_limited"), ("per_day: 2", "quota_exceeded")]
    + [("cost_per_day: 7", "quota_exceeded")],
)
def test_a_fresh_session_does_not_escape_an_agents_quota(gates, quota, reason):
    gates.declare(QUOTA % quota, t="cost: 3")
    assert [gates.reason(agent="a", session=n) for n in "12"] == ["ok", "ok"]
    gates.declare("# moved down\n" + QUOTA % quota, t="cost: 3")
    call = gates.call(agent="a", session="3")
    gates.assert_denied(call, reason, "quota")
    assert call["retry_after_s"] > 0 and gates.reason(agent="b") == "ok"


def test_denials_in_a_row(gates):
    gates.declare("agent: {max_denials_in_a_row: 2}", t="args: {deny_xs: [1]}")
    for _ in range(2):
        assert gates.reason("missing", session="s") == "tool_not_registered"
        assert gates.reason(session="s") == "ok"
    assert gates.reasons(3, args={"x": 1}, session="s") == ["x_not_allowed"] * 2 + ["circuit_open"]
    gates.assert_denied(gates.call(session="s"), "circuit_open", "max_denials", "session reset")
    assert gates.session()["circuit_open"] and gates.reason(session="other") == "ok"
    gates.reach("session", "reset", "s")
    assert gates.reason(session="s") == "ok"


def test_the_circuit_breaker(gates):
    gates.declare(t="circuit_breaker: {failures: 2, cool_down: 1h}")
    statuses = [gates.call(command=[c]).exit for c in ["false", "true", "false", "false"]]
    assert statuses == [1, 0, 1, 1]
    call = gates.call()
    gates.assert_denied(call, "circuit_open", "circuit_breaker")
    assert call["retry_after_s"] > 3000
    gates.declare(t="circuit_breaker: {failures: 2, cool_down: 1ms}")
    wait_until(lambda: gates.reason() == "ok")
    gates.declare(t="circuit_breaker: {failures: 2, cool_down: 1h}")
    assert [gates.call(command=[c]).exit for c in ["false", "true"]] == [1, 0]


def test_one_call_tries_a_tool_that_has_cooled_down(gates, world):
    gates.declare(t="circuit_breaker: {failures: 1, cool_down: 1h}")
    assert gates.call(command=["false"]).exit == 1
    gates.sql("UPDATE breakers SET opened = opened - 3600000")
    trial = world.paused("true")
    assert gates.reason() == "circuit_open"
    trial.communicate()
    assert gates.reason() == "ok"


def test_a_refused_call_and_a_check_use_nothing_up(gates, world):
    top = "agent: {max_tool_calls_per_task: 1, max_denials_in_a_row: 2}"
    gates.declare(top, t="rate_limit: 2/day, args: {deny_xs: [1]}")
    assert gates.reasons(3, session="s", check=True) == ["ok"] * 3
    assert gates.reasons(3, args={"x": 1}, session="s", check=True) == ["x_not_allowed"] * 3
    assert not gates.session()["active"]
    assert gates.reasons(2, session="s") == ["ok", "quota_exceeded"]
    assert gates.reason(session="s", check=True) == "quota_exceeded"
    assert gates.reasons(2) == ["ok", "rate_limited"]


def test_a_call_that_never_starts_gets_all_back(gates, world):
    gates.declare("agent: {max_tool_calls_per_task: 2}", t="rate_limit: 2/day")
    token = gates.reach("token", "issue", calls="2", session="s")[0]["token"]
    assert gates.reason(token=token) == "ok"
    assert (
        gates.reasons(3, token=token, cgroup=world.root / "none") == ["protection_unavailable"] * 3
    )
    assert gates.session()["calls"]["used"] == 1
    assert [gates.reason(token=token), gates.reason()] == ["ok", "rate_limited"]


@pytest.mark.parametrize(
    "top, keys, refusal",
    [
        ("agent: {max_tool_calls_per_task: 30}", "", "quota_exceeded"),
        ("session_quota: {cost: 61}", ", cost: 2", "quota_exceeded"),
        ("", ", rate_limit: 30/day", "rate_limited"),
        (QUOTA % "per_day: 30", "", "quota_exceeded"),
    ],
    ids=["calls", "cost", "rate", "agent"],
)
def test_of_64_racing_calls_exactly_30_run(gates, top, keys, refusal):
    gates.declare(top, t=UNASKED + keys)
    assert gates.race(64, session="s", agent="a") == {"ok": 30, refusal: 34}
    assert gates.runs() == 30


def test_launchers_killed_at_any_moment_never_overdraw(gates, world):
    """A kill comes sooner after one that was charged, and later after one that was not. So the
    kills gather round the moment of the charge, however fast the machine is."""
    gates.declare("agent: {max_tool_calls_per_task: 30}", t=f"{UNASKED}, rate_limit: 99/day")
    gates.call(session="s").assert_clean()
    used, delay, killed = 1, 0.001, set()
    while used < 25:
        launcher = gates.start(session="s")
        time.sleep(delay)
        launcher.kill()
        status = launcher.wait()
        charge = gates.session()["calls"]["used"] - used
        if status == -signal.SIGKILL:
            killed.add(charge)
        used += charge
        delay *= 0.7 if charge else 1.3
        assert delay < 10, "no call is charged"
    assert killed == {0, 1}
    assert gates.reasons(31 - used, session="s") == ["ok"] * (30 - used) + ["quota_exceeded"]
    assert 31 - used <= gates.runs() <= 30
    assert gates.sql("PRAGMA integrity_check") == [("ok",)]
    assert gates.sql("SELECT count(*) FROM uses") == [(30,)]


def test_a_lock_is_for_one_value_across_tools(gates, world):
    gates.declare(t="lock: id, stdin: inherit", other="lock: id")
    holder = gates.start(args={"id": [7, "a"]}, command=["sh", "-c", "read x"])
    wait_until(lambda: gates.reason("other", {"id": "a"}, check=True) == "entity_locked")
    for same in 7, "7", 7.0, ["b", "a"]:
        gates.assert_denied(gates.call("t", {"id": same}, agent="b"), "entity_locked", "lock: id")
    assert gates.reason("other", {"id": "b"}) == "ok"
    gates.call("other").assert_refused("schema_mismatch", 126, "`id`")
    holder.kill()
    wait_until(lambda: gates.reason("other", {"id": 7}) == "ok")
    assert gates.reasons(2, "other", {"id": 7}) == ["ok", "ok"]


def test_a_call_that_needs_no_state_does_not_open_it(gates, world):
    top = "agent: {max_tool_calls_per_task: 1}\nstages: [{name: a}]\n" + QUOTA % ""
    gates.declare(top, t="args: {deny_xs: [1]}, cost: 1")
    assert [gates.reason(agent="a"), gates.reason()] == ["ok", "policy_denied"]
    assert not (world.state / "gates").exists()


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda old: b"garbage" * 1000, "damaged"),
        (lambda old: b"", "empty"),
        (lambda old: old[:1024] + b"\xff" * (len(old) - 1024), "damaged"),
        (lambda old: old[:60] + b"\0\0\0\x63" + old[64:], "format 99"),
    ],
    ids=["garbage", "empty", "pages", "newer"],
)
def test_a_damaged_database_refuses_only_the_calls_that_need_it(gates, world, damage, cause):
    gates.declare(t=f"{UNASKED}, rate_limit: 9/day", plain="")
    assert gates.reason(session="s") == "ok"
    damaged = damage(gates.database.read_bytes())
    gates.database.write_bytes(damaged)
    gates.call().assert_refused("state_unavailable", 125, gates.database, cause)
    assert gates.reason("plain", session="s") == "state_unavailable"
    assert gates.reason("plain") == "ok" and gates.runs() == 1
    done = world.reach("approvals", "list")
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr
    assert gates.database.read_bytes() == damaged
    shutil.rmtree(gates.database.parent)
    (world.state / "gates.made").unlink()
    assert gates.reason() == "ok"


def test_what_no_longer_counts_is_removed(gates, world):
    gates.declare("agent: {idle_expiry: 1ms, max_identical_calls: 1/1ms}")
    assert {gates.reason(session=str(n)) for n in range(100)} == {"ok"}
    for table in "sessions", "uses":
        assert gates.sql(f"SELECT count(*) FROM {table}")[0][0] < 50


def test_the_state_is_private_and_out_of_the_tools_reach(gates, world):
    gates.declare(t="sandbox: {read: [.]}")
    call = gates.call(command=["cat", gates.database], session="s")
    call.assert_violation("read", gates.database, "")
    assert {path.stat().st_mode & 0o077 for path in world.state.rglob("*")} == {0}


@pytest.mark.parametrize("name", ["'; DROP TABLE sessions; --", "任务\n\x1b[31m", "%s%n"])
def test_a_sessions_name_stays_text(gates, world, name):
    gates.declare("agent: {max_tool_calls_per_task: 1}")
    assert gates.reasons(2, session=name) == ["ok", "quota_exceeded"]
    assert gates.session(name)["session"] == name
    assert "\x1b" not in world.reach("session", "show", name).stdout


def test_a_name_that_is_not_utf8_is_refused(gates, world):
    done = world.run(gates.argv(session=b"\xff"))
    assert json.loads(done.stdout)["reason"] == "usage" and "UTF-8" in done.stdout


@pytest.mark.parametrize("args", [{"id": 8, "ID": 7}, {"id": [[7]]}, {"id": {"n": 7}}])
def test_a_lock_takes_only_a_plain_value(gates, args):
    gates.declare(t="lock: id")
    gates.call(args=args).assert_refused("schema_mismatch", 126, "one spelling")


def test_a_call_in_flight_does_not_close_an_open_breaker(gates, world):
    gates.declare(t="circuit_breaker: {failures: 1, cool_down: 1h}")
    slow = world.paused("true")
    gates.call(command=["false"])
    assert json.loads(slow.communicate()[0])["exit_code"] == 0
    assert gates.reason() == "circuit_open"
