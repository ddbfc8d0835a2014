"""Notices when an issue first occurs, and when a resolved one returns."""

from collections.abc import Sequence

from tracesieve.monitor.issues.status import derive_status
from tracesieve.monitor.versions import order_versions
from tracesieve.schemas.issue import Finding, IssueEvent, IssueHistory, StatusChange
from tracesieve.schemas.summary import TraceSummary
from tracesieve.store import DocumentWrite, Store
from tracesieve.store.queries.overview import list_version_lifetimes


class IssueTracker:
    """The monitor worker's copy of the issues' histories. `events` grows until the caller saves and clears it."""

    def __init__(self, store: Store) -> None:
        self.events: list[IssueEvent] = []
        self._store = store
        self._histories = store.issues.list_histories()
        self._unsaved_histories: dict[str, IssueHistory] = {}
        self._versions_by_service: dict[str, list[str]] = {}

    def process_runs(self, summaries: Sequence[TraceSummary], now_ns: int) -> None:
        """Open or reopen the issues of scored runs. Processing a run again changes nothing."""
        if not any(summary.findings for summary in summaries):
            return
        changes = self._store.issues.list_status_changes()
        for summary in summaries:
            for finding in summary.findings:
                history, change = self._histories.get(finding.issue), changes.get(finding.issue)
                if history is None:
                    history = self.add_issue(finding.issue, now_ns)
                    self.events.append(_build_event(finding, summary, now_ns, is_reopened=False))
                if finding.general_title and not history.general_title:
                    history.general_title = finding.general_title
                    self._unsaved_histories[finding.issue] = history
                if change and derive_status(change, history) == "resolved" and self._is_regression(summary, change):
                    history.reopened_ns, history.reopened_version = max(now_ns, change.time_ns + 1), summary.version
                    self._unsaved_histories[finding.issue] = history
                    self.events.append(_build_event(finding, summary, now_ns, is_reopened=True))

    def add_issue(self, issue_id: str, now_ns: int) -> IssueHistory:
        """Record that the issue exists, without an event."""
        if issue_id not in self._histories:
            self._histories[issue_id] = self._unsaved_histories[issue_id] = IssueHistory(now_ns)
        return self._histories[issue_id]

    def pop_pending_writes(self) -> list[DocumentWrite]:
        unsaved_histories, self._unsaved_histories = self._unsaved_histories, {}
        return self._store.issues.prepare_histories(unsaved_histories)

    def _is_regression(self, summary: TraceSummary, resolution: StatusChange) -> bool:
        """Return whether the run's version is newer than all that had the issue. Without one, time decides."""
        if not summary.version:
            return summary.start_ns > resolution.time_ns
        if summary.version in resolution.versions:
            return False
        if summary.version not in self._versions_by_service.get(summary.service, ()):
            self._versions_by_service = order_versions(list_version_lifetimes(self._store.database))
        versions = self._versions_by_service[summary.service]
        newer_versions = versions[versions.index(summary.version) :] if summary.version in versions else []
        return set(newer_versions).isdisjoint(resolution.versions)


def _build_event(finding: Finding, summary: TraceSummary, now_ns: int, *, is_reopened: bool) -> IssueEvent:
    return IssueEvent(
        id=finding.issue,
        status="reopened" if is_reopened else "opened",
        title=finding.general_title or finding.title,
        service=summary.service,
        version=summary.version,
        scorer=finding.scorer,
        severity=finding.severity,
        trace_id=summary.trace_id,
        updated_ns=now_ns,
    )
