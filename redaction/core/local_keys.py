"""Classify keys in languages other than English, using the labels of the language files."""

import re
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from tracesieve.redaction.core.languages import fold_text, load_languages

_WORD_BREAK = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?:[^\w\u0300-\u036f\u064b-\u065f\u0900-\u0963〒]|_)+"
)
_NUMBER_ABBREVIATION = re.compile("nr$")  # German and Dutch compounds, such as `Ausweisnr`.
_MAX_ABBREVIATION_LENGTH = 3
_MIN_COMPOUND_HEAD_LENGTH = 6
_MIN_HEAD_LENGTH = 2
_MAX_KEY_WORDS = 5
_MAX_INFLECTION_LENGTH = 3


class _KeyIndex(NamedTuple):
    categories: dict[str, str]
    """The category of each label, which is folded and has no separators or link words."""
    stem_categories: dict[str, str]
    """The same for the labels that can be inflected."""
    compound_heads: dict[str, list[str]]
    """The labels that can end a longer word, as in `Kundenpasswort` or `登录密码`, longest first, by their ending."""
    links: frozenset[str]


def convert_to_snake_case(key: str) -> str:
    return _WORD_BREAK.sub("_", key).strip("_").lower()


def classify_local_key(key: str) -> str:
    """Return the category of the snake-case `key`, or "" if it is no label of any language."""
    categories, stem_categories, compound_heads, links = _build_key_index()
    words = _split_words(key, links)[-_MAX_KEY_WORDS:]
    # The qualifier precedes the head in `kunden_telefon`, and follows it in `telefono_cliente`.
    for index in range(1, len(words)):
        head = categories.get("".join(words[:index]), "")
        if head and categories.get("".join(words[index:])) == "possible_person":
            return "PERSON" if head == "local_name" else head
        if head == "possible_person" and categories.get("".join(words[index:])) == "local_name":
            return "PERSON"
    for index in range(len(words)):
        if category := categories.get("".join(words[index:])):
            # A qualified name is as often a product's, and an abbreviation may be an English word, as in `market_cap`.
            is_unreliable = index and category in ("local_name", "possible_postcode", "possible_person")
            return "" if is_unreliable else category
    for length in range(1, _MAX_INFLECTION_LENGTH + 1):
        if category := stem_categories.get(words[-1][:-length], ""):
            return category
    joined_key = "".join(words)
    for head in compound_heads.get(joined_key[-_MIN_HEAD_LENGTH:], ()):
        if joined_key.endswith(head):
            return categories[head]
    return ""


def classify_key_stem(key: str) -> str:
    """Return the type that a part of a word of the snake-case `key` suggests, in any language, or ""."""
    automaton, entity_types = _build_stem_automaton()
    matches = automaton.find_matches_as_indexes(fold_text(key))
    return entity_types[matches[0][0]] if matches else ""


@cache
def _build_stem_automaton() -> tuple[AhoCorasick, list[str]]:
    entity_types = {
        fold_text(convert_to_snake_case(stem)): entity_type
        for language in load_languages().values()
        for entity_type, stems in language.key_stems.items()
        for stem in stems
    }
    return AhoCorasick(list(entity_types)), list(entity_types.values())


def has_local_label(key: str) -> bool:
    """Return False if `classify_local_key` would find no label in `key`. This test is much faster."""
    return bool(_build_first_word_automaton().find_matches_as_strings(fold_text(key))) or key[-1] in "姓名"


@cache
def _build_first_word_automaton() -> AhoCorasick:
    labels = (label for language in load_languages().values() for group in language.labels.values() for label in group)
    return AhoCorasick([fold_text(convert_to_snake_case(label)).partition("_")[0] for label in labels])


def _split_words(key: str, links: frozenset[str]) -> list[str]:
    first_word, *other_words = fold_text(_NUMBER_ABBREVIATION.sub("nummer", key)).split("_")
    return [first_word, *(word for word in other_words if word not in links and not word.isdigit())]


@cache
def _build_key_index() -> _KeyIndex:
    languages = [language for code, language in load_languages().items() if code != "en"]
    links = frozenset(fold_text(word) for language in languages for word in language.particles + language.key_links)
    categories, stem_categories, compound_heads = {}, {}, []
    for language in languages:
        for category, labels in language.labels.items():
            for label in labels:
                key = "".join(_split_words(convert_to_snake_case(label), links))
                is_abbreviation = key.isascii() and len(key) <= _MAX_ABBREVIATION_LENGTH
                categories[key] = "POSSIBLE_ID" if is_abbreviation and category == "ID_NUMBER" else category
                if label.endswith("*"):
                    stem_categories[key] = category
                is_long = len(key) >= _MIN_COMPOUND_HEAD_LENGTH or not language.has_word_boundaries
                if is_long and (category.isupper() or language.script == "han") and category != "local_name":
                    compound_heads.append(key)
    heads_by_ending: dict[str, list[str]] = {}
    for head in sorted(compound_heads, key=len, reverse=True):
        heads_by_ending.setdefault(head[-_MIN_HEAD_LENGTH:], []).append(head)
    return _KeyIndex(categories, stem_categories, heads_by_ending, links)
