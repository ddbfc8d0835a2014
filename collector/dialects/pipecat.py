"""Pipecat, which records content under names with no namespace. One trace contains an entire voice conversation."""

from tracesieve.collector.dialects.dialect import Dialect, FieldName, SpanFields
from tracesieve.collector.dialects.parsers.values import to_text
from tracesieve.schemas.span import Span

_MODEL_ATTRIBUTES: dict[str, FieldName] = {
    "input": "input",
    "output": "output",
    "text_output": "output",
    "tools": "tools",
    "system": "system",
    "tokens.prompt": "input_tokens",
    "tokens.completion": "output_tokens",
}
_PROVIDERS_EXCLUDING_CACHE = ("anthropic", "aws")


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    attributes = span.attributes
    if "gen_ai.operation.name" not in attributes:
        return
    if "transcript" in attributes and attributes.get("transcript.is_input", True):
        fields["user_message"] = attributes["transcript"]
    elif fields.get("kind") == "model":
        for key, field_name in _MODEL_ATTRIBUTES.items():
            if attributes.get(key) is not None:
                fields.setdefault(field_name, attributes[key])
        provider = to_text(fields.get("provider"))
        if span.scope.name.startswith("pipecat") and provider.startswith(_PROVIDERS_EXCLUDING_CACHE):
            fields["input_excludes_cache"] = True


dialect = Dialect(
    kinds={"gen_ai.operation.name": {"stt": "other", "tts": "other", "llm_setup": "other", "llm_response": "model"}},
    fields={"session_id": ["conversation.id"]},
    marker_attributes=["transcript", *_MODEL_ATTRIBUTES],
    postprocess=_postprocess_fields,
)
