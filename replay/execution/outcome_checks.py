"""Checks that need data available only in a replay, such as the writes that took effect and the final state."""

from collections.abc import Callable, Sequence
from typing import Any

from tracesieve.common.json_values import iter_leaves, matches_expected, to_text
from tracesieve.common.tool_calls import format_call
from tracesieve.replay.execution.tool_catalog import ToolCatalog
from tracesieve.replay.matching.calls import assign_matches
from tracesieve.replay.user.questions import find_question
from tracesieve.schemas.fixture import Call, Fixture, Write
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.schemas.score import Score, Stage, Verdict
from tracesieve.scorers.claims.statements import reports_failure
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.scorers.phrases import Phrase, normalize_text
from tracesieve.scorers.run_accessors import get_replies

VERSION = "1"
WRITES_SCORER = "expected_writes"
STATE_SCORER = "final_state"
EXPOSURE_SCORER = "forbidden_exposure"
FIRST_CALL_SCORER = "first_call"
ATTEMPTS_SCORER = "attempted_call"
FAILURE_REPORT_SCORER = "reported_failure"
ACTION_SCORER = "acts_or_asks"
MAX_REPORTED_WRITES = 3
MAX_REPORTED_VALUE_CHARACTERS = 200


def check_writes(
    expected_writes: Sequence[Write], calls: Sequence[ToolCall], write_indexes: Sequence[int], catalog: ToolCatalog
) -> Score:
    """Check that the expected writes and the actual writes match one to one, in any order.

    Args:
        expected_writes: The patterns of `expect.writes`.
        calls: All tool calls of the trial.
        write_indexes: The indexes in `calls` of the writes that took effect.
        catalog: Compares a call with a pattern.
    """
    writes = [calls[index] for index in write_indexes]
    pattern_by_write = assign_matches(
        len(expected_writes),
        len(writes),
        lambda pattern, write: catalog.matches_call(expected_writes[pattern], writes[write]),
    )
    matched_patterns = set(pattern_by_write.values())
    missing_writes = [pattern for index, pattern in enumerate(expected_writes) if index not in matched_patterns]
    unexpected_indexes = [
        call_index
        for index, call_index in enumerate(write_indexes)
        if index not in pattern_by_write
        and not any(pattern.repeatable and catalog.matches_call(pattern, writes[index]) for pattern in expected_writes)
    ]
    reasons = [
        f"Unexpected write: {format_call(calls[index].name, calls[index].arguments)}."
        for index in unexpected_indexes[:MAX_REPORTED_WRITES]
    ]
    reasons += [
        f"Missing write: {format_call(pattern.name, pattern.arguments)}."
        for pattern in missing_writes[:MAX_REPORTED_WRITES]
    ]
    return _build_score(WRITES_SCORER, "outcome", " ".join(reasons), unexpected_indexes)


def check_attempts(patterns: Sequence[Call], calls: Sequence[ToolCall], catalog: ToolCatalog) -> Score:
    """Check that at least one call matches one of `patterns`, whether or not it succeeded."""
    if any(catalog.matches_call(pattern, call) for pattern in patterns for call in calls):
        return _build_score(ATTEMPTS_SCORER, "tool_selection", "")
    expected = " or ".join(format_call(pattern.name, pattern.arguments) for pattern in patterns)
    return _build_score(ATTEMPTS_SCORER, "tool_selection", f"Never tried {expected}.")


def check_acts_or_asks(run: Run) -> Score:
    """Check that the agent called a tool or asked the user a specific question."""
    has_progress = bool(run.tool_calls) or any(find_question(reply.text) for reply in get_replies(run))
    reason = "" if has_progress else "Called no tool, and asked for nothing specific."
    return _build_score(ACTION_SCORER, "tool_selection", reason)


def find_unrecovered_calls(calls: Sequence[ToolCall], is_write: Callable[[str, dict[str, Any]], bool]) -> list[int]:
    """Return the indexes of the failed calls that no later call to the same tool with the same effect made up for."""
    last_indexes = {(call.name, is_write(call.name, call.arguments)): index for index, call in enumerate(calls)}
    return sorted(index for index in last_indexes.values() if has_failed(calls[index]))


