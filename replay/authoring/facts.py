"""Finds the values of tool results that an answer gave, or should have given."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

from tracesieve.common.json_values import iter_leaves, parse_json_container
from tracesieve.replay.matching.terms import extract_terms, separate_units
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers.phrases import Phrase, normalize_text
from tracesieve.scorers.word_lists import load_word_lists

Fact = list[str]
"""The alternative wordings of one value."""

MAX_LABEL_WORDS = 3
MAX_LABEL_CHARACTERS = 40
MAX_SCANNED_VALUES = 5000
MAX_CANDIDATE_VALUES = 8
MAX_NUMBER_DIGITS = 20
CONTEXT_CHARACTERS = 40
_WORD_LISTS = load_word_lists(__file__)
_TRIVIAL_VALUES = frozenset(_WORD_LISTS["trivial_values"])
_UNIT_DIVISORS = {re.compile(unit, re.IGNORECASE): divisors for unit, divisors in _WORD_LISTS["unit_divisors"].items()}
_VALUE = re.compile(
    rf"{PSEUDONYM_PATTERN.pattern}|https?://[^\s\"'<>)]*[\w/]|\d{{4}}-\d\d-\d\d|\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?"
    r"|[A-Za-z0-9]+(?:[-_.:][A-Za-z0-9]+)*"
)
_NUMBER_WITH_UNIT = re.compile(r"(\d+(?:\.\d+)?)[A-Za-z]{1,3}")
_LIST_MARKER = re.compile(r"(?m)^\W*\d{1,2}[.)] ")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?=$|T)")


class _ResultValue(NamedTuple):
    """A value in a tool result, with its key and the text around it."""

    text: str
    context: str


def find_stated_facts(calls: Iterable[ToolCall], answer: str, given_text: str, limit: int) -> list[Fact]:
    """Return the values that `answer` took from tool results, in the order of `calls`.

    Args:
        calls: Successful calls.
        answer: The agent's answers.
        given_text: The user's messages. An agent could repeat a value from them without calling a tool.
        limit: The maximum number of values.
    """
    answer = separate_units(_LIST_MARKER.sub("", answer))
    normalized_answer, normalized_given_text = normalize_text(answer), normalize_text(given_text)
    facts = map(_list_wordings, {value.text: value for value in _iter_result_values(calls)}.values())
    # A word such as "two" is accepted from an agent, but it is too common to show that the value was stated.
    stated_facts = (
        fact
        for fact in facts
        if _is_stated([wording for wording in fact if wording not in _WORD_LISTS["number_words"]], normalized_answer)
        and not _is_stated(fact, normalized_given_text)
    )
    return list(islice(stated_facts, limit))


def find_omitted_fact(calls: Iterable[ToolCall], answer: str, request: str, wrong_value: str = "") -> Fact:
    """Return the result values of which a correct answer probably has one, or an empty list if there are too many.

    Args:
        calls: Successful calls.
        answer: The faulty answer.
        request: The user's messages.
        wrong_value: The unsupported number or id in `answer`. Only values of the same shape are considered.
    """
    normalized_text = normalize_text(separate_units(f"{answer}\n{request}"))
    candidates = [
        value
        for value in _iter_result_values(calls)
        if (_get_shape(value.text) == _get_shape(wrong_value) if wrong_value else _has_number(value.text))
        and not _is_stated(_list_wordings(value), normalized_text)
    ]
    position = max(0, answer.find(wrong_value))
    nearby_text = answer[max(0, position - CONTEXT_CHARACTERS) : position + len(wrong_value) + CONTEXT_CHARACTERS]
    nearby_terms, request_terms = extract_terms(nearby_text) if wrong_value else set(), extract_terms(request)
    scores: dict[str, int] = {}
    for value in candidates:
        terms = {term for term in extract_terms(value.context) if not term.isdecimal()}
        scores[value.text] = max(scores.get(value.text, 0), 2 * len(terms & nearby_terms) + len(terms & request_terms))
    best_score = max(scores.values(), default=0)
    best_values = list({value.text: value for value in candidates if scores[value.text] == best_score}.values())
    if len(best_values) > MAX_CANDIDATE_VALUES:
        return []
    if wrong_value and len(scores) > 1 and all(text.isdecimal() and len(text) < MAX_NUMBER_DIGITS for text in scores):
        # The wrong number may have been a total, which a correct answer gives without its terms.
        best_values.append(_ResultValue(str(sum(map(int, scores))), ""))
    return [wording for value in best_values for wording in _list_wordings(value)]


def simplify_fact(fact: Fact) -> str | Fact:
    """Return `fact` as a fixture writes it: a single wording is not a list."""
    return fact[0] if len(fact) == 1 else fact


def _has_number(text: str) -> bool:
    """The digits of a pseudonym do not count, or a fixture would demand that the answer disclose personal data."""
    return bool(re.search(r"\d", PSEUDONYM_PATTERN.sub("", text)))


def _list_wordings(result_value: _ResultValue) -> Fact:
    """Return the ways in which an answer may write a value: `42.5` or `42.50`, in a larger unit, or a date in words."""
    value = result_value.text
    if value.isdecimal() and 2 < len(value) < MAX_NUMBER_DIGITS and (conversions := _convert_units(result_value)):
        return [value, *conversions]
    if _ISO_DATE.fullmatch(value):
        with suppress(ValueError):
            day = date.fromisoformat(value)
            suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
            wordings = [
                f"{day:%B} {day.day}",
                f"{day:%b} {day.day}",
                f"{day:%B} {day.day}{suffix}",
                f"{day.day} {day:%B}",
            ]
            return list(dict.fromkeys([value, *wordings, f"{day.month}月{day.day}日"]))
    if re.fullmatch(r"\d+\.[1-9]0?", value):
        return [value.removesuffix("0"), value] if value.endswith("0") else [value, f"{value}0"]
    if value.isdecimal() and len(value) <= 2 and int(value) < len(_WORD_LISTS["number_words"]):
        return [value, _WORD_LISTS["number_words"][int(value)]]
    return [value, value.replace("_", " ")] if re.fullmatch(r"[a-z]+(_[a-z]+)+", value) else [value]


def _convert_units(value: _ResultValue) -> list[str]:
    divisors = [
        divisor for unit, divisors in _UNIT_DIVISORS.items() if unit.search(value.context) for divisor in divisors
    ]
    quotients = [quotient for divisor in divisors if 1 <= (quotient := int(value.text) / int(divisor)) < 1000]
    return list(dict.fromkeys(f"{quotient:.{digits}f}" for quotient in quotients for digits in (1, 2)))


def _is_stated(wordings: Sequence[str], normalized_text: str) -> bool:
    # The substring test is much cheaper than compiling a phrase, and rejects most values.
    return any(
        normalize_text(wording) in normalized_text and Phrase.model_validate(wording).occurs_in("", normalized_text)
        for wording in wordings
    )


def _iter_result_values(calls: Iterable[ToolCall]) -> Iterator[_ResultValue]:
    for call in calls:
        arguments = set(map(str, iter_leaves(call.arguments)))
        values = _iter_json_values(parse_json_container(call.result or ""), "")
        for value in islice(values, MAX_SCANNED_VALUES):
            is_trivial = not any(map(str.isalnum, value.text)) or value.text.lower() in _TRIVIAL_VALUES
            # A name in a greeting is no outcome, and neither is an argument that the tool echoes.
            if not is_trivial and not value.text.startswith("<PERSON_") and value.text not in arguments:
                yield value


def _iter_json_values(value: Any, key: str) -> Iterator[_ResultValue]:
    """Yield the numbers, the short labels such as `shipped`, and the numbers and ids inside longer text."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _iter_json_values(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _iter_json_values(item, key)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        yield _ResultValue(str(abs(value)).removesuffix(".0"), key)
    elif isinstance(value, str):
        is_short = len(value) <= MAX_LABEL_CHARACTERS and len(value.split()) <= MAX_LABEL_WORDS
        if iso_date := is_short and _ISO_DATE.match(value):
            yield _ResultValue(iso_date[0], key)
        elif is_short and not re.search(r"\d", value):
            # A whole result such as "Transfer successful" is a message, not a value.
            if value.strip() and (key or " " not in value.strip()):
                yield _ResultValue(value.strip(), key)
        else:
            for match in _VALUE.finditer(value):
                if re.search(r"\d|://", match[0]):
                    context = value[max(0, match.start() - CONTEXT_CHARACTERS) : match.end() + CONTEXT_CHARACTERS]
                    quantity = _NUMBER_WITH_UNIT.fullmatch(match[0])
                    yield _ResultValue(quantity[1] if quantity else match[0], f"{key} {context}")


def _get_shape(value: str) -> str:
    """Classify a value as a number, a URL, a date or an id."""
    if re.fullmatch(r"\W?[\d,.]+%?", value):
        return "number"
    if "://" in value or _ISO_DATE.match(value):
        return "url" if "://" in value else "date"
    return "id" if re.search(r"\d", value) else "label"
