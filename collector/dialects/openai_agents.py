"""Corrections for the spans of opentelemetry-instrumentation-openai-agents-v2."""

from typing import Any

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.reprs import parse_repr_fields
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, parse_json_or_literal, to_list
from tracesieve.schemas.span import Span


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.scope.name != "opentelemetry.instrumentation.openai_agents":
        return
    if fields.get("agent") == "OpenAI Agent":  # A placeholder that is set on every span except the agent span.
        del fields["agent"]
    if "output_messages" in fields:
        fields["output_messages"] = [
            item for message in to_list(parse_json(fields["output_messages"])) for item in _parse_output_items(message)
        ]


def _parse_output_items(message: Any) -> list[Any]:
    """Recover non-text output, such as a tool call, which is recorded as a text part that contains its repr."""
    items = []
    for part in to_list(get_nested(message, "parts")):
        text = get_nested(part, "content")
        item = parse_repr_fields(text) or parse_json_or_literal(text)
        is_typed_repr = get_nested(item, "type") and get_nested(item, "id") and not str(text).startswith("{")
        is_output_item = get_nested(item, "role") == "assistant" or is_typed_repr
        items.append(item if is_output_item else {"role": "assistant", "parts": [part]})
    return items or [message]


dialect = Dialect(marker_attributes=["gen_ai.agent.description"], postprocess=_postprocess_fields)
