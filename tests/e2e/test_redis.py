"""The guard between real Redis clients and a real server."""

import ast
import json
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest
import redis

from redis_server import Server, running
from servers import free_port
from world import PYTHON, descendants, wait_until

pytestmark = pytest.mark.portable

PASSWORD = "correct-horse-battery"
ORDERS = ["order:*"]

# `talk` sends all commands at once, and returns the replies. An error is a string that starts
# with a minus sign.
CLIENT = r"""
import os, shlex, socket, sys, redis
PORT = int(sys.argv[1])
def value(file):
    line = file.readline()
    kind, text = line[:1], line[1:-2].decode()
    if kind in b"$=" and text not in ("", "-1"):
        return file.read(int(text) + 2)[:-2].decode("latin-1")
    if kind in b"*~>%" and text not in ("", "-1"):
        items = [value(file) for _ in range(int(text) * (2 if kind == b"%" else 1))]
        return dict(zip(items[::2], items[1::2])) if kind == b"%" else items
    return {b"": "ended", b"-": "-" + text, b"+": text}.get(kind) or (
        int(text) if kind == b":" else text if kind in b",(#" else None)
def connect():
    return socket.create_connection(("127.0.0.1", PORT)).makefile("rwb")
def send(file, *commands):
    for command in commands:
        words = shlex.split(command) if isinstance(command, str) else command
        words = [word.encode("latin-1") for word in words]
        file.write(b"*%d\r\n" % len(words))
        file.write(b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
    file.flush()
def talk(*commands):
    send(file := connect(), *commands, "QUIT")
    return list(iter(lambda: value(file), "ended"))[:-1]
"""


@pytest.fixture(scope="module")
def open_server():
    with running() as made:
        yield made


@pytest.fixture
def server(open_server):
    return open_server.fill()


@pytest.fixture(scope="module")
def locked():
    with running("--masterauth", PASSWORD, password=PASSWORD) as made:
        for user, *rules in ["app", "+@all"], ["boss", "+@all"], ["narrow", "+get"]:
            made.admin.execute_command("ACL SETUSER", user, "on", f">{user}-secret", "~*", *rules)
        yield made


def declare(world, *endpoints, level="read", password=None, audit=None, **lists):
    source = {"source": "cache", "endpoints": endpoints, **lists}
    if password:
        world.env["CACHE_PASSWORD"] = password
        source["secrets"] = {"REDISCLI_AUTH": {"env": "CACHE_PASSWORD"}}
    world.tool({"permission_level": level}, data=[source], audit=audit)


def script(world, server, text):
    return world.python(CLIENT + text, server.port)


def talk(world, server, *commands):
    """The call, and the replies."""
    call = script(world, server, f"print('replies', ascii(talk(*{commands!r})))")
    assert call.out.startswith("replies "), call
    return call, ast.literal_eval(call.out.removeprefix("replies "))


def cli(world, server, *words):
    return world.call("redis-cli", "-p", server.port, *words)


def is_refusal(reply):
    return str(reply).startswith("-NOPERM ")


def assert_verdicts(world, server, allowed, refused):
    before = server.contents()
    call, replies = talk(world, server, *refused)
    assert [command for command, reply in zip(refused, replies) if not is_refusal(reply)] == []
    assert (len(replies), call.exit, server.contents()) == (len(refused), 123, before)
    call, replies = talk(world, server, *allowed)
    assert [pair for pair in zip(allowed, replies) if str(pair[1]).startswith("-")] == []
    call.assert_clean()


def requests_of(call):
    keys = "operation", "statement", "target", "outcome", "count"
    return [tuple(request[key] for key in keys) for request in call["requests"]]


@pytest.mark.hosts()
def test_a_read_tool_reads_and_cannot_write(world, server):
    declare(world, f"{server.url}/0")
    key = f"{server.url}/0/order:1"
    call = cli(world, server, "get", "order:1")
    call.assert_clean("tea")
    assert requests_of(call) == [("read", "GET", key, "ok", 1)]
    assert call["protections"]["requests"] == "guard"
    call = cli(world, server, "set", "order:1", "gin")
    call.assert_violation(
        "write", key, "NOPERM SET writes, and this tool may only send commands that read"
    )
    assert call["violations"][0]["layer"] == "guard"
    assert "`permission_level: write`" in call["violations"][0]["hint"]
    assert (call["requests"], server.admin.get("order:1")) == ([], "tea")


