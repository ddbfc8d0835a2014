"""Reads GenAI content that is sent as span events or log records instead of span attributes."""

from collections.abc import Iterable
from typing import Any

from tracesieve.collector.dialects.dialect import SpanFields
from tracesieve.collector.dialects.genai import DETAILS_EVENT_NAME
from tracesieve.collector.dialects.parsers.values import get_nested, is_placeholder, parse_json, to_list
from tracesieve.collector.dialects.reader import SpanReader
from tracesieve.collector.dialects.spring_ai import parse_content_log
from tracesieve.schemas.span import Event, Log

_ROLES_BY_EVENT_NAME = {f"gen_ai.{role}.message": role for role in ("system", "developer", "user", "assistant", "tool")}
# These events use the same attribute names as a span.
_CONTENT_EVENT_NAME = "gen_ai.content.prompt"
_ATTRIBUTE_EVENT_NAMES = {DETAILS_EVENT_NAME, _CONTENT_EVENT_NAME, "gen_ai.content.completion"}
MODEL_CALL_EVENT_NAMES = frozenset({*_ROLES_BY_EVENT_NAME, *_ATTRIBUTE_EVENT_NAMES, "gen_ai.choice"})
_BLOCK_KEYS = ("text", "toolUse", "toolResult", "reasoningContent", "image", "document", "json", "cachePoint")


def convert_log_to_event(log: Log) -> Event:
    """Convert a log record to a span event, merging its body into the attributes."""
    if content := parse_content_log(log.body):
        return Event(_CONTENT_EVENT_NAME, log.time_ns, content)
    body = parse_json(log.body)
    if not isinstance(body, dict):
        body = {} if body is None else {"content": log.body}
    return Event(log.name, log.time_ns, log.attributes | body)


def add_event_content(fields: SpanFields, events: Iterable[Event], reader: SpanReader) -> None:
    """Add the content of a span's `events` to its `fields`, without overwriting existing values."""
    input_messages: list[dict[str, Any]] = []
    choices: list[dict[str, Any]] = []
    for event in events:
        if event.name in _ROLES_BY_EVENT_NAME:
            body = _parse_event_body(event)
            if not is_placeholder(body.get("content")):
                input_messages.append({"role": _ROLES_BY_EVENT_NAME[event.name]} | body)
        elif event.name == "gen_ai.choice":
            choices.append(_parse_event_body(event))
        elif event.name in _ATTRIBUTE_EVENT_NAMES:
            event_fields = reader.read_attributes(event.attributes)
            if not is_separate_model_call(event_fields, fields):
                for name, value in event_fields.items():
                    fields.setdefault(name, value)
    if input_messages:
        fields.setdefault("input_messages", input_messages)
        if fields.get("kind") == "tool":  # The single message of a tool span contains the arguments.
            fields.setdefault("arguments", input_messages[0].get("content"))
    if choices:
        choice = next((choice for choice in choices if not choice.get("index")), choices[0])
        fields.setdefault("finish_reason", choice.get("finish_reason"))
        message = choice.get("message", choice.get("content"))
        if "parts" in choice:
            # Google's instrumentation logs each chunk of a stream as a choice. Only the last has a finish reason.
            chunks = [choice] if choice.get("finish_reason") else choices
            fields["finish_reason"] = fields["finish_reason"] or chunks[-1].get("finish_reason")
            parts = (part for chunk in chunks for part in to_list(parse_json(chunk.get("parts"))))
            message = {"parts": _join_text_parts(parts)}
        if not is_placeholder(message):
            reply = {"role": "assistant", "tool_calls": choice.get("tool_calls")}
            fields.setdefault(
                "output_messages", [reply | (message if isinstance(message, dict) else {"content": message})]
            )


def _join_text_parts(parts: Iterable[Any]) -> list[Any]:
    """Concatenate consecutive parts that differ only in their text."""
    joined_parts: list[Any] = []
    for part in parts:
        previous = joined_parts[-1] if joined_parts else None
        has_texts = all(isinstance(get_nested(item, "text"), str) for item in (previous, part))
        if previous and has_texts and previous.get("thought") == part.get("thought"):
            joined_parts[-1] = previous | {"text": previous["text"] + part["text"]}
        else:
            joined_parts.append(part)
    return joined_parts


def is_separate_model_call(event_fields: SpanFields, span_fields: SpanFields) -> bool:
    """Return whether an event describes a complete model call although its span is not a model call."""
    is_complete_call = "model" in event_fields and ("output_tokens" in event_fields or "response_id" in event_fields)
    span_kind = span_fields.get("kind", "model" if "model" in span_fields else None)
    return is_complete_call and span_kind != "model"


def _parse_event_body(event: Event) -> dict[str, Any]:
    """Parse the body and its content blocks, which senders encode as JSON because attributes cannot always nest."""
    encoded_body = parse_json(event.attributes.get("gen_ai.event.content"))
    body = dict(encoded_body if isinstance(encoded_body, dict) else event.attributes)
    for key in ("content", "message"):
        value = parse_json(body.get(key))
        if _is_block_list(value) or (key == "message" and isinstance(value, dict) and "role" in value):
            body[key] = value
        elif key == "content" and isinstance(get_nested(value, "parts"), list):
            # Google's instrumentations log a whole message, with its own role, as the content of a user event.
            body |= {"parts": value["parts"], "role": value.get("role") or _ROLES_BY_EVENT_NAME.get(event.name)}
    if event.name == "gen_ai.tool.message":
        body.setdefault("tool_call_id", body.get("id"))
    return body


def _is_block_list(value: Any) -> bool:
    return (
        isinstance(value, list)
        and all(isinstance(block, dict) and ("type" in block or len(block) == 1) for block in value)
        and any(key in block for block in value for key in _BLOCK_KEYS)
    )
