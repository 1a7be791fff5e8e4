"""`input_schema`: each keyword beside its allowed twin, and what is refused when it loads."""

import json

import pytest

pytestmark = pytest.mark.portable

TREE = {"$defs": {"a/b": {"items": {"$ref": "#/properties/v/$defs/a~1b"}, "type": "array"}}}
KEYWORDS = [
    ({"type": "integer"}, [1, 2.0, 1e30], [1.5, "1", True], 'type "integer"'),
    ({"type": ["string", "null"]}, ["", None], [0], "type"),
    ({"const": {"a": [1]}}, [{"a": [1.0]}], [{"a": [True]}], 'must be {"a":[1]}'),
    ({"enum": [1, "a"]}, [1.0, "a"], ["1", "a\0"], 'one of [1,"a"]'),
    ({"minimum": 2}, [2, "1"], [1.9], "at least 2"),
    ({"maximum": "9007199254740992"}, [2**53], [2**53 + 1], "at most"),
    ({"exclusiveMinimum": 0}, [0.1], [0], "more than 0"),
    ({"exclusiveMaximum": 0}, [-1], [0.0], "less than 0"),
    ({"multipleOf": 0.01}, [19.99, 0, -0.07, 1e308], [0.005, 1e-300], "multiple of 0.01"),
    ({"minLength": 2}, ["订单"], ["😀"], "at least 2 characters"),
    ({"maxLength": 1}, ["😀"], ["a\0"], "at most 1 character"),
    ({"pattern": "^\\d{2}$"}, ["12"], ["12\n", "١٢", "123"], "pattern ^\\d{2}$"),
    ({"pattern": "\\u8ba2"}, ["a订b"], ["u8ba2"], "pattern"),
    ({"format": "date"}, ["2024-02-29"], ["2100-02-29", "2026-1-01", "2026-01-01\0"], "such as"),
    (
        {"format": "date-time"},
        ["2026-12-31t09:30:00.25z", "1998-12-31T15:59:60-08:00"],
        ["2026-12-31T09:30:00", "2026-12-31T24:00:00Z", "2026-12-31T09:30:60Z", ""],
        "date-time",
    ),
    (
        {"format": "email"},
        ["a.b+c@example.com", '"a b"@example.com', "a@[IPv6:::1]"],
        ["a..b@example.com", "a@example.com\nBcc: b", "a@b@c", "a@-b", '"a', "a@[]", "@"],
        "email",
    ),
    ({"format": "uuid"}, ["019B5661-7c40-7d11-a3f2-5be0c1d2e3f4"], ["019b5661"], "uuid"),
    (
        {"format": "time"},
        ["09:30:00.5+01:00", "09:30:00"],
        ["24:00:00", "9:30", "09:30:00+"],
        "time",
    ),
    (
        {"format": "duration"},
        ["P1Y2DT3M", "-PT1.5S", "P2W"],
        ["P", "PT", "P1DT", "P1D2Y", "P1"],
        "P1D",
    ),
    (
        {"format": "hostname"},
        ["a-1.example", "a."],
        ["", "-a", "a..b", "a b", "a" * 64],
        "hostname",
    ),
    ({"format": "ipv4"}, ["192.0.2.1"], ["192.0.2", "192.0.2.01", "192.0.2.1; x"], "ipv4"),
    ({"format": "ipv6"}, ["2001:db8::1", "::ffff:192.0.2.1"], ["::1%lo", "192.0.2.1"], "ipv6"),
    (
        {"format": "uri"},
        [
            "https://u:p@[2001:db8::1]:8/%20?a[b]=/#c",
            "https://example.com/北京",
            "urn:a:b",
            "file:///a",
        ],
        ["", "/a", "example.com", "http://a b", "http://a/%2", "http://a:b/", "http://[", "a:\n"],
        "uri",
    ),
    ({"format": "uri-reference"}, ["", "../a?b", "//a", "#b", "a:b"], ["a b", "1:b", "\\a"], "uri"),
    ({"format": "byte"}, ["", "aGk=", "aGk", "-_-_"], ["a", "aGk==", "a=Gk", "a Gk"], "byte"),
    ({"format": "int32"}, [-(2**31), 2**31 - 1, "text"], [2**31, 0.5], "2147483647"),
    ({"format": "int64"}, [2**63 - 1, "9"], [1e19], "int64"),
    ({"format": "uint64", "maximum": 2**64 - 1}, [0], [-1], "uint64"),
    ({"minItems": 1, "maxItems": 2}, [[1, 2]], [[], [1, 2, 3]], "item"),
    ({"uniqueItems": True}, [[1, True, "1"]], [[{"a": 1, "b": 2}, {"b": 2.0, "a": 1}]], "repeat"),
    ({"prefixItems": [{"type": "string"}], "items": False}, [["a"]], [["a", 1]], "`v[1]`"),
    ({"contains": {"const": 1}, "maxContains": 1}, [[0, 1]], [[0], [1, 1]], "of its items"),
    ({"required": ["a"]}, [{"a": None}], [{}], "`v.a` is required"),
    ({"dependentRequired": {"a": ["b"]}}, [{"b": 1}], [{"a": 1}], "along with `a`"),
    ({"maxProperties": 1}, [{"a": 1}], [{"a": 1, "b": 1}], "at most 1 key"),
    ({"propertyNames": {"maxLength": 1}}, [{"a": 1}], [{"ab": 1}], "name of the argument `v.ab`"),
    (
        {"properties": {"a": {}}, "patternProperties": {"^x": {}}, "additionalProperties": False},
        [{"a": 1, "xy": 1}],
        [{"b": 1}],
        "the names here are a",
    ),
    ({"dependentSchemas": {"a": {"required": ["b"]}}}, [{}], [{"a": 1}], "`v.b`"),
    ({"allOf": [{"minimum": 1}, {"maximum": 2}]}, [1], [3], "at most 2"),
    ({"anyOf": [{"type": "null"}, {"minimum": 2}]}, [None, 2], [1], "; or the argument `v` must"),
    ({"oneOf": [{"minimum": 1}, {"maximum": 2}]}, [0, 3], [2], "only one"),
    ({"not": {"const": 1}}, [2], [1], "must not fit"),
    ({"if": {"minimum": 5}, "then": {"const": 6}, "else": {"const": 1}}, [6, 1], [5, 2], "must be"),
    ({**TREE, "$ref": "#/properties/v/$defs/a~1b"}, [[[], [[]]]], [[[[1]]]], "`v[0][0][0]`"),
    ({"$defs": {"n": {"$anchor": "n", "const": 1}}, "$ref": "#n"}, [1], [2], "must be 1"),
    (
        {
            "anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {}}}],
            "unevaluatedProperties": False,
        },
        [{"a": 1, "b": 1}],
        [{"a": 2, "b": 1}],
        "`v.a` must be left out",
    ),
    ({"contains": {"const": 1}, "unevaluatedItems": False}, [[1, 1]], [[1, 2]], "`v[1]`"),
]


