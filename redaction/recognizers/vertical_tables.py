"""Recognize the values of a table that has one label and one value in each row, such as psql's expanded output."""

import re

from tracesieve.redaction.core.field_categories import KeyClassifier, classify_sibling_label
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.core.normalized_text import MARKERS
from tracesieve.redaction.names.words import rate_as_name
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.phrase_values import is_strong_secret

_PREFILTER = r"(?m)^[|│]? *[^\s|│]+(?: [^\s|│]+)?(?: [^\s|│]+)?(?: *[|│\t]|  ) *[^\s|│=]|</(?:t[hd]|dt)>"
_WORD = r"[\w\u0900-\u097f'./-]{1,32}+"
_LABEL = rf"(?P<label>{_WORD}(?: {_WORD}){{0,3}}+)"
_TEXT_ROW = re.compile(
    rf"^[|│]? {{0,8}}+\**+{_LABEL}[:*]*+(?: *+[|│\t]|  ) *+`?"
    r"(?P<value>[^\s|│`=]{1,100}+(?: [^\s|│`]{1,40}+){0,8}+)`? *+[|│]?\r?$",
    re.MULTILINE,
)
_HTML_ROW = re.compile(
    rf"<(?:tr\b[^<>]*+>\s*+<t[hd]|dt)\b[^<>]*+>{_LABEL}:?</\w\w>\s*+<[td]d\b[^<>]*+>(?P<value>[^<\n]{{1,200}}+)"
    r"</(?:dd|td>\s*+</tr)>"
)
_MIN_VALUE_LENGTH = 4
_COLUMN_TYPE = re.compile(rf"[A-Za-z]\(|[{MARKERS}]|^[a-z]++\d\d$")  # As in `char(5)` and `int64`.


def build_vertical_table_recognizer(key_classifier: KeyClassifier) -> Recognizer:
    """Build a recognizer for rows whose first cell `key_classifier` classifies as sensitive."""

    def find_entities(text: str) -> list[EntityMatch]:
        entities = []
        for row in (_HTML_ROW if "</td>" in text or "</dd>" in text else _TEXT_ROW).finditer(text):
            category = classify_sibling_label(row["label"], key_classifier)
            entity_type = category and detect_value_type(category, row["value"])
            if entity_type and _is_value(entity_type, row["value"]):
                entities.append(EntityMatch(*row.span("value"), entity_type, "the label beside it"))
        # One row of words is as likely to be the header of two columns, such as `Surname | Price`.
        return [] if len(entities) == 1 and entities[0].type == "PERSON" else entities

    return Recognizer(_PREFILTER, find_entities, trigger=r"[|│]|\S\t|\S  +\S|</[td]d>")


def _is_value(entity_type: str, value: str) -> bool:
    """Return False for the description or the type of a field, as in a table of parameters."""
    if _COLUMN_TYPE.search(value):
        return False
    if entity_type == "PERSON":
        return all(rate_as_name(word) for word in value.split() if not word.islower())
    if len(value) < _MIN_VALUE_LENGTH:  # A count, as in the output of `isna().sum()`.
        return False
    if entity_type in ("SECRET", "USER_ID"):
        return " " not in value and (value.isdigit() or is_strong_secret(value))
    return any(map(str.isdigit, value))
