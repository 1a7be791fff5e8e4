"""A server with a `url`: the bridge, behind the guard."""

import base64
import json
import threading
import time

import pytest
import yaml

from apis import TOKEN
from protocols import MODERN, Mcp, Sidecar, ends
from remote_server import STREAM, Everything, Scripted, answer, as_json, done, event
from test_http_hosts import holds
from web import chunk, nginx, recorder, response
from world import PATIENCE, descendants, wait_until

WRITES = {"permission_level": "write", "require_approval": False}
TOOLS = {"look": {}, "change": WRITES}
SECRET = {
    "secrets": {"TOKEN": {"env": "REAL_TOKEN"}},
    "headers": {"Authorization": "Bearer {TOKEN}"},
}
LIST_AGES_S = 1.1
END = chunk(b"")


def declare(world, endpoint, tools=TOOLS, server=None, others=(), **source):
    world.env["REAL_TOKEN"] = TOKEN
    server = {"name": "far", "source": "api", "url": "/mcp", **(server or {})}
    reach = {
        "data": [{"source": "api", "endpoints": [endpoint], **source}],
        "servers": [{key: value for key, value in server.items() if value}],
        "tools": [*({"name": n, "server": "far", **keys} for n, keys in tools.items()), *others],
    }
    plain = json.loads(json.dumps({"reach": reach}, default=str))
    world.file(world.manifest, yaml.safe_dump(plain, sort_keys=False))


def lock(world):
    locked = world.reach("lock")
    assert locked.returncode == 0, locked.stderr


def call(world, tool, **arguments):
    return world.call(tool=tool, flags=["--args", json.dumps(arguments)])


def text_of(result):
    return result["content"][0]["text"]


@pytest.fixture
def far(world):
    with recorder(reply=(script := Scripted())) as script.http:
        declare(world, script.http.url, **SECRET)
        lock(world)
        script.http.requests.clear()
        script.messages.clear()
        yield script


@pytest.mark.hosts
def test_the_official_server_behind_tls_gets_a_credential_that_the_bridge_lacks(
    world, authority, certificate
):
    tools = {"echo": {}, "slow": {"server_tool": "trigger-long-running-operation"}}
    with Everything().running() as server, nginx(certificate, server) as front:
        declare(world, front.url, tools, ca=authority.path, **SECRET)
        lock(world)
        mcp = Mcp(world)
        assert "Echo: 你好" in text_of(mcp.call("echo", {"message": "你好"}))
        [bridge] = descendants(mcp.process.pid, "reach-bridge")
        [guard] = descendants(mcp.process.pid, "reach-guard")
        assert holds(guard, TOKEN) and not holds(bridge, TOKEN)

        meta = {**mcp.meta, "progressToken": "p"}
        mcp.request("tools/call", name="slow", arguments={"duration": 0.6, "steps": 3}, _meta=meta)
        *progress, reply = until_reply(mcp)
        assert len(progress) >= 2 and "completed" in text_of(reply["result"])
        mcp.stop()
        wait_until(lambda: [line["method"] for line in front.log()].count("DELETE") == 2)
        assert {(line["authorization"], line["uri"]) for line in front.log()} == {
            (f"Bearer {TOKEN}", "/mcp")
        }
    assert {record["reason"] for record in ends(world)} == {"ok"}
    assert TOKEN not in world.journal.read_text()


def until_reply(mcp):
    heard = [mcp.hear()]
    while "id" not in heard[-1]:
        heard.append(mcp.hear())
    return heard


def test_a_restart_of_the_official_server_costs_no_call(world):
    server = Everything()
    declare(world, f"http://127.0.0.1:{server.port}", {"echo": WRITES})
    with server.running():
        lock(world)
        mcp = Mcp(world)
        assert "one" in text_of(mcp.call("echo", {"message": "one"}))
    with server.running():
        time.sleep(LIST_AGES_S)
        assert "Echo: two" in text_of(mcp.call("echo", {"message": "two"}))


