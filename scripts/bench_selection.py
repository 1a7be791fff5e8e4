"""How often `reach tools --task` offers the right tool, and how much smaller its list is."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SELECTION = ROOT / "tests/selection"
BYTES_OF_A_TOKEN = 4
LEAST_RECALL = 95


def offered(state: str, *options: str) -> bytes:
    command = [ROOT / "build/reach", "tools", "--manifest", SELECTION / "catalogue.yaml"]
    return subprocess.check_output(
        [*command, "--format", "openai", *options], env={"REACH_STATE_DIR": state}
    )


def main() -> None:
    tasks = [json.loads(line) for line in (SELECTION / "tasks.jsonl").read_text().splitlines()]
    with tempfile.TemporaryDirectory() as state:
        whole = offered(state)
        lists = [offered(state, "--task", task["task"]) for task in tasks]
    names = [[tool["function"]["name"] for tool in json.loads(text)] for text in lists]
    print(f"\n{len(tasks)} model-labelled tasks, {len(json.loads(whole))} tools, an empty journal")
    for count in 1, 5, max(map(len, names)):
        hits = sum(task["tool"] in best[:count] for task, best in zip(tasks, names))
        print(f"the right tool is among the first {count}: {hits}")
    for task, best in zip(tasks, names):
        if task["tool"] not in best:
            print(f"  missed {task['tool']}: {task['task']}")
    size = statistics.mean(map(len, lists))
    print(
        f"the list has {size / BYTES_OF_A_TOKEN:,.0f} tokens in place of "
        f"{len(whole) / BYTES_OF_A_TOKEN:,.0f}, at {BYTES_OF_A_TOKEN} bytes each: "
        f"{1 - size / len(whole):.0%} saved"
    )
    print(f"the aim: {LEAST_RECALL}")


if __name__ == "__main__":
    main()
