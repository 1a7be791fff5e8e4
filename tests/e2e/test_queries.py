"""reach audit list, show, tail and stats, and the index behind them."""

import contextlib
import json
import os
import pty
import shutil

import pytest

from gates import as_flags
from journals import HOSTILE, Writer, calls_in, hostile_calls, unspell
from servers import Sink
from world import snapshot, wait_until

pytestmark = pytest.mark.portable


def found(gates, **filters):
    return [call["reach_id"] for call in gates.reach("audit", "list", *as_flags(filters))]


def test_an_order_number_finds_every_call_that_named_it(gates):
    gates.declare()
    order = "2026120100001"
    naming = [
        gates.call(args={"order_id": order}),
        gates.call(args={"order_id": int(order)}),
        gates.call(args={"rows": [{"id": order}]}),
        gates.call(args={"amounts": {order: 5}}),
        gates.call(args={"note": f"请退款订单{order}，谢谢"}),
        gates.call(args={"note": f"a\0b\n{order}", "bulk": "x" * 20_000}),
        gates.call(args={"note": f"a\0{order}"}),
        gates.call(command=["true", f"--id={order}"]),
        gates.call(args={"code": f"ORD{order}"}),
        gates.call(args={"url": f"/orders?q=order%20{order}"}),
        gates.call(args={"inner": json.dumps(f"单\n{order}")}),
        gates.call(args={"note": f"张三订单{order}", "bulk": "x" * 20_000}),
        gates.call("unknown", args={"id": order}),
        gates.call(args=f'{{"id": {order}'),
    ]
    gates.call(args={"order_id": order + "7", "other": "9" + order})
    ids = [call["reach_id"] for call in naming]
    assert found(gates, value=order) == ids
    assert found(gates, args=json.dumps({"order_id": order})) == ids[:2]
    assert found(gates, value="退款") == found(gates, value=[order, "谢谢"]) == [ids[4]]
    assert found(gates, value="张三") == [ids[-3]]
    assert found(gates, value='" OR * NEAR(') == []


def test_each_filter_alone_and_together(gates):
    gates.declare(t="", u="")
    names = ["session", "agent", "user", "role", "environment", "request_id", "chain_id"]
    ids = {name: gates.call(**{name: "Zoë 1"})["reach_id"] for name in names}
    other = gates.call("u", agent="zoë 1", user="Zoë 1")["reach_id"]
    denied = gates.call("x")["reach_id"]
    for name in set(names) - {"user"}:
        assert found(gates, **{name: "Zoë 1"}) == [ids[name]]
    assert found(gates, user="Zoë 1", tool="u") == [other]
    assert found(gates, tool=["u", "x"]) == found(gates, last=2) == [other, denied]
    assert found(gates, status="Denied, violation") == [denied]
    assert found(gates, reason="tool_not_registered", tool="t") == []
    assert found(gates, tool="t", last=1) == [ids["chain_id"]]


def test_a_target_is_a_path_or_an_address(gates):
    world = gates.world
    world.tool(exec=[world.attempt])
    sink = Sink()
    read = world.call("cat", world.file("hr/pay.csv"))["reach_id"]
    connect = world.call(world.attempt, "network", "stream", "127.0.0.1", sink.port)["reach_id"]
    sink.socket.close()
    link = world.link("link", "hr")
    for target in "**/hr/**", world.root / "hr", "../hr", "pay.csv", "*.csv", f"{link}/*.csv":
        assert found(gates, target=target) == [read], target
    for wrong in "127.0.0.0/8", "example.com:443":
        assert world.reach("audit", "list", "--target", wrong).returncode == 2
    for target in sink.target, "connect", "127.0.0.1", f"*:{sink.port}":
        assert found(gates, target=target) == [connect], target
    assert found(gates, target=["pay", "127.0.0.11", world.root / "h"]) == []


def test_times(gates):
    gates.declare()
    gates.call()
    [records] = calls_in(gates.world.journal)
    with Writer(gates.world.journal.parent) as writer:
        ids = [writer.call(records, hours * 3600) for hours in (0, 1, 24)]
    now = gates.call()["reach_id"]
    assert found(gates, until="2026-01-05T10:00") == ids[:1]
    assert found(gates, since="2026-01-05 18:00:00+08:00", until="2026-01-06") == ids[1:2]
    assert found(gates, since="2026-01-05T10:00:00.001Z") == [ids[2], now]
    assert found(gates, since="1h") == [now]
    for wrong in "yesterday", "2026-02-30", "5", "2026-01-05T25:00", "2026-01-05T10:00 CET":
        assert "is no time" in gates.world.reach("audit", "list", "--since", wrong).stderr
    assert "swap" in gates.world.reach("audit", "list", "--since", "1h", "--until", "2h").stderr


