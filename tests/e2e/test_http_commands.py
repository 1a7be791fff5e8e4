"""HTTP in the commands: explain, why, diff, scan, learn, the journal's queries and MCP."""

import json

import pytest
import yaml

from apis import TOKEN, WRITES
from protocols import Mcp
from web import git_backend, recorder

pytestmark = pytest.mark.portable

LISTS = {
    "allow_requests": ["GET /v1/tickets/**", "POST /v1/search", "POST /v1/tickets/*/comments"],
    "deny_requests": ["* /v1/tickets/*/billing"],
    "read_requests": ["POST /v1/search"],
    "graphql": ["/graphql"],
}
WILD = "https://*.files.localhost"
LONG = "-".join(f"sly{number}" for number in range(200))
LOOK_UP = "getent hosts other.localhost"


def why(world, operation, target):
    done = world.reach("why", "--json", "t", operation, target)
    assert done.stderr == ""
    answer = json.loads(done.stdout)
    assert done.returncode == int(not answer["allowed"])
    return answer


def explain(world):
    done = world.reach("explain", "--json", "t")
    return {entry["endpoint"]: entry for entry in json.loads(done.stdout)["network"]}


def test_explain_shows_the_rules_and_no_secret(world, secure_api):
    secure_api.with_token(
        headers={"Authorization": "Bearer {TOKEN}"},
        endpoints=[secure_api.url, WILD],
        sandbox={"network": ["bare.localhost:443", "127.0.0.2:9"]},
        **LISTS,
    )
    network = explain(world)
    assert network[secure_api.url]["guard"] == {
        "protocol": "https",
        "level": "read",
        "source": "api",
        "ca": str(secure_api.ca),
        **LISTS,
        "headers": ["Authorization"],
        "secrets": ["TOKEN"],
    }
    assert (network[WILD]["wildcard"], network[WILD]["resolved"]) == (True, None)
    checked = [name for name, entry in network.items() if entry.get("checks_server_name")]
    assert checked == ["bare.localhost:443"]
    text = world.reach("explain", "t").stdout
    for shown in "GET, HEAD, OPTIONS", "* /v1/tickets/*/billing", "server name", "wildcard":
        assert shown in text
    assert TOKEN not in text and "198.19." not in text and "passes through" not in text


def test_explain_shows_the_proxy_where_it_is_used(world):
    """A wildcard is not looked up."""
    hosts = ["https://*.a.example", "https://*.b.example", "http://*.c.example"]
    world.tool(data=[{"source": "api", "endpoints": [*hosts, "https://localhost"]}])
    world.env.update(https_proxy="http://ann:sesame@127.0.0.1:3128", no_proxy="b.example")
    proxies = [entry.get("proxy") for entry in explain(world).values()]
    assert proxies == ["127.0.0.1:3128", None, None, None]
    text = world.reach("explain", "t").stdout
    assert "127.0.0.1:3128" in text and "sesame" not in text


@pytest.mark.parametrize("keys", [None, WRITES])
def test_why_agrees_with_the_guard(world, api, keys):
    api.declare(keys, **LISTS)
    lines = ["GET /v1/tickets/7", "GET /v1/users", "GET /v1/tickets/7//BILLING", "POST /v1/search"]
    lines += ["DELETE /v1/tickets/7", "POST /v1/tickets/7/comments", "GET /v1/x/../tickets?a=b"]
    call, statuses = api.statuses(*lines)
    for line, status in zip(lines, statuses, strict=True):
        answer = why(world, "read", line.replace(" ", f" {api.url}"))
        assert answer["allowed"] == (status == 200), line
    assert len(call["violations"]) == statuses.count(403) > 2
    for violation in call["violations"]:
        answer = why(world, violation["operation"], violation["target"])
        for key in "target", "hint", "rule":
            assert answer[key] == violation[key]


def test_why_takes_the_operation_for_what_only_a_body_tells(world, api):
    api.declare(graphql="/graphql")
    for line, note in ("POST /graphql", "mutation"), ("POST /a.git/git-upload-pack", "git"):
        target = line.replace(" ", f" {api.url}")
        read, write = why(world, "read", target), why(world, "write", target)
        assert (read["allowed"], write["allowed"]) == (True, False) and note in read["note"]
    assert why(world, "read", api.url)["target"] == f"GET {api.url}/"
    assert why(world, "write", f"{api.url}/a")["target"] == f"POST {api.url}/a"
    assert "WebSocket" in why(world, "write", f"get {api.url}/a")["why"]
    assert "git push" in why(world, "read", f"{api.url}/info/refs?service=git-receive-pack")["why"]
    done = world.reach("why", "t", "read", "GET https://ann:sesame@localhost/")
    assert done.returncode == 2 and "sesame" not in done.stderr


