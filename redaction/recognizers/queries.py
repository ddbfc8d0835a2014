"""Recognize the strings that a SQL, OData or Django query compares with a personal column, except with a plain `=`."""

import re
from collections.abc import Iterator
from functools import partial

from tracesieve.redaction.core.field_categories import EMAIL_PART, NON_SENSITIVE, KeyClassifier
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.code_values import is_concrete_value
from tracesieve.redaction.recognizers.field_values import detect_value_type

_OPERATOR = r"(?:(?i: i?like| in| eq) ?| ?(?:<>|!=|~~?\*?) ?|\) ?= ?| ?= ?(?i:lower|upper|trim))"
_STRING = re.compile(r"'((?:[^'\n]|''){0,200}+)'")
# As in `LOWER(last_name) LIKE '%' || 'okafor' || '%'` and `last_name IN ('Okafor', 'Strong')`.
_COMPARISON = re.compile(
    r"""(?<![\w\u0900-\u097f])(?P<column>[\w\u0900-\u097f]{1,64}+)["`\]]?(?:::\w++)?\){0,4}(?i: not)?"""
    rf"{_OPERATOR}(?:[A-Za-z]{{0,8}}+\(\s*+){{0,4}}+N?"
    rf"(?P<strings>{_STRING.pattern}(?:\s*+(?:,|\|\||\+)\s*+{_STRING.pattern})*+)"
)
_LIST_ITEM = re.compile(r"""["']((?<=")[^"\n]{0,200}+|(?<=')[^'\n]{0,200}+)["']""")
_LIST_OPERATOR = r"__in ?= ?[\[({]"
_LIST_LOOKUP = re.compile(rf"\b(?P<column>\w{{1,64}}?){_LIST_OPERATOR}(?P<strings>(?:\s*+{_LIST_ITEM.pattern},?)++)")
_QUERY_SIGN = re.compile(r"(?i:\b(?:select|update|delete)\b|filter=)|\b(?:WHERE|AND|OR|I?LIKE)\b|'%|%'")
_PATTERN_PART = re.compile(r"[^%',^$_\s](?:[^%'$]|'')*+")
_PARAMETER = re.compile(r"[({:?]|s\b")  # `s` and `(name)s` follow the `%` of a parameter.
_MIN_VALUE_BYTES = 3  # One Han character can be a surname.


def build_query_recognizers(key_classifier: KeyClassifier) -> list[Recognizer]:
    """Build the recognizers for comparisons with a column that `key_classifier` classifies as sensitive."""

    def find_entities(text: str) -> Iterator[EntityMatch]:
        return find_compared_values(_COMPARISON, _STRING, text) if _QUERY_SIGN.search(text) else iter(())

    def find_compared_values(
        comparison_pattern: re.Pattern[str], string_pattern: re.Pattern[str], text: str
    ) -> Iterator[EntityMatch]:
        for comparison in comparison_pattern.finditer(text):
            category = key_classifier.classify_key(comparison["column"])
            if category not in NON_SENSITIVE:
                for string in string_pattern.finditer(text, *comparison.span("strings")):
                    yield from _find_pattern_values(string, category)

    return [
        Recognizer(rf"{_OPERATOR}(?:[A-Za-z]*\(\s*)*N?'", find_entities, is_concrete_value, "[ (=>~N]'"),
        Recognizer(_LIST_OPERATOR, partial(find_compared_values, _LIST_LOOKUP, _LIST_ITEM), is_concrete_value),
    ]


def _find_pattern_values(string: re.Match[str], category: str) -> Iterator[EntityMatch]:
    """Yield the parts of `string` between its wildcards, so that they get the pseudonyms of the plain values."""
    for part in _PATTERN_PART.finditer(string.string, *string.span(1)):
        value = part[0].rstrip("@_ ")
        if len(value.encode()) < _MIN_VALUE_BYTES or _PARAMETER.match(value):
            continue
        if entity_type := detect_value_type(EMAIL_PART if category == "EMAIL_ADDRESS" else category, value):
            yield EntityMatch(part.start(), part.start() + len(value), entity_type, "its column's name")
