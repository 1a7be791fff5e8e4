"""The journal, and the commands that read it."""

import csv
import fcntl
import hashlib
import json
import os
import resource
import shutil
import signal
import time

import pytest

from hosts import IS_ROOT

pytestmark = pytest.mark.portable


def listed(world, *filters):
    return [
        json.loads(line)
        for line in world.reach("audit", "list", "--json", *filters).stdout.splitlines()
    ]


def test_the_start_is_on_record_before_the_tool_runs(world):
    flags = ["--agent", "clerk", "--request-id", "r1", "--args", '{"order": "42"}']
    world.tool({"stdin": "inherit"})
    tool = world.start(world.launcher("sh", "-c", "echo; read x", flags=flags))
    tool.stdout.readline()
    [start] = world.records()
    expected = {"version": 1, "type": "start", "tool": "t", "agent": "clerk", "request_id": "r1"}
    assert {
        **expected,
        "arguments": {"order": "42"},
        "uid": world.host.uid,
    }.items() <= start.items()
    assert start["manifest_sha256"] == hashlib.sha256(world.manifest.read_bytes()).hexdigest()


def test_the_chain_can_be_checked_without_reach(world):
    world.call("cat", world.file("secret"))
    previous = "0" * 64
    for number, line in enumerate(world.journal.read_bytes().splitlines(), 1):
        record = json.loads(line)
        assert (record["seq"], record["prev"]) == (number, previous)
        previous = hashlib.sha256(line[: line.rindex(b',"hash":')]).hexdigest()
        assert record["hash"] == previous
    assert json.loads(world.reach("audit", "verify", "--json").stdout) == {
        "ok": True,
        "records": 3,
        "head": previous,
        "findings": [],
    }


def test_it_is_private_whatever_the_umask(world):
    world.call("true", umask=0)
    assert {path.stat().st_mode & 0o77 for path in [world.state, *world.state.rglob("*")]} == {0}


def test_concurrent_calls_keep_one_chain(world):
    secret = world.file("secret")
    tools = [world.start(world.launcher("cat", secret, flags=["--json"])) for _ in range(40)]
    ids = {json.loads(tool.communicate()[0])["reach_id"] for tool in tools}
    assert {call["reach_id"] for call in listed(world, "--status", "violation")} == ids
    assert (len(world.records()), world.reach("audit", "verify").returncode) == (120, 0)


@pytest.mark.parametrize(
    "tamper, line",
    [
        (lambda lines: [lines[0], lines[1].replace(b'"t"', b'"u"'), *lines[2:]], 2),
        (lambda lines: lines[:1] + lines[2:], 2),
        (lambda lines: lines[1:], 1),
        (lambda lines: [lines[0], lines[2], lines[1], lines[3]], 2),
        (lambda lines: [*lines[:3], b"{}\n", lines[3]], 4),
    ],
    ids=["edited", "removed", "beheaded", "swapped", "inserted"],
)
def test_verify_says_where(world, tamper, line):
    world.call("true")
    world.call("true")
    world.journal.write_bytes(b"".join(tamper(world.journal.read_bytes().splitlines(True))))
    done = world.reach("audit", "verify")
    assert done.returncode == 1 and done.stdout.startswith(f"{world.journal}:{line}: ")


@pytest.mark.parametrize("cut", [1, 2, 100, "all but 5"])
def test_calls_go_on_after_a_torn_record(world, cut):
    world.call("true")
    os.truncate(world.journal, 5 if cut == "all but 5" else world.journal.stat().st_size - cut)
    if cut == "all but 5":  # a crash in the first record leaves no anchor
        os.truncate(world.state / "audit.head", 0)
    before = world.journal.read_bytes()
    call = world.call("true")
    call.assert_clean()
    verified = json.loads(world.reach("audit", "verify", "--json").stdout)
    assert (verified["ok"], [finding["torn"] for finding in verified["findings"]]) == (
        True,
        [True] * (cut != 1),
    )
    assert (
        world.journal.read_bytes().startswith(before)
        and listed(world)[-1]["reach_id"] == call["reach_id"]
    )


