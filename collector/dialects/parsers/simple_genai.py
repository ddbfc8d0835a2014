"""A fast path for the most common content: GenAI messages with only text, tool calls and tool results."""

from typing import Any, Literal

import msgspec

from tracesieve.collector.dialects.parsers.message_parts import ToolResult
from tracesieve.collector.dialects.parsers.values import MAX_PLACEHOLDER_LENGTH, is_placeholder
from tracesieve.schemas.run import Message, ToolCall


class _SimplePart(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    type: Literal["text", "tool_call", "tool_call_response"]
    content: str = ""
    id: str | None = None
    name: str | None = None
    arguments: dict[str, Any] | None = None
    response: str | None = None


class _SimpleMessage(msgspec.Struct, gc=False):
    role: Literal["system", "user", "assistant", "tool"]
    parts: list[_SimplePart]


_decode_messages = msgspec.json.Decoder(list[_SimpleMessage]).decode


def parse_simple_messages(json_text: str) -> list[Message] | None:
    """Return the same messages as `parse_messages`, or None if `json_text` needs that general parser."""
    try:
        decoded_messages = _decode_messages(json_text)
    except (ValueError, RecursionError):
        return None
    messages: list[Message] = []
    previous_role = None
    for message in decoded_messages:
        role, text, calls = message.role, "", []
        for part in message.parts:
            if role == "tool":
                if part.type != "tool_call_response" or part.response is None:
                    return None
                messages.append(ToolResult("tool", part.response, [], part.id or None, name=part.name or None))
            elif part.type == "text" and not text:
                text = part.content
                if len(text) <= MAX_PLACEHOLDER_LENGTH and is_placeholder(text):  # The length test saves a call.
                    return None
            elif part.type == "tool_call" and part.name:
                calls.append(ToolCall(part.name, part.arguments or {}, id=part.id or None))
            else:
                return None
        if text or calls:
            messages.append(Message(role, text, calls))
        # The general parser drops empty messages and may merge consecutive assistant messages.
        if not message.parts or previous_role == role == "assistant" or not (text or calls or role == "tool"):
            return None
        previous_role = role
    return messages
