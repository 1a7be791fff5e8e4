"""Consent: what needs it, what it is bound to, and that it works once."""

import json
import subprocess

import pytest

from gates import MARKING
from world import Call, wait_until

pytestmark = pytest.mark.portable

RISK = """
risk:
  approval_threshold: 70
  rules:
    - {argument: amount, above: 1000, add: 30}
    - {argument: to, equals: outside, add: 30}
    - {argument: note, matches: '.*urgent.*', add: 30}
    - {environment: prod, add: 29}
"""


def pending(gates):
    return [request["approval_id"] for request in gates.reach("approvals", "list")]


@pytest.mark.parametrize("claim", [{}, {"session": "s"}])
def test_an_approval_works_once_for_the_identical_call(gates, world, claim):
    gates.declare(t=MARKING)
    first = gates.call(args='{"a": 1, "b": 2}', request_id="1", **claim)
    again = gates.call(args='{"b": 2, "a": 1}', request_id="2", **claim)
    assert pending(gates) == [first["approval_id"]] == [again["approval_id"]] and not gates.runs()
    approval = gates.approve(first, by="dana", reason="it was lost")
    assert world.records()[-1].items() >= {"action": "approve", "approval_id": approval}.items()

    world.env.update(TERM="xterm", LANG="C.UTF-8")
    world.file(world.manifest, "# lines move\n" + world.manifest.read_text())
    assert gates.reason(args={"a": 1, "b": 2}, check=True, **claim) == "ok"
    run = gates.call(args={"a": 1, "b": 2}, **claim)
    run.assert_clean()
    decision = {"decided_by": "dana", "decided_uid": world.host.uid, "approval_id": approval}
    recorded = gates.reach("audit", "show", run["reach_id"])[0]
    assert recorded.items() >= {**decision, "decision_reason": "it was lost"}.items()

    call = gates.call(args={"a": 1, "b": 2}, approval=approval, **claim)
    call.assert_refused("approval_invalid", 126, "used")
    assert gates.call(args={"a": 1, "b": 2}, **claim)["approval_id"] != approval
    assert gates.runs() == 1 and world.reach("audit", "verify").returncode == 0


@pytest.mark.parametrize(
    "change, term",
    [
        ({"tool": "twin"}, "tool"),
        ({"args": {"amount": 1.0000000000000002}}, "arguments"),
        ({"command": ["sh", "-c", "echo ran >>marks; true"]}, "command"),
        ({"session": "other"}, "session"),
        ({"agent": "other"}, "agent"),
        ({"user": "other"}, "user"),
        ({"environment": "prod"}, "environment"),
        ({"allow_missing": "files"}, "plan"),
    ],
)
def test_an_approval_is_not_for_another_call(gates, change, term):
    gates.declare(t=MARKING, twin=MARKING)
    asked = {"args": {"amount": 1}, "session": "s", "agent": "a"}
    approval = gates.approve(gates.call(**asked))
    assert gates.call(**{**asked, **change})["approval_id"] != approval
    call = gates.call(**{**asked, **change}, approval=approval)
    call.assert_refused("approval_invalid", 126, term)
    assert not gates.runs() and gates.reason(**asked, approval=approval) == "ok"


@pytest.mark.parametrize("change", ["grant", "variable", "passed", "script", "folder"])
def test_an_approval_is_not_for_another_plan(gates, world, change):
    keys = (
        "side_effect: true, command: [sh, ./tool.sh], sandbox: {pass_env: KEY, env: {MODE: %s}%s}"
    )
    world.file("tool.sh", "echo one")
    gates.declare(t=keys % ("test", ""))
    approval = gates.approve(gates.call())
    if change in ["grant", "variable"]:
        gates.declare(t=keys % (("test", ", read: [.]") if change == "grant" else ("live", "")))
    elif change == "passed":
        world.env["KEY"] = "its-value"
    elif change == "script":
        world.file("tool.sh", "echo other")
    else:
        world.cwd = world.folder("elsewhere")
    assert gates.reason(approval=approval) == "approval_invalid"
    assert gates.reason() == "requires_approval"
    assert "its-value" not in json.dumps(gates.reach("approvals", "list", all=True))


