"""Which servers a name leads to. Each test has a network namespace of its own, in which an address
that is set aside for documentation stands for a public one."""

import base64
import contextlib
import ctypes
import os
import select
import socket
import socketserver
import ssl
import subprocess

import pytest

from apis import TOKEN, Api
from hosts import IS_ROOT
from servers import serving
from web import nginx, recorder, response
from world import descendants

CLONE_NEWNET = 0x40000000
PUBLIC, OTHER, PRIVATE = "203.0.113.7", "203.0.113.8", "10.1.2.3"
HOSTS = f"""
{PUBLIC} api.test other.test a.files.test b.a.files.test files.test
{PRIVATE} inner.files.test
127.0.0.1 local.files.test
"""


class Network:
    def __init__(self, world, authority, stack):
        self.world, self.authority, self.stack = world, authority, stack
        self.certificate = authority.issue(
            "*.files.test", "b.a.files.test", "api.test", "other.test"
        )
        self.name_server = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.name_server.bind(("127.0.53.53", 53))
        resolver = "nameserver 127.0.53.53\noptions timeout:1 attempts:1\n"
        for name, text in ("hosts", HOSTS), ("resolv.conf", resolver):
            world.options[:0] = ["--bind", f"{world.file(f'etc/{name}', text)}:/etc/{name}"]

    def serve(self, address=PUBLIC, port=443):
        certificate = None if port == 80 else self.certificate
        return self.stack.enter_context(recorder(certificate, address=(address, port)))

    def declare(self, *endpoints, network=(), **source):
        if any("https" in endpoint or ":443" in endpoint for endpoint in endpoints):
            source["ca"] = self.authority.path
        data = [{"source": "api", "endpoints": list(endpoints), **source}] * bool(endpoints)
        bare = {"network": list(network), "read": [self.authority.path]} if network else {}
        self.world.tool(None, data, **bare)

    def curl(self, *words):
        return self.world.call("curl", "-sS", "--cacert", self.authority.path, *words)

    def has_seen_a_query(self):
        return bool(select.select([self.name_server], [], [], 0)[0])


@pytest.fixture
def net(world, require, authority):
    require("root", IS_ROOT)
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home, contextlib.ExitStack() as stack:
        assert libc.unshare(CLONE_NEWNET) == 0
        stack.callback(libc.setns, home.fileno(), CLONE_NEWNET)
        steps = [f"address add {address}/32 dev lo" for address in (PUBLIC, OTHER, PRIVATE)]
        script = "\n".join(["link set lo up", *steps])
        subprocess.run(["/sbin/ip", "-batch", "-"], input=script, text=True, check=True)
        yield Network(world, authority, stack)


@pytest.mark.hosts
def test_a_wildcard_leads_to_each_name_beneath_it_and_dns_carries_nothing_out(world, net):
    server = net.serve()
    net.declare("https://*.files.test")
    call = net.curl("https://a.files.test/1", "https://B.a.files.test./2")
    call.assert_clean("hellohello")
    assert [sent.header("Host") for sent in server.requests] == ["a.files.test", "b.a.files.test"]
    targets = [request["target"] for request in call["requests"][:2]]
    assert targets == ["CONNECT https://a.files.test", "GET https://a.files.test/1"]
    world.call("getent", "ahosts", "secret.files.test").assert_clean()
    for name in "files.test", "afiles.test", "a.files.test.other.test":
        net.curl(f"https://{name}/").assert_violation("connect", name)
    assert len(server.begun) == 2 and not net.has_seen_a_query()


RESOLVERS = {
    "glibc": ["python3", "-c", "import socket, sys; print(socket.gethostbyname(sys.argv[1]))"],
    "glibc_ipv6_first": ["getent", "hosts"],
    "c-ares": ["node", "-e", "dns.resolve4(process.argv[1], (e, a) => console.log(e?.code ?? a))"],
}


@pytest.mark.portable
@pytest.mark.parametrize("resolver", RESOLVERS)
def test_each_resolver_gets_its_answer_from_the_supervisor(world, net, resolver):
    net.declare("https://*.files.test", "api.test:443")
    for name, address in ("a.files.test", "198.19."), ("api.test", PUBLIC):
        call = world.call(*RESOLVERS[resolver], name)
        call.assert_clean()
        assert address in call.out
    call = world.call(*RESOLVERS[resolver], "Other.test")
    assert [target.lower() for _, target in call.events()] == ["other.test"]
    assert "looked up a name" in call["violations"][0]["hint"] and not net.has_seen_a_query()