def declare(gates, schema):
    gates.declare(t="input_schema: " + json.dumps({"properties": {"v": schema}}))


@pytest.mark.parametrize("schema, fitting, unfitting, phrase", KEYWORDS)
def test_a_keyword(gates, schema, fitting, unfitting, phrase):
    declare(gates, schema)
    for value in fitting:
        assert gates.reason(args={"v": value}, check=True) == "ok", value
    for value in unfitting:
        gates.call(args={"v": value}).assert_refused("schema_mismatch", 126, "argument `v", phrase)


def test_the_rule_is_the_keyword_that_decided(gates):
    gates.declare(t="input_schema: {properties: {v: {type: string,\n maxLength: 1}}}")
    gates.assert_denied(gates.call(args={"v": "ab"}), "schema_mismatch", "maxLength")


@pytest.mark.parametrize(
    "schema, phrase",
    [
        ({"maxLenght": 1}, "did you mean `maxLength`"),
        ({"$dynamicRef": "#a"}, "would not hold"),
        ({"ge": 1}, "would not hold"),
        ({"$ref": "https://example.com/a.json"}, "fetches nothing"),
        ({"$ref": "#/$defs/missing"}, "leads to no schema"),
        ({"$ref": "#/properties"}, "leads to no schema"),
        ({"not": {"$ref": "#/properties/v"}}, "back to itself"),
        ({"$schema": "http://json-schema.org/draft-03/schema#"}, "2020-12"),
        ({"$defs": {"a": {"$anchor": "n"}, "b": {"$anchor": "n"}}, "$ref": "#n"}, "two schemas"),
        ({"$defs": {"a": {"$id": "n"}, "b": {"$id": "n", "const": 1}}, "$ref": "n"}, "two schemas"),
        ({"id": {"type": "string"}}, "takes text"),
        ({"pattern": "("}, "not a pattern"),
        ({"items": [{}]}, "prefixItems"),
        ({"required": True}, "list of names"),
        ({"exclusiveMinimum": True}, "a number"),
        ({"multipleOf": 0}, "above 0"),
        ({"minLength": -1}, "whole number"),
        ({"anyOf": []}, "one or more"),
        ({"type": "str"}, "did you mean `string`"),
    ],
)
def test_a_schema_that_would_half_hold_is_refused_when_it_loads(gates, schema, phrase):
    declare(gates, schema)
    gates.call().assert_refused("manifest_invalid", 125, phrase)


def test_a_format_that_is_not_checked_gets_a_warning(gates):
    declare(gates, {"format": "phone", "x-note": 1})
    assert "only a note" in gates.reach("check")[0]["warnings"][0]["message"]


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/properties/v/$defs/d{n + 1}"}] * 2} for n in range(60)}


@pytest.mark.parametrize(
    "schema, value",
    [
        ({"not": {"pattern": "^(a+)+$"}}, "a" * 60 + "b"),
        ({"not": {"pattern": "[a-z]*[0-9]"}}, "a" * 100_000),
        ({"$defs": {**DOUBLING, "d60": {}}, "$ref": "#/properties/v/$defs/d0"}, 1),
    ],
    ids=["backtracking", "quadratic", "references"],
)
def test_work_past_the_limit_refuses_even_under_not(gates, schema, value):
    declare(gates, schema)
    gates.call(args={"v": value}).assert_refused("schema_mismatch", 126, "match limit")


def test_the_largest_arguments_are_within_the_limit(gates, world):
    declare(gates, {"uniqueItems": True, "items": {"type": "string", "pattern": "^[0-9]+$"}})
    path = world.file("args.json", json.dumps({"v": [str(n) for n in range(100_000)]}))
    assert gates.reason(args=f"@{path}") == "ok"
