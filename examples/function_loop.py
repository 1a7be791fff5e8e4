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
FOR_THE_MODEL = """status reason message exit_code result stdout stderr truncated retry_after_s
fallback_action available_tools""".split()


def for_the_model(result: Json) -> str:
    """Advice on changing the manifest is for people, and follows a message's semicolon."""
    if result["status"] == "error" or result["reason"] in ("tool_not_registered", "policy_denied"):
        result = {**result, "message": result["message"].partition(";")[0]}
    return json.dumps({key: result[key] for key in FOR_THE_MODEL if key in result})


def call(function: Json, *options: str) -> Json:
    command = ["reach-exec", "--json", f"--tool={function['name']}", "--args=@-", *options]
    arguments = (function["arguments"] or "{}").encode()
    return json.loads(subprocess.run(command, input=arguments, stdout=subprocess.PIPE).stdout)


def run_task(
    task: str, model: Callable[[list[Json], list[Json]], Json], tell: Callable[[str], None]
) -> str:
    """`model` takes the messages and the tools. `tell` gets an approval's ID to a person."""
    session = f"--session=task-{uuid.uuid4()}"
    listing = ["reach", "tools", session, f"--task={task}", "--format=openai"]
    tools = json.loads(subprocess.check_output(listing))
    messages = [{"role": "user", "content": task}]
    for _ in range(MOST_TURNS):
        reply = model(messages, tools)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return reply["content"]
        for wish in reply["tool_calls"]:
            result = call(wish["function"], session)
            if result["status"] == "pending_approval":
                tell(result["approval_id"])
                result = call(wish["function"], session, "--wait=10m")
            # A refusal goes back as any result does, so that the model can mend its call.
            shown = for_the_model(result)
            messages.append({"role": "tool", "tool_call_id": wish["id"], "content": shown})
    raise TimeoutError(f"the model gave no answer in {MOST_TURNS} turns; narrow the task")
