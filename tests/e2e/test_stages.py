"""Stages, extensions, and how they narrow what the kernel lets a call reach."""

import pytest

from servers import Sink

STAGES = """
agent: {max_tool_calls_per_task: 10, max_denials_in_a_row: 5}
stages:
  - name: collect
    permission_level: read
    tool_access: {allowed: [t, w]}
    info_access: {sources: [orders]}
    requires: [t]
  - name: review
    requires: [r]
  - name: execute
    tool_access: {allowed: [w]}
extensions: {auto_approve: [staff, r]}
"""
DATA = """[{source: orders, paths: [./data/orders]}, {source: staff, paths: [./data/staff]},
    {source: pay, paths: [./data/pay]}]"""
portable = pytest.mark.portable


@pytest.fixture
def staged(gates, world):
    for name in "orders", "staff", "pay":
        world.file(f"data/{name}", name)
    write = "permission_level: write, require_approval: false"
    gates.declare(STAGES, DATA, t="source: [orders, staff, pay]", r="", w=write)
    return gates


def read(gates, name, **options):
    return gates.call(command=["cat", gates.world.root / "data" / name], **options)


@portable
def test_a_session_starts_in_the_first_stage_and_so_does_a_call_without_one(staged):
    for claim in {}, {"session": "s"}:
        staged.assert_denied(staged.call("r", **claim), "policy_denied", "allowed: [t, w]")
        staged.assert_denied(staged.call("w", **claim), "policy_denied", "level: read", "collect")
        assert staged.call("x", **claim)["available_tools"] == ["t"]


@portable
def test_a_stage_is_left_only_once_its_requirements_have_succeeded(staged, world):
    assert staged.call(session="s", command=["false"]).exit == 1
    assert staged.reason(session="s", check=True) == staged.reason(session="other") == "ok"
    refusal = staged.reach("session", "stage", "s", status=1)[0]
    assert refusal["rule"] == world.rule_of("requires: [t]")
    assert staged.reason(session="s") == "ok"
    assert "review" in staged.reach("session", "stage", "s", "execute", status=1)[0]["message"]
    assert staged.reach("session", "stage", "s")[0]["stage"] == "review"
    assert staged.reason("r", session="s") == "ok"
    staged.reach("session", "stage", "s", "execute", by="ops")
    assert world.records()[-1].items() >= {"action": "stage", "decided_by": "ops"}.items()
    assert [staged.reason(tool, session="s") for tool in "wt"] == ["ok", "policy_denied"]
    staged.reach("session", "stage", "s", status=1)
    assert "did you mean `execute`" in world.reach("session", "stage", "s", "exectue").stderr


@portable
def test_only_a_new_stage_closes_the_circuit(staged):
    assert staged.reasons(1, session="s") + staged.reasons(6, "w", session="s")[-1:] == [
        "ok",
        "circuit_open",
    ]
    staged.reach("session", "stage", "s", "collect")
    assert staged.reason(session="s") == "circuit_open"
    staged.reach("session", "stage", "s")
    assert staged.reason(session="s") == "ok"


@portable
def test_a_stage_that_the_manifest_has_lost_refuses(staged):
    staged.call(session="s")
    staged.reach("session", "stage", "s")
    staged.declare("stages: [{name: only}]")
    staged.call(session="s").assert_refused("policy_denied", 126, "no longer has")
    staged.reach("session", "stage", "s")
    assert staged.reason(session="s") == "ok"


def test_a_stages_sources_narrow_the_kernels_plan(staged, world):
    read(staged, "orders", session="s").assert_clean("orders")
    call = read(staged, "staff", session="s")
    call.assert_violation("read", world.root / "data/staff", "")
    assert call["rule"] == world.rule_of("sources: [orders]")
    assert "the stage collect withholds the data source staff" in call["violations"][0]["hint"]
    staged.reach("session", "stage", "s")
    read(staged, "staff", session="s").assert_clean("staff")


