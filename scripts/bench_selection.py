"""How often `reach tools --task` offers the right tool, and how much smaller its list is."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SELECTION = ROOT / "tests/selection"
BYTES_OF_A_TOKEN = 4
PLACES = 1, 5, 18


def offered(state: str, *options: str) -> bytes:
    command = [ROOT / "build/reach", "tools", "--manifest", SELECTION / "catalogue.yaml"]
    return subprocess.check_output(
        [*command, "--format", "anthropic", *options], env={"REACH_STATE_DIR": state}
    )


def report(state: str, file: str, whole: bytes) -> None:
    tasks = [json.loads(line) for line in (SELECTION / file).read_text().splitlines()]
    lists = [offered(state, "--task", task["task"]) for task in tasks]
    names = [[tool["name"] for tool in json.loads(text)] for text in lists]
    hits = [sum(t["tool"] in best[:count] for t, best in zip(tasks, names)) for count in PLACES]
    size = statistics.mean(map(len, lists))
    print(
        f"{file:16}{len(tasks):4} tasks {hits}, {size / BYTES_OF_A_TOKEN:,.0f} tokens in place of "
        f"{len(whole) / BYTES_OF_A_TOKEN:,.0f}: {1 - size / len(whole):.0%} saved"
    )


def main() -> None:
    print(f"\nModel-labelled tasks whose tool is among the first {list(PLACES)}, with no past use")
    with tempfile.TemporaryDirectory() as state:
        for file in "tasks.jsonl", "held_out.jsonl":
            report(state, file, offered(state))
    print(f"a token is taken as {BYTES_OF_A_TOKEN} bytes")


if __name__ == "__main__":
    main()
