"""The jobs in docs/guides/ci.md, run as each forge's runner runs their scripts."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

pytestmark = pytest.mark.portable

PAGE = (Path(__file__).resolve().parents[2] / "docs/guides/ci.md").read_text()
GITHUB, GITLAB = map(yaml.safe_load, re.findall("```yaml\n(.*?)```", PAGE, re.S)[-2:])
SOURCE = (
    "#include <unistd.h>\nint main(int count, char **words) { if (count > 1) unlink(words[1]); }\n"
)
ACCEPTS = "command: [./tool], scan: {accept: [{call: unlink, reason: its own}]}"


def on_github(world):
    """Each step has a shell of its own. After a failure, only `always()` runs."""
    statuses = [0]
    for step in GITHUB["jobs"]["reach"]["steps"]:
        if "run" in step and (not any(statuses) or step.get("if") == "always()"):
            statuses.append(world.run(["sh", "-e", "-c", step["run"]], cwd=world.root).returncode)
    return max(statuses)


def on_gitlab(world):
    """All lines share one shell, and the status of the last is lost."""
    script = "\n".join(["set -eo pipefail", *GITLAB["reach"]["script"], "exit 0"])
    return world.run(["bash", "-c", script], cwd=world.root).returncode


@pytest.fixture(params=[on_github, on_gitlab])
def job(request, gates, world):
    """Runs the job on a change from one tool to another. Only installing and building are faked."""

    def git(*words):
        argv = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words]
        return subprocess.check_output(argv, cwd=world.root, env=world.env, text=True).strip()

    def run(old, new, broken=None):
        for name in "bin/apt-get", "bin/make", "vendor/reach/scripts/deps":
            world.file(name, f"#!/bin/sh\nexit {int(Path(name).name == broken)}\n", 0o755)
        (world.root / "vendor/reach/build").symlink_to(world.programs)
        subprocess.run(["gcc", "-o", world.root / "tool", world.file("tool.c", SOURCE)], check=True)
        git("init", "-q")
        for keys in old, new:
            gates.declare(t=keys)
            git("add", world.manifest.name)
            git("commit", "-q", "--allow-empty", "-m", "a")
        world.env["PATH"] = f"{world.root}/bin:{world.env['PATH']}"
        world.env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] = git("rev-parse", "HEAD^")
        return request.param(world)

    return run


def alerts(world):
    """How many the forge is given."""
    if (world.root / "reach.xml").exists():
        return int(ElementTree.parse(world.root / "reach.xml").getroot()[0].get("failures"))
    return len(json.loads((world.root / "reach.sarif").read_text())["runs"][0]["results"])


@pytest.mark.parametrize(
    "old, new, status, count",
    [
        (ACCEPTS, ACCEPTS, 0, 0),
        ("command: [./tool]", "command: [./tool]", 1, 1),
        (ACCEPTS, f"{ACCEPTS}, sandbox: {{read: [./cwd]}}", 1, 0),
        ("command: [./tool]", "command: [./tool], sandbox: {read: [./cwd]}", 1, 1),
    ],
    ids=["clean", "finding", "gain", "both"],
)
def test_a_job_fails_for_a_finding_or_a_gain(world, job, old, new, status, count):
    assert (job(old, new), alerts(world)) == (status, count)


def test_a_job_fails_where_the_scan_cannot_run(world, job):
    assert job("", "permision_level: read") == 2
    assert not (world.root / "reach.sarif").exists()


@pytest.mark.parametrize("step", ["apt-get", "deps", "make"])
def test_a_job_fails_with_its_build(job, step):
    assert job("", "", broken=step) == 1
