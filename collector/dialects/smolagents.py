"""smolagents instrumented by OpenInference.

Its prompts repeat earlier tool calls and results as text, under the roles `tool-call` and `tool-response`.
"""

from typing import Any

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, parse_json_or_literal, to_list
from tracesieve.schemas.span import Span


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if "smolagents" not in span.scope.name:
        return
    if fields.get("kind") == "agent":  # A managed agent is called as a tool with the agent's name.
        fields["agent"] = fields["tool_name"] = span.name.removesuffix(".run")
    elif fields.get("kind") == "model" and "input_messages" in fields:
        fields["input_messages"] = [_normalize_message(item) for item in to_list(parse_json(fields["input_messages"]))]


def _normalize_message(item: Any) -> Any:
    role = get_nested(item, "message", "role")
    if role not in ("tool-call", "tool-response"):
        return item
    text = "".join(message.text for message in parse_messages(item, "user"))
    if role == "tool-response":
        return {"role": "tool", "content": text.removeprefix("Observation:\n")}
    calls = to_list(parse_json_or_literal(text.removeprefix("Calling tools:\n")))
    # A code agent's `python_interpreter` call only repeats the code in its last reply.
    return {
        "role": "assistant",
        "tool_calls": [call for call in calls if get_nested(call, "function", "name") != "python_interpreter"],
    }


dialect = Dialect(marker_attributes=["openinference.span.kind"], postprocess=_postprocess_fields)
