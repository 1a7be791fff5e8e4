"""`reach serve` and its thin clients: who may choose what, streams, signals and limits."""

import json
import os
import shlex
import signal
import socket
from pathlib import Path

import pytest

from hosts import IS_ROOT, TOOLS_USER
from protocols import ECHO, HELD, MARKS, STRANGER, Mcp, Sidecar, ends, reload
from world import PATIENCE, Call, descendants, processes_with, wait_until

portable = pytest.mark.portable

RUNS = f"{MARKS}, require_approval: false"
AGENTS = f"""
    agents:
      - {{name: own, uid: {STRANGER}, roles: [clerk], allow: [{{tool: t, quota: {{per_day: 2}}}}]}}
      - {{name: other, uid: {STRANGER + 1}, roles: [boss], allow: [{{tool: [t, u]}}]}}
"""


@pytest.fixture
def strangers(require):
    require("root", IS_ROOT)


@pytest.mark.hosts
def test_a_call_is_confined_as_a_direct_one_is(world):
    world.tool()
    sidecar = Sidecar(world)
    command = ["cat", world.file("private")]
    call, direct = sidecar.call(command=command), world.call(*command)
    call.assert_violation("read", world.root / "private")
    assert (call["enforcer"], call["protections"]) == (world.enforcer, direct["protections"])
    first = world.records()[0]
    assert (first["uid"], first["via"]) == (sidecar.uid, "sidecar")


@pytest.mark.hosts
def test_an_mcp_call_is_confined_as_a_direct_one_is(world):
    world.tool({"command": ["sh", "-c", f"cat {world.file('private')}"]})
    assert Mcp(world).reason() == world.call()["reason"] == "undeclared_access"
    served, direct = (record for record in world.records() if record["type"] == "start")
    assert (served["enforcer"], served["protections"]) == (world.enforcer, direct["protections"])


@portable
def test_without_agents_it_serves_only_its_own_user_and_tokens(gates, world, strangers):
    gates.declare(t=RUNS)
    sidecar = Sidecar(world, adds_agents=False)
    sidecar.call().assert_refused("policy_denied", 126, f"uid: {STRANGER}")
    listed = sidecar.reach("tools")
    assert (listed.returncode, listed.stdout, gates.runs()) == (1, "", 0)
    assert sidecar.link(tool="t").result()["reason"] == "ok"
    token = gates.reach("token", "issue")[0]["token"]
    assert (sidecar.call(token=token)["reason"], gates.runs()) == ("ok", 2)


@portable
def test_no_command_answers_for_the_sidecar_from_another_state(gates, world):
    gates.declare(t=MARKS)
    sidecar = Sidecar(world)
    waiting = sidecar.call()["approval_id"]
    world.env["REACH_SOCKET"] = str(sidecar.path)
    own = world.reach("approvals", "list")
    assert (own.returncode, own.stderr) == (0, "") and waiting in own.stdout
    world.env["REACH_STATE_DIR"] = str(world.root / "other")
    assert "not that of the sidecar" in world.reach("approvals", "list").stderr
    del world.env["REACH_STATE_DIR"]
    for words in "approvals list", "audit list", "token issue", "session show s", "settle 1":
        done = world.reach(*words.split())
        assert (done.returncode, done.stdout) == (2, "")
        assert "not that of the sidecar" in done.stderr


def test_a_tool_is_root_only_if_it_is_admin(gates, world, strangers):
    gates.declare(t="command: [id, -u]", admin="permission_level: admin, command: [id, -u]")
    sidecar = Sidecar(world)
    assert sidecar.call()["result"] == TOOLS_USER
    gates.approve(sidecar.call("admin"))
    assert sidecar.call("admin")["result"] == 0


@portable
def test_no_setting_makes_a_plain_tool_root(gates, world, strangers):
    gates.declare(t="command: [id, -u], sandbox: {user: root}")
    done = world.reach("serve", "--socket", world.root / "s", "--tool-user", "root")
    assert done.returncode == 2 and "only an admin tool" in done.stderr
    call = Sidecar(world).call()
    assert not call["executed"] and "root" in call["message"]


