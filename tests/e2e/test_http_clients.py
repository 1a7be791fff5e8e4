"""Real clients of HTTP work through the guard, with no setting for trust or for a proxy."""

import gzip
import hashlib
import random
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from registries import AUDIT, TARBALL, WHEEL, npm_registry, python_index
from web import chunk, git_backend, grpc_server, nginx, open_folder, recorder
from web import response
from world import PATIENCE, PYTHON, snapshot

pytestmark = pytest.mark.portable

CHECKOUT = Path(__file__).resolve().parents[2]
SECRET = "correct-horse-battery"
GIT = "git -c user.name=n -c user.email=n@example.com"
VERSIONS = {"--http1.1": "HTTP/1.1", "--http2": "HTTP/2.0"}
SLOW = ["go", "WithUrlConnection", "WithHttpClient"]
CLIENTS = [
    *["curl", "urllib", "requests", "node"],
    *[pytest.param(name, marks=pytest.mark.heavy) for name in SLOW],
]
TAKE_HTTP2 = ["curl", "go", "WithHttpClient"]


@pytest.fixture(scope="module")
def clients():
    """Copies, since an ordinary user may not be able to reach the checkout."""
    with open_folder() as folder:
        shutil.copytree(CHECKOUT / "tests/clients/http", folder, dirs_exist_ok=True)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


@pytest.fixture
def api(certificate):
    with recorder(certificate) as server:
        yield server


@pytest.fixture
def backend():
    with recorder() as server:
        yield server


@pytest.fixture
def front(certificate, backend):
    with nginx(certificate, backend) as server:
        yield server


@pytest.fixture
def declare(world, authority, clients):
    def declare(url, level="read", has_secret=False, **more):
        source = {"source": "api", "endpoints": [url], **more}
        if url.startswith("https"):
            source["ca"] = authority.path
        if has_secret:
            source["secrets"] = {"TOKEN": {"file": world.file("token", SECRET)}}
        world.tool({"permission_level": level}, [source], read=[clients, world.cwd])

    return declare


def go_program(clients, name):
    if not (clients / name).exists():
        subprocess.run(["go", "build", f"{name}.go"], cwd=clients, check=True)
    return clients / name


def client(clients, name):
    """Each takes a method, a URL and a body, and prints the reply's body and status."""
    if name == "curl":
        return ["sh", "-c", 'curl -sS -w " %{http_code}" -X "$1" "$2" ${3:+-d "$3"}', "sh"]
    if name == "node":
        return ["node", clients / "with_node.cjs"]
    if name == "go":
        return [go_program(clients, "with_go")]
    if name.startswith("With"):
        if not (clients / f"{name}.class").exists():
            subprocess.run(["javac", *clients.glob("*.java")], check=True)
        return ["java", "-XX:TieredStopAtLevel=1", "-cp", clients, name]
    return [PYTHON, clients / f"with_{name}.py"]


def listed(call):
    return [(entry["operation"], entry["target"], entry["count"]) for entry in call["requests"]]


def digest(data):
    return hashlib.sha256(data).hexdigest()


@pytest.mark.hosts
@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_reads(world, declare, clients, front, name):
    declare(front.url)
    call = world.call(*client(clients, name), "GET", f"{front.url}/hello", "")
    call.assert_clean("hello 200")
    assert front.seen() == [f"GET /hello HTTP/{'2.0' if name in TAKE_HTTP2 else '1.1'}"]
    assert listed(call) == [("read", f"GET {front.url}/hello", 1)]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_writes(world, declare, clients, front, backend, name):
    declare(front.url, "write")
    call = world.call(*client(clients, name), "POST", f"{front.url}/v1/tickets", "title=tea")
    call.assert_clean("hello 200")
    assert backend.seen() == ["POST /v1/tickets"] and backend.requests[0].body == b"title=tea"
    assert listed(call) == [("write", f"POST {front.url}/v1/tickets", 1)]


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_gets_a_refusal_as_a_403(world, declare, clients, front, name):
    declare(front.url)
    call = world.call(*client(clients, name), "DELETE", f"{front.url}/v1/tickets/7", "")
    call.assert_violation("write", f"DELETE {front.url}/v1/tickets/7")
    assert call.out.endswith(" 403") and front.seen() == listed(call) == []


