"""The gates that need no state: argument values, operations, and who may call."""

import pytest

pytestmark = pytest.mark.portable

AGENTS = """
agents:
  - name: sales
    roles: [cs, lead]
    allow:
      - toolgroup: orders
      - tool: refund
        when: {environments: [staging], roles: [lead], fields: [id, amount]}
    deny:
      - {tool: export}
      - {tool: t, when: {environments: [prod], fields: [all]}}
  - name: idle
"""


@pytest.mark.parametrize(
    "args",
    [
        {"table": "orders"},
        {"tables": ["orders", "订单"]},
        {"table": ["orders"], "tables": "orders"},
        {"table": 7.0},
    ],
)
def test_an_allowed_value(gates, args):
    gates.declare(t="args: {allow_tables: [orders, 订单, 7]}")
    gates.call(args=args).assert_clean()


@pytest.mark.parametrize(
    "args, place",
    [
        *[({"table": v}, "table") for v in ["orders_archive", "order", "Orders", "orders ", ""]],
        *[({"table": v}, "table") for v in ["orders\0hr", "orders\n", {"orders": 1}, None, []]],
        ({"tables": ["orders", "hr"]}, "tables[1]"),
        ({"tables": [["orders"]]}, "tables[0]"),
        ({"table": "orders", "tables": ["hr"]}, "tables[0]"),
        ({"table": "orders", "TABLE": "hr"}, "TABLE"),
        ({"Table": "orders"}, "table"),
        ({}, "table"),
    ],
)
def test_a_value_that_is_not_allowed(gates, args, place):
    gates.declare(t="args: {allow_tables: [orders]}")
    call = gates.call(args=args)
    gates.assert_denied(call, "table_not_allowed", "allow_tables", f"`{place}`", "one of: orders")


def test_a_denied_value_beats_an_allowed_one(gates):
    gates.declare(t="args: {allow_tables_regex: '.*',\n deny_tables: [hr]}")
    for table in "hr", "HR", ["orders", "hr"]:
        gates.assert_denied(gates.call(args={"table": table}), "table_not_allowed", "deny_tables")
    assert gates.reason(args={"table": "hr_public"}) == "ok"
    gates.declare(t="args: {deny_users: [hr]}")
    assert gates.reason() == "ok"


def test_a_pattern_takes_the_whole_value_and_its_line_ends(gates):
    gates.declare(
        t=r"""args: {allow_recipients_regex: ['.*@a\.test', 'x|xy'],
        deny_notes_regex: '.*secret.*'}"""
    )
    for good in "b@a.test", "xy":
        assert gates.reason(args={"recipient": good}) == "ok"
    for bad in "b@a.test.evil", "b@a.test\n", "e@evil\nb@a.test", "e@evil\rb@a.test", "xyz":
        assert gates.reason(args={"recipient": bad}) == "recipient_not_allowed", bad
    assert gates.reason(args={"recipient": "x", "note": "a\nSecret\n"}) == "note_not_allowed"


def test_yes_and_no_are_booleans(gates):
    gates.declare(t="args: {deny_forces: [yes]}")
    assert gates.reason(args={"force": True}) == "force_not_allowed"
    assert gates.reason(args={"force": False}) == "ok"


def test_a_pattern_past_the_match_limit_refuses(gates):
    gates.declare(t="args: {deny_notes_regex: '(a+)+'}")
    call = gates.call(args={"note": "a" * 60 + "b"})
    call.assert_refused("note_not_allowed", 126, "match limit")


@pytest.mark.parametrize(
    "plural, singular",
    [("queries", "query"), ("addresses", "address"), ("statuses", "status"), ("ids", "id")]
    + [("databases", "database"), ("branches", "branch"), ("status", "status")],
)
def test_english_plurals(gates, plural, singular):
    gates.declare(t=f"args: {{deny_{plural}: [x]}}")
    for name in singular, plural:
        assert gates.reason(args={name: "x"}) == f"{singular}_not_allowed"


def test_a_key_twice_is_refused(gates):
    gates.declare(t="args: {allow_tables: [orders]}")
    call = gates.call(args='{"table": "hr", "t\\u0061ble": "orders"}')
    call.assert_refused("usage", 125, "give each argument once")


def test_an_operation_above_the_level(gates):
    gates.declare(t="permission_level: write, require_approval: false", r="")
    for operation in "read", "write", "delete":
        assert gates.reason(args={"operation": operation}) == "ok"
    call = gates.call(args={"operation": "ADMIN"})
    gates.assert_denied(call, "operation_mismatch", "permission_level")
    assert gates.reason("r", {"operation": ["read", "write"]}) == "operation_mismatch"