def test_a_tool_cannot_reach_the_socket_even_under_a_grant(world):
    path = world.root / "reach.sock"
    declared = {"name": "u", "side_effect": True, "sandbox": {"network": f"unix:{path}"}}
    world.tool(others=[declared], read=[world.root])
    sidecar = Sidecar(world)
    command = [world.attempt, "network", "stream", path, 0]
    assert world.control(*command) == "ok"
    sidecar.call(command=command).assert_violation("connect", path, "EACCES")
    sidecar.call("u", command).assert_refused("manifest_invalid", 125, "sidecar's own socket")


@portable
def test_the_agent_cannot_approve_or_read_what_the_sidecar_keeps(gates, world, strangers):
    secret = world.file("key", "s3cret-value", 0o600)
    gates.declare(t=MARKS, key="command: [printenv, KEY], secrets: {KEY: {file: ./key}}")
    sidecar = Sidecar(world)
    call = sidecar.call("key")
    assert call.exit == 0 and call.out and "s3cret" not in call.out
    approval_id = sidecar.call()["approval_id"]
    sidecar.env["REACH_STATE_DIR"] = str(world.state)
    assert sidecar.reach("approvals", "approve", approval_id).returncode == 2
    for path in secret, world.journal, gates.database:
        assert "Permission denied" in sidecar.run(sidecar.as_client("cat", path)).stderr
    assert (sidecar.call().exit, gates.runs()) == (122, 0)


@portable
@pytest.mark.parametrize(
    "option, value",
    [("manifest", "m.yaml"), ("enforcer", "landlock"), ("allow-missing", "files"), ("cgroup", "/")],
)
def test_the_caller_chooses_nothing_of_the_host(gates, world, option, value):
    gates.declare(t=RUNS)
    sidecar = Sidecar(world)
    sidecar.call(**{option: value}).assert_refused("usage", 125, f"--{option}", "sidecar's")
    assert sidecar.link(tool="t", **{option: value}).result()["reason"] == "usage"
    assert ([record["reason"] for record in world.records()], gates.runs()) == (["usage"] * 2, 0)


@portable
def test_the_folder_the_variables_and_the_command_are_the_sidecars(gates, world):
    gates.declare(t="command: [sh, -c, 'echo $PWD $WHO'], sandbox: {pass_env: [WHO]}")
    world.env["WHO"] = "sidecar"
    sidecar = Sidecar(world, environment="prod")
    sidecar.env["WHO"] = "client"
    sidecar.call().assert_clean(f"{world.root} sidecar")
    assert world.records()[0]["environment"] == "prod"
    assert sidecar.link(tool="t", cwd="/").result()["reason"] == "usage"
    sidecar.call(command=["id"]).assert_refused("command_mismatch", 126)
    sidecar.call(environment="staging").assert_refused("policy_denied", 126, "staging")


@portable
def test_the_caller_is_known_by_its_credentials(gates, world, strangers):
    gates.declare(AGENTS, t="", u="")
    sidecar = Sidecar(world)
    sidecar.call(role="clerk").assert_clean()
    assert world.records()[0]["agent"] == "own"
    sidecar.call("u", agent="other").assert_refused("policy_denied", 126, "is not the agent")
    sidecar.call(role="boss").assert_refused("policy_denied", 126, "boss")
    sidecar.call(uid=STRANGER + 2).assert_refused("policy_denied", 126, "has no agent")
    sidecar.call("u", uid=STRANGER + 1).assert_clean()
    assert [line.split()[0] for line in sidecar.reach("tools").stdout.splitlines()] == ["t"]
    assert sidecar.reach("tools", "--agent", "other").returncode == 1


@portable
def test_a_fresh_session_does_not_escape_the_agents_quota(gates, world, strangers):
    gates.declare(AGENTS, t="", u="")
    sidecar = Sidecar(world)
    assert [sidecar.call(session=name)["reason"] for name in "abc"] == [
        "ok",
        "ok",
        "quota_exceeded",
    ]


