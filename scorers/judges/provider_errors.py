"""Explains a failed model call in terms of the `judging` settings. The provider's text can quote the API key."""

import re

ERROR_BY_FINISH_REASON = {
    "refusal": "The model refused.",
    "content_filter": "The provider's filter stopped the reply.",
    "length": "The reply was cut off. Raise judging.max_output_tokens.",
    "max_tokens": "The reply was cut off. Raise judging.max_output_tokens.",
    "model_context_window_exceeded": "The reply was cut off by the model's context window.",
    "schema_enforcement_failed": "The provider could not keep the reply to its schema.",
}
_HINT_BY_STATUS_CODE = {
    400: " Check judging.response_format, max_output_tokens, max_tokens_parameter and parameters.",
    401: " Check the key, and judging.api_key_env.",
    403: " Check the key, and judging.api_key_env.",
    404: " Check judging.model and base_url.",
    429: " Check the account's quota, or lower judging.concurrency.",
}
_LENGTH_ERROR = re.compile(r"too long|too large|too many tokens|maximum.{0,40}(?:length|tokens)", re.IGNORECASE)
_OUTPUT_LIMIT = re.compile(r"max_(?:completion_|output_)?tokens|in the completion|output tokens", re.IGNORECASE)
_CONTEXT_LENGTH = re.compile(r"context length (?:is|of) (?:only )?(\d{1,9})\b", re.IGNORECASE)


def describe_status_error(status_code: int, body: str, max_output_tokens: int) -> tuple[str, bool]:
    """Return the reason for an error response, and whether a shorter transcript may succeed."""
    mentions_output_limit = bool(_OUTPUT_LIMIT.search(body))
    is_length_error = "context" in body.lower() or (bool(_LENGTH_ERROR.search(body)) and not mentions_output_limit)
    if status_code != 413 and not (status_code in (400, 422) and is_length_error):
        return f"The model's endpoint answered {status_code}.{_HINT_BY_STATUS_CODE.get(status_code, '')}", False
    setting = f"judging.max_output_tokens={max_output_tokens}"
    # vLLM reserves the whole output limit in the context window.
    if (match := _CONTEXT_LENGTH.search(body)) and 2 * max_output_tokens > int(match[1]):
        return f"{setting} is too large for the model's context length of {match[1]} tokens. Lower it.", False
    if mentions_output_limit:
        return f"The prompt and {setting} together are too long for the model. Lower that setting.", True
    return "The transcript is too long for the model.", True
