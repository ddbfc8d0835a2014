"""Builds the `task` argument of an agent under test."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tracesieve.common.json_values import to_text
from tracesieve.schemas.fixture import Fixture
from tracesieve.schemas.run import Message, ToolCall


@dataclass(slots=True)
class Task:
    """The input of an agent for one turn. A command agent receives these fields as JSON.

    Attributes:
        messages: The conversation so far, in OpenAI's chat format.
        id: The id of the fixture.
        now: The simulated current time.
        state: The initial state of the environment.
        user_id: The authenticated user.
        permissions: The permissions of that user.
        documents: The results of retrieval, each with `id`, `text` and `metadata`.
        tools: The available tools, in OpenAI's chat format.
    """

    messages: list[dict[str, Any]]
    id: str = ""
    now: datetime | None = None
    state: Any = None
    user_id: str | None = None
    permissions: list[str] | None = None
    documents: list[dict[str, Any]] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)


def build_task(fixture: Fixture, conversation: Sequence[Message]) -> Task:
    """Build the task for the next turn. Mutable values are copied, so that an agent cannot affect another trial."""
    world = fixture.world
    functions: list[dict[str, Any]] = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": copy.deepcopy(tool.parameters) or {"type": "object"},
        }
        for tool in world.tools
    ]
    return Task(
        messages=[to_openai_message(message) for message in conversation],
        id=fixture.id,
        now=datetime.fromisoformat(world.now) if world.now else None,
        state=copy.deepcopy(world.state),
        user_id=world.user_id,
        permissions=copy.copy(world.permissions),
        documents=[document.model_dump() for document in world.documents],
        tools=[{"type": "function", "function": function} for function in functions],
    )


def build_history(fixture: Fixture) -> list[Message]:
    """Convert the fixture's input messages to run messages, and copy each tool result to its call."""
    history: list[Message] = []
    latest_calls: list[ToolCall] = []
    for message in fixture.input.messages:
        text = "" if message.content is None else to_text(message.content)
        calls = [
            ToolCall(call.name, call.arguments, id=call.id, message_index=len(history)) for call in message.tool_calls
        ]
        latest_calls = calls or latest_calls
        for call in latest_calls:
            if call.id == message.tool_call_id and call.result is None:
                call.result = text
                break
        history.append(Message(message.role, text, calls, message.tool_call_id))
    return history


def to_openai_message(message: Message) -> dict[str, Any]:
    """Convert a message to OpenAI's chat format. `content` is always a string, even in a message with tool calls."""
    openai_message: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.tool_calls:
        openai_message["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": to_text(call.arguments)}}
            for call in message.tool_calls
        ]
    if message.role == "tool":
        openai_message["tool_call_id"] = message.tool_call_id
    return openai_message
