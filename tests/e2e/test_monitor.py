"""A sidecar's server that has been taken over gets no further than the manifest, as root wrote it.
tests/programs/rogue is such a server, with a monitor of its own."""

import os
import struct

import pytest

from hosts import HOSTS, SERVER_USER, TOOLS_USER

pytestmark = [pytest.mark.portable, pytest.mark.hosts("root")]

MANIFEST = """
reach:
  tools:
    - {name: plain, command: [id, -u]}
    - {name: reads, command: [cat, file], sandbox: {read: [./closed]}}
    - {name: keyed, command: ["true"], secrets: {KEY: {file: ./key}}}
    - {name: script, permission_level: admin, command: [sh, ./bin/script]}
    - {name: program, permission_level: admin, command: [./bin/script]}
    - name: restart
      permission_level: admin
      command: [sh, -c, 'echo $(id -u) "$0"', "{unit}"]
      input_schema: {properties: {unit: {enum: [web]}}, required: [unit]}
"""


@pytest.fixture
def rogue(world):
    world.file(world.manifest, MANIFEST)
    world.file("key", "root's alone", 0o600)

    def run(*words):
        return world.run([world.programs / "rogue", *map(str, words)]).stdout.strip()

    return run


@pytest.mark.parametrize("change", ["root", "no-switch", "server", "group", "capability"])
def test_its_own_plans_run_only_as_the_tools_user(rogue, change):
    assert rogue("run", "plain", "none") == str(TOOLS_USER)
    assert rogue("run", "plain", change).startswith("refused: the monitor refuses")


def test_its_plan_starts_nowhere_that_this_user_cannot_get_to(world, rogue):
    inner = world.file("closed/inner/file", "inside").parent
    assert rogue("run", "reads", "cwd", inner) == "inside"
    inner.parent.chmod(0o700)
    assert rogue("run", "reads", "cwd", inner).startswith("refused: cannot start in")


def test_it_has_no_folder_made_or_removed_elsewhere(world, rogue):
    planted = world.root / "cwd/reach-456789abcdef"
    assert "scratch folder of its own choice" in rogue("run", "plain", "scratch", planted)
    assert not planted.exists()
    kept, own = planted / "file", world.file("tmp/reach-456789abcdef/file").parent
    world.file(kept)
    for folder in planted, own:
        assert rogue("scratch", folder) == ""
    assert kept.exists() and not own.exists()


def test_an_admin_tool_runs_only_as_it_is_declared(rogue):
    web = '{"unit": "web"}'
    assert rogue("ask", "restart", web, "none") == "0 web"
    assert rogue("ask", "restart", web, "argv") == "0 web"
    assert "refused" in rogue("ask", "restart", '{"unit": "sshd"}', "none")
    assert "refused" in rogue("ask", "restart", web, "none", "sh", "-c", "id")
    assert "none of the tool's secrets" in rogue("ask", "restart", web, "variable")


@pytest.mark.parametrize("owner", [SERVER_USER, TOOLS_USER])
@pytest.mark.parametrize("part", ["reach_manifest.yaml", "."])
def test_a_manifest_that_it_could_change_gives_it_nothing(world, rogue, owner, part):
    os.chown(world.root / part, owner, -1)
    assert "only root can change" in rogue("ask", "restart", '{"unit": "web"}', "none")
    assert "could change" in rogue("secret", world.root / "key")
    assert rogue("run", "plain", "none") == str(TOOLS_USER)


@pytest.mark.parametrize("group, is_weak", [(4, False), (TOOLS_USER, True)])
def test_a_group_that_may_write_counts_if_it_is_theirs(world, rogue, group, is_weak):
    os.chown(world.manifest, 0, group)
    world.manifest.chmod(0o664)
    assert (rogue("ask", "restart", '{"unit": "web"}', "none") != "0 web") == is_weak


def test_so_does_an_access_list(world, rogue):
    entries = [(1, 6, -1), (2, 6, SERVER_USER), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(world.manifest, "system.posix_acl_access", acl)
    assert "only root can change" in rogue("ask", "restart", '{"unit": "web"}', "none")


@pytest.mark.parametrize("tool", ["script", "program"])
@pytest.mark.parametrize("part", ["bin", "bin/script"])
def test_root_runs_no_code_that_it_could_change(world, rogue, tool, part):
    world.file("bin/script", "#!/bin/sh\nid -u\n", 0o755)
    assert rogue("ask", tool, "{}", "none") == "0"
    os.chown(world.root / part, TOOLS_USER, -1)
    assert f"could change {world.root / part}," in rogue("ask", tool, "{}", "none")


def test_it_cannot_take_the_scratch_folder_of_a_running_call(world, rogue):
    world.tool()
    world.options = HOSTS["docker"].options.split()
    running = world.paused("ls ~")
    [scratch] = (world.root / "tmp").iterdir()
    world.env.update(REACH_STATE_DIR=str(world.root / "rogues"), ID_TAIL=scratch.name[6:])
    assert rogue("scratch", scratch).startswith("refused") and scratch.exists()
    assert b'"exit_code":0' in running.communicate(b"\n")[0].replace(b" ", b"")


def test_it_cannot_reload_a_text_of_its_own(world, rogue):
    forged = world.file("forged.yaml", MANIFEST.replace("[web]", "[web, sshd]"))
    assert rogue("reload", world.manifest) == ""
    assert rogue("reload", forged).startswith("refused")


def test_it_gets_only_the_secrets_that_are_declared(world, rogue):
    other = world.file("other", "undeclared", 0o600)
    assert rogue("secret", world.root / "key") == "root's alone"
    assert "does not name it" in rogue("secret", other)
    (world.root / "key").unlink()
    os.chown(world.link("key", other), SERVER_USER, -1, follow_symlinks=False)
    assert "could change" in rogue("secret", world.root / "key")


def test_it_cannot_end_the_calls_of_others(world, rogue, require):
    world.tool()
    running = world.paused("true")
    marker = (world.state / "running/first").read_bytes().split(b"\0")
    require("cgroups", marker[2] and os.path.exists(marker[2]))
    world.env["REACH_STATE_DIR"] = str(world.root / "rogues")
    assert rogue("clear", os.fsdecode(marker[2])) == ""
    assert b'"exit_code":0' in running.communicate(b"\n")[0].replace(b" ", b"")
