"""What a program gets by naming it in its own bytes, and that a pinned one is what runs."""

import contextlib
import hashlib
import mmap
import os
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.hosts()

SECRET = "swordfish"


def follow_hint(world, *command):
    hint = world.call(*command)["violations"][0]["hint"]
    world.tool(exec=hint.split("`exec: [")[1].split("]`")[0].split(", "))
    return world.call(*command)


@pytest.mark.hosts("user")
def test_one_exec_line_from_the_hint_runs_a_virtual_environment(world):
    base = world.folder("home/.pyenv/versions/3/bin")
    world.own(shutil.copy(os.path.realpath("/usr/bin/python3"), base / "python3"))
    subprocess.run(
        [base / "python3", "-m", "venv", "--without-pip", world.root / "venv"], check=True
    )
    (next((world.root / "venv/lib").glob("*/site-packages")) / "extra.py").write_text("print('ok')")
    follow_hint(world, world.root / "venv/bin/python", "-c", "import extra").assert_clean("ok")


@pytest.mark.hosts("user")
def test_one_exec_line_from_the_hint_runs_a_version_manager(world):
    versions = world.folder("home/.nvm/versions/node/v1")
    world.file(versions / "lib/main", "echo ok")
    world.file(versions / "bin/node", f"#!/bin/sh\n. {versions}/lib/main", 0o755)
    world.env["PATH"] = f"{versions}/bin:/usr/bin"
    follow_hint(world, "node").assert_clean("ok")


def test_a_program_cannot_grant_itself_a_file_as_its_interpreter(world):
    secret = world.file("outside/secret", mode=0o755)
    hostile = world.file("bin/hostile", f"#!/usr/bin/env -S --ignore-environment {secret}\n", 0o755)
    assert world.call(hostile).events() == [("exec", str(secret))]


@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "line",
    [
        "{work}/env {private}",
        "{work}/python3",
        "{private}",
        "/usr/bin/env -S -u {private} cat {private}",
        "/usr/bin/env -S BASH_ENV={work}/show deploy",
        "/usr/bin/env {private}",
        "{work}/inner",
    ],
)
def test_a_first_line_opens_no_private_file(world, line):
    work = world.folder("work")
    private = world.file("private/deploy", f"#!/bin/bash\necho {SECRET}\n", 0o755)
    shutil.copy("/bin/cat", work / "env")
    world.link("work/python3", private)
    world.file("work/show", f"cat {private}")
    world.file("work/inner", f"#!{private}\n", 0o755)
    script = world.file("work/script", f"#!{line.format(work=work, private=private)}\n", 0o755)
    world.env["PATH"] += f":{private.parent}"
    assert SECRET in world.control(script)
    world.tool(exec=[work])
    call = world.call(script)
    assert SECRET not in call.out and str(private) in call["message"], call
    world.tool(exec=[work, private])
    assert SECRET in world.call(script).out


@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "line", ["{shell}", "/usr/bin/env dash", "/usr/bin/env -S -u A B=c dash -e"]
)
def test_a_runtime_outside_the_system_still_starts_a_script(world, line):
    shell = Path(shutil.copy("/bin/dash", world.folder("runtime/bin")))
    script = world.file("tool", f"#!{line.format(shell=shell)}\necho ran", 0o755)
    world.env["PATH"] = f"{shell.parent}:/usr/bin"
    world.tool(system_programs=False)
    world.call(script).assert_clean("ran")


@pytest.mark.hosts("user")
def test_a_planted_symlink_runs_no_private_program(world):
    private = world.file("private/deploy", f"#!/bin/sh\necho {SECRET}\n", 0o755)
    world.tool(write=[world.cwd])
    world.sh('ln -s "$1" build && ln -s /bin/echo say', private).assert_clean()
    world.call("./build").assert_refused("exec_failed", 126, "planted", private)
    world.call("./say", "ran").assert_clean("ran")
    world.call(private).assert_clean(SECRET)


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """A library, and a maker of programs that ask for it by a name and a search path."""
    folder = tmp_path_factory.mktemp("linked")
    (folder / "f.c").write_text("int f(void) { return 0; }")
    (folder / "m.c").write_text('int f(void), puts(); int main(void) { puts("ran"); return f(); }')
    needed, search = "N" * 100, "S" * 100
    options = ["-shared", f"-Wl,-soname,{needed}", "-o", "f.so", "f.c"]
    subprocess.run(["gcc", *options], cwd=folder, check=True)
    subprocess.run(
        ["gcc", "-o", "m", "m.c", "f.so", f"-Wl,-rpath,{search}"], cwd=folder, check=True
    )

    def program(*texts):
        content = (folder / "m").read_bytes()
        for place, text in zip([needed, search], texts):
            content = content.replace(place.encode(), text.encode().ljust(len(place), b"\0"))
        return content

    return (folder / "f.so").read_bytes(), program


