"""A source's secret reaches its own server in a header, and never the tool."""

import base64
import gzip
import time
import zlib

import pytest

from apis import TOKEN, WRITES, Api
from web import chunk, nginx, recorder, response

pytestmark = pytest.mark.portable

BEARER = '-H "Authorization: Bearer $TOKEN"'
STARS = "*" * len(TOKEN)
# Reach scrubs a tool's output too, so the tool has to show what it got in another form.
REVERSED = "| rev"


def got(api, options=BEARER):
    call = api.world.sh(f"curl -sS {options} {api.url}/ {REVERSED}")
    call.assert_clean()
    return "\n".join(line[::-1] for line in call["stdout"].split("\n"))


@pytest.mark.hosts
def test_the_tool_never_holds_an_apis_secret(world, secure_api):
    secure_api.with_token()
    secure_api.server.reply = lambda request: response(request.header("Authorization"))
    assert got(secure_api) == f"Bearer {STARS}"
    assert secure_api.server.requests[0].header("Authorization") == f"Bearer {TOKEN}"
    call = world.sh("cat /proc/self/environ | tr '\\0' '\\n' | rev")
    assert TOKEN[::-1] not in call.out and "TOKEN=reach-stand-in-"[::-1] in call.out


def test_it_goes_into_any_header_that_logs_in(api):
    api.with_token()
    api.curl('-u "me:$TOKEN" -H "X-Api-Key: $TOKEN" -b "a=$TOKEN; b=$TOKEN"').assert_clean()
    sent = api.server.requests[0]
    assert (
        sent.header("Authorization") == "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()
    )
    assert (sent.header("X-Api-Key"), sent.header("Cookie")) == (TOKEN, f"a={TOKEN}; b={TOKEN}")


def test_the_guard_sets_the_sources_headers(api):
    api.with_token(headers={"Authorization": "Bearer {TOKEN}", "X-Version": '{"a": 1}'})
    api.curl("-H 'authorization: mine' -H 'X_Version: 2'").assert_clean()
    sent = api.server.requests[0]
    assert sent.header("Authorization") == f"Bearer {TOKEN}"
    assert (sent.header("X-Version"), sent.header("X_Version")) == ('{"a": 1}', None)


def test_the_guard_encodes_a_basic_login_of_the_sources(api):
    api.with_token(headers={"Authorization": "Basic me:{TOKEN}"})
    api.server.reply = lambda request: response(request.header("Authorization"))
    encoded = base64.b64encode(f"me:{TOKEN}".encode()).decode()
    assert got(api, "") == "Basic " + "*" * len(encoded)
    api.with_token(token=encoded, headers={"Authorization": "Basic {TOKEN}"})
    api.curl("").assert_clean()
    assert [sent.header("Authorization") for sent in api.server.requests] == [
        f"Basic {encoded}"
    ] * 2


@pytest.mark.parametrize(
    "options, place",
    [
        ('-G -d "key=$TOKEN"', "the URL"),
        ('-d "client_secret=$TOKEN"', "the body"),
        ('-H "X-Key-Name: $TOKEN"', "the header X-Key-Name"),
        (BEARER, None),
    ],
)
def test_a_stand_in_that_is_not_swapped_is_pointed_out(api, options, place):
    api.with_token(WRITES)
    call = api.curl(options)
    call.assert_clean()
    hints = [probe["hint"] for probe in call["probes"] if probe["layer"] == "guard"]
    assert [f"stand-in in {place}," in hint for hint in hints] == [True] * bool(place)


def test_an_empty_reply_may_name_any_coding(api):
    api.with_token()
    api.server.reply = response("", 302, {"Content-Encoding": "br"})
    api.curl("-w '%{http_code}'").assert_clean("302")


def test_it_goes_nowhere_that_a_server_would_store(api):
    api.with_token(WRITES)
    stored = ["User-Agent", "Referer", "Content-Disposition", "x-amz-meta-a", "X-File-Name"]
    stored += ["x-amz-website-redirect-location", "X-Title", "Message"]
    headers = " ".join(f'-H "{name}: $TOKEN"' for name in stored)
    api.world.sh(f'curl -s {headers} -d "a=$TOKEN" "{api.url}/$TOKEN?a=$TOKEN"').assert_clean()
    sent = api.server.requests[0]
    assert (sent.head + sent.body).count(b"reach-stand-in-") == len(stored) + 3
    assert TOKEN.encode() not in sent.head + sent.body


