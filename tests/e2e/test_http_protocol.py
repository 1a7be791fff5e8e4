"""HTTP on the wire: framing that two readers could take differently, limits, and broken peers."""

import json
import socketserver

import pytest

from apis import WRITES, Api
from servers import serving
from web import Recording, chunk, hello, nginx, response

pytestmark = pytest.mark.portable

SMUGGLED = "DELETE /a HTTP/1.1\r\nHost: localhost\r\n\r\n"
AMBIGUOUS = [
    "Content-Length: 4\r\nTransfer-Encoding: chunked",
    "Transfer-Encoding: chunked\r\nContent-Length: 4",
    "Content-Length: 0\r\nContent-Length: 5",
    "Content-Length: 5, 5",
    "Content-Length: +5",
    "Content-Length : 5",
    "Content_Length: 5",
    "Transfer-Encoding: gzip, chunked",
    "Transfer-Encoding: xchunked",
    "Transfer-Encoding: chunked\r\nTransfer-Encoding: identity",
    "Transfer-Encoding : chunked",
    "Transfer_Encoding: chunked",
    "Transfer-Encoding:\x0bchunked",
    "A: b\x00c",
    "A: b\rTransfer-Encoding: chunked",
    "Host: other",
]


def test_ambiguous_framing_reaches_no_server(api):
    api.declare(WRITES, deny_requests=["DELETE /**"])
    head = "POST /a HTTP/1.1\r\nHost: localhost\r\n"
    texts = [f"{head}{fields}\r\n\r\n0\r\n\r\n{SMUGGLED}" for fields in AMBIGUOUS]
    texts += ["POST /a HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "GET /a\r\n\r\n"]
    texts += [
        api.request(line) for line in ("get /a", "CONNECT a:1", "GET /a#b", "GET /a\tb", "GET a")
    ]
    call, statuses = api.statuses(*texts)
    assert list(zip(texts, statuses)) == [(text, 400) for text in texts]
    assert call["status"] == "violation" and not api.server.begun


def test_the_guard_writes_the_framing_anew(api):
    api.declare(WRITES)
    head = "POST /a HTTP/1.1\nHost: localhost\nA: b\n c\nTransfer-Encoding: CHUNKED\n"
    head += "Connection: close\n\n"
    trailers = "Sum: 1\r\nHost: other\r\nX-HTTP-Method-Override: DELETE\r\n\r\n"
    call, statuses = api.statuses(f"{head}002;a=b\r\nab\r\n1\r\nc\r\n0\r\n{trailers}")
    (sent,) = api.server.requests
    assert (statuses, sent.body, sent.trailers) == ([200], b"abc", [("Sum", "1")])
    assert sent.header("A") == "b c" and sent.head.count(b"\n") == sent.head.count(b"\r\n")


def test_each_request_of_a_pipeline_is_judged(api):
    kept = "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
    steps = [("GET /1", ""), ("POST /2", SMUGGLED), ("HEAD /3", ""), ("DELETE /4", "")]
    text = "".join(kept % (line, len(body), body) for line, body in steps) + api.request("GET /5")
    call, (replies,) = api.send(text)
    assert [part[:3] for part in replies.split("HTTP/1.1 ")[1:]] == "200 403 200 403 200".split()
    assert api.server.seen() == ["GET /1", "HEAD /3", "GET /5"]
    assert {sent.connection for sent in api.server.requests} == {0}


def test_a_server_that_ignores_the_body_of_a_get_finds_no_request_in_it(api, monkeypatch):
    monkeypatch.setattr(Recording, "read_body", lambda handler, request: None)
    head = f"GET /a HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(SMUGGLED)}\r\n\r\n"
    assert api.statuses(head + SMUGGLED)[1] == [200]
    assert api.server.seen() == ["GET /a"]


def test_nor_in_any_other_body_of_a_tool_that_is_restricted(api, monkeypatch):
    monkeypatch.setattr(Recording, "read_body", lambda handler, request: None)
    api.declare(read_requests=["POST /search"])
    rest = f"HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(SMUGGLED)}\r\n\r\n{SMUGGLED}"
    health = api.request("POST /grpc.health.v1.Health/Check", "Content-Type: application/grpc")
    call, _ = api.statuses(f"POST /search {rest}", health)
    assert len(call["violations"]) == 1
    api.declare(WRITES, allow_requests=["GET /**"])
    upgrade = rest.replace("\r\n", "\r\nUpgrade: websocket\r\n", 1)
    assert api.statuses(f"GET /a {upgrade}")[1] == [400]
    assert api.server.seen() == ["POST /search"]


def test_nor_one_that_the_next_request_finishes(api, monkeypatch):
    monkeypatch.setattr(Recording, "read_body", lambda handler, request: None)
    api.declare(WRITES, deny_requests=["DELETE /**"])
    start = "GET /a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n\r\nDE"
    api.send(start + api.request("LETE /b"))
    assert api.server.seen() == ["GET /a"]


def test_any_method_is_judged_by_its_name(api):
    api.declare(read_requests=["LIST /keys", "QUERY /a"])
    query = "\r\n" + api.request("QUERY /a", body="{}")
    call, statuses = api.statuses("LIST /keys", query, "LIST /a", "A" * 40 + " /a")
    assert statuses == [200, 200, 403, 400]
    assert api.server.seen() == ["LIST /keys", "QUERY /a"]
    assert call.events()[0] == ("write", f"LIST {api.url}/a")


def test_a_method_may_come_in_pieces(api):
    script = """
import socket, sys, time
stream = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
for piece in b"\\r\\n", b"G", b"ET", b" /a HTTP/1.0\\r\\n\\r\\n":
    stream.sendall(piece), time.sleep(0.05)
stream.recv(1)
"""
    api.world.python(script, api.server.port).assert_clean()
    assert api.server.seen() == ["GET /a"]


def test_a_small_body_keeps_its_connection(api):
    api.declare(read_requests=["POST /search"])
    script = """
import http.client, sys, time
client = http.client.HTTPConnection("localhost", int(sys.argv[1]))
for _ in range(2):
    slowly = (time.sleep(0.05) or b"1" for _ in "ab")
    client.request("POST", "/search", slowly, {"Content-Length": 2})
    client.getresponse().read()
"""
    api.world.python(script, api.server.port).assert_clean()
    assert [(sent.connection, sent.body) for sent in api.server.requests] == [(0, b"11")] * 2


def test_a_websocket_passes_only_once_the_server_has_switched(api):
    api.declare(WRITES, deny_requests=["DELETE /**"])
    upgrade = (
        "GET /live HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
    )
    call, (replies,) = api.send(upgrade + api.request("DELETE /a"))
    assert " 403 " in replies and api.server.seen() == ["GET /live"]

    switch = b"HTTP/1.1 101 Yes\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
    api.server.reply = lambda sent: switch + b"early" if "live" in sent.target else [b"late", None]
    call, (replies,) = api.send(upgrade + "any bytes\r\n\r\n")
    assert replies.endswith("\r\n\r\nearlylate") and "Upgrade: websocket" in replies
    api.server.reply = switch
    assert api.statuses("GET /a")[1] == [502]


def test_a_head_meets_its_limits(api):
    fits = [
        api.request("GET /" + "a" * 30_000, "A: " + "a" * 30_000),
        api.request("GET /", *["A: a"] * 490),
    ]
    past = [api.request("GET /", "A: " + "a" * 66_000), api.request("GET /", *["A: a"] * 501)]
    past += [api.request("GET /" + "a" * 10_000_000), "GET / HTTP/1.1\r\nA:" + " " * 1_000_000]
    call, statuses = api.statuses(*fits, *past)
    assert statuses == [200, 200, 431, 431, 431, 431] and len(api.server.begun) == 2
    assert "more than 64K" in call["violations"][0]["hint"]


def test_a_slow_head_ends_its_connection_and_stalls_no_other(api):
    script = """
import socket, sys, urllib.request
slow = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
slow.send(b"GET / HTTP/1.1\\r\\nA: ")
print(urllib.request.urlopen(sys.argv[2]).status, slow.makefile().read()[9:12])
"""
    call = api.world.python(script, api.server.port, api.url)
    assert call.out == "200 408" and "10 seconds" in call["violations"][0]["hint"]


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@pytest.mark.parametrize(
    "reply",
    [
        [response("hello")[:-1], None],
        [CHUNKED + chunk(b"hell"), None],
        [CHUNKED + chunk(b"hell") + b"xyz\r\n"],
        [None],
    ],
)
def test_a_reply_that_is_cut_short_does_not_look_whole(api, reply):
    api.server.reply = reply
    call = api.curl("")
    assert call["exit_code"] in (18, 52) and call["requests"][0]["outcome"] != "ok"


def test_a_reply_that_cannot_be_read_is_a_502(api):
    twice = b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"
    for api.server.reply in twice, b"hello\r\n\r\n", response(headers={"A": "a" * 300_000}):
        call, statuses = api.statuses("GET /")
        assert (statuses, call["requests"][0]["error"]) == ([502], "malformed")


def test_replies_without_a_body_keep_the_connection(api):
    replies = {
        "/204": b"HTTP/1.1 204 No Content\r\n\r\n",
        "/304": b"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n",
        "/103": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + response("a"),
        "/alt": response("b", headers={"Alt-Svc": 'h3=":443"'}),
    }
    api.server.reply = lambda sent: replies[sent.target]
    call = api.curl("-i", "/{204,304,103,alt}")
    assert call.out.count("HTTP/1.1") == 4 and "Link" not in call.out and "h3" not in call.out
    assert [sent.connection for sent in api.server.requests] == [0] * 4


def test_an_old_client_and_one_that_ends_its_sending_get_their_replies(api):
    api.server.reply = CHUNKED + chunk(b"hello") + chunk(b"")
    _, (reply,) = api.send("GET / HTTP/1.0\r\n\r\n")
    assert reply.endswith("\r\n\r\nhello") and api.server.requests[0].version == "HTTP/1.0"
    script = """
import socket, sys
stream = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
stream.send(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n" * 2)
stream.shutdown(socket.SHUT_WR)
print(stream.makefile().read().count("hello"))
"""
    api.world.python(script, api.server.port).assert_clean("2")


def test_a_refused_upload_gets_its_answer(api):
    for expect in "Expect:", "Expect: 100-continue":
        script = f"head -c 20M /dev/zero | curl -sS -H '{expect}' -T - {api.url}/a"
        call = api.world.sh(script)
        call.assert_violation("write", f"PUT {api.url}/a")
        assert "may only read" in call.out and not api.server.begun


def test_a_unix_socket_is_guarded_too(world):
    path = world.folder("run") / "api.sock"
    server = socketserver.ThreadingUnixStreamServer(str(path), type("", (Recording,), {}))
    server.RequestHandlerClass.disable_nagle_algorithm = False
    server.begun, server.requests, server.numbers, server.reply = [], [], iter(range(9)), hello
    world.own(path)
    with serving(server):
        world.tool(data=[{"source": "api", "endpoints": [f"http://?host={path}"]}])
        curl = ["curl", "-s", "--unix-socket", path, "http://any/containers"]
        world.call(*curl).assert_clean("hello")
        origin = "http://" + str(path).replace("/", "%2F")
        world.call(*curl, "-X", "POST").assert_violation("write", f"POST {origin}/containers")
    assert [sent.header("Host") for sent in server.requests] == ["any"]


def test_each_call_has_an_authority_of_its_own_that_ends_with_it(world, secure_api):
    show = "openssl x509 -noout -subject -pubkey -checkend 7200 <$SSL_CERT_FILE; true"
    first, second = world.sh(show), world.sh(show)
    assert first["reach_id"] in first.out and "will expire" in first.out
    assert first.out.split("KEY")[1] != second.out.split("KEY")[1]
    assert "PRIVATE" not in world.sh("cat $SSL_CERT_FILE $NODE_EXTRA_CA_CERTS").out


def test_a_client_that_trusts_only_its_own_file_is_told_what_to_do(world, secure_api, authority):
    own = world.file("own/ca.pem", authority.path.read_text())
    secure_api.declare(sandbox={"read": [own]})
    call = secure_api.curl(f"--cacert {own}")
    (probe,) = [event for event in call["probes"] if event["layer"] == "guard"]
    assert call["exit_code"] == 60 and "$SSL_CERT_FILE" in probe["hint"]
    secure_api.declare(sandbox={"read": [own], "env": {"CURL_CA_BUNDLE": own}})
    secure_api.curl("").assert_clean("hello")


# Sends frames as it is told to, and prints the type and the stream of each that comes back.
FRAMES = """
import json, socket, sys
def frame(kind, flags, stream, data=b""):
    return len(data).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + data
def text(value):
    size, rest = len(value), len(value) - 127
    if size < 127:
        return bytes([size]) + value.encode()
    return bytes([127, rest & 127 | 128, rest >> 7]) + value.encode()
def head(stream, fields, flags=5):
    block = b"".join(b"\\0" + text(name) + text(value) for name, value in fields)
    parts = [block[at : at + 16000] for at in range(0, len(block), 16000)]
    return b"".join(
        frame(9 if n else 1, (0 if n else flags & 1) | 4 * (part is parts[-1]), stream, part)
        for n, part in enumerate(parts))
def request(method, path="/hello", *more):
    server = [(":scheme", "http"), (":authority", "localhost")]
    return [(":method", method), *server, (":path", path), *more]
stream = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
try:
    stream.sendall(b"PRI * HTTP/2.0\\r\\n\\r\\nSM\\r\\n\\r\\n" + frame(4, 0, 0) + eval(sys.argv[2]))
except OSError:
    pass
replies, seen = stream.makefile("rb"), []
try:
    while len(start := replies.read(9)) == 9:
        seen.append([start[3], start[4], replies.read(int.from_bytes(start[:3])).decode("latin-1")])
        if start[3] in (3, 7) or (start[3] in (0, 1) and start[4] & 1):
            break
except OSError:
    pass
print(json.dumps(seen[-1:]))
"""


@pytest.fixture
def h2c(world, certificate):
    with nginx(certificate) as server:
        server.url, server.port = server.h2c_url, server.h2c_port
        yield Api(world, server)


def frames(api, expression):
    return api.world.python(FRAMES, api.server.port, expression)


@pytest.mark.parametrize(
    "expression",
    [
        'head(1, request("DELETE"))',
        'head(1, request("get"))',
        'head(1, request("GET", "/hello", ("host", "other")))',
        'head(1, request("GET", "/hello", ("x-http-method-override", "DELETE")))',
        'head(1, request("GET", "/hello", ("transfer-encoding", "chunked")))',
        'head(1, request("GET", "/hello", ("a", "b\\r\\nc: d")))',
        'head(1, request("GET", "/hello", (":method", "DELETE")))',
        'head(1, request("GET", "/hello HTTP/1.1"))',
        'head(1, request("GET", "/a/../SECRET/"))',
        'head(1, [(":method", "CONNECT"), (":authority", "localhost:1")])',
        'head(1, request("GET", "/hello", *[("a", "a" * 14000)] * 5))',
        'head(1, request("GET", "/hello", *[("a", "a")] * 501))',
    ],
)
def test_http2_is_held_to_the_same_rules(h2c, expression):
    h2c.declare(deny_requests=["* /secret"])
    call = frames(h2c, 'head(1, request("GET"))')
    assert (call["result"], call["violations"]) == ([[0, 1, "hello"]], [])
    assert frames(h2c, expression)["status"] == "violation"
    assert h2c.server.seen() == ["GET /hello HTTP/2.0"]


@pytest.mark.parametrize(
    "flood",
    [
        'frame(4, 1, 0) + b"".join(head(n, request("GET"), 4) for n in range(1, 1001, 2))',
        "frame(6, 0, 0, bytes(8)) * 100000",
        "frame(1, 0, 1) + frame(9, 0, 1) * 100000",
    ],
    ids=["streams", "pings", "continuations"],
)
def test_a_flood_of_frames_ends_its_connection(h2c, flood):
    call = frames(h2c, flood)
    assert call["status"] == "violation" and "no grant can allow" in call["violations"][0]["hint"]
    assert len(h2c.server.seen()) <= 1024


def test_a_flood_of_resets_does_not_reach_the_server(h2c):
    pair = 'head(n, request("GET")) + frame(3, 0, n, bytes(4))'
    call = frames(h2c, f'b"".join({pair} for n in range(1, 40001, 2))')
    assert sum(entry["count"] for entry in call["requests"]) < 2000 > len(h2c.server.seen())


def test_no_frame_goes_to_a_server_of_http1(api):
    body = json.dumps(f"\r\n\r\n{SMUGGLED}")
    call = frames(api, f'head(1, request("GET"), 4) + frame(0, 1, 1, {body}.encode())')
    assert call["requests"][0]["error"] == "malformed"
    assert not [sent for sent in api.server.begun if sent.method == "DELETE"]


def test_many_streams_outlast_a_server_that_renews_its_connection(world, authority, certificate):
    with nginx(certificate, locations="keepalive_requests 50;") as server:
        Api(world, server, authority.path)
        call = world.sh(f"curl -sS --parallel '{server.url}/hello?[1-300]' | wc -c")
        call.assert_clean("1500")
        assert len({line["connection"] for line in server.log()}) >= 6