def test_calls_never_touch_the_index_and_it_follows_the_journal(gates):
    gates.declare()
    world, index = gates.world, gates.world.state / "index"
    first = gates.call(agent="a")["reach_id"]
    assert not index.exists() and found(gates, agent="a") == [first]
    before = snapshot(index)
    second = gates.call(agent="a")["reach_id"]
    assert snapshot(index) == before and found(gates, agent="a") == [first, second]
    assert {path.stat().st_mode & 0o77 for path in [index, *index.iterdir()]} == {0}

    world.journal.write_bytes(world.journal.read_bytes().replace(b'"a"', b'"b"', 1))
    assert (found(gates, agent="a"), found(gates, agent="b")) == ([second], [first])
    shutil.rmtree(world.journal.parent)
    fresh = [gates.call(agent="a")["reach_id"] for _ in range(3)]
    assert found(gates, agent="a") == fresh
    for damage in lambda path: path.write_bytes(b"junk" * 4096), os.unlink:
        damage(next(index.glob("*.db")))
        assert found(gates, agent="a") == fresh


def test_a_call_that_was_indexed_while_it_ran(gates):
    tool = gates.world.paused("true")
    [running] = found(gates, status="running", tool="t")
    tool.communicate()
    assert (found(gates, status="running"), found(gates, status="allowed")) == ([], [running])


def test_a_copy_is_left_as_it_is_and_needs_no_state_folder(gates):
    world = gates.world
    call = world.call("true")
    copy = shutil.copytree(world.journal.parent, world.root / "copy")
    before = snapshot(copy)
    assert found(gates, journal=copy, tool="t") == [call["reach_id"]]
    world.env["REACH_STATE_DIR"] = str(world.file("plain"))
    done = world.reach("audit", "list", "--journal", copy)
    assert call["reach_id"] in done.stdout and "this query only" in done.stderr
    assert snapshot(copy) == before


def test_queries_at_once_and_after_a_kill_and_with_progress(gates):
    world = gates.world
    world.call("true")
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        ids = [writer.call(records, n, agent=f"a{n % 7000}") for n in range(30_000)]
    argv = world.on_host(world.programs / "reach", "audit", "list", "--json", "--agent", "a5")
    ours, theirs = pty.openpty()
    with contextlib.closing(os.fdopen(ours, "rb", 0)) as terminal:
        killed = world.start(argv, stderr=theirs)
        os.close(theirs)
        assert b"indexing" in terminal.read(100)
        killed.kill()
    for query in [world.start(argv) for _ in range(3)]:
        assert [json.loads(line)["reach_id"] for line in query.stdout] == ids[5::7000]


def test_events_of_one_millisecond_keep_their_order(gates, world):
    gates.declare("audit: {watch: ['**/hr/**']}", t="on_violation: warn, sandbox: {read: [./hr]}")
    files = [world.file(name) for name in ("hr/a", "b", "hr/c", "d")]
    gates.call(command=["cat", *files])
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        reach_id = writer.call(records, 0)
    [story] = gates.reach("audit", "show", reach_id)
    assert [e["target"] for e in story["events"] if e["kind"] != "probe"] == list(map(str, files))


def test_show_tells_the_story_by_the_manifest_as_it_was(gates):
    world = gates.world
    gates.declare(
        "agents:\n  - name: boss\n    allow: [{tool: t}]\naudit: {watch: ['**/hr/**']}",
        t="""rate_limit: 9/minute,
      require_approval: true,
      args: {allow_tables: [orders]},
      fields_whitelist: [a],
      on_violation: warn,
      sandbox: {read: [./hr]},
      command: [sh, -c, 'cat ../hr/pay; cat ../secret; true']""",
    )
    world.file("hr/pay", '{"a": 1, "pay": 2}')
    world.file("secret")
    world.manifest.write_bytes(
        b"\xef\xbb\xbf" + world.manifest.read_bytes().replace(b"\n", b"\r\n")
    )
    [token] = gates.reach("token", "issue", agent="boss", tool="t")
    asking = {"args": {"table": "orders"}, "token": token["token"]}
    waiting = gates.call(**asking)
    gates.approve(waiting, by="Kim", reason="checked")
    ran, refused = gates.call(**asking), gates.call(args={"table": "pay"}, agent="boss")
    lines = {text: world.rule_of(text) for text in ["allow: [", "rate_limit", "allow_tables"]}
    gates.declare()

    [story] = gates.reach("audit", "show", ran["reach_id"].upper())
    decided = {
        g["gate"]: (g["decision"], g["rule"], g["rule_text"]) for g in story["gate_decisions"]
    }
    assert list(decided) == ["registered", "agent", "values", "consent", "rate", "approval"]
    assert decided["agent"] == ("passed", lines["allow: ["], "allow: [{tool: t}]")
    assert decided["rate"][:2] == ("passed", lines["rate_limit"])
    assert decided["consent"][::2] == ("needs_approval", "require_approval: true,")
    assert [d["action"] for d in story["decisions"]] == ["issue", "ask", "approve"]
    assert [(e["kind"], e["target"]) for e in story["events"] if e["kind"] != "probe"] == [
        ("access", str(world.root / "hr/pay")),
        ("violation", str(world.root / "secret")),
    ]
    told = world.reach("audit", "show", ran["reach_id"]).stdout
    for part in "rate_limit: 9/minute", "by Kim", "checked", token["token_id"], "files landlock":
        assert part in told
    assert "fields_removed    pay" in told and token["token"] not in told

    last = [
        gates.reach("audit", "show", c["reach_id"])[0]["gate_decisions"][-1]
        for c in (waiting, refused)
    ]
    assert [(gate["gate"], gate["decision"]) for gate in last] == [
        ("approval", "waiting"),
        ("values", "refused"),
    ]
    assert last[1]["rule_text"] == "args: {allow_tables: [orders]},"

    with open(story["manifest_copy"], "a") as copy:
        copy.write("#")
    [story] = gates.reach("audit", "show", ran["reach_id"])
    assert "was changed" in story["manifest_error"] and "rule_text" not in story