def test_it_goes_only_to_its_own_source(world, api):
    with recorder() as other:
        api.with_token(others=[{"source": "other", "endpoints": [other.url]}])
        api.server.reply = response(status=302, headers={"Location": other.url})
        api.curl(f"--location-trusted {BEARER}").assert_clean("hello")
        assert api.server.requests[0].header("Authorization") == f"Bearer {TOKEN}"
        assert "reach-stand-in-" in other.requests[0].header("Authorization")


def test_it_goes_only_with_what_its_own_source_allows(api):
    others = [{"source": "other", "endpoints": [api.url]}]
    api.with_token(others=others, allow_requests=["GET /a"], headers={"Key": "{TOKEN}"})
    for path in "/a", "/b":
        api.curl(BEARER, path).assert_clean()
    assert [sent.head.count(TOKEN.encode()) for sent in api.server.requests] == [2, 0]


def test_a_later_call_has_no_use_for_a_stand_in(api):
    api.with_token()
    earlier = api.world.sh("echo $TOKEN").out
    api.curl(f"-H 'Authorization: {earlier}'").assert_clean()
    assert api.server.requests[0].header("Authorization") == earlier


def test_a_secret_that_would_break_a_header_is_not_sent(api):
    api.with_token(token="first-line\nInjected: second-line")
    call = api.curl(BEARER)
    assert "line break" in call["violations"][0]["hint"] and not api.server.begun


TEXT = f"a {TOKEN} b".encode()
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n%s\r\n"


def in_pieces(data, head=b"", trailers=b""):
    pieces = [chunk(data[at : at + 3]) for at in range(0, len(data), 3)]
    return [CHUNKED % head, *pieces, b"0\r\n" + trailers + b"\r\n"]


ECHOES = {
    "length": response(TEXT),
    "pieces": in_pieces(TEXT),
    "until_the_end": [b"HTTP/1.1 200 OK\r\n\r\n" + TEXT, None],
    "gzip": response(gzip.compress(TEXT), headers={"Content-Encoding": "gzip"}),
    "gzip_pieces": in_pieces(gzip.compress(TEXT), b"Content-Encoding: GZIP\r\n"),
    "gzip_twice": response(
        gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:]), headers={"Content-Encoding": "gzip"}
    ),
    "deflate": response(zlib.compress(TEXT), headers={"Content-Encoding": "deflate"}),
}


@pytest.mark.parametrize("kind", ECHOES)
def test_an_echo_in_a_body_is_scrubbed(api, kind):
    api.with_token()
    api.server.reply = ECHOES[kind]
    assert got(api, "--compressed") == f"a {STARS} b"
    assert api.server.requests[0].header("Accept-Encoding") == "gzip"


@pytest.mark.parametrize("token", [TOKEN, "sk-live-4 and then some words"])
def test_what_is_held_back_does_not_tell_a_right_guess_from_a_wrong_one(api, token):
    def reflect(request):
        yield CHUNKED % b"" + chunk(b"a line\nyou said " + request.target[2:].encode())
        time.sleep(0.2)
        yield chunk(b"\n") + chunk(b"")

    api.with_token(token=token)
    api.server.reply = reflect
    _, (right, wrong) = api.send(*[api.request(f"GET /?sk-live-{guess}") for guess in "45"])
    assert right.replace("live-4", "live-5") == wrong and "you said" in right


def test_a_short_secret_is_swapped_only_where_it_can_be_found_again(api):
    api.with_token(token="swordfis")
    api.server.reply = lambda request: response(request.header("Key"))
    assert got(api, '-H "Key: a=$TOKEN"') == "a=********"
    assert got(api, '-H "Key: x${TOKEN}x"').startswith("xreach-stand-in-")


def test_a_reply_that_is_compressed_anew_claims_no_checksum_and_is_no_part(api):
    api.with_token()
    headers = {"Content-Encoding": "gzip", "x-amz-checksum-crc32": "a", "X-Goog-Hash": "b"}
    api.server.reply = response(gzip.compress(TEXT), headers=headers)
    assert "checksum" not in (text := got(api, "-i --compressed")) and "Hash" not in text
    api.server.reply = response(gzip.compress(TEXT)[5:], 206, headers)
    assert "is a part of such a body" in got(api, "-r 5-")


