"""What `reach mcp` tells a client unasked: progress, and that the list has changed."""

import json
import socket

import pytest

from protocols import HELD, MARKS, META, Mcp, Sidecar, reload
from world import PATIENCE

pytestmark = pytest.mark.portable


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


def test_a_tools_own_numbers_pass_where_they_rise(world):
    path = world.root / "stand-in.sock"
    with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
        path.chmod(0o777)
        listener.settimeout(PATIENCE)
        mcp = Mcp(world, socket=path)
        call_with_token(mcp, "mine")
        with listener.accept()[0] as link, link.makefile() as lines:
            assert json.loads(lines.readline())["progress"]
            for number, value in enumerate([2, 2, 1, 3, 4, 4]):
                event = {"event": "progress", "progress": value, "total": 4, "message": str(number)}
                link.sendall(json.dumps(event).encode() + b"\n")
            reports = []
            while len(reports) < 6:
                if (params := mcp.hear()["params"])["message"] != "Running":
                    reports.append(params)
    values = [report["progress"] for report in reports]
    assert values == sorted(set(values)) and (values[0], values[3], values[4]) == (2, 3, 4)
    assert [report.get("total") for report in reports] == [4] * 5 + [None]


CHANGED = "notifications/tools/list_changed"
STAGES = "stages: [{name: plan, permission_level: read}, {name: act}]"


def test_a_subscriber_hears_of_a_grant_until_it_cancels(gates, start):
    gates.declare(STAGES, t="", pay="permission_level: write")
    mcp = start(session="s")
    assert mcp.ask("server/discover")["result"]["capabilities"]["tools"]["listChanged"]
    assert "pay" not in mcp.tools()
    wanted = {"toolsListChanged": True, "promptsListChanged": True}
    first, second = (mcp.request("subscriptions/listen", notifications=wanted) for _ in "12")
    for number in first, second:
        meta = {f"{META}subscriptionId": number}
        assert mcp.hear()["params"] == {"_meta": meta, "notifications": {"toolsListChanged": True}}
    mcp.send(method="notifications/cancelled", params={"requestId": first})
    (asked,) = gates.reach("session", "extend", "s", tool="pay", reason="to pay", status=1)
    gates.reach("approvals", "approve", asked["approval_id"])
    assert mcp.hear() == {"jsonrpc": "2.0", "method": CHANGED, "params": {"_meta": meta}}
    assert "pay" in mcp.tools()


@pytest.mark.parametrize("way", ["own", "thin"])
def test_a_client_hears_of_a_new_manifest(gates, world, way):
    gates.declare(t="")
    sidecar = Sidecar(world) if way == "thin" else None
    mcp = Mcp(world, **({"socket": sidecar.path} if sidecar else {}))
    mcp.shake_hands()
    assert list(mcp.tools()) == ["t"]
    gates.declare(t="", more="")
    if sidecar:
        reload(sidecar, "reloaded")
    assert mcp.hear() == {"jsonrpc": "2.0", "method": CHANGED}
    assert list(mcp.tools()) == ["t", "more"]
