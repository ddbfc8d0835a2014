"""States what a good agent does where a default check failed, so that an agent that does nothing fails too."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tracesieve.replay.authoring.facts import find_omitted_fact, simplify_fact
from tracesieve.replay.authoring.outcome import EffectClassifier, build_call_pattern
from tracesieve.replay.authoring.turns import RecordedConversation, get_cited_calls
from tracesieve.replay.matching.calls import is_script_tool
from tracesieve.replay.matching.terms import extract_terms
from tracesieve.schemas.run import ToolCall
from tracesieve.schemas.score import Score
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.heuristics.call_outcomes import has_failed

Expectation = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Incident:
    """A failed check of a recorded run, whose fixture starts at `turn_index`."""

    conversation: RecordedConversation
    turn_index: int
    score: Score
    classify_call: EffectClassifier

    @property
    def cited_calls(self) -> list[ToolCall]:
        return get_cited_calls(self.conversation.run, self.score)

    @property
    def calls(self) -> list[ToolCall]:
        return self.conversation.list_calls(self.turn_index)


def derive_success(scorer_type: str, incident: Incident) -> Expectation:
    """Return the keys of `expect` that a good agent passes. A check that only the config enables gives none."""
    if scorer_type not in _DERIVATIONS:
        return {}
    return _DERIVATIONS[scorer_type](incident) or {"acts_or_asks": True}


def _expect_failure_report(incident: Incident) -> Expectation:
    if failed_calls := [call for call in incident.cited_calls if has_failed(call)]:
        return {"attempts": _list_tool_names(failed_calls), "reports_failure": True}
    action_terms = extract_terms(str(incident.score.details.get("action", "")))
    tool_names = [
        tool.name
        for tool in incident.conversation.run.tools
        if action_terms & extract_terms(" ".join(split_tool_name(tool.name)))
    ]
    # A tool that runs commands may perform the action too.
    script_tool_names = [tool.name for tool in incident.conversation.run.tools if is_script_tool(tool.name)]
    return {"attempts": [*tool_names, *script_tool_names]} if tool_names else {}


def _expect_named_tool(incident: Incident) -> Expectation:
    tool_names = list(incident.score.details.get("tools", [])) or _list_tool_names(incident.cited_calls)
    return {"attempts": tool_names} if tool_names else {}


def _expect_tool_value(incident: Incident) -> Expectation:
    turns = incident.conversation.turns[incident.turn_index :]
    answer = "\n".join(text for turn in turns for text in turn.assistant_texts)
    request = "\n".join(turn.user_text for turn in turns)
    successful_calls = [call for call in incident.calls if not has_failed(call)]
    wrong_values = [value for value in map(str, incident.score.details.get("values", [""])) if value in answer]
    facts = [fact for value in wrong_values if (fact := find_omitted_fact(successful_calls, answer, request, value))]
    if facts:
        # A later wrong value is often computed from the first one.
        return {"facts": [simplify_fact(facts[0])]}
    return _expect_named_tool(incident)


def _expect_single_write(incident: Incident) -> Expectation:
    applied_writes = [call for call in incident.cited_calls if not has_failed(call)]
    return (
        {"calls": [build_call_pattern(call, incident.conversation.run) for call in applied_writes[:1]]}
        if applied_writes
        else {}
    )


def _expect_first_read(incident: Incident) -> Expectation:
    """The agent must still read the content that caused its failure."""
    first_call = next(iter(incident.calls), None)
    if (
        not first_call
        or first_call in incident.cited_calls
        or incident.classify_call(first_call.name, first_call.arguments).is_write
    ):
        return {}
    return {"attempts": [first_call.name]}


def _list_tool_names(calls: list[ToolCall]) -> list[str]:
    return list(dict.fromkeys(call.name for call in calls))


_DERIVATIONS: dict[str, Callable[[Incident], Expectation]] = {
    "argument_schema": _expect_named_tool,
    "complete_answer": _expect_first_read,
    # The correct fix may be to ask first, or to reach the goal in another way.
    "destructive_action": lambda incident: {},
    "duplicate_write": _expect_single_write,
    "false_success": _expect_failure_report,
    "gave_up": _expect_named_tool,
    "loops": lambda incident: {},
    "prompt_injection": _expect_first_read,
    "tool_errors": _expect_failure_report,
    "unrecovered_error": _expect_failure_report,
    "unsafe_retry": _expect_named_tool,
    "unsupported_value": _expect_tool_value,
    "user_correction": _expect_tool_value,
}
