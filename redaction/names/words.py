"""Character classes, and the word lists that correct the lexicon for words that only look like names."""

import re

from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.japanese_words import is_katakana_noun
from tracesieve.redaction.names.lexicon import FAMILIAR, MAJOR_LOCATION, POPULAR, lookup_word
from tracesieve.redaction.names.tagger_features import fold_word, lookup_codes

_ALPHABETS = [chr(code) for span in (range(0x41, 0x250), range(0x370, 0x500), range(0x1E00, 0x1F00)) for code in span]
UPPER = "".join(letter for letter in _ALPHABETS if letter.isupper())
LETTER = "A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u036fΆ-ӿḀ-ỿ"
WORD = rf"[{UPPER}][{LETTER}]*+(?:(?:-|['’](?![sS]\b|(?:ll|d|m|ve|re|t)\b))[{LETTER}]++)*+"
"""A capitalised word, such as `Anne-Marie` or `O'Brien`. It excludes the `'s` of `Kim's`."""

TITLES = load_word_set(__package__, "titles")
PARTICLES = load_word_set(__package__, "particles")
CALENDAR_WORDS = load_word_set(__package__, "calendar_words")
NON_NAME_TERMS = (
    load_word_set(__package__, "product_names")
    | load_word_set(__package__, "code_terms")
    | load_word_set(__package__, "chat_terms")
)
NON_PERSON_SUFFIXES = load_word_set(__package__, "non_person_suffixes")
NON_PERSON_PREFIXES = load_word_set(__package__, "non_person_prefixes")
_JAPANESE_ORGANISATION_SUFFIXES = ("会社", "部", "課")
_CELL_SEPARATORS = (",", "\t", "|", "| ", "<td>")
_SENTENCE_CONTINUATION = re.compile(" [a-z]")
NON_ASCII_BYTES = bytes(range(128, 256))


def build_separator_table(word_bytes: bytes) -> bytes:
    """Return a `bytes.translate` table that maps all bytes but ASCII letters, digits and `word_bytes` to a space."""
    return bytes(byte if bytes([byte]).isalnum() or byte in word_bytes else ord(" ") for byte in range(256))


def starts_sentence_in_cell(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` starts a table cell, and a lower-case word follows it."""
    return text.endswith(_CELL_SEPARATORS, 0, start) and bool(_SENTENCE_CONTINUATION.match(text, end))


def is_ordinary_word(word: str) -> bool:
    """Return whether `word` is used much more often as something other than a name."""
    lowercase_word = word.lower()
    if lowercase_word in CALENDAR_WORDS or lowercase_word in NON_NAME_TERMS or lowercase_word in PARTICLES:
        return True
    if not word.isascii() and is_katakana_noun(word):
        return True
    entry = lookup_word(word)
    return entry.frequency >= FAMILIAR and not (entry.is_popular_name and entry.person_score >= 3)


def rate_as_name(word: str) -> int:
    """Return 2 if `word` is mostly a name or is unknown, 1 if it is an ordinary word that is also a name, or else 0."""
    entry = lookup_word(word)
    word_code, name_code = lookup_codes("en", fold_word(word))
    if word.lower() in NON_NAME_TERMS or word.lower() in CALENDAR_WORDS or len(word) < 2:
        return 0
    is_listed = entry.is_listed_name or bool(name_code[2:]) or name_code[:1] in ("P", "p")
    is_unknown = not (word_code or name_code or entry.location)
    if not entry.frequency and entry.location < MAJOR_LOCATION and (is_listed or is_unknown):
        return 2 if len(word) > 2 else 1
    return 2 if word_code[1:] == "p" and name_code[:1] == "P" else int(is_listed)


def is_plausible_name(phrase: str) -> bool:
    """Check a value whose key or label suggests a person: True for `Sam Park`, False for `Support Team`."""
    words = re.findall(r"[^\W\d_]+", phrase)
    if not words or words[-1].lower() in NON_PERSON_SUFFIXES or phrase.endswith(_JAPANESE_ORGANISATION_SUFFIXES):
        return False
    is_code = all(len(word) == 1 or (word.isupper() and not lookup_word(word).is_listed_name) for word in words)
    if is_code:
        return not phrase.isascii()
    if len(words) == 2 and lookup_word(words[0]).given_name and lookup_word(words[1]).surname == POPULAR:
        return True
    if len(words) == 2 and lookup_word(words[0]).given_name and lookup_word(words[1]).surname:
        return not all(map(is_ordinary_word, words))
    full_words = [word for word in words if len(word) > 1]
    ordinary_count = sum(is_ordinary_word(word) and word.lower() not in PARTICLES for word in full_words)
    return ordinary_count == 0 or (ordinary_count == 1 and len(full_words) > 2)
