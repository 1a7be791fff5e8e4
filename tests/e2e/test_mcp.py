"""`reach mcp`, message by message."""

import json
import signal

import pytest

from protocols import ECHO, HELD, MARKS, META, MODERN, Mcp, Sidecar, ends
from world import PATIENCE, processes_with, wait_until

pytestmark = pytest.mark.portable

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
CAN_ELICIT = {"elicitation": {"form": {}}}
ELICITS = "approvals: {elicit: true}"
YES = {"action": "accept", "content": {"approve": True}}
ANSWERS = [
    (YES, "ok"),
    ({"action": "accept", "content": {"approve": False}}, "approval_invalid"),
    ({"action": "decline"}, "approval_invalid"),
    ({"action": "cancel", "content": {"approve": True}}, "requires_approval"),
    ({"action": "accept", "content": {"approve": "true"}}, "requires_approval"),
]


def test_discovery_and_the_list_have_the_new_revisions_fields(gates, start):
    gates.declare()
    mcp = start()
    found = mcp.ask("server/discover")["result"]
    assert found["supportedVersions"][:2] == [MODERN, "2025-11-25"]
    assert "tools" in found["capabilities"]
    for result in found, mcp.ask("tools/list")["result"]:
        assert (result["ttlMs"], result["cacheScope"]) == (0, "private")
        assert result["_meta"][f"{META}serverInfo"]["name"] == "reach"
    assert found["resultType"] == mcp.call()["resultType"] == "complete"


@pytest.mark.parametrize(
    "wanted, agreed",
    [(old, old) for old in ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")]
    + [("2031-01-01", "2025-11-25"), (MODERN, "2025-11-25")],
)
def test_the_handshake_agrees_on_a_version(gates, world, wanted, agreed):
    gates.declare()
    mcp = Mcp(world)
    assert mcp.shake_hands(wanted)["protocolVersion"] == agreed
    assert list(mcp.ask("tools/list")["result"]) == ["tools"]
    assert list(mcp.call()) == ["content", "isError", "structuredContent"]
    assert mcp.ask("ping")["result"] == {}


def test_a_request_needs_a_known_version_or_a_handshake(gates, world):
    gates.declare(t=f"{MARKS}, require_approval: false")
    mcp = Mcp(world)
    error = mcp.ask("tools/call", name="t", _meta={f"{META}protocolVersion": "1999"})["error"]
    assert (error["data"]["requested"], error["data"]["supported"][0]) == ("1999", MODERN)
    for meta in {}, {f"{META}protocolVersion": MODERN}:
        assert mcp.ask("tools/call", name="t", _meta=meta)["error"]["code"] == -32602
    assert gates.runs() == 0


def test_the_list_has_only_what_the_agent_may_call_and_what_can_run(gates, world):
    gates.declare(
        "agents: [{name: a, allow: [{tool: [look, pay, mail, bare]}]}]",
        look="",
        pay="permission_level: write, idempotency_key: id",
        mail="side_effect: true, sandbox: {network: ['127.0.0.1:9']}",
        hidden="",
    )
    world.manifest.write_text(world.manifest.read_text() + "    - {name: bare}\n")
    mcp = Mcp(world, agent="a")
    hints = {
        name: [hint.removesuffix("Hint") for hint, holds in tool["annotations"].items() if holds]
        for name, tool in mcp.tools().items()
    }
    assert hints == {
        "look": ["readOnly", "idempotent"],
        "pay": ["destructive", "idempotent"],
        "mail": ["destructive", "openWorld"],
        "reach_call_status": ["readOnly", "idempotent"],
    }
    assert mcp.reason("hidden") == "policy_denied"
    assert "bare is not offered" in mcp.log()


def test_the_output_schema_is_that_of_the_filtered_result(gates, start):
    fields = "{id: {type: integer}, pin: {type: integer}, salary: {type: number}}"
    gates.declare(
        t=f"""{ECHO}, fields_whitelist: [id, pin], mask: {{pin: full}},
      output_schema: {{type: object, properties: {fields}, required: [id, salary]}}"""
    )
    mcp = start()
    assert mcp.tools()["t"]["outputSchema"]["properties"]["result"] == {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "pin": {"type": "string"}},
        "required": ["id"],
    }
    result = mcp.call("t", {"id": 7, "pin": 1234, "salary": 190000.5})
    assert result["structuredContent"]["result"] == json.loads(result["content"][0]["text"])
    assert list(result["structuredContent"]["result"]) == ["id", "pin"]
    assert "190000.5" not in json.dumps(result)


