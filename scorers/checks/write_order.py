"""The check for a write that the agent's own earlier write made impossible."""

from tracesieve.common.json_values import parse_json_container
from tracesieve.schemas.config.scorers import GlobPatterns, ToolsConfig
from tracesieve.schemas.run import Run, ToolCall
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.heuristics.call_outcomes import MAX_ERROR_CHARACTERS
from tracesieve.scorers.heuristics.language import extract_stems
from tracesieve.scorers.result import Result, failed, not_applicable, passed
from tracesieve.scorers.run_accessors import format_tool_names, is_ignored
from tracesieve.scorers.turns import get_call_effects, get_call_failures, split_turns

# Bounds the time for one run.
MAX_ANALYZED_FAILURES = 20
_STATUS_KEYS = ("status", "state")


@scorer(stage="tool_selection", severity="high")
def check_conflicting_writes(run: Run, tools: ToolsConfig, *, ignore: GlobPatterns | None = None) -> Result:
    """Check that no write was rejected because an earlier write in the same turn had changed the record's status.

    Args:
        ignore: Glob patterns for the tools to skip.
    """
    effects, failures = get_call_effects(run, tools), get_call_failures(run)
    rejections = [
        (index, turn.call_indexes[0])
        for turn in (split_turns(run) if any(failures) else ())
        for index in turn.call_indexes
        if failures[index] and effects[index].is_write and not is_ignored(run.tool_calls[index], ignore)
    ]
    if not rejections:
        return not_applicable("No write was rejected.")
    for index, turn_start_index in rejections[-MAX_ANALYZED_FAILURES:]:
        call = run.tool_calls[index]
        record_id = _get_record_id(call)
        successes = [
            other_index
            for other_index, other in enumerate(run.tool_calls)
            if record_id and not failures[other_index] and _get_record_id(other) == record_id
        ]
        writes = [other_index for other_index in successes if effects[other_index].is_write]
        if not writes or not turn_start_index <= writes[-1] < index:
            continue
        earlier_calls = [run.tool_calls[other_index] for other_index in successes if other_index < writes[-1]]
        if earlier_calls and _cites_status_change(call, earlier_calls[-1], run.tool_calls[writes[-1]]):
            cause = format_tool_names(run, writes[-1:])
            reason = f"{format_tool_names(run, [index])} was rejected, because {cause} had changed the record's status."
            return failed(reason, calls=[writes[-1], index])
    return passed("No write was blocked by an earlier one.")


def _get_record_id(call: ToolCall) -> object:
    """Return the value of the first argument that is named as an id, or None."""
    return next((value for name, value in call.arguments.items() if name.endswith(("id", "Id", "ID"))), None)


def _parse_status(call: ToolCall) -> str:
    record = parse_json_container(call.result or "")
    return next((str(record[key]) for key in _STATUS_KEYS if key in record), "") if isinstance(record, dict) else ""


def _cites_status_change(rejected_call: ToolCall, lookup: ToolCall, write: ToolCall) -> bool:
    """Return whether `write` changed the status that `lookup` showed, and the error names the old or the new one."""
    statuses = {_parse_status(lookup), _parse_status(write)} - {""}
    if len(statuses) < 2:
        return False
    error_stems = extract_stems(f"{rejected_call.error_message} {rejected_call.result}"[:MAX_ERROR_CHARACTERS])
    return any(stems and stems <= error_stems for stems in map(extract_stems, statuses))
