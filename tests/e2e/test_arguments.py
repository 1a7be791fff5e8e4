"""From the arguments that a caller sends to those that the rules judge and the tool gets."""

import json

import pytest

pytestmark = pytest.mark.portable
ECHO = "command: [cat]"


def schema(**properties):
    return f"input_schema: {json.dumps({'type': 'object', 'properties': properties})}"


@pytest.mark.parametrize("path", [{"type": "string"}, {"type": ["string", "null"]}, {}])
def test_a_default_fills_the_place_of_what_is_absent_or_null(gates, path):
    gates.declare(
        t=f"command: [echo, clean, '{{path}}'], {schema(path={**path, 'default': 'out'})}"
    )
    for args in None, {}, {"path": None}:
        assert gates.call(args=args).out == "clean out"
    assert gates.call(args={"path": "src"}).out == "clean src"


def test_the_rules_judge_a_default_and_the_record_has_it(gates, world):
    risk = "risk: {approval_threshold: 50, rules: [{argument: amount, above: 100, add: 50}]}"
    properties = schema(amount={"type": "number", "default": 500}, mode={"default": "purge"})
    gates.declare(risk, t=f"{properties}, args: {{deny_modes: [purge]}}")
    assert gates.reason(args={"amount": 5}) == "mode_not_allowed"
    assert gates.reason(args={"mode": "keep"}) == "requires_approval"
    assert world.records()[-1]["arguments"] == {"mode": "keep", "amount": 500}
    assert gates.reason(args={"mode": "keep", "amount": 5}) == "ok"


def test_a_default_is_not_an_argument_that_the_agent_passes(gates):
    rules = "allow: [{tool: t, when: {fields: [id]}}], deny: [{tool: t, when: {fields: [force]}}]"
    force = {"type": "boolean", "default": False}
    gates.declare(f"agents: [{{name: a, {rules}}}]", t=schema(id={}, force=force))
    assert gates.reason(args={"id": 1, "force": None}, agent="a") == "ok"
    assert gates.reason(args={"id": 1, "force": False}, agent="a") == "policy_denied"


NESTED = """input_schema: {required: [id], additionalProperties: false,
        $defs: {line: {type: object, properties: {n: {type: integer, default: 1}, x: {}}}},
        properties: {id: {type: string, default: a}, limit: {type: [integer, 'null'], default: 9},
          note: {type: string}, lines: {type: array, items: {$ref: '#/$defs/line'}},
          last: {anyOf: [{$ref: '#/$defs/line'}, {type: 'null'}]}}}"""


def test_strict_modes_nulls_for_another_form_are_absent(gates):
    form = "{properties: {X: {type: string}}, required: [X], additionalProperties: false}"
    forms = ", ".join(form.replace("X", name) for name in "ab")
    gates.declare(t=f"{ECHO}, input_schema: {{oneOf: [{forms}]}}")
    assert gates.call(args={"a": None, "b": "x"})["result"] == {"b": "x"}
    assert gates.reason(args={"a": None, "b": None}) == "schema_mismatch"


def test_strict_modes_nulls_are_absent_at_any_depth_and_no_digit_is_lost(gates):
    gates.declare(t=f"{ECHO}, {NESTED}")
    sent = """{"id": "\\"-1", "note": null, "limit": null, "last": {"n": null, "x": 1.10},
               "lines": [{"n": null, "x": 0.12345678901234567890123}, {"n": 2, "x": null}]}"""
    done = gates.world.run(gates.world.launcher(flags=["--args", sent]))
    assert done.stdout == (
        '{"id":"\\"-1","limit":null,"last":{"x":1.10,"n":1},'
        '"lines":[{"x":0.12345678901234567890123,"n":1},{"n":2,"x":null}]}'
    )
    for args in {}, {"id": None}, {"id": "a", "other": None}:
        assert gates.reason(args=args) == "schema_mismatch"


def test_a_long_number_fills_its_place_and_binds_its_approval_digit_for_digit(gates):
    gates.declare(t=f"command: [echo, 'n={{n}}'], require_approval: true, {schema(n={})}")
    long = '{"n": 0.12345678901234567890123}'
    gates.approve(gates.call(args=long))
    assert gates.reason(args=long.replace("3}", "4}")) == "requires_approval"
    assert gates.call(args=long).out == "n=0.12345678901234567890123"


