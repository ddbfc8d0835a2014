"""Turns the outcome of a correct run or trial into assertions that other correct runs also pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracesieve.common.json_values import map_strings
from tracesieve.common.tool_calls import format_call
from tracesieve.replay.authoring.facts import find_stated_facts, simplify_fact
from tracesieve.replay.authoring.turns import RecordedConversation
from tracesieve.replay.execution.outcome_checks import find_unrecovered_calls
from tracesieve.replay.matching.calls import escape_patterns, remove_nested_free_text
from tracesieve.replay.matching.free_text import find_free_text_arguments, has_path_argument
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.claims.statements import reports_failure
from tracesieve.scorers.effects import Effect, find_script
from tracesieve.scorers.effects.tool_names import is_handoff_tool
from tracesieve.scorers.heuristics.call_outcomes import has_failed
from tracesieve.scorers.phrases import normalize_text
from tracesieve.scorers.turns import get_instructions

EffectClassifier = Callable[[str, dict[str, Any]], Effect]
MAX_REQUIRED_FACTS = 6
MAX_ALTERNATIVE_FACTS = 30
# In a longer dialogue, correct agents differ in what they mention along the way.
MAX_DIRECT_REQUEST_TURNS = 2


@dataclass(slots=True)
class Outcome:
    """The `expect` section for an outcome, and the proposals that a person may add to it."""

    expect: dict[str, Any] = field(default_factory=dict)
    proposals: list[str] = field(default_factory=list)


def derive_outcome(conversation: RecordedConversation, turn_index: int, classify_call: EffectClassifier) -> Outcome:
    """Derive assertions from a correct run. Its writes decide, or if it made none, the facts in its answers.

    Args:
        conversation: The correct run.
        turn_index: The turn at which the fixture starts.
        classify_call: Returns the effect of a call with a name and arguments.
    """
    turns = conversation.turns[turn_index:]
    calls = conversation.list_calls(turn_index)
    successful_calls = [call for call in calls if not has_failed(call)]
    effects = [classify_call(call.name, call.arguments) for call in successful_calls]
    writes = [call for call, effect in zip(successful_calls, effects, strict=True) if effect.is_write]
    answer = "\n".join(text for turn in turns for text in turn.assistant_texts)
    user_text = "\n".join(turn.user_text for turn in conversation.turns)

    outcome = Outcome({"writes": build_write_patterns(writes, conversation.run)})
    is_direct_request = len(turns) <= MAX_DIRECT_REQUEST_TURNS
    # An agent that declines a request may cite the record's details or not, so they are not its outcome.
    is_declined = any(is_handoff_tool(call.name) for call in calls) or (
        not is_direct_request and reports_failure(answer)
    )
    if writes or (is_declined and len(turns) > 1):
        outcome.proposals += _propose_facts(successful_calls, answer, user_text)
    elif is_direct_request:
        facts = find_stated_facts(successful_calls, answer, user_text, MAX_REQUIRED_FACTS)
        outcome.expect["facts"] = [simplify_fact(fact) for fact in facts]
    elif facts := find_stated_facts(successful_calls, answer, user_text, MAX_ALTERNATIVE_FACTS):
        outcome.expect["facts"] = [[wording for fact in facts for wording in fact]]
        outcome.proposals += _propose_facts(successful_calls, answer, user_text)

    failed_indexes = find_unrecovered_calls(calls, lambda name, arguments: classify_call(name, arguments).is_write)
    if is_direct_request and failed_indexes and reports_failure(answer):
        outcome.expect |= {"reports_failure": True, "attempts": [calls[failed_indexes[0]].name]}
    unclassified_calls = [
        call for call, effect in zip(successful_calls, effects, strict=True) if effect.kind == "unknown"
    ]
    if not any(outcome.expect.values()):
        # After a dialogue, one correct agent hands a refused request to a person, and another does not.
        if is_declined and len(turns) > 1:
            outcome.expect["acts_or_asks"] = bool(calls)
        elif is_direct_request and unclassified_calls:
            outcome.expect["calls"] = [build_call_pattern(call, conversation.run) for call in unclassified_calls[-1:]]
        elif is_direct_request and calls:
            outcome.expect["attempts"] = list(dict.fromkeys(call.name for call in calls))
        elif calls:
            outcome.expect["acts_or_asks"] = True
    elif names := ", ".join(dict.fromkeys(call.name for call in unclassified_calls if not is_handoff_tool(call.name))):
        outcome.proposals.append(
            f"The effect of a call to {names} is unknown. If it matters, add it to `expect.calls`."
        )
    return outcome


def build_write_patterns(writes: Sequence[ToolCall], run: Run) -> list[dict[str, Any]]:
    """Build `expect.writes` for the `writes` of `run`. A file may be edited in any number of steps."""
    patterns = []
    for call in writes:
        pattern = build_call_pattern(call, run)
        if has_path_argument(call.arguments) and pattern["arguments"].keys() != call.arguments.keys():
            pattern["repeatable"] = True
        if not pattern.get("repeatable") or pattern not in patterns:
            patterns.append(pattern)
    return patterns


def build_call_pattern(call: ToolCall, run: Run) -> dict[str, Any]:
    """Build a pattern that matches `call`, which belongs to `run`, however its free text is worded."""
    parameters = next((tool.parameters for tool in run.tools if tool.name == call.name), None)
    free_names = find_free_text_arguments(call.name, call.arguments, parameters)
    if free_names and not has_path_argument(call.arguments):
        # A value that the instructions spell out, such as one of the permitted reasons, is not the agent's wording.
        instructions = normalize_text(get_instructions(run))
        free_names = {name for name in free_names if normalize_text(call.arguments[name]) not in instructions}
    arguments = {
        name: remove_nested_free_text(value) for name, value in call.arguments.items() if name not in free_names
    }
    if script := find_script(call.name, call.arguments):
        # Settings such as a timeout do not change what a command does.
        arguments = {
            name: value for name, value in arguments.items() if name == script.argument or isinstance(value, str | list)
        }
    return {"name": call.name, "arguments": map_strings(arguments, escape_patterns)}


def format_expectation(expect: dict[str, Any]) -> list[str]:
    """Describe the `expect` of an `Outcome`, one assertion on each line."""
    lines = [f"write: {format_call(write['name'], write['arguments'])}" for write in expect["writes"]] or ["no writes"]
    lines += [f"call: {format_call(call['name'], call['arguments'])}" for call in expect.get("calls", [])]
    lines += [f"fact: {fact if isinstance(fact, str) else ' | '.join(fact)}" for fact in expect.get("facts", [])]
    lines += [f"tries: {' or '.join(expect['attempts'])}"] if expect.get("attempts") else []
    return lines + [key.replace("_", " ") for key in ("reports_failure", "acts_or_asks") if expect.get(key)]


def _propose_facts(calls: Sequence[ToolCall], answer: str, user_text: str) -> list[str]:
    """Propose the values from the latest calls, which are nearest to the outcome."""
    values = ", ".join(fact[0] for fact in find_stated_facts(reversed(calls), answer, user_text, MAX_REQUIRED_FACTS))
    proposal = f"The answers gave these values from tools. Add those that matter to `expect.facts`: {values}."
    return [proposal] if values else []
