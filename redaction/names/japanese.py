"""Find Japanese names. Sudachi's tags and katakana sequences give candidates; rules or a linear classifier decide."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.core.word_lists import load_word_set
from tracesieve.redaction.names.japanese_features import JapaneseCandidate, predict_person
from tracesieve.redaction.names.japanese_words import (
    HONORIFIC,
    JAPANESE,
    KANJI,
    ORGANISATION,
    TITLE,
    JapaneseToken,
    has_person_entry,
    tokenize_japanese,
)
from tracesieve.redaction.names.tagger_features import Span
from tracesieve.redaction.names.words import LETTER

_MAX_CANDIDATE_TOKENS = 16
_MAX_KANJI_NAME_LENGTH = 5
_DIGIT = re.compile("[0-9]")

# The length is bounded because Sudachi rejects long input.
_SENTENCE = re.compile(f"[^\n。{MARKERS}]{{1,1000}}")
_NAME_PART = re.compile(rf"(?:[^\W_]|[\u0300-\u036f\u064b-\u065f\u0900-\u0963])++(?:['’][{LETTER}]++)*+")
_FAMILIAR_SUFFIXES = load_word_set(__package__, "japanese_familiar_suffixes")
_NON_NAMES = load_word_set(__package__, "japanese_non_names")
_NOUN_SUFFIXES = "側的系式製内間後前中用等"
_NOUN_START = re.compile(f"[{KANJI}ァ-ヺ]")
_NAME_SEPARATORS = ("・", "=", "゠")
_KATAKANA_WORD = re.compile("[ァ-ヺー][ァ-ヺー・=゠]*|[A-Z]")
_KANA_NAME = re.compile("[ぁ-んァ-ヺー]{2,4}")
_INTRODUCTION = re.compile("(?:名前|氏名|名義|宛名|担当者?)(?:は|:|の)[ 、「]?$")
_ORDINAL = re.compile(r"\d\d?世(?![紀帯代])|・Jr")
_SELF_INTRODUCTION = re.compile("です|でございます|$")
_CACHE_MEGABYTES, _CACHE_ENTRY_BYTES = 8, 200

# A text is analyzed again after each match, with most of its sentences unchanged.
_names_cache = GenerationalCache[str, tuple[Span, ...]](_CACHE_MEGABYTES, lambda _: _CACHE_ENTRY_BYTES)


def split_name(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each word of the name `text[start:end]`, in any script.

    Japanese has no space between the surname and the given name, so the dictionary supplies that boundary.
    """
    for part in _NAME_PART.finditer(text, start, end):
        if 2 < len(part[0]) < 12 and JAPANESE.match(part[0]) and (surname_length := _get_surname_length(part[0])):
            yield part.start(), part.start() + surname_length
            yield part.start() + surname_length, part.end()
        else:
            yield part.span()


@lru_cache(maxsize=5000)
def _get_surname_length(name: str) -> int:
    """Return the length of the surname that starts `name`, or 0 if there is none or nothing follows it."""
    first_token, *remaining_tokens = tokenize_japanese(name, 0, len(name), split_mode="A")
    return first_token.end if remaining_tokens and first_token.is_person and first_token.is_surname else 0


def tag_passages(passages: list[str]) -> dict[str, tuple[Span, ...]]:
    """Return the offsets of the names in each of `passages`, in order."""
    sentences_by_passage = {passage: split_sentences(passage) for passage in passages}
    sentences = [sentence for pairs in sentences_by_passage.values() for _, sentence in pairs]
    names = _names_cache.get_all(sentences, _tag_sentences)
    return {
        passage: tuple([(offset + start, offset + end) for offset, sentence in pairs for start, end in names[sentence]])
        for passage, pairs in sentences_by_passage.items()
    }


def split_sentences(text: str) -> list[tuple[int, str]]:
    """Return the offset and the text of each sentence in `text` that may contain a Japanese name.

    Digits are unified, which increases the cache hit rate.
    """
    sentences = _SENTENCE.finditer(_DIGIT.sub("1", text))
    return [(sentence.start(), sentence[0]) for sentence in sentences if JAPANESE.search(sentence[0])]


def _tag_sentences(sentences: list[str]) -> list[tuple[Span, ...]]:
    """Each step processes all `sentences`, while its tables are in the CPU cache."""
    token_lists = [tokenize_japanese(sentence, 0, len(sentence)) for sentence in sentences]
    candidate_lists = list(map(list, map(find_candidates, sentences, token_lists)))
    return [
        tuple(
            [
                (start, end)
                for start, end, is_certain, candidate in candidates
                if is_certain or predict_person(sentence, tokens, *candidate)
            ]
        )
        for sentence, tokens, candidates in zip(sentences, token_lists, candidate_lists, strict=True)
    ]


