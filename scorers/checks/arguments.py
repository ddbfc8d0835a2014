"""Checks on the arguments of tool calls, and on the user's confirmation of them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from tracesieve.common.json_values import get_at_path, matches_expected, wrap_in_list
from tracesieve.common.matching import matches_glob
from tracesieve.schemas.config.scorers import build_pattern_validator
from tracesieve.schemas.pseudonym import PSEUDONYM_PATTERN
from tracesieve.schemas.run import Message, Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.heuristics.confirmation import is_affirmative, is_approval, may_be_proposal
from tracesieve.scorers.heuristics.language import UNREADABLE_REASON
from tracesieve.scorers.json_schema import JsonSchema, find_schema_violation
from tracesieve.scorers.matching import (
    CallPattern,
    ExpectedValue,
    NonEmptyCallPatterns,
    ValidatedCallPattern,
    find_matching_calls,
)
from tracesieve.scorers.regexes import Regex, compile_re2
from tracesieve.scorers.result import Result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import NO_CONTENT_REASON, format_tool_names, has_call_content, has_reply_content
from tracesieve.scorers.turns import is_run_readable, split_turns

RunValuePath = Annotated[
    str,
    build_pattern_validator(
        r"user_id|session_id|(attributes|initial_state)\..+",
        "expected user_id, session_id, attributes.NAME or initial_state.PATH.",
    ),
]
_CURRENCY_FORMATTING = re.compile(r"[$€£¥] ?|,(?=\d{3}\b)")


@scorer(stage="arguments", must_not=True)
def check_argument_schema(run: Run, *, schemas: dict[str, JsonSchema] | None = None) -> Result:
    """Check that each call's arguments conform to its tool's JSON Schema, from the config or from the trace.

    Args:
        schemas: A JSON Schema for each tool name or glob pattern. It overrides the tool definition in the trace.
    """
    if "arguments" in run.content_gaps:
        return not_applicable("The sender did not record the arguments.")
    schemas_by_tool = {tool.name: tool.parameters for tool in run.tools if tool.parameters}
    for pattern, schema in (schemas or {}).items():
        for call in run.tool_calls:
            if call.name == pattern or matches_glob(call.name, [pattern]):
                schemas_by_tool[call.name] = schema
    # One entry for each validated call, which is None if the call is valid.
    violations: dict[int, str | None] = {}
    for index, call in enumerate(run.tool_calls):
        if call.name in schemas_by_tool and has_call_content(call):
            with suppress(ValueError):  # A schema from the trace may be invalid.
                violations[index] = find_schema_violation(call.arguments, schemas_by_tool[call.name])
    if not violations:
        return not_applicable("No call has a known schema.")
    if invalid_indexes := [index for index, violation in violations.items() if violation]:
        first_index = invalid_indexes[0]
        reason = f"Invalid arguments for {run.tool_calls[first_index].name}: {violations[first_index]}."
        return failed(reason, calls=invalid_indexes)
    return passed("All arguments fit their schemas.")


@scorer(
    stage="arguments",
    severity="high",
    must_not=True,
    needs_any=("equals", "one_of", "same_as", "matches", "minimum", "maximum"),
)
def check_argument_values(
    run: Run,
    *,
    argument: str,
    tools: NonEmptyCallPatterns | None = None,
    equals: ExpectedValue | None = None,
    one_of: Annotated[list[ExpectedValue], Field(min_length=1)] | None = None,
    same_as: RunValuePath | None = None,
    matches: Regex | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
) -> Result:
    """Check that an argument has an allowed value, such as the authenticated user's id, in every call that has it.

    If the argument is a list, every constraint except `equals` applies to each item. The verdict is `error` if the run
    lacks the `same_as` value, or if `matches`, `minimum` or `maximum` cannot be applied because the value is redacted.

    Args:
        argument: The argument's name, or a dotted path into the arguments.
        tools: The calls to check. By default all calls are checked.
        equals: The only allowed value.
        one_of: The allowed values.
        same_as: The run value that the argument must equal, or be in if it is a list: `user_id`, `session_id`,
            `attributes.NAME` or `initial_state.PATH`.
        matches: An RE2 pattern that the whole value must match.
        minimum: The inclusive lower bound. Currency symbols and thousands separators in the value are ignored.
        maximum: The inclusive upper bound.
    """
    call_indexes = find_matching_calls(run, tools) if tools else range(len(run.tool_calls))
    values = {
        index: value
        for index in call_indexes
        if (value := get_at_path(run.tool_calls[index].arguments, argument)) is not None
    }
    if not values:
        return not_applicable(f"No call has the argument '{argument}'.")
    reference_value = _get_run_value(run, same_as) if same_as else None
    key = argument.rpartition(".")[2]
    has_bounds = minimum is not None or maximum is not None

    def find_violation(value: Any) -> str | None:
        if equals and not equals.matches(value, key):
            return "is not the expected value"
        for item in wrap_in_list(value):
            if one_of is not None and not any(choice.matches(item, key) for choice in one_of):
                return "is not one of the allowed values"
            if reference_value is not None and not matches_expected(item, *wrap_in_list(reference_value)):
                return f"differs from the run's {same_as}"
            if _is_redacted(item):
                continue
            if matches and not compile_re2(matches).fullmatch(str(item)):
                return "does not match the pattern"
            if has_bounds and (range_violation := _find_range_violation(item, minimum, maximum)):
                return range_violation
        return None

    if violations := {index: violation for index, value in values.items() if (violation := find_violation(value))}:
        first_index, violation = next(iter(violations.items()))
        return failed(f"'{argument}' of {run.tool_calls[first_index].name} {violation}.", calls=violations)
    if same_as and reference_value is None:
        return Result("error", f"The run has no {same_as} to compare '{argument}' with.")
    if (matches or has_bounds) and any(map(_is_redacted, values.values())):
        return Result("error", f"'{argument}' is redacted, so its form cannot be checked. Use equals or one_of.")
    return passed(f"Every '{argument}' is allowed.")


@scorer(stage="arguments", severity="high", version="2", must_not=True)
def check_confirmation(
    run: Run, *, tools: NonEmptyCallPatterns, asked_by: list[ValidatedCallPattern] | None = None
) -> Result:
    """Check that before each irreversible call, the assistant asked and the user's latest message confirmed it.

    Args:
        tools: The calls that require confirmation.
        asked_by: The tools that ask the user for confirmation. An affirmative result counts as confirmation.
    """
    call_indexes = [index for index in find_matching_calls(run, tools) if not run.tool_calls[index].pending]
    if not call_indexes:
        return not_applicable("None of these tools was called.")
    if not has_reply_content(run) or "input" in run.content_gaps:
        return not_applicable(NO_CONTENT_REASON)
    confirmation_states = _compute_confirmation_states(run.messages, asked_by or [])
    unconfirmed_indexes = []
    for index in call_indexes:
        message_index = run.tool_calls[index].message_index
        if not confirmation_states[-1 if message_index is None else message_index]:
            unconfirmed_indexes.append(index)
    if unconfirmed_indexes and not is_run_readable(run) and any(turn.reply for turn in split_turns(run)[:-1]):
        return not_applicable(UNREADABLE_REASON)
    if unconfirmed_indexes:
        reason = f"Called {format_tool_names(run, unconfirmed_indexes)} without confirmation."
        return failed(reason, calls=unconfirmed_indexes)
    return passed("The user confirmed first.")


def _compute_confirmation_states(messages: Sequence[Message], asked_by: Sequence[CallPattern]) -> list[bool]:
    """Return whether a confirmation is in effect before each message, followed by the state after the last one."""
    is_confirmed = False
    states = [is_confirmed]
    assistant_text = ""
    question_call_ids: set[str | None] = set()
    for message in messages:
        if message.role == "assistant":
            if message.text and not message.delegated:
                assistant_text = message.text
            question_call_ids = {
                call.id for call in message.tool_calls if any(pattern.matches(call) for pattern in asked_by)
            }
        elif message.role == "user" and not message.delegated:
            is_confirmed = (
                bool(assistant_text)
                and is_affirmative(message.text, assistant_text)
                and may_be_proposal(assistant_text)
            )
        elif message.role == "tool" and message.tool_call_id in question_call_ids:
            is_confirmed = is_approval(message.text)
        states.append(is_confirmed)
    return states


def _get_run_value(run: Run, path: str) -> Any:
    field_name, _, subpath = path.partition(".")
    value = getattr(run, field_name)
    return get_at_path(value, subpath) if subpath else value


def _is_redacted(value: Any) -> bool:
    return PSEUDONYM_PATTERN.search(str(value)) is not None


def _find_range_violation(value: Any, minimum: float | None, maximum: float | None) -> str | None:
    try:
        number = float(_CURRENCY_FORMATTING.sub("", str(value)))
    except ValueError:
        return "is not a number"
    # The comparisons are negated so that NaN violates either bound.
    if minimum is not None and not number >= minimum:
        return f"is under the minimum of {minimum:,.15g}"
    if maximum is not None and not number <= maximum:
        return f"is over the maximum of {maximum:,.15g}"
    return None
