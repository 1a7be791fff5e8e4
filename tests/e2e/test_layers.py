"""The lint that holds the direction of includes and calls, on small trees of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.portable

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "layers.py"


def lint(folder, files, builds=True):
    for name, text in files.items():
        source = folder / "launcher" / name
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(text)
    for name in (name for name in files if builds and name.endswith(".c")):
        target = (folder / "build/objects/launcher" / name).with_suffix(".o")
        target.parent.mkdir(parents=True, exist_ok=True)
        command = ["cc", "-Ilauncher", "-c", f"launcher/{name}", "-o", target]
        subprocess.run(command, cwd=folder, check=True)
    return subprocess.run([sys.executable, SCRIPT], cwd=folder, capture_output=True, text=True)


def include(name):
    return f'#include "{name}"\n'


PARTS = {
    "call/context.h": "void first(void), second(void);\n",
    "call/first.c": include("call/context.h") + "void first(void) { second(); }\n",
    "call/second.c": include("call/context.h") + "void second(void) {}\n",
}


def test_a_tree_that_points_down_passes(tmp_path):
    files = {
        "cli/main.c": "#include <stdio.h>\n" + include("base/text.h") + include("call/context.h"),
        "base/text.c": include("base/text.h"),
        "base/text.h": "",
        "audit/query/a.h": include("audit/journal/b.h"),
        "audit/journal/b.h": include("base/text.h"),
    }
    result = lint(tmp_path, files | PARTS)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("name", ['"output/b.h"', "<output/b.h>", '"../output/b.h"'])
def test_an_include_that_points_up_is_named_with_its_remedy(tmp_path, name):
    files = {"audit/a.h": f"\n#include {name}\n", "output/b.h": "", "base/c.c": ""}
    result = lint(tmp_path, files)
    assert result.returncode == 1
    assert "audit/a.h:2 includes output/b.h, but output/ is above audit/; move" in result.stderr


def test_a_call_that_points_up_needs_no_include_to_be_found(tmp_path):
    result = lint(tmp_path, PARTS | {"base/a.c": "void first(void); void a(void) { first(); }"})
    assert result.returncode == 1
    assert "base/a.c uses first of call/first.c, but call/ is above base/" in result.stderr


def test_a_source_and_its_header_are_one_module(tmp_path):
    files = {"base/a.c": include("base/b.h"), "base/b.c": include("base/a.h")}
    result = lint(tmp_path, files | {"base/a.h": "", "base/b.h": ""})
    assert result.returncode == 1
    assert result.stderr.count("cycle base/a -> base/b -> base/a; move") == 1
    assert "base/b.c:1 includes base/a.h" in result.stderr


def test_a_shared_header_hides_no_cycle(tmp_path):
    back = include("call/context.h") + "void second(void) { first(); }\n"
    result = lint(tmp_path, PARTS | {"call/second.c": back})
    assert result.returncode == 1
    assert "cycle call/first -> call/second -> call/first" in result.stderr
    assert "call/second.c uses first of call/first.c" in result.stderr


@pytest.mark.parametrize(
    "user, used, cycle",
    [
        ("ci/elf", "ci/elf", "ci/elf/ -> ci/scan/ -> ci/elf/"),
        ("ci/elf/x", "ci/elf/y", "ci/elf/ -> ci/scan/ -> ci/elf/"),
        ("ci", "ci", "ci/ -> ci/scan/ -> ci/"),
    ],
)
def test_folders_may_form_no_cycle_even_where_their_files_do_not(tmp_path, user, used, cycle):
    files = {f"{user}/a.c": include("ci/scan/b.h"), "ci/scan/b.h": include(f"{used}/c.h")}
    result = lint(tmp_path, files | {f"{used}/c.h": ""})
    assert result.returncode == 1
    assert f"cycle {cycle}" in result.stderr


@pytest.mark.parametrize(
    "files, message",
    [
        ({}, "launcher holds no C files"),
        ({"misc/a.h": ""}, "misc/a.h is in no layer"),
        ({"base/a.c": ""}, "base/a.o is missing; run `make` first"),
    ],
)
def test_what_cannot_be_checked_fails(tmp_path, files, message):
    result = lint(tmp_path, files, builds=False)
    assert result.returncode == 1
    assert message in result.stderr
