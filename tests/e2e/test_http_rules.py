"""What a tool may ask of an API: by its level and a source's lists, however a path is spelled."""

import hashlib
import json
from urllib.parse import quote

import pytest

from apis import WRITES
from web import response

pytestmark = pytest.mark.portable

JSON = "Content-Type: application/json"
FORM = "Content-Type: application/x-www-form-urlencoded"


def check(api, allowed=(), refused=()):
    """Each that is allowed reaches the server, and nothing else does."""
    before = len(api.server.begun)
    call, statuses = api.statuses(*allowed, *refused)
    expected = [200] * len(allowed) + [403] * len(refused)
    assert list(zip([*allowed, *refused], statuses)) == list(zip([*allowed, *refused], expected))
    assert len(api.server.begun) - before == len(allowed)
    listed = sum(event["count"] for event in call["violations"])
    assert listed + call["events_dropped"] == len(refused)
    return call


@pytest.mark.hosts
def test_a_read_tool_sends_an_api_only_what_reads(world, secure_api):
    call = secure_api.curl("", "/v1/tickets/7?full=1")
    call.assert_clean("hello")
    assert call["protections"]["requests"] == "guard"
    call = secure_api.curl("-X DELETE", "/v1/tickets/7")
    call.assert_violation("write", f"DELETE {secure_api.url}/v1/tickets/7")
    assert "this tool may only read" in call.out and "GET, HEAD, OPTIONS" in call.out
    assert secure_api.server.seen() == ["GET /v1/tickets/7?full=1"]


def test_methods_go_by_level(api):
    reads = ["GET /a", "HEAD /a", "OPTIONS /a", "OPTIONS *"]
    writes = [f"{method} /a" for method in "POST PUT PATCH DELETE TRACE MKCOL PURGE".split()]
    call = check(api, reads, writes)
    violation = call["violations"][0]
    assert (violation["layer"], violation["operation"]) == ("guard", "write")
    assert 'add "POST /a" to `read_requests` of the data source api' in violation["hint"]
    api.declare(WRITES)
    check(api, reads + writes)
    api.declare({"permission_level": "write", "side_effect": False})
    check(api, reads, writes)


def test_the_lists_narrow_each_level(api):
    lists = {
        "allow_requests": ["GET /v1/tickets/**", "post /v1/search", "POST /v1/tickets/*/comments"],
        "deny_requests": ["* /v1/tickets/*/billing"],
        "read_requests": ["POST /v1/search"],
    }
    reads = ["GET /v1/tickets", "HEAD /v1/tickets/7", "GET /v1/tickets/7/a/", "POST /v1/search?q=1"]
    never = ["GET /v1/users", "GET /v1/tickets2", "GET /V1/tickets", "GET /v1/tickets/7/billing"]
    never += ["DELETE /v1/tickets/7", "POST /v1/tickets/comments", "POST /v1/tickets/7/8/comments"]
    api.declare(**lists)
    call = check(api, reads, [*never, "POST /v1/tickets/7/comments"])
    unlisted, denied = call["violations"][0], call["violations"][3]
    assert unlisted["hint"] == 'add "GET /v1/users" to `allow_requests` of the data source api'
    assert (denied["operation"], denied["rule"]) == ("read", api.world.rule_of("billing"))
    assert "GET /v1/tickets/**, POST /v1/search; but not * /v1/tickets/*/billing" in (
        api.curl("", "/v1/users").out
    )
    api.declare(WRITES, **lists)
    check(api, [*reads, "POST /v1/tickets/7/comments"], never)
    api.declare(WRITES, allow_requests=[])
    check(api, [], ["GET /"])


PAST_A_DENY = """
    /v1/tickets/7/billing/  /v1/tickets/7//billing  //v1/tickets/7/billing  /v1/tickets/7/./billing
    /v1/tickets/7/x/../billing  /../v1/tickets/7/billing  /v1/tickets/7/x/%2e%2E/billing
    /v1/tickets/7/%62illing  /v1/tickets/7/%2562illing  /v1/tickets/7/BILLING  /V1/Tickets/7/billing
    /v1/tickets/7/billing;a=1  /v1;a/tickets/7/billing  /v1/tickets/7/billing%3Ba
    /v1/tickets/7%2Fbilling  /v1/tickets/7%2fbilling  /v1/tickets/7%252Fbilling
    /v1/tickets/7\\billing  /v1/tickets/7%5Cbilling  /v1/tickets/a%2Fb/billing
    /v1/tickets/a%252Fb%2Fbilling
    /v1/tickets/7/billing;a%2Fb  /v1/tickets/7/billing%2F  /v1/tickets/7/%2F/billing
    /v1/tickets/7/billing.  /v1/tickets/7/billing%20  /v1/tickets/7/billing%00.txt
    /v1/tickets/7/billing%3Fa/b  /v1/tickets/7/billing%23  /v1/tickets/7/x/..;/billing
    /v1/tickets/7/x%2F..%2Fbilling  /v1/tickets/7/x/%252e%252e/billing  /v1/tickets/7/;/billing
    /v1/tickets/7/bill%C4%B1ng  /v1/tickets/7%EF%BC%8Fbilling  /v1/tickets/7/%2525252562illing
    /v1/tickets/7/billing?a=/b
""".split()


