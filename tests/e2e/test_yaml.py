"""A manifest means what its reviewer and every YAML reader take it for, or is refused."""

import json

import pytest
import yaml

pytestmark = pytest.mark.portable
HEAD = """\
x-a: &a {cost: 1}
x-b: &b {cost: 2, owner: 订单}
reach:
  tools:
    - name: t
      command: ['true']
"""


def declare(gates, lines, encoding="utf-8"):
    """The lines start at line 7."""
    text = HEAD + "".join(f"      {line}\n" for line in lines.split("\n"))
    gates.world.file(gates.world.manifest, text.encode(encoding))


def of_v(keys):
    return "input_schema: {properties: {v: {%s}}}" % keys


@pytest.mark.parametrize(
    "lines, line, phrase",
    [
        *[(f"# note{c}      cost: 5", 7, f"U+{ord(c):04X}") for c in "\x85\u2028\u2029\x0c\x1b"],
        *[(f"# {c}", 7, "order in which") for c in "\u202e\u2066"],
        ("# note\r      cost: 5", 7, "carriage return"),
        ("description: a\U000e0041", 7, "\\U000E0041"),
        ("description: a" + "\u200b" * 4, 7, "zero-width"),
        ("sandbox: {deny: ['**/.e\u200bnv']}", 7, "zero-width"),
        ("sandbox: {deny: ['**/数\u200d据']}", 7, "U+200D"),
        ('args: {deny_tables: [a,\n  "h\xadr"]}', 8, "U+00AD"),
        (of_v("const: a\ufe0f"), 7, "U+FE0F"),
        ("description: &d h\u2060r", 7, "U+2060"),
        ("input_schema: {properties: {v\u2003: {}}}", 7, "looks like a space"),
        ("input_schema: {title: a\xa0#, maxProperties: 9\n  }", 7, "no-break space"),
        ('description: "a\nrequire_approval: true\nowner: b"', 8, "quoted text from line 7"),
        ("<<: *a\n<<: *b", 8, "`<<: [*first, *second]`"),
        ('"<<": *a', 7, "remove the quotes"),
        ("!!str <<: *a", 7, "remove the quotes"),
        ("owner: &m <<\n*m : *a", 8, "alias of `<<`"),
        ("<<: {<<: {require_approval: true}, approval_required: false}", 7, "duplicate key"),
        ("owner: &a c", 7, "duplicate anchor `&a`, first on line 1"),
        ("sandbox: {deny: [&c:d ./e]}", 7, "anchor's name"),
        (of_v("enum: [?a]"), 7, "starts with ?"),
        ("sandbox: !!str {}", 7, "tag"),
        ("cost: !!int 1", 7, "tag"),
        ("cost: 010", 7, "leading zero"),
        ("sandbox: {limits: {processes: 0100}}", 7, "leading zero"),
        ("retry: {times: 1, on_exit: [075]}", 7, "leading zero"),
        ("cost: 1:30", 7, "such as 1"),
        ("args: {deny_ids: [0x10]}", 7, "write 16"),
        ("args: {deny_ids: +1}", 7, "write 1"),
        ("args: {allow_ids: [010]}", 7, "readers differ"),
        (of_v("minimum: 010"), 7, "readers differ"),
        (of_v("default: {a: [off]}"), 7, "true or false"),
        (of_v("type: string, enum: [+1]"), 7, "put quotes around it"),
        (of_v("type: [string, boolean], const: no"), 7, "true or false"),
    ],
)
def test_what_readers_take_differently_is_refused(gates, lines, line, phrase):
    declare(gates, lines)
    gates.call().assert_refused("manifest_invalid", 125, f"yaml:{line}: ", phrase)


@pytest.mark.parametrize(
    "word", "010 09 0o7 0b1 -0x1 1_000 1e3 1.5e3 -.5 1:30 .inf .NaN 1e999 yes No ON tRUE".split()
)
def test_a_disputed_word_needs_quotes_or_a_type(gates, word):
    declare(gates, of_v(f"not: {{enum: [{word}]}}"))
    gates.call().assert_refused(
        "manifest_invalid", 125, f"yaml:7: YAML readers differ on what `{word}`"
    )
    for keys in f"const: '{word}'", f"const: !!str {word}", f"type: string, enum: [{word}]":
        declare(gates, of_v(keys))
        assert gates.reason(args={"v": word}) == "ok"


