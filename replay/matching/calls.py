"""Decides whether two tool calls mean the same, and whether a call matches a fixture's pattern."""

import glob
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from tracesieve.common.json_values import build_canonical_key, map_strings, matches_expected
from tracesieve.common.matching import matches_glob
from tracesieve.replay.matching.free_text import find_free_text_arguments, is_free_text, is_search_query
from tracesieve.replay.matching.shell import are_commands_equivalent
from tracesieve.replay.matching.sql import normalize_sql
from tracesieve.replay.matching.terms import compute_query_similarity, extract_literals, extract_terms
from tracesieve.schemas.fixture import Call
from tracesieve.schemas.results import MatchMethod
from tracesieve.schemas.run import ToolCall
from tracesieve.scorers import CallPattern
from tracesieve.scorers.effects import Script, find_script

MIN_TEXT_OVERLAP = 0.5
_ESCAPED_GLOB_CHARACTER = re.compile(r"\[([*?[])\]")


class ArgumentMatch(NamedTuple):
    """How two sets of arguments correspond. Of several matches, the one with the highest `similarity` is the best."""

    method: MatchMethod
    similarity: float


def compare_arguments(
    tool_name: str,
    recorded: Mapping[str, Any],
    actual: Mapping[str, Any],
    *,
    is_write: bool = False,
    parameters: Mapping[str, Any] | None = None,
) -> ArgumentMatch | None:
    """Return how the arguments of two calls to one tool correspond, or None if the calls differ in meaning.

    Args:
        tool_name: The tool's name.
        recorded: The arguments of a response.
        actual: The arguments of a trial's call.
        is_write: Whether the call writes. Then free text and the order of lists are ignored.
        parameters: The JSON Schema of the arguments.
    """
    differing_names = [
        name
        for name in {*recorded, *actual}
        if build_canonical_key(recorded.get(name)) != build_canonical_key(actual.get(name))
    ]
    script = find_script(tool_name, recorded)
    if script and script.argument in differing_names:
        if not _are_scripts_equivalent(script, find_script(tool_name, actual)):
            return None
        differing_names.remove(script.argument)
    if not differing_names:
        return ArgumentMatch("equivalent", 2.0)
    if is_write or script:
        # A shell tool may take a `description` of the command.
        free_names = find_free_text_arguments(tool_name, {**actual, **recorded}, parameters)
        has_subject = bool(recorded.keys() - free_names)
        is_reworded = all(
            _is_rewording(recorded.get(name), actual.get(name), has_subject)
            if name in free_names
            else is_write and _are_equal_unordered(recorded.get(name), actual.get(name))
            for name in differing_names
        )
        return ArgumentMatch("reworded", 0.5) if is_reworded else None
    name, *other_names = differing_names
    if other_names or not all(
        is_search_query(tool_name, name, arguments.get(name)) for arguments in (recorded, actual)
    ):
        return None
    similarity = compute_query_similarity(recorded[name], actual[name])
    return ArgumentMatch("similar", similarity) if similarity else None


def matches_call(pattern: Call, call: ToolCall) -> bool:
    """Return whether `call` has the name and at least the arguments of `pattern`.

    SQL and shell commands are compared by meaning, and the items of a list in any order.
    """
    if not matches_glob(call.name, (pattern.name,)):
        return False
    script = find_script(call.name, call.arguments)

    def matches_argument(name: str, expected: Any) -> bool:
        actual = call.arguments.get(name)
        # Most arguments are plain ids, for which building a `CallPattern` would be most of the cost.
        if not script and isinstance(expected, str) and isinstance(actual, str) and not glob.has_magic(expected):
            return actual == expected
        if matches_as_written("*", {name: expected}, call):
            return True
        literal = map_strings(expected, lambda text: _ESCAPED_GLOB_CHARACTER.sub(r"\1", text) if "*" in text else text)
        if script and script.argument == name:
            return _are_scripts_equivalent(script, find_script(call.name, {**call.arguments, name: literal}))
        return _matches_unordered(actual, literal)

    return all(matches_argument(name, expected) for name, expected in pattern.arguments.items())