@pytest.mark.hosts
@pytest.mark.parametrize(
    "option, endpoint, version",
    [
        ("--http1.1", "url", "1.1"),
        ("--http2", "url", "2"),
        ("--http1.1", "plain_url", "1.1"),
        ("--http2-prior-knowledge", "h2c_url", "2"),
    ],
)
def test_curl_keeps_its_version_and_its_connection(
    world, declare, front, option, endpoint, version
):
    url = getattr(front, endpoint)
    declare(url)
    # curl 7.88 cannot use a connection of prior knowledge again.
    times = 1 if endpoint == "h2c_url" else 3
    call = world.call("curl", "-sS", option, "-w", " %{http_version};", *[f"{url}/hello"] * times)
    call.assert_clean(f"hello {version};" * times)
    assert front.seen() == [f"GET /hello HTTP/{float(version)}"] * times
    assert len({(line["connection"], line["host"]) for line in front.log()}) == 1
    assert url.endswith(f"//{front.log()[0]['host']}")
    assert listed(call) == [("read", f"GET {url}/hello", times)]


@pytest.mark.parametrize("name", [*VERSIONS, pytest.param("go", marks=pytest.mark.heavy)])
def test_a_server_may_end_a_connection_after_some_requests(
    world, declare, certificate, clients, name
):
    option = "--http2" if name == "go" else name
    with nginx(certificate, locations="keepalive_requests 20;") as front:
        declare(front.url)
        if name == "go":
            call = world.call(go_program(clients, "at_once"), f"{front.url}/hello?")
        else:
            call = world.call("curl", "-sS", option, f"{front.url}/hello?[1-100]")
        call.assert_clean("hello" * 100)
        assert sorted(front.seen()) == sorted(
            f"GET /hello?{number} {VERSIONS[option]}" for number in range(1, 101)
        )


def test_a_client_of_http2_reaches_a_server_without_it(world, declare, api):
    declare(api.url)
    world.call("curl", "-sS", "--http2", f"{api.url}/a", f"{api.url}/b").assert_clean("hello" * 2)
    assert api.seen() == ["GET /a", "GET /b"]
    assert {(request.version, request.connection) for request in api.requests} == {("HTTP/1.1", 0)}


def test_an_offer_to_upgrade_to_http2_is_dropped(world, declare, backend):
    declare(backend.url)
    world.call("curl", "-sS", "--http2", f"{backend.url}/a").assert_clean("hello")
    assert backend.seen() == ["GET /a"] and backend.requests[0].header("Upgrade") is None


@pytest.mark.parametrize("option", VERSIONS)
def test_replies_without_a_body(world, declare, front, backend, option):
    declare(front.url)
    backend.reply = b"HTTP/1.1 204 No Content\r\n\r\n"
    each = f"-sS {option} -o /dev/null -w '%{{http_code}} '"
    unchanged = f"-H 'If-None-Match: *' {front.url}/hello"
    requests = [f"-I {front.url}/hello", unchanged, f"-X OPTIONS {front.url}/a", f"{front.url}/b"]
    script = "curl " + " --next ".join(f"{each} {request}" for request in requests)
    world.sh(script).assert_clean("200 304 204 204")
    assert [line["method"] for line in front.log()] == ["HEAD", "GET", "OPTIONS", "GET"]


def test_wget_follows_a_redirection(world, declare, api):
    declare(api.url)
    moved = response(status=302, headers={"Location": "/new"})
    api.reply = lambda request: moved if request.target == "/old" else response("hello")
    world.call("wget", "-nv", "-O-", f"{api.url}/old").assert_clean("hello")
    assert api.seen() == ["GET /old", "GET /new"]


def test_a_body_waits_for_leave_to_continue(world, declare, api):
    """Without a 100, curl would wait for longer than the call may take."""
    declare(api.url, "write")
    expect = ["-H", "Expect: 100-continue", "--expect100-timeout", "600"]
    call = world.call("curl", "-sSi", "--http1.1", *expect, "-d", "tea", f"{api.url}/a")
    call.assert_clean()
    assert call.out.startswith("HTTP/1.1 100 ") and call.out.endswith("hello")
    assert [request.body for request in api.requests] == [b"tea"]


@pytest.mark.parametrize("has_secret", [False, True])
@pytest.mark.parametrize("option", VERSIONS)
def test_events_arrive_one_by_one(world, declare, front, backend, option, has_secret):
    """The server sends the next only when the tool has said that it has the last."""
    heard = threading.Semaphore(0)

    def reply(request):
        if request.target != "/events":
            heard.release()
            yield response()
            return
        yield b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        yield b"Transfer-Encoding: chunked\r\n\r\n"
        for number in range(3):
            yield chunk(b"data: %d\n\n" % number)
            heard.acquire(timeout=PATIENCE)
        yield chunk(b"")

    backend.reply = reply
    declare(front.url, has_secret=has_secret)
    script = """curl -sSN $1 $2/events |
        while read _ number && read _; do echo $number; curl -sS $2/heard/$number; done"""
    world.sh(script, option, front.url).assert_clean("0\n1\n2")
    assert backend.seen() == ["GET /events", *(f"GET /heard/{number}" for number in range(3))]