@pytest.mark.parametrize(
    "operation, target, allowed, words",
    [
        ("connect", "https://a.localhost", True, "https://a.localhost"),
        ("connect", "https://a.localhost/v1", True, "https://a.localhost"),
        ("connect", "a.localhost:443", True, "https://a.localhost"),
        ("connect", "http://a.localhost:443", False, "the endpoint is https://"),
        ("connect", "a.localhost:8443", False, "another name"),
        ("connect", "https://b.localhost", False, "another name"),
        ("connect", "https://x.y.files.example", True, "*.files.example"),
        ("connect", "x.files.example:443", True, "*.files.example"),
        ("connect", "x.files.example:80", False, "nothing in its plan"),
        ("connect", "https://files.example", False, "nothing in its plan"),
        ("connect", "https://x.files.localhost", False, "public addresses"),
        ("connect", "X.files.example", True, "*.files.example"),
        ("connect", "files.example", False, "no endpoint has that name"),
        ("read", "CONNECT https://x.files.example", True, "*.files.example"),
        ("write", "PUT https://x.files.example/a", False, "only read"),
        ("write", "PUT https://b.localhost:8443/a", True, "unread"),
        ("read", "GET http://%2Frun%2Fapi.sock/a", True, "api.sock"),
        ("read", "GET http://127.0.0.1:81/a", True, "localhost:81"),
    ],
)
def test_why_knows_names(world, operation, target, allowed, words):
    endpoints = [
        "https://a.localhost",
        "https://*.files.example",
        WILD,
        "http://?host=/run/api.sock",
    ]
    source = {"source": "api", "endpoints": [*endpoints, "http://localhost:81"]}
    world.tool(data=[source], network=["b.localhost:8443"])
    answer = why(world, operation, target)
    assert answer["allowed"] == allowed and words in answer["why"], answer
    assert "198.19." not in json.dumps(answer)


def test_a_refused_look_up_reads_well_and_is_found(gates, world, api):
    api.declare(endpoints=[api.url, WILD])
    call = world.sh(f"{LOOK_UP}; curl -s http://$(getent hosts a.files.localhost | cut -d' ' -f1)")
    assert call.events() == [("connect", "other.localhost"), ("connect", "*.files.localhost:80")]
    assert "tried to look up the name other.localhost" in call["message"]
    assert "198.19." not in json.dumps(call["violations"])
    for operation, target in call.events():
        assert not why(world, operation, target)["allowed"]
    assert why(world, "connect", "other.localhost")["hint"] == call["violations"][0]["hint"]
    for pattern in "other.localhost", "OTHER.*", "https://other.localhost":
        assert len(gates.reach("audit", "list", "--target", pattern)) == 1


def changes(world, old, new):
    paths = []
    for name, source in ("old", old), ("new", new):
        source = {"source": "api", "endpoints": ["https://api.example"], **source}
        manifest = {"reach": {"data": [source], "tools": [{"name": "t", "source": "api"}]}}
        paths.append(world.file(f"{name}.yaml", yaml.safe_dump(manifest)))
    done = world.reach("diff", "--json", *paths)
    assert done.stderr == ""
    found = [json.loads(line) for line in done.stdout.splitlines()]
    return [[c["what"] for c in found if c["change"] == way] for way in ("gain", "loss")]


def allow(*entries):
    return {"allow_requests": list(entries)}


def deny(*entries):
    return {"deny_requests": list(entries)}


def at(*endpoints, **keys):
    return {"endpoints": list(endpoints), **keys}


SECRET = {"secrets": {"KEY": {"env": "KEY"}}}


@pytest.mark.parametrize(
    "narrow, wide, words",
    [
        (allow("GET /a"), {}, "no longer: its requests are"),
        (allow("GET /a"), allow("GET /a", "GET /b"), "may use the request GET /b"),
        (allow("GET /a/*"), allow("GET /a/**"), "GET /a/**"),
        (allow("GET /a/*/**"), allow("GET /a/**"), "GET /a/**"),
        (allow("GET /a/*.txt"), allow("GET /a/*"), "GET /a/*"),
        (allow("HEAD /a"), allow("get /a"), "get /a"),
        (allow("GET /a"), allow("* /a"), "* /a"),
        (deny("* /a/**"), deny("GET /a/**"), "no longer: it cannot send * /a/**"),
        (deny("* /a"), {}, "no longer: it cannot send * /a"),
        ({}, {"read_requests": ["POST /a"]}, "may send as a read POST /a"),
        ({}, {"graphql": "/q"}, "GraphQL queries to /q"),
        ({}, {"ca": "/etc/own.pem"}, "trusts the authority in /etc/own.pem"),
        ({}, at("https://*.example"), "https://*.example"),
        (at("https://*.a.example"), at("https://*.example"), "https://*.example"),
        (at("https://*.a.example"), at("https://*.a.example", "a.example:443"), "a.example:443"),
        (at("https://a.example:81"), at("http://a.example:81"), "http://a.example:81"),
        (SECRET, at("https://*.example", **SECRET), "send KEY from $KEY to https://*.example"),
    ],
)
def test_diff_tells_a_widening(world, narrow, wide, words):
    gains, losses = changes(world, narrow, wide)
    assert words in "\n".join(gains) and losses == []
    back = changes(world, wide, narrow)
    assert (back[0], len(back[1])) == ([], len(gains))


