"""The cache, idempotency keys and retries."""

import json
import signal

import pytest

from gates import MARKING
from servers import Sink
from world import processes_with, wait_until

portable = pytest.mark.portable
FRESH = """command: [sh, -c, 'echo "{\\"id\\": \\"$REACH_ID\\", \\"ssn\\": \\"hidden\\"}"']"""
ORDER = {"order": "7", "amount": 5}


def refund(script="echo paid", limits="", keys="require_approval: false"):
    return f"""permission_level: write, sandbox: {{write: [./cwd], {limits}}}, {keys},
      idempotency_key: order, command: [sh, -c, 'echo ran >>marks; {script}']"""


@portable
def test_an_identical_call_gets_the_stored_filtered_result(gates, world):
    gates.declare(t=f"{FRESH}, cache: 1m, fields_whitelist: [id]")
    first = gates.call(args={"a": 1, "b": 2}, session="s")
    again = gates.call(args='{"b": 2.0, "a": 1}', session="s")
    assert (again["status"], again["reason"], again["executed"]) == ("allowed", "cached", False)
    assert (again.exit, again["exit_code"], again["fields_removed"]) == (0, 0, ["ssn"])
    assert again["result"] == first["result"] == {"id": again["original_reach_id"]}
    (record,) = gates.reach("audit", "list", reason="cached")
    assert (record["reach_id"], record["rows"]) == (again["reach_id"], 1)
    assert not any(b"hidden" in path.read_bytes() for path in gates.database.parent.iterdir())


CHANGES = {
    "arguments": lambda gates: {"args": {"a": 2}},
    "session": lambda gates: {"session": "other"},
    "agent": lambda gates: {"agent": "other"},
    "command": lambda gates: {"command": ["echo"]},
    "time": lambda gates: gates.sql("UPDATE repeats SET expires = expires - 60000"),
    "rules": lambda gates: gates.declare(t=f"{FRESH}, cache: 1m, fields_whitelist: [id]"),
    "effect": lambda gates: gates.call("effect", session="s").assert_clean(),
    "reset": lambda gates: gates.reach("session", "reset", "s") and None,
    "end": lambda gates: gates.reach("session", "end", "s") and None,
}


@portable
@pytest.mark.parametrize("change", CHANGES)
def test_the_cache_misses_after_a_change(gates, change):
    gates.declare(t=f"{FRESH}, cache: 1m", effect=f"{MARKING}, require_approval: false")
    assert gates.reasons(2, session="s") == ["ok", "cached"]
    assert gates.reason(**{"session": "s", **(CHANGES[change](gates) or {})}) == "ok"


@portable
def test_a_stage_or_a_sequence_rule_is_not_got_round_by_the_cache(gates, world):
    world.file("people", '{"phone": "13812341234"}')
    top = """
    sequence_rules: [{distinct_sensitive_tools: 2, then: mask}]
    stages: [{name: open}, {name: shut, info_access: {sources: []}}]
    """
    data = "[{source: p, paths: [people], sensitive: true, mask: {phone: middle}}]"
    gates.declare(top, data, t="source: p, cache: 1m, command: [cat, ./people]", b="source: p")
    assert gates.reasons(2, session="s") == ["ok", "cached"]
    gates.call("b", session="s")
    assert gates.call(session="s")["result"] == {"phone": "*" * 11}
    gates.reach("session", "stage", "s")
    assert gates.reason(session="s") == "undeclared_access"


@portable
def test_a_cached_call_passes_the_gates_and_counts(gates):
    top = "agent: {max_tool_calls_per_task: 2}\nsession_quota: {rows: 5}"
    gates.declare(top, t="command: [seq, '3'], cache: 1m", bad="command: ['false'], cache: 1m")
    calls = [gates.call(session="s") for _ in range(3)]
    assert [call["reason"] for call in calls] == ["ok", "cached", "quota_exceeded"]
    assert calls[1]["stdout"] == "1\n2\n"
    assert gates.reasons(2) == gates.reasons(2, "bad", session="b") == ["ok", "ok"]


