"""Inspects the text around a value in a tool result, to distinguish a structured field from free text."""

import re

MAX_CONTEXT_CHARACTERS = 240
_MAX_FIELD_PREFIX_CHARACTERS = 40
_FIELD_START = re.compile(r"(?:^ *(?:- )?|[\w\"']: ?|[\[,{|=>] ?)[\"']?$")
_FIELD_END = re.compile(r"(?:\.0+)?[\"']? *(?:$|[,\]}\n|<])")
# Three words before a colon or comma are a sentence, not a key.
_SENTENCE_PREFIX = re.compile(r"[a-z]+ [a-z]+ [a-z]+[:,] ?[\"']?$")
# The boundary between two tool results, two YAML values or two JSON strings.
_BOUNDARY = re.compile(r"\0|\n(?: +|- )\w+: |[\"'], ?[\"']")
_THROUGH_LAST_BOUNDARY = re.compile(rf".*(?:{_BOUNDARY.pattern}|[\"']: ?[\"'])", re.DOTALL)


def is_whole_field(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` fills a JSON or YAML value, a table cell or a line, as structured data does."""
    if not _FIELD_END.match(text, end):
        return False
    line_prefix = text[max(0, start - _MAX_FIELD_PREFIX_CHARACTERS) : start].rpartition("\n")[2]
    return bool(_FIELD_START.search(line_prefix)) and not _SENTENCE_PREFIX.search(line_prefix)


def get_preceding_text(text: str, offset: int) -> str:
    """Return up to `MAX_CONTEXT_CHARACTERS` before `offset`, within the same field."""
    window = text[max(0, offset - MAX_CONTEXT_CHARACTERS) : offset]
    boundary = _THROUGH_LAST_BOUNDARY.match(window)
    return window[boundary.end() :] if boundary else window


def get_following_text(text: str, offset: int) -> str:
    """Return up to `MAX_CONTEXT_CHARACTERS` from `offset`, within the same field."""
    return _BOUNDARY.split(text[offset : offset + MAX_CONTEXT_CHARACTERS], maxsplit=1)[0]
