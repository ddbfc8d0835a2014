"""Queries over verdicts, for the monitors, failure rates, calibration, metrics and the sampling report."""

from collections.abc import Sequence
from dataclasses import dataclass

from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.store.connection.base import SINGLE_THREAD_SETTINGS_SQL, Database
from tracesieve.store.queries.backfills import build_hand_picked_sql
from tracesieve.store.queries.traces import build_where_clause
from tracesieve.store.queries.weights import (
    HAS_SCORER_WEIGHT_SQL,
    IS_FINISHED_SQL,
    JUDGE_WEIGHT_SQL,
    RUNS_BY_SCORER_SQL,
    SCORER_WEIGHT_SQL,
)
from tracesieve.store.runs import RunTable, SummaryPage

# Senders choose the service names, and each service becomes several Prometheus time series.
MAX_METRIC_SERIES = 500

_IS_SCORED_SQL = "span_count > 0 AND state != 'open' AND is_agent_run"
# The columns of `VerdictSums`. The query must define `is_failed`, `is_graded` and the weight `w`.
_VERDICT_SUMS_SQL = """countIf(is_failed) AS failures, countIf(is_graded) AS total, countIf(NOT is_graded) AS errors,
    sumIf(w, is_failed) AS failed_weight, sumIf(w, is_graded) AS total_weight,
    sumIf(w * w, is_failed) AS failed_weight_squared, sumIf(w * w, is_graded) AS weight_squared"""


@dataclass(slots=True)
class VerdictSums:
    """One scorer's verdicts in one group of runs, weighted by inverse sampling probability. `total` excludes errors."""

    scorer: str
    version: str
    failures: int
    total: int
    errors: int
    failed_weight: float
    total_weight: float
    failed_weight_squared: float
    weight_squared: float
    service: str = ""
    family: str = ""
    scorer_version: str = ""
    is_backfilled: bool = False
    first_start_ns: int = 0


@dataclass(slots=True)
class JudgeVerdict:
    """The verdict of one version of a judge on a trace. `criteria` has its verdict on each criterion."""

    trace_id: str
    judge: str
    version: str
    verdict: str
    criteria: dict[str, str]


@dataclass(slots=True)
class RuleCounts:
    rule: str
    policy_version: str
    runs: int
    kept: int
    judged: int


@dataclass(slots=True)
class RecentVerdicts:
    """One scorer's verdicts in one service. `pass_rate` is weighted for sampling, and excludes errors."""

    service: str
    scorer: str
    passes: int
    failures: int
    errors: int
    pass_rate: float | None


def list_changed_runs(database: Database, since_ns: int, limit: int) -> SummaryPage:
    """Return a page of about `limit` runs that were scored from `since_ns` on.

    A run appears on the page that covers its `settled_ns`, and again on a later page if it is scored again.
    """
    cursor_ns = database.get_watermark_ns()
    # The newest row of a trace has the greatest `scored_ns`, so FINAL, which also reads older parts, is not needed.
    summaries = RunTable(database).query_summaries(
        f"""WITH if(settled_ns >= {{since:UInt64}} AND settled_ns > 0, settled_ns, scored_ns) AS due_ns
        SELECT body FROM runs WHERE {_IS_SCORED_SQL} AND scored_ns >= {{since:UInt64}} AND due_ns < {{before:UInt64}}
        ORDER BY due_ns LIMIT {{limit:UInt32}} WITH TIES {SINGLE_THREAD_SETTINGS_SQL}""",
        since=since_ns,
        before=cursor_ns,
        limit=limit,
    )
    oldest_first = sorted(summaries, key=lambda summary: summary.scored_ns)
    newest_by_trace = {summary.trace_id: summary for summary in oldest_first}
    if len(summaries) >= limit:
        last_summary = summaries[-1]
        is_newly_settled = last_summary.settled_ns >= max(1, since_ns)
        cursor_ns = 1 + (last_summary.settled_ns if is_newly_settled else last_summary.scored_ns)
    return SummaryPage(list(newest_by_trace.values()), max(cursor_ns, since_ns))


