"""How a call ends: its children finish or are named, and SIGTERM comes before SIGKILL."""

import pytest

from hosts import IN_GUEST
from protocols import Sidecar, ends
from world import PYTHON, processes_with, wait_until

pytestmark = pytest.mark.hosts()


@pytest.fixture(autouse=True)
def writable(world):
    world.tool(write=[world.cwd])


@pytest.mark.parametrize(
    "script",
    [
        "seq 1000 > >(sleep 0.1; cat >copy)",
        "seq 1000 | sort -n >copy &",
        "(sleep 0.1; sleep 0.1; seq 1000 >copy) >/dev/null 2>&1 &",
        "(for i in 1 2 3 4 5; do sleep 0.3; done; seq 1000 >copy) &",
        f"exec > >(sort -n >copy); seq 1000; {PYTHON} -Sc 'import signal; signal.pause()' &",
        f"""setsid {PYTHON} -Sc 'import os, time; time.sleep(.2); os.system("seq 1000 >copy")' &""",
    ],
)
@pytest.mark.portable
def test_a_child_at_work_finishes(world, script):
    call = world.call("bash", "-c", script)
    call.assert_clean()
    assert (len((world.cwd / "copy").read_text().split()), call["message"]) == (1000, "")


@pytest.mark.hosts("user")
@pytest.mark.parametrize(
    "script",
    [
        "while :; do echo >>log; sleep 0.1; done &",
        "seq 9 > >(sleep 600; cat >copy)",
        "(exec 3>half; while :; do sleep 0.2; done) &",
    ],
)
@pytest.mark.portable
def test_a_child_that_is_killed_at_work_fails_the_call(world, script):
    call = world.call("bash", "-c", script)
    assert (call["reason"], call.exit, call["exit_code"]) == ("children_killed", 123, 0), call
    assert "wait for its children" in call["message"]
    assert world.records()[-1]["reason"] == "children_killed"


SERVER = """
import os, select, socket
server = socket.socket(socket.AF_UNIX)
server.bind(os.environ["TMPDIR"] + "/socket")
server.listen()
if os.fork() == 0:
    while True:
        select.select([server], [], [], 0.05)
"""


def test_an_idle_child_raises_no_alarm(world):
    for call in world.sh("sleep 600 &"), world.sh("cd; mkfifo p; cat p &"), world.python(SERVER):
        call.assert_clean()
        assert not call["message"]
        assert IN_GUEST or call["latency_ms"] < 5000


@pytest.mark.hosts("user")
@pytest.mark.portable
@pytest.mark.parametrize("script", ["sleep 600; : >late", "while :; do sleep 0.2; done"])
def test_a_script_that_is_ended_while_it_waits_is_named(world, script):
    call = world.sh(f"({script}) &")
    call.assert_clean()
    assert "left the process `sh` and 1 more waiting" in call["message"]
    assert not (world.cwd / "late").exists()


LOCKING = """trap 'rm lock; exit 0' TERM; sleep 600 & : >lock; wait"""


def test_a_child_that_is_left_may_tidy_up(world):
    world.sh('sh -c "$1" & until [ -e lock ]; do :; done', LOCKING).assert_clean()
    assert not (world.cwd / "lock").exists()


def test_a_timeout_lets_the_whole_tree_tidy_up(world):
    world.tool(write=[world.cwd], limits={"timeout": "10s" if IN_GUEST else "1s"})
    call = world.sh('sh -c "$1"; : >went-on', f"echo began; {LOCKING}")
    assert (call["reason"], call.exit, call.out) == ("timeout", 124, "began")
    assert list(world.cwd.iterdir()) == []


@pytest.mark.hosts("user")
@pytest.mark.enforcer("landlock")
def test_a_tool_whose_client_is_lost_may_tidy_up(world):
    client = Sidecar(world).start(command=["sh", "-c", f"cd {world.cwd}; {LOCKING}"])
    wait_until((world.cwd / "lock").exists)
    client.kill()
    assert wait_until(lambda: ends(world))[0]["reason"] == "cancelled"
    assert not (world.cwd / "lock").exists()


@pytest.mark.hosts("user", "docker")
def test_a_tool_that_ignores_sigterm_is_killed(world):
    sleep, marker = world.long_sleep()
    world.tool(limits={"timeout": "10s" if IN_GUEST else "1s"})
    call = world.sh(f"trap '' TERM; {sleep}; :")
    assert (call["reason"], call["signal"]) == ("timeout", 9)
    assert processes_with(marker) == processes_with(f"{sleep};") == []
