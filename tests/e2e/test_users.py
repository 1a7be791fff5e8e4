"""A root sidecar's own users: its state changes hands, and what worked as root still does."""

import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from hosts import SERVER_USER, TOOLS_USER
from protocols import Sidecar, reload
from world import descendants, wait_until

pytestmark = [pytest.mark.portable, pytest.mark.hosts("root")]
CHECKOUT = Path(__file__).resolve().parents[2]


def contents(folder):
    """Without SQLite's shared memory, which changes with each reader."""
    paths = [path for path in folder.rglob("*") if not path.name.endswith("-shm")]
    return {path: path.is_file() and path.read_bytes() for path in paths}


def owners(folder):
    return {path.lstat().st_uid for path in [folder, *folder.rglob("*")]}


def refusal(world, *flags):
    done = world.reach("serve", "--socket", world.root / "s", *flags)
    assert done.returncode == 2 and not (world.root / "s").exists()
    return done.stderr


@pytest.mark.parametrize("version", sorted(os.listdir(CHECKOUT / "tests/stored")))
def test_roots_state_folder_changes_hands_whole(world, version):
    shutil.copytree(CHECKOUT / "tests/stored" / version / "state", world.state)
    world.call("true").assert_clean()
    listed = world.reach("audit", "list", "--json").stdout
    asked = world.reach("approvals", "list", "--all", "--json").stdout  # which migrates the state
    before = contents(world.state)
    sidecar = Sidecar(world)
    assert asked and world.reach("approvals", "list", "--all", "--json").stdout == asked
    assert owners(world.state) == {SERVER_USER} and before.items() <= contents(world.state).items()
    assert world.reach("audit", "list", "--json").stdout == listed
    sidecar.call(command=["true"]).assert_clean()
    assert world.reach("audit", "verify").returncode == 0


def test_root_still_works_on_that_state_and_leaves_it_the_servers(gates, world):
    gates.declare(t="command: [id, -u], require_approval: true", u="command: [id, -u]")
    sidecar = Sidecar(world)
    gates.approve(sidecar.call())
    assert sidecar.call()["result"] == TOOLS_USER
    assert world.call(tool="u")["result"] == 0
    closed = world.folder("closed")
    closed.chmod(0o700)
    assert world.reach("audit", "report", "--output", closed / "calls.md").returncode == 0
    assert "allowed" in (closed / "calls.md").read_text()
    assert {record["uid"] for record in world.records() if record.get("action") == "approve"} == {0}
    manifest = shutil.copy(world.manifest, closed)
    assert world.reach("tools", "--manifest", manifest, "--agent", "user0").returncode == 0
    copy = shutil.copytree(world.state / "audit", closed / "audit")
    assert "allowed" in world.reach("audit", "list", "--journal", copy).stdout
    assert world.reach("doctor").returncode == 0
    assert owners(world.state) == {SERVER_USER}
    assert world.reach("audit", "verify").returncode == 0


def test_roots_direct_call_takes_no_manifest_from_the_server_and_keeps_its_helpers(gates, world):
    world.file("key", "root's alone", 0o600)
    secret = "command: [printenv, K], secrets: {K: {command: [cat, ./key]}}"
    gates.declare(
        t=f"{secret}, description: {'x' * 900}",
        **{f"t{n}": f"description: {'x' * 900}" for n in range(10)},
    )
    world.call().assert_clean()
    shutil.rmtree(world.state / "parsed")
    Sidecar(world).stop()
    world.call().assert_clean()
    assert not (world.state / "parsed").exists()


def test_roots_state_may_lie_in_a_closed_home_folder(gates, world):
    home = world.folder("alice")
    os.chown(home, 1, 1)
    home.chmod(0o750)
    world.env["REACH_STATE_DIR"] = str(home / "state")
    gates.declare(
        t="command: [echo, done], idempotency_key: id, side_effect: true, require_approval: false"
    )
    reasons = [world.call(flags=["--args", '{"id": 1}'])["reason"] for _ in range(2)]
    assert reasons == ["ok", "replayed"]


def test_programs_that_only_root_may_run_serve_every_tool(world):
    world.tool({"command": ["true"]}, write=["./cwd"])
    closed = shutil.copytree(world.programs, world.root / "bin")
    for name in "reach", "reach-monitor", "reach-guard":
        (closed / name).chmod(0o700)
    world.programs = closed
    Sidecar(world).call().assert_clean()