@pytest.mark.parametrize(
    "element", ["{ordr_id}", "--id={orderId}", "{ order_id }", "./{number}.csv", "echo {order_ID}"]
)
def test_a_mistyped_place_is_an_error(gates, element):
    gates.declare(t=f"command: [echo, '{element}'], {schema(order_id={})}")
    gates.call().assert_refused("manifest_invalid", 125, "as text", "write `{order_id}`")


def test_so_is_a_place_with_no_schema_once_a_call_fills_it(gates):
    gates.declare(t="command: [echo, '{name}']")
    assert "reaches the tool as text" in gates.problems()
    gates.call(args={"name": "Ada"}).assert_refused("manifest_invalid", 125, "declare it")


@pytest.mark.parametrize(
    "command",
    [
        ["awk", "{print}", "{file}"],
        ["jq", "{name}", "{file}"],
        ["find", "{file}", "-exec", "ls", "{}", ";"],
        ["curl", "-w", "%{http_code}", "{file}"],
        ["sh", "-c", 'echo "${HOME}" {a,b}; { cat "$0"; }', "{file}"],
        ["git", "log", "@{u}", "--", "{file}"],
        ["grep", "-P", "\\p{L}{2}", "{file}"],
        ["docker", "--format", "{{range .}}{{end}}", "{file}"],
        ["gh", "api", "repos/{owner}/{repo}/contents/{file}"],
        ["python3", "-c", 'x = 1; print(f"{x}")'],
    ],
)
def test_other_braces_are_text(gates, world, command):
    gates.declare(t=f"command: {json.dumps(command)}, {schema(file={})}")
    assert "as text" not in gates.problems()


def test_standard_input_has_the_arguments_only_if_a_place_has_not_taken_them(gates):
    shell = f"command: [sh, -c, '{{script}}'], {schema(script={}, data={})}"
    gates.declare(t=shell, cached=f"{shell}, cache: 1m", asks=f"{shell}, stdin: args")
    script = {"script": "cat"}
    assert gates.call(args=script).out == gates.call("cached", args=script).out == ""
    assert gates.call("asks", args=script)["result"] == script
    assert gates.call(args={**script, "data": 1})["result"] == {**script, "data": 1}


def test_no_value_becomes_an_option(gates):
    n = schema(n={})
    gates.declare(
        t=f"command: [echo, '{{n}}'], {n}",
        joined=f"command: [echo, '{{n}}-x'], {n}",
        later=f"command: [echo, '--n={{n}}', --, '{{n}}'], {n}",
    )
    for tool, value in ("t", -9), ("t", -0.5), ("t", [1, -2]), ("joined", ""):
        gates.call(tool, args={"n": value}).assert_refused("schema_mismatch", 126, "an option")
    assert gates.call("later", args={"n": -9}).out == "--n=-9 -- -9"


@pytest.mark.parametrize("depth", [65, 5000])
def test_deep_arguments_are_called_deep(gates, depth):
    gates.declare()
    call = gates.call(args='{"a":' * depth + "1" + "}" * depth)
    call.assert_refused("usage", 125, "deeper than the limit of 64")


@pytest.mark.parametrize("key", ["TASK_ID", "taſk_id", "tasK_id", "taskId", "task-ıd ", "ｔask_id"])
def test_a_rule_holds_for_each_spelling_of_its_argument(gates, world, key):
    top = """
    risk: {approval_threshold: 1, rules: [{argument: task_id, equals: [risky], add: 1}]}
    agents: [{name: a, allow: [{tool: [t, denied, locked, typed]}],
              deny: [{tool: denied, when: {fields: [task_id]}}]}]
    audit: {redact: [task_id]}
    """
    tools = {"denied": "", "locked": "lock: task_id", "typed": schema(task_id={"maxLength": 1})}
    gates.declare(top, t="args: {deny_task_ids: [forbidden]}", **tools)
    for tool, args, reason in [
        ("t", {key: "harmless"}, "ok"),
        ("t", {key: "forbidden"}, "task_id_not_allowed"),
        ("t", {"task_id": "x", "options": [{key: "forbidden"}]}, "task_id_not_allowed"),
        ("t", {key: "risky"}, "requires_approval"),
        ("t", {"options": {key: "risky"}}, "requires_approval"),
        ("denied", {key: "harmless"}, "policy_denied"),
        ("locked", {"task_id": "1", key: "harmless"}, "schema_mismatch"),
        ("typed", {"task_id": "1", key: "harmless"}, "schema_mismatch"),
    ]:
        assert gates.reason(tool, args, agent="a") == reason, (tool, args)
    assert "harmless" not in world.journal.read_text()


