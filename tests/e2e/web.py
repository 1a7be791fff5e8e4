"""Real servers of HTTP for a test, and the authority that vouches for them."""

import contextlib
import http
import itertools
import json
import socket
import socketserver
import ssl
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from servers import free_port, serving
from world import PYTHON, wait_until

NAMES = ("localhost", "api.localhost", "*.api.localhost", "127.0.0.1")


@contextlib.contextmanager
def open_folder():
    """One that an ordinary user can reach."""
    with tempfile.TemporaryDirectory(prefix="reach-web-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


@dataclass
class Certificate:
    path: Path
    key: Path


class Authority:
    """`path` is what a source names as its `ca`."""

    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()
        self.own = self.make(f"Test authority {folder.name}", "-addext", "keyUsage=keyCertSign")
        self.path = self.own.path

    def make(self, subject, *options):
        number = next(self.numbers)
        made = Certificate(self.folder / f"{number}.pem", self.folder / f"{number}.key")
        new = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
        files = ["-out", made.path, "-keyout", made.key]
        command = [*new, "-subj", f"/CN={subject}", *files, *options]
        subprocess.run(command, check=True, capture_output=True)
        made.path.chmod(0o644)
        return made

    def issue(self, *names):
        kinds = [f"IP:{n}" if n[-1].isdigit() or ":" in n else f"DNS:{n}" for n in names or NAMES]
        return self.make(
            "Test server",
            *["-CA", self.path, "-CAkey", self.own.key],
            *["-addext", "basicConstraints=CA:FALSE"],
            *["-addext", f"subjectAltName={','.join(kinds)}"],
        )


@contextlib.contextmanager
def new_authority():
    with open_folder() as folder:
        yield Authority(folder)


@dataclass
class Request:
    """Text is as it came, in Latin-1. `connection` counts from 0, and `head` is the raw bytes."""

    method: str
    target: str
    version: str
    headers: list
    head: bytes
    connection: int
    body: bytes = field(default=b"", repr=False)
    trailers: list = field(default_factory=list)

    def header(self, name):
        values = [value for key, value in self.headers if key.lower() == name.lower()]
        return ", ".join(values) if values else None


def response(body=b"", status=200, headers=()):
    """The bytes of a reply with a length. `headers` is a dict or pairs."""
    body = body.encode() if isinstance(body, str) else body
    pairs = [*(headers.items() if isinstance(headers, dict) else headers)]
    lines = [f"{name}: {value}\r\n" for name, value in [*pairs, ("Content-Length", len(body))]]
    start = f"HTTP/1.1 {status} {http.HTTPStatus(status).phrase}\r\n"
    return f"{start}{''.join(lines)}\r\n".encode("latin-1") + body


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def hello(request):
    return response("hello").removesuffix(b"hello" if request.method == "HEAD" else b"")


class Recording(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def read_line(self):
        line = self.rfile.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return line

    def read_block(self):
        lines = [self.read_line()]
        while lines[-1].strip(b"\r\n"):
            lines.append(self.read_line())
        return lines

    def read_body(self, request):
        if not request.header("Transfer-Encoding"):
            length = int(request.header("Content-Length") or 0)
            request.body = self.rfile.read(length)
            if len(request.body) < length:
                raise EOFError
            return
        parts = []
        while size := int(self.read_line().partition(b";")[0], 16):
            parts.append(self.rfile.read(size))
            self.read_line()
        request.body, request.trailers = b"".join(parts), fields_of(self.read_block())

    def answer_one(self, connection):
        first, *rest = self.read_block()
        words = first.decode("latin-1").rstrip("\r\n").split(" ")
        head = b"".join([first, *rest])
        request = Request(
            words[0], " ".join(words[1:-1]), words[-1], fields_of(rest), head, connection
        )
        self.server.begun.append(request)
        if (request.header("Expect") or "").lower() == "100-continue":
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.read_body(request)
        self.server.requests.append(request)
        reply = self.server.reply
        reply = reply(request) if callable(reply) else reply
        for part in [reply] if isinstance(reply, bytes) else reply:
            if part is None:
                return False
            self.wfile.write(part)
        return request.header("Connection") != "close"

    def handle(self):
        connection = next(self.server.numbers)
        with contextlib.suppress(OSError, EOFError):
            while self.answer_one(connection):
                pass


def fields_of(block):
    parts = [line.decode("latin-1").partition(":") for line in block[:-1]]
    return [(name, value.strip(" \t\r\n")) for name, _, value in parts]


class Recorder(socketserver.ThreadingTCPServer):
    """Speaks HTTP/1.1. `requests` holds those that came whole, and `begun` all whose head came.

    `reply` is raw bytes, or parts to send one by one, where None closes the connection. Or it is a
    function from the request to either."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, certificate, reply, address):
        super().__init__(address, Recording)
        self.reply, self.port, self.tls = reply, self.server_address[1], None
        self.requests, self.begun, self.numbers = [], [], itertools.count()
        self.url = f"{'https' if certificate else 'http'}://localhost:{self.port}"
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate.path, certificate.key)
            self.tls.set_alpn_protocols(["http/1.1"])

    def finish_request(self, stream, address):
        if not self.tls:
            return super().finish_request(stream, address)
        with contextlib.suppress(OSError), self.tls.wrap_socket(stream, server_side=True) as secure:
            super().finish_request(secure, address)
            secure.setblocking(False)  # says goodbye, and waits for no answer
            secure.unwrap()

    def seen(self):
        return [f"{request.method} {request.target}" for request in self.requests]


@contextlib.contextmanager
def recorder(certificate=None, reply=hello, address=("127.0.0.1", 0)):
    server = Recorder(certificate, reply, address)
    with serving(server):
        yield server


def git_backend(folder):
    """A recorder's reply that serves the bare repositories in the folder. Anyone may push."""

    def reply(request):
        path, _, query = request.target.partition("?")
        variables = {
            "PATH": "/usr/bin:/bin",
            "GIT_PROJECT_ROOT": str(folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.header("Git-Protocol") or "",
            "REMOTE_USER": "anyone",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.header("Content-Type") or "",
            "HTTP_CONTENT_ENCODING": request.header("Content-Encoding") or "",
        }
        command = ["git", "http-backend"]
        done = subprocess.run(command, input=request.body, env=variables, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        headers.pop("Content-Length", None)
        return response(body, int(headers.pop("Status", "200")[:3]), headers)

    return reply


def is_listening(port):
    with socket.socket() as stream:
        return stream.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def listening(command, port):
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            assert process.poll() is None, f"{command[0]} did not start"
            yield
        finally:
            process.kill()


NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    log_format fields escape=json '{{"method": "$request_method", "uri": "$request_uri", '
        '"protocol": "$server_protocol", "host": "$http_host", "status": $status, '
        '"authorization": "$http_authorization", "connection": $connection}}';
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    client_max_body_size 0;
    keepalive_requests 1000000000;
    proxy_http_version 1.1;
    proxy_buffering off;
    proxy_request_buffering off;
    ssl_protocols TLSv1.2 TLSv1.3;
    ssl_certificate {certificate.path};
    ssl_certificate_key {certificate.key};
    {settings}
    server {{
        listen 127.0.0.1:{server.port} ssl http2;
        listen 127.0.0.1:{server.plain_port};
        listen 127.0.0.1:{server.h2c_port} http2;
        root files;
        access_log {log};
        location = /.settled {{ access_log off; return 204; }}
        {locations}
    }}
}}
"""
FILES_OR_UPSTREAM = """
        location / {{ try_files $uri @upstream; }}
        location @upstream {{ proxy_set_header Host $http_host; proxy_pass http://127.0.0.1:{}; }}
"""


class Nginx:
    """`url` has TLS and both versions, `plain_url` HTTP/1.1, and `h2c_url` only HTTP/2."""

    def __init__(self, folder):
        self.folder, self.files = folder, folder / "files"
        self.port, self.plain_port, self.h2c_port = free_port(), free_port(), free_port()
        self.url = f"https://localhost:{self.port}"
        self.plain_url = f"http://localhost:{self.plain_port}"
        self.h2c_url = f"http://localhost:{self.h2c_port}"
        self.files.mkdir()
        (self.files / "hello").write_text("hello")

    def log(self):
        """nginx logs after it replies. It has one thread, so one more reply means that it has."""
        with socket.create_connection(("127.0.0.1", self.plain_port)) as stream:
            stream.sendall(b"GET /.settled HTTP/1.0\r\n\r\n")
            stream.recv(1000)
        lines = (self.folder / "access.log").read_text("latin-1").splitlines()
        return [json.loads(line) for line in lines]

    def seen(self):
        return [f"{line['method']} {line['uri']} {line['protocol']}" for line in self.log()]


@contextlib.contextmanager
def nginx(certificate, upstream=None, settings="", locations="", logs=True):
    """Serves its `files`, at first only /hello. All else goes to `upstream`, a plain recorder."""
    with open_folder() as folder:
        server = Nginx(folder)
        text = NGINX.format(
            server=server,
            certificate=certificate,
            settings=settings,
            locations=locations + (FILES_OR_UPSTREAM.format(upstream.port) if upstream else ""),
            log="access.log fields" if logs else "off",
        )
        (folder / "nginx.conf").write_text(text)
        command = ["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with listening(command, server.h2c_port):
            yield server


class Grpc:
    """grpc_server.py has the methods."""

    def __init__(self, folder, has_tls):
        self.port, self.log = free_port(), folder / "calls"
        self.address = f"localhost:{self.port}"
        self.url = f"{'https' if has_tls else 'http'}://{self.address}"
        self.log.touch()

    def calls(self):
        """Each with its `method` and its `metadata`."""
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def seen(self):
        return [call["method"] for call in self.calls()]


@contextlib.contextmanager
def grpc_server(certificate=None):
    """In a process of its own, since gRPC's threads do not bear a fork."""
    with open_folder() as folder:
        server = Grpc(folder, bool(certificate))
        tls = [certificate.key, certificate.path] if certificate else []
        program = Path(__file__).with_name("grpc_server.py")
        with listening([PYTHON, "-B", program, server.port, server.log, *tls], server.port):
            yield server
