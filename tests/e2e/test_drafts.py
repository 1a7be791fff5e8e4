"""Schemas of older drafts and of real generators, judged as python-jsonschema judges them."""

import json

import jsonschema
import pytest

pytestmark = pytest.mark.portable
DRAFTS = {
    4: "http://json-schema.org/draft-04/schema#",
    6: "http://json-schema.org/draft-06/schema#",
    7: "http://json-schema.org/draft-07/schema#",
    2019: "https://json-schema.org/draft/2019-09/schema",
    2020: "https://json-schema.org/draft/2020-12/schema",
}
TEXT, NUMBER = {"type": "string"}, {"type": "number"}
SIBLINGS = {"definitions": {"a": TEXT}, "$ref": "#/properties/v/definitions/a", "maxLength": 1}


def at(pointer):
    return {"$ref": f"#/properties/v/{pointer}"}


def whole(draft, schema):
    return {**({"$schema": DRAFTS[draft]} if draft else {}), "properties": {"v": schema}}


def declare(gates, draft, schema):
    gates.declare(t="input_schema: " + json.dumps(whole(draft, schema)))


def verdicts(gates, values):
    return [gates.reason(args={"v": value}, check=True) for value in values]


OLDER_FORMS = [
    (7, {"items": [TEXT, NUMBER]}, [["a"], ["a", 1, None]], [[1], ["a", "b"]]),
    (4, {"items": [TEXT], "additionalItems": False}, [["a"]], [["a", "b"]]),
    (2019, {"items": [TEXT], "additionalItems": NUMBER}, [["a", 1]], [["a", "b"]]),
    (6, {"items": [], "additionalItems": NUMBER}, [[1]], [["a"]]),
    (7, {"items": TEXT, "additionalItems": False}, [["a", "b"]], [[1]]),
    (
        7,
        {"dependencies": {"a": ["b"], "c": {"maxProperties": 1}}},
        [{"a": 1, "b": 1}, {"c": 1}],
        [{"a": 1}, {"b": 1, "c": 1}],
    ),
    (7, SIBLINGS, ["ab"], [1]),
    (2019, SIBLINGS, ["a"], ["ab", 1]),
    (7, {"items": [TEXT, at("items/0")]}, [["a", "b"]], [["a", 1]]),
    (7, {"items": [at("additionalItems")], "additionalItems": TEXT}, [["a"]], [[1]]),
    (7, {"dependencies": {"a": TEXT}, "items": at("dependencies/a")}, [["a"]], [[1]]),
    (4, {"minimum": 1, "exclusiveMinimum": True}, [1.5], [1]),
    (4, {"exclusiveMaximum": False, "maximum": 1}, [1], [1.5]),
]


@pytest.mark.parametrize("draft, schema, fitting, unfitting", OLDER_FORMS)
def test_a_draft_has_its_own_meaning_and_is_offered_with_it(
    gates, draft, schema, fitting, unfitting
):
    declare(gates, draft, schema)
    expected = [True] * len(fitting) + [False] * len(unfitting)
    values = fitting + unfitting
    assert verdicts(gates, values) == ["ok" if fits else "schema_mismatch" for fits in expected]
    offered = json.loads(gates.world.reach("tools", "--format", "mcp").stdout)
    offered = (offered["tools"] if isinstance(offered, dict) else offered)[0]["inputSchema"]
    for each in (whole(draft, schema), offered):
        judge = jsonschema.validators.validator_for(each, jsonschema.Draft202012Validator)(each)
        assert [judge.is_valid({"v": value}) for value in values] == expected


@pytest.mark.parametrize(
    "draft, schema, fitting, unfitting",
    [
        (7, {"definitions": {"a": {"$id": "#a", **TEXT}}, "items": {"$ref": "#a"}}, ["a"], [1]),
        (4, {"definitions": {"a": {"id": "#a", **TEXT}}, "items": {"$ref": "#a"}}, ["a"], [1]),
        (
            7,
            {"$id": "#/properties/v", "definitions": {"a": TEXT}, "not": at("definitions/a")},
            1,
            "",
        ),
        (7, {"$id": "Node", "type": "array", "items": {"$ref": "Node"}}, [[]], [[1]]),
        (
            2020,
            {
                "$id": "https://example.com/a/b",
                "$ref": "../c",
                "$defs": {"c": {"$id": "/c", **TEXT}},
            },
            "a",
            1,
        ),
        (None, {"items": [TEXT, NUMBER], "minItems": 2, "maxItems": 2}, ["a", 1], ["a", "b"]),
        (None, {"minimum": 0, "exclusiveMinimum": True}, 1, 0),
        (2019, {"maximum": 1, "exclusiveMaximum": True}, 0, 1),
        (7, {"format": "ulid", "pattern": "^[0-9A-Z]+$"}, "01A", "a"),
        (None, {"items": {**TEXT, "nullable": True}}, [None], [1]),
        (7, {"items": {**TEXT, "nullable": False}}, ["a"], [None]),
        (None, {"items": {**TEXT, "nullable": True, "enum": ["a", None]}}, [None], ["b"]),
        (None, {**TEXT, "format": "binary", "example": "a", "xml": {}, "externalDocs": {}}, "a", 1),
        (None, {"oneOf": [TEXT], "discriminator": {"propertyName": "kind"}, "id": "Pet"}, "a", 1),
        (None, {**NUMBER, "format": "double", "default": 1e-05, "enum": [1e-05]}, 0.00001, 1),
    ],
)
def test_what_generators_write_loads_quietly(gates, draft, schema, fitting, unfitting):
    declare(gates, draft, schema)
    assert (verdicts(gates, [fitting, unfitting]), gates.problems()) == (
        ["ok", "schema_mismatch"],
        "",
    )


@pytest.mark.parametrize(
    "draft, schema, phrase",
    [
        (7, SIBLINGS, "`maxLength` has no effect beside `$ref`"),
        (7, {"additionalItems": False}, "unless `items` is a list"),
        (None, {**TEXT, "enum": ["a"], "nullable": True}, "list null there"),
        (None, {"allOf": [TEXT], "nullable": True}, "without a `type`"),
        (None, {"format": "datetime"}, "did you mean `date-time`"),
    ],
)
def test_a_keyword_without_effect_gets_a_warning(gates, draft, schema, phrase):
    declare(gates, draft, schema)
    assert phrase in gates.reach("check")[0]["warnings"][0]["message"]


@pytest.mark.parametrize(
    "draft, schema, phrase",
    [
        (7, {"unevaluatedProperties": False}, "declare 2019-09"),
        (7, {"prefixItems": [TEXT]}, "declare 2020-12"),
        (4, {"const": 1}, "is not in draft-04"),
        (4, {"exclusiveMinimum": True}, "takes a number"),
        (2020, {"items": [TEXT], "maxItems": 1}, "prefixItems"),
        (2020, {"additionalItems": False}, "prefixItems"),
        (2019, {"contains": TEXT, "unevaluatedItems": False}, "declare 2020-12"),
        (2019, {"$recursiveRef": "#"}, "would not hold"),
        (None, {"dependencies": {"a": ["b"]}, "dependentRequired": {}}, "older name"),
        (None, {"nullable": "true"}, "true or false"),
    ],
)
def test_a_keyword_of_another_draft_is_refused(gates, draft, schema, phrase):
    declare(gates, draft, schema)
    gates.call().assert_refused("manifest_invalid", 125, phrase)
