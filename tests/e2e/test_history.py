"""What an agent has read, and what that means for its later calls."""

import pytest

from gates import MARKING
from protocols import MARKS, Mcp, Sidecar

pytestmark = pytest.mark.portable
ROW = {"phone": "13812341234", "name": "x"}
SENSITIVE = "[{source: people, sensitive: true, mask: {phone: middle}}]"
READERS = {name: "source: people" for name in "abc"}
UNASKED = f"{MARKING}, require_approval: false"


def phone(gates, tool, session="s"):
    return gates.printing(ROW, tool, session=session)["result"]["phone"]


def test_enough_sensitive_tools_mask_later_results_in_full(gates, world):
    top = "sequence_rules: [{distinct_sensitive_tools: 2, within: 5m, then: mask}]"
    gates.declare(top, SENSITIVE, plain="", **READERS)
    assert gates.reason("plain", session="s") == gates.reason("c", session="s", check=True) == "ok"
    assert [phone(gates, tool) for tool in "aaab"] == ["138****1234"] * 4
    assert [phone(gates, tool) for tool in "ca"] == ["*" * 11] * 2
    assert world.records()[-2]["masked_in_full_by"] == world.rule_of("sequence_rules")
    assert phone(gates, "c", "other") == "138****1234"
    gates.sql("UPDATE readings SET time = time - 300000")
    assert phone(gates, "a") == "138****1234"


def test_or_they_need_approval(gates):
    top = "sequence_rules: [{distinct_sensitive_tools: 2, then: approve}]"
    gates.declare(top, SENSITIVE, plain="", effect=UNASKED, **READERS)
    assert [gates.reason(tool, session="s") for tool in ("a", "b", "plain")] == ["ok"] * 3
    assert gates.reason("effect", session="s") == "requires_approval"
    gates.approve(gates.call("c", session="s"))
    assert gates.reasons(2, "c", session="s") == ["ok", "requires_approval"]


def test_racing_reads_cannot_slip_under_a_sequence_rule(gates):
    tools = {f"t{number}": "source: people" for number in range(8)}
    gates.declare(
        "sequence_rules: [{distinct_sensitive_tools: 3, then: approve}]", SENSITIVE, **tools
    )
    racers = [gates.start(tool, session="s") for tool in tools]
    assert sorted(racer.wait() for racer in racers) == [0] * 3 + [122] * 5


@pytest.mark.parametrize(
    "reader, taints",
    [
        ("source: web", True),
        ("sandbox: {read: [pages]}", True),
        ("sandbox: {read: [pages/web/one]}", True),
        ("source: near, sandbox: {allow_missing: [requests]}", True),
        ("sandbox: {read: [pages], deny: [pages/web]}", False),
        ("source: far", False),
    ],
)
def test_after_an_untrusted_source_side_effects_need_approval(gates, world, reader, taints):
    world.file("pages/web/one")
    data = """[{source: near, endpoints: ['127.0.0.0/8:80-90']},
      {source: far, endpoints: ['http://127.0.0.1:82']},
      {source: web, paths: [pages/web], endpoints: ['http://127.0.0.1:81'], untrusted: true}]"""
    gates.declare(data=data, t=UNASKED, reader=reader)
    assert gates.reason(session="s") == gates.reason("reader", session="s") == "ok"
    assert gates.reason("reader", session="s") == gates.reason(session="other") == "ok"
    assert gates.reason(session="s") == ("requires_approval" if taints else "ok")


def test_only_the_end_of_the_session_clears_that(gates, world):
    gates.declare(data="[{source: web, untrusted: true}]", t=UNASKED, reader="source: web")
    gates.call("reader", session="s")
    gates.reach("session", "reset", "s")
    gates.sql("UPDATE sessions SET expires = 1")
    call = gates.call(session="s")
    assert "untrusted source web" in call["message"] and call["rule"] == world.rule_of("untrusted")
    assert gates.session()["untrusted_sources"] == ["web"]
    gates.approve(call)
    assert gates.reasons(2, session="s") == ["ok", "requires_approval"]
    gates.reach("session", "end", "s")
    assert (gates.reason(session="s"), gates.runs()) == ("ok", 2)


def declare_mail(gates, top=""):
    data = "[{source: web, untrusted: true}]"
    gates.declare(top, data, t=f"{MARKS}, require_approval: false", reader="source: web")


@pytest.mark.parametrize("first", [{}, {"session": "s"}])
def test_a_caller_of_the_sidecar_cannot_shed_it_with_its_session(gates, world, first):
    declare_mail(gates)
    sidecar = Sidecar(world)
    token = gates.reach("token", "issue", session="assigned")[0]["token"]
    assert sidecar.call(**first)["reason"] == sidecar.call("reader", **first)["reason"] == "ok"
    calls = [sidecar.call(**then) for then in ({}, {"session": "new"}, {"token": token})]
    assert {call["reason"] for call in calls} == {"requires_approval"}
    reader = gates.reach("approvals", "show", calls[0]["approval_id"])[0]["reader"]
    assert reader in world.reach("approvals", "show", calls[0]["approval_id"]).stdout
    gates.reach("session", "end", reader)
    assert (sidecar.call(session="third")["reason"], gates.runs()) == ("ok", 2)


def test_the_sessions_that_tokens_assign_are_apart(gates, world):
    declare_mail(gates)
    sidecar = Sidecar(world)
    one, other = (gates.reach("token", "issue", session=name)[0]["token"] for name in "ab")
    sidecar.call("reader", token=one).assert_clean()
    reasons = [sidecar.call(**who)["reason"] for who in ({"token": one}, {}, {"token": other})]
    assert reasons == ["requires_approval", "requires_approval", "ok"]


def test_nor_does_an_mcp_server_shed_it_by_starting_again(gates, world):
    declare_mail(gates)
    first = Mcp(world, agent="a")
    assert first.reason("reader") == "ok"
    first.stop()
    assert Mcp(world, agent="a").reason() == "requires_approval"
    assert Mcp(world, agent="b").reason() == "ok"


def test_calls_without_a_session_have_a_history_too(gates):
    top = "sequence_rules: [{distinct_sensitive_tools: 2, then: approve}]"
    gates.declare(top, SENSITIVE, **READERS)
    assert gates.reason("a") == gates.reason("b", session="s") == "ok"
    assert gates.reason("c") == gates.reason("c", session="s") == "requires_approval"
    assert gates.reason("c", agent="another") == "ok"
