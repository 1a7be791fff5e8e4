"""The guard as a process: where it stands, what it holds, and what its death does. Redis stands for
any server here, since it starts quickly."""

import json
import os
import signal
from pathlib import Path

import pytest

from protocols import Sidecar
from redis_server import running
from servers import Sink, free_port, web_server
from test_privilege import Process
from world import descendants, wait_until

PASSWORD = "correct-horse-battery"


@pytest.fixture(scope="module")
def cache():
    with running() as server:
        yield server


def declare(world, *endpoints, keys=None, sandbox=None, **source):
    world.tool(
        keys, [{"source": "cache", "endpoints": list(endpoints), **source}], **(sandbox or {})
    )


def ask(port, *words):
    """A script for bash, which starts quicker than any client."""
    return (
        f"exec 3<>/dev/tcp/127.0.0.1/{port} && printf '{' '.join(words)}\\r\\n' >&3 && head -n1 <&3"
    )


def bash(world, script, **options):
    return world.call("bash", "-c", script, **options)


@pytest.mark.hosts
def test_a_read_tool_sends_only_what_reads(world, cache):
    declare(world, cache.url)
    before = cache.fill().contents()
    call = bash(world, ask(cache.port, "STRLEN order:1"))
    call.assert_clean(":3")
    assert call["protections"]["requests"] == "guard"
    call = bash(world, ask(cache.port, "DEL order:1"))
    call.assert_violation("write", f"{cache.url}/0/order:1")
    assert call.out.startswith("-NOPERM") and cache.contents() == before


WAYS = """
import socket, sys
port, path = int(sys.argv[1]), sys.argv[2]
def delete(family, address, option=None):
    with socket.socket(family) as stream:
        if option:
            stream.setsockopt(socket.IPPROTO_TCP, option, 1)
        stream.connect(address)
        stream.sendall(b"DEL order:1\\r\\n")
        print(stream.recv(7).decode(), stream.getpeername()[:2] == address[:2])
delete(socket.AF_INET, ("127.0.0.1", port))
delete(socket.AF_INET, ("127.0.0.1", port), 30)  # TCP_FASTOPEN_CONNECT
delete(socket.AF_INET6, ("::ffff:127.0.0.1", port))
delete(socket.AF_UNIX, path)
try:
    socket.socket().sendto(b"DEL order:1\\r\\n", socket.MSG_FASTOPEN, ("127.0.0.1", port))
except PermissionError:
    print("refused")
"""


@pytest.mark.hosts
def test_no_way_leads_round_the_guard(world, cache):
    """Not even where a bare grant covers the same address."""
    wider = {"network": [f"127.0.0.1:{cache.port}", f"unix:{cache.socket}"]}
    declare(world, cache.url, f"redis://?host={cache.socket}", sandbox=wider)
    before = cache.fill().contents()
    call = world.python(WAYS, cache.port, cache.socket)
    assert call.out.split("\n") == ["-NOPERM True"] * 4 + ["refused"], call
    assert cache.contents() == before


@pytest.mark.parallel
def test_a_second_thread_cannot_swap_in_a_guarded_address(world, cache):
    script = """
import ctypes, socket, struct, sys, threading
libc = ctypes.CDLL(None)
family = struct.pack("=H", socket.AF_INET)
plain, guarded = (family + struct.pack("!H4B8x", int(p), 127, 0, 0, 1) for p in sys.argv[1:])
address = ctypes.create_string_buffer(plain, 16)
def swap():
    while True:
        ctypes.memmove(address, guarded, 16), ctypes.memmove(address, plain, 16)
threading.Thread(target=swap, daemon=True).start()
sys.setswitchinterval(1e-5)
for _ in range(150):
    with socket.socket() as stream:
        if not libc.connect(stream.fileno(), address, 16):
            stream.sendall(b"DEL order:1\\r\\n")
            print(stream.recv(7).decode())"""
    closed = free_port()
    declare(world, cache.url, sandbox={"network": [f"127.0.0.1:{closed}"]})
    before = cache.fill().contents()
    assert set(world.python(script, closed, cache.port).out.split()) == {"-NOPERM"}
    assert cache.contents() == before


def test_a_server_that_is_down_refuses_the_connect(world):
    declare(world, f"redis://localhost:{(port := free_port())}")
    call = bash(world, ask(port, "PING"))
    assert "Connection refused" in call["stderr"] and not call["violations"]


def start_talking(world, cache):
    ping = ask(cache.port, "PING")
    script = f"{ping} >$TMPDIR/first; read; head -n1 <&3; {ping}"
    tool = world.start(world.launcher("bash", "-c", script, flags=["--json"]))
    wait_until(
        lambda: '"kind":"request"' in (world.journal.exists() and world.journal.read_text() or "")
    )
    [guard] = descendants(tool.pid, "reach-guard")
    return tool, guard


