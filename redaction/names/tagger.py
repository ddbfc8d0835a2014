"""Find the names in a sentence from the log-odds of its language's tagger."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial
from itertools import compress, count, repeat
from typing import NamedTuple

from tracesieve.redaction.core.cache import GenerationalCache
from tracesieve.redaction.core.languages import SCRIPT_LETTERS, TaggerSettings, load_languages
from tracesieve.redaction.core.word_lists import load_alternation
from tracesieve.redaction.names.tagger_features import (
    FUNCTION_WORD_CODE,
    INITIAL,
    UNCASED,
    Span,
    Token,
    find_unit_spans,
    fold_word,
    lookup_codes,
    split_tokens,
)
from tracesieve.redaction.names.tagger_network import load_tagger
from tracesieve.redaction.names.vocabulary import is_foreign_word

_NAME_JOINERS = " -'’·・‧."
_FIRST_SYLLABIC_LETTER = "\u3400"  # In Chinese and Korean, one character can be a whole surname.
_MIN_SINGLE_CHARACTER_LOG_ODDS = 2.0
_CAMEL_CASE = re.compile(r"[A-Z]{2}[a-z]{2}|[a-z][A-Z][a-z]|(?!Ma?c|D[aeiu]|L[ae]|Van|Fitz)[A-Za-z][a-z]++[A-Z]")
_NON_PERSON_SUFFIX = re.compile(load_alternation(__package__, "chinese_non_person_suffix_patterns"))
_MAX_JOINER_LENGTH = 2
_MIN_PROBABILITY = 0.001
_EXTENSION_MARGIN = 1.0  # A name extends over adjacent units whose log-odds are this far below the threshold.
_CASED_SCRIPTS = ("latin", "cyrillic")
_MAX_PARTICLE_LENGTH = 3
_MIN_EXTENDED_LOG_ODDS = -3.0
_CACHE_MEGABYTES, _CACHE_ENTRY_BYTES = 4, 400


class _Excerpt(NamedTuple):
    """The `tokens` of a sentence that the network reads, and each possible name's index in both token lists."""

    tokens: list[Token]
    index_pairs: list[tuple[int, int]]


def tag_sentence(language: str, sentence: str) -> tuple[Span, ...]:
    """Return the offsets of the names in `sentence`, which is written in `language`."""
    return tag_sentences(language, [sentence])[sentence]


def tag_sentences(language: str, sentences: Iterable[str]) -> dict[str, tuple[Span, ...]]:
    """Return the result of `tag_sentence` for each of `sentences`."""
    if (settings := load_languages()[language].tagger) is None:
        return dict.fromkeys(sentences, ())
    return _get_names_cache(language).get_all(sentences, partial(_tag_new_sentences, language, settings))


@cache
def _get_names_cache(language: str) -> GenerationalCache[str, tuple[Span, ...]]:
    """A text is analyzed again after each match, with most of its sentences unchanged."""
    return GenerationalCache(_CACHE_MEGABYTES, lambda _: _CACHE_ENTRY_BYTES)


def _tag_new_sentences(language: str, settings: TaggerSettings, sentences: list[str]) -> list[tuple[Span, ...]]:
    """Each step processes all `sentences`, while its tables are in the CPU cache."""
    token_lists = list(map(split_tokens, repeat(language), sentences))
    if load_languages()[language].script in _CASED_SCRIPTS:
        log_odds_lists = _predict_near_candidates(language, token_lists)
    else:
        log_odds_lists = load_tagger(language).predict_batch(token_lists)
    return list(map(partial(_extract_names, language, settings), sentences, log_odds_lists))


def _extract_names(language: str, settings: TaggerSettings, sentence: str, log_odds: list[float]) -> tuple[Span, ...]:
    if not log_odds or max(log_odds) <= compute_logit(settings.threshold):
        return ()
    spans = find_unit_spans(language, sentence)

    def select_names_above(threshold: float) -> tuple[Span, ...]:
        names = select_names(language, sentence, spans, log_odds, threshold)
        return tuple([name for name in names if not is_foreign_word(language, sentence, *name)])

    names = select_names_above(settings.threshold)
    return select_names_above(settings.further_threshold) if names and settings.further_threshold else names


def _predict_near_candidates(language: str, token_lists: list[list[Token]]) -> list[list[float]]:
    """Return the log-odds of each word of each sentence. The network reads only possible names and their context."""
    excerpts = list(map(_build_excerpt, repeat(language), token_lists))
    inputs = [excerpt.tokens for excerpt in excerpts]
    outputs = load_tagger(language).predict_batch(inputs) if any(inputs) else [[] for _ in inputs]
    return list(map(_restore_positions, repeat(language), token_lists, excerpts, outputs))