def test_a_file_that_is_no_manifest_is_not_kept(gates):
    call = gates.call(manifest=gates.world.file("passwords", "hunter2\n"))
    assert call["reason"] == "manifest_invalid"
    assert not (gates.world.journal.parent / "manifests").exists()


def test_tail_follows_events_calls_and_new_segments(gates):
    world = gates.world
    secret = world.file("secret")
    argv = world.on_host(world.programs / "reach", "audit", "tail", "--tool", "t")
    early = world.start([*argv, "--json"])
    wait_until(lambda: "poll" in open(f"/proc/{early.pid}/wchan").read())
    first = world.call("true")["reach_id"]
    assert json.loads(early.stdout.readline())["reach_id"] == first
    tail = world.start(argv, text=True)
    assert "reach_id" in tail.stdout.readline() and first in tail.stdout.readline()
    world.call(tool="other")
    gates.reach("audit", "prune", older_than="1d")
    tool = world.paused("true")
    live = world.start(world.launcher("sh", "-c", f"cat {secret}; read x", flags=["--json"]))
    assert f"violation: read {secret}" in tail.stdout.readline()
    for call in live, tool:
        assert json.loads(call.communicate()[0])["reach_id"] in tail.stdout.readline()
    tail.stdout.close()
    assert tail.wait(60) == 0


def test_stats(gates):
    world = gates.world
    gates.declare(t="args: {deny_tables: [pay]}", v="fields_whitelist: [a]")
    fine = {"table": "orders"}
    gates.call(agent="a", args=fine)
    [records] = calls_in(world.journal)
    with Writer(world.journal.parent) as writer:
        for n in range(100):
            writer.call(records, n, latency_ms=100 - n)
    often, once = world.file("often"), world.file("once")
    for files in [once, often, often], [often]:
        gates.call(agent="b", args=fine, command=["cat", *files])
    gates.call(agent="b", args={"table": "pay"})
    gates.call(agent="b", args=fine, command=["false"])
    gates.call(agent="b", args=fine, command=["/nothing"])
    gates.printing({"a": 1, "phone": 2}, "v")
    a, b, v = gates.reach("audit", "stats")
    assert (a["calls"], a["latency_ms"]) == (100, {"p50": 50, "p95": 95, "p99": 99, "max": 100})
    counts = ["tool", "agent", "calls", "refusals", "denied", "violations", "errors", "failures"]
    assert [b[key] for key in counts] == ["t", "b", 5, 3, 1, 2, 1, 1]
    assert [(t["target"], t["calls"]) for t in b["refused_targets"]] == [
        (str(often), 2),
        (str(once), 1),
    ]
    denial = {"reason": "table_not_allowed", "rule": world.rule_of("deny_tables"), "calls": 1}
    assert denial in b["refusing_rules"]
    assert (v["agent"], v["removed_fields"]) == (None, [{"field": "phone", "calls": 1}])
    assert [(row["tool"], row["calls"]) for row in gates.reach("audit", "stats", by="tool")] == [
        ("t", 105),
        ("v", 1),
    ]
    assert f"2  t / b: read {often}" in world.reach("audit", "stats").stdout


def test_hostile_names_stay_text_in_a_terminal_and_lose_nothing(gates):
    world = gates.world
    files = hostile_calls(world)
    calls = gates.reach("audit", "list")
    assert [unspell(c["violations"][0]["target"]) for c in calls] == list(map(os.fsencode, files))
    assert (
        found(gates, target=files[-1])
        == found(gates, value=files[-1].name)
        == [calls[-1]["reach_id"]]
    )
    for text, call in zip(HOSTILE, calls[:-1], strict=True):
        assert found(gates, agent=text, value=text) == [call["reach_id"]]
    commands = [["list"], ["stats"], *(["show", call["reach_id"]] for call in calls)]
    printed = "".join(world.reach("audit", *command).stdout for command in commands)
    assert printed.replace("\n", "").isprintable() and "caf\\xe9" in printed
    assert "\n# heading" not in printed
