"""The `network` promise. Each attempt runs unconfined, refused, and with the endpoint declared."""

import errno
import os
import socket
import ssl
import subprocess
from socket import SOCK_DGRAM, SOCK_STREAM

import pytest

from hosts import IS_ROOT, RACE_ROUNDS
from servers import Sink, free_port, web_server
from world import PYTHON, wait_until

pytestmark = pytest.mark.hosts()

STREAM_KINDS = ["stream", "nonblocking", "fast_open", "fast_open_message"]
DATAGRAM_KINDS = ["datagram", "sendto", "sendmsg", "sendmmsg"]
# What the server binds, and how the client spells it.
ADDRESSES = [("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("127.0.0.1", "::ffff:127.0.0.1")]


@pytest.fixture(scope="session")
def has_ipv6():
    try:
        Sink("::1").socket.close()
    except OSError:
        return False
    return True


def check_three_ways(world, kind, sink, other, spelling):
    attempt = [world.attempt, "network", kind, spelling, sink.port]
    assert (world.control(*attempt), sink.receive()) == ("ok", b"hello")

    world.tool(network=[other.endpoint])
    call = world.call(*attempt)
    call.assert_violation("connect", sink.target, "EACCES")
    assert sink.is_untouched() and sink.endpoint in call["violations"][0]["hint"]

    world.tool(network=[sink.endpoint])
    world.call(*attempt).assert_clean("ok")
    assert sink.receive() == b"hello"


@pytest.mark.parametrize("kind", STREAM_KINDS + DATAGRAM_KINDS)
@pytest.mark.parametrize("address, spelling", ADDRESSES)
def test_only_the_declared_port_is_reached(world, require, has_ipv6, kind, address, spelling):
    require("ipv6", has_ipv6 or ":" not in spelling)
    protocol = SOCK_STREAM if kind in STREAM_KINDS else SOCK_DGRAM
    with Sink(address, protocol) as sink, Sink(address, protocol) as other:
        check_three_ways(world, kind, sink, other, spelling)


@pytest.mark.parametrize("kind", ["stream", "nonblocking", *DATAGRAM_KINDS])
@pytest.mark.parametrize("start", ["", "@"], ids=["path", "abstract"])
def test_only_a_declared_unix_socket_is_reached(world, kind, start):
    protocol = SOCK_STREAM if kind in STREAM_KINDS else SOCK_DGRAM
    names = [f"{start}{world.root}/{name}" for name in "ab"]
    with Sink(names[0], protocol) as sink, Sink(names[1], protocol) as other:
        if not start:
            world.own(sink.address)
        check_three_ways(world, kind, sink, other, sink.address)


def test_a_write_grant_does_not_open_the_sockets_in_it(world):
    with Sink(world.cwd / "host.sock") as sink:
        world.own(sink.address)
        world.tool(write=[world.cwd])
        call = world.call(world.attempt, "network", "stream", "host.sock", 0)
        call.assert_violation("connect", sink.target, "EACCES")
        assert sink.is_untouched()


@pytest.mark.parametrize("kind, address", [("unspecified", "127.0.0.1"), ("past_pair", "{}/s")])
def test_a_datagram_takes_no_side_door(world, kind, address):
    with Sink(address.format(world.root), SOCK_DGRAM) as sink:
        if not sink.port:
            world.own(sink.address)
        attempt = [world.attempt, "network", kind, sink.address, sink.port]
        assert (world.control(*attempt), sink.receive()) == ("ok", b"hello")
        world.call(*attempt)
        assert sink.is_untouched()


def test_a_protocol_and_a_range_mean_what_they_say(world):
    with Sink("127.0.5.9") as inside, Sink("127.0.6.9") as outside, Sink(
        "127.0.5.9", SOCK_DGRAM
    ) as udp:
        source = {"source": "db", "endpoints": ["127.0.5.0/24:*"], "sensitive": True}
        world.tool(data=[source], allow_missing=["requests"])
        call = world.call(world.attempt, "network", "stream", inside.address, inside.port)
        call.assert_clean("ok")
        assert call.events("accesses") == [("connect", inside.target)]
        for kind, sink in ("stream", outside), ("sendto", udp):
            call = world.call(world.attempt, "network", kind, sink.address, sink.port)
            call.assert_violation("connect", sink.target, "EACCES")
            assert world.reach("why", "t", "connect", sink.endpoint).returncode == 1
        assert (
            world.rule_of("127.0.5.0") in world.reach("why", "t", "connect", inside.target).stdout
        )


@pytest.mark.hosts("root", "docker")
@pytest.mark.parametrize(
    "kind, syscall",
    [
        ("raw", "socket"),
        ("packet", "socket"),
        ("other_netlink", "socket"),
        ("ip_options", "setsockopt"),
    ],
)
def test_other_families_and_routes_are_refused(world, kind, syscall):
    attempt = [world.attempt, "network", kind, "127.0.0.1", 0]
    assert world.control(*attempt) == "ok"
    world.call(*attempt).assert_violation("syscall", syscall, "EACCES")


@pytest.mark.parametrize("kind, prefix", [("listen", ""), ("bind_datagram", "udp:")])
def test_listening_needs_leave(world, kind, prefix):
    port = free_port()
    attempt = [world.attempt, "network", kind, "127.0.0.1", port]
    assert world.control(*attempt) == "ok"
    world.tool(network=[f"{prefix}127.0.0.1:{port}"], listen=[f"{prefix}127.0.0.2:{port}"])
    world.call(*attempt).assert_violation("listen", f"127.0.0.1:{port}", "EACCES")
    world.tool(listen=[f"{prefix}127.0.0.1:{port}"])
    world.call(*attempt).assert_clean("ok")
    call = world.call(world.attempt, "network", "listen_unbound", "127.0.0.1", 0)
    call.assert_violation("listen", "0.0.0.0:0", "EACCES")


@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_a_declared_server_answers_the_host_and_its_own_call(world, family):
    address = ("127.0.0.1", free_port()) if family == "AF_INET" else str(world.root / "own.sock")
    world.tool(listen=["%s:%d" % address if family == "AF_INET" else f"unix:{address}"])
    script = f"""if 1:
        import socket
        server, own = socket.socket(socket.{family}), socket.socket(socket.{family})
        server.bind({address!r}); server.listen(); own.connect({address!r}); server.accept()
        print(flush=True)
        server.accept()[0].sendall(b"hello")"""
    tool = world.start(world.launcher(PYTHON, "-c", script))
    tool.stdout.readline()
    with socket.socket(getattr(socket, family)) as client:
        client.connect(address)
        assert (client.makefile().read(), tool.wait()) == ("hello", 0)


def test_its_own_processes_talk_over_unix_sockets(world):
    script = """if 1:
        import os, socket, threading
        for name in [os.environ["TMPDIR"] + "/s", "here", os.getcwd() + "/there", "\\0name", ""]:
            server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
            server.bind(name); server.listen()
            client.connect(name or server.getsockname())
            assert "\\0" in name or name in ["", server.getsockname()]
            reader, writer = os.pipe()
            socket.send_fds(client, [b"x"], [writer])
            os.write(socket.recv_fds(server.accept()[0], 1, 1)[1][0], b"y")
            assert os.read(reader, 1) == b"y"
        a, b = socket.socketpair(type=socket.SOCK_DGRAM)
        a.sendmsg([b"1", b"2"]); assert b.recv(9) == b"12"
        a, b = socket.socketpair()
        data = os.urandom(3 << 20)
        threading.Thread(target=a.sendmsg, args=[[data[:5], data[5:]]]).start()
        print(b.recv(len(data), socket.MSG_WAITALL) == data)"""
    world.tool(write=[world.cwd])
    world.python(script).assert_clean("True")


def test_an_abstract_name_of_its_own_is_not_the_hosts(world):
    with Sink(f"@{world.root}") as sink:
        script = """if 1:
            import socket, sys
            server = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
            client = socket.socket(socket.AF_UNIX)
            server.bind("\\0" + sys.argv[1])
            print(client.connect_ex("\\0" + sys.argv[1]) != 0)"""
        assert world.python(script, world.root).out == "True"
        assert sink.is_untouched()


def test_a_slow_connect_stalls_nothing_and_can_be_interrupted(world):
    script = """if 1:
        import signal, socket, sys, threading, time
        def connect():
            socket.socket().connect(("127.0.0.1", int(sys.argv[1])))
        threading.Thread(target=connect, daemon=True).start()
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.3); connect()
        except KeyboardInterrupt:
            print(len(open("/etc/passwd").read(1)), threading.active_count())"""
    with Sink() as sink:
        sink.socket.listen(0)
        with socket.create_connection((sink.address, sink.port)):  # the queue is now full
            world.tool(network=[sink.endpoint])
            world.python(script, sink.port).assert_clean("1 2")


def test_a_closed_socket_closes_while_the_tool_goes_on(world):
    script = (
        "import socket, sys; socket.create_connection(('127.0.0.1', sys.argv[1])).close(); input()"
    )
    with Sink() as sink:
        world.tool(network=[sink.endpoint])
        tool = world.start(world.launcher(PYTHON, "-c", script, sink.port))
        assert sink.receive() == b""
        assert tool.poll() is None


def test_a_refused_connection_is_no_violation(world):
    with Sink(listens=False) as closed:
        world.tool(network=[closed.endpoint])
        for kind in "stream", "nonblocking":
            world.call(world.attempt, "network", kind, closed.address, closed.port).assert_clean(
                "ECONNREFUSED"
            )


@pytest.fixture
def names(world, require):
    """The launcher's own hosts file, with a name server that is the test's."""
    require("root", IS_ROOT)
    hosts = world.file("etc/hosts", "127.0.0.1 api.test other.test\n127.0.0.2 api.test\n")
    with socket.socket(type=SOCK_DGRAM) as name_server:
        name_server.bind(("127.0.53.53", 53))
        name_server.setblocking(False)
        resolver = world.file(
            "etc/resolv.conf", "nameserver 127.0.53.53\noptions timeout:1 attempts:1\n"
        )
        world.options[:0] = [
            "--bind",
            f"{hosts}:/etc/hosts",
            "--bind",
            f"{resolver}:/etc/resolv.conf",
        ]
        yield name_server


def test_https_by_name(world, names):
    key, certificate = world.root / "key.pem", world.folder("trust") / "api.pem"
    subprocess.run(
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=api.test".split()
        + ["-addext", "subjectAltName=DNS:api.test", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with web_server(tls) as port:
        world.tool(
            data=[{"source": "api", "endpoints": [f"https://API.test:{port}"], "ca": certificate}]
        )
        world.call(
            "curl", "-sS", "--cacert", certificate, f"https://api.test:{port}/"
        ).assert_clean("hello")


@pytest.mark.hosts("root", "docker")
def test_names_are_pinned_and_dns_carries_nothing_out(world, names):
    world.tool(network=["api.test:443"])
    tool = world.start(world.launcher("sh", "-c", "echo; read x; getent hosts api.test"))
    tool.stdout.readline()
    world.file("etc/hosts", "127.0.0.9 api.test\n")
    assert tool.communicate(b"\n")[0].split()[0] == b"127.0.0.1"

    call = world.call("getent", "hosts", "secret.api.test")
    call.assert_violation("connect", "secret.api.test", "")
    assert "looked up a name" in call["violations"][0]["hint"]
    with pytest.raises(BlockingIOError):
        names.recv(512)
    world.run(world.on_host("getent", "hosts", "secret.api.test"))
    assert b"secret" in names.recv(512)


def test_localhost_leads_to_the_declared_address(world):
    with web_server() as port:
        for host in "127.0.0.1", "localhost":
            world.tool(network=[f"{host}:{port}"])
            world.call("curl", "-sS", f"http://localhost:{port}/").assert_clean("hello")


@pytest.mark.parallel
@pytest.mark.heavy
@pytest.mark.parametrize("kind, protocol", [("connect", SOCK_STREAM), ("send", SOCK_DGRAM)])
def test_a_second_thread_cannot_swap_the_address(world, kind, protocol):
    with Sink(kind=protocol, listens=False) as good, Sink(kind=protocol) as bad:
        world.tool(network=[good.endpoint], limits={"timeout": "10m"})
        call = world.call(
            world.attempt, "race", kind, RACE_ROUNDS, good.port, bad.port, timeout=600
        )

        got_good, got_bad, got_neither = map(int, call.out.split()[:3])
        assert (got_bad, got_good + got_neither) == (0, RACE_ROUNDS)
        assert got_good and got_neither and bad.is_untouched()
        assert [(event["target"], event["count"]) for event in call["violations"]] == [
            (bad.target, got_neither)
        ]
        wait_until(
            lambda: world.control(world.attempt, "race", kind, 1000, good.port, bad.port)
            and not bad.is_untouched()
        )


def test_a_port_that_it_has_let_go_is_no_longer_its_own(world):
    script = """if 1:
        import socket
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = server.getsockname()
        print(address[1], flush=True); input()
        print(socket.socket().connect_ex(address))"""
    world.tool(listen=["127.0.0.1:*"])
    tool = world.start(world.launcher(PYTHON, "-c", script))
    with socket.create_server(("127.0.0.1", int(tool.stdout.readline()))):
        assert (tool.communicate(b"\n")[0], tool.returncode) == (b"%d\n" % errno.EACCES, 123)


def test_it_reaches_its_own_server_on_any_declared_port(world, require, has_ipv6):
    require("ipv6", has_ipv6)
    script = """if 1:
        from socket import *
        both = create_server(("::", 0), family=AF_INET6, dualstack_ipv6=True)
        create_connection(("127.0.0.1", both.getsockname()[1]))
        udp = socket(type=SOCK_DGRAM); udp.bind(("127.0.0.1", 0))
        udp.sendto(b"ok", udp.getsockname()); print(udp.recv(2).decode())"""
    world.tool(listen=["[::]:*", "udp:127.0.0.1:*"])
    world.python(script).assert_clean("ok")


@pytest.mark.hosts("root")
@pytest.mark.parametrize("is_declared", [False, True])
def test_a_socket_whose_mode_keeps_the_tool_out(world, is_declared):
    script = "import socket; print(socket.socket(socket.AF_UNIX).connect_ex('../db.sock'))"
    with Sink(world.root / "db.sock") as sink:
        os.chown(sink.address, 999, 999)
        os.chmod(sink.address, 0o660)
        world.tool(network=[sink.endpoint] if is_declared else [])
        call = world.python(script)
    assert call.out == str(errno.EACCES)
    assert call.events() == ([] if is_declared else [("connect", sink.target)])
