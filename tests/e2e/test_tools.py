"""`reach tools`: what a caller sees, in which form, and in which order for a task."""

import json
import os
import runpy
from pathlib import Path

import pytest

from gates import as_flags
from protocols import Sidecar

pytestmark = pytest.mark.portable

ROOT = Path(__file__).resolve().parents[2]
DESK = {
    "find_order": "description: Looks up an order by its number.",
    "refund_order": "description: Refunds an order., permission_level: write",
    "weather": "description: 查询城市的天气预报",
    "getUserProfile": "input_schema: {properties: {nick: {description: The gamer tag.}}}",
}


def names(gates, **options):
    return [tool["name"] for tool in gates.reach("tools", **options)]


def printed(world, **options):
    done = world.reach("tools", *as_flags(options))
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_list_narrows_with_agent_environment_stage_and_token(gates, world):
    gates.declare(
        """
        agents: [{name: a, allow: [{tool: [look, peek, pay, test]}]}]
        stages: [{name: plan, permission_level: read}, {name: act}]
        """,
        look="",
        peek="",
        pay="permission_level: write",
        test="environments: [staging]",
        hidden="",
    )
    who = {"agent": "a", "session": "s"}
    assert names(gates, **who) == ["look", "peek"]
    assert names(gates, **who, environment="staging") == ["look", "peek", "test"]
    gates.call("look", **who).assert_clean()
    gates.reach("session", "stage", "s", "act")
    assert names(gates, **who) == ["look", "peek", "pay"]
    token = world.reach("token", "issue", *as_flags({**who, "tool": "peek"})).stdout.strip()
    assert names(gates, token=token) == ["peek"]
    gates.reach("session", "end", "s")
    assert world.reach("tools", "--token", token).returncode == 1


def test_an_empty_list_says_why(gates, world):
    gates.declare("agents: [{name: a, allow: [{tool: t}]}]")
    done = world.reach("tools", "--format", "openai")
    assert done.stdout == "[]\n" and "--agent" in done.stderr