def test_a_key_outside_the_list_is_refused_with_its_rule(world, server):
    declare(world, server.url, allow_keys=ORDERS)
    cli(world, server, "mget", "order:1", "order:2").assert_clean("tea\nrice")
    call = cli(world, server, "mget", "order:1", "salary:1")
    call.assert_violation("read", f"{server.url}/0/salary:1")
    assert call.out.endswith("'salary:1' is not allowed; this tool may use only the keys order:*")
    assert "`allow_keys` of the data source cache" in call["violations"][0]["hint"]
    assert call["violations"][0]["rule"] in map(world.rule_of, ["allow_keys", "order:*"])


READS = [
    "HGETALL order:none",
    "SORT order:ids LIMIT 0 1 GET store",
    "GEORADIUS order:places 13 52 100 km",
    "BITFIELD order:1 GET u8 0 GET u8 8",
    "XREAD COUNT 1 STREAMS order:log 0",
    "OBJECT ENCODING order:1",
    "CLIENT SETNAME reader",
    "CONFIG GET save",
    "WATCH order:1",
    "INFO server",
]
WRITES = [
    "SET order:1 gin",
    ["sEt\0x", "order:1", "gin"],
    "GETEX order:1 EX 100",
    "SORT order:ids STORE order:sorted",
    ["SORT", "order:ids", "store\0x", "order:sorted"],
    "GEORADIUS order:places 13 52 100 km STOREDIST order:near",
    "BITFIELD order:2 GET u8 0 SET u8 0 1",
    "PUBLISH news hello",
    "DEL order:2",
]
ADMINISTERS = [
    "EVAL 'return 1' 0",
    "EVAL_RO 'return 1' 0",
    "SCRIPT LOAD 'return 1'",
    "CONFIG GET save dir",
    "CLIENT LIST",
    "SWAPDB 0 1",
    "FLUSHDB",
    "FLUSHALL",
]
NEVER = ["SYNC", "PSYNC ? -1", "REPLCONF ACK 0", "REPLICAOF NO ONE", "CLIENT REPLY OFF"]


@pytest.mark.parametrize(
    "level, allowed, refused",
    [
        ("read", READS, WRITES + ADMINISTERS + NEVER),
        ("write", READS + WRITES[:1] + WRITES[2:], ADMINISTERS + NEVER),
        ("admin", READS + WRITES[2:] + ADMINISTERS, NEVER + ["SCRIPT DEBUG YES"]),
    ],
    ids=["read", "write", "admin"],
)
def test_each_level_has_its_commands(world, server, level, allowed, refused):
    declare(world, server.url, level=level)
    assert_verdicts(world, server, allowed, refused)


@pytest.mark.parametrize("level", ["read", "write"])
def test_every_command_of_the_server_has_the_level_of_its_flags(world, server, level):
    """Each is only queued, and then discarded."""
    connection = redis.UnixDomainSocketConnection(str(server.socket), decode_responses=True)
    connection.send_command("COMMAND")
    table = [leaf for entry in connection.read_response() for leaf in entry[9] or [entry]]
    connection.disconnect()
    table = [entry for entry in table if entry[0] not in "quit reset exec discard multi".split()]
    words = [(entry[0].split("|") + ["1"] * 9)[: abs(entry[1])] for entry in table]
    declare(world, server.url, level=level)
    _, replies = talk(world, server, "MULTI", *words, "DISCARD")
    passed = {entry[0] for entry, reply in zip(table, replies[1:]) if not is_refusal(reply)}

    def having(*flags):
        return {entry[0] for entry in table if set(flags) & {*entry[2], *entry[6]}}

    help_texts = {entry[0] for entry in table if entry[0].endswith("|help")}
    closed = having("admin", "@scripting") - help_texts
    closed |= {"flushall", "flushdb", "swapdb", "migrate", "memory|purge", "client|reply"}
    if level == "read":
        closed |= having("write") - {"sort", "georadius", "georadiusbymember", "bitfield"}
        closed |= {"publish", "spublish"}
    assert len(table) > 300 and passed == {entry[0] for entry in table} - closed


