"""Computes traffic, failure rates, latency and cost from the store's aggregates."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import get_args

from tracesieve.common.time_units import NS_PER_SECOND, SECONDS_PER_DAY, SECONDS_PER_HOUR, SECONDS_PER_MINUTE
from tracesieve.schemas.rate import Rate
from tracesieve.schemas.score import Stage
from tracesieve.schemas.trace_query import MAX_TIMESTAMP_NS, TraceSelection
from tracesieve.services.container import Services
from tracesieve.stats.intervals import WeightedTally
from tracesieve.store.queries.overview import (
    RunTotals,
    SplitColumn,
    VerdictGroup,
    VersionLifetime,
    has_runs_before_and_after,
    list_verdict_groups,
    list_version_lifetimes,
    sum_runs,
)

MAX_BUCKET_COUNT = 36
MAX_SERIES_COUNT = 6
MAX_GROUP_COUNT = 200
# A bounded default keeps the cost of the home page independent of the length of the history.
DEFAULT_PERIOD = "7d"
_BUCKET_SIZES_SECONDS = (
    *(1, 2, 5, 10, 30),
    *(minutes * SECONDS_PER_MINUTE for minutes in (1, 2, 5, 10, 30)),
    *(hours * SECONDS_PER_HOUR for hours in (1, 2, 6, 12)),
    *(days * SECONDS_PER_DAY for days in (1, 2, 7)),
)


class OverviewQuery(TraceSelection):
    by: SplitColumn | None = None
    """Return one series for each of the six values of this column that have the most runs."""
    scorer: str | None = None
    """Count this scorer's failures instead of flagged runs."""


@dataclass(slots=True)
class RunStatistics:
    """`cost` is in dollars, summed over the `priced` runs that have a known price. Percentiles are accurate to 1%."""

    runs: int = 0
    failures: Rate = field(default_factory=Rate)
    median_seconds: float | None = None
    p95_seconds: float | None = None
    tokens: float = 0
    cost: float | None = None
    priced: int = 0
    cost_per_run: float | None = None


@dataclass(slots=True)
class TimeSeries:
    """`points` has one entry per time bucket, which is None if the bucket has no runs."""

    name: str
    points: list[RunStatistics | None]


@dataclass(slots=True)
class GroupStatistics:
    service: str
    family: str
    version: str
    figures: RunStatistics


@dataclass(slots=True)
class Overview:
    """Statistics of agent runs.

    Bucket `n` of a series starts at `start_ns + n * bucket_ns`. `groups` holds the 200 groups with the most runs.
    `releases` holds every version whose first run is in the range, except each service's first version. `stages`
    gives the rate of runs that have a failure at each stage.
    """

    total: RunStatistics
    start_ns: int
    bucket_ns: int
    series: list[TimeSeries]
    groups: list[GroupStatistics]
    releases: list[VersionLifetime]
    stages: dict[Stage, Rate]
    scorers: dict[str, Rate]


def apply_default_period(services: Services, query: OverviewQuery) -> OverviewQuery:
    """Restrict `query` to `DEFAULT_PERIOD` if the store has runs both within and before that period."""
    restricted_query = query.model_copy(update={"last": DEFAULT_PERIOD})
    if has_runs_before_and_after(services.store.database, restricted_query.since_ns):
        return restricted_query
    return query