def test_numbers_keep_their_digits_both_ways(gates, start):
    gates.declare(t=ECHO)
    mcp = start()
    mcp.shake_hands()
    arguments = '{"n":9007199254740993,"d":0.10,"城":"上海"}'.encode()
    head = b'{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"t","arguments":'
    mcp.write(head + arguments + b"}}")
    assert b'"result":' + arguments in mcp.line()


def test_a_refusal_is_a_tool_error_with_its_reason_and_reach_id(gates, world, start):
    gates.declare(t="args: {allow_tables: [orders]}, fallback_action: Ask for orders.")
    result = start().call("t", {"table": "salaries"})
    record = world.records()[-1]
    assert result["isError"] and record["reason"] == "table_not_allowed"
    for part in record["reason"], record["reach_id"], "Ask for orders.":
        assert part in result["content"][0]["text"]
        assert part in result["structuredContent"].values()


def test_the_model_is_not_told_how_to_widen_the_manifest(gates, world):
    gates.declare(t=f"command: [touch, {world.cwd}/new], cwd: ./cwd")
    result = Mcp(world).call()
    assert result["structuredContent"]["reason"] == "undeclared_access"
    assert (
        "sandbox.write" not in json.dumps(result) and "sandbox.write" in world.journal.read_text()
    )


def test_a_failed_tool_is_an_error_with_both_streams(gates, start):
    gates.declare(t="command: [sh, -c, 'echo out; echo err >&2; exit 3']")
    result = start().call()
    texts = [part["text"] for part in result["content"]]
    assert result["isError"] and texts[:2] == ["out\n", "Standard error:\nerr\n"]
    assert result["structuredContent"]["exit_code"] == 3


@pytest.mark.parametrize("output", ["", "\n", " \u3000\t\n"], ids=len)
@pytest.mark.parametrize("status", [0, 3])
def test_no_block_of_text_is_blank(gates, world, output, status):
    gates.declare(t=f"""command: [sh, -c, 'printf "$0"; exit {status}', {json.dumps(output)}]""")
    result = Mcp(world).call()
    assert result["content"] and all(part["text"].strip() for part in result["content"])
    assert result["structuredContent"].get("stdout", "") == output


@pytest.mark.parametrize(
    "rule, reason", [("cache: 1m", "cached"), ("idempotency_key: id", "replayed")]
)
def test_an_earlier_result_says_so(gates, world, rule, reason):
    effect = ", side_effect: true, require_approval: false" if reason == "replayed" else ""
    gates.declare(t=f"{ECHO}, {rule}{effect}")
    mcp = Mcp(world)
    first, second = (mcp.call("t", {"id": 1}) for _ in "12")
    first_id = first["structuredContent"]["reach_id"]
    output, note = second["content"]
    assert first["content"] == [output] and reason in note["text"] and first_id in note["text"]
    assert second["structuredContent"]["original_reach_id"] == first_id


@pytest.mark.parametrize("refusals", [1, 2000])
def test_many_refusals_make_a_small_result(gates, world, refusals):
    script = f"touch $(seq {refusals}); seq {2000 // refusals} 4000 >&2; echo last >&2"
    gates.declare(t=f"command: [sh, -c, '{script}'], cwd: ./cwd")
    result = Mcp(world).call()
    fields = result["structuredContent"]
    assert fields["reason"] == "undeclared_access" and fields["stderr"].endswith("4000\nlast\n")
    assert fields["truncated"] == ("left out" in fields["stderr"]) == (refusals > 1)
    assert refusals == 1 or len(json.dumps(result)) < 12_000


