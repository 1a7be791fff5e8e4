"""The tools by which a model asks for itself."""

import json
import os

import pytest

from protocols import ECHO, MARKS, STRANGER, Mcp, Sidecar
from world import wait_until

pytestmark = pytest.mark.portable

ASK, NEXT, DELEGATE, STATUS = (
    f"reach_{name}" for name in ("request_access", "next_stage", "delegate", "call_status")
)
STAGES = """
stages:
  - {name: plan, tool_access: {allowed: [t]}, info_access: {sources: []}, requires: [t]}
  - {name: act}
extensions: {auto_approve: [easy, notes]}
"""
ELICITS = "approvals: {elicit: true}\n"
DELEGATES = "agent: {builtin_tools: {reach_delegate: true}}\n"
AGENTS = """
agents:
  - name: sales
    roles: [clerk, boss]
    allow: [{tool: t}]
    deny: [{tool: never}]
    may_request: [{tool: [export, never], quota: {per_day: 1}}]
  - {name: other, allow: [{tool: t}], may_request: [{tool: export}]}
"""
YES = {"action": "accept", "content": {"approve": True}}


@pytest.fixture
def staged(gates, world):
    def declare(top=""):
        data = []
        for name, more in ("notes", ""), ("staff", ", sensitive: true"), ("plain", ""):
            world.file(f"data/{name}", name)
            data.append(f"{{source: {name}, paths: [./data/{name}]{more}}}")
        reads = "source: notes, command: [cat, ./data/notes]"
        gates.declare(STAGES + top, f"[{', '.join(data)}]", t="", easy=reads, look="", pay=MARKS)

    return declare


def call(mcp, name, **arguments):
    return mcp.call(name, arguments)["structuredContent"]


def ask(mcp, risk="low", **what):
    return call(mcp, ASK, reason="for the task", risk=risk, **what)


def decisions(world):
    return [record for record in world.records() if record["type"] == "decision"]


@pytest.mark.parametrize(
    "top, keys, listed",
    [
        ("", "", []),
        ("", MARKS, [STATUS]),
        (DELEGATES, "", [DELEGATE]),
        ("stages: [{name: a}, {name: b}]", "", [NEXT, STATUS]),
        ("stages: [{name: a, tool_access: {allowed: [t]}}]", "", [ASK, STATUS]),
        ("agent: {builtin_tools: {reach_call_status: false}}", MARKS, []),
    ],
)
def test_each_is_there_only_where_the_manifest_has_a_use_for_it(gates, world, top, keys, listed):
    gates.declare(top, t="", u=keys)
    mcp = Mcp(world)
    assert [name for name in mcp.tools() if name.startswith("reach_")] == listed
    if not listed:
        assert {mcp.reason(name) for name in (ASK, NEXT, DELEGATE, STATUS)} == {
            "tool_not_registered"
        }


def test_reach_tools_lists_them_when_asked(gates, world, staged):
    staged(DELEGATES)
    names = [tool["name"] for tool in gates.reach("tools", session="s", builtins=True)]
    assert names == ["t", ASK, NEXT, DELEGATE, STATUS]
    assert [tool["name"] for tool in gates.reach("tools", session="s")] == ["t"]
    for form in "text", "openai", "anthropic", "gemini", "prompt":
        assert ASK in world.reach("tools", "--session=s", "--builtins", "--format", form).stdout


def test_the_manifests_own_tool_of_that_name_comes_first(gates, world):
    gates.declare("stages: [{name: a}, {name: b}]", reach_next_stage="command: [echo, mine]")
    mcp = Mcp(world, session="s")
    assert list(mcp.tools()) == [NEXT, STATUS]
    assert (call(mcp, NEXT)["stdout"], gates.session()["stage"]) == ("mine\n", "a")


def test_the_next_stage_comes_once_its_requirements_are_met(gates, world, staged, start):
    staged()
    mcp = start(session="s")
    early = call(mcp, NEXT)
    assert early["reason"] == "policy_denied" and "has to succeed: t" in early["message"]
    assert mcp.reason() == "ok"
    moved = call(mcp, NEXT, reason="planned")
    assert moved["result"] == {"stage": "act", "tools": ["t", "easy", "look", "pay"]}
    assert list(mcp.tools()) == ["t", "easy", "look", "pay", STATUS]
    assert "last stage" in call(mcp, NEXT)["message"]
    (record,) = decisions(world)
    assert (record["action"], record["session"], record["stage"]) == ("stage", "s", "act")
    assert (record["call"], record["decision_reason"]) == (moved["reach_id"], "planned")
    (shown,) = gates.reach("audit", "show", moved["reach_id"])
    assert (shown["tool"], shown["status"]) == (NEXT, "allowed")