@portable
def test_a_session_is_one_users_unless_a_token_shares_it(gates, world, strangers):
    gates.declare(AGENTS, t="", u="")
    sidecar = Sidecar(world)
    sidecar.call(session="s", uid=STRANGER + 2).assert_refused("policy_denied", 126, "no agent")
    sidecar.call(session="s").assert_clean()
    sidecar.call(session="s", uid=STRANGER + 1).assert_refused("policy_denied", 126)
    token = world.reach("token", "issue", "--session", "s", "--agent", "own").stdout.strip()
    sidecar.call(token=token, uid=STRANGER + 2).assert_clean()


@pytest.mark.hosts
def test_streams_and_the_exit_status_pass_through(world):
    world.tool()
    sidecar = Sidecar(world)
    data = os.urandom(300_000)
    argv = sidecar.argv(command=["sh", "-c", "cat; echo e >&2; exit 7"])
    done = sidecar.run(argv, input=data, text=False)
    assert (done.returncode, done.stderr, done.stdout == data) == (7, b"e\n", True)
    by_name = "echo in | $0 --tool t -- sh -c 'cat /dev/stdin >/dev/stdout' | cat"
    done = sidecar.run(sidecar.as_client("sh", "-c", by_name, world.programs / "reach-exec"))
    assert (done.stdout, done.stderr) == ("in\n", "")
    tool = sidecar.start(command=["sh", "-c", "echo first; read x; kill -SEGV $$"])
    assert tool.stdout.readline() == b"first\n"
    tool.stdin.close()
    assert tool.wait(PATIENCE) == 128 + signal.SIGSEGV


@portable
@pytest.mark.parametrize(
    "tool, command, status",
    [
        ("t", ["no-such-program"], 127),
        ("nothing", [], 126),
        ("slow", [], 124),
    ],
)
def test_it_ends_as_a_direct_call_does(world, tool, command, status):
    slow = {"name": "slow", "command": ["sleep", "60"], "sandbox": {"limits": {"timeout": "1s"}}}
    world.tool(others=[slow])
    sidecar = Sidecar(world)
    done = sidecar.run(sidecar.argv(tool, command))
    assert done.returncode == status and done.stderr


@portable
def test_output_to_a_file_keeps_its_order_and_is_never_lost_in_silence(world):
    world.tool()
    sidecar = Sidecar(world)
    argv = sidecar.argv(command=["sh", "-c", "seq 99999 >/dev/stdout; echo e >/dev/stderr; echo o"])
    with open(world.file("out", "", 0o600), "r+") as file:
        assert sidecar.run(argv, stdout=file, stderr=file).returncode == 0
        assert (world.root / "out").read_text().split() == [*map(str, range(1, 100_000)), "e", "o"]
        done = sidecar.run(["prlimit", "--fsize=1", *sidecar.argv(command=["echo"])], stdout=file)
    assert done.returncode == 125 and "cannot write the output" in done.stderr


@portable
def test_only_a_client_in_the_foreground_takes_what_is_typed(world):
    world.tool()
    sidecar = Sidecar(world)
    tool = "echo ready >/dev/stderr; [ -t 1 -o -t 2 ] && exit; read x; echo tool:$x"
    job = f"""set -m; {shlex.join(sidecar.argv(command=["sh", "-c", tool]))} &
        until [ -e go ]; do sleep 0.05; done; read x; echo shell:$x; fg >/dev/null"""
    own, other = os.openpty()
    shell = world.start(
        ["setsid", "--ctty", "bash", "-c", job],
        env=sidecar.env,
        stdin=other,
        stdout=other,
        stderr=other,
    )
    with open(own) as terminal, open(other):
        assert terminal.readline() == "ready\n"
        os.write(own, b"one\ntwo\n")
        assert [terminal.readline() for _ in "12"] == ["one\n", "two\n"]
        world.file("cwd/go")
        assert shell.wait(PATIENCE) == 0
        assert [terminal.readline() for _ in "12"] == ["shell:one\n", "tool:two\n"]


@portable
def test_a_tool_that_has_stopped_itself_can_be_ended(world):
    world.tool()
    tool = Sidecar(world).start(command=["sh", "-c", "kill -STOP $$", f"stops-{world.root.name}"])

    def states():
        found = processes_with(f"$$\0stops-{world.root.name}")
        return [Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] for pid in found]

    wait_until(lambda: {"T", "t"} & set(states()))  # a traced process stops as `t`
    tool.terminate()
    assert tool.wait(PATIENCE) == 128 + signal.SIGTERM