@portable
def test_a_repeat_is_replayed_and_asks_nobody(gates, world):
    gates.declare(t=refund('printf "paid\\0"; echo note >&2', keys="require_approval: true"))
    gates.approve(gates.call(args=ORDER, session="s"))
    first = gates.call(args=ORDER, session="s")
    again = gates.call(args={"amount": 5.0, "order": "7"}, agent="another")
    assert (again["reason"], again.exit, again["executed"]) == ("replayed", 0, False)
    assert (again["stdout"], again["stderr"]) == ("paid\0", "note\n")
    assert again["original_reach_id"] == first["reach_id"]
    plain = world.run(world.launcher(flags=["--args", json.dumps(ORDER)]))
    assert (plain.stdout, plain.returncode, world.records()[-1]["type"]) == ("paid\0", 0, "repeat")
    for other in {**ORDER, "amount": 6}, {**ORDER, "order": 7}:
        gates.assert_denied(gates.call(args=other), "idempotency_conflict", "idempotency_key")
    assert gates.reason(args=ORDER, environment="prod") == "idempotency_conflict"
    unclear = [{"order": value} for value in (None, "", ["7", "8"])]
    for keyless in {"amount": 5}, {"order": "8", "Order": "7"}, *unclear:
        gates.assert_denied(gates.call(args=keyless), "schema_mismatch", "idempotency_key")
    assert (gates.reason(args={"order": "8"}), gates.runs()) == ("requires_approval", 1)


@portable
def test_a_key_lasts_for_its_time_and_its_tool(gates):
    gates.declare(t=refund(), other=refund())
    assert gates.reason(args=ORDER) == gates.reason("other", args=ORDER) == "ok"
    gates.sql("UPDATE repeats SET expires = expires - 23 * 3600000")
    assert gates.reason(args=ORDER) == "replayed"
    gates.sql("UPDATE repeats SET expires = expires - 3600000")
    assert (gates.reason(args=ORDER), gates.runs()) == ("ok", 3)


@portable
def test_of_16_racing_refunds_one_runs(gates):
    gates.declare(t=refund("sleep 0.05"))
    reasons = gates.race(16, args=json.dumps(ORDER))
    assert (reasons.pop("ok"), gates.runs()) == (1, 1)
    assert set(reasons) <= {"entity_locked", "replayed"}


@portable
def test_a_tool_that_never_started_may_be_tried_again_but_not_a_success_that_reach_faulted(gates):
    unasked = "require_approval: false"
    gates.declare(
        strays=refund("touch ../x; true"),
        garbles=refund(keys=f"{unasked}, fields_whitelist: [id]"),
        missing=f"{unasked}, side_effect: true, idempotency_key: order, command: [./none]",
    )
    assert gates.reasons(2, "missing", args=ORDER) == ["exec_failed"] * 2
    assert gates.reasons(2, "strays", args=ORDER) == ["undeclared_access", "replayed"]
    assert gates.reason("garbles", args=ORDER) == "schema_mismatch"
    again = gates.call("garbles", args=ORDER)
    assert (again["reason"], again["stdout"], gates.runs()) == ("replayed", "", 2)
    assert "ended as schema_mismatch" in again["message"]


@portable
@pytest.mark.parametrize("script", ["exit 1", "echo done >../receipt || exit 1"])
def test_a_tool_that_pays_and_then_fails_does_not_pay_again(gates, script):
    gates.declare(t=refund(script, keys="require_approval: false, no_effect_on_exit: [3]"))
    first = gates.call(args=ORDER)["reach_id"]
    for args in ORDER, {**ORDER, "amount": 6}:
        gates.call(args=args).assert_refused(
            "outcome_unknown", 125, "failed with status 1", f"reach settle {first}"
        )
    gates.reach("settle", first, outcome="failed")
    assert (gates.call(args=ORDER)["executed"], gates.runs()) == (True, 2)


@portable
def test_a_listed_status_frees_the_key(gates):
    gates.declare(t=refund("exit 3", keys="require_approval: false, no_effect_on_exit: [3, 4]"))
    assert ([gates.call(args=ORDER).exit for _ in range(2)], gates.runs()) == ([3, 3], 2)
    gates.declare(t="side_effect: true, no_effect_on_exit: [3]")
    assert "no argument as its `idempotency_key`" in gates.problems()


ACTS = {
    "cat kept; echo x >$TMPDIR/own >/dev/null; touch ../refused": False,
    "echo x >>kept": True,
    ": >kept": True,
    "rm kept": True,
    "mv kept moved": True,
    "mkdir new": True,
    "ln -s kept link": True,
    "chmod 600 kept": True,
    "echo x >/dev/tcp/127.0.0.1/$0": True,
}