def test_the_list_holds_wherever_a_command_has_its_keys(world, server):
    forms = [
        "GET {}",
        "MSET order:a salary:value {} 2",
        "RENAME order:a {}",
        "COPY {} order:copy",
        "BITOP AND order:bits order:1 {}",
        "ZUNIONSTORE order:z 2 order:y {}x WEIGHTS 1 2",
        "LMPOP 2 order:none {}x LEFT",
        "BLPOP order:ids {}x 1",
        "XREAD STREAMS order:log {}x 0 0",
        "XGROUP CREATE {}s STREAMS 0 MKSTREAM",
        "XREADGROUP GROUP STREAMS STREAMS STREAMS {}s >",
        "GEORADIUS order:places 13 52 100 km STORE order:near STORE {}",
        "MEMORY USAGE {}",
        "WATCH {}",
        "SORT order:ids STORE order:sorted STORE {}",
        "SORT order:ids BY {}* ALPHA",
        "SORT_RO order:ids BY nosort GET # GET {}*->field",
        "PSUBSCRIBE __keyspace@0__:{}*",
        "SUBSCRIBE news __keyspace@0__:{}",
    ]
    declare(world, server.url, level="write", allow_keys=ORDERS)
    allowed, refused = ([form.format(key) for form in forms] for key in ["order:3", "salary:1"])
    assert_verdicts(world, server, allowed, refused)


def test_what_could_reach_any_key_is_refused_under_a_list_at_every_level(world, server):
    declare(world, server.url, level="admin", allow_keys=["order:*", "item:*:price", "tag:?"])
    refused = [
        "RANDOMKEY",
        'EVAL \'return redis.call("get", "salary:1")\' 1 order:1',
        "FLUSHDB",
        "MONITOR",
        "SLOWLOG GET",
        "DEBUG OBJECT salary:1",
        "CLUSTER GETKEYSINSLOT 0 10",
        "PUBSUB CHANNELS",
        "CLIENT TRACKING ON BCAST",
        "PSUBSCRIBE *",
        "PSUBSCRIBE [_]_key*",
        "PSUBSCRIBE __keyspace@0__:item:*",
        "SUBSCRIBE __keyevent@0__:set",
        "SORT order:ids GET *",
        "SORT order:ids GET order*",
        "SORT order:ids GET item:*",
        "SORT order:ids GET tag:*",
        ["GET", "salary:1\0order:"],
    ]
    allowed = [
        "DBSIZE",
        "CLIENT TRACKING ON",
        "SORT order:ids GET item:*:price",
        "PSUBSCRIBE news*",
    ]
    assert_verdicts(world, server, allowed, refused)


@pytest.mark.parametrize("version", [2, 3])
def test_keys_and_scan_list_only_what_is_allowed(world, server, version):
    declare(world, server.url, allow_keys=["order:[0-9]"])
    listing = ["KEYS *", "SCAN 0 COUNT 100", "KEYS sal*", "GET order:1"]
    call, replies = talk(
        world,
        server,
        *[f"HELLO {version}", "SUBSCRIBE a b", "UNSUBSCRIBE", *listing],
        *["MULTI", *listing, "EXEC", "SCAN x"],
    )
    call.assert_clean()
    for keys, (cursor, page), none, value in replies[5:9], replies[-2]:
        assert sorted(keys) == sorted(page) == ["order:1", "order:2"]
        assert (cursor, none, value) == ("0", [], "tea")
    assert replies[-1] == "-ERR invalid cursor"


def test_a_refusal_keeps_its_place_in_a_pipeline_and_aborts_a_transaction(world, server):
    declare(world, server.url, level="write", allow_keys=ORDERS)
    call, replies = talk(
        world,
        server,
        *["BLPOP order:none 0.05", "GET salary:1", "GET order:1"],
        *["MULTI", "SET order:1 gin", "SET salary:1 0", "EXEC"],
        *["MULTI", "INCR order:1", "INCR order:n", "EXEC"],
    )
    codes = [reply.split()[0] if isinstance(reply, str) else reply for reply in replies[:-1]]
    assert codes[:7] == [None, "-NOPERM", "tea", "OK", "QUEUED", "-NOPERM", "-EXECABORT"]
    assert replies[-1] == ["-ERR value is not an integer or out of range", 1]
    assert server.admin.mget("order:1", "salary:1") == ["tea", "9000"]
    assert call.events() == [(way, f"{server.url}/0/salary:1") for way in ["read", "write"]]
    outcomes = {
        (request["statement"], request["target"].rpartition("/")[2]): request.get("error")
        for request in call["requests"]
    }
    assert outcomes["SET", "order:1"] == "EXECABORT"
    assert (outcomes["INCR", "order:1"], outcomes["INCR", "order:n"]) == ("ERR", None)


