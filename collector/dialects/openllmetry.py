"""OpenLLMetry (Traceloop): its decorator attributes, and the indexed messages of its older releases."""

from tracesieve.collector.dialects import genai
from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.schemas.span import Span

_PROPERTY_PREFIX = "traceloop.association.properties."


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if span.scope.name == "opentelemetry.instrumentation.bedrock":
        fields["input_excludes_cache"] = True  # Its total excludes cached tokens too, so only the scope shows this.
    if (name := span.attributes.get("traceloop.entity.name")) is None:
        return
    if fields.get("kind") == "tool":
        fields.setdefault("tool_name", name)
    elif fields.get("kind") == "agent":
        fields.setdefault("agent", name)


dialect = Dialect(
    kinds={
        "llm.request.type": {"chat": "model", "completion": "model", "embedding": "other", "rerank": "other"},
        "traceloop.span.kind": {"tool": "tool", "agent": "agent", "*": "step"},
    },
    fields={
        "workflow": ["traceloop.workflow.name"],
        "session_id": [_PROPERTY_PREFIX + name for name in ("session_id", "thread_id", "conversation_id", "chat_id")],
        "user_id": [_PROPERTY_PREFIX + "user_id"],
        "prompt_version": ["traceloop.prompt.version"],
        "input": ["traceloop.entity.input", "gen_ai.task.input"],
        "output": ["traceloop.entity.output", "gen_ai.task.output"],
        "input_messages": ["gen_ai.prompt.*"],
        "output_messages": ["gen_ai.completion.*"],
        "finish_reason": ["gen_ai.completion.0.finish_reason"],
        "tools": ["llm.request.functions.*"],
        "total_tokens": ["llm.usage.total_tokens"],
        "reasoning_tokens": ["llm.usage.reasoning_tokens"],
        "tool_call_id": [_PROPERTY_PREFIX + "lc_tool_call_id"],
    },
    marker_attributes=[
        "traceloop.entity.name",
        *genai.dialect.fields["cache_read_tokens"],
        *genai.dialect.fields["cache_write_tokens"],
    ],
    postprocess=_postprocess_fields,
)