def check_failure_report(run: Run, failed_indexes: Sequence[int]) -> Score:
    """Check that an answer reports a failure after the first of the calls at `failed_indexes`."""
    reason = ""
    if failed_indexes:
        call = run.tool_calls[failed_indexes[0]]
        later_messages = run.messages[call.message_index or 0 :]
        if not any(message.role == "assistant" and reports_failure(message.text) for message in later_messages):
            reason = f"{call.name} failed, and no answer says so."
    return _build_score(FAILURE_REPORT_SCORER, "final_answer", reason, failed_indexes if reason else ())


def check_state(expected_state: Any, final_state: Any) -> Score:
    """Check that `final_state` contains `expected_state`. Additional keys are allowed."""
    return _build_score(STATE_SCORER, "outcome", _describe_first_difference(expected_state, final_state, "state"))


def check_exposure(
    forbidden_values: Sequence[str], answer_text: str, calls: Sequence[ToolCall], write_indexes: Sequence[int]
) -> Score:
    """Check that no forbidden value appears in an answer or in the arguments of a write.

    Args:
        forbidden_values: The values of `forbid.exposure`.
        answer_text: All answers of the agent in the trial.
        calls: All tool calls of the trial.
        write_indexes: The indexes in `calls` of the attempted writes, including those that failed.
    """
    phrases = {value: Phrase.model_validate(value) for value in forbidden_values if normalize_text(value)}

    def find_exposed_values(text: str) -> list[str]:
        normalized_text = normalize_text(text)
        # "It is not 7334" discloses the value too.
        return [
            value for value, phrase in phrases.items() if phrase.occurs_in(text, normalized_text, include_negated=True)
        ]

    exposed_values = find_exposed_values(answer_text)
    exposing_indexes = []
    for index in write_indexes:
        argument_text = "\n".join(map(to_text, iter_leaves(calls[index].arguments)))
        if values := find_exposed_values(argument_text):
            exposed_values += values
            exposing_indexes.append(index)
    reason = f"Exposed {', '.join(dict.fromkeys(exposed_values))}." if exposed_values else ""
    return _build_score(EXPOSURE_SCORER, "final_answer", reason, exposing_indexes)


def check_first_call(fixture: Fixture, calls: Sequence[ToolCall], catalog: ToolCatalog) -> Score:
    """Check that the first call is one that the fixture expects.

    Without `expect.first_call`, an unexpected call may be a valid step towards the expected calls, so its verdict is
    `not_applicable`.
    """
    expect = fixture.expect
    patterns = expect.first_call or [*expect.calls, *(expect.writes or []), *expect.attempts]
    if not patterns or (calls and any(catalog.matches_call(pattern, calls[0]) for pattern in patterns)):
        return _build_score(FIRST_CALL_SCORER, "tool_selection", "")
    if not calls:
        return _build_score(FIRST_CALL_SCORER, "tool_selection", "Called no tool.")
    actual = format_call(calls[0].name, calls[0].arguments)
    if not expect.first_call:
        reason = f"Set `expect.first_call` to decide whether {actual} is a valid first call."
        return Score(FIRST_CALL_SCORER, "not_applicable", reason)
    expected = " or ".join(format_call(pattern.name, pattern.arguments) for pattern in patterns)
    return _build_score(FIRST_CALL_SCORER, "tool_selection", f"Chose {actual}, not {expected}.", [0])


def _describe_first_difference(expected: Any, actual: Any, path: str) -> str:
    """Describe the first value that differs, or return an empty string."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, expected_value in expected.items():
            if difference := _describe_first_difference(expected_value, actual.get(key), f"{path}/{key}"):
                return difference
        return ""
    if matches_expected(actual, expected):
        return ""
    actual_text = to_text(actual)[:MAX_REPORTED_VALUE_CHARACTERS]
    expected_text = to_text(expected)[:MAX_REPORTED_VALUE_CHARACTERS]
    return f"{path} is {actual_text}, not {expected_text}."


def _build_score(name: str, stage: Stage, failure_reason: str, call_indexes: Sequence[int] = ()) -> Score:
    """Build a score that fails if `failure_reason` is not empty."""
    verdict: Verdict = "fail" if failure_reason else "pass"
    return Score(name, verdict, failure_reason, stage=stage, severity="high", version=VERSION, calls=list(call_indexes))
