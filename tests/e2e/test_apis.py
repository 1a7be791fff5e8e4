"""The lists for the model APIs, held to what each API is known to refuse."""

import json
import re

import pytest
from jsonschema import Draft202012Validator

pytestmark = pytest.mark.portable

KEYS = {
    "openai": "parameters",
    "responses": "parameters",
    "anthropic": "input_schema",
    "gemini": "parametersJsonSchema",
    "mcp": "inputSchema",
}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
BY_ID = {"properties": {"id": NUMBER}, "required": ["id"]}
BY_MAIL = {"properties": {"mail": TEXT}, "required": ["mail"]}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
SUM = {"anyOf": [NUMBER, {"properties": {"left": {"$ref": "#/$defs/sum"}}, "required": ["left"]}]}
PAIR = [{"a": ["x", 1]}, {"a": [1, 1]}, {"a": ["x", 1, 2]}]

# A schema, a call that fits it, and some that do not.
SCHEMAS = {
    "oneOf": ({"oneOf": [BY_ID, BY_MAIL]}, {"id": 1}, {"id": 1, "mail": "a"}, {}),
    "anyOf": ({"anyOf": [BY_ID, BY_MAIL], "unevaluatedProperties": False}, {"mail": "a"}, {}),
    "allOf": ({"allOf": [BY_ID, BY_MAIL]}, {"id": 1, "mail": "a"}, {"id": 1}),
    "not": ({**BY_ID, "not": {"required": ["mail"]}}, {"id": 1}, {"id": 1, "mail": "a"}),
    "enum": ({**BY_ID, "enum": [{"id": 1}]}, {"id": 1}, {"id": 2}),
    "one reference": ({"$ref": "#/definitions/a", "definitions": {"a": BY_ID}}, {"id": 1}, {}),
    "into a branch": (
        {"anyOf": [BY_ID], "properties": {"a": {"$ref": "#/anyOf/0", "maxProperties": 1}}},
        {"id": 1, "a": {"id": 2}},
        {"id": 1, "a": {}},
    ),
    "anchor": (
        {"properties": {"a": {"$ref": "#n"}}, "$defs": {"x y": {"$anchor": "n", **NUMBER}}},
        {"a": 1},
        {"a": "x"},
    ),
    "loop": (
        {"properties": {"a": {"$ref": "#/$defs/sum"}}, "$defs": {"sum": SUM}},
        {"a": {"left": {"left": 1}}},
        {"a": {"left": {}}},
    ),
    "bare arrays": (
        {"properties": {"a": {"anyOf": [{"type": ["array", "null"]}]}, "type": {"type": "array"}}},
        {"a": [1], "type": []},
        {"a": 1},
    ),
    "tuple": (
        {"properties": {"a": {"type": "array", "prefixItems": [TEXT, NUMBER], "items": False}}},
        *PAIR,
    ),
    "draft-07 tuple": (
        {
            "$schema": DRAFT_7,
            "properties": {
                "a": {
                    "type": "array",
                    "items": [TEXT, {"$ref": "#/definitions/n"}],
                    "additionalItems": False,
                }
            },
            "definitions": {"n": NUMBER},
        },
        *PAIR,
    ),
    "draft-07 dependencies": (
        {"$schema": DRAFT_7, **BY_ID, "dependencies": {"a": ["b"], "c": BY_MAIL}},
        {"id": 1},
        {"id": 1, "a": 1},
        {"id": 1, "c": 1},
    ),
    "sloppy notes": (
        {"properties": {"a": {"title": 7, "examples": 1, **NUMBER}}, "required": ["a", "a"]},
        {"a": 1},
        {},
    ),
}


def declare(gates, schema):
    gates.declare(t=f"description: Finds., input_schema: {json.dumps(schema)}")


def listed(world, form):
    done = world.reach("tools", "--format", form)
    assert done.returncode == 0, done.stderr
    tools = json.loads(done.stdout)
    if form in ("mcp", "gemini"):
        return tools["tools"] if form == "mcp" else tools[0]["functionDeclarations"]
    return [tool.get("function", tool) for tool in tools]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, (dict, list)):
            yield from objects_in(item)


def assert_acceptable(schema, form):
    Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object" and "properties" in schema
    assert not {"$ref", "$schema", "oneOf", "anyOf", "allOf", "enum", "const", "not"} & set(schema)
    for part in objects_in(schema):
        if part.get("type") in ("array", ["array", "null"]):
            assert isinstance(part["items"], dict)
        if "$ref" in part:
            name = part["$ref"].removeprefix("#/$defs/")
            assert name in schema["$defs"]
            if form == "gemini":
                assert set(part) <= {"$ref", "description", "default"}
                assert part not in objects_in(schema["$defs"][name])


