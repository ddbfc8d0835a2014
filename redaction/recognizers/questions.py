"""Detect a request for a personal value, and find the value in the reply."""

import re
from collections.abc import Callable
from functools import cache

from tracesieve.redaction.core import field_categories as categories
from tracesieve.redaction.core.languages import (
    build_alternation,
    build_prefilter_alternation,
    fold_text,
    load_languages,
)
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.names.name_extent import is_local_name
from tracesieve.redaction.recognizers.base import follows_business_id_label
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.phrase_index import (
    BUSINESS,
    GAP_WORD,
    MIN_COMPOUND_HEAD_LENGTH,
    count_gap_words,
    find_phrases,
    get_entity_type,
    is_english_homograph,
    list_link_words,
)
from tracesieve.redaction.recognizers.phrase_values import (
    VALUE_FORMS,
    is_strong_secret,
)
from tracesieve.redaction.recognizers.prefilters import compile_prefilter

MAX_ANSWER_LENGTH = 120
_MAX_QUESTION_LENGTH = 200
_REQUEST_WORDS = [fold_text(word) for language in load_languages().values() for word in language.requests]
_REQUEST = re.compile(rf"[?？؟]|:\s*$|{build_alternation(_REQUEST_WORDS)}")


def detect_question(text: str) -> str:
    """Return the category of the value that the end of `text` asks for, or "" if it asks for none or for several."""
    question = fold_text(text[-_MAX_QUESTION_LENGTH:])
    if not (_compile_question_prefilter()(question.encode(errors="replace")) and _REQUEST.search(question)):
        return ""
    found = {match.phrase.category for match in find_phrases(question) if not is_english_homograph(question, match)}
    if "CARD_DIGITS" in found:
        return "CARD_DIGITS"
    found &= {*VALUE_FORMS, "PERSON"}
    return found.pop() if len(found) == 1 else ""


def find_answer(text: str, category: str) -> list[EntityMatch]:
    """Return the value in `text`, which is the reply to a request for `category`, if the reply has little else."""
    if len(text) > MAX_ANSWER_LENGTH:
        return []
    folded_text = fold_text(text)
    if category == "PERSON":
        words = [word for word in GAP_WORD.finditer(text) if fold_text(word[0]) not in list_link_words()]
        name = text[words[0].start() : words[-1].end()] if words else ""
        is_name = 0 < len(words) <= 3 and name.istitle() and (len(words) > 1 or is_local_name(name))
        if is_name and detect_value_type(categories.POSSIBLE_PERSON, name) == "PERSON":
            return [EntityMatch(words[0].start(), words[-1].end(), "PERSON", "the question before it")]
        return []
    form = VALUE_FORMS[category]
    for match in form.pattern.finditer(folded_text):
        value = text[match.start() : match.end()]
        is_plausible = category != "SECRET" or is_strong_secret(value) or value.isdigit()
        is_first = count_gap_words(folded_text[: match.start()], "") <= 3 and not follows_business_id_label(match)
        if is_plausible and is_first and form.is_valid(value) and not _has_business_label(folded_text[: match.start()]):
            return [EntityMatch(*match.span(), get_entity_type(category), "the question before it")]
    return []


@cache
def _compile_question_prefilter() -> Callable[[bytes], bool]:
    """Match folded text that may have the label of a value that `find_answer` can find."""
    labels = [
        fold_text(label)
        for language in load_languages().values()
        for category in (*VALUE_FORMS, "PERSON")
        for label in language.labels.get(category, ())
    ]
    words = {label for label in labels if re.fullmatch(f"[a-z]{{1,{MIN_COMPOUND_HEAD_LENGTH - 1}}}", label)}
    others = build_prefilter_alternation(label.rstrip("*") for label in labels if label not in words)
    return compile_prefilter(rf"(?:^|[^a-z])(?:{build_prefilter_alternation(words)})(?:[^a-z]|$)|{others}")


def _has_business_label(folded_text: str) -> bool:
    return any(match.phrase.category == BUSINESS for match in find_phrases(folded_text))
