"""The names that mark the chunks of a streamed reply and token lists, and a prefilter for them."""

import re
from collections.abc import Iterable
from typing import Any

import re2

from tracesieve.redaction.core.word_lists import load_alternation, load_word_set
from tracesieve.schemas.span import LOG_BODY_KEY

PARENT_ID_KEY = "stream.parent_id"
"""The key of the field that starts a span or a log record. Its value is the span's id."""

_DELTA_PATTERN, _CHUNK_PATTERN, _LIST_KEY_PATTERN, PROBABILITY_KEY_PATTERN, TOKEN_ID_KEY_PATTERN = (
    load_alternation(__package__, list_name)
    for list_name in ("delta_name_patterns", "chunk_name_patterns", "chunk_list_keys", "logprob_keys", "token_id_keys")
)
_NAME_PATTERN = rf"{_CHUNK_PATTERN}|new_token|[._-]delta"
POSSIBLE_CHUNK_NAME = re.compile(rf"(?:{_NAME_PATTERN})\Z", re.IGNORECASE)
DELTA_NAME = re.compile(rf"(?:{_DELTA_PATTERN})\Z", re.IGNORECASE)
CHUNK_NAME = re.compile(rf"(?:{_CHUNK_PATTERN}|{_DELTA_PATTERN})\Z", re.IGNORECASE)
# A tool's span is named after the tool, so `get_message_chunk` and `execute_tool message_chunk` must not match.
CHUNK_SPAN_NAME = re.compile(rf"(?:[\w-]+\.)*(?:on_)?(?:llm_|chat_)?{CHUNK_NAME.pattern}", re.IGNORECASE)
CHUNK_LIST_KEY = re.compile(rf"\b(?:{_LIST_KEY_PATTERN})\Z")
CHUNK_ROLES = load_word_set(__package__, "chunk_roles")
OUTPUT_KEYS = load_word_set(__package__, "chunk_output_keys")

_QUOTE = r"""\\*["']"""
_ITEM_SEPARATOR = rf"{_QUOTE},\s*{_QUOTE}"
_KEY_END = rf"(?:(?:{_QUOTE})?(?::\s*|=)|\x00)"
_MARKER_PATTERNS = (
    rf"(?i:{_NAME_PATTERN})(?:{_QUOTE}|\x01)",
    rf"""["'](?:delta|candidates){_QUOTE}\s*:""",
    r"(?:delta|candidates)(?:\.\w+)*\x00",
    rf"(?:{'|'.join(OUTPUT_KEYS)})\x00[^\x01]*role{_QUOTE}\s*:\s*{_QUOTE}(?:{'|'.join(CHUNK_ROLES)})",
    rf"{LOG_BODY_KEY}\x00[^\x01]*'parts':",
    # A plain list of tokens.
    rf"(?:{_LIST_KEY_PATTERN}){_KEY_END}\[\s*{_QUOTE}",
    rf"""{_ITEM_SEPARATOR}(?:[ Ġ▁][^\s"',\\]|\\+u0120|\\+u2581|(?:[-.]|@[\w.]*){_QUOTE},)""",
    rf"""[^\s,:] {_ITEM_SEPARATOR}\w[^"']*{_QUOTE}\s*[,\]]""",
    rf"{_ITEM_SEPARATOR}(?:[\x{{3000}}-\x{{9fff}}]|\\+u[3-9][0-9a-f]{{3}}){{1,3}}{_QUOTE},",
    # Tokens with their probabilities, and token ids.
    rf"(?:{PROBABILITY_KEY_PATTERN})(?:{_KEY_END}\w*[\[{{(]|(?:\.\w+)+\x00)",
    rf"(?:{TOKEN_ID_KEY_PATTERN}){_KEY_END}\[[\s\[]*\d",
)
_MARKER = re2.compile("|".join(_MARKER_PATTERNS).encode())


def has_stream_marker(fields: Iterable[tuple[str, Any]]) -> bool:
    """Return whether any of the `(key, value)` `fields` may contain a chunk or a token list, in one RE2 search."""
    text = "".join([f"{key}\x00{value}\x01" for key, value in fields])
    return _MARKER.search(text.encode(errors="replace")) is not None