def test_a_call_that_has_begun_outlasts_a_reload(gates, world):
    gates.declare(t="command: [echo, first], sandbox: {user: daemon}")
    sidecar = Sidecar(world)
    [worker] = wait_until(lambda: descendants(sidecar.process.pid, "worker"))
    os.kill(worker, signal.SIGSTOP)
    early = sidecar.link(tool="t", agent="user0")
    sidecar.call().assert_clean("first")
    world.manifest.write_text(world.manifest.read_text().replace("first", "second"))
    reload(sidecar, "reloaded")
    os.kill(worker, signal.SIGCONT)
    assert early.result()["stdout"] == "first\n"


def test_a_folder_that_holds_more_than_state_is_not_given_away(world):
    world.call("true")
    world.file("state/notes.txt")
    assert "notes.txt" in refusal(world) and owners(world.state) == {0}


def test_what_the_server_could_not_use_is_named_before_anything_moves(world):
    world.call("true")
    world.manifest.chmod(0o600)
    assert f"cannot read {world.manifest}" in refusal(world)
    world.manifest.chmod(0o644)
    world.folder("closed").chmod(0o700)
    world.env["REACH_STATE_DIR"] = str(world.state.rename(world.root / "closed/state"))
    assert "/var/lib/reach" in refusal(world) and owners(world.root / "closed") == {0}


def test_a_tool_gets_what_only_its_own_user_can_see(gates, world):
    program = world.file("app/run", "#!/bin/sh\ncat app/data app/link\n", 0o700)
    world.file("app/data", "own\n", 0o600)
    denied = world.file("app/real", "denied\n", 0o600)
    world.link("app/link", denied)
    program.parent.chmod(0o700)
    world.control("chown", "-hR", "daemon", program.parent)
    gates.declare(t="command: [./app/run], sandbox: {read: [./app], deny: [./app/link]}")
    Sidecar(world, tool_user="daemon").call().assert_violation("read", denied, "own")


def test_a_tool_that_names_its_user_starts_where_only_root_can_look(gates, world):
    program = world.file("closed/run", "#!/bin/sh\nid -u\n", 0o700)
    program.parent.chmod(0o700)
    gates.declare(
        admin="permission_level: admin, command: [./closed/run]",
        named="command: [id, -u], sandbox: {user: daemon}",
    )
    sidecar = Sidecar(world)
    assert sidecar.call("named")["result"] == 1
    gates.approve(sidecar.call("admin"))
    assert sidecar.call("admin")["result"] == 0
    gates.approve(sidecar.call("admin"))
    program.write_text("#!/bin/sh\necho other\n")
    assert not sidecar.call("admin")["executed"]


def test_the_planner_goes_by_the_manifest_that_is_in_force(gates, world):
    gates.declare(t="command: [echo, first], sandbox: {user: daemon}")
    sidecar = Sidecar(world)
    text = world.manifest.read_text()
    world.manifest.write_text(text.replace("first", "second"))
    sidecar.call().assert_clean("first")
    reload(sidecar, "reloaded")
    sidecar.call().assert_clean("second")
    world.manifest.write_text("reach: [")
    reload(sidecar, "stays in force")
    sidecar.call().assert_clean("second")


def test_an_attempt_behind_a_closed_folder_is_on_record(world):
    hidden = world.file("closed/key")
    hidden.parent.chmod(0o700)
    sidecar = Sidecar(world)
    sidecar.call(command=["cat", hidden]).assert_violation("read", hidden)
    assert sidecar.call(command=["sh", "-c", "cat closed/missing"])["violations"] == []


def closed_link(world, target):
    world.folder("closed").chmod(0o700)
    world.link("closed/link", target)


@pytest.mark.parametrize("grant", ["read", "write"])
@pytest.mark.parametrize("rule", ["deny", "secret"])
def test_a_rule_holds_on_a_symlink_in_a_closed_folder(gates, world, grant, rule):
    key = world.file("data/key", "hidden", 0o666)
    closed_link(world, key)
    deny = "deny: [./closed/link]" if rule == "deny" else ""
    gates.declare(
        t=f"command: [sh, -c, 'cat data/key'], permission_level: {grant}, require_approval: false, "
        f"sandbox: {{{grant}: [./data], {deny}}}",
        u="secrets: {K: {file: ./closed/link}}" if rule == "secret" else "command: ['true']",
    )
    Sidecar(world).call().assert_violation("read", key)


