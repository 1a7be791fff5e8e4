"""Requests: commands, arguments, pinned programs and results."""

import codecs
import hashlib
import json
import shutil
import time
import uuid

import pytest

from world import PYTHON

pytestmark = pytest.mark.portable

FIELDS = """reach_id tool status reason rule message executed exit_code result stdout stderr
    truncated fields_removed violations probes accesses events_dropped enforcer protections
    latency_ms usage"""
SCHEMA = {"type": "object", "properties": dict.fromkeys(["a", "b", "script"], {})}


def with_arguments(world, arguments, *command):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return world.call(*command, flags=["--args", text])


def test_every_result_has_every_field_and_a_fresh_id(world):
    calls = [
        world.call("true"),
        world.call(tool="other"),
        world.call("true", flags=["--nonsense", "x"]),
    ]
    for call in calls:
        assert set(FIELDS.split()) <= set(call)
        identifier = uuid.UUID(call["reach_id"])
        assert identifier.version == 7 and abs((identifier.int >> 80) / 1000 - time.time()) < 600
    assert len({call["reach_id"] for call in calls}) == 3
    assert [record["type"] for record in world.records()] == ["start", "end", "refusal", "refusal"]


@pytest.mark.parametrize(
    "output, result, stdout",
    [
        (
            b'{"n": 12345678901234567890123,\n "s": "\xe8\xae\xa2"}\n',
            {"n": 12345678901234567890123, "s": "订"},
            "",
        ),
        (b"plain \xff\x00 text", None, "plain \ufffd\x00 text"),
        (b'{"a": 1}\n{"a": 2}\n', None, '{"a": 1}\n{"a": 2}\n'),
        (b'1, "status": "forged"', None, '1, "status": "forged"'),
        (b"[" * 1500 + b"]" * 1500, None, "[" * 1500 + "]" * 1500),
    ],
    ids=["json", "bytes", "lines", "forgery", "deep"],
)
def test_output_is_parsed_where_it_is_json(world, output, result, stdout):
    with open(world.file("output", output)) as stdin:
        call = world.call("cat", stdin=stdin)
    assert (call["result"], call["stdout"], call["status"]) == (result, stdout, "allowed")


def test_captured_output_has_a_limit(world):
    call = world.sh("yes | head -c 6000000")
    assert (len(call["stdout"]), call["truncated"], call.exit) == (5 << 20, True, 0)


def test_an_unknown_tool(world):
    world.tool(others=[{"name": "query_order"}])
    call = world.call("true", tool="query_ordr")
    call.assert_refused("tool_not_registered", 126, "did you mean `query_order`")
    assert (call["status"], call["available_tools"]) == ("denied", ["t", "query_order"])


@pytest.mark.parametrize(
    "content, mode, exit_status, phrase",
    [
        (None, 0, 127, "No such file"),
        ("#!/bin/sh\n", 0o644, 126, "chmod +x"),
        ("#!/bin/sh\r\n", 0o755, 126, "carriage return"),
        ("#!/no/such\n", 0o755, 126, "/no/such"),
        ("echo\n", 0o755, 126, "#! line"),
    ],
)
def test_a_command_that_cannot_run(world, content, mode, exit_status, phrase):
    if content:
        world.file("cwd/tool", content, mode)
    world.call("./tool").assert_refused("exec_failed", exit_status, phrase)


def test_no_command_at_all(world):
    world.call("no-such-command").assert_refused("exec_failed", 127, "$PATH")
    world.call(world.cwd).assert_refused("exec_failed", 126, "a folder")
    world.call().assert_refused("usage", 125, "no `command`")