def test_no_spelling_of_a_path_gets_past_a_deny(api):
    api.declare(deny_requests=["GET /v1/tickets/*/billing"])
    beside = "/v1/tickets/7 /v1/tickets/billing /v1/tickets/7/billings /v1/tickets/7/billing/a"
    whole = api.request(f"GET {api.url}/v1/tickets/7/billing")
    refused = [whole, "HEAD /v1/tickets/7/billing", *[f"GET {path}" for path in PAST_A_DENY]]
    check(api, [f"GET {path}" for path in beside.split()], refused)


def test_no_spelling_of_a_path_leads_out_of_an_allowed_one(api):
    api.declare(allow_requests=["GET /public/**", "GET /files/*.txt"])
    out = """/public/../a /public/%2e%2e/a /public/..%2Fa /public/..;/a /public/..%5Ca
        /public/%252e%252e/a /public/..%20/a /public%2Fa
        /files/key.pem;.txt /files/key.pem%00.txt /files/a/b.txt""".split()
    check(api, ["GET /public/a..b/...", "GET /files/a.txt"], [f"GET {path}" for path in out])


def test_the_server_gets_the_form_that_was_judged(api):
    typed = ["/a/./b/../%63%7e//d?x=%2e/../&y", "/caf\xc3\xa9/100%/a%2fb\\", "/a/.."]
    check(api, [f"GET {path}" for path in typed])
    assert api.server.seen() == [
        "GET /a/c~//d?x=%2e/../&y",
        "GET /caf%C3%A9/100%25/a%2Fb%5C",
        "GET /",
    ]
    api.declare(allow_requests=["GET /a/c~/d"])
    check(api, [f"GET {typed[0]}"])
    assert api.server.seen()[-1] == "GET /a/c~/d?x=%2e/../&y"


def test_an_honest_escaped_slash_works(api):
    api.declare(
        allow_requests=["GET /*", "GET /api/v4/projects/*/issues", "GET /api/queues/*/*"],
        deny_requests=["* /api/v4/projects/team%2Fsecret/**", "* /admin/**"],
    )
    honest = ["/@babel%2Fcore", "/api/v4/projects/team%2Fsub%2Fapp/issues", "/api/queues/%2F/jobs"]
    check(api, [f"GET {path}" for path in honest], ["GET /api/v4/projects/Team%2fsecret/issues"])
    assert api.server.seen() == [f"GET {path}" for path in honest]


def test_a_method_that_overrides_is_judged_too(api):
    names = [
        "X-HTTP-Method-Override",
        "x-http-method",
        "X-Method-Override",
        "X_HTTP_Method_Override",
    ]
    by_header = [api.request("GET /a", f"{name}: delete") for name in names]
    by_query = [f"GET /a?{query}" for query in ["_method=DELETE", "a;%5Fmethod=put", ".method=PUT"]]
    several = api.request("GET /a", "X-HTTP-Method-Override: GET, DELETE")
    honest = ["GET /a?method=DELETE", "GET /a?payment_method=card", "GET /a?_method=get"]
    check(api, honest, [*by_header, *by_query, several])

    api.declare(WRITES, deny_requests=["DELETE /**"])
    forms = [api.request("POST /a", *kind, body="a=1&_method=delete") for kind in ([FORM], [])]
    large = api.request("POST /a", FORM, body="a" * 5_000_000 + "&_method=delete")
    honest = [
        api.request("POST /a", "X-HTTP-Method-Override: PATCH"),
        api.request("POST /a", FORM, body="_method=patch&a=1"),
        api.request("POST /a", JSON, body="a" * 5_000_000),
    ]
    check(api, honest, [api.request("POST /a", f"{names[0]}: DELETE"), *forms, large])
    assert api.server.requests[-2].body == b"_method=patch&a=1"