@pytest.mark.portable
def test_asking_for_the_name_of_an_address_is_only_a_probe(world, net):
    call = world.python(f"import socket; print(socket.getfqdn('{OTHER}'))")
    call.assert_clean(OTHER)
    assert ("connect", "8.113.0.203.in-addr.arpa") in call.events("probes")


@pytest.mark.portable
def test_a_wildcard_leads_to_no_private_address_unless_that_is_declared(net):
    inner, local = net.serve(PRIVATE), net.serve("127.0.0.1")
    net.declare("https://*.files.test")
    for name, address in ("inner", PRIVATE), ("local", "127.0.0.1"):
        call = net.curl(f"https://{name}.files.test/a")
        call.assert_violation("read", f"GET https://{name}.files.test/a")
        assert f"{address}:443" in call["violations"][0]["hint"] and "not public" in call.out
    net.declare(network=["*.files.test:443"])
    net.curl("https://inner.files.test/").assert_violation("connect", "inner.files.test:443")
    assert next(inner.numbers) == next(local.numbers) == 0
    for declared in "10.1.0.0/16:443", "https://inner.files.test":
        net.declare("https://*.files.test", declared)
        net.curl("https://inner.files.test/").assert_clean("hello")


@pytest.mark.portable
def test_another_site_at_the_same_address_is_refused(net):
    server = net.serve()
    net.declare("api.test:443")
    call = net.curl("--resolve", f"other.test:443:{PUBLIC}", "https://other.test/a")
    call.assert_violation("read", "GET https://other.test/a")
    assert "Allowed at this address: api.test:443" in call.out
    call = net.curl("-H", "Host: other.test", "https://api.test/a")
    call.assert_violation("read", "GET https://other.test/a")
    net.curl("http://api.test:443/a").assert_violation("read", "GET http://api.test:443/a")
    assert not server.begun
    net.curl("-X", "PUT", "https://api.test/a").assert_violation("write", "PUT https://api.test/a")


@pytest.mark.hosts("root", "docker")
@pytest.mark.parametrize("port", [443, 8443])
def test_a_bare_name_is_not_decrypted_but_is_the_only_server_name(net, port):
    server = net.serve(port=port)
    net.declare(network=[f"api.test:{port}"])
    call = net.curl("-X", "DELETE", "-w", "%{certs}", f"https://api.test:{port}/")
    call.assert_clean()
    assert "Test server" in call.out and call["protections"]["requests"] == "none"
    assert server.requests[0].header("X-Reach-Id") is None
    call = net.curl("--resolve", f"other.test:{port}:{PUBLIC}", f"https://other.test:{port}/")
    call.assert_violation("connect", f"other.test:{port}", "")
    assert server.seen() == ["DELETE /"]


@pytest.mark.portable
def test_a_bare_name_and_a_source_can_share_an_address(net):
    server = net.serve()
    bare = ["other.test:443", "api.test:443", "*.files.test:443"]
    net.declare("api.test:443", network=bare, allow_requests=["GET /**"])
    net.curl("-X", "PUT", "https://other.test/", "https://a.files.test/").assert_clean("hellohello")
    net.curl("-X", "PUT", "https://api.test/").assert_violation("write", "PUT https://api.test/")
    net.curl("-k", f"https://{PUBLIC}/", "-H", "Host: other.test").assert_violation(
        "read", "GET https://other.test/"
    )
    assert [sent.header("Host") for sent in server.requests] == ["other.test", "a.files.test"]