@portable
def test_arguments_come_from_the_clients_files(gates, world):
    gates.declare(t=ECHO)
    sidecar = Sidecar(world)
    file = world.file("arguments.json", '\ufeff{"城": 9007199254740993}\r\n')
    assert sidecar.call(args=f"@{file}")["result"] == {"城": 9007199254740993}
    assert Call(sidecar.run(sidecar.argv(json=True, args="@-"), input="{}"))["result"] == {}


@pytest.mark.hosts
@pytest.mark.parametrize("name", ["TERM", "USR1"])
def test_a_signal_reaches_the_tool(world, name):
    world.tool()
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    tool = Sidecar(world).start(command=["sh", "-c", script])
    assert tool.stdout.readline() == b"ready\n"
    tool.send_signal(signal.Signals[f"SIG{name}"])
    assert tool.wait(PATIENCE) == 9


@pytest.mark.hosts
def test_a_killed_client_takes_its_tool_along(world):
    world.tool()
    tool = Sidecar(world).start(command=["sh", "-c", "echo ready; sleep 600"])
    assert tool.stdout.readline() == b"ready\n"
    tool.kill()
    assert tool.stdout.read() == b""
    assert wait_until(lambda: ends(world))[0]["reason"] == "cancelled"


@portable
def test_a_folder_is_no_stream(gates, world):
    gates.declare(t=RUNS)
    link = Sidecar(world).link(tool="t", streams=True)
    assert link.event() == {"event": "ready"}
    folder = os.open(world.cwd, os.O_RDONLY)
    socket.send_fds(link.socket, [b"\0"], [folder] * 3)
    os.close(folder)
    assert (link.event()["exit_status"], gates.runs()) == (125, 0)


@portable
def test_a_reload_takes_a_good_manifest_and_keeps_the_old_for_a_bad_one(gates, world):
    gates.declare()
    sidecar = Sidecar(world)
    gates.declare(u="colour: red")
    reload(sidecar, "the old manifest stays in force")
    sidecar.call().assert_clean()
    assert "colour" in sidecar.log()
    gates.declare(u="")
    sidecar.call().assert_clean()
    reload(sidecar, "reloaded")
    assert [sidecar.call(name)["reason"] for name in "tu"] == ["tool_not_registered", "ok"]


@portable
def test_a_wait_for_approval_ends_with_its_answer_or_a_reload(gates, world):
    gates.declare(t=MARKS)
    sidecar = Sidecar(world)
    waiting = sidecar.start(wait="5m")
    queue = wait_until(lambda: gates.reach("approvals", "list"))
    reload(sidecar, "reloaded")
    assert waiting.wait(PATIENCE) == 122
    waiting = sidecar.start(wait="5m")
    gates.reach("approvals", "approve", queue[0]["approval_id"])
    assert (waiting.wait(PATIENCE), gates.runs()) == (0, 1)


@portable
def test_it_drains(gates, world):
    gates.declare(t=HELD)
    sidecar = Sidecar(world, max_calls=1)
    running = sidecar.link(tool="t")
    wait_until(gates.runs)
    queued = sidecar.link(tool="t")
    assert sidecar.link(b"x" * (8 << 20) + b"x\n").event()["reason"] == "usage"
    sidecar.process.terminate()
    assert queued.event()["reason"] == "sidecar_unavailable"
    sidecar.call().assert_refused("sidecar_unavailable", 125, "reach serve")
    world.file("cwd/go")
    assert running.result()["stdout"] == "freed\n"
    assert (sidecar.process.wait(PATIENCE), gates.runs(), sidecar.path.exists()) == (0, 1, False)


@portable
def test_a_second_sigterm_goes_to_the_tools(gates, world):
    gates.declare(t=HELD)
    sidecar = Sidecar(world)
    running = sidecar.start()
    wait_until(gates.runs)
    sidecar.process.terminate()
    wait_until(lambda: "stopping" in sidecar.log())
    assert (sidecar.stop(), running.wait(PATIENCE)) == (0, 128 + signal.SIGTERM)