def test_a_denied_value_is_denied_in_each_spelling_and_under_another_name(gates):
    rules = "args: {deny_ids: [7, boss], deny_hosts_regex: ['.*\\.internal']}"
    gates.declare(t=rules, typed=f"{rules}, {schema(id={}, host={}, note={})}")
    for value in "07", "+7", "7.0", " 7", "BOſS\n", "bo\u200bss", "ｂoss":
        assert gates.reason(args={"id": value}) == "id_not_allowed", value
    assert gates.reason(args={"host": "db.internal "}) == "host_not_allowed"
    assert gates.reason(args={"url": "db.internal"}) == "host_not_allowed"
    assert gates.reason("typed", args={"user": "boss"}) == "id_not_allowed"
    for tool, args in ("t", {}), ("t", {"id": 70, "count": 7}), ("typed", {"note": "boss"}):
        assert gates.reason(tool, args) == "ok", args


@pytest.mark.parametrize("rule", ["deny_tables: [pay]", "deny_tables_regex: ['pa.']"])
def test_a_denied_table_is_denied_however_a_database_takes_it(gates, rule):
    gates.declare(t=f"args: {{{rule}}}")
    for table in "pay ", "public.pay", '"Pay"', "[db].[pay]", "`pay`", "a, pay p", 'U&"p\\0061y"':
        assert gates.reason(args={"table": table}) == "table_not_allowed", table
    assert gates.reason(args={"table": "orders", "join_table": "pay"}) == "table_not_allowed"
    for table in "payments", "pay_days", "public.orders", "Order Details":
        args = {"table": table, "query": "how to pay; select one", "limit": 5}
        assert gates.reason(args=args) == "ok", table


def test_a_qualified_table_is_not_that_of_another_schema(gates):
    gates.declare(t="args: {deny_tables: [hr.pay]}")
    reasons = [gates.reason(args={"table": name}) for name in ("pay", "db.hr.pay", "shop.pay")]
    assert reasons == ["table_not_allowed", "table_not_allowed", "ok"]


@pytest.mark.parametrize("rule", ["deny_tables: [pay]", "allow_tables: [orders]"])
@pytest.mark.parametrize(
    "call",
    [
        {"args": {}},
        {"args": {"from": "somewhere"}},
        {"args": {"query": "select * from pay"}},
        {"args": {"table": "orders", "stmt": "vacuum"}},
        {"args": {"table": "orders", "q": ["/* x */ SELECT *\nFROM pay"]}},
        {"args": {"table": "orders", "where": "id in (select id from pay)"}},
        {"args": {"table": "orders", "join": {"to_table": "pay"}}},
        *[
            {"args": {"table": "orders", "q": sql}}
            for sql in [
                "explain select 1 from pay",
                "table pay;",
                "select * from a x, pay",
                "with the as (values(1)) table pay",
                "id in (table pay)",
                "truncate pay;",
                "copy pay to stdout",
                "1 except select 1 from pay",
                "join pay p on p.id=id",
            ]
        ],
        {"args": {"table": "orders"}, "command": ["echo", "delete from pay"]},
    ],
)
def test_a_table_rule_refuses_what_it_cannot_judge(gates, rule, call):
    gates.declare(t=f"args: {{{rule}}}")
    gates.call(**call).assert_refused("table_not_allowed", 126)


def test_an_optional_table_may_be_left_out_and_long_prose_is_no_sql(gates):
    gates.declare(t=f"args: {{deny_tables: [pay]}}, {schema(table={}, limit={}, body={})}")
    assert gates.reason(args={"limit": 5}) == "ok"
    for body in "Select one from the list", "Join us on Friday", "table lamp", "a (table leg)":
        assert gates.reason(args={"table": "orders", "body": body}) == "ok", body
    prose = "Please (do) select a colour; we ship it. " * 20_000
    path = gates.world.file("args", json.dumps({"table": "orders", "body": prose}))
    assert gates.reason(args=f"@{path}") == "ok"


def test_a_denied_field_is_denied_at_any_depth(gates):
    rules = "allow: [{tool: t}], deny: [{tool: t, when: {fields: [force]}}]"
    gates.declare(f"agents: [{{name: a, {rules}}}]")
    assert gates.reason(args={"steps": [{"name": "force"}]}, agent="a") == "ok"
    assert gates.reason(args={"steps": [{"Force": True}]}, agent="a") == "policy_denied"


def test_an_idempotency_key_has_no_default(gates):
    gates.declare(t=f"idempotency_key: id, {schema(id={'default': 1})}")
    gates.call(args={}).assert_refused("manifest_invalid", 125, "has a `default`")