def test_of_16_racing_calls_on_one_approval_one_runs(gates):
    gates.declare(t=MARKING)
    assert gates.race(16) == {"requires_approval": 16} and len(pending(gates)) == 1
    gates.reach("approvals", "approve", *pending(gates))
    assert gates.race(16) == {"ok": 1, "requires_approval": 15}
    assert (gates.runs(), len(pending(gates))) == (1, 1)


def test_a_denial_stands_and_gives_its_reason(gates):
    gates.declare(t=MARKING)
    approval = gates.approve(gates.call())
    gates.reach("approvals", "deny", approval, by="dana", reason="paid already")
    gates.call().assert_refused("approval_invalid", 126, "dana", "paid already")
    gates.reach("approvals", "approve", approval, status=1)
    assert (pending(gates), gates.runs()) == ([], 0)
    gates.reach("approvals", "approve", "ap_unknown", status=2)
    gates.call(approval="ap_unknown").assert_refused("approval_invalid", 126, "no approval")


def test_a_request_expires(gates):
    gates.declare("approvals: {expire: 50ms}", t=MARKING)
    ignored = gates.call()["approval_id"]
    wait_until(lambda: not pending(gates))
    gates.reach("approvals", "approve", ignored, status=1)
    assert gates.call()["approval_id"] != ignored


def test_an_approval_expires_after_an_hour(gates):
    gates.declare(t=MARKING)
    approval = gates.approve(gates.call())
    gates.sql("UPDATE approvals SET expires = expires - 3600000")
    gates.call(approval=approval).assert_refused("approval_invalid", 126, "expired")
    assert gates.call()["approval_id"] != approval and not gates.runs()


def test_an_approval_ends_with_its_session(gates):
    gates.declare(t=MARKING)
    gates.approve(gates.call(session="s"))
    gates.reach("session", "end", "s")
    assert gates.reason(session="s") == "requires_approval"


def test_nobody_is_asked_about_a_call_that_would_be_refused(gates):
    gates.declare(t=f"{MARKING}, rate_limit: 1/day, args: {{deny_xs: [1]}}")
    assert gates.reason(args={"x": 1}) == "x_not_allowed"
    assert gates.reason(command=["./missing"]) == "exec_failed"
    check = gates.call(check=True)
    assert (check.exit, "approval_id" in check, pending(gates)) == (122, False, [])
    gates.approve(gates.call())
    assert gates.reasons(2) == ["ok", "rate_limited"] and pending(gates) == []


def test_a_call_that_never_starts_keeps_its_approval(gates, world):
    gates.declare(t=MARKING)
    gates.approve(gates.call())
    assert gates.reason(cgroup=world.root / "none") == "protection_unavailable"
    assert gates.reasons(2) == ["ok", "requires_approval"]


def test_what_needs_consent(gates, world):
    agents = """agents: [{name: a, allow: [{tool: [t, admin, effect], require_approval: false},
        {tool: t, when: {environments: prod}, require_approval: true}]}]"""
    admin = "permission_level: admin, require_approval: false"
    gates.declare(agents, t="", admin=admin, effect="side_effect: true")
    assert gates.reason(agent="a") == "ok"
    assert gates.call(agent="a", environment="prod")["rule"] == world.rule_of("when:")
    assert gates.call("admin", agent="a")["rule"] == world.rule_of("permission_level: admin")
    assert gates.call("effect", agent="a")["rule"] == world.rule_of("side_effect")
    assert len(pending(gates)) == 3


@pytest.mark.parametrize(
    "args, needs_it",
    [
        *[({"amount": value}, False) for value in [1000, "999", None, [1, 2]]],
        *[({"amount": value}, True) for value in [1000.01, "5000", "5,000", [1, 2000], {"n": 1}]],
        ({"Amount": 2000}, True),
        ({"to": "outside"}, True),
        ({"to": "outsider"}, False),
        ({"note": "very\nurgent"}, True),
        ({"note": "calm"}, False),
    ],
)
def test_risk(gates, args, needs_it):
    gates.declare(RISK, t="risk: 40")
    assert gates.reason(args=args, environment="dev") == ("requires_approval" if needs_it else "ok")


