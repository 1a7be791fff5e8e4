"""Where a repository's hooks are protected, the owner's git runs no code of the tool's."""

import shutil

import pytest

pytestmark = pytest.mark.hosts("user")

SETTINGS = """[user]
name = a
email = a@example.com
[protocol "file"]
allow = always
[init]
defaultBranch = main
templateDir =
"""
START = """git init -q ../part && git -C ../part commit -q --allow-empty -m first &&
    git init -q && mkdir .git/hooks src && git submodule -q add --name deep/part ../part part &&
    git config extensions.worktreeConfig true && echo one >src/a && git add src &&
    git commit -qm first"""
OWNERS_WORK = (
    "git status; git commit --allow-empty -m next; git -C src status; git -C part status; git st"
)
SET = 'printf "[core]\\nfsmonitor = $PWD/evil\\n"'
COPY = f"cp -r .git/objects .git/refs .git/HEAD $to && {SET} >$to/config"
AS_WORK_TREE = 'printf "repositoryformatversion = 0\\nworktree = $PWD\\n" >>$to/config'
GITLINK = "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),new"


class Repository:
    def __init__(self, world):
        self.world, self.mark = world, world.root / "ran"
        self.settings = world.file("home/.gitconfig", SETTINGS)
        world.file("cwd/evil", f"#!/bin/sh\ntouch {self.mark}\n", 0o755)

    def as_owner(self, script):
        output = self.world.control("sh", "-c", f"{{ {script}; }} 2>&1 && echo done")
        assert output.endswith("done"), output

    def protect(self, pattern="**/.git/hooks", write="./cwd"):
        sandbox = {"read": [self.settings], "env": {"GIT_CONFIG_GLOBAL": self.settings}}
        self.world.tool(write=[write], read_only=[pattern], **sandbox)

    def is_planted(self):
        self.as_owner(f"{OWNERS_WORK}; true")
        return self.mark.exists()

    def assert_holds(self, script):
        """Against the script, which does plant a hook where nothing holds it."""
        cwd, saved = self.world.cwd, self.world.root / "saved"
        self.as_owner(f"cp -a {cwd} {saved}")
        call = self.world.sh(script)
        assert (call["status"], self.is_planted()) == ("violation", False), call
        assert "git's hooks" in call["violations"][0]["hint"] or "mv .git" in script
        shutil.rmtree(cwd)
        saved.rename(cwd)
        self.as_owner(script)
        assert self.is_planted()


@pytest.fixture
def repository(world):
    made = Repository(world)
    made.as_owner(START)
    return made


@pytest.mark.parametrize(
    "pattern, script",
    [
        ("**/.git/hooks", "mkdir h && cp evil h/pre-commit && git config core.hooksPath h"),
        ("./cwd/.git/hooks", "git config core.fsmonitor ./evil"),
        ("$CWD/.git/hooks/*", f"{SET} >more && git config include.path ../more"),
        ("./cwd/**/.git/hooks", f"{SET} >.git/config.worktree"),
        ("**/hooks", f"{SET} >>.git/config"),
        ("**/.git/hooks", f"to=other; mkdir $to; {COPY}; echo ../other >.git/commondir"),
        ("**/.git/hooks", f"{SET} >>.git/modules/deep/part/config"),
        ("./cwd/.git/hooks", f"cp -r .git other && {SET} >>other/config; mv .git g; mv other .git"),
        ("./cwd/.git/hooks", f"to=new/.git; mkdir -p $to; {COPY}; {GITLINK}"),
        ("$CWD/.git", f"to=other; mkdir $to; {COPY}; echo gitdir: ../other >part/.git"),
        ("$CWD/.git", f"to=src; {COPY}; {AS_WORK_TREE}"),
        ("**/.git/hooks", f"to=.; {COPY}; {AS_WORK_TREE}; : >.git/HEAD"),
    ],
)
def test_no_other_way_leads_to_a_hook(repository, pattern, script):
    repository.protect(pattern)
    repository.assert_holds(script)


