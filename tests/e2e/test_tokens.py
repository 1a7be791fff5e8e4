"""Delegation: a token narrows, and ends with its ancestors and its session."""

from pathlib import Path

import pytest

from gates import MARKING
from world import wait_until

pytestmark = pytest.mark.portable

DATA = "[{source: a, paths: [./a]}, {source: b, paths: [./b]}]"


@pytest.fixture
def issue(gates, world):
    world.file("a"), world.file("b")
    gates.declare(data=DATA, t="source: [a, b]", other="")
    return lambda **options: gates.reach("token", "issue", **options)[0]["token"]


def test_a_token_is_for_its_tools_sources_and_values(gates, world, issue):
    token = issue(tool="t", source="a", arg=["id=7", "id=a=b"])
    gates.call(args={"id": 7}, token=token, command=["cat", world.root / "a"]).assert_clean()
    call = gates.call(args={"ids": ["a=b"]}, token=token, command=["cat", world.root / "b"])
    call.assert_violation("read", world.root / "b", "")
    gates.call("other", {"id": 7}, token=token).assert_refused("policy_denied", 126, "the token")
    for args in {"id": 77}, {"id": 7, "ids": [8]}, {}:
        assert gates.reason(args=args, token=token) == "id_not_allowed"
    assert gates.call("x", token=token)["available_tools"] == ["t"]


def test_only_the_whole_secret_is_a_token(gates, world, issue):
    token = issue()
    token_id = gates.reach("token", "show", token)[0]["token_id"]
    for forged in token[:-1], token + "0", token_id, "reach_", "x" * 5000:
        assert gates.reason(token=forged) == "token_invalid"
    world.env["REACH_TOKEN"] = token
    assert "reach_" not in gates.call(command=["env"]).out.replace("reach_manifest", "")
    stored = b"".join(path.read_bytes() for path in world.state.rglob("*") if path.is_file())
    assert token_id.encode() in stored and token[6:].encode() not in stored


def test_a_token_leaves_the_command_line(gates, issue):
    token = issue()
    launcher = gates.start(token=token, command=["cat"])
    wait_until(lambda: b"--token\0***" in Path(f"/proc/{launcher.pid}/cmdline").read_bytes())
    assert b'"reason":"ok"' in launcher.communicate()[0]


def test_a_token_expires(gates, issue):
    token = issue(ttl="50ms")
    wait_until(lambda: gates.reason(token=token) == "token_invalid")
    assert "expired" in gates.reach("token", "show", token, status=1)[0]["message"]
    gates.reach("token", "issue", token=token, status=1)


def test_children_share_their_parents_calls(gates, issue):
    parent = issue(calls="3")
    one, two = issue(token=parent, calls="2"), issue(token=parent)
    assert gates.reasons(3, token=one) == ["ok", "ok", "token_invalid"]
    assert gates.reasons(2, token=two) == ["ok", "token_invalid"]
    assert gates.reason(token=parent) == "token_invalid"


def test_racing_calls_do_not_overdraw_a_token(gates, issue):
    gates.declare(t=f"{MARKING}, require_approval: false")
    assert gates.race(16, token=issue(calls="5")) == {"ok": 5, "token_invalid": 11}
    assert gates.runs() == 5


@pytest.mark.parametrize(
    "wider",
    [{"tool": "t,other"}, {"source": "b"}, {"arg": "id=3"}, {"calls": "6"}, {"ttl": "2h"}]
    + [{"session": "other"}, {"role": "boss"}],
)
def test_a_token_made_from_a_token_cannot_widen_it(gates, issue, wider):
    parent = issue(tool="t", source="a", arg=["id=1", "id=2"], calls="5", session="s", role="cs")
    refusal = gates.reach("token", "issue", token=parent, status=1, **wider)[0]
    assert "can only narrow" in refusal["message"] and "token" not in refusal


def test_a_child_keeps_each_limit_that_it_leaves_out(gates, issue):
    parent = issue(tool="t", arg=["id=1", "id=2"], ttl="5m")
    child = issue(token=parent, arg=["kind=x", "ids=2", "ids=3"])
    assert gates.reason(args={"id": 2, "kind": "x"}, token=child) == "ok"
    for number in 1, 3:
        assert gates.reason(args={"id": number, "kind": "x"}, token=child) == "id_not_allowed"
    assert gates.reason("other", {"id": 2, "kind": "x"}, token=child) == "policy_denied"
    shown = [gates.reach("token", "show", token)[0] for token in [parent, child]]
    assert shown[0]["expires"] == shown[1]["expires"]


@pytest.mark.parametrize("ending", ["revoke", "session"])
def test_descendants_end_with_a_token_and_the_audit_shows_the_chain(gates, issue, ending):
    tokens = [issue(session="s")]
    for _ in range(2):
        tokens.append(issue(token=tokens[-1]))
    ids = [gates.reach("token", "show", token)[0]["token_id"] for token in tokens]
    recorded = gates.reach("audit", "show", gates.call(token=tokens[2])["reach_id"])[0]
    assert (recorded["token_chain"], recorded["session"]) == (ids, "s")
    gates.reach(*(["token", "revoke", ids[1]] if ending == "revoke" else ["session", "end", "s"]))
    assert [gates.reason(token=token) for token in tokens] == [
        "ok" if ending == "revoke" else "token_invalid",
        "token_invalid",
        "token_invalid",
    ]


def test_a_chain_has_a_limit(gates, issue):
    token = issue()
    for _ in range(15):
        token = issue(token=token)
    assert gates.reason(token=token) == "ok"
    assert "16" in gates.reach("token", "issue", token=token, status=1)[0]["message"]


def test_a_token_stays_within_its_issuers_session_and_rules(gates, issue):
    top = """
    agent: {max_tool_calls_per_task: 2}
    agents:
      - {name: lead, allow: [{tool: t}]}
      - {name: strong, allow: [{tool: [t, other]}]}
      - {name: weak}
    """
    gates.declare(top, t="", other="")
    token = issue(agent="lead", session="s", environment="staging")
    for claim in {"session": "fresh"}, {"environment": "prod"}:
        assert gates.reason(token=token, **claim) == "token_invalid"
    assert gates.reason("other", token=token, agent="strong") == "policy_denied"
    assert gates.reason("other", token=issue(token=token, agent="strong")) == "policy_denied"
    assert gates.reason(token=token, agent="weak") == "policy_denied"
    assert gates.reason(token=issue()) == gates.reason(token=issue(agent="weak")) == "policy_denied"
    assert gates.reasons(3, token=token, agent="helper") == ["ok", "ok", "quota_exceeded"]


@pytest.mark.parametrize("flag", ["--tool=tt", "--source=c", "--arg=id", "--calls=0", "--ttl=5"])
def test_a_mistyped_limit_issues_nothing(world, issue, flag):
    done = world.reach("token", "issue", flag)
    assert (done.returncode, done.stdout) == (2, "")


def test_an_empty_token_is_not_taken_for_none(gates, world, issue):
    world.env["REACH_TOKEN"] = ""
    gates.call().assert_refused("usage", 125, "$REACH_TOKEN is set but empty")
    assert gates.reach("token", "issue", status=2) == []


def test_a_token_for_an_unknown_agent_is_refused(gates, world):
    gates.declare("agents: [{name: sales}]")
    assert "`sales`?" in world.reach("token", "issue", "--agent", "saels").stderr
