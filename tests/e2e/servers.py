"""Loopback servers for the tests to aim at."""

import contextlib
import http.server
import select
import socket
import threading
from pathlib import Path

from world import PATIENCE


class Sink:
    """A bound socket that nobody serves, so that a test can see whether anything came."""

    def __init__(self, address="127.0.0.1", kind=socket.SOCK_STREAM, listens=True):
        self.address, self.port = str(address), 0
        if self.address[0] in "/@":
            self.socket = socket.socket(socket.AF_UNIX, kind)
            self.socket.bind(self.address.replace("@", "\0", self.address[0] == "@"))
            self.target = self.address
        else:
            self.socket = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, kind)
            self.socket.bind((address, 0))
            self.port = self.socket.getsockname()[1]
            self.target = f"[{address}]:{self.port}" if ":" in address else f"{address}:{self.port}"
        if kind == socket.SOCK_STREAM and listens:
            self.socket.listen()
        self.socket.settimeout(PATIENCE)
        prefix = "udp:" if kind == socket.SOCK_DGRAM else ""
        self.endpoint = (prefix if self.port else "unix:") + self.target

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def is_untouched(self):
        return not select.select([self.socket], [], [], 0)[0]

    def receive(self):
        if self.socket.type == socket.SOCK_DGRAM:
            return self.socket.recv(100)
        with self.socket.accept()[0] as peer:
            return peer.makefile("rb").read()


CLAIMS = []


def free_port():
    """One below the range that the kernel deals out, so that no other test's socket lands on it.
    An abstract name, held until this process ends, keeps the other workers off it."""
    dealt_from = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    for port in range(dealt_from - 1, 1024, -1):
        with contextlib.suppress(OSError), socket.socket() as stream:
            CLAIMS.append(Sink(f"@reach-test-port-{port}", listens=False))
            stream.bind(("127.0.0.1", port))
            return port
    raise OSError("no port is free")


class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "5")
        self.end_headers()
        self.wfile.write(b"hello")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=[0.02])
    thread.start()
    try:
        yield server.server_address[1]
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


def web_server(tls=None):
    server = http.server.HTTPServer(("127.0.0.1", 0), Hello)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    return serving(server)
