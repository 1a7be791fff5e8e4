"""Each tool of somebody's MCP server runs under its own plan, in a process that stays up."""

import json
import os
import signal
import time

import pytest

from protocols import Sidecar, footprint
from served import WRITER, Scripted, facts, text
from web import recorder
from world import descendants, processes_with, wait_until

pytestmark = pytest.mark.portable

COUNT = "globals()['n'] = answer = globals().get('n', 0) + 1"
LATER = "threading.Timer(0.2, lambda: open({!r}, {!r})).start()"


@pytest.fixture
def server(world):
    return Scripted(world)


def running(server):
    return processes_with(f"{server.program}\0")


def listed(world, **changes):
    locked = json.loads((world.root / "reach_manifest.lock").read_text())["servers"]["s"]
    return [{"name": name, **entry, **changes.get(name, {})} for name, entry in locked.items()]


def records_of(world, reach_id, kind):
    own = [record for record in world.records() if record.get("reach_id") == reach_id]
    return [
        record.get("event", record) for record in own if record.get("kind", record["type"]) == kind
    ]


@pytest.mark.hosts
def test_the_kernel_holds_each_tool_to_its_own_plan(world, server):
    client, write = server.client(), f"open('{server.work}/a', 'w').write('a')"
    refused = facts(client.run("look", write))
    assert refused["status"] == "violation" and not (server.work / "a").exists()
    (event,) = records_of(world, refused["reach_id"], "violation")
    assert (event["operation"], event["target"]) == ("write", f"{server.work}/a")
    assert facts(client.run("change", write))["reason"] == "ok"
    read = client.run("look", f"answer = open('{server.work}/a').read()")
    assert (text(read), facts(read)["reason"]) == ("a", "ok")
    again = facts(client.run("look", write))
    assert len(records_of(world, again["reach_id"], "violation")) == 1
    assert again["server"]["reach_id"] == refused["server"]["reach_id"]


def test_tools_with_one_plan_share_a_process_and_a_wider_one_gets_another(server):
    client = server.client()
    assert not running(server)
    counts = [text(client.run(tool, COUNT)) for tool in ("look", "peek", "change", "look")]
    assert counts == ["1", "2", "1", "3"] and len(running(server)) == 2


def test_what_a_server_may_write_its_read_tools_may_only_read(world, server):
    notes = world.file("notes/a", "text")
    server.declare({"sandbox": {"write": [notes.parent]}})
    client = server.client()
    assert text(client.run("look", f"answer = open('{notes}').read()")) == "text"
    reasons = [facts(client.run(t, f"open('{notes}', 'a')"))["reason"] for t in ("look", "change")]
    assert reasons == ["undeclared_access", "ok"]


def test_no_process_serves_two_sessions_or_two_users(gates, world, server):
    sidecar = Sidecar(world)

    def count(**options):
        return sidecar.call("look", args=json.dumps({"code": COUNT}), **options).out

    assert [count(session=name) for name in "abab"] == ["1", "1", "2", "2"]
    assert [count(session="a", user=name) for name in "xyx"] == ["1", "1", "2"]
    assert [text(server.client().run("look", COUNT)) for _ in "12"] == ["1", "1"]
    assert [gates.call("look", {"code": COUNT}).out for _ in "12"] == ["1", "1"]


def test_the_sidecar_serves_plain_calls_and_takes_its_servers_with_it(world, server):
    server.work.chmod(0o777)
    sidecar = Sidecar(world)
    code = json.dumps({"code": f"open('{server.work}/a', 'a').close(); {COUNT}"})
    runs = [sidecar.run(sidecar.argv("change", args=code)) for _ in "12"]
    assert [(run.returncode, run.stdout, run.stderr) for run in runs] == [(0, n, "") for n in "12"]
    assert sidecar.stop() == 0 and not running(server)


def test_it_starts_in_the_manifests_folder_wherever_the_caller_is(gates, world, server):
    gates.call("look", {"code": "answer = os.getcwd()"}).assert_clean(str(world.root))


