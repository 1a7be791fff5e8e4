"""Times a whitelist beside jq making the same selection, at 5 MB and at ten times that."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from bench import ROOT, medians

MANIFEST = """\
reach:
  tools:
    - name: t
      command: [/bin/cat, ./rows.json]
      fields_whitelist: [order_id, amount, status, customer.name, items.sku]
      max_response_payload: 64M
"""
SELECTION = """map({order_id, amount, status, customer: {name: .customer.name},
                    items: (.items | map({sku}))})"""
CALL = "build/reach-exec --enforcer landlock --tool t --manifest"
ROUNDS = {5: 21, 50: 5}


def row(number: int) -> str:
    customer = {"name": "张三", "phone": f"{number:011}", "id_number": f"{number:018}"}
    items = [{"sku": f"SKU-{number % 97}", "quantity": count} for count in (1, 2)]
    order = {"order_id": f"{number:013}", "amount": number % 1000 + 0.5, "status": "paid"}
    return json.dumps({**order, "customer": customer, "items": items}, ensure_ascii=False)


def write_rows(path: Path, megabytes: int) -> None:
    count = megabytes * 1_000_000 // len(row(999).encode())
    path.write_text("[" + ",".join(map(row, range(count))) + "]")


def output_and_megabytes(command: list[str], environment: dict[str, str]) -> tuple[object, float]:
    """The peak is read once the output has begun, and before the pipe lets the command end."""
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        start = process.stdout.read(1)
        status = Path(f"/proc/{process.pid}/status").read_text()
        output = json.loads(start + process.stdout.read())
    return output, int(status.split("VmHWM:")[1].split()[0]) / 1024


def main() -> None:
    os.chdir(ROOT)
    print(f"\n{'filtering':12}{'reach-exec':>20}{'jq':>20}  time, to jq")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder, "m.yaml").write_text(MANIFEST)
        environment = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": f"{folder}/state"}
        commands = {
            "reach": [*CALL.split(), f"{folder}/m.yaml"],
            "jq": ["/usr/bin/jq", "-c", SELECTION, f"{folder}/rows.json"],
        }
        figures = []
        for size, rounds in ROUNDS.items():
            write_rows(Path(folder, "rows.json"), size)
            ours, our_memory = output_and_megabytes(commands["reach"], environment)
            theirs, their_memory = output_and_megabytes(commands["jq"], environment)
            if ours != theirs:
                raise SystemExit("bench: Reach and jq have selected different things")
            taken = medians(commands, environment, rounds, warm_up=1)
            figures.append((taken["reach"], our_memory))
            print(
                f"{size:3} MB      {taken['reach']:9.0f} ms{our_memory:5.0f} MB"
                f"{taken['jq']:9.0f} ms{their_memory:5.0f} MB{taken['reach'] / taken['jq']:8.2f}"
            )
    time, memory = (large / small for small, large in zip(*figures))
    print(f"ten times the size takes {time:.1f} times the time, and {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