@pytest.mark.parametrize(
    "old, new",
    [
        (at("API.example:443", **SECRET, **allow("GET /a")), {**SECRET, **allow("GET /a")}),
        (allow("GET /a/**", "HEAD /a/b"), allow("get  /%61/**")),
        (deny("* /Admin/"), deny("* /admin", "GET /admin")),
        ({"headers": {"X-Team": "a"}}, {"headers": {"x-team": "a"}}),
        (at("https://*.example", "https://a.b.example"), at("https://*.example:443")),
    ],
)
def test_diff_passes_over_another_spelling(world, old, new):
    assert changes(world, old, new) == [[], []]


def test_diff_tells_each_change_of_a_header_or_an_authority(world):
    header = {"headers": {"X-Team": "a"}}
    assert "no longer: the guard fixes the header x-team" in changes(world, header, {})[0][0]
    assert '"x-team: b"' in changes(world, header, {"headers": {"X-Team": "b"}})[0][0]
    assert "/b.pem" in changes(world, {"ca": "/a.pem"}, {"ca": "/b.pem"})[0][0]
    gains, _ = changes(world, header, at("https://other.example", **header))
    assert 'has the guard send the header "x-team: a" to https://other.example' in gains


def test_a_scan_fails_on_an_undeclared_request(gates, world, api):
    api.declare({"command": ["curl", "-s", f"{api.url}/a"]})
    assert world.reach("scan", "--no-read").returncode == 0
    api.declare({"command": ["curl", "-sX", "DELETE", f"{api.url}/a"]})
    [report] = gates.reach("scan", "--no-read", status=1)
    [finding] = report["tools"][0]["findings"]
    assert (finding["call"], finding["message"]) == (
        "a request",
        f"tried to send DELETE {api.url}/a",
    )
    assert api.server.seen() == ["GET /a"]


def learn(world, script):
    """Saves the draft as the manifest, and holds the command to it."""
    done = world.reach("learn", "--tool", "t", "--allow-effects", "--", "sh", "-ec", script)
    assert done.returncode == 0, done.stdout + done.stderr
    world.file(world.manifest, done.stdout)
    world.approves = True
    assert world.reach("check").stderr == ""
    world.call().assert_clean()
    draft = yaml.safe_load(done.stdout)["reach"]
    return draft["tools"][0], *draft.get("data", [])


def test_learn_drafts_a_read_tool_for_an_api(world, secure_api):
    world.env["SSL_CERT_FILE"] = str(secure_api.ca)
    url = secure_api.url.replace("localhost", "api.localhost")
    paths = ["", "v1/tickets/7", "v1/tickets/T-42/notes?all=1", "oauth2/users/a@b.c", "x/a;b"]
    paths += [f"docs/{name}" for name in "abcd"] + ["long/" + "a" * 3000]
    query = """-H 'Content-Type: application/json' -d '{"query": "{a}"}'"""
    script = "curl -sf " + " ".join(f"'{url}/{path}'" for path in paths)
    tool, source = learn(world, f"{script}; curl -sf {query} {url}/v1/search {url}/graphql")
    assert (tool["permission_level"], tool["side_effect"]) == ("read", False)
    assert source == {
        "source": "api_localhost",
        "endpoints": [url],
        "allow_requests": [
            *["GET /", "GET /docs/*", "GET /long/**", "GET /oauth2/users/*", "GET /v1/tickets/*"],
            *["GET /v1/tickets/*/notes", "GET /x/*", "POST /v1/search"],
        ],
        "read_requests": ["POST /v1/search"],
        "graphql": ["/graphql"],
    }


def test_learn_drafts_a_write_tool(world, api):
    url = api.url.replace("localhost", "127.0.0.1")
    tool, source = learn(world, f"curl -sfX DELETE {url}/v1/tickets/7; curl -sf -d a=b {url}/notes")
    assert (tool["permission_level"], "network" in tool["sandbox"]) == ("write", False)
    assert source["endpoints"] == [url]
    assert source["allow_requests"] == ["DELETE /v1/tickets/*", "POST /notes"]