def test_list_and_show(world):
    secret = world.file("secret")
    calls = [
        world.call("true"),
        world.call("cat", secret, flags=["--session", "s"]),
        world.call(tool="x"),
    ]
    assert [(call["reach_id"], call["status"]) for call in listed(world)] == [
        (c["reach_id"], c["status"]) for c in calls
    ]
    assert [
        len(listed(world, *f)) for f in [["--tool", "x"], ["--session", "s"], ["--agent", "a"]]
    ] == [1, 1, 0]
    shown = json.loads(world.reach("audit", "show", calls[1]["reach_id"], "--json").stdout)
    assert (shown["violations"], shown["command"]) == (calls[1]["violations"], ["cat", str(secret)])

    copy = shutil.copytree(world.journal.parent, world.root / "copy")
    assert (
        str(secret)
        in world.run(
            [
                world.programs / "reach",
                "audit",
                "show",
                calls[1]["reach_id"][:30],
                "--journal",
                copy,
            ]
        ).stdout
    )
    assert [world.reach("audit", "show", text).returncode for text in ["0", "nothing"]] == [2, 2]


def test_before_any_call(world):
    for command in "list", "stats", "report", "export", "alerts", "verify":
        done = world.reach("audit", command)
        assert (done.returncode, done.stdout) == (2, "") and "$REACH_STATE_DIR" in done.stderr
    assert world.reach("audit", "verify", "--journal", world.cwd).returncode == 2
    assert "`violation`" in world.reach("audit", "list", "--status", "violations").stderr
    assert world.reach("audit", "list", "--journal", "missing").returncode == 2


def test_long_arguments_are_recorded_up_to_a_limit(world):
    text = json.dumps({"body": "x" * 100_000})
    world.call("true", "y" * 100_000, flags=["--args", text]).assert_clean()
    start = world.records()[0]
    assert (start["arguments_sha256"], start["command_truncated"]) == (
        hashlib.sha256(text.encode()).hexdigest(),
        True,
    )
    assert world.journal.stat().st_size < 40_000


def assert_unrecorded_never_runs(world, *phrases, **options):
    world.tool(write=[world.cwd])
    world.call("touch", "ran", **options).assert_refused(
        "audit_unavailable", 125, "REACH_STATE_DIR", *phrases
    )
    assert not (world.cwd / "ran").exists()


@pytest.mark.hosts("user")
def test_a_state_folder_that_cannot_be_used(world):
    world.folder("state").chmod(0o500)
    assert_unrecorded_never_runs(world, "Permission denied")
    assert "not on record" in world.call(tool="other")["message"]
    world.state.rmdir()
    world.file("state")
    assert_unrecorded_never_runs(world, "Not a directory")
    del world.env["REACH_STATE_DIR"], world.env["HOME"]
    assert_unrecorded_never_runs(world, "$HOME")


@pytest.mark.hosts("root")
@pytest.mark.parametrize("options, cause", [("size=4k", "No space"), ("nr_inodes=2", "No space")])
def test_a_full_state_folder(world, options, cause):
    world.options += ["--tmpfs", f"{world.folder('state')}:{options}"]
    assert_unrecorded_never_runs(world, cause)


def test_a_state_folder_of_another_user(world, require):
    require("root", IS_ROOT)
    os.chown(world.folder("state/audit"), 12345, 12345)
    assert_unrecorded_never_runs(world, "another user")


