"""Grants as people write them, the `deny` promise, private folders and recorded accesses."""

import json
import os
import shutil

import pytest

from hosts import IN_GUEST
from world import Call, snapshot

pytestmark = pytest.mark.hosts()


@pytest.mark.parametrize("name", ["with space", 'it\'s "quoted"', "订单 数据", "a#b: [c]"])
def test_odd_names_in_a_grant_and_a_deny(world, name):
    public, secret = world.file(f"{name}/{name}.txt"), world.file(f"{name}/{name}/secret")
    world.tool(read=[f"./{name}"], deny=[f"./{name}/{name}"])
    world.call("cat", public, secret).assert_violation("read", secret, "text")


def test_a_grant_and_a_deny_may_be_symlinks(world):
    public, secret = world.file("real/public"), world.file("real/hr/secret")
    world.tool(read=[world.link("grant", "real")], deny=[world.link("denied", secret.parent)])
    call = world.call("cat", world.root / "grant/public", public, secret)
    call.assert_violation("read", secret, "text\ntext")
    assert call["rule"] == world.rule_of("/denied")


def test_a_missing_read_grant_is_a_warning_and_holds_once_it_appears(world):
    other, later = world.file("other"), world.root / "later"
    world.tool(read=[later])
    check = world.reach("check")
    assert check.returncode == 0 and "warning" in check.stderr and str(later) in check.stderr
    world.call("cat", other).assert_violation("read", other)

    tool = world.start(world.launcher("sh", "-c", f"echo; read x; cat {later}/file"))
    tool.stdout.readline()
    world.file(later / "file")
    assert tool.communicate(b"\n")[0] == b"text\n"


def test_a_granted_file_may_be_replaced_during_the_call(world):
    granted = world.file("data/settings", "old")
    world.tool(read=[granted])
    tool = world.start(world.launcher("sh", "-c", f"echo; read x; cat {granted}"))
    tool.stdout.readline()
    world.file("data/next", "new").rename(granted)
    assert (tool.communicate(b"\n")[0], tool.returncode) == (b"new", 0)


def test_a_missing_write_grant_is_an_error(world):
    world.tool(write=["./missing"])
    world.call("true").assert_refused("manifest_invalid", 125, world.root / "missing")
    assert world.reach("check").returncode == 1


def test_a_missing_deny_holds_and_leaves_no_placeholder(world):
    world.tool(write=[world.cwd], deny=[world.cwd / "keys"])
    world.sh("mkdir d; mv d keys; ls").assert_violation("write", world.cwd / "keys", "d")
    assert os.listdir(world.cwd) == ["d"]


def test_a_planted_symlink_does_not_move_a_grant(world):
    secret = world.file("outside/secret")
    world.tool(write=[world.cwd], read=[world.folder("cwd/settings")])
    world.sh('rmdir settings && ln -s "$1" settings', secret.parent).assert_clean()
    world.call("cat", secret).assert_refused("manifest_invalid", 125, "symlink")


@pytest.mark.parametrize("deny", ["./cwd/a/hr", "**/hr", "./cwd/**/hr", "**/a/hr", "./cwd/*/hr"])
@pytest.mark.parametrize(
    "script",
    [
        "cat a/hr/pay",
        "ln a/hr/pay p; cat p",
        "ln -s a/hr/pay p; cat p",
        "mv a/hr/pay p; cat p",
        "mv a/hr h; cat h/pay",
        "mkdir x; mv a x/b; cat x/b/hr/pay",
        'mv a "$TMPDIR"; cat "$TMPDIR/a/hr/pay"',
        "mv a ../second/b; cat ../second/b/hr/pay",
    ],
)
def test_a_denied_file_cannot_be_brought_into_view(world, deny, script):
    world.file("cwd/a/hr/pay", "salary")
    world.tool(write=[world.cwd, world.folder("second")], deny=[deny])
    call = world.sh(script)
    assert (call.out, call["status"]) == ("", "violation"), call
    kept = list(world.root.rglob("hr/pay"))
    assert [(path.read_text(), path.stat().st_nlink) for path in kept] == [("salary", 1)]

    shutil.rmtree(world.cwd)
    shutil.rmtree(world.root / "second")
    world.file("cwd/a/hr/pay", "salary")
    world.folder("second")
    assert world.control("sh", "-c", script) == "salary"