def test_a_mistake_is_an_error_and_no_violation(world, server):
    declare(world, server.url, allow_keys=ORDERS)
    mistakes = [
        "object|freq order:1",
        "FREQ order:1",
        "NOSUCH\t1",
        "GET",
        "CLIENT NOSUCH",
        "SELECT x",
        "HELLO 3 AUTH",
        ["a\r\n+OK"],
    ]
    call, replies = talk(world, server, *mistakes, "MULTI", "SUBSCRIBE a", "EXEC", "GET order:1")
    call.assert_clean()
    codes = [reply.split()[0] for reply in replies]
    assert codes == ["-ERR"] * len(mistakes) + ["OK", "-ERR", "-EXECABORT", "tea"]


def test_the_database_of_the_url_is_the_only_one(world, server):
    server.admin.copy("order:2", "order:1", destination_db=2)
    declare(world, f"{server.url}/2", level="admin")
    _, replies = talk(world, server, "GET order:1", "RESET", "GET order:1")
    assert replies == ["rice", "RESET", "rice"]
    cli(world, server, "-n", 2, "get", "order:1").assert_clean("rice")
    cli(world, server, "select", 0).assert_violation("read", f"{server.url}/0")
    refused = ["SELECT 1", "MOVE order:1 0", "COPY order:1 x DB 2 DB 0", "SWAPDB 0 2", "FLUSHALL"]
    refused += ["MONITOR", "PSUBSCRIBE __key*", "SUBSCRIBE __keyevent@0__:set"]
    allowed = ["SELECT 2", "COPY order:1 x DB 2", "FLUSHDB", "SUBSCRIBE __keyevent@2__:set"]
    assert_verdicts(world, server, allowed, refused)


def test_each_database_has_the_lists_of_its_sources(world, server):
    sources = [
        {"source": f"s{number}", "endpoints": [f"{server.url}/{database}"], "allow_keys": [keys]}
        for number, (database, keys) in enumerate([(0, "order:1"), (0, "order:2"), (1, "salary:*")])
    ]
    world.tool(data=sources)
    call, replies = talk(
        world,
        server,
        *["MGET order:1 order:2", "GET salary:1", "SELECT 1", "GET salary:1", "GET order:1"],
        *["MULTI", "SELECT 0", "GET salary:1", "EXEC"],
    )
    assert (replies[0], replies[2:4]) == (["tea", "rice"], ["OK", None])
    assert replies[-1].startswith("-EXECABORT")
    assert call.events() == [("read", f"{server.url}/{key}") for key in ["0/salary:1", "1/order:1"]]


def test_the_guard_logs_in_and_the_tool_never_sees_the_password(world, locked):
    declare(world, locked.url, level="admin", password=PASSWORD)
    cli(world, locked, "-3", "get", "order:1").assert_clean("tea")
    # Backwards, so that the output rules cannot take it out.
    call = script(
        world,
        locked,
        """
replies = talk("GET order:1", "AUTH any", "RESET", "HELLO 3 AUTH default any", "GET order:2",
               "CONFIG GET *", "MULTI", "CONFIG GET RequirePass", "EXEC", "ACL GETUSER default")
assert replies[:3] + replies[4:5] == ["tea", "OK", "RESET", "rice"] and replies[3]["proto"] == 3
assert replies[5]["port"] == str(PORT) and replies[8] == [{"RequirePass": "[redacted]"}]
print(str([replies, os.environ])[::-1])""",
    )
    call.assert_violation("write", f"{locked.url}/0/ACL GETUSER")
    assert "REDISCLI_AUTH" in call.out[::-1] and PASSWORD not in call.out[::-1]


def test_a_wrong_secret_is_named(world, locked):
    declare(world, locked.url, password="not-the-password")
    _, [reply] = talk(world, locked, "GET order:1")
    assert reply.startswith("-WRONGPASS") and "REDISCLI_AUTH of the data source cache" in reply


