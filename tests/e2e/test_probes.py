"""No refusal that could change a tool's answer passes for a probe."""

import os

import pytest

from world import PYTHON

pytestmark = pytest.mark.hosts()


def test_the_working_folder_is_listed_truly_and_nothing_in_it_is_read(world):
    log, inner = world.file("cwd/a.log"), world.file("cwd/inner/b.log")
    world.python("import glob; print(*glob.glob('*.log'))").assert_clean("a.log")
    world.sh("echo *.log").assert_clean("a.log")
    world.sh("cat *.log").assert_violation("read", log, "")
    world.sh("echo inner/*").assert_violation("read", inner.parent, "inner/*")
    world.sh("echo ../*").assert_violation("read", world.root, "../*")


def test_python_is_quiet_until_it_needs_a_module_beside_its_script(world):
    script = world.file(
        "tools/run",
        f"#!{PYTHON}\nimport json, sys\ntry: __import__(sys.argv[1])\nexcept Exception: pass",
        0o755,
    )
    module = world.file("tools/settings.py", "print('set')")
    world.call(script, "missing").assert_clean("")
    world.call(script, "settings").assert_violation("read", module, "")
    world.control(PYTHON, "-m", "py_compile", module)
    world.tool(read=[module])
    world.call(script, "settings").assert_clean("set")


def test_the_names_in_a_guarded_working_folder_stay_hidden(world):
    world.file("cwd/a.log")
    sensitive = {"source": "s", "paths": [world.cwd], "sensitive": True}
    for rules in {"deny": [world.cwd]}, {"data": [sensitive], "keys": {"source": None}}:
        world.tool(**rules)
        world.sh("echo *").assert_violation("read", world.cwd, "*")


def test_a_private_tmp_covers_the_working_folder(world):
    world.file("cwd/a.log")
    world.tool(private_tmp=True)
    world.sh("test ! -e a.log && echo *").assert_clean("*")


@pytest.mark.parametrize("name", [".gitconfig", ".curlrc", ".inputrc", "package.json"])
def test_a_file_that_a_runtime_probes_is_a_violation_for_a_search(world, name):
    path = world.file(f"other/{name}")
    world.sh('grep -s text "$1"; true', path).assert_violation("read", path, "")


def test_node_probes_only_the_packages_above_it(world):
    world.file("package.json", "{}")
    other = world.file("other/package.json", "{}")
    script = world.file("tools/run.js", "try { require(process.argv[2]) } catch {}")
    world.tool(read=[script])
    world.call("node", script, "fs").assert_clean()
    world.call("node", script, other).assert_violation("read", other)


def test_a_cache_that_cannot_be_removed_is_a_violation(world):
    cached = world.file("library/__pycache__/a.pyc")
    world.tool(read=[world.root / "library"])
    script = "import shutil, sys; shutil.rmtree(sys.argv[1], ignore_errors=True)"
    assert ("write", str(cached)) in world.python(script, cached.parent).events()


def test_devices_are_not_reported_as_none(world):
    world.sh("echo /dev/nul*").assert_clean("/dev/null")
    call = world.python("import glob; print(glob.glob('/sys/class/net/*'))")
    call.assert_violation("read", "/sys/class/net")


@pytest.mark.hosts("root")
def test_a_search_that_a_mode_cuts_short_is_a_violation(world):
    theirs = world.file("data/theirs/a.log").parent
    os.chown(theirs, 12345, 12345)
    world.tool(read=[theirs.parent])
    world.sh('cd "$1" && echo */*', theirs.parent).assert_clean("theirs/a.log")
    theirs.chmod(0o700)
    call = world.sh('cd "$1" && echo */*', theirs.parent)
    call.assert_violation("read", theirs, "*/*")
    assert "no capabilities" in call["violations"][0]["hint"]


def test_a_script_does_not_go_on_outside_the_private_folder_that_it_entered(world):
    kept = world.file("work/kept")
    world.tool({"cwd": kept.parent}, write=[kept.parent], private_tmp=True)
    own = f"/tmp/{world.root.name}-own"
    script = "import os, sys; print(os.listxattr(sys.argv[1]), os.statvfs(sys.argv[1]).f_bsize > 0)"
    world.sh(f'cd /tmp && mkdir {own} && {PYTHON} -c "$1" {own}', script).assert_clean("[] True")
    call = world.sh(f"mkdir {own}; cd {own}; rm -f kept")
    if world.host.has_namespaces:
        call.assert_clean()
    else:
        call.assert_violation("syscall", "chdir")
    assert kept.exists()
