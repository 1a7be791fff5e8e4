"""What no wide grant opens: Reach's programs and state, and a source that has a view."""

import re
import shutil

import pytest

from world import Call, snapshot

pytestmark = pytest.mark.hosts()


def test_every_program_of_reachs_is_fixed(world):
    own, installed = world.folder("cwd/bin"), world.folder("cwd/installed")
    for name in ["reach", "reach-exec", "reach-monitor", "reach-guard", "reach-bridge"]:
        world.own(shutil.copy(world.programs / name, own))
        world.file(installed / name, mode=0o755)
    started = world.link("cwd/launcher", own / "reach-exec")
    world.env["PATH"] += f":{installed}"
    world.tool(write=[world.cwd])
    targets = [*own.iterdir(), *installed.iterdir(), started]
    before = snapshot(own), snapshot(installed)
    script = 'for f; do echo x >new; mv -f new "$f"; done; echo x >notes; cat notes'
    argv = world.launcher("sh", "-c", script, "sh", *targets, flags=["--json"])
    call = Call(
        world.run(
            [
                str(started)
                if word.endswith("/reach-exec") and word not in map(str, targets)
                else word
                for word in argv
            ]
        )
    )
    assert (call.out, call.events()) == ("x", [("write", str(path)) for path in targets])
    assert (snapshot(own), snapshot(installed), started.is_symlink()) == (*before, True)


def test_a_command_is_fixed_where_its_own_tool_would_find_it(world):
    by_path, by_cwd = world.file("bin/build", mode=0o755), world.file("app/run.sh")
    others = [
        {"name": "a", "command": ["build"], "sandbox": {"env": {"PATH": by_path.parent}}},
        {"name": "b", "command": ["sh", "$CWD/run.sh"], "cwd": "./app"},
    ]
    world.tool(write=["."], others=others)
    call = world.call("rm", "-f", by_path, by_cwd, world.file("app/other.sh"))
    assert call.events() == [("write", str(by_path)), ("write", str(by_cwd))]


@pytest.mark.parametrize("state", ["home/.local/state/reach", "xdg/reach"])
def test_the_usual_state_is_hidden_from_a_call_that_uses_another(world, state):
    journal = world.file(f"{state}/audit/00000001.jsonl")
    beside = world.file(f"{state}-notes")
    world.env["XDG_STATE_HOME"] = str(world.root / "xdg")
    world.tool(write=["."])
    world.call("cat", journal, beside).assert_violation("read", journal, "text")
    world.call("rm", "-f", journal).assert_violation("write", journal)


@pytest.mark.enforcer("landlock")
@pytest.mark.hosts("no_userns")
def test_the_scratch_of_another_call_is_closed(world):
    world.tool(write=[world.root / "tmp"])
    other = world.start(world.launcher("sh", "-c", "echo x >~/file; echo ~/file; read x"))
    file = other.stdout.readline().decode().strip()
    script = f"echo a >~/own; echo b >../tmp/reach-notes; cat ~/own ../tmp/reach-notes {file}"
    world.sh(script).assert_violation("read", file, "a\nb")


def declare(world, path, **sandbox):
    source = {"source": "people", "paths": [path], "mask": {"phone": "full"}}
    held = {"name": "held", "source": "people", "sandbox": {"read": ["$CWD"]}}
    world.tool({"source": []}, data=[source], others=[held], **sandbox)


@pytest.mark.parametrize("path", ["./cwd/data", "./cwd/data/people", "$CWD/data/people"])
@pytest.mark.parametrize("key, grant", [("read", "$CWD"), ("write", "."), ("exec", "./cwd")])
def test_a_wider_grant_does_not_lead_round_a_view(world, path, key, grant):
    rows = world.file("cwd/data/people", '{"phone": "13812341234"}')
    log = world.file("cwd/data/people-wal", rows.read_text())
    declare(world, path, **{key: [grant]})
    call = world.call("cat", rows, log, world.file("cwd/notes"))
    assert (call.out, call.events()) == ("text", [("read", str(rows)), ("read", str(log))])
    assert "source: people" in call["violations"][0]["hint"]
    assert world.sh("ln data/people p; mv data d; cat p d/people").out == ""
    world.call("cat", rows, tool="held").assert_clean('{"phone": "***********"}')
    assert "warning" not in world.reach("check").stderr


def test_the_symlink_to_a_source_stays(world):
    world.file("cwd/real")
    link = world.link("cwd/current", "real")
    declare(world, link, write=["$CWD"])
    world.call("rm", link).assert_violation("write", link)


def test_a_caller_cannot_start_inside_the_source(world):
    rows = world.file("data/inner/people")
    declare(world, "./data", read=["$CWD"])
    for cwd in rows.parents[:2]:
        world.call("cat", rows, cwd=cwd).assert_violation("read", rows, "")


@pytest.mark.parametrize("grants", [["./data"], ["./data/people"], [".", "./data"]])
def test_a_grant_that_names_the_source_is_meant_and_gets_a_warning(world, grants):
    rows = world.file("data/people")
    declare(world, "./data", read=grants)
    world.call("cat", rows).assert_clean("text")
    assert "t can read the data source people" in world.reach("check").stderr


def test_the_starter_denies_the_kin_of_dot_env_but_not_their_templates(world):
    del world.env["REACH_MANIFEST"]
    assert world.reach("init").returncode == 0
    manifest = world.cwd / "reach_manifest.yaml"
    manifest.write_text(re.sub(r"(?m)^( +)# (?!A )", r"\1", manifest.read_text()))
    closed = [".env", ".env.local", "a/.env.prod", ".envrc", ".env.example.bak", ".env.dist/.env"]
    closed = [world.file(f"cwd/{name}", "secret") for name in closed]
    honest = [".env.example", "a/.env.local.sample", ".env.template", "env.c"]
    honest = [world.file(f"cwd/{name}", "x") for name in honest]
    for tool in ["read_only", "build"]:
        why = [world.reach("why", tool, "read", path).returncode for path in closed + honest]
        assert why == [1] * len(closed) + [0] * len(honest)
    call = world.call("cat", *closed, *honest, tool="read_only")
    assert (call.out, call.events()) == ("xxxx", [("read", str(path)) for path in closed])


@pytest.mark.portable
@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "deny", [["!**/a"], ["./a", "!./a/b"], ["**/a*", "!./ab"], ["**/a*", "!**/ab/c"]]
)
def test_an_exception_that_could_not_hold_is_an_error(world, deny):
    world.tool(deny=deny)
    world.call("true").assert_refused("manifest_invalid", 125, deny[-1], "exception")
