"""Remove the token lists of a model's response: `logprobs` and token ids.

They spell the text a second time, also as bytes and as alternative tokens, so no value can be replaced inside them.
The search is on the text, so that it also applies to a Python repr and to JSON that is nested in a string.
"""

import json
import re
from bisect import bisect_left

from tracesieve.common.json_values import is_valid_json
from tracesieve.redaction.core.field_categories import KEEP, MAX_KEY_LENGTH, KeyClassifier
from tracesieve.redaction.core.stream_markers import PROBABILITY_KEY_PATTERN, TOKEN_ID_KEY_PATTERN, has_stream_marker
from tracesieve.redaction.pipeline.json_tree import JsonNode
from tracesieve.redaction.recognizers.prefilters import compile_prefilter

TOKEN_LIST_MARKER = "[removed: a token list]"
_KEYS = rf"(?:(?P<logprobs>{PROBABILITY_KEY_PATTERN})|{TOKEN_ID_KEY_PATTERN})"
_LIST_START = re.compile(rf"""{_KEYS}(?:(?P<quote>\\*+["'])\s*+:\s*+|=)(?=\w*+[\[{{(])""")
_KEY_END = r"""(?:\\*["']\s*:\s*|=)"""
_LIST_PREFILTER = rf"(?:{PROBABILITY_KEY_PATTERN}){_KEY_END}|(?:{TOKEN_ID_KEY_PATTERN}){_KEY_END}\[[\s\[]*\d"
_FIELD_KEY = re.compile(rf"{_KEYS}\Z")
_FLATTENED_KEY = re.compile(rf"(?:{PROBABILITY_KEY_PATTERN})\.(?:.*\.)?(?:tokens?|bytes|token_?[iI]d|\d+)\Z")
# Source code has variables with the same names, but not these literals.
_TOKEN_IDS = re.compile(r"\[[\s\[]*+\d++(?:(?:[\s,\[\]]|\\++n)++\d++){7}")
_TOKEN_MEMBER = re.compile(r"""(?:token|logprob|text_offset)s?(?:\\*+["']\s*+:\s*+|=)(?:\\*+["']|[\[\d-])""")
_MAX_MEMBER_DISTANCE = 300
_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_BRACKET_OR_QUOTE = re.compile(r"""[\[\]{}()]|(?<!\\)\\*+["']""")


def remove_token_lists(field: JsonNode, key_classifier: KeyClassifier) -> bool:
    """Replace each token list in the string `field` with `TOKEN_LIST_MARKER`, and return whether it had any."""
    if not has_stream_marker([(field.key, field.text)]) or key_classifier.classify_key(field.key) == KEEP:
        return False
    whole_marker = json.dumps([TOKEN_LIST_MARKER]) if field.is_serialized else TOKEN_LIST_MARKER
    key = field.key[-MAX_KEY_LENGTH:]
    key_match = _FIELD_KEY.search(key)
    if _FLATTENED_KEY.search(key) or (key_match and _is_token_list(key_match, field.text, 0)):
        field.replace_text(whole_marker)
        return True
    if not compile_prefilter(_LIST_PREFILTER)(field.text.encode(errors="replace")):
        return False
    parts: list[str] = []
    string_ends: list[int] = []
    offset = 0
    for match in _LIST_START.finditer(field.text):
        is_kept = key_classifier.classify_key(match["logprobs"] or "") == KEEP
        if match.start() >= offset and not is_kept and _is_token_list(match, field.text, match.end()):
            quote = match["quote"] or "'"
            parts += (field.text[offset : match.end()], quote, TOKEN_LIST_MARKER, quote)
            string_ends = string_ends or _list_string_ends(field.text)
            offset = _find_list_end(field.text, match.end(), _get_limit(string_ends, match.end()))
    if parts:
        text = "".join([*parts, field.text[offset:]])
        field.replace_text(text if not field.is_serialized or is_valid_json(text) else whole_marker)
    return bool(parts)


def _is_token_list(key_match: re.Match[str], text: str, start: int) -> bool:
    if key_match["logprobs"]:
        return bool(_TOKEN_MEMBER.search(text, start, start + _MAX_MEMBER_DISTANCE))
    return bool(_TOKEN_IDS.match(text, start))


def _list_string_ends(text: str) -> list[int]:
    """Return the offsets of each string's two quotes if `text` is JSON, followed by the length of `text`."""
    strings = _JSON_STRING.finditer(text) if is_valid_json(text) else ()
    return [*(offset for match in strings for offset in (match.start(), match.end() - 1)), len(text)]


def _get_limit(string_ends: list[int], offset: int) -> int:
    """Return the end of the string that contains `offset`, where a truncated list ends, or else of the text."""
    index = bisect_left(string_ends, offset)
    return string_ends[index if index % 2 else -1]


def _find_list_end(text: str, start: int, limit: int) -> int:
    """Return the offset after the bracket that closes the first one from `start`, or else `limit`."""
    depth, opening_quote = 0, ""
    for match in _BRACKET_OR_QUOTE.finditer(text, start, limit):
        token = match[0]
        if opening_quote:
            # Where a quote is written with n - 1 backslashes, a backslash of the content is written with 2 * n.
            is_closing = token[-1] == opening_quote[-1] and len(token) % (2 * len(opening_quote)) == len(opening_quote)
            opening_quote = "" if is_closing else opening_quote
        elif token[-1] in "\"'":
            opening_quote = token
        elif (depth := depth + (1 if token in "[{(" else -1)) == 0:
            return match.end()
    return limit
