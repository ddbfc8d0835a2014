"""Recognize a Chinese name that the tagger misses, by its characters and a preceding word such as `colleague`."""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.languages import SCRIPT_LETTERS, build_alternation, load_languages
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.names.routing import route_sentences
from tracesieve.redaction.names.tagger import tag_sentence
from tracesieve.redaction.names.tagger_features import lookup_codes, simplify_han
from tracesieve.redaction.recognizers.base import Recognizer, restrict_to_prose

_CHINESE = "zh"
_CUES = build_alternation(load_languages()[_CHINESE].cues["PERSON"])
_CANDIDATE = re.compile(f"(?:{_CUES})(?=([{SCRIPT_LETTERS['han']}]{{2,4}}))")
_MIN_SURNAME_RATING, _MIN_GIVEN_NAME_RATING = "4", "3"
_MIN_WORD_ZIPF, _MIN_FUNCTION_WORD_ZIPF = "3", "6"
_CONTEXT_LENGTH = 100


def _find_cued_names(text: str) -> Iterator[EntityMatch]:
    for match in _CANDIDATE.finditer(text):
        start = match.start(1)
        if (length := _get_name_length(simplify_han(match[1]))) and _is_untagged_chinese(text, start):
            yield EntityMatch(start, start + length, "PERSON", "a surname and a given name after a word such as for")


def _get_name_length(characters: str) -> int:
    """Return the length of the name that starts `characters`, or 0 if they start with an ordinary word."""
    word_code, ratings = lookup_codes(_CHINESE, characters[0])
    if ratings[:1] < _MIN_SURNAME_RATING or word_code[-1:] >= _MIN_FUNCTION_WORD_ZIPF:
        return 0
    length = 1
    while length < min(3, len(characters)) and _is_given_name_character(characters[length]):
        length += 1
    # The last two test whether the name's last character starts the next word.
    words = (characters[:2], characters[:3], characters, characters[length - 1 : length + 1])
    return length if length > 1 and not any(map(_is_ordinary_word, words)) else 0


def _is_given_name_character(character: str) -> bool:
    word_code, ratings = lookup_codes(_CHINESE, character)
    return ratings[1:2] >= _MIN_GIVEN_NAME_RATING and word_code[-1:] < _MIN_FUNCTION_WORD_ZIPF


def _is_ordinary_word(word: str) -> bool:
    word_code = lookup_codes(_CHINESE, word)[0].rstrip("f") if len(word) > 1 else ""
    return word_code[-1:] >= _MIN_WORD_ZIPF or not (word_code.startswith("nr") or len(word_code) < 2)


def _is_untagged_chinese(text: str, offset: int) -> bool:
    """The tagger runs later, and knows better where a name ends."""
    context_start = max(0, offset - _CONTEXT_LENGTH)
    context, offset = text[context_start : offset + _CONTEXT_LENGTH], offset - context_start
    return any(
        language == _CHINESE
        and start <= offset < end
        and not any(first <= offset - start < last for first, last in tag_sentence(language, context[start:end]))
        for start, end, _, language in route_sentences(context, [(0, len(context))])
    )


RECOGNIZER = restrict_to_prose(Recognizer(_CUES, _find_cued_names))