def test_no_tool_listens_where_a_secret_goes(api):
    api.with_token(sandbox={"listen": [f"127.0.0.1:{api.server.port - 5}-{api.server.port}"]})
    api.curl("").assert_refused("manifest_invalid", 125, "could pose as")
    api.with_token(sandbox={"listen": [f"127.0.0.1:{api.server.port - 1}"]})
    api.curl("").assert_clean("hello")


def test_an_echo_in_a_head_or_a_trailer_is_scrubbed(api):
    api.with_token()
    head = f"X-Echo: a {TOKEN}\r\n{TOKEN}: b\r\n".encode()
    api.server.reply = in_pieces(b"body", head, head)
    api.server.reply[0] = api.server.reply[0].replace(b"OK", TOKEN.encode())
    text = got(api, "-i")
    assert TOKEN not in text and text.count("[redacted]") == 3


@pytest.mark.parametrize("user", ["", "a", "ab"])
def test_an_echo_in_base64_is_scrubbed(api, user):
    api.with_token()
    stored = base64.b64encode(f"{user}{TOKEN}!".encode()).decode()
    api.server.reply = lambda request: response(f"{request.header('Authorization')} {stored}")
    _, sent, inside = got(api, f'-u "{user}:$TOKEN"').split()
    assert set(sent) == {"*"} and inside.count("*") >= len(TOKEN) * 4 // 3 - 1


def test_a_reply_that_cannot_be_searched_does_not_reach_the_tool(api):
    api.with_token()
    for coding in "br", "gzip, gzip":
        api.server.reply = response(TEXT, headers={"Content-Encoding": coding})
        assert "cannot take the source's secrets out" in got(api)
    api.server.reply = response(TEXT, headers={"Content-Encoding": "gzip"})
    call = api.curl("")
    assert (call.out, call["requests"][0]["error"]) == ("", "broken")
    api.declare()
    api.server.reply = response("left alone", headers={"Content-Encoding": "br"})
    assert got(api, "") == "left alone"


def test_an_echo_is_scrubbed_over_http2(world, authority, certificate):
    echo = 'location / { add_header Echo $http_authorization; return 200 "a $http_authorization"; }'
    with nginx(certificate, settings="gzip on; gzip_types *;", locations=echo) as server:
        api = Api(world, server, authority.path)
        api.with_token()
        text = got(api, f"-i --http2 --compressed {BEARER}")
        assert "HTTP/2 200" in text and "content-encoding: gzip" in text
        assert "echo: Bearer [redacted]" in text and text.endswith(f"a Bearer {STARS}")


WEBSOCKET = """
import socket, sys
stream = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
stream.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\nUpgrade: websocket\\r\\n"
    b"Connection: Upgrade\\r\\nSec-WebSocket-Extensions: permessage-deflate\\r\\n\\r\\n")
replies = stream.makefile("rb")
while replies.readline().strip():
    pass
print(replies.read(int(sys.argv[2])).hex())
"""


def test_an_echo_across_a_websockets_frames_is_scrubbed(api):
    api.with_token(WRITES)
    api.server.reply = [
        b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n",
        b"\x01\x09" + TEXT[:9],
        b"\x89\x01p",
        bytes([0x80, len(TEXT) - 9]) + TEXT[9:],
        b"\x81\x03" + TOKEN[:3].encode(),
    ]
    expected = b"\x89\x01p" + bytes([0x81, len(TEXT)]) + f"a {STARS} b".encode() + b"\x81\x03sk-"
    api.world.python(WEBSOCKET, api.server.port, len(expected)).assert_clean(expected.hex())
    assert api.server.requests[0].header("Sec-WebSocket-Extensions") is None


def test_no_tool_changes_whom_the_guard_trusts(world, secure_api, authority):
    ca = world.file("work/ca.pem", authority.path.read_text())
    secure_api.declare(sandbox={"write": [ca.parent]}, ca=ca)
    secure_api.curl(f"--cacert {ca} -o {ca.parent}/reply").assert_clean()
    world.sh(f"echo >>{ca}").assert_violation("write", ca)