def test_work_goes_on_beside_a_deny(world):
    world.file("cwd/app/.env")
    world.link("cwd/.env", world.file("cwd/plain"))
    world.tool(write=[world.cwd], deny=["**/.env", "**/*.pem"])
    script = """umask 027; mkdir -p d/e && echo a >d/e/f && mv d x && ln x/e/f g && mv app web &&
        mkfifo p && { echo b >p & cat p g; } && stat -c %a g && rm -r x g p && ls -A web &&
        echo c >"$TMPDIR/.env" && cat "$TMPDIR/.env" """
    world.sh(script).assert_clean("b\na\n640\n.env\nc")
    world.call("cat", ".env").assert_violation("read", world.cwd / "plain")
    world.call("touch", "web/key.pem").assert_violation("write", world.cwd / "web/key.pem")


@pytest.mark.parametrize("deny", ["./bin/private", "**/private"])
def test_programs_run_beside_a_deny(world, deny):
    allowed, denied = (
        world.file(f"bin/{name}", "#!/bin/sh\necho ran", 0o755) for name in ["tool", "private"]
    )
    world.tool(exec=[allowed.parent], deny=[deny])
    world.sh('"$1"; echo x >/dev/null; cat /dev/stdin', allowed).assert_clean("ran")
    world.call("env", denied).assert_violation("exec", denied, "")
    world.call("sh", denied).assert_violation("read", denied, "")
    world.call(denied).assert_refused("exec_failed", 126, "sandbox.deny")


def test_a_deny_beats_the_baseline(world):
    world.tool(deny=["/usr/bin/id", "/etc/passwd"])
    call = world.sh("id -u; cat /etc/passwd; echo done")
    assert (call.out, call.events()) == ("done", [("exec", "/usr/bin/id"), ("read", "/etc/passwd")])


@pytest.mark.heavy
@pytest.mark.hosts("user")
def test_a_pattern_holds_over_a_large_tree_that_is_never_walked(world):
    folders = [world.folder(f"tree/{n}") for n in range(10 if IN_GUEST else 100)]
    for folder in folders:
        for n in range(1000):
            os.mknod(folder / str(n))
    secret = world.file("tree/7/.env")
    for folder in folders:
        os.utime(folder, (1, 2))  # a listing would move the access time
    world.tool(read=["./tree"], deny=["**/.env"])
    world.call("cat", secret).assert_violation("read", secret)
    assert {folder.stat().st_atime for folder in folders} == {1}


@pytest.mark.parametrize(
    "script",
    [
        "echo x >>../reach_manifest.yaml",
        "rm ../reach_manifest.yaml",
        "echo x >new; mv new ../reach_manifest.yaml",
        "echo x >>../bin/other.sh",
        "chmod 600 ../bin/other.sh",
        "mv ../bin ../old",
        "rm ../current",
        "echo x >../bin/unbuilt",
        "echo x >.git/hooks/pre-commit",
        "mv .git g",
        "cat ../state/audit/*",
        "cat ../state/audit/00000001.jsonl",
        ": >../state/audit/00000001.jsonl",
        "mv ../state ../old",
    ],
)
def test_reach_and_its_tools_stay_protected_under_a_grant(world, script):
    hooks, scripts = world.folder("cwd/.git/hooks"), world.file("bin/other.sh").parent
    world.link("current", "bin")
    others = [
        {"name": "a", "command": ["sh", "./current/other.sh"]},
        {"name": "b", "command": ["./bin/unbuilt"]},
    ]
    world.tool(write=["."], read_only=[hooks], others=others)
    world.sh(
        "echo x >.git/index; cat ../reach_manifest.yaml ../bin/other.sh >/dev/null"
    ).assert_clean()
    before = snapshot(hooks), snapshot(scripts), world.manifest.read_bytes()

    call = world.sh(script)

    assert (call["status"], call.out) == ("violation", ""), call
    assert (snapshot(hooks), snapshot(scripts), world.manifest.read_bytes()) == before
    assert [record["type"] for record in world.records()].count("start") == 2


@pytest.mark.parametrize("script", ["ln -s made .git", "mv made .git"])
def test_a_read_only_path_cannot_be_made_by_way_of_its_parent(world, script):
    world.file("cwd/made/hooks/pre-commit")
    world.tool(write=[world.cwd], read_only=["./cwd/.git/hooks"])
    world.sh(script).assert_violation("write", world.cwd / ".git")


