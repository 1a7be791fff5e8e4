"""Times the audit commands on a journal of a million calls, beside grep and sha256sum."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench import ROOT, medians
from clickhouse import ClickHouse
from journals import Writer, calls_in

CALL = "build/reach-exec --enforcer landlock --manifest manifests/reach_manifest.yaml".split()
AUDIT = ["build/reach", "audit"]
CALLS_A_REQUEST = 3


def write_journal(environment: dict[str, str], count: int) -> str:
    """Of 100 calls, 4 are denied and 1 has three violations. Returns the middle one's Reach ID."""
    for call in "query_order --args {}", 'query_table --args {"table":"x"}', "leaky_report":
        subprocess.run([*CALL, "--tool", *call.split()], env=environment, capture_output=True)
    folder = Path(environment["REACH_STATE_DIR"], "audit")
    allowed, denied, violation = calls_in(folder / "00000001.jsonl")
    for record in *denied, *violation:
        record.pop("kept_sha256", None)
    with Writer(folder) as writer:
        for n in range(count):
            order = str(2026000000000 + n * 7919 % count)
            reach_id = writer.call(
                allowed if n % 100 > 4 else denied if n % 100 else violation,
                n,
                agent=f"agent-{n % 20}",
                session=f"task-{n // 10}",
                request_id=f"request-{n // CALLS_A_REQUEST:07}",
                arguments={"order_id": order},
                command=["build/tools/query_order", f"--id={order}"],
            )
            if n == count // 2:
                middle = reach_id
    os.sync()
    return str(middle)


def stream(label: str, words: list[str], environment: dict[str, str]) -> None:
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *AUDIT, *words],
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    megabytes = int(done.stderr.split()[-1]) / 1024
    print(f"{label:34}{time.perf_counter() - start:8.1f} s{megabytes:7.0f} MB")


def ship(folder: str, environment: dict[str, str]) -> None:
    server = ClickHouse(folder)
    server.start()
    try:
        stream("export to ClickHouse", ["export", "--clickhouse", server.url], environment)
    finally:
        server.stop()


def compare(environment: dict[str, str], reach_id: str, request: str) -> None:
    files = sorted(map(str, Path(environment["REACH_STATE_DIR"]).glob("audit/*.jsonl")))
    commands = {
        # Into /dev/null, grep would stop at the first match.
        "grep": ["/bin/sh", "-c", 'grep -F "$0" "$@" | cat', reach_id, *files],
        "by Reach ID": [*AUDIT, "show", reach_id],
        "by request ID": [*AUDIT, "list", "--request-id", request],
        "by order number": [*AUDIT, "list", "--value", "2026000000777"],
    }
    taken = medians(commands, environment, 9, 1)
    for name in list(commands)[1:]:
        ratio = taken["grep"] / taken[name]
        print(f"{'look-up ' + name:34}{taken[name]:8.1f} ms{ratio:6.0f} times grep's speed")
    hashing = {"sha256sum": ["/usr/bin/sha256sum", *files], "verify": [*AUDIT, "verify"]}
    taken = medians(hashing, environment, 3, 0)
    ratio = taken["sha256sum"] / taken["verify"]
    print(f"{'verify':34}{taken['verify']:8.0f} ms{ratio:6.2f} of sha256sum's speed")


def compare_calls(full: str, empty: str) -> None:
    call = [*CALL, "--tool", "read_only", "--", "/bin/true"]
    commands = {
        state: ["/usr/bin/env", f"REACH_STATE_DIR={state}", *call] for state in (full, empty)
    }
    taken = medians(commands, {"PATH": "/usr/bin:/bin"}, 500)
    print(f"{'a call':34}{taken[full]:8.1f} ms{taken[full] / taken[empty]:6.2f} of one with none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000)
    count = parser.parse_args().calls
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        environment = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": f"{folder}/full"}
        reach_id = write_journal(environment, count)
        size = sum(file.stat().st_size for file in Path(folder).glob("full/audit/*.jsonl"))
        print(f"\nA journal of {count:,} calls, {size >> 20:,} MB")
        stream("indexing", ["list", "--last", "1"], environment)
        compare(environment, reach_id, f"request-{count // 2 // CALLS_A_REQUEST:07}")
        stream("export as CSV", ["export", "--format", "csv"], environment)
        ship(folder, environment)
        os.sync()
        compare_calls(f"{folder}/full", f"{folder}/none")


if __name__ == "__main__":
    main()
