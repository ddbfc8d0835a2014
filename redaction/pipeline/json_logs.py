"""Recognize a log with one JSON record per line, and mark the parts of it that a program wrote."""

import re

from tracesieve.redaction.core.field_categories import BARE_NAME, FREE_TEXT, LOG_VALUE, TECHNICAL
from tracesieve.redaction.names.lexicon import lookup_word
from tracesieve.redaction.pipeline.scan_result import ScanInput, SegmentColumns

_MAX_RECORD_LENGTH = 2000
_MAX_KEY_LENGTH = 16
_TIME = re.compile(r"\d\d:\d\d:\d\d|: ?1\d{9}")
# A transcript has times and messages too, but none of these.
_LOG_FIELD = re.compile(
    r'(?i)"(?:(?:log[._]?)?level(?:name)?|severity|logger(?:_?name)?|package|pid|thread)": ?["\d]|'
    r'": ?"(?:debug|info|warn(?:ing)?|error|stdout|stderr|[IWE])"'
)
_MESSAGE_KEY = re.compile(r'(?i)"(?:msg|message|log|output)": ?"\Z')


def is_json_log(text: str) -> bool:
    """Return whether the JSON `text` has several records, the first of which has a time and a logger's field."""
    if (record_end := text.find("\n{")) < 0:
        return False
    record = text[: min(record_end, _MAX_RECORD_LENGTH)]
    return bool(_TIME.search(record) and _LOG_FIELD.search(record)) and '"role"' not in record


def mark_log_values(text: str, columns: SegmentColumns) -> SegmentColumns:
    """Return the `columns` of the log `text`, with new categories for its field names, messages and tokens."""
    _, starts, ends = columns
    return [_classify_segment(text, *segment) for segment in zip(*columns, strict=True)], starts, ends


def _classify_segment(text: str, scan_input: ScanInput, start: int, end: int) -> ScanInput:
    category, value = scan_input
    if category not in (FREE_TEXT, BARE_NAME) or len(value) > _MAX_RECORD_LENGTH or not value.isascii():
        return scan_input
    if " " in value:  # Under any other key, it can be a user's input.
        is_message = _MESSAGE_KEY.search(text, max(0, start - _MAX_KEY_LENGTH), start)
        return (LOG_VALUE, value) if is_message else scan_input
    is_field_name = text.startswith(":", end + 1) and not lookup_word(value).is_popular_name
    return TECHNICAL if is_field_name else LOG_VALUE, value
