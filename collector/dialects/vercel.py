"""The `ai.*` attributes of the Vercel AI SDK."""

from tracesieve.collector.dialects.dialect import Dialect, NodeKind, SpanFields
from tracesieve.collector.dialects.parsers.values import parse_json, to_text
from tracesieve.schemas.span import Span

_CONTEXT_PREFIXES = ("ai.settings.context.", "ai.telemetry.metadata.")
_KINDS_BY_OPERATION: dict[str, NodeKind] = {"ai.toolcall": "tool"}
for _function in ("generatetext", "generateobject", "streamtext", "streamobject"):
    _KINDS_BY_OPERATION[f"ai.{_function}"] = "agent"
    _KINDS_BY_OPERATION[f"ai.{_function}.dogenerate"] = _KINDS_BY_OPERATION[f"ai.{_function}.dostream"] = "model"


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    if fields.get("kind") == "model":
        calls = parse_json(span.attributes.get("ai.response.toolCalls"))
        reply = {"role": "assistant", "content": fields.get("output"), "tool_calls": calls}
        fields.setdefault("output_messages", [reply | {"reasoning": span.attributes.get("ai.response.reasoning")}])
        # Before version 6, which added the token details, the SDK forwarded these providers' own input counts.
        is_uncached_count = to_text(span.attributes.get("ai.model.provider")).startswith(
            ("anthropic", "amazon-bedrock")
        )
        if is_uncached_count and not any(key.startswith("ai.usage.inputTokenDetails") for key in span.attributes):
            fields["input_excludes_cache"] = True


dialect = Dialect(
    kinds={"ai.operationId": _KINDS_BY_OPERATION | {"*": "other"}},
    fields={
        "agent": ["ai.telemetry.functionId"],
        "session_id": [
            prefix + name
            for prefix in _CONTEXT_PREFIXES
            for name in ("sessionId", "session_id", "conversationId", "threadId", "chatId")
        ],
        "user_id": [prefix + name for prefix in _CONTEXT_PREFIXES for name in ("userId", "user_id")],
        "input": ["ai.prompt"],
        "output": ["ai.response.text", "ai.response.object"],
        "model": ["ai.model.id"],
        "response_model": ["ai.response.model"],
        "provider": ["ai.model.provider"],
        "response_id": ["ai.response.id"],
        "finish_reason": ["ai.response.finishReason"],
        "input_messages": ["ai.prompt.messages"],
        "tools": ["ai.prompt.tools"],
        "input_tokens": ["ai.usage.inputTokens", "ai.usage.promptTokens"],
        "output_tokens": ["ai.usage.outputTokens", "ai.usage.completionTokens"],
        "total_tokens": ["ai.usage.totalTokens"],
        "cache_read_tokens": ["ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens"],
        "cache_write_tokens": [
            "ai.usage.inputTokenDetails.cacheWriteTokens",
            "ai.response.providerMetadata#anthropic.cacheCreationInputTokens",
            "ai.response.providerMetadata#bedrock.usage.cacheWriteInputTokens",
        ],
        "reasoning_tokens": ["ai.usage.outputTokenDetails.reasoningTokens", "ai.usage.reasoningTokens"],
        "tool_name": ["ai.toolCall.name"],
        "tool_call_id": ["ai.toolCall.id"],
        "arguments": ["ai.toolCall.args", "ai.toolCall.input"],
        "result": ["ai.toolCall.result", "ai.toolCall.output"],
    },
    marker_attributes=["ai.operationId"],
    postprocess=_postprocess_fields,
)
