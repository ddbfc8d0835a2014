"""Observations from the Langfuse SDK."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.usage import parse_usage
from tracesieve.collector.dialects.parsers.values import parse_json, to_token_count
from tracesieve.schemas.span import Span

_OBSERVATION_PREFIX = "langfuse.observation."


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.attributes.get(_OBSERVATION_PREFIX + "level") == "ERROR":
        fields["failed"] = True
    usage = parse_json(span.attributes.get(_OBSERVATION_PREFIX + "usage_details"))
    if not isinstance(usage, dict):
        return
    fields.update(parse_usage(usage))
    if "input" in usage or "output" in usage:
        # Langfuse's usage categories are disjoint. For example, `input` excludes `input_cache_read`.
        def sum_tokens(*key_parts: str) -> int:
            return sum(
                to_token_count(value) or 0 for key, value in usage.items() if all(part in key for part in key_parts)
            )

        fields["input_tokens"], fields["output_tokens"] = sum_tokens("input"), sum_tokens("output")
        fields["total_tokens"] = usage.get("total")
        fields["cache_read_tokens"] = sum_tokens("cache_read") or sum_tokens("cached")
        fields["cache_write_tokens"] = sum_tokens("cache_creation") or sum_tokens("cache_write")
        fields["reasoning_tokens"] = sum_tokens("reasoning")
        fields["audio_input_tokens"] = sum_tokens("input", "audio")
        fields["audio_output_tokens"] = sum_tokens("output", "audio")


dialect = Dialect(
    kinds={
        _OBSERVATION_PREFIX + "type": {
            "generation": "model",
            "tool": "tool",
            "agent": "agent",
            "retriever": "retrieval",
            "guardrail": "guardrail",
            "embedding": "other",
            "event": "other",
            "*": "step",
        }
    },
    fields={
        "workflow": ["langfuse.trace.name"],
        "session_id": ["langfuse.session.id", _OBSERVATION_PREFIX + "metadata.thread_id"],
        "user_id": ["langfuse.user.id"],
        "prompt_version": [_OBSERVATION_PREFIX + "prompt.version"],
        "input": [_OBSERVATION_PREFIX + "input", "langfuse.trace.input"],
        "output": [_OBSERVATION_PREFIX + "output", "langfuse.trace.output"],
        "error_message": [_OBSERVATION_PREFIX + "status_message"],
        "model": [_OBSERVATION_PREFIX + "model.name"],
        "cost": [_OBSERVATION_PREFIX + "cost_details#total"],
        "tool_call_id": [_OBSERVATION_PREFIX + "metadata.tool_call_id"],
    },
    marker_attributes=[_OBSERVATION_PREFIX + "level", _OBSERVATION_PREFIX + "usage_details"],
    postprocess=_postprocess_fields,
)