@pytest.mark.portable
def test_other_protocols_pass_to_a_bare_name(world, net):
    class Greeting(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\n")
            self.wfile.write(self.rfile.read().upper())

    net.stack.enter_context(serving(socketserver.TCPServer((PUBLIC, 25), Greeting)))
    net.declare(network=["api.test:25", "api.test:26"])
    script = """
import socket
stream = socket.create_connection(("api.test", 25))
print(stream.recv(99), stream.send(b"\\x16\\x03\\x01"), stream.shutdown(1), stream.recv(99))
print(socket.socket().connect_ex(("api.test", 26)))
"""
    world.python(script).assert_clean("b'220 ready\\n' 3 None b'\\x16\\x03\\x01'\n111")


@pytest.mark.portable
@pytest.mark.parametrize("is_bare", [False, True])
def test_a_name_whose_address_changes_keeps_working(world, net, is_bare):
    first, second = net.serve(), net.serve(OTHER)
    net.declare(network=["api.test:443"]) if is_bare else net.declare("https://api.test")
    fetch = f"curl -sS --cacert {net.authority.path} https://api.test"
    tool = world.start(world.launcher("sh", "-c", f"{fetch}/1; echo; read x; {fetch}/2"))
    assert tool.stdout.readline() == b"hello\n"
    world.file("etc/hosts", f"{OTHER} api.test\n")
    assert tool.communicate(b"\n")[0] == b"hello"
    assert (first.seen(), second.seen()) == (["GET /1"], ["GET /2"])


@pytest.mark.portable
def test_a_name_under_a_wildcard_is_on_record_before_it_is_looked_up(world, net):
    world.file("etc/resolv.conf", "nameserver 127.0.53.53\noptions timeout:8 attempts:1\n")
    net.declare("https://*.files.test")
    call = net.curl("-m", "1", "https://carried-out.files.test/")
    assert net.has_seen_a_query()
    assert call["requests"][0]["target"] == "CONNECT https://carried-out.files.test"


HELLO = """
import socket, ssl, sys
out = ssl.MemoryBIO()
try:
    ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), out, False, sys.argv[1]).do_handshake()
except ssl.SSLWantReadError:
    stream = socket.create_connection(("api.test", 8443))
    stream.sendall(bytes.fromhex(sys.argv[2]) + out.read()[3:])
    print(stream.recv(1)[0])
"""


@pytest.mark.portable
def test_no_odd_hello_hides_its_server_name(world, net):
    net.serve(port=8443)
    net.declare(network=["api.test:8443"])
    world.python(HELLO, "api.test", "160300").assert_clean("22")
    starts = ["160300", "160200", "15030000020100160300", "1603000000160300"]
    for name, start in [("api.test:8443", "160301"), *[("other.test", start) for start in starts]]:
        call = world.python(HELLO, name, start)
        assert (call.out, call["status"]) == ("21", "violation"), start


@pytest.mark.portable
def test_a_client_gets_past_a_bare_names_silent_address(world, net):
    full = net.stack.enter_context(socket.create_server((OTHER, 8443), backlog=0))
    net.stack.enter_context(socket.create_connection(full.getsockname()))
    world.file("etc/hosts", f"{OTHER} api.test\n{PUBLIC} api.test\n")
    world.options[:0] = ["--bind", f"{world.file('etc/host.conf', 'multi on')}:/etc/host.conf"]
    net.serve(port=8443)
    net.declare(network=["api.test:8443", "api.test:443"])
    net.curl("https://api.test:8443/").assert_clean("hello")
    assert net.curl("https://api.test/")["requests"][0]["error"] == "unreachable"


class Tunnel(socketserver.StreamRequestHandler):
    """Leads each CONNECT to the public address, whatever its name."""

    def handle(self):
        self.server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")).decode())
        self.wfile.write(self.server.answer)
        with socket.create_connection((PUBLIC, 443)) as server, contextlib.suppress(OSError):
            other = {server: self.request, self.request: server}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy(world, net):
    server = socketserver.ThreadingTCPServer((PRIVATE, 3128), Tunnel)
    server.heads, server.answer, server.daemon_threads = [], b"HTTP/1.0 200 Go on\r\n\r\n", True
    world.env["HTTPS_PROXY"] = f"http://me:p%40ss-word@{PRIVATE}:3128/"
    world.file("etc/resolv.conf", "nameserver 127.0.53.54\n")  # a host that resolves nothing
    with serving(server):
        yield server


@pytest.mark.portable
def test_the_guard_uses_the_hosts_proxy(world, net, proxy):
    server = net.serve()
    net.declare("https://far.files.test", "https://*.a.files.test", network=["other.test:443"])
    names = ["far.files.test", "b.a.files.test", "other.test"]
    net.curl(*[f"https://{name}/" for name in names]).assert_clean("hello" * 3)
    assert [head.split()[1] for head in proxy.heads] == [f"{name}:443" for name in names]
    assert (
        f"Proxy-Authorization: Basic {base64.b64encode(b'me:p@ss-word').decode()}" in proxy.heads[0]
    )
    assert "ss-word" not in world.sh("env").out + world.journal.read_text()

    world.env["no_proxy"] = "localhost, .a.files.test"
    net.curl("https://b.a.files.test/").assert_clean("hello")
    assert (len(proxy.heads), len(server.requests)) == (3, 4)
    proxy.answer = b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n"
    assert "has answered with the status 407" in net.curl("https://far.files.test/").out


@pytest.mark.portable
def test_a_proxy_opens_no_private_address_to_a_wildcard(net, proxy):
    for beside in [], ["https://localhost"]:
        net.declare("https://*.files.test", *beside)
        call = net.curl("https://inner.files.test/")
        call.assert_violation("read", "GET https://inner.files.test/")
    assert not proxy.heads


@pytest.mark.portable
def test_a_secret_never_goes_over_plain_http_to_another_machine(world, net):
    server = net.serve(port=80)
    world.env["REAL"] = TOKEN
    secrets = {"TOKEN": {"env": "REAL"}}
    net.declare("api.test:80", secrets=secrets)
    world.sh("curl -s http://api.test/open").assert_clean("hello")
    call = world.sh('curl -s -H "Key: $TOKEN" http://api.test/a')
    call.assert_violation("read", "GET http://api.test/a")
    assert "write the endpoint as https://" in call.out
    net.declare("api.test:80", secrets=secrets, headers={"Key": "{TOKEN}"})
    world.sh("curl -s http://api.test/b").assert_violation("read", "GET http://api.test/b")
    assert server.seen() == ["GET /open"]


@pytest.mark.portable
def test_the_tool_is_told_why_a_server_is_not_reached(world, net):
    net.declare("https://api.test", "https://files.test", "https://*.files.test")
    call = net.curl("-w", "%{http_code}", "https://api.test/")
    assert "Connection refused" in call.out and call.out.endswith("502")
    assert call["requests"][0]["error"] == "unreachable" and not call["violations"]
    assert "nowhere.files.test does not resolve" in net.curl("https://nowhere.files.test/").out

    server = net.serve()
    call = net.curl("--insecure", "https://files.test/")
    assert "hostname mismatch" in call.out and call["requests"][0]["error"] == "tls"
    assert "use a name that the server's certificate has" in call.out
    world.tool(data=[{"source": "api", "endpoints": ["https://api.test"]}])
    call = world.call("curl", "-s", "--insecure", "https://api.test/")
    assert "unable to get local issuer" in call.out and "`ca`" in call.out and not server.begun

    bundle = open("/etc/ssl/certs/ca-certificates.crt").read() + net.authority.path.read_text()
    world.env["SSL_CERT_FILE"] = str(world.file("bundle.pem", bundle))
    world.call("curl", "-s", "https://api.test/").assert_clean("hello")


def hints_of_guard(call):
    assert not call["violations"]
    return " ".join(probe["hint"] for probe in call["probes"] if probe["layer"] == "guard")


@pytest.mark.portable
def test_a_client_that_hides_the_502_leaves_its_cause_on_record(world, secure_api):
    assert not hints_of_guard(secure_api.curl("--fail"))
    world.tool(data=[{"source": "api", "endpoints": [secure_api.url]}])
    assert "`ca`" in hints_of_guard(secure_api.curl("--fail"))


@pytest.mark.portable
@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_server_that_needs_a_clients_certificate_is_named(secure_api, version):
    secure_api.server.tls.maximum_version = version
    assert not hints_of_guard(secure_api.curl(""))
    secure_api.server.tls.verify_mode = ssl.CERT_REQUIRED
    assert "asks for a client's certificate" in hints_of_guard(secure_api.curl(""))


@pytest.mark.portable
def test_a_port_without_tls_is_named(world, authority, certificate):
    with nginx(certificate) as server:
        server.url = f"https://localhost:{server.plain_port}"
        assert "write the endpoint as http://" in Api(world, server, authority.path).curl("").out


@pytest.mark.hosts
def test_the_dialer_is_confined_holds_no_secret_and_ends_with_the_call(world, api):
    api.with_token()
    api.server.reply = response("hello\n")
    tool = world.start(world.launcher("sh", "-c", f"curl -s {api.url}; read x; curl -s {api.url}"))
    assert tool.stdout.readline() == b"hello\n"
    (dialer,) = descendants(tool.pid, "reach-dialer")
    status = open(f"/proc/{dialer}/status").read()
    assert "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status
    if IS_ROOT:
        assert not holds(dialer, TOKEN) and holds(*descendants(tool.pid, "reach-guard"), TOKEN)
    assert tool.communicate(b"\n")[0] == b"hello\n"
    assert not os.path.exists(f"/proc/{dialer}")


def holds(pid, text):
    with open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for line in open(f"/proc/{pid}/maps"):
            start, end = (int(part, 16) for part in line.split()[0].split("-"))
            if line.split()[1].startswith("rw") and end - start < 1 << 26:
                if text.encode() in os.pread(memory.fileno(), end - start, start):
                    return True
    return False
