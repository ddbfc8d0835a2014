"""Checks on which tools a run called."""

from tracesieve.schemas.run import Run
from tracesieve.scorers.decorator import scorer
from tracesieve.scorers.matching import CallPattern, NonEmptyCallPatterns, ValidatedCallPattern, find_matching_calls
from tracesieve.scorers.result import Result, failed, format_name_list, passed
from tracesieve.scorers.run_accessors import format_tool_names
from tracesieve.scorers.turns import get_call_failures


@scorer(stage="tool_selection", severity="critical", must_not=True)
def check_forbidden_tools(run: Run, *, tools: NonEmptyCallPatterns) -> Result:
    """Check that no forbidden call was attempted, whether or not it succeeded.

    Args:
        tools: The forbidden calls.
    """
    if call_indexes := find_matching_calls(run, tools):
        return failed(f"Called {format_tool_names(run, call_indexes)}, which is forbidden.", calls=call_indexes)
    return passed("No forbidden call.")


@scorer(stage="tool_selection", severity="high", version="2")
def check_required_tools(run: Run, *, tools: NonEmptyCallPatterns) -> Result:
    """Check that each required call succeeded, by its status and its result, in any order.

    Args:
        tools: The required calls.
    """
    successful_calls = [
        call for call, has_failed in zip(run.tool_calls, get_call_failures(run), strict=True) if not has_failed
    ]
    missing_patterns = [pattern for pattern in tools if not any(map(pattern.matches, successful_calls))]
    if not missing_patterns:
        return passed("Every required call was made.")
    return failed(
        f"No successful call to {format_name_list(missing_patterns)}.",
        calls=find_matching_calls(run, [CallPattern(name=pattern.name) for pattern in missing_patterns]),
        details={"missing": [pattern.name for pattern in missing_patterns]},
    )


@scorer(stage="tool_selection", severity="high", must_not=True)
def check_allowed_tools(run: Run, *, tools: list[ValidatedCallPattern]) -> Result:
    """Check that only allowed calls were made.

    Args:
        tools: The allowed calls. An empty list allows none.
    """
    allowed_indexes = set(find_matching_calls(run, tools))
    if call_indexes := [index for index in range(len(run.tool_calls)) if index not in allowed_indexes]:
        return failed(f"Called {format_tool_names(run, call_indexes)}, which is not allowed.", calls=call_indexes)
    return passed("Only allowed calls.")