def told(described, schema):
    """The rules in a description, as a schema."""
    rules = json.loads(described.get("description", "").partition("JSON Schema: ")[2] or "{}")
    return {**rules, "$defs": schema.get("$defs", {})}


@pytest.mark.parametrize("name", SCHEMAS)
def test_a_schema_is_rewritten_and_means_the_same(gates, world, name):
    schema, good, *bad = SCHEMAS[name]
    declare(gates, schema)
    verdicts = [True] + [False] * len(bad)
    assert [gates.reason(args=call) == "ok" for call in (good, *bad)] == verdicts
    for form, key in KEYS.items():
        (tool,) = listed(world, form)
        assert_acceptable(tool[key], form)
        assert set(good) <= set(tool[key]["properties"]) and tool["description"][:6] == "Finds."
        rules = [Draft202012Validator(s) for s in (tool[key], told(tool, tool[key]))]
        fits = [all(rule.is_valid(call) for rule in rules) for call in (good, *bad)]
        assert fits == ([True, True] if (name, form) == ("loop", "gemini") else verdicts), form


def test_a_value_that_looks_like_a_schema_is_left_alone(gates, world):
    value = {"type": "array", "oneOf": [], "$ref": "#/a"}
    schema = {"type": "object", "properties": {"a": {"default": value, "x-note": value}}}
    declare(gates, schema)
    assert [listed(world, form)[0][key] for form, key in KEYS.items()] == [schema] * len(KEYS)


@pytest.mark.parametrize("pattern, is_rich", [(r"^\p{L}+$", True), (r"^\\p\d(?<!x)$", False)])
def test_a_pattern_that_an_api_cannot_compile_is_described(gates, world, pattern, is_rich):
    declare(gates, {"properties": {"a": {"pattern": pattern}, "b": {"not": {"pattern": pattern}}}})
    for form, key in KEYS.items():
        a, b = listed(world, form)[0][key]["properties"].values()
        if is_rich and form != "anthropic":
            assert list(a) == list(b) == ["description"] and told(a, {})["pattern"] == pattern
        else:
            assert (a, b) == ({"pattern": pattern}, {"not": {"pattern": pattern}})


@pytest.mark.parametrize("name", ["filter[id]", "城市", "a" * 65], ids=len)
def test_an_argument_with_an_odd_name_is_never_lost(gates, world, name):
    properties = {name: TEXT, "id": NUMBER}
    declare(gates, {"properties": properties, "required": [name], "additionalProperties": False})
    for form in "openai", "responses":
        assert listed(world, form)[0]["parameters"]["properties"] == properties
    for form in "anthropic", "mcp":
        (tool,) = listed(world, form)
        schema = tool[KEYS[form]]
        assert list(schema["properties"]) == ["id"]
        assert Draft202012Validator(schema).is_valid({name: "x"})
        assert told(tool, schema) == {"properties": {name: TEXT}, "required": [name], "$defs": {}}
    done = world.reach("tools", "--format", "gemini")
    assert (done.returncode, done.stdout) == (2, "") and f"rename `{name}`" in done.stderr


@pytest.mark.parametrize(
    "name, takers",
    [
        ("find-order_2", "openai responses anthropic gemini"),
        ("orders.find", "gemini"),
        ("2fa", "openai responses anthropic"),
        ("查订单", ""),
        ("a" * 65, ""),
    ],
    ids=lambda text: str(len(text)),
)
def test_a_tools_name_that_an_api_would_refuse_is_named(gates, world, name, takers):
    gates.declare(**{name: ""})
    for form in KEYS:
        done = world.reach("tools", "--format", form)
        assert done.returncode == (0 if form in (*takers.split(), "mcp") else 2)
        is_taken = ("openai" if form == "mcp" else form) in takers
        assert (f"rename the tool {name}" in done.stderr) != is_taken


@pytest.mark.parametrize("form, most", [("openai", 128), ("responses", 128), ("gemini", 512)])
def test_a_list_that_is_too_long_is_refused_with_the_remedy(gates, world, form, most):
    gates.declare(**{f"t{number}": "" for number in range(most)})
    assert len(listed(world, form)) == most
    gates.declare(**{f"t{number}": "" for number in range(most + 1)})
    done = world.reach("tools", "--format", form)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.search(f"at most {most} tools.*--task", done.stderr)
    assert world.reach("tools", "--format", form, "--task", "t1").returncode == 0
    assert len(listed(world, "anthropic")) == len(listed(world, "mcp")) == most + 1
    assert "at most 128 tools" in world.reach("tools", "--format", "mcp").stderr