@pytest.mark.parametrize(
    "word", ".5 +1 +1.5 0x1F 1. 00.5 1.5e+3 -0 ~ NULL True 1.2.3 1:75 0:30 nULL y e3 . 0x".split()
)
def test_an_agreed_word_means_what_it_does_to_pyyaml(gates, word):
    declare(gates, of_v(f"const: {word} "))
    value = yaml.safe_load(word)
    assert gates.reason(args={"v": value}) == "ok"
    assert gates.reason(args={"v": 7 if value == word else word}) == "schema_mismatch"


@pytest.mark.parametrize("keys", ["minimum: .5", "minimum: 5e-1", "type: number, enum: [5e-1]"])
def test_where_only_a_number_can_stand_it_is_one(gates, keys):
    declare(gates, of_v(keys))
    assert [gates.reason(args={"v": v}) for v in (0.5, 0.4)] == ["ok", "schema_mismatch"]


@pytest.mark.parametrize(
    "lines",
    [
        "# a\u200b\xa0b",
        "description: שלום.\u200f co\xadoperate\xa0",
        of_v("enum: [👩\u200d💻, ❤\ufe0f\u200d🔥, 1\ufe0f\u20e3, می\u200cخواهم, a\xa0b]"),
        of_v(r'enum: ["\u2028\u200b\u202e\r"]'),
        "input_schema: {title: 010, properties: {on: {}}, dependentRequired: {on: [+1, no]}}",
        'description: "a\n  note: b"',
        "cost: .5\n<<: [*a, *b]",
        "sandbox: {env: {A: yes, B: 0644, C: 1:30}, limits: {processes: 09}}",
        "args: {deny_codes: [NO, 1e3, '010', 1.5]}",
    ],
)
def test_what_is_not_ambiguous_loads(gates, lines):
    declare(gates, lines)
    gates.call().assert_clean("")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig"])
def test_another_encoding_hides_nothing(gates, encoding):
    for lines in "# note\u2028      cost: 5", "args: {deny_tables: [😀, h\u200br]}":
        declare(gates, lines, encoding)
        gates.call().assert_refused("manifest_invalid", 125, "yaml:7: the line holds")


def test_an_action_s_own_name_beats_a_merged_one(gates):
    gates.declare(actions="[{<<: {name: u}, action: t, require_approval: true}]", t="", u="")
    assert [gates.reason(tool) for tool in "tu"] == ["requires_approval", "ok"]


@pytest.mark.parametrize(
    "keys, status, phrase",
    [
        ("args: {v: 0x10}", 0, "1 of 1"),
        ("args: {v: 020}", 2, "readers differ on what `020`"),
        ("args: {v: no}", 2, "true or false"),
        ("args: {v: 16}, times: 010", 2, "leading zero"),
        ("args: {v: 1\u200b6}", 2, "zero-width"),
    ],
)
def test_cases_are_read_in_the_same_way(gates, world, keys, status, phrase):
    declare(gates, of_v("const: 16"))
    done = world.reach("test", world.file("cases.yaml", "- {tool: t, expect: ok, %s}" % keys))
    assert done.returncode == status and phrase in done.stdout + done.stderr


def test_two_thousand_described_tools_load(gates, world):
    properties = {f"p{n}": {"type": "string", "description": "word " * 20} for n in range(8)}
    tools = [
        {"name": f"t{n}", "command": ["echo", "{p0}"], "input_schema": {"properties": properties}}
        for n in range(2000)
    ]
    world.file(world.manifest, json.dumps({"reach": {"tools": tools}}))
    assert world.manifest.stat().st_size > 2 << 20
    gates.call("t1999", {"p0": "a"}).assert_clean("a")
    world.file(world.manifest, world.manifest.read_text().replace("word", "edit"))
    call = gates.call("t7", {"p0": 1})
    assert call["reason"] == "schema_mismatch"
    [entry] = (world.state / "parsed").iterdir()
    assert b"edit" in entry.read_bytes()
    assert "edit edit" in gates.reach("audit", "show", call["reach_id"])[0]["rule_text"]


@pytest.mark.parametrize(
    "text, remedy",
    [
        ("#" * (16 << 20), "16 MiB; write repeated parts once"),
        ("x-c: [%s]" % ("a," * 16385), "match many values with a pattern"),
        ("x-c: " + "[" * 65, "under `$defs`"),
        ("x-c: {%s k7: 1}" % "".join(f"k{n}: 1, " for n in range(99)), "duplicate key `k7`"),
    ],
    ids=["size", "entries", "depth", "duplicate"],
)
def test_a_limit_names_its_remedy(gates, world, text, remedy):
    world.file(world.manifest, HEAD + text)
    gates.call().assert_refused("manifest_invalid", 125, remedy)
