"""LiveKit Agents, with a speech pipeline or a realtime model. One trace contains an entire voice session."""

from tracesieve.collector.dialects.dialect import Dialect, SpanFields
from tracesieve.collector.dialects.parsers.values import parse_json
from tracesieve.schemas.span import Span


def _list_attribute_names(*names: str) -> list[str]:
    """Return both spellings of each name. Newer releases put content under `lk.pii`."""
    return [f"{prefix}.{name}" for name in names for prefix in ("lk", "lk.pii")]


_TRANSCRIPT_ATTRIBUTES = _list_attribute_names("user_transcript")
_REPLY_ATTRIBUTES = _list_attribute_names("response.text")
_CALL_ATTRIBUTES = _list_attribute_names("response.function_calls")


def _postprocess_fields(span: Span, fields: SpanFields) -> None:
    attributes = span.attributes
    has_generation = "model" in fields or not attributes.keys().isdisjoint(_CALL_ATTRIBUTES)
    if span.name == "user_turn":  # Its model is the speech recognizer.
        fields["kind"] = "other"
    elif span.name == "agent_session":
        fields["kind"] = "agent"
    elif span.name == "agent_turn" and fields.get("kind") != "agent" and has_generation:
        fields["kind"] = "model"  # Older releases record a realtime generation on the turn itself.
    if fields.get("kind") == "model":
        calls = next((parse_json(attributes[key]) for key in _CALL_ATTRIBUTES if key in attributes), None)
        if calls or fields.get("output"):
            reply = {"role": "assistant", "content": fields.get("output"), "tool_calls": calls}
            fields.setdefault("output_messages", [reply])
    if attributes.get("lk.function_tool.is_error") in (True, "true"):
        fields["failed"], fields["error_message"] = True, fields.get("result")


dialect = Dialect(
    fields={
        "agent": ["lk.agent_label"],
        "session_id": ["lk.room_sid", "room_id", "lk.job_id"],
        "user_message": _list_attribute_names("user_input") + _TRANSCRIPT_ATTRIBUTES,
        "output": _REPLY_ATTRIBUTES,
        "cache_read_tokens": ["gen_ai.usage.input_cached_tokens", "lk.llm_metrics#prompt_cached_tokens"],
        "audio_input_tokens": ["gen_ai.usage.input_audio_tokens"],
        "audio_cache_read_tokens": ["lk.realtime_model_metrics#input_token_details.cached_tokens_details.audio_tokens"],
        "audio_output_tokens": ["gen_ai.usage.output_audio_tokens"],
        "tool_name": ["lk.function_tool.name"],
        "tool_call_id": ["lk.function_tool.id"],
        "arguments": _list_attribute_names("function_tool.arguments"),
        "result": _list_attribute_names("function_tool.output"),
    },
    marker_attributes=[
        *("lk.agent_label", "lk.speech_id", "lk.function_tool.is_error"),
        *(*_TRANSCRIPT_ATTRIBUTES, *_REPLY_ATTRIBUTES, *_CALL_ATTRIBUTES),
    ],
    postprocess=_postprocess_fields,
)
