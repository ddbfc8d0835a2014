"""Finds the request that opens a conversation, which is a run's title and the text of its topic."""

import re
from collections.abc import Sequence

from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Run
from tracesieve.scorers.run_accessors import get_user_messages
from tracesieve.scorers.word_lists import load_word_lists

MAX_PREVIEW_LENGTH = 300
_MAX_PSEUDONYM_LENGTH = 48
_MAX_OPENING_MESSAGES = 4
_MAX_REQUEST_LENGTH = 1000
_MAX_GREETING_LENGTH = 120
_WORD_LISTS = load_word_lists(__file__)
_GREETING_PHRASES = "|".join(
    re.escape(phrase) + (r"\b" if phrase.isascii() else "")
    for phrase in sorted(_WORD_LISTS["greetings"], key=len, reverse=True)
)
_GREETING_PATTERN = re.compile(rf"(?:[\W\d_]|{_GREETING_PHRASES})*+")
_CLAUSE_PATTERN = re.compile(r".+?(?:[.,!?](?:\s+|$)|[。、！？，]\s*|\s[-–—]\s|$)")
_REQUEST_LABEL_PATTERN = re.compile(
    rf"(?im)^[#* ]{{0,4}}(?:{'|'.join(_WORD_LISTS['request_labels'])})\*{{0,2}}[:：]\**"
)
# Applications put their own context before the user's words, as in `<environment_context>...</environment_context>`.
_OPENING_TAG_PATTERN = re.compile(r"\s*<([a-z][a-z_-]{0,40})>")


def find_opening_request(run: Run) -> str | None:
    """Return the first request of the run's conversation, or None if it has no user message."""
    return extract_request([text for _, text in get_user_messages(run)[:_MAX_OPENING_MESSAGES]] or [run.input or ""])


def extract_request(texts: Sequence[str]) -> str | None:
    """Return the first request in a user's messages, `texts`, on one line, without greetings and injected context.

    If the user has only greeted so far, the result is that greeting.
    """
    first_line = ""
    for text in texts:
        line = _to_single_line(_remove_context(text))
        if request := _remove_greetings(line):
            return request
        first_line = first_line or line
    return first_line or _to_single_line(texts[0]) or None


def is_greeting(text: str) -> bool:
    """Return whether `text` has nothing but greetings, introductions, pseudonyms and numbers."""
    if len(text) > _MAX_GREETING_LENGTH:
        return False
    words = PSEUDONYM_PATTERN.sub(" ", text).lower().replace("’", "'")
    return _GREETING_PATTERN.fullmatch(words) is not None


def truncate_preview(text: str | None) -> str | None:
    """Shorten `text` to `MAX_PREVIEW_LENGTH` characters for a summary, without splitting a pseudonym."""
    if text is None or len(text) <= MAX_PREVIEW_LENGTH:
        return text
    preview = text[:MAX_PREVIEW_LENGTH]
    pseudonym_start = preview.rfind("<", -_MAX_PSEUDONYM_LENGTH)
    if pseudonym_start > preview.rfind(">"):  # The truncation would split a pseudonym.
        preview = preview[:pseudonym_start]
    return preview + "…"


def _remove_context(text: str) -> str:
    start = 0
    while (tag := _OPENING_TAG_PATTERN.match(text, start)) and (end := text.find(f"</{tag[1]}>", tag.end())) >= 0:
        if tag[1].replace("_", " ").replace("-", " ") in _WORD_LISTS["request_labels"]:
            return text[tag.end() : end]
        start = end + len(f"</{tag[1]}>")
    labels = list(_REQUEST_LABEL_PATTERN.finditer(text, max(start, len(text) - _MAX_REQUEST_LENGTH)))
    return text[labels[-1].end() if labels else start :]


def _to_single_line(text: str) -> str:
    return " ".join(text.lstrip()[:_MAX_REQUEST_LENGTH].split())


def _remove_greetings(text: str) -> str:
    return next((text[clause.start() :] for clause in _CLAUSE_PATTERN.finditer(text) if not is_greeting(clause[0])), "")