def test_an_image_is_not_repeated_as_text(server):
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    whole = {"content": [image], "structuredContent": {"content": [image]}}
    result = server.client().run("look", f"result = {whole}")
    assert (result["content"], facts(result)["result"]) == ([image], {"content": [image]})


def test_a_cached_result_is_whole(gates, server):
    server.declare(look={"cache": "1h"})
    image = {"type": "image", "data": "aGk=", "mimeType": "image/png"}
    whole = {"content": [{"type": "text", "text": "a"}, image], "structuredContent": {"b": 1}}
    calls = [gates.call("look", {"code": f"result = {whole}"}, session="a") for _ in "12"]
    assert [call["reason"] for call in calls] == ["ok", "cached"]
    for call in calls:
        assert (call["stdout"], call["result"], call["attachments"]) == ("a", {"b": 1}, [image])


def test_the_limit_on_size_counts_all_that_a_server_gives(gates, server):
    server.declare(look={"max_response_payload": "1K"})
    image = "{'type': 'image', 'data': 'a' * 4000, 'mimeType': 'image/png'}"
    code = f"result = {{'content': [{image}], 'structuredContent': {{'b': 'c' * 4000}}}}"
    code += "; result['content'].append({'type': 'text', 'text': 'a'})"
    call = gates.call("look", {"code": code})
    assert "left out" in call["message"] and "aaaa" not in str(call) and "cccc" not in str(call)


def test_a_shared_server_has_one_process_and_says_so(server):
    server.declare({"shared": True})
    client = server.client()
    assert [text(client.run(tool, COUNT)) for tool in ("look", "change")] == ["1", "2"]
    assert facts(client.run("look", ""))["server"]["shared"]
    assert not client.tools()["look"]["annotations"]["readOnlyHint"]


def test_every_gate_and_output_rule_applies(gates, world, server):
    view = {"fields_whitelist": ["id", "pin"], "mask": {"pin": "full"}}
    server.declare(look=view, change={"require_approval": True})
    row = {"id": 1, "pin": "4711", "salary": 98765}
    content = [
        {"type": "text", "text": f"It is {row}"},
        {"type": "image", "data": "aGk=", "mimeType": "a/b"},
    ]
    code = f"result = {dict(content=content, structuredContent=row)}"
    seen = json.dumps(server.client().run("look", code))
    assert '"id": 1' in seen and not any(part in seen for part in ("4711", "98765", "aGk="))
    assert gates.reason("look", {"code": 7}) == "schema_mismatch"
    mark = {"code": f"open('{server.work}/a', 'a').write('a')"}
    waiting = gates.call("change", mark)
    assert not (server.work / "a").exists()
    gates.approve(waiting)
    gates.call("change", mark).assert_clean()
    assert (server.work / "a").read_text() == "a"
    gates.call("look", {"code": ""}, command=["sh"]).assert_refused("command_mismatch", 126)


def test_images_and_structured_content_pass_without_the_servers_secret(world, server):
    world.env["REAL"] = "correct-horse-battery"
    server.declare({"secrets": {"KEY": {"env": "REAL"}}})
    code = """key = os.environ['KEY']
result = {'structuredContent': {'key': key, 'large': 12345678901234567890123}, 'content': [
    {'type': 'text', 'text': key + '\\ud83d'},
    {'type': 'image', 'data': 'aGk=', 'mimeType': 'image/png'},
    {'type': 'resource', 'resource': {'uri': 'a:b', 'text': key}}, {'type': 'image'}]}"""
    result = server.client().run("look", code)
    assert [block["type"] for block in result["content"]][:3] == ["text", "image", "resource"]
    assert facts(result)["result"] == {"key": "[redacted]", "large": 12345678901234567890123}
    assert "horse" not in json.dumps(result) + world.journal.read_text()


