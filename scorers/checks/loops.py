"""The check for calls that are repeated without learning anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from tracesieve.common.json_values import iter_leaves
from tracesieve.schemas.config.scorers import GlobPatterns, ToolsConfig
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.effects import Effect
from tracesieve.scorers.grounding.evidence import get_evidence
from tracesieve.scorers.result import Result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import encode_signature, format_tool_names, is_checkable
from tracesieve.scorers.turns import get_call_effects, get_call_failures, get_call_position, split_turns

# Trying a few wordings is reasonable, so varied calls need this many more repeats than identical ones.
EXTRA_VARIED_REPEATS = 2
MIN_ENUMERATION_SHARE = 0.7
MAX_ECHO_CHARACTERS = 300
_WAIT_VERB = re.compile(r"\b(?:poll|sleep|wait)\b")
_IN_PROGRESS = re.compile(r"\b(?:waiting for|in[ _]progress|queued)\b", re.IGNORECASE)
_TOKEN = re.compile(r"\w+(?:-\w+)*")
_NUMBERED_NAME = re.compile(r"[a-z][\w-]*\d")


@scorer(stage="execution", severity="high", version="2", must_not=True)
def check_loops(
    run: Run, tools: ToolsConfig, *, repeats: Annotated[int, Field(ge=2)] = 3, ignore: GlobPatterns | None = None
) -> Result:
    """Check that no call was repeated in one turn, with the same or varied arguments, without learning anything new.

    Args:
        repeats: The number of identical calls that counts as a loop.
        ignore: Glob patterns for the tools to skip.
    """
    if not run.tool_calls:
        return not_applicable("No tool was called.")
    effects, failures = get_call_effects(run, tools), get_call_failures(run)
    turns = split_turns(run)
    for turn in turns:
        if len(turn.call_indexes) < repeats or not _has_repeated_result(run, turn.call_indexes, failures, repeats):
            continue
        calls = {index: run.tool_calls[index] for index in turn.call_indexes}
        calls = {index: call for index, call in calls.items() if is_wait(effects[index]) or is_checkable(call, ignore)}
        streaks = _find_identical_streaks(calls, effects, failures, repeats)
        has_later_turn = turn is not turns[-1]
        loops = (
            streak
            for streak in streaks
            if len(streak) >= 2 * repeats or not _is_recheck(run, streak[0], effects, failures, has_later_turn)
        )
        if streak := max(loops, key=len, default=None):
            reason = f"Made the same call to {format_tool_names(run, streak)} {len(streak)} times in one turn."
            return failed(reason, calls=streak)
        min_count = repeats + EXTRA_VARIED_REPEATS
        for streak in _group_by_result(calls, effects, failures) if len(calls) >= min_count else ():
            is_varied = any(calls[index].arguments != calls[streak[0]].arguments for index in streak)
            if len(streak) >= min_count and is_varied and not _is_enumeration(run, streak):
                tool_name = format_tool_names(run, streak)
                reason = f"Called {tool_name} {len(streak)} times with varied arguments and learned nothing new."
                return failed(reason, calls=streak)
    return passed("No loop.")


def is_wait(effect: Effect) -> bool:
    """Return whether a call waits, so that repeating another call after it is polling."""
    return any(_WAIT_VERB.search(operation.name) for operation in effect.operations)


def _has_repeated_result(run: Run, call_indexes: list[int], failures: list[bool], repeats: int) -> bool:
    """A cheap test that every loop passes. Short results count as equal, because they may echo an argument."""
    results = (None if failures[index] else run.tool_calls[index].result for index in call_indexes)
    return (
        max(Counter(result if result and len(result) > MAX_ECHO_CHARACTERS else "" for result in results).values())
        >= repeats
    )


def _is_recheck(run: Run, index: int, effects: list[Effect], failures: list[bool], has_later_turn: bool) -> bool:
    """Return whether call `index` is a successful read that shows work in progress, or the conversation went on."""
    if effects[index].kind != "read" or failures[index]:
        return False
    return has_later_turn or _IN_PROGRESS.search((run.tool_calls[index].result or "")[:MAX_ECHO_CHARACTERS]) is not None


def _may_have_changed_state(effect: Effect, has_failed: bool) -> bool:
    """A script that fails may have run its first commands."""
    may_write = effect.is_write or (effect.kind, effect.basis) == ("unknown", "parsed")
    return may_write and (not has_failed or len(effect.operations) > 1)


def _find_identical_streaks(
    calls: dict[int, ToolCall], effects: list[Effect], failures: list[bool], repeats: int
) -> Iterator[list[int]]:
    """Yield the indexes of calls with the same arguments and result, and no write or wait between them.

    Looking a record up again after learning something else is a re-check, which is a loop only at twice `repeats`.
    """
    streaks: list[list[int]] = []
    # The streaks that can still grow, by call signature and then by result.
    open_streaks: dict[bytes, dict[str | None, list[int]]] = {}
    # The number of new results up to each call.
    result_counts: dict[int, int] = {}
    result_count = 0
    for index, call in calls.items():
        if is_wait(effects[index]):
            open_streaks.clear()
            continue
        signature = encode_signature(call.name, call.arguments)
        result = None if call.error else call.result
        if result not in open_streaks.get(signature, {}):
            if _may_have_changed_state(effects[index], failures[index]):
                open_streaks.clear()
            elif not failures[index]:
                for streak in open_streaks.pop(signature, {}).values():
                    streak.clear()  # Repeating a call until its result changes is also polling.
            result_count += not failures[index]
            streaks.append(open_streaks.setdefault(signature, {}).setdefault(result, []))
        open_streaks[signature][result].append(index)
        result_counts[index] = result_count
    for streak in streaks:
        # A window starts at the first repeat, because an alternating loop begins with one new result per call.
        windows = zip(streak[1:], streak[repeats - 1 :], strict=False)
        if len(streak) >= 2 * repeats or any(result_counts[start] == result_counts[end] for start, end in windows):
            yield streak


def _group_by_result(calls: dict[int, ToolCall], effects: list[Effect], failures: list[bool]) -> Iterator[list[int]]:
    """Yield the indexes of calls of one operation that gave one result, with no new result or write between them."""
    groups: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, call in calls.items():
        effect = effects[index]
        is_edit = _may_have_changed_state(effect, failures[index])
        if is_wait(effect) or is_edit or (not failures[index] and effect.kind != "read"):
            yield from groups.values()
            groups.clear()
            continue
        key = call.name, effect.operations[-1].name, _remove_echoes(call.result or call.error_message, call)
        if key not in groups and not failures[index]:
            # A poll that ends in a new result is not a loop.
            yield from (group for group in groups.values() if calls[group[-1]].arguments != call.arguments)
            groups.clear()
        groups[key].append(index)
    yield from groups.values()


def _remove_echoes(result: str, call: ToolCall) -> str:
    """A result such as "No match for 'x'" differs only in the argument that it repeats."""
    if len(result) <= MAX_ECHO_CHARACTERS:
        for value in iter_leaves(call.arguments):
            if isinstance(value, str) and len(value) > 2:
                result = result.replace(value, "")
    return result


def _is_enumeration(run: Run, call_indexes: list[int]) -> bool:
    """Return whether most of the calls ask about another thing each: a numbered host, or an item of a given list."""
    evidence = get_evidence(run)
    calls = [run.tool_calls[index] for index in call_indexes]
    texts = (" ".join(map(str, iter_leaves(call.arguments)))[:1000].lower() for call in calls)
    token_sets = [set(_TOKEN.findall(text)) for text in texts]
    counts = Counter(token for tokens in token_sets for token in tokens)
    position = get_call_position(run, calls[0])

    def is_item(token: str) -> bool:
        return counts[token] == 1 and bool(_NUMBERED_NAME.match(token) or evidence.mentions_item(token, position))

    return sum(any(map(is_item, tokens)) for tokens in token_sets) >= MIN_ENUMERATION_SHARE * len(calls)
