"""Detects whether the checks can read a text, and splits text into comparable words."""

import re
import unicodedata
from functools import lru_cache

from tracesieve.common.text import KANA_PATTERN
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.scorers.word_lists import load_word_lists

UNREADABLE_REASON = "The conversation is in a language that this check cannot read."
SAMPLE_CHARACTERS = 200
# Text of this many words with no English function word is in another language.
MIN_FOREIGN_WORDS = 12
MIN_STEM_CHARACTERS = 3
SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[\n。]")
_WORD_LISTS = load_word_lists(__file__)
_ENGLISH_WORDS = frozenset(_WORD_LISTS["english_words"])
_FOREIGN_WORDS = frozenset(_WORD_LISTS["foreign_words"])
_STOP_WORDS = _ENGLISH_WORDS | frozenset(_WORD_LISTS["other_stop_words"])
_LETTERS = re.compile(r"[^\W\d_]+")
_ASCII_LETTERS = "".join(chr(code) if chr(code).isalpha() else " " for code in range(128))
_CONTENT_WORD = re.compile(r"<[a-z_]+_[0-9a-f]{12}>|[a-z]+|\d+|[一-鿿]+|[ァ-ヺー]{2,}")
_SUFFIX = re.compile(rf"(?<=.{{{MIN_STEM_CHARACTERS}}})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_CODE_BLOCK = re.compile(r"```.*?(?:```|$)", re.DOTALL)


def is_readable(*texts: str) -> bool:
    """Return whether `texts`, taken together, are English or Japanese. Text with no sign of a language counts."""
    sample = " ".join(text[:SAMPLE_CHARACTERS] for text in texts)
    if not sample.isascii() and KANA_PATTERN.search(sample):
        return True
    sample = PSEUDONYM_PATTERN.sub("", sample).replace("’", "'").lower()
    words = sample.translate(_ASCII_LETTERS).split() if sample.isascii() else _LETTERS.findall(sample)
    english_count = sum(map(_ENGLISH_WORDS.__contains__, words))
    foreign_count = sum(map(_FOREIGN_WORDS.__contains__, words)) + len(words) - sum(map(str.isascii, words))
    return english_count >= foreign_count and (english_count > 0 or len(words) < MIN_FOREIGN_WORDS)


def normalize_prose(text: str) -> str:
    """Lowercase `text`, and normalize its apostrophes and full-width characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.replace("’", "'"))
    return text.lower()


def remove_code_blocks(text: str) -> str:
    """Remove the Markdown code fences in `text`, with their content."""
    return _CODE_BLOCK.sub("\n", text) if "```" in text else text


def extract_stems(text: str) -> set[str]:
    """Return the stems of the content words in `text`. A run of kanji gives each pair of adjacent characters."""
    stems: set[str] = set()
    for word in set(_CONTENT_WORD.findall(normalize_prose(text))) - _STOP_WORDS:
        if "一" <= word[0] <= "鿿":
            stems.update(word[index : index + 2] for index in range(len(word) - 1))
        elif len(word) > 1 or word.isdecimal():
            stems.add(stem_word(word))
    return stems


@lru_cache(maxsize=16384)
def stem_word(word: str) -> str:
    """Remove the English inflection of the lowercase `word`. A word that is not alphabetic is returned unchanged."""
    if not word.isalpha():
        return word
    stem = _SUFFIX.sub("", word)
    # "shipping" and "cancelled" double the last consonant of their stems.
    return stem[:-1] if len(stem) > MIN_STEM_CHARACTERS and stem[-1] == stem[-2] else stem
