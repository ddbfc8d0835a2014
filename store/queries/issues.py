"""Aggregates over the runs that have findings."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

from tracesieve.schemas.issue import Finding
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.store import Database, Store
from tracesieve.store.queries.extents import build_extent_sql, list_extents
from tracesieve.store.queries.traces import build_where_clause
from tracesieve.store.runs import RowKey

MAX_ISSUES = 2000
_MAX_SAMPLE_FINDINGS = 50_000
_NEIGHBOURHOOD_COUNT = 3
_FINDINGS_SQL = "ARRAY JOIN issues AS issue, findings AS finding"
_finding_decoder = msgspec.json.Decoder(Finding)


@dataclass(slots=True)
class IssueTotals:
    """The totals of one issue's selected runs.

    Attributes:
        example_ns: The start of its first run that has not expired, if there is one, or else of its first run.
        bucket_counts: The numbers of the time buckets that have runs, and their run counts.
    """

    issue: str
    services: list[str]
    families: list[str]
    versions: list[str]
    run_count: int
    session_count: int
    user_count: int
    first_ns: int
    last_ns: int
    example_ns: int
    bucket_counts: tuple[list[int], list[int]]


@dataclass(slots=True)
class IssueOnset:
    """The versions of an issue, and the start of its first run."""

    issue: str
    versions: list[str]
    first_ns: int


@dataclass(slots=True)
class VersionCounts:
    """The number of scored agent runs of one version, and of those that have an issue."""

    version: str
    run_count: int
    issue_run_count: int


def sum_issues(database: Database, query: TraceSelection, bucket_ns: int) -> list[IssueTotals]:
    """Return the totals of the `MAX_ISSUES` issues with the most runs in `query`, in time buckets of `bucket_ns`."""
    where, parameters = build_where_clause(query)
    return database.query_aggregates(
        IssueTotals,
        f"""SELECT issue, [any(service)] AS services, topK(1)(family) AS families,
            groupUniqArray(1000)(version) AS versions,
            count() AS run_count, uniqExactIf(cityHash64(session_id), session_id != '') AS session_count,
            uniqExactIf(finding_user, finding_user != 0) AS user_count,
            min(start_ns) AS first_ns, max(start_ns) AS last_ns,
            if(min(expired), first_ns, minIf(start_ns, NOT expired)) AS example_ns,
            sumMap([intDiv(start_ns, {{bucket:UInt64}})], [toUInt32(1)]) AS bucket_counts
        FROM (SELECT start_ns, service, family, version, expired, session_id, finding_user, issues
            FROM runs FINAL WHERE notEmpty(issues) AND {where})
        ARRAY JOIN issues AS issue GROUP BY issue ORDER BY run_count DESC LIMIT {MAX_ISSUES}""",
        **parameters,
        bucket=bucket_ns,
    )


def list_issue_onsets(database: Database) -> dict[str, IssueOnset]:
    """Return each issue's onset among all stored runs. It avoids FINAL, so a replaced row counts until it is merged."""
    onsets: dict[str, IssueOnset] = {}
    for extent in list_extents(database, build_extent_sql(["arrayJoin(issues)", "version"])):
        issue_id, version = extent.key
        onset = onsets.setdefault(issue_id, IssueOnset(issue_id, [], extent.first_ns))
        onset.versions.append(version)
        onset.first_ns = min(onset.first_ns, extent.first_ns)
    return onsets


def get_findings(database: Database, start_times_ns: Sequence[int]) -> dict[tuple[str, int], Finding]:
    """Return the findings of the runs that started at `start_times_ns`, by issue and start time."""
    rows = database.query_rows(
        dict,
        f"""SELECT issue, start_ns, argMax(finding, (scored_ns, trace_id)) AS body
        FROM (SELECT start_ns, trace_id, scored_ns, issues, findings FROM runs
            PREWHERE start_ns IN {{starts:Array(UInt64)}})
        {_FINDINGS_SQL} GROUP BY issue, start_ns""",
        starts=list(start_times_ns),
    )
    return {(row["issue"], row["start_ns"]): _finding_decoder.decode(row["body"]) for row in rows}


def count_runs_by_version(database: Database, service: str, issue_id: str) -> list[VersionCounts]:
    """Count the runs of each version of `service`, and those with the issue."""
    return database.query_aggregates(
        VersionCounts,
        """SELECT version, count() AS run_count, countIf(has(issues, {issue:String})) AS issue_run_count
        FROM runs FINAL WHERE service = {service:String}
            AND ((is_agent_run AND state NOT IN ('open', 'paused')) OR has(issues, {issue:String}))
        GROUP BY version""",
        service=service,
        issue=issue_id,
    )


def list_sample_findings(database: Database, count_per_issue: int) -> list[tuple[str, Finding]]:
    """Return the service and the earliest `count_per_issue` distinct findings of each issue, oldest first."""
    rows = database.query_rows(
        dict,
        f"""SELECT service, finding, min(start_ns) AS first_ns
        FROM (SELECT service, start_ns, issues, findings FROM runs WHERE notEmpty(issues) AND NOT expired)
        {_FINDINGS_SQL} GROUP BY service, issue, finding
        ORDER BY first_ns LIMIT {count_per_issue:d} BY issue LIMIT {_MAX_SAMPLE_FINDINGS}""",
    )
    return [(row["service"], _finding_decoder.decode(row["finding"])) for row in rows]


def list_runs_without_findings(database: Database, after_id: str, limit: int) -> list[str]:
    """Return the ids after `after_id` of the failed runs that a release without issues scored."""
    rows = database.query_rows(
        dict,
        """SELECT trace_id FROM runs FINAL
        WHERE notEmpty(failed) AND empty(issues) AND NOT expired AND trace_id > {after:String}
        ORDER BY trace_id LIMIT {limit:UInt32}""",
        after=after_id,
        limit=limit,
    )
    return [row["trace_id"] for row in rows]


def list_neighbouring_runs(
    store: Store, selection: TraceSelection, start_times_ns: Sequence[int], limit: int
) -> list[TraceSummary]:
    """Return up to `limit` selected agent runs that started around `start_times_ns`.

    A comparison with the latest runs instead would mistake whatever has changed since for a cause.
    """
    where, parameters = build_where_clause(selection)
    times_ns = sorted(start_times_ns)
    anchors_ns = {
        times_ns[len(times_ns) * (2 * index + 1) // (2 * _NEIGHBOURHOOD_COUNT)] for index in range(_NEIGHBOURHOOD_COUNT)
    }
    subqueries = [
        f"""SELECT * FROM (SELECT start_ns, trace_id FROM runs
        WHERE is_agent_run AND {where} AND start_ns {operator} {anchor_ns:d}
        ORDER BY start_ns {direction} LIMIT {limit // (2 * len(anchors_ns)):d})"""
        for anchor_ns in anchors_ns
        for operator, direction in (("<", "DESC"), (">=", "ASC"))
    ]
    # Bodies are read separately, because sorting would decompress whole blocks of them.
    keys = store.database.query_rows(RowKey, " UNION ALL ".join(subqueries), **parameters)
    return list(store.erasures.drop_erased(store.runs.list_summaries(keys)))