@pytest.fixture(scope="module")
def large():
    return random.Random(0).randbytes(30_000_000)


@pytest.mark.parametrize("has_secret", [False, True])
@pytest.mark.parametrize("option", VERSIONS)
def test_a_large_download(world, declare, front, large, option, has_secret):
    (front.files / "large").write_bytes(large)
    declare(front.url, has_secret=has_secret)
    call = world.sh("curl -sS $1 $2/large | sha256sum", option, front.url)
    call.assert_clean(f"{digest(large)}  -")
    assert front.seen() == [f"GET /large {VERSIONS[option]}"]


@pytest.mark.parametrize("source", ["large", "-"], ids=["with_length", "without"])
@pytest.mark.parametrize("option", VERSIONS)
def test_a_large_upload(world, declare, front, backend, large, option, source):
    world.file("cwd/large", large)
    declare(front.url, "write")
    world.sh("curl -sS $1 -T $2 $3/large <large", option, source, front.url).assert_clean("hello")
    assert front.seen() == [f"PUT /large {VERSIONS[option]}"]
    assert digest(backend.requests[0].body) == digest(large)


@pytest.mark.parametrize("option", VERSIONS)
def test_a_server_may_answer_before_an_upload_ends(world, declare, certificate, large, option):
    world.file("cwd/large", large)
    with nginx(certificate, locations="client_max_body_size 1k;") as front:
        declare(front.url, "write")
        script = "curl -sS $1 -H Expect: -T large -o /dev/null -w %{http_code} $2/large"
        world.sh(script, option, front.url).assert_clean("413")
        assert [line["status"] for line in front.log()] == [413]


@pytest.mark.parametrize("option", VERSIONS)
def test_a_refused_upload_gets_its_403(world, declare, front, large, option):
    world.file("cwd/large", large)
    declare(front.url)
    script = "curl -sS $1 -H Expect: -T large -o /dev/null -w %{http_code} $2/large"
    call = world.sh(script, option, front.url)
    call.assert_violation("write", f"PUT {front.url}/large", "403")
    assert call["stderr"] == "" and front.seen() == []


@pytest.mark.parametrize("option", VERSIONS)
def test_a_compressed_echo_of_the_secret(world, declare, front, backend, option):
    backend.reply = lambda request: response(
        gzip.compress(f"sent {request.header('Authorization')}.".encode()),
        headers={"Content-Encoding": "gzip"},
    )
    declare(front.url, has_secret=True)
    script = 'curl -sS --compressed $1 -H "Authorization: Bearer $TOKEN" $2/me | rev'
    call = world.sh(script, option, front.url)
    call.assert_clean()
    assert call.out[::-1].startswith("sent Bearer ") and SECRET not in call.out[::-1]
    assert [line["authorization"] for line in front.log()] == [f"Bearer {SECRET}"]


def test_pip_installs_a_wheel(world, declare, api):
    api.reply = python_index()
    declare(api.url)
    script = f"""cd && {PYTHON} -m pip -q install --index-url $1/simple --target . greeting &&
        {PYTHON} -m greeting"""
    world.sh(script, api.url).assert_clean("hello")
    assert api.seen()[:2] == ["GET /simple/greeting/", f"GET /{WHEEL}"]


@pytest.mark.heavy
@pytest.mark.parametrize("level", ["read", "write"])
def test_npm_installs_a_scoped_package(world, declare, api, level):
    """Its audit is a POST, which it can do without."""
    api.reply = npm_registry(api.url)
    declare(api.url, level)
    script = """cd && echo {} >package.json && npm install --registry $1 @shop/greeting >&2 &&
        node -e 'require("@shop/greeting")'"""
    call = world.sh(script, api.url)
    call.assert_clean("hello")
    assert {"GET /@shop%2Fgreeting", f"GET {TARBALL}"} <= set(api.seen())
    assert (f"POST {AUDIT}" in api.seen()) == (level == "write")
    assert (("write", f"POST {api.url}{AUDIT}") in call.events("probes")) == (level == "read")


def git(folder, script):
    done = subprocess.run(script, shell=True, cwd=folder, env={}, check=True, capture_output=True)
    return done.stdout.decode().strip()


@pytest.fixture(params=["HTTP/1.1", "HTTP/2"])
def origin(request, api, backend, front):
    """A recorder with the `url` of a server, whose `repository` is /shop.git."""
    server = api if request.param == "HTTP/1.1" else backend
    with open_folder() as folder:
        commits = f"for n in 1 2 3; do echo $n >f && git add f && {GIT} commit -qm $n; done"
        git(folder, f"git init -qb main && {commits} && git clone -q --bare . shop.git")
        server.reply, server.repository = git_backend(folder), folder / "shop.git"
        server.url = api.url if server is api else front.url
        yield server