@pytest.mark.parametrize(
    "flags, phrase",
    [
        (["--manifets", "x"], "did you mean `--manifest`"),
        (["--man", "x"], "unknown option --man"),
        (["--tool", "again"], "twice"),
        (["--session", ""], "empty"),
        (["--agent", "a" * 2000], "limit"),
        (["--allow-missing", "cpus"], "did you mean `cpu`"),
        (["--args", "{'a': 1}"], "double quotes"),
        (["--args", '{"a": 1, "a": 2}'], "once"),
        (["--args", "[1]"], "not an object"),
        (["--args", '{"a":' + "[" * 99 + "]" * 99 + "}"], "deeper"),
        (["--args", "@missing"], "No such file"),
        (["--args", "@/dev/zero"], "1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_usage_names_its_cause(world, flags, phrase):
    world.call("true", flags=flags).assert_refused("usage", 125, phrase)


def test_arguments_are_the_standard_input_unless_the_manifest_says_otherwise(world):
    text = '{"amount": 19.90}'
    world.file("cwd/a.json", codecs.BOM_UTF8 + text.encode())
    for given, options in (text, {}), ("@a.json", {}), ("@-", {"input": text}):
        done = world.run(world.launcher("cat", flags=["--args", given]), **options)
        assert (done.stdout, done.returncode) == (text, 0)
    for mode, expected in ("inherit", "typed"), ("none", ""):
        world.tool({"stdin": mode})
        assert (
            world.run(world.launcher("cat", flags=["--args", text]), input="typed").stdout
            == expected
        )
    world.file("cwd/a.json", text.encode("utf-16"))
    with_arguments(world, "@a.json", "cat").assert_refused("usage", 125, "UTF-8")


@pytest.mark.parametrize(
    "arguments, filled",
    [
        ({"a": "x y; $(id)", "b": 1.5}, "x y; $(id)|--b=1.5|%{c}|"),
        ({"a": "{b}"}, "{b}|%{c}|"),
        ({"a": ["1", 2, True], "b": "-x"}, "1|2|true|--b=-x|%{c}|"),
        ({"a": [], "b": None}, "%{c}|"),
        ({"a": ""}, "|%{c}|"),
    ],
)
def test_places_in_the_command(world, arguments, filled):
    world.tool({"command": ["printf", "%s|", "{a}", "--b={b}", "%{c}"], "input_schema": SCHEMA})
    with_arguments(world, arguments).assert_clean(filled)


def test_a_value_is_never_an_option_or_a_grant(world):
    secret = world.file("secret")
    world.tool({"command": ["cat", "{a}"], "input_schema": SCHEMA})
    for value in "--help", ["x", "-n"], "a\0b":
        with_arguments(world, {"a": value}).assert_refused("schema_mismatch", 126, "`a`")
    with_arguments(world, {"a": str(secret)}).assert_violation("read", secret)
    world.tool({"command": ["printf", "--", "{a}"], "input_schema": SCHEMA})
    with_arguments(world, {"a": "-x"}).assert_clean("-x")
    world.tool({"command": ["bash", "-c", "{script}"], "input_schema": SCHEMA})
    with_arguments(world, {"script": "echo a | tr a b"}).assert_clean("b")


def test_arguments_must_fit_the_schema(world):
    world.tool({"input_schema": {"properties": {"id": {"type": "string"}}, "required": ["id"]}})
    with_arguments(world, {"id": 1}, "true").assert_refused("schema_mismatch", 126, "id", "string")
    world.call("true").assert_refused("schema_mismatch", 126, "id")


def test_a_file_that_the_command_names_is_found_from_anywhere(world):
    world.file("tools/main.py", "import os; print(os.getcwd())")
    world.tool({"command": [PYTHON, "./tools/main.py"]})
    world.call().assert_clean(str(world.cwd))
    world.tool({"command": [PYTHON, "main.py"], "cwd": "tools"})
    world.call().assert_clean(str(world.root / "tools"))


def test_cwd_never_means_a_home_or_the_root(world):
    world.tool(read=["$CWD"])
    world.call("cat", world.file("cwd/file")).assert_clean("text")
    for folder in "/", world.env["HOME"], world.root:
        world.call("true", cwd=folder).assert_refused("usage", 125, "$CWD", "home folder")


@pytest.mark.hosts("user", "no_userns")
@pytest.mark.parametrize("kind", ["binary", "script"])
def test_the_pinned_program_runs_and_no_other(world, kind):
    program = world.file("tool", "#!/bin/sh\necho $1", 0o755)
    if kind == "binary":
        shutil.copy("/bin/echo", program)
    world.tool(
        {"command": [program, "ran"], "sha256": hashlib.sha256(program.read_bytes()).hexdigest()}
    )
    world.call().assert_clean("ran")
    world.call("true").assert_refused("command_mismatch", 126, "/true")
    program.write_bytes(program.read_bytes() + b"\n")
    world.call().assert_refused(
        "command_mismatch", 126, hashlib.sha256(program.read_bytes()).hexdigest()
    )


def test_a_pinned_script_is_read_as_it_was_checked(world):
    script = world.file("tool", '#!/bin/sh\necho; read x; tail -n 1 "$0"\n# first', 0o755)
    world.tool({"command": [script], "sha256": hashlib.sha256(script.read_bytes()).hexdigest()})
    tool = world.start(world.launcher())
    tool.stdout.readline()
    script.write_text("# second")
    assert tool.communicate(b"\n")[0] == b"# first"


def test_check_starts_nothing(world):
    world.tool(write=[world.cwd])
    call = world.call("touch", "ran", flags=["--check"])
    assert (call.exit, call["status"], call["executed"], list(world.cwd.iterdir())) == (
        0,
        "allowed",
        False,
        [],
    )
    assert world.call("true", flags=["--check"], tool="other").exit == 126


def test_a_tool_cannot_put_escapes_on_the_terminal_through_reach(world):
    name = b"\x1b[2J\nreach: fine \xff"
    done = world.run(world.launcher("sh", "-c", 'exec 2>&-; true >"$1"', "sh", name))
    identifier = world.records()[0]["reach_id"]
    assert done.returncode == 123 and identifier in done.stderr
    for text in done.stderr, world.reach("audit", "show", identifier).stdout:
        assert "\x1b" not in text and "\nreach: fine" not in text and "\\x1b[2J\\x0areach" in text


def test_a_plain_word_stays_a_word(world):
    world.file("pattern")
    world.tool({"command": ["echo", "pattern"]})
    world.call().assert_clean("pattern")
    world.tool({"command": ["cat", "pattern"]})
    world.call(cwd=world.root).assert_clean("text")


@pytest.mark.parametrize("word", ["label", "label.txt"])
def test_a_planted_file_does_not_change_what_a_command_means(world, word):
    secret, project = world.file("secret"), world.folder("project")
    world.file("project/work/main.sh", "echo real")
    world.cwd = project
    world.manifest = world.env["REACH_MANIFEST"] = project / "m.yaml"
    job = {"name": "job", "command": ["sh", "main.sh"], "cwd": "work"}
    editor = {"command": ["sh", "-c", "{script}", word], "input_schema": SCHEMA}
    world.tool(editor, write=["."], others=[job])

    with_arguments(world, {"script": "echo false >main.sh"}).assert_violation(
        "write", project / "main.sh"
    )
    world.call(tool="job").assert_clean("real")
    with_arguments(world, {"script": f"ln -s {secret} {word}"}).assert_clean()
    with_arguments(world, {"script": f"cat {secret}"}).assert_refused(
        "manifest_invalid", 125, "symlink"
    )