def list_critical_runs(database: Database, since_ns: int, limit: int) -> list[TraceSummary]:
    """Return the newest runs scored from `since_ns` on, also past the watermark, that may fail a critical scorer."""
    return RunTable(database).query_summaries(
        f"""SELECT body FROM runs PREWHERE scored_ns >= {{since:UInt64}} AND (flagged OR notEmpty(errored))
        WHERE {_IS_SCORED_SQL} AND NOT expired AND position(body, '"severity":"critical"') > 0
        ORDER BY scored_ns DESC LIMIT 1 BY trace_id LIMIT {{limit:UInt32}}""",
        since=since_ns,
        limit=limit,
    )


def list_rootless_runs(database: Database, since_ns: int, before_ns: int, limit: int) -> SummaryPage:
    """Return a page of the runs that were last scored in `[since_ns, before_ns)` and have no root span."""
    condition = f"{_IS_SCORED_SQL} AND {IS_FINISHED_SQL} AND settled_ns = 0"
    return RunTable(database).list_scored_between(since_ns, before_ns, condition, limit)


def sum_verdicts(database: Database, judges: Sequence[str], since_ns: int) -> list[VerdictSums]:
    """Sum the verdicts on runs that started from `since_ns` on, by service, family, version and scorer.

    `judges` names the scorers that are judges. Their verdicts on runs that sampling did not select are excluded,
    as are those of a hand-picked backfill.
    """
    return database.query_rows(
        VerdictSums,
        f"""WITH {SCORER_WEIGHT_SQL} AS w, has(failed, scorer) AS is_failed, NOT has(errored, scorer) AS is_graded
        SELECT service, family, version, scorer, {_VERDICT_SUMS_SQL}
        FROM {RUNS_BY_SCORER_SQL}
        WHERE {_IS_SCORED_SQL} AND start_ns >= {{since:UInt64}} AND {HAS_SCORER_WEIGHT_SQL}
            AND NOT has({build_hand_picked_sql(database)}, scorer)
        GROUP BY service, family, version, scorer ORDER BY service, family, version, scorer""",
        judges=list(judges),
        since=since_ns,
    )


def sum_judge_verdicts(database: Database, since_ns: int) -> list[VerdictSums]:
    """Sum the judges' verdicts on runs scored from `since_ns` on, by judge, service and their versions.

    Verdicts from a backfill are summed separately.
    """
    return database.query_rows(
        VerdictSums,
        f"""WITH {JUDGE_WEIGHT_SQL} AS w, score.verdict = 'fail' AS is_failed, score.verdict != 'error' AS is_graded
        SELECT score.scorer AS scorer, score.version AS scorer_version, service, version, {_VERDICT_SUMS_SQL},
            has(late_versions, concat(scorer, ':', scorer_version)) AS is_backfilled, min(start_ns) AS first_start_ns
        FROM (
            SELECT service, version, start_ns, judge_probability,
            JSONExtract(body, 'scoring', 'late_scorers', 'Array(String)') AS late_versions, arrayJoin(JSONExtract(
                body, 'scores', 'Array(Tuple(scorer String, verdict String, kind String, version String))')) AS score
            FROM runs FINAL
            WHERE {_IS_SCORED_SQL} AND judge AND scored_ns >= {{since:UInt64}} AND position(body, '"kind":"judge"') > 0)
        WHERE score.kind = 'judge' AND score.verdict != 'not_applicable'
        GROUP BY scorer, scorer_version, service, version, is_backfilled""",
        since=since_ns,
    )


