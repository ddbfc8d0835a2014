"""Reads the review queue and records reviewers' decisions."""

from collections.abc import Sequence

from tracesieve.monitor.review import decisions
from tracesieve.monitor.review.predicted import list_predicted_items
from tracesieve.schemas.review import DecisionRequest, ReviewItem, ReviewStatus
from tracesieve.schemas.summary import ReviewDecision
from tracesieve.services.container import Services
from tracesieve.services.errors import NotFoundError


def list_stored_items(services: Services, status: ReviewStatus | None = "open") -> list[ReviewItem]:
    """Return the stored items that have `status`, or all if it is None. This is much cheaper than `list_items`."""
    return decisions.list_items(services.store, status)


def list_items(services: Services, status: ReviewStatus | None = "open") -> list[ReviewItem]:
    """Return the items that have `status`, or all if it is None, highest priority first.

    The open ones include the runs that the predictor expects to have failed.
    """
    items = list_stored_items(services, None)
    if status != "decided":
        excluded_ids = {trace_id for item in items if item.reason == "audit" for trace_id in item.trace_ids}
        excluded_ids |= {record.trace_id for record in services.store.review.list_decisions()}
        items += list_predicted_items(services.store, excluded_ids)
    return decisions.sort_items(item for item in items if status in (None, item.status))


def add_issue_titles(services: Services, items: list[ReviewItem]) -> list[ReviewItem]:
    """Give each of `items` that is an issue the issue's title, which is not stored with it, and return them."""
    issue_items = [item for item in items if item.issue]
    summaries = services.store.runs.get_summaries([item.trace_ids[0] for item in issue_items]) if issue_items else {}
    titles = {finding.issue: finding.title for summary in summaries.values() for finding in summary.findings}
    histories = services.store.issues.list_histories() if issue_items else {}
    titles |= {issue_id: history.general_title for issue_id, history in histories.items() if history.general_title}
    for item in issue_items:
        item.title = titles.get(item.issue or "") or item.title
    return items


def get_item(services: Services, item_id: str) -> ReviewItem:
    """Return the review item, or raise `NotFoundError`."""
    if items := [item for item in list_items(services, None) if item_id in (item.id, *item.former_ids)]:
        return items[0]
    raise NotFoundError("no review item has this id. `tracesieve review list` shows them.")


def find_next_open_item(items: Sequence[ReviewItem], current_item_id: str, reviewer: str) -> ReviewItem | None:
    """Return the first item after the current one that `reviewer` can decide, wrapping around in `items`."""
    index = next((index for index, item in enumerate(items) if item.id == current_item_id), None)
    candidates = items if index is None else [*items[index + 1 :], *items[:index]]
    return next((item for item in candidates if item.status == "open" and item.raised_by != reviewer), None)


def choose_item_run(item: ReviewItem, reviewer: str) -> str:
    """Return the trace id to show first: a run that waits, or else the one that `reviewer` or anyone decided last."""
    own_records_first = sorted(item.rulings, key=lambda record: (record.reviewer != reviewer, -record.decided_ns))
    trace_ids = [*item.pending_trace_ids, *(record.trace_id for record in own_records_first), *item.trace_ids]
    return next(trace_id for trace_id in trace_ids if trace_id in item.trace_ids)


def record_decisions(
    services: Services, requests: Sequence[tuple[str, DecisionRequest]], authenticated_user: str | None
) -> list[ReviewDecision]:
    """Store decisions in order, or none if one is invalid. Each replaces any earlier one by the same reviewer.

    Args:
        services: The server's components.
        requests: The id of each reviewed trace, with the decision.
        authenticated_user: Overrides each `reviewer`, so that a signed-in user cannot act under another name.

    Raises:
        NotFoundError: A trace is unknown or has not been scored.
    """
    submissions = [
        decisions.DecisionSubmission(trace_id.lower(), (authenticated_user or request.reviewer or "").strip(), request)
        for trace_id, request in requests
    ]
    try:
        return decisions.record_decisions(services.store, services.redactor.redact, submissions)
    except decisions.UnscoredTraceError as error:
        raise NotFoundError(f"no scored trace has the id {error}.") from None


def record_decision(
    services: Services, trace_id: str, request: DecisionRequest, authenticated_user: str | None
) -> ReviewDecision:
    """Store one decision. See `record_decisions`."""
    return record_decisions(services, [(trace_id, request)], authenticated_user)[0]
