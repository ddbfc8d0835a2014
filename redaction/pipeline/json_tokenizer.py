"""Split JSON, or the Python repr of the same data, into keys and values with their categories and offsets.

The tokenizer works on the text and builds no parse tree, so that everything except the replaced values is preserved
byte for byte, and a truncated document is processed up to its end.
"""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from json.decoder import scanstring  # type: ignore[attr-defined]
from operator import itemgetter

from tracesieve.redaction.core.field_categories import (
    ADDRESS,
    BARE_NAME,
    DROP,
    FREE_TEXT,
    KEEP,
    MAX_KEY_LENGTH,
    NAME_PART_KEYS,
    PERSON_RECORD_TYPES,
    POSSIBLE_PERSON,
    PRODUCT_NAME,
    TECHNICAL,
    KeyClassifier,
    classify_sibling_label,
    qualify_category,
)
from tracesieve.redaction.core.normalized_text import SINGLE_ESCAPE, decode_escape
from tracesieve.redaction.pipeline.json_tables import classify_cells, has_sensitive_header
from tracesieve.redaction.pipeline.scan_result import Segment
from tracesieve.redaction.recognizers.person_records import classify_unknown_key, is_unknown_key

_DOCUMENT_START = re.compile(r"""[\s\ufeff]*+(?:[\[{]|")""")
_STRING = re.compile(r"""("[^"\\]*+(?:\\.[^"\\]*+)*+(?:"|\\?\Z)|'[^'\\]*+(?:\\.[^'\\]*+)*+(?:'|\\?\Z))""", re.DOTALL)
_NUMBER = r"-?\d++(?:\.\d++)?(?:[eE][+-]?\d++)?"
_BETWEEN_STRINGS = re.compile(
    rf"(?:[\s\ufeff\[\]{{}}:]++|,|{_NUMBER}(?=[ \t\r]*+(?:[\n,\]}}]|\Z))|[tT]rue|[fF]alse|null|None|NaN|-?Infinity)*+"
)
_BRACKET_OR_NUMBER = re.compile(rf"[\[\]{{}}]|{_NUMBER}")
NESTED_ARRAY = re.compile(r"\[\s*+\[(?!\s*+\{)")
JSON_TOKEN = re.compile(rf"{_STRING.pattern}|{_BRACKET_OR_NUMBER.pattern}|[A-Za-z]++", re.DOTALL)
_SEPARATORS = {": ", ", ", ":", ","}
MIN_CARD_DIGITS = 13
_MAX_CACHED_GAP_LENGTH = 79
_MAX_TECHNICAL_KEY_LENGTH = 49

_PERSONAL_CATEGORIES = PERSON_RECORD_TYPES | {ADDRESS}
_PRODUCT_KEYS = {"sku", "brand", "product_id", "productId", "item_id", "itemId", "asin"}
_NAME_KEYS = {"name", *NAME_PART_KEYS}
_LABEL_KEYS = {"name", "key", "field", "label", "system", "security_question"}
_SELECTOR_KEYS = {"selector", "element", "locator", "placeholder", "field", "label", "target", "xpath"}
_VALUE_KEYS = {"value", "answer", "old", "new", "old_value", "new_value", "oldValue", "newValue"}
_TYPE_KEYS = {"type", "kind"}
_TYPED_VALUE_KEYS = {"value", "number"}
_NUMBER_KEYS = _VALUE_KEYS | _TYPED_VALUE_KEYS
_SIBLING_KEYS = _LABEL_KEYS | _SELECTOR_KEYS | _VALUE_KEYS | _TYPE_KEYS | _TYPED_VALUE_KEYS | {"text"}
# Other spellings of the members of a pair, as in `{"ParameterKey": "DBPassword", "ParameterValue": ...}`.
_CANONICAL_KEYS = {
    spelling: key
    for keys, prefixes in (
        (("name", "key", "value"), ("parameter", "attribute", "property", "field", "header", "tag")),
        (("type", "number"), ("doc", "document", "id", "identification", "identifier", "contact")),
    )
    for key in keys
    for prefix in prefixes
    for spelling in (key.title(), f"{prefix}_{key}", prefix + key.title(), prefix.title() + key.title())
} | dict.fromkeys(("securityQuestion", "secret_question", "secretQuestion"), "security_question")


@dataclass(slots=True)
class _OpenContainer:
    """An object or array whose closing bracket has not been reached."""

    category: str
    value_key: str = ""
    """The effective key of the `value` member, as in `{"name": "Authorization", "value": ...}`."""
    is_product: bool = False
    sibling_members: list[tuple[int, str]] = field(default_factory=list)
    """The segment index and key of each label and of each value that it may describe, in any order."""
    number_members: list[tuple[Segment, str]] = field(default_factory=list)
    """Each number that is a segment only if a label describes it, and its key."""
    name_members: list[tuple[int, str]] = field(default_factory=list)
    """The segment index and key of each value whose category depends on its sibling keys."""
    member_categories: list[str] = field(default_factory=list)
    unknown_member_indexes: list[int] = field(default_factory=list)
    """The segment index of each string under an unknown key."""