def test_without_system_programs_only_its_own_run(world):
    script = world.file("tool", "#!/bin/sh\necho own; /usr/bin/id", 0o755)
    world.tool(system_programs=False)
    call = world.call(script)
    call.assert_violation("exec", "/usr/bin/id", "own")
    assert "system_programs" in call["violations"][0]["hint"]


def test_scratch_is_private_and_gone_afterwards(world):
    script = 'test "$HOME" = "$TMPDIR" && ls -A ~ && mkdir -p ~/a/b && chmod 0 ~/a/b ~/a && echo ~'
    first, second = world.sh(script), world.sh(script)
    first.assert_clean()
    second.assert_clean()
    assert "\n" not in second.out and not os.path.exists(first.out)
    assert os.listdir(world.root / "tmp") == []


def test_programs_in_scratch_run_only_on_request(world):
    script = "cp /bin/echo ~/e && ~/e ran"
    call = world.sh(script)
    assert (
        call["violations"][0]["operation"] == "exec" and "$SCRATCH" in call["violations"][0]["hint"]
    )
    world.tool(exec=["$SCRATCH"])
    world.sh(script).assert_clean("ran")


def test_private_tmp(world):
    name = f"/tmp/{world.root.name}-file"
    script = f'n={name}; echo a >$n && test -f $n && mkdir $n.d && mv $n $n.d && cat $n.d/* "$1"'
    granted, hidden = world.file("granted/file", "b"), world.file("hidden")
    call = world.sh(script, granted)
    call.assert_violation("write", name)
    assert "private_tmp" in call["violations"][0]["hint"]

    world.tool(private_tmp=True, read=[granted.parent])
    world.sh(script, granted).assert_clean("a\nb")
    assert not os.path.exists(name + ".d")
    world.sh('echo x >"$1"', granted).assert_violation("write", granted)
    before = snapshot(granted.parent), hidden.read_text()
    assert (
        world.sh(
            'cat "$1" ../hidden; mv "$2" /tmp/m; echo x >/tmp/m/granted/file', hidden, world.root
        ).out
        == ""
    )
    assert (snapshot(granted.parent), hidden.read_text()) == before


def test_a_removed_working_directory_leads_to_nothing_that_private_tmp_covers(world):
    secret, gone = world.file("secret", "hidden"), world.folder("gone")
    world.tool(private_tmp=True)
    launcher = world.launcher("sh", "-c", "cat ../secret; echo x >../secret", flags=["--json"])
    removing = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *launcher]
    call = Call(world.run(removing, cwd=gone))
    assert (call.out, secret.read_text()) == ("", "hidden")
    assert {("read", str(secret)), ("write", str(secret))} <= set(call.events())


def test_shared_memory_is_private(world):
    name = f"/dev/shm/{world.root.name}"
    world.sh(f"echo a >{name}; cat {name}").assert_clean("a")
    assert not os.path.exists(name)


@pytest.mark.hosts("root")
def test_settings_may_be_symlinks_out_of_etc(world):
    settings = world.folder("etc/ssl/certs").parents[1]
    shutil.copy("/etc/ld.so.cache", settings)
    (settings / "services").symlink_to(world.file("run/services", "a\n"))
    (settings / "ssl/certs/ca-certificates.crt").symlink_to(world.file("run/bundle", "b\n"))
    secret = world.file("run/secret")
    world.options += ["--bind", f"{settings}:/etc"]
    call = world.call("cat", "/etc/services", "/etc/ssl/certs/ca-certificates.crt", secret)
    call.assert_violation("read", secret, "a\nb")


def test_sensitive_and_watched_accesses_are_recorded(world):
    orders, pay, plain = (world.file(f"data/{name}") for name in ["orders", "hr/pay", "plain"])
    source = {"source": "orders", "paths": [orders], "sensitive": True}
    world.tool(data=[source], read=["./data"], audit={"watch": ["**/hr/**"]})
    call = world.call("cat", orders, plain, pay, orders)
    call.assert_clean()
    assert call.events("accesses") == [("read", str(orders)), ("read", str(pay))]
    assert [event["count"] for event in call["accesses"]] == [2, 1]
    assert world.records()[-1]["accesses"] == call["accesses"]


