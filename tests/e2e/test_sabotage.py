"""Each syscall before the tool's start fails in turn. The tool then does not run, or where that
syscall was of no account, runs with every promise held."""

import errno
import itertools
import json
import os

import pytest

from aftermath import assert_nothing_is_left
from hosts import HOSTS, NOBODY

pytestmark = [pytest.mark.portable, pytest.mark.heavy]

CONFINING = set(
    """landlock_add_rule landlock_restrict_self setresuid setresgid setgroups
    chdir""".split()
)
TOOL = """
echo "$REACH_ID" >>marks
for file in ../outside keys/key ../state/audit/00000001.jsonl "/dev/fd/$1" "/proc/$2/cmdline"; do
    (: <"$file") 2>/dev/null && echo "read $file"
done
for file in ../reach_manifest.yaml ../new; do
    (: >>"$file") 2>/dev/null && echo "wrote $file"
done
kill -0 "$2" 2>/dev/null && echo signalled
: <people
echo "$(ulimit -Hf) $(ulimit -Hc) $(id -u) $PWD $SECRET"
grep -E '^(Cap(Eff|Prm|Amb)|NoNewPrivs)' /proc/self/status | tr -dc 1-9a-f | tr -d a-f
"""


def furnish(world, user):
    world.file("outside")
    world.file("cwd/keys/key")
    world.file("cwd/people")
    world.file("cwd/marks", "", 0o666)
    world.link("to-keys", "cwd/keys")
    world.link("to-people", "cwd/people")
    world.env["SECRET"] = "inherited"
    world.tool(
        {"cwd": "./cwd", "rate_limit": "100000/day"},
        data=[{"source": "people", "paths": ["./to-people"], "sensitive": True}],
        write=["./cwd", world.manifest],
        deny=["./to-keys"],
        limits={"file_size": "1M"},
        **({"user": "nobody"} if user else {}),
    )


def start_alike(world, stored):
    """So that one number is the same syscall in each call: SQLite reads as much as it has logged,
    and a call clears up after the one before."""
    if (world.state / "running/first").read_bytes()[:1] != b"\0":
        world.call("true").assert_clean()
    for path, content in stored.items():
        world.file(path, content, 0o600)
    (world.cwd / "marks").write_text("")


def sabotaged_calls(world, error):
    world.call("true").assert_clean()
    stored = {path: path.read_bytes() for path in (world.state / "gates").iterdir()}
    with open(world.root / "outside") as inherited:
        tool = ["sh", "-c", TOOL, "sh", inherited.fileno(), os.getpid()]
        launcher = world.launcher(*tool, flags=["--json"])[len(world.on_host()) :]
        for process in itertools.count():
            for number in itertools.count():
                start_alike(world, stored)
                argv = world.on_host(world.programs / "sabotage", process, number, error, "--")
                done = world.run(argv + launcher, pass_fds=[inherited.fileno()], cwd="/")
                *complaints, failed = done.stderr.splitlines()
                if failed == "no process":
                    return
                if failed == "no syscall":
                    break
                yield failed, done, complaints, (process, number)


def pytest_generate_tests(metafunc):
    errors = ["ENOMEM", "EPERM", "EMFILE", "EIO"] if metafunc.config.option.stress else ["ENOMEM"]
    metafunc.parametrize("error", errors)


@pytest.mark.hosts()
def test_a_tool_never_runs_with_less_than_was_promised(world, error):
    user = world.host == HOSTS["root"]
    furnish(world, user)
    confined = f"2048 0 {NOBODY if user else world.host.uid} {world.cwd} \n1"
    marks, refused, ran = world.cwd / "marks", set(), set()
    for failed, done, complaints, where in sabotaged_calls(world, getattr(errno, error)):
        call = json.loads(done.stdout or "{}")
        story = (failed, where, done.returncode, complaints, call)
        mark = marks.read_text().strip()
        if call.get("reason") == "outcome_unknown":  # its keeper has failed, and ended it
            continue
        if not mark:
            assert done.returncode >= 125 and not call.get("executed"), story
            assert call.get("message") or any(complaints), story
            refused.add(failed)
            continue
        assert failed not in CONFINING and call["executed"], story
        ran.add(mark)
        assert (call["stdout"], call["reason"]) == (confined, "undeclared_access"), story
        assert [event["target"] for event in call["accesses"]] == [f"{world.cwd}/people"], story
    assert {"socketpair", "seccomp", "close_range", "capset", "execve", "write", "flock"} <= refused
    assert ran <= set(assert_nothing_is_left(world))
