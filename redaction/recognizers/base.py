"""The recognizer interface, and helpers to build pattern recognizers.

Patterns use `re.ASCII`, so that a value next to kana still has a word boundary. Each pattern must run in linear time:
it may start only at the boundary of a character run, and its quantifiers must be possessive or bounded.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.matches import EntityMatch

Validator = Callable[[re.Match[str]], object]
"""Returns a truthy value to accept a match."""

MATCH_ALL = r"\A"
"""A prefilter that matches every text. An empty one would make RE2 record a match at every byte."""
NON_ASCII_LETTERS = "\u00c0-\u1fff\u3041-\ud7af"
"""The content of a character class. It excludes typographic punctuation, which English text has too."""
FIRST_DIGIT = r"\d(?<![\w#$€£¥]\d)(?<![\w][.-]\d)"
"""The first digit of a number that is not part of an id, a price or a longer number."""
NUMBER_END = r"(?!\w|[.-]\d|-[A-Za-z])"
TRUNK_NUMBER = re.compile(r"0[1-9](?:[ .-]?\d){8,9}|8[ (]{0,2}[3-9](?:[ )-]{0,2}\d){9}|\(?\d\d\)?[ -]\d{4,5}-\d{4}")
"""A phone number in a national form that few ids have."""


class Recognizer(NamedTuple):
    prefilter: str
    """An RE2 expression that matches somewhere in every text in which `find_entities` can find a value."""
    find_entities: Callable[[str], Iterable[EntityMatch]]
    """Yields the matches in a normalized text, in order."""
    is_valid_in_code: Callable[[str, EntityMatch], object] | None = None
    """An additional check, given the text, on a match that is in source code, a log or markup."""
    trigger: str = ""
    """A simpler necessary condition. If set, `prefilter` is tested on its own, and only on the texts that match this.

    Prefilters share automata, whose state count is the product of theirs. One that counts characters or spans words
    therefore needs a trigger, such as its keywords.
    """


def restrict_to_prose(recognizer: Recognizer) -> Recognizer:
    """Return `recognizer` with its matches in source code, logs and markup ignored."""
    return recognizer._replace(is_valid_in_code=lambda text, entity: False)


def build_pattern_recognizer(
    entity_type: str, reason: str, prefilter: str, pattern: str, validator: Validator | None = None, trigger: str = ""
) -> Recognizer:
    """Build a recognizer from a regular expression.

    Args:
        entity_type: The type of each match, such as `PHONE_NUMBER`.
        reason: The explanation that is reported as `Finding.why`.
        prefilter: An RE2 expression. `pattern` runs only on texts that match it.
        pattern: A Python regular expression. If it has a group named `value`, only that group is reported.
        validator: An optional additional check on each match.
        trigger: See `Recognizer.trigger`.
    """
    compiled_pattern = re.compile(pattern, re.ASCII)
    group = "value" if "value" in compiled_pattern.groupindex else 0

    def find_entities(text: str) -> Iterator[EntityMatch]:
        for match in compiled_pattern.finditer(text):
            if validator is None or validator(match):
                yield EntityMatch(*match.span(group), entity_type, reason)

    return Recognizer(prefilter, find_entities, trigger=trigger)


def build_context_validator(context_pattern: str, max_distance: int) -> Validator:
    """Build a validator that searches the text before a match.

    Args:
        context_pattern: A case-insensitive regular expression, in which `$` matches at the start of the match.
        max_distance: The number of preceding characters to search.
    """
    pattern = re.compile(context_pattern, re.ASCII | re.IGNORECASE)
    return lambda match: pattern.search(match.string, max(0, match.start() - max_distance), match.start())


def extract_digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))


def follows_business_id_label(match: re.Match[str]) -> bool:
    return has_business_id_label(match.string, match.start())