@pytest.mark.parametrize(
    "options, commits", [("", "3"), ("--depth 1", "1"), ("-c protocol.version=0", "3")]
)
def test_a_read_tool_clones(world, declare, origin, options, commits):
    declare(origin.url)
    script = "cd && git clone -q $2 $1/shop.git && cd shop && cat f && git rev-list --count HEAD"
    world.sh(script, origin.url, options).assert_clean(f"3\n{commits}")
    assert set(origin.seen()) == {
        "GET /shop.git/info/refs?service=git-upload-pack",
        "POST /shop.git/git-upload-pack",
    }
    assert (origin.requests[0].header("Git-Protocol") is None) == ("version=0" in options)


@pytest.mark.parametrize("version", [0, 2])
def test_a_read_tool_fetches_after_a_long_negotiation(world, declare, origin, version):
    """git offers its 300 unrelated commits in rounds, and compresses the longer ones."""
    commit = "commit refs/heads/own\ncommitter n <n@example.com> {} +0000\ndata 0\n\n"
    history = "".join(commit.format(number) for number in range(1, 301))
    declare(origin.url)
    script = """cd && git init -q && git fast-import --quiet &&
        git -c protocol.version=$2 fetch -q $1/shop.git main && git rev-parse FETCH_HEAD"""
    call = world.sh(script, origin.url, version, input=history)
    call.assert_clean(git(origin.repository, "git rev-parse main"))
    assert "gzip" in [request.header("Content-Encoding") for request in origin.requests]


# Past 1 MiB, git first sends a probe and then a body without a length.
PUSH = f"""cd && git clone -q $1/shop.git && cd shop && head -c 2000000 /dev/urandom >f &&
    {GIT} commit -qam 4 && git push -q && git rev-parse HEAD"""


def test_a_read_tool_cannot_push(world, declare, origin):
    declare(origin.url)
    before = snapshot(origin.repository)
    call = world.sh(PUSH, origin.url)
    call.assert_violation("write", f"GET {origin.url}/shop.git/info/refs", "")
    assert "403" in call["stderr"] and snapshot(origin.repository) == before
    assert not [line for line in origin.seen() if "git-receive-pack" in line]


def test_a_write_tool_pushes(world, declare, origin):
    declare(origin.url, "write")
    call = world.sh(PUSH, origin.url)
    call.assert_clean(git(origin.repository, "git rev-parse main"))
    assert git(origin.repository, "git rev-list --count main") == "4"


@pytest.fixture(scope="module", params=["tls", "plain"])
def running_service(request, certificate):
    with grpc_server(certificate if request.param == "tls" else None) as server:
        yield server


@pytest.fixture
def service(running_service):
    running_service.log.write_text("")
    return running_service


@pytest.fixture
def grpc(world, clients, service):
    return lambda *steps: world.call(PYTHON, clients / "with_grpc.py", service.url, *steps)


GOT = "('got 7', {'rows': '1'})"


def test_a_read_tool_calls_only_the_methods_that_read(declare, service, grpc):
    declare(service.url, read_requests=["POST /pkg.Service/Get"])
    grpc("Get").assert_clean(GOT)
    call = grpc("Put", "Get")
    call.assert_violation("write", f"POST {service.url}/pkg.Service/Put")
    assert call.out.startswith("PERMISSION_DENIED ") and call.out.endswith(GOT)
    assert service.seen() == ["/pkg.Service/Get"] * 2


@pytest.mark.parametrize("has_secret", [False, True])
def test_a_write_tool_makes_every_kind_of_call(declare, service, grpc, has_secret):
    declare(service.url, "write", has_secret)
    answers = [
        GOT,
        "('put 7', {})",
        str(list(range(500))),
        "['ONE', 'TWO', 'THREE']",
        r"NOT_FOUND no such thing {'reason': 'sold out', 'detail-bin': b'\x00\xff'}",
        digest(b"".join(b"got " + bytes([number]) * 200_000 for number in range(40))),
    ]
    grpc("Get", "Put", "count", "chat", "Fail", "many").assert_clean("\n".join(answers))
    methods = ["Get", "Put", "Count", "Chat", "Fail", *["Get"] * 40]
    assert service.seen() == [f"/pkg.Service/{method}" for method in methods]


def test_a_secret_is_swapped_in_metadata(declare, service, grpc):
    declare(service.url, "write", has_secret=True)
    call = grpc("echo")
    call.assert_clean()
    assert call.out[::-1].startswith("Bearer ") and SECRET not in call.out[::-1]
    assert [call["metadata"]["authorization"] for call in service.calls()] == [f"Bearer {SECRET}"]
