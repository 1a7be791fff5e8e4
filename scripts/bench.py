"""Times one enforcer: a call of /bin/true beside bubblewrap, and a loop of opens beside bare."""

import argparse
import collections
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUBBLEWRAP = (
    "--unshare-all --die-with-parent --new-session --ro-bind / / --dev /dev --proc /proc "
    "--tmpfs /dev/shm"
).split()
QUIET = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
MOST_RATIO = 0.70
MOST_MEGABYTES = 8
IS_EMULATED = "REACH_TEST_GUEST" in os.environ
WARM_UP_ROUNDS = 20
OPENS = 20_000 if IS_EMULATED else 100_000
# Written anew, because a guest would ask its host at each open of a file of the checkout.
OPENED = "build/opened-by-bench"
LOOP_TURNS = 3
LOOPS_IN_A_TURN = 3


def time_once(command: list[str], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=QUIET), 0)
    elapsed = time.perf_counter() - start
    if status:
        raise SystemExit(f"bench: {' '.join(command)} failed")
    return elapsed * 1000


def medians(
    commands: dict[str, list[str]],
    environment: dict[str, str],
    rounds: int,
    warm_up: int = WARM_UP_ROUNDS,
) -> dict[str, float]:
    """Each round starts one further along, so that no command always follows the same one."""
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(warm_up + rounds):
        order = names[turn % len(names) :] + names[: turn % len(names)]
        for name in order if turn // len(names) % 2 else reversed(order):
            times[name].append(time_once(commands[name], environment))
    return {name: statistics.median(taken[warm_up:]) for name, taken in times.items()}


def peak_megabytes(call: list[str], environment: dict[str, str]) -> float:
    """Read while the tool waits: wait4's figure would include this Python, from before the exec."""
    with subprocess.Popen(
        [*call, "/bin/cat"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as launcher:
        assert launcher.stdin and launcher.stdout
        os.write(launcher.stdin.fileno(), b"\n")
        launcher.stdout.readline()
        status = Path(f"/proc/{launcher.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def time_opens(launcher: list[str], environment: dict[str, str]) -> list[float]:
    """Less the time of a launch that opens nothing."""

    def loop(opens: int) -> float:
        burst = ["build/tests/attempt", "burst", "opens", str(opens), OPENED, OPENED]
        return time_once([*launcher, *burst], environment)

    return [loop(OPENS) - loop(0) for _ in range(LOOPS_IN_A_TURN)]


def switch_hooks(verb: str) -> None:
    """A process outside a call is bare only while no program is loaded."""
    if subprocess.run(["build/reach", "bpf", verb], stdout=subprocess.DEVNULL).returncode:
        raise SystemExit(f"bench: `reach bpf {verb}` failed; let the calls on this host end")
    time.sleep(1)  # the kernel detaches programs in the background


def report_opens(call: list[str], environment: dict[str, str], enforcer: str) -> None:
    times: dict[str, list[float]] = collections.defaultdict(list)
    Path(OPENED).unlink(missing_ok=True)
    Path(OPENED).touch()
    for _ in range(LOOP_TURNS):
        if enforcer == "ebpf":
            switch_hooks("unload")
        times["bare"] += time_opens([], environment)
        if enforcer == "ebpf":
            switch_hooks("load")
            times["outside a call"] += time_opens([], environment)
        times["inside a call"] += time_opens(call, environment)
    print(f"\nMedians of {len(times['bare'])} loops of {OPENS:,} opens each, and the ratio to bare")
    for name, taken in times.items():
        ratio = statistics.median(taken) / statistics.median(times["bare"])
        print(f"{name:16}{statistics.median(taken):7.0f} ms{ratio:7.2f}")


def report_launches(call: list[str], environment: dict[str, str], rounds: int) -> None:
    commands = {
        "bare": ["/bin/true"],
        "reach-exec": [*call, "/bin/true"],
        "bubblewrap": [shutil.which("bwrap") or "bwrap", *BUBBLEWRAP, "/bin/true"],
    }
    taken = medians(commands, environment, rounds)
    print(f"\nMedians of {rounds} launches each, and the ratio to bubblewrap")
    for name, milliseconds in taken.items():
        print(f"{name:16}{milliseconds:7.2f} ms{milliseconds / taken['bubblewrap']:7.2f}")
    print(f"launcher's peak memory: {peak_megabytes(call, environment):.1f} MB")
    if not IS_EMULATED:
        print(f"the aims: a ratio of at most {MOST_RATIO:.2f}, and under {MOST_MEGABYTES} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("enforcer", choices=["landlock", "ebpf"])
    parser.add_argument("--rounds", type=int, default=100 if IS_EMULATED else 500)
    options = parser.parse_args()
    os.chdir(ROOT)
    call = ["build/reach-exec", "--enforcer", options.enforcer, "--tool", "read_only", "--"]
    machine = f"{os.cpu_count()} {'emulated ' if IS_EMULATED else ''}CPUs"
    print(f"{options.enforcer}, on {machine} and Linux {os.uname().release}")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as state:
        environment = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": state}
        trial = subprocess.check_output([*call[:-1], "--json", "/bin/true"], env=environment)
        print("protections:", *(f"{k}={v}" for k, v in json.loads(trial)["protections"].items()))
        report_launches(call, environment, options.rounds)
        report_opens(call, environment, options.enforcer)


if __name__ == "__main__":
    main()