def build_overview(services: Services, query: OverviewQuery) -> Overview:
    """Aggregate the runs that `query` selects. Rates are weighted by the stored sampling probabilities."""
    database = services.store.database
    lifetimes = [lifetime for lifetime in list_version_lifetimes(database) if query.service in (None, lifetime.service)]
    first_ns, last_ns = _compute_time_range(query, lifetimes)
    bucket_ns = _choose_bucket_size_ns(last_ns - first_ns)
    buckets = range(first_ns // bucket_ns, last_ns // bucket_ns + 1)
    judge_names = services.judge_names
    rows = sum_runs(database, query, bucket_ns, query.by, query.scorer, query.scorer in judge_names)
    total_row = next((row for row in rows if row.bucket is None and row.service is None), None)
    verdict_groups = list_verdict_groups(database, query)
    return Overview(
        total=_compute_statistics(total_row) if total_row else RunStatistics(),
        start_ns=buckets[0] * bucket_ns,
        bucket_ns=bucket_ns,
        series=_build_time_series([row for row in rows if row.bucket is not None], buckets),
        groups=build_group_statistics(rows),
        releases=[release for release in _select_releases(lifetimes) if first_ns <= release.first_ns <= last_ns],
        stages={stage: _compute_stage_rate(verdict_groups, stage) for stage in get_args(Stage)},
        scorers=compute_scorer_rates(verdict_groups, judge_names),
    )


def build_group_statistics(rows: Iterable[RunTotals]) -> list[GroupStatistics]:
    """Return the statistics of the `MAX_GROUP_COUNT` largest groups, sorted by service, family and version."""
    group_rows = sorted((row for row in rows if row.service is not None), key=lambda row: -row.runs)
    groups = [
        GroupStatistics(row.service or "", row.family or "", row.version or "", _compute_statistics(row))
        for row in group_rows[:MAX_GROUP_COUNT]
    ]
    return sorted(groups, key=lambda group: (group.service, group.family, group.version))


def compute_scorer_rates(verdict_groups: Iterable[VerdictGroup], judge_names: Collection[str]) -> dict[str, Rate]:
    """Return each scorer's failure rate, highest first.

    Args:
        verdict_groups: The runs, grouped by their verdicts.
        judge_names: The scorers whose runs are weighted by the inverse of their probability of being judged.
    """
    tallies: dict[str, WeightedTally] = defaultdict(WeightedTally)
    for group in verdict_groups:
        for is_failure, scorers in ((False, group.passed), (True, group.failed)):
            for scorer in scorers:
                if scorer in judge_names:
                    _add_to_tally(tallies[scorer], is_failure, group.judged, group.judge_weights)
                else:
                    _add_to_tally(tallies[scorer], is_failure, group.runs, group.weights)
    rates = {scorer: tallies[scorer].to_rate() for scorer in sorted(tallies)}
    return dict(sorted(rates.items(), key=lambda item: -(item[1].rate or 0)))


def _compute_stage_rate(verdict_groups: Iterable[VerdictGroup], stage: Stage) -> Rate:
    tally = WeightedTally()
    for group in verdict_groups:
        _add_to_tally(tally, stage in group.failed_stages, group.runs, group.weights)
    return tally.to_rate()


def _add_to_tally(tally: WeightedTally, is_failure: bool, run_count: int, weights: tuple[float, float]) -> None:
    weight_sum, squared_weight_sum = weights
    tally.total += run_count
    tally.weight += weight_sum
    tally.weight_squared += squared_weight_sum
    if is_failure:
        tally.failures += run_count
        tally.failed_weight += weight_sum
        tally.failed_weight_squared += squared_weight_sum


def _compute_statistics(row: RunTotals) -> RunStatistics:
    median_seconds, p95_seconds = row.seconds
    return RunStatistics(
        runs=row.runs,
        failures=WeightedTally(*row.tally).to_rate(),
        median_seconds=median_seconds,
        p95_seconds=p95_seconds,
        tokens=row.tokens,
        cost=row.cost if row.priced else None,
        priced=row.priced,
        cost_per_run=row.cost / row.priced if row.priced else None,
    )


def _compute_time_range(query: TraceSelection, lifetimes: Sequence[VersionLifetime]) -> tuple[int, int]:
    """Return the query's inclusive time range. A bound that the query leaves open is taken from the data."""
    now_ns = time.time_ns()
    lifetimes = [lifetime for lifetime in lifetimes if query.version in (None, lifetime.version)]
    first_ns = query.since_ns or min((lifetime.first_ns for lifetime in lifetimes), default=now_ns)
    last_ns = max((lifetime.last_ns for lifetime in lifetimes), default=now_ns)
    if query.until_ns < MAX_TIMESTAMP_NS:
        last_ns = query.until_ns - 1
    elif query.last:
        last_ns = max(last_ns, now_ns)
    return first_ns, max(first_ns, last_ns)


def _choose_bucket_size_ns(range_ns: int) -> int:
    """Return the smallest round bucket size that divides the range into at most `MAX_BUCKET_COUNT` buckets."""
    min_seconds = range_ns / NS_PER_SECOND / MAX_BUCKET_COUNT
    whole_days_seconds = int(min_seconds // SECONDS_PER_DAY + 1) * SECONDS_PER_DAY
    size_seconds = next((size for size in _BUCKET_SIZES_SECONDS if size >= min_seconds), whole_days_seconds)
    return size_seconds * NS_PER_SECOND


def _build_time_series(rows: Sequence[RunTotals], buckets: range) -> list[TimeSeries]:
    run_counts: Counter[str] = Counter()
    rows_by_key = {}
    for row in rows:
        run_counts[row.split or ""] += row.runs
        rows_by_key[row.split or "", row.bucket] = row
    series = []
    for name in sorted(name for name, _ in run_counts.most_common(MAX_SERIES_COUNT)):
        bucket_rows = [rows_by_key.get((name, bucket)) for bucket in buckets]
        series.append(TimeSeries(name, [_compute_statistics(row) if row else None for row in bucket_rows]))
    return series


def _select_releases(lifetimes: Sequence[VersionLifetime]) -> list[VersionLifetime]:
    """Return the named versions, except each service's first. `lifetimes` is ordered oldest first."""
    first_by_service = {lifetime.service: lifetime for lifetime in reversed(lifetimes)}
    return [
        lifetime for lifetime in lifetimes if lifetime.version and lifetime is not first_by_service[lifetime.service]
    ]