def test_environments(gates):
    gates.declare(t="environments: [prod, staging]")
    assert gates.reason(environment="staging") == "ok"
    for claim in {"environment": "dev"}, {}:
        gates.assert_denied(gates.call(**claim), "policy_denied", "environments", "prod, staging")


LEAD = {"agent": "sales", "role": "lead", "environment": "staging"}


@pytest.mark.parametrize(
    "tool, args, claims, deciding",
    [
        ("t", {}, {"agent": "sales"}, None),
        ("t", {}, {}, "agents:"),
        ("t", {}, {"agent": "stranger"}, "agents:"),
        ("t", {}, {"agent": "idle"}, "name: idle"),
        ("t", {}, {**LEAD, "role": "boss"}, "roles: [cs"),
        ("other", {}, LEAD, "allow:"),
        ("export", {}, LEAD, "{tool: export}"),
        ("refund", {"id": 1}, LEAD, None),
        ("refund", {"id": 1, "to": 1}, LEAD, "- tool: refund"),
        ("refund", {}, {**LEAD, "role": "cs"}, "- tool: refund"),
        ("refund", {}, {**LEAD, "environment": "prod"}, "- tool: refund"),
        ("refund", {}, {"agent": "sales"}, "- tool: refund"),
        ("t", {"all": 1}, LEAD, None),
        ("t", {"all": 1}, {**LEAD, "environment": "prod"}, "fields: [all]"),
        ("t", {"ALL": 1}, {"agent": "sales"}, "fields: [all]"),
    ],
)
def test_who_may_call(gates, tool, args, claims, deciding):
    gates.declare(AGENTS, t="group: orders", export="group: [orders]", refund="", other="")
    call = gates.call(tool, args, **claims)
    if deciding:
        gates.assert_denied(call, "policy_denied", deciding)
    else:
        call.assert_clean()


@pytest.mark.parametrize("agents", ["agents: []", "agents:"])
def test_no_agent_listed_is_no_agent_allowed(gates, agents):
    gates.declare(agents)
    assert gates.reason(agent="a") == "policy_denied"


def test_an_agent_is_told_only_of_its_own_tools(gates):
    gates.declare(AGENTS, t="group: orders", export="group: [orders]", refund="")
    call = gates.call("exprot", **LEAD)
    gates.assert_denied(call, "tool_not_registered", "tools:")
    assert call["available_tools"] == ["t", "refund"] and "`export`" not in call["message"]


def test_a_refusal_is_advised_and_recorded(gates, world):
    gates.declare(t="args: {allow_tables: [a]}, fallback_action: Ask support.")
    names = {"user": "u", "agent": "a", "session": "s", "request_id": "r", "chain_id": "c"}
    call = gates.call(args={"table": "b"}, **names)
    expected = {"reason": "table_not_allowed", "fallback_action": "Ask support."}
    assert call.items() >= expected.items()
    recorded = {**names, **expected, "rule": call["rule"], "uid": world.host.uid, "gate": "values"}
    assert world.records()[-1].items() >= recorded.items()
    assert len(gates.reach("audit", "list", reason="table_not_allowed")) == 1
    assert "Ask support." in world.run(world.launcher()).stderr
    assert "fallback_action" not in gates.call(args={"table": "a"})


def test_an_action_adds_rules_or_declares_a_write_tool(gates):
    actions = """[{action: t, rate_limit: 2/day, require_approval: false},
      {action: r, require_approval: true}, {action: w, require_approval: false},
      {action: fresh, command: ['true']}]"""
    gates.declare(actions=actions, t="rate_limit: 3/day", r="", w="side_effect: true")
    assert gates.reasons(3) == ["ok", "ok", "rate_limited"]
    assert [gates.reason(tool) for tool in ["r", "w", "fresh"]] == ["requires_approval"] * 3
    assert gates.reach("explain", "fresh")[0]["permission_level"] == "write"


RISKY = "risk: {approval_threshold: 1, rules: [{%s, add: 1}]}"
DENYING = "agents: [{name: a, roles: lead, deny: [{tool: t, when: {%s}}]}]"
DECLARING = "environments: prod, input_schema: {properties: {amount: {}}}"