def test_risk_adds_up_to_the_threshold(gates):
    gates.declare(RISK, t="risk: 40", more="risk: 41")
    assert gates.reason(environment="prod") == gates.reason("more", environment="dev") == "ok"
    assert gates.reason("more") == "requires_approval"
    gates.call("more", environment="prod").assert_refused("requires_approval", 122, "risk is 70")


def test_a_person_sees_exactly_what_would_run_as_text(gates, world):
    gates.declare(t="side_effect: true, sandbox: {network: '127.0.0.1:9', env: {MODE: live}}")
    note = "\x1b[2K\rsafe\u202e" + "x" * 5000 + "the end"
    approval = gates.call(args={"note": note}, command=["echo", "a b", "c"], user="\x1b")[
        "approval_id"
    ]
    shown = world.reach("approvals", "show", approval).stdout
    for part in (
        '["echo","a b","c"]',
        "/usr/bin/echo",
        "127.0.0.1:9",
        "MODE=live",
        "the end",
        world.cwd,
    ):
        assert str(part) in shown
    assert not set("\x1b\r\u202e") & set(shown + world.reach("approvals", "list").stdout)
    assert gates.reach("approvals", "show", approval)[0]["arguments"] == {"note": note}
    assert "standard input" in world.reach("approvals", "show", gates.call()["approval_id"]).stdout


@pytest.mark.parametrize("verb, reason", [("approve", "ok"), ("deny", "approval_invalid")])
def test_wait_blocks_for_the_answer_and_holds_no_lock(gates, verb, reason):
    gates.declare(t=f"{MARKING}, lock: id", other="lock: id")
    waiter = gates.start(args={"id": 1}, wait="10m")
    approval = wait_until(lambda: pending(gates))[0]
    wait_until(lambda: gates.reason("other", {"id": 1}) == "ok")
    assert waiter.poll() is None
    gates.reach("approvals", verb, approval)
    assert json.loads(waiter.communicate()[0])["reason"] == reason
    assert gates.runs() == (reason == "ok")


def test_a_wait_ends_and_the_request_stays(gates):
    gates.declare(t=MARKING)
    assert [gates.call(wait="50ms")["approval_id"]] == pending(gates)
    gates.call(wait="5").assert_refused("usage", 125, "with its unit")


def test_the_gates_are_asked_again_after_a_wait(gates):
    gates.declare(t=MARKING)
    token = gates.reach("token", "issue")[0]["token"]
    waiter = gates.start(token=token, wait="10m")
    approval = wait_until(lambda: pending(gates))[0]
    gates.reach("token", "revoke", token)
    gates.reach("approvals", "approve", approval)
    assert json.loads(waiter.communicate()[0])["reason"] == "token_invalid" and not gates.runs()


def test_the_manifest_is_read_again_after_a_wait(gates):
    gates.declare(t=MARKING)
    waiter = gates.start(wait="10m")
    approval = wait_until(lambda: pending(gates))[0]
    gates.declare("agents: []", t=MARKING)
    gates.reach("approvals", "approve", approval)
    assert json.loads(waiter.communicate()[0])["reason"] == "policy_denied" and not gates.runs()


def test_a_wait_says_what_for_and_a_signal_ends_it_on_record(gates, world):
    gates.declare(t=MARKING)
    waiter = world.start(world.launcher(flags=["--wait", "10m"]), stderr=subprocess.PIPE)
    assert waiter.stderr.readline().split()[-1].decode() == pending(gates)[0]
    waiter.terminate()
    assert waiter.wait() == 122 and world.records()[-1]["reason"] == "requires_approval"


def test_a_person_sees_each_digit(gates, world):
    gates.declare(t=MARKING)
    approval = gates.call(args={"amount": 1000.000000000001})["approval_id"]
    assert "1000.000000000001" in world.reach("approvals", "show", approval).stdout


def test_notify_gets_each_request_once_and_no_tool_can_change_it(gates, world):
    script = world.file(
        "cwd/tell", "#!/bin/sh\ncat >>told; echo $REACH_TOKEN >>told; echo noise", 0o755
    )
    gates.declare("approvals: {notify: [./cwd/tell]}", t=MARKING)
    world.env["REACH_TOKEN"] = gates.reach("token", "issue")[0]["token"]
    gates.call(check=True)
    first, _ = gates.call(args={"a": "$(x)"}), gates.call(args={"a": "$(x)"})
    told = json.loads((world.root / "told").read_text())
    assert (told["approval_id"], told["arguments"]) == (first["approval_id"], {"a": "$(x)"})
    gates.approve(gates.call(command=["rm", script]))
    gates.call(command=["rm", script]).assert_violation("write", script)