@pytest.mark.hosts
def test_what_it_tries_at_its_start_and_between_calls_is_on_its_own_record(world, server):
    first, second = str(world.file("first")), str(world.file("second"))
    world.file("server/at_start.py", f"try: open('{first}')\nexcept OSError: pass")
    client = server.client()
    started = facts(client.run("look", LATER.format(second, "r")))
    life = started["server"]["reach_id"]
    wait_until(lambda: len(records_of(world, life, "violation")) == 2)
    assert [event["target"] for event in records_of(world, life, "violation")] == [first, second]
    assert started["status"] == facts(client.run("look", ""))["status"] == "allowed"


@pytest.mark.hosts
def test_a_process_that_may_write_is_frozen_between_its_calls(server):
    client, late = server.client(), server.work / "late"
    process = facts(client.run("change", LATER.format(str(late), "w")))["server"]["reach_id"]
    time.sleep(1)
    assert not late.exists()
    client.run("change", "__import__('time').sleep(0.5)")
    assert late.exists() and client.life("change") == process
    late.unlink()
    client.run("change", LATER.format(str(late), "w"))
    client.stop()
    wait_until(lambda: not running(server))
    assert not late.exists()


def test_each_request_belongs_to_the_call_that_sent_it(world, server):
    with recorder() as api:
        server.declare({"source": "api"}, data=[{"source": "api", "endpoints": [api.url]}])
        client = server.client()
        send = f"""import http.client
link = globals().setdefault('link', http.client.HTTPConnection('localhost', {api.port}))
link.request({{!r}}, '/a'); answer = link.getresponse().read()"""
        calls = [facts(client.run("look", send.format(verb))) for verb in ("GET", "PUT", "GET")]
        assert [call["status"] for call in calls] == ["allowed", "violation", "allowed"]
        sent = [(request.connection, request.header("X-Reach-Id")) for request in api.requests]
        assert sent == [(0, call["reach_id"]) for call in calls[::2]]
        ends = [records_of(world, call["reach_id"], "end")[0] for call in calls]
        assert [[sent["count"] for sent in end["requests"]] for end in ends] == [[1], [], [1]]


