"""Decide how far a value that was found in code, configuration or a log is propagated.

A term is replaced only where it was found. A value with weak evidence is also replaced in the rest of the trace,
except as an identifier. Any other value is replaced everywhere.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.source_code import TextKind, TextKindMap, is_name_segment
from tracesieve.redaction.names.lexicon import UNKNOWN_WORD, lookup_word
from tracesieve.redaction.names.software_terms import is_software_term
from tracesieve.redaction.names.words import is_ordinary_word, rate_as_name
from tracesieve.redaction.recognizers.contact import HOME_DIRECTORY_REASON
from tracesieve.redaction.recognizers.field_values import DEFAULT_PASSWORDS
from tracesieve.redaction.recognizers.known_values import KnownValue

_IDENTIFIER_TYPES = ("SECRET", "USER_ID", "LOCATION")
_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]++")
_IDENTIFIER = re.compile(r"(?:[_. ]*+(?:[A-Z]?[a-z]{2,14}+|(?:[a-z]|[A-Z]++)(?![A-Za-z])))++\d?")
_KEY_REASONS = ("its key", "its label", "its column's heading", "its column's name", "the label beside it")
_WEAK_NAME_REASONS = ("a known name", "the other cells of its row")
_MIN_SEGMENT_COUNT = 2


def weigh_code_values(code: str, entities: list[EntityMatch]) -> Iterator[KnownValue]:
    """Yield the values of `entities`, which were found in `code`, unless they are terms."""
    kinds = TextKindMap(code, True)
    for entity in entities:
        if entity.type != "PERSON":
            if not _is_term(code, entity):
                is_weak = entity.reason != HOME_DIRECTORY_REASON and _looks_like_identifier(entity.value, entity.type)
                yield KnownValue(entity.value, entity.type, is_weak)
        elif not _is_term_like_name(entity):
            is_strong = entity.reason in _KEY_REASONS or kinds.get_kind(entity.start) is TextKind.PROSE
            is_weak = not is_strong and (entity.reason in _WEAK_NAME_REASONS or is_software_term(code, entity.value))
            yield KnownValue(entity.value, entity.type, is_weak or len(entity.value) == 2)  # `Li` is an HTML tag.


def _is_term(code: str, entity: EntityMatch) -> bool:
    """Return True for a password that is a dictionary word or names a part of the system, and for a default account."""
    if entity.type == "SECRET" and entity.value.isalpha():
        return lookup_word(entity.value) != UNKNOWN_WORD or _count_segments(code)[entity.value] >= _MIN_SEGMENT_COUNT
    return entity.type == "USER_ID" and entity.value in DEFAULT_PASSWORDS


@lru_cache(maxsize=1)
def _count_segments(code: str) -> Counter[str]:
    return Counter([word[0] for word in _WORD.finditer(code) if is_name_segment(code, *word.span())])


def _is_term_like_name(entity: EntityMatch) -> bool:
    """Return True for a tagger's guess, for `TargetUser`, and for a rare word in no list of names, as `Workflow` is."""
    word = entity.value
    is_dictionary_word = word.isascii() and bool(lookup_word(word).frequency) and not rate_as_name(word)
    return is_dictionary_word or any(map(str.isupper, word[1:])) or entity.reason.startswith("the name tagger")


@lru_cache(maxsize=20_000)
def _looks_like_identifier(value: str, entity_type: str) -> bool:
    """Return True for `cookies1`, `node.type` and `in log`, and False for a random value or one with a name."""
    if entity_type not in _IDENTIFIER_TYPES or not _IDENTIFIER.fullmatch(value):
        return False
    return not any(lookup_word(word).is_listed_name and not is_ordinary_word(word) for word in _WORD.findall(value))