def test_a_call_ends_when_its_events_cannot_be_recorded(world):
    world.call("true")
    room = world.journal.stat().st_size * 2

    def fill_up():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    # On ebpf the kernel refuses by itself, and the tool runs on until its events have been read.
    pause = "sleep 60" if world.enforcer == "ebpf" else ":"
    script = f'for n in $(seq 50); do true >"$n"; done; {pause}; echo went on'
    call = world.sh(script, preexec_fn=fill_up)
    assert (call["reason"], call.exit, call["executed"], call.out) == (
        "audit_unavailable",
        125,
        True,
        "",
    )
    world.call("true").assert_clean()
    assert [call["status"] for call in listed(world)] == ["allowed", "unfinished", "allowed"]
    assert json.loads(world.reach("audit", "verify", "--json").stdout)["findings"] == []


def test_files_that_are_not_reachs_stay_in_the_state_folder(world):
    notes = [world.file(f"state/running/{name}", "my notes") for name in ["notes.txt", "first"]]
    world.call("true").assert_clean()
    assert ([path.read_text() for path in notes], len(world.records())) == (["my notes"] * 2, 2)


def test_a_bad_option_is_recorded_under_its_caller(world):
    world.call("true", flags=["--agent", "clerk", "--bogus"]).assert_refused("usage", 125, "--help")
    assert {"tool": "t", "agent": "clerk"}.items() <= world.records()[0].items()


