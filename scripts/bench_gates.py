"""Times a call with a schema, a session and quotas beside a plain one, on new and on used state."""

import argparse
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import ROOT, medians, time_once

CALLS_A_SESSION = 10
PLAIN = "reach: {tools: [{name: t, command: [/bin/true]}]}\n"
GATED = """\
agent: {max_tool_calls_per_task: 1000000, max_identical_calls: 1000000/day, max_denials_in_a_row: 3}
session_quota: {cost: 1000000}
reach:
  tools:
    - name: t
      command: [/bin/true]
      cost: 1
      rate_limit: 1000000/day
      input_schema:
        type: object
        properties: {order_id: {type: string, pattern: "^[0-9]{13}$"}, table: {type: string}}
        required: [order_id, table]
      args: {allow_tables: [orders, order_items]}
agents:
  - name: sales
    allow: [{tool: t, quota: {per_day: 1000000}}]
"""


def gated_call(folder: Path, number: int) -> list[str]:
    return [
        *f"build/reach-exec --enforcer landlock --tool t --manifest {folder}/gated.yaml".split(),
        *f"--agent sales --session task-{number // CALLS_A_SESSION} --args".split(),
        json.dumps({"order_id": f"{number:013}", "table": "orders"}),
    ]


def compare(folder: Path, environment: dict[str, str], rounds: int, label: str) -> None:
    plain = f"build/reach-exec --enforcer landlock --tool t --manifest {folder}/plain.yaml".split()
    taken = medians({"plain": plain, "gated": gated_call(folder, 0)}, environment, rounds)
    ratio = taken["gated"] / taken["plain"]
    print(f"{label:30}{taken['plain']:7.2f} ms{taken['gated']:7.2f} ms{ratio:7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    parser.add_argument("--earlier", type=int, default=100_000, help="real calls to make between")
    options = parser.parse_args()
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        (folder / "plain.yaml").write_text(PLAIN)
        (folder / "gated.yaml").write_text(GATED)
        environment = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": f"{folder}/state"}
        print(f"\nMedians of {options.rounds} plain and gated calls, and their ratio")
        compare(folder, environment, options.rounds, "at first")
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            calls = (gated_call(folder, number) for number in range(options.earlier))
            list(pool.map(lambda call: time_once(call, environment), calls))
        os.sync()
        compare(folder, environment, options.rounds, f"after {options.earlier:,} gated calls")


if __name__ == "__main__":
    main()