def test_each_format(gates, world):
    schema = {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
    gates.declare(t=f"description: Looks., input_schema: {json.dumps(schema)}")
    head = {"name": "t", "description": "Looks."}
    openai, anthropic, mcp = (
        json.loads(printed(world, format=f)) for f in ("openai", "anthropic", "mcp")
    )
    assert openai == [{"type": "function", "function": {**head, "parameters": schema}}]
    for name in "responses", "openai-responses":
        assert json.loads(printed(world, format=name)) == [
            {"type": "function", **head, "parameters": schema, "strict": False}
        ]
    assert json.loads(printed(world, format="gemini")) == [
        {"functionDeclarations": [{**head, "parametersJsonSchema": schema}]}
    ]
    assert anthropic == [{**head, "input_schema": schema}]
    assert mcp["tools"][0].items() >= {**head, "inputSchema": schema}.items()
    assert printed(world).split() == ["t", "read", "Looks."]
    assert "openai" in world.reach("tools", "--format", "opneai").stderr


def test_the_prompt_states_the_boundary(gates, world):
    gates.declare("agent: {max_tool_calls_per_task: 7}", look="", pay="permission_level: write")
    gates.call("look", session="s").assert_clean()
    lines = printed(world, format="prompt", session="s").splitlines()
    assert lines[:2] == [
        "Tools that only read: look.",
        "Tools that wait for a person's approval: pay.",
    ]
    assert "6" in lines[2]


def test_a_description_stays_text_on_a_terminal(gates, world):
    gates.declare(t=r'description: "a\e[2Jb\nc"')
    text = printed(world)
    assert "\x1b" not in text and text.count("\n") == 1


def test_the_sidecar_lists_the_same(gates, world):
    gates.declare(**DESK)
    sidecar = Sidecar(world)
    forms = [{"format": name} for name in ("mcp", "responses", "gemini")]
    for options in {}, *forms, {"format": "openai", "task": "天气"}:
        assert sidecar.reach("tools", *as_flags(options)).stdout == printed(world, **options)


@pytest.mark.parametrize(
    "task, best",
    [
        ("She wants refunding", "refund_order"),
        ("ＲＥＦＵＮＤ it", "refund_order"),
        ("给这个客户退款", "refund_order"),
        ("明天上海天气怎么样", "weather"),
        ("show that user's profile", "getUserProfile"),
        ("whose gamer tag is this?", "getUserProfile"),
        ('number" OR name:* NEAR(', "find_order"),
    ],
)
def test_the_most_relevant_comes_first(gates, task, best):
    gates.declare(**DESK)
    first, second, *_ = gates.reach("tools", task=task)
    assert first["name"] == best and first["score"] > second["score"]


def test_lower_privilege_wins_a_tie(gates):
    gates.declare(
        a="permission_level: admin", b="permission_level: write", c="side_effect: true", d=""
    )
    assert names(gates, task="?") == ["d", "c", "b", "a"]


def test_use_success_and_size_each_count(gates):
    tools = {"bad": "command: ['false']", "big": "command: [seq, '99999']", "idle": "", "good": ""}
    gates.declare(**tools)
    for name in "bad", "big", "good", "good":
        gates.call(name)
    for weight, order in [
        ("usage", ["good", "bad", "big", "idle"]),
        ("success_rate", ["big", "idle", "good", "bad"]),
        ("response_size", ["good", "bad", "idle", "big"]),
    ]:
        gates.declare(f"selection: {{weights: {{{weight}: 1}}}}", **tools)
        assert names(gates, task="?") == order, weight


def test_past_use_fades_by_its_half_life(gates, world):
    gates.declare("selection: {weights: {usage: 1}, half_life: 14d}")
    gates.call().assert_clean()
    assert gates.reach("tools", task="?")[0]["score"] == 1
    earlier = world.run(["date", "-u", "-d", "28 days ago", "+%FT%TZ"]).stdout.strip()
    world.journal.write_text(
        json.dumps({**world.records()[-1], "time": earlier}, separators=",:") + "\n"
    )
    assert gates.reach("tools", task="?")[0]["score"] == 0.25


@pytest.mark.parametrize(
    "selection, offered",
    [
        ("max_candidates: 1", ["refund_order"]),
        ("min_score: 0.5", ["refund_order"]),
        ("max_candidates: 2, pin: [weather]", ["weather", "refund_order"]),
        ("min_score: 0.9, pin: [weather, getUserProfile]", ["weather"]),
        ("max_candidates: 1, suppress: [refund_order]", ["find_order"]),
    ],
)
def test_limits_pins_and_suppression_come_on_top_but_never_beat_a_deny(gates, selection, offered):
    agents = "agents: [{name: a, allow: [{tool: [find_order, refund_order, weather]}]}]"
    gates.declare(f"{agents}\nselection: {{{selection}}}", **DESK)
    assert names(gates, agent="a", task="refund") == offered


@pytest.mark.parametrize("task, phrase", [(b"x" * 16385, "16 KiB"), (b"\xff", "UTF-8")], ids=len)
def test_a_task_that_is_no_short_text_is_refused(world, task, phrase):
    done = world.reach("tools", "--task", task)
    assert done.returncode == 2 and phrase in done.stderr


@pytest.mark.parametrize("verdict, reason", [("approve", "ok"), ("deny", "approval_invalid")])
def test_the_example_loop_handles_a_refusal_and_an_approval(
    world, checkout, monkeypatch, verdict, reason
):
    """A script plays the model's part."""
    monkeypatch.chdir(checkout)
    monkeypatch.setenv("PATH", str(world.programs), prepend=os.pathsep)
    monkeypatch.setenv("REACH_STATE_DIR", str(world.state))
    wishes = [("query_table", '{"table": "employee_compensation"}'), ("--help", "{}")]
    wishes.append(("refund_order", '{"order_id": "2026120100001"}'))

    def model(messages, tools):
        assert tools[0]["function"]["name"] == "refund_order"
        if not wishes:
            return {"content": [json.loads(m["content"]) for m in messages if "tool_call_id" in m]}
        return {
            "tool_calls": [{"id": "1", "function": dict(zip(["name", "arguments"], wishes.pop(0)))}]
        }

    def tell(approval_id):
        assert world.reach("approvals", verdict, approval_id).returncode == 0

    run_task = runpy.run_path(str(ROOT / "examples/function_loop.py"))["run_task"]
    results = run_task("Refund order 2026120100001", model, tell)
    assert [result["reason"] for result in results] == [
        "table_not_allowed",
        "tool_not_registered",
        reason,
    ]
    assert "query_order" in results[1]["available_tools"] and "add it" not in results[1]["message"]
    assert "only order data" in results[0]["fallback_action"]


def test_the_example_loop_finds_a_tool_that_the_ranking_left_out(gates, world, monkeypatch):
    gates.declare("selection: {max_candidates: 1}", **DESK)
    for name, value in {**world.env, "PATH": f"{world.programs}:/usr/bin:/bin"}.items():
        monkeypatch.setenv(name, value)
    wishes = [("search_tools", '{"need": "天气"}'), ("weather", "")]
    offered = []

    def model(messages, tools):
        offered.append(tools[0]["function"]["name"])
        assert all(m["content"] is None or m["content"].strip() for m in messages)
        if not wishes:
            return {"content": messages[-1]["content"]}
        function = dict(zip(["name", "arguments"], wishes.pop(0)))
        return {"content": "", "tool_calls": [{"id": "1", "function": function}]}

    run_task = runpy.run_path(str(ROOT / "examples/function_loop.py"))["run_task"]
    assert json.loads(run_task("refund it", model, print))["reason"] == "ok"
    assert offered == ["refund_order", "weather", "weather"]
