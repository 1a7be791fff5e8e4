"""A schema's patterns match what they match in Node."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.portable
NODE = """
const [patterns, texts, flags] = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(patterns.map(p => texts.map(t => new RegExp(p, flags).test(t)))));
"""
TEXTS = [
    *"aA_1-.:[]\b\t\n\v\f\r \x01\x1c\x85\xa0é١Ω\u1680\u180e\u200a\u200b\u2028\u2029\u202f\u205f",
    *"\u3000订\ufeff😀\u0378",
    *["", "aa", "a\n", "\r\n", "aé", "a\nb", "😀😀"],
]
WHOLE = r"""
    \s \S [\s] [\S] [^\s] [^\S] [a\S] [^\S\n] [\s\S] . .. .* \d \D \w \W [^\W\d]
    [\D\p{L}] [^\W\p{Lu}] \uD83D
    \v [\v] [\t-\v] \cA \cj [\b] \x61 \u00e9 \u{1F600} \uD83D\uDE00+ [\uD83D\uDE00-\uD83D\uDE4F]
    \p{Letter} \P{Letter} \p{gc=Lu} \p{General_Category=Decimal_Number} \p{Script=Greek} \p{digit}
    \p{Cased_Letter} \p{LC} \P{Assigned} \p{Any} \p{ASCII} \p{White_Space} \p{Extended_Pictographic}
    [^] [] []* a[]? [^]+ [[] [:a:] [.a.] [\]] [--.] (a)?\1 (?<n>a)\k<n>
""".split()
SEARCHES = r"a$ ^b \bé a\b a\B ^\n \n$ .*b b|.*?é (?<!a)é (?<=\r)\s".split()


def assert_match(gates, patterns, texts, expected):
    """Each pattern has to take all of its texts and none of the others."""
    properties = {}
    arguments = {}
    for pattern, row in zip(patterns, expected, strict=True):
        for verdict, schema in (True, {"pattern": pattern}), (False, {"not": {"pattern": pattern}}):
            properties[f"{verdict} {pattern}"] = {"items": schema}
            arguments[f"{verdict} {pattern}"] = [t for t, v in zip(texts, row) if v == verdict]
    gates.declare(t="input_schema: " + json.dumps({"properties": properties}))
    call = gates.call(args="@" + str(gates.world.file("args.json", json.dumps(arguments))))
    assert call["reason"] == "ok", call["message"]


def assert_as_in_node(gates, patterns, flags):
    question = json.dumps([patterns, TEXTS, flags])
    answer = subprocess.check_output(["node", "-e", NODE], input=question, text=True)
    assert_match(gates, patterns, TEXTS, json.loads(answer))


def test_patterns_are_ecma_262_s(gates):
    assert_as_in_node(gates, [f"^{pattern}$" for pattern in WHOLE] + SEARCHES, "u")


def test_what_only_loads_without_the_u_flag_means_what_it_does_there(gates):
    assert_as_in_node(gates, [r"^[\w-.]$", r"^[.-\d]$", r"^[\s-a]$", r"^\-|\_|\:$", "^]|{$"], "")


@pytest.mark.parametrize(
    "pattern, fitting, unfitting",
    [
        ("(?i)^ab$", "aB", "b"),
        (r"\A(?P<n>a)\z", "a", "a\n"),
        ("^[[:alpha:]_]+$", "a_", "a]"),
        ("^(?s:.).$", "\na", "a\n"),
        ("(?s)^(.)(?-s).$", "\na", "a\n"),
        (r"^\Q.\s\E\p{Han}$", ".\\s订", "a 订"),
    ],
)
def test_pcre2_s_own_forms_work_too(gates, pattern, fitting, unfitting):
    assert_match(gates, [pattern], [fitting, unfitting], [[True, False]])


def test_a_search_that_starts_with_anything_is_not_quadratic(gates):
    assert_match(gates, [".*secret.*"], ["t " * 20_000], [[False]])
