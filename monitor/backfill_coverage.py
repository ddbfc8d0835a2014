"""Tells a backfill of a whole period from one of hand-picked runs, whose verdicts would mislead the monitors."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS, TraceSelection
from tracesieve.store import Store
from tracesieve.store.queries.backfills import MIN_COVERAGE, MIN_RUNS_PER_PERIOD
from tracesieve.store.queries.verdicts import measure_scorer_coverage


def find_hand_picked_scores(
    store: Store, summaries: Sequence[TraceSummary], filtered_scorers: Collection[str]
) -> set[tuple[str, str]]:
    """Return the trace id and scorer name of each backfilled score whose backfill skipped the runs around it.

    Args:
        store: Provides the other runs.
        summaries: Runs that were just scored.
        filtered_scorers: The scorers that skip runs by their own filter, so that their coverage shows nothing.
    """
    groups: dict[tuple[str, str, str | None, str, str, bool], list[TraceSummary]] = defaultdict(list)
    for run in summaries:
        for score in run.scores if run.scoring.late_scorers else ():
            if score.versioned_name in run.scoring.late_scorers and score.scorer not in filtered_scorers:
                groups[run.service, run.family, run.version, score.scorer, score.version, score.kind == "judge"].append(
                    run
                )
    hand_picked: set[tuple[str, str]] = set()
    for (service, family, version, scorer, scorer_version, is_judge), runs in groups.items():
        start_times_ns = [run.start_ns for run in runs]
        # A few runs must also cover every later run.
        last_ns = max(start_times_ns) if len(runs) >= MIN_RUNS_PER_PERIOD else MAX_TIMESTAMP_NS
        selection = TraceSelection(service=service, family=family, version=version)
        period_ns = (min(start_times_ns), last_ns)
        if (
            measure_scorer_coverage(store.database, scorer, scorer_version, is_judge, selection, period_ns)
            < MIN_COVERAGE
        ):
            hand_picked.update((run.trace_id, scorer) for run in runs)
    return hand_picked