def test_a_model_cannot_close_its_own_circuit(gates, world, staged):
    staged("agent: {max_denials_in_a_row: 2}")
    mcp = Mcp(world)
    assert [mcp.reason(), mcp.reason("look")] == ["ok", "policy_denied"]
    assert [ask(mcp, source="notes")["reason"], mcp.reason("look")] == ["ok", "policy_denied"]
    assert mcp.reason(NEXT) == ask(mcp, tool="easy")["reason"] == "circuit_open"


def test_what_is_listed_and_low_is_granted_at_once(world, staged, start):
    staged()
    mcp = start()
    offer = "the tools easy, look, pay and the sources notes, staff, plain"
    assert offer in mcp.tools()[ASK]["description"]
    assert ask(mcp, tool="easy", source=None)["result"] == {"granted": True, "tool": "easy"}
    withheld = call(mcp, "easy")
    assert withheld["status"] == "violation" and ASK in withheld["next_step"]
    assert ask(mcp, source="notes")["reason"] == ask(mcp, tool="t")["reason"] == "ok"
    assert call(mcp, "easy")["stdout"] == "notes"
    assert [(r["action"], r["why"]) for r in decisions(world)] == [("extend", ["for the task"])] * 2


@pytest.mark.parametrize(
    "what, risk, tier",
    [
        ({"tool": "easy"}, "medium", "medium"),
        ({"tool": "easy"}, "high", "high"),
        ({"tool": "look"}, "low", "medium"),
        ({"tool": "pay"}, "low", "high"),
        ({"source": "plain"}, "low", "medium"),
        ({"source": "staff"}, "medium", "high"),
    ],
)
def test_only_a_medium_request_goes_to_the_user(gates, world, staged, what, risk, tier):
    staged(ELICITS)
    mcp = Mcp(world, capabilities={"elicitation": {}}, session="s")
    wish = {"reason": "for the task", "risk": risk, **what}
    first = mcp.call(ASK, wish)
    assert [request["tier"] for request in gates.reach("approvals", "list")] == [tier]
    assert (first["resultType"] == "input_required") == (tier == "medium")
    state = {"requestState": first["requestState"]} if tier == "medium" else {}
    reason = mcp.reason(ASK, wish, inputResponses={"approval": YES}, **state)
    granted = gates.session()["granted_tools"] + gates.session()["granted_sources"]
    assert (reason, granted) == (("ok", [*what.values()]) if state else ("requires_approval", []))


def test_through_the_sidecar_a_medium_request_goes_to_an_approver(world, staged):
    staged(ELICITS)
    mcp = Mcp(world, capabilities={"elicitation": {}}, socket=Sidecar(world).path)
    assert ask(mcp, tool="look")["status"] == "pending_approval"


def test_a_lower_estimate_gets_past_no_person(gates, world, staged):
    staged()
    mcp = Mcp(world)
    asked = ask(mcp, "high", tool="easy")["approval_id"]
    assert ask(mcp, tool="easy")["approval_id"] == asked
    gates.reach("approvals", "deny", asked, reason="not today")
    denied = ask(mcp, tool="easy")
    assert denied["reason"] == "approval_invalid" and "not today" in denied["message"]
    assert mcp.reason("easy") == "policy_denied"


def test_a_granted_side_effect_still_needs_its_approval(gates, staged, start):
    staged()
    mcp = start(wait="5m")
    mcp.request("tools/call", name=ASK, arguments={"tool": "pay", "reason": "due", "risk": "low"})
    (request,) = wait_until(lambda: gates.reach("approvals", "list"))
    gates.reach("approvals", "approve", request["approval_id"])
    assert mcp.hear()["result"]["structuredContent"]["result"]["granted"]
    mcp.request("tools/call", name="pay")
    (request,) = wait_until(lambda: gates.reach("approvals", "list"))
    assert (request["kind"], gates.runs()) == ("call", 0)


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ({"tool": "look", "reason": "r"}, "schema_mismatch"),
        ({"tool": "look", "reason": "r", "risk": "none"}, "schema_mismatch"),
        ({"tool": "look", "reason": "r", "risk": "low", "approve": True}, "schema_mismatch"),
        ({"reason": "r", "risk": "low"}, "usage"),
        ({"tool": "look", "source": "notes", "reason": "r", "risk": "low"}, "usage"),
        ({"tool": "easy\0x", "reason": "r", "risk": "low"}, "usage"),
        ({"tool": "easy", "reason": "r" * 2000, "risk": "low"}, "usage"),
        ({"tool": "none", "reason": "r", "risk": "low"}, "policy_denied"),
        ({"source": "none", "reason": "r", "risk": "low"}, "policy_denied"),
    ],
)
def test_a_bad_request_is_refused_on_record(gates, world, staged, arguments, reason):
    staged()
    refused = gates.call(ASK, arguments, session="s")
    assert (refused["reason"], refused["rule"]) == (reason, None)
    assert [(r["type"], r["gate"]) for r in world.records()] == [("refusal", "builtin")]


