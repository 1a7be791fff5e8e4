"""Secrets and redacted arguments reach their tool, and nothing else."""

import hashlib
import json
import os
import subprocess

import pytest

from world import PYTHON

portable = pytest.mark.portable
VALUE = "sk-live-0123456789"
FROM_FILE = "secrets: {KEY: {file: secrets/key}}"


def assert_nowhere(world, value, *texts):
    files = [path for path in world.state.rglob("*") if path.is_file()]
    assert not [path for path in files if value.encode() in path.read_bytes()]
    assert value not in str(texts)


@portable
@pytest.mark.parametrize(
    "origin", ["file: secrets/key", "env: OUTER", "command: [cat, secrets/key]", "file: saved"]
)
def test_a_secret_goes_to_its_tool_and_nowhere_else(gates, world, origin):
    world.file("secrets/key", VALUE + "\n")
    world.file("saved", f"\ufeff{VALUE}\r\n")
    world.env["OUTER"] = VALUE
    script = 'printf %s "$KEY" | sha256sum; env; echo "bad $KEY" >&2'
    keys = f"secrets: {{KEY: {{{origin}}}}}, cache: 1m, require_approval: true"
    gates.declare(t=f"{keys}, command: [sh, -c, '{script}']", other="command: [env]")
    gates.approve(gates.call(session="s"))
    call = gates.call(session="s")
    assert call["stdout"].startswith(hashlib.sha256(VALUE.encode()).hexdigest())
    assert "KEY=[redacted]\n" in call["stdout"] and call["stderr"] == "bad [redacted]\n"
    (plan,) = gates.reach("explain", "t")
    assert plan["secrets"] == ["KEY"] and "KEY" not in gates.call("other")["stdout"]
    assert_nowhere(world, VALUE, call, plan, gates.call("other"))


def test_no_tool_touches_a_secrets_file(gates, world):
    key = world.file("secrets/key", VALUE)
    fetcher = world.file("secrets/fetch", "#!/bin/sh\necho x\n", 0o755)
    wide = "permission_level: write, require_approval: false, sandbox: {write: [secrets]}"
    gates.declare(
        t=f"{FROM_FILE}, {wide}", other=wide, third="secrets: {K: {command: secrets/fetch}}"
    )
    for tool in "t", "other":
        gates.call(tool, command=["cat", key]).assert_violation("read", key, "")
        gates.call(tool, command=["rm", "-f", key]).assert_violation("write", key)
        gates.call(tool, command=["rm", "-f", fetcher]).assert_violation("write", fetcher)


def test_a_secret_in_a_violation_is_scrubbed(gates, world):
    world.file("secrets/key", VALUE)
    gates.declare(t=FROM_FILE)
    call = gates.call(command=["sh", "-c", 'touch "../$KEY"'])
    call.assert_violation("write", world.root / "[redacted]")
    assert_nowhere(world, VALUE, call)


@portable
@pytest.mark.parametrize(
    "origin, content, phrase",
    [
        ("file: none", "", "No such file"),
        ("file: key", "\n", "it is empty"),
        ("file: key", VALUE.encode("utf-16"), "NUL bytes"),
        pytest.param("file: key", "x" * 70_000, "at most 64K", id="long"),
        ("file: cwd", "", "not a regular file"),
        ("env: UNSET", "", "$UNSET is not set"),
        ("command: [sh, -c, 'cat key; cat key >&2; exit 3']", VALUE, "ended with status 3"),
        ("command: ['yes']", "", "printed over"),
        ("command: [./none]", "", "cannot run"),
    ],
)
def test_without_its_secret_the_tool_does_not_run(gates, world, origin, content, phrase):
    world.file("key", content)
    gates.declare("agent: {max_tool_calls_per_task: 1}", t=f"secrets: {{KEY: {{{origin}}}}}")
    call = gates.call(session="s", command=["true"])
    call.assert_refused("secret_unavailable", 125, "KEY", phrase)
    assert gates.reason(session="s", command=["true"], check=True) == "ok"
    assert_nowhere(world, VALUE, call)


@portable
@pytest.mark.parametrize("typed", [VALUE, f"{{{VALUE}}}", f"{{env: {VALUE}}}"])
def test_a_secret_typed_into_the_manifest_is_not_quoted(gates, world, typed):
    gates.declare(t=f"secrets: {{KEY: {typed}}}")
    assert "never its value" in gates.call()["message"]
    assert_nowhere(world, VALUE, gates.problems())