def tokenize_json(
    text: str, category: str, key_classifier: KeyClassifier, safe_keys: Container[str]
) -> list[Segment] | None:
    """Return the keys, strings and potentially personal numbers of a document, in order.

    Args:
        text: JSON or a Python repr, possibly truncated.
        category: The category of the field that holds `text`.
        key_classifier: Gives each value the category of its key.
        safe_keys: Keys that are known to contain no personal value. They are omitted from the result.

    Returns:
        The segments, or None if `text` is not such a document.
    """
    if not _DOCUMENT_START.match(text):
        return None
    # Odd-indexed parts are string literals. Even-indexed parts are the gaps between them.
    parts = _STRING.split(text)
    structure = ",".join(parts[::2])
    if not _BETWEEN_STRINGS.fullmatch(structure):
        return None
    is_table = NESTED_ARRAY.search(structure) and has_sensitive_header(parts[1::2], key_classifier)
    cell_categories = classify_cells(JSON_TOKEN.finditer(text), key_classifier) if is_table else {}

    # This loop runs once per string of every document, so it avoids function calls.
    segments: list[Segment] = []
    labelled_numbers: list[Segment] = []
    container = _OpenContainer(category)
    ancestors: list[_OpenContainer] = []
    key, offset, last_index = "", 0, len(parts) - 1
    for index in range(0, last_index + 1, 2):
        gap = parts[index]
        if gap not in _SEPARATORS:
            tokens = _tokenize_gap_cached(gap) if len(gap) <= _MAX_CACHED_GAP_LENGTH else _tokenize_gap(gap)
            for token, token_offset in tokens:
                if token in "[{":
                    ancestors.append(container)
                    container = _OpenContainer(category)
                elif token in "]}":
                    if container.sibling_members and (container.number_members or len(container.sibling_members) > 1):
                        labelled_numbers += _resolve_sibling_members(container, segments, key_classifier)
                    if container.name_members:
                        _resolve_name_members(container, segments)
                    if container.unknown_member_indexes:
                        _resolve_unknown_members(container, segments)
                    container = ancestors.pop() if ancestors else container
                    category = container.category
                else:  # A number. An upper-case category is an entity type.
                    start = offset + token_offset
                    if cell_categories and category not in (KEEP, DROP) and cell_categories.get(start, "").isupper():
                        segments.append(((cell_categories[start], token), start, start + len(token)))
                    elif (len(token) >= MIN_CARD_DIGITS and token.isdigit()) or category.isupper():
                        segments.append(((category, token), start, start + len(token)))
                    elif key in _NUMBER_KEYS and category == FREE_TEXT and container.member_categories:
                        container.number_members.append((((category, token), start, start + len(token)), key))
        if index == last_index:
            break

        literal, next_gap = parts[index + 1], parts[index + 2]
        offset += len(gap)
        value = literal[1:-1] if next_gap or has_closing_quote(literal) else literal[1:]
        end = offset + 1 + len(value)
        if "\\" in value:
            value = decode_string(value)
        is_key = next_gap == ": " or (next_gap != ", " and next_gap.lstrip()[:1] == ":")
        if is_key:
            key = _CANONICAL_KEYS.get(value, value)
            effective_key = container.value_key if key == "value" and container.value_key else value
            category = key_classifier.classify_key(effective_key, container.category)
            container.member_categories.append(category)
            if key in _PRODUCT_KEYS and category not in _PERSONAL_CATEGORIES:
                container.is_product = True
            if value not in safe_keys:
                is_label = category.isupper() and " " not in value
                segments.append(((TECHNICAL if is_label else _classify_key_text(value), value), offset + 1, end))
        else:
            if key in _NAME_KEYS:
                container.name_members.append((len(segments), key))
            if key in _SIBLING_KEYS and value:
                container.sibling_members.append((len(segments), key))
                if key in _LABEL_KEYS and (key in ("name", "key") or key_classifier.classify_key(value).isupper()):
                    container.value_key = value
            if category == FREE_TEXT and container.member_categories and is_unknown_key(key[:MAX_KEY_LENGTH]):
                container.unknown_member_indexes.append(len(segments))
            value_category = category
            if cell_categories and category not in (KEEP, DROP):
                value_category = cell_categories.get(offset, category)
            segments.append(((value_category, value), offset + 1, end))
        offset += len(literal)
    for unclosed_container in (container, *ancestors):
        labelled_numbers += _resolve_sibling_members(unclosed_container, segments, key_classifier)
        _resolve_name_members(unclosed_container, segments)
        _resolve_unknown_members(unclosed_container, segments)
    return sorted(segments + labelled_numbers, key=itemgetter(1)) if labelled_numbers else segments


