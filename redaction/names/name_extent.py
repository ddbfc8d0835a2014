"""Decide which words form a name, where a label or an introduction in any language shows that one follows."""

import re
from functools import cache

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, Language, fold_text, load_languages
from tracesieve.redaction.names.lexicon import lookup_word
from tracesieve.redaction.names.prefilter import is_plain_english
from tracesieve.redaction.names.routing import ENGLISH, FUNCTION_WORD_ZIPF, get_peak_zipf, route_sentences
from tracesieve.redaction.names.tagger_features import fold_word, lookup_codes, simplify_han
from tracesieve.redaction.names.words import is_ordinary_word

_MAX_NAME_WORDS = 5
_MAX_NAME_CHARACTERS = 4
_FREQUENT_ZIPF = "5"
_LABEL_START = re.compile(r"""(?:\A|\n|[|,;\t"] ?)\Z""")
_LABEL_END = re.compile(r""" ?(?:\Z|[:|,;\t"\r\n])""")


def find_name_end(text: str, start: int, language_code: str) -> int:
    """Return the end of the name that starts at `start`, or `start` if the words there cannot be a name."""
    language = load_languages()[language_code]
    if language.tagger is None:
        return start
    if language.tagger.unit == "character":
        return _find_character_name_end(text, start, language_code)
    end = offset = start
    for index in range(_MAX_NAME_WORDS):
        if not (match := _compile_word_pattern(language.script).match(text, offset)):
            break
        word = match[0]
        if not (index and word in language.particles and word.upper() != word):
            if not _is_name_word(word, language_code, index, text[start].isupper()):
                break
            end = match.end()
        if not text.startswith(" ", match.end()):
            break
        offset = match.end() + 1
    return end


def is_local_name(value: str) -> bool:
    """Return whether `value`, whose key means "name" in any language, is a person's and not a product's."""
    passage = next(route_sentences(value, [(0, len(value))]), None)
    if passage is None or any(map(str.isdigit, value)):
        return False
    codes = [
        code for code, language in load_languages().items() if language.script == passage.script and language.tagger
    ]
    if not codes:
        return False
    code = passage.language if passage.language in codes else codes[0]
    if passage.script in ("han", "hangul"):
        name = simplify_han(value.replace(" ", ""))
        word_code = lookup_codes(code, name)[0]
        is_frequent_pair = len(name) < 3 and not word_code.endswith("0")
        is_word = word_code and not word_code.startswith("nr") and (passage.script == "han" or is_frequent_pair)
        return 1 < len(name) <= _MAX_NAME_CHARACTERS and _is_surname(name[0], code) and not is_word
    words = value.split()
    if lookup_codes(code, fold_word(words[0]))[1][2:3] == "g" and not is_ordinary_word(words[0]):
        return len(words) <= _MAX_NAME_WORDS
    # A short value gives little evidence of its language, so no language of its script may use the words.
    languages = codes if passage.language == ENGLISH or is_plain_english(value) else [code]
    return not any(is_common_word(word, language) for word in words for language in languages)


def is_foreign_label(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is an ordinary word that stands alone, as a key, a header or a label does.

    One word is too little to identify its language, so it is otherwise rated as an unknown English word.
    """
    word = text[start:end]
    if not (word.isalpha() and _LABEL_START.search(text, max(0, start - 3), start) and _LABEL_END.match(text, end)):
        return False
    scripts = [script for script in ("latin", "cyrillic") if _compile_word_pattern(script).match(word)]
    codes = [code for code, language in load_languages().items() if language.script in scripts and code != ENGLISH]
    if not codes or lookup_word(word).is_listed_name or lookup_codes(codes[0], fold_word(word))[1][2:]:
        return False
    return any(is_common_word(word, code) for code in codes)


def is_common_word(word: str, language_code: str) -> bool:
    """Return whether `word` is an ordinary word of the language, and is rarely a name."""
    word_code, name_code = lookup_codes(language_code, fold_word(word))
    if word.upper() == word.lower():  # These scripts have no usage statistics.
        return word_code >= "4" and not name_code
    return word_code[1:] in ("w", "n") and name_code[:1] not in ("P", "p")


@cache
def _compile_word_pattern(script: str) -> re.Pattern[str]:
    letter = f"[{SCRIPT_LETTERS[script]}]"
    return re.compile(rf"{letter}{{1,30}}+(?:[-'’]{letter}{{1,30}}+){{0,2}}+(?![\w@])")


def _is_name_word(word: str, language_code: str, index: int, is_capitalised: bool) -> bool:
    word_code, name_code = lookup_codes(language_code, fold_word(word))
    is_listed = bool(name_code[2:]) or name_code[:1] == "P"
    if fold_text(word) in _get_links(language_code):
        return False
    if is_capitalised:
        return word[0].isupper() and (is_listed or get_peak_zipf(word) < FUNCTION_WORD_ZIPF)
    if word.upper() == word.lower():
        # A conjunction or a preposition can be attached to the next word.
        word_code = max(word_code, lookup_codes(language_code, fold_word(word)[1:])[0] if index else "")
        return is_listed or word_code < (_FREQUENT_ZIPF if index == 0 else "4")
    is_frequent = word_code >= _FREQUENT_ZIPF and word_code[1:] == "w"
    return not is_frequent and (lookup_word(word).is_popular_name or not is_common_word(word, language_code))


@cache
def _get_links(language_code: str) -> frozenset[str]:
    return frozenset(map(fold_text, load_languages()[language_code].links))


def _find_character_name_end(text: str, start: int, language_code: str) -> int:
    language = load_languages()[language_code]
    match = _compile_name_pattern(language.script, _list_endings(language)).match(text, start)
    is_name = match and (language.script == "hangul" or _is_surname(simplify_han(text[start]), language_code))
    return match.end() if match and is_name else start


def _list_endings(language: Language) -> tuple[str, ...]:
    return tuple(language.honorifics + [link for link in language.links if len(link) > 1])


@cache
def _compile_name_pattern(script: str, endings: tuple[str, ...]) -> re.Pattern[str]:
    letter = f"[{SCRIPT_LETTERS[script]}]"
    return re.compile(f"{letter}{{2,{_MAX_NAME_CHARACTERS}}}?(?={'|'.join(endings)}|(?!{letter}))")


def _is_surname(character: str, language_code: str) -> bool:
    return lookup_codes(language_code, character)[1][:1] > "0"
