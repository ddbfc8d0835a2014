"""Traversal, conversion and comparison of JSON values.

Assertions and response lookup share one equality rule:

- Key order and null members of an object are ignored.
- A number or boolean equals its string form: `2`, `2.0` and `"2"` are equal, and so are `true` and `"true"`.
- A boolean never equals a number.
- Two strings are equal only if they are identical, so the versions `"1.1"` and `"1.10"` differ.
"""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic_core import from_json, to_jsonable_python

from tracesieve.common.text import replace_lone_surrogates

# Leading zeros are excluded, because a string such as "007" is an identifier.
_DECIMAL_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?")


def is_valid_json(text: str, *, is_strict: bool = True) -> bool:
    """Return whether `text` is one JSON value. Unless `is_strict`, its strings may contain control characters."""
    try:
        json.loads(text, strict=is_strict)
    except (ValueError, RecursionError):
        return False
    return True


def iter_leaves(value: Any) -> Iterator[Any]:
    """Yield every scalar inside a JSON value, in document order."""
    stack = [value]
    while stack:
        value = stack.pop()
        if isinstance(value, dict):
            stack.extend(reversed(value.values()))
        elif isinstance(value, list):
            stack.extend(reversed(value))
        else:
            yield value


def wrap_in_list(value: Any) -> list[Any]:
    """Return `value` if it is a list, and otherwise a list of it."""
    return value if isinstance(value, list) else [value]


def get_at_path(value: Any, path: str) -> Any:
    """Return the element of `value` at a dotted `path` such as `order.items.0.id`, or None if there is none.

    A top-level key that equals the whole `path` takes precedence, because attribute names contain dots.
    """
    if isinstance(value, dict) and path in value:
        return value[path]
    for segment in path.split("."):
        if isinstance(value, list) and segment.isdecimal() and int(segment) < len(value):
            value = value[int(segment)]
        else:
            value = value.get(segment) if isinstance(value, dict) else None
    return value


def map_strings(value: Any, transform: Callable[[str], str]) -> Any:
    """Return a copy of `value` with `transform` applied to every string, including object keys."""
    if isinstance(value, dict):
        return {map_strings(key, transform): map_strings(item, transform) for key, item in value.items()}
    if isinstance(value, list):
        return [map_strings(item, transform) for item in value]
    return transform(value) if isinstance(value, str) else value


def parse_json_text(text: str) -> Any:
    """Parse `text` as JSON, either bare or inside a Markdown code fence. Return None if it is neither."""
    fenced_text = text.partition("```")[2].rpartition("```")[0].removeprefix("json")
    for candidate in (text, fenced_text):
        with suppress(ValueError, RecursionError):
            return json.loads(candidate, strict=False)
    return None


def parse_json_container(text: str) -> Any:
    """Parse `text` if it is a JSON object or array. Otherwise return `text` unchanged."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return text


def to_json_value(value: Any) -> Any:
    """Return a copy of `value` that consists only of JSON types."""
    return to_jsonable_python(value, fallback=str, inf_nan_mode="strings", bytes_mode="base64")


def to_text(value: Any) -> str:
    """Return a string as it is and any other value as JSON, with lone surrogates replaced."""
    text = value if isinstance(value, str) else json.dumps(to_json_value(value), ensure_ascii=False)
    return replace_lone_surrogates(text)


def build_canonical_key(value: Any) -> Hashable:
    """Build a dictionary key that compares by the equality rule of this module.

    For a scalar, `str(key)` is the value as text, without the `.0` of an integral float.
    """
    if isinstance(value, dict):
        return frozenset((key, build_canonical_key(item)) for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return tuple(map(build_canonical_key, value))
    return _ScalarKey(value)


def matches_expected(actual: Any, *expected_forms: Any) -> bool:
    """Return whether `actual` equals an expected value, ignoring the object members that it does not specify.

    Args:
        actual: The value from a run.
        expected_forms: Alternative forms of the expected value, such as the raw and the redacted one. Each scalar in
            `actual` may match the corresponding scalar of any form.
    """
    mappings = [form for form in expected_forms if isinstance(form, Mapping)]
    if mappings and isinstance(actual, Mapping):
        # Redaction can change keys too, so use the keys of the first form that `actual` covers.
        keys = next((mapping for mapping in mappings if _has_members(actual, mapping)), mappings[0])
        return all(
            matches_expected(actual.get(key), *(mapping[key] for mapping in mappings if key in mapping)) for key in keys
        )
    if isinstance(actual, list):
        lists = [form for form in expected_forms if isinstance(form, list) and len(form) == len(actual)]
        return bool(lists) and all(matches_expected(*items) for items in zip(actual, *lists, strict=True))
    return any(_are_scalars_equal(actual, form) for form in expected_forms)


def _has_members(actual: Mapping[Any, Any], expected: Mapping[Any, Any]) -> bool:
    return all(key in actual for key, value in expected.items() if value is not None)


def _are_scalars_equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) != isinstance(right, str):
        text, scalar = (left, right) if isinstance(left, str) else (right, left)
        if isinstance(scalar, bool):
            return text.lower() == str(scalar).lower()
        if isinstance(scalar, int | float):
            return Decimal(text) == Decimal(str(scalar)) if _DECIMAL_NUMBER.fullmatch(text) else text == str(scalar)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


@dataclass(frozen=True, slots=True, eq=False)
class _ScalarKey:
    """A hashable scalar. No normal form can replace it: `1.1` equals both "1.1" and "1.10", which differ."""

    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ScalarKey) and _are_scalars_equal(self.value, other.value)

    def __hash__(self) -> int:
        text = str(self.value).lower()
        try:
            return hash(str(abs(float(text))))  # abs() because 0.0 == -0.0; str() because hash(nan) is not constant.
        except ValueError:
            return hash(text)

    def __str__(self) -> str:
        is_integral_float = isinstance(self.value, float) and self.value.is_integer()
        return str(int(self.value) if is_integral_float else self.value)
