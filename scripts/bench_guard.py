"""Measures the guard on PostgreSQL: its rate beside PgBouncer's, its memory, and its start."""

import argparse
import json
import os
import re
import statistics
import subprocess
from pathlib import Path

from bench import ROOT, WARM_UP_ROUNDS, show, time_once
from postgres import LISTS, PROGRAMS, PSQL, Database, pgbouncer, running_server
from world import descendants

GIGABYTE = {
    "a million rows": "select repeat('x', 1000) from generate_series(1, 1000000)",
    "ten rows": "select repeat('x', 100000000) from generate_series(1, 10)",
}


def write_manifest(database: Database, path: Path) -> None:
    """`unread` reaches the same server with no guard."""
    limits = {"timeout": "10m", "memory": "none"}
    sandbox = {"env": database.env, "limits": limits, "allow_missing": ["requests"]}
    data = [
        {"source": "guarded", "endpoints": [database.url], **LISTS},
        {"source": "unread", "endpoints": [f"127.0.0.1:{database.port}"]},
    ]
    tools = [{"name": name, "source": name, "sandbox": sandbox} for name in ("guarded", "unread")]
    path.write_text(json.dumps({"reach": {"data": data, "tools": tools}}))


def confined(tool: str, *command: object) -> list[str]:
    launcher = ["build/reach-exec", "--enforcer", "landlock", "--tool", tool, "--"]
    return [*launcher, *map(str, command)]


def rate_of(command: list[str], environment: dict[str, str]) -> float:
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    return float(re.findall(r"tps = ([\d.]+)", done.stdout)[0])


def compare_mode(
    mode: str, clients: int, port: int, environment: dict[str, str], turns: int
) -> None:
    pgbench = [str(PROGRAMS / "pgbench"), "-nS", "-T3", f"-M{mode}", f"-c{clients}", "-j2"]
    commands = {
        "direct": pgbench,
        "PgBouncer": [*pgbench, f"-p{port}"],
        "guard": confined("guarded", *pgbench),
    }
    rates = [[rate_of(command, environment) for command in commands.values()] for _ in range(turns)]
    medians = dict(zip(commands, map(statistics.median, zip(*rates))))
    figures = "".join(f"  {name} {rate:6.0f}/s" for name, rate in medians.items())
    print(f"  {mode:8} {clients} at once{figures}  {medians['guard'] / medians['PgBouncer']:5.2f}")


def peak_memory(query: str, environment: dict[str, str]) -> float:
    """In MB. The tool waits for its input, so that the guard is still there to be asked."""
    command = confined("guarded", PSQL, "-XAtq", "-o/dev/null", "-c", query, "-c", r"\echo", "-f-")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*command, "-vON_ERROR_STOP=1"], env=environment, **pipes) as tool:
        assert tool.stdout and tool.stdout.readline() == b"\n"
        [guard] = descendants(tool.pid, "reach-guard")
        status = Path(f"/proc/{guard}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def compare_calls(query: str, environment: dict[str, str], rounds: int) -> None:
    names = ["unread", "guarded"]
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(WARM_UP_ROUNDS + rounds):
        for name in names[:: 1 if turn % 2 else -1]:
            times[name].append(time_once(confined(name, PSQL, "-Xc", query), environment))
    taken = {name: statistics.median(times[name][WARM_UP_ROUNDS:]) for name in names}
    print(f"\npsql -c '{query}': medians of {rounds} confined calls, and the ratio to no guard")
    for name in names:
        show(name, taken[name], taken["unread"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--turns", type=int, default=3)
    options = parser.parse_args()
    os.chdir(ROOT)
    with running_server() as server:
        database = Database(server, "shop")
        write_manifest(database, server.folder / "m.yaml")
        environment = {
            "PATH": "/usr/bin:/bin",
            "REACH_STATE_DIR": str(server.folder / "state"),
            "REACH_MANIFEST": str(server.folder / "m.yaml"),
            **database.env,
        }
        for query in "select 1", "select count(*) from orders":
            compare_calls(query, environment, options.rounds)
        if not options.turns:
            return
        print("\nThe guard's peak resident memory for a result of 1 GB")
        for name, query in GIGABYTE.items():
            print(f"  in {name:16} {peak_memory(query, environment):5.1f} MB")
        fill = [PROGRAMS / "pgbench", "-iq", "-s10"]
        subprocess.run(fill, env=environment, stderr=subprocess.DEVNULL, check=True)
        print(f"\npgbench -S: medians of {options.turns} turns of 3 s, and the ratio to PgBouncer")
        with pgbouncer(database) as port:
            for mode in "simple", "prepared":
                for clients in 1, 8:
                    compare_mode(mode, clients, port, environment, options.turns)


if __name__ == "__main__":
    main()
