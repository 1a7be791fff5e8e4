"""reach scan, on programs that the tests build."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gates import MARKING

CHECKOUT = Path(__file__).resolve().parents[2]
SUBJECT = CHECKOUT / "tests/programs/subject.c"
WRITES = {"openat", "open", "fopen", "unlink", "mkdirat", "fchmodat", "connect"}
COMPILERS = ["gcc", "clang", "aarch64-linux-gnu-gcc"]
portable = pytest.mark.portable


def build(world, case, *flags, compiler="gcc", source=SUBJECT, name="subject"):
    if not isinstance(source, Path):
        source = world.file("source.cc" if compiler == "g++" else "source.c", source)
    argv = [compiler, f"-DCASE={case}", "-o", world.root / name, source, *flags]
    subprocess.run(argv, check=True)
    return world.root / name


def scan(world, *words, status):
    done = world.reach("scan", "--json", *words)
    assert done.returncode == status, done.stdout + done.stderr
    (tool,) = json.loads(done.stdout)["tools"]
    return tool


def calls(tool, grade):
    return {finding["call"] for finding in tool["findings"] if finding["grade"] == grade}


@portable
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "flags", ["-fPIE -pie", "-fno-pie -no-pie", "-fno-plt -D_FILE_OFFSET_BITS=64", "-Wl,-z,now"]
)
def test_reading_tells_writes_from_reads(world, compiler, level, flags):
    options = [level, "-s", *flags.split()]
    program = build(world, "reads", *options, compiler=compiler)
    tool = scan(world, "--no-run", "--fail-on", "possible", "--", program, status=0)
    assert (tool["findings"], tool["read"], tool["not_analysed"]) == ([], True, [])
    program = build(world, "writes", *options, compiler=compiler)
    tool = scan(world, "--no-run", "--", program, status=1)
    assert (calls(tool, "direct"), len(tool["findings"])) == (WRITES, len(WRITES))
    assert all(finding["address"].startswith("0x") for finding in tool["findings"])


@portable
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_finding_names_its_place_and_what_settles_it(world, compiler):
    program = build(world, "writes", "-O2", "-g", "-D_FORTIFY_SOURCE=2", compiler=compiler)
    found = {each["call"]: each for each in scan(world, "--", program, status=1)["findings"]}
    line = 1 + SUBJECT.read_text().split("the line of unlink")[0].count("\n")
    assert (found["unlink"]["function"], found["unlink"]["source_line"]) == ("main", line)
    assert {each["source_file"] for each in found.values()} == {str(SUBJECT)}
    assert "permission_level: write" in found["unlink"]["remedy"]
    assert '{call: "unlink", function: "main", reason: ...}' in found["unlink"]["remedy"]


@portable
@pytest.mark.parametrize("compiler", COMPILERS)
def test_what_cannot_be_followed_is_a_note(world, compiler):
    program = build(world, "guesses", "-O2", compiler=compiler)
    tool = scan(world, "--no-run", "--", program, status=0)
    assert (calls(tool, "possible"), calls(tool, "direct")) == ({"open", "fopen", "syscall"}, set())
    scan(world, "--no-run", "--fail-on", "possible", "--", program, status=1)


@portable
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_a_static_programs_runtime_is_not_its_own_code(world, compiler):
    program = build(world, "reads", "-O2", "-static", compiler=compiler)
    assert calls(scan(world, "--no-run", "--", program, status=0), "possible")
    program = build(world, "writes", "-O2", "-static", compiler=compiler)
    assert calls(scan(world, "--no-run", "--", program, status=1), "direct") == WRITES
    program = build(world, "writes", "-O2", "-static", "-s", compiler=compiler)
    assert "mkdirat" in calls(scan(world, "--no-run", "--", program, status=0), "possible")


GO = 'package main\nimport "os"\nfunc main() { if len(os.Args) > 2 { %s } }\n'


@portable
@pytest.mark.heavy
@pytest.mark.parametrize("architecture", ["amd64", "arm64"])
def test_go(world, architecture):
    environment = {"PATH": "/usr/bin:/bin", "GOCACHE": world.root / "cache", "GOARCH": architecture}
    for body, direct in ("os.Open(os.Args[1])", set()), ("os.Create(os.Args[1])", {"os.OpenFile"}):
        source = world.file("tool.go", GO % body)
        subprocess.run(["go", "build", source], cwd=world.cwd, env=environment, check=True)
        tool = scan(world, "--no-run", "--", "./tool", status=int(bool(direct)))
        assert calls(tool, "direct") == direct and calls(tool, "possible")


@portable
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_streams_of_cpp(world, level):
    source = "#include <fstream>\nint main(int, char **v) { std::%s file(v[1]); return !file; }"
    for stream, status in ("ifstream", 0), ("ofstream", 1):
        program = build(world, "", level, compiler="g++", source=source % stream)
        tool = scan(world, "--no-run", "--fail-on", "possible", "--", program, status=status)
        assert calls(tool, "possible") == set()


@portable
def test_a_function_that_is_only_pointed_to(world):
    source = "#include <unistd.h>\nint (*f)(const char *) = rmdir;\nint main() { return !f; }"
    tool = scan(world, "--no-run", "--", build(world, "", source=source), status=1)
    assert calls(tool, "direct") == {"rmdir"}


LIBRARY = """#include <stdio.h>
__attribute__((constructor)) static void loaded(void) { fopen("%s", "w"); }
int mail_send(const char *to) { return remove(to); }
"""


@portable
def test_a_library_that_writes_is_read_and_never_loaded(gates, world):
    mark = world.root / "mark"
    library = build(world, "", "-shared", "-fPIC", source=LIBRARY % mark, name="libmail.so")
    linking = ["-Wl,--no-as-needed,-rpath,$ORIGIN", f"-L{world.root}", "-lmail"]
    program = build(world, "mails", "-O2", *linking)
    gates.declare(t="command: [./subject]")
    tool = scan(world, "--no-run", status=0)
    assert calls(tool, "possible") == {"fopen", "remove"} and not mark.exists()
    assert {finding["file"] for finding in tool["findings"]} == {str(library)}
    assert calls(scan(world, status=1), "observed") == {"openat"} and not mark.exists()
    gates.declare(t="command: [./subject], scan: {deny_symbols: ['mail_*']}")
    assert calls(scan(world, "--no-run", status=1), "direct") == {"mail_send"}
    library.unlink()
    assert "libmail.so was not found" in str(scan(world, "--no-run", "--", program, status=1))


@portable
def test_a_declaration_or_an_acceptance_settles_a_finding(gates, world):
    build(world, "writes", "-O2")
    data = "[{source: a, endpoints: ['127.0.0.1:9']}]"
    writer = "command: [./subject], permission_level: write, sandbox: {write: [cwd]}"
    gates.declare(data=data, t=writer)
    assert calls(scan(world, status=1), "direct") == {"connect"}
    gates.declare(data=data, t=f"{writer}, source: a")
    assert scan(world, status=0)["findings"] == []
    for function, status in ("main", 0), ("other", 1):
        entry = f"{{call: connect, function: {function}, reason: its own child}}"
        gates.declare(t=f"{writer}, scan: {{accept: [{entry}]}}")
        (finding,) = scan(world, status=status)["findings"]
        assert finding.get("accepted") == (None if status else "its own child")


@portable
def test_a_fixed_path_outside_the_write_grants(gates, world):
    source = (
        f'#include <stdio.h>\nint main() {{ return remove("{world.root}/cwd/x") + remove("/x"); }}'
    )
    build(world, "", source=source)
    gates.declare(t="command: [./subject], permission_level: write, sandbox: {write: [cwd]}")
    assert [finding["target"] for finding in scan(world, status=1)["findings"]] == ["/x"]


def test_the_leaky_report_is_caught_both_ways(world, checkout):
    tool = scan(world, "--tool", "leaky_report", status=1)
    observed = [each["operation"] for each in tool["findings"] if each["grade"] == "observed"]
    assert (observed, calls(tool, "direct")) == (["write", "read", "connect"], {"open", "connect"})
    assert not (checkout / "build/data/report.cache").exists()
    assert scan(world, "--tool", "query_table", status=0)["clean_trials"] == 1


EXAMPLES = """input_schema: {properties: {x: {}}, examples: [{x: 'true'}, {x: 'touch hidden'}]},
      command: [sh, -c, '{x} 2>&1; true'], rate_limit: 1/day, require_approval: true,
      fields_whitelist: [a], on_violation: warn"""


@pytest.mark.hosts
def test_each_example_is_tried_and_uses_nothing_up(gates, world):
    gates.declare("agents: []", t=EXAMPLES)
    tool = scan(world, status=1)
    assert tool["findings"][0]["target"] == str(world.cwd / "hidden")
    assert (tool["trials"], tool["read"], gates.database.exists()) == (2, False, False)
    assert [record["trial"] for record in world.records() if record["type"] == "start"] == [
        True
    ] * 2
    assert scan(world, "--args", '{"x": "true"}', status=0)["clean_trials"] == 1


@portable
def test_a_trials_output_is_checked(gates, world):
    gates.declare(t="command: [sh, -c, 'echo {}'], output_schema: {type: array}")
    (finding,) = scan(world, status=1)["findings"]
    assert finding["grade"] == "observed" and 'must be of type "array"' in finding["message"]


@portable
def test_a_side_effect_happens_only_on_request(gates, world):
    gates.declare(t=MARKING)
    assert "--allow-effects" in scan(world, status=2)["not_analysed"][0] and gates.runs() == 0
    assert scan(world, "--allow-effects", status=0)["status"] == "passed" and gates.runs() == 1


@portable
@pytest.mark.parametrize(
    "keys, phrase",
    [
        ("command: [sh, -c, 'echo why >&2; exit 3']", "status 3: why"),
        ("command: [sh, -c, 'sleep 9'], sandbox: {limits: {timeout: 50ms}}", "timeout"),
        ("command: [sh, -c, 'true'], input_schema: {required: [x]}", "give --args"),
        ("command: [timeout, '5', sh, -c, 'exit 3']", "runs other code"),
        ("command: [./none]", "No such file"),
        ("command: [./reach_manifest.yaml]", "not an ELF file"),
    ],
)
def test_what_was_not_scanned_never_passes(gates, world, keys, phrase):
    gates.declare(t=keys)
    tool = scan(world, status=2)
    assert tool["status"] == "unscanned" and phrase in str(tool["not_analysed"])
    scan(world, "--allow-unscanned", status=0)


@portable
@pytest.mark.parametrize("compiler", ["gcc", "aarch64-linux-gnu-gcc"])
def test_a_damaged_file_gets_an_answer_and_no_crash(world, compiler):
    whole = build(world, "writes", "-O2", "-g", compiler=compiler).read_bytes()
    chance, statuses = random.Random(7), set()
    for turn in range(40):
        damaged = bytearray(whole)
        for _ in range(30):
            damaged[chance.randrange(len(whole) if turn % 2 else 6000)] = chance.randrange(256)
        done = world.reach("scan", "--no-run", "--", world.file("bad", bytes(damaged), 0o755))
        assert done.returncode in (0, 1, 2) and done.stderr == ""
        assert "is damaged" not in done.stdout
        statuses.add(done.returncode)
    assert 1 in statuses, "no damaged file was read as far as its writes"
    for size in 100, 2500, -100:
        scan(world, "--no-run", "--", world.file("bad", whole[:size], 0o755), status=2)


HOSTILE = '<b>&"[x](y)\x1b[2J\uffff'


@portable
def test_the_formats(gates, world):
    build(world, "writes", "-g")
    accepted = "scan: {accept: [{call: unlink, reason: its own}]}"
    script = json.dumps(["sh", "-c", 'touch "$0"', HOSTILE])
    gates.declare(t=f"command: [./subject], {accepted}", hostile=f"command: {script}", fine="")
    outputs = {}
    for name in "text", "sarif", "junit":
        done = world.reach("scan", "--format", name, cwd=world.root)
        assert done.returncode == 1 and "\x1b" not in done.stdout
        outputs[name] = done.stdout
    assert outputs["text"].endswith("1 passed, 2 failed, 0 unscanned\n")

    sarif = json.loads(outputs["sarif"])
    (run,) = sarif["runs"]
    assert sarif["version"] == "2.1.0" and len(run["results"]) == len(WRITES) + 1
    rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        name = result["message"]["text"].split(":")[0]
        rule = f"{place['artifactLocation']['uri']}:{place['region']['startLine']}"
        assert rule == world.rule_of(f"name: {name},") and result["ruleId"] in rules
        assert bool(result["suppressions"]) == (result["level"] == "note")
        assert not re.search("[{}]", re.sub("{{|}}", "", result["message"]["text"]))
        assert "[x](y)" not in result["message"]["text"]

    suite = ElementTree.fromstring(outputs["junit"])[0]
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert '<b>&"[x](y)' in suite.find("testcase[@name='hostile']/failure").text


@portable
@pytest.mark.parametrize("folder", [".", "cwd", "/"])
def test_a_forge_can_place_each_finding(gates, world, folder):
    world.folder(".git")
    source = world.file("the src/a#1.c", SUBJECT.read_text())
    accepted = "scan: {accept: [\n {call: unlink, reason: its own}]}"
    gates.declare(t=f"command: [./subject], {accepted}")

    def scanned(form, level="-O0"):
        build(world, "writes", "-g", level, source=source)
        return world.reach("scan", "--no-run", "--format", form, cwd=world.root / folder).stdout

    def place(location):
        file, region = (location["physicalLocation"][key] for key in ("artifactLocation", "region"))
        assert file["uriBaseId"] == "%SRCROOT%"
        return file["uri"], region["startLine"]

    def rule(location):
        return "%s:%d" % place(location)

    def fingerprints(run):
        return {r["partialFingerprints"]["primaryLocationLineHash"] for r in run["results"]}

    (run,) = json.loads(scanned("sarif"))["runs"]
    assert run["originalUriBaseIds"]["%SRCROOT%"]["uri"] == f"{world.root.as_uri()}/"
    for result in run["results"]:
        assert place(result["locations"][0])[0] == "the%20src/a%231.c"
        assert rule(result["relatedLocations"][0]) == world.rule_of("name: t,")
    (result,) = (result for result in run["results"] if result["suppressions"])
    (suppression,) = result["suppressions"]
    assert "unlink(" in source.read_text().splitlines()[place(result["locations"][0])[1] - 1]
    assert suppression["justification"] == "its own"
    assert rule(suppression["location"]) == world.rule_of("its own")

    assert len(fingerprints(run)) == len(WRITES)
    assert fingerprints(json.loads(scanned("sarif", "-Og"))["runs"][0]) == fingerprints(run)
    case = ElementTree.fromstring(scanned("junit"))[0][0]
    assert f"{case.get('file')}:{case.get('line')}" == world.rule_of("name: t,")


@portable
@pytest.mark.heavy
def test_debians_programs(pytestconfig):
    reach = CHECKOUT / pytestconfig.getoption("launchers") / "reach"
    argv = [
        sys.executable,
        "-B",
        CHECKOUT / "scripts/bench_scan.py",
        "--reach",
        reach,
        "--no-times",
    ]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@portable
def test_a_denied_symbol_is_found_or_the_report_says_why_not(gates, world):
    source = "void mail_send(char *to) { *to = 0; }\nint main(int c, char **v) { mail_send(v[c]); }"
    gates.declare(t="command: [./subject], scan: {deny_symbols: ['mail_*']}")
    for compiler, level in ("gcc", "-O2"), ("g++", "-O0"):
        build(world, "", level, compiler=compiler, source=source)
        assert "mail_send" in str(calls(scan(world, "--no-run", status=1), "direct"))
    build(world, "", "-s", source=source)
    assert "finds only imports" in str(scan(world, "--no-run", status=0)["not_analysed"])


@portable
def test_flags_that_a_callee_sets_are_unknown(world):
    source = """#include <fcntl.h>
        struct how { int unused, flags; };
        void set(struct how *how) { how->flags = O_WRONLY; }
        int main(int c, char **v) { struct how how = {c, 0}; set(&how); open(*v, how.flags); }"""
    tool = scan(world, "--no-run", "--", build(world, "", source=source), status=0)
    assert calls(tool, "possible") == {"open"}


@portable
@pytest.mark.heavy
@pytest.mark.parametrize("flags", [[], ["-Clink-arg=-s"]])
def test_the_runtime_of_rust_is_not_its_own_code(world, flags):
    source = world.file("tool.rs", 'fn main() { drop(std::fs::read("a")); }')
    subprocess.run(["/usr/bin/rustc", "-O", *flags, source], cwd=world.cwd, check=True)
    assert calls(scan(world, "--no-run", "--", "./tool", status=0), "possible")
