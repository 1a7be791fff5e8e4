"""A stream that passes the guard ends as it would without it: whole, or plainly cut short."""

import contextlib
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from apis import Api
from web import chunk, nginx, recorder, response

pytestmark = pytest.mark.portable

UPLOAD = """
import socket, sys
socket.create_connection(("localhost", int(sys.argv[1]))).sendall(bytes(10_000_000))
"""


@contextlib.contextmanager
def one_connection(handle):
    """Gives the port, and what `handle` will have made of the first connection there."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)

        def serve():
            with listener.accept()[0] as stream:
                return handle(stream)

        yield listener.getsockname()[1], pool.submit(serve)


def read_slowly(stream):
    size = 0
    while data := stream.recv(65536, socket.MSG_WAITALL):
        size += len(data)
        time.sleep(0.04)
    return size


def test_what_a_tool_sent_last_reaches_a_slow_server(world):
    with one_connection(read_slowly) as (port, size):
        world.tool(network=[f"localhost:{port}"])
        world.python(UPLOAD, port).assert_clean()
        assert size.result() == 10_000_000


def test_an_upload_that_the_timeout_ends_does_not_look_whole(world):
    with one_connection(read_slowly) as (port, size):
        world.tool(network=[f"localhost:{port}"], limits={"timeout": "1s"})
        assert world.python(UPLOAD + "import time; time.sleep(60)", port)["reason"] == "timeout"
        with contextlib.suppress(ConnectionResetError):
            assert size.result() == 10_000_000


def reset_half_way(stream):
    stream.recv(5000)
    stream.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nhalf")
    time.sleep(0.3)
    stream.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


@pytest.mark.parametrize("kind", ["--http1.1", "--http1.0", "bare"])
def test_a_servers_reset_is_no_clean_end(world, kind):
    with one_connection(reset_half_way) as (port, _):
        url = f"http://localhost:{port}"
        if kind == "bare":
            world.tool(network=[f"localhost:{port}"])
        else:
            world.tool(data=[{"source": "api", "endpoints": [url]}])
        call = world.call("curl", "-s", *[kind] * (kind != "bare"), url)
        assert call.out == "half" and call.exit in (18, 56)
        assert kind == "bare" or call["requests"][0]["error"] == "broken"


def test_a_stream_that_the_server_resets_is_on_record_as_broken(world, authority, certificate):
    parts = [b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk(b"half"), None]
    with recorder() as behind, nginx(certificate, behind) as server:
        behind.reply = lambda _: (time.sleep(0.2) or part for part in parts)
        call = Api(world, server, authority.path).curl("--http2", "/a")
        assert call.exit and call["requests"][0]["error"] == "broken"


def test_a_client_that_ends_its_sending_beneath_tls_gets_its_reply(world, secure_api):
    secure_api.server.reply = lambda _: time.sleep(0.3) or response("hello")
    script = """
import socket, ssl, sys
stream = socket.create_connection(("localhost", int(sys.argv[1])))
stream = ssl.create_default_context().wrap_socket(stream, server_hostname="localhost")
stream.sendall(b"GET / HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")
socket.socket.shutdown(stream, socket.SHUT_WR)
print(stream.makefile().read()[-5:])
"""
    world.python(script, secure_api.server.port).assert_clean("hello")
