"""Select the detected values to redact from the rest of a trace, and index them for fast lookup."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

from tracesieve.redaction.core.field_categories import CODE_BLOCK, LOG_VALUE
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import is_source_code
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.lexicon import FAMILIAR, RARE, lookup_word
from tracesieve.redaction.names.routing import FUNCTION_WORD_ZIPF, get_peak_zipf, load_english_words
from tracesieve.redaction.names.words import CALENDAR_WORDS, TITLES, build_separator_table, is_ordinary_word
from tracesieve.redaction.pipeline.code_evidence import weigh_code_values
from tracesieve.redaction.recognizers.field_values import DEFAULT_PASSWORDS
from tracesieve.redaction.recognizers.known_values import (
    PROPAGATED_REASON,
    KnownValue,
    KnownValues,
    to_lowercase,
)

# An e-mail address is found by its form wherever it occurs.
_NON_PROPAGATED_TYPES = {"EMAIL_ADDRESS", "MEDIA", "CARD_DIGITS", "DROPPED"}
_NAME_AFFIXES = TITLES | load_word_set("tracesieve.redaction.names", "name_suffixes")
_MIN_VALUE_LENGTH = 5
_MAX_VALUE_LENGTH = 200
# A `bytes.translate` table that lower-cases ASCII letters, keeps digits, and maps all other bytes to a space.
LOWERCASE_ALPHANUMERIC = build_separator_table(b"").lower()
_NON_ASCII_LETTER = re.compile("[\u00c0-\u1fff\u3041-\ufdcf\U00020000-\U0002ffff]")
_WILDCARD_TERM = b""  # Every non-empty text has this term. It indexes values that consist only of stop words.

Terms = frozenset[bytes]
"""The index terms of a text. See `extract_terms`."""


def select_propagated_values(category: str, text: str, entities: Iterable[EntityMatch]) -> KnownValues:
    """Return the values of `entities` that are distinctive enough to redact wherever they occur in the trace.

    Args:
        category: The field category of `text`.
        text: The text in which `entities` were found. If it is code or a log, one false positive could change every
            use of a term, so each value's evidence is weighed.
        entities: The detected values, in order.
    """
    selected_entities = [entity for entity in entities if _is_propagated(entity)]
    if selected_entities and (category in (CODE_BLOCK, LOG_VALUE) or is_source_code(text)):
        return frozenset(weigh_code_values(text, selected_entities))
    return frozenset([KnownValue(entity.value, entity.type) for entity in selected_entities])


def _is_propagated(entity: EntityMatch) -> bool:
    if entity.type in _NON_PROPAGATED_TYPES or len(entity.value) > _MAX_VALUE_LENGTH:
        return False
    if entity.reason == PROPAGATED_REASON:  # It is already known, and a copy could lose `may_be_identifier`.
        return False
    if entity.type == "PERSON" and entity.value.lower() in _NAME_AFFIXES:  # A key marks all of `Mrs Ann Lee`.
        return False
    return _is_distinctive(entity.value, entity.type) or _is_keyed_name(entity)


def _is_keyed_name(entity: EntityMatch) -> bool:
    """A key proves that an ordinary word such as `River` is a name in this trace, wherever it is capitalised."""
    is_keyed = entity.type == "PERSON" and entity.reason == "its key" and len(entity.value) > 2
    return is_keyed and entity.value.lower() not in CALENDAR_WORDS and lookup_word(entity.value).frequency >= FAMILIAR


@lru_cache(maxsize=20_000)
def _is_distinctive(value: str, entity_type: str) -> bool:
    if entity_type == "PERSON":
        is_function_word = get_peak_zipf(value) >= FUNCTION_WORD_ZIPF and not lookup_word(value).is_popular_name
        return len(value) > 1 and not is_ordinary_word(value) and not is_function_word
    if entity_type == "SECRET" and value in DEFAULT_PASSWORDS:
        return False
    max_frequency = RARE if entity_type == "SECRET" else 0
    return len(value) >= _MIN_VALUE_LENGTH and (not value.isalpha() or lookup_word(value).frequency <= max_frequency)


def extract_terms(text: str) -> Terms:
    """Return the lower-case ASCII words and the individual non-ASCII letters of `text`, without stop words.

    A text can contain a value only if it has all of the value's terms, so a few set lookups exclude most texts.
    """
    if not text:
        return frozenset()
    terms = [_WILDCARD_TERM, *text.encode().translate(LOWERCASE_ALPHANUMERIC).split()]
    if not text.isascii() and _NON_ASCII_LETTER.search(text):
        terms += map(str.encode, filterfalse(str.isascii, set(to_lowercase(text))))
    return frozenset(terms) - load_english_words()


@lru_cache(maxsize=20_000)
def _get_longest_term(value: str) -> bytes:
    return max(extract_terms(value), key=lambda term: (len(term), term))


class KnownValueIndex:
    """An inverted index of known values, each stored under its longest term."""

    def __init__(self, known_values: KnownValues) -> None:
        self._values_by_term: dict[bytes, list[KnownValue]] = defaultdict(list)
        for known_value in known_values:
            self._values_by_term[_get_longest_term(known_value.value)].append(known_value)
        self.terms = frozenset(self._values_by_term)

    def find_candidates(self, terms: Terms) -> KnownValues:
        """Return the values that may occur in a text with the given `terms`."""
        return frozenset([value for term in self.terms & terms for value in self._values_by_term[term]])
