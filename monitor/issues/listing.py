"""Builds the ranked list of issues from the store's aggregates."""

import time
from collections.abc import Sequence

from tracesieve.common.time_units import NS_PER_DAY, NS_PER_SECOND
from tracesieve.monitor.issues.status import derive_status, describe_status, has_returned
from tracesieve.monitor.versions import order_versions
from tracesieve.schemas.issue import Finding, Issue, IssueHistory, StatusChange
from tracesieve.schemas.trace_query import TraceQuery, TraceSelection
from tracesieve.store import Store
from tracesieve.store.queries.issues import IssueOnset, IssueTotals, get_findings, list_issue_onsets, sum_issues
from tracesieve.store.queries.overview import VersionLifetime, list_version_lifetimes

TREND_BUCKET_COUNT = 24
# In the ranking, a run counts this many times. A failure that flags its run outranks a somewhat commoner one.
_RANK_WEIGHTS = {"low": 1, "high": 10, "critical": 100}
_STATUS_ORDER = ("open", "resolved", "ignored")


def list_issues(store: Store, selection: TraceSelection, issue_id: str | None = None) -> list[Issue]:
    """Return the issues of the selected runs, or only `issue_id`: open ones first, by severity and run count."""
    lifetimes = list_version_lifetimes(store.database)
    first_ns = max(selection.since_ns, min((lifetime.first_ns for lifetime in lifetimes), default=0))
    last_ns = min(selection.until_ns, max((lifetime.last_ns for lifetime in lifetimes), default=0))
    bucket_ns = max(NS_PER_SECOND, (last_ns - first_ns) // (TREND_BUCKET_COUNT - 1) + 1)
    buckets = range(first_ns // bucket_ns, max(first_ns, last_ns) // bucket_ns + 1)
    versions_by_service = order_versions(lifetimes)
    changes, histories = store.issues.list_status_changes(), store.issues.list_histories()
    query = TraceQuery(issue=issue_id) if issue_id else selection
    all_totals = [totals for totals in sum_issues(store.database, query, bucket_ns) if issue_id in (None, totals.issue)]
    if not all_totals:
        return []
    findings = get_findings(
        store.database, [time_ns for totals in all_totals for time_ns in (totals.example_ns, totals.last_ns)]
    )
    is_restricted = any(getattr(selection, name) is not None for name in TraceSelection.model_fields)
    onsets = list_issue_onsets(store.database) if is_restricted else {}
    issues = []
    for totals in all_totals:
        first, last = findings.get((totals.issue, totals.example_ns)), findings.get((totals.issue, totals.last_ns))
        if first is None or last is None:
            continue  # The run was erased or rescored between the queries.
        onset = onsets.get(totals.issue) or IssueOnset(totals.issue, totals.versions, totals.first_ns)
        totals.versions += onset.versions
        service_versions = versions_by_service[totals.services[0]]
        issue = _build_issue(
            totals, first, last, service_versions, changes.get(totals.issue), histories.get(totals.issue)
        )
        counts = dict(zip(*totals.bucket_counts, strict=True))
        issue.trend = [counts.get(bucket, 0) for bucket in buckets]
        issue.trend_start_ns, issue.trend_bucket_ns = buckets[0] * bucket_ns, bucket_ns
        issue.is_new = _is_new(issue, onset.first_ns, service_versions, lifetimes)
        issues.append(issue)
    return sorted(
        issues,
        key=lambda issue: (
            _STATUS_ORDER.index(issue.status),
            -issue.run_count * _RANK_WEIGHTS[issue.severity],
            issue.id,
        ),
    )


def _build_issue(
    totals: IssueTotals,
    first: Finding,
    last: Finding,
    service_versions: list[str],
    change: StatusChange | None,
    history: IssueHistory | None,
) -> Issue:
    versions = [version for version in service_versions if version in totals.versions]
    first_index = service_versions.index(versions[0]) if versions else 0
    general_title = last.general_title or (history.general_title if history else "")
    # Only a check's later findings mask the words that differ among the issue's templates.
    title = (last.title if last.source == "check" else "") or first.title
    return Issue(
        id=totals.issue,
        title=general_title or title or f"{first.scorer} fails" + (f" on {first.tool}" if first.tool else ""),
        status=derive_status(change, history),
        service=totals.services[0],
        family=totals.families[0],
        source=first.source,
        scorer=first.scorer,
        tool=None if general_title else first.tool or None,
        scorers=last.scorers,
        stage=first.stage,
        severity=last.severity,
        run_count=totals.run_count,
        session_count=totals.session_count,
        user_count=totals.user_count,
        first_version=versions[0] if versions else None,
        previous_version=service_versions[first_index - 1] if first_index else None,
        versions=versions,
        first_seen_ns=totals.first_ns,
        last_seen_ns=totals.last_ns,
        is_reopened=has_returned(change, history),
        status_note=describe_status(change, history),
    )


def _is_new(issue: Issue, onset_ns: int, service_versions: list[str], lifetimes: Sequence[VersionLifetime]) -> bool:
    if len(service_versions) > 1 and issue.first_version == service_versions[-1]:
        return True
    service_start_ns = min((item.first_ns for item in lifetimes if item.service == issue.service), default=onset_ns)
    return time.time_ns() - onset_ns < NS_PER_DAY < onset_ns - service_start_ns
