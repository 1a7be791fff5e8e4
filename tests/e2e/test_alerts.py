"""reach audit alerts: bursts, delivery to a command or a webhook, and the journal's failures."""

import http.server
import json
import resource
import shutil
import threading

import pytest

from journals import HOSTILE, Writer, calls_in
from world import wait_until

pytestmark = pytest.mark.portable
DENIALS = "{name: many, status: [denied], count: 3, within: 5m, by: agent, priority: P1}"
EACH = "{name: each, status: denied, by: agent}"


def declare(gates, *rules):
    gates.declare(f"audit: {{alerts: [{', '.join(rules)}]}}")


def follow(world, *words):
    argv = world.on_host(world.programs / "reach", "audit", "alerts", "--follow", "--json", *words)
    return world.start(argv)


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.status
        (self.server.alerts if status == 200 else self.server.refused).append(alert)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.status, server.alerts, server.refused = 200, [], []
        server.url = f"http://me:hunter2@127.0.0.1:{server.server_port}/secret-path"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_one_alert_for_one_burst(gates):
    declare(gates, DENIALS)
    assert gates.reach("audit", "alerts") == []
    gates.call("x")
    [records] = calls_in(gates.world.journal)
    times = {
        "long": [*range(0, 3600, 20), 5000, 5001, 5002],
        "slow": range(0, 3600, 200),
        "few": [1, 2],
    }
    with Writer(gates.world.journal.parent) as writer:
        ids = {
            (agent, second): writer.call(records, second, agent=agent)
            for second, agent in sorted((s, agent) for agent in times for s in times[agent])
        }
    first, second = gates.reach("audit", "alerts", status=1)
    assert first["reach_ids"] == [ids["long", s] for s in (0, 20, 40)]
    assert (first["alert"], first["priority"], first["by"]) == ("many", "P1", {"agent": "long"})
    assert (second["reach_id"], first["rule"]) == (ids["long", 5002], gates.world.rule_of("many"))
    assert gates.reach("audit", "alerts", status=1, since="2026-01-05T10:00") == [second]
    assert "P1 many: 3 calls within 5m by agent long" in gates.world.reach("audit", "alerts").stdout


def test_a_target_fires_while_its_call_runs_and_counts_once(gates):
    world = gates.world
    declare(
        gates,
        "{name: pay, target: '**/hr/**'}",
        "{name: two, target: hr, count: 2, within: 1h}",
        EACH,
    )
    files = [world.file(f"hr/{name}") for name in "ab"]
    alerts = follow(world)
    tool = gates.start(command=["sh", "-c", f"cat {files[0]} {files[1]}; read x"])
    alert = json.loads(alerts.stdout.readline())
    assert (alert["alert"], alert["target"], tool.poll()) == ("pay", str(files[0]), None)
    assert json.loads(tool.communicate()[0])["reach_id"] == alert["reach_id"]
    gates.call("x")
    gates.call(command=["cat", files[0]])
    assert [json.loads(alerts.stdout.readline())["alert"] for _ in range(2)] == ["each", "two"]


def test_a_command_gets_each_once_with_a_burst_that_spans_runs(gates):
    world = gates.world
    declare(gates, DENIALS)
    got = world.file("got", "")
    statuses = []
    for _ in range(5):
        gates.call("x", agent="$(touch owned)")
        statuses.append(world.reach("audit", "alerts", "--", "tee", "-a", got).returncode)
    assert statuses == [0, 0, 1, 0, 0] and not list(world.cwd.iterdir())
    assert [json.loads(got.read_text())] == gates.reach("audit", "alerts", status=1)
    failed = world.reach("audit", "alerts", "--", "false")
    assert failed.returncode == 2 and "status 1" in failed.stderr and "waits" in failed.stderr


def test_a_webhook_that_is_down_loses_nothing(gates, hook):
    world = gates.world
    declare(gates, EACH)
    hook.status = 503
    for agent in HOSTILE:
        gates.call("x", agent=agent)
    done = world.reach("audit", "alerts", "--webhook", hook.url)
    assert done.returncode == 2 and "503" in done.stderr
    assert "hunter2" not in done.stderr and "secret-path" not in done.stderr
    follower = follow(world, "--webhook", hook.url)
    wait_until(lambda: len(hook.refused) > 1)
    assert "another" in world.reach("audit", "alerts", "--webhook", hook.url).stderr
    hook.status = 200
    gates.call("x", agent="last")
    printed = [json.loads(follower.stdout.readline()) for _ in range(len(HOSTILE) + 1)]
    assert printed == hook.alerts and [alert["agent"] for alert in printed] == [*HOSTILE, "last"]
    assert hook.alerts[0] == hook.refused[0]
    assert world.reach("audit", "alerts").stdout.replace("\n", "").isprintable()
    assert "http://" in world.reach("audit", "alerts", "--webhook", "file:///etc/passwd").stderr


def test_a_failure_to_write_is_an_alert_with_no_rule(gates, hook):
    world = gates.world
    world.call("true")
    for _ in range(3):
        call = world.call(
            "true", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        )
        assert call["reason"] == "audit_unavailable"
    world.call("true").assert_clean()
    [alert] = gates.reach("audit", "alerts", status=1, webhook=hook.url)
    assert (alert["alert"], alert["priority"], hook.alerts) == ("audit_unavailable", "P1", [alert])
    assert gates.reach("audit", "alerts", webhook=hook.url) == []


def test_a_state_folder_that_cannot_be_used_is_an_alert(gates, hook):
    gates.world.file("state")
    gates.reach("audit", "alerts", status=1, webhook=hook.url)
    assert [alert["alert"] for alert in hook.alerts] == ["audit_unavailable"]
    assert "Not a directory" in hook.alerts[0]["message"]


@pytest.mark.hosts("root")
def test_a_full_disk_is_an_alert(gates, hook):
    world = gates.world
    world.options += ["--tmpfs", f"{world.folder('state')}:size=64k"]
    script = (
        f"cat /dev/zero >{world.state}/filler; {world.programs}/reach audit alerts --webhook $0"
    )
    world.run(world.on_host("sh", "-c", script, hook.url))
    assert [alert["alert"] for alert in hook.alerts] == ["audit_unavailable"]
    assert "is full" in hook.alerts[0]["message"]


@pytest.mark.parametrize("change", ["cut", "replaced", "pruned"])
def test_a_journal_that_changes_behind_it(gates, hook, change):
    world = gates.world
    declare(gates, EACH)
    gates.call()
    gates.call()
    gates.reach("audit", "alerts", webhook=hook.url)
    if change == "cut":
        world.journal.write_bytes(b"".join(world.journal.read_bytes().splitlines(True)[:2]))
    elif change == "replaced":
        shutil.rmtree(world.journal.parent)
    else:
        gates.reach("audit", "prune", older_than="2999-01-01")
    gates.call("x")
    gates.reach("audit", "alerts", status=1, webhook=hook.url)
    expected = ["each"] if change == "pruned" else ["journal_changed", "each"]
    assert [alert["alert"] for alert in hook.alerts] == expected