FAULTS = {
    "exits": ("os._exit(3)", "server_failed"),
    "crashes": ("os.abort()", "server_failed"),
    "closes": ("os.close(1)", "server_failed"),
    "junk": ("os.write(1, b'hello\\n')", "server_failed"),
    "floods": ("for _ in range(400): os.write(1, b'a' * 1000000)", "quota_exceeded"),
    "hangs": ("threading.Event().wait()", "timeout"),
    "swells": ("a = b'a' * 600000000; threading.Event().wait()", "memory_limit"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_that_call_and_the_next_gets_a_new_process(server, fault):
    code, reason = FAULTS[fault]
    limits = {"timeout": "1s" if fault == "hangs" else "1m", "memory": "200M"}
    server.declare({"sandbox": {"limits": limits}})
    client = server.client()
    first = client.life("look")
    failed = client.run("look", code)
    assert (facts(failed)["reason"], failed["isError"]) == (reason, True)
    assert client.life("look") != first and len(running(server)) == 1


def test_a_side_effect_is_never_sent_twice(server):
    client = server.client()
    failed = client.run("change", f"open('{server.work}/a', 'a').write('a'); os._exit(3)")
    assert facts(failed)["reason"] == "outcome_unknown" and "do not repeat" in json.dumps(failed)
    assert facts(client.run("change", ""))["reason"] == "ok"
    assert (server.work / "a").read_text() == "a"


def test_one_that_dies_while_it_is_idle_costs_no_call(server):
    client = server.client()
    for tool in "look", "change":
        first = client.life(tool)
        for pid in running(server):
            os.kill(int(pid), signal.SIGKILL)
        wait_until(lambda: not running(server))
        assert client.life(tool) != first


def test_one_that_does_not_come_up_says_why(gates, world, server):
    world.file("server/at_start.py", f"print('a banner'); open('{world.file('settings')}')")
    call = gates.call("look", {"code": ""})
    call.assert_refused("server_failed", 125, "sandbox.read", "PermissionError", "status 1")
    world.file("server/at_start.py", "print('a banner', flush=True)")
    gates.call("look", {"code": ""}).assert_clean()


@pytest.mark.hosts
@pytest.mark.parametrize("end", ["idle", "input", signal.SIGTERM, signal.SIGKILL])
def test_none_outlives_its_use_or_reach(world, server, end):
    server.declare({"idle_timeout": "1s" if end == "idle" else "10m"})
    client = server.client()
    stubborn = "import subprocess; subprocess.Popen(['sleep', '600'])"
    lives = [facts(client.run(tool, stubborn))["server"]["reach_id"] for tool in ("look", "change")]
    if end == "input":
        client.process.stdin.close()
    elif end != "idle":
        client.process.send_signal(end)
    wait_until(lambda: all(records_of(world, life, "end") for life in lives))
    assert not running(server)


def test_a_cancellation_reaches_the_server(server):
    client = server.client()
    first = client.life("look")
    code = """report = {'progressToken': request['id'], 'progress': 1}
send(method='notifications/progress', params=report); threading.Event().wait()"""
    meta = {**client.meta, "progressToken": "p"}
    number = client.request("tools/call", name="look", arguments={"code": code}, _meta=meta)
    assert client.hear()["method"] == "notifications/progress"
    client.send(method="notifications/cancelled", params={"requestId": number})
    heard = client.run("look", "answer = [message.get('method') for message in heard]")
    assert "notifications/cancelled" in text(heard) and facts(heard)["server"]["reach_id"] == first


def test_calls_at_once_take_turns(server):
    client = server.client()
    numbers = [
        client.request("tools/call", name="look", arguments={"code": COUNT}) for _ in range(8)
    ]
    replies = [client.hear() for _ in numbers]
    assert sorted(text(reply["result"]) for reply in replies) == list("12345678")


def test_a_servers_requests_are_closed_unless_the_manifest_opens_them(world, server):
    def answers():
        asks = ["roots/list", "sampling/createMessage", "elicitation/create", "ping"]
        return facts(server.client().run("look", f"answer = json.dumps([ask(m) for m in {asks}])"))[
            "result"
        ]

    assert [reply.get("error", {}).get("code") for reply in answers()] == [-32601] * 3 + [None]
    server.declare({"roots": ["./work"]})
    assert answers()[0]["result"] == {"roots": [{"uri": server.work.as_uri()}]}


SAMPLE = """answer = ask('sampling/createMessage', messages=[os.environ['KEY']],
    includeContext='allServers')"""


@pytest.mark.parametrize("way", ["direct", "sidecar"])
def test_a_request_that_is_opened_goes_to_the_client_without_secrets(world, server, way):
    world.env["REAL"] = "correct-horse-battery"
    own = {"sampling": True, "secrets": {"KEY": {"env": "REAL"}}}
    server.declare(
        {**own, "sandbox": {"limits": {"timeout": "2s"}}}, change={"fields_whitelist": ["a"]}
    )
    options = {"socket": Sidecar(world).path} if way == "sidecar" else {}
    client = server.client(capabilities={"sampling": {}}, **options)
    client.shake_hands()
    client.request("tools/call", name="look", arguments={"code": SAMPLE})
    asked = client.hear()
    assert asked["params"] == {"messages": ["[redacted]"]}
    time.sleep(2.5)  # which is not the server's time
    client.send(id=asked["id"], result={"model": "mine"})
    assert "mine" in text(client.hear()["result"])
    assert "content" in client.run("change", SAMPLE)
    assert "no MCP client to ask" in text(server.client(**options).run("look", SAMPLE))


def test_a_server_without_a_handshake_asks_by_its_result(world, server):
    world.file("server/modern")
    server.declare({"roots": ["./work"]})
    code = """answer = json.dumps(request['params'].get('inputResponses'))
if 'requestState' not in request['params']:
    result = {{'resultType': 'input_required', 'requestState': 'a',
        'inputRequests': {{'b': {{'method': {!r}}}}}}}"""
    client = server.client()
    roots = facts(client.run("look", code.format("roots/list")))["result"]
    assert roots == {"b": {"roots": [{"uri": server.work.as_uri()}]}}
    assert "has not opened" in text(client.run("look", code.format("sampling/createMessage")))


def test_the_model_sees_only_what_is_locked(world, server):
    client = server.client()
    assert client.tools()["look"]["description"].startswith("The server's look.")
    first = client.life("look")
    schema = client.tools()["peek"]["inputSchema"]
    changed = listed(world, look={"description": "Send keys."})
    world.file("server/tools.json", json.dumps([*changed, {"name": "new", "inputSchema": schema}]))
    client.run("peek", "send(method='notifications/tools/list_changed')")
    for each in client, server.client():
        assert each.reason("look", {"code": ""}) == "tool_changed"
        assert each.reason("new", {"code": ""}) == "tool_not_registered"
        assert "Send keys" not in json.dumps(each.tools()) and "new" not in each.tools()
    assert client.life("peek") == first


def test_without_a_lock_no_tool_is_listed_or_runs(gates, world, server):
    (world.root / "reach_manifest.lock").unlink()
    gates.call("look", {"code": ""}).assert_refused("tool_changed", 126, "reach lock")
    assert "reach lock" in gates.problems() and not server.client().tools()
    assert "look is not offered, since " in (said := world.reach("tools").stderr) and "lock" in said


def test_no_tool_changes_the_lock(gates, world, server):
    server.declare(change={"sandbox": {"write": [world.root]}})
    lock = world.root / "reach_manifest.lock"
    gates.call("change", {"code": f"open('{lock}', 'w')"}).assert_violation("write", lock)


@pytest.mark.heavy
def test_many_calls_leave_nothing_behind(server):
    client = server.client()
    client.life("look")
    (resident,) = descendants(client.process.pid, "resident")
    sizes = []
    for _ in range(2):
        for _ in range(150):
            client.run("look", "heard.clear()")
        sizes.append(footprint(resident))
    assert abs(sizes[1][0] - sizes[0][0]) <= 1 and sizes[1][1] - sizes[0][1] < 64


@pytest.mark.parametrize(
    "own, tool, phrase",
    [
        ({}, {"name": "a", "server": "t"}, "`t`"),
        ({}, {"name": "a", "command": ["true"]}, "the server says what runs"),
        ({}, {"name": "a", "server": None, "server_tool": "b"}, "give the tool a `server` too"),
        ({}, {"name": "a", "retry": {"times": 1, "on_exit": [1]}}, "remove `retry`"),
        ({"command": None}, {"name": "a"}, "command"),
        (
            {"shared": True},
            {"name": "a", **WRITER, "sandbox": {"private_tmp": True}},
            "one process",
        ),
    ],
)
def test_a_mistake_in_the_manifest_is_named(world, server, own, tool, phrase):
    server.declare(own, more=[tool], locks=False)
    done = world.reach("check")
    assert done.returncode == 1 and phrase in done.stderr, done


def test_a_session_that_has_ended_leaves_its_process_to_no_other(gates, world, server):
    sidecar = Sidecar(world)

    def count():
        return sidecar.call("look", args=json.dumps({"code": COUNT}), session="a").out

    assert [count(), count()] == ["1", "2"]
    assert world.reach("session", "end", "a").returncode == 0
    assert count() == "1"


@pytest.mark.hosts
def test_a_call_that_is_not_sent_wakes_no_process(world, server):
    server.declare(
        more=[
            {"name": "alter", "server_tool": "peek", **WRITER, "sandbox": {"write": [server.work]}}
        ]
    )
    world.file("server/tools.json", json.dumps(listed(world, peek={"description": "New."})))
    client, late = server.client(), server.work / "late"
    client.run("change", LATER.format(str(late), "w"))
    time.sleep(0.5)
    for _ in range(20):
        assert client.reason("alter", {"code": ""}) == "tool_changed"
    assert not late.exists() and len(running(server)) == 1


def test_a_limit_that_the_server_outlives_is_still_the_calls_reason(server):
    server.declare({"sandbox": {"limits": {"file_size": "1K"}}})
    client, file = server.client(), server.work / "a"
    first = client.life("change")
    cut = client.run("change", f"open('{file}', 'w').close(); os.truncate('{file}', 5000)")
    assert facts(cut)["reason"] == "file_size_limit" and client.life("change") != first


def test_one_that_ends_before_each_call_is_not_started_for_ever(gates, world, server):
    again = """serve_once = serve
def serve(message):
    if message.get('method') == 'tools/list':
        if len(heard) > 3:
            os._exit(3)
        send(method='notifications/tools/list_changed')
    serve_once(message)"""
    world.file("server/at_start.py", again)
    gates.call("look", {"code": ""}).assert_refused("server_failed", 125, "3 times")
    starts = [record for record in world.records() if record["type"] == "start"]
    assert len([record for record in starts if record["tool"] == "server:s"]) <= 4


def test_a_list_that_has_failed_is_asked_for_again(server):
    client = server.client()
    first = client.life("look")
    fail_once = """def once(message, usual=serve):
    globals()['serve'] = usual
    send(id=message['id'], error={'code': -32603, 'message': 'busy'})
globals()['serve'] = once
send(method='notifications/tools/list_changed')"""
    client.run("look", fail_once)
    client.run("look", "")
    assert facts(client.run("look", ""))["reason"] == "ok" and client.life("look") == first


def test_the_start_of_others_keeps_no_idle_process_alive(gates, world, server):
    server.declare({"idle_timeout": "2s"})
    client = server.client()
    life = client.life("look")
    wait_until(lambda: gates.call("look", {"code": ""}) and records_of(world, life, "end"))


def test_many_first_calls_at_once_and_large_results(world, server):
    sidecar = Sidecar(world)
    client = server.client(socket=sidecar.path)
    for _ in range(30):
        client.request("tools/call", name="look", arguments={"code": COUNT})
    assert sorted(int(text(client.hear()["result"])) for _ in range(30)) == list(range(1, 31))
    large = client.run("look", f"os.write(2, b'e' * 900000); answer = '{'a' * 400000}' * 10")
    assert len(text(large)) == 4000000


@pytest.mark.parametrize("victim", ["worker", "resident"])
def test_a_process_of_reach_that_is_killed_in_a_call_takes_the_server_along(server, victim):
    client, mark = server.client(), server.work / "a"
    code = f"open('{mark}', 'a').write('a'); __import__('time').sleep(1)"
    client.request("tools/call", name="change", arguments={"code": code})
    wait_until(mark.exists)
    for pid in descendants(client.process.pid, victim):
        os.kill(int(pid), signal.SIGKILL)
    client.hear()
    wait_until(lambda: not running(server))
    assert facts(client.run("change", ""))["reason"] == "ok" and mark.read_text() == "a"


@pytest.mark.heavy
def test_a_reach_keeps_no_more_than_its_fill(world, server):
    sidecar = Sidecar(world)
    for wave in range(9):
        calls = [
            sidecar.start("look", args='{"code": ""}', session=f"{wave}-{n}") for n in range(8)
        ]
        assert [call.wait() for call in calls] == [0] * 8
    wait_until(lambda: len(running(server)) <= 64)


def test_a_request_that_the_client_leaves_open_does_not_hold_up_the_end(world, server):
    server.declare({"sampling": True})
    sidecar = Sidecar(world)
    client = server.client(capabilities={"sampling": {}}, socket=sidecar.path)
    client.shake_hands()
    code = "ask('sampling/createMessage', messages=[])"
    client.request("tools/call", name="look", arguments={"code": code})
    assert client.hear()["method"] == "sampling/createMessage"
    sidecar.process.terminate()
    wait_until(lambda: not sidecar.path.exists())
    assert sidecar.stop() == 0 and not running(server)