def test_learn_takes_a_git_fetch_for_a_read(world):
    world.run(["git", "init", "-q", "--bare", world.root / "a.git"])
    with recorder(reply=git_backend(world.root)) as server:
        tool, source = learn(world, f"git ls-remote {server.url}/a.git")
    assert tool["side_effect"] is False
    assert source["allow_requests"] == ["GET /a.git/info/refs", "POST /a.git/git-upload-pack"]


def test_learn_names_a_server_that_it_cannot_verify(world, secure_api):
    host = f"api.localhost:{secure_api.server.port}"
    [tool] = learn(world, f"curl -sf --cacert {secure_api.ca} https://{host}/a")
    assert tool["sandbox"]["network"] == [host]
    assert "passed unread" in world.manifest.read_text()


def test_requests_are_found_by_their_targets(gates, world, api):
    read = api.curl("", "/v1/tickets/7041")["reach_id"]
    refused = api.curl("-X DELETE --path-as-is", "/v1//users/a%2Fb")["reach_id"]
    for pattern, expected in {
        api.url: [read, refused],
        "http://localhost/v1/": [read, refused],
        "localhost": [read, refused],
        f"*:{api.server.port}": [read, refused],
        f"{api.url}/v1/tickets": [read],
        "http://*/v1/*/7041": [read],
        "**/7041/**": [read],
        "delete http://localhost": [refused],
        "users/a/b": [refused],
        f"{api.url}/v1/tick": [],
        "https://localhost": [],
        "http://localhost:1": [],
        "/v1/tickets": [],
        "postgres://localhost": [],
    }.items():
        found = [call["reach_id"] for call in gates.reach("audit", "list", "--target", pattern)]
        assert sorted(found) == expected, pattern


def test_alerts_and_triggers_match_a_url(gates, world, api):
    rules = [{"name": "pay", "target": ["GET http://local*/pay/**", "https://*.example/*/a"]}]
    source = {"source": "api", "endpoints": [api.url]}
    world.tool(data=[source], audit={"alerts": rules, "triggers": rules})
    quiet, call = api.curl("", "/payments"), api.curl("", "/pay/7")
    [alert] = gates.reach("audit", "alerts", status=1)
    assert (alert["reach_id"], alert["target"]) == (call["reach_id"], f"GET {api.url}/pay/7")
    kept = [gates.reach("audit", "show", each["reach_id"])[0].get("kept") for each in (quiet, call)]
    assert kept[0] is None and kept[1]


def test_the_reports_show_a_request_and_its_status(world, api):
    call = api.curl("", "/v1/tickets/7")
    for command in ["show", call["reach_id"]], ["report"], ["report", "--format", "html"]:
        text = world.reach("audit", *command).stdout
        assert "/v1/tickets/7" in text and "ok 200" in text, command
    assert '""status"":200' in world.reach("audit", "export", "--format", "csv").stdout


@pytest.mark.parametrize(
    "value, sent, rest",
    [
        ("ann@x.example", "ann%40x.example", "/notes"),
        ("sly (a) b", "sly%20(a)%20b", "/notes"),
        (LONG[:300], LONG[:300], "/notes"),
        (LONG, LONG, "..."),
    ],
    ids=["escaped", "partly", "long", "cut"],
)
def test_a_redacted_value_leaves_the_path(world, api, value, sent, rest):
    script = "for m in GET POST; do curl -so /dev/null -X $m $URL/users/$SENT/notes; done"
    source = {"source": "api", "endpoints": [api.url]}
    world.env.update(URL=api.url, SENT=sent)
    keys = {"command": ["sh", "-c", script]}
    world.tool(keys, [source], audit={"redact": ["who"]}, pass_env=["URL", "SENT"])
    call = world.call(flags=["--args", json.dumps({"who": value})])
    assert call["requests"][0]["target"] == f"GET {api.url}/users/[redacted]{rest}"
    assert f"tried to send POST {api.url}/users/[redacted]{rest}" in call["message"]
    assert f'"POST /users/[redacted]{rest}"' in call["violations"][0]["hint"]
    for text in json.dumps(call), world.journal.read_text():
        assert value[:6] not in text and sent[:6] not in text


def test_mcp_calls_a_guarded_read_tool_read_only(world, api):
    keys = {"command": ["true"]}
    hints = []
    for sandbox in {}, {"allow_missing": ["requests"]}:
        api.declare(keys, sandbox)
        hints.append(Mcp(world).tools()["t"]["annotations"]["readOnlyHint"])
    assert hints == [True, False]