def test_output_streams_and_is_scrubbed_across_reads(gates, world):
    world.file("secrets/key", "abab-abac")
    gates.declare(t=FROM_FILE)
    script = "printf 'one abab-a'; read x; printf 'bab-ab'; echo mark >&2; read x; printf 'ac ab'"
    tool = world.start(world.launcher("sh", "-c", script), stderr=subprocess.PIPE)
    assert os.read(tool.stdout.fileno(), 99) == b"one "
    os.write(tool.stdin.fileno(), b"\n")
    assert tool.stderr.readline() == b"mark\n"
    assert tool.communicate(b"\n")[0] == b"abab-[redacted] ab"


@portable
def test_a_scrubbed_stream_keeps_its_bytes_order_and_end(gates, world):
    world.file("secrets/key", VALUE)
    gates.declare(t=FROM_FILE)
    data = os.urandom(3_000_000)
    done = world.run(world.launcher("cat"), input=data + VALUE.encode() + data, text=False)
    assert done.stdout == data + b"[redacted]" + data
    script = "for i in 1 2 3; do echo $i; echo $KEY >&2; done"
    done = world.run(world.launcher("sh", "-c", script), stderr=subprocess.STDOUT)
    assert done.stdout.split() == ["1", "[redacted]", "2", "[redacted]", "3", "[redacted]"]
    endless = world.start(world.launcher("yes"))
    endless.stdout.close()
    assert endless.wait() == 141


ESCAPING = """
import json, os, urllib.parse
key = os.environ["KEY"]
print(json.dumps({"a": key, "b": urllib.parse.quote(key, safe="")}))
print(json.dumps({"a": key}, ensure_ascii=False))
print(urllib.parse.quote(key), urllib.parse.quote_plus(key), key.splitlines()[1])
"""


@portable
def test_a_secret_is_found_as_json_and_urls_escape_it(gates, world):
    world.file("secrets/key", 'pa"ss\\密码/🙂\nthe second line of it')
    gates.declare(t=FROM_FILE)
    lines = gates.call(command=[PYTHON, "-c", ESCAPING])["stdout"].splitlines()
    assert lines.pop().split() == ["[redacted]"] * 3
    assert lines == ['{"a": "[redacted]", "b": "[redacted]"}', '{"a": "[redacted]"}']


@portable
def test_a_cut_leaves_no_part_of_a_secret(gates, world):
    world.file("secrets/key", VALUE)
    gates.declare(t=f"{FROM_FILE}, max_response_payload: 9")
    assert gates.call(command=["sh", "-c", "echo $KEY"])["stdout"] == "[redacted"


REDACT = "audit: {redact: [password, card, cvv]}"
PAYMENT = {"user": "ann", "cvv": "987", "pay": [{"CARD": 4111111111111111}], "password": VALUE}
PAYING = """input_schema: {properties: {cvv: {}, password: {}}}, stdin: args,
      command: [sh, -c, 'cat; test $1 = --cvv=987', sh, '--cvv={cvv}', '{password}']"""


@portable
def test_redacted_arguments_reach_only_the_tool(gates, world):
    gates.declare(REDACT, t=f"{PAYING}, require_approval: true, idempotency_key: password")
    approval = gates.approve(gates.call(args=PAYMENT))
    assert gates.reason(args={**PAYMENT, "cvv": "988"}) == "requires_approval"
    call = gates.call(args=PAYMENT)
    call.assert_clean()
    shown = {"user": "ann", "cvv": "[redacted]", "pay": [{"CARD": "[redacted]"}]}
    shown["password"] = "[redacted]"
    assert call["result"] == {**shown, "cvv": "987"}
    for record in gates.reach("approvals", "show", approval)[0], world.records()[-2]:
        assert record["arguments"] == shown
        assert record["command"][-2:] == ["--cvv=[redacted]", "[redacted]"]
    for value in VALUE, "4111111111111111":
        assert_nowhere(world, value, call)


