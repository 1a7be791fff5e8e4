"""What the exporter and the alerts make of odd answers, and of Retry-After."""

import email.utils
import http.server
import json
import threading
import time

import pytest

from journals import Writer, calls_in

pytestmark = pytest.mark.portable
SIGNED = {"X-ClickHouse-Server-Display-Name": "mock"}
EXCEPTION = "Code: 241. DB::Exception: Memory limit exceeded\n"


class Mock(http.server.BaseHTTPRequestHandler):
    """An empty table that takes all, once it has given its `answers`."""

    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.times.append(time.time())
        is_query = text.startswith(b"SELECT")
        status, headers, body = 200, SIGNED, "0\t0\t\n" * is_query
        if self.server.answers and is_query == self.server.for_queries:
            status, headers, body = self.server.answers.pop(0)
            self.server.refused.append(len(self.server.times) - 1)
        self.send_response_only(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def mock(gates):
    gates.declare("audit: {alerts: [{name: each, status: denied, by: agent}]}")
    for agent in "a", "b":
        gates.call("x", agent=agent)
    with http.server.HTTPServer(("127.0.0.1", 0), Mock) as server:
        server.answers, server.times, server.refused, server.for_queries = [], [], [], False
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def send(world, mock, sender="export"):
    option = {"export": "--clickhouse", "alerts": "--webhook"}[sender]
    return world.reach("audit", sender, "--json", option, mock.url)


@pytest.mark.parametrize("for_queries", [False, True], ids=["insert", "query"])
@pytest.mark.parametrize(
    "answer, phrase",
    [
        ((200, {**SIGNED, "x-clickhouse-exception-code": "241"}, ""), "exception 241"),
        ((200, SIGNED, EXCEPTION), "Memory limit"),
        ((200, SIGNED, f"0\t0\t\n\r\n__exception__\r\ntag\r\n{EXCEPTION}"), "Memory limit"),
        ((200, SIGNED, json.dumps({"exception": EXCEPTION})), "Memory limit"),
        ((302, {"Location": "/login"}, ""), "no redirect"),
        ((200, {}, "<html>Please sign in</html>"), "sign in"),
        ((200, {}, ""), "not ClickHouse"),
        ((204, SIGNED, ""), "not ClickHouse"),
        ((200, {**SIGNED, "Content-Length": "9"}, ""), "cannot post"),
    ],
)
def test_only_a_plain_success_counts_as_shipped(world, mock, answer, phrase, for_queries):
    mock.answers, mock.for_queries = [answer], for_queries
    done = send(world, mock)
    assert (done.returncode, done.stdout) == (2, "") and phrase in done.stderr
    assert json.loads(send(world, mock).stdout)["shipped"] == 2


def pause(form, seconds):
    """A date is by the server's clock, which here is a day behind."""
    then = time.time() - 86400
    dates = [email.utils.formatdate(then + later, usegmt=True) for later in (0, seconds)]
    return {"Date": dates[0], "Retry-After": dates[1] if form == "date" else str(seconds)}


@pytest.mark.parametrize("sender, sent", [("export", 0), ("alerts", 1)])
@pytest.mark.parametrize("status, form", [(429, "seconds"), (503, "date")])
def test_a_short_pause_is_sat_out(world, mock, sender, sent, status, form):
    mock.answers = [(status, pause(form, 1), "")]
    assert send(world, mock, sender).returncode == sent
    [refused] = mock.refused
    assert mock.times[refused + 1] - mock.times[refused] >= 0.99


@pytest.mark.parametrize("sender", ["export", "alerts"])
@pytest.mark.parametrize("status, form", [(503, "seconds"), (429, "date")])
def test_a_long_pause_holds_for_later_runs_too(world, mock, sender, status, form):
    mock.answers = [(status, pause(form, 1800), "")]
    for _ in range(2):
        done = send(world, mock, sender)
        assert done.returncode == 2 and "Retry-After" in done.stderr
        assert mock.refused == [len(mock.times) - 1]


@pytest.mark.parametrize("sender", ["export", "alerts"])
def test_a_prune_waits_for_a_destination_that_is_behind(gates, mock, sender):
    world = gates.world
    records = calls_in(world.journal)[0]

    def write(days):
        with Writer(world.journal.parent) as writer:
            for day in range(days):
                writer.call(records, day * 86400)
                writer.rotate(writer.time)

    def prune(status, **options):
        return gates.reach("audit", "prune", older_than="30d", status=status, **options)[0]

    write(1)
    send(world, mock, sender)
    write(3)
    assert prune(1, dry_run=True)["segments"] == prune(1)["segments"] == ["00000001.jsonl"]
    done = world.reach("audit", "prune", "--older-than", "30d")
    assert mock.url.removeprefix("http://") in done.stderr and "up to record 2" in done.stderr
    assert len(prune(0, dry_run=True, force=True)["segments"]) == 3
    send(world, mock, sender)
    assert len(prune(0)["segments"]) == 3


def test_a_prune_waits_for_a_first_export_and_not_for_a_mistyped_one(gates, mock):
    world = gates.world
    records = calls_in(world.journal)[0]
    with Writer(world.journal.parent) as writer:
        writer.call(records, 0)
    mock.answers = [(500, {}, EXCEPTION)]
    gates.reach("audit", "export", clickhouse=mock.url, table="mistyped", status=2)
    assert gates.reach("audit", "prune", older_than="30d", status=1)[0]["segments"] == []
    send(world, mock)
    assert gates.reach("audit", "prune", older_than="30d")[0]["segments"] == [world.journal.name]