def test_a_client_with_a_handshake_is_told_of_a_new_stage(gates, start):
    stages = "stages: [{name: plan, permission_level: read}, {name: act}]"
    gates.declare(stages, t="", pay="permission_level: write")
    mcp = start(session="s")
    assert mcp.shake_hands()["capabilities"]["tools"]["listChanged"]
    builtins = ["reach_request_access", "reach_next_stage", "reach_call_status"]
    assert (list(mcp.tools()), mcp.reason()) == (["t", *builtins], "ok")
    gates.reach("session", "stage", "s", "act")
    assert mcp.hear() == {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
    assert list(mcp.tools()) == ["t", "pay", "reach_call_status"]


def test_a_cursor_has_to_start_a_page(gates, world):
    gates.declare(t="", u="")
    mcp = Mcp(world)
    assert [tool["name"] for tool in mcp.ask("tools/list", cursor="u")["result"]["tools"]] == ["u"]
    assert mcp.ask("tools/list", cursor="gone")["error"]["code"] == -32602


def test_an_id_cannot_take_the_room_of_the_result(gates, world):
    gates.declare(t=f"{MARKS}, require_approval: false")
    mcp = Mcp(world)
    mcp.shake_hands()
    mcp.send(id="x" * (2 << 20), method="tools/call", params={"name": "t"})
    assert "64 KiB" in mcp.hear()["error"]["message"] and gates.runs() == 0


def test_bytes_that_are_not_utf_8_also_go_back_exactly(gates, world):
    gates.declare(t=r"command: [printf, 'a\377']")
    fields = Mcp(world).call()["structuredContent"]
    assert (fields["invalid_utf8"], fields["stdout_base64"]) == (True, "Yf8=")


def test_a_tool_cannot_read_or_write_the_protocol(gates, world):
    forged = json.dumps(json.dumps({"jsonrpc": "2.0", "id": 1, "result": {}}))
    gates.declare(t=f"stdin: inherit, command: [sh, -c, 'cat; echo \"$0\"', {forged}]")
    mcp = Mcp(world)
    assert mcp.call()["structuredContent"]["result"]["jsonrpc"] == "2.0"
    assert mcp.ask("ping")["result"]["resultType"] == "complete"


def test_a_traceparent_goes_into_the_audit(gates, world, start):
    gates.declare()
    mcp = start()
    for traceparent in TRACEPARENT, "00-no\n":
        mcp.call(_meta={**mcp.meta, "traceparent": traceparent})
    starts = [record for record in world.records() if record["type"] == "start"]
    assert [record.get("traceparent") for record in starts] == [TRACEPARENT, None]


def test_one_server_is_one_session(gates, world):
    gates.declare("agent: {max_tool_calls_per_task: 1}")
    for mcp in Mcp(world), Mcp(world), Mcp(world, session="s"):
        assert [mcp.reason(), mcp.reason()] == ["ok", "quota_exceeded"]
    assert Mcp(world, session="s").reason() == "quota_exceeded"


def test_a_call_goes_by_the_manifest_as_it_is(gates, world):
    gates.declare()
    mcp = Mcp(world)
    assert mcp.reason() == "ok"
    gates.declare(t="permision_level: read")
    assert mcp.reason() == "manifest_invalid"
    assert "manifest_invalid" in mcp.ask("tools/list")["error"]["message"]
    gates.declare(u="")
    assert (mcp.reason(), list(mcp.tools())) == ("tool_not_registered", ["u"])


def test_calls_run_side_by_side_and_cancelling_kills_only_that_one(gates, world, start):
    gates.declare(t=HELD, u=HELD.replace("freed", str(world.root)))
    mcp = start()
    kept, cancelled = (mcp.request("tools/call", name=name) for name in "tu")
    wait_until(lambda: gates.runs() == 2)
    mcp.send(method="notifications/cancelled", params={"requestId": cancelled})
    assert [(end["tool"], end["reason"]) for end in wait_until(lambda: ends(world))] == [
        ("u", "cancelled")
    ]
    assert not processes_with(f"echo {world.root}")
    world.file("cwd/go")
    assert mcp.hear()["id"] == kept
    assert "result" in mcp.ask("ping")


def test_at_the_end_of_input_running_calls_are_answered(gates, world, start):
    gates.declare(t=HELD)
    mcp = start()
    mcp.request("tools/call", name="t")
    mcp.process.stdin.close()
    wait_until(gates.runs)
    world.file("cwd/go")
    assert mcp.hear()["result"]["content"][0]["text"] == "freed\n"
    assert mcp.process.wait(PATIENCE) == 0


def test_nothing_runs_for_a_client_that_has_gone(gates, world, start):
    gates.declare(t=MARKS)
    mcp = start(wait="5m", session="s")
    mcp.request("tools/call", name="t")
    queue = wait_until(lambda: gates.reach("approvals", "list"))
    mcp.process.stdout.close()
    mcp.process.wait(PATIENCE)
    wait_until(lambda: [record["type"] for record in world.records()[-1:]] == ["refusal"])
    gates.reach("approvals", "approve", queue[0]["approval_id"])
    assert (
        gates.runs(),
        gates.reach("approvals", "show", queue[0]["approval_id"])[0]["state"],
    ) == (0, "approved")


def test_calls_that_wait_for_a_person_hold_up_no_other(gates, world):
    gates.declare(t=MARKS, u="")
    mcp = Mcp(world, wait="5m")
    for number in range(70):
        mcp.request("tools/call", name="t", arguments={"n": number})
    assert (mcp.reason("u"), list(mcp.tools())) == ("ok", ["t", "u", "reach_call_status"])


@pytest.mark.parametrize("size", [8 << 20, 20 << 20])
@pytest.mark.parametrize(
    "form, known",
    [
        (b'{"id": 7, "params": {"id": 1, "a": "%s"}}', {"id": 7}),
        (b'{"params": {"id": 1, "a": "%s"}, "id": "x"}\r', {"id": "x"}),
        (b'{"params": {"a": "%s", "id": 1}}', {}),
    ],
)
def test_an_oversized_request_is_answered_under_its_own_id(gates, world, size, form, known):
    gates.declare()
    mcp = Mcp(world)
    mcp.write(form % (b"x" * size))
    reply = mcp.hear()
    assert "8 MiB" in reply.pop("error")["message"] and reply == {"jsonrpc": "2.0", **known}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_tool_outlives_its_server(gates, world, start, number):
    gates.declare(t=HELD)
    mcp = start()
    mcp.request("tools/call", name="t")
    wait_until(gates.runs)
    mcp.process.send_signal(number)
    assert wait_until(lambda: ends(world))[0]["reason"] == "cancelled"


@pytest.mark.parametrize(
    "line, code, phrase",
    [
        (b"{", -32700, "not valid JSON"),
        (
            b'{"jsonrpc":"2.0","id":5,"method":"tools/call",'
            b'"params":{"name":"t","arguments":{"a":01}}}',
            -32700,
            "not valid JSON",
        ),
        (b"\xff\x00", -32700, "UTF-8"),
        (b"[" * 100_000, -32700, "depth"),
        (b'{"jsonrpc":"2.0","id":5,"id":6,"method":"ping"}', -32700, "duplicate"),
        (b'[{"jsonrpc":"2.0","id":5,"method":"ping"}]', -32600, "batch"),
        (b'{"id":5,"method":"ping"}', -32600, "jsonrpc"),
        (b'{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600, "`id`"),
        (b'{"jsonrpc":"2.0","id":5,"method":"ping","params":[]}', -32602, "not an object"),
        (b'{"jsonrpc":"2.0","id":5,"method":"approvals/approve"}', -32601, "only tools"),
        (b'{"jsonrpc":"2.0","id":5,"method":"tools/call"}', -32602, "`name`"),
        (b'"' + b"x" * (9 << 20) + b'"', -32600, "8 MiB"),
    ],
    ids=lambda value: "line" if isinstance(value, bytes) else None,
)
def test_a_bad_message_gets_an_error_and_the_server_goes_on(gates, world, line, code, phrase):
    gates.declare()
    mcp = Mcp(world)
    mcp.shake_hands()
    mcp.write(line)
    error = mcp.hear()["error"]
    assert error["code"] == code and phrase in error["message"]
    assert mcp.reason() == "ok"


@pytest.mark.parametrize(
    "arguments",
    [
        b'{"a":1,"a":2}',
        b"[1]",
        b'{"a":"%s"}' % (b"x" * 2**20),
        b'{"a":NaN}',
        b'{"a":"\\ud800"}',
        b'{"a":%s}' % (b"[" * 200 + b"]" * 200),
    ],
    ids=len,
)
def test_bad_arguments_are_a_refusal_on_record(gates, world, arguments):
    gates.declare()
    mcp = Mcp(world)
    mcp.shake_hands()
    head = b'{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"t","arguments":'
    mcp.write(head + arguments + b"}}\r")
    assert mcp.hear()["result"]["structuredContent"]["reason"] == "usage"
    assert world.records()[-1]["reason"] == "usage"


def test_approval_goes_through_the_queue(gates, start):
    gates.declare(t=MARKS)
    mcp = start(capabilities=CAN_ELICIT)
    asked = mcp.call()["structuredContent"]
    assert (asked["status"], gates.runs()) == ("pending_approval", 0)
    gates.reach("approvals", "approve", asked["approval_id"])
    assert [mcp.reason(), mcp.reason(), gates.runs()] == ["ok", "requires_approval", 1]


def test_an_approval_outlasts_a_restart_for_that_caller_alone(gates, world, start):
    gates.declare(t=MARKS)
    first = start(user="ann")
    asked = first.call()["structuredContent"]
    first.stop()
    gates.reach("approvals", "approve", asked["approval_id"])
    sidecar = {"socket": world.root / "reach.sock"} if world.callers else {}
    for other in {}, {"user": "bob"}, {"user": "ann", "session": "s"}:
        assert Mcp(world, **sidecar, **other).reason() == "requires_approval"
    again = Mcp(world, user="ann", **sidecar)
    assert [again.reason(), again.reason(), gates.runs()] == ["ok", "requires_approval", 1]


def test_an_approval_that_outlasts_its_session_is_one_agents(gates, world):
    agents = "agents: [{name: a, allow: [{tool: t}]}, {name: b, allow: [{tool: t}]}]"
    gates.declare(agents, t=MARKS)
    asked = Mcp(world, agent="a").call()["structuredContent"]["approval_id"]
    gates.reach("approvals", "approve", asked)
    assert Mcp(world, agent="b").reason() == gates.reason(agent="a") == "requires_approval"
    assert (Mcp(world, agent="a").reason(), gates.runs()) == ("ok", 1)


@pytest.mark.parametrize("shakes_hands", [False, True])
def test_what_the_server_lacks_gets_a_proper_answer(gates, world, shakes_hands):
    gates.declare()
    mcp = Mcp(world)
    if shakes_hands:
        mcp.shake_hands()
    assert mcp.ask("resources/list")["result"]["resources"] == []
    assert mcp.ask("resources/templates/list")["result"]["resourceTemplates"] == []
    assert mcp.ask("prompts/list")["result"]["prompts"] == []
    assert mcp.ask("completion/complete")["result"]["completion"] == {"values": []}
    assert mcp.ask("prompts/get", name="p")["error"]["code"] == -32602
    missing = mcp.ask("resources/read", uri="file:///none")["error"]["code"]
    assert missing == (-32002 if shakes_hands else -32602)


def test_with_wait_the_call_is_answered_once_a_person_has(gates, start):
    gates.declare(t=MARKS)
    mcp = start(wait="5m")
    mcp.request("tools/call", name="t")
    queue = wait_until(lambda: gates.reach("approvals", "list"))
    gates.reach("approvals", "approve", queue[0]["approval_id"])
    assert (mcp.hear()["result"]["isError"], gates.runs()) == (False, 1)


@pytest.mark.parametrize("answer, reason", ANSWERS)
def test_the_clients_user_decides_in_a_second_round(gates, world, answer, reason):
    gates.declare(ELICITS, t=MARKS)
    mcp = Mcp(world, CAN_ELICIT, user="ops")
    asked = mcp.call("t", {"amount": 19.9})
    assert (asked["resultType"], gates.runs()) == ("input_required", 0)
    assert "19.9" in asked["inputRequests"]["approval"]["params"]["message"]
    again = {"requestState": asked["requestState"], "inputResponses": {"approval": answer}}
    assert (mcp.reason("t", {"amount": 19.9}, **again), gates.runs()) == (reason, reason == "ok")
    deciders = [r.get("decided_by") for r in world.records() if r["type"] == "decision"]
    assert deciders[1:] == ([] if reason == "requires_approval" else ["ops"])


@pytest.mark.parametrize("answer, reason", ANSWERS)
def test_after_a_handshake_the_server_asks_the_user_itself(gates, world, answer, reason):
    gates.declare(ELICITS, t=MARKS)
    mcp = Mcp(world, CAN_ELICIT)
    mcp.shake_hands()
    mcp.request("tools/call", name="t")
    question = mcp.hear()
    assert (question["method"], gates.runs()) == ("elicitation/create", 0)
    mcp.send(id=question["id"], result=answer)
    assert mcp.hear()["result"]["structuredContent"]["reason"] == reason
    assert gates.runs() == (reason == "ok")


def test_an_answer_serves_only_the_call_that_was_shown(gates, world):
    gates.declare(ELICITS, t=MARKS, u=MARKS)
    mcp = Mcp(world, CAN_ELICIT)
    asked = mcp.call("t", {"amount": 1})
    again = {"requestState": asked["requestState"], "inputResponses": {"approval": YES}}
    assert "error" in mcp.ask("tools/call", name="u", arguments={"amount": 1}, **again)
    assert "error" in Mcp(world, CAN_ELICIT).ask("tools/call", name="t", **again)
    assert mcp.reason("t", {"amount": 1000}, **again) == "approval_invalid"
    assert [mcp.reason("t", {"amount": 1}, **again) for _ in "12"] == ["ok", "approval_invalid"]
    assert gates.runs() == 1


def test_the_model_cannot_approve_for_itself(gates, world):
    gates.declare(ELICITS, t=MARKS)
    mcp = Mcp(world)
    approval_id = mcp.call()["structuredContent"]["approval_id"]
    answers = {"inputResponses": {"approval": YES}}
    assert (
        mcp.reason("t", {"approve": True, "approval": approval_id, **answers})
        == "requires_approval"
    )
    assert mcp.reason(**answers) == "requires_approval"
    assert "error" in mcp.ask("tools/call", name="t", requestState=approval_id, **answers)
    assert gates.runs() == 0


def test_nobody_is_asked_through_the_sidecar(gates, world):
    gates.declare(ELICITS, t=MARKS)
    assert Mcp(world, CAN_ELICIT, socket=Sidecar(world).path).reason() == "requires_approval"


def test_a_missing_sidecar_is_a_tool_error(gates, world):
    gates.declare()
    mcp = Mcp(world, socket=world.root / "reach.sock")
    assert mcp.reason() == "sidecar_unavailable"
    Sidecar(world)
    assert mcp.reason() == "ok"
