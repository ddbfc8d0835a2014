"""Splits text into comparable terms, and decides whether two search queries ask for the same thing."""

import re
import unicodedata

from tracesieve.scorers.heuristics.language import stem_word
from tracesieve.scorers.word_lists import load_word_lists

MIN_QUERY_SIMILARITY = 2 / 3
# Hiragana is omitted, because it mostly spells particles and inflections.
_WORD = re.compile(r"[一-鿿々]+|[ァ-ヿ]+|[^\W_぀-ヿ一-鿿々]+")
_KANJI_COMPOUND = re.compile(r"[一-鿿々]{3,}")
_TOKEN = re.compile(r"<[A-Z_]+_[0-9a-f]{12}>|[A-Za-z0-9]+(?:[-_./:@][A-Za-z0-9]+)*")
_IDENTIFIER_CHARACTER = re.compile(r"[\d_./@]")
_NUMBER_WITH_UNIT = re.compile(
    r"(?<![A-Za-z\d.,_-])(\d[\d,]*(?:\.\d+)?)(?:[kKMGT]i?B?|[mk]?[sgm]|h|min|x)(?![A-Za-z\d])"
)
_QUOTED_PHRASE = re.compile(r'"([^"]{1,200})"|「([^」]{1,200})」')
_PROPER_NOUN = re.compile(r"(?<=[^\s.?!] )[A-Z]\w+")
_DIRECTION = re.compile(r"\b(\w+) (?:to|into|than|over) (?=(\w+))")
_ORIGIN = re.compile(r"\bfrom (\w+)|([一-鿿ァ-ヿ]+)から")
_WORD_LISTS = load_word_lists(__file__)
_STOP_WORDS = frozenset(_WORD_LISTS["stop_words"])


def extract_terms(text: str) -> set[str]:
    """Return the lowercase stems of the content words in `text`. A kanji compound gives its pairs of characters."""
    terms: set[str] = set()
    for word in set(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())):
        if _KANJI_COMPOUND.fullmatch(word):
            terms.update(word[start : start + 2] for start in range(len(word) - 1))
        elif word not in _STOP_WORDS:
            terms.add(stem_word(word))
    return terms


def extract_literals(text: str) -> set[str]:
    """Return the numbers, identifiers, paths and addresses in `text`, in lowercase."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text))
    return {token.lower() for token in tokens if _IDENTIFIER_CHARACTER.search(token)}


def separate_units(text: str) -> str:
    """Append each number that has an attached unit, so that the fact `250` is found in `250ms`."""
    return " ".join([text, *_NUMBER_WITH_UNIT.findall(text)])


def compute_query_similarity(left: str, right: str) -> float:
    """Return a similarity from `MIN_QUERY_SIMILARITY` to 1, or 0 if the queries may have different subjects.

    Word order, inflection and generic words are ignored. One query may add a few words to the other, but a replaced
    word, or a different literal, name, negation or direction, makes it another query.
    """
    if extract_literals(left) != extract_literals(right) or _have_opposite_directions(left.lower(), right.lower()):
        return 0.0
    left_terms, right_terms = extract_terms(left), extract_terms(right)
    if left_terms == right_terms:
        return 1.0 if left_terms else 0.0
    smaller, larger = sorted((left_terms - _GENERIC_TERMS, right_terms - _GENERIC_TERMS), key=len)
    if not smaller or not smaller <= larger:
        return 0.0
    names = [*_PROPER_NOUN.findall(f"{left}. {right}"), *map("".join, _QUOTED_PHRASE.findall(f"{left} {right}"))]
    if (larger - smaller) & (_POLARITY_TERMS | extract_terms(" ".join(names))):
        return 0.0
    similarity = len(smaller) / len(larger)
    return similarity if similarity >= MIN_QUERY_SIMILARITY else 0.0


def _have_opposite_directions(left: str, right: str) -> bool:
    """Detect a swap such as `Paris to Rome` and `Rome to Paris`."""
    left_origins, right_origins = set(_ORIGIN.findall(left)), set(_ORIGIN.findall(right))
    if left_origins and right_origins and left_origins != right_origins:
        return True
    return not {pair[::-1] for pair in _DIRECTION.findall(left)}.isdisjoint(_DIRECTION.findall(right))


_GENERIC_TERMS = extract_terms(" ".join(_WORD_LISTS["generic_search_words"]))
_POLARITY_TERMS = extract_terms(" ".join(_WORD_LISTS["polarity_words"]))
