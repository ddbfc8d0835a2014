"""Classifies how a user reacts to each of the assistant's replies."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Literal, NamedTuple

from tracesieve.scorers.heuristics.confirmation import is_affirmative
from tracesieve.scorers.heuristics.language import extract_stems, normalize_prose, remove_code_blocks
from tracesieve.scorers.word_lists import load_patterns

Reaction = Literal["correction", "complaint", "repeat", "unresolved"]
# A reaction opens its message. What follows is often pasted text.
MAX_REACTION_CHARACTERS = 400
MIN_REPEAT_CHARACTERS = 12
MIN_REPEAT_SIMILARITY = 0.8
MIN_PERSISTENCE_REPORTS = 2
_PATTERNS = load_patterns(__file__)
_OBJECTION = _PATTERNS["correction"] | _PATTERNS["complaint"]
_DENIALS = ("no", "いや", "いえ", "いいえ", "だから")
_CONTRAST = re.compile(r"(?:\w+\W+){0,3}?(\w+), not (?:the )?(\w+)\W*")
_CONDITION = re.compile(r"\b(?:if|whether|unless|in case|even though)\b[^.!?,]*")
_QUOTATION = re.compile(r'"[^"\n]*"|“[^”\n]*”|「[^」\n]*」|^>.*', re.MULTILINE)


class Exchange(NamedTuple):
    """A user's message and the reply to it, which is "" if there was none."""

    request: str
    reply: str


def classify_reactions(exchanges: Sequence[Exchange], may_continue: bool = False) -> dict[int, Reaction]:
    """Return the user's negative reactions, by the index in `exchanges` of the reply that caused each.

    That a remedy did not work is normal in troubleshooting. It counts only if the user has said so repeatedly and it
    is the last thing that they say. If the conversation `may_continue`, its end is unknown, and the repeat suffices.
    """
    if len(exchanges) < 2:
        return {}
    texts = [normalize_prose(remove_code_blocks(exchange.request[:MAX_REACTION_CHARACTERS])) for exchange in exchanges]
    reactions: dict[int, Reaction] = {}
    may_object = _OBJECTION.may_match("\n".join(texts[1:]))
    for index, text in enumerate(texts[1:]):
        reply = exchanges[index].reply
        if (may_object and _asserts_reaction("correction", text)) or _contradicts_reply(texts[index], reply, text):
            reactions[index] = "correction"
        elif may_object and _asserts_reaction("complaint", text):
            reactions[index] = "complaint"
        elif _is_repeat(texts[index], reply, text):
            reactions[index] = "repeat"
    if may_continue or _asserts_reaction("persistence", texts[-1]):
        indexes = (index for index, text in enumerate(texts[1:]) if _asserts_reaction("persistence", text))
        if (report_index := next(islice(indexes, MIN_PERSISTENCE_REPORTS - 1, None), None)) is not None:
            reactions.setdefault(report_index if may_continue else len(texts) - 2, "unresolved")
    return reactions


def _asserts_reaction(pattern_name: str, text: str) -> bool:
    pattern = _PATTERNS[pattern_name]
    if not pattern.may_match(text) or _PATTERNS["retraction"].search(text):
        return False
    own_words = text if pattern_name == "persistence" else _QUOTATION.sub(" ", text)
    return pattern.search(_CONDITION.sub(" ", own_words)) is not None


def _contradicts_reply(previous_text: str, reply: str, text: str) -> bool:
    """Return whether `text` is a correction by its relation to `reply`, and to the request in `previous_text`."""
    if text.startswith(_DENIALS) and not _is_question(reply) and _asserts_reaction("contradiction", text):
        return True
    return ", not " in text and _restates_request(previous_text, reply, text)


def _restates_request(previous_text: str, reply: str, text: str) -> bool:
    """Return whether `text` is just "X, not Y", where the user had asked for X and `reply` was about Y instead."""
    if not (match := _CONTRAST.fullmatch(text)):
        return False
    requested, rejected = match.groups()
    reply = normalize_prose(reply)
    return requested in previous_text and requested not in reply and rejected in reply and rejected not in previous_text


def _is_question(reply: str) -> bool:
    text = normalize_prose(reply)
    return "?" in text or _PATTERNS["question"].search(text) is not None


def _is_repeat(previous_text: str, reply: str, text: str) -> bool:
    if (
        not reply
        or len(text) < MIN_REPEAT_CHARACTERS // (1 if text.isascii() else 2)
        or not 0.6 < len(text) / max(1, len(previous_text)) < 1.7
    ):
        return False
    if ("?" in reply or "？" in reply) and not _PATTERNS["closing_question"].may_match(reply[-300:].lower()):
        return False  # The user answers a question.
    if len(set(text.split()).intersection(previous_text.split())) < 0.5 * previous_text.count(" "):
        return False  # A cheap test that rules out most pairs.
    stems, previous_stems = extract_stems(text) - {"again", "ask"}, extract_stems(previous_text)
    if not previous_stems <= stems or len(previous_stems) < max(1, MIN_REPEAT_SIMILARITY * len(stems)):
        return False
    is_repeatable = (
        _PATTERNS["repeatable"].search(previous_text) or _PATTERNS["refresh"].search(text) or is_affirmative(text)
    )
    # Two messages from one long template differ only after the part that is compared.
    is_truncated = len(text) >= MAX_REACTION_CHARACTERS - 1 or text.endswith("…")
    return not (is_repeatable or is_truncated)