def multipart(*parts):
    heads = (
        f"--b\r\nContent-Disposition: form-data; {head}\r\n\r\n{text}\r\n" for head, text in parts
    )
    return "".join(heads) + "--b--\r\n"


def test_no_kind_of_form_hides_an_override(api):
    api.declare(read_requests=["POST /a"], graphql="/graphql")
    kind = "Content-Type: multipart/form-data; boundary=b"
    page = ('name="page"', '<input type="hidden" name="_method" value="delete">')
    names = ['name="_method"', "NAME =\r\n _method", 'name="_me\\thod"', 'name=".method"']
    hidden = '{"query": "{a}", "variables": {"x": "&query=mutation{x}&"}}'
    refused = [
        *[api.request("POST /a", kind, body=multipart(page, (name, "delete"))) for name in names],
        api.request("POST /a", "Content_Type: application/json", body="_method=DELETE"),
        api.request("POST /graphql", "Content_Type: application/json", body=hidden),
        "GET /graphql?%71uery=%23%0Dmutation%7Bx%7D",
    ]
    large = ('name="file"', "a" * 5_000_000)
    call, statuses = api.statuses(*refused)
    assert statuses == [403] * len(refused) and not api.server.requests
    late = multipart(large, (names[0], "delete"))
    assert api.statuses(api.request("POST /a", kind, body=late))[1] == [403]
    check(api, [api.request("POST /a", kind, body=multipart(page, large))])
    assert not any(b"\r\n\r\ndelete" in sent.body for sent in api.server.requests)


def test_an_override_needs_one_source_for_both_methods(api):
    other = {"source": "other", "endpoints": [api.url], "allow_requests": ["DELETE /a"]}
    api.declare(WRITES, allow_requests=["POST /a", "PUT /a"], others=[other])
    put, delete = (api.request(f"POST /a?_method={name}") for name in ("put", "delete"))
    assert check(api, [put], [delete])["requests"][0]["statement"] == "POST: overridden as PUT"


def test_localhost_and_its_address_deny_together(api):
    address = f"127.0.0.1:{api.server.port}"
    other = {"source": "other", "endpoints": [f"http://{address}"], "deny_requests": ["* /b"]}
    api.declare(others=[other], deny_requests=["* /a"])
    check(api, ["GET /c"], ["GET /b", api.request("GET /a", host=address)])


def test_many_reads_leave_room_to_record_a_write(api):
    api.declare(WRITES)
    api.world.sh(
        f"curl -s '{api.url}/[0-5001]' >/dev/null; curl -s -X DELETE {api.url}/all"
    ).assert_clean()
    assert f"DELETE {api.url}/all" in api.world.journal.read_text()


def test_a_call_fills_its_list_with_distinct_writes(api):
    api.declare(WRITES)
    api.world.sh(f"curl -s -X DELETE '{api.url}/[0-10001]' >/dev/null").assert_clean()
    journal = api.world.journal.read_text()
    assert all(f'"DELETE {api.url}/{number}"' in journal for number in (0, 5000, 9999))
    assert len(api.server.requests) == 10002


def test_headers_that_steer_the_server_do_not_reach_it(api):
    steering = [
        "X-Original-URL: /b",
        "X_Rewrite_URL: /b",
        "X-Forwarded-Host: b",
        "Forwarded: host=b",
    ]
    check(api, [api.request("GET /a", *steering, "Accept: a/b", "Upgrade: h2c")])
    names = [name for name, _ in api.server.requests[0].headers]
    assert names == ["Host", "Connection", "Accept", "X-Reach-Id", "traceparent"]


def test_the_host_has_to_be_the_endpoints(secure_api):
    api, port = secure_api, secure_api.server.port
    same = [f"LOCALHOST:{port}", f"localhost.:{port}", f"127.0.0.1:{port}", "localhost"]
    other = [f"api.localhost:{port}", f"localhost:{port + 1}", f"127.0.0.2:{port}"]
    call = check(api, *[[api.request("GET /a", host=h) for h in hosts] for hosts in (same, other)])
    assert call.events()[0] == ("read", f"GET https://api.localhost:{port}/a")
    assert {request.header("Host") for request in api.server.requests} == {
        f"localhost:{port}",
        "localhost",
    }


def test_a_websocket_counts_as_a_write(api):
    upgrade = api.request("GET /live", "Upgrade: WebSocket", "Connection: Upgrade")
    api.declare(read_requests=["* /**"])
    call = check(api, [], [upgrade])
    assert call.events() == [("write", f"GET {api.url}/live")]


