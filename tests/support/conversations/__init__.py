"""Model-written conversations in several domains, with and without a fault, in the wordings that chat models use.

Each YAML file has `tools` and `cases`. A case is a list: the check that must flag it (or null), and then its steps. A
string is a message, alternately from the user and the assistant. A list is a call: `[tool, arguments, result]`.
"""

import json
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import yaml


@dataclass
class Conversation:
    id: str
    expected_check: str | None
    messages: list[dict]
    tools: dict[str, str]


def load_conversations():
    """Return the cases of every domain."""
    conversations = []
    for path in sorted(Path(__file__).parent.glob("*.yaml")):
        domain = yaml.safe_load(path.read_bytes())
        conversations += [
            Conversation(f"{path.stem}/{index}", check, convert_steps(steps), domain["tools"])
            for index, (check, *steps) in enumerate(domain["cases"])
        ]
    return conversations


def convert_steps(steps):
    """Convert the `steps` of a case to messages in OpenAI's chat format."""
    messages, roles = [], cycle(["user", "assistant"])
    for index, step in enumerate(steps):
        if isinstance(step, str):
            messages.append({"role": next(roles), "content": step})
            continue
        name, arguments, result = step
        call = {"id": f"call{index}", "function": {"name": name, "arguments": json.dumps(arguments)}}
        content = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
    return messages
