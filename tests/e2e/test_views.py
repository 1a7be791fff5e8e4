"""Whitelists, masks and output schemas: what goes back, and what never does."""

import hashlib
import json
import os
import pty
import random
import socket
import sys

import pytest

from world import PYTHON

portable = pytest.mark.portable
SECRET = "110101199001011234"
LISTED = "fields_whitelist: [id, customer.phone, items.sku]"


def assert_withheld(call, *phrases):
    assert (call["status"], call["reason"], call.exit) == ("violation", "schema_mismatch", 123)
    assert (call["executed"], call["result"], call["stdout"]) == (True, None, "")
    assert SECRET not in json.dumps(call) and "audit" not in call["message"]
    for phrase in phrases:
        assert phrase in call["message"]


@portable
@pytest.mark.parametrize(
    "printed, kept, removed",
    [
        ({"id": 1, "ssn": SECRET}, {"id": 1}, ["ssn"]),
        ([{"id": 1, "a": 1}, {"b": {"id": 2}}], [{"id": 1}, {}], ["a", "b"]),
        ({"customer": {"phone": "1", "x": 2}}, {"customer": {"phone": "1"}}, ["customer.x"]),
        (
            {"items": [[{"sku": 1, "x": 2}], SECRET]},
            {"items": [[{"sku": 1}]]},
            ["items.x", "items"],
        ),
        ({"id": {"any": ["thing"]}}, {"id": {"any": ["thing"]}}, []),
        ({"customer": SECRET, "phone": SECRET}, {}, ["customer", "phone"]),
        ({"customer.phone": "1", "id.x": SECRET}, {"customer.phone": "1"}, ["id.x"]),
        ({"ID": 1, "id2": 1, "id\0": 1}, {}, ["ID", "id2", "*"]),
        ({"": {"id": SECRET}}, {}, ["."]),
        ({SECRET: 1, "ann@example.com": 1, "工资": 1}, {}, ["*", "工资"]),
        ([SECRET, 7, None], [], ["."]),
        (f'"{SECRET}"', None, ["."]),
        ('{"\\u0069d": 1, "x": 2, "x": 3}', {"id": 1}, ["x"]),
        ('\ufeff{\r\n "id": 1,\r\n "x": 2\r\n}\r\n', {"id": 1}, ["x"]),
        ("", None, []),
        (" \n", None, []),
    ],
)
def test_only_listed_paths_go_back(gates, printed, kept, removed):
    gates.declare(t=LISTED)
    call = gates.printing(printed)
    call.assert_clean()
    assert (call["result"], call["stdout"], call["fields_removed"]) == (kept, "", removed)


@portable
def test_kept_values_keep_every_byte(gates, world):
    values = '123456789012345678901234567890,0.10,1E+400,-0,"上海🙂","\\u4e0a\\/\\u0000"'
    gates.declare(t=LISTED)
    done = world.run(world.launcher("cat"), input=f'{{"id": [{values}], "x": 1}}')
    assert (done.stdout, done.stderr) == (f'{{"id":[{values}]}}\n', "")


def random_value(chance, depth=0):
    kind = chance.randrange(4 if depth < 4 else 1)
    if kind == 0:
        return chance.choice([None, True, 0, -1.5e-7, 2**70, "", 'q"\\\n,]}', "界🙂"])
    members = [random_value(chance, depth + 1) for _ in range(chance.randrange(4))]
    return members if kind == 1 else {chance.choice("abc界"): member for member in members}


def pruned(value, paths):
    """A list of what stays of the value: itself, changed, or nothing."""
    if () in paths:
        return [value]
    if isinstance(value, list):
        return [[kept for item in value for kept in pruned(item, paths)]]
    if not isinstance(value, dict):
        return []
    below = {name: {path[1:] for path in paths if path[0] == name} for name in value}
    return [{k: kept for k, v in value.items() if below[k] for kept in pruned(v, below[k])}]