@pytest.mark.parametrize("place", ["home/.gitconfig", "work/.git/config"])
@pytest.mark.parametrize("is_roots", [True, False])
def test_hooks_stay_fixed_where_only_root_can_read_gits_settings(gates, world, place, is_roots):
    hooks = world.folder("work/own")
    hooks.chmod(0o777)
    world.file("work/.git/HEAD", "ref: refs/heads/main\n")
    world.folder("work/.git/hooks")
    world.env["HOME"] = str(world.folder("home"))
    world.file(place, f"[core]\nhooksPath = {hooks}\n", 0o600)
    (world.root / "home").chmod(0o700)
    gates.declare(
        t="command: [sh, -c, 'echo x > work/own/pre-commit'], "
        "permission_level: write, require_approval: false, "
        "sandbox: {write: [./work], read_only: [./work/.git/hooks]}"
    )
    sidecar = Sidecar(world)
    if not is_roots:
        os.chown(world.manifest, TOOLS_USER, -1)
        reload(sidecar, "reloaded")
    done = sidecar.call()
    assert not (hooks / "pre-commit").exists()
    if is_roots:
        done.assert_violation("write", hooks / "pre-commit")
    else:
        assert f"cannot read {world.root / place}" in done["message"]


@pytest.mark.parametrize("way", ["symlink", "include"])
def test_a_tool_cannot_lead_the_planner_to_a_file_of_roots(gates, world, way):
    hidden = world.file("hidden", "[core]\npager = ./key\n", 0o600)
    world.file("work/.git/HEAD", "ref: refs/heads/main\n")
    if way == "symlink":
        planted = world.link("work/.git/commondir", hidden)
    else:
        planted = world.file("work/.git/config", f"[include]\npath = {hidden}\n")
    os.chown(planted, TOOLS_USER, -1, follow_symlinks=False)
    gates.declare(
        t="permission_level: write, require_approval: false, "
        "sandbox: {write: [./work], read_only: [./work/.git/hooks]}"
    )
    assert f"cannot read {hidden}" in Sidecar(world).call()["message"]


def test_a_program_that_only_the_tools_own_user_may_run(gates, world):
    shutil.chown(world.file("own", "#!/bin/sh\nid -u\n", 0o700), "daemon")
    gates.declare(t="command: [./own], sandbox: {user: daemon}")
    assert Sidecar(world).call()["result"] == 1


@pytest.mark.parametrize("way", ["interpreter", "linked interpreter", "linked script"])
def test_another_user_runs_no_code_that_tools_could_swap(gates, world, way):
    theirs = world.folder("theirs")
    script = world.file("script", f"#!{theirs}/sh\nid -u\n", 0o755)
    (shutil.copy if way == "interpreter" else os.symlink)("/bin/dash", theirs / "sh")
    world.link("theirs/script", script)
    command = "[sh, ./theirs/script]" if way == "linked script" else "[./script]"
    gates.declare(t=f"command: {command}, sandbox: {{user: daemon, exec: [./theirs]}}")
    sidecar = Sidecar(world)
    assert sidecar.call()["result"] == 1
    os.chown(theirs, TOOLS_USER, -1)
    assert f"could change {theirs}," in sidecar.call()["message"]


def test_a_key_is_not_taken_for_moved_where_the_server_cannot_look(gates, world):
    gates.declare(
        t="command: ['true'], idempotency_key: id, side_effect: true, require_approval: false"
    )
    Sidecar(world).stop()
    hidden = shutil.copy(world.manifest, world.folder("closed"))
    (world.root / "closed").chmod(0o700)
    assert world.call(flags=["--manifest", hidden, "--args", '{"id": 1}'])["executed"]
    assert Sidecar(world).call(args='{"id": 1}')["reason"] == "ok"


INSTALL = """
mkdir -p upper work && mount -t overlay none -o lowerdir=/etc,upperdir=upper,workdir=work /etc
mount -t tmpfs none /var/log && mount -t tmpfs none /run && mount --bind lib /var/lib
userdel reach 2>/dev/null || true
"$1" configure && "$1" configure
id -u reach; id -u reach-tool
"""


def test_the_package_makes_the_users_and_moves_the_state(world):
    state = world.cwd / "lib/reach"
    shutil.copytree(CHECKOUT / "tests/stored/0.2.0/state", state)
    outside = world.file("outside")
    (state / "link").symlink_to(outside)
    before = contents(state)
    done = world.run(
        ["unshare", "--mount", "sh", "-ec", INSTALL, "sh", CHECKOUT / "packaging/postinst"],
        env={"PATH": "/usr/sbin:/usr/bin"},
    )
    assert done.returncode == 0, done.stderr
    server, tools = map(json.loads, done.stdout.split())
    assert len({0, 65534, server, tools}) == 4 and server < 1000
    assert (owners(state), contents(state), outside.stat().st_uid) == ({server}, before, 0)
