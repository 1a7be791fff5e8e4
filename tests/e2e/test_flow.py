"""Plain output under rules: it streams where it can, and is never cut in silence."""

import hashlib
import json
import os
import select
import subprocess

import pytest

from protocols import Sidecar
from world import PATIENCE, PYTHON

portable = pytest.mark.portable
TOKENS = "agent: {max_context_tokens_for_response: 40}"
CAPS = [
    (TOKENS, ""),
    ("session_quota: {rows: 3}", ""),
    ("session_quota: {bytes: 120}", ""),
    ("", "return_limit: 3"),
    ("", "max_response_payload: 120"),
]
LINE = b"x" * 35 + b"\n"
ACTS = "side_effect: true, require_approval: false"


def heard(stream):
    assert select.select([stream], [], [], PATIENCE)[0], "no answer"
    return os.read(stream.fileno(), 65536)


def converse(world, *command, flags=()):
    argv = world.launcher(*command, flags=flags)
    return world.start(argv, stderr=subprocess.PIPE, bufsize=0)


def answer(tool, line):
    tool.stdin.write(line)
    return heard(tool.stdout)


@portable
@pytest.mark.parametrize("top, keys", CAPS)
def test_a_conversation_goes_on_until_its_cap(gates, world, top, keys):
    gates.declare(top, t=keys)
    tool = converse(world, "cat", flags=["--session", "s"])
    assert [answer(tool, LINE) for _ in range(4)] == [LINE, LINE, LINE, b""]
    assert tool.wait() == 123 and b"and 3 in 108 bytes went back" in tool.stderr.read()
    record = world.records()[-1]
    assert (record["rows"], record["total_rows"], record["truncated"]) == (3, 4, True)
    assert record["output_sha256"] == hashlib.sha256(LINE * 3).hexdigest()


@portable
def test_prompts_and_json_flow_and_count_as_rows(gates, world):
    gates.declare("session_quota: {rows: 9}")
    tool = converse(world, "cat", flags=["--session", "s"])
    for part in b'{"a":\n [{"b": 1}, {"b": 2}]}', b"\n", b"name? ", b"ann", b"\n", b"[ok]\n":
        assert answer(tool, part) == part
    assert gates.session()["rows"]["used"] == 4
    assert (tool.communicate(), tool.returncode) == ((b"", b""), 0)


@portable
def test_an_answer_that_begins_like_json_goes_back(gates, world):
    gates.declare(t="return_limit: 9")
    tool = converse(world, "cat")
    assert [answer(tool, line) for line in (b"{\n", b"more\n")] == [b"{\n", b"more\n"]


@portable
@pytest.mark.parametrize("keys, out", [("return_limit: 1", b"[1]\n"), ("mask: {a: full}", b"")])
def test_an_open_input_that_nobody_reads_is_no_conversation(gates, world, keys, out):
    gates.declare(t=keys)
    tool = converse(world, "sh", "-c", "echo [1]; echo [2]; sleep 1.5; exit 3")
    assert (tool.stdout.read(), tool.wait()) == (out, 3)


@portable
@pytest.mark.parametrize("kind", ["Select", "Poll", "Epoll"])
def test_a_tool_may_wait_for_its_caller_in_any_way(gates, world, kind):
    gates.declare(t="mask: {a: full}")
    script = f"""import selectors
waiting = selectors.{kind}Selector()
waiting.register(0, selectors.EVENT_READ)
print([1], flush=True)
waiting.select()"""
    assert heard(converse(world, PYTHON, "-c", script).stdout) == b"[1]\n"


@portable
def test_a_slow_list_is_still_cut_between_rows(gates, world):
    gates.declare(t="return_limit: 2")
    script = """echo '{"a": [1,'; sleep 0.2; echo '2,'; sleep 0.2; echo '3]}'; sleep 0.2"""
    done = world.run(world.launcher("sh", "-c", script))
    assert (json.loads(done.stdout), done.returncode) == ({"a": [1, 2]}, 0)


@portable
def test_a_slow_tool_that_is_cut_keeps_its_status_and_its_totals(gates, world):
    gates.declare(t="return_limit: 2")
    script = "for n in 1 2 3 4; do echo row $n; echo log >&2; sleep 0.1; done; exit 3"
    done = world.run(world.launcher("sh", "-c", script))
    assert (done.stdout, done.returncode) == ("row 1\nrow 2\n", 3)
    assert done.stderr.startswith("log\n" * 4) and "has 4 rows in 24 bytes" in done.stderr


@portable
def test_standard_error_leaves_the_output_its_room(gates, world):
    gates.declare(TOKENS)
    done = world.run(world.launcher("sh", "-c", "seq 100 >&2; sleep 0.2; echo answer"))
    assert (done.stdout, done.returncode) == ("answer\n", 0)
    assert "Standard error is cut" in done.stderr


@portable
def test_a_side_effect_is_left_to_finish_once_its_caller_is_told(gates, world):
    gates.declare(t=f"{ACTS}, return_limit: 1")
    tool = converse(world, "cat")
    assert [answer(tool, LINE) for _ in range(2)] == [LINE, b""]
    assert b"left to finish" in heard(tool.stderr) and tool.poll() is None
    assert b"has 2 rows" in tool.communicate()[1] and tool.returncode == 0


@portable
@pytest.mark.parametrize(
    "keys, kept",
    [
        ("fields_whitelist: [id]", b'{"id":1}\n'),
        ("output_schema: {type: object}", b'{"id": 1, "x": 2}\n'),
    ],
)
def test_a_conversation_goes_through_a_view_or_a_schema(gates, world, keys, kept):
    gates.declare(t=keys)
    tool = converse(world, "cat")
    assert [answer(tool, b'{"id": 1, "x": 2}\n') for _ in range(3)] == [kept] * 3
    assert answer(tool, b"hidden\n") == b""
    notes = tool.stderr.read()
    assert tool.wait() == 123 and b"schema_mismatch" in notes and b"hidden" not in notes