def rows_within(value, is_item):
    """For a value within a row, whose lists are all short."""
    if isinstance(value, dict):
        return sum(rows_within(member, False) for member in value.values())
    items = value if isinstance(value, list) else []
    counts = [rows_within(item, True) for item in items]
    is_page = is_item and any(isinstance(item, dict) for item in items)
    return sum(count or 1 for count in counts) if is_page or any(counts) else 0


@portable
def test_random_rows_are_filtered_as_a_model_says(gates):
    chance = random.Random(6)
    paths = {("a",), ("b", "界"), ("c", "b", "a")}
    gates.declare(t="fields_whitelist: [a, b.界, c.b.a]")
    rows = [random_value(chance) for _ in range(3000)]
    forms = [{}, {"indent": 1}, {"ensure_ascii": False, "separators": (",", ":")}]
    call = gates.printing("\n".join(json.dumps(row, **chance.choice(forms)) for row in rows))
    expected = [kept for row in rows for kept in pruned(row, paths)]
    assert [json.loads(line) for line in call["stdout"].splitlines()] == expected
    assert call["rows"] == sum(rows_within(row, True) or 1 for row in expected)


@portable
@pytest.mark.parametrize(
    "printed, cause",
    [
        (f"id: {SECRET}", "is not JSON"),
        (f'{{"id": 1}}\nwarning: {SECRET}\n', "is not JSON"),
        (f'{{"id": "{SECRET}"', "is not JSON"),
        *[(bad, "is not JSON") for bad in ["[1,]", "[01]", "[NaN]", "{}{}", '"\\ud800"', '"\\u12']],
        (b'{"id": 1}\0', "is not JSON"),
        ('[{"id": 1}, {"id": NaN}]', "is not JSON, at byte 19"),
        (b'{"id": "\xff"}', "is not UTF-8"),
        ('{"id": 1}'.encode("utf-16"), "is not UTF-8"),
        pytest.param("[" * 100_000 + "]" * 100_000, "deeper than the limit of 100", id="deep"),
    ],
)
def test_what_is_not_json_is_withheld(gates, world, printed, cause):
    gates.declare(t=LISTED)
    call = gates.printing(printed)
    assert_withheld(call, cause)
    assert call["rule"] == world.rule_of("fields_whitelist")


@portable
@pytest.mark.parametrize(
    "kind, value, masked",
    [
        ("middle", "13812341234", "138****1234"),
        ("middle", 13812341234, "138****1234"),
        ("middle", SECRET, "110***********1234"),
        ("middle", "一二三四五六七八九十🙂", "一二三****八九十🙂"),
        ("middle", "张三", "**"),
        ("middle", "1234567", "1****67"),
        ("middle", '"\\\n12345\t"\\', '"\\\n****5\t"\\'),
        ("full", "张三🙂", "***"),
        ("full", ["ab", {"x": 123}, None, False], ["**", {"x": "***"}, None, "****"]),
    ],
)
def test_masks_count_characters(gates, kind, value, masked):
    gates.declare(t=f"mask: {{c.phone: {kind}}}")
    rows = [{"c": {"phone": value}, "x": 1}, {"C": [{"Phone": value}]}, {"c.phone.raw": value}]
    expected = [{"c": {"phone": masked}, "x": 1}, {"C": [{"Phone": masked}]}]
    assert gates.printing(rows)["result"] == [*expected, {"c.phone.raw": masked}]


@portable
@pytest.mark.parametrize(
    "mask, printed, masked",
    [
        ("phone", '{"a": [{"b": {"phone": "12"}}], "phones": 1}', 1),
        ("phone", '{"a": {"\\u0050HONE": "12", "b.phone.raw": "12", "iphone": 1}}', 2),
        ("phone", json.dumps({"x" * 1000: {"phone": "12"}, "": {"": {"phone": "12"}}}), 2),
        ("c.phone", '{"data": [{"c": {"phone": "12"}, "phone": 1, "c.x": {"phone": 1}}]}', 1),
        ("téléphone", '{"a": {"TÉLÉPHONE": "12", "te\\u0301le\\u0301phone": "12"}}', 2),
        ("ssn", '{"a": {"ſſn": "12"}}', 1),
    ],
)
def test_a_mask_holds_at_any_depth_and_in_any_spelling(gates, mask, printed, masked):
    gates.declare(t=f"mask: {{{mask}: full}}")
    result = gates.printing(printed)["result"]
    assert result == json.loads(printed.replace('"12"', '"**"'))
    assert json.dumps(result).count("**") == masked


