"""The limits on how much goes back."""

import json

import pytest

portable = pytest.mark.portable
ROWS = [{"id": number, "name": "上海" * 3} for number in range(100)]
FORMS = {
    "list": lambda rows: json.dumps(rows, indent=2),
    "lines": lambda rows: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
    "text": lambda rows: "".join(f"row {json.dumps(row)}\n" for row in rows),
}


def rows_of(call):
    if call["result"] is not None:
        return call["result"]
    return [json.loads(line.removeprefix("row ")) for line in call["stdout"].splitlines()]


@portable
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "top, keys, measure, span",
    [
        ("", "return_limit: 7", "rows", [7]),
        ("", "max_response_payload: 500", "bytes", range(420, 501)),
        ("agent: {max_context_tokens_for_response: 170}", "", "bytes", range(380, 511)),
        ("session_quota: {rows: 7}", "", "rows", [7]),
        ("session_quota: {bytes: 500}", "", "bytes", range(420, 501)),
    ],
)
def test_output_is_cut_between_rows(gates, world, form, top, keys, measure, span):
    gates.declare(top, t=keys)
    whole = gates.printing(FORMS[form](ROWS[:2]))
    assert (rows_of(whole), whole["truncated"], whole["message"]) == (ROWS[:2], False, "")
    printed = FORMS[form](ROWS)
    call = gates.printing(printed)
    call.assert_clean()
    assert call[measure] in span
    assert (rows_of(call), call["truncated"]) == (ROWS[: call["rows"]], True)
    assert (call["total_rows"], call["total_bytes"]) == (100, len(printed.encode()))
    assert "has 100 rows" in call["message"] and "ask for less" in call["message"]
    assert call["rule"] == world.rule_of(top or keys)


@portable
def test_no_size_is_passed_by_a_byte(gates, world):
    for size, kept in (3, ""), (4, "[1]\n"), (6, "[1]\n"), (7, "[1,22]\n"), (10, "[1,22,333]"):
        gates.declare(t=f"max_response_payload: {size}")
        done = world.run(world.launcher("printf", "[1,22,333]"))
        assert (done.stdout, done.returncode) == (kept, 0 if kept else 123)
        assert ("ask for less" in done.stderr) == (size < 10)


@portable
def test_one_row_that_is_too_large(gates):
    gates.declare(t="max_response_payload: 10")
    call = gates.printing({"text": "long enough"})
    assert (call["status"], call["reason"], call["result"]) == ("violation", "quota_exceeded", None)
    assert gates.printing("上海" * 9)["stdout"] == "上海上"


@portable
def test_a_side_effect_is_not_invited_again(gates):
    gates.declare(t="max_response_payload: 10, side_effect: true, require_approval: false")
    message = gates.printing({"receipt": "long enough"})["message"]
    assert "do not repeat it" in message and "ask for less" not in message
    assert gates.printing("[]" + " " * 20)["result"] == []


@portable
def test_hashes_past_the_cut_still_count(gates):
    gates.declare(t="max_response_payload: 60, mask: {p: hash}")
    call = gates.printing([{"p": 1}] * 10)
    assert [len(row["p"]) for row in call["result"]] == [16, 16]
    assert call["total_bytes"] == len('{"p":"0123456789abcdef"},') * 10 + 2


@portable
def test_sizes_count_what_is_left_after_the_filter(gates):
    gates.declare(t="max_response_payload: 100, fields_whitelist: [id]")
    call = gates.printing([{"id": 1, "bulk": "x" * 10_000}])
    assert (call["result"], call["truncated"]) == ([{"id": 1}], False)


@portable
def test_tokens_of_chinese_and_a_stages_share(gates):
    top = """
    agent: {max_context_tokens_for_response: 300}
    stages: [{name: a, info_access: {max_context_ratio: 0.5}}, {name: b}]
    """
    gates.declare(top)
    assert len(gates.printing("x" * 2000, session="s")["stdout"]) == 450
    gates.reach("session", "stage", "s")
    assert len(gates.printing("x" * 2000, session="s")["stdout"]) == 900
    assert len(gates.printing("界" * 2000, session="s")["stdout"]) == 200
    call = gates.printing("x" * 600, session="s", then="yes | head -c 999 >&2")
    assert (len(call["stdout"]), len(call["stderr"]), call["truncated"]) == (600, 300, True)


@portable
def test_a_session_runs_out_of_rows(gates):
    gates.declare("session_quota: {rows: 50}")
    assert gates.printing(ROWS[:48], session="s")["rows"] == 48
    assert gates.session()["rows"] == {"used": 48, "limit": 50, "left": 2}
    assert gates.printing(ROWS, session="s")["result"] == ROWS[:2]
    gates.assert_denied(gates.call(session="s"), "quota_exceeded", "session_quota", "rows, 50")
    assert gates.printing(ROWS, session="other")["rows"] == 50
    gates.reach("session", "reset", "s")
    assert gates.printing(ROWS, session="s")["rows"] == 50


@portable
def test_standard_error_counts_in_a_sessions_bytes(gates):
    gates.declare("session_quota: {bytes: 10}")
    call = gates.printing("abc\n", session="s", then="echo 1234567890 >&2")
    assert (call["stdout"], call["stderr"]) == ("abc\n", "123456")
    assert gates.reason(session="s") == "quota_exceeded"


@portable
def test_racing_calls_cannot_overdraw_rows(gates):
    gates.declare("session_quota: {rows: 50}", t="command: [sh, -c, 'sleep 0.2; seq 7']")
    assert gates.race(16, session="s") == {"ok": 8, "quota_exceeded": 8}
    assert sum(len(call["stdout"].split()) for call in gates.raced) == 50


@pytest.mark.heavy
@portable
@pytest.mark.parametrize(
    "script, rows",
    [
        ("yes '{\"id\": 1}'", [{"id": 1}] * 3),
        ("echo [; yes '{\"id\": 1},'", [{"id": 1}] * 3),
        ("yes >&2", []),
    ],
)
def test_endless_output_ends_the_call(gates, script, rows):
    gates.declare(t="return_limit: 3", listed="fields_whitelist: [id]")
    call = gates.call(command=["sh", "-c", script])
    assert (call["reason"], call.exit, rows_of(call)) == ("quota_exceeded", 123, rows)
    assert "printed over 64M" in call["message"]
    call = gates.call("listed", command=["sh", "-c", script])
    assert (call["reason"], call["stdout"], call["stderr"]) == ("quota_exceeded", "", "")


@pytest.mark.heavy
@portable
def test_a_side_effect_is_not_killed_for_its_output(gates):
    gates.declare(t="side_effect: true, require_approval: false, return_limit: 2")
    call = gates.call(command=["sh", "-c", "yes abcdefg | head -c 70M; echo done >&2"])
    call.assert_clean("abcdefg\nabcdefg")
    assert call["stderr"] == "done\n" and "more than" in call["message"]


@portable
def test_a_full_disk_is_an_error_and_a_reader_that_has_gone_is_none(gates, world):
    gates.declare(t="return_limit: 900000")
    with open("/dev/full", "w") as full:
        done = world.run(world.launcher("echo", "1"), stdout=full)
    assert done.returncode == 125 and "No space left" in done.stderr
    tool = world.start(world.launcher("seq", "100000"))
    tool.stdout.close()
    assert tool.wait() == 0