@pytest.mark.hosts
def test_if_the_guard_dies_the_connection_ends(world, cache):
    declare(world, cache.url)
    tool, guard = start_talking(world, cache)
    os.kill(guard, signal.SIGKILL)
    result = json.loads(tool.communicate(b"\n")[0])
    assert (result["reason"], result["stdout"]) == ("outcome_unknown", "")
    assert "Connection refused" in result["stderr"] and "the guard was killed" in result["message"]
    assert [request["outcome"] for request in result["requests"]] == ["unknown"]


@pytest.mark.hosts
def test_the_guard_does_not_outlive_a_killed_launcher(world, cache):
    declare(world, cache.url)
    tool, guard = start_talking(world, cache)
    tool.kill()
    wait_until(lambda: not Path(f"/proc/{guard}/exe").exists())


@pytest.mark.hosts("root")
def test_the_guard_is_confined_and_alone_has_the_secret(world):
    with running(password=PASSWORD) as cache:
        secrets = {"REDISCLI_AUTH": {"file": world.file("password", PASSWORD)}}
        declare(world, cache.url, secrets=secrets, sandbox={"user": "nobody"})
        tool, pid = start_talking(world, cache)
        guard = Process(pid)
        guard.assert_has_no_way_back(65534)
        assert Path(f"/proc/{pid}/environ").read_bytes() == b""
        listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
        held = set(guard.files())
        assert all(name == "/dev/null" or name.startswith("socket:") for name in held)
        assert not {f"socket:[{fields[9]}]" for fields in listening if fields[3] == "0A"} & held
        assert PASSWORD.encode() in b"".join(guard.memory())
        for name in "supervisor", "keeper", "bash":
            [other] = descendants(tool.pid, name)
            assert PASSWORD.encode() not in b"".join(Process(other).memory()), name


@pytest.mark.hosts("root", "user")
@pytest.mark.parametrize("level", ["read", "admin"])
def test_a_server_holds_its_tools_to_the_guard(world, cache, level):
    """An admin tool's plan is the planner's."""
    script = ask(cache.port, "STRLEN order:1") + "; " + ask(cache.port, "GET salary")
    keys = {"permission_level": level, "side_effect": False, "command": ["bash", "-c", script]}
    declare(world, cache.url, keys=keys, allow_keys=["order:*"])
    cache.fill()
    sidecar = Sidecar(world)
    call = sidecar.call()
    if level == "admin":
        assert world.reach("approvals", "approve", call["approval_id"]).returncode == 0
        call = sidecar.call()
    call.assert_violation("read", f"{cache.url}/0/salary")
    assert call.out.startswith(":3") and call["protections"]["requests"] == "guard"


@pytest.mark.portable
def test_each_retry_has_a_guard_and_all_are_on_record(world, cache):
    declare(world, cache.url, keys={"retry": {"times": 2, "on_exit": [75]}})
    call = bash(world, ask(cache.port, "PING") + "; exit 75")
    assert (call.exit, call["attempts"], call.out) == (75, 3, "+PONG")
    assert sum(request["count"] for request in call["requests"]) == 3


@pytest.mark.portable
def test_io_uring_would_lead_round_the_guard(world, cache):
    waived = {"syscalls": ["io_uring_setup"], "allow_missing": ["files", "deny", "network"]}
    declare(world, cache.url, keys={"permission_level": "admin"}, sandbox=waived)
    world.call("true").assert_refused("protection_unavailable", 125, "allow_missing: [requests]")


def test_a_plan_without_such_an_endpoint_has_no_guard(world):
    with Sink() as sink:
        world.tool(network=[sink.endpoint])
        tool = world.paused("true")
        assert descendants(tool.pid, "reach-guard") == []
        result = json.loads(tool.communicate(b"\n")[0])
    assert result["protections"]["requests"] == "none" and "requests" not in result


@pytest.mark.portable
@pytest.mark.parametrize("is_replaced", [False, True])
def test_without_its_guard_a_tool_does_not_start(world, cache, is_replaced):
    folder = world.folder("programs")
    for name in "reach-exec", "reach-monitor", "restrict":
        os.link(world.programs / name, folder / name)
    if is_replaced:
        world.file(folder / "reach-guard", Path("/bin/true").read_bytes(), 0o755)
    world.programs = folder
    declare(world, cache.url)
    world.call("true").assert_refused("protection_unavailable", 125, "reach-guard")


def test_on_violation_kill_ends_the_call_before_the_tool_is_answered(world, cache):
    declare(world, cache.url, keys={"on_violation": "kill"})
    call = bash(world, ask(cache.port, "DEL order:1") + "; echo went on")
    call.assert_violation("write", f"{cache.url}/0/order:1", "")
    assert call["signal"] == signal.SIGKILL and "guard was killed" not in call["message"]