@portable
def test_a_killed_worker_is_an_unknown_outcome(gates, world):
    gates.declare(t=HELD)
    sidecar = Sidecar(world)
    running = sidecar.start(json=True)
    wait_until(gates.runs)
    for worker in descendants(sidecar.process.pid, "worker"):
        os.kill(worker, signal.SIGKILL)
    assert json.load(running.stdout)["reason"] == "outcome_unknown"
    world.file("cwd/go")
    sidecar.call().assert_clean("freed")


@portable
def test_a_live_socket_is_left_and_a_dead_one_is_taken(gates, world):
    gates.declare()
    first = Sidecar(world)
    for path, phrase in (first.path, "another server"), (world.file("notes"), "is no socket"):
        done = world.reach("serve", "--socket", path)
        assert done.returncode == 2 and phrase in done.stderr and path.exists()
    first.process.kill()
    first.process.wait()
    Sidecar(world).call().assert_clean()


@portable
@pytest.mark.parametrize(
    "line, phrase",
    [
        (b"\xff\n", "not valid JSON"),
        (b"[" * 100_000 + b"\n", "not valid JSON"),
        (b'{"version": 2, "tool": "t"}\n', "`version` 1"),
        (b'{"version": 1}\n', "names no tool"),
        (b'{"version": 1, "tool": "t", "tool": "u"}\n', "duplicate"),
        (b'{"version": 1, "tool": "t", "uid": 0}\n', "no key `uid`"),
        (b'{"version": 1, "tool": "t", "arguments": {}}\n', "as a string"),
        (b'{"version": 1, "tool": "t", "wait_ms": -1}\n', "milliseconds"),
        (b'{"version": 1, "do": "approve"}\n', "`do` is wrong"),
        (b"x" * (8 << 20) + b"x\n", "8 MiB"),
    ],
    ids=lambda value: "line" if isinstance(value, bytes) else None,
)
def test_a_bad_order_gets_an_error_and_the_sidecar_goes_on(gates, world, line, phrase):
    gates.declare()
    sidecar = Sidecar(world)
    event = sidecar.link(line).event()
    assert (event["event"], event["reason"]) == ("error", "usage") and phrase in event["message"]
    sidecar.call().assert_clean()


@portable
def test_stalled_clients_hold_up_nobody(gates, world):
    gates.declare(t="", loud="command: [head, -c, 3M, /dev/zero]")
    sidecar = Sidecar(world)
    deaf = sidecar.link(tool="loud")
    mute = [sidecar.link(b"{") for _ in range(300)]
    assert sidecar.link(tool="t").result()["reason"] == "ok"
    assert "limit of connections" in mute[0].event()["message"]
    assert "within 10 s" in mute[-1].event()["message"]
    assert len(deaf.result()["stdout"]) == 3 << 20


@portable
def test_one_users_calls_queue_and_anothers_do_not_wait(gates, world, strangers):
    gates.declare(t=HELD, quick="")
    sidecar = Sidecar(world, max_calls=2)
    links = [sidecar.link(tool="t") for _ in range(256)]
    assert "limit of 256 connections" in sidecar.link(b"").event()["message"]
    wait_until(lambda: gates.runs() == 2)
    sidecar.call("quick").assert_clean()
    assert gates.runs() == 2
    for link in links[3:]:
        link.close()
    world.file("cwd/go")
    assert [link.result()["reason"] for link in links[:3]] == ["ok"] * 3
    assert (sidecar.stop(), gates.runs()) == (0, 3)


@portable
def test_neither_a_server_nor_its_tool_can_dump_core(gates, world):
    gates.declare(t="command: [sh, -c, 'ulimit -Hc']")
    sidecar, mcp = Sidecar(world), Mcp(world)
    assert (sidecar.call()["result"], mcp.call()["structuredContent"]["result"]) == (0, 0)
    for process in Path(f"/proc/{sidecar.process.pid}"), Path(f"/proc/{mcp.process.pid}"):
        limits = (process / "limits").read_text().split("Max core file size")[1].split()
        assert max(map(int, limits[:2])) <= 1
        assert int((process / "coredump_filter").read_text(), 16) == 0