@pytest.mark.heavy
def test_a_call_outwaits_a_busy_journal_and_not_a_stuck_one(world):
    world.call("true")
    lock = os.open(world.journal.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    busy = world.start(world.launcher("true", flags=["--json"]))
    for _ in range(12):
        time.sleep(1)
        os.utime(world.journal)
    fcntl.flock(lock, fcntl.LOCK_UN)
    assert json.loads(busy.communicate()[0])["reason"] == "ok"
    fcntl.flock(lock, fcntl.LOCK_EX)
    world.call(tool="other").assert_refused("tool_not_registered", 126, "lslocks")
    os.close(lock)


def test_a_tool_that_failed_stands_out_everywhere(gates):
    world = gates.world
    rule = "name: broke, status: failed"
    gates.declare(f"audit: {{triggers: [{{{rule}}}], alerts: [{{{rule}, by: session}}]}}")
    ends = ["exit 0", "exit 3", "kill $$"]
    good, *bad = [gates.call(command=["sh", "-c", end], session=end)["reach_id"] for end in ends]
    rows = world.reach("audit", "list").stdout.splitlines()[1:]
    words = [["allowed", "ok", "0"], ["failed", "exit", "3"], ["failed", "signal", "15"]]
    assert [row.split()[2:5] for row in rows] == words
    failed = listed(world, "--status", "failed")
    assert [(c["reach_id"], c["triggers"]) for c in failed] == [(id, ["broke"]) for id in bad]
    assert [call.get("failed") for call in listed(world, "--status", "allowed")] == [None, 1, 1]
    assert ["failed" in world.reach("audit", "show", id).stdout for id in (good, *bad)] == [0, 1, 1]
    counted = gates.reach("audit", "stats", by="status")
    assert [(row["status"], row["calls"]) for row in counted] == [("failed", 2), ("allowed", 1)]
    assert "| `failed` | `exit 3` |" in world.reach("audit", "report").stdout
    assert world.reach("audit", "report", "--format", "html").stdout.count('"status":"failed"') == 2
    table = csv.DictReader(world.reach("audit", "export", "--format", "csv").stdout.splitlines())
    assert [row["failed"] for row in table] == ["", "true", "true"]
    alerts = gates.reach("audit", "alerts", status=1)
    assert [(a["message"], a["exit_code"]) for a in alerts] == [
        ("t: failed (exit 3)", 3),
        ("t: failed (signal 15)", 143),
    ]


def test_an_empty_answer_says_where_it_looked_and_how_far_back(world):
    world.call("true")
    done = world.reach("audit", "list", "--tool", "other")
    assert (done.returncode, done.stdout) == (0, "")
    assert f"{world.journal.parent}, which goes back to {world.records()[0]['time']}" in done.stderr
    assert world.reach("audit", "list").stderr == ""


def test_a_running_call_shows_as_such_in_another_state_folder(world):
    world.paused("true")
    assert listed(world, "--journal", world.state)[0]["status"] == "running"


def test_a_report_says_whether_the_journal_is_intact(world):
    world.call("true")
    for verdict in "is intact", "is NOT intact":
        for form in "markdown", "html":
            assert verdict in world.reach("audit", "report", "--format", form).stdout
        world.journal.write_bytes(world.journal.read_bytes().replace(b'"t"', b'"u"'))


def test_a_flood_of_events_crowds_out_only_more_of_the_same(gates):
    world = gates.world
    for n in range(1010):
        world.file(f"work/pages/{n}")
        world.file(f"other/{n}")
    pay, guarded, closed = [world.file(name) for name in ("work/hr/pay", "work/key", "closed/pay")]
    gates.declare(
        "audit: {watch: [./work]}",
        data="[{source: hr, paths: [./work/hr], sensitive: true},"
        " {source: closed, paths: [./closed], sensitive: true}]",
        t="permission_level: write, require_approval: false, cwd: ./work, source: hr,"
        " sandbox: {write: [./work], deny: [./work/key]}",
    )
    reads = f"pages/* $(seq -f ../other/%g 0 1009) {pay} {guarded} {closed}"
    script = f"cat {reads} >/dev/null 2>&1; echo >new; echo >../x"
    gates.call(command=["sh", "-c", script])
    [call] = listed(world)
    accesses, violations = [
        {(event["operation"], event["target"]) for event in call[kind]}
        for kind in ("accesses", "violations")
    ]
    assert {("read", str(pay)), ("write", f"{world.root}/work/new")} <= accesses
    assert {
        ("read", str(guarded)),
        ("read", str(closed)),
        ("write", f"{world.root}/x"),
    } <= violations
    assert [(d["kind"], d["operation"], d["within"]) for d in call["dropped"]] == [
        ("access", "read", f"{world.root}/work/pages"),
        ("violation", "read", f"{world.root}/other"),
    ]
    assert sum(group["count"] for group in call["dropped"]) == call["events_dropped"] >= 20
    for form in ["show", call["reach_id"]], ["report"], ["report", "--format", "html"]:
        assert f"times within {world.root}/other" in world.reach("audit", *form).stdout
    targets = [f"{world.root}/other/999", "*.csv", f"{world.root}/elsewhere"]
    assert [len(listed(world, "--target", target)) for target in targets] == [1, 1, 0]


@pytest.mark.parametrize("start, end", [("", "\n"), ("\ufeff", "\r\n")], ids=["unix", "windows"])
def test_the_archive_has_no_value_of_a_variable(gates, start, end):
    world = gates.world
    text = """# 查询 é
reach:
  tools:
    - name: first
      sandbox:
        env: &shared
          A: hunter1
          B: |
            hunter2
            密码 hunter3
          C: "hunter4
            hunter5"
    - {name: t, sandbox: {env: *shared}}
    - {name: u, sandbox: {env: {D: 'hunter6'}}, environments: [production]}
"""
    world.file(world.manifest, start + text.replace("\n", end))
    for _ in range(2):
        assert gates.call(command=["printenv", "A"]).out == "hunter1"
        [story] = gates.reach("audit", "show", gates.call("u", command=["true"])["reach_id"])
        assert story["rule_text"] == text.splitlines()[-1].strip().replace(
            "'hunter6'", '"[redacted]"'
        )
    files = [path for path in world.journal.parent.rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter" in path.read_bytes()]
    assert story["manifest_sha256"] == hashlib.sha256(world.manifest.read_bytes()).hexdigest()
    with open(story["manifest_copy"], "a") as copy:
        copy.write("#")
    assert "was changed" in gates.reach("audit", "show", story["reach_id"])[0]["manifest_error"]
