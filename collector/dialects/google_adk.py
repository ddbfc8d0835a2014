"""Google's Agent Development Kit (ADK): the attributes of its first schema, and corrections for both schemas."""

import re

from tracesieve.collector.dialects.dialect import Dialect, FieldName, SpanFields
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, to_list, to_text, to_token_count
from tracesieve.schemas.span import Span

_ATTRIBUTE_PREFIX = "gcp.vertex.agent."
# After a hand-off, ADK repeats the activity of other agents in `user` messages that start with this prefix.
_HAND_OFF_CONTEXT_PREFIX = "For context:"
# ADK returns this as the error result of a call that is waiting for approval.
_CONFIRMATION_REQUEST_TEXT = "This tool call requires confirmation"
_CONTENT_FIELD_PAIRS: tuple[tuple[FieldName, FieldName], ...] = (("input", "output"), ("arguments", "result"))
_LITELLM_MODEL_PATTERN = re.compile(r"(?!models/|projects/|publishers/|apigee/)\w+/")


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.name == "call_llm":
        fields["kind"] = "model"
    if _LITELLM_MODEL_PATTERN.match(to_text(fields.get("model"))):
        # LiteLLM's output count already includes reasoning tokens, and ADK adds them a second time.
        output_tokens = to_token_count(fields.get("output_tokens")) or 0
        reasoning_tokens = to_token_count(fields.get("reasoning_tokens")) or 0
        if 0 < 2 * reasoning_tokens <= output_tokens:
            fields["output_tokens"] = output_tokens - reasoning_tokens
    if fields.get("tool_name") == "(merged tools)":
        fields["kind"] = "other"
    if fields.get("tool_call_id") == "<not specified>":
        del fields["tool_call_id"]
    if "<not specified>" in str(fields.get("result"))[:40]:
        del fields["result"]
    # With content capture off, each value is an empty object. A tool may really have no arguments or no result.
    for field_names in _CONTENT_FIELD_PAIRS:
        if all(fields.get(name) == "{}" for name in field_names):
            del fields[field_names[0]], fields[field_names[1]]
    if _CONFIRMATION_REQUEST_TEXT in to_text(fields.get("result"))[:100]:
        fields["paused"] = True
    _reassign_hand_off_context(fields)


def _reassign_hand_off_context(fields: SpanFields) -> None:
    """Give hand-off context messages the role `assistant`, so that they are not taken for user input."""
    for field_name in ("input_messages", "input"):
        if isinstance(prompt := fields.get(field_name), str) and _HAND_OFF_CONTEXT_PREFIX in prompt:
            fields[field_name] = prompt = parse_json(prompt)
            for message in to_list(get_nested(prompt, "contents") or prompt):
                first_part = next(iter(to_list(get_nested(message, "parts"))), None)
                if to_text(get_nested(first_part, "content") or get_nested(first_part, "text")).startswith(
                    _HAND_OFF_CONTEXT_PREFIX
                ):
                    message["role"] = "assistant"


dialect = Dialect(
    fields={
        "session_id": [_ATTRIBUTE_PREFIX + "session_id"],
        "input": [_ATTRIBUTE_PREFIX + "llm_request"],
        "output": [_ATTRIBUTE_PREFIX + "llm_response"],
        "arguments": [_ATTRIBUTE_PREFIX + "tool_call_args"],
        "result": [_ATTRIBUTE_PREFIX + "tool_response"],
    },
    marker_attributes=[
        _ATTRIBUTE_PREFIX + name for name in ("llm_request", "tool_call_args", "event_id", "invocation_id")
    ],
    postprocess=_postprocess_fields,
)