def measure_scorer_coverage(
    database: Database,
    scorer: str,
    scorer_version: str,
    is_judge: bool,
    selection: TraceSelection,
    period_ns: tuple[int, int],
) -> float:
    """Return the fraction of runs that have a score from this version of `scorer`.

    Args:
        database: The database to query.
        scorer: The scorer's name.
        scorer_version: Its version.
        is_judge: Whether only sampled runs count. Those that still wait for a judge count as covered.
        selection: The service, family and version of the runs.
        period_ns: The first and the last start time, both inclusive.
    """
    where, parameters = build_where_clause(selection)
    (row,) = database.query_rows(
        dict,
        f"""SELECT count() AS run_count, countIf(({{is_judge:Bool}} AND awaits_judge) OR arrayExists(
            score -> score.scorer = {{scorer:String}} AND score.version = {{scorer_version:String}},
            JSONExtract(body, 'scores', 'Array(Tuple(scorer String, version String))'))) AS covered_count
        FROM runs FINAL WHERE {where} AND is_agent_run AND state = 'complete' AND NOT expired
            AND (judge OR NOT {{is_judge:Bool}}) AND start_ns BETWEEN {{first:UInt64}} AND {{last:UInt64}}""",
        **parameters,
        scorer=scorer,
        scorer_version=scorer_version,
        is_judge=is_judge,
        first=period_ns[0],
        last=period_ns[1],
    )
    return float(row["covered_count"] / max(1, row["run_count"]))


def list_judge_verdicts(database: Database, trace_ids: Sequence[str]) -> list[JudgeVerdict]:
    """Return the latest verdict of every version of every judge on each of `trace_ids`, except on its examples."""
    return database.query_rows(
        JudgeVerdict,
        """SELECT trace_id, JSONExtractString(body, 'score', 'scorer') AS judge,
            JSONExtractString(body, 'score', 'version') AS version,
            JSONExtractString(body, 'score', 'verdict') AS verdict,
            CAST(JSONExtract(body, 'score', 'judgement', 'criteria', 'Array(Tuple(name String, verdict String))'),
                'Map(String, String)') AS criteria
        FROM records PREWHERE trace_id IN {ids:Array(String)} AND kind = 'score' AND startsWith(id, 'judge:')
        WHERE NOT JSONExtractBool(body, 'score', 'details', 'is_example')
        ORDER BY received_ns DESC LIMIT 1 BY trace_id, id""",
        ids=list(trace_ids),
    )


def count_runs_by_rule(database: Database) -> list[RuleCounts]:
    """Count the runs of each sampling rule and policy version, most recently used first."""
    return database.query_rows(
        RuleCounts,
        f"""SELECT rule, policy_version, count() AS runs, countIf(keep) AS kept, countIf(judge) AS judged
        FROM runs FINAL WHERE {_IS_SCORED_SQL} AND rule != ''
        GROUP BY rule, policy_version ORDER BY max(settled_ns) DESC""",
    )


def count_recent_verdicts(database: Database, judges: Sequence[str], since_ns: int) -> list[RecentVerdicts]:
    """Count verdicts on runs received since `since_ns`, by service and scorer, weighted as in `sum_verdicts`."""
    return database.query_rows(
        RecentVerdicts,
        f"""WITH {SCORER_WEIGHT_SQL} AS w,
            has(failed, scorer) AS is_failed, has(passed, scorer) AND NOT is_failed AS is_passed
        SELECT service, scorer, countIf(is_passed) AS passes, countIf(is_failed) AS failures,
            countIf(NOT (is_passed OR is_failed)) AS errors,
            sumIf(w, is_passed) / nullIf(sumIf(w, is_passed OR is_failed), 0) AS pass_rate
        FROM {RUNS_BY_SCORER_SQL}
        WHERE scored_ns >= {{since:UInt64}} AND last_received_ns >= {{since:UInt64}} AND {HAS_SCORER_WEIGHT_SQL}
            AND NOT has({build_hand_picked_sql(database)}, scorer)
        GROUP BY service, scorer ORDER BY count() DESC LIMIT {MAX_METRIC_SERIES}""",
        judges=list(judges),
        since=since_ns,
    )
