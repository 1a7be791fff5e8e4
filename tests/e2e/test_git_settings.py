"""Git keeps what its user's settings keep, and a tool gets nothing else of them."""

import os
import pwd
from pathlib import Path

import pytest

from hosts import TOOLS_USER
from protocols import Sidecar

WOULD_CLEAN = ["git", "clean", "-nd"]
IGNORES = "[core]\nexcludesFile = "
PLACES = {
    "default": {"home/.config/git/ignore": "*.keep"},
    "named": {"home/.gitconfig": f'{IGNORES}"~/my list" ; mine', "home/my list": "*.keep"},
    "in_xdg_config": {"home/.config/git/config": IGNORES + "{root}/list", "list": "*.keep"},
    "moved": {"xdg/git/ignore": "*.keep", "home/.config/git/ignore": "*.junk"},
    "included": {
        "home/.gitconfig": "[include]\npath = more/config",
        "home/more/config": IGNORES + "~/list",
        "home/list": "*.keep",
        "home/.config/git/ignore": "*.junk",
    },
    "by_folder": {
        "home/.gitconfig": '[includeIf "gitdir:{root}/cwd/"]\npath = ~/a\n'
        '[includeIf "gitdir:~/"]\npath = ~/b',
        "home/a": IGNORES + "~/keep",
        "home/b": IGNORES + "~/junk",
        "home/keep": "*.keep",
        "home/junk": "*.junk",
    },
}


@pytest.fixture
def repository(world):
    world.control("git", "init", "-q", world.cwd)
    world.file("cwd/notes.keep")
    world.file("cwd/old.junk")
    world.tool(write=[world.cwd])
    return world.cwd


@pytest.mark.portable
@pytest.mark.parametrize("place", PLACES)
def test_git_ignores_what_it_would_without_reach(world, repository, place):
    for name, text in PLACES[place].items():
        world.file(name, text.format(root=world.root))
    if place == "moved":
        world.env["XDG_CONFIG_HOME"] = str(world.root / "xdg")
    assert world.control(*WOULD_CLEAN) == "Would remove old.junk"
    world.call(*WOULD_CLEAN).assert_clean("Would remove old.junk")


@pytest.mark.hosts()
def test_the_rest_of_the_configuration_stays_out(world, repository):
    world.file("home/.config/git/ignore", "*.keep")
    world.file("home/.git-credentials", "https://me:SECRET@example.com")
    config = """[user]\nemail = SECRET\n[http]\nextraHeader = SECRET\n[gc]\npruneExpire = never
        [filter "vault"]\nclean = seal --key SECRET\n[core]\nautocrlf = input # SECRET"""
    world.file("home/.gitconfig", config)
    script = """git add -A && git ls-files && git config gc.pruneExpire && git config core.autocrlf
        ! grep -r SECRET ~"""
    world.sh(script).assert_clean("old.junk\nnever\ninput")


@pytest.mark.hosts()
def test_a_tool_that_starts_in_scratch_finds_it_empty(world, repository):
    world.file("home/.config/git/ignore", "*.keep")
    world.tool({"cwd": "$SCRATCH"}, write=[repository])
    world.sh('ls -A; git -C "$1" clean -nd', repository).assert_clean("Would remove old.junk")


@pytest.mark.portable
def test_a_repository_finds_a_usual_list_and_needs_a_grant_for_another(world, repository):
    world.file("home/.gitignore_global", "*.keep")
    world.control("git", "config", "core.excludesFile", "~/.gitignore_global")
    world.call(*WOULD_CLEAN).assert_clean("Would remove old.junk")
    world.control("git", "config", "core.excludesFile", "~/my/list")
    world.call(*WOULD_CLEAN).assert_clean("Would remove notes.keep\nWould remove old.junk")
    listed = world.file("home/my/list", "*.keep")
    assert world.call("git", "clean", "-fd")["status"] == "violation"
    assert (repository / "notes.keep").exists()
    world.tool(write=[repository], read=[listed])
    world.call(*WOULD_CLEAN).assert_clean("Would remove old.junk")


@pytest.mark.portable
def test_settings_that_name_no_file_deny_nothing(world, repository):
    world.env["GIT_CONFIG_GLOBAL"] = "/dev/null"
    world.control("git", "config", "core.hooksPath", "/dev/null")
    world.tool(write=[repository], read_only=["**/.git/hooks"])
    world.sh("git add . >/dev/null && git ls-files '*.junk'").assert_clean("old.junk")


@pytest.mark.portable
def test_nothing_is_added_without_its_filter(world, repository):
    world.file("home/.gitconfig", '[filter "vault"]\nclean = rev')
    world.file("home/.config/git/attributes", "*.keep filter=vault")
    call = world.sh("git add old.junk; git add notes.keep; git ls-files")
    call.assert_clean("old.junk")
    assert "vault" in call["stderr"]


@pytest.mark.hosts()
def test_a_tool_cannot_choose_what_is_copied(world):
    home = world.root / "home"
    world.file("home/.gitconfig", f"{IGNORES}~/list\n[include]\npath = more")
    world.file("home/list")
    world.tool(write=[home])
    script = """cd "$1"; echo >>.gitconfig; echo >more; ln -sf ../secret list
        mkdir -p .config/git; ln -s ../../../secret .config/git/ignore; echo '*.o' >>list"""
    refused = {target for _, target in world.sh(script, home).events()}
    assert refused == {
        str(home / name) for name in [".gitconfig", "more", "list", ".config/git/ignore"]
    }
    assert (home / "list").read_text() == "text\n*.o\n"


@pytest.mark.portable
def test_git_stops_where_the_list_is_denied(world, repository):
    denied = world.file("home/.config/git/ignore", "*.keep")
    world.tool(write=[repository], deny=[world.root / "home/.config"])
    world.call("git", "clean", "-fd").assert_violation("read", denied, "")
    assert (repository / "notes.keep").exists()


@pytest.mark.hosts("root", "user")
def test_a_sidecar_passes_on_its_own_list_as_it_is_at_each_call(world, repository):
    world.tool({"command": WOULD_CLEAN, "cwd": repository}, write=[repository])
    if world.host.uid == 0:  # whose sidecar's tools have a user of their own
        world.control("chown", "-R", TOOLS_USER, repository)
    sidecar = Sidecar(world)
    for ignored, removed in [("*.keep", "old.junk")] * 2 + [("*.junk", "notes.keep")]:
        world.file("home/.config/git/ignore", ignored)
        sidecar.call().assert_clean(f"Would remove {removed}")


@pytest.mark.portable
@pytest.mark.hosts("root")
def test_the_tools_user_brings_only_files_of_its_own(world):
    home, nobody = world.folder("theirs"), pwd.getpwnam("nobody")
    users = Path("/etc/passwd").read_text().replace(f":{nobody.pw_dir}:", f":{home}:")
    world.options += ["--bind", f"{world.file('passwd', users)}:/etc/passwd"]
    world.file("theirs/.gitconfig", IGNORES + "~/list")
    listed = world.file("theirs/list", "*.keep", 0o600)
    world.tool(user="nobody")
    script = 'cat "$(git config core.excludesFile)"'
    world.sh(script).assert_violation("read", listed, "")
    os.chown(listed, nobody.pw_uid, -1)
    world.sh(script).assert_clean("*.keep")
