"""make install, uninstall and deb; the manual pages, the completion and the editors' schema."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from conftest import CHECKOUT

pytestmark = [pytest.mark.portable, pytest.mark.heavy]
SCHEMA = json.loads((CHECKOUT / "manifests/reach_manifest.schema.json").read_text())
COMPLETE = """
. /usr/share/bash-completion/bash_completion && . "$1/share/bash-completion/completions/reach"
compopt() { :; }
COMP_LINE=$2 COMP_POINT=${#2} && read -ra COMP_WORDS <<<"$2"
[[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_reach; printf '%s\\n' "${COMPREPLY[@]}"
"""


def output_of(*argv, **options):
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def make(*words, checkout=CHECKOUT):
    output_of("make", "-C", checkout, *words, env={"PATH": os.environ["PATH"]})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("Ann's programs")
    make("install", f"PREFIX={prefix}")
    return prefix


def assert_does_its_job(world, prefix):
    world.programs = prefix / "bin"
    world.manifest.unlink()
    assert world.reach("init").returncode == 0
    world.file("cwd/notes")
    world.call("ls", tool="read_only").assert_clean("notes")
    call = world.call("touch", "new", tool="read_only")
    call.assert_violation("write", world.cwd / "new")
    assert call["reach_id"] in world.reach("audit", "report", "--format", "html").stdout
    assert world.reach("audit", "verify").returncode == 0


def test_installed_from_a_clone_it_works_with_the_checkout_gone(world):
    clone = world.root / "clone"
    for name in output_of("git", "-C", CHECKOUT, "ls-files").splitlines():
        world.folder(Path("origin", name).parent)
        shutil.copy(CHECKOUT / name, world.root / "origin" / name)
    git = ["git", "-C", world.root / "origin", "-c", "user.name=t", "-c", "user.email=t@localhost"]
    for words in ["init", "-q"], ["add", "."], ["commit", "-qm", "all"]:
        output_of(*git, *words)
    output_of("git", "clone", "-q", f"file://{world.root}/origin", clone)
    make("-j2", "install", "CC=clang", "CFLAGS=-O1", f"PREFIX={world.root}/usr", checkout=clone)
    shutil.rmtree(clone)
    assert_does_its_job(world, world.root / "usr")


def test_the_package_holds_the_same_and_works(world, installed):
    make("deb")
    version = world.reach("--version").stdout.split()[1]
    [package] = (CHECKOUT / "build").glob(f"reach_{version}_*.deb")
    assert "libseccomp2" in output_of("dpkg-deb", "--field", package, "Depends")
    tree = world.root / "tree"
    output_of("dpkg-deb", "--extract", package, tree)
    assert {name.removesuffix(".gz") for name in files_in(tree / "usr")} == files_in(installed)
    assert '="/usr/bin/reach" serve' in (tree / "usr/lib/systemd/system/reach.service").read_text()
    assert_does_its_job(world, tree / "usr")


def test_uninstall_takes_all_of_its_own_and_nothing_else(world):
    places = [f"DESTDIR={world.root}/a b", "PREFIX=/opt/reach"]
    world.file("a b/opt/reach/bin/other")
    make("install", *places)
    assert output_of(world.root / "a b/opt/reach/bin/reach-exec", "--version").startswith("reach-")
    make("uninstall", *places)
    assert files_in(world.root / "a b") == {"opt/reach/bin/other"}
    assert not (world.root / "a b/opt/reach/share/doc/reach").exists()


@pytest.mark.parametrize("place", ["PREFIX=~/.local", "PREFIX=usr", "PREFIX=/a%b", "DESTDIR=~/a"])
def test_a_place_that_would_go_wrong_is_refused(world, place):
    done = world.run(["make", "-C", CHECKOUT, "install", f"DESTDIR={world.cwd}", place])
    assert done.returncode == 2 and "full path" in done.stderr and os.listdir(world.cwd) == []


def test_each_link_of_the_installed_docs_leads_somewhere(installed):
    links = [
        (page, link)
        for page in installed.glob("share/doc/reach/**/*.md")
        for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert len(links) > 50
    assert [(page, link) for page, link in links if not (page.parent / link).exists()] == []


def manual(installed, name):
    settings = {"MANPATH": f"{installed}/share/man", "MANWIDTH": "2000", "LC_ALL": "C.UTF-8"}
    done = subprocess.run(["man", "--warnings", name], env=settings, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def keys_in(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", {})
        for part in schema.values():
            yield from keys_in(part)


def test_the_manual_pages_name_every_command_option_and_key(world, installed):
    def options(*command):
        usage = output_of(*command, "--help")
        found = re.findall(r"^  (--\S+(?: [A-Z]\S*)?)\s", usage, re.M)
        assert len(found) == len(re.findall(r"^\s*--\w", usage, re.M)), usage
        return found

    def assert_names(text, wanted):
        assert [option for option in wanted if f"{option}:" not in text] == []
        return len(wanted)

    page = manual(installed, "reach-exec")
    assert assert_names(page, options(installed / "bin/reach-exec")) >= 20
    names = re.findall(r"^  (\w+(?: [a-z]+)?)  ", world.reach("--help").stdout, re.M)
    parts = re.split(r"^   reach (.*)$", manual(installed, "reach"), flags=re.M)
    assert parts[1::2] == names and len(names) > 30
    counts = [
        assert_names(part, options(installed / "bin/reach", *name.split()))
        for name, part in zip(names, parts[2::2], strict=True)
    ]
    assert sum(counts) > 100
    assert (
        {"sandbox", "deny"}
        < set(keys_in(SCHEMA))
        <= set(re.findall(r"\w+", manual(installed, "reach_manifest")))
    )


@pytest.mark.parametrize(
    "typed, offered",
    [
        ("reach a", "approvals audit"),
        ("reach audit s", "show stats"),
        ("reach audit list --s", "--since --status --session"),
        ("reach audit list --since ", ""),
        ("reach explain ", "t 查询"),
        ("reach explain --manifest other.yaml ", "other"),
        ("reach-exec --tool=查", "查询"),
        ("reach-exec --to", "--tool --token"),
        ("reach-exec --tool 查", "查询"),
        ("reach-exec --manifest other.yaml --tool ", "other"),
        ("reach-exec --json --manifest ot", "other.yaml"),
        ("reach-exec --enforcer l", "landlock"),
        ("reach-exec --tool t -- reach-e", "reach-exec"),
        ("reach nonsense ", ""),
    ],
)
def test_completion(world, installed, typed, offered):
    world.tool(others=[{"name": "查询", "description": "$(touch planted)"}])
    world.file("cwd/other.yaml", "reach: {tools: [{name: other}]}")
    world.env["PATH"] += f":{installed}/bin"
    done = world.run(["bash", "-c", COMPLETE, "bash", installed, typed])
    assert (done.stdout.split(), done.stderr) == (offered.split(), "")
    assert os.listdir(world.cwd) == ["other.yaml"] and not world.state.exists()


def test_the_editors_schema_is_the_key_table(world):
    assert json.loads(world.reach("schema").stdout) == SCHEMA, "run `make format`"
    jsonschema.Draft7Validator.check_schema(SCHEMA)


@pytest.mark.parametrize(
    "name",
    [
        "manifests/reach_manifest.yaml",
        "tests/fuzz/seeds/manifest/rules",
        "tests/selection/catalogue.yaml",
    ],
)
def test_the_schema_takes_what_reach_takes(world, name):
    assert world.reach("diff", CHECKOUT / name, CHECKOUT / name).returncode == 0
    jsonschema.validate(yaml.safe_load((CHECKOUT / name).read_text()), SCHEMA)


@pytest.mark.parametrize(
    "keys",
    [
        "sandbox: {raed: [.]}",
        "read: [.]",
        "permission_level: root",
        "sandbox: {limits: {timeout: 30}}",
        "args: {tables: [a]}",
        "mask: {phone: half}",
        "secrets: {KEY: hunter2}",
        "command: {a: b}",
    ],
)
def test_the_schema_refuses_what_reach_refuses(world, keys):
    world.file(world.manifest, f"reach: {{tools: [{{name: t, {keys}}}]}}")
    assert world.reach("check").returncode == 1
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(world.manifest.read_text()), SCHEMA)