def test_a_wider_grant_does_not_bring_a_withheld_source_back(staged, world):
    staged.declare(STAGES, DATA, t="sandbox: {read: [./data]}", r="", w="")
    read(staged, "orders").assert_clean("orders")
    read(staged, "pay").assert_violation("read", world.root / "data/pay", "")


@pytest.mark.parametrize("path", ["./hr", "./hr/pay.csv"])
def test_naming_a_withheld_file_in_the_command_does_not_grant_it(gates, world, path):
    pay = world.file("hr/pay.csv", "pay")
    stages = "stages: [{name: a, info_access: {sources: []}}, {name: b}]"
    gates.declare(stages, f"[{{source: hr, paths: {path}}}]", t="command: [cat, ./hr/pay.csv]")
    gates.call(session="s").assert_violation("read", pay, "")
    gates.reach("session", "stage", "s")
    gates.call(session="s").assert_clean("pay")


def test_sources_that_overlap(gates, world):
    world.file("data/open", "open")
    closed = world.file("data/closed")
    data = """[{source: all, paths: [./data]}, {source: part, paths: [./data/open]},
        {source: twin, paths: [./data/open]}]"""
    gates.declare(
        "stages: [{name: a, info_access: {sources: part}}]", data, t="source: [all, part]"
    )
    read(gates, "open").assert_clean("open")
    read(gates, "closed").assert_violation("read", closed, "")


def test_a_grant_inside_a_withheld_source_that_holds_a_permitted_one(gates, world):
    world.file("data/open", "open")
    closed = world.file("data/hr/pay")
    data = "[{source: all, paths: [./data]}, {source: part, paths: [./data/open]}]"
    tool = "source: part, sandbox: {read: [./data/hr]}"
    gates.declare("stages: [{name: a, info_access: {sources: part}}]", data, t=tool)
    read(gates, "open").assert_clean("open")
    read(gates, "hr/pay").assert_violation("read", closed, "")


@portable
def test_a_session_may_go_back_with_its_requirement_unmet(gates):
    gates.declare("stages: [{name: a}, {name: b, requires: t}]")
    for stage in "b", "a":
        assert gates.reach("session", "stage", "s", stage)[0]["stage"] == stage


@portable
def test_a_grant_can_be_taken_back_and_a_denial_ends_with_the_session(gates):
    gates.declare("stages: [{name: a, tool_access: {allowed: []}}]")
    asking = {"tool": "t", "reason": "why", "by": "ada", "status": 1}
    approval = gates.reach("session", "extend", "s", **asking)[0]["approval_id"]
    assert gates.reach("approvals", "approve", approval)[0]["asked_by"] == "ada"
    assert gates.reason(session="s") == "ok"
    gates.reach("approvals", "deny", approval)
    assert gates.reason(session="s") == "policy_denied"
    gates.reach("session", "end", "s")
    assert gates.reach("session", "extend", "s", **asking)[0]["status"] == "pending_approval"


def test_a_withheld_source_loses_its_endpoints(gates, world):
    with Sink() as server:
        data = f"[{{source: db, endpoints: ['{server.target}']}}]"
        stages = "stages: [{name: a, info_access: {sources: []}}, {name: b}]"
        gates.declare(stages, data, t="source: db, sandbox: {allow_missing: [requests]}")
        connect = ["bash", "-c", f"echo hi >/dev/tcp/127.0.0.1/{server.port}"]
        call = gates.call(command=connect, session="s")
        assert ("connect", server.target) in call.events() and server.is_untouched()
        assert "withholds" in call["violations"][-1]["hint"]
        gates.reach("session", "stage", "s")
        assert gates.call(command=connect, session="s")["exit_code"] == 0
        assert server.receive() == b"hi\n"


