"""A result changes nothing in silence, and has no more in it than a model can use."""

import base64
import json

import pytest

from protocols import Mcp

portable = pytest.mark.portable


@portable
def test_bytes_that_are_not_utf8_are_flagged_and_kept(gates, world):
    gates.declare(t="""command: [sh, -c, 'printf "caf\\351"']""")
    clean = gates.printing("caf\ufffd\0")
    assert (clean["message"], "invalid_utf8" in clean, "stdout_base64" in clean) == ("", 0, 0)
    for result in gates.call(), Mcp(world).call()["structuredContent"]:
        assert (result["stdout"], result["invalid_utf8"]) == ("caf\ufffd", True)
        assert base64.b64decode(result["stdout_base64"]) == b"caf\xe9"
        assert "not UTF-8" in result["message"] and "stderr_base64" not in result
    call = gates.printing("[1]", then="printf '\\377' >&2")
    assert (call["result"], call["invalid_utf8"], call["stderr_base64"]) == ([1], True, "/w==")


FLOOD = """
for n in $(seq 500); do true >"$1$n"; done 2>/dev/null
cat ../private 2>/dev/null
for n in $(seq 500); do true >"$1-$n"; done 2>/dev/null
"""


@portable
@pytest.mark.parametrize("name", ["f", "\x01" * 240], ids=["short", "long"])
def test_a_flood_of_refusals_is_counted_and_not_listed(world, name):
    private = world.file("private")
    call = world.sh(FLOOD, name)
    assert len(json.dumps(call)) < 9000 and ("read", str(private)) in call.events()
    assert sum(event["count"] for event in call["violations"] + call["probes"]) + call[
        "events_dropped"
    ] == sum(call["events_recorded"].values())
    assert call["events_recorded"]["violations"] == len(world.records()[-1]["violations"]) == 1001
    notes = world.run(world.launcher("sh", "-c", FLOOD, "sh", name)).stderr
    assert len(notes) < 6000 and f"read {private}" in notes
    shown = notes.count("violation: ")
    assert f"and {1001 - shown} more\n" in notes


@portable
@pytest.mark.parametrize(
    "secret, kept, gone",
    [
        (
            "1201",
            "2026120100001 1201.50 3.1201 2026-1201 af1201be",
            ["{}", "pin={}.", "\\u0020{}", "%20{}", "-p{}", "'{}'"],
        ),
        ("20261201", "2026120100001", ["{}"]),
        ("admin", "administrator sysadmin", ["{}:{}@db", "\\n{}", "\x1b[1;32m{}", "-p{}"]),
        ("hunter2", "hunter", ["the{}nd"]),
    ],
)
@pytest.mark.parametrize("as_argument", [False, True])
def test_a_short_secret_goes_only_where_it_is_itself(gates, world, secret, kept, gone, as_argument):
    world.env["HIDDEN"] = secret
    keys = "" if as_argument else ", secrets: {KEY: {env: HIDDEN}}"
    gates.declare("audit: {redact: [pin]}", t=f"stdin: inherit{keys}")
    args = {"pin": secret} if as_argument else {}
    printed, expected = (" ".join([kept, *gone]).replace("{}", v) for v in (secret, "[redacted]"))
    assert gates.printing(printed, args=args)["stdout"] == expected
    done = world.run(world.launcher("cat", flags=["--args", json.dumps(args)]), input=printed)
    assert done.stdout == expected


@portable
def test_a_short_secret_that_may_have_been_other_data_is_owned_up_to(gates, world):
    world.env["HIDDEN"] = "1201"
    gates.declare(t="secrets: {KEY: {env: HIDDEN}}")
    call = gates.printing({"order": 2026120100001, "pin": 1201})
    assert (call["result"], call["message"]) == ({"order": 2026120100001, "pin": "[redacted]"}, "")
    done = world.run(world.launcher("echo", "ORD-1201"))
    assert done.stdout == "ORD-[redacted]\n" and "In 1 place" in done.stderr