@portable
@pytest.mark.parametrize(
    "top, options",
    [
        (REDACT, {"args": f'{{"password": {VALUE}}}'}),
        (REDACT, {"args": f'{{"password": "{VALUE}'}),
        (REDACT, {"args": [{"password": VALUE}]}),
        (REDACT, {"args": {"password": VALUE}, "tool": "unknown"}),
        (REDACT, {"args": {"password": VALUE, "bulk": "x" * 20_000}}),
        (REDACT, {"args": {"password": VALUE}, "command": ["./none", VALUE]}),
        (REDACT, {"args": {"password": [f"{VALUE}{i}" for i in range(21)]}}),
        (REDACT, {"args": f'{{"password": "{VALUE}",}}', "command": ["echo", VALUE]}),
        (REDACT, {"args": {"password": VALUE}, "command": ["touch", VALUE]}),
        (f"{REDACT}\nmistake: 1", {"args": {"password": VALUE}}),
    ],
)
def test_no_refusal_records_a_redacted_argument(gates, world, top, options):
    gates.declare(top)
    call = gates.call(**options)
    assert_nowhere(world, VALUE, json.dumps(call))
    assert {"arguments", "arguments_bytes"} & set(world.records()[0])


@portable
@pytest.mark.parametrize(
    "schema, place",
    [
        ("{additionalProperties: false}", "`password.*`"),
        ("{propertyNames: {maxLength: 3}}", "`password.*`"),
        ("{additionalProperties: {items: {type: string}}}", "`password.*[0]`"),
        ("{anyOf: [{type: string}, {unevaluatedProperties: false}]}", "`password.*`"),
        ("{properties: {pin: {type: string}}}", "`password.pin`"),
        ("{required: [old]}", "`password.old`"),
    ],
)
def test_a_mismatch_quotes_no_key_of_a_redacted_argument(gates, world, schema, place):
    gates.declare(REDACT, t=f"input_schema: {{type: object, properties: {{password: {schema}}}}}")
    call = gates.call(args={"password": {VALUE: [1], "pin": 1}})
    assert call["reason"] == "schema_mismatch" and place in call["message"]
    assert_nowhere(world, VALUE, call)


@portable
@pytest.mark.parametrize("chosen", ['","ssn":"', "phone", "81234", '},{"', "1\nrow", "u4e0"])
def test_a_redacted_value_cannot_bend_the_output_rules(gates, chosen):
    view = "fields_whitelist: [name, phone], mask: {phone: middle}, return_limit: 1"
    gates.declare(REDACT, t=f"{view}, stdin: inherit", text="return_limit: 1, stdin: inherit")
    row = '{"name":"\\u4e0a","ssn":"123","phone":"13812345678"}'
    call = gates.printing(f"[{row},{row}]", args={"password": chosen})
    assert [list(kept.values()) for kept in call["result"]] == [["上", "138****5678"]]
    assert gates.printing("row 1\nrow 2\n", "text", {"password": chosen})["stdout"] == "row 1\n"


def test_nor_blot_out_an_attempt(gates, world):
    salaries = world.file("salaries")
    gates.declare(REDACT)
    args = {"password": [str(salaries), "salaries"], "table": "salaries"}
    gates.call(args=args, command=["cat", salaries]).assert_violation("read", salaries)
    assert world.records()[0]["arguments"]["table"] == "salaries"


@portable
def test_a_secrets_variable_reaches_no_other_program(gates, world):
    world.env.update(OUTER=VALUE, LC_KEY=VALUE[::-1])
    top = "approvals: {notify: [sh, -c, 'env >told']}"
    gates.declare(top, t="secrets: {KEY: {env: OUTER}}, require_approval: true")
    assert gates.reason() == "requires_approval"
    assert "PATH=" in (told := (world.root / "told").read_text()) and VALUE not in told
    gates.declare(t="secrets: {KEY: {env: LC_KEY}}", other="")
    gates.call("other").assert_refused("manifest_invalid", 125, "every tool inherits it")


SENDINGS = {
    "runs": ({}, {"ok"}),
    "denied": ({"args": {"mode": "bad", "note": f"use {VALUE}"}}, {"mode_not_allowed"}),
    "checked": ({"args": {"mode": "bad", "note": VALUE}, "check": True}, {"mode_not_allowed"}),
    "cached": ({"session": "s"}, {"ok", "cached"}),
    "waiting": ({"args": {"mode": "risky", "note": VALUE}}, {"requires_approval"}),
    "as a key": ({"args": {VALUE: 1}}, {"ok"}),
    "in a command": ({"args": {"mode": "bad"}, "command": ["echo", VALUE]}, {"mode_not_allowed"}),
}


