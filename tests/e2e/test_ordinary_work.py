"""Honest programs run as usual, and raise no alarm."""

import sqlite3
import subprocess
from pathlib import Path

import pytest
import yaml

from hosts import IN_GUEST
from servers import web_server

SCRIPTS = yaml.safe_load(Path(__file__).with_name("ordinary_work.yaml").read_text())
GIT = "git -c user.name=n -c user.email=n@example.com"


def furnish_library(world):
    library = world.file("library/greeting.py", "print('ok')").parent
    with sqlite3.connect(library / "words.db") as database:
        database.executescript("create table words(word); insert into words values('ok')")
    script = f"git init -q repository && cd repository && : >f && git add f && {GIT} commit -qm m"
    subprocess.run(world.on_host("sh", "-c", script), cwd=library, env=world.env, check=True)
    return library


# A guest is slow, so there each script runs once: where the broker does the most.
@pytest.mark.heavy
@pytest.mark.hosts(*(["user"] if IN_GUEST else ["root", "user", "docker"]))
@pytest.mark.parametrize(
    "denied", [["**/.env"]] if IN_GUEST else [[], ["**/.env"]], ids=["plain", "guarded"][IN_GUEST:]
)
@pytest.mark.parametrize("name", SCRIPTS)
def test_ordinary_work(world, name, denied):
    library = furnish_library(world)
    with web_server() as port:
        settings = {"LIBRARY": library, "PORT": str(port)}
        world.tool(
            write=[world.cwd],
            read=[library],
            deny=denied,
            network=[f"127.0.0.1:{port}"],
            env=settings,
        )
        world.sh(SCRIPTS[name]).assert_clean("ok")


@pytest.mark.heavy
@pytest.mark.hosts()
def test_a_go_program_runs(world, require):
    source = """package main
        import ("fmt"; "net/http"; "os"; "os/exec"; "os/user"; "runtime")
        func main() {
            go func() { for {} }()
            runtime.GC()
            user.Current()
            exec.Command("true").Run()
            reply, _ := http.Get("http://localhost:" + os.Args[1])
            fmt.Println(reply.StatusCode)
        }"""
    require("speed", not IN_GUEST)
    world.run(["go", "build", "-o", "main", world.file("cwd/main.go", source)], check=True)
    with web_server() as port:
        world.tool(network=[f"localhost:{port}"])
        world.call("./main", port).assert_clean("200")


@pytest.mark.hosts("user")
def test_probes_are_shown_only_when_the_tool_fails(world):
    library = world.file("library/greeting.py", "").parent
    world.tool(read=[library])
    script = f"cd {library} && python3 -c 'import greeting'; exit"
    quiet, failed = (world.run(world.launcher("sh", "-c", f"{script} {n}")) for n in [0, 1])
    assert (quiet.returncode, quiet.stderr, failed.returncode) == (0, "", 1)
    assert f"probe: write {library}/__pycache__" in failed.stderr
    assert "sandbox.write" in failed.stderr
