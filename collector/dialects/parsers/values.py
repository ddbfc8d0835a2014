"""Parses and converts attribute values of unknown type. Malformed input gives a fallback value, not an exception."""

import ast
import json
import math
import re
from dataclasses import dataclass
from typing import Any

import msgspec
from pydantic_core import from_json

from tracesieve.common.json_encoding import encode_json
from tracesieve.schemas.span import Attributes

MAX_NESTING_DEPTH = 12
MAX_LITERAL_LENGTH = 100_000
MAX_TOKEN_COUNT = 2**32 - 1
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
# What senders record in place of content when capture is off.
_PLACEHOLDERS = frozenset(("<elided>", "<REDACTED>", "[REDACTED]", "__REDACTED__"))
MAX_PLACEHOLDER_LENGTH = max(map(len, _PLACEHOLDERS))
_decode_json = msgspec.json.Decoder().decode


@dataclass(slots=True)
class FlattenedAttributes:
    """The attributes whose keys start with `prefix`, such as `prefix.0.role`. They are unflattened on demand."""

    attributes: Attributes
    prefix: str

    def subtract(self, previous: "FlattenedAttributes") -> "FlattenedAttributes | None":
        """Return the attributes that `previous` lacks, or None if this object is not a superset of `previous`."""
        previous_values = {key: value for key, value in previous.attributes.items() if key.startswith(self.prefix)}
        if not previous_values.items() <= self.attributes.items():
            return None
        new_keys = self.attributes.keys() - previous_values.keys()
        return FlattenedAttributes({key: self.attributes[key] for key in new_keys}, self.prefix)

    def unflatten(self) -> Any:
        """Return the attributes as nested dicts, with lists where the keys are numeric."""
        tree: dict[str, Any] = {}
        for key in sorted(key for key in self.attributes if key.startswith(self.prefix)):
            *path, leaf_key = key[len(self.prefix) :].split(".", MAX_NESTING_DEPTH)
            node = tree
            for segment in path:
                if not isinstance(node.get(segment), _Branch):
                    node[segment] = _Branch()
                node = node[segment]
            node[leaf_key] = self.attributes[key]
        return _convert_indexed_branches(tree)


class _Branch(dict[str, Any]):
    """A dict created by unflattening, as opposed to a dict that is the value of an attribute."""


def _convert_indexed_branches(node: dict[str, Any]) -> Any:
    children = {
        key: _convert_indexed_branches(value) if isinstance(value, _Branch) else value for key, value in node.items()
    }
    indexes = sorted((key for key in children if key.isdecimal()), key=lambda key: (len(key), key))
    return [children[key] for key in indexes] if indexes else children


def parse_json(value: Any) -> Any:
    """Parse a JSON object, array or string, or unflatten attributes. Return any other value unchanged."""
    if isinstance(value, str):
        if value.lstrip()[:1] not in ("{", "[", '"'):
            return value
        try:
            return _decode_json(value)
        except (ValueError, RecursionError):
            return _parse_nonstandard_json(value)
    return value.unflatten() if isinstance(value, FlattenedAttributes) else value


def _parse_nonstandard_json(text: str) -> Any:
    """Parse JSON with NaN or lone surrogates, which instrumentations emit through Python's `json` module."""
    try:
        return normalize_json_value(json.loads(text, strict=False))
    except (ValueError, RecursionError):
        return text


def normalize_json_value(value: Any) -> Any:
    """Convert `value` to standard JSON types. Non-finite floats become None and lone surrogates become U+FFFD.

    Raises:
        TypeError: If `value` is not JSON serializable.
    """
    text = _SURROGATE_PATTERN.sub("\ufffd", json.dumps(value, ensure_ascii=False))
    return _decode_json(encode_json(json.loads(text)))


def parse_json_or_literal(value: Any) -> Any:
    """Parse `value` like `parse_json`, and also accept the repr of a Python dict or list of dicts."""
    value = parse_json(value)
    if isinstance(value, str) and value.startswith(("{'", "[{'")) and len(value) <= MAX_LITERAL_LENGTH:
        try:
            return normalize_json_value(ast.literal_eval(value))
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError, OverflowError):
            return value
    return value


def parse_truncated_json(text: str) -> Any:
    """Parse the readable prefix of JSON that a length limit truncated. Return None if there is none."""
    try:
        return normalize_json_value(from_json(text, allow_partial="trailing-strings"))
    except (ValueError, TypeError, RecursionError):
        return None


def is_placeholder(value: Any) -> bool:
    """Return whether `value` is a sender's placeholder for content that it did not record."""
    return isinstance(value, str) and len(value) <= MAX_PLACEHOLDER_LENGTH and value in _PLACEHOLDERS


def to_text(value: Any) -> str:
    """Return a string unchanged, None as an empty string, and any other value as JSON."""
    if isinstance(value, str):
        return value
    try:
        return "" if value is None else json.dumps(parse_json(value), ensure_ascii=False)
    except (ValueError, RecursionError):
        return ""


def to_label(value: Any) -> str | None:
    """Convert `value` to a name or id, or to None. JSON quotes are removed, and a list gives its first string."""
    if isinstance(value, str):
        return (value if value[:1] != '"' else to_text(parse_json(value))) or None
    if isinstance(value, list) and value and isinstance(value[0], str):
        return value[0]
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else None


def to_number(value: Any) -> float | None:
    """Convert `value` to a finite float, or to None."""
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def to_token_count(value: Any) -> int | None:
    """Convert `value` to an integer from 0 to `MAX_TOKEN_COUNT`, or to None."""
    if type(value) is not int:
        if (value := to_number(value)) is None:
            return None
        value = int(value)
    return value if 0 <= value <= MAX_TOKEN_COUNT else None


def to_list(value: Any) -> list[Any]:
    """Return a list unchanged, None as an empty list, and any other value as a list of one item."""
    if isinstance(value, list):
        return value
    return [] if value is None else [value]


def get_nested(value: Any, *path: str) -> Any:
    """Return the value at `path` in nested dicts, or None if the path does not exist."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def get_first(mapping: dict[str, Any], *keys: str) -> Any:
    """Return the first value that is not None among `keys`, or None."""
    for key in keys:
        if (value := mapping.get(key)) is not None:
            return value
    return None
