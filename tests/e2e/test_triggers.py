"""audit.triggers keep whole input and output, and only of the calls that match."""

import json
import shutil
from pathlib import Path

import pytest

from journals import unspell

pytestmark = pytest.mark.portable


def declare(gates, triggers, more="", **tools):
    gates.declare(f"audit: {{triggers: [{triggers}], {more}}}", **tools)


def story(gates, call):
    return gates.reach("audit", "show", call["reach_id"])[0]


def kept(gates, call):
    path = story(gates, call).get("kept")
    return path and json.loads(Path(path).read_text())


def test_only_a_matching_call_is_kept_and_all_of_it(gates):
    declare(gates, "{name: refused, status: [Denied, violation]}", t="max_response_payload: 1K")
    output = b"line \xff\0\n" * 50_000
    arguments = {"body": "x" * 100_000}
    clean = gates.printing(output)
    call = gates.printing(output, then=f"cat {gates.world.file('secret')}")
    denied = gates.call("other", args=arguments)
    assert kept(gates, clean) is None and call["truncated"]
    whole = kept(gates, call)
    assert (unspell(whole["stdout"]), whole["truncated"]) == (output, False)
    assert "Permission denied" in whole["stderr"] and story(gates, call)["triggers"] == ["refused"]
    assert kept(gates, denied)["arguments"] == arguments
    files = list((gates.world.journal.parent / "kept").iterdir())
    assert [file.stat().st_mode & 0o77 for file in files] == [0, 0]


def test_output_that_passes_through_is_kept_too(gates):
    world = gates.world
    declare(gates, "{name: all, group: g}", t="group: g", u="")
    for tool in "t", "u":
        done = world.run(world.launcher("sh", "-c", "echo out; echo err >&2; exit 3", tool=tool))
        assert (done.stdout, done.stderr, done.returncode) == ("out\n", "err\n", 3)
    whole, other = [kept(gates, call) for call in gates.reach("audit", "list")]
    assert (whole["stdout"], whole["stderr"], other) == ("out\n", "err\n", None)


def test_more_than_the_limit_is_cut_and_says_so(gates):
    declare(gates, "{name: all}")
    whole = kept(gates, gates.call(command=["sh", "-c", "yes abcdefg | head -c 17M"]))
    assert (len(whole["stdout"]), whole["truncated"]) == (16 << 20, True)


def test_secrets_redacted_values_and_removed_fields_stay_out(gates):
    world = gates.world
    world.env["KEY"] = "the-api-key"
    declare(
        gates,
        "{name: all}",
        "redact: [password]",
        t="secrets: {KEY: {env: KEY}}",
        v="fields_whitelist: [a]",
    )
    echoed = gates.call(args={"password": "hunter22"}, command=["sh", "-c", "echo $KEY; cat"])
    viewed = gates.printing({"a": 1, "ssn": "078-05-1120"}, "v")
    assert kept(gates, echoed)["stdout"].count("[redacted]") == 2
    assert json.loads(kept(gates, viewed)["stdout"]) == {"a": 1}
    everything = b"".join(f.read_bytes() for f in world.state.rglob("*") if f.is_file())
    assert not [text for text in [b"the-api-key", b"hunter22", b"078-05"] if text in everything]


def test_a_redacted_value_that_is_too_short_to_find_keeps_the_streams_out(gates):
    declare(gates, "{name: all}", "redact: [cvv]")
    whole = kept(gates, gates.call(args={"cvv": "737"}, command=["cat"]))
    assert (whole["arguments"], whole.get("stdout"), whole["truncated"]) == (
        {"cvv": "[redacted]"},
        None,
        True,
    )


def test_latency_target_and_count(gates):
    declare(
        gates,
        """{name: slow, latency_above: 200ms, tool: u}, {name: never, latency_above: 1h},
        {name: pay, target: ./hr}, {name: burst, tool: t, count: 3, within: 1h, by: agent}""",
        t="",
        u="",
        w="",
    )
    calls = [gates.call(agent=agent) for agent in "aabaab"]
    calls.append(gates.call("u", command=["sleep", "0.3"]))
    calls += [gates.call("w", command=["cat", gates.world.file(name)]) for name in ("hr/a", "b")]
    assert [story(gates, call).get("triggers") for call in calls] == [
        *[None, None, None, ["burst"], ["burst"], None],
        *[["slow"], ["pay"], None],
    ]


def test_a_kept_file_is_verified_and_pruned_with_its_record(gates):
    declare(gates, "{name: all}")
    path = Path(story(gates, call := gates.printing("text"))["kept"])
    original = path.read_bytes()
    path.write_bytes(original.replace(b"text", b"next"))
    assert "was changed" in story(gates, call)["kept_error"]
    assert str(path) in gates.reach("audit", "verify", status=1)[0]["findings"][0]["message"]
    path.write_bytes(original)
    gates.reach("audit", "prune", older_than="2999-01-01", force=True)
    assert not path.exists()


def test_a_call_that_cannot_be_kept_is_still_on_record_and_an_alert(gates):
    declare(gates, "{name: all}")
    gates.world.file("state/audit/kept")
    call = gates.call()
    call.assert_clean()
    assert "Not a directory" in story(gates, call)["kept_error"]
    assert [alert["alert"] for alert in gates.reach("audit", "alerts", status=1)] == [
        "audit_unavailable"
    ]


@pytest.mark.parametrize(
    "rules, phrase",
    [
        ("alerts: [{status: denied}]", "has no name"),
        ("alerts: [{name: a}, {name: a}]", "duplicate alert"),
        ("alerts: [{name: a, status: deny}]", "did you mean `denied`"),
        ("alerts: [{name: a, status: running}]", "once it has ended"),
        ("alerts: [{name: a, status: []}]", "empty list"),
        ("alerts: [{name: a, reason: timeuot}]", "did you mean `timeout`"),
        ("alerts: [{name: a, tool: x}]", "no tool `x`"),
        ("alerts: [{name: a, group: x}]", "no tool group"),
        ("alerts: [{name: a, count: 5}]", "`within`"),
        ("alerts: [{name: a, count: 99999, within: 1m}]", "limit of 10000"),
        ("alerts: [{name: a, by: agnet}]", "agent"),
        ("alerts: [{name: a, target: '/a/**/b/**/c'}]", "is not a pattern"),
        ("alerts: [{name: a, target: $CWD/a}]", "give the path"),
        ("alerts: [{name: a, target: 10.0.0.0/8}]", "10.0.*"),
        ("alerts: [{name: a, target: 'db.example.com:5432'}]", "only addresses"),
        ("alerts: [{name: audit_unavailable}]", "built in"),
        ("triggers: [{name: a, within: 5m}]", "`count`"),
        ("triggers: [{name: a, priority: P1}]", "under `alerts`"),
        ("triggers: [{name: a, latency_above: 5}]", "with its unit"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(gates, rules, phrase):
    gates.declare(f"audit: {{{rules}}}")
    assert phrase in gates.problems()


def test_verify_misses_the_kept_files_only_in_a_copy_of_the_segments(gates):
    gates.declare("audit: {triggers: [{name: all, tool: t}]}")
    gates.call()
    folder = gates.world.journal.parent
    shutil.rmtree(folder / "kept")
    assert "is missing" in gates.reach("audit", "verify", status=1)[0]["findings"][0]["message"]
    gates.reach("audit", "verify", journal=shutil.copytree(folder, gates.world.root / "copy"))