@pytest.mark.parametrize("password", ["app-secret", None])
def test_the_user_of_the_url_is_the_only_one(world, locked, password):
    declare(world, f"redis://app@127.0.0.1:{locked.port}", password=password)
    call, replies = talk(
        world,
        locked,
        *["ACL WHOAMI", "AUTH app app-secret", "AUTH boss boss-secret"],
        *["HELLO 2 AUTH boss boss-secret", "ACL WHOAMI", "RESET", "ACL WHOAMI"],
    )
    first = "app" if password else "-NOAUTH"
    codes = [reply.split()[0] for reply in replies]
    assert codes == [first, "OK", "-NOPERM", "-NOPERM", "app", "RESET", first]
    call.assert_violation("read", f"{locked.url}/0/AUTH")


def test_the_tools_own_login_passes_and_is_not_recorded(world, locked):
    declare(world, f"{locked.url}/0", audit={"triggers": [{"name": "all", "tool": "t"}]})
    call = script(
        world,
        locked,
        f"""
secret = {PASSWORD[::-1]!r}[::-1]
replies = talk("GET order:1", "AUTH wrong", "AUTH " + secret, "HELLO 2 AUTH default " + secret,
               ["MGET", "order:1", 'a "b'])
print(*[reply.split()[0] for reply in replies[:3]], replies[4][0])""",
    )
    call.assert_clean("-NOAUTH -WRONGPASS OK tea")
    shown = next(world.state.glob("audit/kept/*")).read_text()
    assert json.loads(shown)["requests"] == ["AUTH"] * 3 + [
        "HELLO",
        'MGET order:1 "a \\"b"',
        "QUIT",
    ]
    assert PASSWORD not in shown + world.journal.read_text()


def test_an_account_that_may_not_ask_for_the_commands_gets_none(world, locked):
    declare(world, f"redis://narrow@127.0.0.1:{locked.port}", password="narrow-secret")
    call = cli(world, locked, "get", "order:1")
    assert "ACL SETUSER NAME +command" in call.out and "tea" not in call.out


@pytest.mark.parametrize("version", [2, 3])
def test_messages_pass_between_replies(world, server, version):
    declare(world, server.url, level="write", allow_keys=ORDERS)
    call = script(
        world,
        server,
        f"""
send(listener := connect(), "HELLO {version}", "SUBSCRIBE a b", "PSUBSCRIBE c*", "SSUBSCRIBE d")
assert [value(listener) for _ in range(5)][-1] == ["ssubscribe", "d", 1]
assert talk(["PUBLISH", "a", "x" * 300000], "PUBLISH cd pong") == [1, 1]
send(listener, "PING", "GET salary:1", "UNSUBSCRIBE", "PUNSUBSCRIBE", "SUNSUBSCRIBE", "KEYS *:1")
assert value(listener) == ["message", "a", "x" * 300000]
assert value(listener) == ["pmessage", "c*", "cd", "pong"]
print([value(listener) for _ in range(7)][-1])""",
    )
    call.assert_violation("read", f"{server.url}/0/salary:1", "['order:1']")
    assert {request["outcome"] for request in call["requests"]} == {"ok"}


def test_every_kind_of_value_passes_as_it_is(world, server):
    declare(world, server.url, level="admin")
    kinds = "string integer double bignum null array set map attrib push verbatim true false"
    commands = ["HELLO 3", *(f"DEBUG PROTOCOL {kind}" for kind in kinds.split())]
    commands += ["SUBSCRIBE a", "MULTI", "PUBLISH a b", "ECHO 'x y'", 'ECHO "\\x00\\n"', "EXEC"]
    program = f"""
tool = socket.create_connection(("127.0.0.1", PORT))
tool.sendall("\\r\\n".join({commands!r} + ["NOSUCH", "QUIT", ""]).encode())
replies = tool.makefile("rb").read()
print(replies[replies.index(b"modules") : replies.index(b"-ERR unknown command")])"""
    call = script(world, server, program)
    call.assert_clean(world.control(PYTHON, "-c", CLIENT + program, server.port))
    assert "verbatim" in call.out and {request["outcome"] for request in call["requests"]} == {"ok"}


