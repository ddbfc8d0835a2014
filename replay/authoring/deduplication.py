"""Groups runs that failed in the same way."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence

from tracesieve.replay.authoring.assertions import select_failed_scores
from tracesieve.replay.authoring.turns import get_cited_calls
from tracesieve.schemas.summary import StoredRun, TraceSummary


def group_duplicate_runs(
    trace_ids: Sequence[str],
    summaries: Mapping[str, TraceSummary],
    load_runs: Callable[[list[str]], Iterable[StoredRun]],
) -> list[list[str]]:
    """Return the trace ids in one group for each issue, in their original order. Expired runs are omitted.

    Args:
        trace_ids: The runs to group.
        summaries: Their summaries by trace id, which name each run's most severe issue.
        load_runs: Loads the runs that have no issue yet. These are grouped by their failed scorers and tools.
    """
    signatures: dict[str, Hashable] = {
        trace_id: summary.findings[0].issue
        for trace_id, summary in summaries.items()
        if summary.findings and not summary.expired
    }
    for stored_run in load_runs([trace_id for trace_id in trace_ids if trace_id not in signatures]):
        signatures[stored_run.run.trace_id] = _build_failure_signature(stored_run)
    trace_ids_by_signature = defaultdict(list)
    for trace_id in dict.fromkeys(trace_ids):
        if trace_id in signatures:
            trace_ids_by_signature[signatures[trace_id]].append(trace_id)
    return list(trace_ids_by_signature.values())


def _build_failure_signature(stored_run: StoredRun) -> Hashable:
    run = stored_run.run
    failed_scores = select_failed_scores(stored_run)
    scorer_names = frozenset(score.scorer for score in failed_scores)
    tool_names = frozenset(call.name for score in failed_scores for call in get_cited_calls(run, score))
    return run.service, run.family, scorer_names, tool_names