@portable
def test_a_listed_extension_is_granted_at_once_and_ends_with_the_session(staged, world):
    staged.reach("session", "extend", "s", source="staff", reason="to find the owner")
    assert world.records()[-1]["decision_reason"] == "to find the owner"
    staged.reach("session", "extend", "s", tool="r", reason="to review")
    read(staged, "staff", session="s").assert_clean("staff")
    assert staged.reason("r", session="s") == "ok"
    assert (
        read(staged, "staff", session="other").exit == read(staged, "pay", session="s").exit == 123
    )
    staged.reach("session", "end", "s")
    assert read(staged, "staff", session="s").exit == 123
    assert staged.reason("r", session="s") == "policy_denied"


@portable
def test_any_other_extension_waits_for_a_person(staged):
    ask = ["session", "extend", "s", "--tool", "w", "--reason", "to refund"]
    first, again = staged.reach(*ask, status=1) + staged.reach(*ask, status=1)
    assert first == again and first["status"] == "pending_approval"
    assert staged.reason("w", session="s") == "policy_denied"
    assert staged.reach("approvals", "list")[0]["why"] == ["to refund"]
    staged.reach("approvals", "approve", first["approval_id"])
    assert staged.reasons(2, "w", session="s") == ["ok", "ok"]
    assert staged.reach(*ask)[0]["status"] == "allowed"

    ask = ["session", "extend", "s", "--source", "pay", "--reason", "curious"]
    staged.reach("approvals", "deny", staged.reach(*ask, status=1)[0]["approval_id"])
    assert staged.reach(*ask, status=1)[0]["status"] == "denied"
    assert read(staged, "pay", session="s").exit == 123


@portable
def test_an_extension_asked_for_by_an_ended_session_cannot_be_granted(staged):
    asked = staged.reach("session", "extend", "s", tool="w", reason="x", status=1)[0]
    staged.reach("session", "end", "s")
    staged.reach("approvals", "approve", asked["approval_id"], status=1)
    assert staged.reason("w", session="s") == "policy_denied"


@portable
@pytest.mark.parametrize(
    "words",
    ["extend s --tool w", "extend s --reason x", "extend s --tool nope --reason x"]
    + ["end unknown", "reset unknown", "show", "stage s a b"],
)
def test_a_mistaken_command_changes_nothing(staged, world, words):
    done = world.reach("session", *words.split())
    assert (done.returncode, done.stdout, staged.session()["active"]) == (2, "", False)


@portable
def test_show_says_what_a_session_has_touched_and_has_left(staged, world):
    staged.call(session="s", command=["false"])
    staged.call("w", session="s")
    expected = {
        "stage": "collect",
        "calls": {"used": 1, "limit": 10, "left": 9},
        "denials_in_a_row": {"used": 1, "limit": 5, "left": 4},
        "tools": {"t": 1},
        "sources": ["orders"],
    }
    assert staged.session().items() >= expected.items()
    assert world.reach("session", "show", "s", "--short").stdout == (
        "Stage: collect. Tools of this stage: t. Must succeed before the next: t. Calls left: 9. "
        "Called so far: t 1. Sources used: orders.\n"
    )
    assert "used 1, limit 10, left 9" in world.reach("session", "show", "s").stdout


def test_a_stage_that_only_reads_runs_no_side_effect_that_it_does_not_list(gates):
    unasked = "require_approval: false"
    tools = {"writes": f"side_effect: write, {unasked}", "mails": f"side_effect: true, {unasked}"}
    gates.declare("stages: [{name: look, permission_level: read}]", t="side_effect: read", **tools)
    assert [gates.reason(tool) for tool in ("t", *tools)] == ["ok", *["policy_denied"] * 2]
    access = "tool_access: {allowed: [writes, mails]}"
    gates.declare(f"stages: [{{name: look, permission_level: read, {access}}}]", **tools)
    assert [gates.reason(tool) for tool in tools] == ["policy_denied", "ok"]
    gates.declare(t="side_effect: write, permission_level: read")
    assert "is a read tool but has `side_effect: write`" in gates.problems()
