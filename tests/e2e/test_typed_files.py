"""Manifests and arguments as people save and type them."""

import codecs
import json
import re

import pytest

pytestmark = pytest.mark.portable
MANIFEST = """\
version: "1.0"
agent: {max_tool_calls_per_task: 100}
reach:
  tools:
    - name: t
      description: 查询订单，不能修改：只读
      permission_level: read
      side_effect: false
      command: [echo, "{城市}", "{amount}"]
      cost: 0.5
      input_schema:
        type: object
        additionalProperties: false
        properties:
          城市: {type: string, maxLength: 12}
          amount: {type: number, minimum: 1}
          day: {format: date}
      sandbox:
        read: [./数据]
        limits: {memory: 64M, processes: 10, timeout: 5s}
"""
ARGUMENTS = '{\n\t"城市": "北京",\n\t"amount": 12.5\n}\n'
SAVED = {
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "both": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "no_end": lambda text: text.rstrip().encode(),
    "spaces": lambda text: text.replace("\n", "  \n").encode(),
}
KEYWORDS = r"\b(?!amount|day)[a-zA-Z_]+(?=:)|(?<=: )(read|false|object|string|number|date)\b"
TYPED = {
    "capitals": lambda text: re.sub(KEYWORDS, lambda word: word[0].upper(), text),
    "titles": lambda text: re.sub(KEYWORDS, lambda word: word[0].title(), text),
    "quoted": lambda text: re.sub(r"(?<=: )[\d.]+(?=[,}\n])", r'"\g<0>"', text),
    "units": lambda text: text.replace("64M", "64 mb").replace("5s", "5 S"),
    "utf16": lambda text: text.encode("utf-16"),
    "markers": lambda text: text.replace('version: "1.0"', "---") + "...\n",
}


def meaning(gates, saved):
    gates.world.file(gates.world.manifest, saved)
    gates.call("t", ARGUMENTS).assert_clean("北京 12.5")
    assert gates.reason("t", {"day": "tomorrow"}) == "schema_mismatch"
    return gates.reach("explain", "t"), gates.reach("tools"), gates.problems()


@pytest.mark.parametrize("form", [*SAVED, *TYPED])
def test_a_manifest_means_the_same(gates, form):
    gates.world.folder("数据")
    changed = {**SAVED, **TYPED}[form](MANIFEST)
    assert changed not in (MANIFEST, MANIFEST.encode())
    assert meaning(gates, changed) == meaning(gates, MANIFEST)


@pytest.mark.parametrize("form", SAVED)
def test_arguments_mean_the_same(gates, form):
    gates.world.file(gates.world.manifest, MANIFEST)
    file = gates.world.file("arguments.json", SAVED[form](ARGUMENTS))
    gates.call("t", f"@{file}").assert_clean("北京 12.5")
    assert gates.call("t", f"@{file}", command=["cat"])["result"] == json.loads(ARGUMENTS)


@pytest.mark.parametrize(
    "clean, typed, line, cause",
    [
        ("version", "```yaml\nversion", 1, "code fence"),
        ("5s}\n", "5s}\n```\n", 21, "code fence"),
        ("version", "~~~yaml\nversion", 1, "code fence"),
        ("type: object", "type: object\n        not: {required: [id\xa0]}", 13, "no-break space"),
        ("type: object", "type: object\n        not: 'false'", 13, "remove its quotes"),
        ("  tools", "\ttools", 4, "a tab"),
        ("      cost", "\xa0     cost", 10, "no-break space"),
        ("cost: ", "cost:\xa0", 10, "no-break space"),
        ("level: read", "level: read\xa0", 7, "no-break space"),
        ("cost: ", "cost：", 10, "full-width colon"),
        ('"1.0"', "“1.0”", 1, "curly quote"),
        ("type: object", "type: object\n        Type: array", 13, "duplicate key"),
    ],
)
def test_an_ambiguous_manifest_names_the_cause_and_the_line(gates, clean, typed, line, cause):
    gates.world.file(gates.world.manifest, MANIFEST.replace(clean, typed))
    gates.call().assert_refused("manifest_invalid", 125, f"yaml:{line}: ", cause)


@pytest.mark.parametrize(
    "typed, line, cause",
    [
        (f"```json\n{ARGUMENTS}```\n", 1, "code fence"),
        (f"{ARGUMENTS}```\n", 5, "code fence"),
        (ARGUMENTS.replace(": 12", ":\xa012"), 3, "no-break space"),
        (ARGUMENTS.replace('"北京"', "“北京”"), 2, "curly quote"),
        (ARGUMENTS.replace(",", "，"), 2, "full-width comma"),
        (ARGUMENTS.replace("北京", "北\t京"), 2, "write a tab as \\t"),
        (ARGUMENTS.replace("12.5", "True"), 3, "true, false and null"),
        (ARGUMENTS.replace("12.5", "12.5,"), 4, "no comma"),
    ],
)
def test_ambiguous_arguments_name_the_cause_and_the_line(gates, typed, line, cause):
    gates.world.file(gates.world.manifest, MANIFEST)
    file = gates.world.file("arguments.json", typed)
    gates.call("t", f"@{file}").assert_refused("usage", 125, f"at line {line},", cause)


def test_a_quoted_number_in_the_arguments_is_text_and_the_refusal_says_so(gates):
    gates.world.file(gates.world.manifest, MANIFEST)
    call = gates.call("t", {"amount": "12.5"})
    call.assert_refused("schema_mismatch", 126, "amount", "remove its quotes")


@pytest.mark.parametrize(
    "key, argument, schema",
    [
        ("Allow_Tables", "table", "{}"),
        ("allow_Tables", "table", "{properties: {table: {}}}"),
        ("allow_tableNames", "tableName", "{}"),
        ("ALLOW_TABLENAMES", "tableName", "{properties: {tableName: {}}}"),
    ],
)
def test_a_rule_in_another_letter_case_finds_its_argument(gates, key, argument, schema):
    gates.declare(t=f"args: {{{key}: [orders]}}, input_schema: {schema}")
    reasons = [gates.reason(args={argument: value}) for value in ("orders", "hr")]
    assert (reasons, gates.problems()) == (["ok", f"{argument}_not_allowed"], "")