def test_only_a_git_server_takes_a_fetch_for_a_read(api):
    refs = "GET /a.git/info/refs?service=git-upload-pack"
    fetch = api.request(
        "POST /a.git/git-upload-pack", "Content-Type: application/x-git-upload-pack-request"
    )
    check(api, [refs], [fetch, "GET /a.git/info/refs?service=git-receive-pack"])
    api.server.reply = response(
        headers={"Content-Type": "application/x-git-upload-pack-advertisement"}
    )
    check(api, [refs, fetch], [fetch.replace("/a.git", "/b.git"), "POST /a.git/git-upload-pack"])


TWO = "query A { a } mutation B { b }"
QUERIES = [
    {"query": "{ a }"},
    {"query": "query Mutations($a: In = {b: 1}) @x { mutation(a: $a) }", "variables": {"a": 1e999}},
    {"query": '# mutation\r\n{ a(b: "mutation { \\" }") ...F } fragment F on T { mutation }'},
    {"query": '{ a(b: """ mutation {\n} """) }', "operationName": None},
    {"query": "subscription { mutationDone }"},
    {"query": TWO, "operationName": "A"},
    [{"query": "{ a }"}, {"query": "query B { b }"}],
    {
        "query": "{ a }",
        "extensions": {"persistedQuery": {"sha256Hash": hashlib.sha256(b"{ a }").hexdigest()}},
    },
]
NO_QUERIES = [
    {"query": "mutation { a }"},
    {"query": "\ufeff,\n#query\nmutation{a}"},
    {"query": "fragment F on T { a } mutation { ...F }"},
    {"query": TWO},
    {"query": TWO, "operationName": "B"},
    {"query": TWO, "operationName": "a"},
    {"query": "query A { a } mutation A { b }", "operationName": "A"},
    {"query": "{ a } #\u2028mutation { b }"},
    {"query": '{ a(b: """ " ) } mutation { c(d: " """) }'},
    {"query": "{ a(b: `}`) } mutation { b }"},
    {"query": "{ a }", "Query": "mutation { b }"},
    {"query": "{ a }", "documentId": "1"},
    {"query": "{ a }", "extensions": {"persistedQuery": {"sha256Hash": "00"}}},
    {"extensions": {"persistedQuery": {"sha256Hash": "00"}}},
    [{"query": "{ a }"}, {"query": "mutation { b }"}],
    [],
]


def as_json(api, body, line="POST /graphql", kind=JSON):
    return api.request(line, kind, body=json.dumps(body).replace("Infinity", "1" + "0" * 30))


def test_graphql_goes_by_its_operation(api):
    api.declare(graphql="/graphql")
    mutation, query = quote("mutation { b }"), {"query": "{ a }"}
    allowed = [as_json(api, body) for body in QUERIES] + [
        "GET /graphql",
        f"GET /graphql?query={quote(TWO)}&operationName=A",
        as_json(api, query, kind=FORM),
        api.request("POST /graphql", "Content-Type: application/graphql", body="{ a }"),
        api.request("POST /graphql", FORM, body="query=%7Ba%7D"),
    ]
    refused = [as_json(api, body) for body in NO_QUERIES] + [
        f"GET /graphql?query={mutation}",
        f"GET /GraphQL/;a?a=1;Query={mutation}",
        f"GET /graphql?query={quote(TWO)}&operationName=A&operationName=B",
        as_json(api, query, f"POST /graphql?query={mutation}"),
        as_json(api, {"query": TWO, "operationName": "A"}, "POST /graphql?operationName=B"),
        as_json(api, {"query": "mutation { b }"}, "GET /graphql"),
        as_json(api, {"query": f"{{ a }} #&query={mutation.replace('m', '%6d')}&"}, kind=FORM),
        as_json(api, query, kind=JSON + "; charset=utf-7"),
        as_json(api, query, kind=JSON + "\r\nContent-Encoding: gzip"),
        as_json(api, query, "POST /other"),
        as_json(api, query, "DELETE /graphql"),
        as_json(api, {**query, "variables": {"a": "a" * 5_000_000}}),
        api.request("POST /graphql", JSON, body='{"query": "{ a }", "query": "mutation { b }"}'),
        api.request("POST /graphql", "Content-Type: application/graphql", body="mutation { b }"),
    ]
    call = check(api, allowed, refused)
    assert {entry["operation"] for entry in call["requests"]} == {"read"}
    assert json.loads(api.server.requests[0].body) == QUERIES[0]
    api.declare(WRITES, graphql="/graphql")
    check(api, [as_json(api, body) for body in NO_QUERIES])


