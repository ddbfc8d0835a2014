"""Rule out other languages and lower-case names in one pass over the words of a text. Most texts have neither."""

import re
from functools import cache, lru_cache
from typing import NamedTuple

from tracesieve.redaction.names.lexicon import FAMILIAR, POPULAR, UNKNOWN_WORD, load_lexicon
from tracesieve.redaction.names.routing import ENGLISH, UNLISTED_ZIPF, is_proper_name, load_english_words, read_profile
from tracesieve.redaction.names.words import CALENDAR_WORDS, NON_NAME_TERMS, build_separator_table

_SEPARATORS_TO_SPACES = build_separator_table(b"_")
_NON_ASCII_LETTER = re.compile("[\u00c0-\u1fff\u3041-\ud7af]")
_TITLES = ("mr", "mrs", "ms", "dr")
_FOREIGN_WORD_EVIDENCE = 8  # In unknown words.
_MAX_CODE_LENGTH = 6  # Upper-case words up to this length are mostly acronyms and booking codes.
# The three counts are packed into one integer, so that one `sum` adds them all.
_UNKNOWN, _FOREIGN, _NAME_TRIGGER = 1, 1 << 20, 1 << 40


class _WordCounts(NamedTuple):
    total: int
    unknown: int
    foreign: int
    name_triggers: int


def is_plain_english(text: str) -> bool:
    """Return True if nothing in `text` suggests another language. This is much cheaper than `route_sentences`."""
    if not text.isascii() and _NON_ASCII_LETTER.search(text):
        return False
    total, unknown, foreign, _ = _count_words(text)
    evidence = unknown + foreign * _FOREIGN_WORD_EVIDENCE
    return evidence < 2 or evidence < min(total // 2, 2 * _FOREIGN_WORD_EVIDENCE)


def count_foreign_words(text: str) -> int:
    """Return the number of distinct ASCII words in `text` that are frequent only in other languages."""
    return _count_words(text).foreign


def may_have_lowercase_name(text: str) -> bool:
    return _count_words(text).name_triggers > 0 or "name is " in text


def is_name_trigger(word: bytes) -> bool:
    """Return whether `word` is a name or a title in lower case, which makes a cased text need truecasing."""
    return word.isascii() and _rate_word(word) >= _NAME_TRIGGER


@lru_cache(maxsize=1)  # The functions above are called in succession for one text.
def _count_words(text: str) -> _WordCounts:
    words = text.encode().translate(_SEPARATORS_TO_SPACES).split()
    packed_counts = sum(map(_rate_word, filter(bytes.isalpha, set(words) - _load_neutral_words())))
    name_triggers, packed_counts = divmod(packed_counts, _NAME_TRIGGER)
    return _WordCounts(len(words), packed_counts % _FOREIGN, packed_counts // _FOREIGN, name_triggers)


@cache
def _load_neutral_words() -> frozenset[bytes]:
    """Return frequent words whose rating is zero. A set difference is much cheaper than a cached call."""
    words = load_english_words().difference(map(str.encode, _TITLES))
    return words.union(map(bytes.title, words))


@lru_cache(maxsize=30_000)
def _rate_word(word: bytes) -> int:
    if word.isupper() and len(word) <= _MAX_CODE_LENGTH:
        return 0
    text = word.decode().lower()
    entry = load_lexicon().get(text)
    is_name = len(word) > 2 and (
        entry.given_name > entry.frequency or (entry.surname == POPULAR and not entry.frequency)
    )
    is_trigger = (is_name or text in _TITLES) and text not in NON_NAME_TERMS and text not in CALENDAR_WORDS
    rating = _NAME_TRIGGER if is_trigger and word.islower() else 0
    if entry.frequency >= FAMILIAR and not entry.is_popular_name:
        return rating
    zipf_by_language = dict(read_profile(text))
    english_zipf = zipf_by_language.pop(ENGLISH, UNLISTED_ZIPF)
    if is_proper_name(text, zipf_by_language):
        return rating
    if max(zipf_by_language.values(), default=0) >= english_zipf + (2 if entry is UNKNOWN_WORD else 3):
        return rating + _FOREIGN
    return rating + _UNKNOWN * (entry is UNKNOWN_WORD and english_zipf == UNLISTED_ZIPF)
