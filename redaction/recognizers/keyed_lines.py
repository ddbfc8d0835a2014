"""Recognize `key: value` lines by the same rules as JSON keys, which know more spellings than sentences' labels."""

import re
from collections.abc import Iterator

from tracesieve.redaction.core.field_categories import POSSIBLE_POSTCODE, QUALIFIED_PREFIX, KeyClassifier
from tracesieve.redaction.core.matches import EntityMatch
from tracesieve.redaction.recognizers.base import Recognizer
from tracesieve.redaction.recognizers.field_values import detect_value_type
from tracesieve.redaction.recognizers.person_records import classify_columns

_LINE = re.compile(r"^[ \t*-]{0,8}+([^\n:]{2,40}+):(?:\*\*)? ([^\n]{0,200}(?<![ \r]))[ \r]*+$", re.MULTILINE)
_RECORD = re.compile(rf"(?:{_LINE.pattern}\n?){{1,40}}+", re.MULTILINE)
_NUMBER = re.compile(r"[+(\d][^:]{3,30}")
_CATEGORY_PREFIXES = ("DATE_OF_BIRTH", POSSIBLE_POSTCODE, QUALIFIED_PREFIX)  # `labels` handles the others.


def build_keyed_line_recognizer(key_classifier: KeyClassifier) -> Recognizer:
    """Build a recognizer for lines whose key `key_classifier` classifies as sensitive. Adjacent lines are a record."""

    def find_entities(text: str) -> Iterator[EntityMatch]:
        for record in _RECORD.finditer(text):
            lines = list(_LINE.finditer(text, *record.span()))
            categories = classify_columns([line[1] for line in lines], key_classifier)
            for line, category in zip(lines, categories, strict=True):
                prefixes = _CATEGORY_PREFIXES if _NUMBER.fullmatch(line[2]) else QUALIFIED_PREFIX
                if category.startswith(prefixes) and (entity_type := detect_value_type(category, line[2])):
                    yield EntityMatch(*line.span(2), entity_type, "its label")

    return Recognizer(
        r"(?m):(?:\*\*)? (?:[+(]?\d[\d ()./-]{3}[\d ./-]*\d|\S+@\S+)[ \r]*$|"
        r": \d\d?\.? (?:de )?[^\s\d]+ (?:de )?\d{4}|: \d{4}[年년]",
        find_entities,
        trigger=r"[:*] [+(]?\d|@",
    )