@pytest.mark.portable
def test_connections_at_once_have_a_limit(world, cache):
    declare(world, cache.url)
    script = f"""import socket
held = [socket.create_connection(("127.0.0.1", {cache.port})) for _ in range(129)]
print(held[-1].recv(1))"""
    world.python(script).assert_violation("connect", f"127.0.0.1:{cache.port}", "b''")


@pytest.mark.portable
def test_an_endpoint_that_cannot_be_read_needs_a_waiver(world):
    with web_server() as port:
        fetch = ["curl", "-s", f"http://127.0.0.1:{port}"]
        declare(world, f"127.0.0.1:{port}")
        remedies = "postgres://", "allow_missing: [requests]"
        world.call(*fetch).assert_refused("protection_unavailable", 125, *remedies)
        assert "each call of t is refused" in str(world.reach("check"))
        world.call(*fetch, flags=["--allow-missing", "requests"]).assert_clean("hello")
        for endpoint, keys, sandbox in [
            (f"127.0.0.1:{port}", None, {"allow_missing": ["requests"]}),
            (f"127.0.0.1:{port}", {"side_effect": True}, None),
        ]:
            declare(world, endpoint, keys=keys, sandbox=sandbox)
            call = world.call(*fetch)
            call.assert_clean("hello")
            assert call["protections"]["requests"] == "none"


@pytest.mark.portable
@pytest.mark.parametrize(
    "endpoint, protection",
    [("127.0.0.1:5432", "guard"), ("tcp:localhost:6379", "guard"), ("127.0.0.1:443", "guard")],
)
def test_a_well_known_port_stands_for_its_scheme(world, endpoint, protection):
    declare(world, endpoint)
    call = world.call("true")
    call.assert_clean()
    assert call["protections"]["requests"] == protection


@pytest.mark.portable
@pytest.mark.parametrize(
    "keys, source, phrase",
    [
        ({}, {"deny_tables": ["pay"]}, "cannot apply the lists"),
        ({}, {"allow_keys": ["a:*"]}, "cannot apply the lists"),
        ({"max_rows_changed": 1}, {}, "max_rows_changed"),
    ],
)
def test_a_rule_that_cannot_be_applied_refuses_the_call(world, keys, source, phrase):
    waived = {"allow_missing": ["requests"]}
    declare(
        world,
        "127.0.0.1:3306",
        keys={"permission_level": "write", **keys},
        sandbox=waived,
        **source,
    )
    world.call("true").assert_refused("protection_unavailable", 125, phrase)


@pytest.mark.portable
@pytest.mark.parametrize(
    "source, phrase",
    [
        ({"endpoints": [f"postgres://app:{PASSWORD}@db/shop"]}, "with a password"),
        ({"endpoints": [f"redis://:{PASSWORD}@db"]}, "with a password"),
        ({"endpoints": [f"host=db password={PASSWORD}"]}, "with a password"),
        ({"endpoints": ["mysql://db/shop"]}, "unknown scheme"),
        ({"endpoints": ["jdbc:postgresql://db/shop"]}, "unknown scheme"),
        ({"endpoints": ["postgres:///shop"]}, "has no host"),
        ({"endpoints": ["postgres://a,b/shop"]}, "several hosts"),
        ({"endpoints": ["postgres://db/shop?connect_timeout=1"]}, "keep only sslmode"),
        ({"endpoints": ["postgres://db/shop?sslmode=strict"]}, "unknown sslmode"),
        (
            {"endpoints": ["postgres://127.0.0.1?sslrootcert=./missing"]},
            "cannot read the certificates",
        ),
        ({"endpoints": ["redis://db/zero"]}, "no number"),
        ({"endpoints": ["https://api/v1"]}, "would not hold"),
        ({"deny_tables": ["pay, staff"]}, "is not one table"),
        ({"deny_tables": ["shop.public.pay"]}, "is not one table"),
        ({"deny_tables": ["pay%"]}, "is not one table"),
        ({"deny_columns": ["id_number"]}, "is not one column"),
        ({"allow_functions": ["total(int)"]}, "without its arguments"),
        ({"allow_keys": ["a:*"]}, "is for Redis"),
        ({"endpoints": ["redis://db"], "deny_tables": ["pay"]}, "use `allow_keys`"),
        ({"secrets": {"A": {"env": "A"}, "B": {"env": "B"}}}, "name that one PGPASSWORD"),
        ({"endpoints": ["127.0.0.1:81"], "secrets": {"A": {"env": "A"}}}, "no postgres://"),
    ],
)
def test_a_source_that_would_not_hold_is_an_error(world, source, phrase):
    world.tool(data=[{"source": "s", "endpoints": ["postgres://127.0.0.1/shop"], **source}])
    done = world.reach("check")
    assert done.returncode == 1 and phrase in done.stdout + done.stderr, done
    assert PASSWORD not in done.stdout + done.stderr
