"""Measures the guard on HTTP: its rate beside two other proxies, its memory, and its start."""

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench import ROOT, medians, show
from servers import free_port
from web import Authority, Certificate, Nginx, listening, new_authority, nginx
from world import descendants

SYSTEM_BUNDLE = Path("/etc/ssl/certs/ca-certificates.crt")
CONNECTIONS = 8
STREAMS = 8
UPSTREAM = "upstream origin {{ server 127.0.0.1:{}; keepalive 64; keepalive_requests 1000000000; }}"
REVERSE_PROXY = """location / {{
    proxy_pass https://origin;
    proxy_set_header Connection "";
    proxy_buffering on;
    proxy_ssl_verify on;
    proxy_ssl_name localhost;
    proxy_ssl_trusted_certificate {};
}}"""


def url_of(port: int, scheme: str = "https") -> str:
    return f"{scheme}://127.0.0.1:{port}"


def write_manifest(origin: Nginx, authority: Authority, bundle: Path, path: Path) -> None:
    """`unread` has no guard. Its network takes a side effect, so all the tools have one."""
    secret = path.with_name("token")
    secret.write_text("correct-horse-battery")
    secure = {"endpoints": [url_of(origin.port)], "ca": str(authority.path)}
    data = [
        {"source": "https", **secure},
        {"source": "http", "endpoints": [url_of(origin.plain_port, "http")]},
        {"source": "secret", **secure, "secrets": {"TOKEN": {"file": str(secret)}}},
    ]
    sandbox = {"read": [str(bundle)], "limits": {"timeout": "10m"}}
    bare = [f"127.0.0.1:{port}" for port in (origin.port, origin.plain_port)]
    tools = [
        *({"name": each["source"], "source": each["source"], "sandbox": sandbox} for each in data),
        {"name": "unread", "sandbox": {**sandbox, "network": bare}},
    ]
    tools = [{**tool, "side_effect": True, "require_approval": False} for tool in tools]
    path.write_text(json.dumps({"reach": {"data": data, "tools": tools}}))


def confined(tool: str, *command: object) -> list[str]:
    launcher = ["build/reach-exec", "--enforcer", "landlock", "--tool", tool, "--"]
    return [*launcher, *map(str, command)]


@contextlib.contextmanager
def proxies(origin: Nginx, authority: Authority, own: Certificate) -> Iterator[dict[str, int]]:
    """Gives their ports. Like the guard, each ends TLS, and verifies the origin's certificate."""
    port = free_port()
    mitmproxy = [
        *["mitmdump", "--quiet", "--mode", f"reverse:{url_of(origin.port)}"],
        *["--listen-host", "127.0.0.1", "--listen-port", port],
        *["--set", f"confdir={origin.folder}/mitmproxy"],
        *["--set", "connection_strategy=lazy"],  # or else it offers no HTTP/2
        *["--set", f"ssl_verify_upstream_trusted_ca={authority.path}"],
    ]
    settings, locations = UPSTREAM.format(origin.port), REVERSE_PROXY.format(authority.path)
    with nginx(own, settings=settings, locations=locations, logs=False) as proxy:
        with listening(mitmproxy, port):
            yield {"nginx": proxy.port, "mitmproxy": port}


def load(version: str, port: int, seconds: int) -> list[str]:
    program = ["wrk", f"-d{seconds}"]
    if version == "HTTP/2":
        program = ["h2load", f"-D{seconds}", f"-m{STREAMS}"]
    return [*program, "-t1", f"-c{CONNECTIONS}", f"{url_of(port)}/hello"]


def rate_of(command: list[str], environment: dict[str, str]) -> float:
    """Both programs count a failure as a request, and exit with 0."""
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    rate = float("".join(re.findall(r"Requests/sec: *([\d.]+)|([\d.]+) req/s", done.stdout)[0]))
    if not rate or re.search(r"Non-2xx|Socket errors|[1-9]\d* failed|: http/1.1", done.stdout):
        raise SystemExit(f"bench: {' '.join(command)} met errors\n{done.stdout}")
    return rate


def compare_rates(commands: dict[str, list[str]], environment: dict[str, str], turns: int) -> None:
    rates = [[rate_of(command, environment) for command in commands.values()] for _ in range(turns)]
    taken = dict(zip(commands, map(statistics.median, zip(*rates))))
    for name, rate in taken.items():
        print(f"  {name:12}{rate:9.0f}/s{taken['guard'] / rate:8.2f}")


def peak_memory(tool: str, option: str, url: str, environment: dict[str, str]) -> float:
    """In MB. The tool waits for its input, so that the guard is still there to be asked."""
    script = f"curl -fsS {option} -o /dev/null -w '%{{size_download}}\\n' {url} && cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(confined(tool, "sh", "-c", script), env=environment, **pipes) as call:
        assert call.stdout and int(call.stdout.readline()) == 10**9
        [guard] = descendants(call.pid, "reach-guard")
        status = Path(f"/proc/{guard}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def report_memory(origin: Nginx, environment: dict[str, str]) -> None:
    with open(origin.files / "large", "wb") as large:
        large.truncate(10**9)
    print("\nThe guard's peak resident memory for a download of 1 GB (target: under 32 MB)")
    for version, option in ("HTTP/1.1", "--http1.1"), ("HTTP/2", "--http2"):
        for tool, remark in ("https", ""), ("secret", ", with a secret"):
            peak = peak_memory(tool, option, f"{url_of(origin.port)}/large", environment)
            print(f"  {version + remark:24}{peak:6.1f} MB")


def compare_calls(url: str, bundle: Path, environment: dict[str, str], rounds: int) -> None:
    scheme = url.partition(":")[0]
    curl = ["curl", "-fsS", f"{url}/hello"]
    commands = {
        "unread": confined("unread", *curl, "--cacert", bundle),
        "guarded": confined(scheme, *curl),
    }
    taken = medians(commands, environment, rounds)
    print(f"\ncurl by {scheme}: medians of {rounds} confined calls, and the ratio (target: 1.3)")
    for name in commands:
        show(name, taken[name], taken["unread"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    options = parser.parse_args()
    os.chdir(ROOT)
    with new_authority() as authority, nginx(authority.issue(), logs=False) as origin:
        bundle, manifest = origin.folder / "bundle.pem", origin.folder / "m.yaml"
        bundle.write_bytes(SYSTEM_BUNDLE.read_bytes() + authority.path.read_bytes())
        write_manifest(origin, authority, bundle, manifest)
        environment = {
            "PATH": "/usr/bin:/bin",
            "REACH_STATE_DIR": str(origin.folder / "state"),
            "REACH_MANIFEST": str(manifest),
        }
        for url in url_of(origin.port), url_of(origin.plain_port, "http"):
            compare_calls(url, bundle, environment, options.rounds)
        if not options.turns:
            return
        report_memory(origin, environment)
        print(f"\nRequests over TLS: medians of {options.turns} turns of {options.seconds} s,")
        print("and the guard's ratio to each (targets: 0.5 to nginx, 10 to mitmproxy)")
        with proxies(origin, authority, authority.issue()) as ports:
            for version in "HTTP/1.1", "HTTP/2":
                commands = {
                    name: load(version, port, options.seconds)
                    for name, port in {"direct": origin.port, **ports}.items()
                }
                commands["guard"] = confined("https", *commands["direct"])
                print(f"{version} on {CONNECTIONS} connections")
                compare_rates(commands, environment, options.turns)


if __name__ == "__main__":
    main()
