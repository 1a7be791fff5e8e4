"""`reach mcp` under the official clients, which check each message and each output schema."""

import json

import pytest

from protocols import ECHO, HELD, MARKS, Sidecar, ends
from world import wait_until

pytestmark = pytest.mark.portable


def reasons(seen):
    return [result["structuredContent"]["reason"] for result in seen["results"]]


def test_the_example_tools(world, checkout, drive):
    seen = drive(
        {"name": "query_customer", "arguments": {"customer_id": "C-1002"}},
        {"name": "query_table", "arguments": {"table": "employee_compensation"}},
        {"name": "refund_order", "arguments": {"order_id": "2026120100001"}},
        {"name": "query_customer", "arguments": {"customer_id": 7}},
        {"name": "nothing"},
    )
    assert len(seen["tools"]) == 8 and not seen["questions"]
    assert seen["results"][0]["structuredContent"]["result"][0]["phone"] == "120****0102"
    refusals = ["table_not_allowed", "requires_approval", "schema_mismatch", "tool_not_registered"]
    assert reasons(seen) == ["ok", *refusals]
    assert [result["isError"] for result in seen["results"]] == [False] + [True] * 4


def test_a_filtered_result_fits_its_schema_also_through_the_sidecar(gates, world, drive):
    gates.declare(
        t=f"""{ECHO}, fields_whitelist: [id, pin], mask: {{pin: full}},
      input_schema: {{properties: {{id: true}}}},
      output_schema: {{type: object, required: [id, pin, salary], additionalProperties: false,
        properties: {{id: {{type: integer}}, pin: {{enum: [1234]}}, salary: {{}}}}}}"""
    )
    call = {"name": "t", "arguments": {"id": 1, "pin": 1234, "salary": 2}}
    seen = drive(call, {"name": "t"}, flags=["--socket", Sidecar(world).path])
    assert reasons(seen) == ["ok", "schema_mismatch"]


def test_a_field_that_is_masked_deeper_down_fits_its_schema(gates, drive):
    inner = "{properties: {pin: {type: integer}, ÉTÉ: {type: integer}}}"
    schema = f"{{properties: {{card: {inner}}}}}"
    gates.declare(t=f"{ECHO}, mask: {{pin: full, été: full}}, output_schema: {schema}")
    seen = drive({"name": "t", "arguments": {"card": {"pin": 1234, "ÉTÉ": 12}}})
    assert seen["results"][0]["structuredContent"]["result"]["card"] == {"pin": "****", "ÉTÉ": "**"}


def printing(world, name, content, redirect=""):
    world.file(f"cwd/{name}", content)
    return f"command: [sh, -c, 'cat {name}{redirect}'], cwd: ./cwd, sandbox: {{read: [./cwd]}}"


@pytest.mark.parametrize(
    "drive, way", [("default", "own"), ("sdk", "own"), ("pinned", "thin")], indirect=["drive"]
)
def test_no_result_is_too_large_for_a_client(gates, world, drive, way):
    row = '"' * 500
    chinese = "城" * 300 + "\n"
    gates.declare(
        rows=printing(world, "rows", json.dumps([row] * 5000)),
        twice=printing(world, "twice", b"a" + b"\x01" * 10**6),
        both=printing(world, "both", (b"\xff" * 999 + b"\n") * 2000, " && cat both >&2"),
        whole=printing(world, "whole", chinese * 5000),
    )
    flags = ["--socket", Sidecar(world).path] if way == "thin" else []
    names = ["rows", "twice", "both", "whole"]
    seen = drive(*({"name": name} for name in names), flags=flags)
    assert reasons(seen) == ["ok"] * 4
    cut = [result["structuredContent"]["truncated"] for result in seen["results"]]
    assert cut == [True, False, True, False]
    rows, twice, _, whole = ([part["text"] for part in r["content"]] for r in seen["results"])
    kept = json.loads(rows[0])
    assert set(kept) == {row} and "5000 rows" in rows[-1] and "10 MiB" in rows[-1]
    assert (twice[0].count("\x01"), whole) == (10**6, [chinese * 5000])
    wait_until(lambda: len(ends(world)) == 4)
    assert [end["rows"] for end in ends(world) if end["tool"] == "rows"] == [len(kept)]


def test_a_list_that_is_too_large_comes_in_pages(gates, drive):
    names = [f"t{number}" for number in range(24)]
    tools = dict.fromkeys(names, "description: *long")
    gates.declare(**{**tools, "t0": f"description: &long {'x' * 500_000}"})
    assert [tool["name"] for tool in drive()["tools"]] == names


def test_the_user_approves_and_refuses(gates, drive):
    gates.declare("approvals: {elicit: true}", t=MARKS)
    seen = drive(*({"name": "t", "arguments": {"note": note}} for note in ("pay", "refuse")))
    assert (reasons(seen), gates.runs()) == (["ok", "approval_invalid"], 1)
    assert len(seen["questions"]) == 2 and '"pay"' in seen["questions"][0]


def test_cancelling_kills_the_tool(gates, world, drive):
    gates.declare(t=HELD, u="")
    seen = drive({"name": "t", "cancelOnceThere": str(world.cwd / "marks")}, {"name": "u"})
    assert "enough" in seen["results"][0] and not seen["results"][1]["isError"]
    wait_until(lambda: len(ends(world)) == 2)
    assert {end["tool"]: end["reason"] for end in ends(world)} == {"t": "cancelled", "u": "ok"}


def test_a_client_gets_progress(gates, world, drive):
    gates.declare(t=HELD)
    seen = drive({"name": "t", "makeOnProgress": str(world.cwd / "go")})
    assert (reasons(seen), seen["progress"][0]["message"]) == (["ok"], "Running")


def test_a_model_asks_and_moves_on_and_its_client_hears_of_it(gates, drive):
    stages = "stages: [{name: plan, tool_access: {allowed: [t]}}, {name: act}]"
    gates.declare(f"{stages}\napprovals: {{elicit: true}}", t="", look="", more="")
    wish = {"tool": "look", "reason": "to see", "risk": "low"}
    seen = drive(
        {"name": "look"},
        {"name": "reach_request_access", "arguments": wish, "awaitsChange": True},
        {"name": "look"},
        {"name": "reach_next_stage", "awaitsChange": True},
        {"name": "more"},
    )
    assert reasons(seen) == ["policy_denied"] + ["ok"] * 4
    assert len(seen["questions"]) == 1 and "to see" in seen["questions"][0]
