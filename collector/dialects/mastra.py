"""The attributes that Mastra's OpenTelemetry exporter adds to the GenAI conventions."""

import re

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.messages import parse_messages
from tracesieve.collector.dialects.parsers.values import get_nested, parse_json, to_list
from tracesieve.schemas.span import Span

_RUN_TYPES = ("agent_run", "workflow_run")
# In a prompt, this text replaces an earlier tool call or result.
_TOOL_PLACEHOLDER_PATTERN = re.compile(r"\[tool(?:-result)?: [^\]]*\]")


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.attributes.get("gen_ai.operation.name") == "agent_step":
        # The step has the reply of the model call that it contains, so the two spans are merged.
        output = parse_json(span.attributes.get("mastra.model_step.output"))
        fields["kind"] = "model"
        text, calls = get_nested(output, "text"), get_nested(output, "toolCalls")
        if text or calls:
            fields["output_messages"] = [{"role": "assistant", "content": text, "tool_calls": calls}]
    elif isinstance(prompt := fields.get("input_messages"), str) and "[tool" in prompt:
        fields["input_messages"] = [item for item in to_list(parse_json(prompt)) if not _is_tool_placeholder(item)]


def _is_tool_placeholder(item: object) -> bool:
    messages = parse_messages(item, "user")
    return any(message.role != "user" and _TOOL_PLACEHOLDER_PATTERN.match(message.text) for message in messages)


dialect = Dialect(
    kinds={"mastra.span.type": {"agent_run": "agent", "tool_call": "tool", "mcp_tool_call": "tool"}},
    fields={
        "session_id": ["mastra.metadata.threadId", "mastra.metadata.sessionId"],
        "user_id": ["mastra.metadata.userId", "mastra.metadata.resourceId"],
        "input": [f"mastra.{span_type}.input" for span_type in _RUN_TYPES],
        "output": [f"mastra.{span_type}.output" for span_type in _RUN_TYPES],
        "cache_read_tokens": ["gen_ai.usage.cached_input_tokens"],
        "cache_write_tokens": ["gen_ai.usage.cache_write_tokens"],
        "audio_input_tokens": ["gen_ai.usage.audio_input_tokens"],
        "audio_output_tokens": ["gen_ai.usage.audio_output_tokens"],
        "arguments": ["gen_ai.tool.input"],
        "result": ["gen_ai.tool.output"],
    },
    marker_attributes=["mastra.span.type"],
    postprocess=_postprocess_fields,
)