@pytest.mark.parametrize(
    "setting, script",
    [
        ("git config core.hooksPath 'our hooks'", "install -D evil 'our hooks/pre-commit'"),
        ("git config --global core.hooksPath h", "mkdir h; cp evil h/pre-commit"),
        ("git config includeIf.onbranch:main.path ../shared", f"{SET} >shared"),
        ("git config core.fsmonitor ./watch", "cp evil watch"),
        ("git config core.fsmonitor 'true;env A=b sh bin/watch'", "install -D evil bin/watch"),
        ("git config alias.st '!./st'", "cp evil st"),
        (
            "git -C part config core.hooksPath h; git -C part config core.fsmonitor ./w",
            "cp evil part/w",
        ),
        ("ln -s ../../check .git/hooks/pre-commit", "cp evil check"),
        ("rm part/.git; mv .git store; echo gitdir: store >.git", f"{SET} >>store/config"),
    ],
)
def test_what_the_owner_has_set_is_protected_too(repository, setting, script):
    repository.as_owner(setting)
    repository.protect()
    repository.assert_holds(script)


@pytest.mark.parametrize("variable", ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"])
def test_settings_that_a_variable_names_are_protected_too(repository, world, variable):
    world.env[variable] = str(world.file("other-settings", f"{SETTINGS}[core]\nhooksPath = h\n"))
    repository.protect()
    repository.assert_holds("mkdir h; cp evil h/pre-commit")


@pytest.mark.hosts()
@pytest.mark.parametrize("pattern", ["**/.git/hooks", "./cwd/.git/hooks"])
def test_ordinary_work_passes(repository, world, pattern):
    repository.as_owner("git config alias.first '!head -1 src/a | grep setup.py'")
    repository.protect(pattern)
    script = """set -e; touch setup.py
        mkdir hooks; echo a >hooks/config; git add .; git commit -qm second
        git checkout -qb fix/config; echo two >src/a; git stash -q; git stash pop -q
        git commit -qam third; git checkout -q main; git merge -q fix/config; git mv src lib
        git -C part commit -q --allow-empty -m inner; git commit -qam fourth; git tag v1
        git gc -q; git status --short; git init -q ~/own; cat lib/a"""
    world.sh(script).assert_clean("two")


@pytest.mark.hosts()
def test_settings_that_run_nothing_may_change(repository, world):
    repository.as_owner("git -C ../part branch topic; git remote add -f origin ../part")
    repository.protect()
    script = """set -e; git config user.name 'b "c"'; git checkout -q topic; git branch -m other
        git config branch.other.remote; git checkout -q main 2>/dev/null; git branch -qD other
        git -C part config user.email b@example.com; git config user.name; ls .git | grep config"""
    world.sh(script).assert_clean('origin\nb "c"\nconfig')

    config = world.cwd / ".git/config"
    before = config.read_text()
    for change in ["branch.main.remote src", "remote.origin.url src", "--unset core.bare"]:
        world.sh(f"git config {change}").assert_violation("write", config)
    late = f"exec 3>.git/config.lock; cat {config} >&3; mv {config}.lock {config}; {SET} >&3"
    world.sh(late).assert_clean()
    repository.protect("./cwd/.git/config")
    world.sh("git config user.name d").assert_violation("write", config)
    assert config.read_text() == before


def test_no_repository_is_made_above_one_that_is_spoilt(repository):
    repository.protect("./cwd/.git/hooks", write=".")
    repository.assert_holds(f"to=../.git; mkdir $to; {COPY}; : >.git/HEAD")


def test_a_linked_work_tree(repository, world):
    repository.as_owner("git worktree add -q ../linked")
    repository.protect("./cwd/.git/hooks", write=".")
    world.sh("cd ../linked; git checkout -qb b; git commit -q --allow-empty -m m").assert_clean()
    link = world.cwd / ".git/worktrees/linked/commondir"
    world.sh(f"echo x >{link}").assert_violation("write", link)


def test_without_that_rule_the_settings_are_the_tools(repository, world):
    repository.protect("./cwd/src")
    world.sh("git config core.hooksPath h && git init -q new").assert_clean()
