import pytest

from tests.monitor.factories import make_summary, store_summaries
from tracesieve.monitor.backfill_coverage import find_hand_picked_scores
from tracesieve.monitor.rates import compute_failure_rates
from tracesieve.schemas.score import Score, ScoringState
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS, TraceSelection
from tracesieve.store.queries.overview import list_verdict_groups, sum_runs
from tracesieve.store.queries.verdicts import count_recent_verdicts


@pytest.mark.parametrize(
    ("backfilled_indexes", "is_hand_picked"),
    [(range(100), False), (range(30, 60), False), (range(97, 100), False), (range(0, 100, 3), True), ([50], True)],
)
def test_find_hand_picked_scores_only_backfill_with_gaps_is_hand_picked(store, backfilled_indexes, is_hand_picked):
    runs = [make_summary(index, start_ns=index) for index in range(100)]
    backfilled_runs = [runs[index] for index in backfilled_indexes]
    for run in backfilled_runs:
        run.scores, run.scoring = [Score("added", "fail", version="1")], ScoringState(late_scorers=["added:1"])
    store_summaries(store, runs)
    assert len(find_hand_picked_scores(store, backfilled_runs, ())) == is_hand_picked * len(backfilled_runs)


@pytest.mark.parametrize(
    ("backfilled_indexes", "other_verdict", "expected_count"),
    [
        (range(100), None, 100),
        (range(30, 60), None, 30),
        (range(0, 100, 3), None, 0),
        ([99], None, 0),
        pytest.param(range(0, 100, 3), "not_applicable", 34, id="earlier_version_saw_the_other_runs"),
    ],
)
def test_failure_rates_count_only_backfills_without_gaps(store, backfilled_indexes, other_verdict, expected_count):
    other_scores = [Score("added", other_verdict, version="0")] if other_verdict else []
    runs = [make_summary(index, Score("live", "pass"), *other_scores, start_ns=index) for index in range(100)]
    for index in backfilled_indexes:
        runs[index].scores[1:] = [Score("added", "fail", version="1")]
        runs[index].scoring = ScoringState(late_scorers=["added:1"])
    store_summaries(store, runs)
    database, selection = store.database, TraceSelection()
    rates = {rate.scorer: rate.failing.total for rate in compute_failure_rates(store, [])}
    counts = {
        "rates": rates.get("added", 0),
        "overview": sum(group.runs for group in list_verdict_groups(database, selection) if "added" in group.failed),
        "chart": sum_runs(database, selection, MAX_TIMESTAMP_NS, scorer="added")[0].tally[1],
        "metrics": sum(row.failures for row in count_recent_verdicts(database, [], 0)),
    }
    assert (counts, rates["live"]) == (dict.fromkeys(counts, expected_count), 100)
