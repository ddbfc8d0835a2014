"""Parses the token usage objects in provider responses."""

from typing import Any

from tracesieve.collector.dialects.dialect import FieldName, SpanFields
from tracesieve.collector.dialects.parsers.values import get_first, get_nested, to_list, to_token_count

# Keys are compared in lower case and without underscores, which covers each provider's Python and JavaScript clients.
_USAGE_PATHS: dict[FieldName, list[str]] = {
    "input_tokens": ["input_tokens", "prompt_tokens", "prompt_token_count"],
    "output_tokens": ["output_tokens", "completion_tokens", "candidates_token_count", "response_token_count"],
    "total_tokens": ["total_tokens", "total_token_count"],
    "cache_read_tokens": [
        "cache_read_input_tokens",
        "prompt_tokens_details.cached_tokens",
        "input_tokens_details.cached_tokens",
        "input_token_details.cached_tokens",
        "input_token_details.cache_read",
        "cached_content_token_count",
        "prompt_cache_hit_tokens",
        "cache_read_tokens",
    ],
    "cache_write_tokens": [
        "cache_creation_input_tokens",
        "cache_write_input_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "input_tokens_details.cache_write_tokens",
        "input_token_details.cache_creation",
        "cache_write_tokens",
    ],
    "reasoning_tokens": [
        "completion_tokens_details.reasoning_tokens",
        "output_tokens_details.reasoning_tokens",
        "output_token_details.reasoning",
        "thoughts_token_count",
        "reasoning_tokens",
    ],
    "audio_input_tokens": [
        "prompt_tokens_details.audio_tokens",
        "input_token_details.audio_tokens",
        "input_token_details.audio",
        "prompt_tokens_details.audio",
    ],
    "audio_cache_read_tokens": ["cache_tokens_details.audio"],
    "audio_output_tokens": [
        "completion_tokens_details.audio_tokens",
        "output_token_details.audio_tokens",
        "output_token_details.audio",
        "candidates_tokens_details.audio",
        "response_tokens_details.audio",
    ],
}
_USAGE_KEYS = ("usage", "usage_metadata", "usageMetadata", "token_usage", "tokenUsage")


def _normalize_key(key: str) -> str:
    return key.replace("_", "").lower()


_FIELDS_BY_PATH = {_normalize_key(path): field_name for field_name, paths in _USAGE_PATHS.items() for path in paths}


def parse_usage(usage: Any) -> SpanFields:
    """Return the token count fields in a provider's decoded usage object."""
    counts = _flatten_counts(usage) if isinstance(usage, dict) else {}
    fields: SpanFields = {}
    for path, token_count in counts.items():
        if (field_name := _FIELDS_BY_PATH.get(path)) and not fields.get(field_name):
            fields[field_name] = token_count
    if "inputtokens" in counts:
        # The `input_tokens` of Anthropic and Bedrock excludes cached tokens.
        cache_keys = "cachereadinputtokens", "cachecreationinputtokens", "cachewriteinputtokens"
        fields["input_tokens"] = counts["inputtokens"] + sum(counts.get(key, 0) for key in cache_keys)
    if "input_tokens" in fields and "output_tokens" in fields:
        # Gemini counts thoughts and the results of its hosted tools separately. The total shows that they are excluded.
        if hosted_tool_tokens := counts.get("tooluseprompttokencount"):
            fields["hosted_tool_tokens"] = hosted_tool_tokens
        total_tokens = fields["input_tokens"] + fields["output_tokens"]
        total_tokens += counts.get("thoughtstokencount", 0) + (hosted_tool_tokens or 0)
        fields.setdefault("total_tokens", total_tokens)
    return fields


def _flatten_counts(usage: dict[str, Any]) -> dict[str, int]:
    counts = {}
    for key, value in usage.items():
        if isinstance(value, list):  # Gemini lists the counts by modality.
            items = (item for item in value if isinstance(item, dict))
            value = {str(item.get("modality")): get_first(item, "token_count", "tokenCount") for item in items}
        values = {f"{key}.{name}": item for name, item in value.items()} if isinstance(value, dict) else {key: value}
        for path, item in values.items():
            if (token_count := to_token_count(item)) is not None:
                counts[_normalize_key(path)] = token_count
    return counts


def parse_response_fields(response: dict[str, Any]) -> SpanFields:
    """Return the token counts, model and id in a provider's decoded response, or in a framework's wrapper of it."""
    generations = to_list(response.get("generations"))
    message = get_nested(next(iter(to_list(generations[0])), None), "message") if generations else None
    message = get_nested(message, "kwargs") or message
    llm_output = get_first(response, "llm_output", "llmOutput")
    sources = [
        source
        for source in (response, response.get("raw"), message, llm_output, get_nested(message, "response_metadata"))
        if isinstance(source, dict)
    ]
    usages = (parse_usage(get_first(source, *_USAGE_KEYS)) for source in sources)
    fields = next(filter(None, usages), {})
    models = (get_first(source, "model", "model_name", "model_version", "modelVersion") for source in sources)
    fields["response_model"] = next(filter(None, models), None)
    fields["response_id"] = response.get("id") if "model" in response else get_nested(llm_output, "id")
    return fields