@portable
def test_keys_that_are_data_are_hidden_within_a_masked_field(gates):
    gates.declare(t="mask: {ids: full}")
    result = gates.printing({"ids": {SECRET: 1, "a@b.c": 2, "home": 3}, "2026": 4})["result"]
    assert result == {"ids": {"*1": "*", "*2": "*", "home": "*"}, "2026": 4}


@portable
def test_a_bare_mask_holds_within_a_whitelist(gates):
    gates.declare(t=f"{LISTED}, mask: {{phone: full}}")
    assert gates.printing({"customer": {"phone": "12"}})["result"] == {"customer": {"phone": "**"}}


@portable
def test_a_hash_tells_values_apart_and_cannot_be_looked_up(gates, world):
    gates.declare(t="mask: {p: hash}")
    first, number, other = gates.printing([{"p": "138"}, {"p": 138}, {"p": "139"}])["result"]
    assert first == number == gates.printing({"p": "138"})["result"] != other
    assert len(first["p"]) == 16 and first["p"] not in hashlib.sha256(b"138").hexdigest()
    world.env["REACH_STATE_DIR"] = str(world.root / "other")
    assert gates.printing({"p": "138"})["result"] != first


@portable
def test_a_tool_narrows_its_sources_view_and_the_audit_has_the_rest(gates, world):
    data = """[{source: a, fields_whitelist: [id, c], mask: {c.phone: middle}},
               {source: b, fields_whitelist: [n]}]"""
    narrow = "source: a, fields_whitelist: [c.phone], mask: {c: full}"
    gates.declare(data=data, both="source: [a, b]", t=narrow, free="")
    row = {"id": 1, "n": 2, "c": {"phone": "13812341234", "x": 3}}
    assert gates.printing(row, "free")["result"] == row
    assert gates.printing(row, "both")["result"] == {**row, "c": {"phone": "138****1234", "x": 3}}
    call = gates.printing([row, row])
    text = '[{"c":{"phone":"***********"}},{"c":{"phone":"***********"}}]\n'
    assert call["result"] == json.loads(text)
    (record,) = gates.reach("audit", "show", call["reach_id"])
    assert (record["sources"], record["rows"], record["bytes"]) == (["a"], 2, len(text))
    assert (record["fields_returned"], record["fields_removed"]) == (
        ["c.phone"],
        ["id", "n", "c.x"],
    )
    assert record["output_sha256"] == hashlib.sha256(text.encode()).hexdigest()
    assert "13812341234" not in world.journal.read_text()


@portable
def test_where_no_tool_names_a_source_its_view_holds_for_read_tools(gates):
    writer = "permission_level: write, require_approval: false"
    gates.declare(data="[{source: a, fields_whitelist: [id]}]", t="", writer=writer)
    assert gates.printing({"id": 1, "x": 2})["result"] == {"id": 1}
    assert gates.printing("done", "writer")["stdout"] == "done"


