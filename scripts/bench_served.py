"""Times somebody's MCP server behind `reach mcp`, beside the same server bare."""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench import ROOT, WARM_UP_ROUNDS, show

GAP_S = 0.02
PACKAGES = ROOT / "build/clients/node_modules"
REACH = str(ROOT / "build/reach")
HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}


class Client:
    def __init__(self, command: list[str], folder: Path) -> None:
        env = {"PATH": "/usr/bin:/bin", "REACH_STATE_DIR": str(folder / "state")}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=folder, env=env
        )
        self.ids = itertools.count(1)
        self.ask("initialize", HANDSHAKE)
        self.send({"method": "notifications/initialized"})
        self.ask("tools/list", {})

    def send(self, fields: dict[str, object]) -> None:
        assert self.process.stdin
        line = json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"
        os.write(self.process.stdin.fileno(), line)

    def ask(self, method: str, params: object) -> float:
        """The milliseconds until the answer."""
        assert self.process.stdout
        number, start = next(self.ids), time.perf_counter()
        self.send({"id": number, "method": method, "params": params})
        while (reply := json.loads(self.process.stdout.readline())).get("id") != number:
            continue
        if reply["result"].get("isError"):
            raise SystemExit(f"bench: the call failed: {reply}")
        return (time.perf_counter() - start) * 1000

    def close(self) -> None:
        self.process.communicate()


def own_kib(pid: int) -> int:
    """Of Reach's processes from this one down, but for the workers, which come and go."""
    try:
        status = dict(
            line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        )
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if status["Name"] in ("node", "MainThread", "worker"):
            return 0
        return int(status["RssAnon"].split()[0]) + sum(own_kib(int(child)) for child in children)
    except (OSError, KeyError):
        return 0


def report(title: str, times: dict[str, list[float]]) -> None:
    print(f"\n{title}, and the ratio to bare")
    for name, taken in times.items():
        show(name, statistics.median(taken), statistics.median(times["bare"]))


def measure(folder: Path, starts: int, rounds: int, calls: int) -> None:
    (folder / "text").write_text("a line of text\n" * 100)
    server = ["node", str(PACKAGES / ".bin/mcp-server-filesystem"), str(folder)]
    own = {"name": "s", "command": server, "sandbox": {"read": [str(PACKAGES), str(folder)]}}
    manifest = {"reach": {"servers": [own], "tools": [{"name": "read_text_file", "server": "s"}]}}
    (folder / "reach_manifest.yaml").write_text(json.dumps(manifest))
    subprocess.run(
        [REACH, "lock"],
        cwd=folder,
        env={**os.environ, "REACH_STATE_DIR": str(folder / "state")},
        check=True,
        capture_output=True,
    )
    call = {"name": "read_text_file", "arguments": {"path": str(folder / "text")}}
    commands = {"bare": server, "reach mcp": [REACH, "mcp"]}

    times: dict[str, list[float]] = {name: [] for name in commands}
    for _, name in itertools.product(range(starts), commands):
        start = time.perf_counter()
        client = Client(commands[name], folder)
        client.ask("tools/call", call)
        times[name].append((time.perf_counter() - start) * 1000)
        client.close()
    report(f"Medians of {starts} starts of the filesystem server, to its first result", times)

    clients = {name: Client(command, folder) for name, command in commands.items()}
    times = {name: [] for name in commands}
    for turn, name in itertools.product(range(WARM_UP_ROUNDS + rounds), commands):
        time.sleep(GAP_S)
        taken = clients[name].ask("tools/call", call)
        times[name] += [taken] * (turn >= WARM_UP_ROUNDS)
    report(f"Medians of {rounds} calls of read_text_file, 20 ms apart", times)

    served = clients["reach mcp"]
    for part in range(1, 11):
        for _ in range(calls // 10):
            served.ask("tools/call", call)
        if part in (1, 10):
            print(f"Memory after {calls // 10 * part} calls: {own_kib(served.process.pid)} KiB")
    for client in clients.values():
        client.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--calls", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="reach-bench-", dir="/var/tmp") as made:
        measure(Path(made), options.starts, options.rounds, options.calls)