def test_under_an_allow_list_only_a_mutation_needs_an_entry(api):
    query, mutation = as_json(api, QUERIES[0]), as_json(api, NO_QUERIES[0])
    api.declare(WRITES, graphql="/graphql", allow_requests=["GET /a"])
    check(api, [query], [mutation])
    api.declare(graphql="/graphql", read_requests=["POST /graphql"])
    check(api, [as_json(api, {"documentId": "1"})], [mutation])


def test_two_sources_at_one_server_deny_together(api):
    other = {"source": "other", "endpoints": [api.url], "allow_requests": ["GET /b/**"]}
    api.declare(others=[other], allow_requests=["GET /a"], deny_requests=["GET /b/c"])
    check(api, ["GET /a", "GET /b/a"], ["GET /c", "GET /b/c"])


@pytest.mark.parametrize("address", ["127.0.0.1", "[::1]"])
def test_a_deny_at_a_loopback_address_holds_for_localhost(api, address):
    other = {"source": "other", "endpoints": [f"http://{address}:{api.server.port}"]}
    api.declare(others=[{**other, "deny_requests": ["GET /b"]}])
    check(api, ["GET /a"], ["GET /b"])


def test_no_hint_calls_a_delete_a_read(api):
    call, _ = api.statuses("DELETE /a")
    assert call["violations"][0]["hint"] == "declare permission_level: write"


def test_what_went_through_is_on_record_without_its_query(api):
    api.server.reply = lambda request: response(status=404 if "8" in request.target else 200)
    call, _ = api.statuses("GET /t/7?key=hidden", "GET /t/7?key=other", "GET /t/8")
    found, missing = call["requests"]
    assert (found["target"], found["outcome"]) == (f"GET {api.url}/t/7", "ok")
    assert (found["count"], found["status"], found["operation"]) == (2, 200, "read")
    assert (missing["outcome"], missing["error"]) == ("error", "404")
    assert "hidden" not in api.world.journal.read_text()
    sent = api.server.requests[0]
    assert sent.header("X-Reach-Id") == call["reach_id"]
    assert sent.header("traceparent").split("-")[1] == call["reach_id"].replace("-", "")


@pytest.mark.parametrize(
    "keys, phrase",
    [
        ({"allow_requests": ["/v1/a"]}, "not one method and a path"),
        ({"allow_requests": ["GET, POST /v1/a"]}, "not one method and a path"),
        ({"deny_requests": ["GET https://api/v1"]}, "start it with /"),
        ({"deny_requests": ["GET /v1/{id}"]}, "write * for one segment"),
        ({"deny_requests": ["GET /v1/:id"]}, "write * for one segment"),
        ({"deny_requests": ["GET /v1/[0-9]+"]}, "write * for one segment"),
        ({"deny_requests": ["ANY /v1/a"]}, "or * for any"),
        ({"deny_requests": ["GTE /v1/a"]}, "or * for any"),
        ({"secrets": {"T": {"env": "T"}}, "headers": {"Key": "Bearer $T"}}, "write {T} alone"),
        ({"secrets": {"T": {"env": "T"}}, "headers": {"Key": "{{T}}"}}, "write {T} alone"),
        ({"deny_requests": ["GET /v1/a?b=1"]}, "sees only the path"),
        ({"deny_requests": ["GET /v1**"]}, "inside a segment"),
        ({"deny_requests": ["GET /a /b"]}, "not one path"),
        ({"graphql": "graphql"}, "start it with /"),
        ({"headers": {"Host": "a"}}, "the guard's own"),
        ({"headers": {"A": "b\nc: d"}}, "line break"),
        ({"headers": {"A": {"TOKEN": None}}}, "in quotes"),
        ({"headers": {"A": "Bearer {TOKEN}"}}, "no such secret"),
        ({"ca": "./a.pem"}, "no endpoint of this source would be verified"),
        ({"endpoints": ["https://a.localhost"], "ca": "./a.pem"}, "cannot read the certificates"),
        ({"endpoints": ["redis://localhost"], "graphql": "/a"}, "this key is for HTTP"),
        ({"endpoints": ["postgres://*.localhost/a"]}, "only HTTP and TLS"),
        ({"endpoints": ["https://a*.localhost"]}, "inside its host"),
    ],
)
def test_a_rule_that_would_not_hold_is_an_error(api, keys, phrase):
    api.declare(**keys)
    api.world.call("true").assert_refused("manifest_invalid", 125, phrase)