def find_candidates(sentence: str, tokens: list[JapaneseToken]) -> Iterator[tuple[int, int, bool, JapaneseCandidate]]:
    """Find the name candidates among the `tokens` of `sentence`.

    Yields:
        The start offset, the end offset, whether a rule identifies the candidate as a name, and the candidate.
    """
    end_index = 0
    for index, token in enumerate(tokens):
        if index < end_index or not (script := _get_start_script(token.text, token.tags[0])):
            continue
        is_katakana = script == "katakana"
        if not (is_katakana or _may_be_name(token) or HONORIFIC.match(sentence, token.end)):
            continue
        next_tokens = tokens[index : index + _MAX_CANDIDATE_TOKENS]
        words = _take_katakana_name(next_tokens) if is_katakana else _take_native_name(sentence, next_tokens)
        end_index = index + len(words)
        if JAPANESE.search(name := sentence[token.start : words[-1].end]):
            if is_katakana and any(separator in name for separator in _NAME_SEPARATORS):
                script = "dotted"
            ordinal = _ORDINAL.match(sentence, words[-1].end)
            end = ordinal.end() if ordinal else words[-1].end
            is_certain = _is_certain_name(sentence, words, is_katakana)
            yield token.start, end, is_certain, JapaneseCandidate(index, end_index, script)


@lru_cache(maxsize=20_000)
def _get_start_script(word: str, part_of_speech: str) -> str:
    """Return the script of a candidate that starts with `word`, or "" if none can."""
    if _KATAKANA_WORD.fullmatch(word):
        return "katakana"
    return "native" if part_of_speech == "名詞" and JAPANESE.match(word) else ""


def _is_certain_name(text: str, words: list[JapaneseToken], is_katakana: bool) -> bool:
    """Match the ways in which conversations name people. They are rare in the classifier's Wikipedia training data."""
    first_word = words[0]
    start, end = first_word.start, words[-1].end
    if honorific := HONORIFIC.match(text, end):
        is_familiar = honorific[0] in _FAMILIAR_SUFFIXES and end - start > 1
        return (is_familiar or any(map(_may_be_name, words))) and text[start:end] not in _NON_NAMES
    starts_sentence = not text[start - 1 : start].isalnum()
    if starts_sentence and first_word.is_kanji and text.startswith("です", end) and has_person_entry(first_word.text):
        return True
    if _INTRODUCTION.search(text, max(0, start - 8), start):
        return any(map(_may_be_name, words))
    if not (first_word.is_person and all(word.is_person for word in words)):
        return False
    if is_katakana:
        return bool(_SELF_INTRODUCTION.match(text, end))
    if not first_word.is_surname or text[end - 1] == "寺":  # The suffix of a temple's name.
        return False
    is_complete = words[-1].is_given_name or (len(words) == 1 and len(first_word.text) > 1)
    is_in_compound = _NOUN_START.match(text, end) or (start and _NOUN_START.match(text, start - 1))
    return is_complete and not is_in_compound


def _may_be_name(token: JapaneseToken) -> bool:
    return token.is_proper_noun or has_person_entry(token.text)


def _take_katakana_name(tokens: list[JapaneseToken]) -> list[JapaneseToken]:
    """Return the leading katakana words and their separators, which is how foreign names are written."""
    token_count = 1
    while token_count < len(tokens):
        next_count = token_count + (2 if tokens[token_count].text in _NAME_SEPARATORS else 1)
        if next_count > len(tokens) or not _KATAKANA_WORD.fullmatch(tokens[next_count - 1].text):
            break
        token_count = next_count
    return tokens[:token_count]


def _take_native_name(text: str, tokens: list[JapaneseToken]) -> list[JapaneseToken]:
    """Return the leading tokens that may be a surname and an optional given name."""
    surname = tokens[0]
    token_count = 1
    for index, token in enumerate(tokens[1:5], 1):
        previous_token = tokens[token_count - 1]
        if not token.is_person and (HONORIFIC.match(text, token.start) or TITLE.match(text, token.start)):
            break
        if token.text == " " and index == 1:
            continue
        if token.is_person:
            is_name_part = True
        elif index > token_count:  # The token follows a space.
            is_name_part = token.is_noun and bool(HONORIFIC.match(text, token.end))
        elif token.is_kanji:
            is_short = token.end - surname.start <= _MAX_KANJI_NAME_LENGTH
            is_incomplete = (is_short and not previous_token.is_given_name) or len(previous_token.text) == 1
            is_name_part = (
                is_incomplete and not ORGANISATION.match(text, token.start) and _may_be_given_name(surname, token)
            )
        else:
            is_kana_noun = bool(_KANA_NAME.fullmatch(token.text)) and token.is_noun
            is_name_part = is_kana_noun and surname.is_surname and index == 1 and has_person_entry(token.text)
        if not is_name_part:
            break
        token_count = index + 1
    return tokens[:token_count]


def _may_be_given_name(surname: JapaneseToken, token: JapaneseToken) -> bool:
    if _may_be_name(token):
        return True
    is_single_kanji = len(token.text) == 1 and token.text not in _NOUN_SUFFIXES
    return is_single_kanji and (surname.is_proper_noun or len(surname.text) == 1)
