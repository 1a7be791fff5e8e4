"""What `reach mcp` tells a client unasked: progress, and that the list has changed."""

import pytest

from protocols import HELD, MARKS, Mcp, Sidecar

pytestmark = pytest.mark.portable


@pytest.fixture(params=["own", "thin"])
def start(request, world):
    def run(**options):
        if request.param == "thin":
            options["socket"] = Sidecar(world).path
        return Mcp(world, **options)

    return run


def call_with_token(mcp, token, tool="t"):
    return mcp.request("tools/call", name=tool, _meta={**mcp.meta, "progressToken": token})


def test_progress_rises_while_a_call_runs_and_only_for_who_asks(gates, world, start):
    gates.declare(t=HELD)
    mcp = start()
    numbers = {mcp.request("tools/call", name="t"), call_with_token(mcp, "mine")}
    first, second = mcp.hear(), mcp.hear()
    assert first["method"] == second["method"] == "notifications/progress"
    assert first["params"] == {"progressToken": "mine", "progress": 0, "message": "Running"}
    assert second["params"]["progressToken"] == "mine" and second["params"]["progress"] > 0
    world.file("cwd/go", "")
    while numbers:
        numbers.discard(mcp.hear().get("id"))
    assert mcp.ask("ping")["result"]


def test_progress_says_that_a_call_waits_for_a_person(gates, start):
    gates.declare(t=MARKS)
    mcp = start(wait="5m")
    call_with_token(mcp, 7)
    params = mcp.hear()["params"]
    assert params["progressToken"] == 7 and "approval" in params["message"]
