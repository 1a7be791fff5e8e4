"""Times a call of /bin/true through each server, beside a bare one, with calls 20 ms apart."""

import argparse
import json
import os
import shutil
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from bench import BUBBLEWRAP, ROOT, WARM_UP_ROUNDS, show, time_once

GAP_S = 0.02
WRITES = {"permission_level": "write", "require_approval": False, "sandbox": {"write": ["./out"]}}
TOOLS = [{"name": "t"}, {"name": "writes", **WRITES}]
MANIFEST = {"reach": {"tools": [{**tool, "command": ["/bin/true"]} for tool in TOOLS]}}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}
REQUEST = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "t", "_meta": META},
}


def time_mcp(server: "subprocess.Popen[bytes]") -> float:
    assert server.stdin and server.stdout
    request = json.dumps(REQUEST).encode() + b"\n"
    start = time.perf_counter()
    os.write(server.stdin.fileno(), request)
    reply = server.stdout.readline()
    elapsed = time.perf_counter() - start
    if json.loads(reply)["result"]["isError"]:
        raise SystemExit(f"bench: the MCP call failed: {reply!r}")
    return elapsed * 1000


def time_sidecar(path: str, tool: str) -> float:
    request = json.dumps({"version": 1, "tool": tool}).encode() + b"\n"
    start = time.perf_counter()
    with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as replies:
        link.connect(path)
        link.sendall(request)
        reply = [replies.readline() for _ in ("ready", "done", "the result")][-1]
        elapsed = time.perf_counter() - start
    if json.loads(reply)["exit_code"] != 0:
        raise SystemExit(f"bench: the sidecar's call failed: {reply!r}")
    return elapsed * 1000


def report(lines: dict[str, Callable[[], float]], rounds: int) -> None:
    names = list(lines)
    times: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(WARM_UP_ROUNDS + rounds):
        for name in names[turn % len(names) :] + names[: turn % len(names)]:
            time.sleep(GAP_S)
            times[name].append(lines[name]())
    taken = {name: statistics.median(times[name][WARM_UP_ROUNDS:]) for name in names}
    print(f"\nMedians of {rounds} calls each, 20 ms apart, and the ratio to bare")
    for name, milliseconds in taken.items():
        show(name, milliseconds, taken["bare"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    options = parser.parse_args()
    os.chdir(ROOT)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        Path(folder, "out").mkdir()
        Path(folder, "m.yaml").write_text(json.dumps(MANIFEST))
        environment = {
            "PATH": "/usr/bin:/bin",
            "REACH_STATE_DIR": f"{folder}/state",
            "REACH_MANIFEST": f"{folder}/m.yaml",
        }
        path = f"{folder}/socket"
        start = {
            "env": environment,
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.DEVNULL,
        }
        serve = ["build/reach", "serve", "--enforcer", "landlock", "--socket"]
        sidecar = subprocess.Popen([*serve, path], **start)
        time.sleep(1)  # in which root's sidecar gives the state folder to its own user
        mcp = subprocess.Popen(["build/reach", "mcp", "--enforcer", "landlock"], **start)
        bubblewrap = [shutil.which("bwrap") or "bwrap", *BUBBLEWRAP, "/bin/true"]
        thin = ["build/reach-exec", "--socket", path, "--tool", "t"]
        lines = {
            "bare": lambda: time_once(["/bin/true"], environment),
            "MCP": lambda: time_mcp(mcp),
            "sidecar": lambda: time_sidecar(path, "t"),
            "sidecar, a write tool": lambda: time_sidecar(path, "writes"),
            "reach-exec --socket": lambda: time_once(thin, environment),
            "bubblewrap": lambda: time_once(bubblewrap, environment),
        }
        try:
            time.sleep(1)
            report(lines, options.rounds)
        finally:
            for server in mcp, sidecar:
                server.terminate()
                server.communicate()


if __name__ == "__main__":
    main()
