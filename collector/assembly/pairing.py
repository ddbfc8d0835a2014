"""Decides which of several parallel calls a result or a tool span belongs to, when ids are missing or equal."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from tracesieve.collector.dialects.parsers.values import MAX_NESTING_DEPTH, parse_json_or_literal, to_text
from tracesieve.schemas.run import ToolCall

MAX_CANDIDATE_CALLS = 64
MAX_COMPARED_VALUES = 16
MAX_SEARCHED_LENGTH = 2000
# A shorter argument value, such as a small number, can appear in any result by chance.
MIN_QUOTED_VALUE_LENGTH = 3


def select_call(calls: list[ToolCall], execution: ToolCall) -> int | None:
    """Return the index of the call that `execution` belongs to, or None if the evidence does not identify one.

    Args:
        calls: The candidates, most likely first. Of identical calls, the first is selected.
        execution: What a tool span or a result message records. Its name and its arguments may be empty.
    """
    executed_values = _collect_values(execution.arguments)
    result = (execution.result or execution.error_message)[:MAX_SEARCHED_LENGTH].lower()
    parsed_result = parse_json_or_literal(execution.result)
    scores = []
    for call in calls:
        values = _collect_values(call.arguments)
        has_same_result = bool(call.result) and parse_json_or_literal(call.result) == parsed_result
        scores.append(
            (
                call.name == execution.name,
                len(values & executed_values),
                len({value for _, value in values} & {value for _, value in executed_values}),
                has_same_result and not call.paired_by_order,
                sum(_is_quoted(value, result) for _, value in values),
            )
        )
    best_score = max(scores)
    first, *others = [index for index, score in enumerate(scores) if score == best_score]
    return first if all(is_same_request(calls[index], calls[first]) for index in others) else None


def is_same_request(call: ToolCall, other_call: ToolCall) -> bool:
    return call.name == other_call.name and call.arguments == other_call.arguments


def _collect_values(arguments: dict[str, Any]) -> set[tuple[str, str]]:
    """Return pairs of name and lower-case text, which survive wrapping in an envelope and conversion of types."""
    return set(islice(_iter_values("", arguments, 0), MAX_COMPARED_VALUES))


def _iter_values(name: str, value: Any, depth: int) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict | list):
        yield name, to_text(value)[:MAX_SEARCHED_LENGTH].lower().removesuffix(".0")
    elif depth < MAX_NESTING_DEPTH:
        for key, item in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _iter_values(key, item, depth + 1)


def _is_quoted(value: str, text: str) -> bool:
    if len(value) < MIN_QUOTED_VALUE_LENGTH or value not in text:
        return False
    return re.search(rf"(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", text) is not None