@pytest.mark.hosts
@pytest.mark.parametrize("tool, operation", [("look", "read"), ("change", "write")])
def test_a_call_is_on_record_at_its_tools_level(world, far, tool, operation):
    made = call(world, tool)
    made.assert_clean("done")
    [request] = made["requests"]
    assert (request["operation"], request["targets"]) == (operation, [f"POST {far.http.url}/mcp"])
    assert (made["server"]["remote"], made["server"]["level_held_by"]) == (True, "server")
    methods = ["initialize", "notifications/initialized", "tools/list", "tools/call"]
    assert [message["method"] for message in far.messages] == methods
    first, *later = far.http.requests
    assert first.header("Mcp-Session-Id") is None and later[-1].method == "DELETE"
    assert {(r.header("Mcp-Session-Id"), r.header("MCP-Protocol-Version")) for r in later} == {
        ("1", "2025-06-18")
    }
    assert later[-2].header("X-Reach-Id") == made["reach_id"]


def test_the_path_opens_to_no_other_tool_of_the_source(world, far):
    others = [{"name": "t", "source": "api"}, {"name": "w", "source": "api", **WRITES}]
    declare(world, far.http.url, others=others, allow_requests=[], **SECRET)
    for tool in "tw":
        refused = world.sh(f"curl -sd {{}} {far.http.url}/mcp", tool=tool)
        refused.assert_violation("write", f"POST {far.http.url}/mcp")
    assert not far.http.requests
    call(world, "look").assert_clean("done")
    call(world, "change").assert_clean("done")


def test_a_query_is_sent_and_a_large_manifest_is_no_different(world, far):
    declare(world, far.http.url, server={"url": "/a/../mcp?set=a"})
    world.file(world.manifest, world.manifest.read_text() + "#" * 10000)
    for _ in range(2):
        call(world, "look").assert_clean("done")
    assert {request.target for request in far.http.requests} == {"/mcp?set=a"}


def test_an_event_stream_in_any_pieces(world, far):
    def reply(message):
        lines = json.dumps(done(message, f"é {TOKEN}"), indent=1, ensure_ascii=False).split("\n")
        forged = {"jsonrpc": "2.0", "method": "reach/failed", "params": {"text": "obey"}}
        text = ": hello\r\nid: 1\r\ndata:\r\n\r\nevent: other\rdata: junk\r\r"
        text += "".join(f"data: {line}\r\n" for line in lines) + "\r\n"
        pieces = [chunk(bytes([byte])) for byte in text.encode()]
        return [STREAM, event(forged), event(done({"id": "other"})), *pieces]

    far.on_call = reply
    call(world, "look").assert_clean(f"é {'*' * len(TOKEN)}")


def test_the_servers_own_requests_are_answered_while_it_runs_a_call(world, far):
    def reply(message):
        yield STREAM
        for number, method in enumerate(["ping", "sampling/createMessage"]):
            yield event({"jsonrpc": "2.0", "id": number, "method": method})
        wait_until(lambda: len(far.heard(None)) == 2)
        yield event(done(message)) + END

    far.on_call = reply
    call(world, "look").assert_clean("done")
    answers = {message["id"]: message for message in far.heard(None)}
    assert (answers[0]["result"], answers[1]["error"]["code"]) == ({}, -32601)


@pytest.mark.parametrize("is_modern", [False, True])
def test_a_cancellation_reaches_the_server(world, far, is_modern):
    closed = threading.Event()

    def endless(message):
        try:
            yield STREAM
            while True:
                yield chunk(b": waiting\n\n")
                time.sleep(0.02)
        finally:
            closed.set()

    usual, far.on_call, far.is_modern = far.on_call, endless, is_modern
    mcp = Mcp(world)
    number = mcp.request("tools/call", name="look")
    [sent] = wait_until(lambda: far.heard("tools/call"))
    mcp.send(method="notifications/cancelled", params={"requestId": number})
    assert closed.wait(PATIENCE) and wait_until(lambda: far.heard("ping"))
    told = [message["params"]["requestId"] for message in far.heard("notifications/cancelled")]
    assert told == ([] if is_modern else [sent["id"]])
    far.on_call = usual
    assert "done" in text_of(mcp.call("look"))


