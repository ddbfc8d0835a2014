"""Derives an issue's status from the last change by a person and from its history."""

from tracesieve.schemas.issue import IssueHistory, IssueStatus, StatusChange


def has_returned(change: StatusChange | None, history: IssueHistory | None) -> bool:
    """Return whether the issue has occurred in a newer version since a person last resolved it."""
    return bool(change and history and change.status == "resolved" and history.reopened_ns > change.time_ns)


def derive_status(change: StatusChange | None, history: IssueHistory | None) -> IssueStatus:
    return "open" if change is None or has_returned(change, history) else change.status


def describe_status(change: StatusChange | None, history: IssueHistory | None) -> str:
    """Return a sentence on who set the status or why the issue reopened, or an empty string."""
    if change is None:
        return ""
    if history and has_returned(change, history):
        version = f" in version {history.reopened_version}" if history.reopened_version else ""
        return f"It returned{version} after {change.changed_by} had resolved it."
    return f"{'Reopened' if change.status == 'open' else change.status.capitalize()} by {change.changed_by}."