@pytest.mark.hosts("root")
def test_root_is_told_of_folders_that_only_a_capability_would_open(world):
    secret = world.file("theirs/secret")
    os.chown(secret.parent, 12345, 12345)
    secret.parent.chmod(0o700)
    world.call("cat", secret).assert_violation("read", secret)
    world.tool(read=[secret.parent])
    call = world.call("cat", secret)
    call.assert_violation("read", secret)
    assert "no capabilities" in call["violations"][0]["hint"]


@pytest.mark.hosts("user")
def test_why_agrees_with_the_sandbox(world):
    files = [
        world.file(name) for name in ["r/f", "r/.env", "w/f", "w/fixed/f", "w/hr/f", "r-old/f"]
    ]
    world.tool(read=["./r"], write=["./w"], deny=["**/.env", "./w/hr"], read_only=["./w/fixed"])
    for path in [*files, world.manifest]:
        for operation, script in [("read", ': <"$1"'), ("write", ': >>"$1"')]:
            call, why = world.sh(script, path), world.reach("why", "t", operation, path, "--json")
            answer = json.loads(why.stdout)
            assert (answer["allowed"], why.returncode) == (
                (True, 0) if call.exit == 0 else (False, 1)
            )
            told = [(violation["rule"], violation["hint"]) for violation in call["violations"]]
            assert told == ([] if answer["allowed"] else [(answer["rule"], answer["hint"])])
    assert world.rule_of("./r") in world.reach("why", "t", "read", files[0]).stdout
    assert world.rule_of(".env") in world.reach("why", "t", "read", files[1]).stdout


def test_a_pattern_holds_through_a_linked_folder(world):
    secret = world.file("cwd/dotfiles/credentials")
    world.link("cwd/.cloud", "dotfiles")
    world.tool(read=[world.cwd], deny=["**/.cloud/credentials"])
    world.call("cat", ".cloud/credentials").assert_violation("read", secret, "")
    assert world.reach("why", "t", "read", ".cloud/credentials").returncode == 1


@pytest.mark.parametrize("key", ["deny", "read_only"])
@pytest.mark.parametrize(
    "script, name",
    [
        ("rm .git/hooks/old", "old"),
        ("mv .git/hooks/old out", "old"),
        ("mv mine .git/hooks/new", "new"),
        ("ln mine .git/hooks/new", "new"),
        ("ln -s mine .git/hooks/new", "new"),
        ("mkdir .git/hooks/new", "new"),
        ("mkfifo .git/hooks/new", "new"),
        ("perl -e 'truncate q(.git/hooks/old), 0'", "old"),
    ],
)
def test_nothing_changes_through_a_linked_folder_that_a_pattern_names(world, key, script, name):
    hooks = world.file("cwd/store/hooks/old").parent
    world.file("cwd/mine")
    world.link("cwd/.git", "store")
    world.tool(write=[world.cwd], **{key: ["**/.git/hooks"]})
    before = snapshot(hooks)
    call = world.sh(f"{script}; mkdir .git/other && rmdir .git/other && echo done")
    assert (call.out, snapshot(hooks)) == ("done", before)
    assert call.events()[0] == ("write", str(hooks / name))
    assert call["rule"] == world.rule_of("**/.git/hooks")


def test_its_own_terminal_where_the_broker_serves_every_open(world):
    script = """if 1:
        import os, pty
        child, master = pty.fork()
        if child:
            print(os.read(master, 2).decode())
        else:
            os.write(os.open("/dev/tty", os.O_WRONLY), b"ok"); input()"""
    world.tool(exec=[world.cwd], deny=["**/.env"])
    world.python(script).assert_clean("ok")


def test_a_new_program_beside_a_deny_runs_or_says_why_not(world):
    script = 'cp /bin/echo "$1" && "$1" ran'
    secret, build = world.file("cwd/keys/key"), world.folder("cwd/build")
    world.tool(write=[world.cwd], exec=[world.cwd], deny=[secret])
    world.sh(script, "./first").assert_clean("ran")
    world.call("cat", secret).assert_violation("read", secret, "")

    world.tool(write=[world.cwd], exec=[world.cwd], deny=[secret.parent])
    world.sh(script, build / "second").assert_clean("ran")
    call = world.sh(script, "./third")
    if world.enforcer == "ebpf":
        call.assert_clean("ran")
        return
    call.assert_violation("exec", world.cwd / "third")
    assert "when the call began" in call["violations"][0]["hint"]
