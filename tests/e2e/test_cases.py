"""reach test"""

import codecs

import pytest

from gates import MARKING

pytestmark = pytest.mark.portable

TOP = """
agent: {max_tool_calls_per_task: 3, max_denials_in_a_row: 2}
stages: [{name: look, permission_level: read}, {name: act}]
"""
CASES = """\
- {name: 订单, tool: t, args: {table: a}, expect: ok}
- {tool: t, args: {table: b}, expect: table_not_allowed}
- {tool: t, args: '{"table": "a", "table": "a"}', expect: usage}
- {tool: t, args: {table: "-a"}, expect: schema_mismatch}
- {tool: w, expect: denied}
- {tool: w, stage: act, expect: requires_approval}
- {tool: t, args: {table: a}, session: s, times: 3, expect: allowed}
- {tool: t, args: {table: a}, session: s, times: 2, expect: quota_exceeded}
- {tool: t, args: {table: a}, session: s, expect: circuit_open}
- {tool: t, args: {table: a}, session: s, after: 30m, expect: ok}
# The window slides: a call frees its place one minute after it was made.
- {tool: r, expect: ok}
- {tool: r, after: 40s, expect: ok}
- {tool: r, after: 19999ms, expect: rate_limited}
- {tool: r, after: 1ms, expect: ok}
- {tool: r, after: 39s, expect: rate_limited}
- {tool: b, fails: true, times: 3, expect: circuit_open}
- {tool: b, after: 30s, times: 2, expect: ok}
"""


@pytest.fixture
def declared(gates):
    gates.declare(
        TOP,
        t="""args: {allow_tables: [a, -a]}, command: [./not-built, "{table}"],
        input_schema: {properties: {table: {}}}""",
        w=MARKING,
        r="rate_limit: 2/minute",
        b="circuit_breaker: {failures: 2, cool_down: 30s}",
    )
    return gates


@pytest.mark.parametrize(
    "saved",
    [CASES.encode(), codecs.BOM_UTF8 + CASES.replace("\n", "\r\n").encode()],
    ids=["plain", "windows"],
)
def test_cases_pass_and_touch_nothing(declared, world, saved):
    done = world.reach("test", world.file("cases.yaml", saved))
    assert (done.stdout, done.returncode) == ("17 of 17 cases passed\n", 0)
    assert not world.state.exists() and not declared.runs()


def test_a_failed_case_names_its_line_and_the_rule(declared, world):
    cases = world.file("cases.yaml", CASES.replace("table_not_allowed", "ok"))
    done = world.reach("test", cases)
    assert done.returncode == 1 and "16 of 17" in done.stdout
    assert f"{cases}:2: t: expected ok, but got table_not_allowed by " in done.stdout
    failed = [case for case in declared.reach("test", cases, status=1) if not case["passed"]]
    assert [(case["line"], case["rule"]) for case in failed] == [(2, world.rule_of("allow_tables"))]


@pytest.mark.parametrize(
    "text, phrase",
    [
        ("", "empty"),
        ("[]", "list of cases"),
        ("tool: t", "list of cases"),
        ("- t", "list of cases"),
        ("- {tool: t}", "no `expect`"),
        ("- {expect: ok}", "no `tool`"),
        ("- {tool: t, expect: policy_deneid}", "`policy_denied`?"),
        ("- {tool: t, expect: ok, sesion: s}", "`session`?"),
        ("- {tool: t, expect: ok, stage: none}", "stages"),
        ("- {tool: t, expect: ok, times: 10001}", "at most"),
        ("- {tool: t, expect: ok, command: ls -l}", "a list"),
    ],
)
def test_a_mistake_in_the_cases_is_never_a_pass(declared, world, text, phrase):
    done = world.reach("test", world.file("cases.yaml", text))
    assert (done.returncode, done.stdout) == (2, "") and phrase in done.stderr


def test_a_case_may_be_approved(gates, world):
    gates.declare(t="side_effect: true, rate_limit: 2/day")
    cases = world.file("cases.yaml", "- {tool: t, approved: yes, times: 3, expect: rate_limited}")
    assert gates.reach("test", cases)[0]["passed"]
