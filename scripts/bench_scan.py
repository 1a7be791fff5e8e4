"""Reads Debian's programs, and times the reading of a large one beside objdump."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from bench import ROOT, time_once

# Model-labelled, from what each is for.
CHANGE_FILES = """rm tee sed gzip cp mv mkdir touch ln chmod truncate dd install tar split sort
shred rmdir mktemp xz patch csplit chown mkfifo uniq shuf find fallocate link unlink""".split()
CHANGE_NONE = """cat wc grep sha256sum head tail ls cut tr od stat du cmp diff base64 nl tac
readlink seq date md5sum id comm paste rev fold join df free jq""".split()
LEAST_FOUND = 0.95
MOST_WRONG = 0.10
LARGE = "/usr/bin/node"


def direct_calls(scan: list[str], program: str) -> list[str]:
    path = shutil.which(program, path="/usr/bin:/bin") or program
    done = subprocess.run([*scan, "--json", "--", path], capture_output=True)
    (tool,) = json.loads(done.stdout)["tools"]
    if not tool["read"]:
        raise SystemExit(f"bench: {tool['not_analysed']}")
    return sorted({finding["call"] for finding in tool["findings"] if finding["fails"]})


def share_flagged(scan: list[str], label: str, programs: list[str]) -> float:
    found = {program: direct_calls(scan, program) for program in programs}
    flagged = sum(map(bool, found.values()))
    print(f"\n{label}: {flagged} of {len(programs)} flagged")
    for program, calls in found.items():
        print(f"  {program:12}{' '.join(calls) or '-'}")
    return flagged / len(programs)


def time_large(scan: list[str], folder: str) -> None:
    Path(folder, "m.yaml").write_text(
        "reach: {tools: [{name: t, scan: {accept: [{call: '*', reason: only timed}]}}]}"
    )
    environment = {"PATH": "/usr/bin:/bin", "HOME": folder}
    ours = time_once([*scan, "--", LARGE], environment)
    theirs = time_once(["/usr/bin/objdump", "-d", LARGE], environment)
    size = Path(LARGE).stat().st_size / 1e6
    print(
        f"\n{LARGE}, {size:.0f} MB: read in {ours / 1000:.1f} s, {ours / theirs:.2f} of objdump -d"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reach", default=str(ROOT / "build/reach"))
    parser.add_argument("--no-times", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.yaml").write_text("reach: {tools: [{name: t}]}")
        scan = [options.reach, "scan", "--no-run", "--manifest", f"{folder}/m.yaml"]
        found = share_flagged(scan, "change files", CHANGE_FILES)
        wrong = share_flagged(scan, "change none", CHANGE_NONE)
        if not options.no_times:
            time_large(scan, folder)
    if found < LEAST_FOUND or wrong > MOST_WRONG:
        raise SystemExit(
            f"the scan must find {LEAST_FOUND:.0%}, and be wrong on at most {MOST_WRONG:.0%}"
        )


if __name__ == "__main__":
    main()