def has_value_dependent_keys(keys: set[str]) -> bool:
    """Return whether, in a document with `keys`, the category of a value can depend on the content of a string."""
    keys = {_CANONICAL_KEYS.get(key, key) for key in keys}
    label_keys = _LABEL_KEYS | _SELECTOR_KEYS if keys & _VALUE_KEYS else _SELECTOR_KEYS if "text" in keys else set()
    return not keys.isdisjoint(label_keys | NAME_PART_KEYS) or bool(keys & _TYPE_KEYS and keys & _TYPED_VALUE_KEYS)


def is_technical_key(key: str) -> bool:
    """Return whether `key` has the form of a field name, and so can be skipped once it has been scanned."""
    return len(key) <= _MAX_TECHNICAL_KEY_LENGTH and _classify_key_text(key) == TECHNICAL


def _classify_key_text(key: str) -> str:
    """Return the category for scanning the key itself: `order_id` is technical, whereas `Alice` is data."""
    return TECHNICAL if key.islower() and key.isascii() and " " not in key else FREE_TEXT


def _tokenize_gap(gap: str) -> list[tuple[str, int]]:
    """Return the brackets and numbers between two string literals, with their offsets."""
    return [(match[0], match.start()) for match in _BRACKET_OR_NUMBER.finditer(gap)]


_tokenize_gap_cached = lru_cache(maxsize=20_000)(_tokenize_gap)


def has_closing_quote(literal: str) -> bool:
    backslash_count = len(literal) - 1 - len(literal[:-1].rstrip("\\"))
    return literal[-1] == literal[0] and backslash_count % 2 == 0


def decode_string(source: str) -> str:
    """Decode the content of a JSON or Python string literal."""
    try:
        value, end = scanstring(f'{source}"', 0, False)  # The fast path for JSON.
        if end > len(source):
            return str(value)
    except ValueError:  # A Python-only escape, or a truncated one.
        pass
    return SINGLE_ESCAPE.sub(lambda match: decode_escape(match[0]), source)


def _resolve_sibling_members(
    container: _OpenContainer, segments: list[Segment], key_classifier: KeyClassifier
) -> list[Segment]:
    """Give a value the category of its label, as in `{"text": "...", "selector": "#password"}`.

    Returns:
        The numbers that have a label. They are not added to `segments`, whose indexes must not change.
    """
    indexes = {key: index for index, key in container.sibling_members}
    segment_count = len(segments)
    for segment, key in container.number_members:
        indexes[key] = len(segments)
        segments.append(segment)
    label_keys, value_keys = indexes.keys() & (_LABEL_KEYS | _SELECTOR_KEYS), indexes.keys() & _VALUE_KEYS
    if not value_keys:  # A `text` beside a `name` is more often a message than a form's input.
        label_keys, value_keys = label_keys & _SELECTOR_KEYS, indexes.keys() & {"text"}
    for key in sorted(label_keys) if value_keys else ():
        label = "security_answer" if key == "security_question" else segments[indexes[key]][0][1]
        _set_missing_categories(
            segments, map(indexes.__getitem__, value_keys), classify_sibling_label(label, key_classifier)
        )
    if typed_indexes := [indexes[key] for key in indexes.keys() & _TYPED_VALUE_KEYS]:
        for key in sorted(indexes.keys() & _TYPE_KEYS):
            category = classify_sibling_label(segments[indexes[key]][0][1], key_classifier)
            # A type is weak evidence, as in `{"type": "login", "value": "failed"}`.
            _set_missing_categories(segments, typed_indexes, qualify_category(category))
    numbers = segments[segment_count:]
    del segments[segment_count:]
    return [number for number in numbers if number[0][0]]


def _resolve_name_members(container: _OpenContainer, segments: list[Segment]) -> None:
    """Update the categories of the container's name values in `segments`, now that all sibling keys are known."""
    members = container.name_members
    is_full_name = len(members) > 1 and {"given", "family"} <= {key for index, key in members if segments[index][0][1]}
    is_personal = is_full_name or not _PERSONAL_CATEGORIES.isdisjoint(container.member_categories)
    while members:
        index, key = members.pop()
        (category, value), start, end = segments[index]
        if is_personal and category == BARE_NAME:
            segments[index] = ((POSSIBLE_PERSON, value), start, end)
        elif is_personal and key in NAME_PART_KEYS and category == FREE_TEXT and value.isalpha():
            segments[index] = (("PERSON", value), start, end)
        elif container.is_product and category == BARE_NAME:
            segments[index] = ((PRODUCT_NAME, value), start, end)


def _resolve_unknown_members(container: _OpenContainer, segments: list[Segment]) -> None:
    """In a person's record, let each value under an unknown key be one of the types that the record lacks."""
    if new_category := classify_unknown_key(container.member_categories):
        _set_missing_categories(segments, container.unknown_member_indexes, new_category)


def _set_missing_categories(segments: list[Segment], indexes: Iterable[int], new_category: str) -> None:
    for index in indexes:
        (category, value), start, end = segments[index]
        segments[index] = ((category or new_category, value), start, end)