@portable
@pytest.mark.parametrize(
    "source, tool, phrase",
    [
        ("fields_whitelist: [id]", "source: b", "no tool names the data source a"),
        ("fields_whitelist: [c.phone]", "source: a, fields_whitelist: [c]", "can only narrow"),
        ("fields_whitelist: [phone], mask: {phnoe: full}", "source: a", "did you mean `phone`?"),
        ("", "mask: {phone: midle}", "did you mean `middle`?"),
        ("", "mask: [phone]", "takes names and values"),
        ("", "mask: {'items[].sku': full}", "is not one field's path"),
        ("", "fields_whitelist: 'a, b'", "is not one field's path"),
        ("", "max_response_payload: 1G", "at most 512M"),
        ("", "side_effect: true, cache: 1s", "only for a tool without a side effect"),
        ("", "side_effect: true, retry: {times: 1, on_exit: 1}", "without a side effect"),
        ("", "stdin: inherit, cache: 1s", "can be read only once"),
        ("", "retry: {times: 1}", "has no status under `on_exit`"),
        ("", "retry: {times: 1, on_exit: [0]}", "use 1 to 255"),
        ("", "idempotency_ttl: 1h", "`idempotency_key`"),
        ("", "secrets: {K: {file: a, env: B}}", "needs one origin"),
        ("", "secrets: {K: {file: $CWD/k}}", "differs from call to call"),
        ("", "secrets: {K: {env: V}}, sandbox: {pass_env: [V]}", "is a secret on line"),
    ],
)
def test_a_rule_that_would_not_hold_is_an_error(gates, source, tool, phrase):
    gates.declare(data=f"[{{source: b}}, {{source: a, {source}}}]", t=tool)
    assert phrase in gates.problems() and gates.reason() == "manifest_invalid"


@portable
def test_check_warns_of_a_tool_that_reads_round_a_view(gates, world):
    world.file("data/people")
    data = "[{source: a, paths: [data/people], fields_whitelist: [id]}]"
    guarded = "sandbox: {read: [data], deny: [data/people]}"
    gates.declare(data=data, t="source: a", wide="sandbox: {read: [data/people]}", guarded=guarded)
    assert "wide can read the data source a" in gates.problems()
    assert "guarded" not in gates.problems()


ROWS = """output_schema: {type: array, items: {type: object, required: [id],
      properties: {id: {type: integer}, x: {}}, additionalProperties: {type: string}}}"""


@portable
@pytest.mark.parametrize(
    "printed, phrase",
    [
        ([{"id": 1}, {"id": SECRET}], '`[1].id` in the output must be of type "integer"'),
        ([{"x": SECRET}], "`[0].id` in the output is required"),
        ([{"id": 1, SECRET: 1}], '`[0].*` in the output must be of type "string"'),
        ({"id": SECRET}, 'the output must be of type "array"'),
        ('[]\n[{"id": 1}]\n{}\n', "row 3 of the output must be"),
        (f'[{{"id": "{SECRET}", "id": 1}}]', "no key twice"),
        (SECRET + "x", "is not JSON"),
    ],
)
def test_output_that_fails_its_schema_is_withheld(gates, printed, phrase):
    gates.declare(t=ROWS)
    assert_withheld(gates.printing(printed), phrase)


@portable
def test_the_schema_is_checked_before_fields_are_removed(gates):
    gates.declare(t=f"{ROWS}, fields_whitelist: [x]", few="output_schema: {maxItems: 1}")
    assert gates.printing([{"id": 2**70, "x": 1}])["result"] == [{"x": 1}]
    gates.printing("").assert_clean("")
    gates.printing([1], "few").assert_clean("[1]")
    assert_withheld(gates.printing([1, 2], "few"), "at most 1 item")
    assert_withheld(gates.printing([[]] * 600_000, "few"), "limit of 1,000,000 values")
    failed = gates.printing([1, 2], "few", then="echo why >&2; exit 3")
    assert (failed.exit, failed["result"], failed["stderr"]) == (3, None, "why\n")