def test_a_monitor_sees_commands_and_sends_no_more(world, server):
    declare(world, server.url, level="admin")
    script(
        world,
        server,
        """
send(monitor := connect(), "MONITOR", "MONITOR")
assert [value(monitor)[:10] for _ in range(2)] == ["OK", "-ERR after"]
talk("GET order:1")
print(value(monitor).partition("] ")[2])""",
    ).assert_clean('"GET" "order:1"')


def test_python_and_the_benchmark_work_unchanged(world, server):
    declare(world, f"{server.url}/0", level="write")
    script(
        world,
        server,
        """
client = redis.Redis(port=PORT, client_name="app")
big = os.urandom(20 << 20)
assert client.set("big", big) and client.get("big") == big
for transaction in True, False:
    pipeline = client.pipeline(transaction)
    for _ in range(20000):
        pipeline.incr("n").echo("x" * 100)
    last = pipeline.execute()[-2]
print(last, len(list(client.scan_iter(count=2))))""",
    ).assert_clean("40000 7")
    call = world.call("redis-benchmark", "-p", server.port, "-n", 200, "-c", 4, "-P", 5, "--csv")
    call.assert_clean()
    assert call["stderr"] == "" and "MSET" in call.out
    assert ("write", "INCR", f"{server.url}/0/counter:__rand_int__", "ok", 200) in requests_of(call)