def _build_excerpt(language: str, tokens: list[Token]) -> _Excerpt:
    excerpt, end = _Excerpt([], []), 0
    for index in compress(count(), map(_may_be_name, tokens, repeat(language))):
        context_size = load_tagger(language).context_size
        excerpt.tokens.extend(tokens[max(end, index - context_size) : index + context_size + 1])
        end = min(len(tokens), index + context_size + 1)
        excerpt.index_pairs.append((index, index + len(excerpt.tokens) - end))
    return excerpt


def _restore_positions(
    language: str, tokens: list[Token], excerpt: _Excerpt, excerpt_log_odds: list[float]
) -> list[float]:
    """Return the log-odds of each of `tokens`. They are -inf unless it is a possible name or can extend one."""
    log_odds = [-math.inf] * len(tokens)
    for index, excerpt_index in excerpt.index_pairs:
        log_odds[index] = excerpt_log_odds[excerpt_index]
        if log_odds[index] > _MIN_EXTENDED_LOG_ODDS:
            for step in (-1, 1):
                if 0 <= index + step < len(tokens) and _may_extend_name(tokens[index + step], language):
                    log_odds[index + step] = excerpt_log_odds[excerpt_index + step]
    return log_odds


@lru_cache(maxsize=30_000)
def _may_be_name(token: Token, language: str) -> bool:
    """Return False for a symbol, and for an ordinary word whose letter case does not suggest a name."""
    word, position = token
    if not word[0].isalpha():
        return False
    if not word.islower() and INITIAL not in position:
        return True
    word_code, name_code = lookup_codes(language, fold_word(word))
    if word_code[1:] not in ("w", "n"):
        return True
    if not word.islower() or UNCASED in position:
        return bool(name_code[:1] in ("P", "p") or name_code[2:]) and word_code < FUNCTION_WORD_CODE
    return name_code[:1] == "P" and word_code < FUNCTION_WORD_CODE


def _may_extend_name(token: Token, language: str) -> bool:
    """Return False for an ordinary lower-case word, such as a title or a verb, in a sentence that capitalises names."""
    word, position = token
    is_particle = len(word) <= _MAX_PARTICLE_LENGTH or word in load_languages()[language].particles
    return is_particle or not word.islower() or UNCASED in position


def select_names(
    language: str, sentence: str, spans: list[Span], log_odds: list[float], threshold: float
) -> Iterator[Span]:
    """Join adjacent units into names, and skip any name that has only initials.

    Args:
        language: Only units in the script of this language are selected.
        sentence: The text that `spans` refer to.
        spans: The offsets of each unit.
        log_odds: The tagger's result for each unit.
        threshold: The probability that at least one unit of a name must exceed.
    """
    min_peak = compute_logit(threshold)
    is_letter, is_identifier = _compile_letter_pattern(language).match, _CAMEL_CASE.match
    names: list[tuple[int, int, float]] = []
    for (start, end), peak in zip(spans, log_odds, strict=True):
        if peak > min_peak - _EXTENSION_MARGIN and is_letter(sentence, start) and not is_identifier(sentence, start):
            if names and _is_joiner(sentence[names[-1][1] : start]):
                start, _, previous_peak = names.pop()
                peak = max(peak, previous_peak)
            names.append((start, end, peak))
    for start, end, peak in names:
        is_surname = sentence[start] >= _FIRST_SYLLABIC_LETTER and peak > _MIN_SINGLE_CHARACTER_LOG_ODDS
        is_word = is_surname or _compile_word_pattern(language).search(sentence, start, end)
        if peak > min_peak and is_word and not _NON_PERSON_SUFFIX.match(sentence, end):
            yield start, end


def compute_logit(probability: float) -> float:
    probability = min(max(probability, _MIN_PROBABILITY), 1 - _MIN_PROBABILITY)
    return math.log(probability / (1 - probability))


@cache
def _compile_letter_pattern(language: str) -> re.Pattern[str]:
    """Match a letter of the language's script, or a Roman numeral, which follows the name of a monarch."""
    return re.compile(rf"[{SCRIPT_LETTERS[load_languages()[language].script]}]|[IVX]{{1,5}}\b")


@cache
def _compile_word_pattern(language: str) -> re.Pattern[str]:
    return re.compile(f"[{SCRIPT_LETTERS[load_languages()[language].script]}]{{2}}")


def _is_joiner(gap: str) -> bool:
    return len(gap) <= _MAX_JOINER_LENGTH and not gap.strip(_NAME_JOINERS)