@pytest.mark.parametrize("command, cause", [("./missing", "cannot run"), ("'false'", "status 1")])
def test_a_failed_notify_is_reported_and_loses_nothing(gates, command, cause):
    gates.declare(f"approvals: {{notify: [{command}]}}", t=MARKING)
    call = gates.call()
    call.assert_refused("requires_approval", 122, "Nobody has been told", cause)
    assert pending(gates) == [call["approval_id"]]


def test_a_decision_that_cannot_be_recorded_is_not_made(gates, world):
    gates.declare(t=MARKING)
    approval = gates.call()["approval_id"]
    world.journal.unlink()
    world.journal.mkdir()
    gates.reach("approvals", "approve", approval, status=2)
    assert pending(gates) == [approval]


@pytest.mark.heavy
def test_the_queue_has_a_limit_for_each_agent(gates, world):
    gates.declare(t="side_effect: true")
    cases = [{"tool": "t", "args": {"n": n}, "expect": "requires_approval"} for n in range(1001)]
    cases[-1]["expect"] = "quota_exceeded"
    cases.append({"tool": "t", "agent": "other", "expect": "requires_approval"})
    gates.reach("test", world.file("cases.yaml", json.dumps(cases)))


@pytest.mark.parametrize(
    "call",
    [
        {"command": ["sh", "job"]},
        {"command": ["sh", "-c", "true && . ./job"]},
        {"command": ["sh", "-c", 'sh "$PWD"/j"o"b']},
        {"command": ["sh", "-c", "(cd /); cd -- ..; true -C 3; sh cwd/job"]},
        {"command": ["awk", "--file=job"]},
        {"args": {"script": "job"}},
    ],
)
def test_an_approval_covers_the_content_of_a_script_that_the_caller_names(gates, world, call):
    keys = "command: [sh, '{script}'], input_schema: {properties: {script: {}}}"
    gates.declare(t=f"permission_level: write, sandbox: {{write: [./cwd]}}, {keys}")
    script = world.file("cwd/job", "# approved\n")
    approval = gates.approve(gates.call(**call))
    assert list(gates.reach("approvals", "show", approval)[0]["files"]) == [str(script)]
    script.write_text("echo ran >>marks\n")
    gates.call(**call, approval=approval).assert_refused(
        "approval_invalid", 126, "content of a file"
    )
    assert (gates.reason(**call), gates.runs()) == ("requires_approval", 0)
    script.write_text("# approved\n")
    assert gates.call(**call)["executed"]


@pytest.mark.parametrize("words, file", [(["-ma.b"], "a/b.py"), (["a"], "a/__main__.py")])
def test_and_of_what_python_runs_by_another_name(gates, world, words, file):
    gates.declare(t="permission_level: write, sandbox: {write: [./cwd]}")
    script = world.file(f"cwd/{file}", "# approved")
    approval = gates.approve(gates.call(command=["python3", *words]))
    assert list(gates.reach("approvals", "show", approval)[0]["files"]) == [str(script)]


def test_and_of_a_file_on_standard_input_but_not_of_its_output(gates, world):
    gates.declare(t="permission_level: write, sandbox: {write: [./cwd]}")
    gates.approve(gates.printing("approved", then="echo ran >> marks"))
    world.file("cwd/marks", "changed by somebody else")
    assert gates.printing("other", then="echo ran >> marks")["reason"] == "requires_approval"
    gates.printing("approved", then="echo ran >> marks").assert_clean("approved")


def test_a_request_that_cannot_be_recorded_is_not_queued(gates, world):
    gates.declare(t="require_approval: true", plain="")
    gates.reach("approvals", "list")
    while not world.journal.exists() or world.journal.stat().st_size < 200_000:
        gates.call("plain", args={"filler": "x" * 16_000})
    full = ["prlimit", f"--fsize={world.journal.stat().st_size}", *gates.argv()]
    Call(world.run(full)).assert_refused("audit_unavailable", 125)
    assert gates.reach("approvals", "list") == []
