"""reach audit alerts: bursts, delivery to a command or a webhook, and the journal's failures."""

import fcntl
import http.server
import json
import os
import resource
import shutil
import subprocess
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
    gates.call("x")
    assert gates.reach("audit", "alerts") == []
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
    refused_so_far = len(hook.refused)
    follower = follow(world, "--webhook", hook.url)
    wait_until(lambda: len(hook.refused) > refused_so_far)
    assert "another" in world.reach("audit", "alerts", "--webhook", hook.url).stderr
    hook.status = 200
    gates.call("x", agent="last")
    printed = [json.loads(follower.stdout.readline()) for _ in range(len(HOSTILE) + 1)]
    assert printed == hook.alerts and hook.refused[0] in hook.alerts
    assert sorted(alert["agent"] for alert in printed) == sorted([*HOSTILE, "last"])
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
        gates.reach("audit", "prune", older_than="2999-01-01", force=True)
    gates.call("x")
    gates.reach("audit", "alerts", status=1, webhook=hook.url)
    expected = ["each"] if change == "pruned" else ["journal_changed", "each"]
    assert [alert["alert"] for alert in hook.alerts] == expected


def test_since_limits_only_the_first_run(gates, hook):
    declare(gates, EACH)
    gates.call("x", agent="old")
    gates.reach("audit", "alerts", webhook=hook.url, since="1ms")
    gates.call("x", agent="while it was down")
    gates.reach("audit", "alerts", status=1, webhook=hook.url, since="1ms")
    assert [alert["agent"] for alert in hook.alerts] == ["while it was down"]


def test_an_alert_that_is_refused_holds_up_no_other(gates):
    declare(gates, EACH)
    for agent in "poison", "a", "b":
        gates.call("x", agent=agent)
    passed = gates.world.reach("audit", "alerts", "--json", "--", "grep", "-v", "poison")
    assert sorted(json.loads(line)["agent"] for line in passed.stdout.splitlines()) == ["a", "b"]
    assert passed.returncode == 2 and "with 0 after it" in passed.stderr


def test_a_flood_of_events_hides_no_target(gates):
    world = gates.world
    rule = "[{name: pay, target: ./hr}]"
    gates.declare(f"audit: {{triggers: {rule}, alerts: {rule}}}")
    decoys = [world.file(f"other/{n}") for n in range(1005)]
    call = gates.call(command=["cat", *decoys, world.file("hr/pay")])
    [alert] = gates.reach("audit", "alerts", status=1)
    assert call["events_dropped"] and "were dropped" in alert["message"]
    assert gates.reach("audit", "list", target="hr")[0]["triggers"] == ["pay"]


def test_a_wrong_state_folder_is_named_and_not_made(world):
    assert "no call has been recorded" in world.reach("audit", "alerts").stderr
    assert not world.state.exists()


@pytest.mark.heavy
def test_a_stopped_query_holds_up_no_alert(gates):
    declare(gates, EACH)
    gates.call("x")
    lock = os.open(gates.world.folder("state/index"), os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    assert [alert["alert"] for alert in gates.reach("audit", "alerts", status=1)] == ["each"]
    os.close(lock)


@pytest.mark.parametrize("count", [1, 3])
def test_one_agents_steady_matches_hide_no_others(gates, count):
    declare(gates, f"{{name: many, status: denied, count: {count}, within: 1h}}")
    for agent in "aaaabababab":
        gates.call("x", agent=agent)
    alerts = gates.reach("audit", "alerts", status=1)
    assert [(a["agent"], a["by"]) for a in alerts] == [("a", {}), ("b", {"agent": "b"})]


def test_a_follower_takes_up_a_changed_manifest_and_not_a_broken_one(gates):
    world = gates.world
    declare(gates, EACH)
    gates.call("x")
    argv = world.on_host(world.programs / "reach", "audit", "alerts", "--follow", "--json")
    follower = world.start(argv, stderr=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["alert"] == "each"
    good = world.manifest.read_text()
    for text, rules, alert in ("[", b"old", "each"), (good.replace(" each", " all"), b"new", "all"):
        world.file("draft", text).rename(world.manifest)
        next(line for line in follower.stderr if rules + b" rules apply" in line)
        gates.call("x", agent=alert, manifest=world.file("good.yaml", good))
        assert json.loads(follower.stdout.readline())["alert"] == alert
