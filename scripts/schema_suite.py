"""Runs the draft2020-12 folder of the JSON Schema Test Suite through `reach-exec --check`."""

import argparse
import collections
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

LAUNCHER = Path(__file__).resolve().parent.parent / "build/reach-exec"
LEAST_SUPPORTED = 0.95
# The suite expects that no format is checked. Reach checks these, as the standard lets it.
CHECKED_FORMATS = """date date-time time duration email uuid hostname ipv4 ipv6 uri iri
                     uri-reference iri-reference""".split()


def manifest_for(schema: Any) -> str:
    """Arguments are an object, so the case goes into one. An $id keeps `#` meaning the case."""
    inner = {"$id": "urn:case", **schema} if isinstance(schema, dict) else schema
    tool = {"name": "t", "command": ["true"], "input_schema": {"properties": {"v": inner}}}
    return json.dumps({"reach": {"tools": [tool]}}, ensure_ascii=False)


def judge(folder: Path, schema: Any, case: dict[str, Any]) -> tuple[str, str]:
    (folder / "manifest.yaml").write_text(manifest_for(schema))
    done = subprocess.run(
        [LAUNCHER, "--manifest", folder / "manifest.yaml"]
        + "--tool t --check --json --args @-".split(),
        input=json.dumps({"v": case["data"]}).encode(),
        env={"REACH_STATE_DIR": str(folder / "state")},
        stdout=subprocess.PIPE,
    )
    result = json.loads(done.stdout)
    if result["reason"] == "manifest_invalid":
        return "refused when it loads", result["message"]
    if result["reason"] == ("ok" if case["valid"] else "schema_mismatch"):
        return "right", ""
    is_format = isinstance(schema, dict) and schema.get("format") in CHECKED_FORMATS
    if is_format and "only an annotation" in case["description"]:
        return "refused for a format that Reach checks", result["message"]
    return "wrong", result["message"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path, help="the folder of type.json, ref.json and so on")
    parser.add_argument("--verbose", action="store_true", help="list each case that is not right")
    options = parser.parse_args()
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(options.suite.glob("*.json")):
            for group in json.loads(path.read_text()):
                for case in group["tests"]:
                    verdict, message = judge(Path(folder), group["schema"], case)
                    counts[verdict] += 1
                    if verdict == "wrong" or (options.verbose and verdict != "right"):
                        print(f"{verdict}: {path.name}: {group['description']}: {message}")
    total = sum(counts.values())
    if not total:
        raise SystemExit(f"{options.suite} holds no case; name the folder of type.json")
    for verdict, count in counts.most_common():
        print(f"{count:5} {count / total:6.1%} {verdict}")
    raise SystemExit(bool(counts["wrong"]) or counts["right"] < LEAST_SUPPORTED * total)


if __name__ == "__main__":
    main()
