"""Match a fixed set of values as whole words, in any letter case."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import NAME_MARKER
from tracesieve.redaction.core.source_code import is_in_statement, is_name_segment, is_source_code
from tracesieve.redaction.names.lexicon import FAMILIAR, lookup_word
from tracesieve.redaction.names.software_terms import is_software_name
from tracesieve.redaction.names.words import starts_sentence_in_cell

_WORD_CHARACTER = re.compile(r"[0-9A-Za-zÀ-ɏЀ-ӿ\u0621-\u065f\u0900-\u0963_]")
_TOKEN_BEFORE = re.compile(r"(?<=[0-9A-Za-zÀ-ɏЀ-ӿ\u0621-\u065f\u0900-\u0963_$#])|(?<=\w[.-])\d")
_NUMBER_CONTINUATION = re.compile(r"[0-9A-Za-zÀ-ɏ_]|[.,-]\d")
_SENTENCE_START = re.compile(r"(?:^|[.!?\n:\"*-]) *$")
# A word after `=` with no space can be a field of a repr, and one between other words can be a command's argument.
_IDENTIFIER_PREFIX = re.compile(
    r"(?:[(\[!]|[a-z)]\.|[A-Z][a-z]{2,6} |[=|&] |\b(?:class|def|from|import|in|new|return) )\Z"
)
_IDENTIFIER_SUFFIX = re.compile(r"\.[A-Za-z_]|[(\[,)\]]| [-+:!]?={1,3} ")
_VALUE_PREFIXES = ("=", "/", "\\", "@", "-")
_MAX_PREFIX_LENGTH = 8

PROPAGATED_REASON = "found elsewhere in the same trace"


class KnownValue(NamedTuple):
    value: str
    type: str
    may_be_identifier: bool = False
    """Whether it was found in code on weak evidence. If so, it is kept where code uses it as an identifier."""


KnownValues = frozenset[KnownValue]


class KnownValueMatcher:
    """Finds `known_values` with an Aho-Corasick automaton, and reports each match with `reason`."""

    def __init__(self, known_values: KnownValues, reason: str = PROPAGATED_REASON) -> None:
        self._known_values = sorted(known_values)
        self._reason = reason
        # A name that is also an ordinary word (`Brown`) or a tag (`Li`) matches only when it is capitalised.
        self._requires_capital = [
            entity_type == "PERSON"
            and (lookup_word(value).frequency >= FAMILIAR or (may_be_identifier and len(value) == 2))
            for value, entity_type, may_be_identifier in self._known_values
        ]
        self._automaton = AhoCorasick([to_lowercase(known.value) for known in self._known_values])

    def find_entities(self, text: str) -> Iterator[EntityMatch]:
        """Yield possibly overlapping matches, ordered by start offset and then longest first."""
        matches = self._automaton.find_matches_as_indexes(to_lowercase(text), overlapping=True)
        starts = {start for _, start, _ in matches if text[start].isupper()}
        for index, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            if not _is_whole_token(text, start, end):
                continue
            _, entity_type, may_be_identifier = self._known_values[index]
            if may_be_identifier and _is_identifier_use(text, start, end, entity_type):
                continue
            precedes_name = text[start].isupper() and (end + 1 in starts or text.startswith(NAME_MARKER, end + 1))
            if not self._requires_capital[index] or precedes_name or _is_capitalised_mid_sentence(text, start, end):
                yield EntityMatch(start, end, entity_type, self._reason)


def to_lowercase(text: str) -> str:
    """Convert `text` to lower case without changing its length."""
    return text.replace("İ", "i").lower()  # The only letter whose lower-case form is longer.


def _is_whole_token(text: str, start: int, end: int) -> bool:
    if _WORD_CHARACTER.match(text, start) and _TOKEN_BEFORE.match(text, start):
        return False
    continuation = _NUMBER_CONTINUATION if text[end - 1].isdigit() else _WORD_CHARACTER
    return not (_WORD_CHARACTER.match(text, end - 1) and continuation.match(text, end))


def _is_identifier_use(text: str, start: int, end: int, entity_type: str) -> bool:
    if entity_type == "PERSON" and is_source_code(text):
        is_segment = is_name_segment(text, start, end) or text.endswith("/", 0, start)
        if (is_segment and text[start].islower()) or is_software_name(text, start, end):
            return True
    if text.endswith(_VALUE_PREFIXES, 0, start):
        return False
    has_prefix = _IDENTIFIER_PREFIX.search(text, max(0, start - _MAX_PREFIX_LENGTH), start)
    return bool(has_prefix or _IDENTIFIER_SUFFIX.match(text, end)) and is_in_statement(text, start)


def _is_capitalised_mid_sentence(text: str, start: int, end: int) -> bool:
    if starts_sentence_in_cell(text, start, end):
        return False
    return text[start].isupper() and not _SENTENCE_START.search(text[max(0, start - 4) : start])