def test_a_failure_frees_the_key_only_if_the_tool_has_changed_nothing(gates, world):
    with Sink() as server:
        grants = f"sandbox: {{write: [./cwd], network: ['{server.target}']}}"
        gates.declare(
            t=f"permission_level: write, require_approval: false, idempotency_key: order, {grants}"
        )
        for script, acts in ACTS.items():
            world.file("cwd/kept")
            call = {"args": {"order": script}, "command": ["bash", "-c", f"{script}; exit 2"]}
            call["command"].append(server.port)
            assert gates.call(**call)["exit_code"] == 2
            assert gates.reason(**call, check=True) == ("outcome_unknown" if acts else "ok"), script


@portable
def test_a_launcher_that_is_killed_before_its_tool_starts_leaves_the_key_free(gates, world):
    slow = "[sh, -c, 'touch asked; until test -e go; do sleep 0.01; done; echo key-1']"
    gates.declare(t=refund(keys=f"require_approval: false, secrets: {{K: {{command: {slow}}}}}"))
    launcher = gates.start(args=ORDER)
    wait_until((world.root / "asked").exists)
    assert gates.reason(args=ORDER, check=True) == "entity_locked"
    launcher.kill()
    launcher.wait()
    world.file("go")
    assert wait_until(lambda: gates.reason(args=ORDER, check=True) == "ok")
    assert (gates.reasons(2, args=ORDER), gates.runs()) == (["ok", "replayed"], 1)


@portable
def test_a_key_that_was_used_in_another_working_folder_is_not_replayed(gates, world):
    gates.declare(t=refund().replace("./cwd", "$CWD"))
    assert gates.reasons(2, args=ORDER) == ["ok", "replayed"]
    world.cwd = world.folder("elsewhere")
    gates.call(args=ORDER).assert_refused("idempotency_conflict", 126, "$CWD")


@portable
def test_a_replay_is_held_to_a_view_that_has_narrowed(gates):
    script = 'echo "{\\"id\\": 1, \\"card\\": 2}"; echo card >&2'
    gates.declare(t=refund(script))
    assert gates.call(args=ORDER)["result"] == {"id": 1, "card": 2}
    gates.declare(t=refund(script, keys="fields_whitelist: [id]"))
    again = gates.call(args=ORDER)
    assert (again["reason"], again["result"], again["stderr"]) == ("replayed", {"id": 1}, "")


@portable
@pytest.mark.parametrize(
    "script, limits", [("sleep 60", "limits: {timeout: 1s}"), ("kill -9 $$", ""), ("exit 137", "")]
)
def test_a_call_that_was_cut_off_is_never_run_on_a_guess(gates, script, limits):
    gates.declare(t=refund(script, limits))
    first = gates.call(args=ORDER)["reach_id"]
    gates.declare(t=refund())
    gates.sql("UPDATE repeats SET expires = expires - 1000 * 3600000")
    again = gates.call(args=ORDER)
    again.assert_refused("outcome_unknown", 125, f"reach settle {first}")
    assert (again["original_reach_id"], gates.runs()) == (first, 1)
    gates.reach("settle", first, outcome="failed")
    assert (gates.reasons(2, args=ORDER), gates.runs()) == (["ok", "replayed"], 2)


def test_a_killed_launcher_waits_for_a_person(gates, world):
    gates.declare(t=refund("sleep 60"))
    running = gates.start(args=ORDER)
    wait_until(gates.runs)
    locked = gates.call(args=ORDER)
    first = locked["original_reach_id"]
    assert (
        locked["reason"] == gates.reach("settle", first, status=1)[0]["reason"] == "entity_locked"
    )
    running.kill()
    running.wait()
    assert gates.reason(args=ORDER) == gates.reason(args=ORDER, check=True) == "outcome_unknown"
    gates.reach("settle", first, by="ann", reason="the bank has it")
    assert {"action": "settle", "call": first, "outcome": "succeeded"}.items() <= (
        world.records()[-1].items()
    )
    assert (gates.reason(args=ORDER), gates.runs()) == ("replayed", 1)
    gates.reach("settle", first, outcome="failed")
    assert gates.reason(args=ORDER, check=True) == "ok"