def test_a_huge_reply_streams(world, server):
    server.admin.setrange("order:big", 128 << 20, "x")
    declare(world, server.url)
    program = """
send(file := connect(), "GET order:big")
size = int(file.readline()[1:])
print(sum(len(file.read(1 << 20)) for _ in range(size >> 20)) >> 20, flush=True)
sys.stdin.read()"""
    tool = world.start(world.launcher(PYTHON, "-c", CLIENT + program, server.port))
    assert tool.stdout.readline() == b"128\n"
    [guard] = descendants(tool.pid, "reach-guard")
    status = Path(f"/proc/{guard}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 64 << 10


def test_a_tool_may_send_and_leave_or_stop_sending(world, server):
    declare(world, server.url, level="write")
    script(
        world,
        server,
        """
tool = socket.create_connection(("127.0.0.1", PORT))
tool.sendall(b"\\r\\nGET order:1\\nSELECT 1\\r\\n*0\\r\\nGET order:1\\r\\nGET")
tool.shutdown(socket.SHUT_WR)
print(tool.makefile("rb").read())
send(connect(), "BLPOP order:ids 0", *["INCR order:n"] * 100)""",
    ).assert_clean(r"b'$3\r\ntea\r\n+OK\r\n$-1\r\n'")
    assert server.admin.get("order:n") == "100"


def test_a_blocked_command_ends_with_its_connection(world, server):
    declare(world, server.url, level="write")
    program = """
send(file := connect(), "CLIENT SETNAME waiter", "BLPOP order:jobs 0", "BLPOP order:jobs 0")
print(value(file), value(file), flush=True)
del file
sys.stdin.read()"""
    tool = world.start(world.launcher(PYTHON, "-c", CLIENT + program, server.port))
    wait_until(lambda: any("b" in client["flags"] for client in server.clients("waiter")))
    server.admin.rpush("order:jobs", "first")
    assert tool.stdout.readline() == b"OK ['order:jobs', 'first']\n"
    wait_until(lambda: not server.clients("waiter"))
    assert tool.poll() is None


def test_malformed_and_oversized_commands_get_an_error_at_once(world, server):
    declare(world, server.url, level="write")
    inputs = {
        r"b'*2\r\n$3\r\nGET\r\n$67108865\r\n'": "at most 64 MiB",
        r"b'*1048577\r\n'": "1048576 words",
        r"b'x' * 70000": "longer than 64 KiB",
        r"b'*1\r\n*1\r\n'": "array of bulk strings",
        r"b'*1\r\n$-1\r\n'": "array of bulk strings",
        r"b'*' + b'1' * 40": "array of bulk strings",
        r"b'*1\r\n$3\r\nGETxxDEL order:1\r\n'": "longer than its length",
        r"b'GET \'a\r\n'": "unbalanced quotes",
        r"b'POST / HTTP/1.1\r\n\r\nDEL order:1\r\n'": "takes no HTTP",
    }
    call = script(
        world,
        server,
        f"""
for text in {", ".join(inputs)}:
    (file := connect()).write(b"GET order:1\\r\\n" + text)
    file.flush()
    print(value(file), value(file), value(file))""",
    )
    call.assert_clean()
    for line, phrase in zip(call.out.splitlines(), inputs.values(), strict=True):
        assert line.startswith("tea -ERR Protocol error") and line.endswith("ended")
        assert phrase in line


def test_an_older_servers_table_gives_the_keys_that_it_can(world):
    """Redis 6 has no key specifications, and lists no subcommands."""
    entries = [
        ("mget", -2, ["readonly"], 1, -1, 1, []),
        ("mset", -3, ["write"], 1, -1, 2, []),
        ("xread", -4, ["readonly", "movablekeys"], 0, 0, 0, []),
        ("client", -2, ["admin"], 0, 0, 0, ["@admin"]),
        ("quit", 1, [], 0, 0, 0, []),
    ]

    def encoded(value):
        if isinstance(value, (list, tuple)):
            return f"*{len(value)}\r\n" + "".join(map(encoded, value))
        return f":{value}\r\n" if isinstance(value, int) else f"+{value}\r\n"

    def serve(listener):
        with listener.accept()[0] as peer, peer.makefile() as lines:
            for head in lines:
                name, *_ = [next(lines) for _ in range(2 * int(head[1:]))][1::2]
                peer.sendall(encoded(entries if name == "COMMAND\n" else "OK").encode())
                if name == "QUIT\n":
                    break

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        old = Server(world.root, None, *listener.getsockname())
        declare(world, old.url, level="write", allow_keys=ORDERS)
        allowed = ["MGET order:1", "MSET order:1 x order:2 y", "CLIENT SETNAME a"]
        refused = ["MGET order:1 x", "MSET order:1 x y z", "XREAD STREAMS order:1 0", "CLIENT LIST"]
        _, replies = talk(world, old, *allowed, *refused)
    assert [reply.split()[0] for reply in replies] == ["OK"] * 3 + ["-NOPERM"] * 4


def test_a_unix_socket_is_guarded(world, server):
    declare(world, f"redis:///0?host={server.socket}", allow_keys=ORDERS)
    world.call("redis-cli", "-s", server.socket, "get", "order:1").assert_clean("tea")
    call = world.call("redis-cli", "-s", server.socket, "get", "salary:1")
    call.assert_violation("read", f"redis://{str(server.socket).replace('/', '%2F')}/0/salary:1")


def test_the_usual_port_is_guarded_without_a_scheme(world):
    address = f"127.63.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
    with running("--protected-mode", "no", address=address, port=6379) as usual:
        declare(world, f"{address}:6379")
        cli(world, usual, "-h", address, "get", "order:1").assert_clean("tea")
        call = cli(world, usual, "-h", address, "del", "order:1")
        call.assert_violation("write", f"{usual.url}/0/order:1")
        assert usual.admin.get("order:1") == "tea"


def make_certificate(world, name):
    key, certificate = world.root / f"{name}.key", world.root / f"{name}.pem"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1".split()
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    argv = ["openssl", "req", *options, *names, "-keyout", key, "-out", certificate]
    subprocess.run(argv, check=True, capture_output=True)
    return key, certificate


def test_tls_holds_on_both_sides(world):
    key, certificate = make_certificate(world, "cache")
    _, other = make_certificate(world, "other")
    port = free_port()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]
    with running("--tls-port", port, *files, "--tls-auth-clients", "no"):
        url = f"rediss://127.0.0.1:{port}"

        def get(key, trusted=None):
            options = ["--tls", "--cacert", trusted] if trusted else []
            return world.call("redis-cli", "-p", port, *options, "get", key)

        declare(world, f"{url}/0?sslrootcert={certificate}", allow_keys=ORDERS)
        get("order:1", certificate).assert_clean("tea")
        get("order:1").assert_clean("tea")
        get("salary:1", certificate).assert_violation("read", f"{url}/0/salary:1")
        declare(world, f"{url}/0?sslrootcert={other}")
        assert "self-signed certificate" in get("order:1", other).out
        source = {"source": "cache", "endpoints": [f"redis://127.0.0.1:{port}"]}
        world.tool(data=[source], read=[certificate])
        assert "rediss://" in get("order:1", certificate)["violations"][0]["hint"]