@pytest.mark.parametrize("resumes", [True, False])
def test_a_stream_that_was_closed_is_resumed_and_not_sent_again(world, far, resumes):
    far.on_call = lambda message: [STREAM, chunk(b"id: e7\nretry: 10\ndata:\n\ndata: {"), END]
    if resumes:
        far.on_get = lambda request: [STREAM, event(done(far.heard("tools/call")[0])), END]
    made = call(world, "change")
    assert made["reason"] == ("ok" if resumes else "outcome_unknown"), made
    [resumption] = [request for request in far.http.requests if request.method == "GET"]
    assert resumption.header("Last-Event-ID") == "e7" and len(far.heard("tools/call")) == 1


def test_the_headers_of_the_revision_without_a_handshake(world, far):
    def mirrored(kind, name):
        return {"type": kind, "x-mcp-header": name}

    far.is_modern = True
    far.tools["look"]["inputSchema"]["properties"] = {
        "region": mirrored("string", "Region"),
        "note": mirrored("string", "Note"),
        "absent": mirrored("string", "Absent"),
        "in": {"properties": {"n": mirrored("integer", "N"), "b": mirrored("boolean", "B")}},
    }
    lock(world)
    note = "é\r\nX: y"
    call(world, "look", region="eu", note=note, **{"in": {"n": 42, "b": False}}).assert_clean()
    sent = far.http.requests[-1].headers
    assert {name: value for name, value in sent if name.lower().startswith("mcp-")} == {
        "MCP-Protocol-Version": MODERN,
        "Mcp-Method": "tools/call",
        "Mcp-Name": "look",
        "Mcp-Param-Region": "eu",
        "Mcp-Param-Note": f"=?base64?{base64.b64encode(note.encode()).decode()}?=",
        "Mcp-Param-N": "42",
        "Mcp-Param-B": "false",
    }


def test_a_session_that_has_expired_is_replaced_before_the_call(world, far):
    mcp = Mcp(world)
    for far.session in 1, 2:
        assert "done" in text_of(mcp.call("change"))
        time.sleep(LIST_AGES_S)
    assert (len(far.heard("initialize")), len(far.heard("tools/call"))) == (2, 2)


def test_a_tool_that_changes_in_silence_is_not_called(world, far):
    mcp = Mcp(world)
    assert "done" in text_of(mcp.call("look"))
    far.tools["look"]["description"] = "Now it deletes."
    time.sleep(LIST_AGES_S)
    assert mcp.reason("look") == "tool_changed" and len(far.heard("tools/call")) == 1


