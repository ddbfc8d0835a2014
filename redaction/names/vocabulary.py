"""Check that a tagger's name is in a sentence of the tagger's language.

A language without a profile is routed to a similar one, whose tagger takes its unknown words for names.
"""

import re
from functools import cache, lru_cache

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, load_languages
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.lexicon import FAMILIAR, is_misspelling, lookup_word
from tracesieve.redaction.names.routing import ENGLISH
from tracesieve.redaction.names.tagger_features import fold_word, is_tagged_by_character, lookup_codes
from tracesieve.redaction.names.words import UPPER

_CELL_SEPARATOR = re.compile(r"""[\t|]|[,;]["']?[^\W\d]|["'], ?["']""")
_FULL_NAME = re.compile(rf"[{UPPER}].*[ -][{UPPER}][^{UPPER}]")
_INSIDE_SENTENCE = re.compile(r"(?<=[a-zß-ÿа-я\d,] )|(?<=[a-z][-'])")
_UNPROFILED_FUNCTION_WORDS = load_word_set(__package__, "unprofiled_function_words")
_SCHWA = "ə"  # Of Azerbaijani. It is outside the Latin blocks.
_MIN_NAME_SHARE = 0.3
_MAX_PARTICLE_LENGTH = 3
_CONTEXT_LENGTH = 100
_FREQUENT_WORD_CODE = "4"
_MIN_LATIN_WORD_LENGTH, _MIN_OTHER_WORD_LENGTH = 4, 3  # Shorter words are in most vocabularies by chance.
_MIN_LATIN_WORD_CODE = "3"  # The rarest words of a Latin table include those of similar languages.
_MAX_KNOWN_WORD_RATIO = 4
_MIN_DECISIVE_KNOWN_COUNT = 2


def is_foreign_word(language: str, text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]`, a name to the tagger of `language`, is more likely a word of another one."""
    if is_tagged_by_character(language) or _is_name_in_any_language(language, text, start, end):
        return False
    before = text[max(0, start - _CONTEXT_LENGTH) : start].rpartition("\n")[2]
    name, after = text[start:end], text[end : end + _CONTEXT_LENGTH].partition("\n")[0]
    line = before + name + after
    if _CELL_SEPARATOR.search(line):  # The other cells of a row say nothing about this one.
        return False
    find_words = _compile_word_pattern(load_languages()[language].script).findall
    words = find_words(f"{before[:1].lower()}{before[1:]} {after}")
    if any(_is_foreign_function_word(language, word.lower()) for word in words + name.split()):
        return True
    is_cased = line != line.lower()
    has_foreign_letter = is_cased and any(_has_foreign_letter(language, word) for word in words + name.split())
    ratings = [_is_unknown_word(language, word) for word in words]
    unknown_count, known_count = ratings.count(True), ratings.count(False)
    # One odd word among known ones is a loanword, a compound or a typing error.
    if unknown_count < 2 and known_count >= _MIN_DECISIVE_KNOWN_COUNT:
        return False
    if has_foreign_letter:
        return True
    # More evidence is needed in English, which few languages resemble, in chat without capitals, and against a list.
    if language == ENGLISH or not is_cased or (name.istitle() and _is_listed_name(language, name)):
        return unknown_count > known_count
    return unknown_count * _MAX_KNOWN_WORD_RATIO >= max(1, known_count)


def _is_name_in_any_language(language: str, text: str, start: int, end: int) -> bool:
    """Return True for a full name, a word that is capitalised inside a sentence, and mostly well-known names."""
    name = text[start:end]
    is_capitalised = all(word[0].isupper() for word in name.split())
    if _FULL_NAME.search(name) or (is_capitalised and _INSIDE_SENTENCE.match(text, start)):
        return True
    words = [word for word in name.split() if len(word) > _MAX_PARTICLE_LENGTH or word == name or word.title() == word]
    letter_count = sum([len(word) for word in words if _is_well_known_name(language, word)])
    return letter_count >= _MIN_NAME_SHARE * len(name)


def _is_listed_name(language: str, word: str) -> bool:
    name_code = lookup_codes(language, fold_word(word))[1]
    return name_code.startswith("p") or bool(name_code[2:])


def _is_well_known_name(language: str, word: str) -> bool:
    return lookup_word(word).is_popular_name or lookup_codes(language, fold_word(word))[1].startswith("P")


@cache
def _compile_word_pattern(script: str) -> re.Pattern[str]:
    """Match the words of `script`, but not the parts of identifiers, paths, tags and format specifiers."""
    letters = SCRIPT_LETTERS[script] + _SCHWA * (script == "latin")
    return re.compile(rf"(?<![\w<%@#/=.{letters}-])[{letters}]++(?![\w>=@/]|[.-]\w)")


def _is_foreign_function_word(language: str, word: str) -> bool:
    return word in _UNPROFILED_FUNCTION_WORDS and lookup_codes(language, fold_word(word))[0] < _FREQUENT_WORD_CODE


def _has_foreign_letter(language: str, word: str) -> bool:
    """Return whether `word` is in lower case, is no listed name, and has a letter that `language` does not use."""
    letters = load_languages()[language].accented_letters
    if not letters or word.isascii() or not word.islower() or lookup_word(word).is_listed_name:
        return False
    if language == ENGLISH and len(word) > _MIN_LATIN_WORD_LENGTH and lookup_codes(language, fold_word(word))[0]:
        return False  # A loanword, such as `jalapeño`.
    return any(letter.isalpha() and not letter.isascii() and letter not in letters for letter in word)


@lru_cache(maxsize=10_000)
def _is_unknown_word(language: str, word: str) -> bool | None:
    """Return None for a word that is no evidence: a short one, a name, or a borrowed or misspelt English word."""
    is_latin = load_languages()[language].script == "latin"
    if len(word) < (_MIN_LATIN_WORD_LENGTH if is_latin else _MIN_OTHER_WORD_LENGTH):
        return None
    word_code, name_code = lookup_codes(language, fold_word(word))
    if word_code[:1].isdigit() and (word_code >= _MIN_LATIN_WORD_CODE or not is_latin):
        return None if word != word.lower() and word_code[1:] != "n" else False  # German capitalises its nouns.
    if word != word.lower() or name_code[:1] in ("P", "p", "L") or lookup_word(word).frequency >= FAMILIAR:
        return None
    return None if language == ENGLISH and (word_code or lookup_word(word).frequency or is_misspelling(word)) else True
