"""Lists issues, and changes their status."""

from tracesieve.monitor.issues import listing
from tracesieve.schemas.issue import Issue, IssueStatus, StatusChange
from tracesieve.schemas.trace_query import TraceSelection
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError


class IssueQuery(TraceSelection):
    status: IssueStatus | None = None


def list_issues(services: Services, query: IssueQuery) -> list[Issue]:
    """Return the issues of the selected runs: open ones first, by severity and run count."""
    return [issue for issue in listing.list_issues(services.store, query) if query.status in (None, issue.status)]


def get_issue(services: Services, issue_id: str) -> Issue:
    """Return the issue with the counts of all stored runs, or raise `NotFoundError`."""
    if issue_id and (issues := listing.list_issues(services.store, TraceSelection(), issue_id)):
        return issues[0]
    raise NotFoundError("no issue has this id. `tracesieve issues list` shows them.")


def set_issue_status(services: Services, issue_id: str, status: IssueStatus, changed_by: str | None) -> Issue:
    """Set the status on behalf of `changed_by` and return the issue, or raise `NotFoundError`."""
    versions = get_issue(services, issue_id).versions
    change = StatusChange(status, changed_by or "a person", services.store.database.get_time_ns(), versions)
    services.store.issues.save_status_change(issue_id, change)
    return get_issue(services, issue_id)
