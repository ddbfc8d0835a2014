"""Context-free properties of words. `scripts/build_lexicon.py` builds the data file; NOTICE.md lists its sources."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from string import ascii_lowercase
from typing import NamedTuple

from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.names.word_table import load_word_table

LEXICON_TABLE = "lexicon"

# Levels of the `LexiconEntry` fields. Zero means that the word is not listed in that role.
RARE, FAMILIAR, EVERYDAY = 1, 2, 3
LISTED, POPULAR = 1, 2
MAJOR_LOCATION = 2
UNSCORED = -1

_ACCENT_REPLACEMENTS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "þ": "th", "’": "'"}
    | dict.fromkeys(map(chr, range(0x300, 0x370)))
)
_MAX_WORD_LENGTH = 39
_MIN_MISSPELLING_LENGTH = 6
_AFFIXES = re.compile("^(?:re|un|non|pre)(?=.{4})|(?:ings?|less|able|ed|ly|s)$")
_INTERJECTION = re.compile(r"([a-z])\1\1|(?:ha|he|ja){2}")
_FIELD_COMPOUND = re.compile(
    f"[a-z]{{4,{_MAX_WORD_LENGTH}}}(?:{load_alternation(__package__, 'field_ending_patterns')})"
)
_SURNAME_ENDING = re.compile("...(?:dottir|s?son|sen|[oe]vich?|[oe]vna|[oe]va?|enko|ski|ska|escu|oglu|shvili|poulos)$")


class LexiconEntry(NamedTuple):
    frequency: int = 0
    """Frequency as an ordinary English word: RARE, FAMILIAR or EVERYDAY."""
    given_name: int = 0
    """Frequency as a given name: LISTED or POPULAR."""
    surname: int = 0
    """Frequency as a surname: LISTED or POPULAR."""
    location: int = 0
    """LISTED for a town, or MAJOR_LOCATION for a large city, a state or a country."""
    person_score: int = UNSCORED
    """The model's probability, as a decile from 0 to 9, that the capitalised word without context is a person."""

    @property
    def is_listed_name(self) -> bool:
        return bool(self.given_name or self.surname)

    @property
    def is_popular_name(self) -> bool:
        return self.given_name == POPULAR or self.surname == POPULAR


UNKNOWN_WORD = LexiconEntry()


def fold_case_and_accents(word: str) -> str:
    """Return `word` in lower case and without accents."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKD", word.casefold()).translate(_ACCENT_REPLACEMENTS)


class Lexicon:
    """The listed words, in lower case and without accents. Each code in its table holds the fields of an entry."""

    def __init__(self) -> None:
        self._table = load_word_table(LEXICON_TABLE)

    def get(self, word: str, default: LexiconEntry = UNKNOWN_WORD) -> LexiconEntry:
        """Return the entry of `word`, or `default` if it is not listed."""
        code = self._table.get_code(word)
        return _parse_entry(code) if code else default

    def select_words(self, predicate: Callable[[LexiconEntry], bool]) -> list[str]:
        """Return the words whose entry satisfies `predicate`."""
        return self._table.select_words(lambda code: predicate(_parse_entry(code)))


@cache
def load_lexicon() -> Lexicon:
    return Lexicon()


@cache
def load_everyday_words() -> frozenset[str]:
    return frozenset(load_lexicon().select_words(lambda entry: entry.frequency == EVERYDAY))


@cache
def _parse_entry(code: str) -> LexiconEntry:
    return LexiconEntry(*map(int, code.split()))


def lookup_word(word: str) -> LexiconEntry:
    """Return the entry for `word`, ignoring case and accents. An unlisted word's entry is inferred from its form."""
    return _lookup_word_cached(word) if len(word) <= _MAX_WORD_LENGTH else UNKNOWN_WORD


@lru_cache(maxsize=50_000)
def _lookup_word_cached(word: str) -> LexiconEntry:
    word = fold_case_and_accents(word)
    if (entry := load_lexicon().get(word)) is not UNKNOWN_WORD:
        return entry
    is_derivable = word.isascii() and word.isalpha()
    is_derived = is_derivable and any(map(_are_familiar_words, _iter_derivations(word)))
    if is_derived or _INTERJECTION.search(word) or is_field_compound(word):
        return LexiconEntry(frequency=RARE)
    return LexiconEntry(surname=LISTED) if _SURNAME_ENDING.search(word) else UNKNOWN_WORD


def is_field_compound(word: str) -> bool:
    """Return True for `Auftragsnummer`. Only some endings count, because many surnames are compounds too."""
    return bool(_FIELD_COMPOUND.fullmatch(fold_case_and_accents(word)))


@lru_cache(maxsize=5000)
def is_misspelling(word: str) -> bool:
    """Return whether one deletion, transposition or insertion turns `word` into an everyday word."""
    if not _MIN_MISSPELLING_LENGTH <= len(word) <= _MAX_WORD_LENGTH:
        return False
    splits = [(word[:index], word[index:]) for index in range(1, len(word))]
    deletions = [head + tail[1:] for head, tail in splits]
    transpositions = [head + tail[1::-1] + tail[2:] for head, tail in splits]
    insertions = [head + letter + tail for head, tail in splits for letter in ascii_lowercase]
    return not load_everyday_words().isdisjoint(deletions + transpositions + insertions)


def _iter_derivations(word: str) -> Iterator[tuple[str, ...]]:
    """Yield the base words from which an unlisted word may be formed, as in `rebooking`, `workin` and `earbuds`."""
    stem = _AFFIXES.sub("", word)
    if len(stem) > 3:
        yield (stem,)
        yield (f"{stem}e",)
    if word.endswith("in") and len(word) > 4:
        yield (f"{word}g",)
    for index in range(3, len(stem) - 2):
        yield stem[:index], stem[index:]


def _are_familiar_words(words: tuple[str, ...]) -> bool:
    # `Goldberg` and `Underwood` are also compounds of ordinary words, so the last part must not be a popular surname.
    get_entry = load_lexicon().get
    return all(get_entry(word).frequency >= FAMILIAR for word in words) and get_entry(words[-1]).surname < POPULAR