@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "program, needed, search, library, is_own",
    [
        ("app/m", "libf.so", "$ORIGIN", "app/libf.so", True),
        ("app/m", "libf.so.1", "${ORIGIN}/deps/x", "app/deps/x/libf.so.1", True),
        ("app/bin/m", "libf.so", "$ORIGIN/../lib", "app/lib/libf.so", True),
        ("app/bin/m", "libf.so", "ROOT/app/lib64", "app/lib64/libf.so", True),
        ("app/m", "$ORIGIN/lib/libf.so", "/", "app/lib/libf.so", True),
        ("m", "libf.so", "$ORIGIN/lib", "lib/libf.so", True),
        ("m", "libf.so", "$ORIGIN/private", "private/libf.so", False),
        ("app/m", "libf.so", "$ORIGIN/../private", "private/libf.so", False),
        ("app/m", "libf.so", "ROOT/private", "private/libf.so", False),
        ("app/m", "ROOT/private/libf.so", "/", "private/libf.so", False),
        ("app/m", "link.so", "$ORIGIN", "private/libf.so", False),
        ("app/m", "deploy", "$ORIGIN", "app/deploy", False),
    ],
)
def test_a_program_gets_only_libraries_of_its_own(
    world, linked, program, needed, search, library, is_own
):
    library = world.file(library, linked[0])
    texts = [text.replace("ROOT", str(world.root)) for text in [needed, search]]
    program = world.file(program, linked[1](*texts), 0o755)
    world.link(program.parent / "link.so", library)
    if not is_own:
        world.call(program).assert_violation("read", library, "")
        world.tool(read=[library])
    world.call(program).assert_clean("ran")


@pytest.mark.hosts("user")
def test_the_manifest_may_say_where_the_libraries_are(world, linked):
    library = world.file("vendor/libf.so", linked[0])
    world.tool(env={"LD_LIBRARY_PATH": library.parent})
    world.call(world.file("app/m", linked[1]("libf.so", "/"), 0o755)).assert_clean("ran")


def pin(world, program, *command, **sandbox):
    keys = {"sha256": hashlib.sha256(program.read_bytes()).hexdigest()}
    world.tool({**keys, "command": [program, *command]}, **sandbox)


@contextlib.contextmanager
def mapped(path):
    """A shared mapping that has been written to, so that no later write moves the file's times."""
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
        view[:] = view[:]
        yield view


def test_a_write_through_a_mapping_does_not_change_what_runs(world):
    program = world.file("tool", Path("/bin/dash").read_bytes(), 0o755)
    pin(world, program, "-c", "echo; read x; nosuch 2>&1; exit 0")
    with mapped(program) as view:
        tool = world.start(world.launcher())
        assert tool.stdout.readline() == b"\n"
        view[:] = view[:].replace(b"not found", b"TAMPERED!")
        assert b"not found" in tool.communicate(b"\n")[0]
        world.call().assert_refused("command_mismatch", 126, "SHA-256")


def test_a_pinned_program_runs_from_its_own_file(world):
    program = world.file("tool", Path("/bin/readlink").read_bytes(), 0o755)
    pin(world, program, "/proc/self/exe")
    world.call().assert_clean(str(program))
    pin(world, Path("/usr/bin/readlink"), "/proc/self/exe")
    world.call().assert_clean("/usr/bin/readlink")


def test_a_symlink_in_place_of_a_pinned_script_leads_nowhere(world):
    script = world.file("cwd/tool", '#!/bin/sh\necho; read x; tail -n 1 "$0"\n# first', 0o755)
    pin(world, script, read=[world.cwd])
    tool = world.start(world.launcher())
    tool.stdout.readline()
    script.unlink()
    world.link(script, world.file("cwd/other", "# second"))
    # The broker hands over the pinned copy. The kernel can only refuse the other file.
    assert tool.communicate(b"\n")[0] == (b"" if world.enforcer == "ebpf" else b"# first")