@pytest.mark.parametrize("flags", [[], ["--json"]])
@pytest.mark.parametrize(
    "script, status",
    [
        ('echo {}; echo "$1" >&2', 0),
        ('echo "{\\"id\\": \\"$1\\"}"; exit 3', 3),
        ('echo "{\\"id\\": \\"$1\\"}"; kill -9 $$', 137),
        ('echo "{\\"id\\": \\"$1\\"}"; : >"$1"', 123),
        ('cp /bin/cat "$TMPDIR/$1"; "$TMPDIR/$1" ../reach_manifest.yaml; ls', 123),
    ],
)
def test_a_tool_under_a_view_has_no_other_way_out(gates, world, flags, script, status):
    gates.declare(t=f"{LISTED}, sandbox: {{exec: [$SCRATCH]}}")
    done = world.run(world.launcher("sh", "-c", script, "sh", SECRET, flags=flags))
    assert done.returncode == status and SECRET not in done.stdout + done.stderr
    assert (
        SECRET in json.dumps(world.records()[-1]) and "audit show" not in done.stdout + done.stderr
    )


@pytest.mark.parametrize("on_violation, status", [("fail", 123), ("warn", 0)])
def test_its_caller_gets_the_kind_and_count_of_violations(gates, world, on_violation, status):
    gates.declare(t=f"{LISTED}, on_violation: {on_violation}")
    call = gates.printing({"id": 1}, then=f"touch a{SECRET} b{SECRET}; true")
    assert (call.exit, call.events()) == (status, [("write", None)])
    assert call["violations"][0]["count"] == 2 and SECRET not in json.dumps(call)
    assert call["result"] == (None if status else {"id": 1})
    targets = [event["target"] for event in world.records()[-1]["violations"]]
    assert targets == [f"{world.cwd}/{letter}{SECRET}" for letter in "ab"]


def test_it_cannot_print_through_its_input(gates, world):
    gates.declare(t=LISTED)
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(b'{"id": 1}')
        ours.shutdown(socket.SHUT_WR)
        done = world.run(world.launcher("sh", "-c", "cat; (echo leak >&0); true"), stdin=theirs)
        theirs.close()
        assert (done.stdout, ours.recv(99)) == ('{"id":1}\n', b"")


TO_TERMINAL = """
import os, sys
for path in "/dev/tty", "/dev/stdin", sys.argv[1], None:
    try:
        os.write(os.open(path, os.O_WRONLY) if path else 0, b"leak")
    except OSError:
        pass
"""


@pytest.mark.hosts
@pytest.mark.parametrize("keys, leaks", [("", True), (LISTED, False)])
def test_it_cannot_print_to_the_terminal(gates, world, keys, leaks):
    gates.declare(t=keys)
    master, terminal = pty.openpty()
    argv = world.launcher(PYTHON, "-c", TO_TERMINAL, os.ttyname(terminal), flags=["--json"])
    take = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    world.run([sys.executable, "-c", take, *argv], stdin=terminal)
    os.write(terminal, b"the end")
    seen = b""
    while not seen.endswith(b"the end"):
        seen += os.read(master, 65536)
    os.close(master), os.close(terminal)
    assert b'"executed":true' in seen and (b"leak" in seen) == leaks


@pytest.mark.portable
@pytest.mark.parametrize(
    "shape",
    [
        lambda phone: {"columns": ["id", "Phone"], "rows": [[1, phone], [2, phone]], "n": [1, 2]},
        lambda phone: {"meta": [{"name": "phone"}, {"name": "id"}], "data": [[phone, 1]]},
        lambda phone: [["id", "phone"], ["phone", phone]],
        lambda phone: {
            "cols": ["via", "phone", "x"],
            "rows": [[["phone", "a"], phone], [0, phone]],
        },
        lambda phone: {"fields": [{"type": {}, "name": "phone"}], "rows": [[phone]]},
        lambda phone: [{"channels": ["a", "phone"]}, {"route": [[1.5, 2.5]], "phone": phone}],
        lambda phone: [{"columns": [name], "rows": [[v]]} for name, v in [("phone", phone), "ab"]],
        lambda phone: {"body": json.dumps({"phone": phone}, separators=",:"), "s": '{"a": 1}'},
    ],
)
def test_a_mask_finds_its_field_in_a_table_and_in_a_string(gates, shape):
    gates.declare(t="mask: {phone: middle}")
    assert gates.printing(shape("13812341234"))["result"] == shape("138****1234")