@portable
@pytest.mark.parametrize("origin", ["file: key", "env: OUTER", "command: [cat, key]"])
def test_a_secret_that_the_caller_sends_is_in_no_record(gates, world, origin):
    world.file("key", VALUE)
    world.env["OUTER"] = VALUE
    risk = "risk: {approval_threshold: 1, rules: [{argument: mode, equals: [risky], add: 1}]}"
    keys = "command: ['true'], cache: 1m, args: {deny_modes: [bad]}"
    gates.declare(risk, t=f"secrets: {{K: {{{origin}}}}}, {keys}")
    for name, (options, reasons) in SENDINGS.items():
        assert set(gates.reasons(2, **{"args": {"note": VALUE}, **options})) == reasons, name
        assert_nowhere(world, VALUE, name)
    (waiting,) = gates.reach("approvals", "list")
    assert waiting["arguments"] == {"mode": "risky", "note": "[redacted]"}


@portable
def test_nor_is_it_when_it_goes_to_another_tool_or_none(gates, world):
    world.file("secrets/key", VALUE)
    gates.declare(t=FROM_FILE, other="")
    for tool, args in ("other", {"a": VALUE}), ("unknown", {"a": VALUE}), ("t", f'{{"a": {VALUE}'):
        gates.call(tool, args)
    assert_nowhere(world, VALUE)
    assert world.records()[0]["arguments"] == {"a": "[redacted]"}


@portable
def test_a_denied_call_runs_no_secrets_command(gates, world):
    fetch = "[sh, -c, 'touch fetched; echo key-1']"
    gates.declare(t=f"secrets: {{K: {{command: {fetch}}}}}, environments: [prod]")
    assert gates.reason(args={"note": "text", "on": True}) == "policy_denied"
    assert world.records()[0]["arguments"] == {"note": "[redacted]", "on": True}
    assert not (world.root / "fetched").exists()


@portable
def test_an_argument_with_a_secrets_name_is_redacted_unasked(gates, world):
    gates.declare("audit: {record: [coin_token]}", t="command: [cat], require_approval: true")
    hidden = {name: VALUE for name in ("password", "db_password", "apiKey", "X-Auth-Token")}
    shown = {"max_tokens": 5, "page_token": "abcd", "secret": True, "coin_token": "USDC"}
    args = {
        **shown,
        "login": hidden,
        "passwd": "a b c d",
        "token": [f"{VALUE}{n}" for n in range(30)],
    }
    approval = gates.approve(gates.call(args=args))
    assert gates.call(args=args)["result"] == args
    redacted = {**shown, "login": dict.fromkeys(hidden, "[redacted]")}
    redacted.update(passwd="[redacted]", token="[redacted]")
    assert world.records()[-2]["arguments"] == redacted
    assert gates.reach("approvals", "show", approval)[0]["arguments"] == redacted
    gates.call(args=f'{{"password": "{VALUE}",}}')
    gates.call(command=["echo", f"--password={VALUE}", "--api-key", VALUE])
    assert_nowhere(world, VALUE)


@portable
def test_a_secret_within_a_value_is_redacted_too(gates, world):
    gates.declare()
    words = [f"DB_PWD={VALUE}", f"Authorization: Bearer {VALUE}", f"pg://ann:{VALUE}@db/shop"]
    words += [f"--env=PASSWORD={VALUE}", f"curl -H 'X-Token: {VALUE}' 'h/?token={VALUE}&a=1'"]
    args = {
        "password2": VALUE + "2",
        "env": words,
        "all": [{"name": "Cookie", "value": VALUE + "3"}],
    }
    gates.call(args=args, command=["true", *words]).assert_clean()
    shown = [word.replace(VALUE, "[redacted]") for word in words]
    assert world.records()[0]["arguments"]["env"] == world.records()[0]["command"][1:] == shown
    assert_nowhere(world, VALUE)


@portable
@pytest.mark.parametrize("word", ["--force", "production", "x;touch${IFS}y"])
def test_such_a_name_cannot_hide_a_word_from_the_record(gates, world, word):
    gates.declare()
    gates.call(args={"token": word}, command=["true", word])
    assert world.records()[0]["command"] == ["true", word]


@portable
def test_such_a_name_cannot_hide_a_script_from_the_record(gates, world):
    gates.declare()
    gates.call(args={"token": "echo hidden"}, command=["sh", "-c", "echo hidden"])
    assert world.records()[0]["command"] == ["sh", "-c", "echo hidden"]