def test_a_violation_ends_a_conversation_under_a_view(gates, world):
    gates.declare(t="fields_whitelist: [id]")
    tool = converse(world, "sh", "-c", "touch mark; cat")
    assert answer(tool, b'{"id": 1}\n') == b""
    assert tool.wait() == 123 and b"undeclared_access" in tool.stderr.read()


@portable
def test_a_redacted_value_is_found_across_a_pause(gates, world):
    gates.declare("audit: {redact: [pin]}", t="return_limit: 5")
    script = "echo a; printf sec; sleep 0.3; echo ret-77"
    done = world.run(world.launcher("sh", "-c", script, flags=["--args", '{"pin": "secret-77"}']))
    assert done.stdout == "a\n[redacted]\n"


def test_a_conversation_through_the_sidecar_draws_on_its_session(gates, world):
    gates.declare("session_quota: {rows: 2}", t="command: [cat], stdin: inherit")
    sidecar = Sidecar(world)
    tool = world.start(
        sidecar.argv(session="s"), env=sidecar.env, stderr=subprocess.PIPE, bufsize=0
    )
    assert [answer(tool, LINE) for _ in range(3)] == [LINE, LINE, b""]
    assert tool.wait() == 123 and b"had 2 of its 2 rows left" in tool.stderr.read()


REPEATS = [f"{ACTS}, idempotency_key: order", "cache: 1m", "retry: {times: 1, on_exit: 75}"]


def printing_zeros(world, size):
    flags = ["--session", "s", "--args", '{"order": 7}']
    script = f"head -c {size} /dev/zero; head -c 6000000 /dev/zero >&2"
    return world.run(world.launcher("sh", "-c", script, flags=flags), text=False)


@portable
@pytest.mark.parametrize("keys", REPEATS)
def test_a_rule_on_repeats_cuts_no_plain_output(gates, world, keys):
    gates.declare(t=keys)
    first = printing_zeros(world, 6_000_000)
    original = world.records()[-1]["reach_id"]
    again = printing_zeros(world, 6_000_000)
    assert (first.stdout, first.stderr, first.returncode) == (bytes(6_000_000), first.stdout, 0)
    assert (again.stdout, again.returncode) == (first.stdout, 0)
    notes = again.stderr.removeprefix(first.stderr).decode()
    assert notes == "" if "retry" in keys else f"the result of the call {original}" in notes


@portable
def test_a_plain_repeat_has_what_json_had_no_room_for(gates, world):
    gates.declare(t="cache: 1m, command: [sh, -c, 'yes abcdefg | head -c 6000000']")
    assert gates.call(session="s")["bytes"] == 5 << 20
    again = world.run(world.launcher(flags=["--session", "s"]))
    assert (len(again.stdout), again.returncode) == (6_000_000, 0) and "cached" in again.stderr


@pytest.mark.heavy
@portable
@pytest.mark.parametrize("keys", REPEATS)
def test_output_that_is_too_large_to_keep_still_goes_back_once(gates, world, keys):
    gates.declare(t=keys)
    first, again = (printing_zeros(world, 70_000_000) for _ in range(2))
    assert (len(first.stdout), len(first.stderr), first.returncode) == (70_000_000, 6_000_000, 0)
    if "idempotency_key" in keys:
        assert (again.stdout, again.returncode) == (b"", 123)
        assert b"kept for a repeat" in again.stderr and not world.records()[-1]["executed"]
    else:
        assert (len(again.stdout), again.returncode) == (70_000_000, 0)


@portable
@pytest.mark.parametrize("keys", ["return_limit: 9000000", "mask: {p: full}"])
def test_nor_does_a_rule_of_another_kind(gates, world, keys):
    gates.declare(t=keys)
    done = world.run(world.launcher("sh", "-c", "yes 1234567 | head -c 6000000"))
    assert (len(done.stdout), done.stderr, done.returncode) == (6_000_000, "", 0)


@pytest.mark.heavy
@portable
def test_what_a_view_has_no_room_for_is_no_success(gates, world):
    gates.declare(t=f"{ACTS}, mask: {{p: full}}")
    script = """echo '{"rows": ['; yes '{"id": "0123456789012345678901234567"},' | head -c 70M"""
    done = world.run(world.launcher("sh", "-c", script))
    assert done.returncode == 123 and "`max_response_payload` is raised" in done.stderr
    assert done.stdout.endswith('"}]}\n')


@portable
def test_a_replay_of_withheld_output_is_no_success(gates, world):
    gates.declare(t=f"{REPEATS[0]}, mask: {{p: full}}, command: [echo, paid]")
    first, again = (world.run(world.launcher(flags=["--args", '{"order": 7}'])) for _ in range(2))
    assert (first.returncode, again.returncode, again.stdout) == (123, 123, "")
    assert "did not run again" in again.stderr


@portable
@pytest.mark.parametrize("keys", ["return_limit: 5", "secrets: {KEY: {env: HIDDEN}}"])
def test_a_write_that_fails_on_the_way_is_an_error(gates, world, keys):
    world.env["HIDDEN"] = "sk-0123456789"
    gates.declare(t=keys)
    with open("/dev/full", "w") as full:
        done = world.run(world.launcher("sh", "-c", "echo a; sleep 0.3"), stdout=full)
    assert done.returncode == 125 and "No space left" in done.stderr
