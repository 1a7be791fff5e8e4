"""A function-calling loop under Reach, with messages in the form of OpenAI's chat completions.

`reach` and `reach-exec` are on the PATH. With $REACH_SOCKET, both go through the sidecar.
"""

import json
import subprocess
import uuid
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

MOST_TURNS = 20
MOST_NAMES = 20
MOST_COMPLAINTS = 4000
FOR_THE_MODEL = """status reason message exit_code result stdout stderr truncated retry_after_s
fallback_action total_rows original_reach_id""".split()
# The ranking can miss the right tool, so the model may look again in words of its own.
SEARCH = {
    "name": "search_tools",
    "description": "Offers other tools, where none of these suits the task.",
    "parameters": {
        "type": "object",
        "properties": {"need": {"type": "string", "description": "What the tool has to do."}},
        "required": ["need"],
    },
}


def for_the_model(result: Json) -> str:
    """Advice on changing the manifest is for people, and follows a message's semicolon."""
    if result["status"] == "error" or result["reason"] in ("tool_not_registered", "policy_denied"):
        result = {**result, "message": result["message"].partition(";")[0]}
    shown = {key: result[key] for key in FOR_THE_MODEL if key in result}
    if "available_tools" in result:
        shown["available_tools"] = result["available_tools"][:MOST_NAMES]
    if result["status"] == "violation" and len(result["stderr"]) > MOST_COMPLAINTS:
        shown |= {"stderr": result["stderr"][:MOST_COMPLAINTS], "truncated": True}
    return json.dumps(shown)


def call(function: Json, *options: str) -> Json:
    command = ["reach-exec", "--json", f"--tool={function['name']}", "--args=@-", *options]
    arguments = (function["arguments"] or "{}").encode()
    return json.loads(subprocess.run(command, input=arguments, stdout=subprocess.PIPE).stdout)


def tools_for(need: str, session: str) -> list[Json]:
    listing = ["reach", "tools", session, f"--task={need[:4000]}", "--format=openai"]
    return [*json.loads(subprocess.check_output(listing)), {"type": "function", "function": SEARCH}]


def need_in(function: Json) -> str:
    try:
        return str(json.loads(function["arguments"])["need"])
    except (ValueError, KeyError, TypeError):
        return function["arguments"] or ""


def run_task(
    task: str, model: Callable[[list[Json], list[Json]], Json], tell: Callable[[str], None]
) -> str:
    """`model` takes the messages and the tools. `tell` gets an approval's ID to a person."""
    session = f"--session=task-{uuid.uuid4()}"
    messages = [{"role": "user", "content": task}]
    need = task
    for _ in range(MOST_TURNS):
        reply = model(messages, tools_for(need, session))  # a new stage changes the list
        # An API refuses the empty text that its own model may put beside a call.
        has_text = str(reply.get("content") or "").strip()
        messages.append(reply if has_text else {**reply, "content": None})
        if not reply.get("tool_calls"):
            return reply.get("content") or ""
        for wish in reply["tool_calls"]:
            function = wish["function"]
            if function["name"] == SEARCH["name"]:
                need = need_in(function)
                shown = "Your tools are now those that best suit this need."
            else:
                result = call(function, session)
                if result["status"] == "pending_approval":
                    tell(result["approval_id"])
                    result = call(function, session, "--wait=10m")
                # A refusal goes back as any result does, so that the model can mend its call.
                shown = for_the_model(result)
            messages.append({"role": "tool", "tool_call_id": wish["id"], "content": shown})
    raise TimeoutError(f"the model gave no answer in {MOST_TURNS} turns; narrow the task")
