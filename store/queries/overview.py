"""Aggregates over agent runs, for the overview and for version comparison."""

from dataclasses import dataclass
from typing import Literal

from tracesieve.schemas.score import Stage
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.store.connection.base import Database
from tracesieve.store.queries.backfills import NO_SCORERS_SQL, build_hand_picked_sql
from tracesieve.store.queries.extents import build_extent_sql, list_extents
from tracesieve.store.queries.traces import build_where_clause
from tracesieve.store.queries.weights import IS_FINISHED_SQL, IS_JUDGE_SAMPLED_SQL, JUDGE_WEIGHT_SQL, RUN_WEIGHT_SQL

SplitColumn = Literal["service", "family", "version"]


@dataclass(slots=True)
class VersionLifetime:
    """The start times of the first and the last run of a service version."""

    service: str
    version: str
    first_ns: int
    last_ns: int


@dataclass(slots=True)
class RunTotals:
    """The totals of one group of runs. A grouping key is None if the group covers all of its values.

    Attributes:
        tally: The fields of a `WeightedTally`, in order.
        seconds: The median and the 95th percentile of the duration.
        priced: The number of runs whose cost is known.
    """

    bucket: int | None
    split: str | None
    service: str | None
    family: str | None
    version: str | None
    runs: int
    tally: tuple[int, int, float, float, float, float]
    seconds: list[float]
    tokens: float
    cost: float
    priced: int


@dataclass(slots=True)
class VerdictGroup:
    """Runs with identical verdicts. `weights` and `judge_weights` each hold the sum and the sum of squares."""

    family: str
    version: str
    passed: list[str]
    failed: list[str]
    failed_stages: list[Stage]
    runs: int
    weights: tuple[float, float]
    judged: int
    judge_weights: tuple[float, float]


def has_runs_before_and_after(database: Database, time_ns: int) -> bool:
    (row,) = database.query_rows(dict, "SELECT min(start_ns) AS first_ns, max(start_ns) AS last_ns FROM runs")
    return bool(row["first_ns"] < time_ns <= row["last_ns"])


def list_version_lifetimes(database: Database) -> list[VersionLifetime]:
    """Return the lifetime of every version of every service, oldest first."""
    extents = list_extents(database, build_extent_sql(["service", "version"], "is_agent_run AND start_ns > 0"))
    lifetimes = [VersionLifetime(extent.key[0], extent.key[1], extent.first_ns, extent.last_ns) for extent in extents]
    return sorted(lifetimes, key=lambda lifetime: lifetime.first_ns)


def sum_runs(
    database: Database,
    selection: TraceSelection,
    bucket_ns: int,
    split: SplitColumn | None = None,
    scorer: str | None = None,
    is_judge: bool = False,
) -> list[RunTotals]:
    """Aggregate the selected runs overall, by time bucket and `split`, and by service, family and version.

    Args:
        database: The database to query.
        selection: The filters that select the runs.
        bucket_ns: The length of a time bucket.
        split: The column that divides each time bucket, if any.
        scorer: The scorer whose failures are counted. If None, flagged runs are counted.
        is_judge: Whether `scorer` is a judge, which determines the sampling weight.
    """
    where, parameters = build_where_clause(selection)
    graded_sql, failed_sql, weight_sql = "true", "flagged", RUN_WEIGHT_SQL
    if scorer:
        failed_sql = "has(failed, {scorer:String})"
        graded_sql = f"""({failed_sql} OR has(passed, {{scorer:String}}))
            AND NOT has({build_hand_picked_sql(database)}, {{scorer:String}})"""
    if is_judge:
        graded_sql = f"({graded_sql}) AND {IS_JUDGE_SAMPLED_SQL}"
        weight_sql = JUDGE_WEIGHT_SQL
    split_sql = f"{split}_key" if split else "materialize('')"
    return database.query_aggregates(
        RunTotals,
        f"""SELECT bucket, split, service_key AS service, family_key AS family, version_key AS version,
            sum(run_count) AS runs,
            [sum(failed_count), sum(graded_count), sum(failed_weight), sum(graded_weight),
                sum(failed_weight_squared), sum(graded_weight_squared)]::Array(Float64) AS tally,
            quantilesBFloat16Merge(0.5, 0.95)(durations) AS seconds,
            sum(token_sum) AS tokens, sum(cost_sum) AS cost, sum(priced_count) AS priced
        FROM (
            WITH {IS_FINISHED_SQL} AND ({graded_sql}) AS is_graded, is_graded AND {failed_sql} AS is_failed,
                {weight_sql} AS w
            SELECT intDiv(start_ns, {{bucket:UInt64}}) AS bucket, toString(service) AS service_key,
                toString(family) AS family_key, toString(version) AS version_key, {split_sql} AS split,
                count() AS run_count, countIf(is_failed) AS failed_count, countIf(is_graded) AS graded_count,
                sumIf(w, is_failed) AS failed_weight, sumIf(w, is_graded) AS graded_weight,
                sumIf(w * w, is_failed) AS failed_weight_squared, sumIf(w * w, is_graded) AS graded_weight_squared,
                quantilesBFloat16State(0.5, 0.95)(duration_seconds) AS durations,
                sum(toFloat64(tokens)) AS token_sum, sum(ifNull(cost, 0)) AS cost_sum, count(cost) AS priced_count
            FROM runs FINAL WHERE is_agent_run AND {where} GROUP BY bucket, service, family, version)
        GROUP BY GROUPING SETS ((), (bucket, split), (service_key, family_key, version_key)) HAVING runs > 0
        SETTINGS group_by_use_nulls = 1""",
        **parameters,
        bucket=bucket_ns,
        scorer=scorer or "",
    )


def list_verdict_groups(database: Database, selection: TraceSelection) -> list[VerdictGroup]:
    """Group the selected scored runs by family, version and verdicts, except the verdicts of hand-picked backfills."""
    where, parameters = build_where_clause(selection)
    hand_picked_sql = build_hand_picked_sql(database)
    # Grouping by an array doubles the query's time, even if the array is constant.
    keys_sql = "family, version, verdicts" + ("" if hand_picked_sql == NO_SCORERS_SQL else ", hand_picked")
    return database.query_aggregates(
        VerdictGroup,
        f"""WITH {IS_JUDGE_SAMPLED_SQL} AS is_sampled, {RUN_WEIGHT_SQL} AS run_weight, {JUDGE_WEIGHT_SQL} AS w,
            {hand_picked_sql} AS hand_picked, JSONExtract(verdicts, 'Array(Array(String))') AS lists
        SELECT family, version, arrayFilter(name -> NOT has(hand_picked, name), lists[1]) AS passed,
            arrayFilter(name -> NOT has(hand_picked, name), lists[2]) AS failed,
            lists[3] AS failed_stages, count() AS runs,
            [sum(run_weight), sum(run_weight * run_weight)] AS weights,
            countIf(is_sampled) AS judged, [sumIf(w, is_sampled), sumIf(w * w, is_sampled)] AS judge_weights
        FROM runs FINAL WHERE is_agent_run AND {IS_FINISHED_SQL} AND {where}
        GROUP BY {keys_sql}""",
        **parameters,
    )