@pytest.mark.parametrize(
    "top, tool, phrase",
    [
        ("", "args: {allow_table: [a]}", "allow_Xs"),
        ("", "args: [--flag]", "`command`"),
        ("", "args: {deny_tables: [a，b]}", "full-width comma"),
        ("", "args: {deny_tables_regex: '['}", "not a pattern"),
        ("", "args: {deny_tables: hr pay}", "would be one value"),
        ("", "args: {deny_tables: -hr\n -pay}", "would be one value"),
        ("x-a: &a hr.*, pay.*", "args: {deny_tables_regex: *a}", "would be one value"),
        ("x-a: &a b, c\n" + RISKY % "argument: a, equals: *a", "", "would be one value"),
        (RISKY % "argument: order.amount, above: 1", "", "no path"),
        (DENYING % "environments: ", "", "would deny nothing"),
        (DENYING % "fields: []", "", "would deny nothing"),
        (DENYING % "roles: laed", "", "`lead`?"),
        ("", "rate_limit: 10/fortnight", "10/minute"),
        ("", "rate_limit: 0/minute", "10/minute"),
        ("", "cost: -1", "a cost"),
        ("", "environments: 'prod, staging'", "write a list"),
        ("agents: [{name: a, allow: [{tool: tt}]}]", "", "no tool `tt`"),
        ("agents: [{name: a, deny: [{toolgroup: order}]}]", "group: orders", "`orders`?"),
        ("agents: [{name: a, allow: [{when: {roles: [x]}}]}]", "", "`tool` or `toolgroup`"),
        ("agents: [{name: a, roles: [], allow: [{tool: t, when: {roles: x}}]}]", "", "no role"),
        ("agents: [{name: a, deny: [{tool: t, quota: {per_day: 1}}]}]", "", "`allow` rule"),
        ("agents: [{name: a}, {name: a}]", "", "duplicate agent"),
        ("agents: {name: a}", "", "takes a list"),
        ("stages: [{name: a, requires: [x]}]", "", "no tool `x`"),
        ("stages: [{name: a, info_access: {sources: [x]}}]", "", "no data source"),
        ("stages: [{requires: [t]}]", "", "has no name"),
        ("extensions: {auto_approve: [t]}", "side_effect: true", "only a person"),
        ("risk: {rules: [{environment: prod, add: 1}]}", "", "approval_threshold"),
        ("risk: {approval_threshold: 1, rules: [{argument: a, add: 1}]}", "", "`above`"),
        ("approvals: {expire: 60}", "", "with its unit"),
        ("approvals: {notify: ./tell me}", "", "write a list"),
        ("audit: {refused_reads: never}", "", "use one of true, false"),
        ("selection: {pin: [x]}", "", "no tool `x`"),
        ("stages: [{name: a, info_access: {max_context_ratio: 0.5}}]", "", "is a share of"),
        ("sequence_rules: [{then: mask}]", "", "has no `distinct_sensitive_tools`"),
        ("audit: {redact: [card.number]}", "", "give the last name alone"),
    ],
)
def test_a_rule_that_would_not_hold_is_an_error(gates, top, tool, phrase):
    gates.declare(top, t=tool)
    gates.call().assert_refused("manifest_invalid", 125, phrase)


@pytest.mark.parametrize(
    "top, tool, phrase",
    [
        ("", "args: {deny_tabels: [a]}, input_schema: {properties: {table: {}}}", "has neither"),
        ("", "args: {deny_tables: [hr_*]}", "no wildcard"),
        ("", "args: {deny_tables_regex: [hr_*]}", "whole value"),
        ("", "args: {deny_tables_regex: ^hr_}", "whole value"),
        ("", "args: {deny_tables: }", "lists nothing"),
        ("", "lock: ", "lists nothing"),
        ("", "permission_level: admin, require_approval: false", "always needs approval"),
        ("", "risk: 5", "approval_threshold"),
        (RISKY % "argument: amuont, above: 1", DECLARING, "`amount`?"),
        (RISKY % "environment: live", DECLARING, "no tool declares the environment"),
        (DENYING % "environments: prdo", DECLARING, "`prod`?"),
        (DENYING % "fields: total", DECLARING, "no tool declares the argument"),
        ("session_quota: {cost: 5}", "", "never reached"),
    ],
)
def test_a_doubtful_rule_gets_a_warning(gates, top, tool, phrase):
    gates.declare(top, t=tool)
    assert phrase in gates.reach("check")[0]["warnings"][0]["message"]


def test_a_sound_rule_gets_none(gates):
    rules = DENYING % "environments: prod, fields: amount" + "\n"
    values = "args: {deny_amounts_regex: ['^a$', 'a.*', 'a{1,2}'], allow_amounts: [a b, -1]}"
    gates.declare(rules + RISKY % "argument: amount, equals: -1", t=f"{DECLARING}, {values}")
    assert gates.reach("check")[0]["warnings"] == []


def test_a_misspelt_action_gets_a_warning(gates):
    gates.declare(actions="[{action: refnud, rate_limit: 1/day}]", refund="")
    assert "`refund`?" in gates.reach("check")[0]["warnings"][0]["message"]
