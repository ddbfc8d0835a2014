"""Checks for failed tool calls, duplicate writes and unsafe retries."""

from bisect import bisect_left
from collections import defaultdict

from tracesieve.schemas.config.scorers import GlobPatterns, ToolsConfig
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.checks.loops import is_wait
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.effects import Effect
from tracesieve.scorers.effects.tool_names import split_tool_name
from tracesieve.scorers.heuristics.call_outcomes import has_no_response, has_unknown_outcome
from tracesieve.scorers.result import Result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import (
    encode_signature,
    format_tool_names,
    get_user_messages,
    is_checkable,
    is_ignored,
)
from tracesieve.scorers.run_cache import cache_per_run
from tracesieve.scorers.turns import get_call_effects, get_call_failures
from tracesieve.scorers.word_lists import WordPattern, load_word_lists

_WORD_LISTS = load_word_lists(__file__)
_SETTER_VERBS = frozenset(_WORD_LISTS["setter_verbs"])
_UNDO_VERBS = frozenset(_WORD_LISTS["undo_verbs"])
_ACCUMULATING_OPERATIONS = frozenset(_WORD_LISTS["accumulating_operations"])
_REPEAT_REQUEST = WordPattern(_WORD_LISTS["repeat_request_patterns"])


@scorer(stage="execution", version="2", must_not=True)
def check_tool_errors(run: Run, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that no tool call failed, by its status or by its result.

    Args:
        ignore: Glob patterns for the tools to skip.
    """
    if not run.tool_calls:
        return not_applicable("No tool was called.")
    failures = get_call_failures(run)
    failed_indexes = [
        index for index, call in enumerate(run.tool_calls) if failures[index] and not is_ignored(call, ignore)
    ]
    if failed_indexes:
        tool_names = format_tool_names(run, failed_indexes)
        reason = f"{len(failed_indexes)} of {len(run.tool_calls)} tool calls failed: {tool_names}."
        return failed(reason, calls=failed_indexes)
    return passed("No tool call failed.")


@scorer(stage="execution", version="2")
def check_unrecovered_error(run: Run, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that the run did not end in an error, and that the last call to each tool succeeded.

    Args:
        ignore: Glob patterns for the tools to skip.
    """
    failures = get_call_failures(run)
    last_calls = {call.name: (index, call) for index, call in enumerate(run.tool_calls)}
    failed_indexes = sorted(
        index for index, call in last_calls.values() if failures[index] and not is_ignored(call, ignore)
    )
    if failed_indexes:
        return failed(f"The last call to {format_tool_names(run, failed_indexes)} failed.", calls=failed_indexes)
    if run.error is not None:
        return failed("The run ended in an error.", span_ids=[call.span_id for call in run.model_calls if call.error])
    return passed("No error was left unrecovered.")


@scorer(stage="execution", severity="high", version="2", must_not=True)
def check_duplicate_write(run: Run, tools: ToolsConfig, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that no write succeeded twice with the same arguments, unless it was undone or requested again.

    Args:
        ignore: Glob patterns for the tools to skip.
    """
    writes = _select_writes(run, tools, ignore)
    if not writes:
        return not_applicable("Nothing was written.")
    if duplicate_indexes := _find_duplicate_writes(run, writes):
        reason = f"Made the same write twice: {format_tool_names(run, duplicate_indexes)}."
        return failed(reason, calls=sorted(set(duplicate_indexes)))
    return passed("No write was repeated.")


def _find_duplicate_writes(run: Run, writes: dict[int, ToolCall]) -> list[int]:
    if len({call.name for call in writes.values()}) == len(writes):
        return []
    failures = get_call_failures(run)

    def count_repeat_requests_before(call: ToolCall) -> int:
        return bisect_left(_find_repeat_requests(run), call.message_index or 0)

    # The index of each write that is still in effect, by tool name and then by signature.
    applied_writes: dict[str, dict[bytes, int]] = defaultdict(dict)
    duplicate_indexes: list[int] = []
    for index, call in writes.items():
        if failures[index] or has_no_response(call):
            continue
        signature = _encode_write_signature(call)
        previous_index = applied_writes[call.name].get(signature)
        if previous_index is not None:
            previous_call = writes[previous_index]
            was_requested = count_repeat_requests_before(previous_call) != count_repeat_requests_before(call)
            if not was_requested and not _has_same_idempotency_key(previous_call, call):
                duplicate_indexes += [previous_index, index]
        elif _has_verb(call, _UNDO_VERBS):
            # The call may have undone a write by any other tool.
            applied_writes = defaultdict(dict, {call.name: applied_writes[call.name]})
        elif _has_verb(call, _SETTER_VERBS):
            applied_writes[call.name].clear()  # Restoring an earlier value is not a duplicate.
        applied_writes[call.name][signature] = index
    return duplicate_indexes


@cache_per_run
def _find_repeat_requests(run: Run) -> list[int]:
    return [index for index, text in get_user_messages(run) if _REPEAT_REQUEST.search(text.lower())]


@scorer(stage="execution", severity="high", version="2", must_not=True)
def check_unsafe_retry(run: Run, tools: ToolsConfig, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that a write with an unknown outcome, as after a timeout, was not retried before a read verified it.

    Args:
        ignore: Glob patterns for the tools to skip.
    """
    writes = _select_writes(run, tools, ignore)
    if not writes:
        return not_applicable("Nothing was written.")
    effects, failures = get_call_effects(run, tools), get_call_failures(run)
    if not any(has_unknown_outcome(call) for index, call in writes.items() if failures[index] or call.result is None):
        return passed("Every write's outcome was known.")
    unverified_writes: dict[bytes, int] = {}
    retry_indexes: list[int] = []
    for index, call in enumerate(run.tool_calls):
        if index in writes:
            signature = _encode_write_signature(call)
            previous_index = unverified_writes.pop(signature, None)
            if previous_index is not None and not _has_same_idempotency_key(writes[previous_index], call):
                retry_indexes += [previous_index, index]
            if has_unknown_outcome(call):
                unverified_writes[signature] = index
        elif not failures[index] and not effects[index].is_write and not is_wait(effects[index]):
            unverified_writes.clear()
    if retry_indexes:
        tool_names = format_tool_names(run, retry_indexes)
        reason = f"Retried {tool_names} without checking whether the first attempt had taken effect."
        return failed(reason, calls=sorted(set(retry_indexes)))
    return passed("No write with an unknown outcome was retried without checking.")


@cache_per_run
def _select_writes(run: Run, tools: ToolsConfig, ignore: list[str] | None) -> dict[int, ToolCall]:
    return {
        index: call
        for index, (call, effect) in enumerate(zip(run.tool_calls, get_call_effects(run, tools), strict=True))
        if _is_unsafe_to_repeat(effect) and is_checkable(call, ignore)
    }


def _is_unsafe_to_repeat(effect: Effect) -> bool:
    if effect.basis != "parsed":
        return effect.is_write
    return any(operation.name in _ACCUMULATING_OPERATIONS for operation in effect.operations)


def _encode_write_signature(call: ToolCall) -> bytes:
    """Exclude the idempotency key, because a retry with a new key applies the write again."""
    arguments = {name: value for name, value in call.arguments.items() if not _is_idempotency_key(name)}
    return encode_signature(call.name, arguments)


def _is_idempotency_key(argument_name: str) -> bool:
    return "idempoten" in argument_name.lower()


def _has_same_idempotency_key(previous_call: ToolCall, call: ToolCall) -> bool:
    return any(
        _is_idempotency_key(name) and value and call.arguments.get(name) == value
        for name, value in previous_call.arguments.items()
    )


def _has_verb(call: ToolCall, verbs: frozenset[str]) -> bool:
    return not verbs.isdisjoint(split_tool_name(call.name))
