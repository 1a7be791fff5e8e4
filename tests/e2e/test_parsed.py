"""A large manifest is kept parsed. That changes nothing about any call."""

import pytest

pytestmark = pytest.mark.portable
PADDING = "# " + "x" * 8192
TOP = """
    x-shared: &shared {input_schema: {required: [id], properties: {id: {type: integer}, a.b: {}}}}
    risk: {approval_threshold: 5, rules: [{argument: a.b, above: 1, add: 9}]}
"""


@pytest.fixture
def large(gates, world):
    def declare(top=TOP, padding=PADDING):
        world.file("cwd/u.sh", "echo '{\"n\": 1}'")
        gates.declare(
            f"{top}\n    {padding}",
            t="<<: *shared, ARGS: {deny_ids: [13]}, fallback_action: ask, command: [echo, '{id}']",
            u="command: [sh, ./cwd/u.sh], output_schema: {required: [m]}, <<: *shared, "
            f"secrets: {{KEY: {{file: {world.file('cwd/key', 'not for the others')}}}}}",
            w="permission_level: write, require_approval: false, sandbox: {write: [./cwd]}, "
            "command: [sh, -c, 'cat key; echo >u.sh']",
        )

    return declare


def entries(world):
    return list((world.state / "parsed").iterdir())


def outcomes(gates):
    calls = [
        gates.call("t", {"id": 7}),
        gates.call("t", {"id": "seven"}),
        gates.call("t", {"id": 13}),
        gates.call("t", {"id": 7, "a.b": 2}),
        gates.call("u", {"id": 7}),
        gates.call("u", {}),
        gates.call("w"),
        gates.call("tt"),
    ]
    kept = "reason rule result fallback_action available_tools".split()
    return [(call.events(), *map(call.get, kept)) for call in calls]


def test_calls_end_as_they_do_without(gates, world, large):
    large(padding="#")
    expected = outcomes(gates)
    assert not (world.state / "parsed").exists()
    assert len({reason for _, reason, *_ in expected}) == 6 and len(expected[6][0]) == 2
    large()
    gates.call("w")
    [entry] = entries(world)
    inode = entry.stat().st_ino
    assert outcomes(gates) == expected
    assert entry.stat().st_ino == inode


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-1],
        lambda whole: whole[:200] + bytes(len(whole) - 200),
        lambda whole: whole.replace(b"integer", b"boolean"),
        lambda whole: b"another version" + whole[15:],
    ],
)
def test_a_damaged_entry_is_made_again(gates, world, large, damage):
    large()
    gates.call("t", {"id": 7})
    [entry] = entries(world)
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    gates.call("t", {"id": 7}).assert_clean("7")
    assert entry.read_bytes() == whole


def test_an_entry_counts_only_for_its_own_text(gates, world, large):
    large()
    gates.call("t", {"id": 7})
    whole = entries(world)[0].read_bytes()
    large(TOP.replace("integer", "boolean"))
    for number in range(256):
        world.file(f"state/parsed/{number:02x}", whole, 0o600)
    assert gates.reasons(2, "t", {"id": 7}) == ["schema_mismatch"] * 2


def test_a_mistake_in_another_tool_always_fails_the_call(gates, large):
    large(TOP.replace("integer", "integr"))
    assert gates.reasons(2, "w") == ["manifest_invalid"] * 2


def test_no_tool_reaches_an_entry(gates, world):
    writes = "permission_level: write, require_approval: false, sandbox: {write: [.]}"
    gates.declare(PADDING, t=writes)
    gates.call()
    [entry] = entries(world)
    assert len(gates.call(command=["sh", "-c", f"cat {entry}; echo >{entry}"]).events()) == 2


def test_a_call_works_where_none_can_be_kept(gates, world, large):
    large()
    world.file("state/parsed")
    gates.call("t", {"id": 7}).assert_clean("7")