@portable
def test_a_failure_after_a_signal_is_unknown_too(gates):
    sleep, marker = gates.world.long_sleep()
    gates.declare(t=refund(f'trap "exit 1" TERM; {sleep} & wait'))
    tool = gates.start(args=ORDER)
    wait_until(lambda: processes_with(marker))
    tool.terminate()
    assert (tool.wait(), gates.reason(args=ORDER)) == (1, "outcome_unknown")


@portable
def test_a_replay_gives_nothing_of_a_source_that_is_withheld(gates):
    top = "stages: [{name: open}, {name: shut, info_access: {sources: []}}]"
    gates.declare(top, "[{source: a}]", t=refund(keys="require_approval: false, source: a"))
    assert gates.call(args=ORDER)["stdout"] == "paid\n"
    gates.reach("session", "stage", "s")
    again = gates.call(args=ORDER, session="s")
    assert (again["reason"], again["stdout"]) == ("replayed", "")
    assert "the stage shut withholds a" in again["message"]


@portable
def test_a_cached_result_is_cut_as_the_first_was(gates):
    cut = "command: [printf, '1\\n\\n2\\nx\\n'], return_limit: 3, cache: 1m"
    gates.declare(t=cut, large="command: [echo, '[12345]'], max_response_payload: 5, cache: 1m")
    first, again = gates.call(session="s"), gates.call(session="s")
    for key in "stdout", "rows", "total_rows", "rule", "message":
        assert first[key] == again[key]
    assert (again["reason"], again["rows"]) == ("cached", 3)
    assert [gates.call("large", session="s")["executed"] for _ in range(2)] == [True, True]


@portable
def test_only_an_unknown_outcome_can_be_settled(gates):
    gates.declare(t=refund())
    done = gates.call(args=ORDER)["reach_id"]
    gates.reach("settle", done, outcome="failed", status=1)
    gates.reach("settle", done[:-1], status=2)
    gates.reach("settle", done, outcome="maybe", status=2)
    assert gates.reason(args=ORDER) == "replayed"


def retrying(script, times=2, limits=""):
    return f"""retry: {{times: {times}, on_exit: [75, 137]}},
      sandbox: {{read: [cwd], {limits}}}, command: [sh, -c, '{script}']"""


@pytest.mark.hosts
def test_each_retry_has_a_fresh_sandbox_and_the_same_input(gates, world):
    gates.declare(t=retrying("cat; ulimit -n; ls $TMPDIR; : >$TMPDIR/left; exit 75"))
    limit = world.control("sh", "-c", "ulimit -n")
    call = gates.call(args={"a": 1})
    assert (call.exit, call["attempts"], call["stdout"]) == (75, 3, f'{{"a": 1}}{limit}\n')
    assert [record["type"] for record in world.records()] == ["start", "end"]
    assert not list((world.root / "tmp").iterdir())


@portable
def test_a_retry_that_succeeds_gives_only_its_own_output(gates, world):
    with Sink() as server:
        ask = f'printf "GET / HTTP/1.0\\n\\n" >/dev/tcp/127.0.0.1/{server.port}'
        script = f"test -e up && echo fine && exit; {ask}"
        keys = retrying(f"{script}; echo busy; exit 75", 100).replace("[sh", "[bash")
        gates.declare(
            data=f"[{{source: a, endpoints: ['http://{server.target}']}}]", t=f"source: a, {keys}"
        )
        tool = world.start(world.launcher())
        assert server.receive().startswith(b"GET / ")
        world.file("cwd/up")
        assert (tool.stdout.read(), tool.wait()) == (b"fine\n", 0)


@portable
@pytest.mark.parametrize("script", ["exit 0", "exit 1", "kill -9 $$", "touch x; exit 75"])
def test_nothing_else_is_retried(gates, script):
    gates.declare(t=retrying(script))
    assert "attempts" not in gates.call()


@portable
def test_retries_share_the_timeout(gates):
    gates.declare(t=retrying("sleep 1.2; exit 75", 9, "limits: {timeout: 2s}"))
    call = gates.call()
    assert (call["reason"], call["attempts"]) == ("timeout", 2)


@portable
def test_a_signal_ends_the_retries(gates):
    sleep, marker = gates.world.long_sleep()
    gates.declare(t=retrying(f'trap "exit 75" TERM; {sleep} & wait'))
    tool = gates.start()
    wait_until(lambda: processes_with(marker))
    tool.send_signal(signal.SIGTERM)
    assert "attempts" not in json.load(tool.stdout) and tool.wait() == 75
