"""Times one enforcer: a call of /bin/true beside other launchers, and real work beside bare."""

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
IS_EMULATED = "REACH_TEST_GUEST" in os.environ
WARM_UP_ROUNDS = 20
OPENS = 20_000 if IS_EMULATED else 100_000
# Written anew, because a guest would ask its host at each open of a file of the checkout.
OPENED = "build/opened-by-bench"
LOOP_TURNS = 3
LOOPS_IN_A_TURN = 3
FIREJAIL = "--quiet --noprofile --net=none --seccomp --private-dev --read-only=/".split()
TOOL = """\
    - name: tool_{number}
      description: Looks up record kind {number} of a customer by its number, and gives its fields.
      group: group_{group}
      command: [/bin/true, "{{id}}"]
      sandbox: {{read: [/usr/share], limits: {{timeout: 10s}}}}
      input_schema:
        type: object
        required: [id]
        properties:
          id: {{type: string, pattern: "^[0-9]+$", description: the number of the record}}
          limit: {{type: integer, minimum: 1, maximum: 100}}
"""
WRITER = """\
    - name: tool_{number}
      permission_level: write
      command: [sh, ./script-{number}.sh]
      sandbox: {{write: [.]}}
"""
COPYING = """
import os, tempfile
with tempfile.TemporaryFile(dir="/dev/shm") as file:
    file.truncate(4 << 20)
    for block in range(200_000):
        os.pwrite(file.fileno(), os.pread(file.fileno(), 65536, 0), block % 64 << 16)
"""
EMPTY_COPYING = "if=/dev/zero of=/dev/null bs=4k count=1000000 status=none".split()
# With each, how many times it is run.
WORK = {
    "Python's imports": (["/usr/bin/python3", "-c", "import json, sqlite3, asyncio"], 100),
    "CPU-bound work": (["/usr/bin/python3", "-c", "sum(range(100_000_000))"], 9),
    "a file, 64 KiB at a time": (["/usr/bin/python3", "-c", COPYING], 9),
    "devices, 4 KiB at a time": (["/usr/bin/dd", *EMPTY_COPYING], 9),
}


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


def show(name: str, milliseconds: float, yardstick: float) -> None:
    print(f"{name:24}{milliseconds:9.2f} ms{milliseconds / yardstick:7.2f}")


def report_opens(call: list[str], environment: dict[str, str], enforcer: str) -> None:
    times: dict[str, list[float]] = collections.defaultdict(list)
    Path(OPENED).unlink(missing_ok=True)
    Path(OPENED).touch()
    unseen = Path(environment["REACH_STATE_DIR"]).with_name("unseen.yaml")
    unseen.write_text(
        "audit: {refused_reads: false}\n"
        f"reach: {{tools: [{{name: read_only, sandbox: {{read: [{json.dumps(str(ROOT))}]}}}}]}}"
    )
    for _ in range(LOOP_TURNS):
        if enforcer == "ebpf":
            switch_hooks("unload")
        times["bare"] += time_opens([], environment)
        if enforcer == "ebpf":
            switch_hooks("load")
            times["outside a call"] += time_opens([], environment)
        else:
            times["refused_reads: false"] += time_opens(
                call, {**environment, "REACH_MANIFEST": str(unseen)}
            )
        times["inside a call"] += time_opens(call, environment)
    print(f"\nMedians of {len(times['bare'])} loops of {OPENS:,} opens each, and the ratio to bare")
    for name, taken in times.items():
        show(name, statistics.median(taken), statistics.median(times["bare"]))


def report_launches(call: list[str], environment: dict[str, str], rounds: int) -> None:
    commands = {
        "bare": ["/bin/true"],
        "reach-exec": [*call, "/bin/true"],
        "bubblewrap": [shutil.which("bwrap") or "bwrap", *BUBBLEWRAP, "/bin/true"],
    }
    taken = medians(commands, environment, rounds)
    print(f"\nMedians of {rounds} launches each, and the ratio to bubblewrap")
    for name, milliseconds in taken.items():
        show(name, milliseconds, taken["bubblewrap"])
    print(f"launcher's peak memory: {peak_megabytes(call, environment):.1f} MB")
    if IS_EMULATED:
        return
    # Apart, since the kernel is still clearing its network namespace away when the next one starts.
    firejail = [shutil.which("firejail") or "firejail", *FIREJAIL, "/bin/true"]
    taken = medians({"firejail": firejail, "bubblewrap": commands["bubblewrap"]}, environment, 50)
    show("firejail, 50 launches", taken["firejail"], taken["bubblewrap"])


def report_many_tools(launcher: list[str], environment: dict[str, str], rounds: int) -> None:
    commands = {}
    for count in 1, 200:
        manifest = Path(environment["REACH_STATE_DIR"]).with_name(f"{count}.yaml")
        tools = (TOOL.format(number=number, group=number % 10) for number in range(count))
        manifest.write_text("reach:\n  tools:\n" + "".join(tools))
        call = ["--manifest", str(manifest), "--tool", f"tool_{count // 2}"]
        commands[f"{count} in the manifest"] = [*launcher, *call, "--args", '{"id": "7"}']
    one, many = medians(commands, environment, rounds).items()
    print(f"\nMedians of {rounds} calls of a tool with a schema, and the ratio to the first")
    show(*one, one[1])
    show(*many, one[1])


def report_check(environment: dict[str, str]) -> None:
    commands = {}
    for count in 200, 2000:
        manifest = Path(environment["REACH_STATE_DIR"]).with_name(f"writers-{count}.yaml")
        tools = (WRITER.format(number=number) for number in range(count))
        manifest.write_text("reach:\n  tools:\n" + "".join(tools))
        commands[f"{count} write tools"] = ["build/reach", "check", "--manifest", str(manifest)]
    for number in range(count):
        manifest.with_name(f"script-{number}.sh").touch()
    few, many = medians(commands, environment, 3, 1).items()
    print("\nMedians of 3 runs of reach check, and the ratio to the first")
    show(*few, few[1])
    show(*many, few[1])


def report_work(call: list[str], environment: dict[str, str]) -> None:
    print("\nMedians of whole calls, launch included, and the ratio to bare")
    for name, (command, rounds) in WORK.items():
        taken = medians({"bare": command, "inside": [*call, *command]}, environment, rounds, 1)
        show(name, taken["inside"], taken["bare"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("enforcer", choices=["landlock", "ebpf"])
    parser.add_argument("--rounds", type=int, default=100 if IS_EMULATED else 500)
    options = parser.parse_args()
    os.chdir(ROOT)
    call = ["build/reach-exec", "--enforcer", options.enforcer, "--tool", "read_only", "--"]
    machine = f"{os.cpu_count()} {'emulated ' if IS_EMULATED else ''}CPUs"
    print(f"{options.enforcer}, on {machine} and Linux {os.uname().release}")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        environment = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": f"{folder}/state"}
        trial = subprocess.check_output([*call[:-1], "--json", "/bin/true"], env=environment)
        print("protections:", *(f"{k}={v}" for k, v in json.loads(trial)["protections"].items()))
        report_launches(call, environment, options.rounds)
        report_opens(call, environment, options.enforcer)
        if not IS_EMULATED:
            report_many_tools(call[:3], environment, options.rounds)
            report_check(environment)
            report_work(call, environment)


if __name__ == "__main__":
    main()
