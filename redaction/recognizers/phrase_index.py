"""Find the labels, cues and link words of the language files in folded text.

Every language's phrases apply to every text, because a few words are often too short to identify their language.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.languages import (
    SCRIPT_LETTERS,
    Language,
    build_alternation,
    build_prefilter_alternation,
    fold_text,
    load_languages,
)
from tracesieve.redaction.names.lexicon import lookup_word
from tracesieve.redaction.names.prefilter import is_plain_english
from tracesieve.redaction.names.routing import ENGLISH
from tracesieve.redaction.recognizers.phrase_values import (
    DISTINCTIVE_VALUES,
)

INTRODUCTION, TITLE, BUSINESS = "introduction", "title", "business"
CUE_PREFIX = "cue:"
MAX_VALUE_DISTANCE = 70
MIN_COMPOUND_HEAD_LENGTH = 8
_CHARACTERS_PER_WORD = 3
_LETTER = re.compile(f"[{''.join(SCRIPT_LETTERS.values())}_]")
_INFLECTION = re.compile(f"{_LETTER.pattern}{{0,3}}")
GAP_WORD = re.compile(rf"[\u3041-\u9fff]{{1,{_CHARACTERS_PER_WORD}}}|{_LETTER.pattern}+")


class Phrase(NamedTuple):
    category: str
    language: str
    is_inflected: bool


class PhraseMatch(NamedTuple):
    start: int
    end: int
    phrase: Phrase


def find_phrases(folded_text: str) -> Iterator[PhraseMatch]:
    """Yield the phrases in order. One text can be a phrase of several languages or categories."""
    automaton, phrases = _build_automaton()
    matches = automaton.find_matches_as_indexes(folded_text, overlapping=True)
    offset = 0
    # The longest phrase wins, unless it is inside a word, as the Portuguese `data nasc` is in `data nascita`.
    for start, _, end, index in sorted([(start, -end, end, index) for index, start, end in matches]):
        for phrase in phrases[index] if start >= offset else ():
            if phrase.is_inflected and (inflection := _INFLECTION.match(folded_text, end)):
                end = inflection.end()
            is_compound_head = end - start >= MIN_COMPOUND_HEAD_LENGTH and phrase.language != ENGLISH
            is_inside_word = (start and not is_compound_head and _LETTER.match(folded_text, start - 1)) or (
                _LETTER.match(folded_text, end) and folded_text[end - 1] != "."
            )
            if not (is_inside_word and load_languages()[phrase.language].has_word_boundaries):
                offset = end
                yield PhraseMatch(start, end, phrase)


def is_english_homograph(folded_text: str, match: PhraseMatch) -> bool:
    """Return whether the label is also an English word, as the German `Handy` is, in a text that is English."""
    if match.phrase.language == ENGLISH or not lookup_word(folded_text[match.start : match.end]).frequency:
        return False
    return is_plain_english(folded_text[max(0, match.start - MAX_VALUE_DISTANCE) : match.end + MAX_VALUE_DISTANCE])


@cache
def compile_links(language_code: str) -> re.Pattern[str]:
    """Match the link words of one language, or of all if `language_code` is empty."""
    languages = [language for code, language in load_languages().items() if language_code in ("", code)]
    links = [(fold_text(link), language.has_word_boundaries) for language in languages for link in language.links]
    words = build_alternation(link for link, is_word in links if is_word) or "(?!)"
    particles = build_alternation(link for link, is_word in links if not is_word) or "(?!)"
    return re.compile(f"(?<!{_LETTER.pattern})(?:{words})(?!{_LETTER.pattern})|{particles}")


@cache
def list_link_words() -> frozenset[str]:
    links = (link for language in load_languages().values() for link in language.links)
    return frozenset(word for link in links for word in GAP_WORD.findall(fold_text(link)))


def count_gap_words(gap: str, language_code: str) -> int:
    """Count the words of the folded `gap` other than the links of `language_code`, or of all if it is empty."""
    return len(GAP_WORD.findall(compile_links(language_code).sub(" ", gap)))


def get_entity_type(category: str) -> str:
    return "ZIP_CODE" if category == categories.POSSIBLE_POSTCODE else category


def list_cues(language: Language) -> dict[str, list[str]]:
    """Return the cues by their category. `national_formats` handles those of addresses."""
    return {CUE_PREFIX + name: cues for name, cues in language.cues.items() if name in DISTINCTIVE_VALUES}


def build_phrase_prefilter() -> str:
    """Return an RE2 alternation of the Latin-script phrases, for text that is plain ASCII."""
    phrases = [
        fold_text(text)
        for code, language in load_languages().items()
        for texts in (
            *language.labels.values(),
            *list_cues(language).values(),
            language.introductions,
            language.titles,
        )
        for text in texts
        if language.script == "latin" and code != ENGLISH
    ]
    short_phrases = build_prefilter_alternation(text for text in phrases if len(text) < MIN_COMPOUND_HEAD_LENGTH)
    long_phrases = build_prefilter_alternation(text for text in phrases if len(text) >= MIN_COMPOUND_HEAD_LENGTH)
    return rf"(?:(?:\b|_)(?:{short_phrases})|{long_phrases})"


@cache
def _build_automaton() -> tuple[AhoCorasick, list[list[Phrase]]]:
    phrases: dict[str, list[Phrase]] = defaultdict(list)
    for code, language in load_languages().items():
        extra = {INTRODUCTION: language.introductions, TITLE: language.titles, BUSINESS: language.business_labels}
        for category, texts in (language.labels | extra | list_cues(language)).items():
            for text in texts:
                phrases[fold_text(text.rstrip("*"))].append(Phrase(category, code, text.endswith("*")))
    return AhoCorasick(list(phrases)), list(phrases.values())