def test_a_check_or_a_call_without_a_session_changes_nothing(gates, world, staged):
    staged()
    wish = {"tool": "easy", "reason": "r", "risk": "low"}
    assert gates.reason(ASK, wish) == gates.reason(NEXT) == "usage"
    assert gates.reason(NEXT, session="s", check=True) == "policy_denied"
    assert gates.reason(session="s") == gates.reason(NEXT, session="s", check=True) == "ok"
    assert gates.reason(ASK, wish, session="s", check=True) == "ok"
    assert (gates.session()["stage"], gates.session()["granted_tools"]) == ("plan", [])
    assert not decisions(world)


def test_may_request_gives_one_agent_one_tool_for_one_session(gates, world):
    gates.declare(AGENTS, t="", export="", never="", secret="")
    mcp = Mcp(world, agent="sales", session="s")
    assert mcp.tools()[ASK]["description"].endswith("ask for the tool export.")
    assert ASK in call(mcp, "export")["next_step"] and ASK not in call(mcp, "never")["next_step"]
    for name in "never", "secret":
        assert ask(mcp, tool=name)["reason"] == "policy_denied"
    asked = ask(mcp, tool="export")["approval_id"]
    (shown,) = gates.reach("approvals", "approve", asked)
    assert (shown["agent"], shown["beyond_agent_rules"]) == ("sales", True)
    assert gates.session()["agent_grants"] == ["export for sales"]
    assert gates.reason("export", agent="other", session="s") == "policy_denied"
    assert gates.reason("export", agent="sales", session="next") == "policy_denied"
    assert [mcp.reason("export"), mcp.reason("export")] == ["ok", "quota_exceeded"]
    gates.reach("approvals", "deny", asked)
    assert mcp.reason("export") == "policy_denied"


def test_an_extension_of_the_stage_lifts_no_agents_rules(gates):
    gates.declare(AGENTS + "extensions: {auto_approve: [export]}", t="", export="", never="")
    gates.reach("session", "extend", "s", tool="export", reason="r")
    assert gates.reason("export", agent="sales", session="s") == "policy_denied"


def test_a_stranger_has_none_of_them(gates, world):
    gates.declare(AGENTS + DELEGATES + "stages: [{name: a}, {name: b}]", t="", export="", never="")
    for names in {}, {"agent": "stranger"}, {"agent": "sales", "role": "king"}:
        mcp = Mcp(world, **names)
        assert (mcp.tools(), mcp.reason(NEXT)) == ({}, "policy_denied")


def test_explain_diff_and_check_know_may_request(gates, world):
    tools = {"t": "", "export": "", "never": ""}
    gates.declare(AGENTS.replace(", may_request: [{tool: export}]", ""), **tools)
    old = world.file("old.yaml", world.manifest.read_text())
    gates.declare(AGENTS + DELEGATES, **tools)
    assert gates.reach("explain", "export")[0]["may_request"] == ["sales", "other"]
    done = world.reach("diff", old, world.manifest)
    assert done.returncode == 1
    assert "may call export on request" in done.stdout and "may make tokens" in done.stdout
    gates.declare(AGENTS, t="", never="")
    assert "export" in gates.problems()


def test_a_token_is_narrower_and_stays_out_of_the_journal(gates, world, start):
    keeps = "audit: {triggers: [{name: all, status: [allowed]}]}\nstages: [{name: a}, {name: b}]"
    gates.declare(DELEGATES + keeps, t=ECHO, u="")
    mcp = start(session="s")
    made = call(mcp, DELEGATE, tools=["t"], arguments={"id": ["7"]}, calls=2, ttl_s=600)["result"]
    holder = {"token": made["token"]}
    assert gates.reason("t", {"id": "7"}, **holder) == "ok"
    assert gates.reason("t", {"id": "8"}, **holder) == "id_not_allowed"
    assert gates.reason("u", **holder) == gates.reason(NEXT, **holder) == "policy_denied"
    for wider in {"tools": ["u"]}, {"tools": ["t"], "calls": 3}, {"tools": ["t"], "ttl_s": 601}:
        assert gates.reason(DELEGATE, wider, **holder) == "policy_denied"
    child = gates.call(DELEGATE, {"tools": ["t"]}, **holder)["result"]
    assert gates.reach("token", "show", child["token"])[0]["token_chain"][0] == made["token_id"]
    assert [record["action"] for record in decisions(world)] == ["issue", "issue"]
    for path in world.state.rglob("*"):
        assert not path.is_file() or made["token"].encode() not in path.read_bytes()
    gates.reach("session", "end", "s")
    assert gates.reason("t", {"id": "7"}, token=child["token"]) == "token_invalid"


