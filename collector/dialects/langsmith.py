"""LangSmith's OpenTelemetry export. Its content is in the GenAI attributes `gen_ai.prompt` and `gen_ai.completion`."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.values import parse_json
from tracesieve.schemas.span import Span

_USAGE_PREFIX = "langsmith.metadata.usage_metadata#"


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    """Unwrap a tool's `input` and `output` objects. The output of a failed tool is an empty object."""
    if fields.get("kind") != "tool":
        return
    tool_input = parse_json(fields.get("input"))
    if isinstance(tool_input, dict) and tool_input.keys() == {"input"} and isinstance(tool_input["input"], dict):
        fields["input"] = tool_input["input"]
    if isinstance(output := parse_json(fields.get("output")), dict):
        if output.keys() == {"output"}:
            fields["output"] = output["output"]
        elif not output and span.status.code == "error":
            del fields["output"]


dialect = Dialect(
    rank=10,  # Overrides the GenAI dialect, because LangSmith sets GenAI operation names on unrelated spans.
    kinds={
        "langsmith.span.kind": {
            "llm": "model",
            "tool": "tool",
            "retriever": "retrieval",
            "embedding": "other",
            "prompt": "other",
            "parser": "other",
            "*": "step",
        }
    },
    fields={
        "agent": ["langsmith.metadata.lc_agent_name"],
        "session_id": [f"langsmith.metadata.{name}" for name in ("thread_id", "session_id", "conversation_id")],
        "user_id": ["langsmith.metadata.user_id"],
        "prompt_version": ["langsmith.metadata.lc_hub_commit_hash"],
        "model": ["langsmith.metadata.ls_model_name"],
        "provider": ["langsmith.metadata.ls_provider"],
        "cache_read_tokens": [_USAGE_PREFIX + "input_token_details.cache_read"],
        "cache_write_tokens": [_USAGE_PREFIX + "input_token_details.cache_creation"],
        "reasoning_tokens": [_USAGE_PREFIX + "output_token_details.reasoning"],
    },
    marker_attributes=["langsmith.span.kind"],
    postprocess=_postprocess_fields,
)