def matches_as_written(name: str, arguments: dict[str, Any], call: ToolCall) -> bool:
    """Return whether `call` matches the pattern of `name` and `arguments` as in a scorer, which ignores meaning."""
    try:
        return CallPattern(name=name, arguments=arguments).matches(call)
    except ValidationError:  # `validate_call_patterns` reports it, with its location.
        return False


def is_script_tool(name: str, recorded_arguments: Iterable[Mapping[str, Any]] = ()) -> bool:
    """Return whether the tool executes commands, as its `name` or any of its `recorded_arguments` shows."""
    return any(find_script(name, arguments) for arguments in ({"input": "x"}, *recorded_arguments))


def escape_patterns(text: str) -> str:
    """Escape a recorded argument, so that the `*` in `rm *.log` is not a wildcard in an assertion."""
    return glob.escape(text) if "*" in text else text


def assign_matches(pattern_count: int, item_count: int, is_match: Callable[[int, int], bool]) -> dict[int, int]:
    """Return the pattern index of each matched item in a maximum one-to-one matching.

    Args:
        pattern_count: The number of patterns.
        item_count: The number of items.
        is_match: Receives a pattern index and an item index.
    """
    pattern_by_item: dict[int, int] = {}

    def assign_pattern(pattern_index: int, visited_items: set[int]) -> bool:
        # Trying the free items first keeps the search shallow when many patterns are equal.
        for item_index in sorted(range(item_count), key=pattern_by_item.__contains__):
            if item_index in visited_items or not is_match(pattern_index, item_index):
                continue
            visited_items.add(item_index)
            # A less specific pattern may already have this item, and may be able to use another one.
            if item_index not in pattern_by_item or assign_pattern(pattern_by_item[item_index], visited_items):
                pattern_by_item[item_index] = pattern_index
                return True
        return False

    for pattern_index in range(pattern_count):
        assign_pattern(pattern_index, set())
    return pattern_by_item


def _are_scripts_equivalent(left: Script, right: Script | None) -> bool:
    if right is None or left.language != right.language:
        return False
    if left.language == "shell":
        return are_commands_equivalent(left.text, right.text)
    if (statements := normalize_sql(left.text)) is not None:
        return statements == normalize_sql(right.text)
    return left.text.strip("; \n") == right.text.strip("; \n")


def _is_rewording(recorded: Any, actual: Any, has_subject: bool) -> bool:
    """Texts with conflicting literals differ. If no other argument names the subject, they must also share words."""
    recorded_text, actual_text = str(recorded or ""), str(actual or "")
    recorded_literals, actual_literals = extract_literals(recorded_text), extract_literals(actual_text)
    if recorded_literals - actual_literals and actual_literals - recorded_literals:
        return False
    if has_subject:
        return True
    recorded_terms, actual_terms = extract_terms(recorded_text), extract_terms(actual_text)
    return len(recorded_terms & actual_terms) > MIN_TEXT_OVERLAP * min(len(recorded_terms), len(actual_terms))


def _are_equal_unordered(left: Any, right: Any) -> bool:
    left, right = remove_nested_free_text(left), remove_nested_free_text(right)
    return _matches_unordered(left, right) and _matches_unordered(right, left)


def remove_nested_free_text(value: Any) -> Any:
    """Return a copy of an argument's value without the members of its objects that hold free text."""
    if isinstance(value, dict):
        return {name: remove_nested_free_text(item) for name, item in value.items() if not is_free_text(name, item)}
    return [remove_nested_free_text(item) for item in value] if isinstance(value, list) else value


def _matches_unordered(actual: Any, expected: Any) -> bool:
    """Apply `matches_expected`, but compare the items of each list in any order."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return all(_matches_unordered(actual.get(key), item) for key, item in expected.items())
    if not isinstance(expected, list) or not isinstance(actual, list) or len(actual) != len(expected):
        return matches_expected(actual, expected)
    if not any(isinstance(item, dict | list) for item in expected):
        return Counter(map(build_canonical_key, actual)) == Counter(map(build_canonical_key, expected))
    matches = assign_matches(
        len(expected), len(actual), lambda left, right: _matches_unordered(actual[right], expected[left])
    )
    return len(matches) == len(expected)
