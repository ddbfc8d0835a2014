"""Parses the input and output of an agent or workflow span, whose format the application defines."""

import re
from typing import Any

from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import (
    is_placeholder,
    parse_json_or_literal,
    parse_truncated_json,
    to_text,
)
from tracesieve.schemas.run import Message, Role

_MAX_SEARCH_DEPTH = 4
# The keys that commonly hold the text, in order of preference.
_TEXT_KEYS_BY_ROLE = {
    "user": (
        *("question", "query", "input", "task", "prompt", "user_input", "user_message", "user_msg", "user_prompt"),
        *("message", "messages", "text", "inputs", "data", "kwargs", "args"),
    ),
    "assistant": (
        *("answer", "final_answer", "final_output", "output", "response", "reply", "result", "raw", "content"),
        *("text", "message", "outputs"),
    ),
}
# Matches the repr of an object.
_NON_TEXT_PATTERN = re.compile(r"[A-Z]\w+\((\w+=|\)$)|\w+='[^']*' \w+=|<[\w. <>]+ at 0x|(None|null)$")


def parse_agent_messages(value: Any, role: Role) -> list[Message]:
    """Return the messages in a span's input or output. Plain text becomes one message.

    Args:
        value: The unparsed attribute value.
        role: `user` for an input, or `assistant` for an output.
    """
    content = parse_json_or_literal(value)
    if isinstance(content, str) and content.startswith(("{", "[{")):
        content = parse_truncated_json(content) or content
    if messages := parse_messages(content, role):
        return messages
    text = _find_text(content, role)
    return [Message(role, text)] if text else []


def _find_text(value: Any, role: Role, depth: int = 0) -> str | None:
    """Search the common text keys, and descend into containers where the choice is unambiguous."""
    if isinstance(value, str):
        return value if value.strip() and _is_text(value) else None
    if depth >= _MAX_SEARCH_DEPTH:
        return None
    candidates: list[Any] = []
    if isinstance(value, list) and len(value) == 1:
        candidates = value
    elif isinstance(value, dict):
        candidates = [value[key] for key in _TEXT_KEYS_BY_ROLE[role] if value.get(key)]
        if role == "user" and not candidates:
            children = list(value.values())
            if len(children) == 1 or all(isinstance(child, dict) for child in children):
                candidates = children
    for candidate in candidates:
        if text := _find_text(candidate, role, depth + 1):
            return text
    return None


def format_raw_value(value: Any) -> str | None:
    """Format an input or output of unrecognized structure as text. Return None if it is empty or an object's repr."""
    text = to_text(value)
    return text if text not in ("", "{}", "[]") and _is_text(text) else None


def _is_text(text: str) -> bool:
    return not (is_placeholder(text) or _NON_TEXT_PATTERN.match(text))
