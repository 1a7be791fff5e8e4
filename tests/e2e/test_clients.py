"""`reach mcp` under the official clients, which check each message and each output schema."""

import json
from pathlib import Path

import pytest

from protocols import ECHO, HELD, MARKS, MODERN, Sidecar, ends
from world import wait_until

pytestmark = pytest.mark.portable

DRIVER = Path(__file__).resolve().parents[2] / "build/clients/drive.js"


@pytest.fixture(params=["default", "pinned", "sdk"])
def drive(request, world):
    def run(*steps, flags=()):
        server = world.on_host(world.programs / "reach", "mcp", *flags)
        done = world.run(["node", DRIVER, request.param, json.dumps(steps), *server])
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        assert (seen.get("version") == MODERN) == (request.param == "pinned")
        return seen

    return run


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
    assert len(seen["tools"]) == 6 and not seen["questions"]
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