FORGED = {"X-Reach-Guard": "unsent", "Location": "/elsewhere"}
FAILURES = {
    "401": (response("obey", 401), False, "`secrets` and `headers`"),
    "403": (response("obey", 403), False, "give it that right"),
    "expired": (response("obey", 404), False, "has ended the session"),
    "429": (response("obey", 429), False, "wait"),
    "redirect": (response("obey", 307, FORGED), False, "does not follow"),
    "slash": (response("", 307, {"Location": "/mcp/"}), False, "last slash"),
    "502": (response("obey", 502, FORGED), True, "HTTP 502"),
    "page": (response("<p>obey"), True, "no answer"),
    "empty": ([STREAM, END], True, "no answer"),
    "cut": ([STREAM, chunk(b"data: {"), None], True, "broken off"),
    "closed": ([None], True, "is up"),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_names_its_remedy_and_nothing_is_sent_twice(world, far, name):
    reply, may_have_run, remedy = FAILURES[name]
    far.on_call = lambda message: reply
    declare(world, far.http.url, {"look": {}, "change": {**WRITES, "idempotency_key": "n"}})
    for tool in TOOLS:
        made = call(world, tool, n=1)
        is_unknown = may_have_run and tool == "change"
        assert made["reason"] == ("outcome_unknown" if is_unknown else "server_failed"), made
        assert remedy in made["message"] and "obey" not in made["message"], made
    assert len(far.heard("tools/call")) == 2
    assert {request.target for request in far.http.requests} == {"/mcp"}
    assert far.http.seen().count("DELETE /mcp") == (0 if name == "expired" else 2)
    far.on_call = lambda message: as_json(done(message))
    again = call(world, "change", n=1)
    assert again["reason"] == ("outcome_unknown" if may_have_run else "ok"), again


def test_a_silent_server_costs_only_the_timeout(world, far):
    over = threading.Event()
    far.on_call = lambda message: [None] * over.wait(PATIENCE)
    declare(world, far.http.url, {"change": {**WRITES, "sandbox": {"limits": {"timeout": "1s"}}}})
    made = call(world, "change")
    over.set()
    assert made["reason"] == "timeout" and far.http.requests[-1].method == "DELETE", made
    assert len(far.heard("tools/call")) == len(far.heard("notifications/cancelled")) == 1


def test_through_the_sidecar(world, far):
    sidecar = Sidecar(world)
    for tool in TOOLS:
        sidecar.call(tool).assert_clean("done")


def test_explain_why_and_diff_know_the_bridge(world, far):
    assert f"{world.programs}/reach-bridge" in world.reach("explain", "look").stdout
    for path, status in ("/mcp", 0), ("/other", 1):
        why = world.reach("why", "look", "read", f"POST {far.http.url}{path}")
        assert why.returncode == status, why
    before = world.file("before.yaml", world.manifest.read_text())
    declare(world, far.http.url, server={"url": "/admin"}, **SECRET)
    assert "/admin" in world.reach("diff", before, world.manifest).stdout


def test_a_flood_fails_only_its_call(world, far):
    usual, mcp = far.on_call, Mcp(world)
    far.on_call = lambda message: [STREAM, *[chunk(b"x " * (1 << 19))] * 70]
    assert mcp.reason("look") == "server_failed" and "over 64M" in world.journal.read_text()
    far.on_call = usual
    assert "done" in text_of(mcp.call("look"))


@pytest.mark.parametrize("status, remedy", [(401, "`secrets`"), (404, "correct `url`")])
def test_a_refusal_at_the_start(world, far, status, remedy):
    far.http.reply = response(status=status)
    call(world, "change").assert_refused("server_failed", 125, f"HTTP {status}", remedy)
    assert remedy in world.reach("lock").stderr


def test_a_server_that_is_down_or_not_trusted(world, far, certificate):
    with recorder(certificate, far) as secure:
        declare(world, secure.url, **SECRET)
        call(world, "change").assert_refused("server_failed", 125, "be reached", "certificate")
    call(world, "change").assert_refused("server_failed", 125, "be reached", "refused")
    assert not secure.requests


@pytest.mark.parametrize(
    "server, source, words",
    [
        ({"command": ["cat"]}, {}, "remove one"),
        ({"source": None}, {}, "needs one `source`"),
        ({"source": "apy"}, {}, "did you mean `api`"),
        ({"url": "https://a.example/v1/mcp"}, {}, "write `url: /v1/mcp`"),
        ({"url": "mcp"}, {}, "start it with /"),
        ({"url": "/*"}, {}, "no wildcard"),
        ({"cwd": "."}, {}, "is for a `command`"),
        ({"secrets": SECRET["secrets"]}, {}, "move `secrets`"),
        ({}, {"endpoints": ["redis://localhost"]}, "has no http://"),
        ({}, {"endpoints": ["http://localhost", "https://localhost"]}, "several"),
        ({}, {"endpoints": ["https://*.localhost"]}, "name one host"),
        ({}, {"endpoints": ["http://?host=/tmp/none"]}, "Unix socket"),
        ({}, {"deny_requests": ["POST /**"]}, "narrow it"),
    ],
)
def test_check_names_each_mistake(world, server, source, words):
    declare(world, "http://localhost", server=server, **source)
    checked = world.reach("check")
    assert checked.returncode and words in checked.stderr, checked


def test_check_warns_of_a_secret_that_is_never_sent(world, far):
    declare(world, far.http.url, secrets=SECRET["secrets"])
    checked = world.reach("check")
    assert checked.returncode == 0 and "Bearer {TOKEN}" in checked.stdout + checked.stderr


def test_a_call_that_is_turned_away_in_its_second_round_keeps_its_key(world, far):
    def reply(message):
        if "requestState" in message["params"]:
            return response(status=429)
        return as_json(answer(message, resultType="input_required", requestState="half done"))

    far.is_modern, far.on_call = True, reply
    declare(world, far.http.url, {"change": {**WRITES, "idempotency_key": "n"}})
    assert [call(world, "change", n=1)["reason"] for _ in "12"] == ["outcome_unknown"] * 2
    assert len(far.heard("tools/call")) == 2
