"""What counts as a row, wherever its list is."""

import json
import random

import pytest

from protocols import Mcp, Sidecar

pytestmark = pytest.mark.portable


def orders(count, **more):
    return [{"order": f"row-{number}", **more} for number in range(count)]


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


SHAPES = {
    "wrapped": lambda n: {"total": 200, "orders": orders(n), "next": "page-2"},
    "deep": lambda n: {"data": {"hits": {"edges": orders(n), "more": True}}},
    "plain": lambda n: {"ids": [f"row-{number}" for number in range(n)]},
    "one_row": lambda n: [{"orders": orders(n)}],
    "one_list": lambda n: [orders(n)],
    "tagged": lambda n: {"orders": orders(n, tags=list("abcdefgh")), "columns": list("abcdefgh")},
    "headed": lambda n: {"columns": list("abcdefghijklmnopqrst"), "rows": orders(n)},
    "vectors": lambda n: orders(n, vector=[0.5] * 17),
    "table": lambda n: {"rows": [[f"row-{number}", *range(30)] for number in range(n)]},
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "top, keys",
    [
        ("", "return_limit: 7"),
        ("session_quota: {rows: 7}", ""),
        ("", "max_response_payload: 1000"),
        ("session_quota: {bytes: 1000}", ""),
        ("agent: {max_context_tokens_for_response: 333}", ""),
    ],
)
def test_a_list_is_cut_between_rows_wherever_it_is(gates, shape, top, keys):
    gates.declare(top, t=keys)
    whole = gates.printing(SHAPES[shape](3))
    assert (whole["result"], whole["rows"], whole["truncated"]) == (SHAPES[shape](3), 3, False)
    call = gates.printing(SHAPES[shape](200))
    call.assert_clean()
    assert (call["result"], call["total_rows"]) == (SHAPES[shape](call["rows"]), 200)
    assert call["rows"] == 7 if "7" in top + keys else 850 < call["bytes"] <= 1000


def test_several_lists_share_the_limit(gates):
    gates.declare(t="return_limit: 9")
    call = gates.printing({"paid": orders(50), "open": orders(50), "errors": [{"code": 1}]})
    assert [len(rows) for rows in call["result"].values()] == [3, 5, 1]
    assert (call["rows"], call["total_rows"]) == (9, 101)


@pytest.mark.parametrize(
    "printed",
    [
        json.dumps([{"orders": orders(10)}] * 20),
        lines(*[{"orders": orders(10)}] * 20),
        lines(*[orders(5)] * 40),
        lines({"orders": orders(200)}) + "done\n",
        json.dumps({f"row-{number}": {"paid": True} for number in range(200)}),
        " " + lines(orders(200, total=float("nan"))),
    ],
    ids=["groups", "lines", "pages", "log", "keyed", "nan"],
)
def test_rows_count_across_the_lists_that_hold_them(gates, printed):
    gates.declare(t="return_limit: 25")
    call = gates.printing(printed)
    assert (call.out.count("row-"), call["rows"], call["truncated"]) == (25, 25, True)
    assert call["total_rows"] == 200 + printed.endswith("done\n")
    assert all(json.loads(line) for line in call.out.splitlines())


@pytest.mark.parametrize("form", [json.dumps, lambda rows: lines(*rows)])
def test_a_short_list_is_part_of_its_row(gates, form):
    gates.declare(t="return_limit: 3")
    rows = orders(3, tags=list("abcdef"), items=[{"sku": 1}] * 3)
    call = gates.printing(form(rows))
    assert (call.out, call["rows"], call["truncated"]) == (form(rows).strip(), 3, False)
    call = gates.printing(form(orders(3, tags=list("abcdef"), items=[{"sku": 1}] * 4)))
    assert (call.out, call["rows"], call["truncated"]) == (form(rows).strip(), 3, True)
    assert "lists inside them cut too" in call["message"]


def test_a_lone_record_keeps_its_tags_and_glued_lists_share_the_limit(gates):
    gates.declare(t="return_limit: 3")
    record = {"order": 1, "paid": True, "tags": list("abcdef")}
    assert gates.printing(record)["result"] == record
    assert gates.printing(json.dumps(orders(2)) * 9).out.count("row-") == 3


def test_records_by_their_ids_keep_what_stands_beside_them(gates):
    def keyed(count):
        return {"count": 99, **{f"row-{n}": {"n": n} for n in range(count)}, "next": "b"}

    for keys, count in ("return_limit: 3", 3), ("max_response_payload: 70", 2):
        gates.declare(t=keys)
        call = gates.printing(keyed(99))
        assert (call["result"], call["rows"], call["total_rows"]) == (keyed(count), count, 99)


def test_decimals_are_rows_outside_a_row_and_a_log_line_is_one(gates):
    gates.declare(t="return_limit: 3")
    assert gates.printing({"a": 1, "b": 1, "pay": [0.5] * 99})["result"]["pay"] == [0.5] * 3
    assert gates.printing("[0][INFO] started\n" * 3)["truncated"] is False


def test_a_session_is_charged_for_wrapped_rows_and_their_repeat(gates, world):
    world.file("rows", json.dumps(SHAPES["wrapped"](20)))
    gates.declare("session_quota: {rows: 30}", t="command: [cat, ./rows], cache: 1m")
    assert gates.call(session="s")["rows"] == 20
    again = gates.call(session="s")
    assert (again["reason"], again["result"]) == ("cached", SHAPES["wrapped"](10))
    assert gates.reason(session="s") == "quota_exceeded"


def test_each_way_in_has_the_limit(gates, world):
    world.file("rows", json.dumps(SHAPES["wrapped"](20)))
    gates.declare(t="command: [cat, ./rows], return_limit: 2")
    kept = SHAPES["wrapped"](2)
    assert json.loads(world.run(world.launcher()).stdout) == kept
    assert Mcp(world).call()["structuredContent"]["result"] == kept
    assert Sidecar(world).call()["result"] == kept


def test_a_hash_after_a_list_that_is_cut_is_made(gates):
    gates.declare(t="max_response_payload: 100, mask: {p: hash}")
    result = gates.printing({"rows": [{"p": 1}] * 50, "p": 1})["result"]
    assert len(result["p"]) == 16 and result["rows"] == [{"p": result["p"]}] * 2


def grown(chance, depth=0):
    kind = chance.randrange(3) if depth < 3 else 0
    if depth and not kind:
        return chance.choice([1, "界]", None])
    if kind == 1:
        return {name: grown(chance, depth + 1) for name in "abc"}
    return [grown(chance, depth + 1) for _ in range(chance.choice([0, 1, 3, 20]))]


def is_start_of(part, whole):
    if isinstance(whole, dict):
        return list(part) == list(whole) and all(is_start_of(part[k], whole[k]) for k in whole)
    if isinstance(whole, list):
        return len(part) <= len(whole) and all(map(is_start_of, part, whole))
    return part == whole


def test_a_cut_takes_only_the_ends_of_lists(gates):
    chance, cuts = random.Random(14), 0
    for _ in range(100):
        rows, size = chance.randrange(1, 40), chance.randrange(200, 2000)
        gates.declare(t=f"return_limit: {rows}, max_response_payload: {size}")
        whole = grown(chance)
        call = gates.printing(json.dumps(whole, indent=chance.choice([None, 1])))
        assert call["rows"] <= rows and call["bytes"] <= size
        assert call.exit == 123 or is_start_of(call["result"], whole)
        assert call["truncated"] == (call["result"] != whole)
        cuts += call["truncated"] and call.exit == 0
    assert cuts > 10
