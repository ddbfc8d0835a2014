"""Classify a member of an object, or a column of a table, by the keys beside it."""

import re
from collections.abc import Collection
from functools import lru_cache

from tracesieve.redaction.core.business_labels import has_business_id_label
from tracesieve.redaction.core.field_categories import (
    ADDRESS,
    BARE_NAME,
    FREE_TEXT,
    LOCAL_NAME,
    PERSON_RECORD_TYPES,
    POSSIBLE_ID,
    POSSIBLE_PERSON,
    POSSIBLE_POSTCODE,
    QUALIFIED_PREFIX,
    THING,
    KeyClassifier,
)
from tracesieve.redaction.core.local_keys import convert_to_snake_case
from tracesieve.redaction.names.lexicon import FAMILIAR, lookup_word

_ADDRESS_CATEGORIES = {"LOCATION", ADDRESS}
_POSTCODE_CATEGORIES = {"ZIP_CODE", POSSIBLE_POSTCODE}
_PERSONAL_CATEGORIES = {*PERSON_RECORD_TYPES, *_ADDRESS_CATEGORIES, LOCAL_NAME, "PERSON", "ZIP_CODE", "SECRET"}
_MIN_PERSONAL_CATEGORY_COUNT = 3
_MAX_HEADER_WORDS = 4
# The types that the value of an unknown key can have, each with the categories that show that another key has it.
_CATEGORIES_BY_TYPE = {
    "DATE_OF_BIRTH": {"DATE_OF_BIRTH"},
    "PHONE_NUMBER": {"PHONE_NUMBER"},
    "ID_NUMBER": {"ID_NUMBER", "US_SSN", POSSIBLE_ID},
    "SECRET": {"SECRET"},
    "LOCATION": _ADDRESS_CATEGORIES,
}
_WORD = re.compile(r"[^\d_]+")


@lru_cache(maxsize=20_000)
def is_unknown_key(key: str) -> bool:
    """Return whether `key`, which is no personal label, is neither English nor a label such as `order number`."""
    snake_case_key = convert_to_snake_case(key)
    if all(word.isascii() and lookup_word(word).frequency >= FAMILIAR for word in _WORD.findall(snake_case_key)):
        return False
    label = snake_case_key.replace("_", " ")
    return not has_business_id_label(label, len(label))


def classify_unknown_key(record_categories: Collection[str]) -> str:
    """Return the category of an unknown key. In a person's record, it may be a type that no other key is."""
    categories = {category.removeprefix(QUALIFIED_PREFIX) for category in record_categories}
    if (
        PERSON_RECORD_TYPES.isdisjoint(categories)
        or len(_PERSONAL_CATEGORIES & categories) < _MIN_PERSONAL_CATEGORY_COUNT
    ):
        return FREE_TEXT
    missing_types = [name for name, present in _CATEGORIES_BY_TYPE.items() if present.isdisjoint(categories)]
    if _POSTCODE_CATEGORIES.isdisjoint(categories):
        # Five digits are as often an amount or an id, unless the street and the city have keys of their own.
        has_address_fields = THING in categories and not _ADDRESS_CATEGORIES.isdisjoint(categories)
        missing_types.append("ZIP_CODE" if has_address_fields else POSSIBLE_POSTCODE)
    return QUALIFIED_PREFIX + " ".join(missing_types) if missing_types else FREE_TEXT


def classify_columns(headers: list[str], key_classifier: KeyClassifier) -> list[str]:
    """Return the category of each table column, using its header as the key. Longer headers are text."""
    keys = [header if header.count(" ") < _MAX_HEADER_WORDS else "" for header in headers]
    categories = [key_classifier.classify_key(key) for key in keys]
    if unknown_category := classify_unknown_key(categories):
        categories = [
            unknown_category if category == FREE_TEXT and is_unknown_key(key) else category
            for key, category in zip(keys, categories, strict=True)
        ]
    if PERSON_RECORD_TYPES.isdisjoint(categories):
        return categories
    return [POSSIBLE_PERSON if category == BARE_NAME else category for category in categories]
