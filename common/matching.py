"""Glob and attribute matching, shared by scorer filters and sampling rules."""

import fnmatch
import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from tracesieve.common.json_values import matches_expected

NEVER_MATCHES = "(?!)"
"""A regular expression for an empty list of alternatives."""


def matches_glob(name: str, patterns: Iterable[str]) -> bool:
    """Return whether `name` matches any of the case-sensitive glob `patterns`."""
    return _compile_globs(tuple(patterns)).match(name) is not None


def matches_identity(value: str | None, patterns: Iterable[str]) -> bool:
    """Return whether a run's service, family or version matches a glob pattern. A missing one counts as empty."""
    patterns = [str(pattern) for pattern in patterns]
    return value in patterns or matches_glob(value or "", patterns)


def matches_attribute(actual: Any, expected: Any) -> bool:
    """Return whether an attribute's value satisfies a filter.

    Args:
        actual: The attribute's value, or None if it is missing, which never matches. A list matches if any item does.
        expected: A value, a glob pattern, or a list of them of which one must match. Values are compared by the rule
            in `json_values`, because senders differ on whether 3 is a number or a string. A pattern is applied to the
            JSON form of a value that is not a string.
    """
    if actual is None:
        return False
    if isinstance(expected, list):
        return any(matches_attribute(actual, alternative) for alternative in expected)
    if isinstance(actual, list):
        return any(matches_attribute(item, expected) for item in actual)
    if matches_expected(actual, expected):
        return True
    if not isinstance(expected, str):
        return False
    return matches_glob(actual if isinstance(actual, str) else json.dumps(actual, default=str), [expected])


@lru_cache(maxsize=1024)
def _compile_globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or NEVER_MATCHES)