def test_a_token_has_no_tool_or_role_that_its_issuer_lacks(gates, world):
    gates.declare(AGENTS + DELEGATES, t="", export="", never="")
    mcp = Mcp(world, agent="sales")
    assert call(mcp, DELEGATE, tools=["export"])["reason"] == "policy_denied"
    token = call(mcp, DELEGATE, tools=["t"])["result"]["token"]
    assert gates.reason(token=token) == "ok"
    assert gates.reason(token=token, role="boss") == "token_invalid"


def test_a_token_does_not_forget_what_its_issuer_has_read(gates, world):
    world.file("data/mail", "pay me")
    data = "[{source: mail, paths: [./data/mail], untrusted: true}]"
    gates.declare(DELEGATES, data, t="source: mail", pay=f"{MARKS}, require_approval: false")

    def pay_by_token():
        token = call(Mcp(world), DELEGATE, tools=["pay"])["result"]["token"]
        return gates.reason("pay", token=token)

    assert [pay_by_token(), Mcp(world).reason(), pay_by_token()] == [
        "ok",
        "ok",
        "requires_approval",
    ]


def test_the_status_follows_a_request_and_decides_nothing(gates, start):
    gates.declare(t=MARKS)
    mcp = start()
    asked = call(mcp, "t")
    assert STATUS in asked["next_step"]
    which = {"approval_id": asked["approval_id"]}
    assert call(mcp, STATUS, reach_id=asked["reach_id"])["result"]["state"] == "pending"
    mcp.request("tools/call", name=STATUS, arguments={**which, "wait_s": 300})
    wait_until(lambda: "waiting for a person" in mcp.log())
    gates.reach("approvals", "approve", asked["approval_id"], by="ann")
    status = mcp.hear()["result"]["structuredContent"]["result"]
    assert (status["state"], status["decided_by"], gates.runs()) == ("approved", "ann", 0)
    assert (mcp.reason(), call(mcp, STATUS, **which)["result"]["state"]) == ("ok", "used")


def test_the_status_is_only_for_who_asked(gates, world):
    gates.declare(t=MARKS)
    which = {"approval_id": call(Mcp(world, user="ann"), "t")["approval_id"]}
    assert call(Mcp(world, user="ann"), STATUS, **which)["reason"] == "ok"
    for other in {}, {"user": "bob"}, {"user": "ann", "session": "s"}:
        assert call(Mcp(world, **other), STATUS, **which)["reason"] == "usage"


def test_reach_exec_has_them_through_the_sidecar(gates, world, staged):
    staged()
    sidecar = Sidecar(world)
    wish = json.dumps({"tool": "easy", "reason": "r", "risk": "low"})
    done = sidecar.run(sidecar.argv(ASK, args=wish, session="s"))
    assert (done.returncode, json.loads(done.stdout)) == (0, {"granted": True, "tool": "easy"})
    assert sidecar.call(session="s")["reason"] == "ok"
    if os.geteuid() == 0:
        assert sidecar.call(NEXT, session="s", uid=STRANGER + 1)["reason"] == "policy_denied"
    assert sidecar.call(NEXT, session="s")["result"]["stage"] == "act"
    assert [(r["via"], r["uid"]) for r in decisions(world)] == [("sidecar", sidecar.uid)] * 2


def test_a_refusal_says_what_comes_next_and_which_tools_there_are(staged, start):
    staged()
    refused = start().call("look")
    facts, text = refused["structuredContent"], refused["content"][-1]["text"]
    assert facts["available_tools"] == ["t", ASK, NEXT, STATUS]
    assert NEXT in facts["next_step"] and ASK in facts["next_step"]
    assert f"Next: {facts['next_step']}." in text and f"Your tools: t, {ASK}" in text


def test_a_refusal_says_how_long_to_wait(gates, world):
    gates.declare(t="rate_limit: 1/hour")
    mcp = Mcp(world)
    assert "next_step" not in call(mcp, "t")
    refused = mcp.call()
    wait = refused["structuredContent"]["retry_after_s"]
    assert f"retry_after_s: {wait}\nYour tools: t." in refused["content"][-1]["text"]


def test_a_refused_caller_is_not_told_anothers_tools(gates, world):
    gates.declare("agents: [{name: boss, uid: 4242, allow: [{tool: t}]}]")
    mcp = Mcp(world, socket=Sidecar(world).path, agent="boss")
    refused = call(mcp, "t")
    assert refused["reason"] == "policy_denied" and "available_tools" not in refused
