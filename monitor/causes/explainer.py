"""Selects the runs that explain an alert or an issue, and compares them."""

from collections.abc import Callable, Sequence
from typing import Any

from tracesieve.collector.evaluation.run_loader import RunLoader
from tracesieve.monitor.causes.changes import list_changes
from tracesieve.monitor.causes.traits import find_shared_traits
from tracesieve.monitor.detection.cohort import UNVERSIONED
from tracesieve.schemas.alert import Alert
from tracesieve.schemas.causes import SharedTrait
from tracesieve.schemas.summary import TraceSummary
from tracesieve.schemas.trace_query import TraceQuery
from tracesieve.store import Store
from tracesieve.store.queries.issues import list_neighbouring_runs
from tracesieve.store.queries.traces import list_traces

MAX_FAILING_RUNS = 60
MAX_PASSING_RUNS = 180


def add_changes(store: Store, run_loader: RunLoader, alerts: Sequence[Alert]) -> None:
    """Set `changes` of each regression in `alerts`."""
    regressions = [alert for alert in alerts if alert.kind == "regression"]
    pairs = [
        (build_alert_query(alert, alert.baseline), build_alert_query(alert, alert.candidate)) for alert in regressions
    ]
    for alert, changes in zip(regressions, list_changes(store, run_loader, pairs), strict=True):
        alert.changes = changes


def build_alert_query(alert: Alert, version: str | None) -> TraceQuery:
    """Return the query for the runs of the alert's family under `version`, its baseline or its candidate."""
    filters: dict[str, Any] = {"service": alert.service, "family": alert.family}
    if alert.changed and alert.changed != ["service"]:
        filters["component"] = f"{alert.changed[0]}={(version or '').split(', ')[0]}"
    else:
        filters["version"] = "" if version == UNVERSIONED else version
    return TraceQuery(**filters)


def list_alert_traits(store: Store, alert: Alert) -> list[SharedTrait]:
    """Compare the candidate's runs that failed the alert's scorer with its other runs."""
    if alert.subject not in ("check", "judge", "outside"):
        return []
    query = build_alert_query(alert, alert.candidate)
    # A judge grades only a sample, so the runs without its verdict are not known to pass.
    passing_query = query if alert.subject == "check" else query.model_copy(update={"scorer": alert.scorer})
    failing_query = query.model_copy(update={"scorer": alert.scorer, "verdict": "fail", "limit": MAX_FAILING_RUNS})
    return _compare_runs(
        store,
        list_traces(store, failing_query).traces,
        passing_query,
        lambda run: any(score.scorer == alert.scorer and score.verdict in ("fail", "error") for score in run.scores),
    )


def list_issue_traits(
    store: Store, service: str, issue_id: str, issue_runs: Sequence[TraceSummary]
) -> list[SharedTrait]:
    """Compare `issue_runs` with the runs of the same families that neither have it nor are flagged."""
    return _compare_runs(
        store,
        issue_runs,
        TraceQuery(service=service),
        lambda run: run.flagged or any(finding.issue == issue_id for finding in run.findings),
    )


def _compare_runs(
    store: Store,
    failing_runs: Sequence[TraceSummary],
    passing_query: TraceQuery,
    is_failing: Callable[[TraceSummary], bool],
) -> list[SharedTrait]:
    """Compare `failing_runs` with passing runs of the same families and period."""
    failing_runs = [run for run in failing_runs if not run.expired]
    if not failing_runs:
        return []
    families = {run.family for run in failing_runs}
    if len(families) == 1:
        passing_query = passing_query.model_copy(update={"family": failing_runs[0].family})
    runs = list_neighbouring_runs(store, passing_query, [run.start_ns for run in failing_runs], MAX_PASSING_RUNS)
    passing_runs = [
        run
        for run in runs
        if run.family in families and run.state in ("complete", "incomplete") and not (run.expired or is_failing(run))
    ]
    return find_shared_traits(failing_runs, passing_runs)
